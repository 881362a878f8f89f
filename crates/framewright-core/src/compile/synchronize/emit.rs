//! Turns the drafts and waits into commands and batches.

use std::ops::Range;

use super::draft::{Call, Draft};
use super::implied::drop_implied;
use super::join::add_joined;
use super::lane::{Lane, Lanes};
use crate::compile::cells::Grids;
use crate::compile::counting_sort::sort_indices;
use crate::plan::{Batch, Command, Plan};
use crate::{PerQueue, Queue, Resource};

pub(super) fn commands(plan: &mut Plan, grids: &Grids, Lanes { lanes, mut drafts, .. }: Lanes) {
    // By queue and gap: the batch that signals there, if another queue waits for it.
    let mut signals = PerQueue::from_fn(|queue| vec![None; lanes[queue].gaps.len()]);
    for gap in lanes.0.iter().filter(|lane| lane.last_wait.is_some()).flat_map(|lane| &lane.gaps) {
        for (queue, awaited) in gap.waits.iter() {
            awaited.iter().for_each(|&gap| signals[queue][gap as usize] = Some(0));
        }
    }
    for queue in Queue::ALL.into_iter().filter(|_| plan.options.split_barriers) {
        let starts_batch =
            |&gap: &u32| signals[queue][gap as usize].is_some() || lanes[queue].waits_in(gap);
        let batch_starts: Vec<_> =
            (1..lanes[queue].gaps.len() as u32).filter(starts_batch).collect();
        for draft in
            drafts.iter_mut().filter(|draft| (draft.queue, draft.call) == (queue, Call::Split))
        {
            if !can_be_validated(plan, grids, draft, &batch_starts) {
                draft.call = Call::Main;
            }
        }
    }

    let mut gaps = 0;
    let first_gap = PerQueue::from_fn(|queue| {
        gaps += lanes[queue].gaps.len() as u32;
        gaps - lanes[queue].gaps.len() as u32
    });
    let by_gap =
        sort_indices(drafts.iter().map(|draft| first_gap[draft.queue] + draft.gap), gaps as usize);
    let mut sorted: Vec<_> = by_gap.iter().map(|&index| &drafts[index as usize]).collect();
    if drafts.iter().any(|draft| draft.call != Call::Main) {
        for in_gap in sorted.chunk_by_mut(|a, b| (a.queue, a.gap) == (b.queue, b.gap)) {
            in_gap.sort_by_key(|draft| {
                (draft.call, if draft.call == Call::Split { draft.earliest } else { 0 })
            });
        }
    }
    drop_implied(&mut sorted);
    plan.barriers.reserve(sorted.len());
    plan.commands.reserve(2 * plan.steps.len() + 2);

    let mut batches = Vec::new();
    let mut rest = &mut sorted[..];
    for queue in Queue::ALL {
        let own;
        (own, rest) = rest.split_at_mut(rest.partition_point(|draft| draft.queue == queue));
        Emitter { plan, grids, batches: &mut batches, queue, open: false }.lane(
            &lanes[queue],
            own,
            &mut signals[queue],
        );
    }

    // In the order of their first steps, every batch comes after those that it waits for.
    let mut sequence: Vec<_> = (0..batches.len()).collect();
    sequence.sort_by_key(|&batch| batches[batch].0);
    let mut position = vec![0; batches.len()];
    sequence.iter().zip(0..).for_each(|(&batch, to)| position[batch] = to);
    for batch in sequence {
        let batch = std::mem::take(&mut batches[batch].1);
        let waits = PerQueue::from_fn(|queue| {
            Some(position[signals[queue][batch.waits[queue]? as usize]?])
        });
        plan.batches.push(Batch { waits, ..batch });
    }
    plan.stats.barriers = plan.barriers.len() as u32;
}

/// Synchronization validation reports hazards that are not there for an event that is for part of
/// an image, that is awaited in a later batch, or that changes a layout after the queue's first
/// batch or of an image that queues share.
fn can_be_validated(plan: &Plan, grids: &Grids, split: &Draft, batch_starts: &[u32]) -> bool {
    let object = split.resource.map(|id| &plan.resources[id.index()].object);
    let is_whole = split.cells.is_empty()
        || split.resource.is_none_or(|id| split.cells == (0..grids[id].cells));
    let partial = |image: &Resource| image.is_image() && !is_whole;
    let batch_of = |gap: u32| batch_starts.partition_point(|&start| start <= gap);
    let allowed_batch =
        if split.layouts[0] == split.layouts[1] { batch_of(split.earliest) } else { 0 };
    let shared =
        split.layouts[0] != split.layouts[1] && object.is_some_and(|image| image.traits.concurrent);
    !object.is_some_and(partial) && !shared && batch_of(split.gap) == allowed_batch
}

struct Emitter<'a> {
    plan: &'a mut Plan,
    grids: &'a Grids,
    /// Each batch with its rank for submission. Its waits still name gaps.
    batches: &'a mut Vec<(u32, Batch)>,
    queue: Queue,
    open: bool,
}

