//! Finds the passes that pay for a move to an async queue, under [`Queues::Automatic`].
//!
//! A *detour* is a set of steps on one async queue, with one wait before them and one signal after
//! them. Between those two lies a *window* of consecutive steps. The links inside the window group
//! its steps into *strands*. Strands do not depend on each other, so a detour may take any of them
//! that can move whole, and the rest run beside it on the graphics queue.
//!
//! A second queue adds no execution units. It only fills the time in which the first leaves some
//! idle, so that is all that a detour is predicted to gain. The best detour is taken, and the
//! steps before and after its window are then searched again.
//!
//! [`Queues::Automatic`]: crate::Queues::Automatic

use std::cmp::Reverse;
use std::ops::Range;

use super::idling::{BarrierPoints, Node, Side, idle_percent};
use super::queues::{self, QueueChoice};
use super::strands::Strands;
use super::{Expected, Link, Sequence, Touch};
use crate::compile::Input;
use crate::compile::resolve::Uses;
use crate::plan::{Forecast, QueueReason};
use crate::{Life, Queue, Schedule};

/// How long the GPU idles at a barrier point. That is part of the measured time of the pass after
/// it.
const BARRIER_NS: u64 = 3_000;
/// The delay of a detour's wait and its signal together.
const WAITS_NS: u64 = 12_000;
/// The cost of each resource that both queues use, which may have to change its owner twice.
const SHARED_RESOURCE_NS: u64 = 1_000;
/// The CPU time of a detour's submissions. One that saves the GPU less is not worth having.
const SUBMISSIONS_NS: u64 = 12_000;
/// A detour must also save this much of a measured frame, since the prediction is rough.
const LEAST_GAIN_PER_MILLE: u64 = 5;
const MOST_DETOURS: usize = 6;
/// Until there are measurements, a frame gets one detour for so many passes. That keeps the
/// submissions to a small part of its CPU time.
const PASSES_PER_GUESS: usize = 64;
/// The most starts of windows that one search tries, which keeps its time linear.
const MOST_STARTS: usize = 24;

/// Moves steps off the graphics queue, where all of them start.
pub(super) fn take<'a>(
    input: Input<'a>,
    uses: &Uses<'_>,
    sequence: &mut Sequence<'a>,
    choices: &mut [QueueChoice],
    expected: Expected,
) -> Forecast {
    let search = Search::new(input, uses, sequence, choices, &expected);
    let Expected { pass_ns, is_measured } = expected;
    let one_queue_ns = search.one_queue_ns;
    let passes: usize = sequence.steps.iter().map(|step| step.passes.len()).sum();
    let most =
        if is_measured { MOST_DETOURS } else { (passes / PASSES_PER_GUESS).clamp(1, MOST_DETOURS) };

    // Each is the best of a region, and no two regions meet.
    let mut found = Vec::from_iter(search.best_in(0..sequence.steps.len()));
    let mut taken = Vec::new();
    while taken.len() < most {
        found.sort_by_key(|detour| (detour.gain_ns, Reverse(detour.window.start)));
        let Some(best) = found.pop() else { break };
        found.extend(search.best_in(best.region.start..best.window.start));
        found.extend(search.best_in(best.window.end..best.region.end));
        taken.push(best);
    }

    for detour in &found {
        for &step in &detour.steps {
            choices[sequence.steps[step].passes[0]].reason = QueueReason::TooManySubmissions;
        }
    }
    let moved = input.scratch.copy(sequence.steps);
    for &Detour { queue, ref steps, .. } in &taken {
        for &step in steps {
            let step = &mut moved[step];
            step.queue = queue;
            choices[step.passes[0]] = QueueChoice { queue, reason: QueueReason::Overlaps };
        }
    }
    sequence.steps = moved;
    let gain_ns: u64 = taken.iter().map(|detour| detour.gain_ns).sum();
    Forecast { pass_ns, is_measured, one_queue_ns, frame_ns: one_queue_ns - gain_ns }
}

struct Detour {
    /// The steps that were searched for it.
    region: Range<usize>,
    window: Range<usize>,
    queue: Queue,
    steps: Vec<usize>,
    gain_ns: u64,
}

