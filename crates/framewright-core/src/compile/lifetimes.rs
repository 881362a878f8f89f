//! When each transient is in use, and which can't be in use at once.

use super::order::Order;
use super::pack::peak;
use super::touches::{Touches, UNTOUCHED, extend_to};
use crate::plan::{Plan, ResourcePlan};
use crate::{Graph, Life, PassId, PerQueue, Queue};

/// For each queue, the number of steps up to the last one there that has happened.
pub(super) type Clock = PerQueue<u32>;

pub(super) struct Lifetimes {
    /// By step: its segment, a run of steps with no hazard among them. Empty with several queues.
    pub segments: Vec<u32>,
    /// By resource; empty with one queue.
    pub across_queues: Vec<AcrossQueues>,
}

#[derive(Clone, Copy)]
pub(super) struct AcrossQueues {
    /// What happens before every use.
    pub start: Clock,
    /// The last use on each queue.
    pub end: Clock,
    /// The first step from which on all steps happen after every use.
    pub settled: u32,
}

pub(super) fn covers(later: &Clock, earlier: &Clock) -> bool {
    Queue::ALL.iter().all(|&queue| later[queue] >= earlier[queue])
}

/// `levels` are the steps' segments, if the schedule has chosen them.
pub(super) fn find(
    plan: &Plan,
    touches: &Touches,
    order: &Order,
    levels: Option<Vec<u32>>,
) -> Lifetimes {
    if plan.steps.iter().any(|step| step.queue != Queue::Graphics) {
        return Lifetimes {
            segments: Vec::new(),
            across_queues: across_queues(plan, touches, order),
        };
    }
    Lifetimes {
        segments: levels.unwrap_or_else(|| segments(plan, order)),
        across_queues: Vec::new(),
    }
}

/// Cuts the steps into segments where a hazard needs a barrier, and where bytes must change hands
/// to keep the heap from growing.
fn segments(plan: &Plan, order: &Order) -> Vec<u32> {
    // By step: the bytes that start there, and those that ended just before.
    let mut changes = vec![(0, 0); plan.steps.len() + 1];
    for resource in &plan.resources {
        if let (Some(steps), Some(bytes)) = (&resource.steps, heap_bytes(resource)) {
            changes[steps.start as usize].0 += bytes;
            changes[steps.end as usize].1 += bytes;
        }
    }
    let peak = peak_of_steps(plan);
    // Segments that all reach the peak would be hard to pack.
    let cap = peak - peak / 8;

    // By step: the first step that can share its segment.
    let mut free_from = vec![0; plan.steps.len()];
    for link in order.links.iter().filter(|link| link.separates()) {
        free_from[link.to as usize] = (link.from + 1).max(free_from[link.to as usize]);
    }
    let (mut current, mut first, mut live, mut live_in_segment) = (0, 0, 0, 0);
    let segments = (0..).zip(free_from).zip(changes).map(|((step, free_from), (starts, ended))| {
        live = live + starts - ended;
        live_in_segment += starts;
        if free_from > first || starts > 0 && live_in_segment > cap.max(live) {
            (current, first, live_in_segment) = (current + 1, step, live);
        }
        current
    });
    segments.collect()
}

/// The bytes that a resource takes in the heap, unless it lies outside it or in lazy memory.
pub(super) fn heap_bytes(resource: &ResourcePlan) -> Option<u64> {
    let in_heap = resource.object.life == Life::Transient && !resource.object.traits.lazy;
    resource.needs.filter(|_| in_heap).map(|needs| needs.size)
}

fn across_queues(plan: &Plan, touches: &Touches, order: &Order) -> Vec<AcrossQueues> {
    let unused = AcrossQueues { start: PerQueue([u32::MAX; 3]), end: Clock::default(), settled: 0 };
    let mut lifetimes = vec![unused; plan.resources.len()];
    let mut clocks: Vec<Clock> = Vec::with_capacity(plan.steps.len());
    let mut lanes = PerQueue::<Vec<u32>>::default();
    let mut links = order.links.iter().peekable();
    for (step, number) in plan.steps.iter().zip(0..) {
        let mut clock =
            lanes[step.queue].last().map_or_else(Clock::default, |&before| clocks[before as usize]);
        while let Some(link) = links.next_if(|link| link.to == number) {
            if link.separates() {
                clock =
                    PerQueue::from_fn(|queue| clock[queue].max(clocks[link.from as usize][queue]));
            }
        }
        clock[step.queue] = number + 1;
        for touch in touches.of(number as usize) {
            let lifetime = &mut lifetimes[touch.resource.index()];
            lifetime.start = PerQueue::from_fn(|queue| lifetime.start[queue].min(clock[queue]));
            lifetime.end[step.queue] = number + 1;
        }
        clocks.push(clock);
        lanes[step.queue].push(number);
    }
    for lifetime in &mut lifetimes {
        let last_unordered = lanes.0.iter().filter_map(|lane| {
            lane[..lane.partition_point(|&step| !covers(&clocks[step as usize], &lifetime.end))]
                .last()
        });
        lifetime.settled =
            last_unordered.map(|step| step + 1).chain(lifetime.end.0).max().unwrap_or(0);
    }
    lifetimes
}

fn peak_of_steps(plan: &Plan) -> u64 {
    peak(
        plan.resources.iter().filter_map(|r| Some((r.steps.clone()?, heap_bytes(r)?))),
        plan.steps.len(),
    )
}

/// The most bytes in use at one of `passes`, which are the live ones in declared order.
pub(super) fn peak_live_bytes(graph: &Graph, plan: &Plan, passes: &[PassId]) -> u64 {
    if plan.steps.len() == passes.len() && !plan.options.poison {
        // Each pass is a step.
        return peak_of_steps(plan);
    }
    let mut spans = vec![UNTOUCHED; plan.resources.len()];
    for (&pass, time) in passes.iter().zip(0..) {
        for declared in &graph.uses()[graph.uses_of(pass)] {
            extend_to(&mut spans[declared.resource.index()], time);
        }
    }
    let spans = spans.into_iter().zip(&plan.resources);
    peak(spans.filter_map(|(span, resource)| Some((span, heap_bytes(resource)?))), passes.len())
}
