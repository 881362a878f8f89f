//! Follows needs backwards from the frame's results, and keeps the passes that meet one.

use super::footprint::Footprint;
use crate::plan::{Kept, Need, PassPlan, Plan, ResourcePlan};
use crate::range_map::RangeMap;
use crate::{Effect, Graph, Life, Resource, Role};

pub(super) fn keep_needed(graph: &Graph, plan: &mut Plan, footprints: &[Footprint]) {
    plan.passes = vec![PassPlan::default(); graph.passes().len()];
    let unused = |&object| ResourcePlan { object, steps: None, needs: None, placement: None };
    plan.resources = graph.resources().iter().map(unused).collect();

    let needs_at_end = |resource: &Resource| {
        let need = (resource.life != Life::Transient).then_some(Need::Result);
        RangeMap::new(resource.cells() * resource.planes() as u64, need)
    };
    let mut needs: Vec<_> = graph.resources().iter().map(needs_at_end).collect();

    for pass in graph.pass_ids().rev() {
        let uses = graph.uses_of(pass);
        let (declared, footprints) = (&graph.uses()[uses.clone()], &footprints[uses.clone()]);
        let filled = &mut plan.uses[uses];
        let mut kept = graph.passes()[pass.index()].side_effects.then_some(Kept::SideEffects);
        for ((declared, footprint), filled) in declared.iter().zip(footprints).zip(&mut *filled) {
            // Store ops also need to know what follows the last read within a rendering scope.
            if filled.effect == Effect::Read && !matches!(declared.role, Role::Depth | Role::PixelRead) {
                continue;
            }
            let map = &mut needs[declared.resource.index()];
            for plane in 0..footprint.all_planes {
                let need = match map.uniform() {
                    Some(need) => *need,
                    None => footprint.cells_in(plane).find_map(|run| map.within(run).find_map(|piece| *piece.1)),
                };
                filled.needed_by[usize::from(plane)] = need;
                if filled.effect != Effect::Read && footprint.planes.contains(&plane) {
                    kept = kept.or(need.map(|need| Kept::Writes(declared.resource, need)));
                }
            }
        }
        kept = kept.or((!plan.options.cull).then_some(Kept::CullingOff));
        plan.passes[pass.index()].kept = kept;
        if kept.is_none() {
            continue;
        }
        let own = Some(Need::Pass(pass));
        for ((declared, footprint), filled) in declared.iter().zip(footprints).zip(&*filled) {
            let (map, keeps) = (&mut needs[declared.resource.index()], filled.effect != Effect::Overwrite);
            // What a use overwrites, another use by this same pass may still need.
            footprint.update(map, |need| *need = own.filter(|_| keeps || *need == own));
        }
    }
}
