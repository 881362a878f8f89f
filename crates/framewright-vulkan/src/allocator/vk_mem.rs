//! vk-mem, the Vulkan Memory Allocator, as a memory source.

use std::ptr::NonNull;
use std::sync::Arc;

use ash::vk;
use vk_mem::{Alloc, Allocation, AllocationCreateFlags, AllocationCreateInfo, Allocator};

use super::{AllocationError, Memory, MemorySource, Occupant, Request};

// SAFETY: it honours the requirements, and memory for the host is coherent and stays mapped.
// `Runtime::new`'s caller vouches that it was made with the device's version and features.
unsafe impl MemorySource for &Allocator {
    fn allocate_memory(&mut self, request: &Request<'_>) -> Result<Memory, AllocationError> {
        let mut info = AllocationCreateInfo {
            memory_type_bits: request.requirements.memory_type_bits,
            ..AllocationCreateInfo::default()
        };
        info.flags.set(AllocationCreateFlags::DEDICATED_MEMORY, request.dedicated);
        if let Some(access) = request.host_access {
            info.flags |= AllocationCreateFlags::MAPPED;
            info.required_flags =
                vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
            info.preferred_flags = access.preferred_memory();
        }
        let allocator: &Allocator = self;
        // SAFETY: only a runtime makes requests, for live objects of this device.
        let allocation = unsafe {
            match request.occupant {
                Occupant::Image(image) if request.dedicated => {
                    allocator.allocate_memory_for_image(image, &info)
                }
                Occupant::Buffer(buffer) if request.dedicated => {
                    allocator.allocate_memory_for_buffer(buffer, &info)
                }
                // The runtime may want more alignment than the object would tell.
                _ => Alloc::allocate_memory(allocator, &request.requirements, &info),
            }
        }?;
        let place = allocator.get_allocation_info(&allocation);
        Ok(Memory {
            handle: place.device_memory,
            offset: place.offset,
            mapped: NonNull::new(place.mapped_data.cast()),
            receipt: Box::new(allocation),
        })
    }

    unsafe fn free_memory(&mut self, memory: Memory) {
        match memory.receipt.downcast::<Allocation>() {
            // SAFETY: the caller's contract is the same.
            Ok(mut allocation) => unsafe { Allocator::free_memory(self, &mut allocation) },
            Err(_) => tracing::error!("could not free memory; was another allocator passed in?"),
        }
    }
}

/// The allocator locks itself, so engines share it. These are the other ways in which they hold it.
macro_rules! source_by_reference {
    ($($holder:ty),*) => {$(
        // SAFETY: as for the reference that it passes all calls to.
        unsafe impl MemorySource for $holder {
            fn allocate_memory(
                &mut self,
                request: &Request<'_>,
            ) -> Result<Memory, AllocationError> {
                let mut shared: &Allocator = self;
                MemorySource::allocate_memory(&mut shared, request)
            }

            unsafe fn free_memory(&mut self, memory: Memory) {
                let mut shared: &Allocator = self;
                // SAFETY: the caller's contract is the same.
                unsafe { MemorySource::free_memory(&mut shared, memory) };
            }
        }
    )*};
}

source_by_reference!(Allocator, Arc<Allocator>);
