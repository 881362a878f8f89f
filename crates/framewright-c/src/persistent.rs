//! Resources that last across frames: persistent ones, histories, exports and readbacks.

use std::mem::MaybeUninit;

use framewright_vulkan::*;

use crate::arguments::{Text, growable, output, read};
use crate::descs::{FwBufferDesc, FwImageDesc, buffer_desc, image_desc};
use crate::frame::FwFrame;
use crate::lookup::FwBytes;
use crate::opaque::{opaque, wrong_kind};
use crate::resource::{FwResource, Resource};
use crate::result::{FW_ERROR_HANDLE, Failure, FwResult, Result};
use crate::runtime::{Engine, FwRuntime};
use crate::vulkan::*;

/// An image, a buffer or a history that lasts across frames, until it is released. The runtime
/// tracks its state.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FwPersistent {
    tag: u64,
    opaque: MaybeUninit<[u64; 47]>,
}
opaque!(FwPersistent holds Lasting, "persistent resource", b"persists");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Lasting {
    Image(PersistentImage),
    Buffer(PersistentBuffer),
    Images(History<Image>),
    Buffers(History<Buffer>),
}

impl From<Lasting> for Persistent {
    fn from(lasting: Lasting) -> Self {
        match lasting {
            Lasting::Image(image) => image.into(),
            Lasting::Buffer(buffer) => buffer.into(),
            Lasting::Images(history) => history.into(),
            Lasting::Buffers(history) => history.into(),
        }
    }
}

/// A persistent resource. It gets memory when a frame first uses it, and starts undefined.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FwPersistentDesc {
    /// `sizeof(FwPersistentDesc)`.
    pub struct_size: u32,
    /// For a history, how many earlier frames it keeps, from 1 to 8. Otherwise it is 0.
    pub history_frames: u32,
    /// An image with all its usage, or null.
    pub image: *const FwImageDesc,
    /// Or else a buffer.
    pub buffer: *const FwBufferDesc,
    /// A history whose last write is more frames old than this is reset. With 0 it never is.
    pub max_age: u64,
}

growable!(FwPersistentDesc);

impl FwPersistentDesc {
    fn history<H>(&self, member: impl Into<HistoryDesc<H>>) -> HistoryDesc<H> {
        let history = HistoryDesc::new(member).frames(self.history_frames);
        if self.max_age == 0 { history } else { history.max_age(self.max_age) }
    }
}

impl Engine {
    fn keep(&mut self, lasting: Lasting) -> FwPersistent {
        self.lasting.insert(lasting);
        FwPersistent::new(lasting)
    }

    /// Rust ignores the release of what is gone, and C is owed an error.
    fn own(&self, persistent: &FwPersistent) -> Result<Lasting> {
        let lasting = persistent.get()?;
        if !self.lasting.contains(&lasting) {
            let why = "the persistent resource has been released, or is of another runtime";
            return Err(Failure::new(FW_ERROR_HANDLE, why));
        }
        Ok(lasting)
    }
}

/// Makes a persistent image or buffer, or a history of them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fw_create_persistent(
    runtime: FwRuntime,
    desc: *const FwPersistentDesc,
    persistent: Option<&mut FwPersistent>,
) -> FwResult {
    runtime.give(persistent, |engine| {
        let runtime = &mut engine.runtime;
        // SAFETY: the header's rules.
        let lasting = unsafe {
            let desc = read(desc)?;
            match (!desc.image.is_null(), !desc.buffer.is_null(), desc.history_frames) {
                (_, _, 0) if desc.max_age != 0 => {
                    return Err(Failure::argument("only a history has a max_age"));
                }
                (true, false, 0) => Lasting::Image(runtime.create_image(image_desc(desc.image)?)),
                (false, true, 0) => {
                    Lasting::Buffer(runtime.create_buffer(buffer_desc(desc.buffer)?))
                }
                (true, false, _) => {
                    Lasting::Images(runtime.create_history(desc.history(image_desc(desc.image)?)))
                }
                (false, true, _) => Lasting::Buffers(
                    runtime.create_history(desc.history(buffer_desc(desc.buffer)?)),
                ),
                _ => return Err(Failure::argument("give just one of image and buffer")),
            }
        };
        Ok(engine.keep(lasting))
    })
}

/// Gives up a persistent resource, safely while it is in flight.
#[unsafe(no_mangle)]
pub extern "C" fn fw_release(runtime: FwRuntime, persistent: FwPersistent) -> FwResult {
    runtime.call(|engine| {
        let lasting = engine.own(&persistent)?;
        engine.lasting.remove(&lasting);
        engine.runtime.release(lasting);
        Ok(())
    })
}

/// Brings a persistent image or buffer into a frame. Doing so again gives the same handle.
#[unsafe(no_mangle)]
pub extern "C" fn fw_add_persistent(
    frame: FwFrame,
    name: Text,
    persistent: FwPersistent,
    resource: Option<&mut FwResource>,
) -> FwResult {
    frame.add(name, resource, |frame, name| match persistent.get()? {
        Lasting::Image(image) => Ok(frame.persistent_image(name, image).into()),
        Lasting::Buffer(buffer) => Ok(frame.persistent_buffer(name, buffer).into()),
        _ => Err(wrong_kind("a persistent image or buffer; for a history, call fw_add_history")),
    })
}

