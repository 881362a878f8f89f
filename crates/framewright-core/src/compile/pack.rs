//! Packs items of known size and lifetime into as few bytes as it can find.
//!
//! A sweep through time comes first: it is fast, and perfect where sizes repeat. If it ends more
//! than 1% above the lower bound, the largest items are placed first, each as low as it fits, and
//! that is repeated with those that stuck out moved to the front.

use std::cmp::Reverse;
use std::ops::Range;

#[derive(Clone, Debug)]
pub(super) struct Item {
    pub size: u64,
    pub alignment: u64,
    pub span: Range<u32>,
}

/// Past this many neighbours an item, only the sweep runs, which keeps the time about linear.
const NEIGHBOURS_AN_ITEM: usize = 512;
/// The neighbours an item that all rounds together may look at.
const EFFORT_AN_ITEM: usize = 2048;
const ROUNDS: usize = 48;

/// No item crosses a multiple of `limit`. `apart(a, b)` is asked only if `a` starts first.
pub(super) fn offsets(items: &[Item], apart: impl Fn(usize, usize) -> bool, lower_bound: u64, limit: u64) -> Vec<u64> {
    let top = |offsets: &[u64]| items.iter().zip(offsets).map(|(item, offset)| offset + item.size).max().unwrap_or(0);
    let good_enough = lower_bound + lower_bound / 128;
    let mut by_start: Vec<_> = (0..items.len() as u32).collect();
    by_start.sort_by_key(|&item| items[item as usize].span.start);

    let mut best = sweep(items, &by_start, limit);
    let mut best_top = top(&best);
    let Some(neighbours) = (best_top > good_enough).then(|| Neighbours::find(items, &by_start, apart)).flatten() else {
        return best;
    };
    let mut sequence = by_start;
    sequence.sort_by_key(|&item| Reverse((items[item as usize].size, items[item as usize].span.len())));
    let mut offsets = vec![0; items.len()];
    for _ in 0..ROUNDS.min(EFFORT_AN_ITEM * items.len() / neighbours.all.len().max(1)) {
        lowest_fit(items, &sequence, &neighbours, limit, &mut offsets);
        let reached = top(&offsets);
        if reached < best_top {
            best.copy_from_slice(&offsets);
            best_top = reached;
        }
        if best_top <= good_enough {
            break;
        }
        sequence.sort_by_key(|&item| offsets[item as usize] + items[item as usize].size <= good_enough);
    }
    best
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
}

impl Neighbours {
    fn find(items: &[Item], by_start: &[u32], apart: impl Fn(usize, usize) -> bool) -> Option<Self> {
        let (mut pairs, mut live, mut met) = (Vec::new(), Vec::<u32>::new(), 0);
        let mut starts = vec![0; items.len() + 1];
        for &item in by_start {
            live.retain(|&other| items[other as usize].span.end > items[item as usize].span.start);
            met += 2 * live.len();
            if met > NEIGHBOURS_AN_ITEM * items.len() {
                return None;
            }
            for &other in live.iter().filter(|&&other| !apart(other as usize, item as usize)) {
                pairs.push((other, item));
                starts[other as usize] += 1;
                starts[item as usize] += 1;
            }
            live.push(item);
        }
        (1..starts.len()).for_each(|item| starts[item] += starts[item - 1]);
        let mut all = vec![0; pairs.len() * 2];
        for (item, other) in pairs.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]) {
            starts[item as usize] -= 1;
            all[starts[item as usize]] = other;
        }
        Some(Self { all, starts })
    }
}

fn lowest_fit(items: &[Item], sequence: &[u32], neighbours: &Neighbours, limit: u64, offsets: &mut [u64]) {
    const UNPLACED: u64 = u64::MAX;
    offsets.fill(UNPLACED);
    let mut taken = Vec::new();
    for index in sequence.iter().map(|&item| item as usize) {
        let others =
            neighbours.all[neighbours.starts[index]..neighbours.starts[index + 1]].iter().map(|&other| other as usize);
        taken.clear();
        taken.extend(
            others
                .filter(|&other| offsets[other] != UNPLACED)
                .map(|other| (offsets[other], offsets[other] + items[other].size)),
        );
        taken.sort_unstable_by_key(|bytes| bytes.0);
        let (item, mut offset) = (&items[index], 0);
        for &(start, end) in &taken {
            if offset + item.size <= start {
                break;
            }
            if end > offset {
                offset = fit(item, end, limit);
            }
        }
        offsets[index] = offset;
    }
}