struct Search<'a> {
    input: Input<'a>,
    sequence: &'a Sequence<'a>,
    nodes: Vec<Node>,
    one_queue_ns: u64,
    least_gain_ns: u64,
}

impl<'a> Search<'a> {
    fn new(
        input: Input<'a>,
        uses: &Uses<'_>,
        sequence: &'a Sequence<'a>,
        choices: &[QueueChoice],
        Expected { pass_ns, is_measured }: &Expected,
    ) -> Self {
        let graph = input.graph;
        let mut nodes: Vec<Node> = Vec::with_capacity(sequence.steps.len());
        let mut last_owner = vec![None; graph.resources().len()];
        for (number, step) in sequence.steps.iter().enumerate() {
            let mut node = Node::default();
            for &pass in step.passes {
                node.ns += pass_ns[pass];
                node.idle_ns += pass_ns[pass] * idle_percent(graph.passes()[pass].kind) / 100;
            }
            if let [pass] = step.passes[..]
                && choices[pass].reason == QueueReason::NothingToOverlap
            {
                node.queues = queues::open_to(input, uses, pass);
            }
            for &Touch { resource, .. } in step.touches {
                // Two families take turns with an exclusive resource, even if both only read it.
                if super::links::has_one_owner(input, resource) {
                    let owner = last_owner[resource].replace(number);
                    node.follows.extend(owner.filter(|&owner| owner != number));
                }
                if let Some(life) = sequence.lifetimes[resource]
                    && input.options.alias
                    && graph.resource(resource).life == Life::Transient
                {
                    node.takes_bytes |= life.first.index() == number;
                    node.frees_bytes |= life.last.index() == number;
                }
            }
            nodes.push(node);
        }
        for link @ Link { from, to, .. } in sequence.links {
            let node = &mut nodes[*to];
            node.follows.push(from.index());
            if link.separates() {
                node.barrier_after = node.barrier_after.max(Some(from.index()));
            }
        }
        let mut barriers = BarrierPoints::starting_at(0);
        for number in 0..nodes.len() {
            nodes[number].has_barrier = barriers.add(number, &nodes[number]);
            for index in 0..nodes[number].follows.len() {
                let earlier = nodes[number].follows[index];
                nodes[earlier].last_follower = number;
            }
        }
        let one_queue_ns = nodes.iter().map(|node| node.ns).sum();
        let margin_ns = if *is_measured { one_queue_ns * LEAST_GAIN_PER_MILLE / 1000 } else { 0 };
        let least_gain_ns = SUBMISSIONS_NS.max(margin_ns);
        Self { input, sequence, nodes, one_queue_ns, least_gain_ns }
    }

    /// The detour that gains most within these steps, if any gains enough.
    fn best_in(&self, region: Range<usize>) -> Option<Detour> {
        // Of equal gains, the one with more steps is less hurt by times that are wrong.
        let rank =
            |detour: &Detour| (detour.gain_ns, detour.steps.len(), Reverse(detour.window.len()));
        let mut best: Option<Detour> = None;
        // Copies go to the transfer queue where the two gain the same.
        for queue in [Queue::Transfer, Queue::Compute] {
            for start in self.starts(region.clone(), queue) {
                let window = start..self.best_end(start..region.end, queue);
                let detour = self.detour(region.clone(), window, queue);
                if detour.gain_ns >= self.least_gain_ns
                    && best.as_ref().is_none_or(|best| rank(&detour) > rank(best))
                {
                    best = Some(detour);
                }
            }
        }
        best
    }

    /// Where windows may start: just after the last step that a movable one follows. Those come
    /// first where results travel far, since other work then lies in between.
    fn starts(&self, region: Range<usize>, queue: Queue) -> Vec<usize> {
        let mut starts = Vec::new();
        for number in region.clone().filter(|&step| self.nodes[step].queues.contains(&queue)) {
            let node = &self.nodes[number];
            let fork = node.follows.iter().copied().max();
            let start = fork.map_or(0, |fork| fork + 1).max(region.start);
            let followers = fork.map_or(0, |fork| self.nodes[fork].last_follower);
            let reach = followers.max(node.last_follower).max(number) - start;
            starts.push((start, Reverse(reach)));
        }
        starts.sort_unstable();
        starts.dedup_by_key(|&mut (start, _)| start);
        starts.sort_by_key(|&(_, reach)| reach);
        starts.into_iter().take(MOST_STARTS).map(|(start, _)| start).collect()
    }

