//! A barrier while its place and its reach can still change.

use std::ops::Range;

use super::Site;
use crate::plan::Hazard;
use crate::{Layout, PassId, Queue, ResourceId, Scope};

/// Where in its gap a barrier lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Call {
    /// Before the signal: for the sake of another queue.
    Tail,
    /// In a call before the main one, which builds on it.
    Early,
    Main,
    /// Set as an event in its earliest gap, and awaited here.
    Split,
}

#[derive(Clone, Debug)]
pub(super) struct Draft {
    pub resource: Option<ResourceId>,
    /// Empty for a global barrier.
    pub cells: Range<u64>,
    pub source: Scope,
    pub destination: Scope,
    pub layouts: [Layout; 2],
    pub families: Option<[u32; 2]>,
    pub hazard: Hazard,
    pub after: Option<PassId>,
    pub before: Option<PassId>,
    pub takes_over_from: Option<ResourceId>,
    pub queue: Queue,
    pub earliest: u32,
    pub latest: u32,
    pub gap: u32,
    pub call: Call,
    /// It depends on a wait or on another barrier, so it can't become a tail or be split.
    pub bound: bool,
    /// It is half of a transfer whose other half the engine records, for whole parts.
    pub with_engine: bool,
}

impl Draft {
    pub fn new(
        site: Site,
        resource: Option<ResourceId>,
        source: Scope,
        destination: Scope,
        hazard: Hazard,
    ) -> Self {
        Self {
            resource,
            cells: 0..0,
            source,
            destination,
            layouts: [Layout::UNDEFINED; 2],
            families: None,
            hazard,
            after: None,
            before: None,
            takes_over_from: None,
            queue: site.queue,
            earliest: 0,
            latest: site.gap,
            gap: site.gap,
            call: Call::Main,
            bound: false,
            with_engine: false,
        }
    }

    /// All that must be equal for two barriers to become one.
    pub fn kind(&self) -> impl Ord + use<> {
        (self.resource, self.source, self.destination, self.layouts, self.families, self.hazard)
    }

    /// Whether an event can stand for it, with work to do before `site` needs it.
    pub fn can_split(&self, site: Site) -> bool {
        let plain = !self.bound && self.families.is_none() && !self.source.stages.is_empty();
        let worth_it =
            self.earliest < site.gap && site.gap < site.after && site.queue != Queue::Transfer;
        (self.queue, self.call) == (site.queue, Call::Main) && plain && worth_it
    }

    pub fn continues(&self, earlier: &Self) -> bool {
        (earlier.cells.end == self.cells.start || self.cells.is_empty() && earlier.cells.is_empty())
            && (self.queue, self.call) == (earlier.queue, earlier.call)
            && self.kind() == earlier.kind()
    }

    pub fn absorb(&mut self, next: &Self) {
        self.cells.end = next.cells.end;
        self.bound |= next.bound;
        self.gap = self.gap.max(next.gap);
        if next.earliest > self.earliest {
            (self.earliest, self.after) = (next.earliest, next.after);
        }
    }
}
