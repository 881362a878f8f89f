//! Submission. A batch is checked as soon as its waits have signals, but counts as complete only
//! when the host learns that it is.

use std::collections::VecDeque;
use std::sync::Arc;

use ash::vk::{self, CommandBufferUsageFlags as Usage, Handle};
use smallvec::SmallVec;

use super::barriers::check_stages;
use super::commands::State;
use super::faults::EXECUTION;
use super::queries::QueryOp;
use super::semaphores::{Fence, Signal};
use super::{Device, Failure, Outcome, Serials, latest};
use crate::handle::FIRST_QUEUE;
use crate::machine::{Op, Step, Token};
use crate::pointers::slice;
use crate::{Profile, SemaphoreUse, Submission};

/// Inline, so that the null mode does not allocate.
type Few<T> = SmallVec<[T; 8]>;

struct Batch {
    serial: u64,
    submitted: Token,
    /// Each wait, with the signal that it claimed if it is binary.
    waits: Few<(SemaphoreUse, Option<Signal>)>,
    ops: Vec<Arc<Vec<Op>>>,
    query_ops: Vec<QueryOp>,
    signals: Few<SemaphoreUse>,
    fence: vk::Fence,
}

pub struct Queue {
    handle: vk::Queue,
    pub family: u32,
    /// Batches behind a timeline wait that has no signal yet.
    blocked: VecDeque<Batch>,
    /// The batches that are complete when its last unblocked one is.
    after: Serials,
}

impl Queue {
    pub fn all(profile: &Profile, base_handle: u64) -> Vec<Self> {
        let families = (0..)
            .zip(&profile.families)
            .flat_map(|(index, family)| (0..family.queue_count).map(move |_| index));
        let queue = |(family, id)| Self {
            handle: vk::Queue::from_raw(id),
            family,
            blocked: VecDeque::with_capacity(4),
            after: Serials::default(),
        };
        families.zip(base_handle + FIRST_QUEUE..).map(queue).collect()
    }
}

fn semaphore_use(info: &vk::SemaphoreSubmitInfo) -> SemaphoreUse {
    SemaphoreUse { semaphore: info.semaphore, value: info.value, stages: info.stage_mask }
}

impl Device {
    pub fn queue_handle(&self, family: u32, index: u32) -> Outcome<vk::Queue> {
        let queue = self.queues.iter().filter(|queue| queue.family == family).nth(index as usize);
        Ok(queue
            .ok_or_else(|| violation!(InvalidParameter, "family {family} has no queue {index}"))?
            .handle)
    }

    pub(super) fn queue_index(&self, handle: vk::Queue) -> Outcome<usize> {
        Ok(self
            .queues
            .iter()
            .position(|queue| queue.handle == handle)
            .ok_or_else(|| violation!(InvalidHandle, "{handle:?} is not a queue"))?)
    }

    /// Records a violation and carries on without the value.
    pub(super) fn tolerate<T>(&mut self, outcome: Outcome<T>) -> Option<T> {
        match outcome {
            Ok(value) => return Some(value),
            Err(Failure::Invalid(violation)) => self.report(violation),
            Err(Failure::Code(_)) => {}
        }
        None
    }

    fn add_command_buffer(
        &mut self,
        queue: usize,
        batch: &mut Batch,
        handle: vk::CommandBuffer,
    ) -> Outcome {
        let (cmd, family) = (self.command_buffers.get(handle)?, self.queues[queue].family);
        ensure!(
            cmd.state == State::Executable,
            CommandBuffer,
            "{} is submitted while {:?}",
            self.name(handle),
            cmd.state
        );
        ensure!(!cmd.is_secondary, CommandBuffer, "{} is a secondary", self.name(handle));
        ensure!(
            cmd.family == family,
            CommandBuffer,
            "{} of family {} is submitted to family {family}",
            self.name(handle),
            cmd.family
        );
        ensure!(
            cmd.usage.contains(Usage::SIMULTANEOUS_USE) || !self.is_in_use(handle.as_raw()),
            CommandBuffer,
            "{} is submitted while pending",
            self.name(handle)
        );
        if let Some(&dead) = cmd.used.iter().find(|&&id| !self.objects.is_live(id)) {
            return Err(violation!(
                InvalidHandle,
                "{} refers to {}",
                self.name(handle),
                self.objects.name(dead)
            )
            .into());
        }
        for &id in cmd.used.iter().chain([&handle.as_raw()]) {
            self.objects.mark_used(id, queue, batch.serial);
        }
        batch.ops.extend(cmd.recorded.clone());
        batch.query_ops.extend_from_slice(&cmd.query_ops);
        if let Some(submission) = self.log.as_mut().and_then(|log| log.submissions.last_mut()) {
            submission.commands.extend(cmd.log.iter().flatten().cloned());
        }
        if cmd.usage.contains(Usage::ONE_TIME_SUBMIT) {
            self.command_buffers.get_mut(handle)?.state = State::Invalid;
        }
        Ok(())
    }

