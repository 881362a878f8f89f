//! A simulated Vulkan device that checks the calls it is given.
//!
//! A [`Sim`] hands out ordinary `ash` objects. It runs no shaders and moves no texels. Instead it
//! tracks happens-before, availability, visibility, layouts, ownership and a content tag for every
//! subresource and buffer byte, across aliased memory, queues and frames in flight, and records a
//! [`Violation`] for each broken rule. Tests describe draws and dispatches with [`Sim::access`].
//!
//! ```
//! use ash::vk;
//! use framewright_sim::{Profile, Sim, ViolationKind};
//!
//! let sim = Sim::new(Profile::single_queue());
//! let device = sim.device();
//! // SAFETY: the simulator accepts any handle.
//! let result = unsafe {
//!     let fence = device.create_fence(&vk::FenceCreateInfo::default(), None).unwrap();
//!     device.wait_for_fences(&[fence], true, u64::MAX)
//! };
//! assert!(result.is_err());
//! assert_eq!(sim.violations()[0].kind, ViolationKind::Deadlock);
//! ```
//!
//! # The model
//!
//! - Work is checked when it is submitted, and is complete only once the host has waited for it,
//!   or after [`Sim::finish_work`]. See also [`Sim::set_lag`].
//! - An invalid call has no effect, and returns `ERROR_VALIDATION_FAILED_EXT` if it can.
//! - A host wait that submitted work cannot end returns at once. With a timeout of a second or
//!   more it is a deadlock, even if another thread would have submitted the signal later.
//! - A command that is not simulated is absent from the tables, and `ash` aborts with its name.
//!
//! Where the specification leaves room, the strict reading applies:
//!
//! - The access scopes of an image or buffer barrier cover that resource only, not its aliases.
//! - The barriers of one call do not chain.
//! - An image's writes lie in all its bytes, and an alias that takes only some hides none of them.
//! - A layout transition follows a semaphore wait only if its source stages chain with it.
//! - Both halves of an ownership transfer are writes that only `ALL_COMMANDS` reaches.
//! - A load, store or resolve that writes depth or stencil is a hazard on both.
//! - A family that releases buffer bytes which it does not own takes them over, and loses their
//!   contents.
//! - Debug labels balance within each command buffer.

#[macro_use]
mod violation;

mod access;
mod device;
mod driver;
mod format;
mod handle;
mod inspect;
mod layout;
mod log;
mod machine;
mod mutation;
mod outcome;
mod pointers;
mod profile;
mod region;
mod sim;
mod stages;

pub use access::{Access, Content, Expect, Loss, ResourceState, Target};
pub use device::{FallibleCall, Stats, Surface};
pub use log::{Attachment, AttachmentClear, Barrier, Command, Rendering, SemaphoreUse, Submission};
pub use mutation::{Mutation, SyncKind, SyncPoint};
pub use profile::{PortabilitySubset, Profile, QueueFamily};
pub use region::Region;
pub use sim::Sim;
pub use violation::{Violation, ViolationKind};
