//! Views that show an image as something else: swizzled, by plane, by block or by slice.

use std::fmt;
use std::ops::{Range, RangeBounds};

use bytemuck::NoUninit;

use super::{Extent, Graph, Handle, Image, Resource, Role, Span, Use, ViewKind};
use crate::{Effect, Format, FormatClass, Outside, PassId, Plane, ViewFormat};

/// What one channel of a [swizzled](Image::swizzled) view shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    /// Red.
    R,
    /// Green.
    G,
    /// Blue.
    B,
    /// Alpha.
    A,
    /// The constant 0.
    Zero,
    /// The constant 1.
    One,
}

impl Channel {
    const ALL: [Self; 6] = [Self::R, Self::G, Self::B, Self::A, Self::Zero, Self::One];

    /// How frame files and dumps spell it.
    pub(crate) fn letter(self) -> char {
        ['r', 'g', 'b', 'a', '0', '1'][self as usize]
    }

    #[cfg(feature = "serde")]
    pub(crate) fn from_letter(letter: char) -> Option<Self> {
        Self::ALL.into_iter().find(|channel| channel.letter() == letter)
    }
}

/// Which plane a view shows, and which of its channels where. It is packed so that uses can be
/// compared as bytes.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, NoUninit)]
#[repr(transparent)]
pub struct Components(
    /// Four bits a channel, which are zero if it shows itself, and above them the plane plus one.
    pub(super) u32,
);

impl Components {
    /// All planes, with each channel in its place.
    pub const PLAIN: Self = Self(0);

    const PLANE_SHIFT: u32 = 16;
    const SWIZZLE: u32 = (1 << Self::PLANE_SHIFT) - 1;

    /// The plane, if one is picked.
    #[inline]
    pub fn plane(self) -> Option<u32> {
        (self.0 >> Self::PLANE_SHIFT).checked_sub(1)
    }

    /// What red, green, blue and alpha show, unless each shows itself.
    pub fn swizzle(self) -> Option<[Channel; 4]> {
        (self.0 & Self::SWIZZLE != 0).then(|| self.channels())
    }

    fn channels(self) -> [Channel; 4] {
        std::array::from_fn(|place| {
            let packed = (self.0 >> (4 * place) & 0xf) as usize;
            Channel::ALL[packed.checked_sub(1).unwrap_or(place)]
        })
    }

    pub(crate) fn with_plane(self, plane: u32) -> Self {
        // No format has so many planes, so a number that is cut down stays out of bounds.
        Self(self.0 & Self::SWIZZLE | (plane.min(0xfffe) + 1) << Self::PLANE_SHIFT)
    }

    /// `picks` choose among the channels as this shows them.
    pub(crate) fn swizzled(self, picks: [Channel; 4]) -> Self {
        let shown = self.channels();
        let mut packed = self.0 & !Self::SWIZZLE;
        for (place, pick) in picks.into_iter().enumerate() {
            let channel = shown.get(pick as usize).copied().unwrap_or(pick);
            if channel as usize != place {
                packed |= (channel as u32 + 1) << (4 * place);
            }
        }
        Self(packed)
    }

    /// The plane that this picks of `format`, if it picks one and that exists.
    pub(crate) fn plane_of(self, format: Format) -> Option<&'static Plane> {
        format.planes().get(self.plane()? as usize)
    }
}

impl fmt::Debug for Components {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Components");
        fields.field("plane", &self.plane()).field("swizzle", &self.swizzle()).finish()
    }
}

impl Format {
    /// Whether each texel of this uncompressed format can hold one block of `compressed`.
    pub fn holds_blocks_of(self, compressed: Self) -> bool {
        compressed.class() == FormatClass::Compressed
            && matches!(self.class(), FormatClass::Float | FormatClass::Uint | FormatClass::Sint)
            && self.block_bytes() == compressed.block_bytes()
    }
}

impl Image {
    /// Some slices of one mip of a 3D image, as a colour attachment with a layer for each. Its
    /// other slices keep their contents.
    #[inline]
    pub fn slices(self, slices: impl RangeBounds<u32>) -> Self {
        self.layers(slices).viewed_as(ViewKind::Slices)
    }

    /// One slice, likewise.
    #[inline]
    pub fn slice(self, slice: u32) -> Self {
        self.slices(slice..=slice)
    }

    /// Sampled with these channels as its red, green, blue and alpha.
    pub fn swizzled(self, channels: [Channel; 4]) -> Self {
        Self(Handle { components: self.0.components.swizzled(channels), ..self.0 })
    }

    /// One plane of a multi-planar image, to sample or as storage, with no YCbCr conversion. It has
    /// the plane's format unless it is [reinterpreted](Self::reinterpreted).
    pub fn plane(self, plane: u32) -> Self {
        Self(Handle { components: self.0.components.with_plane(plane), ..self.0 })
    }
}

