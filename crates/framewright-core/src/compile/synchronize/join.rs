//! Turns the drafts of one call into barriers, with those that differ only in their cells joined.

use super::draft::Draft;
use crate::Part;
use crate::compile::cells::Grids;
use crate::moving::OnPieces;
use crate::pieces::Runs;
use crate::plan::{Barrier, Plan};

pub(super) fn add_joined(plan: &mut Plan, grids: &Grids, drafts: &mut [&Draft]) {
    let one_each = |drafts: &[&Draft]| drafts.is_sorted_by(|a, b| a.resource < b.resource);
    if !one_each(drafts) {
        drafts.sort_by_key(|draft| draft.resource);
        if !one_each(drafts) {
            return join_alike(plan, grids, drafts);
        }
    }
    drafts.iter().for_each(|draft| add(plan, grids, draft, std::slice::from_ref(&draft.cells)));
}

#[cold]
fn join_alike(plan: &mut Plan, grids: &Grids, drafts: &mut [&Draft]) {
    let in_detail = |draft: &Draft| (draft.kind(), draft.cells.start);
    drafts
        .sort_by(|a, b| a.resource.cmp(&b.resource).then_with(|| in_detail(a).cmp(&in_detail(b))));
    // The two halves of a transfer within the frame must keep the same ranges, so neither is
    // joined.
    let joins =
        |draft: &Draft| !draft.cells.is_empty() && (draft.families.is_none() || draft.with_engine);
    for alike in
        drafts.chunk_by(|a, b| a.resource == b.resource && joins(a) && a.kind() == b.kind())
    {
        let first_needed = alike.iter().min_by_key(|draft| draft.latest).unwrap_or(&alike[0]);
        let last_ready = alike.iter().rev().max_by_key(|draft| draft.earliest).unwrap_or(&alike[0]);
        let joined = Draft { after: last_ready.after, ..(*first_needed).clone() };
        let runs = alike.chunk_by(|a, b| a.cells.end == b.cells.start);
        let runs: Runs = runs.map(|run| run[0].cells.start..run[run.len() - 1].cells.end).collect();
        add(plan, grids, &joined, &runs);
    }
}

/// Adds barriers like `draft` on some runs of cells.
#[inline(always)]
fn add(plan: &mut Plan, grids: &Grids, draft: &Draft, runs: &[std::ops::Range<u64>]) {
    let Some(id) = draft.resource.filter(|_| !runs[0].is_empty()) else {
        return plan.barriers.push(barrier(draft, None));
    };
    let object = &plan.resources[id.index()].object;
    if runs[0] == (0..grids[id].cells) {
        return plan.barriers.push(barrier(draft, Some(Part::whole(object))));
    }
    let first = plan.barriers.len() as u32;
    plan.barriers
        .extend(grids.parts(id, object, runs).into_iter().map(|part| barrier(draft, Some(part))));
    if let Some(place) = grids[id].pieces {
        let barriers = first..plan.barriers.len() as u32;
        plan.template.barriers.push(OnPieces {
            barriers,
            resource: place as usize,
            pieces: runs.into(),
        });
    }
}

#[inline]
fn barrier(draft: &Draft, part: Option<Part>) -> Barrier {
    let Draft {
        resource,
        source,
        destination,
        layouts,
        families,
        hazard,
        after,
        before,
        takes_over_from,
        ..
    } = *draft;
    Barrier {
        resource,
        part,
        source,
        destination,
        layouts,
        families,
        hazard,
        after,
        before,
        takes_over_from,
    }
}
