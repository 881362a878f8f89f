//! Follows contents forwards through the declared passes: what each use finds.

use super::{Resolved, Uses};
use crate::compile::Input;
use crate::compile::cells::{CellRun, Cells};
use crate::graph::Planes;
use crate::{Aspects, Effect, Graph, GraphError, Life, Part, PassId, Problem, Use};

#[derive(Clone, Copy, PartialEq)]
struct Contents {
    defined: Planes,
    defined_at_start: Planes,
    /// By plane. It is kept only for resources with a pinned use, so that the runs of others join
    /// up.
    last_writers: [Option<PassId>; 2],
    /// The first pass that may not use them, since they have been exported.
    closed_from: Option<PassId>,
}

/// The fields are as in [`Uses`].
pub(super) struct Found<'a> {
    pub finds_nothing: &'a [bool],
    pub is_redundant: &'a [bool],
}

/// Refuses reads of undefined or overwritten contents, and uses after export. `has_pins` is by
/// resource.
pub(super) fn check<'a>(
    input: Input<'a>,
    uses: &Uses<'_>,
    has_pins: &[bool],
) -> Result<Found<'a>, GraphError> {
    let Input { graph, scratch, .. } = input;
    let grids = &uses.grids;
    let nothing = Contents {
        defined: Planes::empty(),
        defined_at_start: Planes::empty(),
        last_writers: [None; 2],
        closed_from: None,
    };
    let mut contents = Cells::new(grids, nothing);
    for (entry, cells) in uses.entries() {
        let defined =
            if entry.state.valid { grids[entry.resource].planes } else { Planes::empty() };
        contents.update(entry.resource, cells, |_, old| {
            old.defined = defined;
            old.defined_at_start = defined;
        });
    }
    for (exit, cells) in uses.exits() {
        if let Some(pass) = exit.closed_from.get() {
            contents.update(exit.resource, cells, |_, old| {
                old.closed_from = Some(old.closed_from.map_or(pass, |other| other.min(pass)));
            });
        }
    }

    let finds_nothing = scratch.filled(graph.uses().len(), false);
    let redundant = scratch.filled(graph.passes().len(), false);
    let mut with_empty_writes = Vec::new();
    for (pass, settings) in PassId::all().zip(graph.passes()) {
        if settings.if_undefined && is_redundant(uses, &contents, pass) {
            redundant[pass] = true;
            continue;
        }
        // A pass finds what was there before any of its own writes.
        for (id, used) in uses.of(pass) {
            let declared = &graph.uses()[id];
            if used.is_empty {
                if declared.effect != Effect::Read {
                    with_empty_writes.push(used.resource);
                }
            } else if !find(uses, &contents, pass, declared, used)? {
                finds_nothing[id] = true;
            }
        }
        for (_, used) in uses.of(pass).filter(|(_, used)| used.effect != Effect::Read) {
            let planes = used.planes;
            contents.update_use(uses, used, move |old| old.defined |= planes);
            if has_pins[used.resource] {
                contents.update_each(used.resource, uses.cells(used), move |old| {
                    planes.set_each(&mut old.last_writers, Some(pass));
                });
            }
        }
    }

    // A list that happens to be empty is no forgotten write.
    with_empty_writes.sort_unstable();
    for (id, resource) in graph.resource_ids().zip(graph.resources()) {
        let needs_contents = resource.life == Life::Exported && !Part::whole(resource).is_empty();
        if needs_contents
            && contents.of(id).all(|(_, found)| found.defined.is_empty())
            && with_empty_writes.binary_search(&id).is_err()
            && graph.structure.exits.iter().any(|exit| exit.resource == id)
        {
            return Err(graph.error(None, Some(id), None, Problem::ExportedUnwritten));
        }
    }
    Ok(Found { finds_nothing, is_redundant: redundant })
}

