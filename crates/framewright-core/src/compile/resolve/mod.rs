//! Resolves each use, and refuses a frame that is misdeclared.
//!
//! **Problem.** A use is declared with defaults: no stages, no layout, "the rest" of its resource.
//! The later phases need it spelled out, and need to be able to trust it.
//!
//! **Method.** `validate` checks descriptions and states. `access` looks each use up in the access
//! table, and `view` finds its part and format. `layouts` settles what one pass does to one
//! subresource in several ways, and `attachments` checks that a raster pass's attachments fit
//! together, as `scope_reads` does for feedback loops, shading rates and density maps. `cover`
//! finds each use's cells. `contents` then walks the passes forwards, to see that each finds what
//! it needs, and which initial contents are not needed.
//!
//! **Invariants.** Every use has a stage, a part within its resource, and at least one run of
//! cells. An image's use has a layout that an image can be put into. Uses of one pass that share a
//! subresource have the same layout.

mod access;
mod attachments;
mod contents;
mod cover;
mod layouts;
mod scope_reads;
mod validate;
mod view;

use std::ops::{Index, Range};

#[cfg(feature = "serde")]
pub(crate) use access::usual_layout;
pub(super) use attachments::Target;
use cover::{cells_of_states, find_cells, visit_cells_of_state};
pub(super) use validate::at_most;

use super::Input;
use super::cells::{CellRun, Cells, Grids, ValueId};
use super::scratch::List;
use crate::graph::{Boundary, Planes};
use crate::pieces::Pieces;
use crate::push_made::PushMade;
use crate::{Aspects, FormatClass, Resource, ResourceId, Role, Scope, Span, Use, UseId};
use crate::{Effect, Format, Graph, GraphError, Layout, Outside, Part, PassId, Problem};

/// A use with all its defaults filled in.
pub(super) struct Resolved {
    id: UseId,
    pub resource: ResourceId,
    pub role: Role,
    /// What it really does to the contents, which may be less than was declared.
    pub effect: Effect,
    pub part: Part,
    /// It names no bytes or no texels. An image's `part` is then a stand-in.
    is_empty: bool,
    /// The slices of a 3D image that it attaches; empty for any other use.
    pub slices: Range<u32>,
    pub view_format: Format,
    pub scope: Scope,
    /// Its layout in a pass that is not merged with others.
    pub layout: Layout,
    /// The planes that it covers.
    pub planes: Planes,
    /// The one value that holds the state of all its cells, as there is for most uses.
    pub value: Option<ValueId>,
    /// Its first run of cells, which is nearly always its only one.
    pub run: CellRun,
    /// Where [`Uses::runs`] holds its cells if they are several.
    runs: Range<u32>,
}

impl Resolved {
    #[inline]
    fn cells_among<'u>(&'u self, all_runs: &'u [CellRun]) -> &'u [CellRun] {
        if self.runs.is_empty() {
            return std::slice::from_ref(&self.run);
        }
        &all_runs[self.runs.start as usize..self.runs.end as usize]
    }

    /// The use as if it saw all of its resource.
    #[inline(always)]
    fn whole(
        id: UseId,
        declared: &Use,
        subject: &Subject<'_>,
        scope: Scope,
        layout: Layout,
    ) -> Self {
        let resource = subject.resource;
        Self {
            id,
            resource: declared.resource,
            role: declared.role,
            effect: declared.effect,
            part: subject.whole.clone(),
            is_empty: !resource.is_image() && resource.size == 0,
            slices: 0..0,
            view_format: resource.format,
            scope,
            layout,
            planes: subject.planes,
            value: Some(ValueId::of_whole(declared.resource)),
            run: CellRun { start: 0, end: subject.cells },
            runs: 0..0,
        }
    }
}

