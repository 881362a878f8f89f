//! Descriptions of images and buffers, and the engine's own objects.

use ash::vk::{self, Handle as _};
use framewright_core::{
    BufferUsage, Extent, Format, ImageFlags, ImageUsage, Life, Resource, Shape,
};

use crate::convert::ToVulkan;
use crate::image_extensions::ImageExtension;
use crate::unique::unique;

/// The size of an image.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Size {
    /// In texels.
    Fixed(Extent),
    /// As a multiple of the frame's [reference extent](crate::Frame::set_reference_extent), rounded
    /// up.
    Relative(f32),
    /// That of this mip of an image with the reference extent. Mips round down, so this is the size
    /// that can be attached beside such a mip.
    Mip(u32),
}

/// More mips than any image can have.
const FULL_CHAIN: u32 = u32::BITS;

impl From<Extent> for Size {
    fn from(extent: Extent) -> Self {
        Self::Fixed(extent)
    }
}

impl From<vk::Extent2D> for Size {
    fn from(extent: vk::Extent2D) -> Self {
        Self::Fixed(Extent::new(extent.width, extent.height))
    }
}

/// An image. A transient's usage and create flags are inferred from the passes that use it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ImageDesc {
    /// If the size is not fixed, the extent is still to be filled in.
    pub(crate) resource: Resource,
    size: Size,
}

impl ImageDesc {
    /// A two-dimensional image with one mip, layer and sample. A side of zero, as a minimized
    /// window has, counts as one.
    #[inline]
    pub fn new_2d(format: vk::Format, size: impl Into<Size>) -> Self {
        let size = size.into();
        let extent = if let Size::Fixed(extent) = size { extent.mip(0) } else { Extent::new(0, 0) };
        Self {
            resource: Resource {
                shape: Shape::Image2d,
                ..Resource::image(Format::from_vk(format), extent)
            },
            size,
        }
    }

    /// A row of texels.
    pub fn new_1d(format: vk::Format, width: u32) -> Self {
        Self::new_2d(format, Extent::new(width, 1)).with(|resource| resource.shape = Shape::Image1d)
    }

    /// A volume.
    pub fn new_3d(format: vk::Format, extent: Extent) -> Self {
        Self::new_2d(format, extent).with(|resource| resource.shape = Shape::Image3d)
    }

    #[inline]
    fn with(mut self, change: impl FnOnce(&mut Resource)) -> Self {
        change(&mut self.resource);
        self
    }

    /// With this many mip levels.
    ///
    /// An image of relative size has fewer while it is too small for them. Passes may still name
    /// them all: a write to a missing mip goes to a transient of one texel, where later reads in
    /// the frame find it, and any other read sees the last mip that exists. A pass that makes
    /// that last mip from a missing one leaves it as it is.
    pub fn mips(self, mips: u32) -> Self {
        self.with(|resource| resource.mips = mips)
    }

    /// With every mip level down to one texel. [`Extent::full_mips`] tells how many that makes.
    pub fn full_mips(self) -> Self {
        self.mips(if self.is_relative() { FULL_CHAIN } else { self.resource.extent.full_mips() })
    }

    /// With this many array layers. A transient may have none, for an empty list. It is then like
    /// an empty range of layers, which a shader may be given to read.
    pub fn layers(self, layers: u32) -> Self {
        self.with(|resource| resource.layers = layers)
    }

    /// With this many samples a texel.
    pub fn samples(self, samples: u32) -> Self {
        self.with(|resource| resource.samples = samples)
    }

    /// With this usage: all of it for a persistent or an external image, and beyond what is
    /// inferred for a transient.
    pub fn usage(self, usage: vk::ImageUsageFlags) -> Self {
        self.with(|resource| resource.image_usage |= ImageUsage::from_vk(usage))
    }

    /// With these create flags, in the same way.
    pub fn flags(self, flags: vk::ImageCreateFlags) -> Self {
        self.with(|resource| resource.image_flags |= ImageFlags::from_vk(flags))
    }

    /// With flags and structures of the engine's own, in place of any given before. The runtime
    /// passes them on unchecked, and reuses the image only for the same extension.
    ///
    /// # Safety
    /// `extension` is of the runtime that creates the image. The device supports it for this image,
    /// at each size and with the usage that is inferred, and for all that frames do with it. It has
    /// no format list, and asks for no other memory or binding than a plain image does.
    pub unsafe fn extended(self, extension: ImageExtension) -> Self {
        self.with(|resource| resource.extension = extension.0)
    }

