//! Buffers.

use ash::vk::{self, BufferUsageFlags, Handle};

use super::faults::OUT_OF_MEMORY;
use super::memory::{Binding, Needs, byte_range};
use super::{Device, Outcome};
use crate::Region;
use crate::handle::object_number;
use crate::machine::{Shape, Step};
use crate::pointers::{Allocator, In, Out, one};

pub struct Buffer {
    pub size: u64,
    pub usage: BufferUsageFlags,
    pub families: Vec<u32>,
    pub needs: Needs,
    pub binding: Option<Binding>,
}

impl Device {
    fn buffer_needs(&self, info: &vk::BufferCreateInfo) -> Outcome<Needs> {
        ensure!(
            (1..1 << 48).contains(&info.size),
            InvalidParameter,
            "a buffer cannot have {} bytes",
            info.size
        );
        ensure!(!info.usage.is_empty(), Usage, "a buffer needs a usage");
        let (alignment, memory_type_bits) =
            (self.profile.buffer_alignment, self.profile.buffer_memory_types);
        let size = info.size.next_multiple_of(alignment);
        Ok(Needs {
            requirements: vk::MemoryRequirements { size, alignment, memory_type_bits },
            dedicated: size >= self.profile.dedicated_from_size,
        })
    }

    pub unsafe fn create_buffer(
        &mut self,
        info: In<vk::BufferCreateInfo>,
        _: Allocator,
        out: Out<vk::Buffer>,
    ) -> Outcome {
        self.fallible("vkCreateBuffer", OUT_OF_MEMORY)?;
        let needs = self.buffer_needs(&info)?;
        // SAFETY: the array belongs to a valid create info.
        let families = unsafe {
            self.sharing(
                info.sharing_mode,
                info.p_queue_family_indices,
                info.queue_family_index_count,
            )
        }?;
        let handle: vk::Buffer = self.objects.create();
        let shape = Shape {
            grid: None,
            len: info.size,
            linear: true,
            concurrent: !families.is_empty(),
            presentable: false,
            initial_layout: vk::ImageLayout::UNDEFINED,
        };
        self.step(Step::Create(handle.as_raw(), shape));
        self.buffers.insert(
            handle,
            Buffer { size: info.size, usage: info.usage, families, needs, binding: None },
        );
        out.set(handle)
    }

    pub fn destroy_buffer(&mut self, buffer: vk::Buffer, _: Allocator) -> Outcome {
        self.destroy(buffer)?;
        self.buffers.take(buffer).map(drop)
    }

    pub fn get_buffer_memory_requirements(
        &mut self,
        buffer: vk::Buffer,
        out: Out<vk::MemoryRequirements>,
    ) -> Outcome {
        out.set(self.buffers.get(buffer)?.needs.requirements)
    }

    pub unsafe fn get_buffer_memory_requirements2(
        &mut self,
        info: In<vk::BufferMemoryRequirementsInfo2>,
        out: &mut vk::MemoryRequirements2,
    ) -> Outcome {
        // SAFETY: the chain is valid and writable.
        unsafe { self.buffers.get(info.buffer)?.needs.write(out) }
    }

    pub unsafe fn get_device_buffer_memory_requirements(
        &mut self,
        info: In<vk::DeviceBufferMemoryRequirements>,
        out: &mut vk::MemoryRequirements2,
    ) -> Outcome {
        // SAFETY: the create info is valid, and the chain is valid and writable.
        unsafe { self.buffer_needs(one(info.p_create_info)?)?.write(out) }
    }

    pub fn bind_buffer_memory(
        &mut self,
        handle: vk::Buffer,
        memory: vk::DeviceMemory,
        offset: u64,
    ) -> Outcome {
        self.fallible("vkBindBufferMemory", OUT_OF_MEMORY)?;
        let buffer = self.buffers.get(handle)?;
        let needs_address = buffer.usage.contains(BufferUsageFlags::SHADER_DEVICE_ADDRESS);
        ensure!(
            !needs_address || self.memories.get(memory)?.has_addresses,
            Memory,
            "{} needs memory allocated with DEVICE_ADDRESS",
            self.name(handle)
        );
        let binding = Binding { memory, offset };
        self.place(handle.as_raw(), buffer.needs, buffer.binding.is_some(), binding)?;
        self.buffers.get_mut(handle)?.binding = Some(binding);
        Ok(())
    }

    pub fn get_buffer_device_address(
        &mut self,
        info: In<vk::BufferDeviceAddressInfo>,
    ) -> Outcome<u64> {
        let (buffer, name) = (self.buffers.get(info.buffer)?, || self.name(info.buffer));
        ensure!(
            buffer.usage.contains(BufferUsageFlags::SHADER_DEVICE_ADDRESS),
            Usage,
            "{} lacks SHADER_DEVICE_ADDRESS",
            name()
        );
        let binding =
            buffer.binding.ok_or_else(|| violation!(Memory, "{} is not bound", name()))?;
        Ok((object_number(binding.memory.as_raw()) << 36) + binding.offset)
    }

    pub fn buffer_region(&self, buffer: vk::Buffer, offset: u64, size: u64) -> Outcome<Region> {
        let limit = self.buffers.get(buffer)?.size;
        let bytes = byte_range(offset, size, limit).ok_or_else(|| {
            violation!(
                Range,
                "{size} bytes at {offset} are not a part of {} ({limit} bytes)",
                self.name(buffer)
            )
        })?;
        Ok(Region::Buffer { buffer, bytes })
    }
}
