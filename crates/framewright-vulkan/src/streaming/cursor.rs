//! Cutting a request into copies that fit the room in the ring.

use std::ops::Range;

use ash::vk;
use framewright_core::{Extent, Format, Part, Queue, Resource, Shape};

use super::Route;
use super::handles::Region;
use crate::gpu::Gpu;

/// A buffer is not cut into smaller pieces than this.
const SMALLEST_PIECE: u64 = 256;

/// The blocks across, down and deep in whose multiples a queue copies. Zero means whole mips.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Granularity([u32; 3]);

impl Granularity {
    const FINE: Self = Self([1; 3]);

    pub fn of_transfer_queue(gpu: &Gpu) -> Self {
        let Some(family) = gpu.abilities.families[Queue::Transfer] else { return Self::FINE };
        // SAFETY: the physical device is valid.
        let families = unsafe {
            gpu.instance.get_physical_device_queue_family_properties(gpu.physical_device)
        };
        let vk::Extent3D { width, height, depth } =
            families[family as usize].min_image_transfer_granularity;
        Self([width, height, depth])
    }
}

/// One copy out of the ring.
#[derive(Clone, Copy)]
pub(super) enum Piece {
    Bytes(vk::BufferCopy),
    Texels(vk::BufferImageCopy),
}

/// What is left of a request.
pub(super) enum Cursor {
    Bytes(Range<u64>),
    Texels(Texels),
}

/// Texels come mip by mip, then slab by slab, and then in rows of blocks. A slab is a layer, or a
/// slice of a 3D image.
pub(super) struct Texels {
    format: Format,
    is_volume: bool,
    /// Of mip 0.
    extent: Extent,
    region: Option<Region>,
    /// Those that are not finished.
    mips: Range<u32>,
    layers: Range<u32>,
    /// The slabs of the first of those mips that are finished, and the rows of the next slab.
    slab: u32,
    row: u32,
    granularity: Granularity,
}

/// The size of what a request covers of one mip.
struct Level {
    region: Region,
    row_bytes: u64,
    rows: u32,
    slabs: u32,
}

impl Level {
    fn slab_bytes(&self) -> u64 {
        self.row_bytes * u64::from(self.rows)
    }
}

fn sides(extent: Extent) -> [u32; 3] {
    [extent.width, extent.height, extent.depth]
}

/// The most of `left` that is no more than `most`, and is all of it or a multiple of `unit`.
fn portion(left: u32, most: u64, unit: u32) -> u32 {
    if most >= u64::from(left) { left } else { most as u32 / unit * unit }
}

impl Texels {
    fn level(&self, mip: u32) -> Level {
        let whole = Region { origin: [0; 3], extent: self.extent.mip(mip) };
        let region = self.region.unwrap_or(whole);
        Level {
            region,
            row_bytes: self.format.bytes(region.extent.width, 1),
            rows: region.extent.height.div_ceil(self.format.block_extent()[1]),
            slabs: region.extent.depth * self.layers.len() as u32,
        }
    }

    /// Whether the region's sides lie on multiples of so many blocks, or on the mip's edges.
    fn is_aligned_to(&self, Granularity(blocks): Granularity) -> bool {
        let Some(Region { origin, extent }) = self.region else { return true };
        let mip = sides(self.extent.mip(self.mips.start));
        (0..3).all(|axis| {
            let unit = blocks[axis] * self.format.block_extent()[axis];
            let end = origin[axis] + sides(extent)[axis];
            origin[axis].is_multiple_of(unit) && (end.is_multiple_of(unit) || end == mip[axis])
        })
    }

    /// The rows and the slabs in whose multiples it is cut.
    fn units(&self) -> (u32, u32) {
        let [_, rows, slices] =
            self.granularity.0.map(|unit| if unit == 0 { u32::MAX } else { unit });
        (rows, if self.is_volume { slices } else { 1 })
    }

    fn smallest_piece(&self) -> u64 {
        let (level, (rows, slabs)) = (self.level(self.mips.start), self.units());
        if slabs > 1 {
            level.slab_bytes() * u64::from(slabs.min(level.slabs - self.slab))
        } else {
            level.row_bytes * u64::from(rows.min(level.rows - self.row))
        }
    }

