//! Drops barriers that others imply.

use super::draft::{Call, Draft};
use crate::plan::Hazard;

/// How many barriers on either side are searched for one that makes another needless.
const SEARCH: usize = 32;

/// Drops barriers of execution alone, and global ones, that another within their reach implies.
pub(super) fn drop_implied(sorted: &mut Vec<&Draft>) {
    let stays = |draft: &Draft| draft.layouts[0] == draft.layouts[1] && draft.families.is_none();
    let Some(first) = sorted.iter().position(|draft| stays(draft)) else { return };
    let (mut dropped, mut relied_on) = (vec![false; sorted.len()], vec![false; sorted.len()]);
    for (index, draft) in sorted.iter().enumerate().skip(first).filter(|pair| stays(pair.1)) {
        let execution = draft.source.access.is_empty() && draft.destination.access.is_empty();
        if relied_on[index] || !(execution || draft.cells.is_empty()) || draft.hazard == Hazard::FullBarrier {
            continue;
        }
        let implies = |other: &Draft| {
            let in_reach = match draft.call {
                _ if !execution || draft.bound => (other.gap, other.call) == (draft.gap, draft.call),
                _ => other.call == Call::Main && (draft.earliest..=draft.latest).contains(&other.gap),
            };
            let memory = || {
                other.cells.is_empty()
                    && other.source.includes(draft.source)
                    && other.destination.includes(draft.destination)
            };
            let order = || {
                other.source.stages.and_earlier().include(draft.source.stages)
                    && other.destination.stages.and_later().include(draft.destination.stages)
            };
            in_reach
                && (other.queue, other.families) == (draft.queue, None)
                && (other.hazard == Hazard::HeapEntry) == (draft.hazard == Hazard::HeapEntry)
                && other.call != Call::Split
                && if execution { order() } else { memory() }
        };
        let mut near = index.saturating_sub(SEARCH)..sorted.len().min(index + SEARCH);
        if let Some(other) = near.find(|&other| other != index && !dropped[other] && implies(sorted[other])) {
            (dropped[index], relied_on[other]) = (true, true);
        }
    }
    let mut dropped = dropped.into_iter();
    sorted.retain(|_| dropped.next() == Some(false));
}
