//! Clears inside a rendering scope, which act in rasterization order as draws do.

use ash::vk::{self, ImageAspectFlags as Aspect, PipelineStageFlags2 as S};

use super::commands::CommandBuffer;
use super::rendering::{attachment_touch, attachment_usage};
use super::{Device, Outcome};
use crate::machine::{Effect, Role};
use crate::pointers::slice;
use crate::region::each_aspect;
use crate::{AttachmentClear, Command, Content, Rendering, layout};

fn check_rect(scope: &Rendering, clear: vk::ClearRect) -> Outcome {
    let edges = |vk::Rect2D { offset, extent }| {
        let (x, y) = (i64::from(offset.x), i64::from(offset.y));
        [x..x + i64::from(extent.width), y..y + i64::from(extent.height)]
    };
    for (own, area) in edges(clear.rect).into_iter().zip(edges(scope.area)) {
        ensure!(
            !own.is_empty() && area.start <= own.start && own.end <= area.end,
            Rendering,
            "{:?} is empty or outside the render area",
            clear.rect
        );
    }
    let layers = if scope.view_mask == 0 { scope.layer_count } else { 1 };
    ensure!(
        clear.layer_count > 0 && clear.base_array_layer.saturating_add(clear.layer_count) <= layers,
        Rendering,
        "{clear:?} is not within {layers} layers"
    );
    Ok(())
}

impl Device {
    pub(super) fn clear_attachment(
        &self,
        cmd: &mut CommandBuffer,
        clear: AttachmentClear,
    ) -> Outcome {
        cmd.log(|| Command::ClearAttachment(clear));
        if cmd.inherited.is_some() {
            return Ok(());
        }
        let scope = cmd.rendering.as_mut();
        let scope = scope.ok_or_else(|| violation!(Rendering, "a clear outside a scope"))?;
        check_rect(&scope.info, clear.rect)?;
        let attachment = match clear.aspect {
            Aspect::COLOR => scope.info.colors.get(clear.color_attachment as usize),
            Aspect::DEPTH => Some(&scope.info.depth),
            _ => Some(&scope.info.stencil),
        };
        let attachment = attachment.and_then(Option::as_ref);
        let attachment =
            attachment.ok_or_else(|| violation!(Rendering, "nothing is attached for {clear:?}"))?;
        ensure!(
            layout::allows(attachment.layout, clear.aspect, attachment_usage(clear.aspect), true),
            Layout,
            "{} cannot be cleared in {:?}",
            attachment.name,
            attachment.layout
        );
        let [width, height, layers] = self.views.get(attachment.view)?.extent;
        let is_whole = clear.rect.rect.extent == vk::Extent2D { width, height }
            && (clear.rect.layer_count == layers || scope.info.view_mask != 0);
        let cleared = Content::Cleared(clear.value);
        let effect = if is_whole { Effect::Set(cleared) } else { Effect::SetIfUndefined(cleared) };
        let tests = S::EARLY_FRAGMENT_TESTS | S::LATE_FRAGMENT_TESTS;
        let touch = attachment_touch("clear", attachment, tests, false, effect, Role::Raster);
        scope.written.push(attachment.region.clone());
        self.push_attachment_ops(cmd, vec![touch])
    }

    pub unsafe fn cmd_clear_attachments(
        &mut self,
        handle: vk::CommandBuffer,
        count: u32,
        attachments: *const vk::ClearAttachment,
        rect_count: u32,
        rects: *const vk::ClearRect,
    ) -> Outcome {
        // SAFETY: the arrays have their stated lengths.
        let (attachments, rects) = unsafe { (slice(attachments, count), slice(rects, rect_count)) };
        self.record(handle, |device, cmd| {
            ensure!(count > 0 && rect_count > 0, InvalidParameter, "there is nothing to clear");
            for &vk::ClearAttachment { aspect_mask, color_attachment, clear_value } in attachments {
                for aspect in each_aspect(aspect_mask) {
                    // SAFETY: the value is the member of the union that belongs to its aspect.
                    let value = unsafe {
                        match aspect {
                            Aspect::COLOR => clear_value.color.uint32,
                            Aspect::DEPTH => [clear_value.depth_stencil.depth.to_bits(), 0, 0, 0],
                            _ => [clear_value.depth_stencil.stencil, 0, 0, 0],
                        }
                    };
                    for &rect in rects {
                        device.clear_attachment(
                            cmd,
                            AttachmentClear { aspect, color_attachment, value, rect },
                        )?;
                    }
                }
            }
            Ok(())
        })
    }
}