    /// Notes the use of a semaphore by a batch, and returns whether it is a timeline.
    fn use_semaphore(&mut self, queue: usize, batch: &Batch, used: SemaphoreUse) -> Outcome<bool> {
        let capabilities = self.profile.families[self.queues[queue].family as usize].flags;
        self.tolerate(check_stages(used.stages, capabilities));
        self.objects.mark_used(used.semaphore.as_raw(), queue, batch.serial);
        Ok(self.semaphores.get(used.semaphore)?.timeline)
    }

    fn add_wait(&mut self, queue: usize, batch: &mut Batch, wait: SemaphoreUse) -> Outcome {
        let claimed = if self.use_semaphore(queue, batch, wait)? {
            None
        } else {
            Some(self.claim_signal(wait.semaphore)?)
        };
        batch.waits.push((wait, claimed));
        Ok(())
    }

    fn add_signal_to_batch(
        &mut self,
        queue: usize,
        batch: &mut Batch,
        signal: SemaphoreUse,
    ) -> Outcome {
        if !self.use_semaphore(queue, batch, signal)? {
            let was_signalled =
                std::mem::replace(&mut self.semaphores.get_mut(signal.semaphore)?.signalled, true);
            ensure!(
                !was_signalled,
                Semaphore,
                "{} is signalled twice without a wait",
                self.name(signal.semaphore)
            );
        }
        batch.signals.push(signal);
        Ok(())
    }

    unsafe fn submit_batch(&mut self, queue: usize, info: &vk::SubmitInfo2, fence: vk::Fence) {
        // SAFETY: each array has its stated length.
        let (waits, buffers, signals) = unsafe {
            (
                slice(info.p_wait_semaphore_infos, info.wait_semaphore_info_count)
                    .iter()
                    .map(semaphore_use),
                slice(info.p_command_buffer_infos, info.command_buffer_info_count),
                slice(info.p_signal_semaphore_infos, info.signal_semaphore_info_count)
                    .iter()
                    .map(semaphore_use),
            )
        };
        if let Some(log) = &mut self.log {
            let Queue { handle, family, .. } = self.queues[queue];
            let (waits, signals) = (waits.clone().collect(), signals.clone().collect());
            log.submissions.push(Submission {
                queue: handle,
                family,
                waits,
                command_buffers: buffers.len(),
                commands: Vec::new(),
                signals,
            });
        }
        self.objects.stats.batches += 1;
        let (serial, submitted) = (self.objects.stats.batches, self.new_token());
        self.step(Step::Snapshot(submitted));
        let mut batch = Batch {
            serial,
            submitted,
            waits: Few::new(),
            ops: Vec::new(),
            query_ops: Vec::new(),
            signals: Few::new(),
            fence,
        };
        for wait in waits {
            let outcome = self.add_wait(queue, &mut batch, wait);
            self.tolerate(outcome);
        }
        for buffer in buffers {
            let outcome = self.add_command_buffer(queue, &mut batch, buffer.command_buffer);
            self.tolerate(outcome);
        }
        for signal in signals {
            let outcome = self.add_signal_to_batch(queue, &mut batch, signal);
            self.tolerate(outcome);
        }
        if !fence.is_null() {
            self.objects.mark_used(fence.as_raw(), queue, serial);
            self.fences.insert(fence, Fence::Blocked);
        }
        self.queues[queue].blocked.push_back(batch);
        self.run_ready_batches();
    }

    pub unsafe fn queue_submit2(
        &mut self,
        handle: vk::Queue,
        count: u32,
        infos: *const vk::SubmitInfo2,
        fence: vk::Fence,
    ) -> Outcome {
        self.fallible("vkQueueSubmit2", EXECUTION)?;
        let queue = self.queue_index(handle)?;
        self.check_unsignalled(fence)?;
        self.objects.stats.submit_calls += 1;
        let only_fence = [vk::SubmitInfo2::default()];
        // SAFETY: the array has `count` items.
        let infos = unsafe { slice(infos, count) };
        let infos = if infos.is_empty() && !fence.is_null() { &only_fence } else { infos };
        for (index, info) in infos.iter().enumerate() {
            let fence = if index + 1 == infos.len() { fence } else { vk::Fence::null() };
            // SAFETY: the submit info is valid.
            unsafe { self.submit_batch(queue, info, fence) };
        }
        Ok(())
    }

