//! The state of a run of cells.

use crate::{Accesses, Layout, PerQueue, Queue, Scope, Stages, State};

/// The accesses on one queue that the next write must wait for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Last {
    pub stages: Stages,
    /// The gap after the last of them.
    pub gap: u32,
}

impl Last {
    pub fn join(&mut self, other: Self) {
        *self = Self { stages: self.stages | other.stages, gap: self.gap.max(other.gap) };
    }
}

/// What a read must follow.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Source {
    /// Nothing: the contents are visible everywhere.
    Idle,
    /// A write before this gap of the home queue. `opener` is the barrier that the write waited on.
    Write { gap: u32, opener: Option<u32> },
    /// This barrier, whose destination holds every read on the home queue since.
    Barrier(u32),
    /// Something before this gap of the home queue, which left the contents visible to a scope
    /// there.
    Seen { scope: Scope, gap: u32 },
}

pub(super) const ALL_READS: Scope = Scope::new(Stages::ALL_COMMANDS, Accesses::MEMORY_READ);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Track {
    pub last: PerQueue<Last>,
    pub source: Source,
    /// Writes on the home queue that no barrier has made available.
    pub unflushed: Accesses,
    pub layout: Layout,
    /// The family outside the frame from which the cells are yet to be acquired.
    pub foreign_family: u32,
    /// The queue of the source, which owns the cells if the resource is exclusive.
    pub home: Queue,
    /// The queue on which the cells entered the frame.
    pub origin: Queue,
    /// Queues on which the contents were visible before the frame.
    pub visible_on: [bool; 3],
    pub defined: bool,
    /// Heap bytes that this resource has not used yet; `last` holds their earlier users.
    pub inherited: bool,
    pub touched: bool,
    /// The source is a write that further unordered writes may join.
    pub unordered: bool,
}

impl Track {
    pub const UNUSED: Self = Self {
        last: PerQueue([Last { stages: Stages::empty(), gap: 0 }; 3]),
        source: Source::Idle,
        unflushed: Accesses::empty(),
        layout: Layout::UNDEFINED,
        foreign_family: State::NO_FAMILY,
        home: Queue::Graphics,
        origin: Queue::Graphics,
        visible_on: [false; 3],
        defined: false,
        inherited: false,
        touched: false,
        unordered: false,
    };

    /// Whether the cells have a state's layout, and its queue to themselves.
    pub fn is_settled_in(&self, state: &State) -> bool {
        self.layout == state.layout && self.home == state.queue && !self.is_used_off(state.queue)
    }

    pub fn is_used_off(&self, queue: Queue) -> bool {
        queue.others().any(|other| !self.last[other].stages.is_empty())
    }
}
