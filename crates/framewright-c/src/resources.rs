//! Declaring a frame's transients, imports, uploads and readbacks, and their states.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use framewright_vulkan::ash::vk;
use framewright_vulkan::{ExternalBuffer, ExternalImage, Part, ToVulkan};

use crate::arguments::{Text, growable, list, output, required, write};
use crate::descs::{
    FwBufferDesc, FwImageDesc, FwState, buffer_desc, image_desc, state, with_image_desc,
};
use crate::frame::{Frame, FwFrame};
use crate::opaque::opaque;
use crate::resource::{FwResource, Resource};
use crate::result::{FW_ERROR_HANDLE, Failure, FwResult, Result, guard};
use crate::runtime::object;
use crate::vulkan::*;

/// One of your images or buffers, ready to import. Make it once and keep it with the object, since
/// the runtime's cached views belong to it. It needs no destroying.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FwExternal {
    tag: u64,
    opaque: MaybeUninit<[u64; 23]>,
}
opaque!(FwExternal holds External, "external object", b"external");

#[derive(Clone, Copy)]
pub(crate) enum External {
    Image(ExternalImage),
    Buffer(ExternalBuffer),
}

/// The part and the view that a handle names.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FwDescription {
    /// `sizeof(FwDescription)`.
    pub struct_size: u32,
    /// The format in which an image is seen.
    pub format: VkFormat,
    /// The size of its first mip.
    pub extent: VkExtent3D,
    /// Its mip levels.
    pub mips: u32,
    /// Its array layers.
    pub layers: u32,
    /// Samples a texel.
    pub samples: u32,
    /// A buffer's bytes.
    pub size: u64,
}

/// The state in which a frame leaves part of a resource.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FwFinalState {
    /// Its size in this version of the library.
    pub struct_size: u32,
    /// The part of an image.
    pub range: VkImageSubresourceRange,
    /// The first byte of the part of a buffer.
    pub offset: u64,
    /// Its bytes.
    pub size: u64,
    /// The state, which is a true entry state for the next frame.
    pub state: *const FwState,
}

growable!(FwDescription, FwFinalState);

/// Is told of one final state.
pub type FwVisitFinalState = Option<extern "C" fn(state: &FwFinalState, user: *mut c_void)>;

impl FwFrame {
    /// Runs the body of a C function that declares a resource. A failure names that.
    #[inline(always)]
    pub(crate) fn add(
        self,
        name: Text,
        out: Option<&mut FwResource>,
        body: impl FnOnce(&mut Frame, &str) -> Result<FwResource>,
    ) -> FwResult {
        self.add_in_place(name, out, |frame, name, out| {
            *out = body(frame, name)?;
            Ok(())
        })
    }

    /// Likewise, for the most common calls, in which copying the handle out would take a while.
    #[inline(always)]
    fn add_in_place(
        self,
        name: Text,
        out: Option<&mut FwResource>,
        body: impl FnOnce(&mut Frame, &str, &mut FwResource) -> Result<()>,
    ) -> FwResult {
        let out = output(out);
        self.declare(|frame| {
            let (out, name) = (out?, name.get("a resource's name")?);
            body(frame, name, out).map_err(|failure| failure.of("resource", name))
        })
    }
}

/// Declares a transient image: it lives in the heap, from its first use to its last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fw_add_image(
    frame: FwFrame,
    name: Text,
    desc: *const FwImageDesc,
    image: Option<&mut FwResource>,
) -> FwResult {
    // SAFETY: the header's rules.
    frame.add_in_place(name, image, |frame, name, image| unsafe {
        with_image_desc(
            desc,
            #[inline(always)]
            |desc| *image = frame.image(name, desc).into(),
        )
    })
}

/// Declares a transient buffer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fw_add_buffer(
    frame: FwFrame,
    name: Text,
    desc: *const FwBufferDesc,
    buffer: Option<&mut FwResource>,
) -> FwResult {
    frame.add_in_place(name, buffer, |frame, name, buffer| {
        // SAFETY: the header's rules.
        *buffer = frame.buffer(name, unsafe { buffer_desc(desc) }?).into();
        Ok(())
    })
}

/// Declares a buffer that holds a copy of some bytes. If `bytes` is null it holds zeros, to be
/// filled in place with `fw_pass_fill` or `fw_prepared_fill`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fw_add_upload(
    frame: FwFrame,
    name: Text,
    bytes: *const c_void,
    size: usize,
    upload: Option<&mut FwResource>,
) -> FwResult {
    frame.add(name, upload, |frame, name| {
        if bytes.is_null() {
            return Ok(frame.blank_upload(name, size as u64).into());
        }
        // SAFETY: the header's rules.
        Ok(frame.upload(name, unsafe { list(bytes.cast(), size, "bytes") }?).into())
    })
}

