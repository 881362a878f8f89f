//! Passes heap bytes from their last users to a resource that starts in them.

use smallvec::SmallVec;

use super::lane::{Call, Draft};
use super::track::{Last, Track};
use super::{Site, Synchronizer};
use crate::plan::{Hazard, HeapUsers, Placement, Plan};
use crate::range_map::RangeMap;
use crate::{PerQueue, Queue, ResourceId, Scope};

/// The last accesses to some bytes.
#[derive(Clone, Copy, Default)]
struct Users {
    last: PerQueue<Last>,
    unflushed: PerQueue<Scope>,
}

impl Users {
    fn of(tracks: &RangeMap<Track>) -> Self {
        let mut users = Self::default();
        for (_, track) in tracks.iter().filter(|run| !run.1.inherited) {
            Queue::ALL.iter().for_each(|&queue| users.last[queue].join(track.last[queue]));
            if !track.unflushed.is_empty() {
                users.unflushed[track.home] |= Scope::new(track.last[track.home].stages, track.unflushed);
            }
        }
        users
    }
}

#[derive(Clone, Default)]
struct Tenancy {
    started: bool,
    /// The resource in its bytes that ended last.
    predecessor: Option<ResourceId>,
    /// Its predecessors' writes that no barrier has made available yet.
    inherited: PerQueue<Scope>,
    /// For each queue, whether a barrier has made its own last writes available.
    flushed: PerQueue<bool>,
    /// Its own last users, summed up once it has ended, if its cells differ.
    summary: Option<Box<Users>>,
}

pub(super) struct Heap {
    /// By block: the last resource in each byte.
    occupants: Vec<RangeMap<Option<ResourceId>>>,
    tenancies: Vec<Tenancy>,
    pub hand_offs: Vec<[ResourceId; 2]>,
}

impl Heap {
    pub fn new(plan: &Plan) -> Self {
        let occupants = plan.blocks.iter().map(|block| RangeMap::new(block.size, None)).collect();
        Self {
            occupants,
            hand_offs: Vec::with_capacity(plan.resources.len()),
            tenancies: vec![Tenancy::default(); plan.resources.len()],
        }
    }

    pub fn hazard_of(&self, id: ResourceId) -> Hazard {
        if self.tenancies[id.index()].predecessor.is_some() { Hazard::HandOff } else { Hazard::HeapEntry }
    }

    fn users(&self, resources: impl Iterator<Item = ResourceId>, tracks: &[RangeMap<Track>]) -> Users {
        resources.fold(Users::default(), |mut all, id| {
            let summary = self.tenancies[id.index()].summary.as_deref().copied();
            let users = summary.unwrap_or_else(|| Users::of(&tracks[id.index()]));
            for queue in Queue::ALL {
                all.last[queue].join(users.last[queue]);
                if !self.tenancies[id.index()].flushed[queue] {
                    all.unflushed[queue] |= users.unflushed[queue];
                }
            }
            all
        })
    }

    /// Every earlier user of the heap comes before one of these.
    pub fn last_users(&self, tracks: &[RangeMap<Track>]) -> PerQueue<HeapUsers> {
        let users = self.users(self.occupants.iter().flat_map(|block| block.iter().filter_map(|run| *run.1)), tracks);
        PerQueue::from_fn(|queue| HeapUsers { stages: users.last[queue].stages, unflushed: users.unflushed[queue] })
    }
}

impl Synchronizer<'_> {
    /// Makes every cell of a transient wait for all that last used any of its bytes.
    pub(super) fn take_over(
        &mut self,
        site: Site,
        id: ResourceId,
        placement: Placement,
        tracks: &mut [RangeMap<Track>],
    ) {
        if std::mem::replace(&mut self.heap.tenancies[id.index()].started, true) {
            return;
        }
        let mut earlier = SmallVec::<[ResourceId; 4]>::new();
        let bytes = placement.offset..placement.offset + placement.size;
        self.heap.occupants[placement.block as usize].update(bytes, |_, occupant| earlier.extend(occupant.replace(id)));
        for old in earlier.iter().map(|old| old.index()) {
            if tracks[old].uniform().is_none() {
                self.heap.tenancies[old].summary.get_or_insert_with(|| Box::new(Users::of(&tracks[old])));
            }
        }
        self.heap.hand_offs.extend(earlier.iter().map(|&old| [id, old]));
        let users = self.heap.users(earlier.iter().copied(), tracks);

        let end = |old: &ResourceId| self.plan.resources[old.index()].steps.as_ref().map(|steps| steps.end);
        let tenancy = &mut self.heap.tenancies[id.index()];
        (tenancy.predecessor, tenancy.inherited) = (earlier.iter().copied().max_by_key(end), users.unflushed);
        // The first barrier, which follows at once, flushes for all who take over from these.
        if self.graph.resource(id).is_image()
            && !self.lanes.has_waited(site.queue, site.queue, users.last[site.queue].gap)
        {
            earlier.iter().for_each(|old| self.heap.tenancies[old.index()].flushed[site.queue] = true);
        }
        let track = Track { last: users.last, home: site.queue, inherited: true, ..Track::UNUSED };
        tracks[id.index()] = RangeMap::new(self.graph.resource(id).cells(), track);
    }

    /// A barrier on the new image does not cover the writes to the old resources, so a global
    /// barrier makes those available first. For a new buffer the global barrier does it all.
    pub(super) fn complete_hand_off(&mut self, site: Site, draft: &mut Draft, follows_own_queue: bool) {
        let Some(id) = draft.resource else { return };
        let tenancy = &mut self.heap.tenancies[id.index()];
        (draft.takes_over_from, draft.bound) = (tenancy.predecessor, true);
        let unflushed = if follows_own_queue { tenancy.inherited[site.queue] } else { Scope::NONE };
        if !self.graph.resource(id).is_image() {
            draft.cells = 0..0;
            draft.source.access = unflushed.access;
        } else if unflushed != Scope::NONE {
            tenancy.inherited[site.queue] = Scope::NONE;
            self.lanes.drafts.push(Draft {
                cells: 0..0,
                source: unflushed,
                destination: Scope::execution(unflushed.stages),
                layouts: Default::default(),
                hazard: Hazard::HandOffFlush,
                call: Call::Early,
                ..draft.clone()
            });
        }
    }
}
