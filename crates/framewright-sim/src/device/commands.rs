//! Command pools, the life cycle of command buffers, and labels.

use std::sync::Arc;

use ash::vk::{self, Handle, QueueFlags};

use super::faults::{OUT_OF_DEVICE_MEMORY, OUT_OF_MEMORY};
use super::queries::QueryOp;
use super::rendering::Scope;
use super::secondaries::Inherited;
use super::{Device, Failure, Outcome};
use crate::machine::Op;
use crate::pointers::{Allocator, In, Out, slice, text};
use crate::{Command, Region};

pub struct Pool {
    family: u32,
    resettable_buffers: bool,
    buffers: Vec<vk::CommandBuffer>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    Initial,
    Recording,
    Executable,
    Invalid,
}

#[derive(Default)]
pub struct CommandBuffer {
    pool: vk::CommandPool,
    pub family: u32,
    pub capabilities: QueueFlags,
    pub state: State,
    pub usage: vk::CommandBufferUsageFlags,
    pub ops: Vec<Op>,
    /// The operations once recording has ended.
    pub recorded: Option<Arc<Vec<Op>>>,
    pub query_ops: Vec<QueryOp>,
    /// The objects that it refers to.
    pub used: Vec<u64>,
    pub log: Option<Vec<Command>>,
    pub rendering: Option<Scope>,
    pub is_secondary: bool,
    /// The scope that a secondary continues, if it is begun for one.
    pub inherited: Option<Inherited>,
    /// The primary that a secondary was last recorded into.
    pub executed_by: vk::CommandBuffer,
    labels: Vec<String>,
}

impl CommandBuffer {
    fn reset(&mut self) {
        *self = Self {
            pool: self.pool,
            family: self.family,
            capabilities: self.capabilities,
            is_secondary: self.is_secondary,
            ..Self::default()
        };
    }

    pub fn log(&mut self, command: impl FnOnce() -> Command) {
        if let Some(log) = &mut self.log {
            log.push(command());
        }
    }

    pub fn require_queue(&self, any_of: QueueFlags) -> Outcome {
        ensure!(
            self.capabilities.intersects(any_of),
            QueueCapability,
            "family {} lacks {any_of:?}",
            self.family
        );
        Ok(())
    }

    pub fn require_outside_rendering(&self) -> Outcome {
        ensure!(
            self.rendering.is_none() && self.inherited.is_none(),
            Rendering,
            "not allowed inside a rendering scope"
        );
        Ok(())
    }

    pub fn relabel(&mut self) {
        self.ops.push(Op::Label((!self.labels.is_empty()).then(|| self.labels.join("/").into())));
    }
}

impl Device {
    /// Records a command, and names the open labels if it is invalid.
    pub(super) fn record(
        &mut self,
        handle: vk::CommandBuffer,
        record: impl FnOnce(&Self, &mut CommandBuffer) -> Outcome,
    ) -> Outcome {
        self.record_in_any_scope(handle, |device, cmd| {
            ensure!(
                !cmd.awaits_secondaries(),
                Rendering,
                "the open scope takes only secondary command buffers"
            );
            record(device, cmd)
        })
    }

    /// Likewise, for the commands that a scope for secondary command buffers takes too.
    pub(super) fn record_in_any_scope(
        &mut self,
        handle: vk::CommandBuffer,
        record: impl FnOnce(&Self, &mut CommandBuffer) -> Outcome,
    ) -> Outcome {
        let state = self.command_buffers.get(handle)?.state;
        ensure!(
            state == State::Recording,
            CommandBuffer,
            "{} is {state:?}, not recording",
            self.name(handle)
        );
        let mut cmd = self.command_buffers.take(handle)?;
        let mut outcome = record(self, &mut cmd);
        if let (Err(Failure::Invalid(violation)), false) = (&mut outcome, cmd.labels.is_empty()) {
            violation.message += &format!(", in \"{}\"", cmd.labels.join("/"));
        }
        self.command_buffers.insert(handle, cmd);
        outcome
    }

