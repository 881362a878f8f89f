//! Creating and destroying a runtime.

use std::collections::HashSet;

use framewright_vulkan::allocator::MemorySource;
use framewright_vulkan::{DeviceDesc, DeviceQueue, Features, PipelineStore, Runtime, ash};

use crate::arguments::{Flags, growable, output, read, required};
use crate::memory::{FwAllocator, memory_source};
use crate::persistent::Lasting;
use crate::result::{Failure, FwResult, Result, guard};
use crate::settings::{self, FwSettings};
use crate::submit::Recordings;
use crate::table::{Named, Table};
use crate::vulkan::*;

/// Runs frames on your device. It starts no thread and takes no lock.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct FwRuntime {
    id: u64,
}

/// The optional things that you enabled on the device.
pub type FwFeatures = u32;
/// `VK_EXT_debug_utils`, for object names and labels.
pub const FW_FEATURE_DEBUG_UTILS: FwFeatures = 1 << 0;
/// `VK_KHR_swapchain`, with `VK_KHR_surface`.
pub const FW_FEATURE_SWAPCHAIN: FwFeatures = 1 << 1;
/// `bufferDeviceAddress`, on the device and in the allocator.
pub const FW_FEATURE_BUFFER_DEVICE_ADDRESS: FwFeatures = 1 << 2;
/// `hostQueryReset`, for timestamps.
pub const FW_FEATURE_HOST_QUERY_RESET: FwFeatures = 1 << 3;
/// `VK_KHR_calibrated_timestamps` or its `EXT` form.
pub const FW_FEATURE_CALIBRATED_TIMESTAMPS: FwFeatures = 1 << 4;
/// `VK_KHR_acceleration_structure`.
pub const FW_FEATURE_ACCELERATION_STRUCTURE: FwFeatures = 1 << 5;
/// `VK_KHR_dynamic_rendering_local_read`.
pub const FW_FEATURE_LOCAL_READ: FwFeatures = 1 << 6;
/// `VK_KHR_unified_image_layouts`.
pub const FW_FEATURE_UNIFIED_IMAGE_LAYOUTS: FwFeatures = 1 << 7;
/// `VK_EXT_conditional_rendering`.
pub const FW_FEATURE_CONDITIONAL_RENDERING: FwFeatures = 1 << 8;

/// One of your queues. No other thread may use it during a call that submits or presents.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct FwDeviceQueue {
    /// The queue.
    pub handle: VkQueue,
    /// Its family's index.
    pub family: u32,
}

/// Your device, which stays yours and outlives the runtime. It has `synchronization2`,
/// `dynamicRendering` and `timelineSemaphore` enabled.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FwRuntimeDesc {
    /// `sizeof(FwRuntimeDesc)`.
    pub struct_size: u32,
    /// What else is enabled.
    pub features: FwFeatures,
    /// All Vulkan functions are loaded through this: the loader's, or volk's.
    pub get_instance_proc_addr: PFN_vkGetInstanceProcAddr,
    /// The instance.
    pub instance: VkInstance,
    /// The physical device.
    pub physical_device: VkPhysicalDevice,
    /// The device.
    pub device: VkDevice,
    /// A queue that can do graphics and compute. It also presents.
    pub graphics: FwDeviceQueue,
    /// Another queue for async compute, or a null one.
    pub compute: FwDeviceQueue,
    /// Another queue for async transfers, or a null one.
    pub transfer: FwDeviceQueue,
    /// What the device was created with, so that a frame which calls for more is refused. If it is
    /// null, your word is taken.
    pub created_with: *const VkDeviceCreateInfo<'static>,
    /// If it is null, each request is a `vkAllocateMemory` of its own.
    pub allocator: *const FwAllocator,
    /// If it is null, all are the defaults.
    pub settings: *const FwSettings,
}

growable!(FwRuntimeDesc);

/// A runtime, with what a Rust engine would keep beside it.
pub(crate) struct Engine {
    pub runtime: Runtime,
    pub memory: Box<dyn MemorySource>,
    /// By role. Work for a queue that the device lacks runs on the first.
    pub queues: [VkQueue; 3],
    pub recordings: Recordings,
    /// The persistent resources that have not been released.
    pub lasting: HashSet<Lasting>,
    pub store: Option<PipelineStore>,
}

impl Named for Engine {
    const NOUN: &str = "runtime";
}

static RUNTIMES: Table<Engine> = Table::new();

impl FwRuntime {
    #[inline(always)]
    pub(crate) fn with<T>(self, body: impl FnOnce(&mut Engine) -> Result<T>) -> Result<T> {
        RUNTIMES.with(self.id, body)
    }

    /// Runs the body of a C function on the runtime.
    #[inline(always)]
    pub(crate) fn call(self, body: impl FnOnce(&mut Engine) -> Result<()>) -> FwResult {
        guard(|| self.with(body))
    }

    /// Runs the body of a C function that has one output.
    #[inline(always)]
    pub(crate) fn give<T: Default>(
        self,
        out: Option<&mut T>,
        body: impl FnOnce(&mut Engine) -> Result<T>,
    ) -> FwResult {
        guard(|| {
            let out = output(out)?;
            *out = self.with(body)?;
            Ok(())
        })
    }
}

