//! Turns the drafts and waits into commands and batches.
//!
//! A submission waits at its start and signals at its end. So a queue's commands are cut into a new
//! batch after each signal that another queue waits for, and before each wait.

use std::ops::Range;

use super::Program;
use super::draft::{Call, Draft};
use super::implied::drop_implied;
use super::join::Joiner;
use super::lane::{GapId, Lane, Lanes};
use crate::compile::Input;
use crate::compile::counting_sort::sort_indices;
use crate::compile::objects::Objects;
use crate::compile::resolve::Uses;
use crate::plan::{Batch, Command};
use crate::{PerQueue, Queue};

/// The rank of what follows all steps.
const LAST_RANK: u32 = u32::MAX;

/// A batch whose place among those of other queues is not known yet.
struct Pending {
    batch: Batch,
    /// The [rank](super::lane::Gap::rank) of its first step.
    rank: u32,
    waits: PerQueue<Option<GapId>>,
}

/// The barriers that are set as one event and awaited together.
#[derive(Clone)]
struct Event {
    number: u32,
    set_in: GapId,
    awaited_in: GapId,
    barriers: Range<u32>,
}

pub(super) fn emit(
    input: Input<'_>,
    uses: &Uses<'_>,
    objects: &Objects,
    lanes: Lanes,
    program: &mut Program,
) {
    let Lanes { lanes, mut drafts, .. } = lanes;
    debug_assert!(
        drafts.iter().all(|draft| draft.earliest <= draft.gap),
        "a barrier lies too early"
    );
    debug_assert!(
        drafts.iter().all(|draft| draft.gap <= draft.latest || draft.call == Call::Tail),
        "a barrier lies too late"
    );
    // By queue and gap: another queue waits for the signal there.
    let mut is_awaited = PerQueue::from_fn(|queue| vec![false; lanes[queue].gaps.len()]);
    for gap in lanes.0.iter().filter(|lane| lane.last_wait.is_some()).flat_map(|lane| &lane.gaps) {
        for (queue, &awaited) in gap.waits.iter() {
            if let Some(awaited) = awaited {
                is_awaited[queue][awaited] = true;
            }
        }
    }
    if input.options.split_barriers && input.abilities.simple_events {
        for queue in Queue::ALL {
            keep_events_simple(
                uses,
                objects,
                (queue, &lanes[queue]),
                &is_awaited[queue],
                &mut drafts,
            );
        }
    }
    let mut sorted = in_recording_order(&lanes, &drafts);
    drop_implied(&mut sorted);
    program.barriers.reserve(sorted.len());
    program.commands.reserve(lanes.0.iter().map(|lane| 2 * lane.gaps.len()).sum());

    let mut emitter = Emitter {
        joiner: Joiner { graph: input.graph, grids: &uses.grids },
        program,
        batches: Vec::new(),
        signals: PerQueue::default(),
        queue: Queue::Graphics,
        is_open: false,
    };
    let mut rest = &mut sorted[..];
    for queue in Queue::ALL {
        let own = take_while(&mut rest, |draft| draft.queue == queue);
        emitter.add_lane(queue, &lanes[queue], own, &is_awaited[queue]);
    }
    emitter.finish();
}

/// Turns the split barriers of one queue that are not [simple](crate::Abilities::simple_events)
/// back into plain ones.
fn keep_events_simple(
    uses: &Uses<'_>,
    objects: &Objects,
    (queue, lane): (Queue, &Lane),
    is_awaited: &[bool],
    drafts: &mut [Draft],
) {
    let later_gaps = GapId::all().take(lane.gaps.len()).skip(1);
    let batch_starts: Vec<_> =
        later_gaps.filter(|&gap| is_awaited[gap] || lane.waits_in(gap)).collect();
    let batch_of = |gap: GapId| batch_starts.partition_point(|&start| start <= gap);
    for draft in drafts.iter_mut().filter(|draft| draft.queue == queue && draft.call == Call::Split)
    {
        let Some(id) = draft.resource else { continue };
        let object = &objects[id].description;
        let is_whole =
            !object.is_image() || draft.cells.is_none_or(|cells| cells == uses.grids[id].all());
        let is_simple = if draft.changes_layout() {
            batch_of(draft.gap) == 0 && !object.traits.concurrent
        } else {
            batch_of(draft.gap) == batch_of(draft.earliest)
        };
        if !(is_whole && is_simple) {
            draft.call = Call::Main;
        }
    }
}

