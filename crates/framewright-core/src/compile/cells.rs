//! State by cell, for the phases that track it.
//!
//! A cell is a byte of a buffer, or one layer of one mip of an image. Of a resource that is cut
//! into [`Pieces`], it is one of those. How a resource's state is stored is chosen once, from how
//! the frame divides it: one value if it is only ever named whole, one a cell if it has few cells
//! or its uses cover few each, and otherwise runs of equal values.

use std::ops::Range;

use smallvec::SmallVec;

use super::scratch::{List, Scratch};
use crate::graph::Planes;
use crate::pieces::Pieces;
use crate::range_map::{RangeMap, Within};
use crate::{Graph, Part, Resource, ResourceId, index_types};

/// Finding a run costs about as much as passing over this many cells.
const CELLS_A_RUN: i64 = 16;
/// The most cells that get a value each: this many, and one more for each use. That keeps memory
/// linear.
const SPARE_VALUES: usize = 4096;

/// Neighbouring cells of one resource. It is never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct CellRun {
    pub start: u64,
    pub end: u64,
}

impl CellRun {
    #[inline]
    pub fn count(self) -> u64 {
        self.end - self.start
    }

    #[inline]
    pub fn meets(self, other: Self) -> bool {
        self.start < other.end && other.start < self.end
    }

    #[inline]
    pub fn range(self) -> Range<u64> {
        self.start..self.end
    }
}

impl From<Range<u64>> for CellRun {
    #[inline]
    fn from(range: Range<u64>) -> Self {
        Self { start: range.start, end: range.end }
    }
}

index_types! {
    /// A place among the values of any [`Cells`]. Most uses have just one, which is looked up once
    /// for all phases.
    pub ValueId,
}

impl ValueId {
    /// The value of a resource that the frame never divides.
    #[inline]
    pub fn of_whole(id: ResourceId) -> Self {
        Self(id.0)
    }
}

#[derive(Clone, Copy, PartialEq)]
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
    cells: u64,
    layers: u32,
    /// Its place among [`Grids::pieces`], if it is cut into some.
    pub pieces: Option<u32>,
    storage: Storage,
    pub planes: Planes,
}

impl Grid {
    #[inline]
    pub fn all(&self) -> CellRun {
        CellRun { start: 0, end: self.cells }
    }

    /// Whether a value for each cell pays, however it is used.
    fn is_small(&self) -> bool {
        self.cells <= 2 * CELLS_A_RUN as u64
    }
}

/// By resource: what a value for each cell would save over runs, counted in cells.
#[derive(Default)]
pub(super) struct Savings(Vec<i64>);

impl Savings {
    pub fn new(graph: &Graph) -> Self {
        Self(vec![0; graph.resources().len()])
    }

    /// Counts a run that a use, an entry state or an exit state covers.
    #[inline]
    pub fn add(&mut self, id: ResourceId, cells: CellRun) {
        self.0[id] = self.0[id].saturating_add(CELLS_A_RUN - cells.count() as i64);
    }
}

/// Every resource's cells.
pub(super) struct Grids<'a> {
    scratch: Scratch<'a>,
    by_resource: &'a mut [Grid],
    pub pieces: Vec<Pieces>,
    /// How many values there are, and the cells of each map.
    values: usize,
    mapped_cells: List<'a, u64>,
}

impl<'a> Grids<'a> {
    /// With one value for each resource, until [`Grids::choose_storage`] has been called.
    pub fn new(scratch: Scratch<'a>, graph: &Graph, pieces: Vec<Pieces>) -> Self {
        let grid = |resource: &Resource| Grid {
            cells: resource.cells(),
            layers: resource.layers,
            pieces: None,
            storage: Storage::Whole,
            planes: Planes::of(resource),
        };
        let by_resource = scratch.map(graph.resources(), grid);
        for (pieces, place) in pieces.iter().zip(0..) {
            by_resource[pieces.resource].cells = pieces.count;
            by_resource[pieces.resource].pieces = Some(place);
        }
        let values = by_resource.len();
        Self { scratch, by_resource, pieces, values, mapped_cells: scratch.list(0) }
    }

    /// Whether [`Grids::choose_storage`] can do without savings.
    pub fn are_all_small(&self, resources: &[ResourceId]) -> bool {
        resources.iter().all(|&id| self[id].is_small())
    }