    /// Notes that a command uses a resource, and returns whether that is concurrent.
    pub(super) fn use_resource(&self, cmd: &mut CommandBuffer, region: &Region) -> Outcome<bool> {
        let (backing, families) = match region {
            Region::Buffer { buffer, .. } => self.buffers.get(*buffer).map(|buffer| {
                (buffer.binding.map(|binding| binding.memory.as_raw()), &buffer.families)
            }),
            Region::Image { image, .. } => {
                self.images.get(*image).map(|image| (image.backing, &image.families))
            }
        }?;
        let id = region.resource();
        let backing = backing.filter(|&backing| self.objects.is_live(backing));
        let backing = backing.ok_or_else(|| {
            violation!(Memory, "{} is not bound to live memory", self.objects.name(id))
        })?;
        ensure!(
            families.is_empty() || families.contains(&cmd.family),
            Ownership,
            "{} is not shared with family {}",
            self.objects.name(id),
            cmd.family
        );
        cmd.used.extend([id, backing]);
        Ok(!families.is_empty())
    }

    pub fn create_command_pool(
        &mut self,
        info: In<vk::CommandPoolCreateInfo>,
        _: Allocator,
        out: Out<vk::CommandPool>,
    ) -> Outcome {
        self.fallible("vkCreateCommandPool", OUT_OF_MEMORY)?;
        let family = info.queue_family_index;
        ensure!(
            (family as usize) < self.profile.families.len(),
            InvalidParameter,
            "there is no family {family}"
        );
        let resettable_buffers =
            info.flags.contains(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER);
        let handle = self.objects.create();
        self.pools.insert(handle, Pool { family, resettable_buffers, buffers: Vec::new() });
        out.set(handle)
    }

    pub fn destroy_command_pool(&mut self, pool: vk::CommandPool, _: Allocator) -> Outcome {
        self.destroy(pool)?;
        self.pools
            .take(pool)?
            .buffers
            .into_iter()
            .try_for_each(|buffer| self.free_command_buffer(buffer))
    }

    pub fn reset_command_pool(
        &mut self,
        pool: vk::CommandPool,
        flags: vk::CommandPoolResetFlags,
    ) -> Outcome {
        self.fallible("vkResetCommandPool", OUT_OF_DEVICE_MEMORY)?;
        self.objects.stats.pools_released +=
            u64::from(flags.contains(vk::CommandPoolResetFlags::RELEASE_RESOURCES));
        for index in 0..self.pools.get(pool)?.buffers.len() {
            let buffer = self.pools.get(pool)?.buffers[index];
            self.report_if_in_use(buffer.as_raw(), "reset with its pool");
            self.command_buffers.get_mut(buffer)?.reset();
        }
        Ok(())
    }

    pub unsafe fn allocate_command_buffers(
        &mut self,
        info: In<vk::CommandBufferAllocateInfo>,
        out: *mut vk::CommandBuffer,
    ) -> Outcome {
        self.fallible("vkAllocateCommandBuffers", OUT_OF_MEMORY)?;
        let pool = self.pools.get_mut(info.command_pool)?;
        let capabilities = self.profile.families[pool.family as usize].flags;
        for index in 0..info.command_buffer_count as usize {
            let handle = self.objects.create();
            let buffer = CommandBuffer {
                pool: info.command_pool,
                family: pool.family,
                capabilities,
                is_secondary: info.level == vk::CommandBufferLevel::SECONDARY,
                ..Default::default()
            };
            self.command_buffers.insert(handle, Box::new(buffer));
            pool.buffers.push(handle);
            // SAFETY: `out` has room for every command buffer.
            unsafe { out.add(index).write(handle) };
        }
        Ok(())
    }

    pub unsafe fn free_command_buffers(
        &mut self,
        pool: vk::CommandPool,
        count: u32,
        buffers: *const vk::CommandBuffer,
    ) -> Outcome {
        // SAFETY: the array has `count` items.
        for &buffer in unsafe { slice(buffers, count) } {
            let is_its_own = self.command_buffers.get(buffer)?.pool == pool;
            ensure!(is_its_own, CommandBuffer, "{} is of another pool", self.name(buffer));
            self.pools.get_mut(pool)?.buffers.retain(|&other| other != buffer);
            self.free_command_buffer(buffer)?;
        }
        Ok(())
    }

