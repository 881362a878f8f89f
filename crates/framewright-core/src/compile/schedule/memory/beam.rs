//! A beam search for an order that keeps the live bytes under a cap.
//!
//! What is live after some steps depends only on which they are, and not on their order. So the
//! search extends a few sets of steps by one step at a time, and keeps those of the results that
//! leave the fewest bytes live. Seen backwards, a transient is taken by its last user and freed by
//! its first, so one search serves both directions.

use crate::ResourceId;
use crate::compile::lists::Lists;
use crate::compile::objects::Objects;
use crate::compile::schedule::demand::Demand;
use crate::compile::scratch::Scratch;
use crate::compile::steps::Sequence;
use crate::plan::StepId;

/// The most sets that are kept. In a frame of more than `FULL_WIDTH_STEPS` they are fewer, so that
/// the time stays about linear. The next two limits are for the same reason.
const WIDTH: usize = 32;
const FULL_WIDTH_STEPS: usize = 2048;
/// A set is extended only by so many steps: those that became ready last.
const CHOICES: usize = 64;
/// A transient with more users than this counts as live throughout.
const USERS: u32 = 256;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Forward,
    Backward,
}

pub(super) struct Found {
    pub order: Vec<StepId>,
    /// The most bytes that are live at one step, of the transients that [count](Beam::counts).
    pub peak: i64,
}

pub(super) struct Beam<'a> {
    objects: &'a Objects,
    demand: &'a Demand<'a>,
    direction: Direction,
    /// By resource.
    users: Lists<'a, StepId>,
    /// By step: those that the search must take before it, and those that wait for it.
    before: Lists<'a, StepId>,
    after: Lists<'a, StepId>,
    /// By step: a random number. Those of its steps add up to a set's key.
    keys: Vec<u64>,
}

/// Steps that a legal order can begin with.
#[derive(Default)]
struct Set {
    /// A bit for each step.
    members: Vec<u64>,
    /// The steps that may follow, the newest last.
    ready: Vec<StepId>,
    score: Score,
    /// Its last step's place in the list of [`Taken`].
    last: Option<u32>,
}

/// The least is the best.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Score {
    live: i64,
    key: u64,
    peak: i64,
}

/// One of the present sets, with one more step.
#[derive(Clone, Copy)]
struct Extension {
    score: Score,
    set: usize,
    /// The step's place in [`Set::ready`].
    choice: usize,
}

/// A step that was added to a set, with the place of the one before.
struct Taken {
    step: StepId,
    earlier: Option<u32>,
}

impl Set {
    #[inline]
    fn has(&self, step: StepId) -> bool {
        self.members[step.index() / 64] >> (step.index() % 64) & 1 == 1
    }
}

impl<'a> Beam<'a> {
    pub fn new(
        scratch: Scratch<'a>,
        sequence: &Sequence,
        objects: &'a Objects,
        demand: &'a Demand<'a>,
        direction: Direction,
    ) -> Self {
        let steps = sequence.steps.len();
        let mut pairs: Vec<_> = sequence.links.iter().map(|link| (link.from, link.to)).collect();
        pairs.sort_unstable();
        pairs.dedup();
        let mut before =
            Lists::grouped(scratch, steps, pairs.iter().map(|&(from, to)| (to.index(), from)));
        let mut after =
            Lists::grouped(scratch, steps, pairs.iter().map(|&(from, to)| (from.index(), to)));
        if direction == Direction::Backward {
            std::mem::swap(&mut before, &mut after);
        }
        let mut random = fastrand::Rng::with_seed(0);
        let keys = (0..steps).map(|_| random.u64(..)).collect();
        Self { objects, demand, direction, users: demand.users(scratch), before, after, keys }
    }

    /// Whether the order has a say in when a resource is live.
    #[inline]
    pub fn counts(objects: &Objects, demand: &Demand, id: ResourceId) -> bool {
        !objects[id].description.traits.never_alias && demand.user_counts[id] <= USERS
    }

