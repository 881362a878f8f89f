//! Dynamic rendering, lowered to the accesses of its load, store and resolve operations.

use ash::vk::{
    self, AccessFlags2 as A, AttachmentLoadOp as Load, AttachmentStoreOp as Store, Handle,
    ImageAspectFlags as Aspect, ImageLayout, ImageUsageFlags as Usage, PipelineStageFlags2 as S,
    ResolveModeFlags as Mode,
};

use super::commands::CommandBuffer;
use super::physical::MAX_COLOR_ATTACHMENTS;
use super::{Device, Outcome};
use crate::machine::{Effect, Op, Role, Touch};
use crate::pointers::{In, slice, structure_types};
use crate::{
    Attachment, Barrier, Command, Content, Loss, Region, Rendering, format, layout, stages,
};

/// An open rendering scope.
pub struct Scope {
    pub info: Rendering,
    /// The attachments written so far.
    pub written: Vec<Region>,
}

impl Scope {
    /// The attachment that is a part of this image.
    pub fn attachment_of(&self, region: &Region) -> Option<&Attachment> {
        self.info.attachments().find(|attachment| attachment.region.resource() == region.resource())
    }

    pub fn check_barriers(&self, flags: vk::DependencyFlags, barriers: &[Barrier]) -> Outcome {
        ensure!(
            flags.contains(vk::DependencyFlags::BY_REGION),
            Rendering,
            "a barrier inside rendering must be BY_REGION"
        );
        ensure!(
            self.info.view_mask.count_ones() < 2 || flags.contains(vk::DependencyFlags::VIEW_LOCAL),
            Rendering,
            "a barrier inside rendering with several views must be VIEW_LOCAL"
        );
        for barrier in barriers {
            let mask = barrier.src_stages | barrier.dst_stages;
            ensure!(
                stages::to_flags(stages::FRAMEBUFFER_SPACE).contains(mask),
                Rendering,
                "{mask:?} is not all in framebuffer space"
            );
            ensure!(
                !barrier.changes_layout() && !barrier.changes_family(),
                Rendering,
                "a transition or transfer inside rendering"
            );
            if let Some(attachment) =
                barrier.region.as_ref().and_then(|region| self.attachment_of(region))
            {
                let layout = attachment.layout;
                ensure!(
                    matches!(layout, ImageLayout::GENERAL | ImageLayout::RENDERING_LOCAL_READ_KHR),
                    Rendering,
                    "a barrier on {} inside rendering, in {layout:?}",
                    attachment.name
                );
            }
        }
        Ok(())
    }
}

pub fn attachment_usage(aspect: Aspect) -> Usage {
    if aspect == Aspect::COLOR { Usage::COLOR_ATTACHMENT } else { Usage::DEPTH_STENCIL_ATTACHMENT }
}

/// An access to an attachment. Depth and stencil use `tests`, and colour its one stage.
pub fn attachment_touch(
    what: &'static str,
    attachment: &Attachment,
    tests: S,
    reads: bool,
    effect: Effect,
    role: Role,
) -> Touch {
    let (stage, read, write) = match attachment.region.aspects() {
        Aspect::COLOR => {
            (S::COLOR_ATTACHMENT_OUTPUT, A::COLOR_ATTACHMENT_READ, A::COLOR_ATTACHMENT_WRITE)
        }
        _ => (tests, A::DEPTH_STENCIL_ATTACHMENT_READ, A::DEPTH_STENCIL_ATTACHMENT_WRITE),
    };
    let access = if reads { read } else { write };
    Touch {
        layout: Some(attachment.layout),
        effect,
        role,
        ..Touch::new(what, attachment.region.clone(), stage, access)
    }
}

/// Resolves use the colour stage and accesses, also for depth and stencil.
fn resolve_touch(
    region: &Region,
    layout: ImageLayout,
    access: A,
    effect: Effect,
    role: Role,
) -> Touch {
    Touch {
        layout: Some(layout),
        effect,
        role,
        ..Touch::new("resolve", region.clone(), S::COLOR_ATTACHMENT_OUTPUT, access)
    }
}

const DONT_CARE: Effect = Effect::Set(Content::Undefined(Loss::DontCare));

