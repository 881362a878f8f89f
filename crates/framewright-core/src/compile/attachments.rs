//! Checks raster passes' attachments, and chooses each rendering scope's load and store ops.

use smallvec::SmallVec;

use super::validate::at_most;
use crate::plan::{AttachmentPlan, Load, PassMapping, Plan, Rendering, Store};
use crate::*;

/// What all attachments of a pass have in common.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Target {
    extent: Extent,
    layers: u32,
    samples: u32,
}

#[inline]
fn shape_of(graph: &Graph, plan: &Plan, index: usize) -> Target {
    let (resource, (mips, layers)) =
        (graph.resource(graph.uses()[index].resource), plan.uses[index].part.mips_and_layers());
    Target { extent: resource.extent.mip(mips.start), layers: layers.len() as u32, samples: resource.samples }
}

#[inline]
fn attached(graph: &Graph, pass: PassId) -> impl Iterator<Item = usize> + Clone {
    let uses = graph.uses_of(pass).zip(&graph.uses()[graph.uses_of(pass)]);
    uses.filter(|pair| pair.1.role.is_attachment()).map(|pair| pair.0)
}

/// Whether two uses see the same subresources through the same format, in whichever aspects.
#[inline]
pub(super) fn same_attachment(graph: &Graph, plan: &Plan, a: usize, b: usize) -> bool {
    graph.uses()[a].resource == graph.uses()[b].resource
        && plan.uses[a].part.mips_and_layers() == plan.uses[b].part.mips_and_layers()
        && plan.uses[a].view_format == plan.uses[b].view_format
}

/// The attachment uses that a resolve reads: one, or two where depth and stencil are apart.
/// The nth resolve from a colour image takes the nth attachment in that image.
pub(super) fn sources_of(graph: &Graph, pass: PassId, resolve: usize) -> impl Iterator<Item = usize> {
    let (uses, source) = (graph.uses(), graph.uses()[resolve].link);
    let nth = (graph.uses_of(pass).start..resolve)
        .filter(|&i| uses[i].role == Role::Resolve && uses[i].link == source)
        .count();
    let candidates =
        attached(graph, pass).filter(move |&i| uses[i].role != Role::Resolve && uses[i].resource.0 == source);
    let taken = move |&(position, index): &(usize, usize)| {
        if uses[index].role == Role::Depth { nth == 0 } else { position == nth }
    };
    candidates.enumerate().filter(taken).map(|pair| pair.1)
}

/// Gives each pass's target.
pub(super) fn check(graph: &Graph, plan: &Plan) -> Result<Vec<Target>, GraphError> {
    let (mut targets, mut shapes) = (vec![Target::default(); graph.passes().len()], Vec::new());
    for pass in graph.pass_ids().filter(|pass| graph.passes()[pass.index()].kind == PassKind::Raster) {
        shapes.clear();
        shapes.extend(attached(graph, pass).map(|index| (index, shape_of(graph, plan, index))));
        let common = shapes.iter().map(|pair| pair.1).reduce(|a, b| Target {
            extent: Extent::new(a.extent.width.min(b.extent.width), a.extent.height.min(b.extent.height)),
            layers: a.layers,
            samples: a.samples.max(b.samples),
        });
        let target = common.unwrap_or(Target { extent: Extent::default(), layers: 1, samples: 1 });
        targets[pass.index()] = target;
        let colors = shapes.iter().filter(|pair| graph.uses()[pair.0].role == Role::Color).count();
        let limit = limits::COLOR_ATTACHMENTS.min(plan.abilities.max_color_attachments as usize);
        at_most("colour attachments", colors as u64, limit as u64)
            .map_err(|p| graph.error(Some(pass), None, None, p))?;
        if target.extent.width == 0 && graph.outside_of(pass).is_none() {
            let why = "a raster pass needs an attachment or a render area";
            return Err(graph.error(Some(pass), None, None, Problem::BadAttachment { why }));
        }
        for &(index, shape) in &shapes {
            check_one(graph, plan, pass, target, index, shape).map_err(|problem| {
                graph.error(
                    Some(pass),
                    Some(graph.uses()[index].resource),
                    Some(plan.uses[index].part.clone()),
                    problem,
                )
            })?;
        }
    }
    Ok(targets)
}

