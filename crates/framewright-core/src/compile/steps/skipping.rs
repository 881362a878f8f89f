//! What becomes of a frame when a swapchain gives no image: which passes are skipped, and which
//! contents that *spoils*, by leaving them undefined. Skipped passes keep their barriers.
//!
//! Each mask here has a bit for each optional resource, in declared order.

use crate::compile::Input;
use crate::compile::cells::{CellRun, Cells};
use crate::compile::cull::Live;
use crate::compile::resolve::Uses;
use crate::{Effect, Life, Part, PassId, ResourceId};

/// Both lists are empty if nothing is optional.
#[derive(Default)]
pub struct Skipping<'a> {
    /// By pass: the optional resources without which it is skipped.
    dependencies: &'a [u32],
    /// All cells of what outlasts the frame, in order, with the optional resources without which
    /// they end up undefined.
    spoils: &'a [(ResourceId, CellRun, u32)],
}

impl Skipping<'_> {
    #[inline]
    pub fn depends_on_optional(&self, pass: PassId) -> u32 {
        self.dependencies.get(pass.index()).copied().unwrap_or(0)
    }

    /// Shows `visit` each run of `cells` that is spoiled alike, with its mask.
    #[inline]
    pub fn visit_spoils(
        &self,
        id: ResourceId,
        cells: CellRun,
        mut visit: impl FnMut(CellRun, u32),
    ) {
        if self.spoils.is_empty() {
            return visit(cells, 0);
        }
        let first = self.spoils.partition_point(|run| (run.0, run.1.end) <= (id, cells.start));
        for &(resource, run, mask) in &self.spoils[first..] {
            if resource != id || !run.meets(cells) {
                break;
            }
            visit(CellRun { start: run.start.max(cells.start), end: run.end.min(cells.end) }, mask);
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Cell {
    /// It holds contents that a skipped write would leave standing.
    is_intact: bool,
    spoiled_without: u32,
}

pub(super) fn trace<'a>(
    Input { graph, scratch, .. }: Input<'a>,
    uses: &Uses<'_>,
    live: &Live,
    passes: &[PassId],
) -> Skipping<'a> {
    let is_optional = |id: ResourceId| graph.resource(id).traits.optional;
    if !graph.resources().iter().any(|resource| resource.traits.optional) {
        return Skipping::default();
    }
    // By resource: the optional resources on which its present contents depend.
    let taints = scratch.filled(graph.resources().len(), 0u32);
    for (bit, id) in graph.resource_ids().filter(|&id| is_optional(id)).enumerate() {
        taints[id] = 1 << bit;
    }
    let mut cells = Cells::new(&uses.grids, Cell::default());
    for (entry, run) in uses.entries() {
        cells.update(entry.resource, run, |_, cell| cell.is_intact = entry.state.valid);
    }

    let dependencies = scratch.filled(graph.passes().len(), 0);
    for &pass in passes {
        let mut depends = 0;
        for (_, used) in uses.of(pass) {
            if used.effect != Effect::Overwrite || is_optional(used.resource) {
                depends |= taints[used.resource];
            }
        }
        dependencies[pass] = depends;
        for (id, used) in uses.of(pass).filter(|(_, used)| used.effect != Effect::Read) {
            let (resource, all_planes) =
                (graph.resource(used.resource), uses.grids[used.resource].planes);
            let planes = used.planes;
            let overwrites = used.effect == Effect::Overwrite && planes == all_planes;
            if overwrites && used.part == Part::whole(resource) {
                taints[used.resource] = 0;
            }
            taints[used.resource] |= depends;
            if resource.life == Life::Transient {
                continue;
            }
            // Contents that nothing needs are not stored, so they can't stand in for a later write.
            let is_stored = planes.indices().all(|plane| live.needed_by[id][plane].is_some());
            for &run in uses.cells(used) {
                cells.update(used.resource, run, |_, cell| {
                    if overwrites && depends == 0 {
                        cell.spoiled_without = 0;
                    }
                    // A window shows all of its passes or none.
                    if !cell.is_intact || resource.traits.optional {
                        cell.spoiled_without |= depends;
                    }
                    cell.is_intact = is_stored;
                });
            }
        }
    }

    let mut spoils = scratch.list(0);
    for id in graph.resource_ids().filter(|&id| graph.resource(id).life != Life::Transient) {
        spoils.extend(cells.of(id).map(|(run, cell)| (id, run, cell.spoiled_without)));
    }
    Skipping { dependencies, spoils: spoils.into_bump_slice() }
}
