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

pub(super) struct Live<'a> {
    /// By pass: why it runs, unless it is culled.
    pub kept: &'a [Option<Kept>],
    /// By use: who needs the contents after a write, a depth test or a pixel read.
    pub needed_by: &'a [Needs],
}

pub(super) fn cull<'a>(input: Input<'a>, uses: &Uses<'_>) -> Live<'a> {
    let Input { graph, scratch, .. } = input;
    let mut walker = Walker {
        input,
        uses,
        needs: Cells::new(&uses.grids, [None; 2]),
        kept: scratch.filled(graph.passes().len(), None),
        needed_by: scratch.filled(graph.uses().len(), [None; 2]),
    };
    if graph.structure.cullable.is_empty() {
        walker.walk(|_| true);
    } else {
        walk_until_sets_settle(&mut walker);
    }
    let live = Live { kept: walker.kept, needed_by: walker.needed_by };
    if cfg!(debug_assertions) {
        live.check_invariants(input, uses);
    }
    live
}

struct Walker<'a, 'u> {
    input: Input<'a>,
    uses: &'u Uses<'u>,
    needs: Cells<'u, Needs>,
    /// As in [`Live`].
    kept: &'a mut [Option<Kept>],
    needed_by: &'a mut [Needs],
}

fn walk_until_sets_settle(walker: &mut Walker<'_, '_>) {
    let (graph, uses) = (walker.input.graph, walker.uses);
    let sets = graph.cullable_sets();
    // By the first resource of a set.
    let mut is_wanted = vec![false; sets.len()];
    for set in graph.structure.exits.iter().filter_map(|exit| sets[exit.resource]) {
        is_wanted[set] = true;
    }
    loop {
        walker.walk(|id| sets[id].is_none_or(|set| is_wanted[set]));
        let mut is_settled = true;
        for pass in graph.pass_ids().filter(|&pass| walker.kept[pass].is_some()) {
            for set in uses.of(pass).filter_map(|(_, used)| sets[used.resource]) {
                is_settled &= is_wanted[set];
                is_wanted[set] = true;
            }
        }
        if is_settled {
            return;
        }
        for id in graph.resource_ids() {
            walker.needs.update_whole(id, |needs| *needs = [None; 2]);
        }
    }
}

impl Walker<'_, '_> {
    /// `is_wanted` says whether the last contents of a resource that is no transient are a result.
    fn walk(&mut self, is_wanted: impl Fn(ResourceId) -> bool) {
        let Self { input: Input { graph, options, .. }, uses, .. } = *self;
        for (id, resource) in ResourceId::all().zip(graph.resources()) {
            if resource.life == Life::Transient || !is_wanted(id) {
                continue;
            }
            let results =
                [Some(Need::Result), uses.grids[id].planes.has(1).then_some(Need::Result)];
            self.needs.update_whole(id, |needs| *needs = results);
        }
        for pass in graph.pass_ids().rev() {
            if uses.is_redundant[pass] {
                continue;
            }
            let mut kept = graph.passes()[pass].side_effects.then_some(Kept::SideEffects);
            for (id, used) in uses.of(pass) {
                let writes = used.effect != Effect::Read;
                // Store ops also need to know what follows the last read within a rendering scope.
                if !writes && !matches!(used.role, Role::Depth | Role::PixelRead) {
                    continue;
                }
                let mut needs = match used.value {
                    Some(value) => self.needs[value],
                    None => first_needs(uses, &self.needs, used),
                };
                self.needed_by[id] = needs;
                if writes && kept.is_none() {
                    used.planes.complement().set_each(&mut needs, None);
                    kept = needs[0].or(needs[1]).map(|need| Kept::Writes(used.resource, need));
                }
            }
            if kept.is_none() && !options.cull {
                kept = Some(Kept::CullingOff);
            }
            self.kept[pass] = kept;
            if kept.is_some() {
                for (_, used) in uses.of(pass) {
                    pass_needs_back(uses, &mut self.needs, pass, used);
                }
            }
        }
    }
}

/// For each plane, the need of the use's first cell that has one.
#[inline(never)]
fn first_needs(uses: &Uses<'_>, needs: &Cells<'_, Needs>, used: &Resolved) -> Needs {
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
#[inline(always)]
fn pass_needs_back(uses: &Uses<'_>, needs: &mut Cells<'_, Needs>, pass: PassId, used: &Resolved) {
    let (own, planes) = (Some(Need::Pass(pass)), used.planes);
    if used.effect != Effect::Overwrite {
        return needs.update_use(uses, used, move |needs| planes.set_each(needs, own));
    }
    needs.update_use(uses, used, move |needs| {
        // What a use overwrites, another use by this same pass may still need.
        for (plane, need) in needs.iter_mut().enumerate() {
            if planes.has(plane) && *need != own {
                *need = None;
            }
        }
    });
}

impl Live<'_> {
    #[inline]
    pub fn has(&self, pass: PassId) -> bool {
        self.kept[pass].is_some()
    }

    fn check_invariants(&self, input: Input<'_>, uses: &Uses<'_>) {
        let graph = input.graph;
        for pass in graph.pass_ids() {
            if uses.is_redundant[pass] {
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
