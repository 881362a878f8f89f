//! Passes heap bytes from their last users to a resource that starts in them.
//!
//! Aliased memory has the hazards of any memory, although the objects differ. So a new transient's
//! tracks start with the last accesses of all that lay in its bytes (`take_over`), and its first
//! use then gets a barrier as any write would (`take_exclusively`), from the layout UNDEFINED. That
//! is a *hand-off*. If nothing lay there in this frame, it is a *heap entry*, whose source the
//! backend fills in from the frame that really ran before.
//!
//! One thing differs. An image or buffer barrier makes writes available only if they were made
//! through its own object. Writes that the old occupants left, and that no barrier has flushed,
//! therefore need a global barrier (`complete_hand_off`). Where the old occupants were last read,
//! the barriers before those reads have flushed their writes, so a hand-off has no source access.
//!
//! `docs/compiler.md` follows one hand-off of the textbook frame through this code.

use std::ops::Range;

use super::act::Precedent;
use super::draft::{Call, Draft};
use super::track::{Last, Track};
use super::{Site, Subject, Synchronizer, Tracks};
use crate::compile::schedule::Heap;
use crate::compile::scratch::{List, Scratch};
use crate::plan::{Hazard, HeapUsers, Placement, Slot};
use crate::push_made::PushMade;
use crate::range_map::RangeMap;
use crate::{Layout, PerQueue, Queue, ResourceId, Scope};

/// The last accesses to some bytes.
#[derive(Clone, Copy, Default)]
struct Users {
    last: PerQueue<Last>,
    /// The writes among them that no barrier has made available.
    unflushed: PerQueue<Scope>,
}

impl Users {
    /// Adds those of a track, but not its writes on the queues where they have been flushed since.
    #[inline(always)]
    fn add_track(&mut self, track: &Track, is_flushed: PerQueue<bool>) {
        // Cells that a transient never used still hold their earlier users, but its first barrier
        // followed those.
        if track.inherited {
            return;
        }
        for queue in Queue::ALL {
            self.last[queue].add(track.last[queue]);
        }
        if !track.unflushed.is_empty() && !is_flushed[track.home] {
            self.unflushed[track.home] |=
                Scope::new(track.last[track.home].stages, track.unflushed);
        }
    }
}

/// One transient's stay in its bytes.
#[derive(Default)]
struct Tenancy {
    /// Where [`Occupancy::earlier`] holds the resources that were last in its bytes; `None` until
    /// it starts.
    earlier: Option<Range<u32>>,
    /// The one of those that ended last.
    predecessor: Option<ResourceId>,
    /// Where [`Occupancy::inherited`] holds their unflushed writes, if they left any.
    inherited: Option<u32>,
    /// Where [`Occupancy::summaries`] holds its own last users, if it has several tracks, once it
    /// has ended and been asked for them.
    summary: Option<u32>,
    /// For each queue, whether a successor's barrier has made its own last writes available.
    is_flushed: PerQueue<bool>,
}

/// Who is, and was, in the heap's bytes.
pub(super) struct Occupancy<'a> {
    /// By block: the last resource in each byte.
    occupants: Vec<RangeMap<Option<ResourceId>>>,
    /// By resource.
    tenancies: &'a mut [Tenancy],
    earlier: List<'a, ResourceId>,
    inherited: List<'a, PerQueue<Scope>>,
    summaries: List<'a, Users>,
}

impl<'a> Occupancy<'a> {
    pub fn new(scratch: Scratch<'a>, heap: &Heap, slots: &[Slot]) -> Self {
        let resources = heap.placements.len();
        let mut occupancy = Self {
            occupants: heap.blocks.iter().map(|block| RangeMap::new(block.size, None)).collect(),
            tenancies: scratch.tabulate(resources, |_| Tenancy::default()),
            earlier: scratch.list(2 * resources),
            inherited: scratch.list(0),
            summaries: scratch.list(0),
        };
        // A history's oldest member is in its slot already. Its entry states stand for its past.
        for slot in slots {
            if let Some(oldest) = slot.oldest {
                let block = slot.block as usize;
                occupancy.occupants[block] = RangeMap::new(heap.blocks[block].size, Some(oldest));
                occupancy.tenancies[oldest].earlier = Some(0..0);
            }
        }
        occupancy
    }

    #[inline]
    pub fn hazard_of(&self, id: ResourceId) -> Hazard {
        if self.tenancies[id].predecessor.is_some() { Hazard::HandOff } else { Hazard::HeapEntry }
    }

    /// Adds the last users of a resource that has ended to `users`.
    #[inline(always)]
    fn add_users(&mut self, id: ResourceId, tracks: &Tracks<'_>, users: &mut Users) {
        match tracks.undivided(id) {
            Some(track) => users.add_track(track, self.tenancies[id].is_flushed),
            None => self.add_summary(id, tracks, users),
        }
    }

    /// Many transients may take over from one that has many tracks, so those are summed up once.
    #[inline(never)]
    fn add_summary(&mut self, id: ResourceId, tracks: &Tracks<'_>, users: &mut Users) {
        let tenancy = &mut self.tenancies[id];
        let summary = *tenancy.summary.get_or_insert_with(|| {
            let mut summary = Users::default();
            for (_, track) in tracks.of(id) {
                summary.add_track(track, PerQueue::default());
            }
            self.summaries.push(summary);
            self.summaries.len() as u32 - 1
        });
        let summary = &self.summaries[summary as usize];
        for queue in Queue::ALL {
            users.last[queue].add(summary.last[queue]);
            if !tenancy.is_flushed[queue] {
                users.unflushed[queue] |= summary.unflushed[queue];
            }
        }
    }

