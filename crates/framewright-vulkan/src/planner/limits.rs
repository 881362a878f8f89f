//! Checks a plan's views, transfers and rendering scopes against what the compiler does not know of
//! the device.

use ash::vk;
use framewright_core::plan::{AttachmentPlan, Rendering};
use framewright_core::*;

use crate::convert::ToVulkan;
use crate::gpu::Gpu;
use crate::view_usage::{VIEWED, has_view, usage_as};

pub(super) fn check(gpu: &Gpu, graph: &Graph, plan: &Plan) -> Result<(), GraphError> {
    // Any other image was created for all that its uses do, in the only format that they see.
    let special =
        ImageFlags::MUTABLE_FORMAT | ImageFlags::EXTENDED_USAGE | ImageFlags::CUBE_COMPATIBLE;
    if plan.resources.iter().any(|resource| resource.object.image_flags.intersects(special)) {
        for pass in plan.live() {
            for index in graph.uses_of(pass) {
                let id = graph.uses()[index].resource;
                if plan.resources[id.index()].object.image_flags.intersects(special) {
                    check_use(gpu, graph, plan, pass, index).map_err(|why| {
                        graph.error(Some(pass), Some(id), None, Problem::BeyondDevice { why })
                    })?;
                }
            }
        }
    }
    check_transfers(gpu, graph, plan)?;
    for step in &plan.steps {
        let (Some(rendering), Some(&last)) = (&step.rendering, step.passes.last()) else {
            continue;
        };
        let refusal =
            |resource, why| graph.error(Some(last), resource, None, Problem::BeyondDevice { why });
        check_layers(gpu, &graph.passes()[last.index()], rendering)
            .map_err(|why| refusal(None, why))?;
        let resolved = |attachment: Option<AttachmentPlan>| attachment?.resolve;
        if let Some(target) = resolved(rendering.depth).or(resolved(rendering.stencil)) {
            let target = &graph.uses()[target.index()];
            check_depth_resolve(gpu, rendering, target.resolve_mode)
                .map_err(|why| refusal(Some(target.resource), why))?;
        }
    }
    Ok(())
}

/// Copies and clears need features of the format that blits don't, so an image's usage does not
/// vouch for them. An import's features depend on its tiling, which only the engine knows.
fn check_transfers(gpu: &Gpu, graph: &Graph, plan: &Plan) -> Result<(), GraphError> {
    use vk::FormatFeatureFlags as Feature;
    let check = |pass, id, needed| {
        let resource = graph.resource(id);
        let is_own_image = resource.is_image() && resource.life != Life::Imported;
        if is_own_image && !gpu.format_features(resource.format.to_vk()).contains(needed) {
            let why = format!(
                "copying or clearing {} images; create it in another format",
                resource.format
            );
            return Err(graph.error(pass, Some(id), None, Problem::BeyondDevice { why }));
        }
        Ok(())
    };
    for pass in plan.live() {
        for index in graph.uses_of(pass) {
            let filled = &plan.uses[index];
            if filled.scope.stages == Stages::COPY || filled.scope.stages == Stages::CLEAR {
                let needed = if filled.effect == Effect::Read {
                    Feature::TRANSFER_SRC
                } else {
                    Feature::TRANSFER_DST
                };
                check(Some(pass), graph.uses()[index].resource, needed)?;
            }
        }
    }
    for id in plan.steps.iter().filter_map(|step| step.poisons) {
        check(None, id, Feature::TRANSFER_DST)?;
    }
    Ok(())
}

fn check_use(
    gpu: &Gpu,
    graph: &Graph,
    plan: &Plan,
    pass: PassId,
    index: usize,
) -> Result<(), String> {
    let (Use { resource, role, view_kind, .. }, filled) = (graph.uses()[index], &plan.uses[index]);
    let (image, format) = (&plan.resources[resource.index()].object, filled.view_format);
    if !has_view(graph, plan, pass, index) {
        return Ok(());
    }
    if view_kind == ViewKind::Cube
        && filled.part.mips_and_layers().1.len() > 6
        && !gpu.support.cube_arrays
    {
        return Err(
            "an array of cubes without the `imageCubeArray` feature; enable that, or take six \
             layers"
                .into(),
        );
    }
    if !gpu.support.provides(format.extensions()) {
        return Err(format!(
            "a {format} view without {}; enable that, or choose another format",
            format.extensions()[0]
        ));
    }
    let needed = match role {
        _ if filled.local => ImageUsage::INPUT_ATTACHMENT,
        Role::Sampled | Role::PixelRead | Role::Feedback => ImageUsage::SAMPLED,
        Role::ShadingRate => ImageUsage::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR,
        Role::DensityMap => ImageUsage::FRAGMENT_DENSITY_MAP_EXT,
        Role::Storage => ImageUsage::STORAGE,
        Role::Raw => VIEWED,
        _ => ImageUsage::COLOR_ATTACHMENT | ImageUsage::DEPTH_STENCIL_ATTACHMENT,
    };
    if !usage_as(gpu, image, format).intersects(needed) {
        return Err(format!(
            "{role:?} access through a {format} view; see the image in another format"
        ));
    }
    Ok(())
}

fn check_layers(gpu: &Gpu, pass: &Pass, rendering: &Rendering) -> Result<(), String> {
    if pass.multiview && !gpu.support.multiview {
        Err("multiview without the `multiview` feature; enable that, or render each layer by \
             itself"
            .into())
    } else if pass.multiview && rendering.layers > gpu.limits.views {
        Err(format!("{} views; its most is {}", rendering.layers, gpu.limits.views))
    } else if rendering.layers > gpu.limits.rendered_layers {
        Err(format!(
            "rendering to {} layers; its most is {}",
            rendering.layers, gpu.limits.rendered_layers
        ))
    } else {
        Ok(())
    }
}

fn check_depth_resolve(gpu: &Gpu, rendering: &Rendering, mode: ResolveMode) -> Result<(), String> {
    let is_supported = match mode {
        ResolveMode::Usual => true,
        ResolveMode::Min => gpu.limits.depth_resolves.contains(vk::ResolveModeFlags::MIN),
        ResolveMode::Max => gpu.limits.depth_resolves.contains(vk::ResolveModeFlags::MAX),
    };
    if !is_supported {
        return Err(format!("a depth resolve to the {mode:?} sample; use `ResolveMode::Usual`"));
    }
    // VkRenderingInfo-pDepthAttachment-06104.
    if let (Some(depth), Some(stencil)) = (rendering.depth, rendering.stencil)
        && depth.resolve.is_some() != stencil.resolve.is_some()
        && !gpu.limits.resolves_one_aspect
    {
        return Err("resolving one of depth and stencil while both are attached \
             (`independentResolveNone`); resolve both, or attach only the one"
            .into());
    }
    Ok(())
}
