//! What a callback can ask of its pass or of its prepared frame.

use std::ffi::{c_char, c_void};

use framewright_vulkan::{BufferSlice, ImageSlice, Pass, ToVulkan};

use crate::arguments::{growable, output, write};
use crate::callback::{FwPass, FwPrepared};
use crate::descs::FwQueue;
use crate::resource::FwResource;
use crate::result::{FwResult, Result, guard};
use crate::vulkan::*;

/// Part of an image, for copies and for views of your own.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FwImageSlice {
    /// `sizeof(FwImageSlice)`.
    pub struct_size: u32,
    /// Its layout.
    pub layout: VkImageLayout,
    /// The image.
    pub image: VkImage,
    /// The image's own format.
    pub format: VkFormat,
    /// The size of the part's first mip.
    pub extent: VkExtent3D,
    /// Samples a texel.
    pub samples: u32,
    /// The part.
    pub range: VkImageSubresourceRange,
}

/// Part of a buffer.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FwBufferSlice {
    /// `sizeof(FwBufferSlice)`.
    pub struct_size: u32,
    /// The buffer.
    pub buffer: VkBuffer,
    /// The part's first byte. Uploads share buffers, so even a whole one starts anywhere.
    pub offset: u64,
    /// The part's bytes. A descriptor can't be empty, so give one of an empty part the buffer's
    /// first byte.
    pub size: u64,
    /// The address of the part's first byte; 0 unless the buffer has that usage.
    pub address: u64,
}

/// A pass that is being recorded.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FwPassInfo {
    /// `sizeof(FwPassInfo)`.
    pub struct_size: u32,
    /// The queue on which it runs.
    pub queue: FwQueue,
    /// Its name, which does not end with a zero byte.
    pub name: *const c_char,
    /// The bytes of its name.
    pub name_length: usize,
    /// A raster pass's render area, within which it must keep all that it draws.
    pub area: VkRect2D,
    /// Which share of a split pass this call records. Calls with the same never run at once.
    pub share_index: u32,
    /// How many shares there are.
    pub share_count: u32,
}

/// A run of a list.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct FwShare {
    /// Its first item.
    pub first: usize,
    /// The item after its last.
    pub end: usize,
}

/// Bytes of memory that the host has mapped.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct FwBytes {
    /// The first.
    pub data: *mut c_void,
    /// How many there are.
    pub size: usize,
}

growable!(FwImageSlice, FwBufferSlice, FwPassInfo);

impl From<ImageSlice> for FwImageSlice {
    #[inline]
    fn from(slice: ImageSlice) -> Self {
        let ImageSlice { handle: image, layout, format, extent, samples, range, .. } = slice;
        Self { image, layout, format, extent: extent.to_vk(), samples, range, ..Self::default() }
    }
}

impl From<BufferSlice> for FwBufferSlice {
    #[inline]
    fn from(slice: BufferSlice) -> Self {
        let BufferSlice { handle: buffer, offset, size, address, .. } = slice;
        Self { buffer, offset, size, address, ..Self::default() }
    }
}

impl FwBytes {
    fn of(bytes: &mut [u8]) -> Self {
        Self { data: bytes.as_mut_ptr().cast(), size: bytes.len() }
    }
}

impl FwPass {
    /// Runs the body of a C function that has one output.
    #[inline(always)]
    fn give<T: Default>(
        self,
        out: Option<&mut T>,
        body: impl FnOnce(&Pass<'_>) -> Result<T>,
    ) -> FwResult {
        guard(|| {
            let out = output(out)?;
            *out = self.with(body)?;
            Ok(())
        })
    }
}

/// The view and the layout of a part that the pass declared, with no sampler.
#[unsafe(no_mangle)]
pub extern "C" fn fw_pass_descriptor(
    pass: FwPass,
    image: FwResource,
    descriptor: Option<&mut VkDescriptorImageInfo>,
) -> FwResult {
    pass.give(descriptor, |pass| Ok(pass.descriptor(image.image()?)?))
}

/// The image under a handle that the pass declared.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fw_pass_image(
    pass: FwPass,
    image: FwResource,
    slice: *mut FwImageSlice,
) -> FwResult {
    // SAFETY: the header's rules.
    guard(|| pass.with(|pass| unsafe { write(slice, pass.image(image.image()?)?.into()) }))
}

/// The buffer under a handle that the pass declared.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fw_pass_buffer(
    pass: FwPass,
    buffer: FwResource,
    slice: *mut FwBufferSlice,
) -> FwResult {
    // SAFETY: the header's rules.
    guard(|| pass.with(|pass| unsafe { write(slice, pass.buffer(buffer.buffer()?)?.into()) }))
}

