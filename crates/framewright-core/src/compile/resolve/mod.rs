//! Resolves each use, and refuses a frame that is misdeclared.
//!
//! **Problem.** A use is declared with defaults: no stages, no layout, "the rest" of its resource.
//! The later phases need it spelled out, and need to be able to trust it.
//!
//! **Method.** `validate` checks descriptions and states. `access` looks each use up in the access
//! table, and `view` finds its part and format. `layouts` settles what one pass does to one
//! subresource in several ways, and `attachments` checks that a raster pass's attachments fit
//! together. `contents` then walks the passes forwards, to see that each finds what it needs,
//! and which initial contents are not needed.
//!
//! **Invariants.** Every use has a stage, a part within its resource, and at least one run of
//! cells. An image's use has a layout that an image can be put into. Uses of one pass that share a
//! subresource have the same layout.

mod access;
mod attachments;
mod contents;
mod layouts;
mod validate;
mod view;

use std::ops::{Index, Range};

#[cfg(feature = "serde")]
pub(crate) use access::usual_layout;
pub(super) use attachments::Target;
pub(super) use validate::at_most;

use super::Input;
use super::cells::{CellRun, Grids};
use crate::graph::Boundary;
use crate::pieces::Pieces;
use crate::{Effect, Format, Graph, GraphError, Layout, Outside, Part, PassId, Problem};
use crate::{ResourceId, Role, Scope, Span, Use, UseId};

/// A use with all its defaults filled in.
pub(super) struct Resolved {
    pub resource: ResourceId,
    pub role: Role,
    /// What it really does to the contents, which may be less than was declared.
    pub effect: Effect,
    pub part: Part,
    pub view_format: Format,
    pub scope: Scope,
    /// Its layout in a pass that is not merged with others.
    pub layout: Layout,
    /// Nothing has defined any of the contents that it finds.
    pub finds_nothing: bool,
    /// Where [`Uses::runs`] holds its cells.
    runs: Range<u32>,
}

/// Every declared use, resolved. It is indexed by [`UseId`].
pub(super) struct Uses<'a> {
    graph: &'a Graph,
    resolved: Vec<Resolved>,
    runs: Vec<CellRun>,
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
    for pass in graph.pass_ids() {
        for declared in &graph.uses()[graph.uses_of(pass)] {
            resolved.push(resolve_use(input, pass, declared).map_err(|problem| {
                let part = graph.part_of_use(declared);
                graph.error(Some(pass), Some(declared.resource), Some(part), problem)
            })?);
        }
    }
    layouts::reconcile(graph, &mut resolved)?;
    let grids = Grids::new(graph, Pieces::of_frame(graph, |index| resolved[index].part.clone()));
    let mut uses = Uses {
        graph,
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

#[inline]
fn resolve_use(input: Input<'_>, pass: PassId, declared: &Use) -> Result<Resolved, Problem> {
    let graph = input.graph;
    let (scope, layout) = access::scope_and_layout(input, declared, graph.passes()[pass].kind)?;
    let (part, view_format) = view::part_and_format(declared, graph.resource(declared.resource))?;
    // Other passes write the pixels outside the area, or the other elements of an unordered write.
    let leaves_some = if declared.role.is_attachment() {
        graph.outside_of(pass) == Some(Outside::Kept)
    } else {
        declared.unordered
    };
    let effect = match declared.effect {
        // Writing no bytes changes no contents.
        _ if part.is_empty() => Effect::Read,
        Effect::Overwrite if leaves_some => Effect::Update,
        effect => effect,
    };
    Ok(Resolved {
        resource: declared.resource,
        role: declared.role,
        effect,
        part,
        view_format,
        scope,
        layout,
        finds_nothing: false,
        runs: 0..0,
    })
}

impl Uses<'_> {
    /// One pass's uses.
    #[inline]
    pub fn of(&self, pass: PassId) -> impl Iterator<Item = (UseId, &Resolved)> + Clone {
        self.graph.use_ids(pass).zip(&self.resolved[self.graph.uses_of(pass)])
    }

    /// Whether a pass gives initial contents to what has some already.
    #[inline]
    pub fn is_redundant(&self, pass: PassId) -> bool {
        self.redundant.binary_search(&pass).is_ok()
    }

    /// The runs of cells that a use covers.
    #[inline]
    pub fn cells(&self, used: &Resolved) -> &[CellRun] {
        &self.runs[used.runs.start as usize..used.runs.end as usize]
    }

    /// The runs of cells that each entry state covers. Later states override earlier ones.
    pub fn entries(&self) -> impl Iterator<Item = (&Boundary, CellRun)> + Clone {
        cells_of_states(self.graph, &self.grids, &self.graph.structure.entries)
    }

    /// The same for exit states.
    pub fn exits(&self) -> impl Iterator<Item = (&Boundary, CellRun)> + Clone {
        cells_of_states(self.graph, &self.grids, &self.graph.structure.exits)
    }

    /// The runs of cells that one entry or exit state covers.
    pub fn cells_of_state(&self, state: &Boundary) -> Vec<CellRun> {
        let states = std::slice::from_ref(state);
        cells_of_states(self.graph, &self.grids, states).map(|(_, cells)| cells).collect()
    }

    fn find_cells(&mut self) {
        self.runs.reserve(self.resolved.len());
        for (used, declared) in self.resolved.iter_mut().zip(self.graph.uses()) {
            let first = self.runs.len() as u32;
            if declared.span == Span::WHOLE {
                self.runs.push(self.grids[used.resource].all());
            } else {
                self.runs.extend(self.grids.runs(used.resource, &used.part));
            }
            used.runs = first..self.runs.len() as u32;
        }
        let of_states = self.entries().chain(self.exits());
        let of_states: Vec<_> = of_states.map(|(state, cells)| (state.resource, cells)).collect();
        let of_uses = self.resolved.iter().flat_map(|used| {
            let runs = &self.runs[used.runs.start as usize..used.runs.end as usize];
            runs.iter().map(|&cells| (used.resource, cells))
        });
        self.grids.choose_storage(self.graph, of_uses.chain(of_states.iter().copied()));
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
    graph: &'s Graph,
    grids: &'s Grids,
    states: &'s [Boundary],
) -> impl Iterator<Item = (&'s Boundary, CellRun)> + Clone {
    states.iter().flat_map(move |state| {
        let part = state.part(graph);
        // A state for an empty part of something larger says nothing.
        let is_void = part.is_empty() && part != Part::whole(graph.resource(state.resource));
        let runs = if is_void { Default::default() } else { grids.runs(state.resource, &part) };
        runs.into_iter().map(move |cells| (state, cells))
    })
}
