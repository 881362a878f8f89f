//! Each queue's *lane*: its steps and the gaps between them, with the waits and drafts in those.
//!
//! Gap `n` lies before the queue's step `n`. It holds, in order: tail barriers, a signal, waits,
//! early barriers and main barriers.

use smallvec::SmallVec;

use super::Site;
use super::draft::{Call, Draft, DraftId};
use crate::compile::Input;
use crate::compile::clock::Clock;
use crate::compile::scratch::List;
use crate::compile::steps::Sequence;
use crate::plan::{Hazard, StepId};
use crate::push_made::PushMade;
use crate::{PassId, PerQueue, Queue, ResourceId, Stages, index_types};

index_types! {
    /// A gap's place on its own queue.
    pub GapId,
}

impl GapId {
    /// Before the queue's first step, and after all that earlier frames did there.
    pub const FIRST: Self = Self(0);

    #[inline]
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

#[derive(Clone, Default)]
pub(super) struct Gap {
    /// The step before this gap, unless that is an empty one.
    pub step_before: Option<StepId>,
    /// How many steps, on all queues and empty ones too, had been passed when this gap opened.
    pub rank: u32,
    pass_before: Option<PassId>,
    /// The signals that are known to have happened before the signal in this gap.
    clock: Clock,
    /// The gap on each other queue whose signal is awaited here.
    pub waits: PerQueue<Option<GapId>>,
}

/// A wait for the semaphore of a resource: a swapchain's acquire, or one of the engine's.
#[derive(Clone, Copy)]
pub(super) struct Gate {
    /// `None` is before all gaps.
    pub gap: Option<GapId>,
    pub resource: ResourceId,
    /// The stages that it holds back.
    pub stages: Stages,
}

pub(super) struct Lane<'a> {
    pub gaps: List<'a, Gap>,
    pub gates: SmallVec<[Gate; 1]>,
    /// The gap that holds the heap entries.
    pub heap_entry: Option<GapId>,
    /// The signals that the next step is known to follow.
    clock: Clock,
    /// The last gap that waits for another queue.
    pub last_wait: Option<GapId>,
    /// The last gap with a barrier, unless barriers must stay where they are needed.
    last_point: Option<GapId>,
}

impl Lane<'_> {
    pub fn gates_at(&self, gap: Option<GapId>) -> impl Iterator<Item = (ResourceId, Stages)> {
        self.gates
            .iter()
            .filter(move |gate| gate.gap == gap)
            .map(|gate| (gate.resource, gate.stages))
    }

    /// Whether a semaphore is awaited in this gap.
    #[inline]
    pub fn waits_in(&self, gap: GapId) -> bool {
        (self.last_wait.is_some() && self.gaps[gap].waits.0.iter().any(Option::is_some))
            || self.gates.iter().any(|gate| gate.gap == Some(gap))
    }
}

pub(super) struct Lanes<'a> {
    pub lanes: PerQueue<Lane<'a>>,
    pub drafts: List<'a, Draft>,
    /// Drafts from here on are of the present touch, and may be joined.
    joinable_from: usize,
    steps_passed: u32,
    /// Barriers may move back to an earlier point.
    hoists: bool,
    /// Barriers may become events.
    splits: bool,
}

impl<'a> Lanes<'a> {
    pub fn new(input: Input<'a>, sequence: &Sequence) -> Self {
        let lanes = PerQueue::from_fn(|queue| {
            let mut gaps = input.scratch.list(match queue {
                Queue::Graphics => sequence.steps.len() + 1,
                _ => 1,
            });
            gaps.push(Gap::default());
            Lane {
                gaps,
                gates: SmallVec::new(),
                heap_entry: None,
                clock: Clock::default(),
                last_wait: None,
                last_point: None,
            }
        });
        let hoists = !input.options.full_barriers;
        Self {
            lanes,
            drafts: input.scratch.list(input.graph.uses().len() + input.graph.resources().len()),
            joinable_from: 0,
            steps_passed: 0,
            hoists,
            splits: hoists && input.options.split_barriers,
        }
    }

    /// The gap after all of the queue's steps so far.
    #[inline]
    pub fn current_gap(&self, queue: Queue) -> GapId {
        GapId(self.lanes[queue].gaps.len() as u32 - 1)
    }

    #[inline]
    pub fn next_step_on(&self, queue: Queue) -> Site {
        let before = self.current_gap(queue);
        Site { queue, before, after: before.next() }
    }

    #[inline]
    pub fn next_draft(&self) -> DraftId {
        DraftId(self.drafts.len() as u32)
    }

    #[inline]
    pub fn pass_before(&self, queue: Queue, gap: GapId) -> Option<PassId> {
        self.lanes[queue].gaps[gap].pass_before
    }

    /// Opens the gap after a step.
    #[inline]
    pub fn advance(
        &mut self,
        queue: Queue,
        step_before: Option<StepId>,
        pass_before: Option<PassId>,
    ) {
        self.steps_passed += 1;
        let lane = &mut self.lanes[queue];
        let (rank, clock, waits) = (self.steps_passed, lane.clock, PerQueue::default());
        lane.gaps.push_made(|| Gap { step_before, rank, pass_before, clock, waits });
    }

