//! Orders steps into as few levels as a cap on live bytes allows. A level is a set of steps with
//! no hazard among them, so one barrier point serves them all.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use smallvec::SmallVec;

use super::order::Order;
use super::touches::Touches;
use crate::Life;
use crate::plan::Plan;

/// The ready steps that one level considers, which bounds the work on very wide frames.
const REFUSALS_A_LEVEL: usize = 64;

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
            problem.height[from] = problem.height[from].max(problem.height[to] + u32::from(link.separates()));
        }
        for step in 0..steps {
            for touch in touches.of(step) {
                let (resource, (bytes, users)) =
                    (&plan.resources[touch.resource.index()], &mut problem.users[touch.resource.index()]);
                let in_heap = resource.object.life == Life::Transient && !resource.object.traits.lazy;
                if in_heap && users.last() != Some(&(step as u32)) {
                    *bytes = resource.needs.map_or(0, |needs| needs.size as i64);
                    users.push(step as u32);
                    problem.uses[step].push(touch.resource.0);
                }
            }
        }
        problem
    }

    /// The best order found, and its number of levels.
    pub fn solve(&self, cap: u64) -> (Vec<u32>, u32) {
        let cap = cap.min(i64::MAX as u64 / 2) as i64;
        let fewest = self.height.iter().max().map_or(0, |height| height + 1);
        let mut best = (Vec::new(), u32::MAX);
        for lead in [0, 1, 2, 4, 8, u32::MAX] {
            best = std::cmp::min_by_key(best, Run::new(self, cap).finish(lead), |outcome| outcome.1);
            if best.1 == fewest {
                break;
            }
        }
        best
    }
}

/// One pass of list scheduling. A step may run early only if the rest, in the given order, would
/// still keep to the cap; so there is always a way to finish.
struct Run<'p> {
    problem: &'p Problem,
    cap: i64,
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
    fn new(problem: &'p Problem, cap: i64) -> Self {
        let mut profile = MaxTree::new(problem.height.len());
        for (bytes, users) in &problem.users {
            if let (Some(&first), Some(&last)) = (users.first(), users.last()) {
                profile.add(first as usize, last as usize + 1, *bytes);
            }
        }
        Self {
            problem,
            cap: cap.max(profile.max()),
            done: vec![false; problem.height.len()],
            remaining: problem.users.iter().map(|(_, users)| users.len()).collect(),
            started: vec![false; problem.users.len()],
            profile,
            live: 0,
            live_in_level: 0,
        }
    }

    /// A step runs if it is within `lead` levels of holding up the frame, or costs no memory.
    fn finish(mut self, lead: u32) -> (Vec<u32>, u32) {
        let Problem { after, height, .. } = self.problem;
        let mut waits_for = self.problem.waits_for.clone();
        let mut earliest = vec![0; height.len()];
        let key = |step: u32| (Reverse(height[step as usize]), step);
        let mut ready: BTreeSet<_> =
            (0..height.len() as u32).filter(|&s| waits_for[s as usize] == 0).map(key).collect();
        let (mut sequence, mut level, mut oldest, mut put_off) = (Vec::with_capacity(height.len()), 0, 0, Vec::new());
        while let Some(&(Reverse(tallest), _)) = ready.first() {
            let (start, mut refusals, mut stalled) = (sequence.len(), 0, false);
            self.live_in_level = self.live;
            while self.done[oldest] {
                oldest += 1;
            }
            let mut oldest_tried = false;
            loop {
                let step = match ready.first() {
                    Some(&(_, step)) if refusals < REFUSALS_A_LEVEL => step,
                    // The first step in the given order always fits into an empty level.
                    _ if (stalled || sequence.len() == start) && !self.done[oldest] && !oldest_tried => {
                        oldest_tried = true;
                        oldest as u32
                    }
                    _ => break,
                };
                ready.remove(&key(step));
                let urgent = oldest_tried || height[step as usize].saturating_add(lead) >= tallest;
                if !self.take(step, urgent) {
                    stalled |= urgent;
                    refusals += 1;
                    put_off.push(step);
                    continue;
                }
                sequence.push(step);
                for &(next, separated) in &after[step as usize] {
                    earliest[next as usize] = earliest[next as usize].max(level + u32::from(separated));
                    waits_for[next as usize] -= 1;
                    match waits_for[next as usize] {
                        0 if earliest[next as usize] > level => put_off.push(next),
                        0 => drop(ready.insert(key(next))),
                        _ => {}
                    }
                }
            }
            sequence[start..].sort_unstable();
            ready.extend(put_off.drain(..).filter(|&step| !self.done[step as usize]).map(key));
            level += 1;
        }
        (sequence, level)
    }

    fn take(&mut self, step: u32, urgent: bool) -> bool {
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
            (self.started[resource as usize], self.remaining[resource as usize]) = (true, remaining);
        }
        self.done[step as usize] = true;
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
        for (index, amount) in [(start, amount), (end, -amount)].into_iter().filter(|_| start < end) {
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
