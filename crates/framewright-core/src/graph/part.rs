//! Parts of resources: mips and layers of an image, or bytes of a buffer.

use std::fmt;
use std::ops::Range;

use bytemuck::NoUninit;

use crate::{Aspects, Resource};

/// A part as it is declared, before its resource's size is known.
///
/// For a buffer these are byte counts. For an image, mips are in the high half of each number and
/// layers in the low half. A count of all ones means "the rest".
#[derive(Clone, Copy, Debug, PartialEq, Eq, NoUninit)]
#[repr(C)]
pub struct Span {
    pub(crate) first: u64,
    pub(crate) count: u64,
}

const LAYERS: u64 = u32::MAX as u64;

impl Span {
    /// All of a resource.
    pub const WHOLE: Self = Self { first: 0, count: u64::MAX };

    pub(crate) fn with_mips(self, first: u32, count: u32) -> Self {
        Self {
            first: u64::from(first) << 32 | self.first & LAYERS,
            count: u64::from(count) << 32 | self.count & LAYERS,
        }
    }

    pub(crate) fn with_layers(self, first: u32, count: u32) -> Self {
        Self { first: self.first & !LAYERS | u64::from(first), count: self.count & !LAYERS | u64::from(count) }
    }

    /// Fills in "the rest", and takes empty `aspects` as all. The result may be out of bounds.
    #[inline]
    pub fn within(self, resource: &Resource, aspects: Aspects) -> Part {
        if !resource.is_image() {
            let end = match self.count {
                u64::MAX => resource.size,
                count => self.first.saturating_add(count),
            };
            return Part::Bytes(self.first..end);
        }
        let range = |first: u32, count: u32, total| match count {
            u32::MAX => first..total,
            count => first..first.saturating_add(count),
        };
        Part::Texels {
            aspects: if aspects.is_empty() { resource.aspects() } else { aspects },
            mips: range((self.first >> 32) as u32, (self.count >> 32) as u32, resource.mips),
            layers: range(self.first as u32, self.count as u32, resource.layers),
        }
    }
}

bitflags::bitflags! {
    /// Depth and stencil of one format have contents of their own, as planes 0 and 1. All else is plane 0.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub(crate) struct Planes: u8 {
        const FIRST = 1;
        const SECOND = 2;
    }
}

impl Planes {
    #[inline]
    pub fn of(resource: &Resource) -> Self {
        if resource.planes() == 2 { Self::all() } else { Self::FIRST }
    }

    #[inline]
    pub fn has(self, plane: usize) -> bool {
        self.bits() >> plane & 1 == 1
    }
}

/// A definite part of a resource.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    /// Subresources of an image.
    Texels {
        /// Its aspects.
        aspects: Aspects,
        /// Its mip levels.
        mips: Range<u32>,
        /// Its array layers.
        layers: Range<u32>,
    },
    /// Bytes of a buffer.
    Bytes(Range<u64>),
}

impl Part {
    /// All of `resource`.
    pub fn whole(resource: &Resource) -> Self {
        Span::WHOLE.within(resource, Aspects::empty())
    }

    /// The same part, to declare.
    pub fn span(&self) -> Span {
        match self {
            Self::Bytes(bytes) => Span { first: bytes.start, count: bytes.end - bytes.start },
            Self::Texels { mips, layers, .. } => {
                Span::WHOLE.with_mips(mips.start, mips.len() as u32).with_layers(layers.start, layers.len() as u32)
            }
        }
    }

    /// The aspects; none for bytes.
    pub fn aspects(&self) -> Aspects {
        match self {
            Self::Texels { aspects, .. } => *aspects,
            Self::Bytes(_) => Aspects::empty(),
        }
    }

    /// The mips and the layers; one of each for bytes.
    #[inline]
    pub fn mips_and_layers(&self) -> (Range<u32>, Range<u32>) {
        match self {
            Self::Texels { mips, layers, .. } => (mips.clone(), layers.clone()),
            Self::Bytes(_) => (0..1, 0..1),
        }
    }

    /// Whether `other` is not empty, and all of it lies in this.
    pub fn contains(&self, other: &Self) -> bool {
        fn holds<T: PartialOrd>(outer: &Range<T>, inner: &Range<T>) -> bool {
            outer.start <= inner.start && inner.start < inner.end && inner.end <= outer.end
        }
        if let (Self::Bytes(outer), Self::Bytes(inner)) = (self, other) {
            return holds(outer, inner);
        }
        let (outer, inner) = (self.mips_and_layers(), other.mips_and_layers());
        self.aspects().contains(other.aspects()) && holds(&outer.0, &inner.0) && holds(&outer.1, &inner.1)
    }

    /// Whether the two share a byte, or a mip and layer in whichever aspects.
    pub fn meets(&self, other: &Self) -> bool {
        fn meet<T: PartialOrd>(a: &Range<T>, b: &Range<T>) -> bool {
            a.start < b.end && b.start < a.end
        }
        if let (Self::Bytes(a), Self::Bytes(b)) = (self, other) {
            return meet(a, b);
        }
        let (a, b) = (self.mips_and_layers(), other.mips_and_layers());
        meet(&a.0, &b.0) && meet(&a.1, &b.1)
    }

    /// The planes that this covers, of a resource that has `all`.
    #[inline]
    pub(crate) fn planes(&self, all: Planes) -> Planes {
        // The aspects' bits are colour, depth and stencil.
        if all == Planes::FIRST { all } else { Planes::from_bits_retain(self.aspects().bits() >> 1) }
    }

    /// The parts that make up one run of cells: at most three.
    pub(crate) fn of_cells(resource: &Resource, cells: Range<u64>) -> impl Iterator<Item = Self> {
        let (stride, aspects) = (u64::from(resource.layers), resource.aspects());
        let mut rest = cells;
        std::iter::from_fn(move || {
            if rest.is_empty() {
                return None;
            }
            if aspects.is_empty() {
                return Some(Self::Bytes(std::mem::take(&mut rest)));
            }
            let (mip, layer, left) = (rest.start / stride, rest.start % stride, rest.end - rest.start);
            let (mips, layers) = match layer == 0 && left >= stride {
                true => (left / stride, stride),
                false => (1, left.min(stride - layer)),
            };
            rest.start += mips * layers;
            Some(Self::Texels {
                aspects,
                mips: mip as u32..(mip + mips) as u32,
                layers: layer as u32..(layer + layers) as u32,
            })
        })
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (aspects, mips, layers) = match self {
            Self::Bytes(bytes) => return write!(f, "bytes {bytes:?}"),
            Self::Texels { aspects, mips, layers } => (aspects, mips, layers),
        };
        f.write_str(match (aspects.contains(Aspects::DEPTH), aspects.contains(Aspects::STENCIL)) {
            (true, true) => "depth and stencil, ",
            (true, false) => "depth, ",
            (false, true) => "stencil, ",
            (false, false) => "",
        })?;
        [("mip", mips), (", layer", layers)].iter().try_for_each(|(noun, range)| match range.len() {
            1 => write!(f, "{noun} {}", range.start),
            _ => write!(f, "{noun}s {range:?}"),
        })
    }
}
