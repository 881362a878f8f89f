//! All the objects and memory of a runtime, which age and are rewound together.

use std::sync::Arc;

use framewright_core::Resource;

use super::heap::Heap;
use super::objects::{ObjectId, Objects, Progress};
use super::persistent::{Key, Persistents};
use super::spares::Spares;
use crate::allocator::MemorySource;
use crate::error::{Error, Result};
use crate::gpu::Gpu;
use crate::idle::Tick;
use crate::planner::Planner;
use crate::ticket::Serial;

/// `objects` holds every object. Each that the runtime made belongs to just one of the other three,
/// or else to [streaming](crate::streaming).
pub(crate) struct Resources {
    pub objects: Objects,
    pub heap: Heap,
    pub persistents: Persistents,
    pub spares: Spares,
}

impl Resources {
    pub fn new(gpu: &Arc<Gpu>) -> Self {
        Self {
            objects: Objects::new(gpu.clone()),
            heap: Heap::new(gpu.clone()),
            persistents: Persistents::new(gpu.clone()),
            spares: Spares::default(),
        }
    }

    /// Takes back what earlier frames have left, and destroys what the GPU is done with. The
    /// recordings from `first_open` on may yet be abandoned.
    #[inline]
    pub fn start_frame(
        &mut self,
        source: &mut dyn MemorySource,
        completed: Progress,
        first_open: Serial,
    ) {
        debug_assert!(completed.all < self.objects.now);
        self.persistents.release_unclaimed(&mut self.objects, &mut self.spares);
        self.spares.start_frame(&mut self.objects);
        self.persistents.slots.start_frame(&mut self.objects, first_open);
        self.objects.collect(source, completed);
    }

    /// Creates an object with memory of its own, where no spare one would do.
    #[cold]
    pub fn create(
        &mut self,
        planner: &mut Planner,
        source: &mut dyn MemorySource,
        name: &str,
        resource: &Resource,
    ) -> Result<ObjectId> {
        if resource.image_usage.is_empty() && resource.buffer_usage.is_empty() {
            return Err(Error::Unsupported(format!(
                "{name:?} is persistent, so its description must give its usage"
            )));
        }
        let needs = planner.needs(resource)?.map_err(|why| {
            Error::Unsupported(format!("the device can't create {name:?}: {why}"))
        })?;
        self.spares.cut_back(&mut self.objects, source);
        self.objects.create_alone(source, name, resource, needs)
    }

    pub fn release(&mut self, key: Key) {
        self.persistents.release(&mut self.objects, &mut self.spares, key);
    }

    /// Forgets the executions from `serial` on. What only they used counts as idle afterwards.
    pub fn rewind(&mut self, serial: Serial) {
        self.objects.rewind(serial);
        self.heap.rewind(serial);
    }

    /// Gives up what has been idle since `cutoff`. The cached plans must have marked their objects.
    pub fn evict_before(&mut self, cutoff: Tick, first_open: Serial) {
        self.persistents.slots.evict_before(&mut self.objects, cutoff, first_open);
        self.heap.evict_before(&mut self.objects, cutoff);
        self.spares.evict_before(&mut self.objects, cutoff);
        self.objects.evict_before(cutoff);
        self.persistents.trim();
    }

    /// The queues must be idle, or the device lost.
    pub fn destroy(&mut self, source: &mut dyn MemorySource) {
        self.heap.retire_all(&mut self.objects);
        self.persistents.clear(&mut self.objects);
        self.objects.retire_all();
        self.objects.collect(source, Progress::DONE);
        self.spares = Spares::default();
        debug_assert_eq!(self.objects.len(), 0);
    }
}