    /// Makes room for the state of the resources that the frame divides. They may repeat.
    pub fn choose_storage(&mut self, graph: &Graph, divided: &[ResourceId], savings: &Savings) {
        let most_values = self.values + SPARE_VALUES + graph.uses().len();
        for &id in divided {
            let grid = &mut self.by_resource[id];
            if grid.storage != Storage::Whole {
                continue;
            }
            let pays = grid.is_small() || savings.0[id] >= grid.cells as i64;
            if pays && grid.cells <= (most_values - self.values) as u64 {
                grid.storage = Storage::EachCell(self.values as u32);
                self.values += grid.cells as usize;
            } else {
                grid.storage = Storage::Runs(self.mapped_cells.len() as u32);
                self.mapped_cells.push(grid.cells);
            }
        }
    }

    /// The one value that stands for all of `cells`, if there is such a one.
    #[inline]
    pub fn value_of(&self, id: ResourceId, cells: CellRun) -> Option<ValueId> {
        match self[id].storage {
            Storage::Whole => Some(ValueId::of_whole(id)),
            Storage::EachCell(first) if cells.count() == 1 => {
                Some(ValueId(first + cells.start as u32))
            }
            _ => None,
        }
    }

    /// Shows `visit` the runs of cells that make up a part that the frame names.
    #[inline]
    pub fn visit_runs(&self, id: ResourceId, part: &Part, mut visit: impl FnMut(CellRun)) {
        if let Some(place) = self[id].pieces {
            for run in self.pieces[place as usize].runs(part) {
                visit(run.into());
            }
        } else {
            for run in part.cell_runs(self[id].layers) {
                visit(run.into());
            }
        }
    }

    /// The parts that make up some runs of cells, which are in order.
    pub fn parts(&self, graph: &Graph, id: ResourceId, runs: &[Range<u64>]) -> SmallVec<[Part; 4]> {
        match self[id].pieces {
            Some(place) => {
                Part::of_runs(graph.resource(id), &self.pieces[place as usize].cells(runs))
            }
            None => Part::of_runs(graph.resource(id), runs),
        }
    }
}

impl std::ops::Index<ResourceId> for Grids<'_> {
    type Output = Grid;

    #[inline]
    fn index(&self, id: ResourceId) -> &Grid {
        &self.by_resource[id]
    }
}

/// A value for every cell of every resource.
pub(super) struct Cells<'g, T> {
    grids: &'g Grids<'g>,
    values: &'g mut [T],
    maps: Vec<RangeMap<T>>,
}

impl<T> std::ops::Index<ValueId> for Cells<'_, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: ValueId) -> &T {
        &self.values[id]
    }
}

impl<T> std::ops::IndexMut<ValueId> for Cells<'_, T> {
    #[inline]
    fn index_mut(&mut self, id: ValueId) -> &mut T {
        &mut self.values[id]
    }
}

impl<'g, T: Copy + PartialEq> Cells<'g, T> {
    #[inline]
    pub fn new(grids: &'g Grids<'g>, value: T) -> Self {
        let maps = grids.mapped_cells.iter().map(|&cells| RangeMap::new(cells, value)).collect();
        Self { grids, values: grids.scratch.filled(grids.values, value), maps }
    }

    /// Lets `change` alter each run of equal values within `cells`.
    #[inline(always)]
    pub fn update(
        &mut self,
        id: ResourceId,
        cells: CellRun,
        mut change: impl FnMut(CellRun, &mut T),
    ) {
        match self.grids.value_of(id, cells) {
            Some(value) => change(cells, &mut self.values[value]),
            None => self.update_runs(id, cells, &mut change),
        }
    }

    #[inline(never)]
    fn update_runs(
        &mut self,
        id: ResourceId,
        cells: CellRun,
        change: &mut dyn FnMut(CellRun, &mut T),
    ) {
        if let Storage::Runs(map) = self.grids[id].storage {
            let map = &mut self.maps[map as usize];
            return map.update(cells.range(), |run, value| change(run.into(), value));
        }
        let mut start = cells.start;
        for run in self.values_mut(id, cells).chunk_by_mut(T::eq) {
            let end = start + run.len() as u64;
            let (first, rest) = run.split_first_mut().expect("no chunk is empty");
            change(CellRun { start, end }, first);
            rest.fill(*first);
            start = end;
        }
    }

