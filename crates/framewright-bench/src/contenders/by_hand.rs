//! A workload in plain ash, with every barrier and rendering scope worked out ahead of time.
//!
//! Its barriers are those of Framewright's plan with no aliasing, so it pays for no hand-offs.

use anyhow::{Result, bail};
use ash::vk;
use framewright_vulkan::framewright_core::plan::{Barrier, Command, Hazard};
use framewright_vulkan::framewright_core::{self, Graph, PassId, UseId};
use framewright_vulkan::{Options, Part, Plan, Queue, ToVulkan};

use super::Content;
use super::framewright::first_plans;
use crate::gpu::Gpu;
use crate::measure::{Contender, finish};
use crate::raw::{Bodies, Commands, Descriptor, Done, Objects, Scope, Views, subresources};
use crate::workload::{Workload, one_queue};

enum Call {
    /// It points into the script's arrays.
    Barrier(vk::DependencyInfo<'static>),
    /// With its passes.
    Render(Box<Scope>, Vec<usize>),
    Pass(usize),
}

/// The calls of one frame.
#[derive(Default)]
struct Script {
    calls: Vec<Call>,
    globals: Vec<vk::MemoryBarrier2<'static>>,
    buffers: Vec<vk::BufferMemoryBarrier2<'static>>,
    images: Vec<vk::ImageMemoryBarrier2<'static>>,
}

impl Script {
    fn new(planned: &(Graph, Plan), objects: &Objects, views: &mut Views) -> Result<Self> {
        let (graph, plan) = planned;
        let last_frame = plan.heap_exit[Queue::Graphics];
        let mut script = Self::default();
        // With room for all, the arrays never move.
        let most = plan.barriers.len() + 1;
        (script.globals, script.buffers, script.images) =
            (Vec::with_capacity(most), Vec::with_capacity(most), Vec::with_capacity(most));
        for command in &plan.commands {
            match command {
                Command::Barriers(range) => {
                    let before = (script.globals.len(), script.buffers.len(), script.images.len());
                    for barrier in &plan.barriers[range.start as usize..range.end as usize] {
                        let after_last_frame = framewright_core::Scope::new(
                            last_frame.stages,
                            last_frame.unflushed.access,
                        );
                        let source = if barrier.hazard == Hazard::HeapEntry {
                            after_last_frame
                        } else {
                            barrier.source
                        };
                        script.push(barrier, source, objects);
                    }
                    script.calls.push(Call::Barrier(vk::DependencyInfo {
                        memory_barrier_count: (script.globals.len() - before.0) as u32,
                        p_memory_barriers: script.globals[before.0..].as_ptr(),
                        buffer_memory_barrier_count: (script.buffers.len() - before.1) as u32,
                        p_buffer_memory_barriers: script.buffers[before.1..].as_ptr(),
                        image_memory_barrier_count: (script.images.len() - before.2) as u32,
                        p_image_memory_barriers: script.images[before.2..].as_ptr(),
                        ..Default::default()
                    }));
                }
                Command::Step(step) => {
                    let passes = plan.steps[*step].passes.iter().map(|pass| pass.index());
                    let Some(rendering) = &plan.steps[*step].rendering else {
                        script.calls.extend(passes.map(Call::Pass));
                        continue;
                    };
                    let find = |id: UseId| {
                        (
                            objects.image(graph.uses()[id.index()].resource.index()),
                            plan.uses[id.index()].layout.to_vk(),
                        )
                    };
                    let scope = Scope::new(planned, rendering, views, find)?;
                    script.calls.push(Call::Render(Box::new(scope), passes.collect()));
                }
                // Each object has its bytes to itself, so its own first barrier can flush them.
                Command::FlushHeap => {}
                Command::SetEvent(..) | Command::WaitEvent(..) => {
                    bail!("the hand-written frame has no events")
                }
            }
        }
        Ok(script)
    }

    fn push(&mut self, barrier: &Barrier, source: framewright_core::Scope, objects: &Objects) {
        macro_rules! masked {
            ($kind:ident) => {
                vk::$kind {
                    src_stage_mask: source.stages.to_vk(),
                    src_access_mask: source.access.to_vk(),
                    dst_stage_mask: barrier.destination.stages.to_vk(),
                    dst_access_mask: barrier.destination.access.to_vk(),
                    ..Default::default()
                }
            };
        }
        match (barrier.resource, &barrier.part) {
            (Some(id), Some(Part::Bytes(bytes))) => self.buffers.push(
                masked!(BufferMemoryBarrier2)
                    .buffer(objects.buffer(id.index()))
                    .offset(bytes.start)
                    .size(bytes.end - bytes.start),
            ),
            (Some(id), Some(texels)) => self.images.push(
                masked!(ImageMemoryBarrier2)
                    .image(objects.image(id.index()))
                    .old_layout(barrier.layouts[0].to_vk())
                    .new_layout(barrier.layouts[1].to_vk())
                    .subresource_range(subresources(texels)),
            ),
            _ => self.globals.push(masked!(MemoryBarrier2)),
        }
    }
}

pub struct ByHand<'g> {
    gpu: &'g Gpu,
    script: Script,
    content: Content<'g>,
    /// With each pass's descriptors, unless the passes are empty.
    bodies: Option<(Bodies, Vec<Vec<Descriptor>>)>,
    views: Views,
    objects: Objects<'g>,
    commands: Commands<'g>,
    done: Done<'g>,
}

