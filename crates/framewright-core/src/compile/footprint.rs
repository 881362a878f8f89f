//! The cells that each use covers, worked out once for the phases that track state by cell.
//!
//! A cell is a byte, or one layer of one mip. Contents are tracked with the stencil of a combined
//! format as a second plane of cells after the first; hazards are tracked on the first plane alone.

use std::ops::Range;

use crate::graph::Boundary;
use crate::plan::Plan;
use crate::range_map::RangeMap;
use crate::{Aspects, Graph, Part, Resource};

/// Runs of cells of equal length, one for each mip unless they join up.
#[derive(Clone, Debug)]
pub(super) struct Footprint {
    first: Range<u64>,
    runs: u32,
    stride: u32,
    plane_cells: u64,
    /// It covers every cell of every plane.
    whole: bool,
    /// The planes that it covers.
    pub planes: Range<u8>,
    /// The planes that the resource has.
    pub all_planes: u8,
}

impl Footprint {
    #[inline]
    pub fn new(resource: &Resource, part: &Part) -> Self {
        let stride = resource.layers;
        let (first, runs) = match part {
            Part::Bytes(bytes) => (bytes.clone(), 1),
            Part::Texels { mips, layers, .. } => {
                let cell = |mip: u32, layer: u32| u64::from(mip) * u64::from(stride) + u64::from(layer);
                let runs = if *layers == (0..stride) { 1 } else { mips.end - mips.start };
                (cell(mips.start, layers.start)..cell(mips.end - runs, layers.end), runs)
            }
        };
        let (planes, all_planes) = (part.planes(resource), resource.planes() as u8);
        let planes = planes.start as u8..planes.end as u8;
        let plane_cells = resource.cells();
        let whole = first == (0..plane_cells) && planes == (0..all_planes);
        Self { first, runs, stride, plane_cells, whole, planes, all_planes }
    }

    /// Its runs in the first plane.
    #[inline]
    pub fn cells(&self) -> impl Iterator<Item = Range<u64>> + use<> {
        self.cells_in(0)
    }

    #[inline]
    pub fn cells_in(&self, plane: u8) -> impl Iterator<Item = Range<u64>> + use<> {
        let (Range { start, end }, stride) = (self.first.clone(), u64::from(self.stride));
        let plane_start = u64::from(plane) * self.plane_cells;
        (0..self.runs)
            .map(move |run| plane_start + u64::from(run) * stride)
            .map(move |shift| start + shift..end + shift)
    }

    /// Its runs in each plane that it covers.
    pub fn content_runs(&self) -> impl Iterator<Item = Range<u64>> {
        self.planes.clone().flat_map(|plane| self.cells_in(plane))
    }

    /// Changes the contents that it covers.
    #[inline]
    pub fn update<T: Copy + PartialEq>(&self, contents: &mut RangeMap<T>, change: impl Fn(&mut T)) {
        match contents.uniform() {
            Some(all) if self.whole => change(all),
            _ => self.content_runs().for_each(|run| contents.update(run, |_, value| change(value))),
        }
    }

    /// The footprint of an entry or exit state.
    pub fn of_boundary(graph: &Graph, boundary: &Boundary) -> Self {
        let resource = graph.resource(boundary.resource);
        Self::new(resource, &boundary.span.within(resource, Aspects::empty()))
    }
}

/// By use.
pub(super) fn of_uses(graph: &Graph, plan: &Plan) -> Vec<Footprint> {
    let uses = graph.uses().iter().zip(&plan.uses);
    uses.map(|(declared, filled)| Footprint::new(graph.resource(declared.resource), &filled.part)).collect()
}
