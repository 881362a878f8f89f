//! Parts of resources: mips and layers of an image, or bytes of a buffer.

use std::fmt;
use std::ops::{Bound, Range, RangeBounds};

use bytemuck::NoUninit;
use smallvec::SmallVec;

use crate::{Aspects, Resource};

/// A part as it is declared, before its resource's size is known.
///
/// For a buffer these are byte counts. For an image, mips are in the high half of each number and
/// layers in the low half. A count of all ones means "the rest".
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, NoUninit)]
#[repr(C)]
#[doc(hidden)]
pub struct Span {
    pub(crate) first: u64,
    pub(crate) count: u64,
}

const LAYERS: u64 = u32::MAX as u64;

impl Span {
    /// All of a resource.
    pub const WHOLE: Self = Self { first: 0, count: u64::MAX };

    /// What a handle names once it has been narrowed past its end. It lies outside every resource,
    /// and narrowing it again changes nothing.
    pub(crate) const OVERRUN: Self = Self { first: u64::MAX, count: 0 };

    /// Some of these bytes, counted from their first.
    #[inline]
    pub fn narrow_bytes(self, bytes: impl RangeBounds<u64>) -> Self {
        narrow(self, u64::MAX, bytes).unwrap_or(Self::OVERRUN)
    }

    /// Some of these mips, counted from their first.
    #[inline]
    pub fn narrow_mips(self, mips: impl RangeBounds<u32>) -> Self {
        let own = Self { first: self.first >> 32, count: self.count >> 32 };
        narrow(own, u32::MAX, mips)
            .map_or(Self::OVERRUN, |run| self.with_mips(run.first as u32, run.count as u32))
    }

    /// Some of these layers, counted from their first.
    #[inline]
    pub fn narrow_layers(self, layers: impl RangeBounds<u32>) -> Self {
        let own = Self { first: self.first & LAYERS, count: self.count & LAYERS };
        narrow(own, u32::MAX, layers)
            .map_or(Self::OVERRUN, |run| self.with_layers(run.first as u32, run.count as u32))
    }

    /// Whether a buffer's part runs to the buffer's end, wherever that is.
    pub fn is_open_ended(self) -> bool {
        self.count == u64::MAX
    }

    pub(crate) fn with_mips(self, first: u32, count: u32) -> Self {
        Self {
            first: u64::from(first) << 32 | self.first & LAYERS,
            count: u64::from(count) << 32 | self.count & LAYERS,
        }
    }

