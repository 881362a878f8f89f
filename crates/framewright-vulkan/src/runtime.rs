//! The runtime, and all that can be asked of it between frames.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::Duration;

use ash::vk;
use framewright_core::plan::Block;
use framewright_core::*;
use gpu_allocator::vulkan::Allocator;

use crate::error::Called;
use crate::execute::{Executions, PlanCache};
use crate::frame::Declaration;
use crate::gpu::Gpu;
use crate::memory::{Heap, Key, Objects, Persistents, Progress};
use crate::planner::Planner;
use crate::swapchain::{Chain, Swapchains};
use crate::*;

/// Running totals, and the present size of things.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Frames recorded.
    pub frames: u64,
    /// Frames whose plan was in the cache.
    pub cache_hits: u64,
    /// Frames that had to be compiled.
    pub cache_misses: u64,
    /// Barriers recorded.
    pub barriers: u64,
    /// Images, buffers, views, heap blocks, swapchains, command buffers, pools and events made.
    pub objects_created: u64,
    /// Pipelines that newly compiled plans named, and that were not [marked warm](Runtime::mark_warm).
    pub pipelines_not_warmed: u64,
    /// Images and buffers known now.
    pub live_objects: usize,
    /// Plans in the cache now.
    pub cached_plans: usize,
    /// The heap's bytes now, as passed to `vkAllocateMemory`, without lazily allocated memory.
    pub heap_bytes: u64,
}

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

    /// Makes an image that lasts across frames. `desc` must give all its usage. It gets memory when
    /// a frame first uses it, and starts undefined.
    pub fn create_image(&mut self, desc: ImageDesc) -> PersistentImage {
        PersistentImage(self.persistents.add(desc))
    }

    /// Makes a buffer that lasts across frames, likewise.
    pub fn create_buffer(&mut self, desc: BufferDesc) -> PersistentBuffer {
        PersistentBuffer(self.persistents.add(ImageDesc::of(desc.0)))
    }

    /// Makes a pair of images for the previous and the current frame, likewise.
    pub fn create_history(&mut self, desc: ImageDesc) -> History {
        History([self.persistents.add(desc), self.persistents.add(desc)])
    }

    /// Gives up a persistent resource. It is destroyed or reused once the GPU is done with it.
    pub fn release(&mut self, resource: impl Into<Persistent>) {
        resource.into().0.into_iter().for_each(|key| self.persistents.release(&mut self.objects, key));
    }

    /// Takes ownership of a transient that `frame` exported. Exports that are not taken before the
    /// next frame is prepared are released.
    ///
    /// # Errors
    /// If it is not an export of the last frame, or has been taken.
    pub fn take_image<C, E>(&mut self, frame: &Frame<'_, C, E>, image: Image) -> Result<PersistentImage> {
        self.take(&frame.declaration, image.into()).map(PersistentImage)
    }

    /// Takes ownership of an exported buffer or a [readback](Frame::readback), likewise.
    ///
    /// # Errors
    /// As for [`Runtime::take_image`].
    pub fn take_buffer<C, E>(&mut self, frame: &Frame<'_, C, E>, buffer: Buffer) -> Result<PersistentBuffer> {
        self.take(&frame.declaration, buffer.into()).map(PersistentBuffer)
    }

    fn take(&mut self, declaration: &Declaration, handle: Handle) -> Result<Key> {
        let id = declaration.graph.resource_of(&handle);
        let export = declaration.outcome.exports.iter().find(|export| Some(export.0) == id);
        let taken = export.map(|export| export.1).filter(|&key| self.persistents.claim(key));
        taken.ok_or(Error::Misuse("an export can be taken once, after its frame and before the next is prepared"))
    }

    /// A persistent image's handle, for the engine's own commands on the graphics queue. They must
    /// leave it in the state in which the last frame did, and be submitted before the second frame
    /// after its release or resize. Gives `None` until a frame that uses it has been prepared.
    pub fn image_handle(&self, image: PersistentImage) -> Option<vk::Image> {
        self.expose(image.0).map(vk::Handle::from_raw)
    }

    /// A persistent buffer's handle, likewise.
    pub fn buffer_handle(&self, buffer: PersistentBuffer) -> Option<vk::Buffer> {
        self.expose(buffer.0).map(vk::Handle::from_raw)
    }

    fn expose(&self, key: Key) -> Option<u64> {
        let entry = self.persistents.get(key).ok()?;
        entry.exposed.set(true);
        Some(self.objects[entry.object.or(entry.incoming)?].raw)
    }

    /// A readback's bytes, or `None` while the GPU is not done with it. It never blocks. Ranges
    /// that no pass wrote are zero.
    ///
    /// # Errors
    /// If the buffer is not a readback, or no pass that writes it ran.
    pub fn read(&mut self, readback: PersistentBuffer) -> Result<Option<&[u8]>> {
        self.executions.send_committed(&mut self.swapchains)?;
        self.executions.poll(&mut self.swapchains)?;
        let entry = self.persistents.get(readback.0)?;
        let object = entry.object.and_then(|id| self.objects.get_mut(id));
        let object = object.filter(|object| object.resource.traits.host_visible);
        let object = object.ok_or(Error::Misuse("only a readback buffer can be read"))?;
        if !entry.states.iter().any(|(_, state)| state.valid) {
            return Err(Error::Misuse("nothing wrote the readback: its frame was abandoned, or its pass was skipped"));
        }
        let allocation = object.allocation.as_mut().filter(|_| object.last_used <= self.executions.completed.all);
        let Some(mapped) = allocation.and_then(|allocation| allocation.mapped_slice_mut()) else { return Ok(None) };
        // The buffer may have served an earlier frame.
        for (span, _) in entry.states.iter().filter(|(_, state)| !state.valid) {
            if let Part::Bytes(bytes) = span.within(&object.resource, Aspects::empty()) {
                mapped[bytes.start as usize..bytes.end as usize].fill(0);
            }
        }
        Ok(Some(&mapped[..object.resource.size as usize]))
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

    /// Makes a swapchain, which the runtime recreates whenever it goes out of date.
    ///
    /// # Errors
    /// If the graphics queue can't present to the surface, or the surface lacks the usage.
    ///
    /// # Safety
    /// `surface` is of the runtime's instance, has no other swapchain, and lives until
    /// [`Runtime::destroy_swapchain`] or [`Runtime::destroy`].
    pub unsafe fn create_swapchain(&mut self, surface: vk::SurfaceKHR, desc: SwapchainDesc) -> Result<Swapchain> {
        self.apply_settings()?;
        // SAFETY: the caller's contract is the same.
        let mut chain = unsafe { Chain::new(&self.gpu, surface, desc) }?;
        chain.refresh(&self.gpu, &mut self.objects).inspect_err(|_| chain.retire(&mut self.objects))?;
        let id = chain.id;
        self.swapchains.chains.push(chain);
        Ok(id)
    }

    /// Changes a swapchain's size, present mode or anything else, from the next frame on, unless
    /// [`Runtime::swapchain_extent`] has already told that frame's size. Call it when the window is resized.
    ///
    /// # Errors
    /// If the swapchain has been destroyed.
    pub fn configure_swapchain(&mut self, swapchain: Swapchain, change: impl FnOnce(&mut SwapchainDesc)) -> Result<()> {
        let chain = self.swapchains.get(swapchain)?;
        let old = chain.desc.clone();
        change(&mut chain.desc);
        chain.stale |= chain.desc != old;
        Ok(())
    }

    /// The size that the swapchain's image will have in the next frame, after recreating it if that
    /// is due. Gives `None` while the window is minimized.
    ///
    /// # Errors
    /// If the surface is lost, or recreating fails.
    pub fn swapchain_extent(&mut self, swapchain: Swapchain) -> Result<Option<Extent>> {
        let chain = self.swapchains.get(swapchain)?;
        chain.promised = chain.refresh(&self.gpu, &mut self.objects)?;
        Ok(chain.promised.then_some(chain.resource.extent))
    }

    /// A swapchain's format and the like.
    ///
    /// # Errors
    /// If it has been destroyed.
    pub fn swapchain_info(&self, swapchain: Swapchain) -> Result<SwapchainInfo> {
        Ok(self.swapchains.chains[self.swapchains.position(swapchain)?].info)
    }

    /// Waits for the queues to be idle, and destroys a swapchain, so that its surface can go.
    ///
    /// # Errors
    /// If a recording is neither committed nor abandoned, or waiting fails.
    pub fn destroy_swapchain(&mut self, swapchain: Swapchain, allocator: &mut Allocator) -> Result<()> {
        let position = self.swapchains.position(swapchain)?;
        self.executions.require_none_pending()?;
        self.drain()?;
        self.swapchains.chains.remove(position).retire(&mut self.objects);
        self.objects.collect_swapchains(allocator);
        Ok(())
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

    /// Says that the engine has built a pipeline, for [`Counters::pipelines_not_warmed`].
    pub fn mark_warm(&mut self, pipeline: PipelineRequest) {
        self.warm.insert(pipeline);
    }

    /// Takes the notices since the last call, oldest first. They are kept only with [`Settings::notices`].
    pub fn notices(&mut self) -> impl Iterator<Item = Notice> {
        self.objects.notices.iter_mut().flat_map(|notices| notices.drain(..))
    }

    /// Has `hook` called before and after each pass is recorded, for profilers and crash markers.
    pub fn set_pass_hook(&mut self, hook: Option<PassHook>) {
        self.hook = hook;
    }

    /// The GPU times of the latest timed frame that is known to be complete, with its ticket. They
    /// need [`Settings::timestamps`]. Reading them never blocks.
    pub fn timings(&self) -> Option<(Ticket, &[PassTiming])> {
        let (serial, timings) = &self.executions.timings;
        (*serial > 0).then_some((Ticket(*serial), timings))
    }

    /// Running totals, and the present size of things.
    pub fn counters(&self) -> Counters {
        Counters {
            objects_created: self.objects.created + self.executions.created,
            live_objects: self.objects.len(),
            cached_plans: self.plans.len(),
            heap_bytes: self.heap.bytes(&self.objects),
            ..self.counters
        }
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
