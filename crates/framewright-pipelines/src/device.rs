//! The engine's device, as all programs share it, and its life beside the runtime.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Mutex, PoisonError, RwLock, Weak};

use framewright_vulkan::ash::{self, ext, khr, vk};
use framewright_vulkan::{Companion, DeviceDesc, Error, PipelineStore, RuntimeId};

use crate::cache::{Cache, lock};
use crate::objects::{self, Object, Objects};
use crate::pool::Pool;
use crate::sampler::Sampler;

/// The formats of Vulkan 1.0 have the numbers below this.
const CORE_FORMATS: i32 = vk::Format::ASTC_12X12_SRGB_BLOCK.as_raw() + 1;

/// The recordings from one trim of the pools to the next.
const TRIM_INTERVAL: u64 = 256;

/// The optional things that the engine enabled, and that passes may use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Enabled {
    /// `VK_KHR_push_descriptor`. Without it, all sets come from pools.
    pub push_descriptor: bool,
    /// `VK_EXT_mesh_shader`, with task shaders.
    pub mesh_shader: bool,
    /// `multiDrawIndirect`.
    pub multi_draw_indirect: bool,
    /// `drawIndirectCount`, or `VK_KHR_draw_indirect_count`.
    pub draw_indirect_count: bool,
    /// `samplerAnisotropy`. Without it, samplers ignore their anisotropy.
    pub sampler_anisotropy: bool,
}

/// The frame that is being recorded, and those that the GPU has finished.
#[derive(Clone, Copy)]
pub(crate) struct Progress {
    pub recording: u64,
    /// Counts recordings, since one that fails is followed by another with the same number.
    pub attempt: u64,
    pub complete: u64,
}

pub(crate) struct Device {
    pub runtime: RuntimeId,
    pub api: ash::Device,
    pub enabled: Enabled,
    pub has_local_read: bool,
    pub limits: vk::PhysicalDeviceLimits,
    /// The loader, and the most descriptors in a pushed set.
    pub push: Option<(khr::push_descriptor::Device, u32)>,
    pub mesh: Option<MeshShading>,
    pub debug: Option<ext::debug_utils::Device>,
    pub samplers: Cache<(Sampler, vk::Sampler)>,
    pub store: Mutex<Option<PipelineStore>>,
    pub objects: Mutex<Objects>,
    /// Those of all programs, to trim.
    pub pools: Mutex<Vec<Weak<Pool>>>,
    pub built_ahead: AtomicU64,
    pub built_in_frames: AtomicU64,
    instance: ash::Instance,
    physical_device: vk::PhysicalDevice,
    formats: Vec<vk::FormatProperties>,
    /// False once the runtime is destroyed. Whatever calls the device outside a frame holds it.
    is_alive: RwLock<bool>,
    recording: AtomicU64,
    attempt: AtomicU64,
    complete: AtomicU64,
    revision: AtomicU64,
}

pub(crate) struct MeshShading {
    pub api: ext::mesh_shader::Device,
    pub task_groups: GroupLimits,
    pub mesh_groups: GroupLimits,
}

#[derive(Clone, Copy)]
pub(crate) struct GroupLimits {
    pub each: [u32; 3],
    pub total: u64,
}

impl Device {
    /// # Safety
    /// As for [`crate::Pipelines::with_device`].
    pub unsafe fn new(runtime: RuntimeId, desc: &DeviceDesc, enabled: Enabled) -> Self {
        let DeviceDesc { instance, device, physical_device, features, .. } = desc;
        let mut push = vk::PhysicalDevicePushDescriptorPropertiesKHR::default();
        let mut mesh = vk::PhysicalDeviceMeshShaderPropertiesEXT::default();
        let mut properties = vk::PhysicalDeviceProperties2::default();
        if enabled.push_descriptor {
            properties = properties.push_next(&mut push);
        }
        if enabled.mesh_shader {
            properties = properties.push_next(&mut mesh);
        }
        // SAFETY: the handles are valid, and each structure's extension is enabled.
        unsafe { instance.get_physical_device_properties2(*physical_device, &mut properties) };
        let limits = properties.properties.limits;
        // SAFETY: the handles are valid, and the number is that of a format.
        let format = |number| unsafe {
            instance.get_physical_device_format_properties(
                *physical_device,
                vk::Format::from_raw(number),
            )
        };
        Self {
            runtime,
            api: device.clone(),
            enabled,
            has_local_read: features.local_read,
            limits,
            push: enabled.push_descriptor.then(|| {
                (khr::push_descriptor::Device::new(instance, device), push.max_push_descriptors)
            }),
            mesh: enabled.mesh_shader.then(|| MeshShading {
                api: ext::mesh_shader::Device::new(instance, device),
                task_groups: GroupLimits {
                    each: mesh.max_task_work_group_count,
                    total: mesh.max_task_work_group_total_count.into(),
                },
                mesh_groups: GroupLimits {
                    each: mesh.max_mesh_work_group_count,
                    total: mesh.max_mesh_work_group_total_count.into(),
                },
            }),
            debug: features.debug_utils.then(|| ext::debug_utils::Device::new(instance, device)),
            samplers: Cache::default(),
            store: Mutex::default(),
            objects: Mutex::default(),
            pools: Mutex::default(),
            built_ahead: AtomicU64::new(0),
            built_in_frames: AtomicU64::new(0),
            instance: instance.clone(),
            physical_device: *physical_device,
            formats: (0..CORE_FORMATS).map(format).collect(),
            is_alive: RwLock::new(true),
            recording: AtomicU64::new(0),
            attempt: AtomicU64::new(0),
            complete: AtomicU64::new(0),
            revision: AtomicU64::new(0),
        }
    }

