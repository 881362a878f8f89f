//! Resolves each use, and refuses a frame that is misdeclared.
//!
//! **Problem.** A use is declared with defaults: no stages, no layout, "the rest" of its resource.
//! The later phases need it spelled out, and need to be able to trust it.
//!
//! **Method.** `validate` checks descriptions and states. `access` looks each use up in the access
//! table, and `view` finds its part and format. `layouts` settles what one pass does to one
//! subresource in several ways, and `attachments` checks that a raster pass's attachments fit
//! together, as `scope_reads` does for feedback loops, shading rates and density maps. `contents`
//! then walks the passes forwards, to see that each finds what it needs, and which initial
//! contents are not needed.
//!
//! **Invariants.** Every use has a stage, a part within its resource, and at least one run of
//! cells. An image's use has a layout that an image can be put into. Uses of one pass that share a
//! subresource have the same layout.

mod access;
mod attachments;
mod contents;
mod layouts;
mod scope_reads;
mod validate;
mod view;

use std::ops::{Index, Range};

#[cfg(feature = "serde")]
pub(crate) use access::usual_layout;
pub(super) use attachments::Target;
pub(super) use validate::at_most;

use super::Input;
use super::cells::{CellRun, Grids, Savings};
use crate::graph::{Boundary, Planes};
use crate::pieces::Pieces;
use crate::{Aspects, FormatClass, Resource, ResourceId, Role, Scope, Span, Use, UseId};
use crate::{Effect, Format, Graph, GraphError, Layout, Outside, Part, PassId};

/// A use with all its defaults filled in.
pub(super) struct Resolved {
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
    /// Nothing has defined any of the contents that it finds.
    pub finds_nothing: bool,
    /// The planes that it covers.
    pub planes: Planes,
    /// Its cells, if they are one run, as they nearly always are.
    run: CellRun,
    /// Where [`Uses::runs`] holds its cells if they are several.
    runs: Range<u32>,
}

impl Resolved {
    /// The use as if it saw all of its resource.
    #[inline]
    fn whole(declared: &Use, subject: &Subject<'_>, scope: Scope, layout: Layout) -> Self {
        let resource = subject.resource;
        Self {
            resource: declared.resource,
            role: declared.role,
            effect: declared.effect,
            part: subject.whole.clone(),
            is_empty: !resource.is_image() && resource.size == 0,
            slices: 0..0,
            view_format: resource.format,
            scope,
            layout,
            finds_nothing: false,
            planes: subject.planes,
            run: CellRun { start: 0, end: 1 },
            runs: 0..0,
        }
    }
}

