//! Drops global barriers that others in the same call imply.

use super::draft::{Call, Draft};
use crate::plan::Hazard;

/// How many barriers on either side are searched for one that makes another needless.
const SEARCH: usize = 32;

pub(super) fn drop_implied(sorted: &mut Vec<&Draft>) {
    let is_global = |draft: &Draft| {
        draft.cells.is_empty() && draft.families.is_none() && draft.call != Call::Split
    };
    let Some(first) = sorted.iter().position(|draft| is_global(draft)) else { return };
    let (mut dropped, mut relied_on) = (vec![false; sorted.len()], vec![false; sorted.len()]);
    for (index, draft) in sorted.iter().enumerate().skip(first) {
        if !is_global(draft) || relied_on[index] || draft.hazard == Hazard::FullBarrier {
            continue;
        }
        let implies = |other: &Draft| {
            is_global(other)
                && (other.queue, other.gap, other.call) == (draft.queue, draft.gap, draft.call)
                && (other.hazard == Hazard::HeapEntry) == (draft.hazard == Hazard::HeapEntry)
                && other.source.includes(draft.source)
                && other.destination.includes(draft.destination)
        };
        let mut near = index.saturating_sub(SEARCH)..sorted.len().min(index + SEARCH);
        if let Some(other) =
            near.find(|&other| other != index && !dropped[other] && implies(sorted[other]))
        {
            (dropped[index], relied_on[other]) = (true, true);
        }
    }
    let mut dropped = dropped.into_iter();
    sorted.retain(|_| dropped.next() == Some(false));
}
