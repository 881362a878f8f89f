//! Which transients can't be in use at once.

use super::pack::peak;
use crate::compile::Input;
use crate::compile::clock::Clock;
use crate::compile::objects::Objects;
use crate::compile::scratch::Scratch;
use crate::compile::steps::{Lifetime, Sequence, Steps};
use crate::plan::StepId;
use crate::{PerQueue, ResourceId};

/// The most bytes in use at one pass in declared order. Merging passes and poisoning lengthen
/// lifetimes, and are left out.
pub(super) fn peak_live_bytes(input: Input<'_>, steps: &Steps, objects: &Objects) -> u64 {
    let Input { graph, scratch, .. } = input;
    let mut lifetimes = steps.sequence.lifetimes;
    if steps.sequence.steps.iter().any(|step| step.passes.len() != 1) {
        let by_pass = scratch.filled(objects.len(), None);
        for (time, &pass) in StepId::all().zip(steps.passes) {
            for declared in &graph.uses()[graph.uses_of(pass)] {
                Lifetime::extend(&mut by_pass[declared.resource], time);
            }
        }
        lifetimes = by_pass;
    }
    let pairs = lifetimes.iter().zip(objects);
    peak(
        scratch,
        pairs.filter_map(|(lifetime, object)| Some(((*lifetime)?.numbers(), object.heap_bytes()?))),
        steps.passes.len(),
    )
}

/// The most bytes in use at one step, of the transients that `counts` picks.
pub(super) fn peak_of_sequence(
    scratch: Scratch<'_>,
    sequence: &Sequence,
    objects: &Objects,
    counts: impl Fn(ResourceId) -> bool,
) -> u64 {
    let span =
        |id: ResourceId| Some((sequence.lifetimes[id]?.numbers(), objects[id].heap_bytes()?));
    let counted = ResourceId::all().take(objects.len()).filter(|&id| counts(id));
    peak(scratch, counted.filter_map(span), sequence.steps.len())
}

/// By step: the number of its *segment*, a run of steps that one barrier point can serve.
///
/// A segment ends where a hazard needs a barrier, and where bytes must change hands to keep the
/// heap from growing. All steps are on one queue.
pub(super) fn segments<'a>(
    scratch: Scratch<'a>,
    sequence: &Sequence,
    objects: &Objects,
) -> &'a [u32] {
    let steps = sequence.steps.len();
    let starting = scratch.filled(steps, 0u64);
    let ending = scratch.filled(steps, 0);
    for (lifetime, object) in sequence.lifetimes.iter().zip(objects) {
        if let (Some(lifetime), Some(bytes)) = (lifetime, object.heap_bytes()) {
            starting[lifetime.first] += bytes;
            ending[lifetime.last] += bytes;
        }
    }
    let mut live = 0;
    let mut peak = 0;
    for (starts, ends) in starting.iter().zip(&*ending) {
        live += starts;
        peak = peak.max(live);
        live -= ends;
    }
    // Segments that all reach the peak would be hard to pack.
    let cap = peak - peak / 8;
    // By step: the first step from which on it can share a segment with all that precedes it.
    let free_from = scratch.filled(steps, 0);
    for link in sequence.links.iter().filter(|link| link.separates()) {
        free_from[link.to] = free_from[link.to].max(link.from.0 + 1);
    }

    let segments = scratch.filled(steps, 0);
    let mut segment = 0;
    let mut segment_start = StepId(0);
    // The bytes in use at the step, and those in use anywhere in its segment.
    let mut live = 0;
    let mut live_in_segment = 0;
    for (step, _) in sequence.iter() {
        live += starting[step];
        live_in_segment += starting[step];
        let needs_barrier = segment_start.0 < free_from[step];
        let needs_bytes = starting[step] > 0 && live_in_segment > cap.max(live);
        if needs_barrier || needs_bytes {
            segment += 1;
            segment_start = step;
            live_in_segment = live;
        }
        segments[step] = segment;
        live -= ending[step];
    }
    segments
}

/// A resource's lifetime where steps on several queues may overlap in time. The clocks count steps.
#[derive(Clone, Copy)]
pub struct AcrossQueues {
    /// What happens before every use.
    pub start: Clock,
    /// The last use on each queue.
    pub end: Clock,
    /// The number of the first step from which on all steps happen after every use.
    pub settled: u32,
}

/// By resource. A step on another queue counts as earlier only through a wait that the frame needs
/// anyway, so sharing bytes never costs overlap.
pub fn across_queues<'a>(scratch: Scratch<'a>, sequence: &Sequence) -> &'a [AcrossQueues] {
    let unused = AcrossQueues { start: Clock::END_OF_TIME, end: Clock::default(), settled: 0 };
    let lifetimes = scratch.filled(sequence.lifetimes.len(), unused);
    let mut clocks = scratch.list::<Clock>(sequence.steps.len());
    let mut steps_on = PerQueue::from_fn(|_| scratch.list::<StepId>(sequence.steps.len()));
    let mut links = sequence.links.iter().peekable();
    for (number, step) in sequence.iter() {
        let mut clock =
            steps_on[step.queue].last().map(|&before| clocks[before]).unwrap_or_default();
        while let Some(link) = links.next_if(|link| link.to == number) {
            if link.separates() {
                clock = clock.union(&clocks[link.from]);
            }
        }
        clock.learn(step.queue, number.0);
        for touch in step.touches {
            let lifetime = &mut lifetimes[touch.resource];
            lifetime.start = lifetime.start.intersection(&clock);
            lifetime.end.learn(step.queue, number.0);
            lifetime.settled = number.0 + 1;
        }
        clocks.push(clock);
        steps_on[step.queue].push(number);
    }
    for lifetime in &mut *lifetimes {
        for steps in &steps_on.0 {
            let unordered = steps.partition_point(|&step| !clocks[step].covers(&lifetime.end));
            if let Some(last) = steps[..unordered].last() {
                lifetime.settled = lifetime.settled.max(last.0 + 1);
            }
        }
    }
    lifetimes
}
