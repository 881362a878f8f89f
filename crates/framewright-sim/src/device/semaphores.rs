//! Semaphores and fences, and what the host learns from them.

use std::collections::VecDeque;

use ash::vk::{self, Handle};
use smallvec::SmallVec;

use super::faults::{EXECUTION, OUT_OF_DEVICE_MEMORY, OUT_OF_MEMORY};
use super::{Device, Outcome, Serials, latest};
use crate::Violation;
use crate::machine::{Step, Token};
use crate::pointers::{Allocator, In, Out, find_in, slice};

/// A wait of at least this many nanoseconds is one that the caller expects to end.
const PATIENT: u64 = 1_000_000_000;

/// A signal operation that has everything it needs to run.
#[derive(Clone, Copy)]
pub struct Signal {
    pub value: u64,
    pub token: Token,
    /// The batches that are complete once it has run.
    pub after: Serials,
}

#[derive(Default)]
pub struct Semaphore {
    pub timeline: bool,
    initial: u64,
    /// Of a timeline, the last complete signal and those since. Otherwise at most one.
    pub signals: VecDeque<Signal>,
    /// Whether a binary semaphore has a submitted signal that no wait has claimed.
    pub signalled: bool,
}

impl Semaphore {
    /// `None` if no signal reaches the value. `Some(None)` if it has been reached from the start.
    pub fn reaching(&self, value: u64) -> Option<Option<Signal>> {
        if value <= self.initial {
            return Some(None);
        }
        self.signals
            .get(self.signals.partition_point(|signal| signal.value < value))
            .copied()
            .map(Some)
    }
}

#[derive(Clone, Copy)]
pub enum Fence {
    Unsignalled,
    /// Submitted, behind a wait that nothing has signalled yet.
    Blocked,
    Pending(Signal),
    Signalled,
}

impl Device {
    pub(super) fn lag_has_passed(&self, serial: u64) -> bool {
        self.lag.is_some_and(|lag| serial.saturating_add(lag) <= self.objects.stats.batches)
    }

    /// Whether a host that only polls finds the signal done.
    fn has_run(&self, signal: &Signal) -> bool {
        self.is_complete(&signal.after)
            || signal.after.iter().all(|&serial| self.lag_has_passed(serial))
    }

    fn observe(&mut self, signal: Signal) {
        self.learn_complete(signal.after);
        self.step(Step::Observe(signal.token));
    }

    pub(super) fn learn_complete(&mut self, serials: Serials) {
        self.completed = latest(self.completed, serials);
    }

    /// The result of a wait that cannot end.
    pub(super) fn time_out(
        &mut self,
        timeout: u64,
        deadlock: impl FnOnce(&Self) -> Violation,
    ) -> Outcome {
        if timeout >= PATIENT {
            self.report(deadlock(self));
        }
        Err(if timeout == u64::MAX { vk::Result::ERROR_DEVICE_LOST } else { vk::Result::TIMEOUT }
            .into())
    }

    pub unsafe fn create_semaphore(
        &mut self,
        info: In<vk::SemaphoreCreateInfo>,
        _: Allocator,
        out: Out<vk::Semaphore>,
    ) -> Outcome {
        self.fallible("vkCreateSemaphore", OUT_OF_MEMORY)?;
        // SAFETY: the chain is valid.
        let kind = unsafe { find_in::<vk::SemaphoreTypeCreateInfo>(info.p_next) }
            .copied()
            .unwrap_or_default();
        let timeline = kind.semaphore_type == vk::SemaphoreType::TIMELINE;
        let signals = VecDeque::with_capacity(if timeline { 64 } else { 1 });
        let handle = self.objects.create();
        self.semaphores.insert(
            handle,
            Semaphore { timeline, initial: kind.initial_value, signals, signalled: false },
        );
        out.set(handle)
    }

    pub fn destroy_semaphore(&mut self, semaphore: vk::Semaphore, _: Allocator) -> Outcome {
        self.destroy(semaphore)?;
        self.semaphores
            .take(semaphore)?
            .signals
            .iter()
            .for_each(|signal| self.step(Step::Forget(signal.token)));
        Ok(())
    }

