//! Each queue's sequence of steps and gaps, the waits between queues, and the drafted barriers.
//!
//! Gap `n` lies before the queue's step `n`. It holds, in order: tail barriers, a signal, waits,
//! early barriers and main barriers. An interlude is a step with no work, which opens another gap.

use smallvec::SmallVec;

use super::Site;
use super::draft::{Call, Draft};
use crate::plan::{Hazard, Plan};
use crate::{PassId, PerQueue, Queue, ResourceId, Stages};

/// For each queue, one more than the last gap whose signal is known to have happened.
type Clock = PerQueue<u32>;

#[derive(Clone, Default)]
pub(super) struct Gap {
    /// The step before this gap, unless that is an interlude.
    pub step_before: Option<u32>,
    /// How many steps and interludes, on all queues, had been passed when this gap opened.
    pub rank: u32,
    pass_before: Option<PassId>,
    /// What the signal in this gap knows.
    clock: Clock,
    /// The gap on each other queue whose signal is awaited here.
    pub waits: PerQueue<Option<u32>>,
}

#[derive(Default)]
pub(super) struct Lane {
    pub gaps: Vec<Gap>,
    /// Gated resources with their stages, by the gap in which they are awaited; `None` is before
    /// all.
    pub gates: SmallVec<[(Option<u32>, ResourceId, Stages); 1]>,
    /// The gap that holds the heap entries.
    pub heap_entry: Option<u32>,
    clock: Clock,
    /// The last gap that waits for another queue.
    pub last_wait: Option<u32>,
    /// The last gap with a barrier, unless barriers must stay where they are needed.
    last_point: Option<u32>,
}

impl Lane {
    pub fn gates_at(&self, gap: Option<u32>) -> impl Iterator<Item = (ResourceId, Stages)> {
        self.gates.iter().filter(move |gate| gate.0 == gap).map(|gate| (gate.1, gate.2))
    }

    /// Whether a semaphore is awaited in this gap.
    #[inline]
    pub fn waits_in(&self, gap: u32) -> bool {
        self.gaps[gap as usize].waits.0.iter().any(Option::is_some)
            || self.gates_at(Some(gap)).next().is_some()
    }
}

pub(super) struct Lanes {
    pub lanes: PerQueue<Lane>,
    pub drafts: Vec<Draft>,
    /// Drafts from here on are of the current touch.
    merge_from: usize,
    rank: u32,
    hoist: bool,
    split: bool,
}

impl Lanes {
    pub fn new(plan: &Plan, expected_drafts: usize) -> Self {
        let mut lanes =
            PerQueue::from_fn(|_| Lane { gaps: vec![Gap::default()], ..Lane::default() });
        lanes[Queue::Graphics].gaps.reserve(plan.steps.len());
        let hoist = !plan.options.full_barriers;
        let split = hoist && plan.options.split_barriers;
        Self {
            lanes,
            drafts: Vec::with_capacity(expected_drafts),
            merge_from: 0,
            rank: 0,
            hoist,
            split,
        }
    }

    pub fn current_gap(&self, queue: Queue) -> u32 {
        self.lanes[queue].gaps.len() as u32 - 1
    }

    pub fn pass_before(&self, queue: Queue, gap: u32) -> Option<PassId> {
        self.lanes[queue].gaps[gap as usize].pass_before
    }

    #[inline]
    pub fn advance(&mut self, queue: Queue, step_before: Option<u32>, pass_before: Option<PassId>) {
        let lane = &mut self.lanes[queue];
        self.rank += 1;
        lane.gaps.push(Gap {
            step_before,
            rank: self.rank,
            pass_before,
            clock: lane.clock,
            waits: PerQueue::default(),
        });
    }

    /// Whether semaphores already put `queue`'s next step behind all that `of` does before `gap`.
    pub fn has_waited(&self, queue: Queue, of: Queue, gap: u32) -> bool {
        self.lanes[queue].clock[of] > gap
    }

    pub fn last_wait(&self, queue: Queue) -> u32 {
        self.lanes[queue].last_wait.unwrap_or(0)
    }

