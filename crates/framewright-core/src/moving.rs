//! Moves a plan to a frame that differs only in which parts of its lasting resources it names, or
//! in the sizes of its uploads. The result is the very plan that compiling that frame would give.

use std::ops::Range;

use crate::graph::Boundary;
use crate::pieces::{Pieces, Runs};
use crate::plan::{Barrier, Command, FinalState, Plan};
use crate::{
    Graph, Life, Part, Resource, ResourceId, Role, Span, State, Structure, Use, ViewFormat,
    ViewKind, limits,
};

/// What a plan keeps in terms of [`Pieces`], so that its parts can be worked out again.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Template {
    /// By resource.
    pub pieces: Vec<Pieces>,
    /// For each of those, how each piece ends the frame. Empty if the resource has no final states.
    pub endings: Vec<Vec<Ending>>,
    /// In the order of the barriers.
    pub barriers: Vec<OnPieces>,
}

/// A [`FinalState`] without its place.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Ending {
    pub state: State,
    pub spoiled_without: u32,
}

/// Barriers that differ only in their parts, which together make up some pieces.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct OnPieces {
    pub barriers: Range<u32>,
    /// The resource's place in [`Template::pieces`].
    pub resource: usize,
    pub pieces: Runs,
}

/// Proof that a plan can be moved to a frame.
#[derive(Debug)]
pub struct Move {
    pieces: Vec<Pieces>,
}

impl Plan {
    /// Whether this plan, which was compiled for `compiled_for`, can be moved to `graph`.
    pub fn find_move(&self, compiled_for: &Structure, graph: &Graph) -> Option<Move> {
        let (old, new) = (compiled_for, &graph.structure);
        let alike = old.uses.len() == new.uses.len()
            && old.has_passes_of(new)
            && all_pairs(&old.resources, &new.resources, |old, new| {
                old == new || is_resized_upload(old, new)
            })
            && all_pairs(&old.uses, &new.uses, |old, new| {
                old == new || is_moved_use(graph, old, new)
            })
            && all_pairs(&old.entries, &new.entries, |old, new| {
                old == new || is_moved_state(graph, old, new)
            })
            && all_pairs(&old.exits, &new.exits, |old, new| {
                old == new || is_moved_state(graph, old, new)
            });
        if !alike {
            return None;
        }
        // A part that has not moved may still have been left outside by an upload that shrank.
        let fits = |id, span| span == Span::WHOLE || is_inside(graph.resource(id), span);
        if !new.uses.iter().all(|used| fits(used.resource, used.subresources()))
            || !new.entries.iter().chain(&new.exits).all(|state| fits(state.resource, state.span))
        {
            return None;
        }
        let pieces =
            Pieces::of_frame(graph, 0..new.uses.len(), |index| self.moved_part(graph, index));
        let is_cut = |id| pieces.binary_search_by_key(&id, |pieces| pieces.resource).is_ok();
        let uses = old
            .uses
            .iter()
            .zip(&new.uses)
            .map(|(old, new)| (new.resource, old.subresources(), new.subresources()));
        let states = old.entries.iter().zip(&new.entries).chain(old.exits.iter().zip(&new.exits));
        let mut mentions = uses.chain(states.map(|(old, new)| (new.resource, old.span, new.span)));
        // Of a resource that is not cut, the plan holds cells.
        let only_pieces_move = mentions.all(|(id, old_span, new_span)| {
            let (was, is) = (&old.resources[id.index()], graph.resource(id));
            (was == is && old_span == new_span)
                || (is_whole(was, old_span) && is_whole(is, new_span))
                || is_cut(id)
        });
        let same_emptiness = (0..new.uses.len()).all(|index| {
            new.uses[index].span == Span::WHOLE
                || self.uses[index].part.is_empty() == self.moved_part(graph, index).is_empty()
        });
        let same_pattern = all_pairs(&self.template.pieces, &pieces, Pieces::is_like);
        (only_pieces_move && same_emptiness && same_pattern).then_some(Move { pieces })
    }

    /// Makes this the plan of `graph`, for which `found` was found.
    pub fn move_to(&mut self, graph: &Graph, found: Move) {
        self.template.pieces = found.pieces;
        let mut resized = Vec::new();
        for (id, resource) in graph.resource_ids().zip(&mut self.resources) {
            if resource.object.size != graph.resource(id).size {
                resource.object.size = graph.resource(id).size;
                resized.push(id);
            }
        }
        for index in 0..self.uses.len() {
            if graph.resource(graph.uses()[index].resource).life != Life::Transient {
                self.uses[index].part = self.moved_part(graph, index);
            }
        }
        // Whatever is not on pieces is on a whole resource. The parts of the rest are replaced
        // below.
        if !resized.is_empty() {
            for barrier in self.barriers.iter_mut().filter(|barrier| barrier.part.is_some()) {
                if let Some(id) = barrier.resource.filter(|id| resized.binary_search(id).is_ok()) {
                    barrier.part = Some(Part::whole(graph.resource(id)));
                }
            }
            for last in self
                .final_states
                .iter_mut()
                .filter(|last| resized.binary_search(&last.resource).is_ok())
            {
                last.part = Part::whole(graph.resource(last.resource));
            }
        }
        self.move_barriers(graph);
        self.move_final_states(graph);
    }

