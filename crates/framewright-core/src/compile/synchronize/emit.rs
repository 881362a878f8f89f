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
use crate::compile::lists::Lists;
use crate::compile::objects::Objects;
use crate::compile::resolve::Uses;
use crate::compile::scratch::{List, Scratch};
use crate::plan::{Batch, Command};
use crate::push_made::PushMade;
use crate::{PerQueue, Queue};

/// The rank of what follows all steps.
const LAST_RANK: u32 = u32::MAX;

/// The kinds of [`Call`].
const CALLS: usize = Call::Split as usize + 1;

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
    let mut is_awaited =
        PerQueue::from_fn(|queue| input.scratch.filled(lanes[queue].gaps.len(), false));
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
                is_awaited[queue],
                &mut drafts,
            );
        }
    }
    // One list for each call of each gap, in the order of recording.
    let mut first_lists = PerQueue::<usize>::default();
    let mut gaps = 0;
    for queue in Queue::ALL {
        first_lists[queue] = gaps * CALLS;
        gaps += lanes[queue].gaps.len();
    }
    let list_of =
        |draft: &Draft| first_lists[draft.queue] + draft.gap.index() * CALLS + draft.call as usize;
    let by_call = drafts.iter().map(|draft| (list_of(draft), draft));
    let mut calls = Lists::grouped(input.scratch, gaps * CALLS, by_call);
    program.barriers.reserve(drafts.len());
    program.commands.reserve(2 * gaps);

    let mut emitter = Emitter {
        joiner: Joiner { graph: input.graph, grids: &uses.grids },
        program,
        batches: input.scratch.list(4),
        signals: PerQueue::default(),
        queue: Queue::Graphics,
        is_open: false,
    };
    for queue in Queue::ALL {
        let (lane, first_list) = (&lanes[queue], first_lists[queue]);
        let mut events = Vec::new();
        if input.options.split_barriers {
            for gap in 0..lane.gaps.len() {
                let [split] = calls.get_each_mut(first_list + gap * CALLS + Call::Split as usize);
                emitter.add_events(split, &mut events);
            }
        }
        emitter.add_lane(queue, lane, (&mut calls, first_list), events, is_awaited[queue]);
    }
    emitter.finish(input.scratch);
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

struct Emitter<'a> {
    joiner: Joiner<'a>,
    program: &'a mut Program,
    batches: List<'a, Pending>,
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
            self.open_batch(rank);
        }
        self.batches.last_mut().expect("a batch is open")
    }

    #[inline(never)]
    fn open_batch(&mut self, rank: u32) {
        let next = self.program.commands.len() as u32;
        let batch = Batch { queue: self.queue, commands: next..next, ..Batch::default() };
        self.batches.push(Pending { batch, rank, waits: PerQueue::default() });
        self.is_open = true;
    }

    #[inline(always)]
    fn add_command(&mut self, rank: u32, command: Command) {
        self.batch(rank).batch.commands.end += 1;
        self.program.commands.push_made(|| command);
    }

    fn add_lane(
        &mut self,
        queue: Queue,
        lane: &Lane,
        (calls, first_list): (&mut Lists<'_, &Draft>, usize),
        events: Vec<Event>,
        is_awaited: &[bool],
    ) {
        self.queue = queue;
        self.is_open = false;
        let first_batch = self.batches.len();
        // Both lists are taken from their ends.
        let mut waits = events;
        let mut sets = waits.clone();
        sets.sort_by_key(|event| std::cmp::Reverse(event.set_in));
        waits.reverse();
        for gate in lane.gates_at(None) {
            self.batch(0).batch.gates.push(gate);
        }
        for gap in GapId::all().take(lane.gaps.len()) {
            let next = lane.gaps.get(gap.next().index());
            let rank = next.map_or(LAST_RANK, |next| next.rank);
            let here = calls.get_each_mut(first_list + gap.index() * CALLS);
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
        [tail, early, mut main, split]: [&mut [&Draft]; CALLS],
        is_awaited: &[bool],
    ) {
        let has_barriers = tail.len() + early.len() + main.len() + split.len() > 0;
        self.program.barrier_points += u32::from(has_barriers);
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
        if !early.is_empty() {
            self.add_call(rank, [early]);
        }
        if !main.is_empty() {
            self.add_call(rank, [main]);
        }
    }

    /// Adds the split barriers that are awaited in one gap: an event for each gap that sets some.
    fn add_events(&mut self, drafts: &mut [&Draft], events: &mut Vec<Event>) {
        drafts.sort_by_key(|draft| draft.earliest);
        for group in drafts.chunk_by_mut(|a, b| a.earliest == b.earliest) {
            let (set_in, awaited_in) = (group[0].earliest, group[0].gap);
            let start = self.program.barriers.len() as u32;
            self.joiner.add_joined(self.program, group);
            let barriers = start..self.program.barriers.len() as u32;
            events.push(Event { number: self.program.events, set_in, awaited_in, barriers });
            self.program.events += 1;
        }
    }

    /// Adds one pipeline barrier call. Drafts are joined only within their own group.
    #[inline]
    fn add_call<const N: usize>(&mut self, rank: u32, groups: [&mut [&Draft]; N]) {
        let start = self.program.barriers.len() as u32;
        for drafts in groups {
            self.joiner.add_joined(self.program, drop_implied(drafts));
        }
        self.program.barrier_calls += 1;
        self.add_command(rank, Command::Barriers(start..self.program.barriers.len() as u32));
    }

    /// Puts the batches in the order of their first steps, in which each comes after those that it
    /// waits for.
    fn finish(mut self, scratch: Scratch<'_>) {
        let order = scratch.tabulate(self.batches.len(), |index| index);
        order.sort_by_key(|&index| self.batches[index].rank);
        let positions = scratch.filled(order.len(), 0);
        for (&index, position) in order.iter().zip(0..) {
            positions[index] = position;
        }
        self.program.batches.reserve_exact(order.len());
        for &index in &*order {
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
