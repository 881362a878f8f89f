//! The tracked state of images and buffers, and where they lie in memory.

use std::ops::Range;
use std::sync::Arc;

use ash::vk;

use super::clock::Time;
use super::history::History;
use super::range_map::RangeMap;
use crate::region::Grid;
use crate::{Barrier, Content, Loss, ViolationKind};

/// The state of a run of subresources or bytes.
#[derive(Clone, PartialEq)]
pub struct Cell {
    /// The last write that was checked against every alias, and that later accesses follow.
    pub written_at: Time,
    pub content: Content,
    pub layout: vk::ImageLayout,
    pub owner: Option<u32>,
    /// The release that waits for its acquire.
    pub release: Option<Arc<Barrier>>,
    /// The host wrote non-coherent memory and has not flushed it.
    pub unflushed: bool,
    /// The device wrote and the host has not invalidated since.
    pub stale_on_host: bool,
    pub history: History,
}

impl Cell {
    /// Takes ownership without a transfer, which loses what another family held.
    pub fn claim(&mut self, family: u32, concurrent: bool) {
        let was_released = self.release.take().is_some();
        if was_released || self.owner.is_some_and(|owner| owner != family) {
            self.content = Content::Undefined(Loss::Ownership);
        }
        self.owner = (!concurrent).then_some(family);
    }

    /// The effect of a write through another resource ("Memory Aliasing"). Unless that covers all
    /// the cell's bytes, whoever takes the rest must still see the cell's own writes.
    pub fn clobber(&mut self, covers_its_bytes: bool) {
        self.content = Content::Undefined(Loss::Aliased);
        self.layout = vk::ImageLayout::UNDEFINED;
        self.owner = None;
        if covers_its_bytes {
            self.history.supersede();
        }
    }
}

/// What never changes about a resource.
#[derive(Clone, Copy)]
pub struct Shape {
    /// `None` for a buffer.
    pub grid: Option<Grid>,
    /// The number of bytes or subresources.
    pub len: u64,
    pub linear: bool,
    pub concurrent: bool,
    pub presentable: bool,
    pub initial_layout: vk::ImageLayout,
}

#[derive(Clone, Default)]
pub struct Placement {
    pub memory: u64,
    pub bytes: Range<u64>,
    pub non_coherent: bool,
}

pub struct Resource {
    pub shape: Shape,
    pub placement: Placement,
    pub cells: RangeMap<Cell>,
    /// The resources that share bytes or a granularity page with it.
    pub aliases: Vec<u64>,
    pub accessed_at: Time,
    /// False while the presentation engine holds it.
    pub acquired: bool,
}

impl Resource {
    pub fn new(shape: Shape) -> Self {
        let cell = Cell {
            written_at: 0,
            content: Content::Undefined(Loss::NeverWritten),
            layout: shape.initial_layout,
            owner: None,
            release: None,
            unflushed: false,
            stale_on_host: false,
            history: History::default(),
        };
        Self {
            shape,
            placement: Placement::default(),
            cells: RangeMap::new(shape.len, cell),
            aliases: Vec::new(),
            accessed_at: 0,
            acquired: !shape.presentable,
        }
    }

    /// What is wrong with any use of it, if the presentation engine holds it.
    pub fn acquire_fault(&self) -> Option<(ViolationKind, String)> {
        (!self.acquired)
            .then(|| (ViolationKind::Swapchain, "uses an image that is not acquired".into()))
    }

    pub fn grid(&self) -> Grid {
        self.shape.grid.unwrap_or_default()
    }

    /// The bytes of memory behind some cells. Any subresource may lie anywhere in its image.
    pub fn bytes_of(&self, cells: &Range<u64>) -> Range<u64> {
        let bytes = &self.placement.bytes;
        match self.shape.grid {
            Some(_) => bytes.clone(),
            None => bytes.start + cells.start..bytes.start + cells.end,
        }
    }

    /// The cells that lie in some bytes of its memory.
    pub fn cells_in(&self, bytes: &Range<u64>) -> Option<Range<u64>> {
        let own = &self.placement.bytes;
        let (start, end) = (bytes.start.max(own.start), bytes.end.min(own.end));
        let cells = match self.shape.grid {
            _ if start >= end => return None,
            Some(_) => self.cells.whole(),
            None => start - own.start..(end - own.start).min(self.shape.len),
        };
        (!cells.is_empty()).then_some(cells)
    }

    /// The cells that alias some cells of another resource in the same memory. Linear and
    /// non-linear resources alias by whole pages ("Buffer-Image Granularity").
    pub fn cells_aliasing(
        &self,
        other: &Self,
        cells: &Range<u64>,
        page: u64,
    ) -> Option<Range<u64>> {
        let page = if self.shape.linear == other.shape.linear { 1 } else { page };
        let bytes = other.bytes_of(cells);
        self.cells_in(&(bytes.start / page * page..bytes.end.next_multiple_of(page)))
    }
}
