//! Parts of images and buffers.

use std::ops::Range;

use ash::vk::{self, Handle, ImageAspectFlags as Aspect};
use smallvec::{SmallVec, smallvec};

/// A part of a resource, with `WHOLE_SIZE` and the `REMAINING` counts resolved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Region {
    /// Bytes of a buffer.
    Buffer {
        /// The buffer.
        buffer: vk::Buffer,
        /// The bytes, from the start of the buffer.
        bytes: Range<u64>,
    },
    /// Subresources of an image.
    Image {
        /// The image.
        image: vk::Image,
        /// The aspects.
        aspects: Aspect,
        /// The mip levels.
        mips: Range<u32>,
        /// The array layers.
        layers: Range<u32>,
    },
}

/// How the subresources of an image are numbered: by aspect, then mip, then layer.
#[derive(Clone, Copy, Default)]
pub(crate) struct Grid {
    pub mips: u64,
    pub layers: u64,
}

/// Runs of bytes or of subresource numbers, each within one aspect.
pub(crate) type Spans = SmallVec<[(Aspect, Range<u64>); 4]>;

pub(crate) fn each_aspect(aspects: Aspect) -> impl Iterator<Item = Aspect> {
    [Aspect::COLOR, Aspect::DEPTH, Aspect::STENCIL]
        .into_iter()
        .filter(move |&one| aspects.contains(one))
}

impl Region {
    pub(crate) fn resource(&self) -> u64 {
        match self {
            Self::Buffer { buffer, .. } => buffer.as_raw(),
            Self::Image { image, .. } => image.as_raw(),
        }
    }

    pub(crate) fn aspects(&self) -> Aspect {
        match self {
            Self::Buffer { .. } => Aspect::NONE,
            Self::Image { aspects, .. } => *aspects,
        }
    }

    pub(crate) fn with_aspects(&self, new: Aspect) -> Self {
        let mut region = self.clone();
        if let Self::Image { aspects, .. } = &mut region {
            *aspects = new;
        }
        region
    }

    pub(crate) fn spans(&self, grid: Grid) -> Spans {
        let (aspects, mips, layers) = match self {
            Self::Buffer { bytes, .. } => return smallvec![(Aspect::NONE, bytes.clone())],
            Self::Image { aspects, mips, layers, .. } => (*aspects, mips, layers),
        };
        let mut spans = Spans::new();
        for aspect in each_aspect(aspects) {
            for mip in mips.clone() {
                let plane = u64::from(aspect == Aspect::STENCIL);
                let base = (plane * grid.mips + u64::from(mip)) * grid.layers;
                let span = base + u64::from(layers.start)..base + u64::from(layers.end);
                match spans.last_mut() {
                    Some((of, last)) if *of == aspect && last.end == span.start => {
                        last.end = span.end
                    }
                    _ => spans.push((aspect, span)),
                }
            }
        }
        spans
    }

    pub(crate) fn describe(&self) -> String {
        match self {
            Self::Buffer { bytes, .. } => format!("bytes {bytes:?}"),
            Self::Image { aspects, mips, layers, .. } => {
                format!("{aspects:?} mips {mips:?} layers {layers:?}")
            }
        }
    }
}
