//! Follows needs backwards from the frame's results, and keeps the passes that meet one.

use crate::plan::{Kept, Need, PassPlan, Plan, ResourcePlan};
use crate::range_map::RangeMap;
use crate::{Effect, Graph, Life, Resource, Role};

pub(super) fn keep_needed(graph: &Graph, plan: &mut Plan) {
    plan.passes = vec![PassPlan::default(); graph.passes().len()];
    let unused = |&object| ResourcePlan { object, steps: None, needs: None, placement: None, spoiled_without: 0 };
    plan.resources = graph.resources().iter().map(unused).collect();

    let needs_at_end = |resource: &Resource| {
        let need = (resource.life != Life::Transient).then_some(Need::Result);
        RangeMap::new(resource.cells() * resource.planes() as u64, need)
    };
    let mut needs: Vec<_> = graph.resources().iter().map(needs_at_end).collect();

    for pass in graph.pass_ids().rev() {
        let (declared, filled) = (&graph.uses()[graph.uses_of(pass)], &mut plan.uses[graph.uses_of(pass)]);
        let mut kept = graph.passes()[pass.index()].side_effects.then_some(Kept::SideEffects);
        for (declared, filled) in declared.iter().zip(&mut *filled) {
            // Store ops also need to know what follows the last read within a rendering scope.
            if filled.effect == Effect::Read && !matches!(declared.role, Role::Depth | Role::PixelRead) {
                continue;
            }
            let (resource, map) = (graph.resource(declared.resource), &needs[declared.resource.index()]);
            for plane in 0..resource.planes() {
                let mut runs = filled.part.content_cells(resource, plane);
                filled.needed_by[plane] = runs.find_map(|run| map.within(run).find_map(|piece| *piece.1));
            }
            if filled.effect != Effect::Read && kept.is_none() {
                let need = filled.part.planes(resource).find_map(|plane| filled.needed_by[plane]);
                kept = need.map(|need| Kept::Writes(declared.resource, need));
            }
        }
        kept = kept.or((!plan.options.cull).then_some(Kept::CullingOff));
        plan.passes[pass.index()].kept = kept;
        if kept.is_none() {
            continue;
        }
        for (declared, filled) in declared.iter().zip(&*filled) {
            let (resource, map) = (graph.resource(declared.resource), &mut needs[declared.resource.index()]);
            let own = Some(Need::Pass(pass));
            for plane in filled.part.planes(resource) {
                for run in filled.part.content_cells(resource, plane) {
                    match filled.effect {
                        // Another use by this same pass may need them.
                        Effect::Overwrite => map.update(run, |_, need| *need = own.filter(|_| *need == own)),
                        _ => map.set(run, own),
                    }
                }
            }
        }
    }
}
