//! Cuts a resource that outlasts the frame into *pieces*: sets of cells that every part that the
//! frame names either holds whole or leaves out.
//!
//! Pieces are numbered by the order in which the frame names them, and not by where they lie. The
//! compiler tracks pieces in place of cells, so all that it decides holds for any frame whose parts
//! overlap in the same way. That is what lets a plan be [moved](crate::Plan::move_to) to the next
//! ranges that an engine streams. The cells that no part singles out are piece 0.

use std::ops::Range;

use smallvec::SmallVec;

use crate::{Graph, Life, Part, Resource, ResourceId, Span};

/// Cutting may visit this many intervals for each run of cells. Deeply nested parts would take
/// quadratic time, so their resource is not cut.
const VISITS_A_RUN: usize = 64;

pub(crate) type Runs = SmallVec<[Range<u64>; 1]>;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Pieces {
    pub resource: ResourceId,
    pub count: u64,
    layers: u32,
    /// The resource from its first cell to its last, cut wherever a part starts or ends.
    intervals: Vec<Interval>,
    /// The indices of the intervals, by piece.
    by_piece: Vec<u32>,
    /// Each mention, with each run of pieces that it covers.
    pattern: Vec<(usize, Range<u64>)>,
}

#[derive(Clone, Debug, PartialEq)]
struct Interval {
    cells: Range<u64>,
    piece: u32,
}

/// A use, an entry state or an exit state that names less than all of its resource.
struct Mention {
    resource: ResourceId,
    /// Its place among all three lists.
    number: usize,
    part: Part,
}

impl Pieces {
    /// Those of every resource that the frame cuts, by resource. All parts lie within bounds.
    /// `uses` may leave out the indices of those that name all of their resource.
    pub fn of_frame(
        graph: &Graph,
        uses: impl Iterator<Item = usize>,
        part_of_use: impl Fn(usize) -> Part,
    ) -> Vec<Self> {
        let may_be_cut = |id: ResourceId, span: Span| {
            span != Span::WHOLE && graph.resource(id).life != Life::Transient
        };
        let mut mentions = Vec::new();
        for number in uses {
            let used = &graph.uses()[number];
            if may_be_cut(used.resource, used.span) {
                mentions.push(Mention {
                    resource: used.resource,
                    number,
                    part: part_of_use(number),
                });
            }
        }
        let boundaries = graph.structure.entries.iter().chain(&graph.structure.exits);
        for (boundary, number) in boundaries.zip(graph.uses().len()..) {
            if may_be_cut(boundary.resource, boundary.span) && !boundary.part(graph).is_empty() {
                mentions.push(Mention {
                    resource: boundary.resource,
                    number,
                    part: boundary.part(graph),
                });
            }
        }
        if mentions.is_empty() {
            return Vec::new();
        }
        mentions.retain(|mention| {
            let resource = graph.resource(mention.resource);
            mention.part.cell_runs(resource.layers).next() != Some(0..resource.cells())
        });
        mentions.sort_by_key(|mention| mention.resource);
        let by_resource = mentions.chunk_by(|a, b| a.resource == b.resource);
        by_resource
            .filter_map(|mentions| Self::cut(graph.resource(mentions[0].resource), mentions))
            .collect()
    }

