//! The runtime: making it, starting frames, waiting for them, and ending it.

mod instruments;
mod persistent;
mod presenting;

use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::Duration;

use ash::vk;
use framewright_core::plan::Block;
use framewright_core::*;
use gpu_allocator::vulkan::Allocator;

pub use instruments::Counters;

use crate::error::Called;
use crate::execute::{Executions, PlanCache};
use crate::frame::Declaration;
use crate::gpu::Gpu;
use crate::memory::{Heap, Objects, Persistents, Progress};
use crate::planner::Planner;
use crate::swapchain::Swapchains;
use crate::*;

/// Runs frames on the engine's device. It starts no thread and takes no lock, and it submits and
/// waits only where a method says so.
///
/// End it with [`Runtime::destroy`]. Dropping it leaks its Vulkan objects, since the GPU may still
/// be using them.
pub struct Runtime {
    /// How it works.
    pub settings: Settings,
    pub(crate) id: u64,
    pub(crate) gpu: Arc<Gpu>,
    /// Shared with all that calls the device by itself: plan requests and pipeline stores.
    pub(crate) loan: Arc<()>,
    pub(crate) planner: Planner,
    pub(crate) plans: PlanCache,
    pub(crate) objects: Objects,
    pub(crate) heap: Heap,
    pub(crate) persistents: Persistents,
    pub(crate) swapchains: Swapchains,
    pub(crate) executions: Executions,
    pub(crate) counters: Counters,
    pub(crate) hook: Option<PassHook>,
    pub(crate) warm: std::collections::HashSet<PipelineRequest>,
    pub(crate) next_eviction: u64,
    /// The plan after whose resources the objects are named.
    pub(crate) named_for: u64,
    /// Scratch for finding an object that a frame imports twice.
    pub(crate) identities: HashMap<(u8, u64), ResourceId>,
    recycler: (SyncSender<Box<Declaration>>, Receiver<Box<Declaration>>),
    pub(crate) destroyed: bool,
}

/// How many frames' worth of declaration memory is kept for reuse.
const SPARE_DECLARATIONS: usize = 8;

impl Runtime {
    /// Makes a runtime.
    ///
    /// # Errors
    /// If the device is older than Vulkan 1.3, a queue can't do its work, or a Vulkan call fails.
    ///
    /// # Safety
    /// All that `desc` holds is valid and as described, and stays so until [`Runtime::destroy`] and
    /// for as long as any [`PlanRequest`] or [`PipelineStore`] lives.
    /// The device has `synchronization2`, `dynamicRendering` and `timelineSemaphore` enabled. No
    /// other thread uses the queues during a call that submits or presents. Every call is given
    /// the same allocator, which is of this device.
    pub unsafe fn new(desc: &DeviceDesc, settings: Settings) -> Result<Self> {
        // SAFETY: the caller's contract is the same.
        let gpu = Arc::new(unsafe { Gpu::new(desc) }?);
        Ok(Self {
            settings,
            id: crate::memory::unique(),
            loan: Arc::new(()),
            executions: Executions::new(gpu.clone())?,
            planner: Planner::new(gpu.clone()),
            objects: Objects::new(gpu.clone()),
            gpu,
            plans: PlanCache::default(),
            heap: Heap::default(),
            persistents: Persistents::default(),
            swapchains: Swapchains::default(),
            counters: Counters::default(),
            hook: None,
            warm: Default::default(),
            next_eviction: 0,
            named_for: 0,
            identities: HashMap::default(),
            recycler: sync_channel(SPARE_DECLARATIONS),
            destroyed: false,
        })
    }

    /// Starts declaring a frame, in the memory of an earlier one.
    #[inline]
    pub fn frame<'a, C, E>(&self) -> Frame<'a, C, E> {
        Frame::new(self.recycler.1.try_recv().unwrap_or_default(), self.recycler.0.clone())
    }

    /// Starts a frame from a graph that is already declared, such as a frame file's. Its imports
    /// need [objects](Frame::rebind_image), and its passes [callbacks](Frame::set_callback).
    pub fn frame_from<'a, C, E>(&self, graph: Graph) -> Frame<'a, C, E> {
        let mut frame = self.frame();
        frame.declaration.graph = graph;
        frame
    }

    /// Prepares, records, submits and presents a frame: short for [`Runtime::prepare`] and
    /// [`Prepared::submit`].
    ///
    /// # Errors
    /// As for those two.
    pub fn submit<C, E: From<Error>>(
        &mut self,
        frame: &mut Frame<'_, C, E>,
        allocator: &mut Allocator,
        context: &mut C,
    ) -> Result<Ticket, E> {
        self.prepare(frame, allocator)?.submit(context)
    }

