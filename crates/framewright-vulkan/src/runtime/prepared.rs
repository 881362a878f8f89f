//! A frame that is ready to record, and the three ways to do so.

use ash::vk;
use framewright_core::*;

use super::{Recording, Runtime};
use crate::bound::UploadBytes;
use crate::error::{Error, Result};
use crate::execute::{Destination, Job, Workers};
use crate::frame::Frame;
use crate::memory::Notice;
use crate::pipeline::PipelineRequest;
use crate::record::{BufferSlice, Lookup};
use crate::ticket::Ticket;

/// A frame with its plan and its objects, from [`Runtime::prepare`]. Dropping it changes nothing.
#[must_use = "a prepared frame does nothing until it is submitted or recorded"]
pub struct Prepared<'p, 'a, C, E> {
    runtime: &'p mut Runtime,
    frame: &'p mut Frame<'a, C, E>,
    workers: Option<Workers<'p, 'a, C, E>>,
}

impl<'p, 'a, C, E: From<Error>> Prepared<'p, 'a, C, E> {
    pub(super) fn new(runtime: &'p mut Runtime, frame: &'p mut Frame<'a, C, E>) -> Self {
        Self { runtime, frame, workers: None }
    }

    /// The plan.
    pub fn plan(&self) -> &Plan {
        &self.runtime.plans.cache.current().plan
    }

    /// What was declared.
    pub fn graph(&self) -> &Graph {
        self.frame.graph()
    }

