//! Whether the device can create an object: the valid usage of `VkImageCreateInfo` and
//! `VkBufferCreateInfo`, beyond what [`Resource::check`] covers for every device.

use ash::vk;
use framewright_core::*;

use super::scope_reads::missing_feature;
use crate::convert::ToVulkan;
use crate::gpu::{Gpu, image_type, padded_size};

const ATTACHED: ImageUsage = ImageUsage::COLOR_ATTACHMENT
    .union(ImageUsage::DEPTH_STENCIL_ATTACHMENT)
    .union(ImageUsage::INPUT_ATTACHMENT);

/// These need a video profile, or memory of a special kind.
const ENGINES_IMAGE_USAGE: ImageUsage = ImageUsage::VIDEO_DECODE_DST_KHR
    .union(ImageUsage::VIDEO_DECODE_SRC_KHR)
    .union(ImageUsage::VIDEO_DECODE_DPB_KHR)
    .union(ImageUsage::VIDEO_ENCODE_DST_KHR)
    .union(ImageUsage::VIDEO_ENCODE_SRC_KHR)
    .union(ImageUsage::VIDEO_ENCODE_DPB_KHR)
    .union(ImageUsage::VIDEO_ENCODE_QUANTIZATION_DELTA_MAP_KHR)
    .union(ImageUsage::VIDEO_ENCODE_EMPHASIS_MAP_KHR)
    .union(ImageUsage::TILE_MEMORY_QCOM);

const ENGINES_BUFFER_USAGE: BufferUsage = BufferUsage::VIDEO_DECODE_SRC_KHR
    .union(BufferUsage::VIDEO_DECODE_DST_KHR)
    .union(BufferUsage::VIDEO_ENCODE_SRC_KHR)
    .union(BufferUsage::VIDEO_ENCODE_DST_KHR)
    .union(BufferUsage::TILE_MEMORY_QCOM);

const IMPORT_IT: &str = "create the object yourself, and import it";

pub(super) fn check_image(gpu: &Gpu, image: &Resource) -> Result<(), String> {
    let Resource { format, extent, .. } = *image;
    if format.class() == FormatClass::Ycbcr {
        return Err(
            "YCbCr formats need a sampler conversion, so such an image must be the engine's own"
                .into(),
        );
    }
    for format in image.view_formats.formats(format).chain([format]) {
        if !gpu.support.provides(format.extensions()) {
            return Err(format!(
                "{format} needs {}; enable it, or choose another format",
                format.extensions()[0]
            ));
        }
    }
    let in_powers_of_two = extent.width.is_power_of_two() && extent.height.is_power_of_two();
    if format.compatibility_class().starts_with("PVRTC1") && !in_powers_of_two {
        return Err(format!("the sides of a {format} image must be powers of two"));
    }
    if image.extension != 0 && gpu.image_extensions.get(image.extension).is_none() {
        return Err("its extension is not of this runtime; use `add_image_extension`".into());
    }
    if image.samples > 1 && image.layers > 1 && !gpu.support.portability.multisampled_arrays {
        return Err("its portability subset lacks `multisampleArrayImage`; use an image for each \
                    layer"
            .into());
    }
    check_usage(gpu, image)?;
    for flag in image.image_flags.iter() {
        check_flag(gpu, image, flag)?;
    }
    check_format_limits(gpu, image)
}

