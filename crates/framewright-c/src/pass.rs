//! Declaring passes.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use framewright_vulkan::ash::vk;
use framewright_vulkan::{ClearValue, Pass, PassBuilder, PassHandle};

use crate::arguments::{Flags, Text, borrow, growable, list, read, required};
use crate::callback::{FwCallback, FwPass, Owned, User};
use crate::descs::{FW_QUEUE_GRAPHICS, FwQueue, queue};
use crate::frame::{Frame, FwArea, FwFrame};
use crate::opaque::opaque;
use crate::resource::{FwResource, Resource};
use crate::result::{Failure, FwResult, Result};
use crate::uses::{FwClearValue, FwUse};
use crate::vulkan::*;

/// cbindgen:ignore
pub(crate) type Builder<'f> = PassBuilder<'f, 'static, (), Failure>;

/// A declared pass of one frame.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FwPassHandle {
    tag: u64,
    opaque: MaybeUninit<[u64; 1]>,
}
opaque!(FwPassHandle holds PassHandle, "pass", b"passpass");

/// What a pass does.
pub type FwPassKind = u32;
/// Draws. The runtime begins and ends rendering around its callback.
pub const FW_PASS_RASTER: FwPassKind = 1;
/// Dispatches, or builds acceleration structures.
pub const FW_PASS_COMPUTE: FwPassKind = 2;
/// Copies, blits, clears or fills.
pub const FW_PASS_TRANSFER: FwPassKind = 3;
/// Traces rays with a ray-tracing pipeline.
pub const FW_PASS_RAY_TRACING: FwPassKind = 4;
/// Records barriers or render passes of its own, and declares raw accesses.
pub const FW_PASS_FOREIGN: FwPassKind = 5;

/// Switches on a pass.
pub type FwPassFlags = u32;
/// It does something that the graph can't see, so it is never culled.
pub const FW_PASS_SIDE_EFFECTS: FwPassFlags = 1 << 0;
/// It gives persistent resources or imports their initial contents, and runs only while some of
/// what it writes is undefined.
pub const FW_PASS_IF_UNDEFINED: FwPassFlags = 1 << 1;
/// It builds its pipelines for whatever `fw_pass_rendering` says, so it may share a rendering scope
/// with neighbours that have other attachments.
pub const FW_PASS_ADAPTABLE: FwPassFlags = 1 << 2;
/// It has a rendering scope to itself.
pub const FW_PASS_NEVER_MERGE: FwPassFlags = 1 << 3;
/// It renders each layer of its attachments as one view.
pub const FW_PASS_MULTIVIEW: FwPassFlags = 1 << 4;
/// Its transfers take whole mips, so they suit a transfer queue that copies in coarse blocks.
pub const FW_PASS_WHOLE_MIPS: FwPassFlags = 1 << 5;
/// Its callback records nothing but `vkCmdExecuteCommands`.
pub const FW_PASS_SECONDARIES: FwPassFlags = 1 << 6;
/// Its callback may run on any thread, if the frame is recorded in parallel.
pub const FW_PASS_ANYWHERE: FwPassFlags = 1 << 7;
/// It is a heavy raster pass, whose callback each job calls for a share; see `fw_pass_share`.
pub const FW_PASS_SPLIT: FwPassFlags = 1 << 8;

/// What a ready-made transfer does.
pub type FwTransferKind = u32;
/// Copies between two buffers, two images, or a buffer of tightly packed texels and an image.
pub const FW_TRANSFER_COPY: FwTransferKind = 0;
/// Scales one mip onto another, with `filter`.
pub const FW_TRANSFER_BLIT: FwTransferKind = 1;
/// Clears the target image to `clear`.
pub const FW_TRANSFER_CLEAR: FwTransferKind = 2;
/// Fills the target buffer with `word`.
pub const FW_TRANSFER_FILL: FwTransferKind = 3;

/// A transfer that the runtime declares and records.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FwTransfer {
    /// `sizeof(FwTransfer)`.
    pub struct_size: u32,
    /// What it does.
    pub kind: FwTransferKind,
    /// What is copied or blitted.
    pub source: FwResource,
    /// What is written.
    pub target: FwResource,
    /// To copy a rectangle: where it lies, if the source is an image. Otherwise it is null.
    pub source_area: FwArea,
    /// Likewise for the target.
    pub target_area: FwArea,
    /// For `FW_TRANSFER_CLEAR`.
    pub clear: FwClearValue,
    /// For `FW_TRANSFER_FILL`.
    pub word: u32,
    /// For `FW_TRANSFER_BLIT`.
    pub filter: VkFilter,
}

