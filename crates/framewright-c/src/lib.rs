//! Framewright's C interface. `include/framewright.h` is generated from these files, comments and
//! all, and docs/cpp.md is the manual.
//!
//! Each function checks and converts its arguments, and calls `framewright-vulkan`. Only what C
//! can't hold is kept here: runtimes, frames, recordings and the callback that is running.
//!
//! # Safety
//! The rules at the top of the header hold for every function. "The header's rules" in a comment
//! means those.

#![allow(clippy::missing_safety_doc, reason = "all functions share the contract above")]

mod arguments;
mod callback;
mod descs;
mod frame;
mod inspect;
mod lookup;
mod memory;
mod opaque;
mod pass;
mod persistent;
mod pipelines;
mod plans;
mod resource;
mod resources;
mod result;
mod runtime;
mod settings;
mod streaming;
mod submit;
mod swapchain;
mod table;
mod uses;
mod vulkan;

pub use arguments::Text;
pub use callback::*;
pub use descs::*;
pub use frame::*;
pub use inspect::*;
pub use lookup::*;
pub use memory::*;
pub use pass::*;
pub use persistent::*;
pub use pipelines::*;
pub use plans::*;
pub use resource::*;
pub use resources::*;
pub use result::*;
pub use runtime::*;
pub use settings::*;
pub use streaming::*;
pub use submit::*;
pub use swapchain::*;
pub use uses::*;