fn check_usage(gpu: &Gpu, image: &Resource) -> Result<(), String> {
    let (usage, largest) = (image.image_usage, gpu.limits.render_area);
    let (lacking, special) = (usage - gpu.support.image_usage, usage & ENGINES_IMAGE_USAGE);
    let beside_transient = usage - ImageUsage::TRANSIENT_ATTACHMENT;
    let maps_fragments =
        ImageUsage::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR | ImageUsage::FRAGMENT_DENSITY_MAP_EXT;
    if let Some(feature) = missing_feature(gpu, lacking) {
        Err(format!("it lacks {lacking} usage; enable {feature}, or leave it out"))
    } else if !lacking.is_empty() {
        Err(format!("it lacks {lacking} usage; enable the extension that has it, or leave it out"))
    } else if !special.is_empty() {
        Err(format!("{special} usage takes more than a description can say; {IMPORT_IT}"))
    } else if usage != beside_transient
        && (beside_transient.is_empty() || !ATTACHED.contains(beside_transient))
    {
        Err("TRANSIENT_ATTACHMENT usage goes with attachment usages, and no others; leave it out"
            .into())
    } else if usage.intersects(ATTACHED)
        && (image.extent.width > largest.width || image.extent.height > largest.height)
    {
        Err(format!("it is {}, and the most for an attachment is {largest}", image.extent))
    } else if usage.contains(ImageUsage::STORAGE)
        && image.samples > 1
        && !gpu.support.multisampled_storage
    {
        Err("multisampled storage needs the `shaderStorageImageMultisample` feature; enable it, \
             or resolve first"
            .into())
    } else if usage.intersects(maps_fragments)
        && (image.shape != Shape::Image2d || image.samples > 1)
    {
        Err(format!("{} usage needs a 2D image with one sample", usage & maps_fragments))
    } else {
        Ok(())
    }
}

fn check_flag(gpu: &Gpu, image: &Resource, flag: ImageFlags) -> Result<(), String> {
    use ImageFlags as F;
    if !gpu.support.image_flags.contains(flag) {
        return Err(format!(
            "it lacks the {flag} flag; enable the extension that has it, or leave it out"
        ));
    }
    if flag == F::TYPE_2D_ARRAY_COMPATIBLE && !gpu.support.portability.slices_as_layers {
        return Err(
            "its portability subset lacks `imageView2DOn3DImage`; render to a 2D array, and \
                    copy that"
                .into(),
        );
    }
    let Resource { format, extent, shape, image_flags, .. } = *image;
    let (is_met, need) = match flag {
        F::MUTABLE_FORMAT
        | F::CUBE_COMPATIBLE
        | F::EXTENDED_USAGE
        | F::ALIAS
        | F::FRAGMENT_DENSITY_MAP_OFFSET_EXT => {
            return Ok(());
        }
        F::TYPE_2D_ARRAY_COMPATIBLE | F::TYPE_2D_VIEW_COMPATIBLE_EXT => {
            (shape == Shape::Image3d, "a 3D image")
        }
        F::BLOCK_TEXEL_VIEW_COMPATIBLE => (
            format.class() == FormatClass::Compressed && image_flags.contains(F::MUTABLE_FORMAT),
            "a compressed format and the MUTABLE_FORMAT flag",
        ),
        F::SAMPLE_LOCATIONS_COMPATIBLE_DEPTH_EXT => {
            (format.aspects().contains(Aspects::DEPTH), "a depth format")
        }
        F::MULTISAMPLED_RENDER_TO_SINGLE_SAMPLED_EXT => (image.samples == 1, "one sample"),
        F::SUBSAMPLED_EXT => (
            shape == Shape::Image2d && image.mips == 1 && !image_flags.contains(F::CUBE_COMPATIBLE),
            "a 2D image with one mip that is no cube",
        ),
        F::CORNER_SAMPLED_NV => (
            format.aspects() == Aspects::COLOR
                && !image_flags.contains(F::CUBE_COMPATIBLE)
                && extent.width.min(extent.height) > 1
                && (shape == Shape::Image2d || extent.depth > 1),
            "a colour image that is no cube, with sides of at least 2",
        ),
        // Sparse, protected, split and disjoint images, and those for video, are bound in other
        // ways.
        _ => {
            return Err(format!(
                "the runtime binds plain memory, which the {flag} flag rules out; {IMPORT_IT}"
            ));
        }
    };
    if is_met { Ok(()) } else { Err(format!("the {flag} flag needs {need}")) }
}

