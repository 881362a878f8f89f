//! Descriptions of images and buffers.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Div;

use bytemuck::NoUninit;

use crate::{Aspects, BufferUsage, Format, ImageFlags, ImageUsage, ViewFormats};

/// A size in texels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, NoUninit)]
#[repr(C)]
pub struct Extent {
    /// Texels across.
    pub width: u32,
    /// Texels down.
    pub height: u32,
    /// Slices; 1 unless the image is 3D.
    pub depth: u32,
}

impl Extent {
    /// A two-dimensional size.
    pub const fn new(width: u32, height: u32) -> Self {
        Self { width, height, depth: 1 }
    }

    /// The size of mip `level` of an image of this size.
    #[inline]
    pub fn mip(self, level: u32) -> Self {
        let shrink = |side: u32| side.checked_shr(level).unwrap_or(0).max(1);
        Self { width: shrink(self.width), height: shrink(self.height), depth: shrink(self.depth) }
    }

    /// The number of mips in a full chain.
    pub fn full_mips(self) -> u32 {
        u32::BITS - self.width.max(self.height).max(self.depth).leading_zeros()
    }

    /// Width and height times `factor`, rounded up.
    pub fn scaled(self, factor: f32) -> Self {
        let scale = |side: u32| (side as f32 * factor).ceil() as u32;
        Self { width: scale(self.width), height: scale(self.height), ..self }
    }
}

/// Divides width and height, rounding up.
impl Div<u32> for Extent {
    type Output = Self;

    fn div(self, divisor: u32) -> Self {
        Self { width: self.width.div_ceil(divisor), height: self.height.div_ceil(divisor), ..self }
    }
}

impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.width, self.height)?;
        if self.depth == 1 { Ok(()) } else { write!(f, "x{}", self.depth) }
    }
}

/// What kind of object a resource is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, NoUninit)]
#[repr(u8)]
pub enum Shape {
    /// Bytes.
    Buffer,
    /// A one-dimensional image, or an array of them.
    Image1d,
    /// A two-dimensional image, or an array of them.
    Image2d,
    /// A volume.
    Image3d,
}

/// Where a resource comes from and where it goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, NoUninit)]
#[repr(u8)]
pub enum Life {
    /// Lives in the heap, for part of the frame.
    Transient,
    /// Made for this frame outside the heap, and handed over afterwards.
    Exported,
    /// The engine's own object. It ends on the queue on which it came, unless it has an exit state.
    Imported,
    /// An object whose final state is passed back in as its next entry state.
    Tracked,
    /// As [`Life::Tracked`], where frames keep naming other parts. Those that have no exit state
    /// all end in one layout on one queue, so that the next frame needs only one entry state.
    Streamed,
}

/// Switches on a resource.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, NoUninit)]
#[repr(C)]
pub struct Traits {
    /// Has concurrent sharing between the device's queue families.
    pub concurrent: bool,
    /// Shares its bytes with nothing else in the frame.
    pub never_alias: bool,
    /// Usable only after a wait that the backend adds, such as for a swapchain's acquire.
    pub gated: bool,
    /// May turn out to be unavailable, so that the passes that depend on it are skipped.
    pub optional: bool,
    /// Lies in memory that the host can map.
    pub host_visible: bool,
    /// Lies in lazily allocated memory. The compiler sets this.
    pub lazy: bool,
}

