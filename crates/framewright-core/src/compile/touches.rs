//! Sums up what each step does to each run of cells. Depth and stencil count as one from here on:
//! they share a layout, and writing either may rewrite the other.

use std::ops::Range;

use super::attachments::sources_of;
use super::cells::Grids;
use crate::graph::Planes;
use crate::plan::{Plan, UsePlan};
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
    /// It gives them contents. A foreign pass's own barriers, and a write to an empty range, don't.
    pub defines: bool,
    /// Their contents must survive into the step.
    pub keeps: bool,
    pub unordered: bool,
    /// For summing up: the planes that are overwritten.
    pub overwritten: Planes,
}

impl Action {
    /// An action that belongs to no pass.
    pub fn outside_passes(scope: Scope, layout: Layout, writes: bool, keeps: bool) -> Self {
        Self {
            scope,
            layout,
            pass: None,
            changed_by: None,
            writes,
            defines: writes,
            keeps,
            unordered: false,
            overwritten: Planes::empty(),
        }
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
    /// One for each use, and then those of the steps for which that is not enough.
    all: Vec<Touch>,
    by_step: Vec<Range<u32>>,
    /// By resource: its first step to its last, or [`UNTOUCHED`].
    spans: Vec<Range<u32>>,
}

pub(super) const UNTOUCHED: Range<u32> = Range { start: u32::MAX, end: 0 };

/// Extends a span to `time`, which is no earlier than those that it holds.
#[inline]
pub(super) fn extend_to(span: &mut Range<u32>, time: u32) {
    *span = span.start.min(time)..time + 1;
}

impl Touches {
    #[inline]
    pub fn of(&self, step: usize) -> &[Touch] {
        &self.all[self.by_step[step].start as usize..self.by_step[step].end as usize]
    }

    #[inline]
    pub fn first_step(&self, id: ResourceId) -> u32 {
        self.spans[id.index()].start
    }

    /// The steps from a resource's first use to its last.
    #[inline]
    pub fn steps_of(&self, id: ResourceId) -> Option<Range<u32>> {
        Some(self.spans[id.index()].clone()).filter(|span| !span.is_empty())
    }

