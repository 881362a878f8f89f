//! Sums up what each step does to each run of cells.
//!
//! Depth and stencil count as one from here on: they share a layout, and writing either may rewrite
//! the other.

use super::{Lifetime, Merging, Skipping, Step};
use crate::compile::Input;
use crate::compile::cells::CellRun;
use crate::compile::resolve::{Resolved, Uses};
use crate::graph::Planes;
use crate::plan::{Hazard, StepId};
use crate::range_map::RangeMap;
use crate::{Accesses, Effect, Layout, Life, PassId, ResourceId, Role, Scope, Stages, UseId};

/// What one step does to some cells.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Action {
    pub scope: Scope,
    pub layout: Layout,
    /// The first pass of the step to touch them.
    pub pass: Option<PassId>,
    /// A use by a foreign pass that leaves them in another state.
    pub changed_by: Option<UseId>,
    /// It must follow every earlier access, and every later one must follow it.
    pub writes: bool,
    /// It gives them contents. A foreign pass's own barriers, and a write to an empty range, don't.
    pub defines: bool,
    /// Their contents must survive into the step.
    pub keeps: bool,
    /// It needs no barrier against a neighbouring write that says the same.
    pub unordered: bool,
    /// For summing up: the planes that it overwrites.
    pub overwritten: Planes,
}

/// The last access to some cells, as far as it decides the hazard of the next.
#[derive(Clone, Copy)]
pub enum Earlier {
    Write,
    Read,
}

impl Action {
    /// A read by no pass.
    pub fn read(scope: Scope, layout: Layout) -> Self {
        Self {
            scope,
            layout,
            pass: None,
            changed_by: None,
            writes: false,
            defines: false,
            keeps: true,
            unordered: false,
            overwritten: Planes::empty(),
        }
    }

    /// Readies cells for a state outside the frame, with their contents if the state has any.
    pub fn ready_for(state: &crate::State, scope: Scope) -> Self {
        Self { keeps: state.valid, ..Self::read(scope, state.layout) }
    }

