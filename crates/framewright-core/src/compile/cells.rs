//! State by cell, for the phases that track it. A cell is a byte, or one layer of one mip; or else,
//! for a resource that is cut into [`Pieces`], one of those.
//!
//! How a resource's state is stored is chosen once, from how the frame divides it: one value if it
//! is only ever named whole and has one plane, one a cell if it has few or its uses cover few each,
//! and otherwise runs of equal values.

use std::ops::Range;

use smallvec::SmallVec;

use crate::graph::Planes;
use crate::pieces::{self, Pieces};
use crate::plan::Plan;
use crate::range_map::{RangeMap, Within};
use crate::{Graph, Part, Resource, ResourceId, Span};

/// Finding a run costs about as much as passing over this many cells.
const CELLS_A_RUN: i64 = 16;
/// The most cells that get a value each: this many, and one more for each use. That keeps memory
/// linear.
const SPARE_VALUES: usize = 4096;

#[derive(Clone, Copy)]
enum Storage {
    /// The value at the resource's own index.
    Whole,
    /// The values from this index on.
    EachCell(u32),
    /// The map of this index.
    Runs(u32),
}

/// The cells of one resource.
#[derive(Clone, Copy)]
pub(super) struct Grid {
    pub cells: u64,
    layers: u32,
    /// Its place among [`Grids::pieces`], if it is cut into some.
    pub pieces: Option<u32>,
    storage: Storage,
    pub planes: Planes,
}

impl Grid {
    fn of(resource: &Resource) -> Self {
        let planes = Planes::of(resource);
        Self {
            cells: resource.cells(),
            layers: resource.layers,
            pieces: None,
            storage: Storage::Whole,
            planes,
        }
    }

    /// Whether it has one plane, and the frame only ever names all its cells.
    #[inline]
    pub fn is_undivided(&self) -> bool {
        matches!(self.storage, Storage::Whole)
    }
}

/// Every resource's cells.
pub(super) struct Grids {
    by_resource: Vec<Grid>,
    pub pieces: Vec<Pieces>,
    /// How many values, and the cells of each map.
    values: usize,
    mapped_cells: Vec<u64>,
}

impl Grids {
    pub fn new(graph: &Graph, plan: &Plan) -> Self {
        let mut by_resource: Vec<_> = graph.resources().iter().map(Grid::of).collect();
        let pieces = Pieces::of_frame(graph, |index| plan.uses[index].part.clone());
        for (pieces, place) in pieces.iter().zip(0..) {
            let grid = &mut by_resource[pieces.resource.index()];
            grid.cells = pieces.count;
            grid.pieces = Some(place);
        }
        let mut grids =
            Self { values: by_resource.len(), by_resource, pieces, mapped_cells: Vec::new() };
        let mut divided: Vec<_> =
            graph.resource_ids().filter(|&id| grids[id].planes != Planes::FIRST).collect();
        let mut note = |id: ResourceId, part: &Part| {
            if grids.runs(id, part)[0] != (0..grids[id].cells) {
                divided.push(id);
            }
        };
        for (index, declared) in
            graph.uses().iter().enumerate().filter(|pair| pair.1.span != Span::WHOLE)
        {
            note(declared.resource, &plan.uses[index].part);
        }
        for (boundary, part) in graph.entries().chain(graph.exits_in_force()) {
            note(boundary.resource, &part);
        }

        let is_small = |grid: &Grid| grid.cells <= 2 * CELLS_A_RUN as u64;
        let savings = if divided.iter().all(|&id| is_small(&grids[id])) {
            Vec::new()
        } else {
            grids.savings(graph, plan)
        };
        let most_values = grids.values + SPARE_VALUES + graph.uses().len();
        for id in divided {
            let grid = &mut grids.by_resource[id.index()];
            let pays = is_small(grid) || savings[id.index()] >= grid.cells as i64;
            grid.storage = match grid.storage {
                Storage::Whole if pays && grid.cells <= (most_values - grids.values) as u64 => {
                    grids.values += grid.cells as usize;
                    Storage::EachCell((grids.values - grid.cells as usize) as u32)
                }
                Storage::Whole => {
                    grids.mapped_cells.push(grid.cells);
                    Storage::Runs(grids.mapped_cells.len() as u32 - 1)
                }
                chosen => chosen,
            };
        }
        grids
    }

