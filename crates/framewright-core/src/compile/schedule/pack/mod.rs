//! Packs items of known size and lifetime into as few bytes as it can find.
//!
//! A sweep through time comes first: it is fast, and perfect where sizes repeat. If it misses the
//! goal, the items are stacked from the bottom up instead, those of the most crowded times first.
//! That is repeated, with the items that stuck out made more urgent.

mod stack;
mod sweep;

use std::ops::Range;

use stack::Stacker;

use crate::compile::scratch::Scratch;

#[derive(Clone, Debug)]
pub struct Item {
    pub size: u64,
    pub alignment: u64,
    /// From its first use to its last.
    pub span: Range<u32>,
    /// From this time on, it is sure to be over. With one queue, that is the end of its span.
    pub settled: u32,
}

impl Item {
    /// The lowest offset from `from` on at which it may start, crossing no multiple of `limit`.
    #[inline]
    fn fit(&self, from: u64, limit: u64) -> u64 {
        let mask = self.alignment - 1;
        let aligned = (from + mask) & !mask;
        if self.alignment & mask == 0 && aligned + self.size <= limit {
            aligned
        } else {
            self.fit_slowly(from, limit)
        }
    }

    #[cold]
    fn fit_slowly(&self, from: u64, limit: u64) -> u64 {
        let block = from - from % limit;
        let within = (from % limit).next_multiple_of(self.alignment);
        block + if within + self.size <= limit { within } else { limit }
    }
}

/// What to aim for, and how hard to try.
#[derive(Clone, Copy)]
pub struct Goal {
    /// Bytes at which to stop trying.
    pub good: u64,
    /// Bytes at which to stop once the first few rounds are over.
    pub acceptable: u64,
    pub rounds: usize,
    /// No item crosses a multiple of this.
    pub block_bytes: u64,
}

/// The rounds that only a good packing ends.
const KEEN_ROUNDS: usize = 4;

/// Two items share bytes only if the span of one has ended when the other starts, and
/// `apart(earlier, later)`. That must hold wherever the earlier has settled by then. It is taken
/// to be transitive.
pub fn offsets<'a>(
    scratch: Scratch<'a>,
    items: &[Item],
    apart: impl Fn(usize, usize) -> bool,
    goal: Goal,
) -> &'a [u64] {
    let times = times(items);
    let best = sweep::offsets(scratch, items, times, goal.block_bytes);
    let mut best_top = top(items, best);
    if best_top <= goal.good {
        return best;
    }
    let mut stacker = Stacker::new(scratch, items, times, apart, goal.block_bytes);
    let offsets = scratch.filled(items.len(), 0);
    for round in 1..=goal.rounds {
        let Some(reached) = stacker.stack(offsets) else { break };
        if reached < best_top {
            best.copy_from_slice(offsets);
            best_top = reached;
        }
        if best_top <= if round < KEEN_ROUNDS { goal.good } else { goal.acceptable } {
            break;
        }
        // The goal may be out of reach, so aim no more than a little below the best so far.
        stacker.favour_those_above(goal.good.max(best_top / 32 * 31), offsets);
    }
    best
}

/// A number above every time that the items name.
pub fn times(items: &[Item]) -> usize {
    items.iter().map(|item| item.settled as usize + 1).max().unwrap_or(0)
}

/// The bytes that a packing takes.
pub fn top(items: &[Item], offsets: &[u64]) -> u64 {
    items.iter().zip(offsets).map(|(item, offset)| offset + item.size).max().unwrap_or(0)
}

/// The bytes in use at each time, and none after the last; and the most of those.
#[inline]
fn live_bytes(
    scratch: Scratch<'_>,
    spans: impl Iterator<Item = (Range<u32>, u64)>,
    times: usize,
) -> (&[u64], u64) {
    let live = scratch.filled(times + 1, 0u64);
    for (span, bytes) in spans {
        live[span.start as usize] = live[span.start as usize].wrapping_add(bytes);
        live[span.end as usize] = live[span.end as usize].wrapping_sub(bytes);
    }
    let mut bytes = 0u64;
    let mut peak = 0;
    for change in &mut *live {
        bytes = bytes.wrapping_add(*change);
        *change = bytes;
        peak = peak.max(bytes);
    }
    (live, peak)
}

/// The most bytes in use at one time.
pub fn peak(
    scratch: Scratch<'_>,
    spans: impl Iterator<Item = (Range<u32>, u64)>,
    times: usize,
) -> u64 {
    live_bytes(scratch, spans, times).1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_share_bytes_only_where_they_may_and_stay_within_blocks() {
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..400 {
            let (block_bytes, delay) = (if round % 2 == 0 { 1 << 60 } else { 256 }, round % 3 * 4);
            let item = |_| {
                let (start, alignment) = (random.u32(..60), [1, 4, 12, 16][random.usize(..4)]);
                let end = start + 1 + random.u32(..30) * random.u32(..2);
                Item { size: random.u64(1..100), alignment, span: start..end, settled: end + delay }
            };
            let items: Vec<_> = (0..round % 150 + 2).map(item).collect();
            let queue = |item: usize| item % 2;
            let apart = |a: usize, b: usize| {
                items[a].settled <= items[b].span.start || queue(a) == queue(b)
            };
            let bump = bumpalo::Bump::new();
            let goal = Goal { good: 0, acceptable: 0, rounds: 3, block_bytes };
            let offsets = offsets((&bump).into(), &items, apart, goal);

            let precedes =
                |a: usize, b: usize| items[a].span.end <= items[b].span.start && apart(a, b);
            for (a, item) in items.iter().enumerate() {
                let within_block = offsets[a] % block_bytes;
                assert!(
                    within_block % item.alignment == 0 && within_block + item.size <= block_bytes
                );
                for b in (0..a).filter(|&b| {
                    offsets[a] < offsets[b] + items[b].size && offsets[b] < offsets[a] + item.size
                }) {
                    assert!(precedes(a, b) || precedes(b, a), "round {round}: {a} and {b}");
                }
            }
        }
    }
}
