//! A barrier while its place and its reach can still change.

use super::lane::GapId;
use super::{Site, Subject};
use crate::compile::cells::CellRun;
use crate::compile::steps::Action;
use crate::plan::Hazard;
use crate::{Layout, PassId, Queue, ResourceId, Scope, index_types};

index_types! {
    /// A place in [`Lanes::drafts`](super::Lanes::drafts).
    pub DraftId,
}

/// Where in its gap a barrier lies, in the order of recording.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Call {
    /// Before the signal: for the sake of another queue.
    Tail,
    /// In a call before the main one, which builds on it. The barriers of one call are not ordered
    /// among themselves.
    Early,
    Main,
    /// Set as an event in its earliest gap, and awaited here.
    Split,
}

/// The fields up to `takes_over_from` are as in a [`Barrier`](crate::plan::Barrier).
#[derive(Clone, Copy, Debug)]
pub(super) struct Draft {
    pub resource: Option<ResourceId>,
    /// `None` for a global barrier.
    pub cells: Option<CellRun>,
    pub source: Scope,
    pub destination: Scope,
    pub layouts: [Layout; 2],
    pub families: Option<[u32; 2]>,
    pub hazard: Hazard,
    pub after: Option<PassId>,
    pub before: Option<PassId>,
    pub takes_over_from: Option<ResourceId>,
    pub queue: Queue,
    /// The first gap that follows all that it waits for.
    pub earliest: GapId,
    /// The gap before the step that needs it.
    pub latest: GapId,
    /// Where it lies at present.
    pub gap: GapId,
    pub call: Call,
    /// It builds on a wait or on another barrier, so it can't become a tail or be split.
    pub is_chained: bool,
    /// It is half of a transfer whose other half the engine records, for whole parts.
    pub with_engine: bool,
}

impl Draft {
    /// A barrier on all memory, just before `site`.
    #[inline]
    pub fn global(site: Site, source: Scope, destination: Scope, hazard: Hazard) -> Self {
        Self {
            resource: None,
            cells: None,
            source,
            destination,
            layouts: [Layout::UNDEFINED; 2],
            families: None,
            hazard,
            after: None,
            before: None,
            takes_over_from: None,
            queue: site.queue,
            earliest: GapId::FIRST,
            latest: site.before,
            gap: site.before,
            call: Call::Main,
            is_chained: false,
            with_engine: false,
        }
    }

    /// A barrier that readies the subject for an action, just before it.
    #[inline]
    pub fn new(
        subject: &Subject,
        source: Scope,
        action: &Action,
        layouts: [Layout; 2],
        hazard: Hazard,
    ) -> Self {
        Self {
            resource: Some(subject.id),
            cells: Some(subject.cells),
            layouts,
            before: action.pass,
            ..Self::global(subject.site, source, action.scope, hazard)
        }
    }

    /// All that must be equal for two barriers to become one.
    pub fn kind(&self) -> impl Ord + use<> {
        (self.resource, self.source, self.destination, self.layouts, self.families, self.hazard)
    }

    pub fn changes_layout(&self) -> bool {
        self.layouts[0] != self.layouts[1]
    }

    /// Whether an event can stand for it, with work to do before `site` needs it. An event can't
    /// transfer ownership, and a transfer queue has none.
    pub fn can_split(&self, site: Site) -> bool {
        let is_plain =
            !self.is_chained && self.families.is_none() && !self.source.stages.is_empty();
        let has_work_between = self.earliest < site.before && site.before < site.after;
        let is_here = self.queue == site.queue && self.call == Call::Main;
        is_here && is_plain && has_work_between && site.queue != Queue::Transfer
    }

    /// Whether it is the same barrier as `earlier`, for the cells that follow.
    pub fn continues(&self, earlier: &Self) -> bool {
        earlier.cells.map(|cells| cells.end) == self.cells.map(|cells| cells.start)
            && self.queue == earlier.queue
            && self.call == earlier.call
            && self.kind() == earlier.kind()
    }

    /// Takes in a draft that [continues](Self::continues) it.
    pub fn absorb(&mut self, next: &Self) {
        if let (Some(own), Some(more)) = (&mut self.cells, next.cells) {
            own.end = more.end;
        }
        self.is_chained |= next.is_chained;
        self.gap = self.gap.max(next.gap);
        if next.earliest > self.earliest {
            self.earliest = next.earliest;
            self.after = next.after;
        }
    }
}
