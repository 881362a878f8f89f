//! The command buffers and events of one execution, reused once it is complete.

use std::ops::Range;

use ash::vk::{self, CommandBufferLevel as Level};
use framewright_core::{PassId, PerQueue, Plan, Queue, Rect};

use super::replay::Replay;
use super::timestamps::Timestamps;
use crate::error::{Called, Result};
use crate::gpu::Gpu;
use crate::idle::Tick;

/// Who records a segment: the calling thread, or one of the jobs, which count from 1.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Worker(pub usize);

impl Worker {
    pub const CALLER: Self = Self(0);
}

/// Some of a batch's commands, which one worker records into one command buffer.
pub(crate) struct Segment {
    pub batch: u32,
    pub queue: Queue,
    pub commands: Range<u32>,
    pub worker: Worker,
    pub cmd: vk::CommandBuffer,
    /// The command buffer is the runtime's, to begin and to end.
    pub own_buffer: bool,
}

#[derive(Default)]
struct Pool {
    handle: vk::CommandPool,
    buffers: Vec<vk::CommandBuffer>,
    used: usize,
}

impl Pool {
    /// An unused command buffer. All those of one pool are of one level.
    #[inline]
    fn next(
        &mut self,
        gpu: &Gpu,
        queue: Queue,
        worker: Worker,
        level: Level,
        created: &mut u64,
    ) -> Result<vk::CommandBuffer> {
        let kind = if level == Level::SECONDARY { "secondary " } else { "" };
        if self.handle == vk::CommandPool::null() {
            let info = vk::CommandPoolCreateInfo::default()
                .flags(vk::CommandPoolCreateFlags::TRANSIENT)
                .queue_family_index(gpu.abilities.family(queue));
            // SAFETY: the family is that of one of the device's queues.
            self.handle = unsafe { gpu.device.create_command_pool(&info, None) }
                .called("vkCreateCommandPool")?;
            gpu.name(self.handle, format_args!("Framewright {queue} {kind}pool {}", worker.0));
            *created += 1;
        }
        if self.used == self.buffers.len() {
            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(self.handle)
                .level(level)
                .command_buffer_count(1);
            // SAFETY: only this thread uses the pool now.
            let made = unsafe { gpu.device.allocate_command_buffers(&info) };
            self.buffers.extend(made.called("vkAllocateCommandBuffers")?);
            gpu.name(
                self.buffers[self.used],
                format_args!("Framewright {queue} {kind}commands {}.{}", worker.0, self.used),
            );
            *created += 1;
        }
        self.used += 1;
        Ok(self.buffers[self.used - 1])
    }
}

#[derive(Default)]
pub(crate) struct Scratch {
    /// By worker.
    pools: Vec<PerQueue<Pool>>,
    pub segments: Vec<Segment>,
    /// The runs that come from kept command buffers, in the order of their commands.
    pub replays: Vec<Replay>,
    /// For secondary command buffers, by the index of their share.
    share_pools: Vec<Pool>,
    /// The passes that this execution splits, in declared order, with their render areas.
    pub split_passes: Vec<(PassId, Rect)>,
    /// Their secondary command buffers: for each of them, one from each pool.
    shares: Vec<vk::CommandBuffer>,
    pub events: Vec<vk::Event>,
    /// How many of the events may be set.
    events_used: usize,
    pub timestamps: Timestamps,
    /// When the pools last handed their memory back; `None` if that is due.
    trimmed: Option<Tick>,
    /// Objects made since this was last taken.
    pub created: u64,
}

