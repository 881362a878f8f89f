//! Follows contents forwards through the declared passes: what each use finds.

use super::footprint::Footprint;
use crate::graph::UNPINNED;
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
    /// Whether `pass` may find these contents through `declared`.
    #[inline]
    fn suit(&self, pass: PassId, declared: &Use) -> bool {
        pass.0 < self.closes_at
            && self.overwriter(declared).is_none()
            && (self.defined || declared.effect == Effect::Overwrite || declared.maybe_undefined)
    }

    /// The pass that overwrote the contents to which `declared` is pinned.
    #[inline]
    fn overwriter(&self, declared: &Use) -> Option<PassId> {
        self.writer.filter(|writer| writer.0 >= declared.pinned_before)
    }
}

/// Rejects reads of undefined or overwritten contents, and uses after export.
pub(super) fn check(graph: &Graph, plan: &mut Plan, footprints: &[Footprint]) -> Result<(), GraphError> {
    let nothing = Contents { defined: false, writer: None, closes_at: u32::MAX };
    let new_map = |resource: &Resource| RangeMap::new(resource.cells() * resource.planes() as u64, nothing);
    let mut maps: Vec<_> = graph.resources().iter().map(new_map).collect();
    for entry in &graph.structure.entries {
        let map = &mut maps[entry.resource.index()];
        Footprint::of_boundary(graph, entry).update(map, |contents| contents.defined = entry.state.valid);
    }
    for exit in &graph.structure.exits {
        let map = &mut maps[exit.resource.index()];
        Footprint::of_boundary(graph, exit).update(map, |old| old.closes_at = old.closes_at.min(exit.closes_at));
    }
    let mut pinned = vec![false; maps.len()];
    for declared in graph.uses().iter().filter(|declared| declared.pinned_before != UNPINNED) {
        pinned[declared.resource.index()] = true;
    }

    for pass in graph.pass_ids() {
        let uses = graph.uses_of(pass);
        let (declared, footprints) = (&graph.uses()[uses.clone()], &footprints[uses.clone()]);
        for ((declared, footprint), filled) in declared.iter().zip(footprints).zip(&mut plan.uses[uses]) {
            let map = &mut maps[declared.resource.index()];
            filled.finds_nothing = match map.uniform() {
                Some(all) if all.suit(pass, declared) => !all.defined,
                _ => check_each_run(graph, pass, declared, footprint, map)?,
            };
        }
        for (declared, footprint) in declared.iter().zip(footprints).filter(|pair| pair.0.effect != Effect::Read) {
            let (id, writer) = (declared.resource, pinned[declared.resource.index()].then_some(pass));
            footprint.update(&mut maps[id.index()], |old| *old = Contents { defined: true, writer, ..*old });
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

/// Checks all that a use finds, and says whether none of it is defined.
fn check_each_run(
    graph: &Graph,
    pass: PassId,
    declared: &Use,
    footprint: &Footprint,
    map: &RangeMap<Contents>,
) -> Result<bool, GraphError> {
    footprint.content_runs().flat_map(|run| map.within(run)).try_fold(true, |nothing, (cells, contents)| {
        let problem = match contents.overwriter(declared) {
            _ if contents.suit(pass, declared) => return Ok(nothing && !contents.defined),
            _ if pass.0 >= contents.closes_at => Problem::UsedAfterExport,
            Some(by) => Problem::PinnedOverwritten { by: graph.pass_name(by).into() },
            None => Problem::UndefinedContents,
        };
        let id = declared.resource;
        Err(graph.error(Some(pass), Some(id), part_at(graph.resource(id), cells), problem))
    })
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
