//! Checks the stages, accesses, layouts and queue families that a plan names against the device:
//! the valid usage of barriers, beyond what the compiler covers for every device.

use ash::vk;
use framewright_core::plan::Barrier;
use framewright_core::*;

use crate::gpu::Gpu;

pub(super) fn check(gpu: &Gpu, graph: &Graph, plan: &Plan) -> Result<(), GraphError> {
    // Barriers repeat what uses name, but a use's error can say which pass is at fault.
    for pass in plan.live() {
        for index in graph.uses_of(pass) {
            let (declared, filled) = (&graph.uses()[index], &plan.uses[index]);
            let resource = graph.resource(declared.resource);
            let mut checked = check_own_state(gpu, resource, filled.scope, filled.layout);
            if let Some((scope, layout)) = graph.state_left_by(declared) {
                checked = checked.and(check_own_state(gpu, resource, scope, layout));
            }
            checked.map_err(|problem| {
                graph.error(Some(pass), Some(declared.resource), None, problem)
            })?;
        }
    }
    for barrier in &plan.barriers {
        check_barrier(gpu, graph, barrier)
            .map_err(|problem| graph.error(None, barrier.resource, None, problem))?;
    }
    // The barriers of a later frame start from these, and that frame could do nothing about them.
    for last in &plan.final_states {
        let resource = graph.resource(last.resource);
        if resource.life != Life::Imported && last.state.foreign_family == State::NO_FAMILY {
            check_own_state(gpu, resource, last.state.scope, last.state.layout)
                .and(check_host_layout(resource, last.state.scope, last.state.layout))
                .map_err(|problem| graph.error(None, Some(last.resource), None, problem))?;
        }
    }
    Ok(())
}

fn beyond_device(why: String) -> Result<(), Problem> {
    Err(Problem::BeyondDevice { why })
}

/// A state on one of the runtime's queues.
#[inline]
fn check_own_state(
    gpu: &Gpu,
    resource: &Resource,
    scope: Scope,
    layout: Layout,
) -> Result<(), Problem> {
    check_scope(gpu, scope)?;
    check_queue(gpu, scope.stages)?;
    let without_queries = Stages::RAY_TRACING_SHADER_KHR
        | Stages::ACCELERATION_STRUCTURE_BUILD_KHR
        | Stages::ACCELERATION_STRUCTURE_COPY_KHR
        | Stages::ALL_COMMANDS;
    let traces = scope.access.contains(Accesses::ACCELERATION_STRUCTURE_READ_KHR);
    if traces && !gpu.support.ray_query && !without_queries.contains(scope.stages) {
        let stages = scope.stages - without_queries;
        return beyond_device(format!(
            "tracing rays in {stages} without the `rayQuery` feature; enable that"
        ));
    }
    check_layout(gpu, resource, layout)
}

#[inline]
fn check_scope(gpu: &Gpu, scope: Scope) -> Result<(), Problem> {
    let (stages, accesses) =
        (scope.stages - gpu.support.stages, scope.access - gpu.support.accesses);
    if !stages.is_empty() {
        beyond_device(format!(
            "the {stages} stage; enable its extension and feature, or name another stage"
        ))
    } else if !accesses.is_empty() {
        beyond_device(format!("{accesses} access; enable its extension, or name another access"))
    } else {
        Ok(())
    }
}

/// The compiler leaves to the graphics queue whatever the other two may lack.
#[inline]
fn check_queue(gpu: &Gpu, stages: Stages) -> Result<(), Problem> {
    let lacking = stages - gpu.limits.graphics_stages;
    if lacking.is_empty() {
        return Ok(());
    }
    beyond_device(format!(
        "{lacking} on the frame's queues; import the resource `owned_by` the family that runs that"
    ))
}

#[inline]
fn check_layout(gpu: &Gpu, resource: &Resource, layout: Layout) -> Result<(), Problem> {
    if !resource.is_image() || (Layout::UNDEFINED..=Layout::PREINITIALIZED).contains(&layout) {
        return Ok(());
    }
    if matches!(layout, Layout::PRESENT_SRC_KHR | Layout::SHARED_PRESENT_KHR)
        && resource.life != Life::Imported
    {
        let why = "only a swapchain's image can be presented; draw to that, or copy this one to it";
        return Err(Problem::BadState { why });
    }
    // Vulkan 1.4 has this one without the extension.
    let is_core = layout == Layout::RENDERING_LOCAL_READ && gpu.features.local_read;
    if is_core || gpu.support.provides(layout.extensions()) {
        return Ok(());
    }
    beyond_device(format!(
        "the {layout} layout; enable {}, or name another layout",
        layout.extensions()[0]
    ))
}

/// VkImageMemoryBarrier2-srcStageMask-03855.
fn check_host_layout(resource: &Resource, scope: Scope, layout: Layout) -> Result<(), Problem> {
    let for_host = matches!(
        layout,
        Layout::GENERAL | Layout::UNDEFINED | Layout::PREINITIALIZED | Layout::ZERO_INITIALIZED_EXT
    );
    if resource.is_image() && scope.stages.contains(Stages::HOST) && !for_host {
        return Err(Problem::BadState {
            why: "the host reaches an image only in the GENERAL layout; name that",
        });
    }
    Ok(())
}

#[inline]
fn check_barrier(gpu: &Gpu, graph: &Graph, barrier: &Barrier) -> Result<(), Problem> {
    for (side, scope) in [barrier.source, barrier.destination].into_iter().enumerate() {
        check_scope(gpu, scope)?;
        // Another family's side of an ownership transfer is ignored.
        if barrier.families.is_none_or(|families| gpu.runs_on(families[side])) {
            check_queue(gpu, scope.stages)?;
        }
    }
    if let Some(families) = barrier.families {
        for family in families {
            check_family(gpu, family)?;
        }
        if (barrier.source.stages | barrier.destination.stages).contains(Stages::HOST) {
            let why =
                "the host is in no queue family; give a state the HOST stage or an owner, not both";
            return Err(Problem::BadState { why });
        }
    }
    let (Some(id), Some(Part::Texels { .. })) = (barrier.resource, &barrier.part) else {
        return Ok(());
    };
    let ([old, new], image) = (barrier.layouts, graph.resource(id));
    check_layout(gpu, image, old)?;
    check_layout(gpu, image, new)?;
    if old == Layout::ZERO_INITIALIZED_EXT
        && barrier.part.as_ref().map(Part::span) != Some(Part::whole(image).span())
    {
        let why = "an image leaves the ZERO_INITIALIZED layout all at once; let its first use \
                   take all of it";
        return Err(Problem::BadState { why });
    }
    if old == new { Ok(()) } else { check_host_layout(image, barrier.source, old) }
}

fn check_family(gpu: &Gpu, family: u32) -> Result<(), Problem> {
    match family {
        vk::QUEUE_FAMILY_IGNORED | vk::QUEUE_FAMILY_EXTERNAL => Ok(()),
        vk::QUEUE_FAMILY_FOREIGN_EXT if gpu.support.provides(&["VK_EXT_queue_family_foreign"]) => {
            Ok(())
        }
        vk::QUEUE_FAMILY_FOREIGN_EXT => {
            beyond_device("QUEUE_FAMILY_FOREIGN; enable VK_EXT_queue_family_foreign".into())
        }
        _ if family < gpu.limits.families => Ok(()),
        _ => beyond_device(format!(
            "queue family {family}; it has {}, counted from 0",
            gpu.limits.families
        )),
    }
}