/// All that is needed to create an image or a buffer.
#[derive(Clone, Copy, Debug, Eq, NoUninit)]
#[repr(C)]
pub struct Resource {
    /// A buffer's bytes; 0 for an image.
    pub size: u64,
    /// The formats that an image may be seen in. The compiler lists those of a transient.
    pub view_formats: ViewFormats,
    /// The number of the engine's own structures and flags that an image is created with, or 0.
    pub extension: u64,
    /// An image's size at mip 0.
    pub extent: Extent,
    /// An image's format.
    pub format: Format,
    /// Mip levels.
    pub mips: u32,
    /// Array layers.
    pub layers: u32,
    /// Samples a texel.
    pub samples: u32,
    /// An existing image's usage, or usage to add to what is inferred.
    pub image_usage: ImageUsage,
    /// An existing image's create flags, or flags to add to what is inferred.
    pub image_flags: ImageFlags,
    /// An existing buffer's usage, or usage to add to what is inferred.
    pub buffer_usage: BufferUsage,
    /// Buffer, or which kind of image.
    pub shape: Shape,
    /// Where it comes from and where it goes.
    pub life: Life,
    /// Switches.
    pub traits: Traits,
}

// Descriptions are keys in several caches, and bytes compare and hash far faster than fields.
impl PartialEq for Resource {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        bytemuck::bytes_of(self) == bytemuck::bytes_of(other)
    }
}

impl Hash for Resource {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(bytemuck::bytes_of(self));
    }
}

impl Resource {
    /// A transient buffer.
    #[inline]
    pub fn buffer(size: u64) -> Self {
        Self { size, shape: Shape::Buffer, ..Self::image(Format::UNDEFINED, Extent::new(1, 1)) }
    }

    /// A transient image with one mip, layer and sample; 3D if `extent` has several slices.
    #[inline]
    pub fn image(format: Format, extent: Extent) -> Self {
        Self {
            size: 0,
            view_formats: ViewFormats::ANY,
            extension: 0,
            extent,
            format,
            mips: 1,
            layers: 1,
            samples: 1,
            image_usage: ImageUsage::empty(),
            image_flags: ImageFlags::empty(),
            buffer_usage: BufferUsage::empty(),
            shape: if extent.depth > 1 { Shape::Image3d } else { Shape::Image2d },
            life: Life::Transient,
            traits: Traits::default(),
        }
    }

    /// Whether this is an image.
    #[inline]
    pub fn is_image(&self) -> bool {
        self.shape != Shape::Buffer
    }

    /// Whether the object exists before the frame, with its usage fixed.
    #[inline]
    pub fn pre_exists(&self) -> bool {
        matches!(self.life, Life::Imported | Life::Tracked | Life::Streamed)
    }

    /// The aspects of an image; none for a buffer.
    #[inline]
    pub fn aspects(&self) -> Aspects {
        if self.is_image() { self.format.aspects() } else { Aspects::empty() }
    }

    /// The bytes of tightly packed contents. Saturates.
    #[inline]
    pub fn nominal_bytes(&self) -> u64 {
        if !self.is_image() {
            return self.size;
        }
        let mut bytes = 0u64;
        let mut extent = self.extent;
        for _ in 0..self.mips.max(1) {
            let Extent { width, height, depth } = extent;
            bytes = bytes.saturating_add(self.format.volume_bytes(width, height, depth));
            extent = extent.mip(1);
        }
        bytes.saturating_mul(u64::from(self.layers) * u64::from(self.samples))
    }

    /// Two for an image with both depth and stencil, and otherwise one.
    #[inline]
    pub(crate) fn planes(&self) -> usize {
        if self.aspects() == Aspects::DEPTH | Aspects::STENCIL { 2 } else { 1 }
    }

    /// The number of subresources (aspects taken together) or bytes. An empty buffer is created
    /// with one byte.
    #[inline]
    pub(crate) fn cells(&self) -> u64 {
        if self.is_image() {
            u64::from(self.mips) * u64::from(self.layers)
        } else {
            self.size.max(1)
        }
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.is_image() {
            return write!(f, "buffer of {} bytes", self.size);
        }
        write!(f, "{} {}", self.format, self.extent)?;
        if self.extension != 0 {
            write!(f, " with extension {}", self.extension)?;
        }
        let counts = [(self.mips, "mips"), (self.layers, "layers"), (self.samples, "samples")];
        counts.iter().filter(|c| c.0 != 1).try_for_each(|(count, of)| write!(f, ", {count} {of}"))
    }
}
