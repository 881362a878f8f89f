//! What can go wrong.

use ash::vk;
use framewright_core::GraphError;

use crate::allocator::AllocationError;
use crate::ticket::Ticket;

/// A result with this crate's error.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Unless a variant says otherwise, the frame did not run and the runtime is ready for the next.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The frame is misdeclared.
    #[error(transparent)]
    Graph(#[from] GraphError),

    /// A Vulkan call failed.
    #[error("{call} failed with {result:?}")]
    Vulkan {
        /// The call's name.
        call: &'static str,
        /// What it returned.
        result: vk::Result,
    },

    /// The allocator gave no memory.
    #[error("no memory for {name:?} ({bytes} bytes): {cause}")]
    Allocation {
        /// What the memory was for.
        name: String,
        /// How much was asked for.
        bytes: u64,
        /// The allocator's error.
        cause: AllocationError,
    },

    /// The heap would outgrow [`Settings::heap_budget`](crate::Settings::heap_budget).
    #[error(
        "the heap needs {needed} bytes, and its budget is {budget}; raise the budget or shrink \
         the transients"
    )]
    OverBudget {
        /// The bytes needed.
        needed: u64,
        /// The budget.
        budget: u64,
    },

    /// Part of the frame reached the GPU and the rest could not be submitted or presented. The
    /// frame counts as committed: the rest goes out before the next frame, or in a wait.
    #[error(
        "the frame is submitted only in part; the rest is retried before the next one: {cause}"
    )]
    PartlySubmitted {
        /// The frame's ticket.
        ticket: Ticket,
        /// What failed.
        cause: Box<Error>,
    },

    /// A call on a resident resource was refused, and has changed nothing.
    #[error("resident resource {name:?}: {why}")]
    Resident {
        /// The resource's name.
        name: String,
        /// What is wrong, and how to mend it.
        why: String,
    },

    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file.
        path: std::path::PathBuf,
        /// What failed.
        cause: std::io::Error,
    },

    /// A recording was voided when an earlier one was abandoned.
    #[error("the recording is void, because an earlier one was abandoned; do not submit it")]
    Voided,

    /// The blackboard has no value of the type that was asked for.
    #[error(
        "no `{type_name}` is on the blackboard here; `publish` one first, in this viewport or \
             around it"
    )]
    NotPublished {
        /// The type.
        type_name: &'static str,
    },

    /// The runtime was asked for something that it can't do in its present state.
    #[error("{0}")]
    Misuse(&'static str),

    /// The device or the surface lacks something.
    #[error("{0}")]
    Unsupported(String),
}

impl Error {
    /// The Vulkan result behind this error, if there is one.
    pub fn vulkan_result(&self) -> Option<vk::Result> {
        match self {
            Self::Vulkan { result, .. } => Some(*result),
            Self::Allocation { cause: AllocationError::OutOfMemory, .. } => {
                Some(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)
            }
            Self::PartlySubmitted { cause, .. } => cause.vulkan_result(),
            _ => None,
        }
    }

    pub(crate) fn is_out_of_memory(&self) -> bool {
        self.vulkan_result() == Some(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)
    }

    pub(crate) fn is_device_lost(&self) -> bool {
        self.vulkan_result() == Some(vk::Result::ERROR_DEVICE_LOST)
    }
}

/// Names the call that a Vulkan result came from.
pub(crate) trait Called<T> {
    fn called(self, call: &'static str) -> Result<T>;
}

impl<T> Called<T> for ash::prelude::VkResult<T> {
    #[inline]
    fn called(self, call: &'static str) -> Result<T> {
        self.map_err(|result| Error::Vulkan { call, result })
    }
}