    /// With the `MUTABLE_FORMAT` flag, and seen only in its own format and these. Unlike the flag
    /// alone, that lets drivers keep the image compressed. A transient's list is inferred.
    pub fn view_formats(self, formats: &[vk::Format]) -> Self {
        self.flags(vk::ImageCreateFlags::MUTABLE_FORMAT).with(|resource| {
            for &format in formats {
                resource.view_formats =
                    resource.view_formats.with(resource.format, Format::from_vk(format));
            }
        })
    }

    /// With concurrent sharing between the runtime's queue families, so that queues can read it
    /// at once. For a transient the compiler decides this by itself.
    pub fn concurrent(self) -> Self {
        self.with(|resource| resource.traits.concurrent = true)
    }

    /// In bytes that nothing else in the frame uses.
    pub fn never_alias(self) -> Self {
        self.with(|resource| resource.traits.never_alias = true)
    }

    /// The smallest array that has the views that this one may be asked for.
    pub(crate) fn with_fewest_layers(self) -> Self {
        let holds_cubes = self.resource.image_flags.contains(ImageFlags::CUBE_COMPATIBLE);
        self.layers(if holds_cubes { 6 } else { 1 })
    }

    pub(crate) fn of(resource: Resource) -> Self {
        Self { resource, size: Size::Fixed(resource.extent) }
    }

    #[inline]
    pub(crate) fn is_relative(&self) -> bool {
        !matches!(self.size, Size::Fixed(_))
    }

    /// The image, at the size that a frame has worked out for it.
    #[inline]
    pub(crate) fn sized_as(&self, declared: &Resource) -> Resource {
        Resource { extent: declared.extent, mips: declared.mips, ..self.resource }
    }

    #[inline]
    pub(crate) fn resolve(&self, reference: Extent) -> Resource {
        // A minimized window has no texels, and an image needs one.
        let reference = reference.mip(0);
        let extent = match self.size {
            Size::Fixed(_) => return self.resource,
            Size::Relative(scale) => reference.scaled(scale),
            Size::Mip(level) => reference.mip(level),
        };
        Resource { extent, mips: self.resource.mips.min(extent.full_mips()), ..self.resource }
    }
}

/// A buffer. A transient's usage is inferred from the passes that use it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferDesc(pub(crate) Resource);

impl BufferDesc {
    /// A buffer of this many bytes.
    #[inline]
    pub fn new(size: u64) -> Self {
        Self(Resource::buffer(size))
    }

    /// With this usage: all of it for a persistent or an external buffer, and beyond what is
    /// inferred for a transient. `SHADER_DEVICE_ADDRESS` gives it an address.
    pub fn usage(mut self, usage: vk::BufferUsageFlags) -> Self {
        self.0.buffer_usage |= BufferUsage::from_vk(usage);
        self
    }

    /// As [`ImageDesc::concurrent`].
    pub fn concurrent(mut self) -> Self {
        self.0.traits.concurrent = true;
        self
    }

    /// In bytes that nothing else in the frame uses.
    pub fn never_alias(mut self) -> Self {
        self.0.traits.never_alias = true;
        self
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct External {
    /// Drivers reuse handles, so cached views go by this.
    pub id: u64,
    pub raw: u64,
    pub resource: Resource,
}

impl External {
    fn new(raw: u64, resource: Resource) -> Self {
        Self { id: unique(), raw, resource: Resource { life: Life::Imported, ..resource } }
    }
}

/// One of the engine's images, ready to import. Make it once and keep it with the image: the
/// runtime's cached views belong to this value and its copies.
#[derive(Clone, Copy, Debug)]
pub struct ExternalImage(pub(crate) External);

impl ExternalImage {
    /// Wraps `image`.
    ///
    /// # Safety
    /// `image` is bound to memory on the runtime's device, and was created as `desc` says, with a
    /// fixed size. It is not protected, and its tiling supports what frames do with it. It lives
    /// until the last frame that imports it is complete, and each import gives its true state.
    pub unsafe fn new(image: vk::Image, desc: ImageDesc) -> Self {
        Self(External::new(image.as_raw(), desc.resource))
    }
}

/// One of the engine's buffers, ready to import.
#[derive(Clone, Copy, Debug)]
pub struct ExternalBuffer(pub(crate) External);

impl ExternalBuffer {
    /// Wraps `buffer`.
    ///
    /// # Safety
    /// As for [`ExternalImage::new`].
    pub unsafe fn new(buffer: vk::Buffer, desc: BufferDesc) -> Self {
        Self(External::new(buffer.as_raw(), desc.0))
    }
}