/// Replaces an upload's bytes, in a frame that is kept.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fw_set_upload(
    frame: FwFrame,
    upload: FwResource,
    bytes: *const c_void,
    size: usize,
) -> FwResult {
    frame.declare(|frame| {
        // SAFETY: the header's rules.
        frame.set_upload(upload.buffer()?, unsafe { list(bytes.cast(), size, "bytes") }?);
        Ok(())
    })
}

/// Declares a buffer for passes to write, and for the host to read with `fw_take` and `fw_read`.
#[unsafe(no_mangle)]
pub extern "C" fn fw_add_readback(
    frame: FwFrame,
    name: Text,
    size: u64,
    readback: Option<&mut FwResource>,
) -> FwResult {
    frame.add(name, readback, |frame, name| Ok(frame.readback(name, size).into()))
}

/// Wraps an image that is bound to memory and was created as `desc` says, with a fixed size. It
/// must live until the last frame that imports it is complete.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fw_wrap_image(
    image: VkImage,
    desc: *const FwImageDesc,
    external: Option<&mut FwExternal>,
) -> FwResult {
    guard(|| {
        let external = output(external)?;
        // SAFETY: the header's rules, and the comment above.
        let image = unsafe { ExternalImage::new(object(image, "image")?, image_desc(desc)?) };
        *external = FwExternal::new(External::Image(image));
        Ok(())
    })
}

/// Wraps a buffer, likewise.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fw_wrap_buffer(
    buffer: VkBuffer,
    desc: *const FwBufferDesc,
    external: Option<&mut FwExternal>,
) -> FwResult {
    guard(|| {
        let external = output(external)?;
        // SAFETY: the header's rules, and the comment above.
        let buffer = unsafe { ExternalBuffer::new(object(buffer, "buffer")?, buffer_desc(desc)?) };
        *external = FwExternal::new(External::Buffer(buffer));
        Ok(())
    })
}

/// Brings in one of your objects, in its true state. What passes write to it is a result of the
/// frame.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fw_import(
    frame: FwFrame,
    name: Text,
    external: FwExternal,
    entry: *const FwState,
    resource: Option<&mut FwResource>,
) -> FwResult {
    frame.add(name, resource, |frame, name| {
        // SAFETY: the header's rules.
        let entry = unsafe { state(entry) }?;
        Ok(match external.get()? {
            External::Image(image) => frame.import_image(name, &image, entry).into(),
            External::Buffer(buffer) => frame.import_buffer(name, &buffer, entry).into(),
        })
    })
}

/// Puts another object in an import's place, in a frame that is kept.
#[unsafe(no_mangle)]
pub extern "C" fn fw_rebind(
    frame: FwFrame,
    imported: FwResource,
    external: FwExternal,
) -> FwResult {
    frame.declare(|frame| {
        match external.get()? {
            External::Image(image) => frame.rebind_image(imported.image()?, &image),
            External::Buffer(buffer) => frame.rebind_buffer(imported.buffer()?, &buffer),
        }
        Ok(())
    })
}

/// Gives part of an import another entry state than the rest, or than it had before.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fw_arrives_in(
    frame: FwFrame,
    part: FwResource,
    entry: *const FwState,
) -> FwResult {
    frame.declare(|frame| {
        // SAFETY: the header's rules.
        frame.arrives_in(part.handle()?, unsafe { state(entry) }?);
        Ok(())
    })
}

/// Has the frame leave part of an import or of a persistent resource in a state.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fw_leave_in(
    frame: FwFrame,
    part: FwResource,
    exit: *const FwState,
) -> FwResult {
    frame.declare(|frame| {
        // SAFETY: the header's rules.
        frame.leave_in(part.handle()?, unsafe { state(exit) }?);
        Ok(())
    })
}

/// As `fw_leave_in`, and no pass declared later may use it. A transient gets memory of its own and
/// outlives the frame; see `fw_take`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fw_export(
    frame: FwFrame,
    part: FwResource,
    exit: *const FwState,
) -> FwResult {
    frame.declare(|frame| {
        // SAFETY: the header's rules.
        frame.export(part.handle()?, unsafe { state(exit) }?);
        Ok(())
    })
}

/// Has the first use of an import wait for a semaphore, which lives until the frame is complete.
/// `value` matters only to a timeline semaphore.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fw_wait_for(
    frame: FwFrame,
    imported: FwResource,
    semaphore: VkSemaphore,
    value: u64,
) -> FwResult {
    frame.declare(|frame| {
        // SAFETY: the header's rules, and the comment above.
        unsafe { frame.wait_for(imported.handle()?, object(semaphore, "semaphore")?, value) };
        Ok(())
    })
}

