//! What becomes of a frame when a swapchain gives no image: which passes are skipped, and which
//! contents that leaves undefined. Skipped passes keep their barriers.

use super::footprint::Footprint;
use crate::plan::{FinalState, Plan};
use crate::range_map::RangeMap;
use crate::{Effect, Graph, Life, Part, PassId};

#[derive(Clone, Copy, Default, PartialEq)]
struct Cell {
    /// It holds contents that a skipped write would leave standing.
    intact: bool,
    spoiled_without: u32,
}

/// By resource, for those that outlast the frame. Empty if nothing is optional.
pub(super) struct Spoils(Vec<Option<RangeMap<Cell>>>);

pub(super) fn trace(graph: &Graph, plan: &mut Plan, footprints: &[Footprint], live: &[PassId]) -> Spoils {
    let mut optional = graph.resource_ids().filter(|&id| graph.resource(id).traits.optional).peekable();
    if optional.peek().is_none() {
        return Spoils(Vec::new());
    }
    let mut tainted = vec![0u32; graph.resources().len()];
    optional.enumerate().for_each(|(bit, id)| tainted[id.index()] = 1 << bit);
    let lasting = graph
        .resources()
        .iter()
        .map(|r| (r.life != Life::Transient).then(|| RangeMap::new(r.cells(), Cell::default())));
    let mut cells: Vec<_> = lasting.collect();
    for entry in &graph.structure.entries {
        let (cell, map) = (Cell { intact: entry.state.valid, spoiled_without: 0 }, &mut cells[entry.resource.index()]);
        Footprint::of_boundary(graph, entry)
            .cells()
            .for_each(|run| map.iter_mut().for_each(|map| map.set(run.clone(), cell)));
    }

    for &pass in live {
        let uses =
            || graph.uses_of(pass).map(|index| (graph.uses()[index].resource, &plan.uses[index], &footprints[index]));
        let inputs =
            uses().filter(|(id, filled, _)| filled.effect != Effect::Overwrite || graph.resource(*id).traits.optional);
        let depends = inputs.fold(0, |mask, (id, ..)| mask | tainted[id.index()]);
        plan.passes[pass.index()].depends_on_optional = depends;
        for (id, filled, footprint) in uses().filter(|(_, filled, _)| filled.effect != Effect::Read) {
            let resource = graph.resource(id);
            let overwrites = filled.effect == Effect::Overwrite && footprint.planes.len() == resource.planes();
            let replaces = overwrites && filled.part == Part::whole(resource);
            tainted[id.index()] = depends | if replaces { 0 } else { tainted[id.index()] };
            let Some(map) = &mut cells[id.index()] else { continue };
            for run in footprint.cells() {
                map.update(run, |_, cell| {
                    // A window shows all of its passes or none.
                    let exposed = !cell.intact || resource.traits.optional;
                    cell.spoiled_without &= if overwrites && depends == 0 { 0 } else { u32::MAX };
                    cell.spoiled_without |= if exposed { depends } else { 0 };
                    cell.intact = footprint.planes.clone().all(|plane| filled.needed_by[usize::from(plane)].is_some());
                });
            }
        }
    }
    Spoils(cells)
}

/// Splits the final states where their parts are spoiled differently.
pub(super) fn mark_final_states(graph: &Graph, plan: &mut Plan, spoils: &Spoils) {
    if spoils.0.is_empty() {
        return;
    }
    for last in std::mem::take(&mut plan.final_states) {
        let (resource, map) = (graph.resource(last.resource), &spoils.0[last.resource.index()]);
        let mut masks = RangeMap::new(resource.cells(), None);
        for (run, cell) in Footprint::new(resource, &last.part)
            .cells()
            .flat_map(|run| map.iter().flat_map(move |map| map.within(run.clone())))
        {
            masks.set(run, Some(cell.spoiled_without));
        }
        for (run, spoiled_without) in masks.iter().filter_map(|(run, mask)| Some((run, (*mask)?))) {
            plan.final_states.extend(Part::of_cells(resource, run).map(|part| FinalState {
                part,
                spoiled_without,
                ..last
            }));
        }
    }
}
