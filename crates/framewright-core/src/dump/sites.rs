//! Where each barrier is recorded, on the axis of all queues' passes in execution order.
//!
//! A barrier stands just before the next pass of its command buffer. With no such pass, it stands
//! behind all that comes before it on its queue and all that its submission waits for. So no
//! barrier stands to the left of work that it follows, and a release never to the right of its
//! acquire.

use super::reasons::{Narrator, passes_in, wide};
use crate::plan::Command;
use crate::{PassId, PerQueue};

/// A place in a command buffer.
#[derive(Clone, Copy, Default)]
pub(super) struct Site {
    /// The index in `Plan::batches`.
    pub batch: usize,
    /// The index in `Plan::commands`.
    pub command: u32,
    /// How many passes come before it in execution order.
    pub position: usize,
    /// The pass before it on its queue.
    pub previous_pass: Option<PassId>,
    /// The pass after it in its command buffer.
    pub next_pass: Option<PassId>,
}

/// Where one barrier is recorded.
#[derive(Clone, Copy, Default)]
pub(super) struct Recording {
    /// Its barrier call, or the wait for its event.
    pub site: Site,
    /// For a split barrier: its event, and where that is set.
    pub event: Option<(u32, Site)>,
}

/// By index in `Plan::barriers`.
pub(super) fn recordings(narrator: &Narrator<'_>) -> Vec<Recording> {
    let plan = narrator.plan;
    let mut places = vec![0; plan.passes.len()];
    for (place, pass) in narrator.order.iter().enumerate() {
        places[pass.index()] = place;
    }
    let mut recordings = vec![Recording::default(); plan.barriers.len()];
    let mut batch_ends = Vec::<usize>::with_capacity(plan.batches.len());
    let (mut queue_ends, mut last_passes) =
        (PerQueue::<usize>::default(), PerQueue::<Option<PassId>>::default());
    for (number, batch) in plan.batches.iter().enumerate() {
        let awaited =
            batch.waits.0.into_iter().flatten().map(|awaited| batch_ends[awaited as usize]);
        let mut reached = awaited.fold(queue_ends[batch.queue], usize::max);
        let mut upcoming = passes_in(plan, batch).peekable();
        for command in batch.commands.clone() {
            let (previous_pass, next_pass) = (last_passes[batch.queue], upcoming.peek().copied());
            let position = next_pass.map_or(reached, |pass| places[pass.index()]);
            let site = Site { batch: number, command, position, previous_pass, next_pass };
            match &plan.commands[command as usize] {
                Command::Barriers(barriers) | Command::WaitEvent(_, barriers) => {
                    for recording in &mut recordings[wide(barriers)] {
                        recording.site = site;
                    }
                }
                Command::SetEvent(event, barriers) => {
                    for recording in &mut recordings[wide(barriers)] {
                        recording.event = Some((*event, site));
                    }
                }
                Command::Step(step) => {
                    for pass in upcoming.by_ref().take(plan.steps[*step].passes.len()) {
                        last_passes[batch.queue] = Some(pass);
                        reached = places[pass.index()] + 1;
                    }
                }
                Command::FlushHeap => {}
            }
        }
        queue_ends[batch.queue] = reached;
        batch_ends.push(reached);
    }
    recordings
}
