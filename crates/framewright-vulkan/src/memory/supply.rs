//! Getting memory from the allocator, and giving it back.

use std::sync::{Arc, Mutex, PoisonError};

use crate::allocator::{Memory, MemorySource, Request};
use crate::error::{Error, Result};

/// An allocator reserves a block of 32 or 64 MiB for its first mapped bytes. So the first few small
/// mapped buffers ask for memory of their own, and only a program with many of them gets a block.
const SMALL_MAPPED_BYTES: u64 = 1 << 20;
const FEW_SMALL_MAPPED: usize = 32;

/// Memory that the runtime holds.
pub(crate) struct Allocation {
    pub memory: Memory,
    pub size: u64,
    is_small_mapped: bool,
}

impl Allocation {
    /// Its bytes, if it is mapped.
    pub fn mapped(&mut self) -> Option<&mut [u8]> {
        // SAFETY: by `MemorySource`'s contract, these bytes are mapped and are this allocation's
        // alone.
        Some(unsafe {
            std::slice::from_raw_parts_mut(self.memory.mapped?.as_ptr(), self.size as usize)
        })
    }
}

/// An allocator that safe code can't reach, for a runtime that safe code has made.
pub(crate) struct PrivateSource {
    pub source: Arc<Mutex<dyn MemorySource + Send>>,
    /// The address of the public allocator that calls pass in its place.
    pub stand_in: usize,
}

/// Chooses between the allocator that a call was given and a private one.
#[derive(Default)]
pub(crate) struct Supply {
    pub private: Option<PrivateSource>,
    /// How many small mapped allocations there are, of either kind.
    small_mapped: usize,
}

impl Supply {
    /// Refuses an allocator that the engine would wrongly expect the memory to come from.
    #[inline]
    pub fn check(&self, given: &dyn MemorySource) -> Result<()> {
        match &self.private {
            Some(private) if private.stand_in != std::ptr::from_ref(given).addr() => {
                Err(Error::Misuse("the runtime of a context takes only that context's allocator"))
            }
            _ => Ok(()),
        }
    }

    fn with<T>(
        &self,
        given: &mut dyn MemorySource,
        call: impl FnOnce(&mut dyn MemorySource) -> T,
    ) -> T {
        match &self.private {
            Some(private) => {
                call(&mut *private.source.lock().unwrap_or_else(PoisonError::into_inner))
            }
            None => call(given),
        }
    }

    pub fn allocate(
        &mut self,
        given: &mut dyn MemorySource,
        request: &Request<'_>,
    ) -> Result<Allocation> {
        let size = request.requirements.size;
        let is_small_mapped = request.host_access.is_some() && size <= SMALL_MAPPED_BYTES;
        let is_one_of_few = is_small_mapped && self.small_mapped < FEW_SMALL_MAPPED;
        let request = Request { dedicated: request.dedicated || is_one_of_few, ..*request };
        match self.with(given, |source| source.allocate_memory(&request)) {
            Ok(memory) => {
                self.small_mapped += usize::from(is_small_mapped);
                Ok(Allocation { memory, size, is_small_mapped })
            }
            Err(cause) => Err(Error::Allocation { name: request.name.into(), bytes: size, cause }),
        }
    }

    /// # Safety
    /// The device no longer uses it.
    pub unsafe fn free(&mut self, given: &mut dyn MemorySource, allocation: Allocation) {
        self.small_mapped -= usize::from(allocation.is_small_mapped);
        // SAFETY: the caller says so, and by `Runtime::new`'s contract every call is given the same
        // source.
        self.with(given, |source| unsafe { source.free_memory(allocation.memory) });
    }
}
