//! Asking the driver what memory an object would need.

use ash::vk;
use framewright_core::Resource;

use crate::error::{Called, Result};
use crate::gpu::Gpu;

/// Without `VK_KHR_maintenance4` only an object can be asked about, so one is made for the
/// question. Vulkan gives objects of equal description equal requirements.
///
/// # Safety
/// The device can create such an object.
pub(super) unsafe fn ask(
    gpu: &Gpu,
    object: &Resource,
    answer: &mut vk::MemoryRequirements2,
) -> Result<()> {
    let device = &gpu.device;
    if object.is_image() {
        // SAFETY: the caller vouches for the description, and nothing else sees the image.
        return gpu.with_image_info(object, |info| unsafe {
            if gpu.has_maintenance4 {
                let question = vk::DeviceImageMemoryRequirements::default().create_info(info);
                device.get_device_image_memory_requirements(&question, answer);
            } else {
                let image = device.create_image(info, None).called("vkCreateImage")?;
                let question = vk::ImageMemoryRequirementsInfo2::default().image(image);
                device.get_image_memory_requirements2(&question, answer);
                device.destroy_image(image, None);
            }
            Ok(())
        });
    }
    let info = gpu.buffer_info(object);
    // SAFETY: likewise, for the buffer.
    unsafe {
        if gpu.has_maintenance4 {
            let question = vk::DeviceBufferMemoryRequirements::default().create_info(&info);
            device.get_device_buffer_memory_requirements(&question, answer);
        } else {
            let buffer = device.create_buffer(&info, None).called("vkCreateBuffer")?;
            let question = vk::BufferMemoryRequirementsInfo2::default().buffer(buffer);
            device.get_buffer_memory_requirements2(&question, answer);
            device.destroy_buffer(buffer, None);
        }
    }
    Ok(())
}
