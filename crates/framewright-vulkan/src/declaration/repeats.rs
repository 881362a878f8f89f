//! Finding the uses that a pass has declared before.

use std::collections::HashSet;

use foldhash::fast::FixedState;
use framewright_core::{Graph, PassId, Use};

#[derive(Default)]
pub(super) struct Repeats {
    /// Only the uses of the passes that have asked.
    seen: HashSet<(PassId, [u8; size_of::<Use>()]), FixedState>,
    /// The uses before this one have been looked at.
    next: usize,
}

impl Repeats {
    pub fn clear(&mut self) {
        self.seen.clear();
        self.next = 0;
    }

    /// Takes back the use at `index`, which has just been added, if its pass has it already. Says
    /// whether it is still there.
    pub fn keep_if_new(&mut self, graph: &mut Graph, index: usize) -> bool {
        let pass = PassId(graph.passes().len() as u32 - 1);
        let key = |used: &Use| (pass, bytemuck::cast(*used));
        // A handle from another frame adds no use.
        let Some(added) = graph.uses().get(index) else { return false };
        let unseen = self.next.max(graph.uses_of(pass).start)..index;
        self.seen.extend(graph.uses()[unseen].iter().map(key));
        let is_new = self.seen.insert(key(added));
        if !is_new {
            graph.forget_last_use();
        }
        self.next = graph.uses().len();
        is_new
    }
}
