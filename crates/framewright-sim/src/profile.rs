//! The kinds of device that can be simulated.

use std::ffi::CStr;

use ash::vk::{self, MemoryPropertyFlags as Memory, QueueFlags};

/// One queue family.
#[derive(Clone, Copy, Debug)]
pub struct QueueFamily {
    /// What its queues can do.
    pub flags: QueueFlags,
    /// Its number of queues. A device has at most four in all.
    pub queue_count: u32,
    /// Valid bits of a timestamp; zero for none.
    pub timestamp_valid_bits: u32,
    /// Whether its queues can present.
    pub can_present: bool,
    /// `minImageTransferGranularity`.
    pub transfer_granularity: vk::Extent3D,
}

impl QueueFamily {
    /// A family with one queue that has timestamps, and presents if it has graphics.
    pub fn new(flags: QueueFlags) -> Self {
        let can_present = flags.contains(QueueFlags::GRAPHICS);
        let transfer_granularity = vk::Extent3D { width: 1, height: 1, depth: 1 };
        Self { flags, queue_count: 1, timestamp_valid_bits: 64, can_present, transfer_granularity }
    }
}

/// What a device that is only a subset of Vulkan has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PortabilitySubset {
    /// None of the extension's features.
    Least,
    /// All that concern images and events.
    Most,
}

/// The properties of a simulated device. Start from a constructor and alter any field.
#[derive(Clone, Debug)]
pub struct Profile {
    /// The device name.
    pub name: &'static str,
    /// The version of Vulkan, up to 1.3. What later ones took in comes from extensions.
    pub api_version: u32,
    /// Those of such extensions that it lacks.
    pub missing_extensions: Vec<&'static CStr>,
    /// The features of `VK_KHR_portability_subset`, if it is only a subset of Vulkan. They change
    /// no rule.
    pub portability_subset: Option<PortabilitySubset>,
    /// The queue families.
    pub families: Vec<QueueFamily>,
    /// The memory types. Device-local types use heap 0, the others heap 1.
    pub memory_types: Vec<Memory>,
    /// The size of each of those heaps.
    pub heap_size: u64,
    /// A bit for each memory type that uses heap 2 instead, as a window into device memory does.
    pub small_heap_types: u32,
    /// The size of heap 2.
    pub small_heap_size: u64,
    /// Whether transient attachments can use the lazily allocated memory types. Vulkan does not
    /// promise it.
    pub lazy_types_suit_attachments: bool,
    /// `memoryTypeBits` of buffers.
    pub buffer_memory_types: u32,
    /// `memoryTypeBits` of colour images. Transient attachments also get the lazy types.
    pub color_memory_types: u32,
    /// `memoryTypeBits` of depth and stencil images. Transient attachments also get the lazy types.
    pub depth_memory_types: u32,
    /// The alignment of buffers.
    pub buffer_alignment: u64,
    /// The alignment of images.
    pub image_alignment: u64,
    /// `bufferImageGranularity`.
    pub buffer_image_granularity: u64,
    /// `nonCoherentAtomSize`.
    pub non_coherent_atom_size: u64,
    /// `maxMemoryAllocationSize`. Larger allocations fail for lack of device memory.
    pub max_memory_allocation_size: u64,
    /// `maxMemoryAllocationCount`.
    pub max_memory_allocation_count: u32,
    /// Resources of at least this many bytes require a dedicated allocation.
    pub dedicated_from_size: u64,
    /// Whether multisampled images require a dedicated allocation.
    pub dedicated_multisampled: bool,
    /// Formats without any feature.
    pub unsupported_formats: Vec<vk::Format>,
    /// Whether `VK_KHR_dynamic_rendering_local_read` is enabled.
    pub local_read: bool,
    /// Whether feedback loops, shading-rate attachments and density maps are enabled. No real
    /// device has the last two at once, so a scope may have only one of them.
    pub scope_reads: bool,
    /// Whether `VK_KHR_unified_image_layouts` counts as enabled, for tests to pass on. It changes
    /// no rule.
    pub unified_image_layouts: bool,
    /// Whether `VK_KHR_calibrated_timestamps` is enabled. Without it, each queue has a clock of its
    /// own.
    pub calibrated_timestamps: bool,
    /// Whether waits for idle queues succeed once the device is lost. Vulkan allows either result.
    pub idles_when_lost: bool,
    /// `independentResolveNone`.
    pub independent_resolve_none: bool,
    /// `pipelineCacheUUID`.
    pub pipeline_cache_uuid: [u8; vk::UUID_SIZE],
}

impl Profile {
    /// One queue that does everything, and memory types that suit every resource.
    pub fn single_queue() -> Self {
        let host = Memory::HOST_VISIBLE | Memory::HOST_COHERENT;
        let universal = QueueFlags::GRAPHICS | QueueFlags::COMPUTE | QueueFlags::TRANSFER;
        Self {
            name: "single queue",
            api_version: vk::API_VERSION_1_3,
            missing_extensions: Vec::new(),
            portability_subset: None,
            families: vec![QueueFamily::new(universal)],
            memory_types: vec![Memory::DEVICE_LOCAL, host, host | Memory::HOST_CACHED],
            heap_size: 64 << 30,
            small_heap_types: 0,
            small_heap_size: 256 << 20,
            lazy_types_suit_attachments: true,
            buffer_memory_types: 0b111,
            color_memory_types: 0b001,
            depth_memory_types: 0b001,
            buffer_alignment: 256,
            image_alignment: 1024,
            buffer_image_granularity: 1,
            non_coherent_atom_size: 64,
            max_memory_allocation_size: 16 << 30,
            max_memory_allocation_count: 4096,
            dedicated_from_size: u64::MAX,
            dedicated_multisampled: false,
            unsupported_formats: Vec::new(),
            local_read: false,
            scope_reads: true,
            unified_image_layouts: false,
            calibrated_timestamps: false,
            idles_when_lost: false,
            independent_resolve_none: true,
            pipeline_cache_uuid: *b"framewright-sim1",
        }
    }

