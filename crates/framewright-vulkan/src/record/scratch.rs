//! The command buffers and events of one execution, reused once it is complete.

use std::ops::Range;

use ash::vk;
use framewright_core::{PerQueue, Plan, Queue};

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

#[derive(Default)]
pub(crate) struct Scratch {
    /// By worker.
    pools: Vec<PerQueue<Pool>>,
    pub segments: Vec<Segment>,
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
        let trims = self.trimmed.is_none();
        let flags =
            if trims { vk::CommandPoolResetFlags::RELEASE_RESOURCES } else { Default::default() };
        for pool in self.pools.iter_mut().flat_map(|pools| &mut pools.0) {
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
        if pool.handle == vk::CommandPool::null() {
            let info = vk::CommandPoolCreateInfo::default()
                .flags(vk::CommandPoolCreateFlags::TRANSIENT)
                .queue_family_index(gpu.abilities.family(queue));
            // SAFETY: the family is that of one of the device's queues.
            pool.handle = unsafe { gpu.device.create_command_pool(&info, None) }
                .called("vkCreateCommandPool")?;
            gpu.name(pool.handle, format_args!("Framewright {queue} pool {}", worker.0));
            self.created += 1;
        }
        if pool.used == pool.buffers.len() {
            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(pool.handle)
                .command_buffer_count(1);
            // SAFETY: only this thread uses the pool now.
            pool.buffers.extend(
                unsafe { gpu.device.allocate_command_buffers(&info) }
                    .called("vkAllocateCommandBuffers")?,
            );
            gpu.name(
                pool.buffers[pool.used],
                format_args!("Framewright {queue} commands {}.{}", worker.0, pool.used),
            );
            self.created += 1;
        }
        self.segments.push(Segment {
            batch,
            queue,
            commands,
            worker,
            cmd: pool.buffers[pool.used],
            own_buffer: true,
        });
        pool.used += 1;
        Ok(())
    }

    /// Whatever used this must be complete.
    pub fn destroy(&mut self, gpu: &Gpu) {
        for pool in self.pools.drain(..).flat_map(|pools| pools.0) {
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
