//! Records a run of a plan's commands into one command buffer.

use std::ops::Range;

use ash::vk::{self, Handle as _};
use framewright_core::dump::BarrierText;
use framewright_core::plan::{Barrier, Command, Hazard, Step};
use framewright_core::*;

use super::barriers::{full_transition, global};
use super::labels::{BARRIER, Labeller};
use super::{ImageSlice, Pass, PassEvent, PassHook, Segment, Timestamps, rendering};
use crate::error::Called;
use crate::execute::BoundPlan;
use crate::frame::{Declaration, clear};
use crate::gpu::Gpu;
use crate::{Error, Labels, Result};

const POISON_WORD: u32 = 0xDEAD_BEEF;

/// All that recording reads. Several threads may share one.
pub(crate) struct Recorder<'r> {
    pub gpu: &'r Gpu,
    pub declaration: &'r Declaration,
    pub bound: &'r BoundPlan,
    pub events: &'r [vk::Event],
    pub timestamps: &'r Timestamps,
    pub labels: Labels,
    pub hook: Option<&'r PassHook>,
}

// SAFETY: the one part that is not `Sync` is the declaration's arena, which is empty while its
// frame lives and which nothing here touches.
unsafe impl Sync for Recorder<'_> {}

/// Ends a rendering scope, on error paths too.
struct Inside<'i>(&'i ash::Device, vk::CommandBuffer);

impl Drop for Inside<'_> {
    fn drop(&mut self) {
        // SAFETY: this is made when rendering has begun.
        unsafe { self.0.cmd_end_rendering(self.1) };
    }
}

