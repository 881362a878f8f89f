//! What `scripts/generate-tables` takes from the Vulkan registry. Only this file is written by
//! hand.

pub(super) mod formats;
mod layouts;
pub(super) mod synchronization;
pub(super) mod usage;
