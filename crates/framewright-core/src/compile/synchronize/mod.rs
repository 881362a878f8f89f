//! Walks the steps in order, tracking the state of every cell, and adds the barriers and the waits
//! between queues that each step needs.
//!
//! A barrier is drafted with the earliest gap in which it may lie. Once a step's barriers are all
//! known, they move to the queue's last barrier point if they can, so that points are few.

mod emit;
mod entry;
mod exit;
mod hand_off;
mod lane;
mod track;

use super::order::Order;
use super::touches::{Action, Touches};
use crate::plan::{Hazard, Plan};
use crate::range_map::RangeMap;
use crate::{Graph, PassId, PerQueue, Queue, ResourceId, Scope};
use hand_off::Heap;
use lane::{Call, Draft, Lanes};
use track::Track;

/// A read that leaves more runs of cells than this has them joined, which keeps the time linear.
const MANY_RUNS: usize = 16;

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
    lanes: Lanes,
    heap: Heap,
}

pub(super) fn add_barriers(graph: &Graph, plan: &mut Plan, touches: &Touches, order: &Order) {
    let mut sync = Synchronizer { graph, plan, lanes: Lanes::new(plan, touches.all.len()), heap: Heap::new(plan) };
    let mut tracks = sync.entry_tracks(touches);
    let mut sites = Vec::with_capacity(plan.steps.len());
    let mut explicit = order.links.iter().filter(|link| link.hazard == Hazard::Explicit).peekable();
    let mut last_full_barrier = PerQueue([None; 3]);

    for (step, number) in plan.steps.iter().zip(0..) {
        let gap = sync.lanes.current_gap(step.queue);
        let site = Site { queue: step.queue, gap, after: gap + 1 };
        let first_draft = sync.lanes.drafts.len();
        let pass = step.passes.first().copied();

        let mut full = plan.options.full_barriers.then_some((gap, Hazard::FullBarrier));
        while let Some(link) = explicit.next_if(|link| link.to == number) {
            let first: Site = sites[link.from as usize];
            if first.queue != site.queue {
                sync.lanes.wait(site, first.queue, first.after);
            } else if last_full_barrier[site.queue] < Some(first.after) {
                full = full.max(Some((first.after, Hazard::Explicit)));
            }
        }
        if plan.options.full_barriers {
            site.queue.others().for_each(|other| sync.lanes.wait_for_all_so_far(site, other));
        }

        for touch in touches.of(number as usize) {
            let resource = &plan.resources[touch.resource.index()];
            if resource.steps.as_ref().is_some_and(|steps| steps.start == number) {
                sync.begin(site, touch.resource, &touch.action, &mut tracks);
            }
            sync.lanes.start_merging();
            let (tracks, mut runs) = (&mut tracks[touch.resource.index()], 0);
            tracks.update(touch.cells.clone(), |cells, track| {
                sync.act(site, touch.resource, cells, track, &touch.action);
                runs += 1;
            });
            if runs > MANY_RUNS && tracks.within(touch.cells.clone()).nth(MANY_RUNS).is_some() {
                tracks.update(touch.cells.clone(), |_, track| sync.forget_barrier(site, track));
            }
        }
        if let Some((earliest, hazard)) = full {
            sync.lanes.drafts.push(sync.full_barrier(site, earliest, hazard, pass));
        }
        let placed_at = sync.lanes.settle(site, first_draft);
        if full.is_some() {
            last_full_barrier[site.queue] = Some(placed_at);
        }
        sync.lanes.advance(site.queue, Some(number), step.passes.last().copied());
        sites.push(site);
    }

    let final_states = sync.leave(&mut tracks);
    let heap_exit = sync.heap.last_users(&tracks);
    let (lanes, mut hand_offs) = (sync.lanes, sync.heap.hand_offs);
    hand_offs.sort_unstable();
    hand_offs.dedup();
    (plan.final_states, plan.heap_exit, plan.hand_offs) = (final_states, heap_exit, hand_offs);
    emit::commands(plan, lanes);
}

impl Synchronizer<'_> {
    /// Prepares a resource's tracks for its first step.
    fn begin(&mut self, site: Site, id: ResourceId, action: &Action, tracks: &mut [RangeMap<Track>]) {
        let resource = &self.plan.resources[id.index()];
        if let Some(placement) = resource.placement {
            self.take_over(site, id, placement, tracks);
        } else if resource.object.traits.gated {
            self.gate_at_first_use(site, id, action, &mut tracks[id.index()]);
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

    fn full_barrier(&self, site: Site, earliest: u32, hazard: Hazard, before: Option<PassId>) -> Draft {
        let source = Scope::new(Scope::ALL.stages, Scope::ALL.access.writes());
        let mut draft = Draft::new(site, None, source, Scope::ALL, hazard);
        (draft.earliest, draft.call, draft.bound) = (earliest, Call::Main, true);
        (draft.after, draft.before) = (self.lanes.pass_before(site.queue, earliest), before);
        draft
    }
}