/// An upload's bytes in the memory that the GPU reads, to write until the callback returns. Only
/// one pass may fill an upload.
#[unsafe(no_mangle)]
pub extern "C" fn fw_pass_fill(
    pass: FwPass,
    upload: FwResource,
    bytes: Option<&mut FwBytes>,
) -> FwResult {
    pass.give(bytes, |pass| Ok(FwBytes::of(&mut pass.fill(upload.buffer()?)?)))
}

/// Whether anything has written what the pass finds there. A history's previous member is undefined
/// at first, and after a resize or a reset.
#[unsafe(no_mangle)]
pub extern "C" fn fw_pass_is_defined(
    pass: FwPass,
    resource: FwResource,
    is_defined: Option<&mut bool>,
) -> FwResult {
    pass.give(is_defined, |pass| Ok(pass.is_defined(resource.handle()?)?))
}

/// How many frames ago a member of a history was written, or `UINT64_MAX` if it holds no such
/// write.
#[unsafe(no_mangle)]
pub extern "C" fn fw_pass_age(pass: FwPass, member: FwResource, age: Option<&mut u64>) -> FwResult {
    pass.give(age, |pass| Ok(pass.age(member.handle()?)?.unwrap_or(u64::MAX)))
}

/// Whether a pixel read is an input attachment, whose index counts the pass's pixel reads.
/// Otherwise it must be sampled.
#[unsafe(no_mangle)]
pub extern "C" fn fw_pass_is_input_attachment(
    pass: FwPass,
    image: FwResource,
    is_input_attachment: Option<&mut bool>,
) -> FwResult {
    pass.give(is_input_attachment, |pass| Ok(pass.is_input_attachment(image.image()?)?))
}

/// The run of a list of this length that this call of a split pass records.
#[unsafe(no_mangle)]
pub extern "C" fn fw_pass_share(
    pass: FwPass,
    length: usize,
    share: Option<&mut FwShare>,
) -> FwResult {
    pass.give(share, |pass| {
        let run = pass.share().of(length);
        Ok(FwShare { first: run.start, end: run.end })
    })
}

/// Tells about the pass.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fw_pass_info(pass: FwPass, info: *mut FwPassInfo) -> FwResult {
    guard(|| {
        let found = pass.with(|pass| {
            Ok(FwPassInfo {
                queue: pass.queue() as FwQueue,
                name: pass.name().as_ptr().cast(),
                name_length: pass.name().len(),
                area: pass.area(),
                share_index: pass.share().index as u32,
                share_count: pass.share().count as u32,
                ..Default::default()
            })
        })?;
        // SAFETY: the header's rules.
        unsafe { write(info, found) }
    })
}

/// Sets the viewport and the scissor of a raster pass to its render area.
#[unsafe(no_mangle)]
pub extern "C" fn fw_pass_set_viewport_and_scissor(pass: FwPass) -> FwResult {
    guard(|| {
        pass.with(|pass| {
            pass.set_viewport_and_scissor();
            Ok(())
        })
    })
}

/// The view and the layout with which some live pass uses an image. A transient's view stays the
/// same while its plan is cached and the heap keeps its size.
#[unsafe(no_mangle)]
pub extern "C" fn fw_prepared_descriptor(
    prepared: FwPrepared,
    image: FwResource,
    descriptor: Option<&mut VkDescriptorImageInfo>,
) -> FwResult {
    guard(|| {
        let descriptor = output(descriptor)?;
        *descriptor = prepared.with(|ready| Ok(ready.prepared.descriptor(image.image()?)?))?;
        Ok(())
    })
}

/// The buffer with which some live pass uses a handle, likewise.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fw_prepared_buffer(
    prepared: FwPrepared,
    buffer: FwResource,
    slice: *mut FwBufferSlice,
) -> FwResult {
    guard(|| {
        let found = prepared.with(|ready| Ok(ready.prepared.buffer(buffer.buffer()?)?))?;
        // SAFETY: the header's rules.
        unsafe { write(slice, found.into()) }
    })
}

/// An upload's bytes in the memory that the GPU reads, to write until the callback returns.
#[unsafe(no_mangle)]
pub extern "C" fn fw_prepared_fill(
    prepared: FwPrepared,
    upload: FwResource,
    bytes: Option<&mut FwBytes>,
) -> FwResult {
    guard(|| {
        let (bytes, upload) = (output(bytes)?, upload.buffer()?);
        *bytes = prepared.with(|ready| Ok(FwBytes::of(&mut ready.prepared.fill(upload)?)))?;
        Ok(())
    })
}