    /// The end of the most promising window that starts with these steps.
    fn best_end(&self, steps: Range<usize>, queue: Queue) -> usize {
        let mut strands = Strands::starting_at(steps.start);
        let (mut total_ns, mut idle_ns) = (0, 0);
        let (mut best_end, mut best_gain) = (steps.start, 0.0);
        for number in steps {
            let node = &self.nodes[number];
            strands.add(node.ns, node.queues.contains(&queue), &node.follows);
            total_ns += node.ns;
            // Only one of two barriers side by side is hidden.
            idle_ns += node.idle_ns + u64::from(node.has_barrier) * self.hidden_barrier_ns() / 2;
            // The best that the lesser side of any split can be.
            let overlap_ns =
                strands.movable_ns.min(total_ns - strands.longest_ns).min(total_ns / 2);
            let gain = overlap_ns as f64 * idle_ns as f64 / total_ns.max(1) as f64;
            if gain > best_gain {
                best_end = number + 1;
                best_gain = gain;
            }
        }
        best_end
    }

    /// Splits a window's strands evenly between two queues, and predicts what that gains.
    fn detour(&self, region: Range<usize>, window: Range<usize>, queue: Queue) -> Detour {
        let mut strands = Strands::starting_at(window.start);
        for node in &self.nodes[window.clone()] {
            strands.add(node.ns, node.queues.contains(&queue), &node.follows);
        }
        let is_moved = strands.split();
        let mut together = BarrierPoints::starting_at(window.start);
        let [mut staying, mut moved] = [Side::starting_at(window.start); 2];
        let mut steps = Vec::new();
        for (number, is_moved) in window.clone().zip(is_moved) {
            let node = &self.nodes[number];
            together.add(number, node);
            if is_moved {
                moved.add(number, node);
                steps.push(number);
            } else {
                staying.add(number, node);
            }
        }
        let overlap_ns = moved.ns.min(staying.ns);
        let barrier_ns = self.hidden_barrier_ns();
        // Where both sides have barriers, one's lie beside the other's, so only one side's count.
        let waiting = moved.waiting_share(barrier_ns).max(staying.waiting_share(barrier_ns));
        let idle = (waiting + moved.idle_share() + staying.idle_share()).min(1.0);
        let filled_ns = (overlap_ns as f64 * idle) as u64;
        // Steps that shared a barrier point on one queue need one each on two.
        let added_points =
            (moved.barriers.count + staying.barriers.count).saturating_sub(together.count);
        let cost_ns = WAITS_NS
            + added_points * barrier_ns
            + self.shared_resources(&steps, &window) * SHARED_RESOURCE_NS;
        let gain_ns = filled_ns.saturating_sub(cost_ns);
        Detour { region, window, queue, steps, gain_ns }
    }

    /// What a second queue saves at a barrier point. Scheduling for overlap saves the same on one.
    fn hidden_barrier_ns(&self) -> u64 {
        if matches!(self.input.options.schedule, Schedule::Overlap(_)) { 0 } else { BARRIER_NS }
    }

    /// How many of the resources of these steps live beyond their window.
    fn shared_resources(&self, steps: &[usize], window: &Range<usize>) -> u64 {
        let mut shared = Vec::new();
        for &step in steps {
            for &Touch { resource, .. } in self.sequence.steps[step].touches {
                let is_inside = self.sequence.lifetimes[resource].is_some_and(|life| {
                    window.contains(&life.first.index()) && window.contains(&life.last.index())
                });
                if !is_inside || self.input.graph.resource(resource).pre_exists() {
                    shared.push(resource);
                }
            }
        }
        shared.sort_unstable();
        shared.dedup();
        shared.len() as u64
    }
}