impl Device {
    /// The subresources of one aspect that rendering to a view touches.
    fn rendered_region(
        &self,
        cmd: &mut CommandBuffer,
        info: &vk::RenderingInfo,
        handle: vk::ImageView,
        layout: ImageLayout,
        aspect: Aspect,
    ) -> Outcome<Region> {
        let view = self.views.get(handle)?;
        let (image, name) = (self.images.get(view.image)?, || self.name(view.image));
        ensure!(
            image.aspects().contains(aspect) && view.usage.contains(attachment_usage(aspect)),
            Usage,
            "{} cannot be a {aspect:?} attachment",
            name()
        );
        ensure!(
            layout::allows(layout, aspect, attachment_usage(aspect), false),
            Layout,
            "{} cannot be an attachment in {layout:?}",
            name()
        );
        ensure!(!view.is_swizzled, Rendering, "an attachment of {} is swizzled", name());
        ensure!(
            image.kind != vk::ImageType::TYPE_3D || aspect == Aspect::COLOR,
            Rendering,
            "slices of {} cannot be a {aspect:?} attachment",
            name()
        );
        let layer_count =
            if info.view_mask == 0 { info.layer_count } else { info.view_mask.ilog2() + 1 };
        let vk::Rect2D { offset, extent } = info.render_area;
        let fits = |start: i32, size: u32, limit: u32| {
            start >= 0 && size > 0 && i64::from(start) + i64::from(size) <= limit.into()
        };
        let inside = fits(offset.x, extent.width, view.extent[0])
            && fits(offset.y, extent.height, view.extent[1])
            && fits(0, layer_count, view.extent[2]);
        ensure!(
            inside,
            Rendering,
            "{:?} with {layer_count} layers is not inside {} {:?}",
            info.render_area,
            name(),
            view.extent
        );
        let mut region = view.region.with_aspects(aspect);
        if let Region::Image { mips, layers, .. } = &mut region {
            mips.end = mips.start + 1;
            layers.end = layers.end.min(layers.start + layer_count);
        }
        self.use_resource(cmd, &region)?;
        cmd.used.push(handle.as_raw());
        Ok(region)
    }

    pub(super) fn samples_of(&self, view: vk::ImageView) -> Outcome<u32> {
        Ok(self.images.get(self.views.get(view)?.image)?.samples.as_raw())
    }

    fn check_resolve(
        &self,
        raw: &vk::RenderingAttachmentInfo,
        aspect: Aspect,
        name: &str,
    ) -> Outcome {
        let (mode, format) = (raw.resolve_mode, self.views.get(raw.image_view)?.format);
        ensure!(
            self.samples_of(raw.image_view)? > 1 && self.samples_of(raw.resolve_image_view)? == 1,
            Rendering,
            "{name} must resolve from many samples to one"
        );
        ensure!(
            self.views.get(raw.resolve_image_view)?.format == format,
            Rendering,
            "{name} resolves to another format"
        );
        let mode_fits = match aspect {
            Aspect::COLOR if format::is_integer(format) => mode == Mode::SAMPLE_ZERO,
            Aspect::COLOR => mode == Mode::AVERAGE,
            _ => aspect == Aspect::DEPTH || mode != Mode::AVERAGE,
        };
        ensure!(mode_fits, Rendering, "{name} ({format:?}) cannot resolve with {mode:?}");
        let layout = raw.resolve_image_layout;
        ensure!(
            layout::allows(layout, aspect, attachment_usage(aspect), true),
            Layout,
            "{name} cannot resolve into {layout:?}"
        );
        Ok(())
    }

    fn read_attachment(
        &self,
        cmd: &mut CommandBuffer,
        info: &vk::RenderingInfo,
        raw: Option<&vk::RenderingAttachmentInfo>,
        aspect: Aspect,
    ) -> Outcome<Option<Attachment>> {
        let Some(raw) = raw.filter(|raw| !raw.image_view.is_null()) else { return Ok(None) };
        let layout = raw.image_layout;
        let region = self.rendered_region(cmd, info, raw.image_view, layout, aspect)?;
        let name = self.objects.name(region.resource());
        let mut clear = [0; 4];
        if raw.load_op == Load::CLEAR {
            ensure!(
                layout::allows(layout, aspect, attachment_usage(aspect), true),
                Layout,
                "{name} cannot be cleared in {layout:?}"
            );
            // SAFETY: a cleared attachment has the member of the union that belongs to its aspect.
            unsafe {
                match aspect {
                    Aspect::COLOR => clear = raw.clear_value.color.uint32,
                    Aspect::DEPTH => clear[0] = raw.clear_value.depth_stencil.depth.to_bits(),
                    _ => clear[0] = raw.clear_value.depth_stencil.stencil,
                }
            }
        }
        let mut resolve = None;
        if raw.resolve_mode != Mode::NONE {
            self.check_resolve(raw, aspect, &name)?;
            let target = self.rendered_region(
                cmd,
                info,
                raw.resolve_image_view,
                raw.resolve_image_layout,
                aspect,
            )?;
            resolve = Some((raw.resolve_mode, target, raw.resolve_image_layout));
        }
        Ok(Some(Attachment {
            view: raw.image_view,
            name,
            region,
            layout,
            load_op: raw.load_op,
            store_op: raw.store_op,
            clear,
            resolve,
        }))
    }

