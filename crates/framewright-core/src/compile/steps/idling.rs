//! Where one queue leaves the GPU idle, which is all that a second can gain.

use crate::{PassKind, Queue};

/// The share of a pass's time in which other work can use the shader cores. Drawing is often bound
/// by fixed-function units, and copying by memory.
pub(super) fn idle_percent(kind: PassKind) -> u64 {
    match kind {
        PassKind::Raster => 25,
        PassKind::Transfer => 50,
        PassKind::Compute | PassKind::RayTracing | PassKind::Foreign => 0,
    }
}

/// A step, as the search sees it. Steps go by their plain numbers here.
#[derive(Default)]
pub(super) struct Node {
    pub ns: u64,
    /// The part of that in which another queue can work.
    pub idle_ns: u64,
    /// On one queue, a barrier point lies before it.
    pub has_barrier: bool,
    /// The latest step that a barrier must separate it from.
    pub barrier_after: Option<usize>,
    /// A transient's life begins here, perhaps in the bytes of another.
    pub takes_bytes: bool,
    /// A transient's life ends here.
    pub frees_bytes: bool,
    /// The earlier steps that it can't run beside.
    pub follows: Vec<usize>,
    /// The number of the last step that follows it directly, or 0.
    pub last_follower: usize,
    /// The async queues on which it may run.
    pub queues: Vec<Queue>,
}

/// Counts the barrier points among steps that run in order on one queue.
#[derive(Clone, Copy)]
pub(super) struct BarrierPoints {
    /// Steps from this one on have no barrier behind them yet.
    open_from: usize,
    /// One of those has freed bytes, and handing them on takes a barrier too.
    has_freed_bytes: bool,
    pub count: u64,
}

impl BarrierPoints {
    pub fn starting_at(first_step: usize) -> Self {
        Self { open_from: first_step, has_freed_bytes: false, count: 0 }
    }

    /// Says whether the step needs a new point.
    pub fn add(&mut self, number: usize, node: &Node) -> bool {
        let is_needed = node.barrier_after >= Some(self.open_from)
            || (node.takes_bytes && self.has_freed_bytes);
        if is_needed {
            self.open_from = number;
            self.has_freed_bytes = false;
            self.count += 1;
        }
        self.has_freed_bytes |= node.frees_bytes;
        is_needed
    }
}

/// The steps of a window that are on one queue.
#[derive(Clone, Copy)]
pub(super) struct Side {
    pub ns: u64,
    pub idle_ns: u64,
    pub barriers: BarrierPoints,
}

impl Side {
    pub fn starting_at(first_step: usize) -> Self {
        Self { ns: 0, idle_ns: 0, barriers: BarrierPoints::starting_at(first_step) }
    }

    pub fn add(&mut self, number: usize, node: &Node) {
        self.ns += node.ns;
        self.idle_ns += node.idle_ns;
        self.barriers.add(number, node);
    }

    pub fn waiting_share(&self, barrier_ns: u64) -> f64 {
        (self.barriers.count * barrier_ns) as f64 / self.ns.max(1) as f64
    }

    pub fn idle_share(&self) -> f64 {
        self.idle_ns as f64 / self.ns.max(1) as f64
    }
}
