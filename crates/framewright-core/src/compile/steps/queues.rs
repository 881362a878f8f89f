//! Chooses each pass's queue.

use crate::compile::Input;
use crate::compile::resolve::{Resolved, Uses};
use crate::plan::QueueReason;
use crate::{Accesses, Aspects, Effect, PassId, PassKind, Queue, Queues, Scope, Stages};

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

/// By pass. With [`Queues::Automatic`] all stay on the graphics queue for now, and those that could
/// leave it have [`QueueReason::NothingToOverlap`] until a detour takes them.
pub(super) fn choose<'a>(input: Input<'a>, uses: &Uses<'_>) -> &'a mut [QueueChoice] {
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
            QueueChoice::graphics(QueueReason::NothingToOverlap)
        }
    };
    input.scratch.tabulate(input.graph.passes().len(), |pass| choose(PassId(pass as u32)))
}

/// The async queues that a detour may take a movable pass to.
pub(super) fn open_to(input: Input<'_>, uses: &Uses<'_>, pass: PassId) -> Vec<Queue> {
    let mut queues = vec![wanted_queue(input, uses, pass)];
    // A copy may go along with the dispatches that it feeds.
    if queues[0] == Queue::Transfer
        && input.graph.passes()[pass].queue == Queue::Graphics
        && input.abilities.serving(Queue::Compute) == Queue::Compute
        && is_able(input, uses, pass, Queue::Compute)
    {
        queues.push(Queue::Compute);
    }
    queues
}

#[inline]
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