    fn check_attachments_agree(&self, rendering: &Rendering) -> Outcome {
        if let (Some(depth), Some(stencil)) = (&rendering.depth, &rendering.stencil) {
            ensure!(
                depth.view == stencil.view,
                Rendering,
                "depth and stencil must be the same view"
            );
            let [depth, stencil] =
                [depth, stencil].map(|aspect| aspect.resolve.as_ref().map(|resolve| resolve.0));
            let one_unresolved = depth.is_none() || stencil.is_none();
            ensure!(
                depth == stencil || (one_unresolved && self.profile.independent_resolve_none),
                Rendering,
                "this device cannot resolve depth with {depth:?} and stencil with {stencil:?}"
            );
        }
        for (index, attachment) in rendering.attachments().enumerate() {
            for earlier in rendering.attachments().take(index) {
                ensure!(
                    earlier.region != attachment.region,
                    Rendering,
                    "{} is attached twice",
                    attachment.name
                );
                ensure!(
                    self.samples_of(earlier.view)? == self.samples_of(attachment.view)?,
                    Rendering,
                    "{} and {} differ in samples",
                    earlier.name,
                    attachment.name
                );
            }
        }
        Ok(())
    }

    /// Records operations that run together. A write to depth or stencil may rewrite the memory
    /// of the other aspect too ("Render Pass Load Operations").
    pub(super) fn push_attachment_ops(
        &self,
        cmd: &mut CommandBuffer,
        mut touches: Vec<Touch>,
    ) -> Outcome {
        for index in 0..touches.len() {
            let touch = &touches[index];
            let Region::Image { image, aspects, .. } = touch.region else { continue };
            let other = self.images.get(image)?.aspects() & !aspects;
            if !other.is_empty() && touch.access.intersects(stages::WRITES) {
                touches.push(Touch {
                    region: touch.region.with_aspects(other),
                    layout: None,
                    effect: Effect::Keep,
                    ..touch.clone()
                });
            }
        }
        cmd.ops.push(Op::Touch(touches));
        Ok(())
    }

    fn begin_scope(&self, cmd: &mut CommandBuffer, info: Rendering) -> Outcome {
        let (mut touches, mut written) = (Vec::new(), Vec::new());
        for attachment in info.attachments() {
            let view = self.views.get(attachment.view)?;
            let [width, height, _] = view.extent;
            let covers_all = info.area.extent == vk::Extent2D { width, height } && !view.is_partial;
            let cleared = Content::Cleared(attachment.clear);
            let load = |what, reads, effect| {
                attachment_touch(
                    what,
                    attachment,
                    S::EARLY_FRAGMENT_TESTS,
                    reads,
                    effect,
                    Role::Raster,
                )
            };
            touches.extend(match attachment.load_op {
                Load::LOAD => Some(load("load op LOAD", true, Effect::Keep)),
                Load::CLEAR if covers_all => {
                    Some(load("load op CLEAR", false, Effect::Set(cleared)))
                }
                Load::CLEAR => Some(load("load op CLEAR", false, Effect::SetIfUndefined(cleared))),
                // The other slices keep their contents.
                Load::DONT_CARE if view.is_partial => {
                    Some(load("load op DONT_CARE", false, Effect::Keep))
                }
                Load::DONT_CARE => Some(load("load op DONT_CARE", false, DONT_CARE)),
                _ => Some(Touch { access: A::NONE, ..load("load op NONE", true, Effect::Keep) }),
            });
            if matches!(attachment.load_op, Load::CLEAR | Load::DONT_CARE) {
                written.push(attachment.region.clone());
            }
            // The target of a resolve may change at any time from here on.
            if let Some((_, target, layout)) = &attachment.resolve {
                touches.push(resolve_touch(
                    target,
                    *layout,
                    A::COLOR_ATTACHMENT_WRITE,
                    DONT_CARE,
                    Role::Raster,
                ));
            }
        }
        cmd.ops.push(Op::BeginRendering);
        cmd.log(|| Command::BeginRendering(Box::new(info.clone())));
        cmd.rendering = Some(Scope { info, written });
        self.push_attachment_ops(cmd, touches)
    }

