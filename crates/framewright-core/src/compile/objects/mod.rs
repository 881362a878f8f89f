//! Describes the image or buffer behind each resource.
//!
//! **Problem.** An object that the frame creates needs usage, flags and sharing, and the heap needs
//! its size. One that exists already must have been created with what the frame asks of it.
//!
//! **Method.** Adds up what the live uses and the exit states call for, so that a culled pass
//! shapes nothing, and then asks the device about each description.
//!
//! **Invariants.** An object that exists before the frame is described just as it was declared. Any
//! other that a step touches has some usage and its memory needs.

mod usage;

pub(crate) use usage::Usage;

use super::Input;
use super::resolve::{Uses, at_most};
use super::steps::Steps;
use crate::{Accesses, BufferUsage, Device, Format, Graph, GraphError, ImageFlags, ImageUsage};
use crate::{Layout, Life, MemoryNeeds, PassId, Problem, Resource, ResourceId, Role};
use crate::{ViewFormats, limits};

#[derive(Clone, Copy)]
pub(super) struct Object {
    /// With its inferred usage, flags and sharing.
    pub description: Resource,
    /// `None` unless the frame has to create it. `lend` adds those of histories.
    pub needs: Option<MemoryNeeds>,
}

/// By resource.
pub(super) type Objects = [Object];

impl Object {
    /// The bytes that it takes in the heap, unless it lies outside it or in lazy memory.
    #[inline]
    pub fn heap_bytes(&self) -> Option<u64> {
        let in_heap = self.description.life == Life::Transient && !self.description.traits.lazy;
        self.needs.filter(|_| in_heap).map(|needs| needs.size)
    }
}

pub(super) fn describe_objects<'a>(
    input: Input<'a>,
    uses: &Uses<'_>,
    steps: &Steps,
    device: &mut impl Device,
) -> Result<&'a mut Objects, GraphError> {
    let graph = input.graph;
    // Filling first is faster than putting each object together, which goes over the stack.
    let blank = Object { description: Resource::buffer(0), needs: None };
    let objects = input.scratch.filled(graph.resources().len(), blank);
    for (object, declared) in objects.iter_mut().zip(graph.resources()) {
        object.description = *declared;
    }
    add_usage(graph, uses, steps, objects)?;

    let is_confined = find_confined(input, uses, steps);
    let has_several_families = input.abilities.has_several_families();
    for (id, object) in graph.resource_ids().zip(&mut *objects) {
        let description = &mut object.description;
        let is_untouched = steps.sequence.lifetimes[id].is_none();
        if description.life == Life::Exported && !description.is_image() && is_untouched {
            // No pass needs to run for an empty list, but the engine can still take its buffer.
            description.buffer_usage |= BufferUsage::TRANSFER_DST;
        } else if description.pre_exists() || is_untouched {
            continue;
        }
        // Queues of different families can read an exclusive object only in turns.
        description.traits.concurrent =
            has_several_families && (description.traits.concurrent || steps.is_read_at_once[id]);
        // Lazy memory allows no other usage (VUID-VkImageCreateInfo-usage-00963).
        let attachments = ImageUsage::COLOR_ATTACHMENT
            | ImageUsage::DEPTH_STENCIL_ATTACHMENT
            | ImageUsage::INPUT_ATTACHMENT;
        // The engine's structures may have to agree with the usage, and can't foresee this one.
        description.traits.lazy = is_confined[id]
            && attachments.contains(description.image_usage)
            && description.extension == 0;
        description.image_usage.set(ImageUsage::TRANSIENT_ATTACHMENT, description.traits.lazy);
        let needs = ask(input, device, id, description).map_err(|problem| {
            let uses_it = |&pass: &PassId| uses.of(pass).any(|(_, used)| used.resource == id);
            graph.error(steps.passes.iter().copied().find(uses_it), Some(id), None, problem)
        })?;
        object.needs = Some(needs);
    }
    if cfg!(debug_assertions) {
        check_invariants(graph, steps, objects);
    }
    Ok(objects)
}

fn add_usage(
    graph: &Graph,
    uses: &Uses<'_>,
    steps: &Steps,
    objects: &mut Objects,
) -> Result<(), GraphError> {
    for id in steps.sequence.steps.iter().filter_map(|step| step.poisons) {
        let object = &mut objects[id].description;
        Usage::of_accesses(object, Accesses::TRANSFER_WRITE, Layout::GENERAL).add_to(object);
    }
    for &pass in steps.passes {
        for (id, used) in uses.of(pass) {
            let mut usage = Usage::of_use(graph, &graph.uses()[id], used.part.aspects());
            let in_step = steps.merging.in_step(id, used);
            if in_step.is_local {
                usage.image = ImageUsage::INPUT_ATTACHMENT;
            }
            if in_step.layout == Layout::DEPTH_STENCIL_READ_ONLY_OPTIMAL {
                usage.image |= ImageUsage::DEPTH_STENCIL_ATTACHMENT;
            }
            let object = &mut objects[used.resource].description;
            let complain = |missing| {
                let needed_by = format!("{:?} access", used.role);
                let problem = missing_usage(graph.resource(used.resource), missing, needed_by);
                graph.error(Some(pass), Some(used.resource), None, problem)
            };
            usage.require_of(object).map_err(complain)?;
            // A transfer goes through no view.
            if used.view_format != object.format && used.role != Role::Transfer {
                let declared = graph.resource(used.resource);
                add_view_format(object, declared, used.view_format).map_err(complain)?;
            }
        }
    }
    for exit in &graph.structure.exits {
        let object = &mut objects[exit.resource].description;
        // What follows an import is the engine's affair, but the transition to its layout is not.
        let access = if object.pre_exists() { Accesses::empty() } else { exit.state.scope.access };
        Usage::of_accesses(object, access, exit.state.layout).require_of(object).map_err(
            |missing| {
                let problem =
                    missing_usage(graph.resource(exit.resource), missing, "its exit state".into());
                graph.error(None, Some(exit.resource), None, problem)
            },
        )?;
    }
    Ok(())
}