/// A pass. It runs if something needs what it writes.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FwPassDesc {
    /// `sizeof(FwPassDesc)`.
    pub struct_size: u32,
    /// What it does.
    pub kind: FwPassKind,
    /// What errors, dumps and debuggers call it.
    pub name: Text,
    /// All that it touches.
    pub uses: *const FwUse,
    /// The number of `uses`.
    pub use_count: u32,
    /// Switches.
    pub flags: FwPassFlags,
    /// What it records.
    pub callback: FwCallback,
    /// A ready-made transfer in place of a callback, or null.
    pub transfer: *const FwTransfer,
    /// The area within which it renders, or a null one.
    pub area: FwArea,
    /// The queue on which it may run.
    pub queue: FwQueue,
    /// The number of `pipelines`.
    pub pipeline_count: u32,
    /// The names of the pipelines that it needs, for `fw_prepared_pipelines`.
    pub pipelines: *const Text,
    /// A chain for its `VkRenderingInfo`, or null. It is kept, and may be written while the pass is
    /// recorded. The runtime passes it on unchecked.
    pub rendering_next: *mut c_void,
    /// More flags for its `VkRenderingInfo`, likewise.
    pub rendering_flags: VkRenderingFlags,
    /// With a key: how many draws, dispatches and transfers it records. With 0 it is heavy enough
    /// to be kept by itself.
    pub work: u32,
    /// Bytes that are copied, or null. With them you vouch that `record` records the same commands
    /// whenever they and the pass's resources are the same, so that later frames may run those
    /// commands again and not call it. docs/reuse.md says what a key must cover.
    pub key: *const c_void,
    /// The bytes of `key`.
    pub key_size: usize,
}

growable!(FwTransfer, FwPassDesc);

/// The first structure of the engine's chain.
#[repr(transparent)]
struct RenderingChain(vk::BaseOutStructure<'static>);

// SAFETY: the header asks for structures that extend `VkRenderingInfo`.
unsafe impl vk::ExtendsRenderingInfo for RenderingChain {}

impl FwTransfer {
    fn finish(&self, pass: Builder<'_>) -> Result<PassHandle> {
        let Self { source, target, .. } = self;
        match self.kind {
            FW_TRANSFER_COPY => self.finish_copy(pass),
            FW_TRANSFER_BLIT => Ok(pass.blit(source.image()?, target.image()?, self.filter)),
            FW_TRANSFER_CLEAR => {
                Ok(pass.clear_image(target.image()?, ClearValue(self.clear.values)))
            }
            FW_TRANSFER_FILL => Ok(pass.fill_buffer(target.buffer()?, self.word)),
            other => Err(Failure::unknown("FwTransferKind", other)),
        }
    }

    fn finish_copy(&self, pass: Builder<'_>) -> Result<PassHandle> {
        use Resource::{Buffer, Image};
        let areas = (self.source_area.unless_null()?, self.target_area.unless_null()?);
        Ok(match (self.source.get()?, self.target.get()?, areas) {
            (Buffer(source), Buffer(target), (None, None)) => pass.copy_buffer(source, target),
            (Image(source), Image(target), (None, None)) => pass.copy_image(source, target),
            (Buffer(source), Image(target), (None, None)) => {
                pass.copy_buffer_to_image(source, target)
            }
            (Image(source), Buffer(target), (None, None)) => {
                pass.copy_image_to_buffer(source, target)
            }
            (Image(source), Image(target), (Some(from), Some(to))) => {
                pass.copy_image_rect(source, from, target, to)
            }
            (Buffer(source), Image(target), (None, Some(to))) => {
                pass.copy_buffer_to_image_rect(source, target, to)
            }
            (Image(source), Buffer(target), (Some(from), None)) => {
                pass.copy_image_rect_to_buffer(source, from, target)
            }
            _ => return Err(Failure::argument("a rectangle needs an area for each image alone")),
        })
    }
}

impl FwCallback {
    #[inline]
    fn owned(&self) -> Owned {
        Owned { user: User(self.user), release: self.release }
    }

    /// The callback as Rust takes it. It also holds `held`, until it is dropped.
    #[inline]
    fn closure<H: Send + Sync>(
        &self,
        held: H,
    ) -> Result<impl Fn(&Pass<'_>) -> Result<()> + Send + Sync + use<H>> {
        let (record, user) = (required(self.record, "record")?, User(self.user));
        Ok(move |pass: &Pass<'_>| {
            // Naming them whole has the closure own them.
            let (_held, user) = (&held, user);
            FwPass::lend(pass, |lent| record(lent, pass.cmd(), user.0))
        })
    }
}