    /// Puts the steps in the order of `sequence`.
    pub fn permute(&mut self, sequence: &[u32]) {
        self.by_step = sequence.iter().map(|&step| self.by_step[step as usize].clone()).collect();
        self.spans.fill(UNTOUCHED);
        for (touches, step) in self.by_step.iter().zip(0..) {
            for touch in &self.all[touches.start as usize..touches.end as usize] {
                extend_to(&mut self.spans[touch.resource.index()], step);
            }
        }
    }
}

pub(super) fn gather(graph: &Graph, plan: &Plan, grids: &Grids) -> Touches {
    let mut all: Vec<_> = graph
        .uses()
        .iter()
        .zip(&plan.uses)
        .map(|(declared, filled)| plain_touch(grids, declared, filled))
        .collect();
    let mut by_step = Vec::with_capacity(plan.steps.len());
    let mut spans = vec![UNTOUCHED; graph.resources().len()];
    for (step, number) in plan.steps.iter().zip(0..) {
        let (mut repeats, mut plain, mut uses) =
            (false, step.passes.len() == 1 && !plan.options.poison, 0..0);
        for &pass in &step.passes {
            uses = graph.uses_of(pass);
            plain &= plan.passes[pass.index()].depends_on_optional == 0;
            for touch in &mut all[uses.clone()] {
                let span = &mut spans[touch.resource.index()];
                repeats |= span.end == number + 1;
                plain &= !touch.cells.is_empty();
                extend_to(span, number);
                touch.action.pass = Some(pass);
            }
        }
        if let Some(id) = step.poisons {
            extend_to(&mut spans[id.index()], number);
        }
        if repeats || !plain {
            uses.start = all.len();
            all.extend(step.poisons.map(|id| poisoning(graph, id)));
            step.passes
                .iter()
                .for_each(|&pass| add_exact_touches(graph, plan, grids, pass, &mut all));
            if repeats {
                combine(graph, plan, grids, &mut all, uses.start);
            }
            uses.end = all.len();
        }
        by_step.push(uses.start as u32..uses.end as u32);
    }
    Touches { all, by_step, spans }
}

#[cold]
fn poisoning(graph: &Graph, id: ResourceId) -> Touch {
    let (stages, layout) = match graph.resource(id).is_image() {
        true => (Stages::CLEAR, Layout::TRANSFER_DST_OPTIMAL),
        false => (Stages::FILL, Layout::UNDEFINED),
    };
    let action =
        Action::outside_passes(Scope::new(stages, Accesses::TRANSFER_WRITE), layout, true, false);
    Touch { resource: id, cells: 0..graph.resource(id).cells(), action }
}

/// What a use does in the usual case. It has no cells if its role or its resource needs a closer
/// look.
#[inline(always)]
fn plain_touch(grids: &Grids, declared: &Use, filled: &UsePlan) -> Touch {
    let (grid, writes, overwrites) = (
        &grids[declared.resource],
        filled.effect != Effect::Read,
        filled.effect == Effect::Overwrite,
    );
    let mut action = Action::outside_passes(filled.scope, filled.layout, writes, !overwrites);
    // Load and store ops may rewrite a whole attachment, so those writes always take turns.
    action.unordered = declared.unordered && writes && !declared.role.is_attachment();
    action.writes |= filled.part.is_empty() && declared.effect != Effect::Read;
    let plain = grid.is_undivided() && !matches!(declared.role, Role::Raw | Role::Resolve);
    Touch { resource: declared.resource, cells: 0..if plain { grid.cells } else { 0 }, action }
}

/// Adds a pass's touches cut down to their parts, with what foreign passes and resolves do besides.
#[cold]
fn add_exact_touches(
    graph: &Graph,
    plan: &Plan,
    grids: &Grids,
    pass: PassId,
    all: &mut Vec<Touch>,
) {
    for index in graph.uses_of(pass).filter(|&index| graph.uses()[index].role == Role::Resolve) {
        // A resolve reads its source as a colour attachment, even if it is depth.
        let reads = Scope::new(Stages::COLOR_ATTACHMENT_OUTPUT, Accesses::COLOR_ATTACHMENT_READ);
        sources_of(graph, pass, index).for_each(|source| all[source].action.scope |= reads);
    }
    for index in graph.uses_of(pass) {
        let (Touch { resource, mut action, .. }, part) =
            (all[index].clone(), &plan.uses[index].part);
        if !action.keeps {
            action.overwritten = part.planes(grids[resource].planes);
            action.keeps = action.overwritten != grids[resource].planes
                || must_keep(plan, pass, graph.resource(resource));
        }
        if graph.state_left_by(&graph.uses()[index]).is_some() {
            (action.changed_by, action.writes) = (Some(UseId(index as u32)), true);
        }
        for cells in grids.runs(resource, part) {
            all.push(Touch { resource, cells, action });
        }
    }
}

/// Whether contents must survive into a pass although it overwrites them: poison must, and so must
/// what outlasts the frame if the pass may be skipped.
#[inline]
fn must_keep(plan: &Plan, pass: PassId, resource: &Resource) -> bool {
    match resource.life {
        Life::Transient => plan.options.poison,
        _ => !resource.traits.optional && plan.passes[pass.index()].depends_on_optional != 0,
    }
}

/// Whether these are one touch of a resource, or two of different cells, as when a mip is made from
/// another.
fn is_plainly_apart(touches: &[Touch]) -> bool {
    match touches {
        [a, b] => a.cells.end <= b.cells.start || b.cells.end <= a.cells.start,
        _ => touches.len() == 1,
    }
}

/// Replaces the touches from `start` on with ones that don't overlap.
#[cold]
fn combine(graph: &Graph, plan: &Plan, grids: &Grids, all: &mut Vec<Touch>, start: usize) {
    all[start..].sort_by_key(|touch| touch.resource);
    let same_resource = |a: &Touch, b: &Touch| a.resource == b.resource;
    if all[start..].chunk_by(same_resource).all(is_plainly_apart) {
        return;
    }
    for group in all.split_off(start).chunk_by(same_resource) {
        if is_plainly_apart(group) {
            all.extend_from_slice(group);
            continue;
        }
        let (id, resource) = (group[0].resource, graph.resource(group[0].resource));
        let mut sums = RangeMap::new(grids[id].cells, None::<Action>);
        for Touch { cells, action, .. } in group {
            sums.update(cells.clone(), |_, sum| {
                let Some(sum) = sum else { return *sum = Some(*action) };
                sum.scope |= action.scope;
                sum.writes |= action.writes;
                sum.defines |= action.defines;
                sum.unordered &= action.unordered;
                // Within a scope, only the first pass decides what comes in.
                if sum.pass == action.pass {
                    let other_plane = sum.overwritten != action.overwritten
                        && !sum.overwritten.is_empty()
                        && !action.overwritten.is_empty();
                    sum.overwritten |= action.overwritten;
                    sum.keeps = if other_plane {
                        sum.pass.is_some_and(|pass| must_keep(plan, pass, resource))
                    } else {
                        sum.keeps || action.keeps
                    };
                }
            });
        }
        all.extend(
            sums.iter()
                .filter_map(|(cells, sum)| sum.map(|action| Touch { resource: id, cells, action })),
        );
    }
}
