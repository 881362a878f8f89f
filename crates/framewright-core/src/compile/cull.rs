//! Follows needs backwards from the frame's results, and keeps the passes that meet one.

use super::cells::{Cells, Grid, Grids};
use crate::graph::Planes;
use crate::plan::{Kept, Need, PassPlan, Plan, UsePlan};
use crate::{Effect, Graph, Life, PassId, ResourceId, Role};

/// By plane: who needs the contents. A number in place of an `Option<Need>` keeps the loops short.
type Needs = [u32; 2];

const NOBODY: u32 = u32::MAX;
const RESULT: u32 = u32::MAX - 1;

fn need(needer: u32) -> Option<Need> {
    match needer {
        NOBODY => None,
        RESULT => Some(Need::Result),
        pass => Some(Need::Pass(PassId(pass))),
    }
}

pub(super) fn keep_needed(graph: &Graph, plan: &mut Plan, grids: &Grids) {
    plan.passes = vec![PassPlan::default(); graph.passes().len()];
    let mut needs = Cells::new(grids, [NOBODY; 2]);
    for (resource, id) in graph.resources().iter().zip(graph.resource_ids()) {
        if resource.life != Life::Transient {
            let results = [RESULT, if grids[id].planes == Planes::all() { RESULT } else { NOBODY }];
            needs.update(id, 0..grids[id].cells, |_, needs| *needs = results);
        }
    }

    let all_filled = &mut plan.uses[..graph.uses().len()];
    for pass in graph.pass_ids().rev() {
        let mut kept = graph.passes()[pass.index()].side_effects.then_some(Kept::SideEffects);
        for index in graph.uses_of(pass) {
            let (declared, filled) = (&graph.uses()[index], &mut all_filled[index]);
            // Store ops also need to know what follows the last read within a rendering scope.
            if filled.effect == Effect::Read
                && !matches!(declared.role, Role::Depth | Role::PixelRead)
            {
                continue;
            }
            let id = declared.resource;
            let needed_by = match needs.undivided(id) {
                Some(&mut [needer, _]) => {
                    filled.needed_by[0] = need(needer);
                    needer
                }
                None => note_first_needs(&needs, id, filled, grids),
            };
            if kept.is_none() && filled.effect != Effect::Read {
                kept = need(needed_by).map(|need| Kept::Writes(id, need));
            }
        }
        kept = kept.or((!plan.options.cull).then_some(Kept::CullingOff));
        plan.passes[pass.index()].kept = kept;
        if kept.is_none() {
            continue;
        }
        for index in graph.uses_of(pass) {
            let (id, filled) = (graph.uses()[index].resource, &all_filled[index]);
            match needs.undivided(id) {
                Some([needer, _]) => pass_back(needer, pass, filled.effect),
                None => pass_each_back(&mut needs, id, pass, filled, &grids[id]),
            }
        }
    }
}

/// Turns the need after a use into the need before it.
#[inline]
fn pass_back(needer: &mut u32, pass: PassId, effect: Effect) {
    // What a use overwrites, another use by this same pass may still need.
    *needer = if effect != Effect::Overwrite || *needer == pass.0 { pass.0 } else { NOBODY };
}

#[cold]
fn pass_each_back(
    needs: &mut Cells<Needs>,
    id: ResourceId,
    pass: PassId,
    filled: &UsePlan,
    grid: &Grid,
) {
    let planes = filled.part.planes(grid.planes);
    needs.update_part(id, &filled.part, |_, needs| {
        (0..2)
            .filter(|&plane| planes.has(plane))
            .for_each(|plane| pass_back(&mut needs[plane], pass, filled.effect));
    });
}

/// Notes for each plane the need of the first cell of a use that has one, and gives the first among
/// the use's own planes.
#[cold]
fn note_first_needs(
    needs: &Cells<Needs>,
    id: ResourceId,
    filled: &mut UsePlan,
    grids: &Grids,
) -> u32 {
    let grid = &grids[id];
    let mut first = [NOBODY; 2];
    'search: for run in grids.runs(id, &filled.part) {
        for (_, found) in needs.within(id, run) {
            first = [0, 1]
                .map(|plane| if first[plane] == NOBODY { found[plane] } else { first[plane] });
            if (0..2).all(|plane| first[plane] != NOBODY || !grid.planes.has(plane)) {
                break 'search;
            }
        }
    }
    filled.needed_by = first.map(need);
    let planes = filled.part.planes(grid.planes);
    (0..2)
        .filter(|&plane| planes.has(plane))
        .map(|plane| first[plane])
        .find(|&needer| needer != NOBODY)
        .unwrap_or(NOBODY)
}