    /// Whether semaphores already put `queue`'s next step behind all that `of` does before `gap`.
    /// That may hold for `queue` itself, by way of another. A semaphore also makes all writes
    /// before its signal available, and visible after its wait.
    #[inline]
    pub fn has_waited(&self, queue: Queue, of: Queue, gap: GapId) -> bool {
        self.lanes[queue].clock.knows(of, gap.0)
    }

    pub fn last_wait(&self, queue: Queue) -> GapId {
        self.lanes[queue].last_wait.unwrap_or(GapId::FIRST)
    }

    /// Puts `site` behind all that `other` does before `gap`, unless it already is.
    pub fn wait(&mut self, site: Site, other: Queue, gap: GapId) {
        if self.has_waited(site.queue, other, gap) {
            return;
        }
        let mut learned = self.lanes[other].gaps[gap].clock;
        learned.learn(other, gap.0);
        let lane = &mut self.lanes[site.queue];
        lane.clock = lane.clock.union(&learned);
        lane.last_wait = Some(site.before);
        // Drop the waits in this gap that the new one implies.
        let waits = &mut lane.gaps[site.before].waits;
        for queue in Queue::ALL {
            waits[queue].take_if(|awaited| learned.knows(queue, awaited.0));
        }
        waits[other] = Some(gap);
    }

    /// Lets the drafts that follow be joined with one another, and with none before.
    #[inline]
    pub fn start_joining(&mut self) {
        self.joinable_from = self.drafts.len();
    }

    /// Adds a draft for some cells, or extends that of the cells just before.
    #[inline(always)]
    pub fn push(&mut self, draft: Draft) -> DraftId {
        self.drafts.push_made(|| draft);
        if self.drafts.len() >= self.joinable_from + 2 {
            self.join_last(1);
        }
        DraftId(self.drafts.len() as u32 - 1)
    }

    /// The same for a release and its acquire, whose ranges must match. Gives the acquire.
    pub fn push_transfer(&mut self, release: Draft, acquire: Draft) -> DraftId {
        self.drafts.extend([release, acquire]);
        if self.drafts.len() >= self.joinable_from + 4 {
            self.join_last(2);
        }
        DraftId(self.drafts.len() as u32 - 1)
    }

    /// Lets the drafts before the last `count` absorb those, if each continues its counterpart.
    #[inline(never)]
    fn join_last(&mut self, count: usize) {
        let first_new = self.drafts.len() - count;
        let (earlier, new) = self.drafts[first_new - count..].split_at_mut(count);
        if new.iter().zip(&*earlier).all(|(next, earlier)| next.continues(earlier)) {
            for (earlier, next) in earlier.iter_mut().zip(&*new) {
                earlier.absorb(next);
            }
            self.drafts.truncate(first_new);
        }
    }

    /// The gap whose signal is the first to follow both a barrier's transition and the write before
    /// it, for a reader on another queue.
    pub fn signal_after(&mut self, id: DraftId) -> GapId {
        let draft = &mut self.drafts[id];
        let is_gated = self.lanes[draft.queue].gates_at(Some(draft.earliest)).next().is_some();
        if draft.call == Call::Tail {
            return draft.gap;
        }
        // It lies behind its gap's signal, and can't be moved before that.
        if draft.is_chained || is_gated || draft.call == Call::Split {
            return draft.gap.next();
        }
        // Done straight after the write, a transition holds up neither reader. With no transition,
        // the semaphore does all that the other queue needs.
        if draft.changes_layout() {
            draft.gap = draft.earliest;
            draft.call = Call::Tail;
        }
        draft.earliest
    }

    /// Places the drafts from `first` on, which `site` needs, and gives the gap that they went to.
    pub fn settle(&mut self, site: Site, first: DraftId) -> GapId {
        let lane = &mut self.lanes[site.queue];
        let drafts = &mut self.drafts[first.index()..];
        if self.splits {
            for draft in drafts.iter_mut().filter(|draft| draft.can_split(site)) {
                draft.call = Call::Split;
            }
        }
        let is_movable = |draft: &Draft| {
            draft.queue == site.queue && matches!(draft.call, Call::Early | Call::Main)
        };

        // Heap entries all go where the first one did, so the later ones have no say.
        let mut first_suitable: Option<GapId> = None;
        for draft in drafts.iter().filter(|draft| is_movable(draft)) {
            if draft.hazard != Hazard::HeapEntry || lane.heap_entry.is_none() {
                first_suitable = Some(draft.earliest.max(first_suitable.unwrap_or(GapId::FIRST)));
            }
        }
        // Moving only some would hold other work back without saving the point.
        let gap = match lane.last_point {
            Some(point) if Some(point) >= first_suitable => point,
            _ => site.before,
        };
        for draft in drafts.iter_mut().filter(|draft| is_movable(draft)) {
            draft.gap = gap;
            if draft.hazard == Hazard::HeapEntry {
                draft.gap = *lane.heap_entry.get_or_insert(gap);
            } else if draft.hazard == Hazard::HandOffFlush
                && let Some(point) = lane.last_point
                && (draft.earliest..gap).contains(&point)
            {
                // At a point of its own, a flush needs no second call.
                draft.gap = point;
                draft.call = Call::Main;
            }
        }
        if first_suitable.is_some() && self.hoists {
            lane.last_point = Some(gap);
        }
        gap
    }
}
