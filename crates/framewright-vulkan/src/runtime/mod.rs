//! The runtime: making it, starting frames, waiting for them, and ending it.

mod bind;
mod companions;
mod complete;
mod histories;
mod identities;
mod instruments;
mod persistent;
mod prepare;
mod prepared;
mod presenting;
mod recording;
mod uploads;

use std::sync::Arc;
use std::time::Duration;

use ash::vk;
use framewright_core::{Extent, Graph, Problem};

pub use companions::Companion;
use companions::Companions;
use identities::Identities;
pub use instruments::Counters;
pub use prepared::Prepared;
pub use recording::Recording;

use crate::allocator::{AsMemorySource, MemorySource};
use crate::bound::PlanCache;
use crate::config::{DeviceDesc, Labels, Settings};
use crate::declaration::Window;
use crate::desc::ImageDesc;
use crate::error::{Called, Error, Result};
use crate::execute::Executions;
use crate::frame::{Frame, Recycler};
use crate::gpu::Gpu;
use crate::idle::Tick;
use crate::memory::{Heap, Objects, Persistents, Progress, Spares};
use crate::pipeline::PipelineRequest;
use crate::planner::{CompiledPlan, PlanRequest, Planner};
use crate::record::PassHook;
use crate::support::Support;
use crate::swapchain::Swapchains;
use crate::ticket::Ticket;
use crate::unique::unique;

/// Runs frames on the engine's device. It starts no thread and takes no lock, and it submits and
/// waits only where a method says so.
///
/// End it with [`Runtime::destroy`]. Dropping it leaks its Vulkan objects, since the GPU may still
/// be using them.
pub struct Runtime {
    /// How it works.
    pub settings: Settings,
    id: u64,
    gpu: Arc<Gpu>,
    /// Shared with all that calls the device by itself: plan requests and pipeline stores.
    pub(crate) loan: Arc<()>,
    planner: Planner,
    plans: PlanCache,
    pub(crate) objects: Objects,
    heap: Heap,
    persistents: Persistents,
    spares: Spares,
    swapchains: Swapchains,
    executions: Executions,
    counters: Counters,
    hook: Option<PassHook>,
    companions: Companions,
    warm: std::collections::HashSet<PipelineRequest>,
    next_eviction: Tick,
    /// The plan after whose resources the transients are named.
    named_for: Option<u64>,
    identities: Identities,
    recycler: Recycler,
    destroyed: bool,
}

impl Runtime {
    /// Makes a runtime.
    ///
    /// # Errors
    /// If the device is older than Vulkan 1.3, a queue can't do its work, or a Vulkan call fails.
    ///
    /// # Safety
    /// All that `desc` holds is valid and as described, and stays so until [`Runtime::destroy`] and
    /// for as long as any [`PlanRequest`] or [`PipelineStore`](crate::PipelineStore) lives.
    /// The device has `synchronization2`, `dynamicRendering` and `timelineSemaphore` enabled. No
    /// other thread uses the queues during a call that submits or presents. Every call is given
    /// the same allocator, which is of this device and outlives [`Runtime::destroy`].
    ///
    /// Vulkan does not tell what a device has enabled, so the runtime refuses only what the
    /// physical device lacks. Each extension and feature that a frame calls for is enabled: those
    /// of its stages, accesses, layouts, formats, usages, create flags and filters, and
    /// `multiview`, `imageCubeArray`, `shaderStorageImageMultisample` and `rayQuery`.
    /// [`Runtime::with_create_info`] checks this in the caller's place.
    ///
    /// A resource that a frame leaves [`owned_by`](crate::State::owned_by) another family is
    /// acquired by that, and released before a frame uses it again. Depth that is copied from a
    /// buffer is from 0 to 1.
    pub unsafe fn new(desc: &DeviceDesc, settings: Settings) -> Result<Self> {
        // SAFETY: the caller's contract is the same.
        unsafe {
            Self::with_support(
                desc,
                Support::offered_by(&desc.instance, desc.physical_device)?,
                settings,
            )
        }
    }

    /// Makes a runtime that refuses frames which call for an extension or a feature that
    /// `created_with` does not enable.
    ///
    /// # Errors
    /// As for [`Runtime::new`].
    ///
    /// # Safety
    /// As for [`Runtime::new`], apart from what frames call for. The device was created with
    /// `created_with`, and all that this points to is still valid.
    pub unsafe fn with_create_info(
        desc: &DeviceDesc,
        created_with: &vk::DeviceCreateInfo,
        settings: Settings,
    ) -> Result<Self> {
        // SAFETY: the caller's contract is the same.
        unsafe { Self::with_support(desc, Support::enabled_by(created_with), settings) }
    }

