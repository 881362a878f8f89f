//! The names of runtimes and of their executions.

use crate::unique::unique;

/// Tells one runtime from all others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RuntimeId(u64);

impl RuntimeId {
    pub(crate) fn new() -> Self {
        Self(unique())
    }
}

/// An execution's place among its runtime's. Those of abandoned recordings are given out again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Serial(u64);

impl Serial {
    /// Before all executions, and so always complete. It is the default.
    pub const START: Self = Self(0);
    /// After all executions.
    pub const END: Self = Self(u64::MAX);

    #[inline]
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }

    #[inline]
    pub fn previous(self) -> Self {
        Self(self.0 - 1)
    }

    /// Executions count from 1.
    #[inline]
    pub fn number(self) -> u64 {
        self.0
    }

    /// How many executions follow `earlier`, up to and with this one.
    #[inline]
    pub fn count_after(self, earlier: Self) -> usize {
        self.0.saturating_sub(earlier.0) as usize
    }
}

/// Stands for one execution of a frame by one runtime. That runtime's later ones are greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ticket {
    pub(crate) runtime: RuntimeId,
    pub(crate) serial: Serial,
}
