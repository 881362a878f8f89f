//! The renderer's own images and barriers, in plain ash.

use anyhow::Result;
use framewright_vulkan::ash::{self, vk};
use framewright_vulkan::bootstrap::Context;
use framewright_vulkan::gpu_allocator::MemoryLocation;
use framewright_vulkan::gpu_allocator::vulkan::{
    Allocation, AllocationCreateDesc, AllocationScheme,
};

pub const COLOR: vk::ImageAspectFlags = vk::ImageAspectFlags::COLOR;

pub const WHOLE: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: COLOR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: 1,
};

pub const ONLY_MIP: vk::ImageSubresourceLayers = vk::ImageSubresourceLayers {
    aspect_mask: COLOR,
    mip_level: 0,
    base_array_layer: 0,
    layer_count: 1,
};

/// One side of a barrier.
pub type Side = (vk::PipelineStageFlags2, vk::AccessFlags2, vk::ImageLayout);

/// # Safety
/// `cmd` is recording outside a render pass, and the image's last use was `before`.
pub unsafe fn barrier(
    device: &ash::Device,
    cmd: vk::CommandBuffer,
    image: vk::Image,
    before: Side,
    after: Side,
) {
    let barriers = [vk::ImageMemoryBarrier2::default()
        .image(image)
        .subresource_range(WHOLE)
        .src_stage_mask(before.0)
        .src_access_mask(before.1)
        .old_layout(before.2)
        .dst_stage_mask(after.0)
        .dst_access_mask(after.1)
        .new_layout(after.2)];
    // SAFETY: as stated.
    unsafe {
        device.cmd_pipeline_barrier2(
            cmd,
            &vk::DependencyInfo::default().image_memory_barriers(&barriers),
        )
    };
}

pub fn allocate(
    context: &mut Context,
    requirements: vk::MemoryRequirements,
    location: MemoryLocation,
) -> Result<Allocation> {
    let (linear, allocation_scheme) =
        (location != MemoryLocation::GpuOnly, AllocationScheme::GpuAllocatorManaged);
    let desc = AllocationCreateDesc {
        name: "renderer",
        requirements,
        location,
        linear,
        allocation_scheme,
    };
    Ok(context.allocator.allocate(&desc)?)
}

pub struct OwnImage {
    pub handle: vk::Image,
    memory: Allocation,
}

impl OwnImage {
    pub fn new(
        context: &mut Context,
        format: vk::Format,
        size: vk::Extent2D,
        usage: vk::ImageUsageFlags,
    ) -> Result<Self> {
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(format)
            .extent(size.into())
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(usage);
        // SAFETY: every device has the renderer's formats with their usages, and the memory suits
        // the image.
        unsafe {
            let handle = context.device().create_image(&info, None)?;
            let requirements = context.device().get_image_memory_requirements(handle);
            let memory = allocate(context, requirements, MemoryLocation::GpuOnly)?;
            context.device().bind_image_memory(handle, memory.memory(), memory.offset())?;
            Ok(Self { handle, memory })
        }
    }

    /// # Safety
    /// The GPU is done with it.
    pub unsafe fn destroy(self, context: &mut Context) -> Result<()> {
        // SAFETY: as stated.
        unsafe { context.device().destroy_image(self.handle, None) };
        Ok(context.allocator.free(self.memory)?)
    }
}