    /// # Safety
    /// As for [`Runtime::new`].
    pub(crate) unsafe fn with_support(
        desc: &DeviceDesc,
        support: Support,
        settings: Settings,
    ) -> Result<Self> {
        // SAFETY: the caller's contract is the same.
        let gpu = Arc::new(unsafe { Gpu::new(desc, support) }?);
        Ok(Self {
            settings,
            id: unique(),
            loan: Arc::new(()),
            executions: Executions::new(gpu.clone())?,
            planner: Planner::new(gpu.clone()),
            objects: Objects::new(gpu.clone()),
            heap: Heap::new(gpu.clone()),
            gpu,
            plans: PlanCache::default(),
            persistents: Persistents::default(),
            spares: Spares::default(),
            swapchains: Swapchains::default(),
            counters: Counters::default(),
            hook: None,
            companions: Companions::default(),
            warm: Default::default(),
            next_eviction: Tick::default(),
            named_for: None,
            identities: Identities::default(),
            recycler: Recycler::new(),
            destroyed: false,
        })
    }

    /// Acts on what has changed in the settings, and checks that the runtime can work with them.
    #[inline]
    fn apply_settings(&mut self) -> Result<()> {
        self.objects.keep_notices(self.settings.notices);
        if self.settings.timestamps && !self.gpu.features.host_query_reset {
            return Err(Error::Misuse("timestamps need `Features::host_query_reset`"));
        }
        self.gpu().map(drop)
    }

    /// The device, which need not outlive [`Runtime::destroy`].
    #[inline]
    pub(crate) fn gpu(&self) -> Result<&Arc<Gpu>> {
        if self.destroyed {
            Err(Error::Misuse("the runtime has been destroyed"))
        } else {
            Ok(&self.gpu)
        }
    }

