//! Device memory from the engine's callbacks, or else from `vkAllocateMemory`.

use std::ffi::{c_char, c_void};
use std::ptr::NonNull;

use framewright_vulkan::DeviceDesc;
use framewright_vulkan::allocator::*;

use crate::arguments::{growable, read, required};
use crate::result::{Result as CResult, c_string};
use crate::vulkan::*;

/// What some memory must be like.
pub type FwMemoryFlags = u32;
/// A `VkDeviceMemory` of its own, dedicated to the request's image or buffer if it has one.
pub const FW_MEMORY_DEDICATED: FwMemoryFlags = 1 << 0;
/// Coherent and mapped. The host only writes it, in order.
pub const FW_MEMORY_UPLOAD: FwMemoryFlags = 1 << 1;
/// Coherent and mapped. The host reads it, so cached memory is best.
pub const FW_MEMORY_READBACK: FwMemoryFlags = 1 << 2;

/// What the runtime needs of some memory. With neither an image nor a buffer it is a block of the
/// heap, in which transients alias.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FwMemoryRequest {
    /// Its size in this version of the library.
    pub struct_size: u32,
    /// What it must be like.
    pub flags: FwMemoryFlags,
    /// A name for reports.
    pub name: *const c_char,
    /// Its size and alignment, which may exceed the object's own, and the memory types that will
    /// do.
    pub requirements: VkMemoryRequirements,
    /// The image that will lie in it, which has optimal tiling.
    pub image: VkImage,
    /// The buffer that will lie in it.
    pub buffer: VkBuffer,
}

/// A range of device memory. The runtime binds it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FwMemory {
    /// Its size in this version of the library.
    pub struct_size: u32,
    /// The memory object.
    pub memory: VkDeviceMemory,
    /// Where the range begins in it.
    pub offset: u64,
    /// Where the range begins for the host, if it is mapped.
    pub mapped: *mut c_void,
    /// Whatever you need to free it.
    pub receipt: *mut c_void,
}

/// Meets a request, or returns why it can't. After `VK_ERROR_OUT_OF_DEVICE_MEMORY` the runtime may
/// ask for less, or for other memory types. With `FW_FEATURE_BUFFER_DEVICE_ADDRESS`, memory for
/// buffers and for the heap has `VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT`.
pub type FwAllocateMemory = Option<
    extern "C" fn(request: &FwMemoryRequest, memory: &mut FwMemory, user: *mut c_void) -> VkResult,
>;

/// Takes memory back, once the GPU is done with it.
pub type FwFreeMemory = Option<extern "C" fn(memory: &FwMemory, user: *mut c_void)>;

/// Your allocator. It is called within calls on the runtime, until that is destroyed. An unchanged
/// frame asks it for nothing. framewright_vma.h has one for the Vulkan Memory Allocator.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FwAllocator {
    /// `sizeof(FwAllocator)`.
    pub struct_size: u32,
    /// Finds memory.
    pub allocate_memory: FwAllocateMemory,
    /// Takes it back.
    pub free_memory: FwFreeMemory,
    /// Passed to both.
    pub user: *mut c_void,
}

growable!(FwMemoryRequest, FwMemory, FwAllocator);

/// # Safety
/// The header's rules hold for `allocator`, which may be null, and `device` is valid.
pub(crate) unsafe fn memory_source(
    allocator: *const FwAllocator,
    device: &DeviceDesc,
) -> CResult<Box<dyn MemorySource>> {
    if allocator.is_null() {
        // SAFETY: the caller says so.
        return Ok(Box::new(unsafe { PlainAllocator::new(device) }));
    }
    // SAFETY: the caller says so.
    let allocator = unsafe { read(allocator) }?;
    Ok(Box::new(Callbacks {
        allocate: required(allocator.allocate_memory, "allocate_memory")?,
        free: required(allocator.free_memory, "free_memory")?,
        user: allocator.user,
    }))
}

fn objects_of(request: &Request<'_>) -> (VkImage, VkBuffer) {
    match request.occupant {
        Occupant::Image(image) => (image, VkBuffer::null()),
        Occupant::Buffer(buffer) => (VkImage::null(), buffer),
        _ => (VkImage::null(), VkBuffer::null()),
    }
}

struct Callbacks {
    allocate: extern "C" fn(&FwMemoryRequest, &mut FwMemory, *mut c_void) -> VkResult,
    free: extern "C" fn(&FwMemory, *mut c_void),
    user: *mut c_void,
}

struct Receipt(FwMemory);

// SAFETY: its pointers are only handed back.
unsafe impl Send for Receipt {}
// SAFETY: likewise.
unsafe impl Sync for Receipt {}

// SAFETY: the header asks the same of the callbacks as the trait does.
unsafe impl MemorySource for Callbacks {
    fn allocate_memory(&mut self, request: &Request<'_>) -> Result<Memory, AllocationError> {
        let (name, (image, buffer)) = (c_string(request.name), objects_of(request));
        let mut flags = match request.host_access {
            None => 0,
            Some(HostAccess::Upload) => FW_MEMORY_UPLOAD,
            Some(_) => FW_MEMORY_READBACK,
        };
        if request.dedicated {
            flags |= FW_MEMORY_DEDICATED;
        }
        let asked = FwMemoryRequest {
            flags,
            name: name.as_ptr(),
            requirements: request.requirements,
            image,
            buffer,
            ..Default::default()
        };
        let mut given = FwMemory::default();
        (self.allocate)(&asked, &mut given, self.user).result().map_err(AllocationError::from)?;

        let why = if given.memory == VkDeviceMemory::null() {
            "allocate_memory succeeded, but gave no memory"
        } else if request.host_access.is_some() && given.mapped.is_null() {
            "allocate_memory did not map memory that the host uses"
        } else if request.dedicated && given.offset != 0 {
            "allocate_memory gave an offset into memory that must be dedicated"
        } else if !given.offset.is_multiple_of(request.requirements.alignment) {
            "allocate_memory gave an offset that is not aligned"
        } else {
            return Ok(Memory {
                handle: given.memory,
                offset: given.offset,
                mapped: NonNull::new(given.mapped.cast()),
                receipt: Box::new(Receipt(given)),
            });
        };
        (self.free)(&given, self.user);
        Err(AllocationError::Other(why.into()))
    }

    unsafe fn free_memory(&mut self, memory: Memory) {
        if let Some(Receipt(given)) = memory.receipt.downcast_ref() {
            (self.free)(given, self.user);
        }
    }
}
