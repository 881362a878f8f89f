//! Which objects the audit can copy.

use ash::vk;
use framewright_core::{BufferUsage, FormatClass, ImageFlags, ImageUsage, Resource};

use crate::convert::ToVulkan;
use crate::gpu::Gpu;

/// Adds the usage for copies in both directions to an object that is yet to be created, if it can
/// have that.
pub(crate) fn allow_copies(gpu: &Gpu, object: &mut Resource) {
    if why_opaque(object).is_some() {
        return;
    }
    if !object.is_image() {
        object.buffer_usage |= BufferUsage::TRANSFER_SRC | BufferUsage::TRANSFER_DST;
        return;
    }
    if !gpu.support.provides(object.format.extensions()) {
        return;
    }
    // SAFETY: the device knows the format.
    let properties = unsafe {
        gpu.instance
            .get_physical_device_format_properties(gpu.physical_device, object.format.to_vk())
    };
    let both = vk::FormatFeatureFlags::TRANSFER_SRC | vk::FormatFeatureFlags::TRANSFER_DST;
    if properties.optimal_tiling_features.contains(both) {
        object.image_usage |= ImageUsage::TRANSFER_SRC | ImageUsage::TRANSFER_DST;
    }
}

/// Why no usage would let the audit see into an object.
fn why_opaque(object: &Resource) -> Option<&'static str> {
    if !object.is_image() {
        let is_structure =
            object.buffer_usage.contains(BufferUsage::ACCELERATION_STRUCTURE_STORAGE_KHR);
        is_structure.then_some("it holds an acceleration structure")
    } else if object.samples > 1 {
        Some("it is multisampled")
    } else if matches!(object.format.class(), FormatClass::Ycbcr | FormatClass::Unknown) {
        Some("its format has no plain texels")
    } else if object.image_usage.contains(ImageUsage::TRANSIENT_ATTACHMENT)
        || object.image_flags.contains(ImageFlags::SUBSAMPLED_EXT)
    {
        Some("it can only be rendered to, and never copied")
    } else {
        None
    }
}

/// Why the audit can't copy from an object.
pub(super) fn why_unreadable(object: &Resource) -> Option<&'static str> {
    let has_usage = object.image_usage.contains(ImageUsage::TRANSFER_SRC)
        || object.buffer_usage.contains(BufferUsage::TRANSFER_SRC);
    why_opaque(object).or((!has_usage).then_some("it lacks TRANSFER_SRC usage"))
}

/// Why the audit can't copy noise to an object that it can read.
pub(super) fn why_unwritable(object: &Resource) -> Option<&'static str> {
    let has_usage = object.image_usage.contains(ImageUsage::TRANSFER_DST)
        || object.buffer_usage.contains(BufferUsage::TRANSFER_DST);
    (!has_usage).then_some("it lacks TRANSFER_DST usage, so its full writes are not checked")
}
