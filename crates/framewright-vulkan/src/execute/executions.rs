//! The executions between recording and completion, and the timelines that tell them apart.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use ash::vk;
use framewright_core::{PassTiming, PerQueue, Plan, Queue};
use smallvec::SmallVec;

use super::execution::{Execution, Frontier, Phase};
use crate::error::{Called, Error, Result};
use crate::gpu::Gpu;
use crate::memory::Progress;
use crate::swapchain::Swapchains;
use crate::ticket::Ticket;

pub(crate) struct Executions {
    gpu: Arc<Gpu>,
    pub(super) timelines: PerQueue<vk::Semaphore>,
    pub frontier: Frontier,
    /// Values that the timelines are known to have reached.
    pub(super) reached: PerQueue<u64>,
    /// Oldest first.
    pub active: VecDeque<Box<Execution>>,
    /// All that these last did is complete. The last is the next to be recorded into.
    #[expect(clippy::vec_box, reason = "they move to and from `active`")]
    pub(super) spare: Vec<Box<Execution>>,
    pub completed: Progress,
    pub timings: (u64, Vec<PassTiming>),
    pub created: u64,
}

impl Executions {
    pub fn new(gpu: Arc<Gpu>) -> Result<Self> {
        let (timelines, frontier, reached, active, spare, timings) = Default::default();
        let mut executions = Self {
            gpu,
            timelines,
            frontier,
            reached,
            active,
            spare,
            completed: Progress::default(),
            timings,
            created: 0,
        };
        let abilities = executions.gpu.abilities;
        for queue in Queue::ALL.into_iter().filter(|&queue| abilities.serving(queue) == queue) {
            let made =
                executions.gpu.semaphore(vk::SemaphoreType::TIMELINE, format_args!("Framewright {queue} timeline"));
            executions.timelines[queue] = made.inspect_err(|_| executions.destroy(&mut Swapchains::default()))?;
        }
        Ok(executions)
    }

    /// Makes the next execution, now recorded with `plan`, the one that later ones follow. It is the
    /// last to signal on each queue where `values` have moved on.
    #[inline]
    pub fn add_recorded(&mut self, serial: u64, plan: &Plan, values: PerQueue<u64>) -> &mut Execution {
        let mut execution = self.spare.pop().expect("it stays among the spare ones while it is recorded");
        let frontier = &mut self.frontier;
        (execution.serial, execution.phase, execution.followed) = (serial, Phase::Recorded, *frontier);
        execution.values =
            PerQueue::from_fn(|queue| if values[queue] > frontier.values[queue] { values[queue] } else { 0 });
        self.created += std::mem::take(&mut execution.scratch.created);
        frontier.values = values;
        if !plan.blocks.is_empty() {
            frontier.heap_users = plan.heap_exit;
            frontier.heap_values = PerQueue::from_fn(|queue| (!execution.in_engines_commands).then_some(values[queue]));
        }
        self.active.push_back(execution);
        let last = self.active.len() - 1;
        &mut self.active[last]
    }

    /// Whether an async queue may still be using the heap.
    pub fn heap_is_busy_elsewhere(&self) -> bool {
        let Frontier { heap_users, heap_values, .. } = &self.frontier;
        let busy = |queue| !heap_users[queue].stages.is_empty() && heap_values[queue] > Some(self.reached[queue]);
        Queue::Graphics.others().any(busy)
    }

    #[inline]
    pub fn require_none_pending(&self) -> Result<()> {
        match self.active.iter().any(|execution| execution.phase == Phase::Recorded) {
            true => {
                Err(Error::Misuse("an earlier recording is neither committed nor abandoned; do one of the two first"))
            }
            false => Ok(()),
        }
    }

    /// Submits and presents whatever committed executions still have to.
    #[inline]
    pub fn send_committed(&mut self, swapchains: &mut Swapchains) -> Result<()> {
        for execution in self.active.iter_mut().filter(|execution| execution.phase == Phase::Committed) {
            execution.submits.send(&self.gpu)?;
            while let Some(image) = execution.images.last() {
                swapchains.get(image.swapchain)?.present(&self.gpu, image)?;
                execution.awaited.push(image.ready);
                execution.images.pop();
            }
        }
        Ok(())
    }