/// Every declared use, resolved. It is indexed by [`UseId`].
pub(super) struct Uses<'a> {
    graph: &'a Graph,
    resolved: &'a [Resolved],
    by_pass: &'a [&'a [Resolved]],
    runs: &'a [CellRun],
    entries: &'a [(&'a Boundary, CellRun)],
    exits: &'a [(&'a Boundary, CellRun)],
    pub grids: Grids<'a>,
    /// By pass: it has several uses of one resource.
    pub has_repeats: &'a [bool],
    /// By pass: what a raster pass renders to.
    pub targets: &'a [Target],
    /// By use: nothing has defined any of the contents that it finds.
    pub finds_nothing: &'a [bool],
    /// By pass: it gives initial contents to what has some already.
    pub is_redundant: &'a [bool],
}

pub(super) fn resolve(input: Input<'_>) -> Result<Uses<'_>, GraphError> {
    let Input { graph, scratch, .. } = input;
    validate::check_resources(graph)?;
    let Each { resolved, of_parts, has_pins } = resolve_each(input)?;
    let has_repeats = layouts::reconcile(input, resolved)?;
    let named = of_parts.iter().map(|id| id.index());
    let pieces = Pieces::of_frame(graph, named, |index| resolved[index].part.clone());
    let mut grids = Grids::new(scratch, graph, pieces);
    let entries = cells_of_states(scratch, graph, &grids, &graph.structure.entries);
    let exits = cells_of_states(scratch, graph, &grids, &graph.structure.exits);
    let runs = find_cells(input, &mut grids, (resolved, &of_parts), [entries, exits]);
    let resolved = &*resolved;
    let by_pass = |pass: usize| &resolved[graph.uses_of(PassId(pass as u32))];
    let mut uses = Uses {
        graph,
        resolved,
        by_pass: scratch.tabulate(graph.passes().len(), by_pass),
        runs,
        entries,
        exits,
        grids,
        has_repeats,
        targets: &[],
        finds_nothing: &[],
        is_redundant: &[],
    };
    uses.targets = attachments::check(input, &uses)?;
    let found = contents::check(input, &uses, has_pins)?;
    uses.finds_nothing = found.finds_nothing;
    uses.is_redundant = found.is_redundant;
    if cfg!(debug_assertions) {
        uses.check_invariants();
    }
    Ok(uses)
}

/// The uses, with all that depends on each of them alone.
struct Each<'a> {
    resolved: &'a mut [Resolved],
    /// Those that name a part of their resource.
    of_parts: List<'a, UseId>,
    /// By resource: some use of it is pinned.
    has_pins: &'a [bool],
}

fn resolve_each(input: Input<'_>) -> Result<Each<'_>, GraphError> {
    let Input { graph, scratch, .. } = input;
    let subjects = scratch.map(graph.resources(), Subject::of);
    let mut resolved = scratch.list(graph.uses().len());
    let mut of_parts = scratch.list(graph.passes().len());
    let has_pins = scratch.filled(graph.resources().len(), false);
    for (pass, settings) in PassId::all().zip(graph.passes()) {
        let keeps_outside = graph.outside_of(pass) == Some(Outside::Kept);
        for declared in &graph.uses()[graph.uses_of(pass)] {
            let subject = &subjects[declared.resource];
            let complain = |problem| complaint(graph, pass, declared, problem);
            let (scope, layout) = access::scope_and_layout(input, declared, subject, settings.kind)
                .map_err(complain)?;
            let id = UseId(resolved.len() as u32);
            resolved.push_made(|| Resolved::whole(id, declared, subject, scope, layout));
            let used = resolved.last_mut().expect("it was just pushed");
            if !view::is_whole(declared, subject) {
                view::narrow(declared, subject, used).map_err(complain)?;
                if used.effect == Effect::Overwrite && graph.is_partial(declared) {
                    used.effect = Effect::Update;
                }
                if declared.span != Span::WHOLE {
                    of_parts.push(id);
                }
            }
            if declared.pinned_before.get().is_some() {
                has_pins[declared.resource] = true;
            }
            if used.is_empty {
                // Writing no bytes changes no contents.
                used.effect = Effect::Read;
            } else if used.effect == Effect::Overwrite && declared.leaves_some(keeps_outside) {
                used.effect = Effect::Update;
            }
        }
    }
    Ok(Each { resolved: resolved.into_bump_slice_mut(), of_parts, has_pins })
}

#[cold]
fn complaint(graph: &Graph, pass: PassId, declared: &Use, problem: Problem) -> GraphError {
    graph.error(Some(pass), Some(declared.resource), Some(graph.part_of_use(declared)), problem)
}

/// A resource, with what each of its uses would otherwise look up again.
pub(crate) struct Subject<'a> {
    resource: &'a Resource,
    class: FormatClass,
    aspects: Aspects,
    planes: Planes,
    whole: Part,
    cells: u64,
}

