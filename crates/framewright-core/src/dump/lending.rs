//! Where the members of histories lie, who else is in their bytes, and why.

use super::model::HistoryEntry;
use super::reasons::Narrator;
use super::units::joined;
use crate::ResourceId;
use crate::plan::{HistoryPlan, Lending, Slot};

impl Narrator<'_> {
    pub(super) fn history(&self, history: &HistoryPlan) -> HistoryEntry {
        let slots = [history.current, history.oldest].map(|id| self.plan.slot_of(id));
        let mut borrowers = Vec::new();
        if let Some(slot) = slots[0] {
            borrowers.extend(slot.oldest.iter().chain(&slot.tenants));
        }
        if let Some(slot) = slots[1].filter(|_| slots[0] != slots[1]) {
            borrowers.extend(slot.tenants.iter().chain(&slot.current));
        }
        borrowers.retain(|&id| id != history.oldest);
        HistoryEntry {
            current: self.names.resource(history.current).into(),
            oldest: self.names.resource(history.oldest).into(),
            reason: what_it_lends(history.lending),
            shares_with: borrowers.iter().map(|&id| self.names.resource(id).into()).collect(),
        }
    }

    /// Why a resource lies where it does, if that has to do with a history.
    pub(super) fn why_in_history(&self, id: ResourceId) -> Option<String> {
        if let Some(slot) = self.plan.slot_of(id) {
            return Some(self.why_in_slot(id, slot));
        }
        let newer = self.graph.newer_than(id);
        let histories = &self.plan.histories;
        let own = histories.binary_search_by_key(&id, |history| history.current).ok();
        match (newer, own) {
            (Some(newer), _) => Some(format!(
                "it is the previous one of {}, and keeps its bytes to itself",
                self.resource(newer)
            )),
            (None, Some(own)) => Some(format!(
                "it is the current member of a history that {}",
                what_it_lends(histories[own].lending)
            )),
            (None, None) => None,
        }
    }

    fn why_in_slot(&self, id: ResourceId, slot: &Slot) -> String {
        let after = slot.oldest.map(|oldest| format!("after {} has ended", self.resource(oldest)));
        if slot.current == Some(id) {
            let after = after.map_or(String::new(), |after| format!(", {after} there"));
            format!(
                "it is the current member of a history, and takes its bytes at its first \
                 write{after}"
            )
        } else if slot.oldest != Some(id) {
            let before = slot.current.map(|id| format!("before {} is written", self.resource(id)));
            format!(
                "it borrows a history's bytes {}",
                joined(after.into_iter().chain(before), " and ")
            )
        } else if self.plan.final_states_of(id).is_empty() {
            "it is the oldest member of a history, and gives its bytes up after its last use".into()
        } else {
            "it is the oldest member of a history, and may be needed after the frame".into()
        }
    }
}

fn what_it_lends(lending: Lending) -> &'static str {
    match lending {
        Lending::Both => {
            "lends the current member's bytes before its first write, and the oldest one's after \
             its last use"
        }
        Lending::WriterMayBeSkipped => {
            "lends only the current member's bytes, since the oldest is needed again if a \
             swapchain gives no image and the write is skipped"
        }
        Lending::OldestHasExit => {
            "lends only the current member's bytes, since the oldest has an exit state"
        }
        Lending::Off => "lends nothing, since the options don't ask for it",
        Lending::NeverAliased => "lends nothing, since it may not share bytes",
        Lending::Unwritten => "lends nothing, since no live pass writes the current member",
        Lending::KeepsContents => {
            "lends nothing, since the frame may read or keep what the current member held before; \
             overwrite all of it first"
        }
        Lending::SpecialMemory => "lends nothing, since a member needs a particular allocation",
        Lending::SharedOutside => {
            "lends nothing, since a member is shared with something outside the frame"
        }
        Lending::TooMany => "lends nothing, since too many larger histories do",
    }
}
