//! Choosing a physical device and its queue families.

use ash::vk;

use super::instance::{Instance, offers};
use crate::error::{Called, Error, Result};
use crate::version::{REQUIRED, version_text, without_patch};

/// Best first. Any other kind comes after these.
const KINDS: [vk::PhysicalDeviceType; 3] = [
    vk::PhysicalDeviceType::DISCRETE_GPU,
    vk::PhysicalDeviceType::INTEGRATED_GPU,
    vk::PhysicalDeviceType::VIRTUAL_GPU,
];

pub(super) struct Candidate {
    pub handle: vk::PhysicalDevice,
    pub name: String,
    /// The lower of its version and the instance's.
    pub version: u32,
    pub extensions: Vec<vk::ExtensionProperties>,
    /// The graphics, compute and transfer families.
    pub families: [Option<u32>; 3],
    rank: usize,
}

impl Candidate {
    /// # Safety
    /// `handle` is of `instance`.
    unsafe fn new(instance: &Instance, handle: vk::PhysicalDevice) -> Result<Self> {
        let api = &instance.handle;
        // SAFETY: by the contract.
        let (properties, extensions, queues) = unsafe {
            (
                api.get_physical_device_properties(handle),
                api.enumerate_device_extension_properties(handle),
                api.get_physical_device_queue_family_properties(handle),
            )
        };
        Ok(Self {
            handle,
            name: properties.device_name_as_c_str().unwrap_or_default().to_string_lossy().into(),
            version: without_patch(properties.api_version).min(instance.api_version),
            extensions: extensions.called("vkEnumerateDeviceExtensionProperties")?,
            families: families(&queues),
            rank: KINDS
                .iter()
                .position(|&kind| kind == properties.device_type)
                .unwrap_or(KINDS.len()),
        })
    }

    /// Why a runtime can't use it.
    fn flaw(&self) -> Option<String> {
        let version = version_text(self.version);
        if self.version < vk::API_VERSION_1_1 {
            return Some(format!("has only Vulkan {version}"));
        }
        for required in REQUIRED {
            if self.version < required.core_in && !offers(&self.extensions, required.extension) {
                let extension = required.extension.to_string_lossy();
                return Some(format!("has Vulkan {version} without {extension}"));
            }
        }
        None
    }
}

/// The best device that a runtime can use.
pub(super) fn choose(instance: &Instance) -> Result<Candidate> {
    let wanted = std::env::var("FRAMEWRIGHT_DEVICE").unwrap_or_default();
    // SAFETY: the instance is valid.
    let devices = unsafe { instance.handle.enumerate_physical_devices() };
    let (mut usable, mut flaws) = (Vec::new(), String::new());
    for handle in devices.called("vkEnumeratePhysicalDevices")? {
        // SAFETY: the device is of this instance.
        let candidate = unsafe { Candidate::new(instance, handle) }?;
        if candidate.name.contains(&wanted) {
            match candidate.flaw() {
                Some(flaw) => flaws += &format!("; {} {flaw}", candidate.name),
                None => usable.push(candidate),
            }
        }
    }
    let named =
        if wanted.is_empty() { String::new() } else { format!(" with {wanted:?} in its name") };
    let best = usable.into_iter().min_by_key(|candidate| candidate.rank);
    best.ok_or_else(|| {
        Error::Unsupported(format!("there is no suitable Vulkan device{named}{flaws}"))
    })
}

/// The graphics, compute and transfer families, as far as there are separate ones.
fn families(properties: &[vk::QueueFamilyProperties]) -> [Option<u32>; 3] {
    use vk::QueueFlags as Flags;
    // Video and optical-flow families report transfer too, but are slow at it.
    let special = Flags::VIDEO_DECODE_KHR | Flags::VIDEO_ENCODE_KHR | Flags::OPTICAL_FLOW_NV;
    let wishes = [
        (Flags::GRAPHICS | Flags::COMPUTE, Flags::empty()),
        (Flags::COMPUTE, Flags::GRAPHICS),
        (Flags::TRANSFER, Flags::GRAPHICS | Flags::COMPUTE | special),
    ];
    wishes.map(|(with, without)| {
        let suits = |family: &vk::QueueFamilyProperties| {
            family.queue_flags.contains(with) && !family.queue_flags.intersects(without)
        };
        properties.iter().position(suits).map(|family| family as u32)
    })
}
