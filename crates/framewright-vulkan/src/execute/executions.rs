//! The executions between recording and completion, and the timelines that tell them apart.
//! `docs/runtime.md` has their states.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use ash::vk;
use framewright_core::{PassTiming, PerQueue, Plan, Queue};

use super::DisplayFrame;
use super::execution::{Execution, Frontier, Phase};
use crate::error::{Called, Error, Result};
use crate::gpu::Gpu;
use crate::idle::{Tick, trim_list};
use crate::memory::{Objects, Progress};
use crate::record::PassNames;
use crate::swapchain::Swapchains;
use crate::ticket::Serial;

/// The GPU times of the latest timed execution that is complete.
#[derive(Default)]
pub(crate) struct Timings {
    pub serial: Option<Serial>,
    pub passes: Vec<PassTiming>,
}

/// A committed execution of the runtime's own that is not known to be complete.
#[derive(Clone, Copy)]
struct Running {
    values: PerQueue<u64>,
    /// The count of its display frame.
    display_frame: u64,
    /// Rises by one with each display frame in the list. That count also takes in those in the
    /// engine's command buffers, which are the engine's to pace.
    ordinal: usize,
}

pub(crate) struct Executions {
    gpu: Arc<Gpu>,
    pub(super) timelines: PerQueue<vk::Semaphore>,
    /// Their images and semaphores pass through the executions.
    pub swapchains: Swapchains,
    pub frontier: Frontier,
    /// Values that the timelines are known to have reached.
    pub(super) reached: PerQueue<u64>,
    /// Oldest first, with consecutive serials. The open recordings come last.
    pub active: VecDeque<Box<Execution>>,
    /// All that these last did is complete. The last is the next to be recorded into.
    #[expect(clippy::vec_box, reason = "they move to and from `active`")]
    pub(super) spare: Vec<Box<Execution>>,
    /// Oldest first.
    running: VecDeque<Running>,
    /// Executions up to this one have nothing left to submit or present.
    sent: Serial,
    pub completed: Progress,
    /// The cutoff of the last eviction, for those that were in flight then.
    idle_cutoff: Tick,
    pub timings: Timings,
    pub(super) pass_names: PassNames,
    pub created: u64,
}

impl Executions {
    pub fn new(gpu: Arc<Gpu>) -> Result<Self> {
        let abilities = gpu.abilities;
        let mut executions = Self {
            gpu,
            timelines: PerQueue::default(),
            swapchains: Swapchains::default(),
            frontier: Frontier::default(),
            reached: PerQueue::default(),
            active: VecDeque::new(),
            spare: Vec::new(),
            running: VecDeque::new(),
            sent: Serial::START,
            completed: Progress::default(),
            idle_cutoff: Tick::default(),
            timings: Timings::default(),
            pass_names: PassNames::default(),
            created: 0,
        };
        for queue in Queue::ALL.into_iter().filter(|&queue| abilities.serving(queue) == queue) {
            let made = executions.gpu.semaphore(
                vk::SemaphoreType::TIMELINE,
                format_args!("Framewright {queue} timeline"),
            );
            executions.timelines[queue] = made.inspect_err(|_| executions.destroy_timelines())?;
        }
        Ok(executions)
    }

    /// Makes the next execution, now recorded with `plan`, the one that later ones follow. It is
    /// the last to signal on each queue where `values` have moved on.
    #[inline]
    pub fn add_recorded(
        &mut self,
        serial: Serial,
        display: DisplayFrame,
        plan: &Plan,
        values: PerQueue<u64>,
    ) -> &mut Execution {
        debug_assert_eq!(serial.count_after(self.completed.all), self.active.len() + 1);
        let mut execution =
            self.spare.pop().expect("it stays among the spare ones while it is recorded");
        let frontier = &mut self.frontier;
        execution.serial = serial;
        execution.display_frame = display.count;
        execution.phase = Phase::Recorded;
        execution.followed = *frontier;
        execution.values = PerQueue::from_fn(|queue| {
            if values[queue] > frontier.values[queue] { values[queue] } else { 0 }
        });
        self.created += std::mem::take(&mut execution.scratch.created);
        frontier.values = values;
        frontier.display = display;
        if !plan.blocks.is_empty() {
            frontier.follow_heap(plan, execution.values[Queue::Graphics] > 0);
        }
        self.active.push_back(execution);
        let last = self.active.len() - 1;
        &mut self.active[last]
    }