    fn timeline(&self, handle: vk::Semaphore) -> Outcome<&Semaphore> {
        let semaphore = self.semaphores.get(handle)?;
        ensure!(semaphore.timeline, Semaphore, "{} is not a timeline semaphore", self.name(handle));
        Ok(semaphore)
    }

    /// Adds a signal to a semaphore, and drops those that no wait can need any more.
    pub(super) fn add_signal(&mut self, handle: vk::Semaphore, signal: Signal) -> Outcome {
        let semaphore = self.semaphores.get(handle)?;
        if semaphore.timeline {
            let (last, value) = (semaphore.signals.back(), signal.value);
            let current = last.map_or(semaphore.initial, |last| last.value);
            ensure!(
                value > current,
                Semaphore,
                "{} goes from {current} to {value}",
                self.name(handle)
            );
            let follows = |last: &Signal| {
                (0..last.after.len()).all(|queue| {
                    last.after[queue] <= signal.after[queue].max(self.completed[queue])
                })
            };
            if !last.is_none_or(follows) {
                self.report(violation!(
                    Semaphore,
                    "the signals {current} and {value} of {} may run in either order",
                    self.name(handle)
                ));
            }
        }
        self.semaphores.get_mut(handle)?.signals.push_back(signal);
        loop {
            let semaphore = self.semaphores.get(handle)?;
            if !semaphore
                .signals
                .get(1)
                .is_some_and(|next| !semaphore.timeline || self.is_complete(&next.after))
            {
                return Ok(());
            }
            if let Some(old) = self.semaphores.get_mut(handle)?.signals.pop_front() {
                self.step(Step::Forget(old.token));
            }
        }
    }

    /// Claims the signal of a binary semaphore for a wait.
    pub(super) fn claim_signal(&mut self, handle: vk::Semaphore) -> Outcome<Signal> {
        let semaphore = self.semaphores.get_mut(handle)?;
        ensure!(!semaphore.timeline, Semaphore, "{} is not a binary semaphore", self.name(handle));
        let signal = semaphore.signals.pop_front().filter(|_| semaphore.signalled);
        semaphore.signalled = false;
        Ok(signal.ok_or_else(|| {
            violation!(
                Semaphore,
                "{} is waited for before its signal, and all that this depends on, is submitted",
                self.name(handle)
            )
        })?)
    }

    pub fn signal_semaphore(&mut self, info: In<vk::SemaphoreSignalInfo>) -> Outcome {
        self.fallible("vkSignalSemaphore", OUT_OF_MEMORY)?;
        self.timeline(info.semaphore)?;
        let token = self.new_token();
        self.step(Step::Snapshot(token));
        self.add_signal(
            info.semaphore,
            Signal { value: info.value, token, after: self.completed },
        )?;
        self.run_ready_batches();
        Ok(())
    }

    pub fn get_semaphore_counter_value(&mut self, handle: vk::Semaphore, out: Out<u64>) -> Outcome {
        self.fallible("vkGetSemaphoreCounterValue", EXECUTION)?;
        let semaphore = self.timeline(handle)?;
        let Some(&signal) = semaphore.signals.iter().rev().find(|signal| self.has_run(signal))
        else {
            return out.set(semaphore.initial);
        };
        self.observe(signal);
        out.set(signal.value)
    }

    pub unsafe fn wait_semaphores(
        &mut self,
        info: In<vk::SemaphoreWaitInfo>,
        timeout: u64,
    ) -> Outcome {
        self.fallible("vkWaitSemaphores", EXECUTION)?;
        // SAFETY: both arrays have the stated length.
        let (handles, values) = unsafe {
            (
                slice(info.p_semaphores, info.semaphore_count),
                slice(info.p_values, info.semaphore_count),
            )
        };
        ensure!(!handles.is_empty(), Semaphore, "there is no semaphore to wait for");
        let any = info.flags.contains(vk::SemaphoreWaitFlags::ANY);
        let mut unreached = None;
        let mut reached = SmallVec::<[Signal; 4]>::new();
        for (&handle, &value) in handles.iter().zip(values) {
            match self.timeline(handle)?.reaching(value) {
                Some(None) => {}
                Some(Some(signal)) if timeout > 0 || self.has_run(&signal) => reached.push(signal),
                _ => {
                    unreached = Some((handle, value));
                    continue;
                }
            }
            if any {
                unreached = None;
                break;
            }
        }
        // A wait that times out tells the host nothing, not even of the values that were reached.
        let Some((handle, value)) = unreached else {
            for signal in reached {
                self.observe(signal);
            }
            return Ok(());
        };
        self.time_out(timeout, |device| {
            violation!(
                Deadlock,
                "the host waits for {} to reach {value}, which no work that can run signals",
                device.name(handle)
            )
        })
    }

