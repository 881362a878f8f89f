//! A context's memory, in a build without gpu-allocator.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::allocator::{MemorySource, PlainAllocator};
use crate::config::DeviceDesc;
use crate::error::Result;
use crate::memory::PrivateSource;

/// A [`Context`](super::Context)'s allocator: pass it to that context's runtime. In this build,
/// without the feature `gpu-allocator`, it is a [`PlainAllocator`].
pub struct ContextAllocator {
    /// Boxed, since the runtime knows it by its address.
    public: Box<PlainAllocator>,
    private: Arc<Mutex<PlainAllocator>>,
}

impl ContextAllocator {
    pub(super) fn new(desc: &DeviceDesc) -> Result<Self> {
        // SAFETY: the context destroys its device only if it still holds this.
        let (public, private) = unsafe { (PlainAllocator::new(desc), PlainAllocator::new(desc)) };
        Ok(Self { public: Box::new(public), private: Arc::new(Mutex::new(private)) })
    }

    fn private(&self) -> MutexGuard<'_, PlainAllocator> {
        self.private.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The bytes of device memory that it holds.
    pub fn capacity(&self) -> u64 {
        self.public.capacity() + self.private().capacity()
    }

    pub(super) fn source_for_runtime(&self) -> PrivateSource {
        PrivateSource {
            source: Arc::<Mutex<PlainAllocator>>::clone(&self.private),
            stand_in: self.address(),
        }
    }

    pub(super) fn address(&self) -> usize {
        std::ptr::from_ref::<PlainAllocator>(&self.public).addr()
    }

    /// Safe code sees the public allocator only as a trait object, which it can't replace.
    pub(super) fn is_intact(&self) -> bool {
        true
    }

    /// Frees all memory.
    ///
    /// # Safety
    /// It is not used again, and the device is alive and uses none of the memory.
    pub(super) unsafe fn destroy(&mut self) {
        // SAFETY: the caller's contract is the same.
        unsafe {
            self.public.free_all();
            self.private().free_all();
        }
    }
}

impl Deref for ContextAllocator {
    type Target = dyn MemorySource;

    fn deref(&self) -> &Self::Target {
        &*self.public
    }
}

impl DerefMut for ContextAllocator {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut *self.public
    }
}