    /// Every earlier user of the heap comes before one of these.
    pub fn last_users(&mut self, tracks: &Tracks<'_>) -> PerQueue<HeapUsers> {
        let mut users = Users::default();
        for block in std::mem::take(&mut self.occupants) {
            for id in block.iter().filter_map(|(_, occupant)| *occupant) {
                self.add_users(id, tracks, &mut users);
            }
        }
        PerQueue::from_fn(|queue| HeapUsers {
            stages: users.last[queue].stages,
            unflushed: users.unflushed[queue],
        })
    }

    /// Each transient with each that was last in some of its bytes, sorted.
    pub fn hand_offs(&mut self) -> Vec<[ResourceId; 2]> {
        let mut pairs = Vec::with_capacity(self.earlier.len());
        for (id, tenancy) in ResourceId::all().zip(&*self.tenancies) {
            let Some(Range { start, end }) = tenancy.earlier else { continue };
            let earlier = &mut self.earlier[start as usize..end as usize];
            earlier.sort_unstable();
            for &old in &*earlier {
                if pairs.last() != Some(&[id, old]) {
                    pairs.push([id, old]);
                }
            }
        }
        pairs
    }
}

impl Synchronizer<'_> {
    /// Makes every cell of a transient wait for all that last used any of its bytes. Which bytes a
    /// subresource takes is the driver's secret, so there is no telling them apart.
    pub(super) fn take_over(
        &mut self,
        site: Site,
        id: ResourceId,
        placement: Placement,
        tracks: &mut Tracks<'_>,
    ) {
        let occupancy = &mut self.occupancy;
        // A history's oldest member is in its bytes already.
        if occupancy.tenancies[id].earlier.is_some() {
            return;
        }
        let first = occupancy.earlier.len();
        let bytes = placement.offset..placement.offset + placement.size;
        occupancy.occupants[placement.block as usize].replace(bytes, Some(id), |occupant| {
            if let Some(old) = occupant {
                occupancy.earlier.push(old);
            }
        });
        let earlier = first..occupancy.earlier.len();

        let mut users = Users::default();
        for index in earlier.clone() {
            occupancy.add_users(occupancy.earlier[index], tracks, &mut users);
        }
        let last_step =
            |old: &ResourceId| self.sequence.lifetimes[*old].map(|lifetime| lifetime.last);
        let tenancy = &mut occupancy.tenancies[id];
        tenancy.earlier = Some(earlier.start as u32..earlier.end as u32);
        tenancy.predecessor =
            occupancy.earlier[earlier.clone()].iter().copied().max_by_key(last_step);
        if users.unflushed.0.iter().any(|scope| !scope.access.is_empty()) {
            tenancy.inherited = Some(occupancy.inherited.len() as u32);
            occupancy.inherited.push(users.unflushed);
            // An image's flush follows at once, and serves all who take over from these later.
            let is_behind_wait =
                self.lanes.has_waited(site.queue, site.queue, users.last[site.queue].gap);
            if self.input.graph.resource(id).is_image() && !is_behind_wait {
                for &old in &occupancy.earlier[earlier] {
                    occupancy.tenancies[old].is_flushed[site.queue] = true;
                }
            }
        }
        // The layout is UNDEFINED and nothing is unflushed, so the first use's barrier discards the
        // contents and waits for the old users' stages alone.
        let start = |track: &mut Track| {
            *track = Track {
                last: users.last,
                home: site.queue,
                origin: track.origin,
                inherited: true,
                ..Track::UNUSED
            };
        };
        tracks.update_whole(id, start);
    }

    /// Completes the draft with which some cells take over heap bytes, so that it covers the writes
    /// of the old occupants too.
    #[inline(always)]
    pub(super) fn complete_hand_off(
        &mut self,
        subject: &Subject,
        precedent: &Precedent,
        draft: &mut Draft,
    ) {
        let tenancy = &self.occupancy.tenancies[subject.id];
        draft.takes_over_from = tenancy.predecessor;
        draft.is_chained = true;
        // Where the old occupants are behind a semaphore, that has flushed their writes.
        let inherited = tenancy.inherited.filter(|_| precedent.source != Scope::NONE);
        let mut none = Scope::NONE;
        let writes = match inherited {
            Some(index) => &mut self.occupancy.inherited[index as usize][subject.site.queue],
            None => &mut none,
        };
        if !self.input.graph.resource(subject.id).is_image() {
            // A buffer has no layout, so one global barrier does it all.
            draft.cells = None;
            draft.source.access = writes.access;
        } else if *writes != Scope::NONE {
            // The image's transition writes these bytes, so the old writes must be available before
            // it. That takes an earlier call, and its stages chain the image's barrier to it. One
            // flush serves all of the image's cells.
            let source = std::mem::take(writes);
            self.lanes.drafts.push_made(|| Draft {
                cells: None,
                source,
                destination: Scope::execution(source.stages),
                layouts: [Layout::UNDEFINED; 2],
                hazard: Hazard::HandOffFlush,
                call: Call::Early,
                ..*draft
            });
        }
    }
}
