//! Device memory: allocation, mapping and binding.

use std::ops::Range;

use ash::vk::{self, Handle, MemoryPropertyFlags as Flags};

use super::faults::{MAPPING, OUT_OF_MEMORY};
use super::physical::MAP_ALIGNMENT;
use super::{Device, Outcome};
use crate::machine::{Placement, Step};
use crate::pointers::{Allocator, In, Out, find_in, find_out, slice};

pub struct Memory {
    size: u64,
    type_index: u32,
    pub flags: Flags,
    pub has_addresses: bool,
    dedicated_to: Option<u64>,
    mapped: Option<Range<u64>>,
    /// Empty until first mapped.
    bytes: Vec<u8>,
}

/// What a resource needs of its memory.
#[derive(Clone, Copy, Default)]
pub struct Needs {
    pub requirements: vk::MemoryRequirements,
    pub dedicated: bool,
}

impl Needs {
    /// # Safety
    /// The chain of `out` must be valid and writable.
    pub unsafe fn write(self, out: &mut vk::MemoryRequirements2) -> Outcome {
        out.memory_requirements = self.requirements;
        // SAFETY: promised by the caller.
        if let Some(more) = unsafe { find_out::<vk::MemoryDedicatedRequirements>(out.p_next) } {
            *more = more
                .prefers_dedicated_allocation(self.dedicated)
                .requires_dedicated_allocation(self.dedicated);
        }
        Ok(())
    }
}

/// Where a resource is bound.
#[derive(Clone, Copy)]
pub struct Binding {
    pub memory: vk::DeviceMemory,
    pub offset: u64,
}

/// Resolves `WHOLE_SIZE`. `None` if the range is empty or goes past `limit`.
pub fn byte_range(offset: u64, size: u64, limit: u64) -> Option<Range<u64>> {
    let end = if size == vk::WHOLE_SIZE { limit } else { offset.checked_add(size)? };
    (offset < end && end <= limit).then_some(offset..end)
}

