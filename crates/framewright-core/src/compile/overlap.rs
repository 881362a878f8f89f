//! Orders steps into as few levels as a cap on live bytes allows. A level is a set of steps with
//! no hazard among them, so one barrier point serves them all.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use smallvec::SmallVec;

use super::lifetimes::heap_bytes;
use super::order::Order;
use super::touches::Touches;
use crate::plan::Plan;

/// The steps that a level may refuse before it stops looking, which bounds the work on wide frames.
const REFUSALS_A_LEVEL: usize = 12;

/// An order of the steps, level by level.
pub(super) struct Levels {
    pub sequence: Vec<u32>,
    /// The level of each step of the sequence.
    pub levels: Vec<u32>,
}

impl Levels {
    pub fn count(&self) -> u32 {
        self.levels.last().map_or(0, |last| last + 1)
    }
}

pub(super) struct Problem {
    /// By step: later steps, and whether they must be in a later level.
    after: Vec<SmallVec<[(u32, bool); 4]>>,
    waits_for: Vec<u32>,
    /// By step: the levels that must follow it.
    height: Vec<u32>,
    /// By step: its transients.
    uses: Vec<SmallVec<[u32; 6]>>,
    /// By resource: its bytes, and its steps in the given order.
    users: Vec<(i64, SmallVec<[u32; 4]>)>,
}

impl Problem {
    pub fn new(plan: &Plan, touches: &Touches, order: &Order) -> Self {
        let steps = plan.steps.len();
        let mut problem = Self {
            after: vec![SmallVec::new(); steps],
            waits_for: vec![0; steps],
            height: vec![0; steps],
            uses: vec![SmallVec::new(); steps],
            users: vec![(0, SmallVec::new()); plan.resources.len()],
        };
        for link in order.links.iter().rev() {
            let (from, to) = (link.from as usize, link.to as usize);
            problem.after[from].push((link.to, link.separates()));
            problem.waits_for[to] += 1;
            problem.height[from] =
                problem.height[from].max(problem.height[to] + u32::from(link.separates()));
        }
        for step in 0..steps {
            for touch in touches.of(step) {
                let (bytes, users) = &mut problem.users[touch.resource.index()];
                if let Some(size) = heap_bytes(&plan.resources[touch.resource.index()])
                    && users.last() != Some(&(step as u32))
                {
                    *bytes = size as i64;
                    users.push(step as u32);
                    problem.uses[step].push(touch.resource.0);
                }
            }
        }
        problem
    }

    fn rank(&self, step: u32) -> (Reverse<u32>, u32) {
        (Reverse(self.height[step as usize]), step)
    }

    /// The order with the fewest levels that it finds.
    pub fn solve(&self, cap: u64) -> Levels {
        let cap = cap.min(i64::MAX as u64 / 2) as i64;
        let fewest = self.height.iter().max().map_or(0, |height| height + 1);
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

/// One pass of list scheduling. A step may run early only if the rest, in the given order, would
/// still keep to the cap; so there is always a way to finish.
struct Run<'p> {
    problem: &'p Problem,
    cap: i64,
    /// A step that takes memory runs only when it is within so many levels of holding up the frame.
    lead: u32,
    order: Levels,
    level: u32,
    /// The steps that may join this level, those with the most levels to follow first.
    ready: BTreeSet<(Reverse<u32>, u32)>,
    /// The steps that this level refused, and those that become ready with the next.
    refused: Vec<u32>,
    released: Vec<u32>,
    /// By step: the earlier steps that are not done, and the first level that the others allow.
    waits_for: Vec<u32>,
    earliest: Vec<u32>,
    done: Vec<bool>,
    /// By resource: how many of its users lie up to its last one that is not done.
    remaining: Vec<usize>,
    started: Vec<bool>,
    /// By step that is not done: the bytes that would be live there.
    profile: MaxTree,
    live: i64,
    live_in_level: i64,
}

impl<'p> Run<'p> {
    fn new(problem: &'p Problem, cap: i64, lead: u32) -> Self {
        let mut profile = MaxTree::new(problem.height.len());
        for (bytes, users) in &problem.users {
            if let (Some(&first), Some(&last)) = (users.first(), users.last()) {
                profile.add(first as usize, last as usize + 1, *bytes);
            }
        }
        Self {
            problem,
            cap: cap.max(profile.max()),
            lead,
            order: Levels { sequence: Vec::new(), levels: Vec::new() },
            level: 0,
            ready: BTreeSet::new(),
            refused: Vec::new(),
            released: (0..)
                .zip(&problem.waits_for)
                .filter(|step| *step.1 == 0)
                .map(|step| step.0)
                .collect(),
            waits_for: problem.waits_for.clone(),
            earliest: vec![0; problem.height.len()],
            done: vec![false; problem.height.len()],
            remaining: problem.users.iter().map(|(_, users)| users.len()).collect(),
            started: vec![false; problem.users.len()],
            profile,
            live: 0,
            live_in_level: 0,
        }
    }

