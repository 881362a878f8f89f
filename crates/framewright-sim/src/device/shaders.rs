//! Validates and records the accesses that tests describe in place of draws and dispatches.

use ash::vk::{
    self, AccessFlags2 as A, BufferUsageFlags as B, Handle, ImageUsageFlags as I,
    PipelineStageFlags2 as S,
};

use super::barriers::check_stages;
use super::commands::CommandBuffer;
use super::rendering::{attachment_touch, attachment_usage};
use super::{Device, Outcome};
use crate::machine::{Effect, Op, Role, Touch};
use crate::region::each_aspect;
use crate::{Access, Command, Content, Expect, Region, Target, layout, stages};

/// For each access, the image usages and the buffer usages of which it needs one.
fn usages_for(access: A) -> (I, B) {
    let storage = B::STORAGE_BUFFER | B::STORAGE_TEXEL_BUFFER | B::SHADER_DEVICE_ADDRESS;
    let ray_input =
        B::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR | B::SHADER_BINDING_TABLE_KHR;
    match access {
        A::INDIRECT_COMMAND_READ => (I::empty(), B::INDIRECT_BUFFER),
        A::INDEX_READ => (I::empty(), B::INDEX_BUFFER),
        A::VERTEX_ATTRIBUTE_READ => (I::empty(), B::VERTEX_BUFFER),
        A::UNIFORM_READ => (I::empty(), B::UNIFORM_BUFFER),
        A::INPUT_ATTACHMENT_READ => (I::INPUT_ATTACHMENT, B::empty()),
        A::SHADER_READ => (I::SAMPLED | I::STORAGE, storage | ray_input | B::UNIFORM_TEXEL_BUFFER),
        A::SHADER_SAMPLED_READ => (I::SAMPLED, B::UNIFORM_TEXEL_BUFFER),
        A::SHADER_WRITE | A::SHADER_STORAGE_READ | A::SHADER_STORAGE_WRITE => (I::STORAGE, storage),
        A::SHADER_BINDING_TABLE_READ_KHR => (I::empty(), B::SHADER_BINDING_TABLE_KHR),
        A::COLOR_ATTACHMENT_READ | A::COLOR_ATTACHMENT_WRITE => (I::COLOR_ATTACHMENT, B::empty()),
        A::DEPTH_STENCIL_ATTACHMENT_READ | A::DEPTH_STENCIL_ATTACHMENT_WRITE => {
            (I::DEPTH_STENCIL_ATTACHMENT, B::empty())
        }
        A::TRANSFER_READ => (I::TRANSFER_SRC, B::TRANSFER_SRC),
        A::TRANSFER_WRITE => (I::TRANSFER_DST, B::TRANSFER_DST),
        A::ACCELERATION_STRUCTURE_READ_KHR | A::ACCELERATION_STRUCTURE_WRITE_KHR => {
            (I::empty(), B::ACCELERATION_STRUCTURE_STORAGE_KHR | B::STORAGE_BUFFER)
        }
        A::CONDITIONAL_RENDERING_READ_EXT => (I::empty(), B::CONDITIONAL_RENDERING_EXT),
        A::FRAGMENT_SHADING_RATE_ATTACHMENT_READ_KHR => {
            (I::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR, B::empty())
        }
        A::FRAGMENT_DENSITY_MAP_READ_EXT => (I::FRAGMENT_DENSITY_MAP_EXT, B::empty()),
        _ => (I::empty(), B::empty()),
    }
}

fn bits(mut mask: u64) -> impl Iterator<Item = u64> {
    std::iter::from_fn(move || {
        let lowest = mask & mask.wrapping_neg();
        mask ^= lowest;
        (lowest != 0).then_some(lowest)
    })
}

