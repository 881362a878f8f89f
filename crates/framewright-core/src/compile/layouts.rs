//! Where a pass uses one subresource in several ways: finds a layout for all, or the conflict.

use std::ops::Range;

use super::validate::at_most;
use crate::plan::{Plan, UsePlan};
use crate::{Aspects, Effect, Graph, GraphError, Layout, Part, PassId, Problem, Role, Use, limits};

pub(super) fn reconcile(graph: &Graph, plan: &mut Plan) -> Result<(), GraphError> {
    let mut last_user = vec![u32::MAX; graph.resources().len()];
    let mut by_resource = Vec::new();
    for pass in graph.pass_ids() {
        let mut repeats = false;
        for declared in &graph.uses()[graph.uses_of(pass)] {
            repeats |=
                std::mem::replace(&mut last_user[declared.resource.index()], pass.0) == pass.0;
        }
        if repeats {
            reconcile_pass(graph, pass, &mut by_resource, &mut plan.uses)?;
        }
    }
    Ok(())
}

#[cold]
fn reconcile_pass(
    graph: &Graph,
    pass: PassId,
    sorted: &mut Vec<usize>,
    uses: &mut [UsePlan],
) -> Result<(), GraphError> {
    sorted.clear();
    sorted.extend(graph.uses_of(pass));
    sorted.sort_by_key(|&index| (graph.uses()[index].resource, extent(&uses[index].part).start));
    let groups = sorted.chunk_by(|&a, &b| graph.uses()[a].resource == graph.uses()[b].resource);
    groups
        .filter(|group| group.len() > 1)
        .try_for_each(|group| reconcile_resource(graph, pass, group, uses))
}

/// The layers or the bytes of a part.
fn extent(part: &Part) -> Range<u64> {
    match part {
        Part::Texels { layers, .. } => layers.start.into()..layers.end.into(),
        Part::Bytes(bytes) => bytes.clone(),
    }
}

/// `group` holds the pass's uses of one resource, by their first layer or byte.
fn reconcile_resource(
    graph: &Graph,
    pass: PassId,
    group: &[usize],
    uses: &mut [UsePlan],
) -> Result<(), GraphError> {
    let resource = Some(graph.uses()[group[0]].resource);
    at_most("uses by one pass", group.len() as u64, limits::USES_OF_ONE_RESOURCE as u64)
        .map_err(|problem| graph.error(Some(pass), resource, None, problem))?;
    // Layouts only move towards GENERAL, so this ends.
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (position, &low) in group.iter().enumerate() {
            for &high in &group[position + 1..] {
                if extent(&uses[high].part).start >= extent(&uses[low].part).end {
                    break;
                }
                let (a, b) = (low.min(high), low.max(high));
                if !uses[a].part.meets(&uses[b].part) {
                    continue;
                }
                let (first, second) = (&graph.uses()[a], &graph.uses()[b]);
                let Some(layout) = shared_layout(graph, (first, &uses[a]), (second, &uses[b]))
                else {
                    let problem =
                        Problem::ConflictingUses { first: word(first), second: word(second) };
                    return Err(graph.error(
                        Some(pass),
                        resource,
                        Some(uses[b].part.clone()),
                        problem,
                    ));
                };
                changed |= uses[a].layout != layout || uses[b].layout != layout;
                (uses[a].layout, uses[b].layout) = (layout, layout);
            }
        }
    }
    Ok(())
}

fn word(declared: &Use) -> &'static str {
    declared.role.word(declared.effect).0
}

fn shared_layout(graph: &Graph, a: (&Use, &UsePlan), b: (&Use, &UsePlan)) -> Option<Layout> {
    let (a, b) = if a.1.effect == Effect::Read { (b, a) } else { (a, b) };
    let aspects = a.1.part.aspects();
    let same_aspect = aspects.is_empty() || aspects.intersects(b.1.part.aspects());
    let changes_state = |declared: &Use| graph.state_left_by(declared).is_some();
    // Storage that is written by several stages, or read beside an update, is the shader's affair.
    let all_storage = a.0.role == Role::Storage && b.0.role == Role::Storage;
    // So is a copy from one region to another, as within an atlas. It takes the GENERAL layout.
    let all_transfer = a.0.role == Role::Transfer && b.0.role == Role::Transfer;
    let deliberate = (all_storage && (a.1.effect, b.1.effect) != (Effect::Overwrite, Effect::Read))
        || (all_transfer && a.1.effect != Effect::Overwrite && b.1.effect != Effect::Overwrite);
    let attached_twice = a.0.role.is_attachment() && b.0.role.is_attachment();
    if same_aspect && (attached_twice || (a.1.effect != Effect::Read && !deliberate)) {
        return None;
    }
    if changes_state(a.0) || changes_state(b.0) {
        return None;
    }
    let half_written = match aspects {
        Aspects::DEPTH => Layout::DEPTH_ATTACHMENT_STENCIL_READ_ONLY_OPTIMAL,
        _ => Layout::DEPTH_READ_ONLY_STENCIL_ATTACHMENT_OPTIMAL,
    };
    let fits = |layout, own| layout == own || layout == half_written;
    let beside_a_read = a.0.role == Role::Depth
        && a.1.effect != Effect::Read
        && fits(a.1.layout, Layout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL)
        && fits(b.1.layout, Layout::DEPTH_STENCIL_READ_ONLY_OPTIMAL);
    let layout = match () {
        _ if a.1.layout == b.1.layout => a.1.layout,
        _ if beside_a_read => half_written,
        _ => Layout::GENERAL,
    };
    // A raw access has the layout that it names.
    [a, b].iter().all(|side| side.0.role != Role::Raw || side.1.layout == layout).then_some(layout)
}