/// The mend depends on who creates the object.
#[cold]
fn missing_usage(object: &Resource, missing: String, needed_by: String) -> Problem {
    let mend = if object.traits.host_visible {
        "that of an upload is fixed, so copy it to a transient buffer, and use that"
    } else if object.traits.optional && missing.ends_with("usage") {
        "add that to `SwapchainDesc::usage`"
    } else if object.traits.optional {
        "a swapchain's image has only its own format, so put the other first in \
         `SwapchainDesc::formats`"
    } else {
        "create it with that"
    };
    Problem::MissingUsage { missing, needed_by, mend }
}

/// Lets an image be seen in `view`, another format than its own. Names what an existing one lacks.
#[cold]
fn add_view_format(object: &mut Resource, declared: &Resource, view: Format) -> Result<(), String> {
    if object.pre_exists() {
        Usage { flags: ImageFlags::MUTABLE_FORMAT, ..Usage::default() }.require_of(object)?;
        let is_listed = object.view_formats.allow(object.format, view);
        // A list holds only the image's own compatibility class.
        if !is_listed && !view.is_compatible_with(object.format) {
            return Err("the MUTABLE_FORMAT flag in place of its list of view formats".into());
        }
        return if is_listed { Ok(()) } else { Err(format!("{view} among its view formats")) };
    }
    object.image_flags |= ImageFlags::MUTABLE_FORMAT | ImageFlags::EXTENDED_USAGE;
    // Later frames may see an export in any format. So may the engine, if it set the flag itself.
    let is_seen_elsewhere =
        object.life == Life::Exported || declared.image_flags.contains(ImageFlags::MUTABLE_FORMAT);
    if !view.is_compatible_with(object.format)
        || object.image_flags.contains(ImageFlags::BLOCK_TEXEL_VIEW_COMPATIBLE)
    {
        object.view_formats = ViewFormats::ANY;
    } else if !is_seen_elsewhere || declared.view_formats != ViewFormats::ANY {
        object.view_formats = object.view_formats.with(object.format, view);
    }
    Ok(())
}

/// By resource: it is a transient that one rendering scope attaches and drops, on a device that
/// need not give such an attachment memory.
fn find_confined<'a>(input: Input<'a>, uses: &Uses<'_>, steps: &Steps) -> &'a [bool] {
    let graph = input.graph;
    let is_confined = input.scratch.filled(graph.resources().len(), false);
    if !input.abilities.lazy_memory {
        return is_confined;
    }
    for id in graph.resource_ids().filter(|&id| graph.resource(id).life == Life::Transient) {
        is_confined[id] = steps.sequence.lifetimes[id].is_some_and(|life| life.first == life.last);
    }
    for &pass in steps.passes {
        for (id, used) in uses.of(pass) {
            is_confined[used.resource] &= used.is_drawn_to() || steps.merging.is_local(id);
        }
    }
    is_confined
}

#[inline]
fn ask(
    input: Input<'_>,
    device: &mut impl Device,
    id: ResourceId,
    description: &Resource,
) -> Result<MemoryNeeds, Problem> {
    if description.image_usage.is_empty() && description.buffer_usage.is_empty() {
        let why = "no usage can be inferred from raw accesses; give it one";
        return Err(Problem::BadDescription { why });
    }
    let needs = device.memory_needs(id, description).map_err(|why| Problem::Unsupported { why })?;
    let largest = limits::BYTES.min(input.abilities.max_block_bytes);
    at_most("bytes in one allocation", needs.size, largest)?;
    Ok(needs)
}

fn check_invariants(graph: &Graph, steps: &Steps, objects: &Objects) {
    for (id, Object { description, needs }) in graph.resource_ids().zip(objects) {
        if description.pre_exists() {
            assert!(description == graph.resource(id) && needs.is_none(), "an import is changed");
        } else if steps.sequence.lifetimes[id].is_some() {
            let has_usage =
                !description.image_usage.is_empty() || !description.buffer_usage.is_empty();
            assert!(has_usage && needs.is_some(), "an object can't be created");
        }
    }
}
