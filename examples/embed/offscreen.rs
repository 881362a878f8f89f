//! Running with no window: the last frame is copied to the host, and saved.

use anyhow::{Context as _, Result};
use framewright_samples::{Flags, save_png};
use framewright_vulkan::ash::vk;
use framewright_vulkan::bootstrap::Context;
use framewright_vulkan::gpu_allocator::MemoryLocation;

use crate::images::{ONLY_MIP, OwnImage, Side, allocate};
use crate::renderer::{Renderer, Target};

const FORMAT: vk::Format = vk::Format::R8G8B8A8_SRGB;
const TO_COPY: Side = (
    vk::PipelineStageFlags2::COPY,
    vk::AccessFlags2::TRANSFER_READ,
    vk::ImageLayout::TRANSFER_SRC_OPTIMAL,
);

pub fn run(context: &mut Context, renderer: &mut Renderer, flags: &Flags) -> Result<()> {
    let (device, size) = (
        context.device().clone(),
        vk::Extent2D { width: flags.size.width, height: flags.size.height },
    );
    let image = OwnImage::new(
        context,
        FORMAT,
        size,
        vk::ImageUsageFlags::TRANSFER_DST | vk::ImageUsageFlags::TRANSFER_SRC,
    )?;
    let bytes = 4 * u64::from(size.width) * u64::from(size.height);
    let info =
        vk::BufferCreateInfo::default().size(bytes).usage(vk::BufferUsageFlags::TRANSFER_DST);
    // SAFETY: the memory suits the buffer.
    let (buffer, memory) = unsafe {
        let buffer = device.create_buffer(&info, None)?;
        let memory = allocate(
            context,
            device.get_buffer_memory_requirements(buffer),
            MemoryLocation::GpuToCpu,
        )?;
        device.bind_buffer_memory(buffer, memory.memory(), memory.offset())?;
        (buffer, memory)
    };

    let region =
        vk::BufferImageCopy::default().image_subresource(ONLY_MIP).image_extent(size.into());
    let to_host = [vk::MemoryBarrier2::default()
        .src_stage_mask(vk::PipelineStageFlags2::COPY)
        .src_access_mask(vk::AccessFlags2::TRANSFER_WRITE)
        .dst_stage_mask(vk::PipelineStageFlags2::HOST)
        .dst_access_mask(vk::AccessFlags2::HOST_READ)];
    // SAFETY: the renderer leaves the image ready for a copy, and the buffer has room for it.
    let read_back = |cmd| unsafe {
        device.cmd_copy_image_to_buffer(cmd, image.handle, TO_COPY.2, buffer, &[region]);
        device.cmd_pipeline_barrier2(cmd, &vk::DependencyInfo::default().memory_barriers(&to_host));
    };

    let target = Target { image: image.handle, size, next_use: TO_COPY, waits: &[], signals: &[] };
    let frames = flags.headless_frames();
    let drawn = (0..frames).try_for_each(|number| {
        let is_last = number + 1 == frames;
        renderer.bloom.sums_up = is_last;
        // SAFETY: the image is as described, and lives until the device is idle.
        unsafe {
            renderer.draw(context, number as f32 / 60.0, &target, |cmd| {
                if is_last {
                    read_back(cmd)
                }
            })
        }
    });

    // SAFETY: only this thread uses the queues, and they are idle after the wait.
    unsafe {
        device.device_wait_idle()?;
        device.destroy_buffer(buffer, None);
        image.destroy(context)?;
    }
    let saved = drawn.and_then(|()| {
        let texels =
            memory.mapped_slice().context("the device has no memory that the host can read")?;
        save_png(&flags.output_path(crate::NAME), FORMAT, flags.size, texels)
    });
    context.allocator.free(memory)?;
    saved
}