    /// How many of the active executions have this serial or an earlier one.
    #[inline]
    pub fn count_up_to(&self, serial: Serial) -> usize {
        self.active.len().min(serial.count_after(self.completed.all))
    }

    /// The place among the active executions of the first open recording, or else their number.
    #[inline]
    pub fn first_open(&self) -> usize {
        self.active.partition_point(|execution| execution.phase != Phase::Recorded)
    }

    /// Commits the first open recording, of which the first `batches_sent` batches are submitted.
    #[inline]
    pub fn commit(&mut self, position: usize, batches_sent: usize) -> &Execution {
        debug_assert_eq!(position, self.first_open());
        let execution = &mut self.active[position];
        execution.submits.sent = batches_sent.min(execution.submits.len());
        if execution.in_engines_commands {
            execution.phase = Phase::WithEngine;
        } else {
            execution.phase = Phase::Committed;
            let (values, display_frame) = (execution.values, execution.display_frame);
            let ordinal = ordinal_after(self.running.back(), display_frame);
            self.running.push_back(Running { values, display_frame, ordinal });
        }
        execution
    }

    /// Notes that the engine's command buffers up to `serial` are complete.
    pub fn finish(&mut self, serial: Serial) {
        for execution in self.active.range_mut(..self.count_up_to(serial)) {
            if execution.phase == Phase::WithEngine {
                execution.phase = Phase::Finished;
            }
        }
        self.retire_complete();
    }

    /// Takes back the last execution, which is an open recording. Its images are kept for the next
    /// frame.
    pub fn abandon_last(&mut self) {
        let Some(mut execution) = self.active.pop_back() else { return };
        debug_assert_eq!(execution.phase, Phase::Recorded);
        execution.scratch.timestamps.forget();
        for image in execution.images.drain(..) {
            self.swapchains.hold(image);
        }
        self.frontier = execution.followed;
        self.recycle(execution);
    }

    /// Whether a recorded frame may have work on a queue that is not complete.
    pub fn is_busy(&self, queue: Queue) -> bool {
        self.frontier.values[queue] > self.reached[queue]
    }

    /// Whether an async queue may still be using the heap.
    pub fn heap_is_busy_elsewhere(&self) -> bool {
        let Frontier { heap_users, heap_values, .. } = &self.frontier;
        let busy = |queue| {
            !heap_users[queue].stages.is_empty() && heap_values[queue] > Some(self.reached[queue])
        };
        Queue::Graphics.others().any(busy)
    }

    #[inline]
    pub fn require_none_pending(&self) -> Result<()> {
        if self.active.back().is_some_and(|last| last.phase == Phase::Recorded) {
            return Err(Error::Misuse(
                "an earlier recording is neither committed nor abandoned; do one of the two first",
            ));
        }
        Ok(())
    }

    /// Submits and presents whatever committed executions still have to.
    #[inline]
    pub fn send_committed(&mut self) -> Result<()> {
        for execution in self.active.range_mut(self.count_up_to(self.sent)..) {
            if execution.phase == Phase::Recorded {
                break;
            }
            execution.submits.send(&self.gpu)?;
            while let Some(image) = execution.images.last() {
                self.swapchains.get(image.swapchain)?.present(&self.gpu, image)?;
                execution.awaited.push(image.ready);
                execution.images.pop();
            }
            self.sent = execution.serial;
        }
        Ok(())
    }

