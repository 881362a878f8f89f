//! Follows contents forwards through the declared passes: what each use finds.

use super::footprint::Footprint;
use crate::graph::{Boundary, UNPINNED};
use crate::plan::Plan;
use crate::range_map::RangeMap;
use crate::{Aspects, Effect, Graph, GraphError, Life, Part, PassId, Problem, Resource, Use};

#[derive(Clone, Copy, PartialEq)]
struct Contents {
    defined: bool,
    /// Kept only for resources with a pinned use, so that other resources' runs coalesce.
    writer: Option<PassId>,
    /// The first pass that may not use them.
    closes_at: u32,
}

impl Contents {
    /// What is wrong with `pass` finding these contents through `declared`.
    #[inline]
    fn fault(&self, graph: &Graph, pass: PassId, declared: &Use) -> Option<Problem> {
        let must_be_defined = declared.effect != Effect::Overwrite && !declared.maybe_undefined;
        match self.writer {
            _ if pass.0 >= self.closes_at => Some(Problem::UsedAfterExport),
            Some(by) if by.0 >= declared.pinned_before => {
                Some(Problem::PinnedOverwritten { by: graph.pass_name(by).into() })
            }
            _ if must_be_defined && !self.defined => Some(Problem::UndefinedContents),
            _ => None,
        }
    }
}

/// Rejects reads of undefined or overwritten contents, and uses after export.
pub(super) fn check(graph: &Graph, plan: &mut Plan, footprints: &[Footprint]) -> Result<(), GraphError> {
    let nothing = Contents { defined: false, writer: None, closes_at: u32::MAX };
    let new_map = |resource: &Resource| RangeMap::new(resource.cells() * resource.planes() as u64, nothing);
    let mut maps: Vec<_> = graph.resources().iter().map(new_map).collect();
    let mut apply = |boundary: &Boundary, change: &dyn Fn(&mut Contents)| {
        let map = &mut maps[boundary.resource.index()];
        Footprint::of_boundary(graph, boundary).each_content_run(|run| map.update(run, |_, contents| change(contents)));
    };
    for entry in &graph.structure.entries {
        apply(entry, &|contents| contents.defined = entry.state.valid);
    }
    for exit in &graph.structure.exits {
        apply(exit, &|contents| contents.closes_at = contents.closes_at.min(exit.closes_at));
    }
    let mut pinned = vec![false; maps.len()];
    for declared in graph.uses().iter().filter(|declared| declared.pinned_before != UNPINNED) {
        pinned[declared.resource.index()] = true;
    }

    for pass in graph.pass_ids() {
        let uses = graph.uses_of(pass);
        let (declared, footprints) = (&graph.uses()[uses.clone()], &footprints[uses.clone()]);
        for ((declared, footprint), filled) in declared.iter().zip(footprints).zip(&mut plan.uses[uses]) {
            let (id, mut finds_nothing) = (declared.resource, true);
            for plane in footprint.planes.clone() {
                for run in footprint.cells_in(plane) {
                    for (piece, contents) in maps[id.index()].within(run) {
                        if let Some(problem) = contents.fault(graph, pass, declared) {
                            return Err(graph.error(Some(pass), Some(id), part_at(graph.resource(id), piece), problem));
                        }
                        finds_nothing &= !contents.defined;
                    }
                }
            }
            filled.finds_nothing = finds_nothing;
        }
        for (declared, footprint) in declared.iter().zip(footprints) {
            if declared.effect != Effect::Read {
                let (map, writer) =
                    (&mut maps[declared.resource.index()], pinned[declared.resource.index()].then_some(pass));
                footprint.each_content_run(|run| {
                    map.update(run, |_, old| *old = Contents { defined: true, writer, ..*old })
                });
            }
        }
    }

    for exit in &graph.structure.exits {
        let resource = graph.resource(exit.resource);
        if resource.life == Life::Exported && maps[exit.resource.index()].iter().all(|run| !run.1.defined) {
            return Err(graph.error(None, Some(exit.resource), None, Problem::ExportedUnwritten));
        }
    }
    Ok(())
}

/// The first part of a run of content cells, to name in a message.
fn part_at(resource: &Resource, run: std::ops::Range<u64>) -> Option<Part> {
    let (plane, start) = (run.start / resource.cells(), run.start % resource.cells());
    let mut part = Part::of_cells(resource, start..resource.cells().min(start + run.end - run.start)).next()?;
    if let (Part::Texels { aspects, .. }, 2) = (&mut part, resource.planes()) {
        *aspects = if plane == 0 { Aspects::DEPTH } else { Aspects::STENCIL };
    }
    Some(part)
}

/// Finds the passes that can't run without each optional resource, and what they leave undefined.
pub(super) fn trace_optional(graph: &Graph, plan: &mut Plan, live: &[PassId]) {
    let mut tainted = vec![0u32; graph.resources().len()];
    let optional = graph.resource_ids().filter(|&id| graph.resource(id).traits.optional);
    if optional.enumerate().map(|(bit, id)| tainted[id.index()] = 1 << bit).count() == 0 {
        return;
    }
    for &pass in live {
        let uses = || graph.uses()[graph.uses_of(pass)].iter().zip(&plan.uses[graph.uses_of(pass)]);
        let depends = uses()
            .filter(|(declared, filled)| {
                filled.effect != Effect::Overwrite || graph.resource(declared.resource).traits.optional
            })
            .fold(0, |mask, (declared, _)| mask | tainted[declared.resource.index()]);
        plan.passes[pass.index()].depends_on_optional = depends;
        for (declared, filled) in uses().filter(|(_, filled)| filled.effect != Effect::Read) {
            let (resource, index) = (graph.resource(declared.resource), declared.resource.index());
            let replaces = filled.effect == Effect::Overwrite && filled.part == Part::whole(resource);
            let defines = filled.effect == Effect::Overwrite || filled.finds_nothing || resource.traits.optional;
            let spoiled = &mut plan.resources[index].spoiled_without;
            if replaces {
                (tainted[index], *spoiled) = (0, 0);
            }
            tainted[index] |= depends;
            *spoiled |= if defines { depends } else { 0 };
        }
    }
}
