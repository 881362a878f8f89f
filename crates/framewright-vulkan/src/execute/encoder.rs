//! Recording one execution: sharing out the commands, acquiring images, and forming the batches.

use std::ops::Range;

use ash::vk;
use framewright_core::plan::{Batch, Command, Plan};
use framewright_core::{PerQueue, Queue, ResourceId, Stages};

use super::executions::Execution;
use super::prepared::{Job, Workers};
use crate::record::{Recorder, Segment};
use crate::{Error, Frame, Labels, Recording, Result, Runtime};

/// Until it is finished, nothing that outlasts it has changed. Dropping it, after an error or in a
/// panic, keeps its acquired images for the next frame.
pub(super) struct Encoder<'s, 'a, C, E> {
    runtime: &'s mut Runtime,
    frame: &'s mut Frame<'a, C, E>,
    /// Taken when the encoder is finished.
    execution: Option<Box<Execution>>,
    /// A bit for each swapchain that has been asked for an image.
    asked: u32,
}

impl<C, E> Drop for Encoder<'_, '_, C, E> {
    fn drop(&mut self) {
        if let Some(mut execution) = self.execution.take() {
            execution.images.drain(..).for_each(|image| self.runtime.swapchains.hold(image));
            self.runtime.executions.spare.push(execution);
        }
    }
}

const FINISHED: Error = Error::Misuse("the frame has been recorded already");

/// Lets a job carry the context and the error type to another thread.
struct Portable<T>(T);

// SAFETY: jobs are only made after `in_parallel`, which requires a `Sync` context and a `Send`
// error. All else that a job holds is either read-only or its own.
unsafe impl<T> Send for Portable<T> {}

impl<T> Portable<T> {
    fn get(&mut self) -> &mut T {
        &mut self.0
    }
}

impl<'s, 'a, C, E: From<Error>> Encoder<'s, 'a, C, E> {
    pub fn begin(runtime: &'s mut Runtime, frame: &'s mut Frame<'a, C, E>) -> Result<Self> {
        let mut execution = runtime.executions.spare.pop().unwrap_or_default();
        execution.submits.clear();
        let current = runtime.plans.current_mut();
        current.barriers.follow(&current.plan, &runtime.executions.frontier.heap_users);
        let reset = execution.scratch.reset(&runtime.gpu, &current.plan, runtime.settings.timestamps);
        frame.declaration.outcome.missing = 0;
        let encoder = Self { runtime, frame, execution: Some(execution), asked: 0 };
        reset.map(|()| encoder)
    }

    pub fn record_into(mut self, cmd: vk::CommandBuffer, context: &mut C) -> Result<Recording, E> {
        let plan = self.runtime.plans.current().plan.clone();
        for batch in &plan.batches {
            let segment = Segment { batch: 0, queue: batch.queue, commands: batch.commands.clone(), worker: 0, cmd };
            self.record_here(&segment, false, context)?;
        }
        let values = self.runtime.executions.frontier.values;
        Ok(self.finish(values, true)?)
    }

    pub fn record_batches(mut self, context: &mut C, workers: Option<Workers<'_>>) -> Result<Recording, E> {
        let _span = tracing::debug_span!("framewright::record").entered();
        let plan = self.runtime.plans.current().plan.clone();
        let count = self.share_out(&plan, workers.map_or(0, |workers| workers.count))?;
        for batch in plan.batches.iter().filter(|_| workers.is_some()) {
            self.acquire_for(&plan, batch)?;
        }
        let mut next = 0;
        for (batch, number) in plan.batches.iter().zip(0..) {
            self.acquire_for(&plan, batch)?;
            while let Some(segment) =
                self.execution()?.scratch.segments[next..count].first().filter(|s| s.batch == number).cloned()
            {
                if segment.worker == 0 {
                    self.record_here(&segment, true, context)?;
                }
                next += 1;
            }
        }
        if let Some(workers) = workers {
            self.record_on_workers(workers, context)?;
        }
        let values = self.form_batches(&plan)?;
        Ok(self.finish(values, false)?)
    }

    fn execution(&mut self) -> Result<&mut Execution> {
        self.execution.as_deref_mut().ok_or(FINISHED)
    }

    fn finish(&mut self, values: PerQueue<u64>, in_engines_commands: bool) -> Result<Recording> {
        let mut execution = self.execution.take().ok_or(FINISHED)?;
        execution.in_engines_commands = in_engines_commands;
        self.runtime.executions.created += std::mem::take(&mut execution.scratch.created);
        Ok(self.runtime.advance(&self.frame.declaration, values, execution))
    }