    pub fn trim_command_pool(
        &mut self,
        pool: vk::CommandPool,
        _: vk::CommandPoolTrimFlags,
    ) -> Outcome {
        self.pools.get(pool).map(drop)
    }

    fn free_command_buffer(&mut self, buffer: vk::CommandBuffer) -> Outcome {
        self.destroy(buffer)?;
        self.command_buffers.take(buffer).map(drop)
    }

    fn reset_alone(&mut self, handle: vk::CommandBuffer) -> Outcome {
        let pool = self.pools.get(self.command_buffers.get(handle)?.pool)?;
        ensure!(
            pool.resettable_buffers,
            CommandBuffer,
            "{} can only be reset with its pool",
            self.name(handle)
        );
        self.report_if_in_use(handle.as_raw(), "reset");
        self.command_buffers.get_mut(handle)?.reset();
        Ok(())
    }

    pub unsafe fn begin_command_buffer(
        &mut self,
        handle: vk::CommandBuffer,
        info: In<vk::CommandBufferBeginInfo>,
    ) -> Outcome {
        self.fallible("vkBeginCommandBuffer", OUT_OF_MEMORY)?;
        let state = self.command_buffers.get(handle)?.state;
        ensure!(
            state != State::Recording,
            CommandBuffer,
            "{} is already recording",
            self.name(handle)
        );
        if state != State::Initial {
            self.reset_alone(handle)?;
        }
        let cmd = self.command_buffers.get_mut(handle)?;
        (cmd.state, cmd.usage, cmd.log) =
            (State::Recording, info.flags, self.log.is_some().then(Vec::new));
        if cmd.is_secondary && !self.null {
            // SAFETY: a secondary's begin info has valid inheritance info.
            cmd.inherited = unsafe { Inherited::read(&info) }?;
        }
        if cmd.inherited.is_some() {
            cmd.log = Some(Vec::new());
        }
        Ok(())
    }

    pub fn end_command_buffer(&mut self, handle: vk::CommandBuffer) -> Outcome {
        let injected = self.fallible("vkEndCommandBuffer", OUT_OF_MEMORY);
        self.record(handle, |device, cmd| {
            cmd.state = State::Invalid;
            ensure!(cmd.rendering.is_none(), Rendering, "not allowed inside a rendering scope");
            injected?;
            cmd.state = State::Executable;
            cmd.used.sort_unstable();
            cmd.used.dedup();
            cmd.recorded = (!device.null).then(|| Arc::new(std::mem::take(&mut cmd.ops)));
            ensure!(cmd.labels.is_empty(), Label, "a label is still open");
            Ok(())
        })
    }

    pub unsafe fn cmd_begin_label(
        &mut self,
        handle: vk::CommandBuffer,
        label: In<vk::DebugUtilsLabelEXT>,
    ) -> Outcome {
        // SAFETY: the name is a C string.
        let name = unsafe { text(label.p_label_name) };
        self.record(handle, |_, cmd| {
            cmd.log(|| Command::BeginLabel(name.clone()));
            cmd.labels.push(name);
            cmd.relabel();
            Ok(())
        })
    }

    pub fn cmd_end_label(&mut self, handle: vk::CommandBuffer) -> Outcome {
        self.record(handle, |_, cmd| {
            ensure!(cmd.labels.pop().is_some(), Label, "no label is open");
            cmd.log(|| Command::EndLabel);
            cmd.relabel();
            Ok(())
        })
    }

    pub unsafe fn cmd_insert_label(
        &mut self,
        handle: vk::CommandBuffer,
        label: In<vk::DebugUtilsLabelEXT>,
    ) -> Outcome {
        self.record(handle, |_, cmd| {
            // SAFETY: the name is a C string.
            cmd.log(|| Command::InsertLabel(unsafe { text(label.p_label_name) }));
            Ok(())
        })
    }
}
