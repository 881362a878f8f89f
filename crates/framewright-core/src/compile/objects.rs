//! Infers each object's usage from the live passes, and asks the device what memory it needs.

use super::order::Order;
use super::touches::Touches;
use super::validate::at_most;
use crate::plan::{Plan, ResourcePlan, UsePlan};
use crate::*;

/// Usage and create flags of either kind of object.
#[derive(Clone, Copy, Default)]
pub(crate) struct Usage {
    pub image: ImageUsage,
    flags: ImageFlags,
    pub buffer: BufferUsage,
}

pub(super) fn describe(
    graph: &Graph,
    plan: &mut Plan,
    touches: &Touches,
    order: &Order,
    device: &mut impl Device,
) -> Result<(), GraphError> {
    let declared = |(&object, id)| ResourcePlan {
        object,
        steps: touches.steps_of(id),
        needs: None,
        placement: None,
    };
    let mut resources: Vec<_> =
        graph.resources().iter().zip(graph.resource_ids()).map(declared).collect();
    for id in plan.steps.iter().take_while(|_| plan.options.poison).filter_map(|step| step.poisons)
    {
        let object = &mut resources[id.index()].object;
        (object.image_usage, object.buffer_usage) = match object.is_image() {
            true => (object.image_usage | ImageUsage::TRANSFER_DST, BufferUsage::empty()),
            false => (ImageUsage::empty(), object.buffer_usage | BufferUsage::TRANSFER_DST),
        };
    }
    for pass in plan.live() {
        for index in graph.uses_of(pass) {
            let (declared, filled) = (&graph.uses()[index], &plan.uses[index]);
            let object = &mut resources[declared.resource.index()].object;
            let mut added = add_usage(object, usage_of(graph, declared, filled));
            // A transfer goes through no view.
            if filled.view_format != object.format && declared.role != Role::Transfer {
                added = added.and(add_view_format(
                    object,
                    graph.resource(declared.resource),
                    filled.view_format,
                ));
            }
            added.map_err(|missing| {
                let needed_by = format!("{:?} access", declared.role);
                graph.error(
                    Some(pass),
                    Some(declared.resource),
                    None,
                    Problem::MissingUsage { missing, needed_by },
                )
            })?;
        }
    }
    plan.resources = resources;
    for exit in &graph.structure.exits {
        let object = &mut plan.resources[exit.resource.index()].object;
        // What follows an import is the engine's affair, but the transition to its layout is not.
        let access = if object.pre_exists() { Accesses::empty() } else { exit.state.scope.access };
        let usage = implied_usage(object, access, exit.state.layout);
        add_usage(object, usage).map_err(|missing| {
            graph.error(
                None,
                Some(exit.resource),
                None,
                Problem::MissingUsage { missing, needed_by: "its exit state".into() },
            )
        })?;
    }

    add_needs(graph, plan, order, device).map_err(|(id, problem)| {
        let uses_it = |&pass: &PassId| {
            graph.uses()[graph.uses_of(pass)].iter().any(|used| used.resource == id)
        };
        graph.error(plan.order().find(uses_it), Some(id), None, problem)
    })
}

/// Completes the objects that the frame has to create, and asks the device about them.
fn add_needs(
    graph: &Graph,
    plan: &mut Plan,
    order: &Order,
    device: &mut impl Device,
) -> Result<(), (ResourceId, Problem)> {
    let confined = if plan.abilities.lazy_memory { confined(graph, plan) } else { Vec::new() };
    let several_families = plan.abilities.has_several_families();
    let largest = limits::BYTES.min(plan.abilities.max_block_bytes);
    let attachment = ImageUsage::COLOR_ATTACHMENT
        | ImageUsage::DEPTH_STENCIL_ATTACHMENT
        | ImageUsage::INPUT_ATTACHMENT;
    for (id, resource) in graph.resource_ids().zip(&mut plan.resources) {
        let object = &mut resource.object;
        // No pass needs to write an empty export, but the engine can still take it.
        let is_empty_export = object.life == Life::Exported && Part::whole(object).is_empty();
        if is_empty_export {
            object.buffer_usage |= BufferUsage::TRANSFER_DST;
        } else if object.pre_exists() || resource.steps.is_none() {
            continue;
        }
        object.traits.concurrent =
            several_families && (object.traits.concurrent || order.read_at_once[id.index()]);
        object.traits.lazy =
            confined.get(id.index()) == Some(&true) && attachment.contains(object.image_usage);
        object.image_usage.set(ImageUsage::TRANSIENT_ATTACHMENT, object.traits.lazy);
        if object.image_usage.is_empty() && object.buffer_usage.is_empty() {
            return Err((
                id,
                Problem::BadDescription {
                    why: "no usage can be inferred from raw accesses; give it one",
                },
            ));
        }
        let needs =
            device.memory_needs(id, object).map_err(|why| (id, Problem::Unsupported { why }))?;
        at_most("bytes in one allocation", needs.size, largest).map_err(|problem| (id, problem))?;
        resource.needs = Some(needs);
    }
    Ok(())
}

