//! The commands that versions of Vulkan took in from extensions, and which of their names a device
//! answers to.

use std::ffi::CStr;

use ash::vk::{API_VERSION_1_1, API_VERSION_1_2, API_VERSION_1_3};
use ash::{ext, khr};

use crate::Profile;

/// A version, an extension that it took in, and the simulated commands of that.
const PROMOTED: [(u32, &CStr, &[&str]); 9] = [
    (
        API_VERSION_1_1,
        khr::get_memory_requirements2::NAME,
        &["vkGetBufferMemoryRequirements2", "vkGetImageMemoryRequirements2"],
    ),
    (API_VERSION_1_2, ext::host_query_reset::NAME, &["vkResetQueryPool"]),
    (API_VERSION_1_2, khr::buffer_device_address::NAME, &["vkGetBufferDeviceAddress"]),
    (
        API_VERSION_1_2,
        khr::timeline_semaphore::NAME,
        &["vkGetSemaphoreCounterValue", "vkSignalSemaphore", "vkWaitSemaphores"],
    ),
    (API_VERSION_1_2, khr::separate_depth_stencil_layouts::NAME, &[]),
    (API_VERSION_1_3, ext::_4444_formats::NAME, &[]),
    (API_VERSION_1_3, khr::dynamic_rendering::NAME, &["vkCmdBeginRendering", "vkCmdEndRendering"]),
    (
        API_VERSION_1_3,
        khr::maintenance4::NAME,
        &["vkGetDeviceBufferMemoryRequirements", "vkGetDeviceImageMemoryRequirements"],
    ),
    (
        API_VERSION_1_3,
        khr::synchronization2::NAME,
        &[
            "vkCmdPipelineBarrier2",
            "vkCmdResetEvent2",
            "vkCmdSetEvent2",
            "vkCmdWaitEvents2",
            "vkCmdWriteTimestamp2",
            "vkQueueSubmit2",
        ],
    ),
];

/// Those that a device has in place of a later version.
pub fn extensions(profile: &Profile) -> impl Iterator<Item = &'static CStr> {
    let newer = PROMOTED.iter().filter(|row| profile.api_version < row.0);
    newer.map(|row| row.1).filter(|name| !profile.missing_extensions.contains(name))
}

/// The name that a command is simulated under, unless the device lacks it by the given name.
pub fn resolve<'n>(profile: &Profile, name: &'n str) -> Option<&'n str> {
    for (version, extension, commands) in PROMOTED {
        // As in `VK_KHR_`.
        let suffix = &extension.to_str().ok()?[3..6];
        if commands.contains(&name) {
            return (profile.api_version >= version).then_some(name);
        }
        if let Some(core_name) = name.strip_suffix(suffix)
            && commands.contains(&core_name)
        {
            return extensions(profile).any(|offered| offered == extension).then_some(core_name);
        }
    }
    Some(name)
}