impl Scratch {
    /// Gets ready for `plan`. Whatever used this before must be complete.
    pub fn reset(&mut self, gpu: &Gpu, plan: &Plan, now: Tick) -> Result<()> {
        self.segments.clear();
        self.replays.clear();
        self.split_passes.clear();
        self.shares.clear();
        let trims = self.trimmed.is_none();
        let flags =
            if trims { vk::CommandPoolResetFlags::RELEASE_RESOURCES } else { Default::default() };
        let pools = self.pools.iter_mut().flat_map(|pools| &mut pools.0);
        for pool in pools.chain(&mut self.share_pools) {
            if pool.used > 0 || (trims && !pool.buffers.is_empty()) {
                // SAFETY: none of its command buffers is pending.
                unsafe { gpu.device.reset_command_pool(pool.handle, flags) }
                    .called("vkResetCommandPool")?;
                pool.used = 0;
            }
        }
        self.trimmed.get_or_insert(now);
        for &event in &self.events[..self.events_used] {
            // SAFETY: nothing pending waits for it.
            unsafe { gpu.device.reset_event(event) }.called("vkResetEvent")?;
        }
        while self.events.len() < plan.events as usize {
            // SAFETY: the device is valid.
            let event = unsafe { gpu.device.create_event(&Default::default(), None) }
                .called("vkCreateEvent")?;
            gpu.name(event, format_args!("split barrier {}", self.events.len()));
            self.events.push(event);
            self.created += 1;
        }
        self.events_used = plan.events as usize;
        self.timestamps.forget();
        Ok(())
    }

    /// A pool keeps the memory of the most commands that it ever held, and only the driver knows
    /// how much the callbacks recorded. So now and then a reset hands all of it back.
    pub fn trim_if_untrimmed_since(&mut self, cutoff: Tick) {
        self.trimmed.take_if(|&mut trimmed| trimmed < cutoff);
    }

    pub fn add_segment(
        &mut self,
        gpu: &Gpu,
        batch: u32,
        queue: Queue,
        commands: Range<u32>,
        worker: Worker,
    ) -> Result<()> {
        self.pools.resize_with(self.pools.len().max(worker.0 + 1), Default::default);
        let pool = &mut self.pools[worker.0][queue];
        let cmd = pool.next(gpu, queue, worker, Level::PRIMARY, &mut self.created)?;
        self.segments.push(Segment { batch, queue, commands, worker, cmd, own_buffer: true });
        Ok(())
    }

    /// The places of one batch's segments.
    #[inline]
    pub fn segments_of(&self, batch: usize) -> Range<usize> {
        let before = |batch| self.segments.partition_point(|it| (it.batch as usize) < batch);
        before(batch)..before(batch + 1)
    }

    /// The replays that hold any of these commands.
    #[inline]
    pub fn replays_among(&self, commands: Range<u32>) -> &[Replay] {
        let earlier = self.replays.partition_point(|replay| replay.commands.end <= commands.start);
        let later = &self.replays[earlier..];
        &later[..later.partition_point(|replay| replay.commands.start < commands.end)]
    }

    /// Gives a pass a secondary command buffer for each job. All passes have the same number of
    /// jobs.
    pub fn split(&mut self, gpu: &Gpu, pass: PassId, area: Rect, jobs: usize) -> Result<()> {
        self.share_pools.resize_with(self.share_pools.len().max(jobs), Default::default);
        for (index, pool) in self.share_pools[..jobs].iter_mut().enumerate() {
            let worker = Worker(index + 1);
            let cmd =
                pool.next(gpu, Queue::Graphics, worker, Level::SECONDARY, &mut self.created)?;
            self.shares.push(cmd);
        }
        let place = self.split_passes.partition_point(|split| split.0 < pass);
        self.split_passes.insert(place, (pass, area));
        Ok(())
    }

    /// How many shares each split pass has.
    pub fn shares_a_pass(&self) -> usize {
        self.shares.len().checked_div(self.split_passes.len()).unwrap_or(0)
    }

    /// The secondary command buffers of a pass; none unless this execution splits it.
    pub fn shares_of(&self, pass: PassId) -> &[vk::CommandBuffer] {
        let count = self.shares_a_pass();
        match self.split_passes.binary_search_by_key(&pass, |split| split.0) {
            Ok(place) => &self.shares[place * count..][..count],
            Err(_) => &[],
        }
    }

    /// Whatever used this must be complete.
    pub fn destroy(&mut self, gpu: &Gpu) {
        for pool in self.pools.drain(..).flat_map(|pools| pools.0).chain(self.share_pools.drain(..))
        {
            // SAFETY: none of its command buffers is pending, and a null handle is ignored.
            unsafe { gpu.device.destroy_command_pool(pool.handle, None) };
        }
        for event in self.events.drain(..) {
            // SAFETY: nothing pending uses it.
            unsafe { gpu.device.destroy_event(event, None) };
        }
        self.timestamps.destroy(gpu);
    }
}
