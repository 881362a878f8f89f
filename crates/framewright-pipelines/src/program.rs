//! Programs, and the versions that replacing their shaders makes.

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use framewright_vulkan::ash::vk;
use framewright_vulkan::{PipelineRequest, PipelineStore, RenderingLayout};

use crate::cache::{Cache, lock};
use crate::desc::{ProgramDesc, VertexBuffer};
use crate::device::Device;
use crate::error::{Checked, ProgramError, require};
use crate::interface::{Interface, Varying};
use crate::layout;
use crate::pipeline::Pipeline;
use crate::spirv::{self, PixelRead, Stage};
use crate::vertices;

/// Shaders with their fixed state, from [`Pipelines::load`](crate::Pipelines::load).
///
/// Its clones are the same program. It may be dropped at any time: its pipelines are destroyed
/// once the GPU is done with them, or with the runtime.
#[derive(Clone)]
pub struct Program {
    pub(crate) shared: Arc<Shared>,
    /// With the current version. It is not in `shared`, which it holds.
    lease: Arc<Mutex<Arc<Lease>>>,
}

/// A program with the version for which a pass declares its uses. The two are held as one, since
/// each count of references that a pass changes costs as much as a binding does.
pub(crate) struct Lease {
    pub shared: Arc<Shared>,
    pub version: Arc<Version>,
}

pub(crate) struct Shared {
    pub name: String,
    /// The interface as it was loaded, which the engine's code was written for.
    original: Interface,
    /// For each slot, whether a pass has bound it while the shaders did not use it.
    pub bound_unused: Vec<AtomicBool>,
    /// That of the current version, to compare without the lock.
    pub generation: AtomicU64,
    current: Mutex<Arc<Version>>,
}

/// A program's shaders until they are replaced. Passes keep it alive.
pub(crate) struct Version {
    /// No other version of any program has the same.
    pub generation: u64,
    pub name: String,
    pub device: Arc<Device>,
    pub desc: ProgramDesc,
    pub stages: Vec<Stage>,
    pub interface: Interface,
    /// As [`Interface::pixel_reads`] gives them.
    pub pixel_reads: Vec<usize>,
    pipelines: Cache<Pipeline>,
}

impl Program {
    pub(crate) fn load(
        device: &Arc<Device>,
        name: &str,
        shaders: &[&[u8]],
        desc: &ProgramDesc,
    ) -> Result<Self, ProgramError> {
        device.while_alive(|| {
            let version = Version::new(device, name, shaders, desc, Ok);
            let version = version.map_err(|why| ProgramError::invalid(name, why))?;
            version.warm()?;
            let version = Arc::new(version);
            let shared = Arc::new(Shared {
                name: name.into(),
                original: version.interface.clone(),
                bound_unused: version.interface.slots.iter().map(|_| false.into()).collect(),
                generation: version.generation.into(),
                current: Mutex::new(version.clone()),
            });
            let lease = Arc::new(Lease { shared: shared.clone(), version });
            Ok(Self { shared, lease: Arc::new(Mutex::new(lease)) })
        })
    }

    #[inline]
    pub(crate) fn lease(&self) -> Arc<Lease> {
        lock(&self.lease).clone()
    }

    /// Its name, which its passes, its errors and the pipeline store go by.
    #[inline]
    pub fn name(&self) -> &str {
        &self.shared.name
    }

