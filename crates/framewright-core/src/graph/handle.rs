//! Handles: small values that name a pass, or a part of a resource, within one frame.

use std::hash::{Hash, Hasher};
use std::ops::RangeBounds;

use bytemuck::NoUninit;

use crate::{Aspects, Components, Format, PackedViewFormat, Span, ViewFormat, index_types};

index_types! {
    /// A pass's number, in declared order.
    pub PassId,
    /// A resource's number, in declared order.
    pub ResourceId,
    /// A use's number, in declared order across all passes.
    pub UseId,
}

/// An `Option<PassId>` in four bytes with no padding, so that declarations compare as bytes. The
/// pass may not be declared yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, NoUninit)]
#[repr(transparent)]
pub(crate) struct OptionalPass(u32);

impl OptionalPass {
    pub const NONE: Self = Self(u32::MAX);

    #[inline]
    pub fn new(pass: Option<PassId>) -> Self {
        pass.map_or(Self::NONE, |pass| Self(pass.0))
    }

    #[inline]
    pub fn get(self) -> Option<PassId> {
        (self != Self::NONE).then_some(PassId(self.0))
    }
}

/// A declared pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PassHandle {
    pub(crate) frame: u32,
    /// Its number.
    pub id: PassId,
}

/// A declared render area.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AreaHandle {
    pub(crate) frame: u32,
    pub(crate) index: u32,
}

/// How a view shows its layers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, NoUninit)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
#[repr(u8)]
#[non_exhaustive]
pub enum ViewKind {
    /// An array if there are several layers.
    #[default]
    Plain,
    /// An array even of one layer.
    Array,
    /// A cube for six layers, or an array of cubes for more.
    Cube,
    /// The slices of a 3D image, in the place of layers; see [`Image::slices`].
    Slices,
}

/// A part of an image or of a buffer, and the way to see it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, NoUninit)]
#[repr(C)]
pub struct Handle {
    pub(crate) span: Span,
    pub(crate) frame: u32,
    pub(crate) resource: ResourceId,
    pub(crate) pinned_before: OptionalPass,
    pub(crate) view_format: PackedViewFormat,
    pub(crate) aspects: Aspects,
    pub(crate) view_kind: ViewKind,
    pub(crate) maybe_undefined: bool,
    /// With padding in place of this, a handle is copied in overlapping pieces, which stalls.
    pub(crate) unused_byte: u8,
    pub(crate) components: Components,
}

impl Handle {
    #[inline]
    pub(crate) fn whole(frame: u32, resource: ResourceId) -> Self {
        Self {
            span: Span::WHOLE,
            frame,
            resource,
            pinned_before: OptionalPass::NONE,
            view_format: PackedViewFormat::OWN,
            aspects: Aspects::empty(),
            view_kind: ViewKind::Plain,
            maybe_undefined: false,
            unused_byte: 0,
            components: Components::PLAIN,
        }
    }
}

/// It leaves out which frame the handle is of, so that it can be part of a pass's key.
impl Hash for Handle {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(bytemuck::bytes_of(&Self { frame: 0, ..*self }));
    }
}

/// An image, or some of its subresources. It means whatever they hold when a pass uses it.
///
/// Narrowing counts from the handle that it is applied to, as with slices:
/// `image.mips(2..5).mip(0)` is the image's mip 2. A handle that is narrowed past its end is an
/// error where it is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, NoUninit)]
#[repr(transparent)]
pub struct Image(pub(crate) Handle);

/// A buffer, or some of its bytes. It means whatever they hold when a pass uses it, and is narrowed
/// as an [`Image`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, NoUninit)]
#[repr(transparent)]
pub struct Buffer(pub(crate) Handle);

macro_rules! typed_handles {
    ($($name:ident),*) => {$(
        impl $name {
            /// The resource's number.
            #[inline]
            pub fn id(self) -> ResourceId {
                self.0.resource
            }

            /// Waives the check that the contents are defined: for data that is bound but never
            /// read, and for writing part of something that nothing has written yet.
            #[inline]
            pub fn maybe_undefined(self) -> Self {
                Self(Handle { maybe_undefined: true, ..self.0 })
            }
        }

        impl From<$name> for Handle {
            #[inline]
            fn from(typed: $name) -> Self {
                typed.0
            }
        }

        impl AsMut<Handle> for $name {
            fn as_mut(&mut self) -> &mut Handle {
                &mut self.0
            }
        }
    )*};
}

typed_handles!(Image, Buffer);

impl Handle {
    /// The resource's number.
    pub fn id(&self) -> ResourceId {
        self.resource
    }

    /// The part that it names.
    #[doc(hidden)]
    pub fn span(&self) -> Span {
        self.span
    }

    /// The view that it asks for: its format and its kind.
    pub fn view(&self) -> (ViewFormat, ViewKind) {
        (self.view_format.get(), self.view_kind)
    }
}

