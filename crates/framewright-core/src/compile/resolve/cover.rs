//! The cells that uses, entry states and exit states cover.

use super::Resolved;
use crate::compile::Input;
use crate::compile::cells::{CellRun, Grids, Savings};
use crate::compile::scratch::Scratch;
use crate::graph::Boundary;
use crate::{Graph, Part, Span, UseId};

/// Gives the grids their storage, and the uses `of_parts` their cells. Returns the runs of the uses
/// that have several.
pub(super) fn find_cells<'a>(
    Input { graph, scratch, .. }: Input<'a>,
    grids: &mut Grids<'_>,
    (resolved, of_parts): (&mut [Resolved], &[UseId]),
    states: [&[(&Boundary, CellRun)]; 2],
) -> &'a [CellRun] {
    let mut runs = scratch.list(1);
    let mut divided = scratch.list(of_parts.len());
    if !grids.pieces.is_empty() {
        for used in &mut *resolved {
            used.run = grids[used.resource].all();
        }
    }
    for &id in of_parts {
        let used = &mut resolved[id];
        let first = runs.len();
        grids.visit_runs(used.resource, &used.part, |cells| runs.push(cells));
        if runs[first] != used.run {
            divided.push(used.resource);
        }
        used.run = runs[first];
        if runs.len() > first + 1 {
            used.runs = first as u32..runs.len() as u32;
        } else {
            runs.pop();
        }
    }
    for &(state, cells) in states.into_iter().flatten() {
        if cells != grids[state.resource].all() {
            divided.push(state.resource);
        }
    }

    if divided.is_empty() {
        return runs.into_bump_slice();
    }
    let mut savings = Savings::default();
    if !grids.are_all_small(&divided) {
        savings = Savings::new(graph);
        for used in &*resolved {
            for &cells in used.cells_among(&runs) {
                savings.add(used.resource, cells);
            }
        }
        for &(state, cells) in states.into_iter().flatten() {
            savings.add(state.resource, cells);
        }
    }
    grids.choose_storage(graph, &divided, &savings);
    for used in resolved {
        used.value = grids.value_of(used.resource, used.run).filter(|_| used.runs.is_empty());
    }
    runs.into_bump_slice()
}

/// Each state with each of its runs.
pub(super) fn cells_of_states<'a>(
    scratch: Scratch<'a>,
    graph: &Graph,
    grids: &Grids<'_>,
    states: &'a [Boundary],
) -> &'a [(&'a Boundary, CellRun)] {
    let mut runs = scratch.list(states.len());
    for state in states {
        visit_cells_of_state(graph, grids, state, |cells| runs.push((state, cells)));
    }
    runs.into_bump_slice()
}

#[inline]
pub(super) fn visit_cells_of_state(
    graph: &Graph,
    grids: &Grids<'_>,
    state: &Boundary,
    mut visit: impl FnMut(CellRun),
) {
    if state.span == Span::WHOLE {
        return visit(grids[state.resource].all());
    }
    let part = state.part(graph);
    // A state for an empty part of something larger says nothing.
    if !part.is_empty() || part == Part::whole(graph.resource(state.resource)) {
        grids.visit_runs(state.resource, &part, visit);
    }
}
