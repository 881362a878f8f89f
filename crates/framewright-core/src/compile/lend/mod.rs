//! Lends the bytes of histories to other resources while they hold nothing of worth.
//!
//! **Problem.** A history's oldest member is dead after its last use, and its current one before
//! its first write. But a member must stay where it is from one frame to the next, whatever the
//! next frame's plan is, so it can't simply be packed into the heap.
//!
//! **Method.** Each such member gets a block of its own size, a *slot*, whose memory the backend
//! finds for each execution. `eligible` decides which histories can lend. `slots` lets current
//! members follow oldest ones of their size into the same slot. `tenants` moves transients into the
//! time that is left in slots, for as long as that lowers the peak, and the rest are packed anew.
//!
//! The more histories hand slots on to one another, the more frames pass before the same objects
//! come round again. So short cycles are tried first, and longer ones must save memory to be taken.
//!
//! **Invariants.** In a slot, the oldest member ends before all else starts, and the current one
//! starts after all else has ended. Two tenants that share a byte have lifetimes that don't
//! overlap. An oldest member that may be needed after the frame has its slot to itself.

mod eligible;
mod slots;
mod tenants;

use slots::Lender;

use super::Input;
use super::objects::{Object, Objects};
use super::resolve::Uses;
use super::schedule::{self, AcrossQueues, Heap, Order};
use super::steps::{Sequence, Steps};
use crate::graph::Pair;
use crate::plan::{Block, HistoryPlan, Lending, Placement, Slot};
use crate::{Device, GraphError, MemoryNeeds, Problem, ResourceId};

/// The most histories that hand their slots on in one cycle, in the order in which that is tried.
const CYCLE_LENGTHS: [usize; 4] = [1, 3, 7, usize::MAX];

/// A longer cycle must save more than one part in this many of the frame's memory.
const LEAST_SAVING: u64 = 50;

/// The fields are as in a [`Plan`](crate::Plan) and its stats.
#[derive(Default)]
pub(super) struct Loans {
    pub histories: Vec<HistoryPlan>,
    pub slots: Vec<Slot>,
    pub history_bytes: u64,
}

impl Loans {
    /// The members whose contents end within the frame.
    pub fn ending_members(&self) -> impl Iterator<Item = ResourceId> {
        let lending = self.histories.iter().filter(|history| history.lending == Lending::Both);
        lending.map(|history| history.oldest)
    }
}

/// When the resources are in use, in the final order.
struct Times<'a> {
    sequence: Sequence<'a>,
    across_queues: Option<&'a [AcrossQueues]>,
}

impl Times<'_> {
    /// Whether all uses of one happen before all uses of the other, by waits that the frame needs
    /// anyway. What no step uses is over when the frame starts.
    fn precedes(&self, early: ResourceId, late: ResourceId) -> bool {
        let (ends, starts) = (self.end(early), self.start(late));
        let is_awaited = |of: &[AcrossQueues]| of[late].start.covers(&of[early].end);
        ends <= starts && self.across_queues.is_none_or(is_awaited)
    }

    /// The number of its first step.
    fn start(&self, id: ResourceId) -> u32 {
        self.sequence.lifetimes[id].map_or(0, |lifetime| lifetime.numbers().start)
    }

    /// The number after that of its last step.
    fn end(&self, id: ResourceId) -> u32 {
        self.sequence.lifetimes[id].map_or(0, |lifetime| lifetime.numbers().end)
    }

    /// The number of the first step from which on it is sure to be over.
    fn settled(&self, id: ResourceId) -> u32 {
        self.across_queues.map_or_else(|| self.end(id), |of| of[id].settled)
    }
}

/// One way to lay out the frame's memory.
struct Layout<'a> {
    slots: Vec<Room>,
    /// The transients that are no tenants; `None` if there are no tenants.
    heap: Option<Heap<'a>>,
    /// Of the slots and the heap.
    bytes: u64,
}

/// A slot while it is being filled.
#[derive(Clone)]
struct Room {
    needs: MemoryNeeds,
    oldest: Option<ResourceId>,
    current: Option<ResourceId>,
    /// Its oldest member stays to the end of the frame.
    is_held: bool,
    /// Each with its offset and size.
    tenants: Vec<(ResourceId, u64, u64)>,
    cycle: u32,
}

