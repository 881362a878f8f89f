//! Resident resources, and streaming bytes to them.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::time::Duration;

use framewright_vulkan::{Extent, Resident, ResidentBuffer, ResidentImage, StreamTicket, ToVulkan};

use crate::arguments::{Text, growable, list, offer, read, write};
use crate::callback::{FwRelease, Owned, User};
use crate::descs::{FwBufferDesc, FwImageDesc, buffer_desc, image_desc};
use crate::lookup::{FwBufferSlice, FwImageSlice};
use crate::opaque::{opaque, wrong_kind};
use crate::resource::{FwViewKind, run, view_kind};
use crate::result::{Failure, FwResult, Result};
use crate::runtime::FwRuntime;
use crate::vulkan::*;

/// An image or a buffer that is filled from the host, and that passes read without declaring it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FwResident {
    tag: u64,
    opaque: MaybeUninit<[u64; 15]>,
}
opaque!(FwResident holds Either, "resident resource", b"resident");

/// Stands for bytes that were streamed. They become ready in the order in which they were given.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FwStreamTicket {
    tag: u64,
    opaque: MaybeUninit<[u64; 3]>,
}
opaque!(FwStreamTicket holds StreamTicket, "stream ticket", b"streamed");

/// Part of a resident resource. Where a function takes one, null stands for all of the resource.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FwResidentPart {
    /// `sizeof(FwResidentPart)`.
    pub struct_size: u32,
    /// How `fw_resident_descriptor` shows the layers.
    pub view_kind: FwViewKind,
    /// An image's first mip.
    pub first_mip: u32,
    /// Its mips, or 0 for the rest.
    pub mip_count: u32,
    /// Its first layer.
    pub first_layer: u32,
    /// Its layers, or 0 for the rest.
    pub layer_count: u32,
    /// The corner of a region of one mip, to stream to.
    pub region_offset: VkOffset3D,
    /// The size of that region, or zeros for all of the mips.
    pub region_extent: VkExtent3D,
    /// A buffer's first byte.
    pub offset: u64,
    /// Its bytes, or `VK_WHOLE_SIZE` for the rest. With 0 the part is empty.
    pub size: u64,
}

growable!(FwResidentPart);

#[derive(Clone, Copy)]
pub(crate) enum Either {
    Image(ResidentImage),
    Buffer(ResidentBuffer),
}

impl From<Either> for Resident {
    fn from(either: Either) -> Self {
        match either {
            Either::Image(image) => image.into(),
            Either::Buffer(buffer) => buffer.into(),
        }
    }
}

impl FwResidentPart {
    fn of_image(&self, image: ResidentImage) -> Result<ResidentImage> {
        let or_rest =
            |first, count| run(first, if count == 0 { u32::MAX } else { count }, u32::MAX);
        let image = image
            .mips(or_rest(self.first_mip, self.mip_count))
            .layers(or_rest(self.first_layer, self.layer_count))
            .viewed_as(view_kind(self.view_kind)?);
        let (VkOffset3D { x, y, z }, extent) = (self.region_offset, self.region_extent);
        if x < 0 || y < 0 || z < 0 {
            return Err(Failure::argument("a region's offset can't be negative"));
        }
        if self.region_offset == VkOffset3D::default() && extent == VkExtent3D::default() {
            return Ok(image);
        }
        let extent = Extent { depth: extent.depth.max(1), ..Extent::from_vk(extent) };
        Ok(image.region([x, y, z].map(i32::unsigned_abs), extent))
    }
}

impl FwResident {
    /// # Safety
    /// The header's rules hold for `part`, which may be null.
    unsafe fn part(&self, part: *const FwResidentPart) -> Result<Either> {
        if part.is_null() {
            return self.get();
        }
        // SAFETY: the caller says so.
        let part = unsafe { read(part) }?;
        Ok(match self.get()? {
            Either::Image(image) => Either::Image(part.of_image(image)?),
            Either::Buffer(it) => Either::Buffer(it.range(run(part.offset, part.size, u64::MAX))),
        })
    }

    /// # Safety
    /// As for [`FwResident::part`].
    unsafe fn image(&self, part: *const FwResidentPart) -> Result<ResidentImage> {
        // SAFETY: the caller's contract is the same.
        match unsafe { self.part(part) }? {
            Either::Image(image) => Ok(image),
            Either::Buffer(_) => Err(wrong_kind("an image")),
        }
    }
}

/// The engine's bytes, which are released when this is dropped.
struct Lent {
    bytes: &'static [u8],
    _owned: Owned,
}

impl AsRef<[u8]> for Lent {
    fn as_ref(&self) -> &[u8] {
        self.bytes
    }
}

/// Makes a resident image with its memory. `desc` gives a fixed size and its usage.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fw_create_resident_image(
    runtime: FwRuntime,
    name: Text,
    desc: *const FwImageDesc,
    resident: Option<&mut FwResident>,
) -> FwResult {
    runtime.give(resident, |engine| {
        // SAFETY: the header's rules.
        let (name, desc) = (name.get("name")?, unsafe { image_desc(desc) }?);
        let image = engine.runtime.create_resident_image(&mut engine.memory, name, desc)?;
        Ok(FwResident::new(Either::Image(image)))
    })
}

