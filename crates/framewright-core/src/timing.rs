//! Measured GPU time.

use crate::{PassId, Queue};

/// When one pass ran on the GPU. All times of a frame count from one origin, which may be any.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PassTiming {
    /// The pass.
    pub pass: PassId,
    /// Where it ran.
    pub queue: Queue,
    /// When it began, in nanoseconds.
    pub start_ns: u64,
    /// When it ended, in nanoseconds.
    pub end_ns: u64,
}

impl PassTiming {
    /// How long it took, in nanoseconds.
    pub fn duration_ns(&self) -> u64 {
        self.end_ns.saturating_sub(self.start_ns)
    }
}