impl Device {
    /// Checks that usage flags and layout allow an access, and notes the use of its resource.
    pub(super) fn use_for(
        &self,
        cmd: &mut CommandBuffer,
        touch: &Touch,
        view_usage: Option<I>,
    ) -> Outcome {
        self.use_resource(cmd, &touch.region)?;
        let name = || self.objects.name(touch.region.resource());
        for access in bits(touch.access.as_raw()).map(A::from_raw) {
            let (image_usage, buffer_usage) = usages_for(access);
            match touch.region {
                Region::Buffer { buffer, .. } => {
                    ensure!(
                        self.buffers.get(buffer)?.usage.intersects(buffer_usage),
                        Usage,
                        "{} lacks the usage for {access:?}",
                        name()
                    );
                }
                Region::Image { image, aspects, .. } => {
                    let usable = view_usage.unwrap_or(self.images.get(image)?.usage) & image_usage;
                    ensure!(!usable.is_empty(), Usage, "{} lacks the usage for {access:?}", name());
                    let (layout, writes) =
                        (touch.layout.unwrap_or_default(), access.intersects(stages::WRITES));
                    let allowed = |aspect| {
                        bits(usable.as_raw().into()).any(|usage| {
                            layout::allows(layout, aspect, I::from_raw(usage as u32), writes)
                        })
                    };
                    ensure!(
                        each_aspect(aspects).all(allowed),
                        Layout,
                        "{layout:?} does not allow {access:?} of {}",
                        name()
                    );
                }
            }
        }
        Ok(())
    }

    fn attachment_draw(cmd: &mut CommandBuffer, access: &Access) -> Outcome<Touch> {
        let scope = cmd
            .rendering
            .as_mut()
            .ok_or_else(|| violation!(Rendering, "a draw outside a rendering scope"))?;
        let attachment = match access.target {
            Target::Color(index) => scope.info.colors.get(index as usize).and_then(Option::as_ref),
            Target::Depth => scope.info.depth.as_ref(),
            _ => scope.info.stencil.as_ref(),
        };
        let attachment = attachment
            .ok_or_else(|| violation!(Rendering, "nothing is attached as {:?}", access.target))?;
        let draw = |reads| {
            attachment_touch(
                "draw",
                attachment,
                S::EARLY_FRAGMENT_TESTS | S::LATE_FRAGMENT_TESTS,
                reads,
                Effect::Keep,
                Role::Raster,
            )
        };
        let mut touch = draw(access.tag.is_none());
        if let Some(tag) = access.tag {
            let (layout, aspect) = (attachment.layout, attachment.region.aspects());
            ensure!(
                layout::allows(layout, aspect, attachment_usage(aspect), true),
                Layout,
                "a draw writes {} in {layout:?}",
                attachment.name
            );
            touch.effect = Effect::Set(Content::Tag(tag));
            if access.expect != Expect::Anything {
                touch.access |= draw(true).access;
            }
            scope.written.push(attachment.region.clone());
        }
        Ok(Touch { expect: access.expect, ..touch })
    }

