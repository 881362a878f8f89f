//! What becomes of a frame when a swapchain gives no image: which passes are skipped, and which
//! contents that leaves undefined. Skipped passes keep their barriers.

use super::cells::{Cells, Grids};
use crate::plan::{FinalState, Plan};
use crate::range_map::RangeMap;
use crate::{Effect, Graph, Life, Part, PassId};

#[derive(Clone, Copy, Default, PartialEq)]
struct Cell {
    /// It holds contents that a skipped write would leave standing.
    intact: bool,
    spoiled_without: u32,
}

/// `None` if nothing is optional.
pub(super) struct Spoils<'g>(Option<Cells<'g, Cell>>);

pub(super) fn trace<'g>(graph: &Graph, plan: &mut Plan, grids: &'g Grids, live: &[PassId]) -> Spoils<'g> {
    let mut optional = graph.resource_ids().filter(|&id| graph.resource(id).traits.optional).peekable();
    if optional.peek().is_none() {
        return Spoils(None);
    }
    let mut tainted = vec![0u32; graph.resources().len()];
    optional.enumerate().for_each(|(bit, id)| tainted[id.index()] = 1 << bit);
    let mut cells = Cells::new(grids, Cell::default());
    for (entry, part) in graph.entries() {
        cells.update_part(entry.resource, &part, |_, cell| cell.intact = entry.state.valid);
    }

    for &pass in live {
        let ids = graph.uses()[graph.uses_of(pass)].iter().map(|declared| declared.resource);
        let uses = ids.zip(&plan.uses[graph.uses_of(pass)]);
        let inputs = uses
            .clone()
            .filter(|(id, filled)| filled.effect != Effect::Overwrite || graph.resource(*id).traits.optional);
        let depends = inputs.fold(0, |mask, (id, _)| mask | tainted[id.index()]);
        plan.passes[pass.index()].depends_on_optional = depends;
        for (id, filled) in uses.filter(|(_, filled)| filled.effect != Effect::Read) {
            let (resource, planes) = (graph.resource(id), filled.part.planes(grids[id].planes));
            let overwrites = filled.effect == Effect::Overwrite && planes == grids[id].planes;
            let replaces = overwrites && filled.part == Part::whole(resource);
            tainted[id.index()] = depends | if replaces { 0 } else { tainted[id.index()] };
            if resource.life == Life::Transient {
                continue;
            }
            cells.update_part(id, &filled.part, |_, cell| {
                // A window shows all of its passes or none.
                let exposed = !cell.intact || resource.traits.optional;
                cell.spoiled_without &= if overwrites && depends == 0 { 0 } else { u32::MAX };
                cell.spoiled_without |= if exposed { depends } else { 0 };
                cell.intact = (0..2).all(|plane| !planes.has(plane) || filled.needed_by[plane].is_some());
            });
        }
    }
    Spoils(Some(cells))
}

/// Splits the final states where their parts are spoiled differently.
pub(super) fn mark_final_states(graph: &Graph, plan: &mut Plan, grids: &Grids, spoils: &Spoils) {
    let Some(cells) = &spoils.0 else { return };
    for last in std::mem::take(&mut plan.final_states) {
        let resource = graph.resource(last.resource);
        let mut masks = RangeMap::new(resource.cells(), None);
        for (run, cell) in grids[last.resource].runs(&last.part).flat_map(|run| cells.within(last.resource, run)) {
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
