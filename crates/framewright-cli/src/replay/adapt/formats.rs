//! Replaces the formats and sample counts that the device lacks by near ones.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::{Result, anyhow, ensure};
use framewright_core::file::FrameFile;
use framewright_core::{Format, FormatClass, ImageFlags, ImageUsage, Resource, Role};
use framewright_vulkan::ash::vk;
use framewright_vulkan::{DeviceDesc, ToVulkan};

use super::{Notes, Numbers};
use crate::planned::Planned;
use crate::replay::device::{features_of, image_type, limits_of};
use crate::replay::generate::storage_qualifier;

/// Every device can render to and sample images with so many samples.
const SURE_SAMPLES: u32 = 4;

/// `compiled` is `file` with its plan. All images of one format change together, since a resolve or
/// a copy may need two of them to match.
pub fn replace_missing(
    file: &mut FrameFile,
    compiled: &Planned,
    numbers: &Numbers,
    device: &DeviceDesc,
    notes: &mut Notes,
) -> Result<()> {
    let limits = limits_of(device);
    let counts = limits.framebuffer_color_sample_counts & limits.framebuffer_depth_sample_counts;
    let mut by_format = BTreeMap::<u32, Vec<(usize, Resource)>>::new();
    for (number, (resource, planned)) in
        file.resources.iter_mut().zip(&compiled.plan.resources).enumerate()
    {
        let mut image = planned.object;
        if counts.as_raw() & image.samples == 0 {
            let note =
                format!("the device lacks {} samples, so {SURE_SAMPLES} stand in", image.samples);
            notes.add(note, &resource.name);
            (resource.samples, image.samples) = (Some(SURE_SAMPLES), SURE_SAMPLES);
        }
        if image.is_image() && (planned.steps.is_some() || image.pre_exists()) {
            by_format.entry(image.format.0).or_default().push((number, image));
        }
    }
    let mut replaced = vec![false; file.resources.len()];
    for (format, images) in by_format.into_iter().map(|(format, images)| (Format(format), images)) {
        let lacking = images.iter().find(|(_, image)| limits_for(device, image).is_none());
        let Some((first, lacking)) = lacking else { continue };
        let as_plain = |image: &Resource, format| Resource {
            format,
            image_flags: image.image_flags - ImageFlags::EXTENDED_USAGE,
            ..*image
        };
        let serves = |&other: &Format| {
            images.iter().all(|(_, image)| limits_for(device, &as_plain(image, other)).is_some())
        };
        let near = nearest_to(format).into_iter().find(serves).ok_or_else(|| {
            let (name, usage) = (&file.resources[*first].name, lacking.image_usage);
            anyhow!("the device has no format like that of {name:?} ({lacking}) with {usage} usage")
        })?;
        let note = stand_in_note(format, lacking.image_usage, near);
        for &(number, _) in &images {
            (file.resources[number].format, replaced[number]) = (Some(near), true);
            notes.add(&note, &file.resources[number].name);
        }
    }
    for used in file.passes.iter_mut().flat_map(|pass| &mut pass.uses) {
        let Some(view) = used.view_format else { continue };
        let number = numbers[&used.resource];
        if replaced[number] {
            used.view_format = None;
            continue;
        }
        let (usage, needed) = match used.kind.role {
            Role::Color | Role::Resolve => {
                (ImageUsage::COLOR_ATTACHMENT, vk::FormatFeatureFlags2::COLOR_ATTACHMENT)
            }
            Role::Storage => (ImageUsage::STORAGE, vk::FormatFeatureFlags2::STORAGE_IMAGE),
            _ => (ImageUsage::SAMPLED, vk::FormatFeatureFlags2::SAMPLED_IMAGE),
        };
        let serves = |&other: &Format| {
            other.is_compatible_with(view)
                && suits_shaders(device, other, usage == ImageUsage::STORAGE)
                && features_of(device, other).contains(needed)
        };
        if !serves(&view) {
            let near = nearest_to(view).into_iter().find(serves);
            let near = near.ok_or_else(|| {
                anyhow!("the device can't use a {view} view of {:?} as {usage}", used.resource)
            })?;
            notes.add(stand_in_note(view, usage, near), &used.resource);
            used.view_format = Some(near);
        }
    }
    for (resource, planned) in file.resources.iter().zip(&compiled.plan.resources) {
        let image =
            Resource { format: resource.format.unwrap_or_default(), samples: 1, ..planned.object };
        let Some(most) = image.pre_exists().then(|| limits_for(device, &image)).flatten() else {
            continue;
        };
        let (extent, largest) = (image.extent, most.max_extent);
        let fits = extent.width <= largest.width
            && extent.height <= largest.height
            && extent.depth <= largest.depth;
        ensure!(
            fits && image.layers <= most.max_array_layers,
            "{:?} ({image}) is too large for the device",
            resource.name
        );
    }
    Ok(())
}