    /// Cuts the batches into segments, each with a command buffer and a worker. Worker 0 is this
    /// thread; the others get equal, consecutive shares of the steps that they may record.
    fn share_out(&mut self, plan: &Plan, jobs: usize) -> Result<usize> {
        let (scratch, callbacks) = (&mut self.execution.as_mut().ok_or(FINISHED)?.scratch, &self.frame.callbacks);
        let is_portable =
            |step: &framewright_core::plan::Step| !step.passes.iter().any(|&pass| callbacks.is_exclusive(pass));
        let portable = if jobs == 0 { 0 } else { plan.steps.iter().filter(|step| is_portable(step)).count() };
        let mut shared_out = 0;
        for (batch, number) in plan.batches.iter().zip(0..).filter(|(batch, _)| !batch.commands.is_empty()) {
            let mut add = |commands: Range<u32>, worker| {
                scratch.add_segment(&self.runtime.gpu, number, batch.queue, commands, worker)
            };
            let (mut start, mut end, mut worker) = (batch.commands.start, batch.commands.start, 0);
            for index in batch.commands.clone().filter(|_| portable > 0) {
                let Command::Step(step) = plan.commands[index as usize] else { continue };
                let moves = is_portable(&plan.steps[step as usize]);
                let next = if moves { 1 + shared_out * jobs / portable } else { 0 };
                shared_out += usize::from(moves);
                if next != worker && start < end {
                    add(std::mem::replace(&mut start, end)..end, worker)?;
                }
                (worker, end) = (next, index + 1);
            }
            add(start..batch.commands.end, worker)?;
        }
        Ok(scratch.segments.len())
    }

    /// Acquires the images that a batch is the first to use or to depend on, and those without which
    /// they would be spoiled.
    fn acquire_for(&mut self, plan: &Plan, batch: &Batch) -> Result<()> {
        if self.frame.declaration.swapchains().count() == self.asked.count_ones() as usize {
            return Ok(());
        }
        let commands = plan.commands[batch.commands.start as usize..batch.commands.end as usize].iter();
        let mut wanted = commands.fold(0, |mask, command| match command {
            Command::Step(step) => {
                let first = plan.steps[*step as usize].passes.first();
                mask | first.map_or(0, |pass| plan.passes[pass.index()].depends_on_optional)
            }
            _ => mask,
        });
        let (declaration, runtime) = (&mut **self.frame.declaration, &mut *self.runtime);
        let images = &mut self.execution.as_mut().ok_or(FINISHED)?.images;
        let spoilers = |id: ResourceId| plan.final_states_of(id).first().map_or(0, |last| last.spoiled_without);
        for _ in declaration.swapchains() {
            for ((id, _), bit) in declaration.swapchains().zip(0..) {
                let gated_here = batch.gates.iter().any(|gate| gate.0 == id);
                wanted |= if gated_here || wanted >> bit & 1 == 1 { 1 << bit | spoilers(id) } else { 0 };
            }
        }
        wanted &= !self.asked;
        self.asked |= wanted;
        let mut missing = declaration.outcome.missing;
        for ((id, swapchain), bit) in declaration.swapchains().zip(0..).filter(|(_, bit)| wanted >> bit & 1 == 1) {
            let Some(image) = runtime.swapchains.acquire(&runtime.gpu, swapchain)? else {
                missing |= 1 << bit;
                continue;
            };
            images.push(image);
            runtime.plans.current_mut().bind(&declaration.graph, &mut runtime.objects, id, image.object)?;
        }
        // An image that nothing would be drawn to is kept for a later frame, not presented.
        for _ in declaration.swapchains() {
            for ((id, swapchain), bit) in declaration.swapchains().zip(0..) {
                if wanted >> bit & 1 == 1 && (spoilers(id) | 1 << bit) & missing != 0 {
                    (wanted, missing) = (wanted & !(1 << bit), missing | 1 << bit);
                    runtime.swapchains.get(swapchain)?.info.skipped += 1;
                    images
                        .extract_if(.., |image| image.swapchain == swapchain)
                        .for_each(|image| runtime.swapchains.hold(image));
                }
            }
        }
        declaration.outcome.missing = missing;
        Ok(())
    }

    fn record_here(&mut self, segment: &Segment, own_buffer: bool, context: &mut C) -> Result<(), E> {
        let scratch = &mut self.execution.as_mut().ok_or(FINISHED)?.scratch;
        let Frame { declaration, callbacks, .. } = &mut *self.frame;
        let recorder = recorder(self.runtime, declaration, &scratch.events, &scratch.timestamps);
        recorder.record(segment, own_buffer, |pass| callbacks.call(pass, context))
    }

