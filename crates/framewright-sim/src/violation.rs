//! What the simulator reports.

use std::fmt;

/// The rule that a call broke.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ViolationKind {
    /// A read of a write that was not made visible to it.
    ReadAfterWrite,
    /// A write or layout transition that is not ordered after an earlier read.
    WriteAfterRead,
    /// A write or layout transition without a memory dependency on an earlier write.
    WriteAfterWrite,
    /// A read found other contents than it expected.
    WrongContent,
    /// An image is not in the layout claimed, or the layout does not suit the use.
    Layout,
    /// A queue family ownership transfer is missing, unmatched or malformed.
    Ownership,
    /// A stage or command that the queue or the device does not support.
    QueueCapability,
    /// An access that none of the stages beside it can perform.
    StageAccess,
    /// A use that the usage flags or the format do not allow.
    Usage,
    /// A range that is empty, outside its resource, or names the wrong aspects.
    Range,
    /// A wrong allocation, binding, mapping or flush.
    Memory,
    /// Non-coherent memory was not flushed or invalidated.
    HostCoherence,
    /// A broken rule of dynamic rendering.
    Rendering,
    /// A command buffer in the wrong state.
    CommandBuffer,
    /// A misused semaphore.
    Semaphore,
    /// A misused fence.
    Fence,
    /// A misused event.
    Event,
    /// A misused query.
    Query,
    /// A misused surface, swapchain or presentable image.
    Swapchain,
    /// Unbalanced debug labels.
    Label,
    /// A wait that can never end.
    Deadlock,
    /// An object was destroyed or reset while the device may still use it.
    InUse,
    /// A handle that is unknown, of another type, or already destroyed.
    InvalidHandle,
    /// An object outlived the device.
    Leak,
    /// Any other invalid parameter.
    InvalidParameter,
}

/// One broken rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    /// The rule.
    pub kind: ViolationKind,
    /// What happened, with the debug names and labels involved.
    pub message: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.kind, self.message)
    }
}

/// The violations so far, capped so that a long broken run does not exhaust memory.
#[derive(Default)]
pub(crate) struct Report(pub Vec<Violation>);

impl Report {
    const LIMIT: usize = 1000;

    pub fn push(&mut self, violation: Violation) {
        if self.0.len() < Self::LIMIT {
            self.0.push(violation);
        }
    }
}

/// Builds a [`Violation`] from a kind and a format string.
macro_rules! violation {
    ($kind:ident, $($message:tt)+) => {
        $crate::Violation { kind: $crate::ViolationKind::$kind, message: format!($($message)+) }
    };
}

/// Rejects the call with a violation unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($violation:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(violation!($($violation)+).into());
        }
    };
}