    /// Call this only in a frame, or within [`Device::while_alive`].
    #[inline]
    pub fn format_properties(&self, format: vk::Format) -> vk::FormatProperties {
        match self.formats.get(format.as_raw() as usize) {
            Some(known) => *known,
            // SAFETY: the instance is alive, and the runtime or a loader vouches for the format.
            None => unsafe {
                self.instance.get_physical_device_format_properties(self.physical_device, format)
            },
        }
    }

    /// Runs `work`, and keeps the runtime from being destroyed meanwhile. A frame's callbacks
    /// need none of this, since they borrow the runtime.
    pub fn while_alive<T, E: From<Error>>(
        &self,
        work: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let is_alive = self.is_alive.read().unwrap_or_else(PoisonError::into_inner);
        if !*is_alive {
            return Err(Error::Misuse("the runtime has been destroyed").into());
        }
        work()
    }

    /// Gives `owner` the objects that `make` lists, or destroys them if it fails.
    pub fn create<T, E>(
        &self,
        owner: u64,
        make: impl FnOnce(&mut Vec<Object>) -> Result<T, E>,
    ) -> Result<T, E> {
        let mut made = Vec::new();
        let result = make(&mut made);
        if result.is_ok() {
            lock(&self.objects).add(owner, made);
        } else {
            // SAFETY: they have just been made, and nothing else has seen them.
            unsafe { objects::destroy(&self.api, made) };
        }
        result
    }

    /// Has an owner's objects destroyed after the frames that have been recorded so far.
    pub fn retire(&self, owner: u64) {
        let mut objects = lock(&self.objects);
        objects.retire(owner, self.recording.load(Relaxed));
    }

    /// Has one of an owner's descriptor pools destroyed, likewise.
    pub fn retire_pool(&self, owner: u64, pool: vk::DescriptorPool) {
        let mut objects = lock(&self.objects);
        objects.retire_one(owner, Object::Pool(pool), self.recording.load(Relaxed));
    }

    #[cold]
    fn trim_pools(&self) {
        let mut pools = lock(&self.pools);
        pools.retain(|pool| pool.strong_count() > 0);
        for pool in pools.iter().filter_map(Weak::upgrade) {
            pool.trim(self);
        }
    }

    /// Voids all commands that the runtime has kept. A frame that is kept runs a replaced shader
    /// although its scripts stay the same.
    pub fn revise(&self) {
        self.revision.fetch_add(1, Release);
    }

    /// It holds still while a frame is recorded.
    pub fn progress(&self) -> Progress {
        Progress {
            recording: self.recording.load(Relaxed),
            attempt: self.attempt.load(Relaxed),
            complete: self.complete.load(Relaxed),
        }
    }
}

impl Companion for Device {
    fn before_recording(&self, frame: u64, complete: u64) {
        // The lock orders these stores with `retire` on other threads.
        let mut objects = lock(&self.objects);
        self.recording.store(frame, Relaxed);
        let attempt = self.attempt.fetch_add(1, Relaxed) + 1;
        self.complete.store(complete, Relaxed);
        while let Some(unused) = objects.take_unused(complete) {
            // SAFETY: only the runtime calls this, and the frames that used them are complete.
            unsafe { objects::destroy(&self.api, unused) };
        }
        drop(objects);
        if attempt.is_multiple_of(TRIM_INTERVAL) {
            self.trim_pools();
        }
    }

    fn revision(&self) -> u64 {
        self.revision.load(Acquire)
    }

    fn destroy(&self) {
        let mut is_alive = self.is_alive.write().unwrap_or_else(PoisonError::into_inner);
        *is_alive = false;
        *lock(&self.store) = None;
        // SAFETY: only the runtime calls this, once no frame uses them or can come to.
        unsafe { objects::destroy(&self.api, lock(&self.objects).take_all()) };
    }
}