    /// The runs of cells that make up a part that the frame names.
    pub fn runs(&self, id: ResourceId, part: &Part) -> pieces::Runs {
        match self[id].pieces {
            Some(place) => self.pieces[place as usize].runs(part),
            None => part.cell_runs(self[id].layers).collect(),
        }
    }

    /// The parts that make up some runs of cells, which are in order.
    pub fn parts(
        &self,
        id: ResourceId,
        resource: &Resource,
        runs: &[Range<u64>],
    ) -> SmallVec<[Part; 4]> {
        match self[id].pieces {
            Some(place) => Part::of_runs(resource, &self.pieces[place as usize].cells(runs)),
            None => Part::of_runs(resource, runs),
        }
    }

    /// By resource: what its uses and states would save with a value a cell, counted in cells.
    fn savings(&self, graph: &Graph, plan: &Plan) -> Vec<i64> {
        let mut savings = vec![0i64; self.by_resource.len()];
        let mut add = |id: ResourceId, part: &Part| {
            let saved = self
                .runs(id, part)
                .into_iter()
                .map(|run| CELLS_A_RUN - (run.end - run.start) as i64)
                .sum();
            savings[id.index()] = savings[id.index()].saturating_add(saved);
        };
        graph
            .uses()
            .iter()
            .zip(&plan.uses)
            .for_each(|(declared, filled)| add(declared.resource, &filled.part));
        for (boundary, part) in graph.entries().chain(graph.exits_in_force()) {
            add(boundary.resource, &part);
        }
        savings
    }
}

impl std::ops::Index<ResourceId> for Grids {
    type Output = Grid;

    #[inline]
    fn index(&self, id: ResourceId) -> &Grid {
        &self.by_resource[id.index()]
    }
}

/// A value for every cell of every resource.
pub(super) struct Cells<'g, T> {
    grids: &'g Grids,
    values: Vec<T>,
    maps: Vec<RangeMap<T>>,
}

impl<'g, T: Copy + PartialEq> Cells<'g, T> {
    pub fn new(grids: &'g Grids, value: T) -> Self {
        let maps = grids.mapped_cells.iter().map(|&cells| RangeMap::new(cells, value)).collect();
        Self { grids, values: vec![value; grids.values], maps }
    }

    /// The one value of an undivided resource.
    #[inline]
    pub fn undivided(&mut self, id: ResourceId) -> Option<&mut T> {
        self.grids[id].is_undivided().then(|| &mut self.values[id.index()])
    }

    /// Lets `change` alter each run of equal values within `cells`.
    #[inline(always)]
    pub fn update(
        &mut self,
        id: ResourceId,
        cells: Range<u64>,
        mut change: impl FnMut(Range<u64>, &mut T),
    ) {
        let value = match self.grids[id].storage {
            Storage::Whole => id.index(),
            Storage::EachCell(first) if cells.end - cells.start == 1 => {
                first as usize + cells.start as usize
            }
            Storage::EachCell(first) => {
                return self.update_cells(first as usize, cells, &mut change);
            }
            Storage::Runs(map) => return self.update_map(map as usize, cells, &mut change),
        };
        change(cells, &mut self.values[value]);
    }

    #[cold]
    fn update_map(
        &mut self,
        map: usize,
        cells: Range<u64>,
        change: &mut dyn FnMut(Range<u64>, &mut T),
    ) {
        self.maps[map].update(cells, change);
    }