fn check_format_limits(gpu: &Gpu, image: &Resource) -> Result<(), String> {
    let Resource { format, extent, image_usage, samples, .. } = *image;
    let limits_with = |usage: ImageUsage| {
        // SAFETY: the device knows the format, the usage and the flags, and the usage is not empty.
        unsafe {
            gpu.instance.get_physical_device_image_format_properties(
                gpu.physical_device,
                format.to_vk(),
                image_type(image.shape),
                vk::ImageTiling::OPTIMAL,
                usage.to_vk(),
                image.image_flags.to_vk(),
            )
        }
    };
    let limits = limits_with(image_usage).map_err(|result| {
        let lacking: ImageUsage =
            image_usage.iter().filter(|&usage| limits_with(usage).is_err()).collect();
        let usage = if lacking.is_empty() { image_usage } else { lacking };
        let flags = image.image_flags & (ImageFlags::MUTABLE_FORMAT | ImageFlags::EXTENDED_USAGE);
        let mend = if flags == ImageFlags::MUTABLE_FORMAT {
            "add the EXTENDED_USAGE flag if only views in another format need that"
        } else {
            "choose another format or access"
        };
        format!("it has no {format} images with {usage} usage ({result:?}); {mend}")
    })?;
    let most = Extent::from_vk(limits.max_extent);
    if extent.width > most.width || extent.height > most.height || extent.depth > most.depth {
        Err(format!("it is {extent}, and the most is {most}"))
    } else if image.layers > limits.max_array_layers {
        Err(format!("it has {} layers, and the most is {}", image.layers, limits.max_array_layers))
    } else if image.mips > limits.max_mip_levels {
        Err(format!("it has {} mips, and the most is {}", image.mips, limits.max_mip_levels))
    } else if !limits.sample_counts.contains(vk::SampleCountFlags::from_raw(samples)) {
        Err(format!("it has no {format} images with {samples} samples and {image_usage} usage"))
    } else {
        // Drivers don't expect to be asked about an image that they can't hold.
        check_bytes(
            image.nominal_bytes(),
            limits.max_resource_size.min(gpu.abilities.max_block_bytes),
        )
    }
}

pub(super) fn check_buffer(gpu: &Gpu, buffer: &Resource) -> Result<(), String> {
    use BufferUsage as U;
    let (usage, features) = (buffer.buffer_usage, gpu.features);
    let (lacking, special) = (usage - gpu.support.buffer_usage, usage & ENGINES_BUFFER_USAGE);
    let builds =
        U::ACCELERATION_STRUCTURE_STORAGE_KHR | U::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR;
    let descriptors = U::SAMPLER_DESCRIPTOR_BUFFER_EXT | U::RESOURCE_DESCRIPTOR_BUFFER_EXT;
    if usage.contains(U::SHADER_DEVICE_ADDRESS) && !features.buffer_device_address {
        Err("it needs a device address, and `Features::buffer_device_address` is off".into())
    } else if usage.intersects(builds) && !features.acceleration_structure {
        Err("it serves an acceleration structure, and `Features::acceleration_structure` is off"
            .into())
    } else if !lacking.is_empty() {
        Err(format!("it lacks {lacking} usage; enable the extension that has it, or leave it out"))
    } else if !special.is_empty() {
        Err(format!("{special} usage takes more than a description can say; {IMPORT_IT}"))
    } else if usage.contains(U::PUSH_DESCRIPTORS_DESCRIPTOR_BUFFER_EXT)
        && !usage.intersects(descriptors)
    {
        Err(format!("a buffer for push descriptors also needs one of {descriptors}"))
    } else {
        check_bytes(padded_size(buffer), gpu.limits.buffer_bytes)
    }
}

/// Whether one allocation, from one of these memory types, can hold an object.
pub(super) fn check_needs(gpu: &Gpu, needs: &MemoryNeeds) -> Result<(), String> {
    let mut largest_heap = 0;
    for (index, kind) in gpu.memory.memory_types_as_slice().iter().enumerate() {
        if needs.memory_types >> index & 1 == 1 {
            largest_heap = largest_heap.max(gpu.memory.memory_heaps[kind.heap_index as usize].size);
        }
    }
    check_bytes(needs.size, largest_heap.min(gpu.abilities.max_block_bytes))
}

fn check_bytes(bytes: u64, most: u64) -> Result<(), String> {
    if bytes <= most {
        Ok(())
    } else {
        Err(format!("it has {bytes} bytes, and the most is {most}; split it"))
    }
}
