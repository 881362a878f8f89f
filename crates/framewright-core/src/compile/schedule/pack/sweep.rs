//! Goes through time, and puts each item into the lowest hole that it fits.

use std::ops::Range;

use super::Item;
use crate::compile::lists::sort_indices;
use crate::compile::scratch::{List, Scratch};

/// An item that fits none of the lowest so many holes goes on top, which keeps the time about
/// linear.
const HOLES_TRIED: usize = 256;

pub(super) fn offsets<'a>(
    scratch: Scratch<'a>,
    items: &[Item],
    times: usize,
    limit: u64,
) -> &'a mut [u64] {
    let by_start = sort_indices(scratch, items.iter().map(|item| item.span.start), times);
    let mut by_end = sort_indices(scratch, items.iter().map(|item| item.settled), times);
    // By item: its offset, and where the padding before it starts.
    let offsets = scratch.filled(items.len(), 0);
    let starts = scratch.filled(items.len(), 0);
    let mut holes = Holes(scratch.list(16));
    holes.0.push(0..u64::MAX);
    for &index in by_start {
        let item = &items[index as usize];
        while let [next, later @ ..] = by_end
            && items[*next as usize].settled <= item.span.start
        {
            let ended = *next as usize;
            holes.free(starts[ended]..offsets[ended] + items[ended].size);
            by_end = later;
        }
        let taken = holes.take(item, limit);
        starts[index as usize] = taken.start;
        offsets[index as usize] = taken.end - item.size;
    }
    offsets
}

/// From the highest down, so that the lowest are cheap to remove. The first is endless.
struct Holes<'a>(List<'a, Range<u64>>);

impl Holes<'_> {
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
