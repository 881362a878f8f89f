//! Orders steps into as few levels as a cap on live bytes allows. A level is a set of steps with no
//! hazard among them, so one barrier point serves them all.
//!
//! This is list scheduling. Each level takes the ready steps with the longest chains behind them. A
//! step may run early only if the rest, in the given order, would still keep to the cap; so there
//! is always a way to finish.

mod max_tree;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

use max_tree::MaxTree;
use smallvec::SmallVec;

use crate::ResourceId;
use crate::compile::objects::Objects;
use crate::compile::steps::Steps;
use crate::plan::StepId;

/// The steps that a level may refuse before it stops looking, which bounds the work on wide frames.
const REFUSALS_A_LEVEL: usize = 12;

/// An order of the steps, level by level.
#[derive(Default)]
pub(super) struct Levels {
    pub order: Vec<StepId>,
    /// The level of each step of the order.
    pub levels: Vec<u32>,
}

impl Levels {
    pub fn count(&self) -> u32 {
        self.levels.last().map_or(0, |last| last + 1)
    }
}

#[derive(Clone, Default)]
struct Node {
    /// Later steps, each with the levels that must part it from this one: 0 or 1.
    successors: SmallVec<[(StepId, u32); 4]>,
    predecessors: u32,
    /// The levels that must follow it.
    height: u32,
    transients: SmallVec<[ResourceId; 6]>,
}

#[derive(Clone, Default)]
struct Transient {
    bytes: i64,
    /// In the given order.
    users: SmallVec<[StepId; 4]>,
}

pub(super) struct Problem {
    /// By step.
    nodes: Vec<Node>,
    /// By resource.
    transients: Vec<Transient>,
}

/// Those with the most levels to follow come first.
type Rank = (Reverse<u32>, StepId);

impl Problem {
    pub fn new(steps: &Steps, objects: &Objects) -> Self {
        let mut nodes = vec![Node::default(); steps.sequence.steps.len()];
        for link in steps.sequence.links.iter().rev() {
            let distance = u32::from(link.separates());
            nodes[link.from].successors.push((link.to, distance));
            nodes[link.from].height = nodes[link.from].height.max(nodes[link.to].height + distance);
            nodes[link.to].predecessors += 1;
        }
        let mut transients = vec![Transient::default(); objects.len()];
        for (number, step) in steps.sequence.iter() {
            for touch in steps.touches(step) {
                let transient = &mut transients[touch.resource];
                if let Some(bytes) = objects[touch.resource].heap_bytes()
                    && transient.users.last() != Some(&number)
                {
                    transient.bytes = bytes as i64;
                    transient.users.push(number);
                    nodes[number].transients.push(touch.resource);
                }
            }
        }
        Self { nodes, transients }
    }

    fn rank(&self, step: StepId) -> Rank {
        (Reverse(self.nodes[step].height), step)
    }

    /// The order with the fewest levels that it finds.
    pub fn solve(&self, cap: u64) -> Levels {
        let cap = cap.min(i64::MAX as u64 / 2) as i64;
        let fewest = self.nodes.iter().map(|node| node.height + 1).max().unwrap_or(0);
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

/// One pass of list scheduling.
struct Run<'p> {
    problem: &'p Problem,
    cap: i64,
    /// A step that takes memory is *urgent*, and so may run, only when it is within so many levels
    /// of holding up the frame.
    lead: u32,
    /// The least height of an urgent step in this level.
    urgent_from: u32,
    result: Levels,
    level: u32,
    /// The steps that may join this level.
    ready: BTreeSet<Rank>,
    /// The steps that this level refused, and those that become ready with the next.
    refused: Vec<StepId>,
    released: Vec<StepId>,
    /// By step: the earlier steps that are not done, and the first level that the others allow.
    waits_for: Vec<u32>,
    earliest: Vec<u32>,
    is_done: Vec<bool>,
    /// By resource: how many of its users lie up to its last one that is not done.
    remaining: Vec<usize>,
    has_started: Vec<bool>,
    /// By step that is not done: the bytes that would be live there if the rest ran in the given
    /// order.
    profile: MaxTree,
    live: i64,
    live_in_level: i64,
}

impl<'p> Run<'p> {
    fn new(problem: &'p Problem, cap: i64, lead: u32) -> Self {
        let steps = problem.nodes.len();
        let mut profile = MaxTree::new(steps);
        for Transient { bytes, users } in &problem.transients {
            if let (Some(first), Some(last)) = (users.first(), users.last()) {
                profile.add(first.index()..last.index() + 1, *bytes);
            }
        }
        let is_free = |step: &StepId| problem.nodes[*step].predecessors == 0;
        Self {
            problem,
            cap: cap.max(profile.max()),
            lead,
            urgent_from: 0,
            result: Levels::default(),
            level: 0,
            ready: BTreeSet::new(),
            refused: Vec::new(),
            released: StepId::all().take(steps).filter(is_free).collect(),
            waits_for: problem.nodes.iter().map(|node| node.predecessors).collect(),
            earliest: vec![0; steps],
            is_done: vec![false; steps],
            remaining: problem.transients.iter().map(|transient| transient.users.len()).collect(),
            has_started: vec![false; problem.transients.len()],
            profile,
            live: 0,
            live_in_level: 0,
        }
    }