fn stand_in_note(format: Format, usage: ImageUsage, near: Format) -> String {
    if has_64_bit_channels(format) {
        format!("generated shaders have no 64-bit texels, so {near} stands in for {format}")
    } else {
        format!("the device lacks {format} with {usage} usage, so {near} stands in")
    }
}

fn has_64_bit_channels(format: Format) -> bool {
    format.component_bits() == 64
}

/// Whether a generated shader can declare an image or a view of this format.
fn suits_shaders(device: &DeviceDesc, format: Format, as_storage: bool) -> bool {
    use vk::FormatFeatureFlags2 as Feature;
    let is_plain = format.extensions().is_empty()
        && !matches!(format.class(), FormatClass::Ycbcr | FormatClass::Unknown);
    if !is_plain || has_64_bit_channels(format) {
        return false;
    }
    let formatless = Feature::STORAGE_READ_WITHOUT_FORMAT | Feature::STORAGE_WRITE_WITHOUT_FORMAT;
    !as_storage
        || storage_qualifier(format).is_some()
        || features_of(device, format).contains(formatless)
}

/// `None` if the device has no such image, or generated passes can't use it.
fn limits_for(device: &DeviceDesc, image: &Resource) -> Option<vk::ImageFormatProperties> {
    let (format, usage) = (image.format, image.image_usage);
    let stored_as_it_is = usage.contains(ImageUsage::STORAGE)
        && !image.image_flags.contains(ImageFlags::EXTENDED_USAGE);
    if !suits_shaders(device, format, stored_as_it_is) {
        return None;
    }
    let (kind, flags) = (image_type(image.shape), image.image_flags.to_vk());
    // SAFETY: the format is one of Vulkan 1.1, and the image is used, so its usage is not empty.
    let limits = unsafe {
        device.instance.get_physical_device_image_format_properties(
            device.physical_device,
            format.to_vk(),
            kind,
            vk::ImageTiling::OPTIMAL,
            usage.to_vk(),
            flags,
        )
    };
    limits.ok().filter(|limits| limits.sample_counts.as_raw() & image.samples != 0)
}

/// The formats that hold the same kind of value, by the size of a texel and then by likeness of
/// name.
fn nearest_to(format: Format) -> Vec<Format> {
    let (class, bytes) = match format.class() {
        FormatClass::Compressed | FormatClass::Ycbcr => (FormatClass::Float, 4),
        class => (class, format.bytes(1, 1)),
    };
    let alike = |other: &Format| {
        let holds_stencil =
            (class, other.class()) == (FormatClass::Stencil, FormatClass::DepthStencil);
        (other.class() == class || holds_stencil) && !other.to_string().contains("SCALED")
    };
    let name = format.to_string();
    let mut near: Vec<_> = Format::named().filter(alike).collect();
    near.sort_by_cached_key(|other| {
        let (own, own_name) = (other.bytes(1, 1), other.to_string());
        let shared = name.bytes().zip(own_name.bytes()).take_while(|(a, b)| a == b).count();
        (own < bytes, own.abs_diff(bytes), Reverse(shared))
    });
    near
}
