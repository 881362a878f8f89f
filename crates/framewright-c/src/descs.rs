//! Descriptions of images, buffers and states.

use std::mem::MaybeUninit;

use framewright_vulkan::ash::vk;
use framewright_vulkan::*;

use crate::arguments::{Flags, borrow, growable, list, read};
use crate::result::{Failure, Result};
use crate::vulkan::*;

/// A queue by its role. Work for a queue that the device lacks runs on the graphics queue.
pub type FwQueue = u32;
/// The main queue, which also presents.
pub const FW_QUEUE_GRAPHICS: FwQueue = 0;
/// The async compute queue.
pub const FW_QUEUE_COMPUTE: FwQueue = 1;
/// The async transfer queue.
pub const FW_QUEUE_TRANSFER: FwQueue = 2;

#[inline]
pub(crate) fn queue(number: FwQueue) -> Result<Queue> {
    Queue::ALL.get(number as usize).copied().ok_or_else(|| Failure::unknown("FwQueue", number))
}

/// Switches on an image or a buffer.
pub type FwResourceFlags = u32;
/// Has concurrent sharing between the runtime's queue families.
pub const FW_RESOURCE_CONCURRENT: FwResourceFlags = 1 << 0;
/// Shares its bytes with nothing else in the frame.
pub const FW_RESOURCE_NEVER_ALIAS: FwResourceFlags = 1 << 1;
/// The image is one-dimensional.
pub const FW_RESOURCE_1D: FwResourceFlags = 1 << 2;
/// The image is a volume. One whose depth is more than 1 is a volume anyway.
pub const FW_RESOURCE_3D: FwResourceFlags = 1 << 3;

/// An image. Its size is given by just one of `extent`, `scale` and `reference_mip`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FwImageDesc {
    /// `sizeof(FwImageDesc)`.
    pub struct_size: u32,
    /// The format.
    pub format: VkFormat,
    /// A fixed size. The depth may be 0, and so may the height of a one-dimensional image.
    pub extent: VkExtent3D,
    /// A multiple of the frame's reference extent, rounded up.
    pub scale: f32,
    /// The size of this mip of an image with the reference extent.
    pub reference_mip: u32,
    /// Mip levels, or `VK_REMAINING_MIP_LEVELS` for all down to one texel. 0 is 1.
    pub mips: u32,
    /// Array layers. 0 is 1.
    pub layers: u32,
    /// Samples a texel. 0 is 1.
    pub samples: u32,
    /// All the usage of an image that outlasts the frame. For a transient, any beyond what is
    /// inferred.
    pub usage: VkImageUsageFlags,
    /// Create flags, likewise.
    pub create_flags: VkImageCreateFlags,
    /// Switches.
    pub flags: FwResourceFlags,
    /// The number of `view_formats`.
    pub view_format_count: u32,
    /// The other formats that it is seen in. A transient's are inferred.
    pub view_formats: *const VkFormat,
}

/// A buffer.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FwBufferDesc {
    /// `sizeof(FwBufferDesc)`.
    pub struct_size: u32,
    /// Switches.
    pub flags: FwResourceFlags,
    /// Its bytes.
    pub size: u64,
    /// As for an image.
    pub usage: VkBufferUsageFlags,
}

/// Switches on a state.
pub type FwStateFlags = u32;
/// The contents are undefined, or don't matter.
pub const FW_STATE_DISCARDED: FwStateFlags = 1 << 0;
/// The queue family `family`, which is outside the frame, owns it.
pub const FW_STATE_OWNED_BY_FAMILY: FwStateFlags = 1 << 1;

/// The state of a resource outside the frame. On entry the stages and accesses are the last before
/// the frame, or none if all earlier work is complete. On exit they are the next after it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FwState {
    /// `sizeof(FwState)`.
    pub struct_size: u32,
    /// An image's layout.
    pub layout: VkImageLayout,
    /// The pipeline stages.
    pub stages: VkPipelineStageFlags2,
    /// The memory accesses.
    pub access: VkAccessFlags2,
    /// Switches.
    pub flags: FwStateFlags,
    /// The queue of those accesses.
    pub queue: FwQueue,
    /// `1 << queue` for each other queue that reads the contents too.
    pub also_read_on: u32,
    /// For `FW_STATE_OWNED_BY_FAMILY`.
    pub family: u32,
}

growable!(FwImageDesc, FwBufferDesc, FwState);

/// A two-dimensional size.
#[inline]
pub(crate) fn extent_of(extent: VkExtent2D) -> Extent {
    Extent::new(extent.width, extent.height)
}

impl FwImageDesc {
    #[inline(always)]
    fn shaped(&self, flags: Flags) -> Result<ImageDesc> {
        let VkExtent3D { width, height, depth } = self.extent;
        let is_volume = flags.has(FW_RESOURCE_3D) || depth > 1;
        let size = match (width | height != 0, self.scale != 0.0, self.reference_mip != 0) {
            (_, false, false) => Size::Fixed(Extent::new(width, height)),
            (false, true, false) => Size::Relative(self.scale),
            (false, false, true) => Size::Mip(self.reference_mip),
            _ => return Err(Failure::argument("give just one of extent, scale and reference_mip")),
        };
        match (size, flags.has(FW_RESOURCE_1D), is_volume) {
            (_, false, false) => Ok(ImageDesc::new_2d(self.format, size)),
            (Size::Fixed(_), true, false) if height <= 1 => {
                Ok(ImageDesc::new_1d(self.format, width))
            }
            (Size::Fixed(_), false, true) => {
                Ok(ImageDesc::new_3d(self.format, Extent { width, height, depth: depth.max(1) }))
            }
            _ => Err(Failure::argument("a 1D or 3D image needs a fixed extent of that shape")),
        }
    }

