//! What the engine holds of resident resources and of their copies.

use std::ops::RangeBounds;

use framewright_core::{Extent, Span, ViewKind};

use crate::memory::SlabKey;

/// A box of texels in one mip.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Region {
    pub origin: [u32; 3],
    pub extent: Extent,
}

/// Either kind of resident resource, or a part of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Resident {
    pub(crate) key: SlabKey,
    pub(crate) span: Span,
    pub(crate) region: Option<Region>,
}

impl Resident {
    pub(crate) fn whole(key: SlabKey) -> Self {
        Self { key, span: Span::WHOLE, region: None }
    }
}

/// An image that passes read without declaring it, or a part of one, from
/// [`Runtime::create_resident_image`](crate::Runtime::create_resident_image). Narrowing counts from
/// the part's own first mip and layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ResidentImage {
    pub(crate) part: Resident,
    pub(crate) view_kind: ViewKind,
}

impl ResidentImage {
    /// One mip.
    pub fn mip(self, level: u32) -> Self {
        self.mips(level..=level)
    }

    /// Some mips.
    pub fn mips(mut self, levels: impl RangeBounds<u32>) -> Self {
        self.part.span = self.part.span.narrow_mips(levels);
        self
    }

    /// One layer.
    pub fn layer(self, layer: u32) -> Self {
        self.layers(layer..=layer)
    }

    /// Some layers.
    pub fn layers(mut self, layers: impl RangeBounds<u32>) -> Self {
        self.part.span = self.part.span.narrow_layers(layers);
        self
    }

    /// A rectangle of one mip, or a box if the image is 3D, to [stream](crate::Runtime::stream) to.
    /// `origin` counts from the mip's corner.
    pub fn region(mut self, origin: [u32; 3], extent: Extent) -> Self {
        self.part.region = Some(Region { origin, extent });
        self
    }

    /// With this kind of [view](crate::Runtime::resident_view).
    pub fn viewed_as(self, view_kind: ViewKind) -> Self {
        Self { view_kind, ..self }
    }
}

/// A buffer that passes read without declaring it, or a range of one, from
/// [`Runtime::create_resident_buffer`](crate::Runtime::create_resident_buffer).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ResidentBuffer(pub(crate) Resident);

impl ResidentBuffer {
    /// Some of its bytes, counted from its own first.
    pub fn range(mut self, bytes: impl RangeBounds<u64>) -> Self {
        self.0.span = self.0.span.narrow_bytes(bytes);
        self
    }
}

impl From<ResidentImage> for Resident {
    fn from(image: ResidentImage) -> Self {
        image.part
    }
}

impl From<ResidentBuffer> for Resident {
    fn from(buffer: ResidentBuffer) -> Self {
        buffer.0
    }
}

/// Stands for bytes that were handed to [`Runtime::stream`](crate::Runtime::stream). Those become
/// ready in the order in which they were handed over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StreamTicket {
    pub(crate) runtime: crate::RuntimeId,
    pub(crate) request: u64,
}