    fn lookup(&self) -> Lookup<'_> {
        Lookup { graph: self.graph(), bound: self.runtime.plans.cache.current(), pass: None }
    }

    /// The view and layout with which some live pass uses `image`. A transient's view stays the
    /// same while its plan is cached and the heap keeps its size, unless it lies in the bytes of a
    /// history that [lends](Options::lend_history) them.
    ///
    /// # Errors
    /// If no live pass declares such a view, or it is of a swapchain, whose image is not acquired
    /// yet.
    pub fn descriptor(&self, image: Image) -> Result<vk::DescriptorImageInfo> {
        self.lookup().descriptor(image)
    }

    /// The buffer and address with which some live pass uses `buffer`. They are as stable as views.
    ///
    /// # Errors
    /// If no live pass declares it.
    pub fn buffer(&self, buffer: Buffer) -> Result<BufferSlice> {
        self.lookup().buffer(buffer)
    }

    /// The bytes of an upload, or of a range of one, to write in place for this execution.
    ///
    /// # Errors
    /// If it is no upload, no live pass declares it, or bytes of it are still held.
    pub fn fill(&self, upload: Buffer) -> Result<UploadBytes<'_>> {
        self.lookup().fill(upload, None)
    }

    /// The pipelines that live passes named, each with the attachments that it must be built for.
    pub fn pipelines(&self) -> impl Iterator<Item = PipelineRequest> {
        self.frame.declaration.pipelines(self.runtime.plans.cache.current())
    }

    /// As [`Runtime::notices`]. All views and buffers that the frame uses have been announced by
    /// now.
    pub fn notices(&mut self) -> impl Iterator<Item = Notice> {
        self.runtime.notices()
    }

    /// Records the passes declared with [`run_anywhere`](crate::PassBuilder::run_anywhere) as up to
    /// `jobs` jobs, after the others. `run_all` should run each on the engine's own workers, and
    /// return when they are done. Swapchain images are then acquired before any recording.
    /// If any pass is [split](crate::PassBuilder::run_split), `run_all` is also called before all
    /// other callbacks, with a job for each share. It has no effect on
    /// [`record_into`](Self::record_into).
    pub fn in_parallel(self, jobs: usize, run_all: &'p dyn Fn(&mut [Job<'_>])) -> Self
    where
        C: Sync,
        E: Send,
    {
        let jobs = jobs.clamp(1, 256);
        self.runtime.plans.cache.current_mut().mappings.share_among(self.frame.graph(), jobs);
        Self { workers: Some(Workers::new(jobs, run_all)), ..self }
    }

    /// Records the frame, submits it to the queues, and presents.
    ///
    /// # Errors
    /// If a callback or a Vulkan call fails, or an earlier recording is still open.
    pub fn submit(self, context: &mut C) -> Result<Ticket, E> {
        self.runtime.executions.require_none_pending()?;
        let position =
            self.runtime.record(self.frame, Destination::Batches(self.workers), context)?;
        Ok(self.runtime.send(position)?)
    }

    /// Records the frame into command buffers of the runtime's. The engine submits its
    /// [batches](Runtime::batches), with any waits and signals of its own added, and then
    /// [commits](Runtime::commit) it.
    ///
    /// # Errors
    /// If a callback or a Vulkan call fails.
    ///
    /// # Safety
    /// The recording is committed only once its batches have been submitted, each once and in
    /// order, and is abandoned only if none of them has.
    pub unsafe fn record_batches(self, context: &mut C) -> Result<Recording, E> {
        let position =
            self.runtime.record(self.frame, Destination::Batches(self.workers), context)?;
        Ok(self.runtime.hand_out(position))
    }

    /// Records the frame into the engine's command buffer. The engine submits that, then
    /// [commits](Runtime::commit) the recording, and later says when it has
    /// [finished](Runtime::finished).
    ///
    /// # Errors
    /// If the frame needs another queue, a swapchain or a semaphore; or if a callback fails, in
    /// which case the command buffer holds part of the frame and must not be submitted.
    ///
    /// # Safety
    /// `cmd` is a primary command buffer that is being recorded, outside any render pass. It is
    /// submitted at most once, to the runtime's graphics queue, in the order of the recordings.
    /// The recording is committed only once it has been, and is abandoned only if it has not.
    pub unsafe fn record_into(
        self,
        cmd: vk::CommandBuffer,
        context: &mut C,
    ) -> Result<Recording, E> {
        self.record_for_engine(Destination::Engine { cmd, takes_secondaries: false }, context)
    }

    /// As [`record_into`](Self::record_into), where the commands of passes that do not change may
    /// be [kept](crate::Settings::reuse_threshold), and executed as secondary command buffers.
    ///
    /// # Errors
    /// As for `record_into`.
    ///
    /// # Safety
    /// As for `record_into`. Besides, `cmd` has no query and no conditional rendering active, and
    /// the engine's later commands count on no state that was set before.
    pub unsafe fn record_into_reusing(
        self,
        cmd: vk::CommandBuffer,
        context: &mut C,
    ) -> Result<Recording, E> {
        self.record_for_engine(Destination::Engine { cmd, takes_secondaries: true }, context)
    }

    fn record_for_engine(
        self,
        destination: Destination<'_, 'a, C, E>,
        context: &mut C,
    ) -> Result<Recording, E> {
        let (plan, declaration) = (self.plan(), &self.frame.declaration);
        let is_async = |pass: PassId| plan.passes[pass.index()].queue != Queue::Graphics;
        let is_used = |id: ResourceId| plan.resources[id.index()].steps.is_some();
        let why = if plan.live().any(is_async) {
            "this frame uses async queues, so it can't go into one command buffer; set \
             `Queues::Single`, or use `record_batches`"
        } else if plan.batches.iter().any(|batch| batch.queue != Queue::Graphics) {
            "a resource enters or leaves this frame on an async queue, which one command buffer \
             can't arrange; give this frame no state on such a queue, and have the frame before \
             `leave_in` a state on the graphics queue, or use `record_batches`"
        } else if declaration.swapchains.iter().any(|&(id, _)| is_used(id)) {
            "a command buffer can't acquire or present; import the image of a swapchain of your \
             own, or use `record_batches`"
        } else if plan.batches.iter().any(|batch| !batch.gates.is_empty())
            || !declaration.signals.is_empty()
        {
            "a command buffer can't wait for or signal semaphores; do that in its submission, and \
             not with `wait_for` or `signal_after`, or use `record_batches`"
        } else if !plan.blocks.is_empty() && self.runtime.executions.heap_is_busy_elsewhere() {
            "an async queue is still using the heap, and a command buffer can't wait for it; wait \
             for that frame first"
        } else {
            let position = self.runtime.record(self.frame, destination, context)?;
            return Ok(self.runtime.hand_out(position));
        };
        Err(Error::Misuse(why).into())
    }
}
