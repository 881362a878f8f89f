//! Whether the steps that are left, in the given order, would keep to a cap on live bytes.

use std::ops::Range;

use super::Status;
use super::max_tree::MaxTree;
use crate::compile::lists::Lists;
use crate::compile::schedule::demand::Demand;
use crate::plan::StepId;

/// Takes a step out of the profile. It is far below any sum of bytes, which the limits keep under
/// 2^58.
const GONE: i64 = -(1 << 60);

/// A limit on live bytes, with [`Demand::users`], which an order with no limit does without.
#[derive(Clone, Copy)]
pub struct Cap<'p> {
    pub bytes: u64,
    pub users: &'p Lists<'p, StepId>,
}

pub(super) struct Outlook<'p> {
    users: &'p Lists<'p, StepId>,
    demand: &'p Demand<'p>,
    /// It is never below the given order's peak.
    pub cap: i64,
    /// By step that is not done: the bytes that would be live there.
    profile: MaxTree,
    /// By resource: how many of its users lie up to its last one that is not done.
    remaining: Vec<usize>,
    /// For the step in hand: what it adds to the profile, and `remaining` of its transients.
    changes: Vec<(Range<usize>, i64)>,
    remaining_after: Vec<usize>,
}

impl<'p> Outlook<'p> {
    pub fn new(demand: &'p Demand<'p>, steps: usize, cap: Cap<'p>) -> Self {
        let mut profile = MaxTree::new(steps);
        let mut remaining = Vec::with_capacity(demand.bytes.len());
        for (id, &bytes) in demand.bytes.iter().enumerate() {
            let users = cap.users.get(id);
            if let (Some(first), Some(last)) = (users.first(), users.last()) {
                profile.add(first.index()..last.index() + 1, bytes);
            }
            remaining.push(users.len());
        }
        Self {
            users: cap.users,
            demand,
            cap: profile.max().max(cap.bytes as i64),
            profile,
            remaining,
            changes: Vec::new(),
            remaining_after: Vec::new(),
        }
    }

    /// Counts `step` as done, unless the rest would then exceed the cap.
    pub fn take(&mut self, step: StepId, statuses: &[Status], users_done: &[u32]) -> bool {
        self.changes.clear();
        self.remaining_after.clear();
        for id in self.demand.transients(step) {
            let (bytes, users) = (self.demand.bytes[id], self.users.get(id.index()));
            // It is now live for all that is yet to run, and no longer only from its first user on.
            if users_done[id] == 0 {
                self.changes.push((0..users[0].index(), bytes));
            }
            // It now ends with its last user other than this step.
            let pending = &users[..self.remaining[id]];
            let is_left = |&user: &StepId| user != step && statuses[user] != Status::Done;
            let last = pending.iter().rposition(is_left);
            let end = last.map_or(0, |last| pending[last].index() + 1);
            self.changes.push((end..pending[pending.len() - 1].index() + 1, -bytes));
            self.remaining_after.push(last.map_or(0, |last| last + 1));
        }
        self.changes.push((step.index()..step.index() + 1, GONE));
        for (steps, bytes) in &self.changes {
            self.profile.add(steps.clone(), *bytes);
        }
        if self.profile.max() > self.cap {
            for (steps, bytes) in &self.changes {
                self.profile.add(steps.clone(), -bytes);
            }
            return false;
        }
        for (id, &remaining) in self.demand.transients(step).zip(&self.remaining_after) {
            self.remaining[id] = remaining;
        }
        true
    }
}
