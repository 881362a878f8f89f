//! What becomes of a frame when a swapchain gives no image: which passes are skipped, and which
//! contents that leaves undefined. Skipped passes keep their barriers.

use std::ops::Range;

use super::cells::{Cells, Grids};
use super::synchronize::Reached;
use crate::moving::{self, Ending};
use crate::plan::Plan;
use crate::{Effect, Graph, Life, Part, PassId};

#[derive(Clone, Copy, Default, PartialEq)]
struct Cell {
    /// It holds contents that a skipped write would leave standing.
    intact: bool,
    spoiled_without: u32,
}

/// `None` if nothing is optional.
pub(super) struct Spoils<'g>(Option<Cells<'g, Cell>>);

pub(super) fn trace<'g>(
    graph: &Graph,
    plan: &mut Plan,
    grids: &'g Grids,
    live: &[PassId],
) -> Spoils<'g> {
    let mut optional =
        graph.resource_ids().filter(|&id| graph.resource(id).traits.optional).peekable();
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
        let inputs = uses.clone().filter(|(id, filled)| {
            filled.effect != Effect::Overwrite || graph.resource(*id).traits.optional
        });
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
                cell.intact =
                    (0..2).all(|plane| !planes.has(plane) || filled.needed_by[plane].is_some());
            });
        }
    }
    Spoils(Some(cells))
}

/// Lists the final states, split where their parts are spoiled differently.
pub(super) fn add_final_states(
    graph: &Graph,
    plan: &mut Plan,
    grids: &Grids,
    spoils: &Spoils,
    reached: Reached,
) {
    plan.template.endings.resize(grids.pieces.len(), Vec::new());
    let mut runs: Vec<(Range<u64>, Ending)> = Vec::new();
    for (id, states) in reached {
        for (cells, &state) in states.iter() {
            let Some(spoils) = &spoils.0 else {
                runs.push((cells, Ending { state, spoiled_without: 0 }));
                continue;
            };
            for (cells, cell) in spoils.within(id, cells) {
                let ending = Ending { state, spoiled_without: cell.spoiled_without };
                match runs.last_mut() {
                    Some((last, same)) if *same == ending => last.end = cells.end,
                    _ => runs.push((cells, ending)),
                }
            }
        }
        let Some(place) = grids[id].pieces else {
            moving::add_final_states(&mut plan.final_states, graph, id, runs.drain(..));
            continue;
        };
        let by_piece = &mut plan.template.endings[place as usize];
        by_piece.extend(runs.drain(..).flat_map(|(pieces, ending)| pieces.map(move |_| ending)));
        moving::add_final_states(
            &mut plan.final_states,
            graph,
            id,
            grids.pieces[place as usize].spread(by_piece),
        );
    }
}
