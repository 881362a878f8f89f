//! Submitting staged copies, and following them to completion.
//!
//! Flushes count from 1, and each signals its own number on timelines that frames never see.

use std::collections::VecDeque;
use std::time::Duration;

use ash::vk;
use framewright_core::{PerQueue, Queue, Stages};
use smallvec::SmallVec;

use super::commands::Commands;
use crate::error::{Called, Result};
use crate::execute::Submits;
use crate::gpu::Gpu;

/// Each has command pools of its own, so a stalled GPU must not let them pile up.
const MOST_IN_FLIGHT: usize = 16;

/// How far a flush has come through the requests and the ring.
#[derive(Clone, Copy, Default)]
pub(super) struct Reach {
    /// The last request that it finishes.
    pub request: u64,
    /// The head of the ring.
    pub ring: u64,
}

/// A pool with its one command buffer. Both are null until they are needed.
#[derive(Default)]
struct Pool {
    pool: vk::CommandPool,
    cmd: vk::CommandBuffer,
}

impl Pool {
    /// Has `record` fill the command buffer anew. It is not pending, and `queue` is always the
    /// same.
    fn record(
        &mut self,
        gpu: &Gpu,
        queue: Queue,
        record: impl FnOnce(vk::CommandBuffer),
    ) -> Result<vk::CommandBuffer> {
        let device = &gpu.device;
        let family = gpu.abilities.family(queue);
        // SAFETY: the handles are the device's, and no work that uses them is pending.
        unsafe {
            if self.pool == vk::CommandPool::null() {
                let info = vk::CommandPoolCreateInfo::default()
                    .flags(vk::CommandPoolCreateFlags::TRANSIENT)
                    .queue_family_index(family);
                self.pool =
                    device.create_command_pool(&info, None).called("vkCreateCommandPool")?;
            }
            if self.cmd == vk::CommandBuffer::null() {
                let info = vk::CommandBufferAllocateInfo::default()
                    .command_pool(self.pool)
                    .command_buffer_count(1);
                self.cmd =
                    device.allocate_command_buffers(&info).called("vkAllocateCommandBuffers")?[0];
            }
            device
                .reset_command_pool(self.pool, Default::default())
                .called("vkResetCommandPool")?;
            let once = vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT;
            let info = vk::CommandBufferBeginInfo::default().flags(once);
            device.begin_command_buffer(self.cmd, &info).called("vkBeginCommandBuffer")?;
            gpu.name(self.cmd, format_args!("Framewright streaming on {queue}"));
            record(self.cmd);
            device.end_command_buffer(self.cmd).called("vkEndCommandBuffer")?;
        }
        Ok(self.cmd)
    }
}

#[derive(Default)]
struct Flush {
    reach: Reach,
    /// The timelines that reach its number when it is complete.
    signals: SmallVec<[vk::Semaphore; 2]>,
    submits: Submits,
    background: Pool,
    ordered: Pool,
}

impl Flush {
    fn destroy(self, gpu: &Gpu) {
        for Pool { pool, .. } in [self.background, self.ordered] {
            // SAFETY: the flush is complete, and a null handle is ignored.
            unsafe { gpu.device.destroy_command_pool(pool, None) };
        }
    }
}

/// Each is null until the first flush.
#[derive(Default)]
struct Timelines {
    /// Follows the copies in the background.
    background: vk::Semaphore,
    /// On the graphics queue it follows the ordered copies, and on the others all work before them.
    ordered: PerQueue<vk::Semaphore>,
}

impl Timelines {
    fn all(&mut self) -> impl Iterator<Item = &mut vk::Semaphore> {
        self.ordered.0.iter_mut().chain([&mut self.background])
    }
}

#[derive(Default)]
pub(super) struct Flushes {
    timelines: Timelines,
    /// Oldest first. Only the last may have batches that are not submitted.
    in_flight: VecDeque<Flush>,
    spare: Vec<Flush>,
    /// This flush and all before it are complete.
    pub completed: u64,
    /// So is this request, and all before it.
    pub ready: u64,
    /// The ring is free up to this position.
    pub freed: u64,
}

impl Flushes {
    pub fn next_number(&self) -> u64 {
        self.completed + self.in_flight.len() as u64 + 1
    }

    pub fn has_room(&self) -> bool {
        self.in_flight.len() < MOST_IN_FLIGHT
    }

    /// Records the next flush, to [send](Self::send). After an error it can be tried again.
    pub fn add(
        &mut self,
        gpu: &Gpu,
        commands: &Commands,
        ring: vk::Buffer,
        reach: Reach,
        busy_queues: PerQueue<bool>,
    ) -> Result<()> {
        for timeline in self.timelines.all().filter(|timeline| **timeline == vk::Semaphore::null())
        {
            let name = format_args!("Framewright streaming timeline");
            *timeline = gpu.semaphore(vk::SemaphoreType::TIMELINE, name)?;
        }
        let mut flush = self.spare.pop().unwrap_or_default();
        flush.reach = reach;
        flush.signals.clear();
        flush.submits.clear();
        let recorded = self
            .add_background(&mut flush, gpu, commands, ring)
            .and_then(|()| self.add_ordered(&mut flush, gpu, commands, ring, busy_queues));
        match recorded {
            Ok(()) => self.in_flight.push_back(flush),
            Err(_) => self.spare.push(flush),
        }
        recorded
    }

