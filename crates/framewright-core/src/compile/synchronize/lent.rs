//! The members of histories that lie in slots, whose bytes pass on as those of the heap do.

use crate::compile::lend::Loans;
use crate::plan::{FinalState, HeapUsers};
use crate::{PerQueue, Queue, ResourceId, Stages};

/// Counts what the frame's end does to members among the heap's last users. A later frame may take
/// over a member's slot with no more than a heap entry, which must follow its exit barriers too.
pub(super) fn add_final_users(
    loans: &Loans,
    final_states: &[FinalState],
    users: &mut PerQueue<HeapUsers>,
) {
    let members = loans.slots.iter().flat_map(|slot| [slot.oldest, slot.current]).flatten();
    for member in members {
        for FinalState { state, .. } in states_of(final_states, member) {
            users[state.queue].stages |= state.scope.stages;
            for other in Queue::ALL.into_iter().filter(|&queue| state.also_read_on.contains(queue))
            {
                users[other].stages |= Stages::ALL_COMMANDS;
            }
        }
    }
}

fn states_of(all: &[FinalState], id: ResourceId) -> impl Iterator<Item = &FinalState> {
    let start = all.partition_point(|last| last.resource < id);
    all[start..].iter().take_while(move |last| last.resource == id)
}