    /// Graphics (0), compute (1) and transfer (2) families with one queue each.
    pub fn three_families() -> Self {
        let mut profile =
            Self { name: "three families", buffer_image_granularity: 1024, ..Self::single_queue() };
        profile.families.push(QueueFamily::new(QueueFlags::COMPUTE | QueueFlags::TRANSFER));
        profile.families.push(QueueFamily::new(QueueFlags::TRANSFER));
        profile
    }

    /// Two queues in the graphics family (0), and a transfer family (1) without timestamps, in
    /// Vulkan 1.2.
    pub fn shared_family() -> Self {
        let mut profile = Self {
            name: "shared family",
            api_version: vk::API_VERSION_1_2,
            ..Self::single_queue()
        };
        profile.families[0].queue_count = 2;
        let transfer = QueueFamily::new(QueueFlags::TRANSFER);
        profile.families.push(QueueFamily { timestamp_valid_bits: 0, ..transfer });
        profile
    }

    /// Three families and awkward memory: separate types for buffers (0), colour (1) and depth
    /// (2), coherent (3) and non-coherent (4) host types, 64 KiB pages, allocations of at most
    /// 256 MiB, and dedicated allocations for multisampled images and from 64 MiB.
    pub fn disjoint_memory() -> Self {
        let local = Memory::DEVICE_LOCAL;
        let coherent = Memory::HOST_VISIBLE | Memory::HOST_COHERENT;
        let cached = Memory::HOST_VISIBLE | Memory::HOST_CACHED;
        Self {
            name: "disjoint memory",
            memory_types: vec![local, local, local, coherent, cached],
            buffer_memory_types: 0b11001,
            color_memory_types: 0b00010,
            depth_memory_types: 0b00100,
            buffer_image_granularity: 64 << 10,
            non_coherent_atom_size: 256,
            max_memory_allocation_size: 256 << 20,
            dedicated_from_size: 64 << 20,
            dedicated_multisampled: true,
            ..Self::three_families()
        }
    }

    /// One queue, a lazily allocated memory type (3), and local reads, in Vulkan 1.1 without
    /// `VK_KHR_maintenance4`.
    pub fn tiler() -> Self {
        let mut profile = Self {
            name: "tiler",
            api_version: vk::API_VERSION_1_1,
            missing_extensions: vec![ash::khr::maintenance4::NAME],
            local_read: true,
            buffer_image_granularity: 4096,
            ..Self::single_queue()
        };
        profile.memory_types.push(Memory::DEVICE_LOCAL | Memory::LAZILY_ALLOCATED);
        profile
    }

    /// Three families, of which the last copies images in blocks of 16x16x8 texels, as RADV's does.
    /// Like Turnip, it can't resolve depth without stencil.
    pub fn coarse_transfers() -> Self {
        let mut profile = Self {
            name: "coarse transfers",
            independent_resolve_none: false,
            ..Self::three_families()
        };
        profile.families[2].transfer_granularity = vk::Extent3D { width: 16, height: 16, depth: 8 };
        profile
    }

    /// Three families with unified image layouts.
    pub fn unified_layouts() -> Self {
        Self { name: "unified layouts", unified_image_layouts: true, ..Self::three_families() }
    }

    /// Every built-in profile.
    pub fn all() -> Vec<Self> {
        vec![
            Self::single_queue(),
            Self::three_families(),
            Self::shared_family(),
            Self::disjoint_memory(),
            Self::tiler(),
            Self::unified_layouts(),
            Self::coarse_transfers(),
        ]
    }

    pub(crate) fn lazy_memory_types(&self) -> u32 {
        if !self.lazy_types_suit_attachments {
            return 0;
        }
        let types = self.memory_types.iter().enumerate();
        types
            .filter(|(_, flags)| flags.contains(Memory::LAZILY_ALLOCATED))
            .map(|(i, _)| 1 << i)
            .sum()
    }

    pub(crate) fn heap_of(&self, memory_type: u32) -> usize {
        if self.small_heap_types >> memory_type & 1 == 1 {
            return 2;
        }
        usize::from(!self.memory_types[memory_type as usize].contains(Memory::DEVICE_LOCAL))
    }

    pub(crate) fn heaps(&self) -> [vk::MemoryHeap; 3] {
        let local = vk::MemoryHeapFlags::DEVICE_LOCAL;
        [
            vk::MemoryHeap { size: self.heap_size, flags: local },
            vk::MemoryHeap { size: self.heap_size, flags: vk::MemoryHeapFlags::empty() },
            vk::MemoryHeap { size: self.small_heap_size, flags: local },
        ]
    }
}