    fn cut(resource: &Resource, mentions: &[Mention]) -> Option<Self> {
        let layers = resource.layers;
        let runs = || mentions.iter().flat_map(|mention| mention.part.cell_runs(layers));
        let mut bounds: Vec<_> =
            runs().flat_map(|run| [run.start, run.end]).chain([0, resource.cells()]).collect();
        bounds.sort_unstable();
        bounds.dedup();
        let intervals =
            bounds.windows(2).map(|pair| Interval { cells: pair[0]..pair[1], piece: 0 }).collect();
        let mut pieces = Self {
            resource: mentions[0].resource,
            count: 0,
            layers,
            intervals,
            by_piece: Vec::new(),
            pattern: Vec::new(),
        };
        let visits: usize = runs().map(|run| pieces.intervals_in(&run).len()).sum();
        if visits > VISITS_A_RUN * runs().count() {
            return None;
        }

        // Each mention splits what it covers off the pieces so far, under new and higher numbers.
        let (mut newest, mut covered) = (0, Vec::new());
        for mention in mentions {
            covered.clear();
            covered
                .extend(mention.part.cell_runs(layers).flat_map(|run| pieces.intervals_in(&run)));
            covered.sort_unstable_by_key(|&index| pieces.intervals[index].piece);
            newest = renumber(&mut pieces.intervals, covered.iter().copied(), newest + 1);
        }
        // That leaves some numbers unused.
        pieces.by_piece.extend(0..pieces.intervals.len() as u32);
        pieces
            .by_piece
            .sort_unstable_by_key(|&index| (pieces.intervals[index as usize].piece, index));
        let in_order = pieces.by_piece.iter().map(|&index| index as usize);
        pieces.count = u64::from(renumber(&mut pieces.intervals, in_order, 0)) + 1;

        for mention in mentions {
            let runs = pieces.runs(&mention.part);
            pieces.pattern.extend(runs.into_iter().map(|run| (mention.number, run)));
        }
        Some(pieces)
    }

    fn intervals_in(&self, cells: &Range<u64>) -> Range<usize> {
        let starting_before =
            |cell| self.intervals.partition_point(|interval| interval.cells.start < cell);
        starting_before(cells.start)..starting_before(cells.end)
    }

    /// Whether the parts of the two overlap in the same way.
    pub fn is_like(&self, other: &Self) -> bool {
        self.resource == other.resource
            && self.count == other.count
            && self.pattern == other.pattern
    }

    /// The runs of pieces that make up a part that the frame names.
    pub fn runs(&self, part: &Part) -> Runs {
        let mut runs = Runs::new();
        for cells in part.cell_runs(self.layers) {
            let intervals = &self.intervals[self.intervals_in(&cells)];
            if intervals.len() == self.intervals.len() {
                runs.push(0..self.count);
                return runs;
            }
            runs.extend(
                intervals
                    .iter()
                    .map(|interval| u64::from(interval.piece))
                    .map(|piece| piece..piece + 1),
            );
        }
        join_up(&mut runs);
        runs
    }

    /// The runs of cells that make up some runs of pieces, in order.
    pub fn cells(&self, pieces: &[Range<u64>]) -> Runs {
        let interval = |&index: &u32| &self.intervals[index as usize];
        let first_of =
            |piece| self.by_piece.partition_point(|index| u64::from(interval(index).piece) < piece);
        let indices =
            pieces.iter().flat_map(|run| &self.by_piece[first_of(run.start)..first_of(run.end)]);
        let mut cells = indices.map(|index| interval(index).cells.clone()).collect();
        join_up(&mut cells);
        cells
    }

    /// From a value for each piece, the runs of cells with equal values, in order.
    pub fn spread<T: Copy + PartialEq>(
        &self,
        by_piece: &[T],
    ) -> impl Iterator<Item = (Range<u64>, T)> {
        let value = move |interval: &Interval| by_piece[interval.piece as usize];
        let alike = self.intervals.chunk_by(move |a, b| value(a) == value(b));
        alike.map(move |run| (run[0].cells.start..run[run.len() - 1].cells.end, value(&run[0])))
    }
}

/// Numbers the pieces of some intervals from `first` on, and gives the last number. The indices are
/// in the order of their present pieces.
fn renumber(intervals: &mut [Interval], indices: impl Iterator<Item = usize>, first: u32) -> u32 {
    let (mut number, mut previous) = (first, None);
    for index in indices {
        let piece = &mut intervals[index].piece;
        if previous.is_some_and(|previous| previous != *piece) {
            number += 1;
        }
        previous = Some(*piece);
        *piece = number;
    }
    number
}

/// Sorts runs, and makes one of those that meet or repeat.
fn join_up(runs: &mut Runs) {
    runs.sort_unstable_by_key(|run| run.start);
    runs.dedup_by(|next, run| {
        let joins = next.start <= run.end;
        if joins {
            run.end = run.end.max(next.end);
        }
        joins
    });
}