    /// Sends what is left, settles the semaphores of images that were never presented, and waits.
    /// Afterwards the device uses nothing of the runtime's, whether it is idle or lost.
    pub fn drain(&mut self) -> Result<()> {
        let sent = self.send_committed().and_then(|()| self.swapchains.settle_held(&self.gpu));
        // On a lost device a wait ends either way, with success or with that error ("Lost Device").
        let mut lost = sent.as_ref().is_err_and(Error::is_device_lost);
        for queue in self.gpu.queues.0 {
            // SAFETY: no other thread uses the queues now.
            match unsafe { self.gpu.device.queue_wait_idle(queue) } {
                Err(vk::Result::ERROR_DEVICE_LOST) => lost = true,
                Err(_) if lost => {}
                waited => waited.called("vkQueueWaitIdle")?,
            }
        }
        self.swapchains.spare_semaphores.append(&mut self.swapchains.settled);
        if !lost {
            return sent;
        }
        // A lost device will never present these.
        for execution in &mut self.active {
            for image in execution.images.drain(..) {
                self.swapchains.hold(image);
            }
        }
        Ok(())
    }

    /// Waits until fewer than `limit` display frames other than `next` have submissions of the
    /// runtime's own on the GPU.
    #[inline]
    pub fn throttle(&mut self, next: DisplayFrame, limit: usize) -> Result<()> {
        let ordinal = ordinal_after(self.running.back(), next.count);
        let surplus = self.running.iter().take_while(|old| ordinal - old.ordinal >= limit.max(1));
        let Some(values) = surplus.map(|old| old.values).reduce(later_of) else {
            return self.poll();
        };
        self.wait_for_values(values, Duration::MAX)?;
        self.retire_complete();
        Ok(())
    }

    /// Waits for the executions up to `serial`, and says whether they were complete within
    /// `timeout`.
    pub fn wait(&mut self, serial: Serial, timeout: Duration) -> Result<bool> {
        let mut values = PerQueue::default();
        for execution in self.active.range(..self.count_up_to(serial)) {
            match execution.phase {
                Phase::Committed => values = later_of(values, execution.values),
                Phase::Finished => {}
                Phase::Recorded => {
                    return Err(Error::Misuse(
                        "a wait for a recording that is not committed would never end",
                    ));
                }
                Phase::WithEngine => {
                    return Err(Error::Misuse(
                        "a frame is in the engine's command buffer; wait for that, and call \
                         `finished`",
                    ));
                }
            }
        }
        let in_time = self.wait_for_values(values, timeout)?;
        self.retire_complete();
        Ok(in_time)
    }

    fn wait_for_values(&mut self, values: PerQueue<u64>, timeout: Duration) -> Result<bool> {
        let mut semaphores = [vk::Semaphore::null(); Queue::ALL.len()];
        let mut awaited = [0; Queue::ALL.len()];
        let mut count = 0;
        for queue in Queue::ALL {
            debug_assert!(
                values[queue] <= self.frontier.values[queue],
                "no recording signals that value"
            );
            if values[queue] > self.reached[queue] {
                semaphores[count] = self.timelines[queue];
                awaited[count] = values[queue];
                count += 1;
            }
        }
        if count > 0 {
            let info = vk::SemaphoreWaitInfo::default()
                .semaphores(&semaphores[..count])
                .values(&awaited[..count]);
            // SAFETY: the semaphores are the runtime's timelines.
            match unsafe {
                self.gpu
                    .device
                    .wait_semaphores(&info, timeout.as_nanos().try_into().unwrap_or(u64::MAX))
            } {
                Err(vk::Result::TIMEOUT) => return Ok(false),
                waited => waited.called("vkWaitSemaphores")?,
            }
        }
        self.reached = later_of(self.reached, values);
        while self.running.front().is_some_and(|&oldest| self.has_reached(oldest.values)) {
            self.running.pop_front();
        }
        Ok(true)
    }

