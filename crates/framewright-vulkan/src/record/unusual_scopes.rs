//! Records the rendering scopes that are tiled, split or extended, which keeps them out of the
//! common path.

use ash::vk;
use framewright_core::plan::TileClear;
use smallvec::SmallVec;

use super::labels::Labeller;
use super::observers::Timing;
use super::pass::Pass;
use super::recorder::{Inside, Recorder};
use crate::bound::Scope;
use crate::convert::{ToVulkan, clear_value};

impl Recorder<'_> {
    /// The scope's area is not empty.
    #[inline(never)]
    pub(super) fn render_unusual<E>(
        &self,
        scope: &Scope,
        pass: &mut Pass<'_>,
        labeller: &mut Option<Labeller<'_>>,
        call: &mut impl FnMut(&Pass<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        if scope.rendering(&self.bound.plan).is_tiled {
            self.render_tiles(scope, pass, labeller, call)
        } else {
            self.render_alone(scope, pass, labeller, call)
        }
    }

    /// A scope for secondary command buffers takes no other command, so labels and timestamps stay
    /// outside it.
    fn render_alone<E>(
        &self,
        scope: &Scope,
        pass: &mut Pass<'_>,
        labeller: &mut Option<Labeller<'_>>,
        call: &mut impl FnMut(&Pass<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let (device, cmd) = (&self.gpu.device, pass.cmd);
        let (passes, _) = scope.passes(&self.bound.plan);
        pass.id = passes[0];
        pass.area = scope.area;
        self.begin_pass(pass, labeller, Timing::Allowed);
        let shares = self.scratch.shares_of(pass.id);
        let mut info = self.bound.scopes.info(scope);
        if !shares.is_empty() {
            info.flags |= vk::RenderingFlags::CONTENTS_SECONDARY_COMMAND_BUFFERS;
        }
        // SAFETY: the scope's barriers are in place, its attachments are checked against each other
        // and the area, and only this thread records the pass.
        unsafe { self.declaration.scope_extensions.begin_rendering(device, cmd, pass.id, info) };
        let inside = Inside(device, cmd);
        if shares.is_empty() {
            call(pass)?;
        } else {
            // SAFETY: the workers have recorded and ended them all, for this scope.
            unsafe { device.cmd_execute_commands(cmd, shares) };
        }
        drop(inside);
        self.end_pass(pass, labeller, Timing::Allowed);
        Ok(())
    }

    fn render_tiles<E>(
        &self,
        scope: &Scope,
        pass: &mut Pass<'_>,
        labeller: &mut Option<Labeller<'_>>,
        call: &mut impl FnMut(&Pass<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let (device, cmd) = (&self.gpu.device, pass.cmd);
        let (passes, _) = scope.passes(&self.bound.plan);
        let mut later_clears = &scope.rendering(&self.bound.plan).tile_clears[..];
        // Inside multiview rendering, a timestamp would take a query for each view.
        let timing_inside = if scope.view_mask == 0 { Timing::Allowed } else { Timing::Forbidden };
        let mut inside = None;
        for &id in passes {
            let count = later_clears.iter().take_while(|clear| clear.pass == id).count();
            let clears = &later_clears[..count];
            later_clears = &later_clears[count..];
            let Some(area) = pass.graph.area_of(id).filter(|area| !area.is_empty()) else {
                continue;
            };
            let is_first = inside.is_none();
            if !is_first {
                self.end_pass(pass, labeller, timing_inside);
            }
            pass.id = id;
            pass.area = area;
            self.begin_pass(pass, labeller, if is_first { Timing::Allowed } else { timing_inside });
            if is_first {
                // SAFETY: the scope's barriers are in place, and its attachments are checked
                // against each other and every tile.
                unsafe { device.cmd_begin_rendering(cmd, &self.bound.scopes.info(scope)) };
                inside = Some(Inside(device, cmd));
            }
            self.clear_tile(scope, pass, clears);
            call(pass)?;
        }
        drop(inside);
        self.end_pass(pass, labeller, Timing::Allowed);
        Ok(())
    }

    fn clear_tile(&self, scope: &Scope, pass: &Pass<'_>, clears: &[TileClear]) {
        let plan = &self.bound.plan;
        let mut attachments = SmallVec::<[_; 10]>::new();
        for clear in clears {
            let filled = &plan.uses[clear.of.index()];
            let value = pass.graph.clear_value(clear.of).expect("the use clears");
            attachments.push(vk::ClearAttachment {
                aspect_mask: filled.part.aspects().to_vk(),
                color_attachment: clear.color_slot.unwrap_or(0),
                clear_value: clear_value(value, filled.view_format),
            });
        }
        if attachments.is_empty() {
            return;
        }
        // With multiview one layer stands for all views
        // (VUID-vkCmdClearAttachments-baseArrayLayer-00018).
        let layer_count = if scope.view_mask == 0 { scope.rendering(plan).layers } else { 1 };
        let rect = vk::ClearRect { rect: pass.area(), base_array_layer: 0, layer_count };
        // SAFETY: rendering has begun with these attachments, in layouts that can be written, and
        // the rectangle is not empty and lies within its area.
        unsafe { self.gpu.device.cmd_clear_attachments(pass.cmd, &attachments, &[rect]) };
    }
}