    /// Whether a frame, and all before it, are complete on the GPU. It never blocks.
    ///
    /// # Errors
    /// If the device is lost.
    pub fn is_complete(&mut self, ticket: Ticket) -> Result<bool> {
        self.executions.send_committed(&mut self.swapchains)?;
        self.executions.poll(&mut self.swapchains)?;
        Ok(ticket.0 <= self.executions.completed.all)
    }

    /// Waits until a frame and all before it are complete, and says whether that was within `timeout`.
    ///
    /// # Errors
    /// If one of them has not been committed, or is the engine's to [report](Runtime::finished);
    /// or if the device is lost.
    pub fn wait(&mut self, ticket: Ticket, timeout: Duration) -> Result<bool> {
        self.executions.send_committed(&mut self.swapchains)?;
        self.executions.wait(ticket, timeout, &mut self.swapchains)
    }

    /// Allocates the heap now, and keeps it at least this large. Zero lets it shrink again.
    ///
    /// # Errors
    /// If that is over the budget, or there is no memory.
    pub fn reserve_heap(&mut self, allocator: &mut Allocator, bytes: u64) -> Result<()> {
        self.apply_settings()?;
        let budget = self.settings.heap_budget.unwrap_or(u64::MAX).min(self.gpu.abilities.max_block_bytes);
        if bytes > budget {
            return Err(Error::OverBudget { needed: bytes, budget });
        }
        let typical = ImageDesc::new_2d(vk::Format::R8G8B8A8_UNORM, Extent::new(64, 64))
            .usage(vk::ImageUsageFlags::COLOR_ATTACHMENT);
        let memory_types =
            self.planner.needs(&typical.resolve(Extent::default())).map_err(Error::Unsupported)?.memory_types;
        let block = Block { size: bytes, memory_types, dedicated: false, lazy: false };
        self.heap.reserve(&self.gpu, &mut self.objects, allocator, block)
    }

    /// Sends what is left, settles the semaphores of images that were never presented, and waits.
    fn drain(&mut self) -> Result<()> {
        let sent =
            self.executions.send_committed(&mut self.swapchains).and_then(|()| self.swapchains.settle_held(&self.gpu));
        for queue in self.gpu.queues.0 {
            // SAFETY: no other thread uses the queues now.
            match unsafe { self.gpu.device.queue_wait_idle(queue) } {
                // A lost device uses nothing any more.
                Err(vk::Result::ERROR_DEVICE_LOST) => return Ok(()),
                waited => waited.called("vkQueueWaitIdle")?,
            }
        }
        self.swapchains.spare_semaphores.append(&mut self.swapchains.settled);
        sent
    }

    /// Packs a frame up for compiling on another thread, unless its plan is cached already.
    ///
    /// # Errors
    /// If it names a resource that is gone.
    pub fn request_plan<C, E: From<Error>>(&mut self, frame: &mut Frame<'_, C, E>) -> Result<Option<PlanRequest>> {
        self.complete_declaration(frame)?;
        let (graph, options) = (frame.graph(), self.settings.options);
        let missing = self.plans.find(graph.structure()?, &options).is_none();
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
        self.plans.insert(compiled.structure, compiled.plan, self.settings.cached_plans, &mut self.objects);
        Ok(())
    }

    /// Waits for the queues to be idle, and destroys all that the runtime made. Recordings that are
    /// not committed are abandoned.
    ///
    /// # Errors
    /// If waiting fails other than by losing the device. Nothing is destroyed then, and it can be
    /// tried again. After it has succeeded, the runtime runs no more frames.
    pub fn destroy(&mut self, allocator: &mut Allocator) -> Result<()> {
        if self.destroyed {
            return Ok(());
        }
        self.abandon_pending();
        self.drain()?;
        self.executions.destroy(&mut self.swapchains);
        self.swapchains.destroy(&self.gpu, &mut self.objects);
        self.heap.retire_all(&mut self.objects);
        self.objects.retire_all();
        self.objects.collect(allocator, Progress::DONE);
        (self.heap, self.persistents, self.plans) = Default::default();
        self.destroyed = true;
        Ok(())
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        if !self.destroyed {
            tracing::error!("a Framewright runtime was dropped without `destroy`; its Vulkan objects are leaked");
        }
    }
}