/// Brings in what a history was last given, and the member that this frame writes.
#[unsafe(no_mangle)]
pub extern "C" fn fw_add_history(
    frame: FwFrame,
    previous_name: Text,
    current_name: Text,
    history: FwPersistent,
    previous: Option<&mut FwResource>,
    current: Option<&mut FwResource>,
) -> FwResult {
    let previous = output(previous);
    frame.add(current_name, current, |frame, current_name| {
        let (previous, names) = (previous?, [previous_name.get("previous_name")?, current_name]);
        let members: [FwResource; 2] = match history.get()? {
            Lasting::Images(history) => members_of(frame.history(names, history)),
            Lasting::Buffers(history) => members_of(frame.history(names, history)),
            _ => return Err(wrong_kind("a history")),
        };
        *previous = members[0];
        Ok(members[1])
    })
}

fn members_of<H: Into<FwResource>>(handles: HistoryHandles<H>) -> [FwResource; 2] {
    [handles.previous.into(), handles.current.into()]
}

/// Brings in what a history was given this many writes ago, from 1 to its `history_frames`.
#[unsafe(no_mangle)]
pub extern "C" fn fw_add_older(
    frame: FwFrame,
    name: Text,
    history: FwPersistent,
    writes_ago: u32,
    member: Option<&mut FwResource>,
) -> FwResult {
    frame.add(name, member, |frame, name| match history.get()? {
        Lasting::Images(history) => Ok(frame.older(name, history, writes_ago).into()),
        Lasting::Buffers(history) => Ok(frame.older(name, history, writes_ago).into()),
        _ => Err(wrong_kind("a history")),
    })
}

/// Lets the writers of a persistent resource be culled, unless this frame's other results need it.
#[unsafe(no_mangle)]
pub extern "C" fn fw_cullable(frame: FwFrame, persistent: FwPersistent) -> FwResult {
    frame.declare(|frame| {
        frame.cullable(persistent.get()?);
        Ok(())
    })
}

/// Makes a persistent resource undefined from the start of this frame, as for a camera cut.
#[unsafe(no_mangle)]
pub extern "C" fn fw_reset(frame: FwFrame, persistent: FwPersistent) -> FwResult {
    frame.declare(|frame| {
        frame.reset(persistent.get()?);
        Ok(())
    })
}

/// Takes ownership of an export or a readback of the frame that was recorded last. What is not
/// taken before the next frame is released.
#[unsafe(no_mangle)]
pub extern "C" fn fw_take(
    runtime: FwRuntime,
    frame: FwFrame,
    resource: FwResource,
    persistent: Option<&mut FwPersistent>,
) -> FwResult {
    runtime.give(persistent, |engine| {
        let lasting = frame.with(|frame| match resource.get()? {
            Resource::Image(image) => Ok(Lasting::Image(engine.runtime.take_image(frame, image)?)),
            Resource::Buffer(it) => Ok(Lasting::Buffer(engine.runtime.take_buffer(frame, it)?)),
        })?;
        Ok(engine.keep(lasting))
    })
}

/// A readback's bytes, to read until it is released or used again. Their `data` is null while the
/// GPU is not done with it. It never blocks.
#[unsafe(no_mangle)]
pub extern "C" fn fw_read(
    runtime: FwRuntime,
    readback: FwPersistent,
    bytes: Option<&mut FwBytes>,
) -> FwResult {
    runtime.give(bytes, |engine| {
        let Lasting::Buffer(buffer) = readback.get()? else { return Err(wrong_kind("a readback")) };
        let Some(bytes) = engine.runtime.read(buffer)? else { return Ok(FwBytes::default()) };
        Ok(FwBytes { data: bytes.as_ptr().cast_mut().cast(), size: bytes.len() })
    })
}

/// A persistent image, for your own commands on the graphics queue. They must leave it in the state
/// in which the last frame did. It is null until a frame has used it.
#[unsafe(no_mangle)]
pub extern "C" fn fw_persistent_image(
    runtime: FwRuntime,
    persistent: FwPersistent,
    image: Option<&mut VkImage>,
) -> FwResult {
    runtime.give(image, |engine| match engine.own(&persistent)? {
        Lasting::Image(image) => Ok(engine.runtime.image_handle(image).unwrap_or_default()),
        _ => Err(wrong_kind("a persistent image")),
    })
}

/// A persistent buffer, likewise.
#[unsafe(no_mangle)]
pub extern "C" fn fw_persistent_buffer(
    runtime: FwRuntime,
    persistent: FwPersistent,
    buffer: Option<&mut VkBuffer>,
) -> FwResult {
    runtime.give(buffer, |engine| match engine.own(&persistent)? {
        Lasting::Buffer(buffer) => Ok(engine.runtime.buffer_handle(buffer).unwrap_or_default()),
        _ => Err(wrong_kind("a persistent buffer")),
    })
}
