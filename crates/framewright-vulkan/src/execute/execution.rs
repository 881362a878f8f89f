//! One execution, and its place among the others.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use ash::vk;
use framewright_core::plan::HeapUsers;
use framewright_core::{PerQueue, Plan, Queue};

use super::DisplayFrame;
use super::submits::Submits;
use crate::idle::HighWater;
use crate::memory::Undo;
use crate::record::Scratch;
use crate::swapchain::Acquired;
use crate::ticket::Serial;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Phase {
    /// Neither committed nor abandoned.
    #[default]
    Recorded,
    /// Complete when the timelines reach its values.
    Committed,
    /// In the engine's command buffer, and complete when the engine says so.
    WithEngine,
    /// Reported finished by the engine.
    Finished,
}

#[derive(Default)]
pub(crate) struct Execution {
    pub serial: Serial,
    /// The count of its display frame.
    pub display_frame: u64,
    pub phase: Phase,
    /// It was committed along with a later one. The engine's recording shares this, and may outlive
    /// it.
    pub implied: Arc<AtomicBool>,
    pub in_engines_commands: bool,
    /// The last value that it signals on each queue; 0 where it has no work.
    pub values: PerQueue<u64>,
    pub scratch: Scratch,
    pub submits: Submits,
    /// The images that it has yet to present.
    pub images: Vec<Acquired>,
    /// Acquire semaphores that its batches wait for.
    pub awaited: Vec<vk::Semaphore>,
    /// The timeline value that each of the plan's batches signals, if any.
    pub batch_values: Vec<Option<u64>>,
    /// What it followed, to go back to if it is abandoned.
    pub followed: Frontier,
    pub undo: Undo,
    /// Roughly how large its plans have been. Its lists and its Vulkan objects grow with that.
    pub size: HighWater,
}

/// What the next execution must follow.
#[derive(Clone, Copy, Default)]
pub(crate) struct Frontier {
    pub display: DisplayFrame,
    /// The last value signalled on each queue.
    pub values: PerQueue<u64>,
    pub heap_users: PerQueue<HeapUsers>,
    /// The values that follow those users; `None` for users in the engine's command buffer.
    pub heap_values: PerQueue<Option<u64>>,
}

impl Frontier {
    /// Takes in the heap's users in the execution that `values` now end with.
    #[inline]
    pub fn follow_heap(&mut self, plan: &Plan, signals_on_graphics: bool) {
        // A frame whose only blocks are slots that start with a member waits for no earlier user.
        if plan.slots.is_empty() || plan.batches.iter().any(|batch| batch.enters_heap) {
            self.heap_users = plan.heap_exit;
        } else {
            for (users, more) in self.heap_users.0.iter_mut().zip(plan.heap_exit.0) {
                users.stages |= more.stages;
                users.unflushed |= more.unflushed;
            }
        }
        // Only the graphics queue runs the engine's command buffers, which signal nothing.
        self.heap_values = PerQueue::from_fn(|queue| {
            (queue != Queue::Graphics || signals_on_graphics).then_some(self.values[queue])
        });
    }
}
