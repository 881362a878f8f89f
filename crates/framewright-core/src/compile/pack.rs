//! Packs items of known size and lifetime into as few bytes as it can find.
//!
//! A sweep through time comes first: it is fast, and perfect where sizes repeat. If it ends more
//! than 1% above the lower bound, the items are stacked from the bottom up instead, those of the
//! most crowded times first. That is repeated, with the items that stuck out moved forward.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::ops::Range;

#[derive(Clone, Debug)]
pub(super) struct Item {
    pub size: u64,
    pub alignment: u64,
    pub span: Range<u32>,
}

/// What to aim for, and how hard to try.
#[derive(Clone, Copy)]
pub(super) struct Goal {
    /// Bytes at which to stop trying.
    pub bytes: u64,
    pub rounds: usize,
    /// No item crosses a multiple of this.
    pub block_bytes: u64,
}

/// Past this many neighbours an item, only the sweep runs, which keeps the time about linear.
const NEIGHBOURS_AN_ITEM: usize = 512;
/// The neighbours that all rounds together may look at: this many, and more for each item.
const EFFORT: usize = 65_536;
const EFFORT_AN_ITEM: usize = 256;

/// Items whose spans meet may share bytes only if `apart(a, b)`, where `a` starts first.
pub(super) fn offsets(items: &[Item], apart: impl Fn(usize, usize) -> bool, goal: Goal) -> Vec<u64> {
    let mut by_start: Vec<_> = (0..items.len() as u32).collect();
    by_start.sort_by_key(|&item| items[item as usize].span.start);

    let mut best = sweep(items, &by_start, goal.block_bytes);
    let mut best_top = top(items, &best);
    let Some(neighbours) = (best_top > goal.bytes).then(|| Neighbours::find(items, &by_start, apart)).flatten() else {
        return best;
    };
    let mut sequence = by_start;
    sequence.sort_by_key(|&item| Reverse((neighbours.crowding[item as usize], items[item as usize].span.len())));
    let mut random = fastrand::Rng::with_seed(0);
    let affordable = (EFFORT + EFFORT_AN_ITEM * items.len()).div_ceil(neighbours.all.len().max(1));
    for round in 0..goal.rounds.min(affordable) {
        let offsets = stack(items, &sequence, &neighbours, goal.block_bytes);
        let reached = top(items, &offsets);
        // The goal may be out of reach, so aim no more than a little below the best so far.
        let aim = goal.bytes.max(best_top.min(reached) / 32 * 31);
        let fits = |item: u32| offsets[item as usize] + items[item as usize].size <= aim;
        // Chance, in every other round, keeps the same few items from taking turns for ever.
        let mut places = 0..;
        sequence.sort_by_cached_key(|&item| match places.next().unwrap_or(0) {
            place if fits(item) => place + 1,
            place if round % 2 == 1 => random.u32(..=place),
            _ => 0,
        });
        if reached < best_top {
            (best, best_top) = (offsets, reached);
        }
        if best_top <= goal.bytes {
            break;
        }
    }
    best
}

/// The bytes that a packing takes.
pub(super) fn top(items: &[Item], offsets: &[u64]) -> u64 {
    items.iter().zip(offsets).map(|(item, offset)| offset + item.size).max().unwrap_or(0)
}

/// The lowest offset from `from` on at which `item` may start.
#[inline]
fn fit(item: &Item, from: u64, limit: u64) -> u64 {
    let align = |offset: u64| match item.alignment.is_power_of_two() {
        true => (offset + item.alignment - 1) & !(item.alignment - 1),
        false => offset.next_multiple_of(item.alignment),
    };
    if align(from) + item.size <= limit {
        return align(from);
    }
    let block = from - from % limit;
    if align(from - block) + item.size <= limit { block + align(from - block) } else { block + limit }
}

fn sweep(items: &[Item], by_start: &[u32], limit: u64) -> Vec<u64> {
    let mut by_end = by_start.to_vec();
    by_end.sort_by_key(|&item| items[item as usize].span.end);
    let mut ended = by_end.iter().map(|&item| item as usize).peekable();
    let mut offsets = vec![0; items.len()];
    // From the highest down, so that the lowest are cheap to remove. The first is endless.
    let mut holes = Vec::from([Range { start: 0, end: u64::MAX }]);
    for &index in by_start {
        let item = &items[index as usize];
        while let Some(old) = ended.next_if(|&old| items[old].span.end <= item.span.start) {
            let mut freed = offsets[old]..offsets[old] + items[old].size;
            let mut at = holes.partition_point(|hole| hole.start > freed.start);
            if holes.get(at).is_some_and(|below| below.end == freed.start) {
                freed.start = holes.remove(at).start;
            }
            if holes[at - 1].start == freed.end {
                at -= 1;
                holes[at].start = freed.start;
            } else {
                holes.insert(at, freed);
            }
        }
        let fits = |hole: &Range<u64>| {
            hole.end - hole.start >= item.size && fit(item, hole.start, limit) + item.size <= hole.end
        };
        let at = holes.iter().rposition(fits).unwrap_or(0);
        let (hole, offset) = (holes[at].clone(), fit(item, holes[at].start, limit));
        let rest = [offset + item.size..hole.end, hole.start..offset];
        match rest {
            [above, below] if below.is_empty() && !above.is_empty() => holes[at] = above,
            _ => drop(holes.splice(at..=at, rest.into_iter().filter(|hole| !hole.is_empty()))),
        }
        offsets[index as usize] = offset;
    }
    offsets
}

