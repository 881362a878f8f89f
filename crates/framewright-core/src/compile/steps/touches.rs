//! Sums up what each step does to each run of cells.
//!
//! Depth and stencil count as one from here on: they share a layout, and writing either may rewrite
//! the other.

use smallvec::SmallVec;

use super::{Lifetime, Merging, Skipping, Step};
use crate::compile::Input;
use crate::compile::cells::{CellRun, ValueId};
use crate::compile::resolve::{Resolved, Uses};
use crate::compile::scratch::List;
use crate::graph::Planes;
use crate::plan::{Hazard, StepId};
use crate::push_made::PushMade;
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
    /// The one value that holds the state of all those cells, if there is such a one.
    pub value: Option<ValueId>,
    pub action: Action,
}

pub(super) struct Toucher<'a, 'u> {
    pub input: Input<'a>,
    pub uses: &'u Uses<'u>,
    pub merging: &'u Merging<'u>,
    pub skipping: &'u Skipping<'u>,
}

impl<'a> Toucher<'a, '_> {
    /// Gives each step its touches, and returns each resource's lifetime.
    pub fn gather(&self, steps: &mut [Step<'a>]) -> &'a [Option<Lifetime>] {
        let Input { graph, scratch, .. } = self.input;
        let mut touches = scratch.list(graph.uses().len());
        let counts = scratch.filled(steps.len(), 0);
        let lifetimes = scratch.filled(graph.resources().len(), None);
        for (number, step) in StepId::all().zip(&*steps) {
            let first = touches.len();
            match (step.poisons, step.passes) {
                (Some(id), _) => touches.push(self.poisoning(id)),
                (None, &[pass]) if !self.uses.has_repeats[pass] => {
                    for (id, used) in self.uses.of(pass) {
                        self.add_use(&mut touches, pass, id, used);
                    }
                }
                (None, passes) => self.add_combined(&mut touches, passes),
            }
            for touch in &touches[first..] {
                Lifetime::extend(&mut lifetimes[touch.resource], number);
            }
            counts[number] = touches.len() - first;
        }
        let mut touches = touches.into_bump_slice();
        for (step, &count) in steps.iter_mut().zip(&*counts) {
            (step.touches, touches) = touches.split_at(count);
        }
        lifetimes
    }

    #[inline(always)]
    fn add_use(&self, touches: &mut List<'_, Touch>, pass: PassId, id: UseId, used: &Resolved) {
        let declared = &self.input.graph.uses()[id];
        let in_step = self.merging.in_step(id, used);
        // Most uses are reads, which need no more than this.
        touches.push_made(|| Touch {
            resource: used.resource,
            cells: used.run,
            value: used.value,
            action: Action { pass: Some(pass), ..Action::read(in_step.scope, in_step.layout) },
        });
        let first = touches.len() - 1;
        if declared.effect != Effect::Read || used.role == Role::Raw || used.is_drawn_to() {
            self.complete(&mut touches[first].action, pass, id, used);
        }
        if used.value.is_none() {
            for &cells in &self.uses.cells(used)[1..] {
                touches.push(Touch { cells, ..touches[first] });
            }
        }
    }

    /// Adds the touches of passes that use some resource more than once, resource by resource.
    #[inline(never)]
    fn add_combined(&self, touches: &mut List<'_, Touch>, passes: &[PassId]) {
        let mut sorted = SmallVec::<[_; 16]>::new();
        for &pass in passes {
            for (id, used) in self.uses.of(pass) {
                sorted.push((used.resource, pass, id));
            }
        }
        sorted.sort_by_key(|&(resource, ..)| resource);
        for of_resource in sorted.chunk_by(|a, b| a.0 == b.0) {
            let first = touches.len();
            for &(_, pass, id) in of_resource {
                self.add_use(touches, pass, id, &self.uses[id]);
            }
            if !are_plainly_apart(&touches[first..]) {
                self.combine(touches, first);
            }
        }
    }

    fn touch(&self, resource: ResourceId, cells: CellRun, action: Action) -> Touch {
        Touch { resource, cells, value: self.uses.grids.value_of(resource, cells), action }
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
        self.touch(id, self.uses.grids[id].all(), action)
    }

    /// Turns the action of a plain read into that of any other use.
    #[inline(always)]
    fn complete(&self, action: &mut Action, pass: PassId, id: UseId, used: &Resolved) {
        let graph = self.input.graph;
        let declared = &graph.uses()[id];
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

    /// Replaces the touches from `first` on, which are of one resource, with ones that don't
    /// overlap.
    fn combine(&self, touches: &mut List<'_, Touch>, first: usize) {
        let Touch { resource, cells, mut action, .. } = touches[first];
        if touches[first..].iter().all(|touch| touch.cells == cells) {
            for touch in &touches[first + 1..] {
                self.add_to(&mut action, touch);
            }
            touches[first].action = action;
            return touches.truncate(first + 1);
        }
        let mut sums = RangeMap::new(self.uses.grids[resource].all().end, None);
        for touch in touches.drain(first..) {
            sums.update(touch.cells.range(), |_, sum| match sum {
                Some(sum) => self.add_to(sum, &touch),
                None => *sum = Some(touch.action),
            });
        }
        for (cells, sum) in sums.iter() {
            touches.extend(sum.map(|action| self.touch(resource, cells.into(), action)));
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
#[inline]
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
