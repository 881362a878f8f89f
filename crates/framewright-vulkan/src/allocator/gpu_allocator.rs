//! gpu-allocator as a memory source.

use ash::vk;
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme, Allocator};

use super::{AllocationError, HostAccess, Memory, MemorySource, Occupant, Request};

impl From<gpu_allocator::AllocationError> for AllocationError {
    fn from(error: gpu_allocator::AllocationError) -> Self {
        match error {
            gpu_allocator::AllocationError::OutOfMemory => Self::OutOfMemory,
            other => Self::Other(Box::new(other)),
        }
    }
}

// SAFETY: it honours the requirements and the scheme, and both of its host locations are coherent
// and stay mapped. `Runtime::new`'s caller vouches that it was made with the device's features.
unsafe impl MemorySource for Allocator {
    fn allocate_memory(&mut self, request: &Request<'_>) -> Result<Memory, AllocationError> {
        let allocation_scheme = match request.occupant {
            _ if !request.dedicated => AllocationScheme::GpuAllocatorManaged,
            // Memory that is dedicated to a null handle is an ordinary allocation of its own.
            Occupant::Heap => AllocationScheme::DedicatedBuffer(vk::Buffer::null()),
            Occupant::Image(image) => AllocationScheme::DedicatedImage(image),
            Occupant::Buffer(buffer) => AllocationScheme::DedicatedBuffer(buffer),
        };
        let location = match request.host_access {
            // The requirements leave only the best memory types.
            None => MemoryLocation::Unknown,
            Some(HostAccess::Upload) => MemoryLocation::CpuToGpu,
            Some(HostAccess::Readback) => MemoryLocation::GpuToCpu,
        };
        let allocation = self.allocate(&AllocationCreateDesc {
            name: request.name,
            requirements: request.requirements,
            location,
            linear: matches!(request.occupant, Occupant::Buffer(_)),
            allocation_scheme,
        })?;
        Ok(Memory {
            // SAFETY: the runtime only binds and names it, and only until it frees the allocation.
            handle: unsafe { allocation.memory() },
            offset: allocation.offset(),
            mapped: allocation.mapped_ptr().map(|pointer| pointer.cast()),
            receipt: Box::new(allocation),
        })
    }

    unsafe fn free_memory(&mut self, memory: Memory) {
        let freed = memory
            .receipt
            .downcast::<Allocation>()
            .is_ok_and(|allocation| self.free(*allocation).is_ok());
        if !freed {
            tracing::error!("could not free memory; was another allocator passed in?");
        }
    }
}
