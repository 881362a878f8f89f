//! Where a pass uses one subresource in several ways: finds a layout for all, or the conflict.

use std::ops::Range;

use super::{Resolved, at_most};
use crate::compile::Input;
use crate::{
    Aspects, Effect, Graph, GraphError, Layout, Part, PassId, Problem, ResourceId, Role, UseId,
    limits,
};

/// Says of each pass whether it has several uses of one resource.
pub(super) fn reconcile<'a>(
    Input { graph, scratch, .. }: Input<'a>,
    uses: &mut [Resolved],
) -> Result<&'a [bool], GraphError> {
    const NO_PASS: PassId = PassId(u32::MAX);
    let has_repeats = scratch.filled(graph.passes().len(), false);
    // By resource: the last pass to use it, and the last to do so twice.
    let last_users = scratch.filled(graph.resources().len(), NO_PASS);
    let last_repeaters = scratch.filled(graph.resources().len(), NO_PASS);
    let mut repeated = scratch.list(8);
    for (pass, has_repeats) in PassId::all().zip(&mut *has_repeats) {
        let own = graph.uses_of(pass);
        for used in &graph.uses()[own.clone()] {
            if std::mem::replace(&mut last_users[used.resource], pass) == pass {
                last_repeaters[used.resource] = pass;
                *has_repeats = true;
            }
        }
        if !*has_repeats {
            continue;
        }
        repeated.clear();
        for used in uses[own].iter().filter(|used| last_repeaters[used.resource] == pass) {
            repeated.push((used.resource, layers_or_bytes(&used.part).start, used.id));
        }
        repeated.sort_unstable();
        for group in repeated.chunk_by(|a, b| a.0 == b.0) {
            reconcile_resource(graph, pass, group, uses)?;
        }
    }
    Ok(has_repeats)
}

fn layers_or_bytes(part: &Part) -> Range<u64> {
    match part {
        Part::Texels { layers, .. } => layers.start.into()..layers.end.into(),
        Part::Bytes(bytes) => bytes.clone(),
    }
}

/// `group` holds the pass's uses of one resource with their first layer or byte, in that order.
fn reconcile_resource(
    graph: &Graph,
    pass: PassId,
    group: &[(ResourceId, u64, UseId)],
    uses: &mut [Resolved],
) -> Result<(), GraphError> {
    let resource = Some(group[0].0);
    if group.len() > limits::USES_OF_ONE_RESOURCE {
        let (found, limit) = (deepest_overlap(group, uses), limits::USES_OF_ONE_RESOURCE);
        at_most("uses of one byte or layer by one pass", found as u64, limit as u64)
            .map_err(|problem| graph.error(Some(pass), resource, None, problem))?;
    }
    // Layouts only move towards GENERAL or a feedback loop's, so this ends.
    let mut changed = true;
    while changed {
        changed = false;
        for (position, &(.., low)) in group.iter().enumerate() {
            for &(_, start, high) in &group[position + 1..] {
                if start >= layers_or_bytes(&uses[low].part).end {
                    break;
                }
                let (first, second) = (low.min(high), low.max(high));
                if !uses[first].part.meets(&uses[second].part) {
                    continue;
                }
                let Some(layout) = shared_layout(graph, uses, first, second) else {
                    let word = |id: UseId| uses[id].role.word(graph.uses()[id].effect);
                    let problem = Problem::ConflictingUses {
                        first: word(first),
                        second: word(second),
                        mend: mend_for(&uses[first], &uses[second]),
                    };
                    let part = Some(uses[second].part.clone());
                    return Err(graph.error(Some(pass), resource, part, problem));
                };
                for id in [first, second] {
                    changed |= uses[id].layout != layout;
                    uses[id].layout = layout;
                }
            }
        }
    }
    Ok(())
}

/// The most uses of such a group that share a layer or a byte. Only those are compared in pairs.
#[cold]
fn deepest_overlap(group: &[(ResourceId, u64, UseId)], uses: &[Resolved]) -> usize {
    let end_of = |&(.., id): &(_, _, UseId)| layers_or_bytes(&uses[id].part).end;
    let mut ends: Vec<_> = group.iter().map(end_of).collect();
    ends.sort_unstable();
    let mut deepest = 0;
    for (&(_, start, _), begun) in group.iter().zip(1usize..) {
        let ended = ends.partition_point(|&end| end <= start);
        deepest = deepest.max(begun.saturating_sub(ended));
    }
    deepest
}