    /// Waits until fewer than `limit` of the runtime's own submissions are on the GPU.
    #[inline]
    pub fn throttle(&mut self, limit: usize, swapchains: &mut Swapchains) -> Result<()> {
        let running = self.active.iter().rev().filter(|execution| execution.phase == Phase::Committed);
        match running.skip(limit.max(1) - 1).map(|execution| execution.values).reduce(later_of) {
            Some(values) => self.wait_for_values(values, Duration::MAX).map(|_| self.retire_complete(swapchains)),
            None => self.poll(swapchains),
        }
    }

    pub fn wait(&mut self, ticket: Ticket, timeout: Duration, swapchains: &mut Swapchains) -> Result<bool> {
        let mut values = PerQueue::default();
        for execution in self.active.iter().take_while(|execution| execution.serial <= ticket.0) {
            match execution.phase {
                Phase::Committed => values = later_of(values, execution.values),
                Phase::Finished | Phase::Abandoned => {}
                Phase::Recorded => {
                    return Err(Error::Misuse("a wait for a recording that is not committed would never end"));
                }
                Phase::WithEngine => {
                    return Err(Error::Misuse(
                        "a frame is in the engine's command buffer; wait for that, and call `finished`",
                    ));
                }
            }
        }
        let in_time = self.wait_for_values(values, timeout)?;
        self.retire_complete(swapchains);
        Ok(in_time)
    }

    fn wait_for_values(&mut self, values: PerQueue<u64>, timeout: Duration) -> Result<bool> {
        let ahead = Queue::ALL.into_iter().filter(|&queue| values[queue] > self.reached[queue]);
        let (semaphores, numbers): (SmallVec<[_; 3]>, SmallVec<[_; 3]>) =
            ahead.map(|queue| (self.timelines[queue], values[queue])).unzip();
        if !semaphores.is_empty() {
            let info = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&numbers);
            // SAFETY: the semaphores are the runtime's timelines.
            match unsafe { self.gpu.device.wait_semaphores(&info, timeout.as_nanos().try_into().unwrap_or(u64::MAX)) } {
                Err(vk::Result::TIMEOUT) => return Ok(false),
                waited => waited.called("vkWaitSemaphores")?,
            }
        }
        self.reached = later_of(self.reached, values);
        Ok(true)
    }

    /// Finds out how far the GPU has come, without waiting.
    pub fn poll(&mut self, swapchains: &mut Swapchains) -> Result<()> {
        for queue in Queue::ALL {
            if self.frontier.values[queue] > self.reached[queue] {
                // SAFETY: the semaphore is one of the runtime's timelines.
                let value = unsafe { self.gpu.device.get_semaphore_counter_value(self.timelines[queue]) };
                self.reached[queue] = value.called("vkGetSemaphoreCounterValue")?;
            }
        }
        self.retire_complete(swapchains);
        Ok(())
    }

    pub fn retire_complete(&mut self, swapchains: &mut Swapchains) {
        while let Some(oldest) = self.active.front() {
            let ran = oldest.phase == Phase::Committed
                && oldest.images.is_empty()
                && later_of(self.reached, oldest.values) == self.reached;
            let Some(mut execution) = (ran || matches!(oldest.phase, Phase::Finished | Phase::Abandoned))
                .then(|| self.active.pop_front())
                .flatten()
            else {
                break;
            };
            self.completed.all = execution.serial;
            if execution.phase == Phase::Finished || (ran && execution.values[Queue::Graphics] > 0) {
                self.completed.graphics = execution.serial;
            }
            swapchains.spare_semaphores.append(&mut execution.awaited);
            if execution.scratch.timestamps.is_on() && execution.scratch.timestamps.read(&self.gpu, &mut self.timings.1)
            {
                self.timings.0 = execution.serial;
            }
            self.spare.push(execution);
        }
    }

    /// The queues must be idle, or the device lost.
    pub fn destroy(&mut self, swapchains: &mut Swapchains) {
        self.completed = Progress::DONE;
        for mut execution in self.active.drain(..).chain(self.spare.drain(..)) {
            swapchains
                .spare_semaphores
                .extend(execution.awaited.iter().copied().chain(execution.images.iter().map(|image| image.ready)));
            execution.scratch.destroy(&self.gpu);
        }
        for timeline in std::mem::take(&mut self.timelines).0 {
            // SAFETY: nothing uses it any more, and a null handle is ignored.
            unsafe { self.gpu.device.destroy_semaphore(timeline, None) };
        }
        self.frontier = Frontier::default();
    }
}

fn later_of(a: PerQueue<u64>, b: PerQueue<u64>) -> PerQueue<u64> {
    PerQueue::from_fn(|queue| a[queue].max(b[queue]))
}