    fn shader_access(&self, cmd: &mut CommandBuffer, access: &Access) -> Outcome<Touch> {
        let (region, layout, view_usage) = match access.target {
            Target::Color(_) | Target::Depth | Target::Stencil => {
                return Self::attachment_draw(cmd, access);
            }
            Target::Buffer(buffer, offset, size) => {
                (self.buffer_region(buffer, offset, size)?, None, None)
            }
            Target::Image(image, range, layout) => {
                (self.image_region(image, &range)?, Some(layout), None)
            }
            Target::View(handle, layout) => {
                let view = self.views.get(handle)?;
                ensure!(
                    !view.is_swizzled || access.access == A::SHADER_SAMPLED_READ,
                    Usage,
                    "a swizzled view of {} can only be sampled",
                    self.name(view.image)
                );
                cmd.used.push(handle.as_raw());
                (view.region.clone(), Some(layout), Some(view.usage))
            }
        };
        let name = || self.objects.name(region.resource());
        let (named, kinds) = (stages::named(access.stages), access.access);
        check_stages(access.stages, cmd.capabilities)?;
        let performable = !kinds.is_empty()
            && named & stages::HOST == 0
            && stages::performable(named).contains(kinds);
        ensure!(
            performable,
            StageAccess,
            "[{:?}] cannot perform [{kinds:?}] on {}",
            access.stages,
            name()
        );
        // Conditional rendering is in no pipeline's order, but may begin inside a scope.
        ensure!(
            cmd.rendering.is_none() || named & !(stages::GRAPHICS | stages::CONDITIONAL) == 0,
            Rendering,
            "{:?} inside a rendering scope",
            access.stages
        );
        let through_descriptor =
            kinds.intersects(A::SHADER_READ | A::SHADER_SAMPLED_READ | A::INPUT_ATTACHMENT_READ);
        let both_aspects = region.aspects().as_raw().count_ones() > 1;
        ensure!(
            !(view_usage.is_some() && through_descriptor && both_aspects),
            Range,
            "a descriptor's view of {} has two aspects",
            name()
        );

        let writes = kinds.intersects(stages::WRITES);
        ensure!(
            writes || access.tag.is_none(),
            InvalidParameter,
            "a read of {} cannot leave a tag",
            name()
        );
        let attached =
            cmd.rendering.as_ref().is_some_and(|scope| scope.attachment_of(&region).is_some());
        let as_attachment = A::COLOR_ATTACHMENT_READ
            | A::COLOR_ATTACHMENT_WRITE
            | A::DEPTH_STENCIL_ATTACHMENT_READ
            | A::DEPTH_STENCIL_ATTACHMENT_WRITE;
        let mut role = Role::None;
        if kinds.contains(A::INPUT_ATTACHMENT_READ) {
            ensure!(
                attached && self.profile.local_read,
                Rendering,
                "an input read of {} needs it attached, and local read",
                name()
            );
            role = Role::InputRead;
        } else if attached
            && !writes
            && !as_attachment.contains(kinds)
            && layout == Some(vk::ImageLayout::ATTACHMENT_FEEDBACK_LOOP_OPTIMAL_EXT)
        {
            ensure!(self.profile.scope_reads, Rendering, "a feedback loop needs its feature");
            // It precedes the scope's store ops, but still races with the writes of other draws.
            role = Role::InputRead;
        } else if let Some(scope) = cmd.rendering.as_mut().filter(|_| as_attachment.contains(kinds))
        {
            ensure!(attached, Rendering, "{} is not attached", name());
            let written = scope.info.attachments().filter(|attachment| {
                writes
                    && attachment.region.resource() == region.resource()
                    && region.aspects().contains(attachment.region.aspects())
            });
            scope.written.extend(written.map(|attachment| attachment.region.clone()));
            role = Role::Raster;
        }
        let (what, effect) = match writes {
            true => ("write", Effect::Set(access.tag.map_or(Content::Untagged, Content::Tag))),
            false => ("read", Effect::Keep),
        };
        let touch = Touch {
            layout,
            expect: access.expect,
            effect,
            role,
            unordered: access.unordered && writes,
            ..Touch::new(what, region, access.stages, kinds)
        };
        self.use_for(cmd, &touch, view_usage)?;
        Ok(touch)
    }

    pub(super) fn perform_accesses(&self, cmd: &mut CommandBuffer, accesses: &[Access]) -> Outcome {
        if cmd.inherited.is_none() {
            let touches = accesses
                .iter()
                .map(|access| self.shader_access(cmd, access))
                .collect::<Outcome<_>>()?;
            cmd.ops.push(Op::Touch(touches));
        }
        cmd.log(|| Command::Accesses(accesses.to_vec()));
        Ok(())
    }

    pub fn cmd_access(&mut self, handle: vk::CommandBuffer, accesses: &[Access]) -> Outcome {
        self.record(handle, |device, cmd| device.perform_accesses(cmd, accesses))
    }
}
