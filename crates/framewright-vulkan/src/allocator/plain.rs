//! A memory source that needs no library.

use std::ptr::NonNull;

use ash::vk;

use super::{AllocationError, HostAccess, Memory, MemorySource, Occupant, Request};
use crate::HashMap;
use crate::config::DeviceDesc;

/// Calls `vkAllocateMemory` for each request.
///
/// All transients share a few heap blocks, so this suits most programs. One with thousands of
/// persistent or resident resources needs a real allocator: past `maxMemoryAllocationCount`, which
/// may be 4096, this gives an error.
pub struct PlainAllocator {
    device: ash::Device,
    memory: vk::PhysicalDeviceMemoryProperties,
    most_allocations: usize,
    buffer_device_address: bool,
    /// With their sizes.
    live: HashMap<vk::DeviceMemory, u64>,
}

impl PlainAllocator {
    /// Makes one. It needs no destroying.
    ///
    /// # Safety
    /// All that `desc` holds is valid and as described, for as long as this is used.
    pub unsafe fn new(desc: &DeviceDesc) -> Self {
        // SAFETY: the caller vouches for the handles.
        let (memory, properties) = unsafe {
            (
                desc.instance.get_physical_device_memory_properties(desc.physical_device),
                desc.instance.get_physical_device_properties(desc.physical_device),
            )
        };
        Self {
            device: desc.device.clone(),
            memory,
            most_allocations: properties.limits.max_memory_allocation_count as usize,
            buffer_device_address: desc.features.buffer_device_address,
            live: HashMap::default(),
        }
    }

    /// The bytes that it has given out and not had back.
    pub fn capacity(&self) -> u64 {
        self.live.values().sum()
    }

    /// Frees all that it has given out.
    ///
    /// # Safety
    /// None of that is used or freed again.
    pub unsafe fn free_all(&mut self) {
        for (memory, _) in self.live.drain() {
            // SAFETY: by the contract.
            unsafe { self.device.free_memory(memory, None) };
        }
    }

    /// Those that may hold the request, best first.
    fn memory_types(&self, request: &Request<'_>) -> Vec<u32> {
        let vk::MemoryRequirements { size, memory_type_bits, .. } = request.requirements;
        let preferred = request.host_access.map(HostAccess::preferred_memory).unwrap_or_default();
        let (mut best, mut others) = (Vec::new(), Vec::new());
        for (index, kind) in (0..).zip(self.memory.memory_types_as_slice()) {
            let fits = size <= self.memory.memory_heaps[kind.heap_index as usize].size;
            if memory_type_bits >> index & 1 == 0 || !fits {
                continue;
            }
            if kind.property_flags.contains(preferred) {
                best.push(index);
            } else {
                others.push(index);
            }
        }
        [best, others].concat()
    }

    fn allocate_in(&self, memory_type: u32, request: &Request<'_>) -> Result<Memory, vk::Result> {
        let mut owner = match request.occupant {
            Occupant::Heap => vk::MemoryDedicatedAllocateInfo::default(),
            Occupant::Image(image) => vk::MemoryDedicatedAllocateInfo::default().image(image),
            Occupant::Buffer(buffer) => vk::MemoryDedicatedAllocateInfo::default().buffer(buffer),
        };
        let mut flags = vk::MemoryAllocateFlagsInfo::default();
        if self.buffer_device_address {
            flags.flags = vk::MemoryAllocateFlags::DEVICE_ADDRESS;
        }
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(request.requirements.size)
            .memory_type_index(memory_type)
            .push_next(&mut flags)
            .push_next(&mut owner);
        // SAFETY: only a runtime makes requests, with the true requirements of its objects.
        let handle = unsafe { self.device.allocate_memory(&info, None) }?;
        let mut memory = Memory { handle, offset: 0, mapped: None, receipt: Box::new(()) };
        if request.host_access.is_some() {
            // SAFETY: such a request allows only host-visible types, and nothing uses the memory.
            unsafe {
                let mapped = self.device.map_memory(handle, 0, vk::WHOLE_SIZE, Default::default());
                let mapped = mapped.inspect_err(|_| self.device.free_memory(handle, None))?;
                memory.mapped = NonNull::new(mapped.cast());
            }
        }
        Ok(memory)
    }
}

// SAFETY: each request gets memory of its own, in a type that it allows. For the host, those are
// coherent.
unsafe impl MemorySource for PlainAllocator {
    fn allocate_memory(&mut self, request: &Request<'_>) -> Result<Memory, AllocationError> {
        if self.live.len() >= self.most_allocations {
            let why = format!(
                "the device allows {} allocations; use an allocator that divides them, such as \
                 gpu-allocator or VMA",
                self.most_allocations
            );
            return Err(AllocationError::Other(why.into()));
        }
        for memory_type in self.memory_types(request) {
            match self.allocate_in(memory_type, request) {
                Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY) => {}
                Err(other) => return Err(other.into()),
                Ok(memory) => {
                    self.live.insert(memory.handle, request.requirements.size);
                    return Ok(memory);
                }
            }
        }
        Err(AllocationError::OutOfMemory)
    }

    unsafe fn free_memory(&mut self, memory: Memory) {
        self.live.remove(&memory.handle);
        // SAFETY: the caller's contract is the same.
        unsafe { self.device.free_memory(memory.handle, None) };
    }
}