/// Every declared use, resolved. It is indexed by [`UseId`].
pub(super) struct Uses<'a> {
    graph: &'a Graph,
    resolved: Vec<Resolved>,
    runs: Vec<CellRun>,
    entries: Vec<(&'a Boundary, CellRun)>,
    exits: Vec<(&'a Boundary, CellRun)>,
    pub grids: Grids,
    /// By pass: what a raster pass renders to.
    pub targets: Vec<Target>,
    /// The passes that give initial contents to what has some already, in order.
    redundant: Vec<PassId>,
}

pub(super) fn resolve(input: Input<'_>) -> Result<Uses<'_>, GraphError> {
    let graph = input.graph;
    validate::check_resources(graph)?;
    let mut resolved = Vec::with_capacity(graph.uses().len());
    let subjects: Vec<_> = graph.resources().iter().map(Subject::of).collect();
    for (pass, settings) in PassId::all().zip(graph.passes()) {
        let keeps_outside = graph.outside_of(pass) == Some(Outside::Kept);
        for declared in &graph.uses()[graph.uses_of(pass)] {
            let subject = &subjects[declared.resource];
            let complain = |problem| {
                let part = graph.part_of_use(declared);
                graph.error(Some(pass), Some(declared.resource), Some(part), problem)
            };
            let (scope, layout) = access::scope_and_layout(input, declared, subject, settings.kind)
                .map_err(complain)?;
            resolved.push(Resolved::whole(declared, subject, scope, layout));
            let used = resolved.last_mut().expect("it was just pushed");
            if !view::is_whole(declared, subject) {
                view::narrow(declared, subject, used).map_err(complain)?;
                if used.effect == Effect::Overwrite && view::is_partial(graph, declared, used) {
                    used.effect = Effect::Update;
                }
            }
            // Other passes write the pixels outside the area, or the other elements of an
            // unordered write.
            let leaves_some =
                if declared.role.is_attachment() { keeps_outside } else { declared.unordered };
            if used.is_empty {
                // Writing no bytes changes no contents.
                used.effect = Effect::Read;
            } else if leaves_some && used.effect == Effect::Overwrite {
                used.effect = Effect::Update;
            }
        }
    }
    layouts::reconcile(graph, &mut resolved)?;
    let grids = Grids::new(graph, Pieces::of_frame(graph, |index| resolved[index].part.clone()));
    let entries = cells_of_states(graph, &grids, &graph.structure.entries);
    let exits = cells_of_states(graph, &grids, &graph.structure.exits);
    let mut uses = Uses {
        graph,
        entries,
        exits,
        resolved,
        runs: Vec::new(),
        grids,
        targets: Vec::new(),
        redundant: Vec::new(),
    };
    uses.targets = attachments::check(input, &uses)?;
    uses.find_cells();
    let found = contents::check(graph, &uses)?;
    uses.redundant = found.redundant;
    for id in found.finding_nothing {
        uses.resolved[id].finds_nothing = true;
    }
    if cfg!(debug_assertions) {
        uses.check_invariants();
    }
    Ok(uses)
}

/// A resource, with what each of its uses would otherwise look up again.
pub(crate) struct Subject<'a> {
    resource: &'a Resource,
    class: FormatClass,
    aspects: Aspects,
    planes: Planes,
    whole: Part,
}

impl<'a> Subject<'a> {
    #[inline]
    pub fn of(resource: &'a Resource) -> Self {
        let aspects = resource.aspects();
        Self {
            resource,
            class: resource.format.class(),
            aspects,
            planes: Planes::of(resource),
            whole: Part::whole(resource),
        }
    }
}

impl Uses<'_> {
    /// By use.
    pub fn all(&self) -> &[Resolved] {
        &self.resolved
    }

    /// One pass's uses.
    #[inline]
    pub fn of(&self, pass: PassId) -> impl Iterator<Item = (UseId, &Resolved)> + Clone {
        let range = self.graph.uses_of(pass);
        (range.start as u32..).map(UseId).zip(&self.resolved[range])
    }

    /// Whether a pass gives initial contents to what has some already.
    #[inline]
    pub fn is_redundant(&self, pass: PassId) -> bool {
        self.redundant.binary_search(&pass).is_ok()
    }

    /// The runs of cells that a use covers.
    #[inline]
    pub fn cells<'u>(&'u self, used: &'u Resolved) -> &'u [CellRun] {
        if used.runs.is_empty() {
            return std::slice::from_ref(&used.run);
        }
        &self.runs[used.runs.start as usize..used.runs.end as usize]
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
        let states = std::slice::from_ref(state);
        cells_of_states(self.graph, &self.grids, states)
            .into_iter()
            .map(|(_, cells)| cells)
            .collect()
    }

    fn find_cells(&mut self) {
        let mut divided = Vec::new();
        for (used, declared) in self.resolved.iter_mut().zip(self.graph.uses()) {
            used.run = self.grids[used.resource].all();
            if declared.span == Span::WHOLE {
                continue;
            }
            let runs = self.grids.runs(used.resource, &used.part);
            if runs[0] != used.run {
                divided.push(used.resource);
            }
            used.run = runs[0];
            if runs.len() > 1 {
                let first = self.runs.len() as u32;
                self.runs.extend(runs);
                used.runs = first..self.runs.len() as u32;
            }
        }
        for (state, cells) in self.entries().chain(self.exits()) {
            if cells != self.grids[state.resource].all() {
                divided.push(state.resource);
            }
        }
        let savings =
            if self.grids.are_all_small(&divided) { Savings::default() } else { self.savings() };
        self.grids.choose_storage(self.graph, &divided, &savings);
    }

    fn savings(&self) -> Savings {
        let mut savings = Savings::new(self.graph);
        for used in &self.resolved {
            for &cells in self.cells(used) {
                savings.add(used.resource, cells);
            }
        }
        for (state, cells) in self.entries().chain(self.exits()) {
            savings.add(state.resource, cells);
        }
        savings
    }

    fn check_invariants(&self) {
        for used in &self.resolved {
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

fn cells_of_states<'s>(
    graph: &Graph,
    grids: &Grids,
    states: &'s [Boundary],
) -> Vec<(&'s Boundary, CellRun)> {
    let mut runs = Vec::with_capacity(states.len());
    for state in states {
        if state.span == Span::WHOLE {
            runs.push((state, grids[state.resource].all()));
            continue;
        }
        let part = state.part(graph);
        // A state for an empty part of something larger says nothing.
        if !part.is_empty() || part == Part::whole(graph.resource(state.resource)) {
            for cells in grids.runs(state.resource, &part) {
                runs.push((state, cells));
            }
        }
    }
    runs
}
