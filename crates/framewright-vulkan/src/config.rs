//! What the engine tells the runtime.

use ash::vk;
use framewright_core::Options;

/// One of the engine's queues.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DeviceQueue {
    /// The queue.
    pub handle: vk::Queue,
    /// Its family's index.
    pub family: u32,
}

/// The optional things that the engine enabled. The runtime uses nothing else beyond the device's
/// version, `synchronization2`, `dynamicRendering` and `timelineSemaphore`, unless a frame names
/// it; see [`Runtime::new`](crate::Runtime::new).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Features {
    /// `VK_EXT_debug_utils`, for object names and labels.
    pub debug_utils: bool,
    /// `VK_KHR_swapchain`, with `VK_KHR_surface`.
    pub swapchain: bool,
    /// `bufferDeviceAddress`, on the device and in the allocator.
    pub buffer_device_address: bool,
    /// `hostQueryReset`, for timestamps.
    pub host_query_reset: bool,
    /// `VK_KHR_calibrated_timestamps` or its `EXT` form, without which the timestamps of different
    /// queues can't be compared.
    pub calibrated_timestamps: bool,
    /// `VK_KHR_acceleration_structure`.
    pub acceleration_structure: bool,
    /// `VK_EXT_conditional_rendering`, so that an upload can be a condition.
    pub conditional_rendering: bool,
    /// `VK_KHR_dynamic_rendering_local_read`.
    pub local_read: bool,
    /// `VK_KHR_unified_image_layouts`.
    pub unified_image_layouts: bool,
}

/// The engine's device. All of it stays the engine's.
#[derive(Clone)]
pub struct DeviceDesc {
    /// The loader.
    pub entry: ash::Entry,
    /// The instance.
    pub instance: ash::Instance,
    /// The physical device.
    pub physical_device: vk::PhysicalDevice,
    /// The device.
    pub device: ash::Device,
    /// A queue that can do graphics and compute. It also presents.
    pub graphics: DeviceQueue,
    /// Another queue, for async compute.
    pub compute: Option<DeviceQueue>,
    /// Another queue, for async transfers.
    pub transfer: Option<DeviceQueue>,
    /// What else is enabled.
    pub features: Features,
}

/// What a debugger shows. Anything but `Off` takes effect only with [`Features::debug_utils`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Labels {
    /// Nothing.
    Off,
    /// Object names, and a region for each pass and group.
    #[default]
    Passes,
    /// Those, and each barrier in words.
    Barriers,
}

/// How the runtime works. Any of it may change between frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    /// The compiler's options.
    pub options: Options,
    /// Preparing a frame waits until fewer than this many are on the GPU. The graphs of one
    /// [display frame](crate::Frame::set_display_frame) count as one. Those recorded into the
    /// engine's command buffers are the engine's to pace. Default 2.
    pub frames_in_flight: usize,
    /// How many plans are kept. With 0, only a frame that is kept is not compiled anew. Default 16.
    pub cached_plans: usize,
    /// The frames after which unused plans, objects and heap bytes are given up. Frames that fail
    /// or are dropped count too. Default 240.
    pub idle_frames: u64,
    /// The most bytes that the heap may have, with the transients that need dedicated memory.
    pub heap_budget: Option<u64>,
    /// The size of the ring that [streamed](crate::Runtime::stream) bytes go through, and so the
    /// most that are on their way at once. It is never less than a row of texels. Default 32 MiB.
    pub staging_bytes: u64,
    /// What a debugger shows.
    pub labels: Labels,
    /// Time each pass on the GPU; see [`Runtime::timings`](crate::Runtime::timings).
    pub timestamps: bool,
    /// Keep [notices](crate::Runtime::notices) of views and addresses coming and going. Turning
    /// this on announces those that exist already.
    pub notices: bool,
    /// Run frames slowly, and check that each pass does to the data what it declared; see
    /// [`Runtime::audit_report`](crate::Runtime::audit_report). Frames then run one at a time and
    /// on one queue, with no aliasing and no merged passes.
    pub audit: bool,
    /// The commands of passes that do not change are kept for later frames, where neighbouring
    /// ones have at least this many draws, dispatches and transfers among them. Each such run costs
    /// the GPU a few microseconds. `None` records every pass in every frame. Default 8.
    pub reuse_threshold: Option<u32>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            options: Options::default(),
            frames_in_flight: 2,
            cached_plans: 16,
            idle_frames: 240,
            heap_budget: None,
            staging_bytes: 32 << 20,
            labels: Labels::default(),
            timestamps: false,
            notices: false,
            audit: false,
            reuse_threshold: Some(8),
        }
    }
}
