//! A context's memory, from gpu-allocator.

use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ash::vk;
use gpu_allocator::vulkan::{
    Allocation, AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc,
};
use gpu_allocator::{AllocationSizes, AllocatorReport, MemoryLocation};

use crate::config::DeviceDesc;
use crate::error::{Error, Result};
use crate::memory::PrivateSource;
use crate::unique::unique;

/// A [`Context`](super::Context)'s allocator: pass it to that context's runtime, and use it as an
/// [`Allocator`] for your own memory.
///
/// Safe code could replace that `Allocator`, which frees all that it has handed out. So the
/// runtime's memory lies in a second one, out of reach, and only this type's own methods count
/// both.
pub struct ContextAllocator {
    /// Boxed, since the runtime knows it by its address.
    public: ManuallyDrop<Box<Allocator>>,
    private: ManuallyDrop<Arc<Mutex<Allocator>>>,
    /// An allocator does not say which device it is of, so the public one holds this, under a
    /// unique name.
    marker: (String, Allocation),
}

impl ContextAllocator {
    pub(super) fn new(desc: &DeviceDesc) -> Result<Self> {
        Self::try_new(desc).map_err(|cause| Error::Allocation {
            name: "the allocator".into(),
            bytes: 0,
            cause: cause.into(),
        })
    }

    fn try_new(desc: &DeviceDesc) -> gpu_allocator::Result<Self> {
        let desc = AllocatorCreateDesc {
            instance: desc.instance.clone(),
            device: desc.device.clone(),
            physical_device: desc.physical_device,
            debug_settings: Default::default(),
            buffer_device_address: desc.features.buffer_device_address,
            // Blocks start small, and double up to gpu-allocator's usual sizes.
            allocation_sizes: AllocationSizes::new(16 << 20, 4 << 20)
                .with_max_device_memblock_size(256 << 20)
                .with_max_host_memblock_size(64 << 20),
        };
        let (mut public, private) = (Allocator::new(&desc)?, Allocator::new(&desc)?);
        let name = format!("Framewright context {}", unique());
        let marker = public.allocate(&AllocationCreateDesc {
            name: &name,
            requirements: vk::MemoryRequirements {
                size: 1,
                alignment: 1,
                memory_type_bits: u32::MAX,
            },
            location: MemoryLocation::Unknown,
            linear: true,
            allocation_scheme: AllocationScheme::DedicatedBuffer(vk::Buffer::null()),
        })?;
        Ok(Self {
            public: ManuallyDrop::new(Box::new(public)),
            private: ManuallyDrop::new(Arc::new(Mutex::new(private))),
            marker: (name, marker),
        })
    }

    fn private(&self) -> MutexGuard<'_, Allocator> {
        self.private.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// As [`Allocator::generate_report`], for your memory and the runtime's.
    pub fn generate_report(&self) -> AllocatorReport {
        let mut report = self.public.generate_report();
        let runtimes = self.private().generate_report();
        let before = report.allocations.len();
        for mut block in runtimes.blocks {
            block.allocations = before + block.allocations.start..before + block.allocations.end;
            report.blocks.push(block);
        }
        report.allocations.extend(runtimes.allocations);
        report.total_allocated_bytes += runtimes.total_allocated_bytes;
        report.total_capacity_bytes += runtimes.total_capacity_bytes;
        report
    }

    /// As [`Allocator::capacity`], likewise.
    pub fn capacity(&self) -> u64 {
        self.public.capacity() + self.private().capacity()
    }

    pub(super) fn source_for_runtime(&self) -> PrivateSource {
        PrivateSource {
            source: Arc::<Mutex<Allocator>>::clone(&self.private),
            stand_in: self.address(),
        }
    }

    pub(super) fn address(&self) -> usize {
        std::ptr::from_ref::<Allocator>(&self.public).addr()
    }

    /// Whether the public allocator is still the one that it was made with. Otherwise that may live
    /// on elsewhere, and call the device when it is dropped. This is slow, and only for the very
    /// end.
    pub(super) fn is_intact(&self) -> bool {
        self.public
            .generate_report()
            .allocations
            .iter()
            .any(|allocation| allocation.name == self.marker.0)
    }

    /// Frees all memory.
    ///
    /// # Safety
    /// It is [intact](Self::is_intact) and is not used again, and the device is alive and uses none
    /// of the memory.
    pub(super) unsafe fn destroy(&mut self) {
        let _ = self.public.free(std::mem::take(&mut self.marker.1));
        // SAFETY: the fields are not touched again.
        unsafe {
            ManuallyDrop::drop(&mut self.public);
            ManuallyDrop::drop(&mut self.private);
        }
    }
}

impl Deref for ContextAllocator {
    type Target = Allocator;

    fn deref(&self) -> &Allocator {
        &self.public
    }
}

impl DerefMut for ContextAllocator {
    fn deref_mut(&mut self) -> &mut Allocator {
        &mut self.public
    }
}
