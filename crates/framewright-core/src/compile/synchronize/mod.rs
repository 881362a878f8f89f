//! Walks the steps in order, tracking the state of every cell, and adds the barriers and the waits
//! between queues that each step needs.
//!
//! A barrier is drafted with the earliest gap in which it may lie. Once a step's barriers are all
//! known, they move to the queue's last barrier point if they can, so that points are few.

mod act;
mod draft;
mod emit;
mod entry;
mod exit;
mod full;
mod hand_off;
mod implied;
mod join;
mod lane;
mod rest;
mod track;

use super::cells::{Cells, Grids};
use super::order::Order;
use super::touches::{Action, Touch, Touches};
use crate::plan::Plan;
use crate::range_map::RangeMap;
use crate::{Graph, Queue, ResourceId, State};
use full::FullBarriers;
use hand_off::Heap;
use lane::Lanes;
use track::Track;

/// A read that leaves more runs of cells than this has them joined, which keeps the time linear.
const MANY_RUNS: usize = 16;

type Tracks<'g> = Cells<'g, Track>;

/// Each resource that outlasts the frame, with the state in which each of its cells ends.
pub(super) type Reached = Vec<(ResourceId, RangeMap<State>)>;

/// Where an action happens.
#[derive(Clone, Copy)]
struct Site {
    queue: Queue,
    /// The gap before it.
    gap: u32,
    /// The gap after it: the same, for what is not a step.
    after: u32,
}

struct Synchronizer<'a> {
    graph: &'a Graph,
    plan: &'a Plan,
    grids: &'a Grids,
    lanes: Lanes,
    heap: Heap,
}

pub(super) fn add_barriers(
    graph: &Graph,
    plan: &mut Plan,
    grids: &Grids,
    touches: Touches,
    order: &Order,
) -> Reached {
    let (lanes, heap) = (Lanes::new(plan, graph.uses().len()), Heap::new(plan));
    let mut sync = Synchronizer { graph, plan, grids, lanes, heap };
    let mut tracks = sync.entry_tracks(&touches);
    let mut full_barriers = (plan.options.full_barriers || !graph.structure.orders.is_empty())
        .then(|| FullBarriers::new(order));

    for (step, number) in plan.steps.iter().zip(0..) {
        let gap = sync.lanes.current_gap(step.queue);
        let site = Site { queue: step.queue, gap, after: gap + 1 };
        let first_draft = sync.lanes.drafts.len();

        let full =
            full_barriers.as_mut().and_then(|barriers| barriers.before(&mut sync, site, number));
        for touch in touches.of(number as usize) {
            if touches.first_step(touch.resource) == number {
                sync.begin(site, touch.resource, &touch.action, &mut tracks);
            }
            sync.lanes.start_merging();
            match tracks.undivided(touch.resource) {
                Some(track) => {
                    sync.act(site, touch.resource, touch.cells.clone(), track, &touch.action)
                }
                None => sync.act_on_runs(site, touch, &mut tracks),
            }
        }
        match full_barriers.as_mut().zip(full) {
            Some((barriers, full)) => barriers.settle_with(
                &mut sync,
                site,
                first_draft,
                full,
                step.passes.first().copied(),
            ),
            None => _ = sync.lanes.settle(site, first_draft),
        }
        sync.lanes.advance(site.queue, Some(number), step.passes.last().copied());
    }

    let reached = sync.leave(&mut tracks);
    let Synchronizer { lanes, mut heap, .. } = sync;
    let heap_exit = heap.last_users(&mut tracks);
    // Freed now, their memory can take the barriers while it is still in the processor's caches.
    drop((touches, tracks));
    (plan.heap_exit, plan.hand_offs) = (heap_exit, heap.hand_offs());
    emit::commands(plan, grids, lanes);
    reached
}

impl Synchronizer<'_> {
    #[cold]
    fn act_on_runs(
        &mut self,
        site: Site,
        Touch { resource, cells, action }: &Touch,
        tracks: &mut Tracks,
    ) {
        let mut runs = 0;
        tracks.update(*resource, cells.clone(), |cells, track| {
            self.act(site, *resource, cells, track, action);
            runs += 1;
        });
        if runs > MANY_RUNS && tracks.within(*resource, cells.clone()).nth(MANY_RUNS).is_some() {
            tracks.update(*resource, cells.clone(), |_, track| self.forget_barrier(site, track));
        }
    }

    /// Prepares a resource's tracks for its first step.
    #[inline(never)]
    fn begin(&mut self, site: Site, id: ResourceId, action: &Action, tracks: &mut Tracks) {
        let resource = &self.plan.resources[id.index()];
        if let Some(placement) = resource.placement {
            self.take_over(site, id, placement, tracks);
        } else if resource.object.traits.gated {
            self.gate_at_first_use(site, id, action, tracks);
        }
    }

    /// Puts the barriers and waits that `add` drafts before all that follows on `queue`.
    fn interlude(&mut self, queue: Queue, add: impl FnOnce(&mut Self, Site)) {
        let (gap, first_draft) = (self.lanes.current_gap(queue), self.lanes.drafts.len());
        let site = Site { queue, gap, after: gap + 1 };
        self.lanes.start_merging();
        add(self, site);
        self.lanes.settle(site, first_draft);
        self.lanes.advance(queue, None, self.lanes.pass_before(queue, gap));
    }
}
