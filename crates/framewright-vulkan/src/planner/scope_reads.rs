//! Checks feedback loops, shading rates and density maps against the device's features and limits.

use ash::vk;
use framewright_core::plan::Rendering;
use framewright_core::*;

use crate::convert::ToVulkan;
use crate::gpu::Gpu;

/// What the device lacks for this usage, if it is one of the three and it lacks something.
pub(super) fn missing_feature(gpu: &Gpu, usage: ImageUsage) -> Option<&'static str> {
    let features = &gpu.support.scopes;
    if usage.contains(ImageUsage::ATTACHMENT_FEEDBACK_LOOP_EXT) && !features.feedback_loops {
        Some("`attachmentFeedbackLoopLayout` of VK_EXT_attachment_feedback_loop_layout")
    } else if usage.contains(ImageUsage::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR)
        && !features.shading_rate
    {
        Some("`attachmentFragmentShadingRate` of VK_KHR_fragment_shading_rate")
    } else if usage.contains(ImageUsage::FRAGMENT_DENSITY_MAP_EXT) && !features.density_map {
        Some("`fragmentDensityMap` and `fragmentDensityMapDynamic` of VK_EXT_fragment_density_map")
    } else {
        None
    }
}

pub(super) fn check(gpu: &Gpu, graph: &Graph, plan: &Plan) -> Result<(), GraphError> {
    for step in &plan.steps {
        let Some(rendering) = &step.rendering else { continue };
        // All passes of a scope have the same map, and one with a feedback loop is alone.
        let pass = step.passes[0];
        for index in graph.uses_of(pass) {
            let declared = &graph.uses()[index];
            let usage = match declared.role {
                Role::Feedback => ImageUsage::ATTACHMENT_FEEDBACK_LOOP_EXT,
                Role::ShadingRate => ImageUsage::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR,
                Role::DensityMap => ImageUsage::FRAGMENT_DENSITY_MAP_EXT,
                _ => continue,
            };
            let (mips, layers) = plan.uses[index].part.mips_and_layers();
            let checked = if let Some(feature) = missing_feature(gpu, usage) {
                beyond_device(format!("{:?} access without {feature}; enable that", declared.role))
            } else if let Some(texel_size) = declared.texel_size() {
                check_shading_rate(gpu, texel_size, layers.len())
            } else if declared.role == Role::DensityMap {
                let map = graph.resource(declared.resource).extent.mip(mips.start);
                check_density_map(gpu, map, rendering)
                    .and_then(|()| check_subsampled(gpu, graph, &step.passes))
            } else {
                Ok(())
            };
            checked.map_err(|problem| {
                graph.error(Some(pass), Some(declared.resource), None, problem)
            })?;
        }
    }
    Ok(())
}

fn beyond_device(why: String) -> Result<(), Problem> {
    Err(Problem::BeyondDevice { why })
}

/// The device must have the extension of `T`.
fn properties_of<T: vk::ExtendsPhysicalDeviceProperties2 + Default>(gpu: &Gpu) -> T {
    let mut wanted = T::default();
    let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut wanted);
    // SAFETY: the physical device is valid, and knows the structure.
    unsafe { gpu.instance.get_physical_device_properties2(gpu.physical_device, &mut all) };
    wanted
}

/// The valid usage of `VkRenderingFragmentShadingRateAttachmentInfoKHR`.
fn check_shading_rate(gpu: &Gpu, [width, height]: [u32; 2], layers: usize) -> Result<(), Problem> {
    let limits: vk::PhysicalDeviceFragmentShadingRatePropertiesKHR = properties_of(gpu);
    let least = limits.min_fragment_shading_rate_attachment_texel_size;
    let most = limits.max_fragment_shading_rate_attachment_texel_size;
    let ratio = limits.max_fragment_shading_rate_attachment_texel_size_aspect_ratio;
    if !(least.width..=most.width).contains(&width)
        || !(least.height..=most.height).contains(&height)
        || width.max(height) / width.min(height) > ratio
    {
        beyond_device(format!(
            "a shading-rate texel of {width}x{height} pixels; choose from {}x{} to {}x{}, with \
             sides in a ratio of at most {ratio}",
            least.width, least.height, most.width, most.height
        ))
    } else if layers > 1 && limits.layered_shading_rate_attachments == vk::FALSE {
        beyond_device("a shading rate with several layers; pick one".into())
    } else {
        Ok(())
    }
}

/// VUID-VkRenderingInfo-pNext-06112 and -06114, for any area within the attachments.
fn check_density_map(gpu: &Gpu, map: Extent, rendering: &Rendering) -> Result<(), Problem> {
    if rendering.extent.width == 0 {
        return Err(Problem::BadAttachment {
            why: "a pass with a density map needs an attachment",
        });
    }
    let limits: vk::PhysicalDeviceFragmentDensityMapPropertiesEXT = properties_of(gpu);
    let texel = Extent::from_vk(limits.max_fragment_density_texel_size.into()).mip(0);
    let needed = Extent::new(
        rendering.extent.width.div_ceil(texel.width),
        rendering.extent.height.div_ceil(texel.height),
    );
    if map.width < needed.width || map.height < needed.height {
        return Err(Problem::MapTooSmall { this: map, needed });
    }
    Ok(())
}

/// VUID-VkRenderingInfo-imageView-06107.
fn check_subsampled(gpu: &Gpu, graph: &Graph, passes: &[PassId]) -> Result<(), Problem> {
    let mut uses = passes.iter().flat_map(|&pass| &graph.uses()[graph.uses_of(pass)]);
    let plain = uses.find(|used| {
        used.role.is_attachment()
            && !graph.resource(used.resource).image_flags.contains(ImageFlags::SUBSAMPLED_EXT)
    });
    match plain {
        Some(plain) if !gpu.support.scopes.density_map_on_any_image => beyond_device(format!(
            "a density map over {:?} without `fragmentDensityMapNonSubsampledImages`; enable \
             that, or give the attachment the SUBSAMPLED flag",
            graph.resource_name(plain.resource)
        )),
        _ => Ok(()),
    }
}
