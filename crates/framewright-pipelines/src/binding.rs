//! What a pass can bind, and how it names a binding.

use std::fmt;

use framewright_vulkan::ash::vk;
use framewright_vulkan::{Attachment, Buffer, Image};

use crate::sampler::Sampler;

/// Names a binding: by its name in the shader, or by its set and its number.
///
/// A block without an instance name goes by the block's name, and by its member's if it has one.
#[derive(Clone, Copy, Debug)]
pub enum BindingName<'n> {
    /// From a `&str`.
    Name(&'n str),
    /// From a pair of numbers, for code whose names have been stripped.
    Number {
        /// The descriptor set.
        set: u32,
        /// The binding within it.
        binding: u32,
    },
}

impl<'n> From<&'n str> for BindingName<'n> {
    #[inline]
    fn from(name: &'n str) -> Self {
        Self::Name(name)
    }
}

impl From<(u32, u32)> for BindingName<'_> {
    #[inline]
    fn from((set, binding): (u32, u32)) -> Self {
        Self::Number { set, binding }
    }
}

impl fmt::Display for BindingName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => write!(f, "{name:?}"),
            Self::Number { set, binding } => write!(f, "({set}, {binding})"),
        }
    }
}

/// What goes into one descriptor. It is made from an [`Image`], a [`Buffer`], either of them
/// [discarded](DiscardBuffer), a [`Sampler`], or an image and a sampler as a pair.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Binding {
    pub(crate) target: Target,
    pub(crate) contents: Contents,
    pub(crate) is_unordered: bool,
    pub(crate) is_feedback: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Target {
    Image(Image, Option<Sampler>),
    Buffer(Buffer),
    Sampler(Sampler),
    Structure(Buffer, vk::AccelerationStructureKHR),
}

/// What the caller wants of the earlier contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Contents {
    Kept,
    Discarded,
    /// Only an attachment can be, so this is a mistake to report.
    Cleared,
}

impl Binding {
    #[inline]
    fn of(target: Target) -> Self {
        Self { target, contents: Contents::Kept, is_unordered: false, is_feedback: false }
    }

    /// An acceleration structure, for ray queries.
    ///
    /// # Safety
    /// `structure` is a top-level one that lies in `buffer`, and lives until the last frame that
    /// binds it is complete.
    pub unsafe fn structure(buffer: Buffer, structure: vk::AccelerationStructureKHR) -> Self {
        Self::of(Target::Structure(buffer, structure))
    }

    /// An image, with or without a sampler, that is also an attachment of the pass; see
    /// [`PassBuilder::feedback`](framewright_vulkan::PassBuilder::feedback).
    pub fn feedback(image: impl Into<Self>) -> Self {
        Self { is_feedback: true, ..image.into() }
    }

    /// The same, where the shader's writes may overlap in time with those of neighbouring passes
    /// that say so too; see [`Access::unordered`](framewright_vulkan::Access::unordered).
    pub fn unordered(self) -> Self {
        Self { is_unordered: true, ..self }
    }
}

impl Target {
    pub(crate) fn words(self) -> &'static str {
        match self {
            Self::Image(_, None) => "an image",
            Self::Image(_, Some(_)) => "an image with a sampler",
            Self::Buffer(_) => "a buffer",
            Self::Sampler(_) => "a sampler",
            Self::Structure(..) => "an acceleration structure",
        }
    }
}

impl From<Image> for Binding {
    #[inline]
    fn from(image: Image) -> Self {
        Self::of(Target::Image(image, None))
    }
}

impl From<(Image, Sampler)> for Binding {
    #[inline]
    fn from((image, sampler): (Image, Sampler)) -> Self {
        Self::of(Target::Image(image, Some(sampler)))
    }
}

/// From [`Image::discard`]: the shader writes every texel, and needs none that was there.
impl From<Attachment> for Binding {
    #[inline]
    fn from(attachment: Attachment) -> Self {
        let contents = if attachment.is_discarded() {
            Contents::Discarded
        } else if attachment.is_cleared() {
            Contents::Cleared
        } else {
            Contents::Kept
        };
        Self { contents, ..attachment.image().into() }
    }
}

impl From<Buffer> for Binding {
    #[inline]
    fn from(buffer: Buffer) -> Self {
        Self::of(Target::Buffer(buffer))
    }
}

impl From<Sampler> for Binding {
    #[inline]
    fn from(sampler: Sampler) -> Self {
        Self::of(Target::Sampler(sampler))
    }
}

/// Gives buffers the `discard` that images have.
pub trait DiscardBuffer {
    /// As storage of which the shader writes every byte that is later read, and needs none that
    /// was there.
    fn discard(self) -> Binding;
}

impl DiscardBuffer for Buffer {
    #[inline]
    fn discard(self) -> Binding {
        Binding { contents: Contents::Discarded, ..self.into() }
    }
}

/// One of the engine's descriptor sets, for [`ShaderPass::set`](crate::ShaderPass::set).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExternalSet {
    pub(crate) set: vk::DescriptorSet,
    pub(crate) layout: vk::DescriptorSetLayout,
}

impl ExternalSet {
    /// Wraps `set`.
    ///
    /// # Safety
    /// `set` has this layout, which has no dynamic buffers. Until the last frame that binds it is
    /// complete, it lives, and the descriptors that shaders use are valid. Passes declare what they
    /// reach through it, where that is a resource of the frame.
    pub unsafe fn new(set: vk::DescriptorSet, layout: vk::DescriptorSetLayout) -> Self {
        Self { set, layout }
    }
}
