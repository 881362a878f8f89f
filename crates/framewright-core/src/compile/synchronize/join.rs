//! Turns the drafts of one call into barriers, with those that differ only in their cells joined.

use std::ops::Range;

use super::Program;
use super::draft::Draft;
use crate::compile::cells::Grids;
use crate::moving::OnPieces;
use crate::pieces::Runs;
use crate::plan::Barrier;
use crate::push_made::PushMade;
use crate::{Graph, Part, ResourceId};

#[derive(Clone, Copy)]
pub(super) struct Joiner<'a> {
    pub graph: &'a Graph,
    pub grids: &'a Grids<'a>,
}

impl Joiner<'_> {
    #[inline]
    pub fn add_joined(self, program: &mut Program, drafts: &mut [&Draft]) {
        drafts.sort_by_key(|draft| draft.resource.map_or(0, |id| id.0 + 1));
        for of_resource in drafts.chunk_by_mut(|a, b| a.resource == b.resource) {
            match of_resource {
                [draft] => self.add_one(program, draft),
                _ => self.add_several(program, of_resource),
            }
        }
    }

    #[inline(always)]
    fn add_one(self, program: &mut Program, draft: &Draft) {
        let (Some(id), Some(cells)) = (draft.resource, draft.cells) else {
            return push(program, draft, None);
        };
        if cells == self.grids[id].all() {
            push(program, draft, Some(Part::whole(self.graph.resource(id))));
        } else {
            self.add_parts(program, draft, id, &[cells.range()]);
        }
    }

    /// The drafts are all of one resource.
    #[inline(never)]
    fn add_several(self, program: &mut Program, drafts: &mut [&Draft]) {
        drafts.sort_by_key(|draft| (draft.kind(), draft.cells.map(|cells| cells.start)));
        // The two halves of a transfer within the frame must keep the same ranges, so neither is
        // joined.
        let can_join = |draft: &Draft| {
            draft.cells.is_some() && (draft.families.is_none() || draft.with_engine)
        };
        for alike in drafts.chunk_by(|a, b| can_join(a) && a.kind() == b.kind()) {
            match alike {
                [draft] => self.add_one(program, draft),
                _ => self.add_alike(program, alike),
            }
        }
    }

    #[cold]
    fn add_alike(self, program: &mut Program, alike: &[&Draft]) {
        let mut runs = Runs::new();
        for cells in alike.iter().filter_map(|draft| draft.cells) {
            match runs.last_mut() {
                Some(run) if run.end == cells.start => run.end = cells.end,
                _ => runs.push(cells.range()),
            }
        }
        // Together they wait for the last of their sources, and serve the first step to need one.
        let first_needed = alike.iter().min_by_key(|draft| draft.latest).unwrap_or(&alike[0]);
        let last_ready = alike.iter().rev().max_by_key(|draft| draft.earliest).unwrap_or(&alike[0]);
        let joined = Draft { after: last_ready.after, ..**first_needed };
        let id = joined.resource.expect("only a resource has cells");
        self.add_parts(program, &joined, id, &runs);
    }

    /// Adds barriers like `draft` on some runs of cells.
    #[inline(never)]
    fn add_parts(self, program: &mut Program, draft: &Draft, id: ResourceId, runs: &[Range<u64>]) {
        let (resource, grid) = (self.graph.resource(id), &self.grids[id]);
        if runs[0] == grid.all().range() {
            return push(program, draft, Some(Part::whole(resource)));
        }
        if let ([run], None) = (runs, grid.pieces) {
            for part in Part::of_cells(resource, run.clone()) {
                push(program, draft, Some(part));
            }
            return;
        }
        let first = program.barriers.len() as u32;
        for part in self.grids.parts(self.graph, id, runs) {
            push(program, draft, Some(part));
        }
        if let Some(place) = grid.pieces {
            let barriers = first..program.barriers.len() as u32;
            program.on_pieces.push(OnPieces {
                barriers,
                resource: place as usize,
                pieces: runs.into(),
            });
        }
    }
}

#[inline(always)]
fn push(program: &mut Program, draft: &Draft, part: Option<Part>) {
    program.barriers.push_made(|| Barrier {
        resource: draft.resource,
        part,
        source: draft.source,
        destination: draft.destination,
        layouts: draft.layouts,
        families: draft.families,
        hazard: draft.hazard,
        after: draft.after,
        before: draft.before,
        takes_over_from: draft.takes_over_from,
    });
}