impl<'g> ByHand<'g> {
    pub fn new(
        gpu: &'g Gpu,
        workload: &Workload,
        done: Done<'g>,
        content: Content<'g>,
    ) -> Result<Self> {
        let plans = first_plans(gpu, workload, Options { alias: false, ..one_queue() })?;
        let mut by_hand = Self {
            gpu,
            script: Script::default(),
            content,
            bodies: None,
            views: Views::new(&gpu.desc.device),
            objects: Objects::new(
                gpu,
                plans[2].1.resources.iter().map(|resource| resource.object),
            )?,
            commands: Commands::new(gpu)?,
            done,
        };
        for planned in &plans {
            by_hand.script = Script::new(planned, &by_hand.objects, &mut by_hand.views)?;
            by_hand.submit()?;
            finish(&mut by_hand)?;
        }
        if let Content::Nothing = content {
            by_hand.script.calls.retain(|call| !matches!(call, Call::Pass(_)));
            return Ok(by_hand);
        }
        let (graph, plan) = &plans[2];
        let bodies = Bodies::new(&gpu.desc.instance, &gpu.desc.device, workload)?;
        let descriptors = bodies.describe_all(workload, &mut by_hand.views, |pass, slot| {
            let index = graph.uses_of(PassId(pass as u32)).start + slot.position;
            (by_hand.objects.raw(slot.used.resource), plan.uses[index].layout.to_vk())
        })?;
        by_hand.bodies = Some((bodies, descriptors));
        Ok(by_hand)
    }

    /// # Safety
    /// `cmd` has come to this pass in the script.
    #[inline]
    unsafe fn record_pass(&self, cmd: vk::CommandBuffer, pass: usize) {
        let Some((bodies, descriptors)) = &self.bodies else { return };
        let image = |slot: usize| match descriptors[pass].get(slot) {
            Some(&Descriptor::Image(info)) => Some(info),
            _ => None,
        };
        if let (Content::Kernel(kernel, extent, rounds), Some(target)) = (self.content, image(0)) {
            // SAFETY: the script's barriers have readied both images.
            unsafe { kernel.dispatch(cmd, (target, image(1)), extent, rounds) };
        } else {
            // SAFETY: the script begins rendering around a pass that draws.
            unsafe { bodies.record(cmd, pass, &descriptors[pass], 0) };
        }
    }
}

impl Contender for ByHand<'_> {
    fn submit(&mut self) -> Result<()> {
        let device = &self.gpu.desc.device;
        let commands = [self.commands.record(|cmd| {
            for call in &self.script.calls {
                match call {
                    // SAFETY: the script's arrays and objects are alive.
                    Call::Barrier(info) => unsafe { device.cmd_pipeline_barrier2(cmd, info) },
                    // SAFETY: the script's barriers have readied the attachments.
                    Call::Render(scope, passes) => unsafe {
                        scope.record(device, cmd, || {
                            for &pass in passes {
                                self.record_pass(cmd, pass);
                            }
                        })
                    },
                    // SAFETY: it is the next pass.
                    &Call::Pass(pass) => unsafe { self.record_pass(cmd, pass) },
                }
            }
        })?];
        let (signal, fence) = match &mut self.done {
            Done::Fence(fence) => (None, fence.handle),
            Done::Timeline(timeline) => (Some(timeline.advance()), vk::Fence::null()),
        };
        let info = vk::SubmitInfo2::default()
            .command_buffer_infos(&commands)
            .signal_semaphore_infos(signal.as_slice());
        // SAFETY: the buffer is recorded, and only this thread uses the queue.
        Ok(unsafe { device.queue_submit2(self.gpu.desc.graphics.handle, &[info], fence) }?)
    }

    fn poll(&mut self) -> Result<bool> {
        match &self.done {
            Done::Fence(fence) => fence.reset_if_signalled(),
            Done::Timeline(timeline) => timeline.is_reached(),
        }
    }
}