/// The layout in which two uses that meet can both be made, unless they conflict.
fn shared_layout(graph: &Graph, uses: &[Resolved], first: UseId, second: UseId) -> Option<Layout> {
    // There is no one state to end in if a foreign pass moves one of them on.
    if [first, second].iter().any(|&id| graph.state_left_by(&graph.uses()[id]).is_some()) {
        return None;
    }
    const LOOP: Layout = Layout::ATTACHMENT_FEEDBACK_LOOP_OPTIMAL_EXT;
    let pair = [&uses[first], &uses[second]];
    if pair.iter().any(|used| used.role == Role::Feedback) {
        let is_in_loop = |used: &&Resolved| used.is_drawn_to() || used.role == Role::Feedback;
        return pair.iter().all(is_in_loop).then_some(LOOP);
    }
    // If either of the two writes, `writer` does.
    let (mut writer, mut other) = (&uses[first], &uses[second]);
    if writer.effect == Effect::Read {
        std::mem::swap(&mut writer, &mut other);
    }
    let aspects = writer.part.aspects();
    if (aspects.is_empty() || aspects.intersects(other.part.aspects())) && conflict(writer, other) {
        return None;
    }
    let half_written = match aspects {
        Aspects::DEPTH => Layout::DEPTH_ATTACHMENT_STENCIL_READ_ONLY_OPTIMAL,
        _ => Layout::DEPTH_READ_ONLY_STENCIL_ATTACHMENT_OPTIMAL,
    };
    let writes_one_aspect_and_reads_the_other = writer.role == Role::Depth
        && writer.effect != Effect::Read
        && [Layout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL, half_written].contains(&writer.layout)
        && [Layout::DEPTH_STENCIL_READ_ONLY_OPTIMAL, half_written].contains(&other.layout);
    let layout = if writer.layout == other.layout {
        writer.layout
    } else if [writer, other].iter().any(|used| used.is_drawn_to() && used.layout == LOOP) {
        // The other aspect of an attachment in a feedback loop shares its layout.
        return (writer.is_drawn_to() && other.is_drawn_to()).then_some(LOOP);
    } else if writes_one_aspect_and_reads_the_other {
        half_written
    } else {
        Layout::GENERAL
    };
    // A raw access has the layout that it names.
    let allows = |used: &Resolved| used.role != Role::Raw || used.layout == layout;
    (allows(writer) && allows(other)).then_some(layout)
}

/// Whether two uses of the same aspect can't be in one pass, which has no barrier inside it.
fn conflict(writer: &Resolved, other: &Resolved) -> bool {
    if writer.role.is_attachment() && other.role.is_attachment() {
        return true;
    }
    let effects = [writer.effect, other.effect];
    match (writer.role, other.role) {
        _ if writer.effect == Effect::Read => false,
        // Storage that is written by several stages, or read beside an update, is the shader's
        // affair. What a pass overwrites, though, has no contents for it to read.
        (Role::Storage, Role::Storage) => effects == [Effect::Overwrite, Effect::Read],
        // A copy from one region to another, as within an atlas, takes the GENERAL layout.
        (Role::Transfer, Role::Transfer) => effects.contains(&Effect::Overwrite),
        _ => true,
    }
}

/// What to do about two uses that can't be in one pass.
#[cold]
fn mend_for(first: &Resolved, second: &Resolved) -> &'static str {
    match (first.role, second.role) {
        (Role::Raw, _) | (_, Role::Raw) => {
            "declare one raw use with the accesses of both, or use separate passes"
        }
        (Role::Storage, Role::Storage) => "declare one `read_write` in place of both",
        (Role::Transfer, Role::Transfer) => {
            "use parts that lie apart, or declare the target as `TRANSFER_UPDATE` if the callback \
             copies between regions that do"
        }
        (first, second) if first.is_attachment() && second.is_attachment() => {
            "attach each part once"
        }
        _ if first.effect == Effect::Read || second.effect == Effect::Read => {
            "read a copy that an earlier pass makes, or use parts that lie apart"
        }
        _ => "use separate passes, or parts that lie apart",
    }
}