impl FwPassDesc {
    /// # Safety
    /// The header's rules hold for the description.
    #[inline(always)]
    unsafe fn declare(&self, frame: &mut Frame, name: &str, owned: Owned) -> Result<PassHandle> {
        let flags = Flags::new(self.flags, FW_PASS_SPLIT, "FwPassFlags")?;
        let mut pass = match self.kind {
            FW_PASS_RASTER => frame.raster(name),
            FW_PASS_COMPUTE => frame.compute(name),
            FW_PASS_TRANSFER => frame.transfer(name),
            FW_PASS_RAY_TRACING => frame.ray_tracing(name),
            FW_PASS_FOREIGN => frame.foreign(name),
            other => return Err(Failure::unknown("FwPassKind", other)),
        };
        let mut before = None;
        // SAFETY: the caller says so.
        unsafe {
            for used in list(self.uses, self.use_count as usize, "uses")? {
                used.add_to(pass.reborrow(), before)?;
                before = Some(used);
            }
            self.apply_options(pass.reborrow(), flags)?;
        }
        if !self.transfer.is_null() {
            if self.callback.record.is_some() {
                return Err(Failure::argument("a ready-made transfer takes no callback"));
            }
            // SAFETY: the caller says so.
            return unsafe { read(self.transfer) }?.finish(pass);
        }
        match (self.callback.record, self.callback.release) {
            (None, _) => Ok(pass.handle()),
            // A frame none of whose closures has a destructor is quicker to drop.
            (Some(_), None) => Ok(finish(pass, flags, self.callback.closure(())?)),
            (Some(_), Some(_)) => Ok(finish(pass, flags, self.callback.closure(owned)?)),
        }
    }

    /// # Safety
    /// As for [`FwPassDesc::declare`].
    unsafe fn apply_key(&self, pass: Builder<'_>) -> Result<()> {
        // In Rust the place in the source tells two passes apart, and here the function does.
        let record = required(self.callback.record, "the callback of a pass with a key")?;
        // SAFETY: the caller says so, and the header has the engine vouch for the key.
        let pass = unsafe {
            pass.keyed((record as usize, list(self.key.cast::<u8>(), self.key_size, "key")?))
        };
        if self.work != 0 {
            pass.work(self.work);
        }
        Ok(())
    }

    /// # Safety
    /// As for [`FwPassDesc::declare`].
    #[inline(always)]
    unsafe fn apply_options(&self, mut pass: Builder<'_>, flags: Flags) -> Result<()> {
        if self.flags != 0 {
            // SAFETY: the caller's contract is the same.
            unsafe { apply_flags(pass.reborrow(), flags) };
        }
        if self.queue != FW_QUEUE_GRAPHICS {
            pass = pass.on(queue(self.queue)?);
        }
        if !self.key.is_null() {
            // SAFETY: the caller's contract is the same.
            unsafe { self.apply_key(pass.reborrow()) }?;
        }
        if let Some(area) = self.area.unless_null()? {
            pass = pass.within(area);
        }
        // SAFETY: the caller says so, and the header leaves the flags and the chain to the engine.
        unsafe {
            for name in list(self.pipelines, self.pipeline_count as usize, "pipelines")? {
                pass = pass.pipeline(name.get("a pipeline's name")?);
            }
            if !self.rendering_flags.is_empty() {
                pass = pass.rendering_flags(self.rendering_flags);
            }
            if let Some(next) = self.rendering_next.cast::<RenderingChain>().as_mut() {
                pass.rendering_next(next);
            }
        }
        Ok(())
    }
}

