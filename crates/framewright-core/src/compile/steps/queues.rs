//! Chooses each pass's queue.

use std::cmp::Reverse;
use std::ops::Range;

use super::{Link, Step};
use crate::compile::Input;
use crate::compile::resolve::{Resolved, Uses};
use crate::plan::{QueueReason, StepId};
use crate::{Accesses, Aspects, Effect, PassId, PassKind, PerQueue, Queue, Queues};
use crate::{Scope, Stages};

/// How often passes are looked at for overlap, which bounds the time.
pub(super) const ROUNDS: usize = 8;

/// The most detours that the compiler chooses. A detour is a run of steps off the graphics queue
/// with no wait or signal inside. Each costs up to three submissions, and a submission costs about
/// as much as recording ten empty passes.
const DETOURS: usize = 6;

#[derive(Clone, Copy)]
pub struct QueueChoice {
    pub queue: Queue,
    pub reason: QueueReason,
}

impl QueueChoice {
    fn graphics(reason: QueueReason) -> Self {
        Self { queue: Queue::Graphics, reason }
    }
}

/// By pass. With [`Queues::Automatic`] it moves all that can be moved, for [`recall`] to choose
/// from.
pub(super) fn choose(input: Input<'_>, uses: &Uses<'_>) -> Vec<QueueChoice> {
    let choose = |pass| {
        let queue = wanted_queue(input, uses, pass);
        if queue == Queue::Graphics {
            QueueChoice::graphics(QueueReason::Unmarked)
        } else if input.options.queues == Queues::Single {
            QueueChoice::graphics(QueueReason::SingleQueue)
        } else if input.abilities.serving(queue) != queue {
            QueueChoice::graphics(QueueReason::NoSuchQueue)
        } else if !is_able(input, uses, pass, queue) {
            QueueChoice::graphics(QueueReason::Unable)
        } else if input.options.queues == Queues::Marked {
            QueueChoice { queue, reason: QueueReason::Marked }
        } else {
            QueueChoice { queue, reason: QueueReason::Overlaps }
        }
    };
    input.graph.pass_ids().map(choose).collect()
}

fn wanted_queue(input: Input<'_>, uses: &Uses<'_>, id: PassId) -> Queue {
    let pass = &input.graph.passes()[id];
    // What an unmarked pass does unseen, or to images by transfer, may need the graphics queue.
    if pass.queue != Queue::Graphics
        || input.options.queues != Queues::Automatic
        || pass.side_effects
    {
        return pass.queue;
    }
    let has_images = uses.of(id).any(|(_, used)| input.graph.resource(used.resource).is_image());
    match pass.kind {
        PassKind::Compute => Queue::Compute,
        PassKind::Transfer if !has_images => Queue::Transfer,
        _ => Queue::Graphics,
    }
}

fn is_able(input: Input<'_>, uses: &Uses<'_>, pass: PassId, queue: Queue) -> bool {
    let graph = input.graph;
    let kind_fits = match graph.passes()[pass].kind {
        PassKind::Raster => false,
        PassKind::Compute | PassKind::RayTracing => queue == Queue::Compute,
        PassKind::Transfer | PassKind::Foreign => true,
    };
    kind_fits
        && uses.of(pass).all(|(id, used)| {
            let left =
                graph.state_left_by(&graph.uses()[id]).map_or(Scope::NONE, |(scope, _)| scope);
            let scope = used.scope | left;
            let transfers_image = graph.resource(used.resource).is_image()
                && scope.access.intersects(Accesses::TRANSFER_READ | Accesses::TRANSFER_WRITE);
            scope.stages.fit(queue)
                && (!transfers_image || can_transfer_image(input, pass, used, queue))
        })
}

