//! Where programs come from.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use framewright_vulkan::{DeviceDesc, Error, PipelineStore, Result, Runtime, StoreOrigin};

use crate::cache::lock;
use crate::desc::ProgramDesc;
use crate::device::{Device, Enabled};
use crate::error::ProgramError;
use crate::program::Program;

/// Loads programs for one runtime. Its clones are the same, and any thread may use one.
///
/// It needs no destroying, and its programs work on without it.
#[derive(Clone)]
pub struct Pipelines(Arc<Device>);

/// Running totals, and the present size of things.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PipelineCounters {
    /// Pipelines built by loading, replacing or warming a program.
    pub built_ahead: u64,
    /// Pipelines that a frame had to wait for.
    pub built_in_frames: u64,
    /// Pipelines, layouts, descriptor pools and samplers that exist now.
    pub live_objects: usize,
}

impl Pipelines {
    /// For the runtime of a context, with all that its device has.
    ///
    /// # Errors
    /// If the runtime has been destroyed, or is not the context's own.
    #[cfg(feature = "bootstrap")]
    pub fn new(context: &mut framewright_vulkan::bootstrap::Context) -> Result<Self> {
        use framewright_vulkan::ash::vk;
        let desc = context.desc().clone();
        if context.runtime.device().handle() != desc.device.handle() {
            return Err(Error::Misuse("the context holds the runtime of another"));
        }
        // SAFETY: the context's handles are valid.
        let features = unsafe { desc.instance.get_physical_device_features(desc.physical_device) };
        let enabled = Enabled {
            push_descriptor: context.capabilities().push_descriptor,
            mesh_shader: context.capabilities().mesh_shader,
            multi_draw_indirect: features.multi_draw_indirect == vk::TRUE,
            sampler_anisotropy: features.sampler_anisotropy == vk::TRUE,
            draw_indirect_count: context.capabilities().draw_indirect_count,
        };
        // SAFETY: a context enables each of those features that its device has.
        unsafe { Self::with_device(&mut context.runtime, &desc, enabled) }
    }

    /// For a runtime on the engine's own device.
    ///
    /// # Errors
    /// If the runtime has been destroyed.
    ///
    /// # Safety
    /// `desc` is what the runtime was made with, and the device has all of `enabled`. It also has
    /// `independentBlend`, unless no rendering scope has several colour attachments. If the runtime
    /// is dropped without [`Runtime::destroy`], the device outlives this and its programs.
    pub unsafe fn with_device(
        runtime: &mut Runtime,
        desc: &DeviceDesc,
        enabled: Enabled,
    ) -> Result<Self> {
        // The runtime's device has its extensions' commands under their core names.
        let desc = DeviceDesc { device: runtime.device().clone(), ..desc.clone() };
        // SAFETY: the caller's contract is the same, and `attach` says that the runtime is alive.
        runtime.attach(|id| Arc::new(unsafe { Device::new(id, &desc, enabled) })).map(Self)
    }

    /// Loads a program from SPIR-V modules: a compute shader, or the stages that draw. A compute
    /// pipeline is built now. One that draws is built when a pass first needs it, or now if the
    /// [store](Self::open_store) lists it.
    ///
    /// # Errors
    /// If the code is not SPIR-V, the stages don't fit each other, or they need more than the
    /// device's limits allow or than a pass can bind.
    ///
    /// # Safety
    /// The code is valid for Vulkan, and needs only features that the device has enabled. With
    /// whatever passes give it, it ends, has no data race, and stays within its arrays, buffers and
    /// images. The indices and the indirect commands that it is run with are within bounds too.
    pub unsafe fn load(&self, name: &str, shaders: &[&[u8]]) -> Result<Program, ProgramError> {
        // SAFETY: the default state needs no feature.
        unsafe { self.load_with(name, shaders, &ProgramDesc::default()) }
    }

    /// As [`Pipelines::load`], with entry points, specialization or fixed state.
    ///
    /// # Errors
    /// Likewise, or if `desc` does not fit the shaders.
    ///
    /// # Safety
    /// Likewise. Also, the state is valid with the features that are enabled, and the engine's set
    /// layouts match the shaders and outlive the program and its passes.
    pub unsafe fn load_with(
        &self,
        name: &str,
        shaders: &[&[u8]],
        desc: &ProgramDesc,
    ) -> Result<Program, ProgramError> {
        Program::load(&self.0, name, shaders, desc)
    }

    /// Opens a [`PipelineStore`]. From now on, loading a program builds the pipelines that earlier
    /// runs needed under its name, and all pipelines go through the driver's cache in the file.
    ///
    /// # Errors
    /// If the file can't be read, a store is open already, or this is for another runtime.
    pub fn open_store(&self, runtime: &Runtime, path: impl Into<PathBuf>) -> Result<StoreOrigin> {
        if runtime.id() != self.0.runtime {
            return Err(Error::Misuse("these pipelines are for another runtime"));
        }
        match &mut *lock(&self.0.store) {
            // Another thread may be building with its cache.
            Some(_) => Err(Error::Misuse("a pipeline store is open already")),
            none => Ok(none.insert(PipelineStore::open(runtime, path)?).origin()),
        }
    }

    /// Writes the store's file.
    ///
    /// # Errors
    /// If no store is open, or the file can't be written.
    pub fn save_store(&self) -> Result<()> {
        self.0.while_alive(|| match &*lock(&self.0.store) {
            Some(store) => store.save(),
            None => Err(Error::Misuse("no pipeline store is open; call `open_store` first")),
        })
    }

    /// Running totals, and the present size of things.
    pub fn counters(&self) -> PipelineCounters {
        PipelineCounters {
            built_ahead: self.0.built_ahead.load(Relaxed),
            built_in_frames: self.0.built_in_frames.load(Relaxed),
            live_objects: lock(&self.0.objects).len(),
        }
    }
}