    fn add_background(
        &self,
        Flush { background, submits, signals, .. }: &mut Flush,
        gpu: &Gpu,
        commands: &Commands,
        ring: vk::Buffer,
    ) -> Result<()> {
        if !commands.has_background_work() {
            return Ok(());
        }
        let queue = gpu.abilities.serving(Queue::Transfer);
        // SAFETY: the pool gives a command buffer that is recording for that queue.
        let record = |cmd| unsafe { commands.record_background(&gpu.device, cmd, ring) };
        let cmd = background.record(gpu, queue, record)?;
        submits.begin(queue);
        submits.run(cmd);
        submits.signal(self.timelines.background, self.next_number());
        signals.push(self.timelines.background);
        Ok(())
    }

    /// A signal follows all that was submitted to its queue before, and a wait holds back all that
    /// is submitted after. So empty batches put the copies between the frames on the async queues,
    /// whoever submits those.
    fn add_ordered(
        &self,
        Flush { ordered, submits, signals, .. }: &mut Flush,
        gpu: &Gpu,
        commands: &Commands,
        ring: vk::Buffer,
        busy_queues: PerQueue<bool>,
    ) -> Result<()> {
        if commands.ordered.is_empty() {
            return Ok(());
        }
        // SAFETY: the pool gives a command buffer that is recording for the graphics queue.
        let record = |cmd| unsafe { commands.record_ordered(&gpu.device, cmd, ring) };
        let cmd = ordered.record(gpu, Queue::Graphics, record)?;
        let (number, timelines) = (self.next_number(), self.timelines.ordered);
        // To wait for a queue that has no frames would be to wait for copies in the background.
        let awaited = || Queue::Graphics.others().filter(|&queue| busy_queues[queue]);
        for queue in awaited() {
            submits.begin(queue);
            submits.signal(timelines[queue], number);
        }

        submits.begin(Queue::Graphics);
        for queue in awaited() {
            submits.wait(timelines[queue], number, Stages::ALL_COMMANDS);
        }
        if commands.awaited_flush > self.completed {
            submits.wait(self.timelines.background, commands.awaited_flush, Stages::ALL_COMMANDS);
        }
        submits.run(cmd);
        submits.signal(timelines[Queue::Graphics], number);
        signals.push(timelines[Queue::Graphics]);

        for queue in Queue::Graphics.others().filter(|&queue| gpu.abilities.serving(queue) == queue)
        {
            submits.begin(queue);
            submits.wait(timelines[Queue::Graphics], number, Stages::ALL_COMMANDS);
        }
        Ok(())
    }

    /// Counts requests that needed no copies as finished by the last flush.
    pub fn extend_last(&mut self, request: u64) {
        match self.in_flight.back_mut() {
            Some(last) => last.reach.request = request,
            None => self.ready = request,
        }
    }

    /// Submits what is left to submit.
    #[inline]
    pub fn send(&mut self, gpu: &Gpu) -> Result<()> {
        self.in_flight.back_mut().map_or(Ok(()), |last| last.submits.send(gpu))
    }

    /// Says whether the oldest flush is complete within `timeout`; `None` if there is none.
    pub fn wait_for_oldest(&self, gpu: &Gpu, timeout: Duration) -> Option<Result<bool>> {
        let oldest = self.in_flight.front()?;
        if oldest.submits.sent < oldest.submits.len() {
            return Some(Ok(false));
        }
        let values = [self.completed + 1; 2];
        let info = vk::SemaphoreWaitInfo::default()
            .semaphores(&oldest.signals)
            .values(&values[..oldest.signals.len()]);
        let nanos = timeout.as_nanos().try_into().unwrap_or(u64::MAX);
        // SAFETY: the semaphores are timelines of this device.
        Some(match unsafe { gpu.device.wait_semaphores(&info, nanos) } {
            Err(vk::Result::TIMEOUT) => Ok(false),
            waited => waited.called("vkWaitSemaphores").map(|()| true),
        })
    }

    pub fn poll(&mut self, gpu: &Gpu) -> Result<()> {
        while self.wait_for_oldest(gpu, Duration::ZERO).transpose()? == Some(true)
            && let Some(flush) = self.in_flight.pop_front()
        {
            self.completed += 1;
            self.ready = flush.reach.request;
            self.freed = flush.reach.ring;
            self.spare.push(flush);
        }
        Ok(())
    }

    pub fn destroy_spares(&mut self, gpu: &Gpu) {
        for flush in std::mem::take(&mut self.spare) {
            flush.destroy(gpu);
        }
    }

    /// The queues must be idle, or the device lost.
    pub fn destroy(&mut self, gpu: &Gpu) {
        self.spare.extend(self.in_flight.drain(..));
        self.destroy_spares(gpu);
        for timeline in self.timelines.all() {
            // SAFETY: nothing uses it any more, and a null handle is ignored.
            unsafe { gpu.device.destroy_semaphore(std::mem::take(timeline), None) };
        }
    }
}