impl Device {
    pub unsafe fn allocate_memory(
        &mut self,
        info: In<vk::MemoryAllocateInfo>,
        _: Allocator,
        out: Out<vk::DeviceMemory>,
    ) -> Outcome {
        self.fallible("vkAllocateMemory", OUT_OF_MEMORY)?;
        let (size, type_index, profile) =
            (info.allocation_size, info.memory_type_index, &self.profile);
        let flags = *profile
            .memory_types
            .get(type_index as usize)
            .ok_or_else(|| violation!(Memory, "there is no memory type {type_index}"))?;
        let heap = profile.heap_of(type_index);
        let heap_size = profile.heaps()[heap].size;
        ensure!(
            (1..=heap_size).contains(&size),
            Memory,
            "{size} bytes is nothing, or more than the heap"
        );
        ensure!(
            self.memories.0.len() < profile.max_memory_allocation_count as usize,
            Memory,
            "maxMemoryAllocationCount is exceeded"
        );
        let same_heap =
            self.memories.0.values().filter(|memory| profile.heap_of(memory.type_index) == heap);
        let heap_used: u64 = same_heap.map(|memory| memory.size).sum();
        if size > profile.max_memory_allocation_size || heap_used + size > heap_size {
            return Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY.into());
        }
        // SAFETY: the chain is valid.
        let (dedicated, more) = unsafe {
            (
                find_in::<vk::MemoryDedicatedAllocateInfo>(info.p_next),
                find_in::<vk::MemoryAllocateFlagsInfo>(info.p_next),
            )
        };
        let dedicated = match dedicated {
            Some(to) if !to.image.is_null() => {
                Some((to.image.as_raw(), self.images.get(to.image)?.needs))
            }
            Some(to) if !to.buffer.is_null() => {
                Some((to.buffer.as_raw(), self.buffers.get(to.buffer)?.needs))
            }
            _ => None,
        };
        ensure!(
            dedicated.is_none_or(|(_, needs)| size >= needs.requirements.size),
            Memory,
            "a dedicated allocation is smaller than its resource"
        );
        let has_addresses =
            more.is_some_and(|more| more.flags.contains(vk::MemoryAllocateFlags::DEVICE_ADDRESS));
        let dedicated_to = dedicated.map(|(id, _)| id);
        let handle = self.objects.create();
        self.memories.insert(
            handle,
            Memory {
                size,
                type_index,
                flags,
                has_addresses,
                dedicated_to,
                mapped: None,
                bytes: Vec::new(),
            },
        );
        let stats = &mut self.objects.stats;
        stats.allocated_bytes += size;
        stats.live_bytes += size;
        stats.peak_bytes = stats.peak_bytes.max(stats.live_bytes);
        out.set(handle)
    }

    pub fn free_memory(&mut self, memory: vk::DeviceMemory, _: Allocator) -> Outcome {
        self.destroy(memory)?;
        self.objects.stats.live_bytes -= self.memories.take(memory)?.size;
        Ok(())
    }

    pub fn map_memory(
        &mut self,
        handle: vk::DeviceMemory,
        offset: u64,
        size: u64,
        _: vk::MemoryMapFlags,
        out: Out<*mut u8>,
    ) -> Outcome {
        self.fallible("vkMapMemory", MAPPING)?;
        let name = self.name(handle);
        let memory = self.memories.get_mut(handle)?;
        ensure!(memory.flags.contains(Flags::HOST_VISIBLE), Memory, "{name} is not host-visible");
        ensure!(memory.mapped.is_none(), Memory, "{name} is already mapped");
        memory.mapped = byte_range(offset, size, memory.size);
        ensure!(memory.mapped.is_some(), Memory, "the range to map is outside {name}");
        if memory.bytes.is_empty() {
            memory.bytes = vec![0; memory.size as usize + MAP_ALIGNMENT];
        }
        let start = memory.bytes.as_mut_ptr();
        out.set(start.wrapping_add(start.align_offset(MAP_ALIGNMENT) + offset as usize))
    }

    pub fn unmap_memory(&mut self, handle: vk::DeviceMemory) -> Outcome {
        ensure!(
            self.memories.get_mut(handle)?.mapped.take().is_some(),
            Memory,
            "{} is not mapped",
            self.name(handle)
        );
        Ok(())
    }

    fn mapped_bytes(&self, range: &vk::MappedMemoryRange) -> Outcome<Range<u64>> {
        let (memory, atom) =
            (self.memories.get(range.memory)?, self.profile.non_coherent_atom_size);
        let inside = |mapped: &Range<u64>| {
            byte_range(range.offset, range.size, mapped.end)
                .filter(|bytes| bytes.start >= mapped.start)
        };
        let bytes = memory.mapped.as_ref().and_then(inside);
        let bytes = bytes.ok_or_else(|| {
            violation!(Memory, "the range is not inside a mapping of {}", self.name(range.memory))
        })?;
        let aligned =
            bytes.start % atom == 0 && (bytes.end % atom == 0 || bytes.end == memory.size);
        ensure!(
            aligned,
            Memory,
            "bytes {bytes:?} of {} are not aligned to nonCoherentAtomSize",
            self.name(range.memory)
        );
        Ok(bytes)
    }

    pub unsafe fn flush_mapped_memory_ranges(
        &mut self,
        count: u32,
        ranges: *const vk::MappedMemoryRange,
    ) -> Outcome {
        self.fallible("vkFlushMappedMemoryRanges", OUT_OF_MEMORY)?;
        // SAFETY: the array has `count` items.
        for range in unsafe { slice(ranges, count) } {
            self.step(Step::Flush {
                memory: range.memory.as_raw(),
                bytes: self.mapped_bytes(range)?,
            });
        }
        Ok(())
    }

    pub unsafe fn invalidate_mapped_memory_ranges(
        &mut self,
        count: u32,
        ranges: *const vk::MappedMemoryRange,
    ) -> Outcome {
        self.fallible("vkInvalidateMappedMemoryRanges", OUT_OF_MEMORY)?;
        // SAFETY: the array has `count` items.
        for range in unsafe { slice(ranges, count) } {
            self.step(Step::Invalidate {
                memory: range.memory.as_raw(),
                bytes: self.mapped_bytes(range)?,
            });
        }
        Ok(())
    }

    /// Checks a binding and places the resource ("Resource Memory Association").
    pub(super) fn place(
        &mut self,
        id: u64,
        needs: Needs,
        already_bound: bool,
        binding: Binding,
    ) -> Outcome {
        let vk::MemoryRequirements { size, alignment, memory_type_bits } = needs.requirements;
        let (memory, offset, name) =
            (self.memories.get(binding.memory)?, binding.offset, self.objects.name(id));
        ensure!(!already_bound, Memory, "{name} is already bound");
        ensure!(
            memory_type_bits >> memory.type_index & 1 == 1,
            Memory,
            "{name} cannot use memory type {}",
            memory.type_index
        );
        ensure!(
            offset % alignment == 0,
            Memory,
            "{name} at {offset} is not aligned to {alignment}"
        );
        let bytes = byte_range(offset, size, memory.size)
            .ok_or_else(|| violation!(Memory, "{name} at {offset} ends outside its memory"))?;
        match memory.dedicated_to {
            Some(owner) => {
                ensure!(
                    owner == id && offset == 0,
                    Memory,
                    "{name} is bound to memory dedicated to {}",
                    self.objects.name(owner)
                );
            }
            None => {
                ensure!(!needs.dedicated, Memory, "{name} requires a dedicated allocation");
            }
        }
        let non_coherent = !memory.flags.contains(Flags::HOST_COHERENT);
        self.step(Step::Bind(
            id,
            Placement { memory: binding.memory.as_raw(), bytes, non_coherent },
        ));
        Ok(())
    }

    /// The families that share a concurrent resource; none for an exclusive one.
    pub(super) unsafe fn sharing(
        &self,
        mode: vk::SharingMode,
        families: *const u32,
        count: u32,
    ) -> Outcome<Vec<u32>> {
        if mode != vk::SharingMode::CONCURRENT {
            return Ok(Vec::new());
        }
        // SAFETY: for concurrent sharing the array has `count` items.
        let families = unsafe { slice(families, count) };
        let valid = |(index, family): (usize, &u32)| {
            (*family as usize) < self.profile.families.len() && !families[..index].contains(family)
        };
        ensure!(
            families.len() > 1 && families.iter().enumerate().all(valid),
            Ownership,
            "concurrent sharing needs two or more distinct families, not {families:?}"
        );
        Ok(families.to_vec())
    }
}
