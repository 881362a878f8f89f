//! How the runtime gets device memory from the engine's allocator.
//!
//! With the default feature `gpu-allocator`, that crate's `Allocator` is a [`MemorySource`], and so
//! is vk-mem's with the feature `vk-mem`. An engine that uses either needs nothing from here.

#[cfg(feature = "gpu-allocator")]
mod gpu_allocator;
mod plain;
#[cfg(feature = "vk-mem")]
mod vk_mem;

use std::any::Any;
use std::marker::PhantomData;
use std::ops::DerefMut;
use std::ptr::NonNull;

use ash::vk;
pub use plain::PlainAllocator;

/// An allocator. The runtime asks it for a few large heap blocks, and for the memory of persistent
/// resources, exports, uploads and readbacks. An unchanged frame asks for nothing.
///
/// # Safety
/// The [`Memory`] that it gives meets all that the [`Request`] says, and is used by nothing else
/// until it is freed. With
/// [`Features::buffer_device_address`](crate::Features::buffer_device_address), it is allocated
/// with `VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT`.
pub unsafe trait MemorySource {
    /// Finds memory. The runtime binds it.
    ///
    /// # Errors
    /// After [`AllocationError::OutOfMemory`], the runtime may ask for less, or for another memory
    /// type.
    fn allocate_memory(&mut self, request: &Request<'_>) -> Result<Memory, AllocationError>;

    /// Takes memory back.
    ///
    /// # Safety
    /// This source gave it, and the device no longer uses it.
    unsafe fn free_memory(&mut self, memory: Memory);
}

/// What the runtime needs of some memory.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Request<'r> {
    /// A name for reports.
    pub name: &'r str,
    /// Its size and alignment, and the memory types that will do. Those are only the fastest that
    /// suit.
    pub requirements: vk::MemoryRequirements,
    /// What will lie in it.
    pub occupant: Occupant,
    /// It must be a `VkDeviceMemory` of its own, dedicated to the occupant if that is an image or a
    /// buffer.
    pub dedicated: bool,
    /// What the host does with it. If anything, it must be coherent, and mapped until it is freed.
    pub host_access: Option<HostAccess>,
}

/// What lies in some memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Occupant {
    /// Any transients, and members of histories that lend their bytes, at offsets from zero. Such a
    /// request is always [`dedicated`](Request::dedicated).
    Heap,
    /// An image with optimal tiling.
    Image(vk::Image),
    /// A buffer.
    Buffer(vk::Buffer),
}

/// What the host does with mapped memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HostAccess {
    /// It only writes, in order.
    Upload,
    /// It reads, so cached memory is best.
    Readback,
}

impl HostAccess {
    /// The property that makes a coherent memory type the better choice.
    pub fn preferred_memory(self) -> vk::MemoryPropertyFlags {
        match self {
            Self::Upload => vk::MemoryPropertyFlags::DEVICE_LOCAL,
            Self::Readback => vk::MemoryPropertyFlags::HOST_CACHED,
        }
    }
}

/// A range of device memory, of the size that was requested.
#[derive(Debug)]
pub struct Memory {
    /// The memory object.
    pub handle: vk::DeviceMemory,
    /// Where the range begins in it.
    pub offset: u64,
    /// Where the range begins for the host, if it is mapped.
    pub mapped: Option<NonNull<u8>>,
    /// Whatever the source needs to free it.
    pub receipt: Box<dyn Any + Send + Sync>,
}

// SAFETY: a mapping is valid on every thread, and following the pointer is unsafe in itself.
unsafe impl Send for Memory {}
// SAFETY: likewise.
unsafe impl Sync for Memory {}

/// Why a [`MemorySource`] gave no memory.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AllocationError {
    /// Those memory types have no room.
    #[error("out of memory")]
    OutOfMemory,
    /// Anything else.
    #[error(transparent)]
    Other(Box<dyn std::error::Error + Send + Sync>),
}

impl From<vk::Result> for AllocationError {
    fn from(result: vk::Result) -> Self {
        match result {
            vk::Result::ERROR_OUT_OF_DEVICE_MEMORY => Self::OutOfMemory,
            other => Self::Other(Box::new(other)),
        }
    }
}

/// A [`MemorySource`], or any pointer or lock guard that leads to one. There is no need to
/// implement it.
///
/// `Via` is inferred. It only keeps the implementations for sources and for pointers apart.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a `MemorySource`, nor a pointer to one",
    note = "gpu-allocator's `Allocator` is one with the Cargo feature `gpu-allocator`, and \
            vk-mem's with `vk-mem`"
)]
pub trait AsMemorySource<Via> {
    /// The source.
    fn as_memory_source(&mut self) -> &mut dyn MemorySource;
}

/// The way to a source that is given itself.
#[derive(Debug)]
pub struct Direct;

/// The way to a source behind a pointer.
#[derive(Debug)]
pub struct Behind<Via>(PhantomData<Via>);

impl<S: MemorySource> AsMemorySource<Direct> for S {
    fn as_memory_source(&mut self) -> &mut dyn MemorySource {
        self
    }
}

impl AsMemorySource<Direct> for dyn MemorySource + '_ {
    fn as_memory_source(&mut self) -> &mut dyn MemorySource {
        self
    }
}

impl<P: DerefMut<Target: AsMemorySource<Via>>, Via> AsMemorySource<Behind<Via>> for P {
    fn as_memory_source(&mut self) -> &mut dyn MemorySource {
        self.deref_mut().as_memory_source()
    }
}
