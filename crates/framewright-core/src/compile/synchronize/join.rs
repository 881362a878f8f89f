//! Turns the drafts of one call into barriers, with those that differ only in their cells joined.

use std::ops::Range;

use super::Program;
use super::draft::Draft;
use crate::compile::cells::Grids;
use crate::moving::OnPieces;
use crate::pieces::Runs;
use crate::plan::Barrier;
use crate::{Graph, Part};

#[derive(Clone, Copy)]
pub(super) struct Joiner<'a> {
    pub graph: &'a Graph,
    pub grids: &'a Grids,
}

impl Joiner<'_> {
    pub fn add_joined(self, program: &mut Program, drafts: &mut [&Draft]) {
        // The comparison seldom gets past the resources.
        drafts.sort_by(|a, b| {
            let in_detail = |draft: &Draft| (draft.kind(), draft.cells.map(|cells| cells.start));
            a.resource.cmp(&b.resource).then_with(|| in_detail(a).cmp(&in_detail(b)))
        });
        // The two halves of a transfer within the frame must keep the same ranges, so neither is
        // joined.
        let can_join = |draft: &Draft| {
            draft.cells.is_some() && (draft.families.is_none() || draft.with_engine)
        };
        for alike in
            drafts.chunk_by(|a, b| a.resource == b.resource && can_join(a) && a.kind() == b.kind())
        {
            match alike {
                [draft] => {
                    self.add(program, draft, draft.cells.map(|cells| cells.range()).as_slice())
                }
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
        self.add(program, &Draft { after: last_ready.after, ..**first_needed }, &runs);
    }

    /// Adds barriers like `draft` on some runs of cells, or a global one if there are none.
    #[inline(always)]
    fn add(self, program: &mut Program, draft: &Draft, runs: &[Range<u64>]) {
        let (Some(id), Some(first_run)) = (draft.resource, runs.first()) else {
            return program.barriers.push(barrier(draft, None));
        };
        if *first_run == self.grids[id].all().range() {
            return program
                .barriers
                .push(barrier(draft, Some(Part::whole(self.graph.resource(id)))));
        }
        let first = program.barriers.len() as u32;
        for part in self.grids.parts(self.graph, id, runs) {
            program.barriers.push(barrier(draft, Some(part)));
        }
        if let Some(place) = self.grids[id].pieces {
            let barriers = first..program.barriers.len() as u32;
            program.on_pieces.push(OnPieces {
                barriers,
                resource: place as usize,
                pieces: runs.into(),
            });
        }
    }
}

#[inline]
fn barrier(draft: &Draft, part: Option<Part>) -> Barrier {
    Barrier {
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
    }
}