/// Whether a queue without graphics can do whatever a transfer of an image may stand for.
fn can_transfer_image(input: Input<'_>, pass: PassId, used: &Resolved, queue: Queue) -> bool {
    let image = input.graph.resource(used.resource);
    // Copies of depth, of stencil and of several samples need a graphics queue.
    if image.aspects() != Aspects::COLOR || image.samples > 1 {
        return false;
    }
    if queue == Queue::Compute {
        return true;
    }
    // A transfer queue has no clears, and takes buffer offsets in fours, which planes may not have.
    if used.scope.stages.contains(Stages::CLEAR) || !image.format.planes().is_empty() {
        return false;
    }
    // Whole mips suit any granularity. A read or an update may be of any rectangle.
    let graph = input.graph;
    let has_area = || graph.uses()[graph.uses_of(pass)].iter().any(|u| u.area_index().is_some());
    !input.abilities.coarse_transfers
        || ((used.effect == Effect::Overwrite || graph.passes()[pass].whole_mips) && !has_area())
}

/// Brings passes back to the graphics queue, all but the detours with the most graphics work to
/// overlap. Says whether any came back.
pub(super) fn recall(steps: &mut [Step], queues: &mut [QueueChoice], links: &[Link]) -> bool {
    let windows = windows(steps, links);
    // A wait between the two async queues ends a detour too.
    let mut waits_across = vec![false; steps.len()];
    let mut signals_across = vec![false; steps.len()];
    for link in links {
        let ends = [steps[link.from].queue, steps[link.to].queue];
        if ends[0] != ends[1] && !ends.contains(&Queue::Graphics) {
            signals_across[link.from] = true;
            waits_across[link.to] = true;
        }
    }
    let all = StepId::all().take(steps.len());
    let mut away: Vec<_> = all.filter(|&step| steps[step].queue != Queue::Graphics).collect();
    away.sort_by_key(|&step| steps[step].queue);
    let continues = |&a: &StepId, &b: &StepId| {
        steps[a].queue == steps[b].queue
            && windows[a] == windows[b]
            && !signals_across[a]
            && !waits_across[b]
    };
    let mut detours: Vec<_> = away.chunk_by(continues).collect();
    let beside = |detour: &[StepId]| windows[detour[0]].len();
    detours.sort_by_key(|detour| Reverse((detour.len().min(beside(detour)), beside(detour))));

    let staying = detours.partition_point(|detour| beside(detour) > 0).min(DETOURS);
    for detour in &detours[staying..] {
        let reason = match beside(detour) {
            0 => QueueReason::NothingToOverlap,
            _ => QueueReason::TooManySubmissions,
        };
        for &step in *detour {
            steps[step].queue = Queue::Graphics;
            queues[steps[step].passes[0]] = QueueChoice::graphics(reason);
        }
    }
    staying < detours.len()
}

/// By step: the graphics steps, by their number among those, that it need neither follow nor
/// precede.
fn windows(steps: &[Step], links: &[Link]) -> Vec<Range<u32>> {
    let graphics_steps = steps.iter().filter(|step| step.queue == Queue::Graphics).count() as u32;
    let mut windows = Vec::with_capacity(steps.len());
    let mut pairs = Vec::with_capacity(links.len() + steps.len());
    let mut last_on = PerQueue([None; 3]);
    let mut links = links.iter().peekable();
    let mut number = 0;
    for (to, step) in StepId::all().zip(steps) {
        if step.queue == Queue::Graphics {
            // What follows it starts after it, and what precedes it ends before it.
            windows.push(number + 1..number);
            number += 1;
        } else {
            windows.push(0..graphics_steps);
        }
        // A queue runs its steps in order, so each also follows the one before it there.
        if let Some(from) = last_on[step.queue].replace(to) {
            pairs.push((from, to));
        }
        while let Some(link) = links.next_if(|link| link.to == to) {
            pairs.push((link.from, to));
        }
    }
    for &(from, to) in &pairs {
        windows[to].start = windows[to].start.max(windows[from].start);
    }
    for &(from, to) in pairs.iter().rev() {
        windows[from].end = windows[from].end.min(windows[to].end);
    }
    windows
}