    #[cold]
    fn update_cells(
        &mut self,
        first: usize,
        cells: Range<u64>,
        change: &mut dyn FnMut(Range<u64>, &mut T),
    ) {
        let mut start = cells.start;
        for run in
            self.values[first..][cells.start as usize..cells.end as usize].chunk_by_mut(T::eq)
        {
            let end = start + run.len() as u64;
            change(start..end, &mut run[0]);
            (1..run.len()).for_each(|cell| run[cell] = run[0]);
            start = end;
        }
    }

    /// As [`Cells::update`], for the cells of a part.
    #[inline(always)]
    pub fn update_part(
        &mut self,
        id: ResourceId,
        part: &Part,
        mut change: impl FnMut(Range<u64>, &mut T),
    ) {
        let grid = &self.grids[id];
        if grid.is_undivided() {
            return change(0..grid.cells, &mut self.values[id.index()]);
        }
        for cells in self.grids.runs(id, part) {
            self.update(id, cells, &mut change);
        }
    }

    /// The runs of equal values within `cells`.
    #[inline]
    pub fn within(&self, id: ResourceId, cells: Range<u64>) -> Runs<'_, T> {
        match self.grids[id].storage {
            Storage::Whole => Runs::One(Some((cells, &self.values[id.index()]))),
            Storage::EachCell(first) => {
                let values =
                    &self.values[first as usize..][cells.start as usize..cells.end as usize];
                Runs::EachCell { start: cells.start, values }
            }
            Storage::Runs(map) => Runs::Mapped(self.maps[map as usize].within(cells)),
        }
    }

    /// All of a resource's runs of equal values.
    #[inline]
    pub fn of(&self, id: ResourceId) -> Runs<'_, T> {
        self.within(id, 0..self.grids[id].cells)
    }
}

/// See [`Cells::within`].
pub(super) enum Runs<'a, T> {
    One(Option<(Range<u64>, &'a T)>),
    EachCell { start: u64, values: &'a [T] },
    Mapped(Within<'a, T>),
}

impl<'a, T: PartialEq> Iterator for Runs<'a, T> {
    type Item = (Range<u64>, &'a T);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        match self {
            Self::One(run) => run.take(),
            Self::EachCell { start, values } => {
                let run = values.chunk_by(T::eq).next()?;
                (*values, *start) = (&values[run.len()..], *start + run.len() as u64);
                Some((*start - run.len() as u64..*start, &run[0]))
            }
            Self::Mapped(runs) => runs.next(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_values_grow_no_faster_than_the_frame() {
        let mut graph = Graph::new();
        let format = crate::Format::from_name("R8_UNORM").unwrap();
        for _ in 0..2000 {
            let array = graph.image(
                "array",
                Resource { layers: 32, ..Resource::image(format, crate::Extent::new(1, 1)) },
            );
            graph
                .pass("write", crate::PassKind::Compute)
                .uses(array.layer(3), crate::Access::STORAGE_WRITE);
        }
        let plan =
            crate::compile(&graph, &Default::default(), &mut crate::NominalDevice::default())
                .unwrap();
        assert!(Grids::new(&graph, &plan).values <= 2 * 2000 + SPARE_VALUES);
    }

    #[test]
    fn both_ways_to_divide_a_resource_give_the_same_runs() {
        let grid =
            |storage| Grid { cells: 24, layers: 1, pieces: None, storage, planes: Planes::FIRST };
        let by_resource = vec![grid(Storage::EachCell(2)), grid(Storage::Runs(0))];
        let grids = Grids { by_resource, pieces: Vec::new(), values: 26, mapped_cells: vec![24] };
        let mut cells = Cells::new(&grids, 0u8);
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let start = random.u64(0..24);
            let (range, step) = (start..random.u64(start + 1..=24), random.u8(0..3));
            let [by_cell, by_run] = [0, 1].map(ResourceId).map(|id| {
                let mut seen = Vec::new();
                cells.update(id, range.clone(), |run, value| {
                    seen.push((run, *value));
                    *value = (*value + step) % 3 * step % 3;
                });
                seen.extend(cells.of(id).map(|(run, &value)| (run, value)));
                seen
            });
            assert_eq!(by_cell, by_run);
        }
    }
}
