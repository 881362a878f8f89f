//! Sums up what each step does to each run of cells. Depth and stencil count as one from here on:
//! they share a layout, and writing either may rewrite the other.

use std::ops::Range;

use super::attachments::sources_of;
use super::footprint::Footprint;
use crate::plan::Plan;
use crate::range_map::RangeMap;
use crate::*;

/// What one step does to some cells.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Action {
    pub scope: Scope,
    pub layout: Layout,
    /// The first pass of the step to touch them.
    pub pass: Option<PassId>,
    /// A use by a foreign pass that leaves them in another state.
    pub changed_by: Option<UseId>,
    pub writes: bool,
    /// Their contents must survive into the step.
    pub keeps: bool,
    pub unordered: bool,
    /// The planes that are overwritten, a bit each.
    pub overwritten: u8,
}

impl Action {
    /// An action that belongs to no pass.
    pub fn outside_passes(scope: Scope, layout: Layout, writes: bool, keeps: bool) -> Self {
        Self { scope, layout, pass: None, changed_by: None, writes, keeps, unordered: false, overwritten: 0 }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Touch {
    pub resource: ResourceId,
    pub cells: Range<u64>,
    pub action: Action,
}

/// Every step's touches. Those of one step don't overlap.
pub(super) struct Touches {
    pub all: Vec<Touch>,
    pub by_step: Vec<Range<u32>>,
}

impl Touches {
    pub fn of(&self, step: usize) -> &[Touch] {
        &self.all[self.by_step[step].start as usize..self.by_step[step].end as usize]
    }
}

pub(super) fn gather(graph: &Graph, plan: &Plan, footprints: &[Footprint]) -> Touches {
    let mut all = Vec::with_capacity(graph.uses().len());
    let mut by_step = Vec::with_capacity(plan.steps.len());
    let mut last_step = vec![usize::MAX; graph.resources().len()];
    for (number, step) in plan.steps.iter().enumerate() {
        let (start, mut repeats) = (all.len(), false);
        if let Some(id) = step.poisons {
            let (stages, layout) = match graph.resource(id).is_image() {
                true => (Stages::CLEAR, Layout::TRANSFER_DST_OPTIMAL),
                false => (Stages::FILL, Layout::UNDEFINED),
            };
            let action = Action::outside_passes(Scope::new(stages, Accesses::TRANSFER_WRITE), layout, true, false);
            all.push(Touch { resource: id, cells: 0..graph.resource(id).cells(), action });
        }
        for &pass in &step.passes {
            for index in graph.uses_of(pass) {
                let Use { resource, role, .. } = graph.uses()[index];
                let action = action_of(graph, plan, pass, index, &footprints[index]);
                repeats |= std::mem::replace(&mut last_step[resource.index()], number) == number;
                for cells in footprints[index].cells() {
                    all.push(Touch { resource, cells, action });
                }
                if role == Role::Resolve {
                    all.extend(resolve_reads(graph, plan, footprints, pass, index));
                    repeats = true;
                }
            }
        }
        if repeats {
            combine(graph, plan, &mut all, start);
        }
        by_step.push(start as u32..all.len() as u32);
    }
    Touches { all, by_step }
}

/// A resolve reads its source as a colour attachment, even if it is depth.
fn resolve_reads(
    graph: &Graph,
    plan: &Plan,
    footprints: &[Footprint],
    pass: PassId,
    resolve: usize,
) -> impl Iterator<Item = Touch> {
    let scope = Scope::new(Stages::COLOR_ATTACHMENT_OUTPUT, Accesses::COLOR_ATTACHMENT_READ);
    sources_of(graph, pass, resolve).flat_map(move |source| {
        let action = Action { scope, ..action_of(graph, plan, pass, source, &footprints[source]) };
        footprints[source].cells().map(move |cells| Touch { resource: graph.uses()[source].resource, cells, action })
    })
}

#[inline(always)]
fn action_of(graph: &Graph, plan: &Plan, pass: PassId, index: usize, footprint: &Footprint) -> Action {
    let (declared, filled) = (&graph.uses()[index], &plan.uses[index]);
    let resource = graph.resource(declared.resource);
    let changed_by = graph.state_left_by(declared).map(|_| UseId(index as u32));
    let overwritten = match filled.effect {
        Effect::Overwrite => (1 << footprint.planes.end) - (1 << footprint.planes.start),
        _ => 0,
    };
    Action {
        scope: filled.scope,
        layout: filled.layout,
        pass: Some(pass),
        changed_by,
        writes: filled.effect != Effect::Read || changed_by.is_some(),
        keeps: overwritten == 0 || keeps(plan, Some(pass), resource, overwritten),
        // Load and store ops may rewrite a whole attachment, so those writes always take turns.
        unordered: declared.unordered && filled.effect != Effect::Read && !declared.role.is_attachment(),
        overwritten,
    }
}

/// Whether contents must survive into a pass although it overwrites some planes: poison must, and so
/// must what outlasts the frame if the pass may be skipped.
fn keeps(plan: &Plan, pass: Option<PassId>, resource: &Resource, overwritten: u8) -> bool {
    (overwritten.count_ones() as usize) < resource.planes()
        || match resource.life {
            Life::Transient => plan.options.poison,
            _ => {
                !resource.traits.optional && pass.is_some_and(|pass| plan.passes[pass.index()].depends_on_optional != 0)
            }
        }
}

/// Replaces the touches from `start` on with ones that don't overlap.
fn combine(graph: &Graph, plan: &Plan, all: &mut Vec<Touch>, start: usize) {
    let mut touches = all.split_off(start);
    touches.sort_by_key(|touch| touch.resource);
    for group in touches.chunk_by(|a, b| a.resource == b.resource) {
        let (id, resource) = (group[0].resource, graph.resource(group[0].resource));
        let mut sums = RangeMap::new(resource.cells(), None::<Action>);
        for Touch { cells, action, .. } in group {
            sums.update(cells.clone(), |_, sum| {
                let Some(sum) = sum else { return *sum = Some(*action) };
                sum.scope |= action.scope;
                sum.writes |= action.writes;
                sum.unordered &= action.unordered;
                // Within a scope, only the first pass decides what comes in.
                if sum.pass == action.pass {
                    let other_plane =
                        sum.overwritten ^ action.overwritten != 0 && sum.overwritten * action.overwritten != 0;
                    sum.overwritten |= action.overwritten;
                    sum.keeps = if other_plane {
                        keeps(plan, sum.pass, resource, sum.overwritten)
                    } else {
                        sum.keeps || action.keeps
                    };
                }
            });
        }
        all.extend(sums.iter().filter_map(|(cells, sum)| sum.map(|action| Touch { resource: id, cells, action })));
    }
}
