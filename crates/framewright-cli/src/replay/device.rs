//! Small questions and calls to the real device.

use framewright_core::{Format, Shape};
use framewright_vulkan::ash::{self, vk};
use framewright_vulkan::{DeviceDesc, ToVulkan};

pub fn limits_of(device: &DeviceDesc) -> vk::PhysicalDeviceLimits {
    // SAFETY: the physical device is of this instance.
    unsafe { device.instance.get_physical_device_properties(device.physical_device) }.limits
}

/// What the device can do with optimal images of a Vulkan 1.0 format.
pub fn features_of(device: &DeviceDesc, format: Format) -> vk::FormatFeatureFlags2 {
    let mut features = vk::FormatProperties3::default();
    let mut properties = vk::FormatProperties2::default().push_next(&mut features);
    // SAFETY: the physical device is of this instance, and skips a structure that it lacks.
    unsafe {
        device.instance.get_physical_device_format_properties2(
            device.physical_device,
            format.to_vk(),
            &mut properties,
        );
    }
    // Below Vulkan 1.3, only `VK_KHR_format_feature_flags2` gives the wider flags.
    let narrow = properties.format_properties.optimal_tiling_features.as_raw();
    features.optimal_tiling_features | vk::FormatFeatureFlags2::from_raw(narrow.into())
}

pub fn image_type(shape: Shape) -> vk::ImageType {
    match shape {
        Shape::Image1d => vk::ImageType::TYPE_1D,
        Shape::Image2d | Shape::Buffer => vk::ImageType::TYPE_2D,
        Shape::Image3d => vk::ImageType::TYPE_3D,
    }
}

/// Waits before objects are destroyed. If that fails the device is lost, and uses none of them.
pub fn wait_to_destroy(device: &ash::Device) {
    // SAFETY: only this thread uses the queues.
    let _ = unsafe { device.device_wait_idle() };
}