    /// Lets `change` alter each value within some runs of cells. Unlike [`Cells::update`], it does
    /// not look for equal values, so `change` must do the same to those.
    #[inline(never)]
    pub fn update_each(&mut self, id: ResourceId, runs: &[CellRun], change: impl Fn(&mut T)) {
        for &cells in runs {
            if let Storage::Runs(_) = self.grids[id].storage {
                self.update_runs(id, cells, &mut |_, value| change(value));
                continue;
            }
            for value in self.values_mut(id, cells) {
                change(value);
            }
        }
    }

    /// As [`Cells::update_each`], for all of a resource.
    #[inline(always)]
    pub fn update_whole(&mut self, id: ResourceId, change: impl Fn(&mut T)) {
        match self.grids[id].storage {
            Storage::Whole => change(&mut self.values[id]),
            _ => self.update_each(id, &[self.grids[id].all()], change),
        }
    }

    /// The values of a resource that has no map.
    #[inline]
    fn values_mut(&mut self, id: ResourceId, cells: CellRun) -> &mut [T] {
        match self.grids[id].storage {
            Storage::EachCell(first) => {
                &mut self.values[first as usize..][cells.start as usize..cells.end as usize]
            }
            _ => std::slice::from_mut(&mut self.values[id]),
        }
    }

    /// The one value of a resource that the frame never divides.
    #[inline(always)]
    pub fn undivided(&self, id: ResourceId) -> Option<&T> {
        (self.grids[id].storage == Storage::Whole).then(|| &self.values[id])
    }

    /// The runs of equal values within `cells`.
    #[inline(always)]
    pub fn within(&self, id: ResourceId, cells: CellRun) -> Runs<'_, T> {
        match self.grids[id].storage {
            Storage::Whole => Runs::One(Some((cells, &self.values[id]))),
            Storage::EachCell(first) => {
                let values = &self.values[first as usize..];
                let values = &values[cells.start as usize..cells.end as usize];
                Runs::EachCell { start: cells.start, values }
            }
            Storage::Runs(map) => Runs::Mapped(self.maps[map as usize].within(cells.range())),
        }
    }

    /// All of a resource's runs of equal values.
    #[inline(always)]
    pub fn of(&self, id: ResourceId) -> Runs<'_, T> {
        self.within(id, self.grids[id].all())
    }
}

/// See [`Cells::within`].
pub(super) enum Runs<'a, T> {
    One(Option<(CellRun, &'a T)>),
    EachCell { start: u64, values: &'a [T] },
    Mapped(Within<'a, T>),
}

impl<'a, T: PartialEq> Iterator for Runs<'a, T> {
    type Item = (CellRun, &'a T);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        match self {
            Self::One(run) => run.take(),
            Self::EachCell { start, values } => {
                let run = values.chunk_by(T::eq).next()?;
                let cells = CellRun { start: *start, end: *start + run.len() as u64 };
                *values = &values[run.len()..];
                *start = cells.end;
                Some((cells, &run[0]))
            }
            Self::Mapped(runs) => runs.next().map(|(cells, value)| (cells.into(), value)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Extent, Format};

    #[test]
    fn the_values_grow_no_faster_than_the_frame() {
        let mut graph = Graph::new();
        let texel = Resource::image(Format::from_name("R8_UNORM").unwrap(), Extent::new(1, 1));
        for _ in 0..2000 {
            graph.image("array", Resource { layers: 32, ..texel });
        }
        let bump = bumpalo::Bump::new();
        let mut grids = Grids::new((&bump).into(), &graph, Vec::new());
        let divided: Vec<_> = graph.resource_ids().collect();
        grids.choose_storage(&graph, &divided, &Savings::new(&graph));
        assert!((2001..=2000 + SPARE_VALUES).contains(&grids.values));
    }

    #[test]
    fn both_ways_to_divide_a_resource_give_the_same_runs() {
        let grid =
            |storage| Grid { cells: 24, layers: 1, pieces: None, storage, planes: Planes::FIRST };
        let by_resource = &mut [grid(Storage::EachCell(2)), grid(Storage::Runs(0))];
        let bump = bumpalo::Bump::new();
        let (scratch, mapped_cells) = ((&bump).into(), bumpalo::vec![in &bump; 24]);
        let grids = Grids { scratch, by_resource, pieces: Vec::new(), values: 26, mapped_cells };
        let mut cells = Cells::new(&grids, 0u8);
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let start = random.u64(0..24);
            let run = CellRun { start, end: random.u64(start + 1..=24) };
            let step = random.u8(0..3);
            let [by_cell, by_run] = [0, 1].map(ResourceId).map(|id| {
                let mut seen = Vec::new();
                cells.update(id, run, |run, value| {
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
