//! Finds the passes that must run.
//!
//! **Problem.** A pass is worth running only if it has side effects, or if something needs what it
//! writes. An attachment is worth storing only if something needs its contents.
//!
//! **Method.** Walks the passes backwards, and keeps for each cell who needs its present contents.
//! At the frame's end, whatever follows needs all that is not transient. A pass that lives needs
//! what it reads or keeps, and what it overwrites is needed by no one before it.
//!
//! A cullable set starts as no result. Each time that a walk finds a live pass that uses such a
//! set, the set becomes a result, and the walk is repeated.
//!
//! **Invariants.** A redundant pass is culled, and any other with side effects lives. Whoever needs
//! what a pass writes is a later pass that lives, or what follows the frame.

use super::Input;
use super::cells::Cells;
use super::resolve::{Resolved, Uses};
use crate::plan::{Kept, Need};
use crate::{Effect, Life, PassId, ResourceId, Role};

/// By plane: who needs the contents.
type Needs = [Option<Need>; 2];

pub(super) struct Live {
    /// By pass: why it runs, unless it is culled.
    pub kept: Vec<Option<Kept>>,
    /// By use: who needs the contents after a write, a depth test or a pixel read.
    pub needed_by: Vec<Needs>,
}

pub(super) fn cull(input: Input<'_>, uses: &Uses<'_>) -> Live {
    let graph = input.graph;
    if graph.structure.cullable.is_empty() {
        return walk(input, uses, |_| true);
    }
    let sets = graph.cullable_sets();
    // By the first resource of a set.
    let mut is_wanted = vec![false; sets.len()];
    for set in graph.structure.exits.iter().filter_map(|exit| sets[exit.resource]) {
        is_wanted[set] = true;
    }
    loop {
        let live = walk(input, uses, |id| sets[id].is_none_or(|set| is_wanted[set]));
        let mut is_settled = true;
        for pass in graph.pass_ids().filter(|&pass| live.has(pass)) {
            for set in uses.of(pass).filter_map(|(_, used)| sets[used.resource]) {
                is_settled &= is_wanted[set];
                is_wanted[set] = true;
            }
        }
        if is_settled {
            return live;
        }
    }
}

/// `is_wanted` says whether the last contents of a resource that is no transient are a result.
fn walk(input: Input<'_>, uses: &Uses<'_>, is_wanted: impl Fn(ResourceId) -> bool) -> Live {
    let (graph, grids) = (input.graph, &uses.grids);
    let mut needs = Cells::new(grids, [None; 2]);
    for id in graph.resource_ids() {
        if graph.resource(id).life == Life::Transient || !is_wanted(id) {
            continue;
        }
        let results = [Some(Need::Result), grids[id].planes.has(1).then_some(Need::Result)];
        needs.update(id, grids[id].all(), |_, needs| *needs = results);
    }

    let mut live = Live {
        kept: vec![None; graph.passes().len()],
        needed_by: vec![[None; 2]; graph.uses().len()],
    };
    for pass in graph.pass_ids().rev().filter(|&pass| !uses.is_redundant(pass)) {
        let mut kept = graph.passes()[pass].side_effects.then_some(Kept::SideEffects);
        for (id, used) in uses.of(pass) {
            let writes = used.effect != Effect::Read;
            // Store ops also need to know what follows the last read within a rendering scope.
            if writes || matches!(used.role, Role::Depth | Role::PixelRead) {
                live.needed_by[id] = first_needs(uses, &needs, used);
            }
            if writes && kept.is_none() {
                let mut own_needs = live.needed_by[id];
                used.planes.complement().set_each(&mut own_needs, None);
                let need = own_needs[0].or(own_needs[1]);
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
        live.check_invariants(input, uses);
    }
    live
}

/// For each plane, the need of the use's first cell that has one.
#[inline]
fn first_needs(uses: &Uses<'_>, needs: &Cells<'_, Needs>, used: &Resolved) -> Needs {
    if let Some(&found) = needs.undivided(used.resource) {
        return found;
    }
    let planes = uses.grids[used.resource].planes;
    let mut first = [None; 2];
    for &cells in uses.cells(used) {
        for (_, found) in needs.within(used.resource, cells) {
            first = [first[0].or(found[0]), first[1].or(found[1])];
            if first[0].is_some() && (first[1].is_some() || !planes.has(1)) {
                return first;
            }
        }
    }
    first
}

/// Turns the needs after a live use into those before it.
#[inline]
fn pass_needs_back(uses: &Uses<'_>, needs: &mut Cells<'_, Needs>, pass: PassId, used: &Resolved) {
    let own = Some(Need::Pass(pass));
    if used.effect != Effect::Overwrite {
        return needs
            .update_all(used.resource, uses.cells(used), |needs| used.planes.set_each(needs, own));
    }
    needs.update_all(used.resource, uses.cells(used), |needs| {
        // What a use overwrites, another use by this same pass may still need.
        for plane in used.planes.indices() {
            needs[plane] = needs[plane].filter(|&need| Some(need) == own);
        }
    });
}

impl Live {
    #[inline]
    pub fn has(&self, pass: PassId) -> bool {
        self.kept[pass].is_some()
    }

    fn check_invariants(&self, input: Input<'_>, uses: &Uses<'_>) {
        let graph = input.graph;
        for pass in graph.pass_ids() {
            if uses.is_redundant(pass) {
                assert!(!self.has(pass), "a redundant pass lives");
            } else if graph.passes()[pass].side_effects {
                assert!(self.has(pass), "side effects are culled");
            }
            for need in self.needed_by[graph.uses_of(pass)].iter().flatten() {
                if let Some(Need::Pass(needer)) = *need {
                    assert!(needer > pass && self.has(needer), "a need is not a later live pass's");
                }
            }
        }
    }
}