fn check_one(
    graph: &Graph,
    plan: &Plan,
    pass: PassId,
    target: Target,
    index: usize,
    shape: Target,
) -> Result<(), Problem> {
    let (declared, filled) = (&graph.uses()[index], &plan.uses[index]);
    let depths = || attached(graph, pass).filter(|&other| graph.uses()[other].role == Role::Depth);
    let why = if filled.part.mips_and_layers().0.len() > 1 {
        "an attachment is one mip; pick one"
    } else if shape.layers != target.layers {
        "the attachments of a pass must have the same number of layers"
    } else if shape.layers > 32 && graph.passes()[pass.index()].multiview {
        "multiview renders at most 32 layers"
    } else if shape.extent != target.extent && filled.effect != Effect::Read && graph.outside_of(pass).is_none() {
        return Err(Problem::AttachmentSize { this: shape.extent, others: target.extent });
    } else if declared.role == Role::Depth && !depths().all(|other| same_attachment(graph, plan, index, other)) {
        "a pass has one depth and stencil attachment"
    } else if declared.role == Role::Resolve {
        let sources: SmallVec<[_; 2]> = sources_of(graph, pass, index).collect();
        let aspects: Aspects = sources.iter().map(|&source| plan.uses[source].part.aspects()).collect();
        match sources.first() {
            None => "the source of a resolve must be an attachment of the same pass, and is resolved once",
            _ if shape.samples > 1 || target.samples == 1 => "a resolve goes from several samples to one",
            Some(&source) if plan.uses[source].view_format != filled.view_format => "a resolve can't change the format",
            _ if !aspects.contains(filled.part.aspects()) => "the pass resolves an aspect that it does not attach",
            _ if declared.resolve_mode != ResolveMode::Usual && filled.part.aspects() != Aspects::DEPTH => {
                "only depth alone resolves to its least or greatest sample"
            }
            _ => return Ok(()),
        }
    } else if shape.samples != target.samples {
        "the attachments of a pass must have the same number of samples"
    } else {
        return Ok(());
    };
    Err(Problem::BadAttachment { why })
}

/// Checks render areas and clear values, which are no part of a plan and may change between its
/// executions. `largest` is the device's largest render area.
///
/// # Errors
/// If an area is empty or reaches outside its attachments, or a depth is outside 0 to 1.
pub fn check_values(graph: &Graph, plan: &Plan, largest: Extent) -> Result<(), GraphError> {
    for step in plan.steps.iter().take_while(|_| graph.has_values()) {
        let Some(rendering) = &step.rendering else { continue };
        let pass = step.passes[0];
        let depth = rendering.depth.and_then(|depth| Some((depth.first_use, graph.clear_value(depth.first_use)?)));
        if let Some((id, _)) = depth.filter(|(_, value)| !(0.0..=1.0).contains(&value.0[0])) {
            let problem = Problem::BadAttachment { why: "depth must be cleared to a value from 0 to 1" };
            return Err(graph.error(Some(pass), Some(graph.uses()[id.index()].resource), None, problem));
        }
        let Some(Rect { origin, size }) = graph.area_of(pass) else { continue };
        let attachments = if rendering.extent.width == 0 { largest } else { rendering.extent };
        let limits = [attachments.width, attachments.height];
        if (0..2).any(|axis| size[axis] == 0 || origin[axis].saturating_add(size[axis]) > limits[axis]) {
            return Err(graph.error(Some(pass), None, None, Problem::AreaOutOfBounds { attachments }));
        }
    }
    Ok(())
}

pub(super) fn choose_ops(graph: &Graph, plan: &mut Plan, targets: &[Target]) {
    for step in 0..plan.steps.len() {
        let passes = &plan.steps[step].passes[..];
        if passes.first().is_some_and(|pass| graph.passes()[pass.index()].kind == PassKind::Raster) {
            let rendering = rendering_of(graph, plan, passes, targets[passes[0].index()]);
            count_traffic(graph, plan, &rendering);
            let by_region = rendering.mappings.iter().filter(|mapping| mapping.barrier.is_some()).count() as u32;
            plan.stats.barrier_points += by_region;
            plan.stats.barrier_calls += by_region;
            plan.stats.barriers += by_region;
            plan.steps[step].rendering = Some(rendering);
        }
    }
}

fn rendering_of(graph: &Graph, plan: &Plan, passes: &[PassId], target: Target) -> Box<Rendering> {
    let Target { extent, layers, samples } = target;
    let (colors, mappings) = (SmallVec::new(), Vec::new());
    let mut rendering = Box::new(Rendering { extent, layers, samples, colors, depth: None, stencil: None, mappings });
    for &pass in passes {
        for index in graph.uses_of(pass) {
            if matches!(graph.uses()[index].role, Role::Color | Role::Depth) || plan.uses[index].local {
                attach(graph, plan, pass, index, &mut rendering);
            }
        }
    }
    if passes.len() > 1 {
        rendering.mappings = mappings_of(graph, plan, passes, &rendering);
    }
    rendering
}

