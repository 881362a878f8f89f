//! The engine's allocator, for the length of one call.

use ash::vk;
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme, Allocator};

use crate::error::{Error, Result};

/// Tells one allocator from all others. An allocator does not say which device it is of, so the
/// mark is the name of an allocation in it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Mark(u64);

impl Mark {
    /// Marks an allocator, until the allocation is freed.
    #[cfg(feature = "bootstrap")]
    pub fn put_on(allocator: &mut Allocator) -> Result<(Self, Allocation)> {
        let mark = Self(crate::unique::unique());
        let one_byte = vk::MemoryRequirements { size: 1, alignment: 1, memory_type_bits: u32::MAX };
        Ok((mark, Lease::new(allocator, None).allocate_block(&mark.name(), one_byte)?))
    }

    fn name(self) -> String {
        format!("Framewright context {}", self.0)
    }
}

pub(crate) struct Lease<'l> {
    allocator: &'l mut Allocator,
    /// The mark that it must bear, until that has been seen.
    unseen: Option<Mark>,
}

impl<'l> Lease<'l> {
    #[inline]
    pub fn new(allocator: &'l mut Allocator, mark: Option<Mark>) -> Self {
        Self { allocator, unseen: mark }
    }

    /// The allocator, if it is the right one. Looking is slow, so it waits until memory changes hands.
    pub fn checked(&mut self) -> Result<&mut Allocator> {
        if let Some(name) = self.unseen.map(Mark::name)
            && !self.allocator.generate_report().allocations.iter().any(|allocation| allocation.name == name)
        {
            return Err(Error::Misuse("the runtime of a context takes only that context's allocator"));
        }
        self.unseen = None;
        Ok(self.allocator)
    }

    pub(super) fn allocate(&mut self, desc: &AllocationCreateDesc<'_>) -> Result<Allocation> {
        let allocated = self.checked()?.allocate(desc);
        allocated.map_err(|cause| Error::Allocation { name: desc.name.into(), bytes: desc.requirements.size, cause })
    }

    /// A `VkDeviceMemory` of exactly this size, in which anything can be bound.
    pub(super) fn allocate_block(&mut self, name: &str, requirements: vk::MemoryRequirements) -> Result<Allocation> {
        let (location, allocation_scheme) =
            (MemoryLocation::Unknown, AllocationScheme::DedicatedBuffer(vk::Buffer::null()));
        self.allocate(&AllocationCreateDesc { name, requirements, location, linear: false, allocation_scheme })
    }
}
