//! Recording one execution.

use ash::vk;
use framewright_core::{PerQueue, Queue};

use super::acquire::Acquirer;
use super::batches::{self, Timelines};
use super::executions::Executions;
use super::jobs::{Round, Workers, share_out, split_passes};
use crate::audit::Script;
use crate::bound::BoundPlan;
use crate::config::Labels;
use crate::declaration::Declaration;
use crate::error::{Error, Result};
use crate::frame::{Callbacks, Frame};
use crate::gpu::Gpu;
use crate::memory::Objects;
use crate::record::{Observers, PassHook, Recorder, Scratch, Segment, Worker};
use crate::reuse::{Chooser, Present, Surroundings};

/// Roughly what a command, a pass or a resource takes in an execution.
const BYTES_AN_ITEM: usize = 64;

/// Where the commands go.
pub(crate) enum Destination<'w, 'a, C, E> {
    /// Command buffers of the runtime's, in batches.
    Batches(Option<Workers<'w, 'a, C, E>>),
    /// The engine's command buffer.
    Engine { cmd: vk::CommandBuffer, takes_secondaries: bool },
}

/// The parts of the runtime that recording needs.
pub(crate) struct Encoder<'e> {
    pub gpu: &'e Gpu,
    pub bound: &'e mut BoundPlan,
    pub objects: &'e mut Objects,
    pub executions: &'e mut Executions,
    pub labels: Labels,
    pub timestamps: bool,
    pub hook: Option<&'e PassHook>,
    pub audit: Option<&'e Script>,
    /// `None` if all commands are to be recorded.
    pub chooser: Option<Chooser<'e>>,
    pub companions_revision: u64,
}

impl Encoder<'_> {
    /// Records the frame into the next execution, and gives the last value
    /// that will have been signalled on each queue. Nothing that later frames depend on changes.
    #[inline]
    pub fn record<'a, C, E: From<Error>>(
        self,
        Frame { declaration, callbacks, .. }: &mut Frame<'a, C, E>,
        destination: Destination<'_, 'a, C, E>,
        context: &mut C,
    ) -> Result<PerQueue<u64>, E> {
        let _span = tracing::debug_span!("framewright::record").entered();
        let Self { gpu, bound, objects, executions, labels, timestamps, hook, audit, .. } = self;
        let mut chooser = self.chooser;
        let Executions { spare, frontier, reached, timelines, swapchains, pass_names, .. } =
            executions;
        if spare.is_empty() {
            spare.push(Box::default());
        }
        let last = spare.len() - 1;
        let next = &mut *spare[last];
        let scratch = &mut next.scratch;
        debug_assert!(next.images.is_empty() && next.awaited.is_empty());
        next.submits.clear();
        next.in_engines_commands = matches!(destination, Destination::Engine { .. });
        declaration.outcome.missing = 0;
        bound.barriers.follow(&frontier.heap_users);
        let items =
            bound.plan.commands.len() + bound.plan.passes.len() + bound.plan.resources.len();
        next.size.note(items * BYTES_AN_ITEM, objects.tick);
        scratch.reset(gpu, &bound.plan, objects.tick)?;
        if timestamps && !bound.plan.passes.is_empty() {
            scratch.created += scratch.timestamps.start(
                gpu,
                &declaration.graph,
                &bound.plan,
                pass_names,
                objects.tick,
            )?;
        }

        let observers = Observers::new(labels, hook, audit, &scratch.timestamps);
        let surroundings = Surroundings {
            heap_users: frontier.heap_users,
            labels,
            names: bound.texts.renamings,
            query_pool: scratch.timestamps.pool_id(),
            companions: self.companions_revision,
        };
        let mut choose_runs = |batch,
                               declaration: &Declaration,
                               callbacks: &Callbacks<'a, C, E>,
                               bound: &BoundPlan,
                               scratch: &mut Scratch| {
            let Some(chooser) = &mut chooser else { return Ok(()) };
            let has_callback = &|pass| callbacks.has_one(pass);
            let present = Present { declaration, bound, surroundings, has_callback };
            chooser.choose(batch, &present, scratch)
        };

        let workers = match destination {
            Destination::Batches(workers) => workers,
            Destination::Engine { cmd, .. } => {
                for (batch, number) in bound.plan.batches.iter().zip(0..) {
                    scratch.segments.push(Segment {
                        batch: number,
                        queue: batch.queue,
                        commands: batch.commands.clone(),
                        worker: Worker::CALLER,
                        cmd,
                        own_buffer: false,
                    });
                    choose_runs(number as usize, declaration, callbacks, bound, scratch)?;
                }
                let recorder = Recorder { gpu, declaration, bound, scratch, observers };
                for segment in &scratch.segments {
                    recorder.record(segment, |pass| callbacks.call(pass, context))?;
                }
                if let Some(chooser) = chooser {
                    chooser.finish();
                }
                return Ok(frontier.values);
            }
        };
        share_out(
            gpu,
            &bound.plan,
            callbacks,
            workers.as_ref().map_or(0, |workers| workers.count),
            scratch,
        )?;
        let mut acquirer = Acquirer::new(swapchains, objects, &mut next.images);
        // Workers record batches in any order, so they need every image first.
        if let Some(workers) = &workers {
            for batch in 0..bound.plan.batches.len() {
                acquirer.acquire_for(batch, gpu, bound, declaration)?;
            }
            for batch in 0..bound.plan.batches.len() {
                choose_runs(batch, declaration, callbacks, bound, scratch)?;
            }
            split_passes(gpu, &declaration.graph, &bound.plan, callbacks, workers.count, scratch)?;
            if !scratch.split_passes.is_empty() {
                let recorder = Recorder { gpu, declaration, bound, scratch, observers };
                workers.record(Round::Shares, &recorder, callbacks, context)?;
            }
        }
        for batch in 0..bound.plan.batches.len() {
            if workers.is_none() {
                acquirer.acquire_for(batch, gpu, bound, declaration)?;
                choose_runs(batch, declaration, callbacks, bound, scratch)?;
            }
            let recorder = Recorder { gpu, declaration, bound, scratch, observers };
            for segment in &scratch.segments[scratch.segments_of(batch)] {
                if segment.worker == Worker::CALLER {
                    recorder.record(segment, |pass| callbacks.call(pass, context))?;
                }
            }
        }
        if let Some(workers) = workers {
            workers.record(
                Round::Segments,
                &Recorder { gpu, declaration, bound, scratch, observers },
                callbacks,
                context,
            )?;
        }
        acquirer.finish();
        if let Some(chooser) = chooser {
            chooser.finish();
        }

        let mut timelines = Timelines { semaphores: timelines, values: frontier.values, reached };
        batches::form(next, &bound.plan, declaration, frontier, &mut timelines);
        // An empty batch is enough to learn when the engine's own commands are over.
        if objects.awaits_graphics()
            && timelines.values[Queue::Graphics] == frontier.values[Queue::Graphics]
        {
            timelines.mark(&mut next.submits, Queue::Graphics);
        }
        Ok(timelines.values)
    }
}
