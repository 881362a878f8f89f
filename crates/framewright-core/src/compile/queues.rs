//! Chooses each pass's queue.

use std::cmp::Reverse;
use std::ops::Range;

use super::order::Order;
use crate::plan::{Plan, QueueReason, Step};
use crate::*;

/// How often passes are looked at for overlap, which bounds the time.
pub(super) const ROUNDS: usize = 8;

/// The most detours that the compiler chooses. A detour is a run of steps off the graphics queue
/// with no wait or signal inside. Each costs up to three submissions, and a submission costs about
/// as much as recording ten empty passes.
const DETOURS: usize = 6;

pub(super) fn assign(graph: &Graph, plan: &mut Plan) {
    for (pass, id) in graph.passes().iter().zip(graph.pass_ids()) {
        let only_buffers = || {
            graph.uses()[graph.uses_of(id)].iter().all(|u| !graph.resource(u.resource).is_image())
        };
        // What an unmarked pass does unseen, or to images by transfer, may need the graphics queue.
        let wanted = match (pass.queue, plan.options.queues, pass.kind) {
            (Queue::Graphics, Queues::Automatic, _) if pass.side_effects => Queue::Graphics,
            (Queue::Graphics, Queues::Automatic, PassKind::Compute) => Queue::Compute,
            (Queue::Graphics, Queues::Automatic, PassKind::Transfer) if only_buffers() => {
                Queue::Transfer
            }
            (marked, ..) => marked,
        };
        let (queue, reason) = match plan.options.queues {
            _ if wanted == Queue::Graphics => continue,
            Queues::Single => (Queue::Graphics, QueueReason::SingleQueue),
            _ if plan.abilities.serving(wanted) != wanted => {
                (Queue::Graphics, QueueReason::NoSuchQueue)
            }
            _ if !is_able(graph, plan, id, wanted) => (Queue::Graphics, QueueReason::Unable),
            Queues::Marked => (wanted, QueueReason::Marked),
            Queues::Automatic => (wanted, QueueReason::Overlaps),
        };
        (plan.passes[id.index()].queue, plan.passes[id.index()].queue_reason) = (queue, reason);
    }
}

fn is_able(graph: &Graph, plan: &Plan, pass: PassId, queue: Queue) -> bool {
    let kind_fits = match graph.passes()[pass.index()].kind {
        PassKind::Raster => false,
        PassKind::Compute | PassKind::RayTracing => queue == Queue::Compute,
        PassKind::Transfer | PassKind::Foreign => true,
    };
    let can_make = |index: usize| {
        let (declared, filled) = (&graph.uses()[index], &plan.uses[index]);
        let left = graph.state_left_by(declared).map_or(Scope::NONE, |state| state.0);
        let scope = filled.scope | left;
        let transfers_image = graph.resource(declared.resource).is_image()
            && scope.access.intersects(Accesses::TRANSFER_READ | Accesses::TRANSFER_WRITE);
        scope.stages.fit(queue)
            && (!transfers_image || can_transfer_image(graph, plan, pass, index, queue))
    };
    kind_fits && graph.uses_of(pass).all(can_make)
}

/// Whether a queue without graphics can do whatever the use at `index` may stand for.
fn can_transfer_image(
    graph: &Graph,
    plan: &Plan,
    pass: PassId,
    index: usize,
    queue: Queue,
) -> bool {
    let (image, filled) = (graph.resource(graph.uses()[index].resource), &plan.uses[index]);
    if image.aspects() != Aspects::COLOR || image.samples > 1 {
        return false;
    }
    if queue == Queue::Compute {
        return true;
    }
    // A transfer queue has no clears, and takes buffer offsets in fours, which planes may not have.
    if filled.scope.stages.contains(Stages::CLEAR) || !image.format.planes().is_empty() {
        return false;
    }
    // Whole mips suit any granularity. A read or an update may be of any rectangle.
    !plan.abilities.coarse_transfers
        || filled.effect == Effect::Overwrite
        || graph.passes()[pass.index()].whole_mips
}

/// Brings passes back to the graphics queue, all but the detours with the most graphics work to
/// overlap. Says whether any came back.
pub(super) fn recall(plan: &mut Plan, order: &Order) -> bool {
    let windows = windows(plan, order);
    let mut away: Vec<_> =
        (0..plan.steps.len()).filter(|&step| plan.steps[step].queue != Queue::Graphics).collect();
    away.sort_by_key(|&step| plan.steps[step].queue);
    // By step: whether it waits for the other asynchronous queue, and whether that waits for it.
    let mut crossings = vec![(false, false); plan.steps.len()];
    for (from, to) in order.links.iter().map(|link| (link.from as usize, link.to as usize)) {
        let queues = [plan.steps[from].queue, plan.steps[to].queue];
        if queues[0] != queues[1] && !queues.contains(&Queue::Graphics) {
            (crossings[to].0, crossings[from].1) = (true, true);
        }
    }
    let detours = away.chunk_by(|&a, &b| {
        (plan.steps[a].queue, &windows[a]) == (plan.steps[b].queue, &windows[b])
            && !crossings[a].1
            && !crossings[b].0
    });
    let mut detours: Vec<_> = detours.map(|steps| (steps, windows[steps[0]].len())).collect();
    detours.sort_by_key(|&(steps, beside)| Reverse((steps.len().min(beside), beside)));

    let overlapping = detours.partition_point(|&(_, beside)| beside > 0);
    for (steps, beside) in detours.iter().skip(overlapping.min(DETOURS)) {
        for &step in *steps {
            let step = &mut plan.steps[step];
            let pass = &mut plan.passes[step.passes[0].index()];
            (step.queue, pass.queue) = (Queue::Graphics, Queue::Graphics);
            pass.queue_reason = if *beside == 0 {
                QueueReason::NothingToOverlap
            } else {
                QueueReason::TooManySubmissions
            };
        }
    }
    overlapping.min(DETOURS) < detours.len()
}

/// By step: the graphics steps, by their number among those, that it need neither follow nor
/// precede.
fn windows(plan: &Plan, order: &Order) -> Vec<Range<u32>> {
    let graphics = plan.steps.iter().filter(|step| step.queue == Queue::Graphics).count() as u32;
    let mut numbers = 0..;
    let own = |step: &Step| match step.queue {
        Queue::Graphics => numbers.next().map_or(0..0, |number| number + 1..number),
        _ => 0..graphics,
    };
    let mut windows: Vec<_> = plan.steps.iter().map(own).collect();
    // A queue runs its steps in order, so each also follows the one before it there.
    let (mut last, mut links) = (PerQueue([None; 3]), order.links.iter().peekable());
    let mut pairs = Vec::with_capacity(order.links.len() + plan.steps.len());
    for (to, step) in plan.steps.iter().enumerate() {
        pairs.extend(last[step.queue].replace(to).map(|from| (from, to)));
        while let Some(link) = links.next_if(|link| link.to as usize == to) {
            pairs.push((link.from as usize, to));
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
