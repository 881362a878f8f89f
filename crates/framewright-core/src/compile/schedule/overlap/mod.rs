//! Orders steps into as few levels as a cap on live bytes allows. A level is a set of steps with no
//! hazard among them, so one barrier point serves them all.
//!
//! This is list scheduling. Each level takes the ready steps with the longest chains behind them. A
//! step may run early only if the rest, in the given order, would still keep to the cap; so there
//! is always a way to finish.

mod max_tree;
mod outlook;

use std::collections::BinaryHeap;

pub(super) use outlook::Cap;
use outlook::Outlook;

use super::demand::Demand;
use crate::compile::lists::Lists;
use crate::compile::objects::Objects;
use crate::compile::scratch::{List, Scratch};
use crate::compile::steps::Sequence;
use crate::plan::StepId;

/// The steps that a level may refuse before it stops looking, which bounds the work on wide frames.
const REFUSALS_A_LEVEL: usize = 12;

/// An order of the steps, level by level.
pub(super) struct Levels<'a> {
    pub order: List<'a, StepId>,
    /// The level of each step of the order.
    pub levels: List<'a, u32>,
    /// The most bytes that one level uses or keeps.
    pub peak: u64,
}

impl Levels<'_> {
    pub fn count(&self) -> u32 {
        self.levels.last().map_or(0, |last| last + 1)
    }
}

/// A later step, with the levels that must part it from an earlier one: 0 or 1.
#[derive(Clone, Copy)]
struct Successor {
    step: StepId,
    distance: u32,
}

pub(super) struct Problem<'a> {
    scratch: Scratch<'a>,
    pub demand: Demand<'a>,
    /// By step.
    successors: Lists<'a, Successor>,
    predecessors: &'a [u32],
    /// By step: the levels that must follow it.
    heights: &'a [u32],
}

/// The greatest comes first: the step with the most levels to follow, and then the earliest. One
/// number compares faster than two.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank(u64);

impl Rank {
    fn step(self) -> StepId {
        StepId(!self.0 as u32)
    }
}

impl<'a> Problem<'a> {
    pub fn new(scratch: Scratch<'a>, sequence: &Sequence, objects: &Objects) -> Self {
        let (count, links) = (sequence.steps.len(), sequence.links);
        let predecessors = scratch.filled(count, 0);
        let heights = scratch.filled(count, 0);
        for link in links.iter().rev() {
            let height = heights[link.to] + u32::from(link.separates());
            heights[link.from] = height.max(heights[link.from]);
            predecessors[link.to] += 1;
        }
        let successors = links.iter().map(|link| {
            (link.from.index(), Successor { step: link.to, distance: link.separates().into() })
        });
        let successors = Lists::grouped(scratch, count, successors);
        let demand = Demand::new(scratch, sequence, objects);
        Self { scratch, demand, successors, predecessors, heights }
    }

    fn rank(&self, step: StepId) -> Rank {
        Rank(u64::from(self.heights[step]) << 32 | u64::from(!step.0))
    }

    /// The order with the fewest levels that it finds.
    pub fn solve<'p>(&'p self, cap: Option<Cap<'p>>) -> Levels<'p> {
        let fewest = self.heights.iter().max().map_or(0, |height| height + 1);
        let mut best = Run::new(self, cap, 0).finish();
        for lead in [u32::MAX, 1, 2, 4, 8] {
            // Far from the longest chain it is the cap that decides, and no lead helps much.
            if best.count() == fewest || (lead != u32::MAX && best.count() > 2 * fewest) {
                break;
            }
            best = std::cmp::min_by_key(best, Run::new(self, cap, lead).finish(), Levels::count);
        }
        best
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Status {
    /// It may not join this level: it waits for other steps, or this level has refused it.
    Held,
    Ready,
    Done,
}

/// One pass of list scheduling.
struct Run<'p> {
    problem: &'p Problem<'p>,
    /// A step that takes memory is *urgent*, and so may run, only when it is within so many levels
    /// of holding up the frame.
    lead: u32,
    /// The least height of an urgent step in this level.
    urgent_from: u32,
    result: Levels<'p>,
    level: u32,
    /// The steps that may join this level, among some that are no longer [`Status::Ready`].
    ready: BinaryHeap<Rank>,
    /// The steps that this level refused, those that became ready with it, and those that become
    /// ready with the next.
    refused: List<'p, StepId>,
    newly_ready: List<'p, StepId>,
    released: List<'p, StepId>,
    /// By step: the earlier steps that are not done, and the first level that the others allow.
    waits_for: &'p mut [u32],
    earliest: &'p mut [u32],
    statuses: &'p mut [Status],
    /// By resource: how many of its users are done.
    users_done: &'p mut [u32],
    live: i64,
    live_in_level: i64,
    outlook: Option<Outlook<'p>>,
}

impl<'p> Run<'p> {
    fn new(problem: &'p Problem<'p>, cap: Option<Cap<'p>>, lead: u32) -> Self {
        let (scratch, steps) = (problem.scratch, problem.heights.len());
        let mut released = scratch.list(16);
        released.extend(StepId::all().take(steps).filter(|&step| problem.predecessors[step] == 0));
        Self {
            problem,
            lead,
            urgent_from: 0,
            result: Levels { order: scratch.list(steps), levels: scratch.list(steps), peak: 0 },
            level: 0,
            ready: BinaryHeap::with_capacity(16),
            refused: scratch.list(16),
            newly_ready: scratch.list(16),
            released,
            waits_for: scratch.copy(problem.predecessors),
            earliest: scratch.filled(steps, 0),
            statuses: scratch.filled(steps, Status::Held),
            users_done: scratch.filled(problem.demand.bytes.len(), 0),
            live: 0,
            live_in_level: 0,
            outlook: cap.map(|cap| Outlook::new(&problem.demand, steps, cap)),
        }
    }