    /// Whether it has just a format and a fixed size in two dimensions, as most do.
    #[inline(always)]
    fn is_plain(&self) -> bool {
        let counts = self.extent.depth | self.mips | self.layers | self.samples;
        let sizes = self.scale.to_bits() | self.reference_mip;
        let switches = self.usage.as_raw() | self.create_flags.as_raw() | self.flags;
        counts <= 1 && sizes | switches | self.view_format_count == 0
    }

    /// # Safety
    /// The header's rules hold for the description.
    #[inline(never)]
    unsafe fn in_full(&self) -> Result<ImageDesc> {
        let flags = Flags::new(self.flags, FW_RESOURCE_3D, "FwResourceFlags")?;
        let mut image = self.shaped(flags)?.layers(self.layers.max(1)).samples(self.samples.max(1));
        image = image.usage(self.usage).flags(self.create_flags);
        image = match self.mips {
            vk::REMAINING_MIP_LEVELS => image.full_mips(),
            mips => image.mips(mips.max(1)),
        };
        if self.view_format_count != 0 {
            let count = self.view_format_count as usize;
            // SAFETY: the caller says so.
            image = image.view_formats(unsafe { list(self.view_formats, count, "view_formats") }?);
        }
        if flags.has(FW_RESOURCE_CONCURRENT) {
            image = image.concurrent();
        }
        if flags.has(FW_RESOURCE_NEVER_ALIAS) {
            image = image.never_alias();
        }
        Ok(image)
    }
}

/// Hands the description to `take`, which can then build a plain one right in its place.
///
/// # Safety
/// The header's rules hold for `desc`.
#[inline(always)]
pub(crate) unsafe fn with_image_desc<T>(
    desc: *const FwImageDesc,
    take: impl FnOnce(ImageDesc) -> T,
) -> Result<T> {
    let mut spare = MaybeUninit::uninit();
    // SAFETY: the caller says so.
    let desc = unsafe { borrow(desc, &mut spare) }?;
    if desc.is_plain() {
        let extent = Extent::new(desc.extent.width, desc.extent.height);
        return Ok(take(ImageDesc::new_2d(desc.format, extent)));
    }
    // SAFETY: likewise.
    unsafe { desc.in_full() }.map(take)
}

/// # Safety
/// The header's rules hold for `desc`.
pub(crate) unsafe fn image_desc(desc: *const FwImageDesc) -> Result<ImageDesc> {
    // SAFETY: the caller's contract is the same.
    unsafe { with_image_desc(desc, |desc| desc) }
}

/// # Safety
/// The header's rules hold for `desc`.
#[inline]
pub(crate) unsafe fn buffer_desc(desc: *const FwBufferDesc) -> Result<BufferDesc> {
    // SAFETY: the caller says so.
    let desc = unsafe { read(desc) }?;
    let flags = Flags::new(desc.flags, FW_RESOURCE_NEVER_ALIAS, "FwResourceFlags of a buffer")?;
    let mut buffer = BufferDesc::new(desc.size).usage(desc.usage);
    if flags.has(FW_RESOURCE_CONCURRENT) {
        buffer = buffer.concurrent();
    }
    if flags.has(FW_RESOURCE_NEVER_ALIAS) {
        buffer = buffer.never_alias();
    }
    Ok(buffer)
}

/// # Safety
/// The header's rules hold for `given`.
pub(crate) unsafe fn state(given: *const FwState) -> Result<State> {
    // SAFETY: the caller says so.
    let given = unsafe { read(given) }?;
    let flags = Flags::new(given.flags, FW_STATE_OWNED_BY_FAMILY, "FwStateFlags")?;
    let readers = Flags::new(given.also_read_on, 1 << FW_QUEUE_TRANSFER, "set of queues")?;
    let raw = RawState { stages: given.stages, access: given.access, layout: given.layout };
    let mut state = State::from(raw).on(queue(given.queue)?);
    state.also_read_on =
        Queue::ALL.into_iter().filter(|&queue| readers.has(1 << queue as u32)).collect();
    if flags.has(FW_STATE_OWNED_BY_FAMILY) {
        state = state.owned_by(given.family);
    }
    Ok(if flags.has(FW_STATE_DISCARDED) { state.discarded() } else { state })
}

impl From<State> for FwState {
    fn from(state: State) -> Self {
        let RawState { stages, access, layout } = state.into();
        let mut given = Self { stages, access, layout, ..Self::default() };
        given.queue = state.queue as FwQueue;
        for queue in Queue::ALL {
            given.also_read_on |= u32::from(state.also_read_on.contains(queue)) << queue as u32;
        }
        if !state.valid {
            given.flags |= FW_STATE_DISCARDED;
        }
        if state.foreign_family != State::NO_FAMILY {
            given.flags |= FW_STATE_OWNED_BY_FAMILY;
            given.family = state.foreign_family;
        }
        given
    }
}
