//! The handle of a frame's image or buffer, and the ways to narrow it.

use std::mem::MaybeUninit;
use std::ops::{Add, Bound};

use framewright_vulkan::ash::vk::ComponentSwizzle;
use framewright_vulkan::framewright_core::Format;
use framewright_vulkan::{Aspects, Buffer, Channel, Handle, Image, ToVulkan, ViewKind};

use crate::opaque::{opaque, wrong_kind};
use crate::result::{Failure, Result};
use crate::vulkan::*;

/// An image or a buffer of one frame, or a part of one.
///
/// The functions that narrow it count from the handle that they are given. They give a null handle
/// for the wrong kind of resource or an unknown argument. That, and a handle that is narrowed past
/// its end, is an error where it is used.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FwResource {
    tag: u64,
    opaque: MaybeUninit<[u64; 7]>,
}
opaque!(FwResource holds Resource, "resource", b"resource");

/// With a tag of its own, both kinds lie in the same bytes and taking the handle needs no branch.
#[derive(Clone, Copy)]
#[repr(u64)]
pub(crate) enum Resource {
    Image(Image),
    Buffer(Buffer),
}

impl From<Image> for FwResource {
    #[inline]
    fn from(image: Image) -> Self {
        Self::new(Resource::Image(image))
    }
}

impl From<Buffer> for FwResource {
    #[inline]
    fn from(buffer: Buffer) -> Self {
        Self::new(Resource::Buffer(buffer))
    }
}

impl From<&Resource> for Handle {
    #[inline]
    fn from(resource: &Resource) -> Self {
        match *resource {
            Resource::Image(image) => image.into(),
            Resource::Buffer(buffer) => buffer.into(),
        }
    }
}

impl FwResource {
    /// It stays in place, since a `Result<Handle>` is copied in overlapping pieces, which stalls.
    #[inline]
    pub(crate) fn handle(&self) -> Result<impl Into<Handle>> {
        self.in_place()
    }

    #[inline]
    pub(crate) fn image(&self) -> Result<Image> {
        let &Resource::Image(image) = self.in_place()? else { return Err(wrong_kind("an image")) };
        Ok(image)
    }

    #[inline]
    pub(crate) fn buffer(&self) -> Result<Buffer> {
        let &Resource::Buffer(buffer) = self.in_place()? else {
            return Err(wrong_kind("a buffer"));
        };
        Ok(buffer)
    }

    #[inline]
    fn narrowed(self, narrow: impl FnOnce(Image) -> Image) -> Self {
        self.image().map_or_else(|_| Self::default(), |image| narrow(image).into())
    }
}

/// How a view shows its layers.
pub type FwViewKind = u32;
/// An array if there are several layers.
pub const FW_VIEW_PLAIN: FwViewKind = 0;
/// An array even of one layer.
pub const FW_VIEW_ARRAY: FwViewKind = 1;
/// A cube for six layers, or an array of cubes for more.
pub const FW_VIEW_CUBE: FwViewKind = 2;

pub(crate) fn view_kind(kind: FwViewKind) -> Result<ViewKind> {
    match kind {
        FW_VIEW_PLAIN => Ok(ViewKind::Plain),
        FW_VIEW_ARRAY => Ok(ViewKind::Array),
        FW_VIEW_CUBE => Ok(ViewKind::Cube),
        _ => Err(Failure::unknown("FwViewKind", kind)),
    }
}

/// `count` things from `first`, or all from there if `count` is `rest`, the largest number.
#[inline]
pub(crate) fn run<T>(first: T, count: T, rest: T) -> (Bound<T>, Bound<T>)
where
    T: Copy + Ord + Add<Output = T> + std::ops::Sub<Output = T>,
{
    if count == rest {
        (Bound::Included(first), Bound::Unbounded)
    } else if count >= rest - first {
        // No resource is this large, so it is an error where it is used.
        (Bound::Included(rest), Bound::Excluded(rest))
    } else {
        (Bound::Included(first), Bound::Excluded(first + count))
    }
}

