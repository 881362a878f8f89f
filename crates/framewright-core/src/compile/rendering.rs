//! Describes each rendering scope: its attachments with their load and store ops, and how each of
//! its passes sees them.

use smallvec::SmallVec;

use super::attachments::{Target, attached, same_attachment, sources_of};
use crate::plan::{AttachmentPlan, Load, PassMapping, Plan, Rendering, Stats, Store};
use crate::*;

pub(super) fn describe(graph: &Graph, plan: &mut Plan, targets: &[Target]) {
    for step in 0..plan.steps.len() {
        let passes = &plan.steps[step].passes[..];
        if passes.first().is_some_and(|pass| graph.passes()[pass.index()].kind == PassKind::Raster)
        {
            let rendering = rendering_of(graph, plan, passes, targets[passes[0].index()]);
            count_traffic(graph, &rendering, rendering.extent.into(), &mut plan.stats);
            let by_region =
                rendering.mappings.iter().filter(|mapping| mapping.barrier.is_some()).count()
                    as u32;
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
    let mut rendering = Box::new(Rendering {
        extent,
        layers,
        samples,
        colors,
        depth: None,
        stencil: None,
        mappings,
    });
    for &pass in passes {
        for index in graph.uses_of(pass) {
            if matches!(graph.uses()[index].role, Role::Color | Role::Depth)
                || plan.uses[index].local
            {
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
    let mut resolves =
        attached(graph, pass).filter(|&other| graph.uses()[other].role == Role::Resolve);
    let is_source = |&other: &usize| sources_of(graph, pass, other).any(|source| source == index);
    let resolve = if resource.samples > 1 { resolves.find(is_source) } else { None };
    let load = match declared.effect {
        _ if declared.clears => Load::Clear,
        Effect::Read => Load::Load,
        _ if plan.options.poison && resource.life == Life::Transient => Load::Load,
        Effect::Update if !filled.finds_nothing => Load::Load,
        _ => Load::DontCare,
    };
    let fresh =
        AttachmentPlan { first_use: UseId(index as u32), load, store: Store::None, resolve: None };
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
    rendering
        .colors
        .iter()
        .position(|color| same_attachment(graph, plan, color.first_use.index(), index))
}

fn mappings_of(
    graph: &Graph,
    plan: &Plan,
    passes: &[PassId],
    rendering: &Rendering,
) -> Vec<PassMapping> {
    let unmapped: SmallVec<[Option<u32>; 8]> = rendering.colors.iter().map(|_| None).collect();
    // For each colour attachment and then depth: writes that no input read sees yet, and input
    // reads since.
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
        let no_inputs = mapping.color_inputs == unmapped
            && mapping.depth_input.or(mapping.stencil_input).is_none();
        no_inputs
            && mapping.locations.iter().zip(0..).all(|(location, slot)| *location == Some(slot))
    };
    if mappings.iter().all(plain) { Vec::new() } else { mappings }
}

/// Adds the bytes that a scope loads and stores. Load, store and resolve ops touch only the render
/// area.
pub(crate) fn count_traffic(graph: &Graph, rendering: &Rendering, area: Rect, stats: &mut Stats) {
    let pixels = u64::from(rendering.layers)
        .saturating_mul(u64::from(area.size[0]) * u64::from(area.size[1]));
    let mut count = |attachment: &AttachmentPlan, is_stencil: bool| {
        let resource = graph.resource(graph.uses()[attachment.first_use.index()].resource);
        let texel = resource.format.bytes(1, 1);
        let texel = match resource.planes() {
            _ if is_stencil => 1,
            2 => (texel - 1).min(4),
            _ => texel,
        };
        let (resolved, all) = (pixels * texel, pixels * texel * u64::from(rendering.samples));
        stats.attachment_bytes_loaded += if attachment.load == Load::Load { all } else { 0 };
        stats.attachment_bytes_stored +=
            if matches!(attachment.store, Store::Store(_)) { all } else { 0 };
        stats.attachment_bytes_stored += if attachment.resolve.is_some() { resolved } else { 0 };
    };
    rendering.colors.iter().for_each(|color| count(color, false));
    rendering.depth.iter().for_each(|depth| count(depth, false));
    rendering.stencil.iter().for_each(|stencil| count(stencil, true));
}
