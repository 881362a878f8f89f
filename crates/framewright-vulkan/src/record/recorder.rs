//! Records a run of a plan's commands into one command buffer.

use std::ops::Range;

use ash::vk::{self, Handle as _};
use framewright_core::plan::PassMapping;
use framewright_core::{Extent, PassId, Queue, ResourceId, Scope};

use super::clear::poison;
use super::labels::Labeller;
use super::observers::{Observers, Timing};
use super::pass::Pass;
use super::replay::KeptCommands;
use super::scratch::{Scratch, Segment};
use super::share::Share;
use crate::bound::{self, BoundPlan, Dependency, Op, full_transition, global};
use crate::config::Labels;
use crate::declaration::Declaration;
use crate::error::{Called, Error};
use crate::gpu::Gpu;

/// All that recording reads. Several threads may share one.
pub(crate) struct Recorder<'r> {
    pub gpu: &'r Gpu,
    pub declaration: &'r Declaration,
    pub bound: &'r BoundPlan,
    pub scratch: &'r Scratch,
    pub observers: Observers<'r>,
}

/// The command buffer that commands go into.
#[derive(Clone, Copy)]
pub(super) struct Target<'t> {
    pub cmd: vk::CommandBuffer,
    pub queue: Queue,
    pub kept: Option<&'t KeptCommands>,
}

/// Ends a rendering scope, on error paths too.
pub(super) struct Inside<'i>(pub &'i ash::Device, pub vk::CommandBuffer);

impl Drop for Inside<'_> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: this is made when rendering has begun.
        unsafe { self.0.cmd_end_rendering(self.1) };
    }
}

