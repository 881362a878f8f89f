//! Follows contents forwards through the declared passes: what each use finds.

use crate::graph::{Boundary, UNPINNED};
use crate::plan::Plan;
use crate::range_map::RangeMap;
use crate::{Aspects, Effect, Graph, GraphError, Life, Part, PassId, Problem, Resource};

#[derive(Clone, Copy, PartialEq)]
struct Contents {
    defined: bool,
    /// Kept only for resources with a pinned use, so that other resources' runs coalesce.
    writer: Option<PassId>,
    /// The first pass that may not use them.
    closes_at: u32,
}

fn each_run(resource: &Resource, part: &Part, mut visit: impl FnMut(std::ops::Range<u64>)) {
    part.planes(resource).for_each(|plane| part.content_cells(resource, plane).for_each(&mut visit));
}

/// Rejects reads of undefined or overwritten contents, and uses after export.
pub(super) fn check(graph: &Graph, plan: &mut Plan) -> Result<(), GraphError> {
    let nothing = Contents { defined: false, writer: None, closes_at: u32::MAX };
    let new_map = |resource: &Resource| RangeMap::new(resource.cells() * resource.planes() as u64, nothing);
    let mut maps: Vec<_> = graph.resources().iter().map(new_map).collect();
    let mut apply = |boundary: &Boundary, change: &dyn Fn(&mut Contents)| {
        let (resource, map) = (graph.resource(boundary.resource), &mut maps[boundary.resource.index()]);
        let part = boundary.span.within(resource, Aspects::empty());
        each_run(resource, &part, |run| map.update(run, |_, contents| change(contents)));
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
        for (declared, filled) in graph.uses()[uses.clone()].iter().zip(&mut plan.uses[uses.clone()]) {
            let (resource, map) = (graph.resource(declared.resource), &maps[declared.resource.index()]);
            let must_be_defined = declared.effect != Effect::Overwrite && !declared.maybe_undefined;
            let (mut finds_nothing, mut fault) = (true, None);
            each_run(resource, &filled.part, |run| {
                for (piece, contents) in map.within(run) {
                    finds_nothing &= !contents.defined;
                    let problem = match contents.writer {
                        _ if pass.0 >= contents.closes_at => Problem::UsedAfterExport,
                        Some(by) if by.0 >= declared.pinned_before => {
                            Problem::PinnedOverwritten { by: graph.pass_name(by).into() }
                        }
                        _ if must_be_defined && !contents.defined => Problem::UndefinedContents,
                        _ => continue,
                    };
                    fault.get_or_insert((piece, problem));
                }
            });
            if let Some((piece, problem)) = fault {
                return Err(graph.error(Some(pass), Some(declared.resource), part_at(resource, piece), problem));
            }
            filled.finds_nothing = finds_nothing;
        }
        for (declared, filled) in graph.uses()[uses.clone()].iter().zip(&plan.uses[uses]) {
            if filled.effect != Effect::Read {
                let (id, writer) = (declared.resource, pinned[declared.resource.index()].then_some(pass));
                each_run(graph.resource(id), &filled.part, |run| {
                    maps[id.index()].update(run, |_, old| *old = Contents { defined: true, writer, ..*old });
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