impl Recorder<'_> {
    /// With `own_buffer`, also begins and ends the command buffer, whose pool no other thread uses.
    #[inline]
    pub fn record<E: From<Error>>(
        &self,
        segment: &Segment,
        own_buffer: bool,
        mut call: impl FnMut(&Pass<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let (device, cmd, plan) = (&self.gpu.device, segment.cmd, &*self.bound.plan);
        if own_buffer {
            let info = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
            // SAFETY: its pool has been reset.
            unsafe { device.begin_command_buffer(cmd, &info) }.called("vkBeginCommandBuffer")?;
            if self.labels != Labels::Off {
                // RenderDoc forgets a command buffer's name whenever it is begun.
                self.gpu.name(cmd, format_args!("Framewright {} batch {}", segment.queue, segment.batch));
            }
        }
        let api = self.gpu.debug.as_ref().filter(|_| self.labels != Labels::Off);
        let mut labeller = api.map(|api| Labeller::new(api, cmd, self.declaration));
        let watched = labeller.is_some() || self.hook.is_some() || self.timestamps.is_on();

        let commands = &plan.commands[segment.commands.start as usize..segment.commands.end as usize];
        for command in commands {
            if let Some(labeller) = labeller.as_mut().filter(|_| self.labels == Labels::Barriers) {
                self.label(labeller, segment.queue, command);
            }
            match command {
                Command::Barriers(barriers) => {
                    // SAFETY: the command buffer is recording outside any rendering, and every object named is bound.
                    self.depend(barriers, |info| unsafe { device.cmd_pipeline_barrier2(cmd, info) })
                }
                Command::Step(step) => {
                    self.step(cmd, &plan.steps[*step as usize], watched, &mut labeller, &mut call)?
                }
                Command::SetEvent(event, barriers) => {
                    // SAFETY: as above, and the event has been reset.
                    self.depend(barriers, |info| unsafe {
                        device.cmd_set_event2(cmd, self.events[*event as usize], info)
                    });
                }
                Command::WaitEvent(event, barriers) => {
                    // SAFETY: as above, and the event was set earlier on this queue with the same barriers.
                    self.depend(barriers, |info| unsafe {
                        device.cmd_wait_events2(cmd, &[self.events[*event as usize]], &[*info])
                    });
                }
                Command::FlushHeap => {
                    if let Some(writes) = self.bound.barriers.flush[segment.queue] {
                        let barrier = [global(writes, Scope::execution(writes.stages))];
                        // SAFETY: as above, and the stages are those of earlier work on this queue.
                        unsafe {
                            device.cmd_pipeline_barrier2(cmd, &vk::DependencyInfo::default().memory_barriers(&barrier))
                        };
                    }
                }
            }
        }
        for command in commands.iter().filter(|_| plan.events > 0) {
            // The host resets events too, but synchronization validation misses that, and would
            // take an event's next use for this one.
            if let Command::WaitEvent(event, _) = command {
                let after_all = vk::PipelineStageFlags2::ALL_COMMANDS;
                // SAFETY: it is outside any rendering, and follows the event's only wait.
                unsafe { device.cmd_reset_event2(cmd, self.events[*event as usize], after_all) };
            }
        }
        drop(labeller);
        if own_buffer {
            // SAFETY: it is recording, and all that was begun in it has been ended.
            unsafe { device.end_command_buffer(cmd) }.called("vkEndCommandBuffer")?;
        }
        Ok(())
    }

    #[inline]
    fn depend(&self, barriers: &Range<u32>, record: impl FnOnce(&vk::DependencyInfo)) {
        let missing = self.declaration.outcome.missing;
        if missing == 0 {
            return record(&self.bound.barriers.dependency(barriers));
        }
        self.bound.barriers.without(&self.bound.plan, barriers, |id| self.is_missing(id), record);
    }

    /// Whether this is a swapchain that gave no image.
    fn is_missing(&self, id: ResourceId) -> bool {
        let bit = self.declaration.swapchains().position(|pair| pair.0 == id);
        bit.is_some_and(|bit| self.declaration.outcome.missing >> bit & 1 == 1)
    }

    /// Later barriers build on a skipped step's accesses, and on the barriers that a foreign pass
    /// records itself. A barrier on everything takes their place.
    #[cold]
    fn stand_in_for(&self, cmd: vk::CommandBuffer, step: &Step) {
        let (graph, bound) = (&self.declaration.graph, self.bound);
        let transitions = step.passes.iter().flat_map(|&pass| graph.uses_of(pass)).filter_map(|index| {
            let (declared, filled) = (&graph.uses()[index], &bound.plan.uses[index]);
            let (_, left_in) = graph.state_left_by(declared)?;
            let image = vk::Image::from_raw(bound.objects[declared.resource.index()].raw);
            let changes = left_in != filled.layout && !self.is_missing(declared.resource);
            changes.then(|| {
                full_transition(image, graph.resource(declared.resource), &filled.part, [filled.layout, left_in])
            })
        });
        let (everything, transitions) = ([global(Scope::ALL, Scope::ALL)], transitions.collect::<Vec<_>>());
        let info = vk::DependencyInfo::default().memory_barriers(&everything).image_memory_barriers(&transitions);
        // SAFETY: the command buffer is recording outside any rendering, and the images are bound.
        unsafe { self.gpu.device.cmd_pipeline_barrier2(cmd, &info) };
    }

    fn label(&self, labeller: &mut Labeller<'_>, queue: Queue, command: &Command) {
        let (graph, plan) = (&self.declaration.graph, &*self.bound.plan);
        let (prefix, barriers) = match command {
            Command::Barriers(barriers) => ("", barriers),
            Command::SetEvent(_, barriers) => ("set event: ", barriers),
            Command::WaitEvent(_, barriers) => ("wait for event: ", barriers),
            Command::Step(_) => return,
            Command::FlushHeap => {
                let Some(writes) = self.bound.barriers.flush[queue] else { return };
                return labeller
                    .insert(format_args!("heap flush: makes the last frame's writes available, {writes}"), BARRIER);
            }
        };
        for barrier in &plan.barriers[barriers.start as usize..barriers.end as usize] {
            let entry = (barrier.hazard == Hazard::HeapEntry).then(|| self.bound.barriers.entry_source(queue, barrier));
            let recorded = Barrier { source: entry.unwrap_or(barrier.source), ..barrier.clone() };
            labeller.insert(format_args!("{prefix}{}", BarrierText::new(graph, plan, &recorded)), BARRIER);
        }
    }

    #[inline]
    fn step<E>(
        &self,
        cmd: vk::CommandBuffer,
        step: &Step,
        watched: bool,
        labeller: &mut Option<Labeller<'_>>,
        call: &mut impl FnMut(&Pass<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let (graph, bound, missing) = (&self.declaration.graph, self.bound, self.declaration.outcome.missing);
        let Some(&first) = step.passes.first() else {
            step.poisons.into_iter().for_each(|id| self.poison(cmd, id));
            return Ok(());
        };
        if missing != 0 && bound.plan.passes[first.index()].depends_on_optional & missing != 0 {
            self.stand_in_for(cmd, step);
            return Ok(());
        }
        let mut pass = Pass { gpu: self.gpu, graph, bound, cmd, id: first, area: Extent::default().into() };
        let Some(scope) = step.rendering.as_deref() else {
            if !watched {
                return call(&pass);
            }
            self.watch(PassEvent::Before, &pass, labeller, true);
            call(&pass)?;
            self.watch(PassEvent::After, &pass, labeller, true);
            return Ok(());
        };

        pass.area = graph.area_of(first).unwrap_or(scope.extent.into());
        // Inside multiview rendering, a timestamp would take a query for each view.
        let timed_inside = !graph.passes()[first.index()].multiview;
        let mut inside = None;
        for (position, &id) in step.passes.iter().enumerate() {
            pass.id = id;
            if watched {
                self.watch(PassEvent::Before, &pass, labeller, position == 0 || timed_inside);
            }
            if position == 0 {
                rendering::begin(self.gpu, cmd, graph, bound, first, scope, pass.area);
                inside = Some(Inside(&self.gpu.device, cmd));
            }
            if let (Some(mapping), Some(layout)) = (scope.mappings.get(position), &bound.renderings[id.index()]) {
                if let (Some(labeller), Some((from, to)), Labels::Barriers) =
                    (labeller.as_mut(), mapping.barrier, self.labels)
                {
                    labeller.insert(format_args!("by region, for pixel reads: {from} -> {to}"), BARRIER);
                }
                rendering::remap(self.gpu, cmd, mapping, layout);
            }
            call(&pass)?;
            if position + 1 == step.passes.len() {
                inside = None;
            }
            if watched {
                self.watch(PassEvent::After, &pass, labeller, inside.is_none() || timed_inside);
            }
        }
        Ok(())
    }

    fn watch(&self, event: PassEvent, pass: &Pass<'_>, labeller: &mut Option<Labeller<'_>>, timed: bool) {
        let before = event == PassEvent::Before;
        if before {
            labeller.iter_mut().for_each(|labeller| labeller.begin_pass(pass.id));
            self.hook.iter().for_each(|hook| hook(event, pass));
        }
        if timed {
            self.timestamps.write(self.gpu, pass.cmd, pass.queue(), pass.id, !before);
        }
        if !before {
            self.hook.iter().for_each(|hook| hook(event, pass));
            labeller.iter_mut().for_each(Labeller::end);
        }
    }

    fn poison(&self, cmd: vk::CommandBuffer, id: ResourceId) {
        let (resource, raw) = (self.declaration.graph.resource(id), self.bound.objects[id.index()].raw);
        let value = match resource.format.class() {
            _ if !resource.is_image() => {
                // SAFETY: the buffer is ready for a fill.
                return unsafe {
                    self.gpu.device.cmd_fill_buffer(cmd, vk::Buffer::from_raw(raw), 0, vk::WHOLE_SIZE, POISON_WORD)
                };
            }
            FormatClass::Float | FormatClass::Compressed => [1000.0, 0.0, 1000.0, 1.0].into(),
            FormatClass::Uint | FormatClass::Sint => [0x5A; 4].into(),
            FormatClass::Depth | FormatClass::Stencil | FormatClass::DepthStencil => (0.375, 0x5A).into(),
        };
        let image = ImageSlice::new(raw, resource, &Part::whole(resource), Layout::TRANSFER_DST_OPTIMAL);
        clear(&self.gpu.device, cmd, &image, value);
    }
}