/// For each item, those with which it can't share bytes.
struct Neighbours {
    all: Vec<u32>,
    starts: Vec<usize>,
    /// By item: the most bytes in use at one time of its span.
    crowding: Vec<u64>,
}

impl Neighbours {
    fn find(items: &[Item], by_start: &[u32], apart: impl Fn(usize, usize) -> bool) -> Option<Self> {
        // Each item's neighbours that start before it, end to end in the order of `by_start`.
        let (mut earlier, mut counts) = (Vec::<u32>::new(), Vec::with_capacity(items.len()));
        let (mut starts, mut crowding) = (vec![0; items.len() + 1], vec![0; items.len()]);
        let (mut live, mut met) = (Vec::<(u32, u32)>::new(), 0);
        for &item in by_start {
            let (Item { size, span, .. }, first) = (&items[item as usize], earlier.len());
            live.retain(|&(_, end)| end > span.start);
            met += 2 * live.len();
            if met > NEIGHBOURS_AN_ITEM * items.len() {
                return None;
            }
            earlier.extend(live.iter().map(|other| other.0).filter(|&other| !apart(other as usize, item as usize)));
            let others = &earlier[first..];
            let bytes = size + others.iter().map(|&other| items[other as usize].size).sum::<u64>();
            for &other in others {
                starts[other as usize] += 1;
                crowding[other as usize] = bytes.max(crowding[other as usize]);
            }
            (starts[item as usize], crowding[item as usize]) = (others.len(), bytes);
            counts.push(others.len());
            live.push((item, span.end));
        }
        (1..starts.len()).for_each(|item| starts[item] += starts[item - 1]);
        let (mut all, mut rest) = (vec![0; earlier.len() * 2], &earlier[..]);
        for (&item, count) in by_start.iter().zip(counts) {
            let others;
            (others, rest) = rest.split_at(count);
            starts[item as usize] -= count;
            all[starts[item as usize]..][..count].copy_from_slice(others);
            for &other in others {
                starts[other as usize] -= 1;
                all[starts[other as usize]] = item;
            }
        }
        Some(Self { all, starts, crowding })
    }

    fn of(&self, item: usize) -> &[u32] {
        &self.all[self.starts[item]..self.starts[item + 1]]
    }
}

/// The top of an item's highest placed neighbour, and that neighbour.
#[derive(Clone, Copy, Default)]
struct Floor {
    top: u64,
    item: u32,
}

/// For each placed item, a linked list of the ranks that wait for the stack to reach its top.
struct Waiting {
    first: Vec<u32>,
    next: Vec<u32>,
}

impl Waiting {
    const END: u32 = u32::MAX;

    fn push(&mut self, on: u32, rank: u32) {
        self.next[rank as usize] = std::mem::replace(&mut self.first[on as usize], rank);
    }

    fn pop(&mut self, on: u32) -> Option<u32> {
        let rank = Some(self.first[on as usize]).filter(|&rank| rank != Self::END)?;
        self.first[on as usize] = self.next[rank as usize];
        Some(rank)
    }
}

/// Again and again places the item that can lie lowest; of several, the first in `sequence`.
fn stack(items: &[Item], sequence: &[u32], neighbours: &Neighbours, limit: u64) -> Vec<u64> {
    let (mut floors, mut offsets) = (vec![Floor::default(); items.len()], vec![0; items.len()]);
    let mut waiting = Waiting { first: vec![Waiting::END; items.len()], next: vec![Waiting::END; items.len()] };
    let mut tops = BinaryHeap::with_capacity(items.len());
    // The ranks in `sequence` of the items whose floor is at `level`.
    let (mut level, mut lowest) = (0, Vec::from_iter(0..items.len() as u32));
    loop {
        for rank in lowest.drain(..) {
            let item = sequence[rank as usize];
            let index = item as usize;
            if floors[index].top > level {
                waiting.push(floors[index].item, rank);
                continue;
            }
            offsets[index] = fit(&items[index], level, limit);
            let raised = Floor { top: offsets[index] + items[index].size, item };
            tops.push(Reverse((raised.top, item)));
            for &other in neighbours.of(index) {
                let floor = &mut floors[other as usize];
                *floor = std::hint::select_unpredictable(raised.top > floor.top, raised, *floor);
            }
        }
        let Some(&Reverse((next_level, _))) = tops.peek() else { return offsets };
        level = next_level;
        while let Some(Reverse((_, below))) = tops.peek_mut().filter(|top| top.0.0 == level).map(PeekMut::pop) {
            while let Some(rank) = waiting.pop(below) {
                match floors[sequence[rank as usize] as usize] {
                    Floor { top, item } if top > level => waiting.push(item, rank),
                    _ => lowest.push(rank),
                }
            }
        }
        lowest.sort_unstable();
    }
}