/// Makes a resident buffer, likewise.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fw_create_resident_buffer(
    runtime: FwRuntime,
    name: Text,
    desc: *const FwBufferDesc,
    resident: Option<&mut FwResident>,
) -> FwResult {
    runtime.give(resident, |engine| {
        // SAFETY: the header's rules.
        let (name, desc) = (name.get("name")?, unsafe { buffer_desc(desc) }?);
        let buffer = engine.runtime.create_resident_buffer(&mut engine.memory, name, desc)?;
        Ok(FwResident::new(Either::Buffer(buffer)))
    })
}

/// Gives up a resident resource, which no frame recorded from now on may read.
#[unsafe(no_mangle)]
pub extern "C" fn fw_release_resident(runtime: FwRuntime, resident: FwResident) -> FwResult {
    runtime.call(|engine| {
        let resident = resident.get()?;
        // Rust ignores the release of what is gone, and these refuse it.
        match resident {
            Either::Image(image) => _ = engine.runtime.resident_image(image)?,
            Either::Buffer(buffer) => _ = engine.runtime.resident_buffer(buffer)?,
        }
        engine.runtime.release_resident(resident);
        Ok(())
    })
}

/// Hands over the bytes for a part. Texels are tightly packed: by mip, by layer or slice, by row.
///
/// If `release` is null the bytes are copied. Otherwise they are kept until it is called, once:
/// when they are staged or dropped, or when this call fails. `ticket` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fw_stream(
    runtime: FwRuntime,
    resident: FwResident,
    part: *const FwResidentPart,
    bytes: *const c_void,
    size: usize,
    release: FwRelease,
    user: *mut c_void,
    ticket: Option<&mut FwStreamTicket>,
) -> FwResult {
    let (owned, mut given) = (Owned { user: User(user), release }, FwStreamTicket::default());
    let result = runtime.call(|engine| {
        // SAFETY: the header's rules, and the comment above.
        let (part, bytes) = unsafe { (resident.part(part)?, list(bytes.cast(), size, "bytes")?) };
        given = FwStreamTicket::new(match release {
            None => engine.runtime.stream(part, bytes.to_vec()),
            Some(_) => engine.runtime.stream(part, Lent { bytes, _owned: owned }),
        }?);
        Ok(())
    });
    offer(ticket, given);
    result
}

/// Stages waiting bytes, submits their copies, and notes which are complete. Call it once a frame.
/// It never blocks.
#[unsafe(no_mangle)]
pub extern "C" fn fw_flush_streams(runtime: FwRuntime) -> FwResult {
    runtime.call(|engine| Ok(engine.runtime.flush_streams(&mut engine.memory)?))
}

/// Whether the last flush found the bytes in place, so that any pass may read them.
#[unsafe(no_mangle)]
pub extern "C" fn fw_is_ready(
    runtime: FwRuntime,
    ticket: FwStreamTicket,
    is_ready: Option<&mut bool>,
) -> FwResult {
    runtime.give(is_ready, |engine| Ok(engine.runtime.is_ready(ticket.get()?)?))
}

/// Flushes and waits until they are, and tells whether that was within the timeout.
#[unsafe(no_mangle)]
pub extern "C" fn fw_wait_until_ready(
    runtime: FwRuntime,
    ticket: FwStreamTicket,
    timeout_ns: u64,
    is_ready: Option<&mut bool>,
) -> FwResult {
    runtime.give(is_ready, |engine| {
        let timeout = Duration::from_nanos(timeout_ns);
        Ok(engine.runtime.wait_until_ready(&mut engine.memory, ticket.get()?, timeout)?)
    })
}

/// Says that no frame recorded from now on reads a part, until new bytes for it are ready.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fw_discard(
    runtime: FwRuntime,
    resident: FwResident,
    part: *const FwResidentPart,
) -> FwResult {
    // SAFETY: the header's rules.
    runtime.call(|engine| Ok(engine.runtime.discard(unsafe { resident.part(part) }?)?))
}

/// A view with its layout, which stay the same until the image is released.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fw_resident_descriptor(
    runtime: FwRuntime,
    resident: FwResident,
    part: *const FwResidentPart,
    descriptor: Option<&mut VkDescriptorImageInfo>,
) -> FwResult {
    runtime.give(descriptor, |engine| {
        // SAFETY: the header's rules.
        Ok(engine.runtime.resident_view(unsafe { resident.image(part) }?)?.descriptor)
    })
}

/// The image, likewise.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fw_resident_image(
    runtime: FwRuntime,
    resident: FwResident,
    part: *const FwResidentPart,
    slice: *mut FwImageSlice,
) -> FwResult {
    // SAFETY: the header's rules.
    runtime.call(|engine| unsafe {
        write(slice, engine.runtime.resident_image(resident.image(part)?)?.into())
    })
}

/// The buffer with its address, likewise.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fw_resident_buffer(
    runtime: FwRuntime,
    resident: FwResident,
    part: *const FwResidentPart,
    slice: *mut FwBufferSlice,
) -> FwResult {
    // SAFETY: the header's rules.
    runtime.call(|engine| unsafe {
        let Either::Buffer(buffer) = resident.part(part)? else {
            return Err(wrong_kind("a buffer"));
        };
        write(slice, engine.runtime.resident_buffer(buffer)?.into())
    })
}
