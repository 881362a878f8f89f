//! The images and buffers that an engine would own.

use anyhow::{Context, Result};
use framewright_core::Resource;
use framewright_vulkan::ash::{self, vk};
use framewright_vulkan::gpu_allocator::MemoryLocation;
use framewright_vulkan::gpu_allocator::vulkan::{
    Allocation, AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc,
};
use framewright_vulkan::{DeviceDesc, ToVulkan};

use super::device::{image_type, wait_to_destroy};

#[derive(Clone, Copy)]
pub enum Object {
    Image(vk::Image),
    Buffer(vk::Buffer),
}

/// Objects with their memory. Dropping it waits for the device and destroys them.
pub struct Objects {
    device: ash::Device,
    allocator: Allocator,
    families: Vec<u32>,
    made: Vec<Object>,
    allocations: Vec<Allocation>,
}

impl Objects {
    pub fn new(desc: &DeviceDesc) -> Result<Self> {
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: desc.instance.clone(),
            device: desc.device.clone(),
            physical_device: desc.physical_device,
            debug_settings: Default::default(),
            buffer_device_address: false,
            allocation_sizes: Default::default(),
        })?;
        let queues = [Some(desc.graphics), desc.compute, desc.transfer];
        let families = queues.iter().flatten().map(|queue| queue.family).collect();
        Ok(Self {
            device: desc.device.clone(),
            allocator,
            families,
            made: Vec::new(),
            allocations: Vec::new(),
        })
    }

    /// Makes an object with no memory yet. The device must support its description.
    pub fn create(&mut self, resource: &Resource) -> Result<Object> {
        let (sharing, families) = match resource.traits.concurrent && self.families.len() > 1 {
            true => (vk::SharingMode::CONCURRENT, &self.families[..]),
            false => (vk::SharingMode::EXCLUSIVE, &[][..]),
        };
        let object = if resource.is_image() {
            let info = vk::ImageCreateInfo {
                flags: resource.image_flags.to_vk(),
                image_type: image_type(resource.shape),
                format: resource.format.to_vk(),
                extent: resource.extent.to_vk(),
                mip_levels: resource.mips,
                array_layers: resource.layers,
                samples: vk::SampleCountFlags::from_raw(resource.samples),
                usage: resource.image_usage.to_vk(),
                ..vk::ImageCreateInfo::default()
                    .sharing_mode(sharing)
                    .queue_family_indices(families)
            };
            // SAFETY: as stated.
            Object::Image(unsafe { self.device.create_image(&info, None) }?)
        } else {
            // Vulkan has no empty buffers.
            let info = vk::BufferCreateInfo::default()
                .size(resource.size.max(1))
                .usage(resource.buffer_usage.to_vk());
            let info = info.sharing_mode(sharing).queue_family_indices(families);
            // SAFETY: as stated.
            Object::Buffer(unsafe { self.device.create_buffer(&info, None) }?)
        };
        self.made.push(object);
        Ok(object)
    }

    /// Binds new objects, all to the start of one allocation, and gives that one's number.
    pub fn bind(&mut self, objects: &[Object], location: MemoryLocation) -> Result<usize> {
        let mut requirements =
            vk::MemoryRequirements { size: 0, alignment: 1, memory_type_bits: u32::MAX };
        for &object in objects {
            // SAFETY: the object is of this device.
            let own = unsafe {
                match object {
                    Object::Image(image) => self.device.get_image_memory_requirements(image),
                    Object::Buffer(buffer) => self.device.get_buffer_memory_requirements(buffer),
                }
            };
            requirements.size = requirements.size.max(own.size);
            requirements.alignment = requirements.alignment.max(own.alignment);
            requirements.memory_type_bits &= own.memory_type_bits;
        }
        let allocation = self.allocator.allocate(&AllocationCreateDesc {
            name: "replay",
            requirements,
            location,
            linear: objects.iter().all(|object| matches!(object, Object::Buffer(_))),
            allocation_scheme: AllocationScheme::GpuAllocatorManaged,
        });
        let allocation = allocation
            .with_context(|| format!("can't allocate {} bytes; try --scale", requirements.size))?;
        // SAFETY: the memory is only bound, and the allocator keeps it until the objects are gone.
        let (memory, offset) = (unsafe { allocation.memory() }, allocation.offset());
        self.allocations.push(allocation);
        for &object in objects {
            // SAFETY: the allocation meets the needs of each object, and none is bound yet.
            unsafe {
                match object {
                    Object::Image(image) => self.device.bind_image_memory(image, memory, offset),
                    Object::Buffer(buffer) => {
                        self.device.bind_buffer_memory(buffer, memory, offset)
                    }
                }
            }?;
        }
        Ok(self.allocations.len() - 1)
    }

    /// A buffer with memory of its own, and the number of its allocation.
    pub fn buffer(
        &mut self,
        resource: &Resource,
        location: MemoryLocation,
    ) -> Result<(vk::Buffer, usize)> {
        match self.create(resource)? {
            object @ Object::Buffer(buffer) => Ok((buffer, self.bind(&[object], location)?)),
            Object::Image(_) => anyhow::bail!("{resource} is no buffer"),
        }
    }

    /// The first `size` bytes of an allocation that the host can see.
    pub fn mapped(&mut self, allocation: usize, size: u64) -> Result<&mut [u8]> {
        let bytes = self.allocations[allocation]
            .mapped_slice_mut()
            .context("the host can't map the memory")?;
        Ok(&mut bytes[..size as usize])
    }

    /// Waits for the device, and destroys all that has been made.
    pub fn clear(&mut self) {
        wait_to_destroy(&self.device);
        for object in self.made.drain(..) {
            // SAFETY: the device is done with it.
            unsafe {
                match object {
                    Object::Image(image) => self.device.destroy_image(image, None),
                    Object::Buffer(buffer) => self.device.destroy_buffer(buffer, None),
                }
            }
        }
        // Freeing fails only for another allocator's allocation.
        self.allocations.drain(..).for_each(|allocation| drop(self.allocator.free(allocation)));
    }
}

impl Drop for Objects {
    fn drop(&mut self) {
        self.clear();
    }
}
