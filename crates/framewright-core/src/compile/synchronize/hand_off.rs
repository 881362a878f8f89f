//! Passes heap bytes from their last users to a resource that starts in them.

use std::ops::Range;

use super::act::Subject;
use super::draft::{Call, Draft};
use super::track::{Last, Track};
use super::{Site, Synchronizer, Tracks};
use crate::plan::{Hazard, HeapUsers, Placement, Plan};
use crate::range_map::RangeMap;
use crate::{PerQueue, Queue, ResourceId, Scope};

/// The last accesses to some bytes.
#[derive(Clone, Copy)]
struct Users {
    last: PerQueue<Last>,
    unflushed: PerQueue<Scope>,
}

impl Users {
    const NONE: Self = Self { last: Track::UNUSED.last, unflushed: PerQueue([Scope::NONE; 3]) };

    /// Adds the accesses of a track. `flushed` says on which queues their writes are available.
    #[inline]
    fn add(&mut self, track: &Track, flushed: PerQueue<bool>) {
        if track.inherited {
            return;
        }
        Queue::ALL.iter().for_each(|&queue| self.last[queue].join(track.last[queue]));
        if !track.unflushed.is_empty() && !flushed[track.home] {
            self.unflushed[track.home] |=
                Scope::new(track.last[track.home].stages, track.unflushed);
        }
    }
}

#[derive(Clone, Default)]
struct Tenancy {
    /// Where [`Heap::earlier`] holds the resources that were last in its bytes; `None` until it
    /// starts.
    earlier: Option<Range<u32>>,
    /// The one of those that ended last.
    predecessor: Option<ResourceId>,
    /// Where [`Heap::inherited`] holds their writes that no barrier has made available yet, if they
    /// left any.
    inherited: Option<u32>,
    /// Where [`Heap::summaries`] holds its own last users, once a divided resource has ended.
    summary: Option<u32>,
    /// For each queue, whether a barrier has made its own last writes available.
    flushed: PerQueue<bool>,
}

pub(super) struct Heap {
    /// By block: the last resource in each byte.
    occupants: Vec<RangeMap<Option<ResourceId>>>,
    tenancies: Vec<Tenancy>,
    earlier: Vec<ResourceId>,
    inherited: Vec<PerQueue<Scope>>,
    summaries: Vec<Users>,
}

impl Heap {
    pub fn new(plan: &Plan) -> Self {
        Self {
            occupants: plan.blocks.iter().map(|block| RangeMap::new(block.size, None)).collect(),
            tenancies: vec![Tenancy::default(); plan.resources.len()],
            earlier: Vec::with_capacity(2 * plan.resources.len()),
            inherited: Vec::new(),
            summaries: Vec::new(),
        }
    }

    pub fn hazard_of(&self, id: ResourceId) -> Hazard {
        if self.tenancies[id.index()].predecessor.is_some() {
            Hazard::HandOff
        } else {
            Hazard::HeapEntry
        }
    }

    /// Adds the last users of a resource that has ended.
    #[inline]
    fn add_users(&mut self, id: ResourceId, tracks: &mut Tracks, users: &mut Users) {
        match tracks.undivided(id) {
            Some(track) => users.add(track, self.tenancies[id.index()].flushed),
            None => self.add_summary(id, tracks, users),
        }
    }

    #[cold]
    fn add_summary(&mut self, id: ResourceId, tracks: &Tracks, users: &mut Users) {
        let tenancy = &mut self.tenancies[id.index()];
        let summary = *tenancy.summary.get_or_insert_with(|| {
            let mut summary = Users::NONE;
            tracks.of(id).for_each(|run| summary.add(run.1, PerQueue([false; 3])));
            self.summaries.push(summary);
            self.summaries.len() as u32 - 1
        });
        let summary = &self.summaries[summary as usize];
        for queue in Queue::ALL {
            users.last[queue].join(summary.last[queue]);
            users.unflushed[queue] |=
                if tenancy.flushed[queue] { Scope::NONE } else { summary.unflushed[queue] };
        }
    }

    /// Every earlier user of the heap comes before one of these.
    pub fn last_users(&mut self, tracks: &mut Tracks) -> PerQueue<HeapUsers> {
        let mut users = Users::NONE;
        for block in std::mem::take(&mut self.occupants) {
            block
                .iter()
                .filter_map(|run| *run.1)
                .for_each(|id| self.add_users(id, tracks, &mut users));
        }
        PerQueue::from_fn(|queue| HeapUsers {
            stages: users.last[queue].stages,
            unflushed: users.unflushed[queue],
        })
    }