impl Emitter<'_> {
    #[inline]
    fn batch(&mut self, rank: u32) -> &mut Batch {
        if !self.open {
            self.open_batch(rank);
        }
        let last = self.batches.len() - 1;
        &mut self.batches[last].1
    }

    #[cold]
    fn open_batch(&mut self, rank: u32) {
        let at = self.plan.commands.len() as u32;
        self.batches
            .push((rank, Batch { queue: self.queue, commands: at..at, ..Batch::default() }));
        self.open = true;
    }

    #[inline]
    fn command(&mut self, rank: u32, command: Command) {
        self.batch(rank).commands.end += 1;
        self.plan.commands.push(command);
    }

    fn lane(&mut self, lane: &Lane, drafts: &mut [&Draft], signals: &mut [Option<usize>]) {
        let first_batch = self.batches.len();
        let mut events =
            if self.plan.options.split_barriers { self.events(drafts) } else { Vec::new() };
        let mut sets: Vec<_> = events.clone();
        sets.sort_by_key(|event| std::cmp::Reverse(event.0));
        events.reverse();
        lane.gates_at(None).for_each(|gate| self.batch(0).gates.push(gate));

        let mut rest = drafts;
        for (signal, number) in signals.iter_mut().zip(0..) {
            let next = lane.gaps.get(number as usize + 1);
            // Exits rank last.
            let rank = next.map_or(u32::MAX, |next| next.rank);
            let here;
            (here, rest) = split_while(rest, |draft| draft.gap == number);
            self.plan.stats.barrier_points += u32::from(!here.is_empty());
            let only_main = here
                .first()
                .zip(here.last())
                .is_none_or(|(a, b)| [a.call, b.call] == [Call::Main; 2]);
            if only_main
                && signal.is_none()
                && lane.heap_entry != Some(number)
                && !lane.waits_in(number)
            {
                self.call(rank, here, &mut []);
            } else {
                self.gap(lane, number, rank, here, signal);
            }
            while let Some((_, _, event, barriers)) = events.pop_if(|event| event.1 == number) {
                self.plan.stats.barrier_calls += 1;
                self.command(rank, Command::WaitEvent(event, barriers));
            }
            while let Some((_, _, event, barriers)) = sets.pop_if(|event| event.0 == number) {
                self.command(rank, Command::SetEvent(event, barriers));
            }
            next.and_then(|next| next.step_before)
                .into_iter()
                .for_each(|step| self.command(rank, Command::Step(step)));
        }
        self.batches[first_batch..].last_mut().into_iter().for_each(|batch| batch.1.last = true);
    }

    /// Records a gap that holds more than its main barriers: other calls, a signal, waits or the
    /// heap's entry.
    #[cold]
    fn gap(
        &mut self,
        lane: &Lane,
        number: u32,
        rank: u32,
        drafts: &mut [&Draft],
        signal: &mut Option<usize>,
    ) {
        let (tail, drafts) = split_while(drafts, |draft| draft.call == Call::Tail);
        let (early, drafts) = split_while(drafts, |draft| draft.call == Call::Early);
        let (main, _) = split_while(drafts, |draft| draft.call == Call::Main);
        let (gap, waits, enters_heap) =
            (&lane.gaps[number as usize], lane.waits_in(number), lane.heap_entry == Some(number));

        // With nothing in between, the tail and the main barriers share a call before the signal.
        let together = !tail.is_empty() && !waits && !enters_heap && early.is_empty();
        // What only serves other queues ranks with the step before it.
        self.call(gap.rank, tail, if together { main } else { &mut [] });
        if let Some(batch) = signal {
            self.batch(gap.rank).awaited = true;
            *batch = self.batches.len() - 1;
        }
        self.open &= !(signal.is_some() || waits);
        if waits {
            let batch = self.batch(rank);
            batch.waits = gap.waits;
            batch.gates.extend(lane.gates_at(Some(number)));
        }
        if enters_heap {
            self.batch(rank).enters_heap = true;
            self.command(rank, Command::FlushHeap);
        }
        self.call(rank, early, &mut []);
        if !together {
            self.call(rank, main, &mut []);
        }
    }

    /// For each pair of gaps with split barriers: the two gaps, the event and its barriers.
    fn events(&mut self, drafts: &mut [&Draft]) -> Vec<(u32, u32, u32, Range<u32>)> {
        let groups =
            drafts.chunk_by_mut(|a, b| (a.gap, a.call, a.earliest) == (b.gap, b.call, b.earliest));
        let events = groups.filter(|group| group[0].call == Call::Split).map(|group| {
            let start = self.plan.barriers.len() as u32;
            add_joined(self.plan, self.grids, group);
            self.plan.events += 1;
            (
                group[0].earliest,
                group[0].gap,
                self.plan.events - 1,
                start..self.plan.barriers.len() as u32,
            )
        });
        events.collect()
    }

    /// Records one call with the barriers of both slices, if there are any.
    #[inline]
    fn call(&mut self, rank: u32, first: &mut [&Draft], second: &mut [&Draft]) {
        if first.is_empty() {
            return;
        }
        let start = self.plan.barriers.len() as u32;
        add_joined(self.plan, self.grids, first);
        if !second.is_empty() {
            add_joined(self.plan, self.grids, second);
        }
        self.plan.stats.barrier_calls += 1;
        self.command(rank, Command::Barriers(start..self.plan.barriers.len() as u32));
    }
}

/// The drafts at the front that pass `test`, and the rest.
#[inline]
fn split_while<'s, 'd>(
    drafts: &'s mut [&'d Draft],
    test: impl Fn(&Draft) -> bool,
) -> (&'s mut [&'d Draft], &'s mut [&'d Draft]) {
    let count = drafts.iter().take_while(|draft| test(draft)).count();
    drafts.split_at_mut(count)
}
