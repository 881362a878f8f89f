//! Chooses each pass's queue.

use super::order::Order;
use crate::plan::{Plan, QueueReason};
use crate::{Aspects, Graph, PassId, PassKind, PerQueue, Queue, Queues, Role, Stages};

/// How often passes are looked at for overlap, which bounds the time.
pub(super) const ROUNDS: usize = 8;

pub(super) fn assign(graph: &Graph, plan: &mut Plan) {
    for (pass, id) in graph.passes().iter().zip(graph.pass_ids()) {
        let only_buffers = || graph.uses()[graph.uses_of(id)].iter().all(|u| !graph.resource(u.resource).is_image());
        // What an unmarked pass does unseen, or to images by transfer, may need the graphics queue.
        let wanted = match (pass.queue, plan.options.queues, pass.kind) {
            (Queue::Graphics, Queues::Automatic, _) if pass.side_effects => Queue::Graphics,
            (Queue::Graphics, Queues::Automatic, PassKind::Compute) => Queue::Compute,
            (Queue::Graphics, Queues::Automatic, PassKind::Transfer) if only_buffers() => Queue::Transfer,
            (marked, ..) => marked,
        };
        let (queue, reason) = match plan.options.queues {
            _ if wanted == Queue::Graphics => continue,
            Queues::Single => (Queue::Graphics, QueueReason::SingleQueue),
            _ if plan.abilities.serving(wanted) != wanted => (Queue::Graphics, QueueReason::NoSuchQueue),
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
    let mut uses = graph.uses()[graph.uses_of(pass)].iter().zip(&plan.uses[graph.uses_of(pass)]);
    kind_fits
        && uses.all(|(declared, filled)| {
            let resource = graph.resource(declared.resource);
            let left = graph.state_left_by(declared).map_or(Stages::empty(), |state| state.0.stages);
            let cleared = queue == Queue::Transfer && filled.scope.stages.contains(Stages::CLEAR);
            let special = resource.aspects() != Aspects::COLOR || resource.samples > 1 || cleared;
            (filled.scope.stages | left).fit(queue)
                && !(declared.role == Role::Transfer && resource.is_image() && special)
        })
}

/// Brings a pass back to the graphics queue if every graphics step must precede or follow it.
/// Says whether any came back.
pub(super) fn recall_those_without_overlap(plan: &mut Plan, order: &Order) -> bool {
    // For each step, the graphics steps, counted from 1, that bound it on either side.
    let mut count = 0;
    let numbers: Vec<_> = (plan.steps.iter())
        .map(|step| {
            count += u32::from(step.queue == Queue::Graphics);
            (step.queue == Queue::Graphics).then_some(count)
        })
        .collect();
    let mut after: Vec<_> = numbers.iter().map(|number| number.unwrap_or(0)).collect();
    let mut before: Vec<_> = numbers.iter().map(|number| number.unwrap_or(count + 1)).collect();
    // A queue runs its steps in order, so each also follows the one before it there.
    let mut last = PerQueue([None; 3]);
    let in_turn = plan.steps.iter().enumerate().filter_map(|(to, step)| Some((last[step.queue].replace(to)?, to)));
    let mut links: Vec<_> =
        order.links.iter().map(|link| (link.from as usize, link.to as usize)).chain(in_turn).collect();
    links.sort_by_key(|link| link.1);
    for &(from, to) in &links {
        after[to] = after[to].max(after[from]);
    }
    for &(from, to) in links.iter().rev() {
        before[from] = before[from].min(before[to]);
    }
    let mut recalled = false;
    for (index, step) in plan.steps.iter_mut().enumerate() {
        if step.queue != Queue::Graphics && before[index] <= after[index] + 1 {
            let pass = &mut plan.passes[step.passes[0].index()];
            (step.queue, pass.queue) = (Queue::Graphics, Queue::Graphics);
            pass.queue_reason = QueueReason::NothingToOverlap;
            recalled = true;
        }
    }
    recalled
}
