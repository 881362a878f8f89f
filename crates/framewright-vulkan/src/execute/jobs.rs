//! Sharing out an execution's commands, and recording them on the engine's workers.

use std::ops::Range;

use framewright_core::plan::{Command, Plan, Step};
use smallvec::SmallVec;

use crate::error::{Error, Result};
use crate::frame::Callbacks;
use crate::gpu::Gpu;
use crate::record::{Recorder, Scratch};

/// One share of a frame's recording, to run once on any thread.
pub struct Job<'j>(&'j mut (dyn FnMut() + Send));

impl Job<'_> {
    /// Records this share.
    pub fn run(&mut self) {
        (self.0)();
    }
}

type RunAll<'w> = &'w dyn Fn(&mut [Job<'_>]);

/// The engine's workers, for a frame whose context and error type may go to other threads.
pub(crate) struct Workers<'w, 'a, C, E> {
    pub(super) count: usize,
    run_all: RunAll<'w>,
    /// [`record_shares`], which its callers could not name without those bounds.
    record_shares: RecordShares<'a, C, E>,
}

type RecordShares<'a, C, E> = fn(RunAll<'_>, &Recorder<'_>, &Callbacks<'a, C, E>, &C) -> Result<(), E>;

impl<'w, 'a, C, E: From<Error>> Workers<'w, 'a, C, E> {
    pub fn new(count: usize, run_all: RunAll<'w>) -> Self
    where
        C: Sync,
        E: Send,
    {
        Self { count, run_all, record_shares }
    }

    /// Records all segments but the calling thread's.
    pub(super) fn record(
        &self,
        recorder: &Recorder<'_>,
        callbacks: &Callbacks<'a, C, E>,
        context: &C,
    ) -> Result<(), E> {
        (self.record_shares)(self.run_all, recorder, callbacks, context)
    }
}

fn record_shares<C: Sync, E: From<Error> + Send>(
    run_all: RunAll<'_>,
    recorder: &Recorder<'_>,
    callbacks: &Callbacks<'_, C, E>,
    context: &C,
) -> Result<(), E> {
    let (segments, callbacks) = (&recorder.scratch.segments, &callbacks.shared());
    let busy = segments.iter().map(|segment| segment.worker).max().unwrap_or(0);
    let mut outcomes: SmallVec<[Option<Result<(), E>>; 16]> = (0..busy).map(|_| None).collect();
    let mut shares: SmallVec<[_; 16]> = (outcomes.iter_mut().zip(1..))
        .map(|(outcome, worker)| {
            move || {
                if outcome.is_none() {
                    // Stays if a callback panics and the engine's workers swallow that.
                    *outcome = Some(Err(Error::Misuse("a pass panicked on a worker").into()));
                    let mut own = segments.iter().filter(|segment| segment.worker == worker);
                    *outcome = Some(
                        own.try_for_each(|segment| recorder.record(segment, |pass| callbacks.call(pass, context))),
                    );
                }
            }
        })
        .collect();
    run_all(&mut shares.iter_mut().map(|share| Job(share)).collect::<SmallVec<[_; 16]>>());
    // Any job that the engine did not run is run here.
    shares.into_iter().for_each(|mut share| share());
    outcomes.into_iter().flatten().collect()
}

/// Cuts the batches into segments, each with a command buffer and a worker. Worker 0 is this
/// thread; the others get equal, consecutive shares of the steps that they may record.
pub(super) fn share_out<C, E>(
    gpu: &Gpu,
    plan: &Plan,
    callbacks: &Callbacks<'_, C, E>,
    jobs: usize,
    scratch: &mut Scratch,
) -> Result<()> {
    let is_portable = |step: &Step| !step.passes.iter().any(|&pass| callbacks.is_exclusive(pass));
    let portable = if jobs == 0 { 0 } else { plan.steps.iter().filter(|step| is_portable(step)).count() };
    let mut shared_out = 0;
    for (batch, number) in plan.batches.iter().zip(0..).filter(|(batch, _)| !batch.commands.is_empty()) {
        let mut add = |commands: Range<u32>, worker| scratch.add_segment(gpu, number, batch.queue, commands, worker);
        let (mut start, mut end, mut worker) = (batch.commands.start, batch.commands.start, 0);
        for index in batch.commands.clone().take_while(|_| portable > 0) {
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
    Ok(())
}