/// Some mips. `count` may be `VK_REMAINING_MIP_LEVELS`.
#[unsafe(no_mangle)]
pub extern "C" fn fw_mips(image: FwResource, first: u32, count: u32) -> FwResource {
    image.narrowed(|image| image.mips(run(first, count, u32::MAX)))
}

/// Some layers. `count` may be `VK_REMAINING_ARRAY_LAYERS`.
#[unsafe(no_mangle)]
pub extern "C" fn fw_layers(image: FwResource, first: u32, count: u32) -> FwResource {
    image.narrowed(|image| image.layers(run(first, count, u32::MAX)))
}

/// Some slices of a 3D image, as a colour attachment.
#[unsafe(no_mangle)]
pub extern "C" fn fw_slices(image: FwResource, first: u32, count: u32) -> FwResource {
    image.narrowed(|image| image.slices(run(first, count, u32::MAX)))
}

/// Only colour, depth or stencil. Without this shaders see depth, and other uses every aspect.
#[unsafe(no_mangle)]
pub extern "C" fn fw_aspects(image: FwResource, aspects: VkImageAspectFlags) -> FwResource {
    if !Aspects::all().to_vk().contains(aspects) {
        return FwResource::default();
    }
    image.narrowed(|image| image.aspects(Aspects::from_vk(aspects)))
}

/// One plane of an imported multi-planar image.
#[unsafe(no_mangle)]
pub extern "C" fn fw_plane(image: FwResource, plane: u32) -> FwResource {
    image.narrowed(|image| image.plane(plane))
}

/// Seen as an array or as a cube.
#[unsafe(no_mangle)]
pub extern "C" fn fw_viewed_as(image: FwResource, kind: FwViewKind) -> FwResource {
    let Ok(kind) = view_kind(kind) else { return FwResource::default() };
    image.narrowed(|image| image.viewed_as(kind))
}

/// Seen in another format of its compatibility class.
#[unsafe(no_mangle)]
pub extern "C" fn fw_reinterpreted(image: FwResource, format: VkFormat) -> FwResource {
    image.narrowed(|image| image.reinterpreted(Format::from_vk(format)))
}

/// Seen with sRGB encoding or with none, whichever of the two formats the image has.
#[unsafe(no_mangle)]
pub extern "C" fn fw_srgb(image: FwResource, encoded: bool) -> FwResource {
    image.narrowed(|image| image.srgb(encoded))
}

/// Sampled with a swizzle.
#[unsafe(no_mangle)]
pub extern "C" fn fw_swizzled(image: FwResource, components: VkComponentMapping) -> FwResource {
    let mut channels = [Channel::R, Channel::G, Channel::B, Channel::A];
    let VkComponentMapping { r, g, b, a } = components;
    for (channel, swizzle) in channels.iter_mut().zip([r, g, b, a]) {
        *channel = match swizzle {
            ComponentSwizzle::IDENTITY => *channel,
            ComponentSwizzle::ZERO => Channel::Zero,
            ComponentSwizzle::ONE => Channel::One,
            ComponentSwizzle::R => Channel::R,
            ComponentSwizzle::G => Channel::G,
            ComponentSwizzle::B => Channel::B,
            ComponentSwizzle::A => Channel::A,
            _ => return FwResource::default(),
        };
    }
    image.narrowed(|image| image.swizzled(channels))
}

/// Some bytes of a buffer. `size` may be 0 or `VK_WHOLE_SIZE`.
#[unsafe(no_mangle)]
pub extern "C" fn fw_range(buffer: FwResource, offset: u64, size: u64) -> FwResource {
    let Ok(buffer) = buffer.buffer() else { return FwResource::default() };
    buffer.range(run(offset, size, u64::MAX)).into()
}

/// Waives the check that the contents are defined: for data that is bound but never read, and for
/// a first partial write.
#[unsafe(no_mangle)]
pub extern "C" fn fw_maybe_undefined(resource: FwResource) -> FwResource {
    match resource.get() {
        Ok(Resource::Image(image)) => image.maybe_undefined().into(),
        Ok(Resource::Buffer(buffer)) => buffer.maybe_undefined().into(),
        Err(_) => FwResource::default(),
    }
}