    /// The wait that holds up a queue.
    fn blocker(&self, queue: usize) -> Option<SemaphoreUse> {
        let unreached = |wait: &SemaphoreUse| {
            self.semaphores.get(wait.semaphore).is_ok_and(|semaphore| {
                semaphore.timeline && semaphore.reaching(wait.value).is_none()
            })
        };
        self.queues[queue].blocked.front()?.waits.iter().map(|(wait, _)| *wait).find(unreached)
    }

    pub(super) fn run_ready_batches(&mut self) {
        let is_ready = |device: &Self, queue: usize| {
            !device.queues[queue].blocked.is_empty() && device.blocker(queue).is_none()
        };
        while let Some(queue) = (0..self.queues.len()).find(|&queue| is_ready(self, queue)) {
            if let Some(batch) = self.queues[queue].blocked.pop_front() {
                self.run_batch(queue, batch);
            }
        }
    }

    fn run_batch(&mut self, queue: usize, batch: Batch) {
        let mut after = self.queues[queue].after;
        self.step(Step::Begin { queue, submitted: batch.submitted });
        for (wait, claimed) in batch.waits {
            let signal = claimed
                .or_else(|| self.semaphores.get(wait.semaphore).ok()?.reaching(wait.value)?);
            if let Some(signal) = signal {
                after = latest(after, signal.after);
            }
            self.step(Step::Wait {
                queue,
                wait,
                signal: signal.map(|signal| signal.token),
                binary: claimed.is_some(),
            });
            if let Some(claimed) = claimed {
                self.step(Step::Forget(claimed.token));
            }
        }
        after[queue] = batch.serial;
        self.queues[queue].after = after;
        batch.ops.into_iter().for_each(|ops| self.step(Step::Run { queue, ops }));
        for op in &batch.query_ops {
            let outcome = self.run_query_op(queue, batch.serial, op);
            self.tolerate(outcome);
        }
        for SemaphoreUse { semaphore, value, stages } in batch.signals {
            let token = self.new_token();
            self.step(Step::Signal { queue, token, stages, semaphore: semaphore.as_raw() });
            let outcome = self.add_signal(semaphore, Signal { value, token, after });
            self.tolerate(outcome);
        }
        if self.fences.0.contains_key(&batch.fence.as_raw()) {
            let token = self.new_token();
            self.step(Step::Signal {
                queue,
                token,
                stages: vk::PipelineStageFlags2::ALL_COMMANDS,
                semaphore: 0,
            });
            self.fences.insert(batch.fence, Fence::Pending(Signal { value: 0, token, after }));
        }
        self.step(Step::End { queue });
    }

    fn finish_queue(&mut self, queue: usize) {
        self.learn_complete(self.queues[queue].after);
        self.step(Step::Idle { queue });
    }

    pub fn finish_work(&mut self) {
        (0..self.queues.len()).for_each(|queue| self.finish_queue(queue));
    }

    fn wait_idle(&mut self, queue: usize) -> Outcome {
        self.finish_queue(queue);
        let Some(wait) = self.blocker(queue) else { return Ok(()) };
        self.time_out(u64::MAX, |device| {
            violation!(
                Deadlock,
                "queue {queue} waits for {} to reach {}, which no work that can run signals",
                device.name(wait.semaphore),
                wait.value
            )
        })
    }

    pub fn queue_wait_idle(&mut self, handle: vk::Queue) -> Outcome {
        if self.faults.device_lost && self.profile.idles_when_lost {
            return Ok(());
        }
        self.fallible("vkQueueWaitIdle", EXECUTION)?;
        self.objects.stats.idle_waits += 1;
        self.wait_idle(self.queue_index(handle)?)
    }

    pub fn device_wait_idle(&mut self) -> Outcome {
        if self.faults.device_lost && self.profile.idles_when_lost {
            return Ok(());
        }
        self.fallible("vkDeviceWaitIdle", EXECUTION)?;
        self.objects.stats.idle_waits += 1;
        (0..self.queues.len()).try_for_each(|queue| self.wait_idle(queue))
    }
}