    pub(crate) fn with_layers(self, first: u32, count: u32) -> Self {
        Self {
            first: self.first & !LAYERS | u64::from(first),
            count: self.count & !LAYERS | u64::from(count),
        }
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

/// The run `inner` of the run `outer`, unless it reaches outside. A count of `rest` means "the
/// rest".
#[inline]
fn narrow<T: Copy + Into<u64>>(outer: Span, rest: T, inner: impl RangeBounds<T>) -> Option<Span> {
    let rest = rest.into();
    let start = match inner.start_bound() {
        Bound::Included(&start) => start.into(),
        Bound::Excluded(&before) => before.into().checked_add(1)?,
        Bound::Unbounded => 0,
    };
    let end = match inner.end_bound() {
        Bound::Included(&last) => last.into().checked_add(1)?,
        Bound::Excluded(&end) => end.into(),
        Bound::Unbounded => outer.count,
    };
    let first = outer.first.checked_add(start)?;
    let fits = start <= end && end <= outer.count && first < rest;
    fits.then(|| Span { first, count: if end == rest { rest } else { end - start } })
}

bitflags::bitflags! {
    /// Depth and stencil of one format have contents of their own, as planes 0 and 1. All else is
    /// plane 0.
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

    /// Gives `value` to each of these planes.
    #[inline]
    pub fn set_each<T: Copy>(self, by_plane: &mut [T; 2], value: T) {
        if self.contains(Self::FIRST) {
            by_plane[0] = value;
        }
        if self.contains(Self::SECOND) {
            by_plane[1] = value;
        }
    }

    /// Each of these planes, as 0 or 1.
    #[inline]
    pub fn indices(self) -> impl Iterator<Item = usize> {
        (0..2).filter(move |&plane| self.has(plane))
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
    #[inline]
    pub fn whole(resource: &Resource) -> Self {
        Span::WHOLE.within(resource, Aspects::empty())
    }

    /// The same part, to declare.
    pub fn span(&self) -> Span {
        match self {
            Self::Bytes(bytes) => Span { first: bytes.start, count: bytes.end - bytes.start },
            Self::Texels { mips, layers, .. } => Span::WHOLE
                .with_mips(mips.start, mips.len() as u32)
                .with_layers(layers.start, layers.len() as u32),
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

    /// Whether it has no bytes, no mips or no layers.
    #[inline]
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Texels { mips, layers, .. } => mips.is_empty() || layers.is_empty(),
            Self::Bytes(bytes) => bytes.is_empty(),
        }
    }

    /// Whether all of `other` lies in this. An empty part lies where it starts.
    #[inline]
    pub fn contains(&self, other: &Self) -> bool {
        fn holds<T: PartialOrd>(outer: &Range<T>, inner: &Range<T>) -> bool {
            outer.start <= inner.start && inner.start <= inner.end && inner.end <= outer.end
        }
        if let (Self::Bytes(outer), Self::Bytes(inner)) = (self, other) {
            return holds(outer, inner);
        }
        let (outer, inner) = (self.mips_and_layers(), other.mips_and_layers());
        self.aspects().contains(other.aspects())
            && holds(&outer.0, &inner.0)
            && holds(&outer.1, &inner.1)
    }

    /// Whether the two share a byte, or a mip and layer in whichever aspects.
    pub fn meets(&self, other: &Self) -> bool {
        fn meet<T: Copy + Ord>(a: &Range<T>, b: &Range<T>) -> bool {
            a.start.max(b.start) < a.end.min(b.end)
        }
        if let (Self::Bytes(a), Self::Bytes(b)) = (self, other) {
            return meet(a, b);
        }
        let (a, b) = (self.mips_and_layers(), other.mips_and_layers());
        meet(&a.0, &b.0) && meet(&a.1, &b.1)
    }

    /// The runs of cells that make it up, in a resource with this many layers: one for each mip,
    /// unless they join up.
    ///
    /// A descriptor can't be empty, so that of an empty range shows the buffer's first byte. The
    /// range therefore has that byte's hazards.
    #[inline]
    pub(crate) fn cell_runs(&self, all_layers: u32) -> impl Iterator<Item = Range<u64>> + use<> {
        let stride = u64::from(all_layers);
        let (first, count) = match self {
            _ if self.is_empty() => (0..1, 1),
            Self::Bytes(bytes) => (bytes.clone(), 1),
            Self::Texels { mips, layers, .. } => {
                let cell = |mip: u32, layer: u32| u64::from(mip) * stride + u64::from(layer);
                let count = if *layers == (0..all_layers) { 1 } else { mips.end - mips.start };
                (cell(mips.start, layers.start)..cell(mips.end - count, layers.end), count)
            }
        };
        (0..u64::from(count)).map(move |run| first.start + run * stride..first.end + run * stride)
    }

    /// The planes that this covers, of a resource that has `all`.
    #[inline]
    pub(crate) fn planes(&self, all: Planes) -> Planes {
        // The aspects' bits are colour, depth and stencil.
        if all == Planes::FIRST {
            all
        } else {
            Planes::from_bits_retain(self.aspects().bits() >> 1)
        }
    }

    /// The parts that make up some runs of cells, which are in order. The same layers of
    /// neighbouring mips become one part.
    pub(crate) fn of_runs(resource: &Resource, runs: &[Range<u64>]) -> SmallVec<[Self; 4]> {
        /// How many parts back are searched for the same layers of the mip before.
        const SEARCH: usize = 32;
        let mut parts = SmallVec::<[Self; 4]>::new();
        for part in runs.iter().flat_map(|cells| Self::of_cells(resource, cells.clone())) {
            if !resource.is_image()
                || !parts.iter_mut().rev().take(SEARCH).any(|earlier| earlier.stack(&part))
            {
                parts.push(part);
            }
        }
        parts
    }

    /// Adds `next` to this if it is the same layers of the following mips.
    fn stack(&mut self, next: &Self) -> bool {
        match (self, next) {
            (Self::Texels { mips, layers, .. }, Self::Texels { mips: more, layers: same, .. })
                if layers == same && mips.end == more.start =>
            {
                mips.end = more.end;
                true
            }
            _ => false,
        }
    }

    /// The parts that make up one run of cells: at most three.
    #[inline]
    pub(crate) fn of_cells(resource: &Resource, cells: Range<u64>) -> impl Iterator<Item = Self> {
        let (stride, aspects, size) =
            (u64::from(resource.layers), resource.aspects(), resource.size);
        let mut rest = cells;
        std::iter::from_fn(move || {
            if rest.is_empty() {
                return None;
            }
            if aspects.is_empty() {
                let bytes = std::mem::take(&mut rest);
                return Some(Self::Bytes(bytes.start..bytes.end.min(size)));
            }
            let (mip, layer, left) =
                (rest.start / stride, rest.start % stride, rest.end - rest.start);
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
        f.write_str(
            match (aspects.contains(Aspects::DEPTH), aspects.contains(Aspects::STENCIL)) {
                (true, true) => "depth and stencil, ",
                (true, false) => "depth, ",
                (false, true) => "stencil, ",
                (false, false) => "",
            },
        )?;
        [("mip", mips), (", layer", layers)].iter().try_for_each(|(noun, range)| {
            match range.len() {
                1 => write!(f, "{noun} {}", range.start),
                _ => write!(f, "{noun}s {range:?}"),
            }
        })
    }
}
