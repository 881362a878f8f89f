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
use crate::error::{Error, Result};
use crate::frame::Frame;
use crate::gpu::Gpu;
use crate::memory::Objects;
use crate::record::{PassHook, Recorder, Segment, Worker};

/// Roughly what a command, a pass or a resource takes in an execution.
const BYTES_AN_ITEM: usize = 64;

/// Where the commands go.
pub(crate) enum Destination<'w, 'a, C, E> {
    /// Command buffers of the runtime's, in batches.
    Batches(Option<Workers<'w, 'a, C, E>>),
    /// The engine's command buffer.
    Engine(vk::CommandBuffer),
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
        let Self { gpu, bound, objects, executions, labels, timestamps, hook, audit } = self;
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
        next.in_engines_commands = matches!(destination, Destination::Engine(_));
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

        let workers = match destination {
            Destination::Batches(workers) => workers,
            Destination::Engine(cmd) => {
                let recorder = Recorder { gpu, declaration, bound, scratch, labels, hook, audit };
                for batch in &bound.plan.batches {
                    let (queue, commands) = (batch.queue, batch.commands.clone());
                    let segment = Segment {
                        batch: 0,
                        queue,
                        commands,
                        worker: Worker::CALLER,
                        cmd,
                        own_buffer: false,
                    };
                    recorder.record(&segment, |pass| callbacks.call(pass, context))?;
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
            split_passes(gpu, &declaration.graph, &bound.plan, callbacks, workers.count, scratch)?;
            for batch in 0..bound.plan.batches.len() {
                acquirer.acquire_for(batch, gpu, bound, declaration)?;
            }
            if !scratch.split_passes.is_empty() {
                let recorder = Recorder { gpu, declaration, bound, scratch, labels, hook, audit };
                workers.record(Round::Shares, &recorder, callbacks, context)?;
            }
        }
        let mut segments =
            scratch.segments.iter().filter(|segment| segment.worker == Worker::CALLER).peekable();
        for batch in 0..bound.plan.batches.len() {
            acquirer.acquire_for(batch, gpu, bound, declaration)?;
            let recorder = Recorder { gpu, declaration, bound, scratch, labels, hook, audit };
            while let Some(segment) = segments.next_if(|segment| segment.batch as usize == batch) {
                recorder.record(segment, |pass| callbacks.call(pass, context))?;
            }
        }
        if let Some(workers) = workers {
            workers.record(
                Round::Segments,
                &Recorder { gpu, declaration, bound, scratch, labels, hook, audit },
                callbacks,
                context,
            )?;
        }
        acquirer.finish();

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