/// Whether all that a pass writes to existing objects is defined already. One that writes only
/// transients, as to a mip that a small window lacks, is culled or not like any other.
///
/// An update goes by the start of the frame. Tiles, slices and rectangles share a subresource, so
/// the first of them would otherwise seem to have done the work of the rest.
#[cold]
fn is_redundant(uses: &Uses<'_>, contents: &Cells<'_, Contents>, pass: PassId) -> bool {
    let graph = uses.graph;
    let mut has_target = false;
    for (id, used) in uses.of(pass) {
        if graph.uses()[id].effect == Effect::Read || !graph.resource(used.resource).pre_exists() {
            continue;
        }
        has_target = true;
        let planes = used.part.planes(uses.grids[used.resource].planes);
        let mut runs = uses.cells(used).iter().flat_map(|&run| contents.within(used.resource, run));
        let defined = |found: &Contents| match used.effect {
            Effect::Update => found.defined_at_start,
            _ => found.defined,
        };
        if used.effect != Effect::Read && runs.any(|(_, found)| !defined(found).contains(planes)) {
            return false;
        }
    }
    has_target
}

/// Checks all that a use finds, and says whether any of it is defined.
#[inline(always)]
fn find(
    uses: &Uses<'_>,
    contents: &Cells<'_, Contents>,
    pass: PassId,
    declared: &Use,
    used: &Resolved,
) -> Result<bool, GraphError> {
    match used.value.map(|value| &contents[value]) {
        Some(found) if is_plainly_fine(declared, used, found) => {
            Ok(found.defined.intersects(used.planes))
        }
        _ => find_in_each_run(uses, contents, pass, declared, used),
    }
}

#[inline]
fn is_plainly_fine(declared: &Use, used: &Resolved, found: &Contents) -> bool {
    found.closed_from.is_none()
        && declared.pinned_before.get().is_none()
        && (found.defined.contains(used.planes) || declared.effect == Effect::Overwrite)
}

#[inline(never)]
fn find_in_each_run(
    uses: &Uses<'_>,
    contents: &Cells<'_, Contents>,
    pass: PassId,
    declared: &Use,
    used: &Resolved,
) -> Result<bool, GraphError> {
    let mut finds_some = false;
    for &run in uses.cells(used) {
        for (cells, found) in contents.within(used.resource, run) {
            if !is_plainly_fine(declared, used, found) {
                check_each_plane(uses, pass, declared, used, (cells, found))?;
            }
            finds_some |= found.defined.intersects(used.planes);
        }
    }
    Ok(finds_some)
}

#[cold]
fn check_each_plane(
    uses: &Uses<'_>,
    pass: PassId,
    declared: &Use,
    used: &Resolved,
    (cells, found): (CellRun, &Contents),
) -> Result<(), GraphError> {
    for plane in used.planes.indices() {
        if let Some(problem) = problem_with(uses.graph, pass, declared, found, plane) {
            return Err(complaint(uses, pass, used, (cells, plane), problem));
        }
    }
    Ok(())
}

fn problem_with(
    graph: &Graph,
    pass: PassId,
    declared: &Use,
    found: &Contents,
    plane: usize,
) -> Option<Problem> {
    if found.closed_from.is_some_and(|first| pass >= first) {
        return Some(Problem::UsedAfterExport);
    }
    if let (Some(pin), Some(writer)) = (declared.pinned_before.get(), found.last_writers[plane])
        && writer >= pin
    {
        return Some(Problem::PinnedOverwritten { by: graph.pass_name(writer).into() });
    }
    let needs_contents = declared.effect != Effect::Overwrite && !declared.maybe_undefined;
    (needs_contents && !found.defined.has(plane)).then_some(Problem::UndefinedContents)
}

/// An error that names one plane of the first part of some cells.
#[cold]
fn complaint(
    uses: &Uses<'_>,
    pass: PassId,
    used: &Resolved,
    (cells, plane): (CellRun, usize),
    problem: Problem,
) -> GraphError {
    let graph = uses.graph;
    let mut part = uses.grids.parts(graph, used.resource, &[cells.range()]).remove(0);
    if let (Part::Texels { aspects, .. }, 2) = (&mut part, graph.resource(used.resource).planes()) {
        *aspects = [Aspects::DEPTH, Aspects::STENCIL][plane];
    }
    graph.error(Some(pass), Some(used.resource), Some(part), problem)
}
