//! What the compiler needs to know of a device.

use crate::{PassTimes, PerQueue, Queue, Resource, ResourceId, Stages, limits};

/// The facts about a device that are the same for every resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Abilities {
    /// The family of each queue that there is. There is always a graphics queue.
    pub families: PerQueue<Option<u32>>,
    /// The page size within which buffers and images disturb each other.
    pub buffer_image_granularity: u64,
    /// The largest block of memory.
    pub max_block_bytes: u64,
    /// The most colour attachments of a rendering scope.
    pub max_color_attachments: u32,
    /// There is lazily allocated memory.
    pub lazy_memory: bool,
    /// Attachments can be read within their rendering scope.
    pub local_read: bool,
    /// The `GENERAL` layout is as fast as any other.
    pub unified_layouts: bool,
    /// The transfer queue can't copy any rectangle of an image, as its
    /// `minImageTransferGranularity` is not one texel.
    pub coarse_transfers: bool,
    /// Something checks buffer fills as if they were copies. Vulkan runs them in the clear stage,
    /// and barriers then name the copy stage as well.
    pub fills_are_copies: bool,
    /// Something can't follow every valid use of events. No barrier is then split that is for part
    /// of an image, that spans two batches, or that changes a layout after its queue's first batch
    /// or of an image that queues share.
    pub simple_events: bool,
}

impl Abilities {
    /// `queue` if the device has it, and otherwise the graphics queue.
    pub fn serving(&self, queue: Queue) -> Queue {
        if self.families[queue].is_some() { queue } else { Queue::Graphics }
    }

    /// The family that runs work for `queue`.
    pub fn family(&self, queue: Queue) -> u32 {
        self.families[self.serving(queue)].unwrap_or(0)
    }

    /// The stages to name for a buffer fill.
    pub(crate) fn fill_stages(&self) -> Stages {
        if self.fills_are_copies { Stages::CLEAR | Stages::COPY } else { Stages::CLEAR }
    }

    /// The most colour attachments that both the device and the compiler allow.
    pub(crate) fn color_attachments(&self) -> usize {
        (self.max_color_attachments as usize).min(limits::COLOR_ATTACHMENTS)
    }

    /// Whether the queues belong to more than one family.
    pub fn has_several_families(&self) -> bool {
        Queue::ALL.iter().any(|&queue| self.family(queue) != self.family(Queue::Graphics))
    }
}

/// The memory that an object needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MemoryNeeds {
    /// Bytes.
    pub size: u64,
    /// What its offset must be a multiple of.
    pub alignment: u64,
    /// A bit for each memory type in which it can lie.
    pub memory_types: u32,
    /// It must have a block to itself.
    pub dedicated: bool,
}

/// A device, as the compiler sees it.
pub trait Device {
    /// Its queues and limits.
    fn abilities(&self) -> Abilities;

    /// The memory for `object`, which is resource `id` with its inferred usage.
    ///
    /// # Errors
    /// Says why the device can't create such an object.
    fn memory_needs(&mut self, id: ResourceId, object: &Resource) -> Result<MemoryNeeds, String>;

    /// How long passes have taken on it, if that is known.
    fn pass_times(&self) -> Option<&PassTimes> {
        None
    }
}

/// A device for planning with no GPU. By default it has three queue families and one memory type,
/// and objects take their texel bytes, aligned to 256.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NominalDevice {
    /// Its queues and limits.
    pub abilities: Abilities,
    /// Needs measured on a real device, by resource, which take the place of nominal ones.
    pub measured: Vec<Option<MemoryNeeds>>,
    /// Times measured on a real device.
    pub pass_times: PassTimes,
}

impl Default for NominalDevice {
    fn default() -> Self {
        let abilities = Abilities {
            families: PerQueue([Some(0), Some(1), Some(2)]),
            buffer_image_granularity: 1,
            max_block_bytes: 1 << 60,
            max_color_attachments: 8,
            lazy_memory: false,
            local_read: false,
            unified_layouts: false,
            coarse_transfers: false,
            fills_are_copies: true,
            simple_events: true,
        };
        Self { abilities, measured: Vec::new(), pass_times: PassTimes::default() }
    }
}

impl Device for NominalDevice {
    fn abilities(&self) -> Abilities {
        self.abilities
    }

    fn pass_times(&self) -> Option<&PassTimes> {
        Some(&self.pass_times)
    }

    #[inline]
    fn memory_needs(&mut self, id: ResourceId, object: &Resource) -> Result<MemoryNeeds, String> {
        const ALIGNMENT: u64 = 256;
        Ok(self.measured.get(id.index()).copied().flatten().unwrap_or_else(|| MemoryNeeds {
            size: object.nominal_bytes().max(1).next_multiple_of(ALIGNMENT),
            alignment: ALIGNMENT,
            memory_types: if object.traits.lazy { 2 } else { 1 },
            dedicated: false,
        }))
    }
}