    /// Puts `site` behind all that `other` does before `gap`, unless it already is.
    pub fn wait(&mut self, site: Site, other: Queue, gap: u32) {
        if self.has_waited(site.queue, other, gap) {
            return;
        }
        let mut known = self.lanes[other].gaps[gap as usize].clock;
        known[other] = gap + 1;
        let lane = &mut self.lanes[site.queue];
        lane.clock = PerQueue::from_fn(|queue| lane.clock[queue].max(known[queue]));
        lane.last_wait = Some(site.gap);
        let waits = &mut lane.gaps[site.gap as usize].waits;
        *waits = PerQueue::from_fn(|queue| waits[queue].filter(|&awaited| awaited >= known[queue]));
        waits[other] = Some(gap);
    }

    pub fn wait_for_all_so_far(&mut self, site: Site, other: Queue) {
        if self.current_gap(other) > 0 {
            self.wait(site, other, self.current_gap(other));
        }
    }

    pub fn start_merging(&mut self) {
        self.merge_from = self.drafts.len();
    }

    /// Adds drafts for some cells, or extends those of the cells just before. A release and its
    /// acquire go in together, since their ranges must match. Gives the index of the last.
    pub fn push<const N: usize>(&mut self, drafts: [Draft; N]) -> u32 {
        self.drafts.extend(drafts);
        self.finish::<N>()
    }

    /// The rest of [`Lanes::push`], for the last `N` drafts, if they were added and completed in
    /// place.
    #[inline(always)]
    pub fn finish<const N: usize>(&mut self) -> u32 {
        if self.drafts.len() >= self.merge_from + 2 * N {
            self.join_last(N);
        }
        self.drafts.len() as u32 - 1
    }

    #[cold]
    fn join_last(&mut self, count: usize) {
        let first_new = self.drafts.len() - count;
        let (earlier, new) = self.drafts[first_new - count..].split_at_mut(count);
        if new.iter().zip(&*earlier).all(|(next, earlier)| next.continues(earlier)) {
            earlier.iter_mut().zip(new).for_each(|(earlier, next)| earlier.absorb(next));
            self.drafts.truncate(first_new);
        }
    }

    /// The gap whose signal is the first to follow both a barrier's transition and the write before
    /// it.
    pub fn signal_after(&mut self, draft: u32) -> u32 {
        let draft = &mut self.drafts[draft as usize];
        let gated = self.lanes[draft.queue].gates.iter().any(|gate| gate.0 == Some(draft.earliest));
        if draft.call == Call::Tail {
            draft.gap
        } else if draft.bound || gated || draft.call == Call::Split {
            draft.gap + 1
        } else {
            // Done straight after the write, a transition holds up neither reader.
            if draft.layouts[0] != draft.layouts[1] {
                (draft.gap, draft.call) = (draft.earliest, Call::Tail);
            }
            draft.earliest
        }
    }

    /// Places the drafts from `first` on, which `site` needs, and gives the gap that they went to.
    pub fn settle(&mut self, site: Site, first: usize) -> u32 {
        let lane = &mut self.lanes[site.queue];
        let own = |draft: &&mut Draft| {
            draft.queue == site.queue && matches!(draft.call, Call::Early | Call::Main)
        };
        let drafts = &mut self.drafts[first..];
        if self.split {
            drafts
                .iter_mut()
                .filter(|draft| draft.can_split(site))
                .for_each(|draft| draft.call = Call::Split);
        }
        // One more than the first gap that suits them all.
        let mut suited = 0;
        for draft in drafts.iter_mut().filter(own) {
            if draft.hazard != Hazard::HeapEntry || lane.heap_entry.is_none() {
                suited = suited.max(draft.earliest + 1);
            }
        }
        let last_point = lane.last_point;
        let gap = last_point.filter(|&point| point + 1 >= suited).unwrap_or(site.gap);
        for draft in drafts.iter_mut().filter(own) {
            draft.gap = gap;
            if draft.hazard == Hazard::HeapEntry {
                draft.gap = *lane.heap_entry.get_or_insert(gap);
            } else if draft.hazard == Hazard::HandOffFlush
                && let Some(point) =
                    last_point.filter(|point| (draft.earliest..gap).contains(point))
            {
                // At a point of its own, a flush needs no second call.
                (draft.gap, draft.call) = (point, Call::Main);
            }
        }
        if suited > 0 && self.hoist {
            lane.last_point = Some(gap);
        }
        gap
    }
}