/// By queue, by gap, by call, and events by the gap in which they are set.
fn in_recording_order<'d>(lanes: &PerQueue<Lane>, drafts: &'d [Draft]) -> Vec<&'d Draft> {
    let mut first_gaps = PerQueue::<u32>::default();
    let mut gaps = 0;
    for queue in Queue::ALL {
        first_gaps[queue] = gaps;
        gaps += lanes[queue].gaps.len() as u32;
    }
    let by_gap = sort_indices(
        drafts.iter().map(|draft| first_gaps[draft.queue] + draft.gap.0),
        gaps as usize,
    );
    let mut sorted: Vec<_> = by_gap.iter().map(|&index| &drafts[index as usize]).collect();
    for in_gap in sorted.chunk_by_mut(|a, b| a.queue == b.queue && a.gap == b.gap) {
        if in_gap.iter().any(|draft| draft.call != Call::Main) {
            in_gap.sort_by_key(|draft| {
                (draft.call, (draft.call == Call::Split).then_some(draft.earliest))
            });
        }
    }
    sorted
}

struct Emitter<'a> {
    joiner: Joiner<'a>,
    program: &'a mut Program,
    batches: Vec<Pending>,
    /// By queue, in order: each gap whose signal is awaited, with the batch that ends there.
    signals: PerQueue<Vec<(GapId, usize)>>,
    queue: Queue,
    /// The last batch takes further commands.
    is_open: bool,
}

