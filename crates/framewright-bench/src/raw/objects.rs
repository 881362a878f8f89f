//! Images and buffers with memory of their own, and views.

use anyhow::Result;
use ash::vk::{self, Handle};
use framewright_vulkan::ToVulkan;
use framewright_vulkan::framewright_core::{Part, Resource, Shape};
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme, Allocator};

use crate::gpu::Gpu;

pub fn subresources(part: &Part) -> vk::ImageSubresourceRange {
    let (mips, layers) = part.mips_and_layers();
    vk::ImageSubresourceRange::default()
        .aspect_mask(part.aspects().to_vk())
        .base_mip_level(mips.start)
        .level_count(mips.end - mips.start)
        .base_array_layer(layers.start)
        .layer_count(layers.end - layers.start)
}

/// Dropping them waits for the device.
pub struct Objects<'g> {
    device: &'g ash::Device,
    allocator: Allocator,
    allocations: Vec<Allocation>,
    /// Each one's handle, and whether it is an image.
    handles: Vec<(u64, bool)>,
}

impl<'g> Objects<'g> {
    pub fn new(gpu: &'g Gpu, descriptions: impl IntoIterator<Item = Resource>) -> Result<Self> {
        let mut objects = Self {
            device: &gpu.desc.device,
            allocator: gpu.allocator()?,
            allocations: Vec::new(),
            handles: Vec::new(),
        };
        descriptions.into_iter().try_for_each(|object| objects.add(&object))?;
        Ok(objects)
    }

    pub fn raw(&self, index: usize) -> u64 {
        self.handles[index].0
    }

    pub fn image(&self, index: usize) -> vk::Image {
        vk::Image::from_raw(self.handles[index].0)
    }

    pub fn buffer(&self, index: usize) -> vk::Buffer {
        vk::Buffer::from_raw(self.handles[index].0)
    }

    /// What vulkano, too, must be told about an image.
    pub fn image_info(object: &Resource) -> vk::ImageCreateInfo<'static> {
        vk::ImageCreateInfo::default()
            .flags(object.image_flags.to_vk())
            .image_type(match object.shape {
                Shape::Image1d => vk::ImageType::TYPE_1D,
                Shape::Image3d => vk::ImageType::TYPE_3D,
                _ => vk::ImageType::TYPE_2D,
            })
            .format(object.format.to_vk())
            .extent(object.extent.to_vk())
            .mip_levels(object.mips)
            .array_layers(object.layers)
            .samples(vk::SampleCountFlags::from_raw(object.samples))
            .usage(object.image_usage.to_vk())
    }

    fn add(&mut self, object: &Resource) -> Result<()> {
        let device = self.device;
        // SAFETY: the description is a valid one, and the memory meets the object's requirements.
        unsafe {
            if object.is_image() {
                let image = device.create_image(&Self::image_info(object), None)?;
                self.handles.push((image.as_raw(), true));
                let (memory, offset) =
                    self.allocate(device.get_image_memory_requirements(image), false)?;
                Ok(device.bind_image_memory(image, memory, offset)?)
            } else {
                let info = vk::BufferCreateInfo::default()
                    .size(object.size)
                    .usage(object.buffer_usage.to_vk());
                let buffer = device.create_buffer(&info, None)?;
                self.handles.push((buffer.as_raw(), false));
                let (memory, offset) =
                    self.allocate(device.get_buffer_memory_requirements(buffer), true)?;
                Ok(device.bind_buffer_memory(buffer, memory, offset)?)
            }
        }
    }

    fn allocate(
        &mut self,
        requirements: vk::MemoryRequirements,
        linear: bool,
    ) -> Result<(vk::DeviceMemory, u64)> {
        let (location, allocation_scheme) =
            (MemoryLocation::GpuOnly, AllocationScheme::GpuAllocatorManaged);
        let desc = AllocationCreateDesc {
            name: "by hand",
            requirements,
            location,
            linear,
            allocation_scheme,
        };
        let allocation = self.allocator.allocate(&desc)?;
        // SAFETY: the memory is only bound, and outlives the object.
        let place = (unsafe { allocation.memory() }, allocation.offset());
        self.allocations.push(allocation);
        Ok(place)
    }
}

impl Drop for Objects<'_> {
    fn drop(&mut self) {
        // SAFETY: after the wait nothing uses them.
        unsafe {
            let _ = self.device.device_wait_idle();
            for (index, &(_, is_image)) in self.handles.iter().enumerate() {
                match is_image {
                    true => self.device.destroy_image(self.image(index), None),
                    false => self.device.destroy_buffer(self.buffer(index), None),
                }
            }
        }
        self.allocations.drain(..).for_each(|allocation| _ = self.allocator.free(allocation));
    }
}

/// Dropping them waits for the device, which must still be there.
pub struct Views {
    device: ash::Device,
    views: Vec<vk::ImageView>,
}

impl Views {
    pub fn new(device: &ash::Device) -> Self {
        Self { device: device.clone(), views: Vec::new() }
    }

    /// A view of every aspect of some mips and layers of `image`, which `object` describes.
    pub fn add(
        &mut self,
        image: vk::Image,
        object: &Resource,
        part: &Part,
    ) -> Result<vk::ImageView> {
        self.create(image, object, subresources(part).aspect_mask(object.aspects().to_vk()))
    }

    /// The same, where a depth-stencil image shows one aspect.
    pub fn add_for_shader(
        &mut self,
        image: vk::Image,
        object: &Resource,
        part: &Part,
    ) -> Result<vk::ImageView> {
        let mut range = subresources(part);
        if range.aspect_mask.contains(vk::ImageAspectFlags::DEPTH) {
            range.aspect_mask = vk::ImageAspectFlags::DEPTH;
        }
        self.create(image, object, range)
    }

    fn create(
        &mut self,
        image: vk::Image,
        object: &Resource,
        range: vk::ImageSubresourceRange,
    ) -> Result<vk::ImageView> {
        let info = vk::ImageViewCreateInfo::default()
            .image(image)
            .view_type(match (object.shape, range.layer_count) {
                (Shape::Image3d, _) => vk::ImageViewType::TYPE_3D,
                (Shape::Image1d, _) => vk::ImageViewType::TYPE_1D_ARRAY,
                (_, 1) => vk::ImageViewType::TYPE_2D,
                _ => vk::ImageViewType::TYPE_2D_ARRAY,
            })
            .format(object.format.to_vk())
            .subresource_range(range);
        // SAFETY: the image is bound, and has that format and part.
        let view = unsafe { self.device.create_image_view(&info, None) }?;
        self.views.push(view);
        Ok(view)
    }
}

impl Drop for Views {
    fn drop(&mut self) {
        // SAFETY: after the wait nothing uses them.
        unsafe {
            let _ = self.device.device_wait_idle();
            self.views.iter().for_each(|&view| self.device.destroy_image_view(view, None));
        }
    }
}