    fn finish(mut self) -> Levels {
        let mut oldest = 0;
        while oldest < self.done.len() {
            let start = self.order.sequence.len();
            self.fill_level(oldest as u32);
            self.order.sequence[start..].sort_unstable();
            self.order.levels.resize(self.order.sequence.len(), self.level);
            self.level += 1;
            oldest += self.done[oldest..].iter().take_while(|&&done| done).count();
        }
        self.order
    }

    /// `oldest` is the first step in the given order that is not done.
    fn fill_level(&mut self, oldest: u32) {
        let (problem, start) = (self.problem, self.order.sequence.len());
        let newly_ready = std::mem::take(&mut self.released);
        let waiting = self.refused.drain(..).filter(|&step| !self.done[step as usize]);
        self.ready
            .extend(waiting.chain(newly_ready.iter().copied()).map(|step| problem.rank(step)));
        self.live_in_level = self.live;

        let urgent_from =
            self.ready.first().map_or(0, |(Reverse(height), _)| height.saturating_sub(self.lead));
        let is_urgent = |step: u32| problem.height[step as usize] >= urgent_from;
        while self.refused.len() < REFUSALS_A_LEVEL
            && let Some((_, step)) = self.ready.pop_first()
        {
            self.offer(step, is_urgent(step));
        }
        // Each step is offered at least once, since it may free the bytes that the others wait for.
        for step in newly_ready {
            if self.ready.remove(&problem.rank(step)) {
                self.offer(step, is_urgent(step));
            }
        }
        // The oldest step always fits into an empty level.
        let stalled =
            self.order.sequence.len() == start || self.refused.iter().any(|&step| is_urgent(step));
        if stalled && !self.done[oldest as usize] {
            self.ready.remove(&problem.rank(oldest));
            self.offer(oldest, true);
        }
    }

    fn offer(&mut self, step: u32, urgent: bool) {
        if !self.reserve(step, urgent) {
            return self.refused.push(step);
        }
        self.done[step as usize] = true;
        self.order.sequence.push(step);
        for &(next, separated) in &self.problem.after[step as usize] {
            let (earliest, waits_for) =
                (&mut self.earliest[next as usize], &mut self.waits_for[next as usize]);
            *earliest = (self.level + u32::from(separated)).max(*earliest);
            *waits_for -= 1;
            match waits_for {
                0 if *earliest > self.level => self.released.push(next),
                0 => _ = self.ready.insert(self.problem.rank(next)),
                _ => {}
            }
        }
    }

    /// Counts the step's bytes into this level, if they fit.
    fn reserve(&mut self, step: u32, urgent: bool) -> bool {
        // Far below any sum of bytes, which the limits keep under 2^58.
        const GONE: i64 = -(1 << 60);
        let mut changes: SmallVec<[(usize, usize, i64); 12]> = SmallVec::new();
        let mut remaining: SmallVec<[usize; 6]> = SmallVec::new();
        let (mut gained, mut freed) = (0, 0);
        for &resource in &self.problem.uses[step as usize] {
            let (bytes, users) = &self.problem.users[resource as usize];
            if !self.started[resource as usize] {
                gained += bytes;
                changes.push((0, users[0] as usize, *bytes));
            }
            let pending = &users[..self.remaining[resource as usize]];
            let last = pending.iter().rposition(|&user| user != step && !self.done[user as usize]);
            let end = last.map_or(0, |last| pending[last] as usize + 1);
            changes.push((end, pending[pending.len() - 1] as usize + 1, -bytes));
            remaining.push(last.map_or(0, |last| last + 1));
            freed += if last.is_none() { *bytes } else { 0 };
        }
        if self.live_in_level + gained > self.cap || (!urgent && gained > freed) {
            return false;
        }
        changes.push((step as usize, step as usize + 1, GONE));
        changes.iter().for_each(|&(start, end, bytes)| self.profile.add(start, end, bytes));
        if self.profile.max() > self.cap {
            changes.iter().for_each(|&(start, end, bytes)| self.profile.add(start, end, -bytes));
            return false;
        }
        for (&resource, remaining) in self.problem.uses[step as usize].iter().zip(remaining) {
            (self.started[resource as usize], self.remaining[resource as usize]) =
                (true, remaining);
        }
        self.live_in_level += gained;
        self.live += gained - freed;
        true
    }
}

/// Numbers that can be added to by range, and give their greatest.
struct MaxTree {
    /// Each node's sum of differences between neighbours, and its greatest prefix sum.
    nodes: Vec<(i64, i64)>,
}

impl MaxTree {
    fn new(length: usize) -> Self {
        Self { nodes: vec![(0, 0); (length + 1).next_power_of_two() * 2] }
    }

    fn add(&mut self, start: usize, end: usize, amount: i64) {
        for (index, amount) in [(start, amount), (end, -amount)].into_iter().filter(|_| start < end)
        {
            let mut node = self.nodes.len() / 2 + index;
            self.nodes[node] = (self.nodes[node].0 + amount, self.nodes[node].0 + amount);
            while node > 1 {
                node /= 2;
                let (left, right) = (self.nodes[2 * node], self.nodes[2 * node + 1]);
                self.nodes[node] = (left.0 + right.0, left.1.max(left.0 + right.1));
            }
        }
    }

    fn max(&self) -> i64 {
        self.nodes[1].1
    }
}