    fn finish(mut self) -> Levels {
        let mut oldest = 0;
        while oldest < self.is_done.len() {
            let start = self.result.order.len();
            self.fill_level(StepId(oldest as u32));
            self.result.order[start..].sort_unstable();
            self.result.levels.resize(self.result.order.len(), self.level);
            self.level += 1;
            oldest += self.is_done[oldest..].iter().take_while(|&&is_done| is_done).count();
        }
        self.result
    }

    /// `oldest` is the first step in the given order that is not done.
    fn fill_level(&mut self, oldest: StepId) {
        let (problem, start) = (self.problem, self.result.order.len());
        let newly_ready = std::mem::take(&mut self.released);
        let waiting = self.refused.drain(..).filter(|&step| !self.is_done[step]);
        self.ready
            .extend(waiting.chain(newly_ready.iter().copied()).map(|step| problem.rank(step)));
        self.live_in_level = self.live;
        self.urgent_from =
            self.ready.first().map_or(0, |(Reverse(height), _)| height.saturating_sub(self.lead));

        while self.refused.len() < REFUSALS_A_LEVEL
            && let Some((_, step)) = self.ready.pop_first()
        {
            self.offer(step);
        }
        // Each step is offered at least once, since it may free the bytes that the others wait for.
        for step in newly_ready {
            if self.ready.remove(&problem.rank(step)) {
                self.offer(step);
            }
        }
        // The oldest step always fits into an empty level, so it is the way out of a stall.
        let is_stalled = self.result.order.len() == start
            || self.refused.iter().any(|&step| self.is_urgent(step));
        if is_stalled && !self.is_done[oldest] {
            self.ready.remove(&problem.rank(oldest));
            self.urgent_from = 0;
            self.offer(oldest);
        }
    }

    fn is_urgent(&self, step: StepId) -> bool {
        self.problem.nodes[step].height >= self.urgent_from
    }

    fn offer(&mut self, step: StepId) {
        if !self.reserve(step) {
            return self.refused.push(step);
        }
        self.is_done[step] = true;
        self.result.order.push(step);
        for &(next, distance) in &self.problem.nodes[step].successors {
            self.earliest[next] = self.earliest[next].max(self.level + distance);
            self.waits_for[next] -= 1;
            if self.waits_for[next] > 0 {
                continue;
            }
            if self.earliest[next] > self.level {
                self.released.push(next);
            } else {
                self.ready.insert(self.problem.rank(next));
            }
        }
    }

    /// Counts the step's bytes into this level, if they fit.
    fn reserve(&mut self, step: StepId) -> bool {
        // Takes a step out of the profile. It is far below any sum of bytes, which the limits keep
        // under 2^58.
        const GONE: i64 = -(1 << 60);
        let transients = &self.problem.nodes[step].transients;
        let mut changes: SmallVec<[(Range<usize>, i64); 12]> = SmallVec::new();
        let mut remaining: SmallVec<[usize; 6]> = SmallVec::new();
        let (mut gained, mut freed) = (0, 0);
        for &id in transients {
            let Transient { bytes, users } = &self.problem.transients[id];
            // It is now live for all that is yet to run, and no longer only from its first user on.
            if !self.has_started[id] {
                gained += bytes;
                changes.push((0..users[0].index(), *bytes));
            }
            // It now ends with its last user other than this step.
            let pending = &users[..self.remaining[id]];
            let last = pending.iter().rposition(|&user| user != step && !self.is_done[user]);
            let end = last.map_or(0, |last| pending[last].index() + 1);
            changes.push((end..pending[pending.len() - 1].index() + 1, -bytes));
            remaining.push(last.map_or(0, |last| last + 1));
            if last.is_none() {
                freed += bytes;
            }
        }
        if self.live_in_level + gained > self.cap || (gained > freed && !self.is_urgent(step)) {
            return false;
        }
        changes.push((step.index()..step.index() + 1, GONE));
        for (steps, bytes) in &changes {
            self.profile.add(steps.clone(), *bytes);
        }
        if self.profile.max() > self.cap {
            for (steps, bytes) in changes {
                self.profile.add(steps, -bytes);
            }
            return false;
        }
        for (&id, remaining) in transients.iter().zip(remaining) {
            self.has_started[id] = true;
            self.remaining[id] = remaining;
        }
        self.live_in_level += gained;
        self.live += gained - freed;
        true
    }
}
