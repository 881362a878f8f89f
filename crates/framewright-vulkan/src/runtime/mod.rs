//! The runtime: making it, starting frames, waiting for them, and ending it.
//! `docs/runtime.md` follows a frame through it.

mod auditing;
mod bind;
mod companions;
mod complete;
mod device;
mod histories;
mod identities;
mod instruments;
mod lending;
mod persistent;
mod plans;
mod prepare;
mod prepared;
mod presenting;
mod recording;
mod residents;
mod reusing;
mod uploads;

use std::sync::Arc;
use std::time::Duration;

use ash::vk;
use framewright_core::{Extent, Graph, Problem};

pub use companions::Companion;
use companions::Companions;
use device::DeviceHold;
pub use instruments::Counters;
use instruments::Instruments;
use plans::Plans;
pub use prepared::Prepared;
pub use recording::Recording;

use crate::allocator::{AsMemorySource, MemorySource};
use crate::audit::Auditor;
use crate::config::{DeviceDesc, Labels, Settings};
use crate::declaration::{Binding, Window};
use crate::desc::ImageDesc;
use crate::error::{Error, Result};
use crate::execute::Executions;
use crate::frame::{Frame, Recycler};
use crate::gpu::Gpu;
use crate::idle::Tick;
use crate::image_extensions::{ImageChain, ImageExtension};
use crate::memory::Resources;
use crate::reuse::Reuse;
use crate::streaming::Streams;
use crate::support::Support;
use crate::ticket::{Serial, Ticket};
use crate::version::Commands;

/// Runs frames on the engine's device. It starts no thread and takes no lock, and it submits and
/// waits only where a method says so.
///
/// End it with [`Runtime::destroy`]. Dropping it leaks its Vulkan objects, since the GPU may still
/// be using them.
pub struct Runtime {
    /// How it works.
    pub settings: Settings,
    pub(crate) device: DeviceHold,
    plans: Plans,
    pub(crate) resources: Resources,
    streams: Streams,
    executions: Executions,
    reuse: Reuse,
    companions: Companions,
    instruments: Instruments,
    auditor: Auditor,
    recycler: Recycler,
    /// When idle things are next looked for, in all of the above.
    next_eviction: Tick,
}

