//! Checks a plan against the limits of the device that the compiler does not know.

use ash::vk;
use framewright_core::plan::{AttachmentPlan, FinalState};
use framewright_core::*;

use crate::convert::ToVulkan;
use crate::error::Result;
use crate::gpu::Gpu;

pub(super) fn check_plan(gpu: &Gpu, graph: &Graph, plan: &Plan) -> Result<()> {
    let refuse = |pass, resource, why: String| {
        Err(graph.error(Some(pass), resource, None, Problem::BeyondDevice { why }).into())
    };
    let presents = |last: &&FinalState| last.state.layout == Layout::PRESENT_SRC_KHR;
    if let Some(last) =
        plan.final_states.iter().filter(presents).find(|last| graph.resource(last.resource).life != Life::Imported)
    {
        let why = "only a swapchain's image can be presented; draw to that, or copy this one to it";
        return Err(graph.error(None, Some(last.resource), None, Problem::BadState { why }).into());
    }
    if plan.resources.iter().any(|resource| resource.object.image_flags.contains(ImageFlags::MUTABLE_FORMAT)) {
        for (pass, index) in plan.order().flat_map(|pass| graph.uses_of(pass).map(move |index| (pass, index))) {
            let (Use { resource, role, .. }, format) = (graph.uses()[index], plan.uses[index].view_format);
            let needed = match role {
                _ if format == graph.resource(resource).format => continue,
                Role::Sampled | Role::PixelRead => vk::FormatFeatureFlags::SAMPLED_IMAGE,
                Role::Storage => vk::FormatFeatureFlags::STORAGE_IMAGE,
                Role::Color | Role::Resolve => vk::FormatFeatureFlags::COLOR_ATTACHMENT,
                _ => continue,
            };
            if !gpu.format_features(format.to_vk()).contains(needed) {
                return refuse(pass, Some(resource), format!("{role:?} access through a {format} view"));
            }
        }
    }
    for step in &plan.steps {
        let (Some(rendering), Some(&first)) = (&step.rendering, step.passes.first()) else { continue };
        if graph.passes()[first.index()].multiview && rendering.layers > gpu.limits.views {
            return refuse(first, None, format!("{} views; its most is {}", rendering.layers, gpu.limits.views));
        }
        if let Some(AttachmentPlan { resolve: Some(target), .. }) = rendering.depth {
            let Use { resolve_mode, resource, .. } = graph.uses()[target.index()];
            let mode =
                if resolve_mode == ResolveMode::Min { vk::ResolveModeFlags::MIN } else { vk::ResolveModeFlags::MAX };
            if resolve_mode != ResolveMode::Usual && !gpu.limits.depth_resolves.contains(mode) {
                return refuse(
                    step.passes[step.passes.len() - 1],
                    Some(resource),
                    format!("a depth resolve to the {resolve_mode:?} sample"),
                );
            }
        }
    }
    Ok(())
}
