//! Images, buffers and the memory under them, from creation to deferred destruction.

mod heap;
mod objects;
mod persistent;

pub(crate) use heap::{BlockClaims, Heap};
pub use objects::Notice;
pub(crate) use objects::{Garbage, ObjectId, Objects, Progress, ViewKey};
pub use persistent::{History, Persistent, PersistentBuffer, PersistentImage};
pub(crate) use persistent::{Key, Persistents};

use ash::vk;
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme, Allocator};

use crate::{Error, Result};

fn allocate(
    allocator: &mut Allocator,
    name: &str,
    requirements: vk::MemoryRequirements,
    location: gpu_allocator::MemoryLocation,
    allocation_scheme: AllocationScheme,
    linear: bool,
) -> Result<Allocation> {
    let desc = AllocationCreateDesc { name, requirements, location, linear, allocation_scheme };
    allocator.allocate(&desc).map_err(|cause| Error::Allocation { name: name.into(), bytes: requirements.size, cause })
}

/// A number that no other call returns.
pub(crate) fn unique() -> u64 {
    static NEXT: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(1);
    NEXT.fetch_add(1, std::sync::atomic::Ordering::Relaxed)
}