    /// Why this action waits for an earlier access. A read waits for another only to change the
    /// layout, since a transition is a write.
    #[inline]
    pub fn hazard_after(&self, earlier: Earlier) -> Hazard {
        match earlier {
            Earlier::Write if self.keeps => Hazard::ReadAfterWrite,
            Earlier::Write => Hazard::WriteAfterWrite,
            Earlier::Read if self.writes => Hazard::WriteAfterRead,
            Earlier::Read => Hazard::LayoutChange,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Touch {
    pub resource: ResourceId,
    pub cells: CellRun,
    pub action: Action,
}

pub(super) struct Toucher<'a> {
    pub input: Input<'a>,
    pub uses: &'a Uses<'a>,
    pub merging: &'a Merging,
    pub skipping: &'a Skipping,
}

impl Toucher<'_> {
    /// All steps' touches, and each resource's lifetime. Tells each step which touches are its own.
    pub fn gather(&self, steps: &mut [Step]) -> (Vec<Touch>, Vec<Option<Lifetime>>) {
        let graph = self.input.graph;
        let mut touches = Vec::with_capacity(graph.uses().len());
        let mut lifetimes = vec![None::<Lifetime>; graph.resources().len()];
        for (number, step) in StepId::all().zip(steps) {
            let first = touches.len();
            if let Some(id) = step.poisons {
                Lifetime::extend(&mut lifetimes[id], number);
                touches.push(self.poisoning(id));
            }
            let mut repeats = false;
            for &pass in &step.passes {
                for (id, used) in self.uses.of(pass) {
                    let lifetime = &mut lifetimes[used.resource];
                    repeats |= lifetime.is_some_and(|lifetime| lifetime.last == number);
                    Lifetime::extend(lifetime, number);
                    let action = self.action(pass, id, used);
                    for &cells in self.uses.cells(used) {
                        touches.push(Touch { resource: used.resource, cells, action });
                    }
                }
            }
            if repeats {
                self.combine(&mut touches, first);
            }
            step.touches = first as u32..touches.len() as u32;
        }
        (touches, lifetimes)
    }

    #[cold]
    fn poisoning(&self, id: ResourceId) -> Touch {
        let (stages, layout) = if self.input.graph.resource(id).is_image() {
            (Stages::CLEAR, Layout::TRANSFER_DST_OPTIMAL)
        } else {
            (self.input.abilities.fill_stages(), Layout::UNDEFINED)
        };
        let scope = Scope::new(stages, Accesses::TRANSFER_WRITE);
        let action =
            Action { writes: true, defines: true, keeps: false, ..Action::read(scope, layout) };
        Touch { resource: id, cells: self.uses.grids[id].all(), action }
    }

    #[inline]
    fn action(&self, pass: PassId, id: UseId, used: &Resolved) -> Action {
        let graph = self.input.graph;
        let declared = &graph.uses()[id];
        let mut action = Action::read(self.merging.scope(id, used), self.merging.layout(id, used));
        action.pass = Some(pass);
        action.defines = used.effect != Effect::Read;
        action.writes = declared.effect != Effect::Read;
        // Load and store ops may rewrite a whole attachment, so those writes always take turns.
        action.unordered = declared.unordered && action.defines && !used.role.is_attachment();
        if used.effect == Effect::Overwrite {
            let all_planes = self.uses.grids[used.resource].planes;
            action.overwritten = used.planes;
            action.keeps = action.overwritten != all_planes || self.must_keep(pass, used.resource);
        }
        // A foreign pass's own barriers may move the layout, which is a write.
        if used.role == Role::Raw && graph.state_left_by(declared).is_some() {
            action.changed_by = Some(id);
            action.writes = true;
        }
        // A resolve reads its source as a colour attachment, even if it is depth.
        if used.is_drawn_to()
            && self.uses.targets[pass].samples > 1
            && self.uses.resolve_of(pass, id).is_some()
        {
            action.scope |=
                Scope::new(Stages::COLOR_ATTACHMENT_OUTPUT, Accesses::COLOR_ATTACHMENT_READ);
        }
        action
    }

    /// Whether contents must survive into a pass although it overwrites them: poison must, and so
    /// must what outlasts the frame if the pass may be skipped.
    #[inline]
    fn must_keep(&self, pass: PassId, id: ResourceId) -> bool {
        let resource = self.input.graph.resource(id);
        match resource.life {
            Life::Transient => self.input.options.poison,
            _ => !resource.traits.optional && self.skipping.depends_on_optional(pass) != 0,
        }
    }

    /// Replaces the touches from `first` on with ones that don't overlap.
    #[cold]
    fn combine(&self, touches: &mut Vec<Touch>, first: usize) {
        let same_resource = |a: &Touch, b: &Touch| a.resource == b.resource;
        touches[first..].sort_by_key(|touch| touch.resource);
        if touches[first..].chunk_by(same_resource).all(are_plainly_apart) {
            return;
        }
        for group in touches.split_off(first).chunk_by(same_resource) {
            if are_plainly_apart(group) {
                touches.extend_from_slice(group);
                continue;
            }
            let resource = group[0].resource;
            let mut sums = RangeMap::new(self.uses.grids[resource].all().end, None);
            for touch in group {
                sums.update(touch.cells.range(), |_, sum| match sum {
                    Some(sum) => self.add_to(sum, touch),
                    None => *sum = Some(touch.action),
                });
            }
            for (cells, sum) in sums.iter() {
                touches.extend(sum.map(|action| Touch { resource, cells: cells.into(), action }));
            }
        }
    }

    fn add_to(&self, sum: &mut Action, &Touch { resource, action, .. }: &Touch) {
        sum.scope |= action.scope;
        sum.writes |= action.writes;
        sum.defines |= action.defines;
        sum.unordered &= action.unordered;
        // Within a scope, only the first pass decides what comes in.
        let Some(pass) = sum.pass.filter(|_| sum.pass == action.pass) else { return };
        // Each of the two kept the plane that the other overwrites.
        let complete_each_other = sum.overwritten != action.overwritten
            && !sum.overwritten.is_empty()
            && !action.overwritten.is_empty();
        sum.overwritten |= action.overwritten;
        sum.keeps = if complete_each_other {
            self.must_keep(pass, resource)
        } else {
            sum.keeps || action.keeps
        };
    }
}

/// Whether these are one touch of a resource, or two of different cells, as when a mip is made from
/// another.
fn are_plainly_apart(touches: &[Touch]) -> bool {
    match touches {
        [a, b] => !a.cells.meets(b.cells),
        _ => touches.len() == 1,
    }
}

impl Uses<'_> {
    /// The use that an attachment is resolved into, if there is one.
    pub fn resolve_of(&self, pass: PassId, attachment: UseId) -> Option<UseId> {
        let mut resolves =
            self.of(pass).filter(|(_, used)| used.role == Role::Resolve).map(|(id, _)| id);
        resolves.find(|&resolve| self.sources_of(pass, resolve).contains(&attachment))
    }
}