impl Handle {
    /// The plane and the swizzle that it asks for.
    #[inline]
    pub fn components(&self) -> Components {
        self.components
    }

    /// The slices of `image` that it names, if it names slices. They may be out of bounds.
    #[inline]
    #[doc(hidden)]
    pub fn slices_of(&self, image: &Resource) -> Option<Range<u32>> {
        (self.view_kind == ViewKind::Slices).then(|| self.span.slices(image))
    }

    /// The format in which it sees an image of the format `own`, if there is such a view.
    pub fn seen_format(&self, own: Format) -> Option<Format> {
        self.view_format.get().of(self.components.plane_of(own).map_or(own, |plane| plane.format))
    }

    /// The size at which it sees a mip of `image` that has the size `mip`. A plane may be smaller,
    /// an uncompressed view counts blocks, and slices count only themselves.
    #[inline]
    pub fn seen_extent(&self, image: &Resource, mip: Extent) -> Extent {
        if let Some(slices) = self.slices_of(image) {
            return Extent { depth: slices.len() as u32, ..mip };
        }
        let [across, down, deep] = if let Some(plane) = self.components.plane_of(image.format) {
            [plane.divisors[0].into(), plane.divisors[1].into(), 1]
        } else if is_block_view(self.view_format.get(), image.format) {
            image.format.block_extent()
        } else {
            return mip;
        };
        Extent {
            width: mip.width.div_ceil(across),
            height: mip.height.div_ceil(down),
            depth: mip.depth.div_ceil(deep),
        }
    }
}

#[inline]
fn is_block_view(view: ViewFormat, own: Format) -> bool {
    matches!(view, ViewFormat::Other(format) if format.holds_blocks_of(own))
}

impl Role {
    /// Whether its view may pick a plane or swizzle, and so has its [`Components`] in its link.
    #[inline]
    pub(super) fn has_components(self) -> bool {
        matches!(self, Self::Sampled | Self::Storage)
    }
}

impl Use {
    /// The plane and the swizzle of its view.
    #[inline]
    #[doc(hidden)]
    pub fn components(&self) -> Components {
        if self.role.has_components() { Components(self.link) } else { Components::PLAIN }
    }

    /// As [`Handle::slices_of`].
    #[inline]
    #[doc(hidden)]
    pub fn slices_of(&self, image: &Resource) -> Option<Range<u32>> {
        (self.view_kind == ViewKind::Slices).then(|| self.span.slices(image))
    }

    /// Whether it sees each compressed block of `image` as one texel.
    #[inline]
    pub(crate) fn sees_blocks_of(&self, image: &Resource) -> bool {
        is_block_view(self.view_format.get(), image.format)
    }

    /// Whether it leaves texels or bytes to other passes: those outside its pass's render area, or
    /// the other elements of an unordered write.
    #[inline]
    pub(crate) fn leaves_some(&self, pass_keeps_outside: bool) -> bool {
        if self.role.is_attachment() { pass_keeps_outside } else { self.unordered }
    }

    /// The subresources that it touches.
    #[inline]
    pub(crate) fn subresources(&self) -> Span {
        self.span.subresources(self.view_kind)
    }
}

impl Graph {
    /// Whether a use sees only some of its subresources' texels: not the other slices, the other
    /// planes, or those around its rectangle.
    pub(crate) fn is_partial(&self, declared: &Use) -> bool {
        let image = self.resource(declared.resource);
        let depth = || image.extent.mip(self.part_of_use(declared).mips_and_layers().0.start).depth;
        declared.slices_of(image).is_some_and(|slices| slices != (0..depth()))
            || declared.components().plane().is_some()
            || self.area_of_use(declared).is_some_and(|(_, outside)| outside == Outside::Kept)
    }

    /// Whether a use by `pass` writes all of its part, and keeps nothing of what was there.
    #[doc(hidden)]
    pub fn overwrites(&self, pass: PassId, declared: &Use) -> bool {
        let keeps_outside = self.outside_of(pass) == Some(Outside::Kept);
        declared.effect == Effect::Overwrite
            && !self.is_partial(declared)
            && !declared.leaves_some(keeps_outside)
    }
}

impl Span {
    /// Slices are kept in the place of layers, but they are no subresources: all those of a mip
    /// have one layout, and their hazards in common.
    #[inline]
    pub(super) fn subresources(self, kind: ViewKind) -> Self {
        if kind == ViewKind::Slices { self.with_layers(0, u32::MAX) } else { self }
    }

    #[cold]
    fn slices(self, image: &Resource) -> Range<u32> {
        let (mips, _) = self.within(image, Default::default()).mips_and_layers();
        let as_array = Resource { layers: image.extent.mip(mips.start).depth, ..*image };
        self.within(&as_array, Default::default()).mips_and_layers().1
    }
}