    pub unsafe fn cmd_begin_rendering(
        &mut self,
        handle: vk::CommandBuffer,
        info: In<vk::RenderingInfo>,
    ) -> Outcome {
        // SAFETY: the array has its stated length, and the other two are null or valid.
        let (colors, depth, stencil) = unsafe {
            (
                slice(info.p_color_attachments, info.color_attachment_count),
                info.p_depth_attachment.as_ref(),
                info.p_stencil_attachment.as_ref(),
            )
        };
        self.record(handle, |device, cmd| {
            cmd.require_queue(vk::QueueFlags::GRAPHICS)?;
            cmd.require_outside_rendering()?;
            let in_parts = vk::RenderingFlags::SUSPENDING | vk::RenderingFlags::RESUMING;
            ensure!(
                !info.flags.intersects(in_parts),
                Rendering,
                "{:?} is not simulated",
                info.flags
            );
            let vk::Extent2D { width, height } = info.render_area.extent;
            ensure!(width > 0 && height > 0, Rendering, "the render area is empty");
            ensure!(
                info.color_attachment_count <= MAX_COLOR_ATTACHMENTS,
                Rendering,
                "too many colour attachments"
            );
            ensure!(
                info.layer_count > 0 || info.view_mask != 0,
                Rendering,
                "there is no layer to render to"
            );
            let mut read = |raw, aspect| device.read_attachment(cmd, &info, raw, aspect);
            let rendering = Rendering {
                flags: info.flags,
                // SAFETY: the chain belongs to a valid info.
                structures: unsafe { structure_types(info.p_next) }?,
                area: info.render_area,
                layer_count: info.layer_count,
                view_mask: info.view_mask,
                colors: colors
                    .iter()
                    .map(|raw| read(Some(raw), Aspect::COLOR))
                    .collect::<Outcome<_>>()?,
                depth: read(depth, Aspect::DEPTH)?,
                stencil: read(stencil, Aspect::STENCIL)?,
            };
            device.check_attachments_agree(&rendering)?;
            // SAFETY: the chain is valid.
            unsafe { device.read_fragment_maps(cmd, &info) }?;
            device.begin_scope(cmd, rendering)
        })
    }

    pub fn cmd_end_rendering(&mut self, handle: vk::CommandBuffer) -> Outcome {
        self.record_in_any_scope(handle, |device, cmd| {
            let scope = cmd
                .rendering
                .take()
                .ok_or_else(|| violation!(Rendering, "no rendering scope is open"))?;
            let (mut resolves, mut stores) = (Vec::new(), Vec::new());
            for attachment in scope.info.attachments() {
                if let Some((_, target, layout)) = &attachment.resolve {
                    let copy = Effect::CopyFrom(attachment.region.clone());
                    resolves.push(resolve_touch(
                        &attachment.region,
                        attachment.layout,
                        A::COLOR_ATTACHMENT_READ,
                        Effect::Keep,
                        Role::End,
                    ));
                    resolves.push(resolve_touch(
                        target,
                        *layout,
                        A::COLOR_ATTACHMENT_WRITE,
                        copy,
                        Role::End,
                    ));
                }
                let (what, effect) = match attachment.store_op {
                    Store::STORE => ("store op STORE", Effect::Keep),
                    Store::DONT_CARE => ("store op DONT_CARE", DONT_CARE),
                    _ if scope.written.contains(&attachment.region) => {
                        ("store op NONE after a write", DONT_CARE)
                    }
                    _ => continue,
                };
                stores.push(attachment_touch(
                    what,
                    attachment,
                    S::LATE_FRAGMENT_TESTS,
                    false,
                    effect,
                    Role::End,
                ));
            }
            cmd.log(|| Command::EndRendering);
            device.push_attachment_ops(cmd, resolves)?;
            device.push_attachment_ops(cmd, stores)
        })
    }
}