    fn record_on_workers(&mut self, workers: Workers<'_>, context: &C) -> Result<(), E> {
        let scratch = &self.execution.as_ref().ok_or(FINISHED)?.scratch;
        let recorder = recorder(self.runtime, &self.frame.declaration, &scratch.events, &scratch.timestamps);
        let (recorder, callbacks) = (&recorder, &self.frame.callbacks.shared());
        let busy = scratch.segments.iter().map(|segment| segment.worker).max().unwrap_or(0);
        let mut outcomes: smallvec::SmallVec<[Option<Result<(), E>>; 16]> = (0..busy).map(|_| None).collect();
        let mut shares: smallvec::SmallVec<[_; 16]> = (outcomes.iter_mut().zip(1..))
            .map(|(outcome, worker)| {
                let mut held = Portable((outcome, context));
                move || {
                    let (outcome, context) = held.get();
                    if outcome.is_none() {
                        // Stays if a callback panics and the engine's workers swallow that.
                        **outcome = Some(Err(Error::Misuse("a pass panicked on a worker").into()));
                        let mut own = scratch.segments.iter().filter(|segment| segment.worker == worker);
                        **outcome =
                            Some(own.try_for_each(|s| recorder.record(s, true, |pass| callbacks.call(pass, context))));
                    }
                }
            })
            .collect();
        let mut jobs: smallvec::SmallVec<[_; 16]> = shares.iter_mut().map(|share| Job(share)).collect();
        (workers.run_all)(&mut jobs);
        drop(jobs);
        // Any job that the engine did not run is run here.
        shares.into_iter().for_each(|mut share| share());
        outcomes.into_iter().flatten().collect()
    }

    /// Gives the last value that will have been signalled on each queue.
    fn form_batches(&mut self, plan: &Plan) -> Result<PerQueue<u64>> {
        let Execution { submits, scratch, images, .. } = &mut **self.execution.as_mut().ok_or(FINISHED)?;
        let (executions, declaration) = (&self.runtime.executions, &**self.frame.declaration);
        let (timelines, frontier) = (executions.timelines, executions.frontier);
        let (mut values, mut heap_values) = (frontier.values, frontier.heap_values);
        let mut signal_next = |submits: &mut super::submits::Submits, queue: Queue| {
            values[queue] += 1;
            submits.signal(timelines[queue], values[queue]);
            values[queue]
        };
        let ends_on =
            |resource| plan.final_states_of(resource).first().map_or(Queue::Graphics, |last| last.state.queue);
        let is_last_used_on = |resource, queue| {
            let mut finals = plan.final_states_of(resource).iter();
            finals.any(|last| last.state.queue == queue || last.state.also_read_on.contains(queue))
        };

        let mut segments = scratch.segments.iter().peekable();
        scratch.batch_values.clear();
        for (batch, number) in plan.batches.iter().zip(0..) {
            let heap_queues = || {
                batch.queue.others().filter(|&other| batch.enters_heap && !frontier.heap_users[other].stages.is_empty())
            };
            // Users in the engine's command buffer have no value to wait for, until they are given one.
            for other in heap_queues() {
                if heap_values[other].is_none() {
                    submits.begin(other);
                    heap_values[other] = Some(signal_next(submits, other));
                }
            }
            submits.begin(batch.queue);
            for other in batch.queue.others() {
                let in_frame = batch.waits[other].map(|awaited| scratch.batch_values[awaited as usize]);
                let before = heap_values[other]
                    .filter(|&value| heap_queues().any(|queue| queue == other) && value > executions.reached[other]);
                in_frame
                    .or(before)
                    .into_iter()
                    .for_each(|value| submits.wait(timelines[other], value, Stages::ALL_COMMANDS));
            }
            for &(resource, stages) in &batch.gates {
                let swapchain = declaration.swapchains().find(|pair| pair.0 == resource).map(|pair| pair.1);
                images
                    .iter()
                    .filter(|image| Some(image.swapchain) == swapchain)
                    .for_each(|image| submits.wait(image.ready, 0, stages));
                declaration
                    .waits
                    .iter()
                    .filter(|wait| wait.resource == resource)
                    .for_each(|wait| submits.wait(wait.semaphore, wait.value, stages));
            }
            while let Some(segment) = segments.next_if(|segment| segment.batch == number) {
                submits.run(segment.cmd);
            }
            if batch.last && batch.queue == Queue::Graphics {
                images.iter().for_each(|image| submits.signal(image.rendered, 0));
            }
            scratch.batch_values.push(if batch.awaited || batch.last { signal_next(submits, batch.queue) } else { 0 });
        }
        for signal in &declaration.signals {
            let queue = ends_on(signal.resource);
            // The last uses on another queue may lie before the frame, so they need a signal of their own.
            let elsewhere = PerQueue::from_fn(|other| {
                (other != queue && is_last_used_on(signal.resource, other)).then(|| {
                    submits.begin(other);
                    signal_next(submits, other)
                })
            });
            submits.begin(queue);
            for (other, value) in elsewhere.iter() {
                value.iter().for_each(|&value| submits.wait(timelines[other], value, Stages::ALL_COMMANDS));
            }
            submits.signal(signal.semaphore, signal.value);
            signal_next(submits, queue);
        }
        Ok(values)
    }
}

fn recorder<'r>(
    runtime: &'r Runtime,
    declaration: &'r crate::frame::Declaration,
    events: &'r [vk::Event],
    timestamps: &'r crate::record::Timestamps,
) -> Recorder<'r> {
    Recorder {
        gpu: &runtime.gpu,
        declaration,
        bound: runtime.plans.current(),
        events,
        timestamps,
        labels: if runtime.gpu.debug.is_some() { runtime.settings.labels } else { Labels::Off },
        hook: runtime.hook.as_ref(),
    }
}