impl FwDeviceQueue {
    fn get(self) -> Option<DeviceQueue> {
        let Self { handle, family } = self;
        (handle != VkQueue::null()).then_some(DeviceQueue { handle, family })
    }
}

fn features(bits: FwFeatures) -> Result<Features> {
    let flags = Flags::new(bits, FW_FEATURE_CONDITIONAL_RENDERING, "FwFeatures")?;
    Ok(Features {
        debug_utils: flags.has(FW_FEATURE_DEBUG_UTILS),
        swapchain: flags.has(FW_FEATURE_SWAPCHAIN),
        buffer_device_address: flags.has(FW_FEATURE_BUFFER_DEVICE_ADDRESS),
        host_query_reset: flags.has(FW_FEATURE_HOST_QUERY_RESET),
        calibrated_timestamps: flags.has(FW_FEATURE_CALIBRATED_TIMESTAMPS),
        acceleration_structure: flags.has(FW_FEATURE_ACCELERATION_STRUCTURE),
        local_read: flags.has(FW_FEATURE_LOCAL_READ),
        unified_image_layouts: flags.has(FW_FEATURE_UNIFIED_IMAGE_LAYOUTS),
        conditional_rendering: flags.has(FW_FEATURE_CONDITIONAL_RENDERING),
    })
}

/// A Vulkan object that must not be null.
pub(crate) fn object<T: Default + PartialEq>(handle: T, what: &str) -> Result<T> {
    required((handle != T::default()).then_some(handle), what)
}

/// # Safety
/// The header's rules hold for `desc`.
unsafe fn load_device(desc: &FwRuntimeDesc) -> Result<DeviceDesc> {
    let get_instance_proc_addr = required(desc.get_instance_proc_addr, "get_instance_proc_addr")?;
    let (instance, device) = (object(desc.instance, "instance")?, object(desc.device, "device")?);
    // ash would put a function that aborts in the place of a missing one.
    // SAFETY: the caller vouches for the function and the instance.
    if unsafe { get_instance_proc_addr(instance, c"vkGetDeviceProcAddr".as_ptr()) }.is_none() {
        return Err(Failure::argument("get_instance_proc_addr finds no vkGetDeviceProcAddr"));
    }
    // SAFETY: the caller vouches for the function and the handles.
    let (entry, instance, device) = unsafe {
        let entry = ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr });
        let instance = ash::Instance::load(entry.static_fn(), instance);
        let device = ash::Device::load(instance.fp_v1_0(), device);
        (entry, instance, device)
    };
    Ok(DeviceDesc {
        entry,
        instance,
        physical_device: object(desc.physical_device, "physical_device")?,
        device,
        graphics: required(desc.graphics.get(), "the graphics queue")?,
        compute: desc.compute.get(),
        transfer: desc.transfer.get(),
        features: features(desc.features)?,
    })
}

impl Engine {
    /// # Safety
    /// The header's rules hold for `desc`.
    unsafe fn new(desc: *const FwRuntimeDesc) -> Result<Self> {
        // SAFETY: the header asks all that these calls do.
        unsafe {
            let desc = read(desc)?;
            let (device, settings) = (load_device(&desc)?, settings::settings(desc.settings)?);
            let memory = memory_source(desc.allocator, &device)?;
            let runtime = match desc.created_with.as_ref() {
                Some(created_with) => Runtime::with_create_info(&device, created_with, settings),
                None => Runtime::new(&device, settings),
            }?;
            let queues = [None, device.compute, device.transfer];
            Ok(Self {
                runtime,
                memory,
                queues: queues.map(|queue| queue.unwrap_or(device.graphics).handle),
                recordings: Recordings::default(),
                lasting: HashSet::new(),
                store: None,
            })
        }
    }
}

/// Makes a runtime.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fw_create_runtime(
    desc: *const FwRuntimeDesc,
    runtime: Option<&mut FwRuntime>,
) -> FwResult {
    guard(|| {
        let runtime = output(runtime)?;
        // SAFETY: the header's rules.
        runtime.id = RUNTIMES.add(|_| Ok(Box::new(unsafe { Engine::new(desc) }?)))?;
        Ok(())
    })
}

/// Waits for the queues to be idle, and destroys the runtime with all that it made. Its frames can
/// still be destroyed. If waiting fails, nothing is destroyed.
#[unsafe(no_mangle)]
pub extern "C" fn fw_destroy_runtime(runtime: FwRuntime) -> FwResult {
    guard(|| {
        runtime.with(|engine| Ok(engine.runtime.destroy(&mut engine.memory)?))?;
        RUNTIMES.remove(runtime.id).map(drop)
    })
}

/// Replaces all settings, from the next frame on. Null stands for the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fw_set_settings(
    runtime: FwRuntime,
    settings: *const FwSettings,
) -> FwResult {
    runtime.call(|engine| {
        // SAFETY: the header's rules.
        engine.runtime.settings = unsafe { settings::settings(settings) }?;
        Ok(())
    })
}

/// Allocates the heap now, and keeps it at least this large. Zero lets it shrink again.
#[unsafe(no_mangle)]
pub extern "C" fn fw_reserve_heap(runtime: FwRuntime, bytes: u64) -> FwResult {
    runtime.call(|engine| Ok(engine.runtime.reserve_heap(&mut engine.memory, bytes)?))
}
