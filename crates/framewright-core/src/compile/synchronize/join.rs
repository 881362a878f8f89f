//! Turns the drafts of one call into barriers, with those that differ only in their cells joined.

use std::ops::Range;

use super::draft::Draft;
use crate::plan::{Barrier, Plan};
use crate::{Part, Resource};

/// How many barriers back are searched for the same layers of the mip before.
const SEARCH: usize = 32;

pub(super) fn add_joined(plan: &mut Plan, drafts: &mut [&Draft]) {
    let one_each = |drafts: &[&Draft]| drafts.is_sorted_by(|a, b| a.resource < b.resource);
    if !one_each(drafts) {
        drafts.sort_by_key(|draft| draft.resource);
        if !one_each(drafts) {
            return join_alike(plan, drafts);
        }
    }
    drafts.iter().for_each(|draft| add(plan, draft, draft.cells.clone(), plan.barriers.len()));
}

#[cold]
fn join_alike(plan: &mut Plan, drafts: &mut [&Draft]) {
    let in_detail = |draft: &Draft| (draft.kind(), draft.cells.start);
    drafts.sort_by(|a, b| a.resource.cmp(&b.resource).then_with(|| in_detail(a).cmp(&in_detail(b))));
    // The two halves of a transfer within the frame must keep the same ranges, so neither is joined.
    let joins = |draft: &Draft| draft.families.is_none() || draft.with_engine;
    for alike in drafts.chunk_by(|a, b| a.resource == b.resource && joins(a) && a.kind() == b.kind()) {
        let first = plan.barriers.len();
        for run in alike.chunk_by(|a, b| a.cells.end == b.cells.start) {
            let first_needed = run.iter().min_by_key(|draft| draft.latest).unwrap_or(&run[0]);
            let last_ready = run.iter().rev().max_by_key(|draft| draft.earliest).unwrap_or(&run[0]);
            let joined = Draft { after: last_ready.after, ..(*first_needed).clone() };
            add(plan, &joined, run[0].cells.start..run[run.len() - 1].cells.end, first);
        }
    }
}

/// Adds barriers like `draft` on `cells`. Those from `first_alike` on may be extended instead.
#[inline(always)]
fn add(Plan { barriers, resources, .. }: &mut Plan, draft: &Draft, cells: Range<u64>, first_alike: usize) {
    let Some(id) = draft.resource.filter(|_| !cells.is_empty()) else {
        return barriers.push(barrier(draft, None));
    };
    let object = &resources[id.index()].object;
    if cells == (0..object.cells()) {
        return barriers.push(barrier(draft, Some(Part::whole(object))));
    }
    add_parts(barriers, first_alike, draft, object, cells);
}

#[cold]
fn add_parts(barriers: &mut Vec<Barrier>, first_alike: usize, draft: &Draft, object: &Resource, cells: Range<u64>) {
    for part in Part::of_cells(object, cells).map(Some) {
        if !barriers[first_alike..].iter_mut().rev().take(SEARCH).any(|last| stack(&mut last.part, &part)) {
            barriers.push(barrier(draft, part));
        }
    }
}

/// Adds `next` to `part` if it is the same layers of the following mips.
fn stack(part: &mut Option<Part>, next: &Option<Part>) -> bool {
    match (part, next) {
        (Some(Part::Texels { mips, layers, .. }), Some(Part::Texels { mips: more, layers: same, .. }))
            if layers == same && mips.end == more.start =>
        {
            mips.end = more.end;
            true
        }
        _ => false,
    }
}

#[inline]
fn barrier(draft: &Draft, part: Option<Part>) -> Barrier {
    let Draft { resource, source, destination, layouts, families, hazard, after, before, takes_over_from, .. } = *draft;
    Barrier { resource, part, source, destination, layouts, families, hazard, after, before, takes_over_from }
}