    pub fn create_fence(
        &mut self,
        info: In<vk::FenceCreateInfo>,
        _: Allocator,
        out: Out<vk::Fence>,
    ) -> Outcome {
        self.fallible("vkCreateFence", OUT_OF_MEMORY)?;
        let signalled = info.flags.contains(vk::FenceCreateFlags::SIGNALED);
        let fence = self.objects.create();
        self.fences.insert(fence, if signalled { Fence::Signalled } else { Fence::Unsignalled });
        out.set(fence)
    }

    fn set_fence(&mut self, fence: vk::Fence, state: Fence) -> Outcome {
        if let Fence::Pending(signal) = std::mem::replace(self.fences.get_mut(fence)?, state) {
            self.step(Step::Forget(signal.token));
        }
        Ok(())
    }

    /// Checks that a fence, unless null, is ready to be signalled.
    pub(super) fn check_unsignalled(&self, fence: vk::Fence) -> Outcome {
        ensure!(
            fence.is_null() || matches!(self.fences.get(fence)?, Fence::Unsignalled),
            Fence,
            "{} was not reset",
            self.name(fence)
        );
        Ok(())
    }

    pub fn destroy_fence(&mut self, fence: vk::Fence, _: Allocator) -> Outcome {
        self.destroy(fence)?;
        self.set_fence(fence, Fence::Unsignalled)?;
        self.fences.take(fence).map(drop)
    }

    pub unsafe fn reset_fences(&mut self, count: u32, fences: *const vk::Fence) -> Outcome {
        self.fallible("vkResetFences", OUT_OF_DEVICE_MEMORY)?;
        // SAFETY: the array has `count` items.
        for &fence in unsafe { slice(fences, count) } {
            self.report_if_in_use(fence.as_raw(), "reset");
            self.set_fence(fence, Fence::Unsignalled)?;
        }
        Ok(())
    }

    /// Whether a fence is signalled, or becomes so if the host `blocks`.
    fn reach_fence(&mut self, fence: vk::Fence, blocks: bool) -> Outcome<bool> {
        match *self.fences.get(fence)? {
            Fence::Pending(signal) if blocks || self.has_run(&signal) => {
                self.observe(signal);
                self.set_fence(fence, Fence::Signalled)?;
                Ok(true)
            }
            state => Ok(matches!(state, Fence::Signalled)),
        }
    }

    pub fn get_fence_status(&mut self, fence: vk::Fence) -> Outcome {
        self.fallible("vkGetFenceStatus", EXECUTION)?;
        if self.reach_fence(fence, false)? { Ok(()) } else { Err(vk::Result::NOT_READY.into()) }
    }

    pub unsafe fn wait_for_fences(
        &mut self,
        count: u32,
        fences: *const vk::Fence,
        all: vk::Bool32,
        timeout: u64,
    ) -> Outcome {
        self.fallible("vkWaitForFences", EXECUTION)?;
        let mut unreached = None;
        // SAFETY: the array has `count` items.
        for &fence in unsafe { slice(fences, count) } {
            if !self.reach_fence(fence, timeout > 0)? {
                unreached = Some(fence);
            } else if all == vk::FALSE {
                return Ok(());
            }
        }
        let Some(fence) = unreached else { return Ok(()) };
        self.time_out(timeout, |device| {
            violation!(
                Deadlock,
                "the host waits for {}, which no work that can run signals",
                device.name(fence)
            )
        })
    }
}