impl Emitter<'_> {
    /// The open batch, or else a new one of this rank.
    #[inline]
    fn batch(&mut self, rank: u32) -> &mut Pending {
        if !self.is_open {
            let next = self.program.commands.len() as u32;
            let batch = Batch { queue: self.queue, commands: next..next, ..Batch::default() };
            self.batches.push(Pending { batch, rank, waits: PerQueue::default() });
            self.is_open = true;
        }
        let last = self.batches.len() - 1;
        &mut self.batches[last]
    }

    #[inline]
    fn add_command(&mut self, rank: u32, command: Command) {
        self.batch(rank).batch.commands.end += 1;
        self.program.commands.push(command);
    }

    fn add_lane(
        &mut self,
        queue: Queue,
        lane: &Lane,
        mut drafts: &mut [&Draft],
        is_awaited: &[bool],
    ) {
        self.queue = queue;
        self.is_open = false;
        let first_batch = self.batches.len();
        // Both lists are taken from their ends.
        let mut waits = self.add_events(drafts);
        let mut sets = waits.clone();
        sets.sort_by_key(|event| std::cmp::Reverse(event.set_in));
        waits.reverse();
        for gate in lane.gates_at(None) {
            self.batch(0).batch.gates.push(gate);
        }
        for gap in GapId::all().take(lane.gaps.len()) {
            let next = lane.gaps.get(gap.next().index());
            let rank = next.map_or(LAST_RANK, |next| next.rank);
            let here = take_while(&mut drafts, |draft| draft.gap == gap);
            self.add_gap(lane, gap, rank, here, is_awaited);
            while let Some(event) = waits.pop_if(|event| event.awaited_in == gap) {
                self.program.barrier_calls += 1;
                self.add_command(rank, Command::WaitEvent(event.number, event.barriers));
            }
            while let Some(event) = sets.pop_if(|event| event.set_in == gap) {
                self.add_command(rank, Command::SetEvent(event.number, event.barriers));
            }
            if let Some(step) = next.and_then(|next| next.step_before) {
                self.add_command(rank, Command::Step(step));
            }
        }
        if let Some(last) = self.batches[first_batch..].last_mut() {
            last.batch.last = true;
        }
    }

    /// Adds all that lies in a gap apart from events. `rank` is that of the step after it.
    #[inline]
    fn add_gap(
        &mut self,
        lane: &Lane,
        gap: GapId,
        rank: u32,
        mut drafts: &mut [&Draft],
        is_awaited: &[bool],
    ) {
        self.program.barrier_points += u32::from(!drafts.is_empty());
        let tail = take_while(&mut drafts, |draft| draft.call == Call::Tail);
        let early = take_while(&mut drafts, |draft| draft.call == Call::Early);
        let mut main = take_while(&mut drafts, |draft| draft.call == Call::Main);
        let waits = lane.waits_in(gap);
        let enters_heap = lane.heap_entry == Some(gap);

        // What only serves other queues ranks with the step before it.
        let rank_before = lane.gaps[gap].rank;
        if !tail.is_empty() {
            // With nothing in between, the main barriers share the call before the signal.
            let is_adjacent = !waits && !enters_heap && early.is_empty();
            let shared = if is_adjacent { std::mem::take(&mut main) } else { &mut [] };
            self.add_call(rank_before, [tail, shared]);
        }
        if is_awaited[gap] {
            self.batch(rank_before).batch.awaited = true;
            self.signals[self.queue].push((gap, self.batches.len() - 1));
            self.is_open = false;
        }
        if waits {
            self.is_open = false;
            let pending = self.batch(rank);
            pending.waits = lane.gaps[gap].waits;
            pending.batch.gates.extend(lane.gates_at(Some(gap)));
        }
        if enters_heap {
            self.batch(rank).batch.enters_heap = true;
            self.add_command(rank, Command::FlushHeap);
        }
        for drafts in [early, main] {
            if !drafts.is_empty() {
                self.add_call(rank, [drafts]);
            }
        }
    }

    /// Adds the barriers of one event for each pair of gaps that has split barriers.
    fn add_events(&mut self, drafts: &mut [&Draft]) -> Vec<Event> {
        let mut events = Vec::new();
        if drafts.iter().all(|draft| draft.call != Call::Split) {
            return events;
        }
        for group in
            drafts.chunk_by_mut(|a, b| (a.gap, a.call, a.earliest) == (b.gap, b.call, b.earliest))
        {
            if group[0].call == Call::Split {
                let (set_in, awaited_in) = (group[0].earliest, group[0].gap);
                let barriers = self.add_barriers([group]);
                events.push(Event { number: self.program.events, set_in, awaited_in, barriers });
                self.program.events += 1;
            }
        }
        events
    }

    /// Adds one pipeline barrier call. Drafts are joined only within their own group.
    #[inline]
    fn add_call<const N: usize>(&mut self, rank: u32, groups: [&mut [&Draft]; N]) {
        let barriers = self.add_barriers(groups);
        self.program.barrier_calls += 1;
        self.add_command(rank, Command::Barriers(barriers));
    }

    #[inline]
    fn add_barriers<const N: usize>(&mut self, groups: [&mut [&Draft]; N]) -> Range<u32> {
        let start = self.program.barriers.len() as u32;
        for drafts in groups {
            self.joiner.add_joined(self.program, drafts);
        }
        start..self.program.barriers.len() as u32
    }

    /// Puts the batches in the order of their first steps, in which each comes after those that it
    /// waits for.
    fn finish(mut self) {
        let mut order: Vec<_> = (0..self.batches.len()).collect();
        order.sort_by_key(|&index| self.batches[index].rank);
        let mut positions = vec![0; order.len()];
        for (&index, position) in order.iter().zip(0..) {
            positions[index] = position;
        }
        for index in order {
            let pending = &mut self.batches[index];
            let waits = PerQueue::from_fn(|queue| {
                let (gap, signals) = (pending.waits[queue]?, &self.signals[queue]);
                let (_, signaller) = signals[signals.partition_point(|signal| signal.0 < gap)];
                Some(positions[signaller])
            });
            self.program.batches.push(Batch { waits, ..std::mem::take(&mut pending.batch) });
        }
    }
}

/// Takes the drafts that pass `test` off the front.
#[inline]
fn take_while<'s, 'd>(
    drafts: &mut &'s mut [&'d Draft],
    test: impl Fn(&Draft) -> bool,
) -> &'s mut [&'d Draft] {
    let mut count = 0;
    while count < drafts.len() && test(drafts[count]) {
        count += 1;
    }
    let (front, rest) = std::mem::take(drafts).split_at_mut(count);
    *drafts = rest;
    front
}