/// Gives the members their memory needs, and adds the slots to `heap`.
pub(super) fn lend<'a>(
    input: Input<'a>,
    (uses, steps, order): (&Uses<'_>, &Steps, &Order<'_>),
    objects: &mut Objects,
    heap: &mut Heap<'a>,
    device: &mut impl Device,
) -> Result<Loans, GraphError> {
    let graph = input.graph;
    if graph.structure.pairs.is_empty() {
        return Ok(Loans::default());
    }
    let histories =
        graph.histories().map_err(|(id, problem)| graph.error(None, Some(id), None, problem))?;
    let mut loans = Loans::default();
    for &id in histories.iter().flatten() {
        // If the device can't make it, whoever creates it says so.
        let Object { description, needs } = &mut objects[id];
        if !description.image_usage.is_empty() || !description.buffer_usage.is_empty() {
            *needs = device.memory_needs(id, description).ok();
        }
        let bytes = needs.map_or(description.nominal_bytes(), |needs| needs.size);
        loans.history_bytes = loans.history_bytes.saturating_add(bytes);
    }
    loans.histories = eligible::judge(input, uses, steps, objects, &histories);
    let lenders: Vec<_> = loans.histories.iter().filter_map(|h| Lender::of(h, objects)).collect();
    if lenders.is_empty() {
        return Ok(loans);
    }

    let sequence = order.sequence;
    let across_queues =
        sequence.has_async_steps().then(|| schedule::across_queues(input.scratch, &sequence));
    let times = Times { sequence, across_queues };
    let repack = |rooms: &[Room]| {
        let mut rest = objects.to_vec();
        for &(id, ..) in rooms.iter().flat_map(|room| &room.tenants) {
            rest[id].needs = None;
        }
        schedule::place_again(input, &rest, order)
    };
    let layout = best_layout(input, objects, &times, &lenders, heap.bytes, repack);
    if cfg!(debug_assertions) {
        check_invariants(&layout.slots, &times);
    }
    if let Some(repacked) = layout.heap {
        *heap = Heap { unaliased_bytes: heap.unaliased_bytes, ..repacked };
    }
    let in_slots: u64 = lenders.iter().map(|lender| 2 * lender.needs.size).sum();
    loans.history_bytes = loans.history_bytes - in_slots + bytes_of(&layout.slots);
    loans.slots = layout.slots.into_iter().map(|room| add_slot(heap, room)).collect();
    Ok(loans)
}

/// Adds the likely cause to an error about the contents of a history's current member.
#[cold]
pub(super) fn explain(Input { graph, options, .. }: Input<'_>, error: GraphError) -> GraphError {
    let is_its_subject = |pair: &Pair| {
        error.resource() == Some(graph.resource_name(pair.of))
            && graph.newer_than(pair.of).is_none()
    };
    let is_lent = options.lend_history && graph.structure.pairs.iter().any(is_its_subject);
    if !is_lent || *error.problem() != Problem::UndefinedContents {
        return error;
    }
    let why = "its contents are undefined here, as they are after each frame in which its history \
               lent its bytes; overwrite it first, read an older member, or describe the history \
               with `never_alias`";
    let problem = Problem::BadHistory { why: why.into() };
    GraphError::new(error.pass(), error.resource(), error.part().cloned(), problem)
}

/// `heap_bytes` is the heap's size with no tenants, and `repack` gives the heap without some.
fn best_layout<'a>(
    input: Input<'_>,
    objects: &Objects,
    times: &Times<'_>,
    lenders: &[Lender],
    heap_bytes: u64,
    repack: impl Fn(&[Room]) -> Heap<'a>,
) -> Layout<'a> {
    let transients = tenants::Transients::new(input.abilities, objects, times);
    let mut best: Option<Layout> = None;
    let mut fewest_slots = usize::MAX;
    for cycle_length in CYCLE_LENGTHS {
        let empty = slots::assign(lenders, times, cycle_length);
        if empty.len() >= fewest_slots {
            continue;
        }
        fewest_slots = empty.len();
        let filled = transients.fill(&empty);
        let has_tenants = filled.iter().any(|room| !room.tenants.is_empty());
        let heap = has_tenants.then(|| repack(&filled)).filter(|heap| heap.bytes < heap_bytes);
        let bytes = bytes_of(&empty) + heap.as_ref().map_or(heap_bytes, |heap| heap.bytes);
        if best.as_ref().is_none_or(|best| bytes < best.bytes - best.bytes / LEAST_SAVING) {
            best = Some(Layout { slots: if heap.is_some() { filled } else { empty }, heap, bytes });
        }
    }
    best.expect("the shortest cycles are always tried")
}

fn bytes_of(rooms: &[Room]) -> u64 {
    rooms.iter().map(|room| room.needs.size).sum()
}

fn add_slot(heap: &mut Heap, room: Room) -> Slot {
    let Room { needs: MemoryNeeds { size, memory_types, .. }, oldest, current, cycle, .. } = room;
    let block = heap.blocks.len() as u32;
    heap.blocks.push(Block { size, memory_types, dedicated: false, lazy: false });
    for id in [oldest, current].into_iter().flatten() {
        heap.placements[id] = Some(Placement { block, offset: 0, size });
    }
    for &(id, offset, size) in &room.tenants {
        heap.placements[id] = Some(Placement { block, offset, size });
    }
    let tenants = room.tenants.iter().map(|&(id, ..)| id).collect();
    Slot { block, oldest, tenants, current, cycle }
}

fn check_invariants(rooms: &[Room], times: &Times<'_>) {
    for room in rooms {
        assert!(!room.is_held || (room.tenants.is_empty() && room.current.is_none()));
        let whole = |id| (id, 0, room.needs.size);
        let mut tenants = room.tenants.clone();
        tenants.sort_by_key(|&(id, ..)| times.start(id));
        let all: Vec<_> = room
            .oldest
            .map(whole)
            .into_iter()
            .chain(tenants)
            .chain(room.current.map(whole))
            .collect();
        for (index, &(late, offset, size)) in all.iter().enumerate() {
            assert!(offset + size <= room.needs.size, "a tenant sticks out of its slot");
            for &(early, other_offset, other_size) in &all[..index] {
                let meet = offset < other_offset + other_size && other_offset < offset + size;
                assert!(!meet || times.precedes(early, late), "two are in some bytes at once");
            }
        }
    }
}
