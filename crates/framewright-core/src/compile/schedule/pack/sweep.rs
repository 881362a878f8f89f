//! Goes through time, and puts each item into the lowest hole that it fits.

use std::ops::Range;

use super::Item;
use crate::compile::counting_sort::sort_indices;

/// An item that fits none of the lowest so many holes goes on top, which keeps the time about
/// linear.
const HOLES_TRIED: usize = 256;

pub(super) fn offsets(items: &[Item], times: usize, limit: u64) -> Vec<u64> {
    let by_start = sort_indices(items.iter().map(|item| item.span.start), times);
    let by_end = sort_indices(items.iter().map(|item| item.settled), times);
    // By item: its bytes, with the padding before them.
    let mut taken = vec![0..0; items.len()];
    let mut ended = 0;
    let mut holes = Holes(Vec::with_capacity(16));
    holes.0.push(0..u64::MAX);
    for index in by_start {
        let item = &items[index as usize];
        // The item itself has not settled, so this ends.
        while items[by_end[ended] as usize].settled <= item.span.start {
            holes.free(taken[by_end[ended] as usize].clone());
            ended += 1;
        }
        taken[index as usize] = holes.take(item, limit);
    }
    items.iter().zip(taken).map(|(item, bytes)| bytes.end - item.size).collect()
}

/// From the highest down, so that the lowest are cheap to remove. The first is endless.
struct Holes(Vec<Range<u64>>);

impl Holes {
    #[inline]
    fn free(&mut self, freed: Range<u64>) {
        let holes = &mut self.0;
        let at = holes.partition_point(|hole| hole.start > freed.start);
        let joins_below = holes.get(at).is_some_and(|below| below.end == freed.start);
        match (holes[at - 1].start == freed.end, joins_below) {
            (true, true) => holes[at - 1].start = holes.remove(at).start,
            (true, false) => holes[at - 1].start = freed.start,
            (false, true) => holes[at].end = freed.end,
            (false, false) => holes.insert(at, freed),
        }
    }

    #[inline]
    fn take(&mut self, item: &Item, limit: u64) -> Range<u64> {
        let holes = &mut self.0;
        let fits = |hole: &Range<u64>| {
            hole.end - hole.start >= item.size
                && item.fit(hole.start, limit) + item.size <= hole.end
        };
        let lowest = holes.len().saturating_sub(HOLES_TRIED);
        let at = holes[lowest..].iter().rposition(fits).map_or(0, |at| lowest + at);
        let mut start = holes[at].start;
        let offset = item.fit(start, limit);
        holes[at].start = offset + item.size;
        // The rest of a block that was too short may still serve another item.
        if offset - start >= item.alignment {
            holes.insert(at + 1, start..offset);
            start = offset;
        }
        if holes[at].is_empty() {
            holes.remove(at);
        }
        start..offset + item.size
    }
}
