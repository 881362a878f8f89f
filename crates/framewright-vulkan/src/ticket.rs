//! The name of one execution.

/// Stands for one execution of a frame by one runtime. That runtime's later ones are greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ticket {
    pub(crate) runtime: u64,
    pub(crate) serial: u64,
}
