//! Secondary command buffers.
//!
//! One that continues a rendering scope does not know its attachments, so it only logs its
//! commands. They are checked and take effect when a primary executes it. Any other is recorded as
//! a primary is, and lends that its operations.

use ash::vk::{self, CommandBufferUsageFlags as Usage, Handle, RenderingFlags};

use super::commands::{CommandBuffer, State};
use super::{Device, Outcome};
use crate::pointers::{find_in, one, slice};
use crate::{Attachment, Command, Rendering};

const FOR_SECONDARIES: RenderingFlags = RenderingFlags::CONTENTS_SECONDARY_COMMAND_BUFFERS;

/// What a secondary and the scope that executes it must agree on.
#[derive(Debug, PartialEq)]
pub struct Inherited {
    flags: RenderingFlags,
    view_mask: u32,
    colors: Vec<vk::Format>,
    depth: vk::Format,
    stencil: vk::Format,
    samples: u32,
}

impl Inherited {
    /// `None` for a secondary that continues no scope.
    ///
    /// # Safety
    /// The pointers of `info` are null or valid.
    pub unsafe fn read(info: &vk::CommandBufferBeginInfo) -> Outcome<Option<Self>> {
        // SAFETY: promised by the caller.
        let inheritance = unsafe { one(info.p_inheritance_info) }?;
        if !info.flags.contains(Usage::RENDER_PASS_CONTINUE) {
            return Ok(None);
        }
        // SAFETY: likewise.
        let found: Option<&vk::CommandBufferInheritanceRenderingInfo> =
            unsafe { find_in(inheritance.p_next) };
        let found = found.ok_or_else(|| violation!(Rendering, "it inherits no rendering"))?;
        // SAFETY: the array has its stated length.
        let colors =
            unsafe { slice(found.p_color_attachment_formats, found.color_attachment_count) };
        Ok(Some(Self {
            flags: found.flags & !FOR_SECONDARIES,
            view_mask: found.view_mask,
            colors: colors.to_vec(),
            depth: found.depth_attachment_format,
            stencil: found.stencil_attachment_format,
            samples: found.rasterization_samples.as_raw(),
        }))
    }
}

impl CommandBuffer {
    pub fn awaits_secondaries(&self) -> bool {
        self.rendering.as_ref().is_some_and(|scope| scope.info.flags.contains(FOR_SECONDARIES))
    }
}

impl Device {
    fn check_inheritance(&self, scope: &Rendering, inherited: &Inherited) -> Outcome {
        let format = |attachment: &Option<Attachment>| match attachment {
            Some(attachment) => self.views.get(attachment.view).map(|view| view.format),
            None => Ok(vk::Format::UNDEFINED),
        };
        let wanted = Inherited {
            flags: scope.flags & !FOR_SECONDARIES,
            view_mask: scope.view_mask,
            colors: scope.colors.iter().map(format).collect::<Result<_, _>>()?,
            depth: format(&scope.depth)?,
            stencil: format(&scope.stencil)?,
            samples: match scope.attachments().next() {
                Some(attachment) => self.samples_of(attachment.view)?,
                None => inherited.samples,
            },
        };
        ensure!(*inherited == wanted, Rendering, "a secondary has {inherited:?}, not {wanted:?}");
        Ok(())
    }

    fn execute(&self, cmd: &mut CommandBuffer, handle: vk::CommandBuffer) -> Outcome {
        let (secondary, name) = (self.command_buffers.get(handle)?, || self.name(handle));
        let is_ready = secondary.is_secondary && secondary.state == State::Executable;
        ensure!(is_ready, CommandBuffer, "{} is no executable secondary", name());
        ensure!(!cmd.is_secondary, CommandBuffer, "{} is executed by a secondary", name());
        ensure!(secondary.family == cmd.family, CommandBuffer, "{} is of another family", name());
        let is_taken = self.is_in_use(handle.as_raw()) || cmd.used.contains(&handle.as_raw());
        ensure!(
            !is_taken || secondary.usage.contains(Usage::SIMULTANEOUS_USE),
            CommandBuffer,
            "{} is executed twice at once",
            name()
        );
        let Some(inherited) = &secondary.inherited else {
            return self.execute_outside_rendering(cmd, handle, secondary);
        };
        let Some(scope) = cmd.rendering.as_ref().filter(|_| cmd.awaits_secondaries()) else {
            return Err(violation!(Rendering, "no scope for secondaries is open").into());
        };
        self.check_inheritance(&scope.info, inherited)?;
        cmd.used.push(handle.as_raw());
        cmd.log(|| Command::Execute(handle));
        for command in secondary.log.iter().flatten() {
            match command {
                Command::Accesses(accesses) => self.perform_accesses(cmd, accesses)?,
                Command::ClearAttachment(clear) => self.clear_attachment(cmd, *clear)?,
                Command::Viewports(_)
                | Command::Scissors(_)
                | Command::BeginLabel(_)
                | Command::InsertLabel(_)
                | Command::EndLabel => cmd.log(|| command.clone()),
                _ => {
                    let violation =
                        violation!(CommandBuffer, "{command:?} in a secondary is not simulated");
                    return Err(violation.into());
                }
            }
        }
        Ok(())
    }

    fn execute_outside_rendering(
        &self,
        cmd: &mut CommandBuffer,
        handle: vk::CommandBuffer,
        secondary: &CommandBuffer,
    ) -> Outcome {
        cmd.require_outside_rendering()?;
        if let Some(&dead) = secondary.used.iter().find(|&&id| !self.objects.is_live(id)) {
            let (name, dead) = (self.name(handle), self.objects.name(dead));
            return Err(violation!(InvalidHandle, "{name} refers to {dead}").into());
        }
        cmd.used.push(handle.as_raw());
        cmd.used.extend_from_slice(&secondary.used);
        cmd.ops.extend(secondary.recorded.iter().flat_map(|ops| ops.iter().cloned()));
        cmd.relabel();
        cmd.query_ops.extend_from_slice(&secondary.query_ops);
        cmd.log(|| Command::Execute(handle));
        for command in secondary.log.iter().flatten() {
            cmd.log(|| command.clone());
        }
        Ok(())
    }

    /// Without simultaneous use, a secondary is in one primary only, and the last becomes invalid.
    fn hand_over(&mut self, handle: vk::CommandBuffer, primary: vk::CommandBuffer) -> Outcome {
        let secondary = self.command_buffers.get_mut(handle)?;
        let last = std::mem::replace(&mut secondary.executed_by, primary);
        if last != primary
            && !secondary.usage.contains(Usage::SIMULTANEOUS_USE)
            && let Some(last) = self.command_buffers.0.get_mut(&last.as_raw())
            && last.used.contains(&handle.as_raw())
        {
            last.state = State::Invalid;
        }
        Ok(())
    }

    pub unsafe fn cmd_execute_commands(
        &mut self,
        handle: vk::CommandBuffer,
        count: u32,
        secondaries: *const vk::CommandBuffer,
    ) -> Outcome {
        // SAFETY: the array has `count` items.
        let secondaries = unsafe { slice(secondaries, count) };
        self.record_in_any_scope(handle, |device, cmd| {
            ensure!(count > 0, InvalidParameter, "there is nothing to execute");
            for &secondary in secondaries {
                device.execute(cmd, secondary)?;
            }
            Ok(())
        })?;
        secondaries.iter().try_for_each(|&secondary| self.hand_over(secondary, handle))
    }
}