impl AsMut<Handle> for Handle {
    fn as_mut(&mut self) -> &mut Handle {
        self
    }
}

impl Image {
    /// One of its mip levels.
    #[inline]
    pub fn mip(self, level: u32) -> Self {
        self.mips(level..=level)
    }

    /// Some of its mip levels.
    #[inline]
    pub fn mips(self, levels: impl RangeBounds<u32>) -> Self {
        Self(Handle { span: self.0.span.narrow_mips(levels), ..self.0 })
    }

    /// One of its array layers.
    #[inline]
    pub fn layer(self, layer: u32) -> Self {
        self.layers(layer..=layer)
    }

    /// Some of its array layers.
    #[inline]
    pub fn layers(self, layers: impl RangeBounds<u32>) -> Self {
        Self(Handle { span: self.0.span.narrow_layers(layers), ..self.0 })
    }

    /// Only these of its aspects. Until some are picked, shaders see depth, and other uses take
    /// every aspect.
    #[inline]
    pub fn aspects(self, aspects: Aspects) -> Self {
        let picked = self.0.aspects;
        if picked.is_empty() || (picked.contains(aspects) && !aspects.is_empty()) {
            Self(Handle { aspects, ..self.0 })
        } else {
            Self(Handle { span: Span::OVERRUN, ..self.0 })
        }
    }

    /// Seen as an array or as a cube.
    #[inline]
    pub fn viewed_as(self, view_kind: ViewKind) -> Self {
        Self(Handle { view_kind, ..self.0 })
    }

    /// Seen in another format of its compatibility class. Shaders may also see one mip and layer of
    /// a compressed image in an uncompressed format, with a texel for each block.
    #[inline]
    pub fn reinterpreted(self, format: Format) -> Self {
        Self(Handle { view_format: PackedViewFormat::new(ViewFormat::Other(format)), ..self.0 })
    }

    /// Seen with sRGB encoding, or with none, whichever of the two formats the image has.
    #[inline]
    pub fn srgb(self, encoded: bool) -> Self {
        let view = if encoded { ViewFormat::Srgb } else { ViewFormat::Unorm };
        Self(Handle { view_format: PackedViewFormat::new(view), ..self.0 })
    }

    /// As an attachment that the pass clears first.
    #[inline]
    pub fn clear(self, value: impl Into<ClearValue>) -> Attachment {
        Attachment { image: self, start: Start::Clear(value.into()) }
    }

    /// As an attachment whose earlier contents don't matter, because the pass covers every pixel.
    #[inline]
    pub fn discard(self) -> Attachment {
        Attachment { image: self, start: Start::Discard }
    }
}

impl Buffer {
    /// Some of its bytes. The range may be empty.
    #[inline]
    pub fn range(self, bytes: impl RangeBounds<u64>) -> Self {
        Self(Handle { span: self.0.span.narrow_bytes(bytes), ..self.0 })
    }
}

/// Red, green, blue and alpha; or depth and stencil. It is converted to suit the format.
#[derive(Clone, Copy, Debug, Default)]
pub struct ClearValue(pub [f64; 4]);

/// By their bits, as an image would hold them: the two zeros differ.
impl PartialEq for ClearValue {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        bytemuck::bytes_of(&self.0) == bytemuck::bytes_of(&other.0)
    }
}

impl<T: Into<f64>> From<[T; 4]> for ClearValue {
    fn from(color: [T; 4]) -> Self {
        Self(color.map(Into::into))
    }
}

/// Depth or red. The other channels are zero.
impl From<f32> for ClearValue {
    fn from(first: f32) -> Self {
        Self([first.into(), 0.0, 0.0, 0.0])
    }
}

/// Depth and stencil.
impl From<(f32, u32)> for ClearValue {
    fn from((depth, stencil): (f32, u32)) -> Self {
        Self([depth.into(), stencil.into(), 0.0, 0.0])
    }
}

/// What a pass wants an attachment to hold when it starts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Start {
    Keep,
    Clear(ClearValue),
    Discard,
}

/// An image to render to. A bare [`Image`] keeps its contents; see [`Image::clear`] and
/// [`Image::discard`] for the others.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Attachment {
    pub(crate) image: Image,
    pub(crate) start: Start,
}

impl Attachment {
    /// The image.
    #[inline]
    pub fn image(&self) -> Image {
        self.image
    }

    /// Whether it is from [`Image::clear`].
    #[inline]
    pub fn is_cleared(&self) -> bool {
        matches!(self.start, Start::Clear(_))
    }

    /// Whether it is from [`Image::discard`].
    #[inline]
    pub fn is_discarded(&self) -> bool {
        matches!(self.start, Start::Discard)
    }
}

impl From<Image> for Attachment {
    #[inline]
    fn from(image: Image) -> Self {
        Self { image, start: Start::Keep }
    }
}