/// Signals a semaphore, likewise, once a resource has reached its final state.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fw_signal_after(
    frame: FwFrame,
    resource: FwResource,
    semaphore: VkSemaphore,
    value: u64,
) -> FwResult {
    frame.declare(|frame| {
        // SAFETY: the header's rules, and the comment above.
        unsafe { frame.signal_after(resource.handle()?, object(semaphore, "semaphore")?, value) };
        Ok(())
    })
}

/// Forgets all semaphores to wait for and to signal, in a frame that is kept.
#[unsafe(no_mangle)]
pub extern "C" fn fw_clear_semaphores(frame: FwFrame) -> FwResult {
    frame.declare(|frame| {
        frame.clear_semaphores();
        Ok(())
    })
}

/// Ties a handle to the contents that the passes declared so far leave. Using it after those are
/// overwritten is an error.
#[unsafe(no_mangle)]
pub extern "C" fn fw_pin(
    frame: FwFrame,
    resource: FwResource,
    pinned: Option<&mut FwResource>,
) -> FwResult {
    frame.give(pinned, |frame| match resource.get()? {
        Resource::Image(image) => Ok(frame.pin(image).into()),
        Resource::Buffer(buffer) => Ok(frame.pin(buffer).into()),
    })
}

/// Says what lies in one of your bindless slots, before the passes that use that slot.
#[unsafe(no_mangle)]
pub extern "C" fn fw_assign_slot(frame: FwFrame, slot: u32, resource: FwResource) -> FwResult {
    frame.declare(|frame| {
        frame.assign_slot(slot, resource.handle()?);
        Ok(())
    })
}

/// Says that the acceleration structure in `top` refers to the one in `bottom`, before the passes
/// that build or trace through it.
#[unsafe(no_mangle)]
pub extern "C" fn fw_structure_holds(
    frame: FwFrame,
    top: FwResource,
    bottom: FwResource,
) -> FwResult {
    frame.declare(|frame| {
        frame.structure_holds(top.buffer()?, bottom.buffer()?);
        Ok(())
    })
}

/// Rust answers questions about another frame's handle with nothing, and C is owed an error.
fn require_own(frame: &Frame, resource: &FwResource) -> Result<()> {
    if frame.graph().resource_of(&resource.handle()?.into()).is_none() {
        let why = "the resource is of another frame, or is narrowed past its end";
        return Err(Failure::new(FW_ERROR_HANDLE, why));
    }
    Ok(())
}

/// Tells what a handle stands for, while the frame is being declared.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fw_describe(
    frame: FwFrame,
    resource: FwResource,
    description: *mut FwDescription,
) -> FwResult {
    guard(|| {
        let found = frame.with(|frame| {
            require_own(frame, &resource)?;
            Ok(match resource.get()? {
                Resource::Image(image) => FwDescription {
                    format: frame.format(image),
                    extent: frame.extent(image).to_vk(),
                    mips: frame.mips(image),
                    layers: frame.layers(image),
                    samples: frame.samples(image),
                    ..Default::default()
                },
                Resource::Buffer(buffer) => {
                    FwDescription { size: frame.size(buffer), ..Default::default() }
                }
            })
        })?;
        // SAFETY: the header's rules.
        unsafe { write(description, found) }
    })
}

/// Tells the states in which the frame's last recording leaves the parts of an import or an export.
#[unsafe(no_mangle)]
pub extern "C" fn fw_final_states(
    frame: FwFrame,
    resource: FwResource,
    visit: FwVisitFinalState,
    user: *mut c_void,
) -> FwResult {
    guard(|| {
        let visit = required(visit, "visit")?;
        frame.with(|frame| {
            require_own(frame, &resource)?;
            for (part, state) in frame.final_states(resource.handle()?) {
                let state = FwState::from(state);
                let mut found = FwFinalState { state: &state, ..Default::default() };
                match part {
                    Part::Bytes(bytes) => {
                        (found.offset, found.size) = (bytes.start, bytes.end - bytes.start);
                    }
                    Part::Texels { aspects, mips, layers } => {
                        found.range = vk::ImageSubresourceRange {
                            aspect_mask: aspects.to_vk(),
                            base_mip_level: mips.start,
                            level_count: mips.end - mips.start,
                            base_array_layer: layers.start,
                            layer_count: layers.end - layers.start,
                        };
                    }
                }
                visit(&found, user);
            }
            Ok(())
        })
    })
}