    #[inline]
    fn source<'s, Via>(
        &self,
        allocator: &'s mut (impl AsMemorySource<Via> + ?Sized),
    ) -> Result<&'s mut dyn MemorySource> {
        let source = allocator.as_memory_source();
        self.objects.supply.check(source)?;
        Ok(source)
    }

    /// The labels that are wanted, if the device can show any.
    #[inline]
    fn labels(&self) -> Labels {
        if self.gpu.features.debug_utils { self.settings.labels } else { Labels::Off }
    }

    /// Starts declaring a frame, in the memory of an earlier one.
    #[inline]
    pub fn frame<'a, C, E>(&self) -> Frame<'a, C, E> {
        let mut frame = Frame::new(&self.recycler);
        for chain in &self.swapchains.chains {
            let (extent, format) = (chain.resource.extent, chain.resource.format);
            frame.declaration.windows.push(Window { id: chain.id, extent, format });
        }
        frame
    }

    /// Starts a frame from a graph that is already declared, such as a frame file's. Its imports
    /// need [objects](Frame::rebind_image), and its passes [callbacks](Frame::set_callback).
    ///
    /// A pass that leaves an image in another layout than it finds it in makes the frame fail.
    /// Such a graph needs [`Runtime::frame_from_foreign`].
    pub fn frame_from<'a, C, E>(&self, mut graph: Graph) -> Frame<'a, C, E> {
        if let Some(index) = graph.uses().iter().position(|declared| graph.changes_layout(declared))
        {
            let why = "the pass changes its layout, which someone must vouch for; use `frame_from_foreign`";
            graph.misused(
                Some(graph.pass_of_use(index)),
                Some(graph.uses()[index].resource),
                Problem::BadState { why },
            );
        }
        // SAFETY: a frame with such a pass never runs.
        unsafe { self.frame_from_foreign(graph) }
    }

    /// As [`Runtime::frame_from`], for a graph whose foreign passes change layouts.
    ///
    /// # Safety
    /// Each such pass does what [`raw_between`](crate::PassBuilder::raw_between) asks.
    pub unsafe fn frame_from_foreign<'a, C, E>(&self, graph: Graph) -> Frame<'a, C, E> {
        let mut frame = self.frame();
        frame.declaration.graph = graph;
        frame
    }

    /// Prepares, records, submits and presents a frame: short for [`Runtime::prepare`] and
    /// [`Prepared::submit`].
    ///
    /// # Errors
    /// As for those two.
    pub fn submit<C, E: From<Error>, Via>(
        &mut self,
        frame: &mut Frame<'_, C, E>,
        allocator: &mut (impl AsMemorySource<Via> + ?Sized),
        context: &mut C,
    ) -> Result<Ticket, E> {
        self.prepare(frame, allocator)?.submit(context)
    }

    /// Whether a frame, and all before it, are complete on the GPU. It never blocks.
    ///
    /// # Errors
    /// If the ticket is another runtime's, or the device is lost.
    pub fn is_complete(&mut self, ticket: Ticket) -> Result<bool> {
        let serial = self.serial_of(ticket)?;
        self.executions.send_committed(&mut self.swapchains)?;
        self.executions.poll(&mut self.swapchains)?;
        Ok(serial <= self.executions.completed.all)
    }

    /// Waits until a frame and all before it are complete, and says whether that was within
    /// `timeout`.
    ///
    /// # Errors
    /// If one of them has not been committed, or is the engine's to [report](Runtime::finished);
    /// if the ticket is another runtime's; or if the device is lost.
    pub fn wait(&mut self, ticket: Ticket, timeout: Duration) -> Result<bool> {
        let serial = self.serial_of(ticket)?;
        self.executions.send_committed(&mut self.swapchains)?;
        self.executions.wait(serial, timeout, &mut self.swapchains)
    }

    fn ticket(&self, serial: u64) -> Ticket {
        Ticket { runtime: self.id, serial }
    }

    fn serial_of(&self, ticket: Ticket) -> Result<u64> {
        if ticket.runtime != self.id {
            return Err(Error::Misuse(
                "the ticket is from another runtime; give it to the one that ran its frame",
            ));
        }
        Ok(ticket.serial)
    }

    /// Allocates the heap now, and keeps it at least this large. Zero lets it shrink again.
    ///
    /// # Errors
    /// If that is over the budget, or there is no memory.
    pub fn reserve_heap<Via>(
        &mut self,
        allocator: &mut (impl AsMemorySource<Via> + ?Sized),
        bytes: u64,
    ) -> Result<()> {
        let source = self.source(allocator)?;
        self.apply_settings()?;
        let budget =
            self.settings.heap_budget.unwrap_or(u64::MAX).min(self.gpu.abilities.max_block_bytes);
        if bytes > budget {
            return Err(Error::OverBudget { needed: bytes, budget });
        }
        let typical = ImageDesc::new_2d(vk::Format::R8G8B8A8_UNORM, Extent::new(64, 64))
            .usage(vk::ImageUsageFlags::COLOR_ATTACHMENT);
        let memory_types = self
            .planner
            .needs(&typical.resolve(Extent::default()))
            .map_err(Error::Unsupported)?
            .memory_types;
        self.heap.reserve(&mut self.objects, source, bytes, memory_types)
    }

    /// Sends what is left, settles the semaphores of images that were never presented, and waits.
    /// Afterwards the device uses nothing of the runtime's, whether it is idle or lost.
    fn drain(&mut self) -> Result<()> {
        let sent = self
            .executions
            .send_committed(&mut self.swapchains)
            .and_then(|()| self.swapchains.settle_held(&self.gpu));
        // On a lost device a wait ends either way, with success or with that error ("Lost Device").
        let mut lost = sent.as_ref().is_err_and(Error::is_device_lost);
        for queue in self.gpu.queues.0 {
            // SAFETY: no other thread uses the queues now.
            match unsafe { self.gpu.device.queue_wait_idle(queue) } {
                Err(vk::Result::ERROR_DEVICE_LOST) => lost = true,
                Err(_) if lost => {}
                waited => waited.called("vkQueueWaitIdle")?,
            }
        }
        self.swapchains.spare_semaphores.append(&mut self.swapchains.settled);
        if !lost {
            return sent;
        }
        self.executions.forget_images(&mut self.swapchains);
        Ok(())
    }

    /// Packs a frame up for compiling on another thread, unless its plan is cached already.
    ///
    /// # Errors
    /// If it names a resource that is gone.
    pub fn request_plan<C, E: From<Error>>(
        &mut self,
        frame: &mut Frame<'_, C, E>,
    ) -> Result<Option<PlanRequest>> {
        self.complete(frame)?;
        let (graph, options) = (frame.graph(), self.settings.options);
        let missing = self.plans.find(graph.structure()?, &options).is_none()
            && self.plans.find_movable(graph, &options).is_none();
        Ok(missing.then(|| PlanRequest {
            graph: graph.clone(),
            options,
            planner: self.planner.clone(),
            _loan: self.loan.clone(),
        }))
    }

    /// Puts a plan that was compiled elsewhere into the cache.
    ///
    /// # Errors
    /// If another runtime requested it.
    pub fn adopt_plan(&mut self, compiled: CompiledPlan) -> Result<()> {
        if !Arc::ptr_eq(&compiled.gpu, &self.gpu) {
            return Err(Error::Misuse("the plan was requested from another runtime"));
        }
        self.plans.insert(
            &compiled.graph,
            compiled.plan,
            self.settings.cached_plans,
            &mut self.objects,
        );
        Ok(())
    }

    /// Waits for the queues to be idle, and destroys all that the runtime made. Recordings that are
    /// not committed are abandoned.
    ///
    /// # Errors
    /// If waiting fails other than by losing the device. Nothing is destroyed then, and it can be
    /// tried again. After it has succeeded, the runtime runs no more frames.
    pub fn destroy<Via>(
        &mut self,
        allocator: &mut (impl AsMemorySource<Via> + ?Sized),
    ) -> Result<()> {
        let source = self.source(allocator)?;
        if self.destroyed {
            return Ok(());
        }
        self.abandon_pending();
        self.drain()?;
        self.companions.destroy();
        self.executions.destroy(&mut self.swapchains);
        self.swapchains.destroy(&self.gpu, &mut self.objects);
        self.heap.retire_all(&mut self.objects);
        self.objects.retire_all();
        self.objects.collect(source, Progress::DONE);
        self.persistents = Persistents::default();
        self.spares = Spares::default();
        self.plans = PlanCache::default();
        self.destroyed = true;
        Ok(())
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        if !self.destroyed {
            tracing::error!(
                "a Framewright runtime was dropped without `destroy`; its Vulkan objects are leaked"
            );
        }
    }
}