    fn cut(&mut self, room: Range<u64>) -> (vk::BufferImageCopy, u64) {
        let (level, (row_unit, slab_unit)) = (self.level(self.mips.start), self.units());
        let room_bytes = room.end - room.start;
        let mut slabs =
            portion(level.slabs - self.slab, room_bytes / level.slab_bytes(), slab_unit);
        let mut rows = level.rows;
        if self.row > 0 || slabs == 0 {
            slabs = 1;
            rows = portion(level.rows - self.row, room_bytes / level.row_bytes, row_unit);
        }

        let Region { origin: [x, y, z], extent } = level.region;
        let block_height = self.format.block_extent()[1];
        let top = self.row * block_height;
        let mut copy = vk::BufferImageCopy {
            buffer_offset: room.start,
            image_subresource: vk::ImageSubresourceLayers {
                aspect_mask: vk::ImageAspectFlags::COLOR,
                mip_level: self.mips.start,
                base_array_layer: 0,
                layer_count: 1,
            },
            image_offset: vk::Offset3D { x: x as i32, y: (y + top) as i32, z: 0 },
            image_extent: vk::Extent3D {
                width: extent.width,
                // The last row of blocks may reach past the mip's edge.
                height: (rows * block_height).min(extent.height - top),
                depth: 1,
            },
            ..Default::default()
        };
        if self.is_volume {
            copy.image_offset.z = (z + self.slab) as i32;
            copy.image_extent.depth = slabs;
        } else {
            copy.image_subresource.base_array_layer = self.layers.start + self.slab;
            copy.image_subresource.layer_count = slabs;
        }

        self.row += rows;
        if self.row == level.rows {
            self.row = 0;
            self.slab += slabs;
        }
        if self.slab == level.slabs {
            self.slab = 0;
            self.mips.start += 1;
        }
        (copy, level.row_bytes * u64::from(rows) * u64::from(slabs))
    }

    fn check_region(&self) -> Result<(), String> {
        let Some(Region { origin, extent }) = self.region else { return Ok(()) };
        if self.mips.len() != 1 {
            return Err("a region lies in one mip; pick that with `mip`".into());
        }
        let mip = self.extent.mip(self.mips.start);
        for axis in 0..3 {
            if u64::from(origin[axis]) + u64::from(sides(extent)[axis]) > sides(mip)[axis].into() {
                return Err(format!("{extent} at {origin:?} is out of bounds; the mip is {mip}"));
            }
        }
        if !self.is_aligned_to(Granularity::FINE) {
            let [width, height, _] = self.format.block_extent();
            return Err(format!(
                "{extent} at {origin:?} cuts through blocks of {width}x{height}; put its sides on \
                 multiples of that, or on the mip's edges"
            ));
        }
        Ok(())
    }
}

impl Cursor {
    /// At the start of a part that lies within `resource`.
    pub fn new(resource: &Resource, part: &Part, region: Option<Region>) -> Result<Self, String> {
        let (mips, layers) = match part {
            Part::Bytes(bytes) => return Ok(Self::Bytes(bytes.clone())),
            Part::Texels { mips, layers, .. } => (mips.clone(), layers.clone()),
        };
        let texels = Texels {
            format: resource.format,
            is_volume: resource.shape == Shape::Image3d,
            extent: resource.extent,
            region,
            mips,
            layers,
            slab: 0,
            row: 0,
            granularity: Granularity::FINE,
        };
        texels.check_region()?;
        Ok(Self::Texels(texels))
    }

    /// All the bytes of one that is at its start.
    pub fn bytes(&self) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes.end - bytes.start,
            Self::Texels(texels) => {
                let levels = texels.mips.clone().map(|mip| texels.level(mip));
                levels.map(|level| level.slab_bytes() * u64::from(level.slabs)).sum()
            }
        }
    }

    /// Has it cut for a queue of this granularity, and says whether that can be done in a ring of
    /// this size.
    pub fn fit(&mut self, granularity: Granularity, ring_bytes: u64) -> bool {
        let Self::Texels(texels) = self else { return true };
        if granularity == Granularity::FINE {
            return true;
        }
        texels.granularity = granularity;
        let fits = texels.is_aligned_to(granularity) && texels.smallest_piece() <= ring_bytes;
        if !fits {
            texels.granularity = Granularity::FINE;
        }
        fits
    }

    /// What the offsets of its pieces in the ring are multiples of. Any queue needs a block's size,
    /// and only a transfer queue needs 4. So the mips of an update lie with no gaps between them.
    pub fn alignment(&self, route: Route) -> u64 {
        match (self, route) {
            (Self::Bytes(_), _) => 4,
            (Self::Texels(texels), Route::Background) => 4 * texels.format.block_bytes(),
            (Self::Texels(texels), Route::Ordered) => texels.format.block_bytes(),
        }
    }

    /// The room that the next piece needs.
    pub fn smallest_piece(&self) -> u64 {
        match self {
            Self::Bytes(bytes) => SMALLEST_PIECE.min(bytes.end - bytes.start),
            Self::Texels(texels) => texels.smallest_piece(),
        }
    }

    /// Whether the next piece goes on with a subresource that the last has begun.
    pub fn is_within_subresource(&self) -> bool {
        let Self::Texels(texels) = self else { return false };
        texels.row > 0 || (texels.is_volume && texels.slab > 0)
    }

    /// The largest next piece that fits at the start of `room`, and its bytes.
    pub fn cut(&mut self, room: Range<u64>) -> (Piece, u64) {
        match self {
            Self::Bytes(bytes) => {
                let size = (bytes.end - bytes.start).min(room.end - room.start);
                let copy = vk::BufferCopy { src_offset: room.start, dst_offset: bytes.start, size };
                bytes.start += size;
                (Piece::Bytes(copy), size)
            }
            Self::Texels(texels) => {
                let (copy, bytes) = texels.cut(room);
                (Piece::Texels(copy), bytes)
            }
        }
    }
}