/// By resource: it is a transient that one step attaches and drops.
fn confined(graph: &Graph, plan: &Plan) -> Vec<bool> {
    let in_one_step = |resource: &ResourcePlan| {
        resource.object.life == Life::Transient
            && resource.steps.as_ref().is_some_and(|steps| steps.len() == 1)
    };
    let mut confined: Vec<_> = plan.resources.iter().map(in_one_step).collect();
    for index in plan.order().flat_map(|pass| graph.uses_of(pass)) {
        let Use { resource, role, .. } = graph.uses()[index];
        confined[resource.index()] &=
            matches!(role, Role::Color | Role::Depth) || plan.uses[index].local;
    }
    confined
}

#[inline]
fn usage_of(graph: &Graph, declared: &Use, filled: &UsePlan) -> Usage {
    let resource = graph.resource(declared.resource);
    let mut usage = match declared.role {
        Role::Raw => raw_usage(graph, declared),
        role if !resource.is_image() => Usage {
            buffer: role.buffer_usage(declared.effect).unwrap_or_default(),
            ..Usage::default()
        },
        _ if filled.local => Usage { image: ImageUsage::INPUT_ATTACHMENT, ..Usage::default() },
        Role::Resolve => {
            Usage { image: ImageUsage::attachment(resource.aspects()), ..Usage::default() }
        }
        role => {
            Usage { image: role.image_usage(filled.effect).unwrap_or_default(), ..Usage::default() }
        }
    };
    if filled.layout == Layout::DEPTH_STENCIL_READ_ONLY_OPTIMAL {
        usage.image |= ImageUsage::DEPTH_STENCIL_ATTACHMENT;
    }
    usage.flags.set(ImageFlags::CUBE_COMPATIBLE, declared.view_kind == ViewKind::Cube);
    usage
}

/// The usage that a raw use calls for by its first accesses and its two layouts.
#[cold]
pub(crate) fn raw_usage(graph: &Graph, declared: &Use) -> Usage {
    let (resource, raw) =
        (graph.resource(declared.resource), graph.structure.raw[declared.link as usize]);
    let mut usage = implied_usage(resource, raw.enters.access, raw.enters_in);
    let with_first = Resource { image_usage: resource.image_usage | usage.image, ..*resource };
    usage.image |= implied_usage(&with_first, Accesses::empty(), raw.leaves_in).image;
    usage
}

/// The usage that some accesses in some layout call for.
#[cold]
pub(crate) fn implied_usage(resource: &Resource, access: Accesses, layout: Layout) -> Usage {
    if !resource.is_image() {
        return Usage { buffer: access.buffer_usage(), ..Usage::default() };
    }
    let by_access = access.image_usage(resource.aspects());
    let by_layout =
        layout.usage(resource.aspects(), resource.image_usage | by_access).unwrap_or_default();
    Usage { image: by_access | by_layout, ..Usage::default() }
}

/// Lets an image be seen in `view`, another format than its own. Names what an existing one lacks.
#[cold]
fn add_view_format(object: &mut Resource, declared: &Resource, view: Format) -> Result<(), String> {
    if object.pre_exists() {
        require_usage(object, Usage { flags: ImageFlags::MUTABLE_FORMAT, ..Usage::default() })?;
        let listed = object.view_formats.allow(object.format, view);
        return if listed { Ok(()) } else { Err(format!("{view} among its view formats")) };
    }
    object.image_flags |= ImageFlags::MUTABLE_FORMAT | ImageFlags::EXTENDED_USAGE;
    // Later frames may see an export in any format. So may the engine, if it set the flag itself.
    let seen_elsewhere =
        object.life == Life::Exported || declared.image_flags.contains(ImageFlags::MUTABLE_FORMAT);
    if !seen_elsewhere || declared.view_formats != ViewFormats::ANY {
        object.view_formats = object.view_formats.with(object.format, view);
    }
    Ok(())
}

/// Adds to an object that is yet to be created. Names what an existing one lacks.
#[inline]
fn add_usage(object: &mut Resource, usage: Usage) -> Result<(), String> {
    if object.pre_exists() {
        return require_usage(object, usage);
    }
    object.image_usage |= usage.image;
    object.image_flags |= usage.flags;
    object.buffer_usage |= usage.buffer;
    Ok(())
}

#[cold]
fn require_usage(object: &Resource, usage: Usage) -> Result<(), String> {
    match (
        usage.image - object.image_usage,
        usage.flags - object.image_flags,
        usage.buffer - object.buffer_usage,
    ) {
        (missing, ..) if !missing.is_empty() => Err(format!("{missing} usage")),
        (_, missing, _) if !missing.is_empty() => Err(format!("the {missing} flag")),
        (.., missing) if !missing.is_empty() => Err(format!("{missing} usage")),
        _ => Ok(()),
    }
}
