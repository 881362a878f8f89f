//! The secondary command buffers that are kept, from allocating them to freeing them.

use std::sync::Arc;

use ash::vk;
use framewright_core::Queue;

use crate::error::{Called, Result};
use crate::gpu::Gpu;
use crate::idle::trim_list;
use crate::record::{KeptCommands, Worker};
use crate::ticket::Serial;

pub(super) struct KeptBuffer {
    pub cmd: vk::CommandBuffer,
    /// The last execution that it was chosen for. That may have failed or been abandoned.
    pub last_used: Serial,
    pool: vk::CommandPool,
    life: Arc<()>,
}

impl KeptBuffer {
    pub fn token(&self) -> KeptCommands {
        KeptCommands(Arc::downgrade(&self.life))
    }
}

/// How far the executions have come, before the next is recorded.
#[derive(Clone, Copy)]
pub(crate) struct Serials {
    pub next: Serial,
    pub completed: Serial,
}

impl Serials {
    /// A buffer is chosen only while it is idle. So it is idle again if the execution that it was
    /// chosen for came to nothing, which gave that serial back.
    #[inline]
    pub(super) fn find_idle(self, buffer: &KeptBuffer) -> bool {
        buffer.last_used <= self.completed || buffer.last_used >= self.next
    }
}

/// Only one thread at a time may record into a pool's buffers, so each worker has its own.
struct Pool {
    handle: vk::CommandPool,
    user: (Worker, Queue),
    buffers: usize,
    has_freed: bool,
}

#[derive(Default)]
pub(super) struct Pools {
    pools: Vec<Pool>,
    /// Buffers that have been given up, and that the GPU may still be running.
    retired: Vec<KeptBuffer>,
    pub created: u64,
}

impl Pools {
    /// How many buffers there are, with those that are retired.
    pub fn buffers(&self) -> usize {
        self.pools.iter().map(|pool| pool.buffers).sum()
    }

    pub fn allocate(&mut self, gpu: &Gpu, worker: Worker, queue: Queue) -> Result<KeptBuffer> {
        let pool = self.pool_for(gpu, worker, queue)?;
        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(pool.handle)
            .level(vk::CommandBufferLevel::SECONDARY)
            .command_buffer_count(1);
        // SAFETY: no worker is recording now.
        let made = unsafe { gpu.device.allocate_command_buffers(&info) };
        let cmd = made.called("vkAllocateCommandBuffers")?[0];
        pool.buffers += 1;
        let pool = pool.handle;
        self.created += 1;
        Ok(KeptBuffer { cmd, last_used: Serial::START, pool, life: Arc::new(()) })
    }

    fn pool_for(&mut self, gpu: &Gpu, worker: Worker, queue: Queue) -> Result<&mut Pool> {
        let user = (worker, queue);
        let place = self.pools.iter().position(|pool| pool.user == user);
        let place = place.unwrap_or(self.pools.len());
        if place == self.pools.len() {
            let info = vk::CommandPoolCreateInfo::default()
                .queue_family_index(gpu.abilities.family(queue));
            // SAFETY: the family is that of one of the device's queues.
            let handle = unsafe { gpu.device.create_command_pool(&info, None) }
                .called("vkCreateCommandPool")?;
            gpu.name(handle, format_args!("Framewright {queue} kept pool {}", worker.0));
            self.pools.push(Pool { handle, user, buffers: 0, has_freed: false });
            self.created += 1;
        }
        Ok(&mut self.pools[place])
    }

    pub fn retire(&mut self, buffer: KeptBuffer) {
        self.retired.push(buffer);
    }

    /// Frees the retired buffers that the GPU is done with.
    #[inline]
    pub fn collect(&mut self, gpu: &Gpu, serials: Serials) {
        if self.retired.is_empty() {
            return;
        }
        for buffer in self.retired.extract_if(.., |buffer| serials.find_idle(buffer)) {
            // SAFETY: it is of this pool and not pending, and no worker is recording now.
            unsafe { gpu.device.free_command_buffers(buffer.pool, &[buffer.cmd]) };
            let pool = self.pools.iter_mut().find(|pool| pool.handle == buffer.pool);
            let pool = pool.expect("a pool outlives its buffers");
            pool.buffers -= 1;
            pool.has_freed = true;
        }
    }

    /// Hands the memory of freed buffers back to the driver.
    pub fn trim(&mut self, gpu: &Gpu) {
        for pool in self.pools.extract_if(.., |pool| pool.buffers == 0) {
            // SAFETY: it has no buffers.
            unsafe { gpu.device.destroy_command_pool(pool.handle, None) };
        }
        for pool in &mut self.pools {
            if std::mem::take(&mut pool.has_freed) {
                // SAFETY: no worker is recording now, and trimming leaves live buffers alone.
                unsafe { gpu.device.trim_command_pool(pool.handle, Default::default()) };
            }
        }
        trim_list(&mut self.retired);
    }

    /// No buffer may be pending.
    pub fn destroy(&mut self, gpu: &Gpu) {
        for pool in self.pools.drain(..) {
            // SAFETY: by the contract.
            unsafe { gpu.device.destroy_command_pool(pool.handle, None) };
        }
        self.retired.clear();
    }
}