    /// An order whose peak is at most `cap`, if it finds one.
    pub fn search(&self, cap: i64) -> Option<Found> {
        let steps = self.keys.len();
        let width = (WIDTH * FULL_WIDTH_STEPS / steps.max(1)).clamp(1, WIDTH);
        let mut sets = vec![self.empty_set()];
        let mut next_sets: Vec<Set> = Vec::new();
        let mut extensions = Vec::new();
        let mut taken = Vec::new();
        for _ in 0..steps {
            extensions.clear();
            for (place, set) in sets.iter().enumerate() {
                self.add_extensions(set, place, cap, &mut extensions);
            }
            // Of the ways to one set, that with the lowest peak stays. Should two sets have one
            // key, the search merely misses one of them.
            extensions.sort_by_key(|extension| extension.score);
            extensions.dedup_by_key(|extension| extension.score.key);
            extensions.truncate(width);
            if extensions.is_empty() {
                return None;
            }

            extensions.sort_by_key(|extension| extension.set);
            next_sets.resize_with(extensions.len(), Set::default);
            for (place, (extension, next)) in extensions.iter().zip(&mut next_sets).enumerate() {
                let set = &mut sets[extension.set];
                // A set's last extension can have its lists, which spares long frames the copy.
                if extensions.get(place + 1).is_none_or(|other| other.set != extension.set) {
                    std::mem::swap(next, set);
                } else {
                    next.members.clone_from(&set.members);
                    next.ready.clone_from(&set.ready);
                    next.last = set.last;
                }
                next.score = extension.score;
                self.take(next, extension.choice, &mut taken);
            }
            std::mem::swap(&mut sets, &mut next_sets);
        }
        Some(self.trace_back(&sets[0], &taken))
    }

    fn empty_set(&self) -> Set {
        let steps = self.keys.len();
        let is_ready = |step: &StepId| self.before.get(step.index()).is_empty();
        let mut ready: Vec<_> = StepId::all().take(steps).filter(is_ready).collect();
        if self.direction == Direction::Forward {
            ready.reverse();
        }
        Set { members: vec![0; steps.div_ceil(64)], ready, ..Set::default() }
    }

    fn add_extensions(&self, set: &Set, place: usize, cap: i64, extensions: &mut Vec<Extension>) {
        let first = extensions.len();
        for (choice, &step) in set.ready.iter().enumerate().rev().take(CHOICES) {
            let (takes, frees) = self.bytes_taken_and_freed(set, step);
            let live_meanwhile = set.score.live + takes;
            if live_meanwhile > cap {
                continue;
            }
            let score = Score {
                live: live_meanwhile - frees,
                key: set.score.key.wrapping_add(self.keys[step]),
                peak: set.score.peak.max(live_meanwhile),
            };
            // No order gains by putting off a step that raises neither the peak nor what is live.
            let costs_nothing = takes <= frees && score.peak == set.score.peak;
            if costs_nothing {
                extensions.truncate(first);
            }
            extensions.push(Extension { score, set: place, choice });
            if costs_nothing {
                break;
            }
        }
    }

    #[inline]
    fn bytes_taken_and_freed(&self, set: &Set, step: StepId) -> (i64, i64) {
        let (mut takes, mut frees) = (0, 0);
        for id in self.demand.transients(step) {
            if !Self::counts(self.objects, self.demand, id) {
                continue;
            }
            let users = self.users.get(id.index());
            if !users.iter().any(|&user| set.has(user)) {
                takes += self.demand.bytes[id];
            }
            if users.iter().all(|&user| user == step || set.has(user)) {
                frees += self.demand.bytes[id];
            }
        }
        (takes, frees)
    }

    fn take(&self, set: &mut Set, choice: usize, taken: &mut Vec<Taken>) {
        let step = set.ready.remove(choice);
        set.members[step.index() / 64] |= 1 << (step.index() % 64);
        taken.push(Taken { step, earlier: set.last });
        set.last = Some(taken.len() as u32 - 1);
        for &next in self.after.get(step.index()) {
            // Steps are mostly taken in or against declared order, so one of the ends is missing.
            let before = self.before.get(next.index());
            if set.has(before[before.len() - 1]) && before.iter().all(|&other| set.has(other)) {
                set.ready.push(next);
            }
        }
    }

    fn trace_back(&self, full: &Set, taken: &[Taken]) -> Found {
        let mut order = Vec::with_capacity(self.keys.len());
        let mut next = full.last;
        while let Some(place) = next {
            order.push(taken[place as usize].step);
            next = taken[place as usize].earlier;
        }
        if self.direction == Direction::Forward {
            order.reverse();
        }
        Found { order, peak: full.score.peak }
    }
}