    /// The part of one use in a frame that this plan can be moved to.
    fn moved_part(&self, graph: &Graph, index: usize) -> Part {
        let (used, old) = (&graph.uses()[index], &self.uses[index].part);
        let resource = graph.resource(used.resource);
        let part = used.subresources().within(resource, old.aspects());
        // The compiler gave an empty part of an image some texels.
        if resource.is_image() && part.is_empty() { old.clone() } else { part }
    }

    fn move_barriers(&mut self, graph: &Graph) {
        if self.template.barriers.is_empty() {
            return;
        }
        let old = std::mem::take(&mut self.barriers);
        self.barriers.reserve(old.len());
        // The old and the new end of each group.
        let mut ends = Vec::with_capacity(self.template.barriers.len());
        let mut copied = 0;
        for group in &mut self.template.barriers {
            let Range { start, end } = group.barriers;
            self.barriers.extend_from_slice(&old[copied..start as usize]);
            copied = end as usize;
            let pieces = &self.template.pieces[group.resource];
            let parts =
                Part::of_runs(graph.resource(pieces.resource), &pieces.cells(&group.pieces));
            group.barriers.start = self.barriers.len() as u32;
            self.barriers.extend(
                parts.into_iter().map(|part| Barrier { part: Some(part), ..old[start as usize] }),
            );
            group.barriers.end = self.barriers.len() as u32;
            ends.push((end, group.barriers.end));
        }
        self.barriers.extend_from_slice(&old[copied..]);
        self.stats.barriers = self.stats.barriers - old.len() as u32 + self.barriers.len() as u32;

        let renumber = |index: u32| match ends[..ends.partition_point(|end| end.0 <= index)] {
            [.., (old_end, new_end)] => index - old_end + new_end,
            [] => index,
        };
        for command in &mut self.commands {
            if let Command::Barriers(range)
            | Command::SetEvent(_, range)
            | Command::WaitEvent(_, range) = command
            {
                *range = renumber(range.start)..renumber(range.end);
            }
        }
    }

    fn move_final_states(&mut self, graph: &Graph) {
        let mut old = std::mem::take(&mut self.final_states).into_iter().peekable();
        for (pieces, endings) in self.template.pieces.iter().zip(&self.template.endings) {
            while let Some(last) = old.next_if(|last| last.resource <= pieces.resource) {
                if last.resource != pieces.resource {
                    self.final_states.push(last);
                }
            }
            if !endings.is_empty() {
                add_final_states(
                    &mut self.final_states,
                    graph,
                    pieces.resource,
                    pieces.spread(endings),
                );
            }
        }
        self.final_states.extend(old);
    }
}

/// Adds the final states of one resource, from its runs of cells.
pub(crate) fn add_final_states(
    final_states: &mut Vec<FinalState>,
    graph: &Graph,
    resource: ResourceId,
    runs: impl Iterator<Item = (Range<u64>, Ending)>,
) {
    for (cells, Ending { state, spoiled_without }) in runs {
        for part in Part::of_cells(graph.resource(resource), cells) {
            final_states.push(FinalState { resource, part, state, spoiled_without });
        }
    }
}

fn all_pairs<T>(old: &[T], new: &[T], holds: impl Fn(&T, &T) -> bool) -> bool {
    old.len() == new.len() && old.iter().zip(new).all(|(old, new)| holds(old, new))
}

fn is_inside(resource: &Resource, span: Span) -> bool {
    Part::whole(resource).contains(&span.within(resource, resource.aspects()))
}

fn is_whole(resource: &Resource, span: Span) -> bool {
    span == Span::WHOLE || span.within(resource, resource.aspects()) == Part::whole(resource)
}

/// An upload's buffer is found for each execution, so its size decides nothing in a plan.
fn is_resized_upload(old: &Resource, new: &Resource) -> bool {
    let is_upload = new.life == Life::Tracked && new.traits.host_visible && !new.is_image();
    is_upload
        && *old == Resource { size: old.size, ..*new }
        && old.size > 1
        && (2..=limits::BYTES).contains(&new.size)
}

fn is_moved_use(graph: &Graph, old: &Use, new: &Use) -> bool {
    let resource = graph.resource(new.resource);
    if *old != (Use { span: old.span, ..*new }) || resource.life == Life::Transient {
        return false;
    }
    if !resource.is_image() {
        return true;
    }
    let [(old_mips, old_layers), (mips, layers)] =
        [old, new].map(|used| graph.part_of_use(used).mips_and_layers());
    if [&old_mips, &old_layers, &mips, &layers].iter().any(|run| run.is_empty()) {
        return false;
    }
    // Which slices two passes attach decides whether they merge, and pieces don't show that.
    if new.view_kind == ViewKind::Slices {
        return false;
    }
    // The size of a mip and the number of layers decide about rendering scopes, and about which
    // views can be made.
    let renders = new.role.is_attachment()
        || new.role.is_fragment_map()
        || matches!(new.role, Role::PixelRead | Role::Feedback);
    let has_special_view = new.view_kind == ViewKind::Cube
        || new.area_index().is_some()
        || new.view_format.get() != ViewFormat::Own;
    !(renders || has_special_view) || (old_mips == mips && old_layers.len() == layers.len())
}

fn is_moved_state(graph: &Graph, old: &Boundary, new: &Boundary) -> bool {
    *old == Boundary { span: old.span, ..*new }
        && !old.part(graph).is_empty()
        && !new.part(graph).is_empty()
}
