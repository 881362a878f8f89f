//! Cutting resources into cells, and how a cell lies in a copy.

use std::ops::Range;

use framewright_core::{Aspects, Extent, Format, Part, Rect, Resource, ResourceId};

use super::report::Place;

/// The bytes of a buffer that are compared as one.
const WORD: usize = 4;

/// One aspect of one subresource, or a run of bytes.
///
/// A copy of it is a tightly packed grid of *units*: texel blocks, or the words of a buffer, of
/// which the last may be short.
#[derive(Clone, Debug)]
pub(super) struct Cell {
    pub resource: ResourceId,
    pub part: Part,
    /// The format of its copies; undefined for a buffer.
    pub format: Format,
    /// The size of its mip.
    pub extent: Extent,
    /// Units across, down and deep.
    pub size: [usize; 3],
    /// The bytes from one unit to the next.
    pub stride: usize,
    /// The bytes at the start of each unit that are defined.
    pub significant: usize,
}

/// A box of a cell's units. A copy of it is tightly packed too.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Region {
    pub columns: Range<usize>,
    pub rows: Range<usize>,
    pub slices: Range<usize>,
}

impl Region {
    /// Units across, down and deep.
    pub fn size(&self) -> [usize; 3] {
        [self.columns.len(), self.rows.len(), self.slices.len()]
    }

    pub fn units(&self) -> usize {
        self.size().iter().product()
    }

    /// The column, row and slice in the cell of one of the region's units.
    pub fn position(&self, index: usize) -> [usize; 3] {
        let [width, height, _] = self.size();
        [
            self.columns.start + index % width,
            self.rows.start + index / width % height,
            self.slices.start + index / (width * height),
        ]
    }

    pub fn contains(&self, [column, row, slice]: [usize; 3]) -> bool {
        self.columns.contains(&column) && self.rows.contains(&row) && self.slices.contains(&slice)
    }
}

impl Cell {
    /// The cells of a resource. Those of a buffer end wherever one of `parts` begins or ends.
    pub fn all_of<'p>(
        id: ResourceId,
        resource: &Resource,
        parts: impl Iterator<Item = &'p Part>,
    ) -> Vec<Self> {
        let mut cells = Vec::new();
        if resource.is_image() {
            for aspect in resource.aspects() {
                for mip in 0..resource.mips {
                    for layer in 0..resource.layers {
                        cells.push(Self::of_image(id, resource, aspect, mip, layer));
                    }
                }
            }
            return cells;
        }
        let mut cuts = vec![0, resource.size];
        for part in parts {
            if let Part::Bytes(bytes) = part {
                cuts.extend([bytes.start.min(resource.size), bytes.end.min(resource.size)]);
            }
        }
        cuts.sort_unstable();
        cuts.dedup();
        for pair in cuts.windows(2) {
            cells.push(Self::of_buffer(id, pair[0]..pair[1]));
        }
        cells
    }

    fn of_image(id: ResourceId, image: &Resource, aspect: Aspects, mip: u32, layer: u32) -> Self {
        let (format, extent) = (image.format.packed(aspect), image.extent.mip(mip));
        let (sides, block) = ([extent.width, extent.height, extent.depth], format.block_extent());
        let stride = format.block_bytes() as usize;
        // "Copying Data Between Buffers and Images": the top byte of 24-bit depth is undefined.
        let is_padded = aspect == Aspects::DEPTH && format.component_bits() == 24;
        Self {
            resource: id,
            part: Part::Texels { aspects: aspect, mips: mip..mip + 1, layers: layer..layer + 1 },
            format,
            extent,
            size: [0, 1, 2].map(|axis| sides[axis].div_ceil(block[axis]) as usize),
            stride,
            significant: if is_padded { 3 } else { stride },
        }
    }

    fn of_buffer(id: ResourceId, bytes: Range<u64>) -> Self {
        Self {
            resource: id,
            size: [((bytes.end - bytes.start) as usize).div_ceil(WORD), 1, 1],
            part: Part::Bytes(bytes),
            format: Format::UNDEFINED,
            extent: Extent::default(),
            stride: WORD,
            significant: WORD,
        }
    }

    pub fn is_image(&self) -> bool {
        matches!(self.part, Part::Texels { .. })
    }

    pub fn whole(&self) -> Region {
        Region { columns: 0..self.size[0], rows: 0..self.size[1], slices: 0..self.size[2] }
    }

    /// The units within an area. Only images whose blocks are single texels are written within one.
    pub fn region_of(&self, Rect { origin, size }: Rect) -> Region {
        let along = |axis: usize| {
            let (start, side) = (origin[axis] as usize, self.size[axis]);
            start.min(side)..(start + size[axis] as usize).min(side)
        };
        Region { columns: along(0), rows: along(1), ..self.whole() }
    }

    /// The bytes of a copy of `region`, which is all of the cell if that is a buffer's.
    pub fn bytes_of(&self, region: &Region) -> usize {
        match &self.part {
            Part::Bytes(bytes) => (bytes.end - bytes.start) as usize,
            Part::Texels { .. } => region.units() * self.stride,
        }
    }

    /// The defined bytes of one unit in a copy.
    pub fn unit<'c>(&self, copy: &'c [u8], index: usize) -> &'c [u8] {
        let start = index * self.stride;
        &copy[start..copy.len().min(start + self.significant)]
    }

    /// Where the units at some positions lie, unless there are none.
    pub fn place_of(&self, positions: impl Iterator<Item = [usize; 3]>) -> Option<Place> {
        let (mut low, mut high, mut count) = ([usize::MAX; 3], [0; 3], 0);
        for position in positions {
            for (axis, at) in position.into_iter().enumerate() {
                low[axis] = low[axis].min(at);
                high[axis] = high[axis].max(at + 1);
            }
            count += 1;
        }
        if count == 0 {
            return None;
        }
        Some(match &self.part {
            Part::Bytes(bytes) => {
                let [start, end] = [low[0], high[0]].map(|word| bytes.start + (word * WORD) as u64);
                let past_end = end.saturating_sub(bytes.end);
                Place::Bytes {
                    within: start..end - past_end,
                    count: count * WORD as u64 - past_end,
                }
            }
            Part::Texels { aspects, mips, layers } => {
                let block = self.format.block_extent();
                let sides = [self.extent.width, self.extent.height, self.extent.depth];
                let within = [0, 1, 2].map(|axis| {
                    low[axis] as u32 * block[axis]..sides[axis].min(high[axis] as u32 * block[axis])
                });
                let in_box: u64 = within.iter().map(|range| range.len() as u64).product();
                let count = in_box.min(count * u64::from(block.iter().product::<u32>()));
                let (mip, layer) = (mips.start, layers.start);
                Place::Texels { aspect: *aspects, mip, layer, within, count }
            }
        })
    }
}