/// # Safety
/// With `FW_PASS_SECONDARIES`, the pass's callback does as that says.
unsafe fn apply_flags(mut pass: Builder<'_>, flags: Flags) {
    if flags.has(FW_PASS_SIDE_EFFECTS) {
        pass = pass.side_effects();
    }
    if flags.has(FW_PASS_IF_UNDEFINED) {
        pass = pass.if_undefined();
    }
    if flags.has(FW_PASS_ADAPTABLE) {
        pass = pass.adaptable();
    }
    if flags.has(FW_PASS_NEVER_MERGE) {
        pass = pass.never_merge();
    }
    if flags.has(FW_PASS_MULTIVIEW) {
        pass = pass.multiview();
    }
    if flags.has(FW_PASS_WHOLE_MIPS) {
        pass = pass.whole_mips();
    }
    if flags.has(FW_PASS_SECONDARIES) {
        // SAFETY: the caller says so.
        unsafe { pass.secondaries() };
    }
}

#[inline(always)]
fn finish(
    pass: Builder<'_>,
    flags: Flags,
    record: impl Fn(&Pass<'_>) -> Result<()> + Send + Sync + 'static,
) -> PassHandle {
    if flags.has(FW_PASS_SPLIT) {
        pass.run_split(move |pass, _| record(pass))
    } else if flags.has(FW_PASS_ANYWHERE) {
        pass.run_anywhere(move |pass, _| record(pass))
    } else {
        pass.run(move |pass, _| record(pass))
    }
}

/// Declares a pass. `handle` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fw_add_pass(
    frame: FwFrame,
    desc: *const FwPassDesc,
    handle: Option<&mut FwPassHandle>,
) -> FwResult {
    let (mut unwanted, mut spare) = (FwPassHandle::default(), MaybeUninit::uninit());
    let handle = handle.or(Some(&mut unwanted));
    // SAFETY: the header's rules.
    let desc = match unsafe { borrow(desc, &mut spare) } {
        Ok(desc) => desc,
        Err(failure) => return frame.give(handle, |_| Err(failure)),
    };
    let owned = desc.callback.owned();
    frame.give(handle, |frame| {
        let name = desc.name.get("a pass's name")?;
        // SAFETY: the header's rules.
        let pass = unsafe { desc.declare(frame, name, owned) };
        pass.map(FwPassHandle::new).map_err(|failure| failure.of("pass", name))
    })
}

/// Adds a pass for each mip from 1 to below `mips`, which blits it from the one before. `mips`
/// may be `VK_REMAINING_MIP_LEVELS`.
#[unsafe(no_mangle)]
pub extern "C" fn fw_add_mip_chain(
    frame: FwFrame,
    name: Text,
    image: FwResource,
    mips: u32,
) -> FwResult {
    frame.declare(|frame| {
        let image = image.image()?;
        let mips = if mips == vk::REMAINING_MIP_LEVELS { frame.mips(image) } else { mips };
        frame.mip_chain(name.get("name")?, image, mips);
        Ok(())
    })
}

/// Puts a full barrier between two passes that depend on each other in a way that no resource
/// shows.
#[unsafe(no_mangle)]
pub extern "C" fn fw_order(frame: FwFrame, first: FwPassHandle, then: FwPassHandle) -> FwResult {
    frame.declare(|frame| {
        frame.order(first.get()?, then.get()?);
        Ok(())
    })
}

/// Replaces a pass's callback with one for the thread that submits, in a frame that is kept.
#[unsafe(no_mangle)]
pub extern "C" fn fw_set_callback(
    frame: FwFrame,
    pass: FwPassHandle,
    callback: FwCallback,
) -> FwResult {
    let owned = callback.owned();
    frame.declare(|frame| {
        let record = callback.closure(owned)?;
        frame.set_callback(pass.get()?, move |pass, _| record(pass));
        Ok(())
    })
}

/// Changes the value to which a pass clears an attachment, in a frame that is kept.
#[unsafe(no_mangle)]
pub extern "C" fn fw_set_clear_value(
    frame: FwFrame,
    pass: FwPassHandle,
    image: FwResource,
    value: FwClearValue,
) -> FwResult {
    frame.declare(|frame| {
        frame.set_clear_value(pass.get()?, image.image()?, ClearValue(value.values));
        Ok(())
    })
}