impl Runtime {
    /// Makes a runtime.
    ///
    /// # Errors
    /// [`Error::Unsupported`] if the instance or the device is older than Vulkan 1.1, if it lacks
    /// `VK_KHR_synchronization2`, `VK_KHR_dynamic_rendering` or `VK_KHR_timeline_semaphore` in a
    /// version that has not taken them in, if it lacks the commands of something in
    /// `desc.features`, or if a queue can't do its work. A Vulkan call may also fail. Some drivers
    /// hide an instance's version, and on those only [`Runtime::with_create_info`] is sure to
    /// refuse one that lacks the extensions.
    ///
    /// # Safety
    /// All that `desc` holds is valid and as described, and stays so until [`Runtime::destroy`] and
    /// for as long as any [`PlanRequest`](crate::PlanRequest) or
    /// [`PipelineStore`](crate::PipelineStore) lives. The device has `synchronization2`,
    /// `dynamicRendering` and `timelineSemaphore` enabled. No other thread uses the queues during a
    /// call that submits or presents. Every call is given the same allocator, which is made for
    /// this device's version and features, and outlives [`Runtime::destroy`].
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
        unsafe { Self::with_support(desc, Support::offered_by(desc)?, settings) }
    }

    /// Makes a runtime that refuses frames which call for an extension or a feature that
    /// `created_with` does not enable.
    ///
    /// # Errors
    /// As for [`Runtime::new`], or if `created_with` lacks one of the three features.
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
        unsafe {
            let support = Support::enabled_by(created_with, Commands::of(desc).version()?);
            Self::with_support(desc, support, settings)
        }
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
            plans: Plans::new(&gpu),
            resources: Resources::new(&gpu),
            streams: Streams::new(gpu.clone()),
            executions: Executions::new(gpu.clone())?,
            device: DeviceHold::new(gpu),
            reuse: Reuse::default(),
            companions: Companions::default(),
            instruments: Instruments::default(),
            auditor: Auditor::default(),
            recycler: Recycler::new(),
            next_eviction: Tick::default(),
        })
    }

    /// Acts on what has changed in the settings, and checks that the runtime can work with them.
    #[inline]
    fn apply_settings(&mut self) -> Result<()> {
        self.resources.objects.apply(&self.settings);
        if self.settings.timestamps && !self.device.gpu.features.host_query_reset {
            return Err(Error::Misuse("timestamps need `Features::host_query_reset`"));
        }
        self.device.live().map(drop)
    }

    #[inline]
    fn source<'s, Via>(
        &self,
        allocator: &'s mut (impl AsMemorySource<Via> + ?Sized),
    ) -> Result<&'s mut dyn MemorySource> {
        let source = allocator.as_memory_source();
        self.resources.objects.supply.check(source)?;
        Ok(source)
    }

    /// The labels that are wanted, if the device can show any.
    #[inline]
    fn labels(&self) -> Labels {
        if self.device.gpu.features.debug_utils { self.settings.labels } else { Labels::Off }
    }

    /// Starts declaring a frame, in the memory of an earlier one.
    #[inline]
    pub fn frame<'a, C, E>(&self) -> Frame<'a, C, E> {
        let mut frame = Frame::new(&self.recycler);
        for chain in &self.executions.swapchains.chains {
            frame.declaration.windows.push(Window::of(chain));
        }
        frame
    }

    /// Starts a frame from a graph that is already declared, such as a frame file's. Its imports
    /// need [objects](Frame::rebind_image), and its passes [callbacks](Frame::set_callback).
    ///
    /// A pass that leaves an image in another layout than it finds it in makes the frame fail.
    /// So does an [extended](ImageDesc::extended) image. Such a graph needs
    /// [`Runtime::frame_from_foreign`]. A graph holds no flags or structures for rendering, so all
    /// its scopes begin plainly and their passes are recorded inline.
    pub fn frame_from<'a, C, E>(&self, mut graph: Graph) -> Frame<'a, C, E> {
        if let Some(index) = graph.uses().iter().position(|declared| graph.changes_layout(declared))
        {
            let why = "the pass changes its layout, which someone must vouch for; use \
                       `frame_from_foreign`";
            graph.misused(
                Some(graph.pass_of_use(index)),
                Some(graph.uses()[index].resource),
                Problem::BadState { why },
            );
        }
        if let Some(id) = graph.resource_ids().find(|&id| graph.resource(id).extension != 0) {
            let why = "it has an extension, which someone must vouch for; use `frame_from_foreign`";
            graph.misused(None, Some(id), Problem::BadDescription { why });
        }
        // SAFETY: a frame with such a pass or image never runs.
        unsafe { self.frame_from_foreign(graph) }
    }

    /// As [`Runtime::frame_from`], for a graph whose foreign passes change layouts.
    ///
    /// # Safety
    /// Each such pass does what [`raw_between`](crate::PassBuilder::raw_between) asks, and
    /// each extended image is as [`ImageDesc::extended`] asks.
    pub unsafe fn frame_from_foreign<'a, C, E>(&self, graph: Graph) -> Frame<'a, C, E> {
        let mut frame = self.frame();
        for id in graph.resource_ids().filter(|&id| graph.resource(id).pre_exists()) {
            frame.declaration.bind(id, Binding::Unbound);
        }
        *frame.declaration.edit() = graph;
        frame
    }

    /// Keeps create flags and a chain of structures until the runtime is destroyed, for images to
    /// be [created with](ImageDesc::extended).
    ///
    /// # Errors
    /// If it already holds 64.
    pub fn add_image_extension(
        &mut self,
        flags: vk::ImageCreateFlags,
        chain: Option<ImageChain>,
    ) -> Result<ImageExtension> {
        self.device.gpu.image_extensions.add(flags, chain)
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
        self.executions.catch_up()?;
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
        self.executions.send_committed()?;
        self.executions.wait(serial, timeout)
    }

    fn ticket(&self, serial: Serial) -> Ticket {
        Ticket { runtime: self.device.gpu.runtime, serial }
    }

    fn serial_of(&self, ticket: Ticket) -> Result<Serial> {
        if ticket.runtime != self.device.gpu.runtime {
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
        let most = self.device.gpu.abilities.max_block_bytes;
        if bytes > most {
            let why = format!("the device allocates at most {most} bytes at once; reserve fewer");
            return Err(Error::Unsupported(why));
        }
        let budget = self.settings.heap_budget.unwrap_or(u64::MAX);
        if bytes > budget {
            return Err(Error::OverBudget { needed: bytes, budget });
        }
        let typical = ImageDesc::new_2d(vk::Format::R8G8B8A8_UNORM, Extent::new(64, 64))
            .usage(vk::ImageUsageFlags::COLOR_ATTACHMENT);
        let memory_types = self
            .plans
            .planner
            .needs(&typical.resolve(Extent::default()))?
            .map_err(Error::Unsupported)?
            .memory_types;
        self.free_released(source)?;
        self.resources.heap.reserve(&mut self.resources.objects, source, bytes, memory_types)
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
        if self.device.destroyed {
            return Ok(());
        }
        self.abandon_pending();
        self.executions.drain()?;
        self.reuse.destroy(&self.device.gpu);
        self.companions.destroy();
        self.streams.destroy();
        self.executions.destroy(&mut self.resources.objects);
        self.resources.destroy(source);
        self.plans = Plans::new(&self.device.gpu);
        self.device.destroyed = true;
        Ok(())
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        if !self.device.destroyed {
            tracing::error!(
                "a Framewright runtime was dropped without `destroy`; its Vulkan objects are leaked"
            );
        }
    }
}