/// Adds what one use means for its attachment's ops.
fn attach(graph: &Graph, plan: &Plan, pass: PassId, index: usize, rendering: &mut Rendering) {
    let (declared, filled) = (&graph.uses()[index], &plan.uses[index]);
    let resource = graph.resource(declared.resource);
    let mut resolves = attached(graph, pass).filter(|&other| graph.uses()[other].role == Role::Resolve);
    let is_source = |&other: &usize| sources_of(graph, pass, other).any(|source| source == index);
    let resolve = if resource.samples > 1 { resolves.find(is_source) } else { None };
    let load = match declared.effect {
        _ if declared.clears => Load::Clear,
        Effect::Read => Load::Load,
        _ if plan.options.poison && resource.life == Life::Transient => Load::Load,
        Effect::Update if !filled.finds_nothing => Load::Load,
        _ => Load::DontCare,
    };
    let fresh = AttachmentPlan { first_use: UseId(index as u32), load, store: Store::None, resolve: None };
    let end = |attachment: &mut AttachmentPlan, aspect: Aspects, plane: usize| {
        if filled.effect != Effect::Read || attachment.store != Store::None {
            attachment.store = filled.needed_by[plane].map_or(Store::DontCare, Store::Store);
        }
        let resolve = resolve.filter(|&target| plan.uses[target].part.aspects().contains(aspect));
        attachment.resolve = resolve.map(|target| UseId(target as u32));
    };
    let aspects = filled.part.aspects();
    if aspects.contains(Aspects::COLOR) {
        let slot = slot_of(graph, plan, rendering, index).unwrap_or_else(|| {
            rendering.colors.push(fresh);
            rendering.colors.len() - 1
        });
        end(&mut rendering.colors[slot], Aspects::COLOR, 0);
    }
    if aspects.contains(Aspects::DEPTH) {
        end(rendering.depth.get_or_insert(fresh), Aspects::DEPTH, 0);
    }
    if aspects.contains(Aspects::STENCIL) {
        end(rendering.stencil.get_or_insert(fresh), Aspects::STENCIL, resource.planes() - 1);
    }
}

fn slot_of(graph: &Graph, plan: &Plan, rendering: &Rendering, index: usize) -> Option<usize> {
    rendering.colors.iter().position(|color| same_attachment(graph, plan, color.first_use.index(), index))
}

fn mappings_of(graph: &Graph, plan: &Plan, passes: &[PassId], rendering: &Rendering) -> Vec<PassMapping> {
    let unmapped: SmallVec<[Option<u32>; 8]> = rendering.colors.iter().map(|_| None).collect();
    // For each colour attachment and then depth: writes that no input read sees yet, and input reads since.
    let mut unseen = [Scope::NONE; limits::COLOR_ATTACHMENTS + 1];
    let mut read = [false; limits::COLOR_ATTACHMENTS + 1];
    let mut mappings = Vec::with_capacity(passes.len());
    for &pass in passes {
        let (mut locations, mut color_inputs) = (unmapped.clone(), unmapped.clone());
        let (mut depth_input, mut stencil_input, mut outputs, mut inputs) = (None, None, 0.., 0..);
        let (mut source, mut destination) = (Scope::NONE, Scope::NONE);
        for index in graph.uses_of(pass) {
            let (role, filled) = (graph.uses()[index].role, &plan.uses[index]);
            let input = if role == Role::PixelRead { inputs.next() } else { None };
            let slot = slot_of(graph, plan, rendering, index).unwrap_or(limits::COLOR_ATTACHMENTS);
            if filled.local {
                *match filled.part.aspects() {
                    Aspects::DEPTH => &mut depth_input,
                    Aspects::STENCIL => &mut stencil_input,
                    _ => &mut color_inputs[slot],
                } = input;
                if unseen[slot] != Scope::NONE {
                    source |= std::mem::take(&mut unseen[slot]);
                    destination |= filled.scope;
                }
                read[slot] = true;
            } else if matches!(role, Role::Color | Role::Depth) && filled.effect != Effect::Read {
                if role == Role::Color {
                    locations[slot] = outputs.next();
                }
                if std::mem::take(&mut read[slot]) {
                    source |= Scope::execution(Stages::FRAGMENT_SHADER);
                    destination |= Scope::execution(filled.scope.stages);
                }
                unseen[slot] = Scope::new(filled.scope.stages, filled.scope.access.writes());
            }
        }
        let barrier = (source != Scope::NONE).then_some((source, destination));
        mappings.push(PassMapping { locations, color_inputs, depth_input, stencil_input, barrier });
    }
    let plain = |mapping: &PassMapping| {
        let no_inputs = mapping.color_inputs == unmapped && mapping.depth_input.or(mapping.stencil_input).is_none();
        no_inputs && mapping.locations.iter().zip(0..).all(|(location, slot)| *location == Some(slot))
    };
    if mappings.iter().all(plain) { Vec::new() } else { mappings }
}

fn count_traffic(graph: &Graph, plan: &mut Plan, rendering: &Rendering) {
    let pixels =
        u64::from(rendering.layers).saturating_mul(rendering.extent.width as u64 * rendering.extent.height as u64);
    let mut count = |attachment: &AttachmentPlan, is_stencil: bool| {
        let resource = graph.resource(graph.uses()[attachment.first_use.index()].resource);
        let texel = resource.format.bytes(1, 1);
        let texel = match resource.planes() {
            _ if is_stencil => 1,
            2 => (texel - 1).min(4),
            _ => texel,
        };
        let (resolved, all) = (pixels * texel, pixels * texel * u64::from(rendering.samples));
        plan.stats.attachment_bytes_loaded += if attachment.load == Load::Load { all } else { 0 };
        plan.stats.attachment_bytes_stored += if matches!(attachment.store, Store::Store(_)) { all } else { 0 };
        plan.stats.attachment_bytes_stored += if attachment.resolve.is_some() { resolved } else { 0 };
    };
    rendering.colors.iter().for_each(|color| count(color, false));
    rendering.depth.iter().for_each(|depth| count(depth, false));
    rendering.stencil.iter().for_each(|stencil| count(stencil, true));
}
