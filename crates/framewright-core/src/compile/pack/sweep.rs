//! Goes through time, and puts each item into the lowest hole that it fits.

use std::ops::Range;

use super::Item;
use crate::compile::counting_sort::sort_indices;

pub(super) fn offsets(items: &[Item], times: usize, limit: u64) -> Vec<u64> {
    let by_start = sort_indices(items.iter().map(|item| item.span.start), times);
    let by_end = sort_indices(items.iter().map(|item| item.settled), times);
    let (mut offsets, mut ended) = (vec![0; items.len()], 0);
    let mut holes = Holes(Vec::with_capacity(16));
    holes.0.push(0..u64::MAX);
    for index in by_start {
        let item = &items[index as usize];
        // The item itself has not settled, so this ends.
        while items[by_end[ended] as usize].settled <= item.span.start {
            let old = by_end[ended] as usize;
            holes.free(offsets[old]..offsets[old] + items[old].size);
            ended += 1;
        }
        offsets[index as usize] = holes.take(item, limit);
    }
    offsets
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
    fn take(&mut self, item: &Item, limit: u64) -> u64 {
        let holes = &mut self.0;
        let fits = |hole: &Range<u64>| {
            hole.end - hole.start >= item.size && item.fit(hole.start, limit) + item.size <= hole.end
        };
        let at = holes.iter().rposition(fits).unwrap_or(0);
        let (start, offset) = (holes[at].start, item.fit(holes[at].start, limit));
        holes[at].start = offset + item.size;
        if start < offset {
            holes.insert(at + 1, start..offset);
        }
        if holes[at].is_empty() {
            holes.remove(at);
        }
        offset
    }
}
