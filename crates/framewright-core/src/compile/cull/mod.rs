//! Finds the passes that must run.
//!
//! **Problem.** A pass is worth running only if it has side effects, or if something needs what it
//! writes. An attachment is worth storing only if something needs its contents.
//!
//! **Method.** Walks the passes backwards, and keeps for each cell who needs its present contents.
//! At the frame's end, whatever follows needs all that is not transient. A pass that lives needs
//! what it reads or keeps, and what it overwrites is needed by no one before it.
//!
//! **Invariants.** A pass with side effects lives. Whoever needs what a pass writes is a later pass
//! that lives, or what follows the frame.

use super::Input;
use super::cells::Cells;
use super::resolve::{Resolved, Uses};
use crate::plan::{Kept, Need};
use crate::{Effect, Graph, Life, PassId, Role};

/// By plane: who needs the contents.
type Needs = [Option<Need>; 2];

pub(super) struct Live {
    /// By pass: why it runs, unless it is culled.
    pub kept: Vec<Option<Kept>>,
    /// By use: who needs the contents after a write, a depth test or a pixel read.
    pub needed_by: Vec<Needs>,
}

pub(super) fn cull(input: Input<'_>, uses: &Uses<'_>) -> Live {
    let (graph, grids) = (input.graph, &uses.grids);
    let mut needs = Cells::new(grids, [None; 2]);
    for id in graph.resource_ids().filter(|&id| graph.resource(id).life != Life::Transient) {
        let results = [0, 1].map(|plane| grids[id].planes.has(plane).then_some(Need::Result));
        needs.update(id, grids[id].all(), |_, needs| *needs = results);
    }

    let mut live = Live {
        kept: vec![None; graph.passes().len()],
        needed_by: vec![[None; 2]; graph.uses().len()],
    };
    for pass in graph.pass_ids().rev() {
        let mut kept = graph.passes()[pass].side_effects.then_some(Kept::SideEffects);
        for (id, used) in uses.of(pass) {
            let writes = used.effect != Effect::Read;
            // Store ops also need to know what follows the last read within a rendering scope.
            if writes || matches!(used.role, Role::Depth | Role::PixelRead) {
                live.needed_by[id] = first_needs(uses, &needs, used);
            }
            if writes && kept.is_none() {
                let planes = used.part.planes(grids[used.resource].planes);
                let need = planes.indices().find_map(|plane| live.needed_by[id][plane]);
                kept = need.map(|need| Kept::Writes(used.resource, need));
            }
        }
        if kept.is_none() && !input.options.cull {
            kept = Some(Kept::CullingOff);
        }
        live.kept[pass] = kept;
        if kept.is_some() {
            for (_, used) in uses.of(pass) {
                pass_needs_back(uses, &mut needs, pass, used);
            }
        }
    }
    if cfg!(debug_assertions) {
        live.check_invariants(graph);
    }
    live
}

/// For each plane, the need of the use's first cell that has one.
#[inline]
fn first_needs(uses: &Uses<'_>, needs: &Cells<'_, Needs>, used: &Resolved) -> Needs {
    let planes = uses.grids[used.resource].planes;
    let mut first = [None; 2];
    for &cells in uses.cells(used) {
        for (_, found) in needs.within(used.resource, cells) {
            first = [first[0].or(found[0]), first[1].or(found[1])];
            if planes.indices().all(|plane| first[plane].is_some()) {
                return first;
            }
        }
    }
    first
}

/// Turns the needs after a live use into those before it.
#[inline]
fn pass_needs_back(uses: &Uses<'_>, needs: &mut Cells<'_, Needs>, pass: PassId, used: &Resolved) {
    let planes = used.part.planes(uses.grids[used.resource].planes);
    let own = Some(Need::Pass(pass));
    for &cells in uses.cells(used) {
        needs.update(used.resource, cells, |_, needs| {
            for plane in planes.indices() {
                // What a use overwrites, another use by this same pass may still need.
                let is_needed = used.effect != Effect::Overwrite || needs[plane] == own;
                needs[plane] = if is_needed { own } else { None };
            }
        });
    }
}

impl Live {
    #[inline]
    pub fn has(&self, pass: PassId) -> bool {
        self.kept[pass].is_some()
    }

    fn check_invariants(&self, graph: &Graph) {
        for pass in graph.pass_ids() {
            assert!(
                self.has(pass) || !graph.passes()[pass].side_effects,
                "side effects are culled"
            );
            for need in self.needed_by[graph.uses_of(pass)].iter().flatten() {
                if let Some(Need::Pass(needer)) = *need {
                    assert!(needer > pass && self.has(needer), "a need is not a later live pass's");
                }
            }
        }
    }
}