    /// Finds out how far the GPU has come, without waiting.
    ///
    /// It asks about whole executions. Told of one queue's progress alone, synchronization
    /// validation forgets accesses that link two others, and reports hazards that are not there.
    pub fn poll(&mut self) -> Result<()> {
        while let Some(&oldest) = self.running.front() {
            if !self.wait_for_values(oldest.values, Duration::ZERO)? {
                break;
            }
        }
        self.retire_complete();
        Ok(())
    }

    /// Sends what is left, and finds out how far the GPU has come.
    pub fn catch_up(&mut self) -> Result<()> {
        self.send_committed()?;
        self.poll()
    }

    fn has_reached(&self, values: PerQueue<u64>) -> bool {
        later_of(self.reached, values) == self.reached
    }

    fn is_complete(&self, execution: &Execution) -> bool {
        match execution.phase {
            Phase::Committed => execution.images.is_empty() && self.has_reached(execution.values),
            Phase::Finished => true,
            Phase::Recorded | Phase::WithEngine => false,
        }
    }

    fn retire_complete(&mut self) {
        while self.active.front().is_some_and(|oldest| self.is_complete(oldest))
            && let Some(mut execution) = self.active.pop_front()
        {
            debug_assert_eq!(execution.serial, self.completed.all.next());
            self.completed.all = execution.serial;
            if execution.phase == Phase::Finished || execution.values[Queue::Graphics] > 0 {
                self.completed.graphics = execution.serial;
            }
            self.swapchains.spare_semaphores.append(&mut execution.awaited);
            let timestamps = &mut execution.scratch.timestamps;
            if timestamps.is_on() && timestamps.read(&self.gpu, &mut self.timings.passes) {
                self.timings.serial = Some(execution.serial);
            }
            self.recycle(execution);
        }
    }

    fn recycle(&mut self, mut execution: Box<Execution>) {
        if execution.size.is_idle_since(self.idle_cutoff) {
            execution.scratch.destroy(&self.gpu);
        } else {
            self.spare.push(execution);
        }
    }

    /// Destroys the spare executions that no frame since `cutoff` has needed, or has come near to
    /// filling.
    pub fn evict_before(&mut self, cutoff: Tick) {
        self.idle_cutoff = cutoff;
        for mut execution in
            self.spare.extract_if(.., |execution| execution.size.is_idle_since(cutoff))
        {
            execution.scratch.destroy(&self.gpu);
        }
        for execution in self.active.iter_mut().chain(&mut self.spare) {
            execution.scratch.trim_if_untrimmed_since(cutoff);
        }
        self.pass_names.evict_before(cutoff);
        trim_list(&mut self.timings.passes);
    }

    /// The queues must be idle, or the device lost.
    pub fn destroy(&mut self, objects: &mut Objects) {
        self.completed = Progress::DONE;
        self.running.clear();
        for mut execution in self.active.drain(..).chain(self.spare.drain(..)) {
            self.swapchains.spare_semaphores.append(&mut execution.awaited);
            self.swapchains
                .spare_semaphores
                .extend(execution.images.iter().map(|image| image.ready));
            execution.scratch.destroy(&self.gpu);
        }
        self.frontier = Frontier::default();
        self.swapchains.destroy(&self.gpu, objects);
        self.destroy_timelines();
    }

    fn destroy_timelines(&mut self) {
        for timeline in std::mem::take(&mut self.timelines).0 {
            // SAFETY: nothing uses it any more, and a null handle is ignored.
            unsafe { self.gpu.device.destroy_semaphore(timeline, None) };
        }
    }
}

/// The [ordinal](Running::ordinal) of an execution that follows `last`.
fn ordinal_after(last: Option<&Running>, display_frame: u64) -> usize {
    last.map_or(0, |last| last.ordinal + usize::from(last.display_frame != display_frame))
}

fn later_of(a: PerQueue<u64>, b: PerQueue<u64>) -> PerQueue<u64> {
    PerQueue::from_fn(|queue| a[queue].max(b[queue]))
}