impl Recorder<'_> {
    /// Also begins and ends a command buffer of the runtime's, whose pool no other thread uses.
    #[inline]
    pub fn record<E: From<Error>>(
        &self,
        segment: &Segment,
        mut call: impl FnMut(&Pass<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let (device, cmd) = (&self.gpu.device, segment.cmd);
        if segment.own_buffer {
            let info = vk::CommandBufferBeginInfo::default()
                .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
            // SAFETY: its pool has been reset.
            unsafe { device.begin_command_buffer(cmd, &info) }.called("vkBeginCommandBuffer")?;
            if self.observers.labels != Labels::Off {
                // RenderDoc forgets a command buffer's name whenever it is begun.
                self.gpu.name(
                    cmd,
                    format_args!("Framewright {} batch {}", segment.queue, segment.batch),
                );
            }
        }
        let target = Target { cmd, queue: segment.queue, kept: None };
        let mut next = segment.commands.start;
        let replays = self.scratch.replays_among(segment.commands.clone());
        if self.gpu.is_validated && !replays.is_empty() {
            self.follow_earlier_submissions(cmd);
        }
        for replay in replays {
            self.record_commands(target, next..replay.commands.start, &mut call)?;
            self.replay(cmd, segment.queue, replay, &mut call)?;
            next = replay.commands.end;
        }
        self.record_commands(target, next..segment.commands.end, &mut call)?;
        if !self.scratch.events.is_empty() {
            self.reset_events(cmd, self.ops(segment.commands.clone()));
        }
        if segment.own_buffer {
            // SAFETY: it is recording, and all that was begun in it has been ended.
            unsafe { device.end_command_buffer(cmd) }.called("vkEndCommandBuffer")?;
        }
        Ok(())
    }

    #[inline]
    fn ops(&self, commands: Range<u32>) -> &[Op] {
        &self.bound.ops[commands.start as usize..commands.end as usize]
    }

    /// The host resets events too, but synchronization validation misses that, and would take an
    /// event's next use for this one.
    fn reset_events(&self, cmd: vk::CommandBuffer, ops: &[Op]) {
        for op in ops {
            if let Op::WaitEvent(event, _) = op {
                let after_all = vk::PipelineStageFlags2::ALL_COMMANDS;
                // SAFETY: it is outside any rendering, and follows the event's only wait.
                unsafe {
                    self.gpu.device.cmd_reset_event2(
                        cmd,
                        self.scratch.events[*event as usize],
                        after_all,
                    )
                };
            }
        }
    }

    pub(super) fn record_commands<E>(
        &self,
        target: Target<'_>,
        commands: Range<u32>,
        mut call: impl FnMut(&Pass<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let Target { cmd, queue, kept } = target;
        let (gpu, bound, graph) = (self.gpu, self.bound, &self.declaration.graph);
        let no_area = Extent::default().into();
        let (data, id, share) = (&self.declaration.pass_data, PassId(0), Share::WHOLE);
        let mut pass = Pass { gpu, graph, bound, data, cmd, kept, id, area: no_area, share };
        let labeller = &mut match &gpu.debug {
            Some(api) if self.observers.labels != Labels::Off => {
                Some(Labeller::new(api, cmd, self.declaration, bound, self.observers.labels))
            }
            _ => None,
        };
        for op in self.ops(commands) {
            self.begin_op(target, op, labeller);
            match *op {
                Op::Barriers(dependency) => {
                    // SAFETY: the command buffer is recording outside any rendering, and every
                    // object named is bound.
                    self.depend(dependency, |info| unsafe {
                        gpu.device.cmd_pipeline_barrier2(cmd, info)
                    });
                }
                Op::Pass(id) if self.skips(id) => self.stand_in_for(cmd, &[id]),
                Op::Pass(id) => {
                    pass.id = id;
                    self.begin_pass(&pass, labeller, Timing::Allowed);
                    call(&pass)?;
                    self.end_pass(&pass, labeller, Timing::Allowed);
                }
                Op::Scope(id) => {
                    self.render(bound.scopes.get(id), &mut pass, labeller, &mut call)?;
                    pass.area = no_area;
                }
                Op::SetEvent(event, dependency) => self.set_event(cmd, event, dependency),
                Op::WaitEvent(event, dependency) => self.wait_for_event(cmd, event, dependency),
                Op::FlushHeap => self.flush_heap(cmd, queue),
                // SAFETY: the plan's barriers have readied the object for this.
                Op::Poison(id) => unsafe {
                    poison(&gpu.device, cmd, bound.objects[id.index()].raw, graph.resource(id))
                },
            }
            self.end_op(cmd, op);
        }
        Ok(())
    }

    #[inline(always)]
    fn render<E>(
        &self,
        scope: &bound::Scope,
        pass: &mut Pass<'_>,
        labeller: &mut Option<Labeller<'_>>,
        call: &mut impl FnMut(&Pass<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let (device, cmd) = (&self.gpu.device, pass.cmd);
        let (passes, mappings) = scope.passes(&self.bound.plan);
        if self.skips(passes[0]) {
            self.stand_in_for(cmd, passes);
            return Ok(());
        }
        // Vulkan has no empty render area, and nothing could be drawn in one.
        if scope.area.is_empty() {
            return Ok(());
        }
        if scope.is_unusual {
            return self.render_unusual(scope, pass, labeller, call);
        }
        pass.id = passes[0];
        pass.area = scope.area;
        self.begin_pass(pass, labeller, Timing::Allowed);
        // SAFETY: the scope's barriers are in place, and its attachments are checked against each
        // other and the area.
        unsafe { device.cmd_begin_rendering(cmd, &self.bound.scopes.info(scope)) };
        let inside = Inside(device, cmd);
        for (position, &id) in passes.iter().enumerate() {
            if position > 0 {
                // Inside multiview rendering, a timestamp would take a query for each view.
                let timing = if scope.view_mask == 0 { Timing::Allowed } else { Timing::Forbidden };
                self.end_pass(pass, labeller, timing);
                pass.id = id;
                self.begin_pass(pass, labeller, timing);
            }
            if let Some(mapping) = mappings.get(position) {
                self.remap(scope, pass, mapping, labeller);
            }
            call(pass)?;
        }
        drop(inside);
        self.end_pass(pass, labeller, Timing::Allowed);
        Ok(())
    }

    /// Readies a merged scope for its next pass.
    fn remap(
        &self,
        scope: &bound::Scope,
        pass: &Pass<'_>,
        mapping: &PassMapping,
        labeller: &mut Option<Labeller<'_>>,
    ) {
        if let Some((source, destination)) = mapping.barrier {
            if let Some(labeller) = labeller {
                labeller.explain_by_region(source, destination);
            }
            let barrier = [global(source, destination)];
            let mut flags = vk::DependencyFlags::BY_REGION;
            if scope.view_mask != 0 {
                flags |= vk::DependencyFlags::VIEW_LOCAL;
            }
            let info = vk::DependencyInfo::default().dependency_flags(flags);
            // SAFETY: a plan has such a barrier only with local read, and only between framebuffer
            // stages.
            unsafe {
                self.gpu.device.cmd_pipeline_barrier2(pass.cmd, &info.memory_barriers(&barrier))
            };
        }
        let remapping =
            self.bound.layout_of(pass.graph, pass.id).and_then(|layout| layout.remapping_info());
        if let (Some(api), Some((locations, inputs))) = (&self.gpu.local_read, remapping) {
            // SAFETY: both lists have an entry for each colour attachment of the scope, which has
            // begun.
            unsafe {
                (api.cmd_set_rendering_attachment_locations_khr)(pass.cmd, &locations);
                (api.cmd_set_rendering_input_attachment_indices_khr)(pass.cmd, &inputs);
            }
        }
    }

    #[inline(always)]
    fn depend(&self, dependency: Dependency, record: impl FnOnce(&vk::DependencyInfo)) {
        if self.missing() != 0 {
            self.bound.barriers.without(
                &self.bound.plan,
                dependency,
                |id| self.is_missing(id),
                record,
            );
        } else {
            record(self.bound.barriers.info(dependency));
        }
    }

    fn set_event(&self, cmd: vk::CommandBuffer, event: u32, dependency: Dependency) {
        let event = self.scratch.events[event as usize];
        // SAFETY: as for a pipeline barrier, and the event has been reset.
        self.depend(dependency, |info| unsafe { self.gpu.device.cmd_set_event2(cmd, event, info) });
    }

    fn wait_for_event(&self, cmd: vk::CommandBuffer, event: u32, dependency: Dependency) {
        let events = [self.scratch.events[event as usize]];
        // SAFETY: as for a pipeline barrier, and the event was set earlier on this queue with the
        // same barriers.
        self.depend(dependency, |info| unsafe {
            self.gpu.device.cmd_wait_events2(cmd, &events, &[*info])
        });
    }

    fn flush_heap(&self, cmd: vk::CommandBuffer, queue: Queue) {
        if let Some(writes) = self.bound.barriers.flush[queue] {
            let barrier = [global(writes, Scope::execution(writes.stages))];
            let info = vk::DependencyInfo::default().memory_barriers(&barrier);
            // SAFETY: it is outside any rendering, and the stages are those of earlier work on this
            // queue.
            unsafe { self.gpu.device.cmd_pipeline_barrier2(cmd, &info) };
        }
    }

    #[inline]
    fn missing(&self) -> u32 {
        self.declaration.outcome.missing
    }

    /// Whether this is a swapchain that gave no image.
    fn is_missing(&self, id: ResourceId) -> bool {
        let bit = self.declaration.swapchains.iter().position(|pair| pair.0 == id);
        bit.is_some_and(|bit| self.missing() >> bit & 1 == 1)
    }

    #[inline]
    pub(super) fn skips(&self, pass: PassId) -> bool {
        self.missing() != 0
            && self.bound.plan.passes[pass.index()].depends_on_optional & self.missing() != 0
    }

    /// Later barriers build on the accesses of skipped passes, and on the barriers that a foreign
    /// pass records itself. A barrier on everything takes their place.
    #[cold]
    fn stand_in_for(&self, cmd: vk::CommandBuffer, passes: &[PassId]) {
        let (graph, bound) = (&self.declaration.graph, self.bound);
        let mut transitions = Vec::new();
        for index in passes.iter().flat_map(|&pass| graph.uses_of(pass)) {
            let (declared, filled) = (&graph.uses()[index], &bound.plan.uses[index]);
            if let Some((_, left_in)) = graph.state_left_by(declared)
                && left_in != filled.layout
                && !self.is_missing(declared.resource)
            {
                let image = vk::Image::from_raw(bound.objects[declared.resource.index()].raw);
                let resource = graph.resource(declared.resource);
                transitions.push(full_transition(
                    image,
                    resource,
                    &filled.part,
                    [filled.layout, left_in],
                ));
            }
        }
        let everything = [global(Scope::ALL, Scope::ALL)];
        let info = vk::DependencyInfo::default()
            .memory_barriers(&everything)
            .image_memory_barriers(&transitions);
        // SAFETY: the command buffer is recording outside any rendering, and the images are bound.
        unsafe { self.gpu.device.cmd_pipeline_barrier2(cmd, &info) };
    }
}