    /// Puts other shaders in place of all the program's, and builds every pipeline that it had.
    /// Any thread may do so, while frames are in flight.
    ///
    /// Passes that are declared from now on run the new shaders. So do those of a frame that is
    /// kept, unless the new shaders touch something in a way that the pass did not declare.
    ///
    /// # Errors
    /// If the shaders can't be loaded, or don't fit the passes that were written for the program:
    /// they need a new binding, a new set or other push constants, change a binding's type, stop
    /// writing a binding, or have other outputs. The program is then as it was.
    ///
    /// # Safety
    /// As for [`Pipelines::load`](crate::Pipelines::load).
    pub unsafe fn replace(&self, shaders: &[&[u8]]) -> Result<(), ProgramError> {
        let Shared { name, original, bound_unused, generation, current } = &*self.shared;
        let old = self.shared.current();
        let new = old.device.while_alive(|| {
            let is_bound = |slot: usize| bound_unused[slot].load(Relaxed);
            let fit = |interface: Interface| interface.fitted_to(original, is_bound);
            let new = Version::new(&old.device, name, shaders, &old.desc, fit);
            let new = new.map_err(|why| ProgramError::invalid(name, why))?;
            if new.desc.vertex_buffers.len() != old.desc.vertex_buffers.len() {
                let why = "the replacement has vertex inputs, for which no pass binds a buffer";
                return Err(ProgramError::invalid(name, why.into()));
            }
            for pipeline in old.pipelines.iter() {
                new.pipeline_counted(pipeline.rendering.as_ref(), &old.device.built_ahead)?;
            }
            Ok::<_, ProgramError>(new)
        })?;
        let new = Arc::new(new);
        let mut lease = lock(&self.lease);
        generation.store(new.generation, Relaxed);
        let replaced = std::mem::replace(&mut *lock(current), new.clone());
        *lease = Arc::new(Lease { shared: self.shared.clone(), version: new });
        // A frame that sees the new revision must see the new version, and one that does not must
        // have begun before the old version's objects are retired.
        old.device.revise();
        drop(replaced);
        Ok(())
    }

    /// Builds the pipeline for some attachments now, so that no frame has to. Any thread may do so.
    ///
    /// # Errors
    /// If it is a compute program, or does not fit the attachments.
    ///
    /// # Safety
    /// The device can render to such attachments, as it can to any that a pass has had.
    pub unsafe fn warm(&self, rendering: &RenderingLayout) -> Result<(), ProgramError> {
        let version = self.shared.current();
        if version.interface.is_compute() {
            return Err(ProgramError::invalid(self.name(), "it does not draw".into()));
        }
        let device = &version.device;
        device.while_alive(|| version.pipeline_counted(Some(rendering), &device.built_ahead))?;
        Ok(())
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Program").field(&self.name()).finish()
    }
}

impl Shared {
    pub fn current(&self) -> Arc<Version> {
        lock(&self.current).clone()
    }
}

impl Version {
    fn new(
        device: &Arc<Device>,
        name: &str,
        shaders: &[&[u8]],
        desc: &ProgramDesc,
        fit: impl FnOnce(Interface) -> Checked<Interface>,
    ) -> Checked<Self> {
        static GENERATIONS: AtomicU64 = AtomicU64::new(1);
        let stages = spirv::reflect(shaders, desc)?;
        let interface = fit(Interface::of(&stages, desc)?)?;
        let mut desc = desc.clone();
        if desc.vertex_buffers.is_empty() && !interface.attributes.is_empty() {
            desc.vertex_buffers.push(VertexBuffer::packed(&interface.attributes)?);
        }
        let version = Self {
            generation: GENERATIONS.fetch_add(1, Relaxed),
            name: name.into(),
            device: device.clone(),
            pixel_reads: interface.pixel_reads(),
            desc,
            stages,
            interface,
            pipelines: Cache::default(),
        };
        version.check()?;
        Ok(version)
    }