    fn finish(mut self) -> Levels<'p> {
        for oldest in StepId::all().take(self.statuses.len()) {
            while self.statuses[oldest] != Status::Done {
                let start = self.result.order.len();
                self.fill_level(oldest);
                self.result.order[start..].sort_unstable();
                self.result.peak = self.result.peak.max(self.live_in_level as u64);
                self.level += 1;
            }
        }
        self.result
    }

    /// `oldest` is the first step in the given order that is not done.
    fn fill_level(&mut self, oldest: StepId) {
        let start = self.result.order.len();
        self.open_level();
        while self.refused.len() < REFUSALS_A_LEVEL
            && let Some(step) = self.ready.pop().map(Rank::step)
        {
            if self.statuses[step] == Status::Ready {
                self.offer(step);
            }
        }
        // Each step is offered at least once, since it may free the bytes that the others wait for.
        while let Some(step) = self.newly_ready.pop() {
            if self.statuses[step] == Status::Ready {
                self.offer(step);
            }
        }
        // The oldest step always fits into an empty level, so it is the way out of a stall.
        let is_stalled = self.result.order.len() == start
            || self.refused.iter().any(|&step| self.is_urgent(step));
        if is_stalled && self.statuses[oldest] != Status::Done {
            self.urgent_from = 0;
            self.offer(oldest);
        }
    }

    fn open_level(&mut self) {
        while let Some(step) = self.refused.pop() {
            self.make_ready(step);
        }
        while let Some(step) = self.released.pop() {
            self.make_ready(step);
            self.newly_ready.push(step);
        }
        self.live_in_level = self.live;
        while let Some(step) = self.ready.peek().map(|rank| rank.step()) {
            if self.statuses[step] == Status::Ready {
                self.urgent_from = self.problem.heights[step].saturating_sub(self.lead);
                break;
            }
            self.ready.pop();
        }
    }

    #[inline]
    fn make_ready(&mut self, step: StepId) {
        if self.statuses[step] == Status::Held {
            self.statuses[step] = Status::Ready;
            self.ready.push(self.problem.rank(step));
        }
    }

    fn is_urgent(&self, step: StepId) -> bool {
        self.problem.heights[step] >= self.urgent_from
    }

    #[inline]
    fn offer(&mut self, step: StepId) {
        if self.reserve(step) {
            self.take(step);
        } else {
            self.statuses[step] = Status::Held;
            self.refused.push(step);
        }
    }

    fn take(&mut self, step: StepId) {
        self.statuses[step] = Status::Done;
        self.result.order.push(step);
        self.result.levels.push(self.level);
        for &Successor { step: next, distance } in self.problem.successors.get(step.index()) {
            self.earliest[next] = self.earliest[next].max(self.level + distance);
            self.waits_for[next] -= 1;
            if self.waits_for[next] > 0 {
                continue;
            }
            if self.earliest[next] > self.level {
                self.released.push(next);
            } else {
                self.make_ready(next);
            }
        }
    }

    /// Counts the step's bytes into this level, if they fit.
    fn reserve(&mut self, step: StepId) -> bool {
        let demand = &self.problem.demand;
        let (mut gained, mut freed) = (0, 0);
        for id in demand.transients(step) {
            let (bytes, users_done) = (demand.bytes[id], self.users_done[id]);
            if users_done == 0 {
                gained += bytes;
            }
            if users_done + 1 == demand.user_counts[id] {
                freed += bytes;
            }
        }
        if gained > freed && !self.is_urgent(step) {
            return false;
        }
        if let Some(outlook) = &mut self.outlook
            && (self.live_in_level + gained > outlook.cap
                || !outlook.take(step, self.statuses, self.users_done))
        {
            return false;
        }
        for id in demand.transients(step) {
            self.users_done[id] += 1;
        }
        self.live_in_level += gained;
        self.live += gained - freed;
        true
    }
}
