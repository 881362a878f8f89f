//! Which uses get a view, and what such a view may be used for.

use ash::vk;
use framewright_core::*;

use crate::convert::ToVulkan;
use crate::gpu::Gpu;

/// A view needs one of these (VkImageViewCreateInfo-image-04441).
pub(crate) const VIEWED: ImageUsage = ImageUsage::SAMPLED
    .union(ImageUsage::STORAGE)
    .union(ImageUsage::COLOR_ATTACHMENT)
    .union(ImageUsage::DEPTH_STENCIL_ATTACHMENT)
    .union(ImageUsage::INPUT_ATTACHMENT)
    .union(ImageUsage::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR)
    .union(ImageUsage::FRAGMENT_DENSITY_MAP_EXT);

/// Whether the runtime makes a view for the use at `index`, which is of `pass`.
#[inline]
pub(crate) fn has_view(graph: &Graph, plan: &Plan, pass: PassId, index: usize) -> bool {
    let Use { resource, role, .. } = graph.uses()[index];
    let object = &plan.resources[resource.index()].object;
    if !object.is_image() || role == Role::Transfer {
        return false;
    }
    // A view of more than one plane needs the conversion of the engine's sampler.
    if object.format.class() == FormatClass::Ycbcr {
        return graph.uses()[index].components().plane().is_some();
    }
    if role != Role::Raw {
        return true;
    }
    // A foreign pass may do anything between its first accesses and its last.
    let only_transfers = graph.passes()[pass.index()].kind != PassKind::Foreign
        && (Accesses::TRANSFER_READ | Accesses::TRANSFER_WRITE)
            .contains(plan.uses[index].scope.access);
    !only_transfers && object.image_usage.intersects(VIEWED)
}

/// An image that is seen in several formats has usages that not all of them support.
pub(crate) fn usage_as(gpu: &Gpu, resource: &Resource, format: Format) -> ImageUsage {
    use vk::FormatFeatureFlags as Feature;
    if !resource.image_flags.intersects(ImageFlags::MUTABLE_FORMAT | ImageFlags::EXTENDED_USAGE) {
        return resource.image_usage;
    }
    let features = gpu.format_features(format.to_vk());
    let attachment = Feature::COLOR_ATTACHMENT | Feature::DEPTH_STENCIL_ATTACHMENT;
    let needs = [
        (ImageUsage::SAMPLED, Feature::SAMPLED_IMAGE),
        (ImageUsage::STORAGE, Feature::STORAGE_IMAGE),
        (ImageUsage::COLOR_ATTACHMENT, Feature::COLOR_ATTACHMENT),
        (ImageUsage::DEPTH_STENCIL_ATTACHMENT, Feature::DEPTH_STENCIL_ATTACHMENT),
        (ImageUsage::INPUT_ATTACHMENT | ImageUsage::TRANSIENT_ATTACHMENT, attachment),
        (ImageUsage::ATTACHMENT_FEEDBACK_LOOP_EXT, attachment),
        (ImageUsage::VIDEO_DECODE_DST_KHR, Feature::VIDEO_DECODE_OUTPUT_KHR),
        (ImageUsage::VIDEO_DECODE_DPB_KHR, Feature::VIDEO_DECODE_DPB_KHR),
        (ImageUsage::VIDEO_ENCODE_SRC_KHR, Feature::VIDEO_ENCODE_INPUT_KHR),
        (ImageUsage::VIDEO_ENCODE_DPB_KHR, Feature::VIDEO_ENCODE_DPB_KHR),
        (
            ImageUsage::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR,
            Feature::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR,
        ),
        (ImageUsage::FRAGMENT_DENSITY_MAP_EXT, Feature::FRAGMENT_DENSITY_MAP_EXT),
    ];
    resource.image_usage
        - needs.iter().filter(|need| !features.intersects(need.1)).map(|need| need.0).collect()
}