    /// Finds what would make every pipeline fail, whatever its attachments.
    fn check(&self) -> Checked {
        let Self { device, interface, .. } = self;
        let limits = &device.limits;
        require!(
            device.mesh.is_some() || !interface.stages.contains(vk::ShaderStageFlags::MESH_EXT),
            "it has a mesh shader, which needs `Enabled::mesh_shader`"
        );
        let (bytes, most) = (interface.constants.bytes, limits.max_push_constants_size as usize);
        require!(
            bytes <= most,
            "it has {bytes} bytes of push constants and the device has {most}; use a uniform buffer"
        );
        let (sets, most) = (self.set_count(), limits.max_bound_descriptor_sets);
        require!(sets <= most, "it needs {sets} descriptor sets, and the device has {most}");
        if interface.is_compute() {
            let (size, most) = (interface.group_size, limits.max_compute_work_group_size);
            let total = limits.max_compute_work_group_invocations;
            require!(
                (0..3).all(|axis| (1..=most[axis]).contains(&size[axis]))
                    && size.map(u128::from).iter().product::<u128>() <= total.into(),
                "its workgroup is {size:?}, and the device allows {most:?} with {total} in all"
            );
        }
        layout::check_limits(interface, limits)?;
        for &Varying { location, .. } in &interface.colors {
            let needs_alpha = self.desc.blend_of(location).needs_alpha()
                || (location == 0 && self.desc.alpha_to_coverage);
            let channels = interface.channels_of(location);
            require!(
                !needs_alpha
                    || channels.is_empty()
                    || channels.contains(vk::ColorComponentFlags::A),
                "output {location} has no alpha to blend or cover by; give it four components"
            );
        }
        vertices::check(device, &self.desc.vertex_buffers, &interface.attributes)?;

        // The rewrite would otherwise first be tried on a device or a plan that does not merge.
        let fragment =
            self.stages.iter().find(|found| found.stage == vk::ShaderStageFlags::FRAGMENT);
        if let Some(fragment) = fragment.filter(|_| !self.pixel_reads.is_empty()) {
            let sampled =
                |&slot: &usize| PixelRead { place: interface.slots[slot].place, index: None };
            let reads: Vec<_> = self.pixel_reads.iter().map(sampled).collect();
            spirv::adapt_pixel_reads(&fragment.code, &reads)?;
        }
        Ok(())
    }

    #[inline]
    pub fn bind_point(&self) -> vk::PipelineBindPoint {
        if self.interface.is_compute() {
            vk::PipelineBindPoint::COMPUTE
        } else {
            vk::PipelineBindPoint::GRAPHICS
        }
    }

    /// The number of sets in its layouts.
    pub fn set_count(&self) -> u32 {
        let own = self.interface.slots.iter().filter(|slot| slot.is_used());
        let engines = self.desc.engine_sets.iter().map(|set| set.0);
        let last = own.map(|slot| slot.place.set).chain(engines).max();
        last.map_or(0, |last| last.saturating_add(1))
    }

    /// Builds a compute program's pipeline, or those that the store lists under this name.
    fn warm(&self) -> Result<(), ProgramError> {
        let device = &self.device;
        if self.interface.is_compute() {
            return self.pipeline_counted(None, &device.built_ahead).map(drop);
        }
        let mut scopes = Vec::new();
        if let Some(store) = &*lock(&device.store) {
            let listed = store.pipelines().iter().filter(|request| request.name == self.name);
            scopes.extend(listed.filter_map(|request| request.rendering.clone()));
        }
        // The list may be from a run with other features, or with other shaders under this name.
        for scope in scopes.iter().filter(|scope| device.has_local_read || !scope.remapped) {
            if let Err(error @ ProgramError::Runtime(_)) =
                self.pipeline_counted(Some(scope), &device.built_ahead)
            {
                return Err(error);
            }
        }
        Ok(())
    }

    /// The pipeline for a pass that is being recorded.
    #[inline]
    pub fn pipeline(&self, rendering: Option<&RenderingLayout>) -> Result<&Pipeline, ProgramError> {
        self.pipeline_counted(rendering, &self.device.built_in_frames)
    }

    /// Adds to `counter` if the pipeline has to be built.
    #[inline]
    fn pipeline_counted(
        &self,
        rendering: Option<&RenderingLayout>,
        counter: &AtomicU64,
    ) -> Result<&Pipeline, ProgramError> {
        let is_wanted = |pipeline: &Pipeline| pipeline.rendering.as_ref() == rendering;
        self.pipelines.find_or_add(is_wanted, || {
            let device = &self.device;
            let cache = lock(&device.store).as_ref().map(PipelineStore::cache).unwrap_or_default();
            let built = device
                .create(self.generation, |made| Pipeline::build(self, rendering, cache, made))?;
            if let Some(store) = &mut *lock(&device.store) {
                let name = self.name.clone();
                store.note(&PipelineRequest { name, rendering: rendering.cloned() });
            }
            counter.fetch_add(1, Relaxed);
            Ok(built)
        })
    }
}

impl Drop for Version {
    fn drop(&mut self) {
        self.device.retire(self.generation);
    }
}
