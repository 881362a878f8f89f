//! Follows needs backwards from the frame's results, and keeps the passes that meet one.

use super::cells::{Cells, Grid, Grids, Planes};
use crate::plan::{Kept, Need, PassPlan, Plan, UsePlan};
use crate::{Effect, Graph, Life, Part, PassId, ResourceId, Role};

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
            needs.fill(id, [RESULT, if grids[id].planes == Planes::all() { RESULT } else { NOBODY }]);
        }
    }

    let all_filled = &mut plan.uses[..graph.uses().len()];
    for pass in graph.pass_ids().rev() {
        let uses = graph.uses_of(pass);
        let mut kept = graph.passes()[pass.index()].side_effects.then_some(Kept::SideEffects);
        for index in uses.clone() {
            let (declared, filled) = (&graph.uses()[index], &mut all_filled[index]);
            // Store ops also need to know what follows the last read within a rendering scope.
            if filled.effect == Effect::Read && !matches!(declared.role, Role::Depth | Role::PixelRead) {
                continue;
            }
            let id = declared.resource;
            let found =
                needs.undivided(id).copied().unwrap_or_else(|| first_needs(&needs, id, &filled.part, &grids[id]));
            filled.needed_by = [need(found[0]), need(found[1])];
            if kept.is_none() && filled.effect != Effect::Read {
                let planes = grids[id].planes_of(&filled.part);
                let needer = found[usize::from(!planes.has(0) || planes.has(1) && found[0] == NOBODY)];
                kept = need(needer).map(|need| Kept::Writes(id, need));
            }
        }
        kept = kept.or((!plan.options.cull).then_some(Kept::CullingOff));
        plan.passes[pass.index()].kept = kept;
        if kept.is_none() {
            continue;
        }
        for index in uses {
            let (id, filled) = (graph.uses()[index].resource, &all_filled[index]);
            match needs.undivided(id) {
                Some(all) if filled.effect != Effect::Overwrite && grids[id].planes == Planes::FIRST => all[0] = pass.0,
                Some(all) => pass_back(all, pass, filled, &grids[id]),
                None => pass_each_back(&mut needs, id, pass, filled, &grids[id]),
            }
        }
    }
}

/// Turns the needs after a use into the needs before it.
#[inline]
fn pass_back(needs: &mut Needs, pass: PassId, filled: &UsePlan, grid: &Grid) {
    let planes = grid.planes_of(&filled.part);
    for (plane, needer) in needs.iter_mut().enumerate() {
        // What a use overwrites, another use by this same pass may still need.
        if planes.has(plane) && *needer != pass.0 {
            *needer = if filled.effect == Effect::Overwrite { NOBODY } else { pass.0 };
        }
    }
}

#[cold]
fn pass_each_back(needs: &mut Cells<Needs>, id: ResourceId, pass: PassId, filled: &UsePlan, grid: &Grid) {
    needs.update_part(id, &filled.part, |_, needs| pass_back(needs, pass, filled, grid));
}

/// For each plane, the need of the first cell of `part` that has one.
#[cold]
fn first_needs(needs: &Cells<Needs>, id: ResourceId, part: &Part, grid: &Grid) -> Needs {
    let mut first = [NOBODY; 2];
    for run in grid.runs(part) {
        for (_, found) in needs.within(id, run) {
            first = [0, 1].map(|plane| if first[plane] == NOBODY { found[plane] } else { first[plane] });
            if first[0] != NOBODY && (first[1] != NOBODY || grid.planes == Planes::FIRST) {
                return first;
            }
        }
    }
    first
}
