//! Adds the barriers, and the waits between queues, and cuts the commands into batches.
//!
//! **Problem.** Every access must follow the accesses that it has a hazard with, in its own layout
//! and on a queue family that owns the contents. Barriers cost by the *point*, the gap between two
//! steps in which any are issued, so points must be few.
//!
//! **Method.** Walks the steps in order, with a `track` for each run of cells: its layout, its home
//! queue, and its last accesses. `act` compares each touch with the track, and makes a `draft` of
//! the barrier that it needs, with the earliest gap in which that may lie. Once a step's drafts are
//! all known, its `lane` moves them back to the last barrier point if all of them can go there. A
//! draft stays open, so that later reads can widen it. `entry`, `exit` and `rest` handle the
//! frame's two ends, `hand_off` the bytes that transients share, and `full` explicit orders. Last,
//! `emit` turns the drafts into barriers, commands and batches.
//!
//! **Invariants.** Each step is recorded once, on its own queue, and each queue's steps keep their
//! order. A barrier lies no earlier than what it waits for, and no later than what needs it. A
//! batch waits only for earlier batches on other queues, which know that they are awaited. Each
//! transfer of ownership within the frame has both its halves.

mod act;
mod draft;
mod emit;
mod entry;
mod exit;
mod full;
mod hand_off;
mod implied;
mod invariants;
mod join;
mod lane;
mod lent;
mod rest;
mod track;

use full::FullBarriers;
use hand_off::Occupancy;
use lane::{GapId, Lanes};
use track::Track;

use super::Input;
use super::cells::{CellRun, Cells};
use super::lend::Loans;
use super::objects::Objects;
use super::resolve::Uses;
use super::schedule::{Heap, Order};
use super::steps::{Action, Sequence, Step, Steps, Touch};
use crate::moving::{Ending, OnPieces};
use crate::plan::{Barrier, Batch, Command, FinalState, HeapUsers, StepId};
use crate::{PerQueue, Queue, ResourceId};

/// A read that leaves more runs of cells than this has them joined, which keeps the time linear.
const MANY_RUNS: usize = 16;

/// What to record and submit. The fields are as in a [`Plan`](crate::Plan), its stats and its
/// template.
#[derive(Default)]
pub(super) struct Program {
    pub barriers: Vec<Barrier>,
    pub commands: Vec<Command>,
    pub batches: Vec<Batch>,
    pub events: u32,
    pub barrier_points: u32,
    pub barrier_calls: u32,
    pub hand_offs: Vec<[ResourceId; 2]>,
    pub heap_exit: PerQueue<HeapUsers>,
    pub final_states: Vec<FinalState>,
    pub endings: Vec<Vec<Ending>>,
    pub on_pieces: Vec<OnPieces>,
}

type Tracks<'g> = Cells<'g, Track>;

/// Where an action happens.
#[derive(Clone, Copy)]
struct Site {
    queue: Queue,
    before: GapId,
    /// The same as `before`, for what is not a step.
    after: GapId,
}

/// The cells that an action is on, and where it happens.
#[derive(Clone, Copy)]
struct Subject {
    site: Site,
    id: ResourceId,
    cells: CellRun,
}

struct Synchronizer<'a> {
    input: Input<'a>,
    uses: &'a Uses<'a>,
    steps: &'a Steps<'a>,
    objects: &'a Objects,
    sequence: &'a Sequence<'a>,
    heap: &'a Heap<'a>,
    loans: &'a Loans,
    lanes: Lanes<'a>,
    occupancy: Occupancy<'a>,
    /// By resource: some step so far has touched it.
    has_begun: &'a mut [bool],
    has_several_families: bool,
    full_barriers: FullBarriers,
}

