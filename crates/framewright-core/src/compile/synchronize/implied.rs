//! Drops global barriers that others in the same call imply.

use smallvec::{SmallVec, smallvec};

use super::draft::Draft;
use crate::plan::Hazard;

/// How many barriers on either side are searched for one that makes another needless.
const SEARCH: usize = 32;

/// Gives those of one call's drafts that are needed, in their order.
#[inline]
pub(super) fn drop_implied<'c, 'd>(call: &'c mut [&'d Draft]) -> &'c mut [&'d Draft] {
    if call.iter().filter(|draft| is_plain_global(draft)).count() < 2 {
        return call;
    }
    let kept = keep_needed(call);
    &mut call[..kept]
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Open,
    Dropped,
    ReliedOn,
}

/// Moves the needed drafts to the front, and gives their number.
#[inline(never)]
fn keep_needed(call: &mut [&Draft]) -> usize {
    let mut fates: SmallVec<[Fate; SEARCH]> = smallvec![Fate::Open; call.len()];
    let fates = &mut fates[..];
    for (index, draft) in call.iter().enumerate() {
        let may_go = fates[index] == Fate::Open && draft.hazard != Hazard::FullBarrier;
        if !is_plain_global(draft) || !may_go {
            continue;
        }
        for other in index.saturating_sub(SEARCH)..call.len().min(index + SEARCH) {
            if implies(call[other], draft) && other != index && fates[other] != Fate::Dropped {
                fates[index] = Fate::Dropped;
                fates[other] = Fate::ReliedOn;
                break;
            }
        }
    }
    let mut kept = 0;
    for (index, &fate) in fates.iter().enumerate() {
        if fate != Fate::Dropped {
            call[kept] = call[index];
            kept += 1;
        }
    }
    kept
}

#[inline]
fn is_plain_global(draft: &Draft) -> bool {
    draft.cells.is_none() && draft.families.is_none()
}

#[inline]
fn implies(wider: &Draft, draft: &Draft) -> bool {
    // The source of a heap entry is not known yet, so only another can stand for it.
    let is_comparable = (wider.hazard == Hazard::HeapEntry) == (draft.hazard == Hazard::HeapEntry);
    is_plain_global(wider)
        && is_comparable
        && wider.source.includes(draft.source)
        && wider.destination.includes(draft.destination)
}
