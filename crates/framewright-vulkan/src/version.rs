//! Which Vulkan a device was made for, and its commands by whichever names they have there.
//!
//! The runtime calls everything by its name in Vulkan 1.3. On an older device those names lead to
//! the commands of the extensions that Vulkan 1.2 and 1.3 took in, which behave the same.

use std::ffi::{CStr, CString, c_void};

use ash::{khr, vk};

use crate::config::DeviceDesc;
use crate::error::{Error, Result};

/// Something that every device must have, from its version or from an extension.
pub(crate) struct Required {
    pub feature: &'static str,
    pub core_in: u32,
    pub extension: &'static CStr,
    /// One of its commands.
    command: &'static str,
}

pub(crate) const REQUIRED: [Required; 3] = [
    Required {
        feature: "synchronization2",
        core_in: vk::API_VERSION_1_3,
        extension: khr::synchronization2::NAME,
        command: "vkQueueSubmit2",
    },
    Required {
        feature: "dynamicRendering",
        core_in: vk::API_VERSION_1_3,
        extension: khr::dynamic_rendering::NAME,
        command: "vkCmdBeginRendering",
    },
    Required {
        feature: "timelineSemaphore",
        core_in: vk::API_VERSION_1_2,
        extension: khr::timeline_semaphore::NAME,
        command: "vkWaitSemaphores",
    },
];

/// A command that each version was the first to have, newest first.
const VERSIONS: [(u32, &str); 3] = [
    (vk::API_VERSION_1_3, "vkQueueSubmit2"),
    (vk::API_VERSION_1_2, "vkWaitSemaphores"),
    (vk::API_VERSION_1_1, "vkGetImageMemoryRequirements2"),
];

#[cfg(feature = "bootstrap")]
pub(crate) fn without_patch(version: u32) -> u32 {
    vk::make_api_version(0, vk::api_version_major(version), vk::api_version_minor(version), 0)
}

/// As in "1.2".
pub(crate) fn version_text(version: u32) -> String {
    format!("{}.{}", vk::api_version_major(version), vk::api_version_minor(version))
}

/// Finds a device's commands. Vulkan can't be asked what an instance and a device were created
/// with, but `vkGetDeviceProcAddr` gives only the commands of those extensions, and on most drivers
/// only those of that version.
pub(crate) struct Commands<'d>(&'d DeviceDesc);

impl<'d> Commands<'d> {
    /// # Safety
    /// The handles in `desc` are valid.
    pub unsafe fn of(desc: &'d DeviceDesc) -> Self {
        Self(desc)
    }

    fn named(&self, name: &str) -> vk::PFN_vkVoidFunction {
        let name = CString::new(name).ok()?;
        // SAFETY: the instance and the device are valid.
        unsafe { self.0.instance.get_device_proc_addr(self.0.device.handle(), name.as_ptr()) }
    }

    /// An extension's form comes first: it is there only if it is enabled, while some drivers also
    /// give the commands of versions that the instance did not ask for.
    fn in_any_form(&self, name: &str) -> vk::PFN_vkVoidFunction {
        let stem = name.strip_suffix("KHR").unwrap_or(name);
        ["KHR", "EXT", ""].into_iter().find_map(|suffix| self.named(&format!("{stem}{suffix}")))
    }

    /// For ash's tables.
    pub fn address(&self, name: &CStr) -> *const c_void {
        let command = self.in_any_form(&name.to_string_lossy());
        command.map_or(std::ptr::null(), |command| command as *const c_void)
    }

    /// The lower of the instance's version and the physical device's, up to 1.3.
    pub fn version(&self) -> Result<u32> {
        // SAFETY: the physical device is of this instance.
        let properties =
            unsafe { self.0.instance.get_physical_device_properties(self.0.physical_device) };
        for (version, command) in VERSIONS {
            if properties.api_version >= version && self.named(command).is_some() {
                return Ok(version);
            }
        }
        Err(Error::Unsupported(
            "Framewright needs Vulkan 1.1, in the device and as the instance's `apiVersion`".into(),
        ))
    }

    fn has_extension(&self, required: &Required) -> bool {
        self.named(&format!("{}KHR", required.command)).is_some()
    }

    /// Whether the runtime may use, of its own accord, what the version `wanted` brought. A driver
    /// may give commands beyond the instance's version, which must not be called. So `version` is
    /// not trusted where the engine has enabled all the extensions that an older one needs.
    pub fn surely_has(&self, version: u32, wanted: u32) -> bool {
        let mut needed_below = REQUIRED.iter().filter(|required| required.core_in >= wanted);
        version >= wanted && !needed_below.all(|required| self.has_extension(required))
    }

    /// Whether memory requirements can be had with no object, as `VK_KHR_maintenance4` allows.
    pub fn has_maintenance4(&self, version: u32) -> bool {
        self.surely_has(version, vk::API_VERSION_1_3)
            || self.named("vkGetDeviceImageMemoryRequirementsKHR").is_some()
    }

    /// Refuses a device that lacks commands which the runtime would call. ash aborts at such a
    /// call.
    pub fn check(&self, version: u32) -> Result<()> {
        let mut missing = Vec::new();
        for required in REQUIRED {
            if self.in_any_form(required.command).is_none() {
                missing.push(required.extension.to_string_lossy());
            }
        }
        if !missing.is_empty() {
            return Err(Error::Unsupported(format!(
                "the instance and the device are of Vulkan {}, where Framewright needs {}; enable \
                 each with its feature, or ask for Vulkan 1.3",
                version_text(version),
                missing.join(" and "),
            )));
        }
        let features = self.0.features;
        let claims = [
            ("debug_utils", features.debug_utils, "vkSetDebugUtilsObjectName"),
            ("swapchain", features.swapchain, "vkCreateSwapchain"),
            ("buffer_device_address", features.buffer_device_address, "vkGetBufferDeviceAddress"),
            ("host_query_reset", features.host_query_reset, "vkResetQueryPool"),
            ("local_read", features.local_read, "vkCmdSetRenderingAttachmentLocations"),
        ];
        for (feature, is_claimed, command) in claims {
            if is_claimed && self.in_any_form(command).is_none() {
                return Err(Error::Unsupported(format!(
                    "`Features::{feature}` is on, and the device has no form of {command}; enable \
                     its extension, or turn it off"
                )));
            }
        }
        Ok(())
    }

    /// The device, with its extensions' commands under the names that Vulkan 1.2 and 1.3 gave them.
    pub fn device(&self) -> ash::Device {
        let device = &self.0.device;
        if !REQUIRED.iter().any(|required| self.has_extension(required)) {
            return device.clone();
        }
        ash::Device::from_parts_1_3(
            device.handle(),
            device.fp_v1_0().clone(),
            device.fp_v1_1().clone(),
            ash::DeviceFnV1_2::load(|name| self.address(name)),
            ash::DeviceFnV1_3::load(|name| self.address(name)),
        )
    }
}