pub(super) fn synchronize(
    input: Input<'_>,
    uses: &Uses<'_>,
    steps: &Steps,
    objects: &Objects,
    order: &Order<'_>,
    heap: &Heap,
    loans: &Loans,
) -> Program {
    let sequence = &order.sequence;
    let mut synchronizer = Synchronizer {
        input,
        uses,
        steps,
        objects,
        sequence,
        heap,
        loans,
        lanes: Lanes::new(input, sequence),
        occupancy: Occupancy::new(input.scratch, heap, &loans.slots),
        has_begun: input.scratch.filled(objects.len(), false),
        has_several_families: input.abilities.has_several_families(),
        full_barriers: FullBarriers::new(sequence),
    };
    let mut tracks = synchronizer.enter();
    for (number, step) in sequence.iter() {
        synchronizer.run_step(number, step, &mut tracks);
    }
    let mut program = Program::default();
    synchronizer.leave(&mut tracks, &mut program);
    program.heap_exit = synchronizer.occupancy.last_users(&tracks);
    lent::add_final_users(loans, &program.final_states, &mut program.heap_exit);
    program.hand_offs = synchronizer.occupancy.hand_offs();
    emit::emit(input, uses, objects, synchronizer.lanes, &mut program);
    if cfg!(debug_assertions) {
        invariants::check(&program, input, sequence);
    }
    program
}

impl Synchronizer<'_> {
    fn run_step(&mut self, number: StepId, step: &Step, tracks: &mut Tracks<'_>) {
        let site = self.lanes.next_step_on(step.queue);
        let first_draft = self.lanes.next_draft();
        let full_barrier = self.order_explicitly(site, number, step);
        // One subject serves all touches, since copying the site for each stalls the processor.
        let mut subject = Subject { site, id: ResourceId(0), cells: CellRun { start: 0, end: 1 } };
        for touch in step.touches {
            if !self.has_begun[touch.resource] {
                self.begin(site, touch, tracks);
            }
            subject.id = touch.resource;
            subject.cells = touch.cells;
            self.lanes.start_joining();
            match touch.value {
                Some(value) => self.act(&subject, &mut tracks[value], &touch.action),
                None => self.act_on_runs(&subject, tracks, &touch.action),
            }
        }
        let has_full_barrier = full_barrier.is_some();
        if let Some(draft) = full_barrier {
            self.lanes.drafts.push(draft);
        }
        let gap = self.lanes.settle(site, first_draft);
        if has_full_barrier {
            self.full_barriers.note_placed(site.queue, gap);
        }
        self.lanes.advance(site.queue, Some(number), step.passes.last().copied());
    }

    /// Prepares a resource's tracks for its first step.
    #[inline(never)]
    fn begin(&mut self, site: Site, touch: &Touch, tracks: &mut Tracks<'_>) {
        self.has_begun[touch.resource] = true;
        if let Some(placement) = self.heap.placements[touch.resource] {
            self.take_over(site, touch.resource, placement, tracks);
        } else if self.objects[touch.resource].description.traits.gated {
            self.gate_at_first_use(site, touch, tracks);
        }
    }

    /// Acts on cells that may be in several states.
    #[inline(never)]
    fn act_on_runs(&mut self, all: &Subject, tracks: &mut Tracks<'_>, action: &Action) {
        let &Subject { site, id, cells } = all;
        let mut runs = 0;
        tracks.update(id, cells, |cells, track| {
            self.act(&Subject { site, id, cells }, track, action);
            runs += 1;
        });
        if runs > MANY_RUNS && tracks.within(id, cells).nth(MANY_RUNS).is_some() {
            tracks.update(id, cells, |_, track| self.stop_widening(site, track));
        }
    }

    /// Adds a step with no work to `queue`, so that the barriers and waits that `add` drafts come
    /// before all that follows there, and can be waited for.
    fn add_empty_step(&mut self, queue: Queue, add: impl FnOnce(&mut Self, Site)) {
        let site = self.lanes.next_step_on(queue);
        let first_draft = self.lanes.next_draft();
        self.lanes.start_joining();
        add(self, site);
        self.lanes.settle(site, first_draft);
        self.lanes.advance(queue, None, self.lanes.pass_before(queue, site.before));
    }
}