    /// Each transient with each that was last in some of its bytes, sorted.
    pub fn hand_offs(mut self) -> Vec<[ResourceId; 2]> {
        let mut pairs = Vec::with_capacity(self.earlier.len());
        for (tenancy, id) in self.tenancies.iter().zip((0..).map(ResourceId)) {
            let Some(Range { start, end }) = tenancy.earlier else { continue };
            let earlier = &mut self.earlier[start as usize..end as usize];
            earlier.sort_unstable();
            earlier.iter().for_each(|&old| pairs.push([id, old]));
        }
        pairs.dedup();
        pairs
    }
}

impl Synchronizer<'_> {
    /// Makes every cell of a transient wait for all that last used any of its bytes.
    pub(super) fn take_over(
        &mut self,
        site: Site,
        id: ResourceId,
        placement: Placement,
        tracks: &mut Tracks,
    ) {
        let (first, heap) = (self.heap.earlier.len(), &mut self.heap);
        if heap.tenancies[id.index()].earlier.is_some() {
            return;
        }
        let bytes = placement.offset..placement.offset + placement.size;
        heap.occupants[placement.block as usize].update(bytes, |_, occupant| {
            occupant.replace(id).into_iter().for_each(|old| heap.earlier.push(old))
        });
        let earlier = first..heap.earlier.len();

        let (mut users, mut predecessor, mut last_end) = (Users::NONE, None, 0);
        for index in earlier.clone() {
            let old = heap.earlier[index];
            heap.add_users(old, tracks, &mut users);
            let end = self.plan.resources[old.index()].steps.as_ref().map_or(0, |steps| steps.end);
            if end >= last_end {
                (predecessor, last_end) = (Some(old), end);
            }
        }
        let tenancy = &mut heap.tenancies[id.index()];
        (tenancy.earlier, tenancy.predecessor) =
            (Some(earlier.start as u32..earlier.end as u32), predecessor);
        if users.unflushed.0.iter().any(|scope| !scope.access.is_empty()) {
            tenancy.inherited = Some(heap.inherited.len() as u32);
            heap.inherited.push(users.unflushed);
            // The first barrier, which follows at once, flushes for all who take over from these.
            if self.graph.resource(id).is_image()
                && !self.lanes.has_waited(site.queue, site.queue, users.last[site.queue].gap)
            {
                heap.earlier[earlier]
                    .iter()
                    .for_each(|old| heap.tenancies[old.index()].flushed[site.queue] = true);
            }
        }
        tracks.update(id, 0..self.grids[id].cells, |_, track| {
            *track = Track::UNUSED;
            (track.home, track.inherited) = (site.queue, true);
            Queue::ALL.iter().for_each(|&queue| track.last[queue].join(users.last[queue]));
        });
    }

    /// Completes the last draft, which takes over heap bytes. A barrier on the new image does not
    /// cover the writes to the old resources, so a global barrier makes those available first. For
    /// a new buffer the global barrier does it all.
    #[inline]
    pub(super) fn complete_hand_off(
        &mut self,
        Subject { site, id, .. }: &Subject,
        follows_own_queue: bool,
    ) {
        let Some(draft) = self.lanes.drafts.last_mut() else { return };
        let tenancy = &self.heap.tenancies[id.index()];
        (draft.takes_over_from, draft.bound) = (tenancy.predecessor, true);
        let inherited = tenancy.inherited.filter(|_| follows_own_queue);
        let unflushed = inherited.map(|index| &mut self.heap.inherited[index as usize][site.queue]);
        if !self.graph.resource(*id).is_image() {
            draft.cells = 0..0;
            draft.source.access = unflushed.map(|scope| scope.access).unwrap_or_default();
        } else if let Some(source) =
            unflushed.map(std::mem::take).filter(|&scope| scope != Scope::NONE)
        {
            let flush = Draft {
                cells: 0..0,
                source,
                destination: Scope::execution(source.stages),
                layouts: Default::default(),
                hazard: Hazard::HandOffFlush,
                call: Call::Early,
                ..draft.clone()
            };
            self.lanes.drafts.insert(self.lanes.drafts.len() - 1, flush);
        }
    }
}
