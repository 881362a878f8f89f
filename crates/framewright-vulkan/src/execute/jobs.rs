//! Sharing out an execution's commands, and recording them on the engine's workers.

use framewright_core::plan::{Command, Plan, Step};
use framewright_core::{Contents, Graph};
use smallvec::SmallVec;

use crate::error::{Error, Result};
use crate::frame::Callbacks;
use crate::gpu::Gpu;
use crate::record::{Recorder, Scratch, Worker};

/// One share of a frame's recording, to run once on any thread.
pub struct Job<'j>(&'j mut (dyn FnMut() + Send));

impl Job<'_> {
    /// Records this share.
    pub fn run(&mut self) {
        (self.0)();
    }
}

type RunAll<'w> = &'w dyn Fn(&mut [Job<'_>]);

/// What the jobs of one call to the engine record.
#[derive(Clone, Copy)]
pub(super) enum Round {
    /// The shares of split passes. They must be complete before a segment can execute them.
    Shares,
    /// All segments but the calling thread's.
    Segments,
}

/// The engine's workers, for a frame whose context and error type may go to other threads.
pub(crate) struct Workers<'w, 'a, C, E> {
    pub(super) count: usize,
    run_all: RunAll<'w>,
    /// [`record_round`], which its callers could not name without those bounds.
    record_round: RecordRound<'a, C, E>,
}

type RecordRound<'a, C, E> =
    fn(RunAll<'_>, Round, &Recorder<'_>, &Callbacks<'a, C, E>, &C) -> Result<(), E>;

impl<'w, 'a, C, E: From<Error>> Workers<'w, 'a, C, E> {
    pub fn new(count: usize, run_all: RunAll<'w>) -> Self
    where
        C: Sync,
        E: Send,
    {
        Self { count, run_all, record_round }
    }

    pub(super) fn record(
        &self,
        round: Round,
        recorder: &Recorder<'_>,
        callbacks: &Callbacks<'a, C, E>,
        context: &C,
    ) -> Result<(), E> {
        (self.record_round)(self.run_all, round, recorder, callbacks, context)
    }
}

fn record_round<C: Sync, E: From<Error> + Send>(
    run_all: RunAll<'_>,
    round: Round,
    recorder: &Recorder<'_>,
    callbacks: &Callbacks<'_, C, E>,
    context: &C,
) -> Result<(), E> {
    let (segments, callbacks) = (&recorder.scratch.segments, &callbacks.shared());
    let record_share = |worker: Worker| {
        if let Round::Shares = round {
            return recorder.record_shares(worker.0 - 1, |pass| callbacks.call(pass, context));
        }
        for segment in segments.iter().filter(|segment| segment.worker == worker) {
            recorder.record(segment, |pass| callbacks.call(pass, context))?;
        }
        Ok(())
    };
    let jobs = match round {
        Round::Shares => recorder.scratch.shares_a_pass(),
        Round::Segments => segments.iter().map(|segment| segment.worker.0).max().unwrap_or(0),
    };
    let mut outcomes: SmallVec<[Option<Result<(), E>>; 16]> = (0..jobs).map(|_| None).collect();
    let mut shares = SmallVec::<[_; 16]>::new();
    for (outcome, number) in outcomes.iter_mut().zip(1..) {
        shares.push(move || {
            if outcome.is_none() {
                // Stays if a callback panics and the engine's workers swallow that.
                *outcome = Some(Err(Error::Misuse("a pass panicked on a worker").into()));
                *outcome = Some(record_share(Worker(number)));
            }
        });
    }
    run_all(&mut shares.iter_mut().map(|share| Job(share)).collect::<SmallVec<[_; 16]>>());
    // Any job that the engine did not run is run here.
    for mut share in shares {
        share();
    }
    outcomes.into_iter().flatten().collect()
}

/// Gives each split pass that draws a share for each job. With one job, or in a run that is kept,
/// it is recorded inline.
pub(super) fn split_passes<C, E>(
    gpu: &Gpu,
    graph: &Graph,
    plan: &Plan,
    callbacks: &Callbacks<'_, C, E>,
    jobs: usize,
    scratch: &mut Scratch,
) -> Result<()> {
    if jobs < 2 {
        return Ok(());
    }
    for (command, index) in plan.commands.iter().zip(0..) {
        let Command::Step(step) = *command else { continue };
        let step = &plan.steps[step];
        let Some(rendering) = &step.rendering else { continue };
        let pass = step.passes[0];
        if graph.passes()[pass.index()].contents != Contents::Split || callbacks.is_exclusive(pass)
        {
            continue;
        }
        let area = step.area(graph).unwrap_or(rendering.extent.into());
        if !area.is_empty() && scratch.replays_among(index..index + 1).is_empty() {
            scratch.split(gpu, pass, area, jobs)?;
        }
    }
    Ok(())
}

/// Cuts the batches into segments, each with a command buffer and a worker. The `jobs` get
/// equal, consecutive shares of the steps that they may record.
pub(super) fn share_out<C, E>(
    gpu: &Gpu,
    plan: &Plan,
    callbacks: &Callbacks<'_, C, E>,
    jobs: usize,
    scratch: &mut Scratch,
) -> Result<()> {
    let is_portable = |step: &Step| !step.passes.iter().any(|&pass| callbacks.is_exclusive(pass));
    let portable =
        if jobs == 0 { 0 } else { plan.steps.iter().filter(|step| is_portable(step)).count() };
    let mut shared_out = 0;
    for (batch, number) in plan.batches.iter().zip(0..) {
        if batch.commands.is_empty() {
            continue;
        }
        if portable == 0 {
            scratch.add_segment(
                gpu,
                number,
                batch.queue,
                batch.commands.clone(),
                Worker::CALLER,
            )?;
            continue;
        }
        let mut worker = Worker::CALLER;
        let mut start = batch.commands.start;
        // The barriers before a step go with it, so a cut falls right after the step before.
        let mut cut = start;
        for index in batch.commands.clone() {
            let Command::Step(step) = plan.commands[index as usize] else { continue };
            let mut next = Worker::CALLER;
            if is_portable(&plan.steps[step]) {
                next = Worker(1 + shared_out * jobs / portable);
                shared_out += 1;
            }
            if next != worker && start < cut {
                scratch.add_segment(gpu, number, batch.queue, start..cut, worker)?;
                start = cut;
            }
            worker = next;
            cut = index + 1;
        }
        scratch.add_segment(gpu, number, batch.queue, start..batch.commands.end, worker)?;
    }
    Ok(())
}
