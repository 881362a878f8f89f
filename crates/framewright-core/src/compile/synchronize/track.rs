//! The state of a run of cells.

use super::draft::DraftId;
use super::lane::GapId;
use crate::{Accesses, Layout, PerQueue, Queue, QueueSet, Scope, Stages, State};

/// The accesses on one queue that the next write must wait for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Last {
    /// Empty if there are none.
    pub stages: Stages,
    /// The gap after the last of them.
    pub gap: GapId,
}

impl Last {
    #[inline]
    pub fn add(&mut self, other: Self) {
        self.stages |= other.stages;
        self.gap = self.gap.max(other.gap);
    }
}

/// What a read must follow.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Source {
    /// Nothing: the contents are visible everywhere.
    Idle,
    /// A write before this gap of the home queue. If further unordered writes may join it, `opener`
    /// is the barrier that it waited on.
    Write { gap: GapId, opener: Option<DraftId> },
    /// This barrier, whose destination holds every read on the home queue since.
    Barrier(DraftId),
    /// Something before this gap of the home queue, which left the contents visible to a scope
    /// there.
    Seen { scope: Scope, gap: GapId },
}

pub(super) const ALL_READS: Scope = Scope::new(Stages::ALL_COMMANDS, Accesses::MEMORY_READ);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Track {
    /// The reads since the last write or transition, or that write if nothing has read it.
    pub last: PerQueue<Last>,
    pub source: Source,
    /// Writes on the home queue that no barrier has made available.
    pub unflushed: Accesses,
    pub layout: Layout,
    /// The family outside the frame from which the cells are yet to be acquired.
    pub outside_family: Option<u32>,
    /// The queue of the source, which owns the cells if the resource is exclusive.
    pub home: Queue,
    /// The queue on which the cells entered the frame.
    pub origin: Queue,
    /// Queues on which the contents were visible before the frame.
    pub visible_on: QueueSet,
    /// The cells have contents.
    pub defined: bool,
    /// Heap bytes that this resource has not used yet; `last` holds their earlier users.
    pub inherited: bool,
    /// This frame has acted on the cells.
    pub touched: bool,
    /// The source is a write that further unordered writes may join.
    pub unordered: bool,
}

impl Track {
    pub const UNUSED: Self = Self {
        last: PerQueue([Last { stages: Stages::empty(), gap: GapId::FIRST }; 3]),
        source: Source::Idle,
        unflushed: Accesses::empty(),
        layout: Layout::UNDEFINED,
        outside_family: None,
        home: Queue::Graphics,
        origin: Queue::Graphics,
        visible_on: QueueSet::EMPTY,
        defined: false,
        inherited: false,
        touched: false,
        unordered: false,
    };

    /// Whether the cells have a state's layout, and its queue to themselves.
    pub fn is_settled_in(&self, state: &State) -> bool {
        self.layout == state.layout && self.home == state.queue && !self.is_used_off(state.queue)
    }

    #[inline]
    pub fn is_used_on(&self, queue: Queue) -> bool {
        !self.last[queue].stages.is_empty()
    }

    pub fn is_used_off(&self, queue: Queue) -> bool {
        queue.others().any(|other| self.is_used_on(other))
    }
}
