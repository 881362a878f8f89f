//! One execution's batches, in the form that `vkQueueSubmit2` takes.

use std::ops::Range;

use ash::vk;
use framewright_core::{Queue, Stages};
use smallvec::SmallVec;

use crate::convert::ToVulkan;
use crate::error::{Called, Result};
use crate::gpu::Gpu;

/// Command buffers for one queue, with their waits and signals. To add your own, build another
/// from it.
#[derive(Clone, Copy, Debug)]
pub struct Batch<'r> {
    /// The queue, by its role.
    pub queue: Queue,
    /// What to wait for.
    pub waits: &'r [vk::SemaphoreSubmitInfo<'static>],
    /// What to run.
    pub commands: &'r [vk::CommandBufferSubmitInfo<'static>],
    /// What to signal.
    pub signals: &'r [vk::SemaphoreSubmitInfo<'static>],
}

impl<'r> Batch<'r> {
    /// The batch as Vulkan takes it.
    pub fn submit_info(&self) -> vk::SubmitInfo2<'r> {
        vk::SubmitInfo2::default()
            .wait_semaphore_infos(self.waits)
            .command_buffer_infos(self.commands)
            .signal_semaphore_infos(self.signals)
    }
}

struct Ranges {
    queue: Queue,
    waits: Range<usize>,
    commands: Range<usize>,
    signals: Range<usize>,
}

/// Waits, commands and signals go to the batch that was begun last.
#[derive(Default)]
pub(crate) struct Submits {
    batches: Vec<Ranges>,
    waits: Vec<vk::SemaphoreSubmitInfo<'static>>,
    commands: Vec<vk::CommandBufferSubmitInfo<'static>>,
    signals: Vec<vk::SemaphoreSubmitInfo<'static>>,
    /// How many batches have been submitted.
    pub sent: usize,
}

/// Batches in one call at most, which keeps their list on the stack.
const BATCHES_A_CALL: usize = 8;

impl Submits {
    pub fn clear(&mut self) {
        self.batches.clear();
        self.waits.clear();
        self.commands.clear();
        self.signals.clear();
        self.sent = 0;
    }

    pub fn len(&self) -> usize {
        self.batches.len()
    }

    pub fn begin(&mut self, queue: Queue) {
        let empty = |at: usize| at..at;
        self.batches.push(Ranges {
            queue,
            waits: empty(self.waits.len()),
            commands: empty(self.commands.len()),
            signals: empty(self.signals.len()),
        });
    }

    fn last_batch(&mut self) -> &mut Ranges {
        self.batches.last_mut().expect("a batch has been begun")
    }

    pub fn wait(&mut self, semaphore: vk::Semaphore, value: u64, stages: Stages) {
        self.waits.push(
            vk::SemaphoreSubmitInfo::default()
                .semaphore(semaphore)
                .value(value)
                .stage_mask(stages.to_vk()),
        );
        self.last_batch().waits.end += 1;
    }

    pub fn run(&mut self, cmd: vk::CommandBuffer) {
        self.commands.push(vk::CommandBufferSubmitInfo::default().command_buffer(cmd));
        self.last_batch().commands.end += 1;
    }

    pub fn signal(&mut self, semaphore: vk::Semaphore, value: u64) {
        let all = vk::PipelineStageFlags2::ALL_COMMANDS;
        self.signals.push(
            vk::SemaphoreSubmitInfo::default().semaphore(semaphore).value(value).stage_mask(all),
        );
        self.last_batch().signals.end += 1;
    }

    pub fn unsent(&self) -> impl Iterator<Item = Batch<'_>> {
        self.batches[self.sent..].iter().map(|ranges| Batch {
            queue: ranges.queue,
            waits: &self.waits[ranges.waits.clone()],
            commands: &self.commands[ranges.commands.clone()],
            signals: &self.signals[ranges.signals.clone()],
        })
    }

    /// Submits the rest in order, with one call for neighbours on one queue.
    pub fn send(&mut self, gpu: &Gpu) -> Result<()> {
        while let Some(queue) = self.batches.get(self.sent).map(|batch| batch.queue) {
            let neighbours =
                self.unsent().take_while(|batch| batch.queue == queue).take(BATCHES_A_CALL);
            let infos: SmallVec<[_; BATCHES_A_CALL]> =
                neighbours.map(|batch| batch.submit_info()).collect();
            // SAFETY: the command buffers are recorded, and all that the batches wait for is
            // submitted.
            unsafe { gpu.device.queue_submit2(gpu.queues[queue], &infos, vk::Fence::null()) }
                .called("vkQueueSubmit2")?;
            let count = infos.len();
            drop(infos);
            self.sent += count;
        }
        Ok(())
    }
}
