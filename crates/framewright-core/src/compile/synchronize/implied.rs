//! Drops global barriers that others in the same call imply.

use super::draft::{Call, Draft};
use crate::plan::Hazard;

/// How many barriers on either side are searched for one that makes another needless.
const SEARCH: usize = 32;

/// The drafts of each call are neighbours in `sorted`.
pub(super) fn drop_implied(sorted: &mut Vec<&Draft>) {
    let Some(first) = sorted.iter().position(|draft| is_plain_global(draft)) else { return };
    let mut is_dropped = vec![false; sorted.len()];
    let mut is_relied_on = vec![false; sorted.len()];
    for (index, draft) in sorted.iter().enumerate().skip(first) {
        if !is_plain_global(draft) || is_relied_on[index] || draft.hazard == Hazard::FullBarrier {
            continue;
        }
        let mut near = index.saturating_sub(SEARCH)..sorted.len().min(index + SEARCH);
        let found = near
            .find(|&other| other != index && !is_dropped[other] && implies(sorted[other], draft));
        if let Some(other) = found {
            is_dropped[index] = true;
            is_relied_on[other] = true;
        }
    }
    let mut is_dropped = is_dropped.into_iter();
    sorted.retain(|_| is_dropped.next() == Some(false));
}

fn is_plain_global(draft: &Draft) -> bool {
    draft.cells.is_none() && draft.families.is_none() && draft.call != Call::Split
}

fn implies(wider: &Draft, draft: &Draft) -> bool {
    let is_same_call =
        wider.queue == draft.queue && wider.gap == draft.gap && wider.call == draft.call;
    // The source of a heap entry is not known yet, so only another can stand for it.
    let is_comparable = (wider.hazard == Hazard::HeapEntry) == (draft.hazard == Hazard::HeapEntry);
    is_plain_global(wider)
        && is_same_call
        && is_comparable
        && wider.source.includes(draft.source)
        && wider.destination.includes(draft.destination)
}