impl<'a> Subject<'a> {
    #[inline(always)]
    pub fn of(resource: &'a Resource) -> Self {
        let aspects = resource.aspects();
        Self {
            resource,
            class: resource.format.class(),
            aspects,
            planes: Planes::of(resource),
            whole: Part::whole(resource),
            cells: resource.cells(),
        }
    }
}

impl Uses<'_> {
    /// By use.
    pub fn all(&self) -> &[Resolved] {
        self.resolved
    }

    /// One pass's uses.
    #[inline]
    pub fn of(&self, pass: PassId) -> impl Iterator<Item = (UseId, &Resolved)> + Clone {
        self.by_pass[pass].iter().map(|used| (used.id, used))
    }

    /// The runs of cells that a use covers.
    #[inline]
    pub fn cells<'u>(&'u self, used: &'u Resolved) -> &'u [CellRun] {
        used.cells_among(self.runs)
    }

    /// The runs of cells that each entry state covers. Later states override earlier ones.
    pub fn entries(&self) -> impl Iterator<Item = (&Boundary, CellRun)> + Clone {
        self.entries.iter().copied()
    }

    /// The same for exit states.
    pub fn exits(&self) -> impl Iterator<Item = (&Boundary, CellRun)> + Clone {
        self.exits.iter().copied()
    }

    /// The runs of cells that one entry or exit state covers.
    pub fn cells_of_state(&self, state: &Boundary) -> Vec<CellRun> {
        let mut runs = Vec::new();
        visit_cells_of_state(self.graph, &self.grids, state, |cells| runs.push(cells));
        runs
    }

    fn check_invariants(&self) {
        for used in self.resolved {
            let resource = self.graph.resource(used.resource);
            assert!(!used.scope.stages.is_empty(), "a use has no stage");
            assert!(Part::whole(resource).contains(&used.part), "a part is out of bounds");
            assert_eq!(resource.is_image(), !used.layout.is_initial(), "a use has no layout");
            let within = |cells: &CellRun| {
                cells.start < cells.end && cells.end <= self.grids[used.resource].all().end
            };
            assert!(!self.cells(used).is_empty() && self.cells(used).iter().all(within));
        }
        // Comparing all pairs would be slow for a pass with very many uses.
        for pass in self.graph.pass_ids().filter(|&pass| self.graph.uses_of(pass).len() <= 32) {
            for (_, a) in self.of(pass) {
                let mut met = self
                    .of(pass)
                    .filter(|(_, b)| a.resource == b.resource && a.part.meets(&b.part));
                assert!(met.all(|(_, b)| a.layout == b.layout), "a subresource has two layouts");
            }
        }
    }
}

impl Index<UseId> for Uses<'_> {
    type Output = Resolved;

    #[inline]
    fn index(&self, id: UseId) -> &Resolved {
        &self.resolved[id]
    }
}

impl<T: Copy + PartialEq> Cells<'_, T> {
    /// Lets `change` alter the value of each of a use's cells.
    #[inline(always)]
    pub fn update_use(&mut self, uses: &Uses<'_>, used: &Resolved, change: impl Fn(&mut T)) {
        match used.value {
            Some(value) => change(&mut self[value]),
            None => self.update_each(used.resource, uses.cells(used), change),
        }
    }
}
