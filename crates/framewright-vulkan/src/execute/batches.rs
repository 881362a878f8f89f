//! Giving an execution's command buffers their waits and signals.

use ash::vk;
use framewright_core::{PerQueue, Plan, Queue, Stages};

use super::execution::{Execution, Frontier};
use super::submits::Submits;
use crate::declaration::{Declaration, SemaphoreUse};

/// The value for a binary semaphore, which Vulkan ignores.
const BINARY: u64 = 0;

/// The runtime's timelines, with the last value that will have been signalled on each.
pub(super) struct Timelines<'t> {
    pub semaphores: &'t PerQueue<vk::Semaphore>,
    pub values: PerQueue<u64>,
    /// The values that they are known to have reached.
    pub reached: &'t PerQueue<u64>,
}

impl Timelines<'_> {
    /// Has the last batch signal its queue's next value.
    fn signal(&mut self, submits: &mut Submits, queue: Queue) -> u64 {
        self.values[queue] += 1;
        submits.signal(self.semaphores[queue], self.values[queue]);
        self.values[queue]
    }

    /// Adds an empty batch, for a value that follows all that is on a queue so far.
    pub fn mark(&mut self, submits: &mut Submits, queue: Queue) -> u64 {
        submits.begin(queue);
        self.signal(submits, queue)
    }

    fn wait(&self, submits: &mut Submits, values: PerQueue<Option<u64>>) {
        for queue in Queue::ALL {
            if let Some(value) = values[queue] {
                submits.wait(self.semaphores[queue], value, Stages::ALL_COMMANDS);
            }
        }
    }
}

/// Fills in the submits of an execution that follows `frontier`.
pub(super) fn form(
    Execution { submits, scratch, images, batch_values, .. }: &mut Execution,
    plan: &Plan,
    declaration: &Declaration,
    frontier: &Frontier,
    timelines: &mut Timelines<'_>,
) {
    let mut heap_values = frontier.heap_values;
    let mut segments = scratch.segments.iter().peekable();
    batch_values.clear();
    for (batch, number) in plan.batches.iter().zip(0..) {
        let mut waits = PerQueue::<Option<u64>>::default();
        for other in batch.queue.others() {
            // The last frame's transients on other queues must be done before their bytes are taken
            // over.
            if batch.enters_heap && !frontier.heap_users[other].stages.is_empty() {
                // Users in the engine's command buffer have no value to wait for, until they are
                // given one.
                let value =
                    *heap_values[other].get_or_insert_with(|| timelines.mark(submits, other));
                waits[other] = (value > timelines.reached[other]).then_some(value);
            }
            // A batch of this frame comes later on its timeline, so this wait covers that one.
            if let Some(awaited) = batch.waits[other] {
                waits[other] = batch_values[awaited as usize];
                debug_assert!(waits[other].is_some(), "a batch that is awaited signals");
            }
        }
        submits.begin(batch.queue);
        timelines.wait(submits, waits);
        for &(resource, stages) in &batch.gates {
            for image in images
                .iter()
                .filter(|image| declaration.swapchains.contains(&(resource, image.swapchain)))
            {
                submits.wait(image.ready, BINARY, stages);
            }
            for wait in declaration.waits.iter().filter(|wait| wait.resource == resource) {
                submits.wait(wait.semaphore, wait.value, stages);
            }
        }
        while let Some(segment) = segments.next_if(|segment| segment.batch == number) {
            submits.run(segment.cmd);
        }
        if batch.last && batch.queue == Queue::Graphics {
            for image in images.iter() {
                submits.signal(image.rendered, BINARY);
            }
        }
        batch_values
            .push((batch.awaited || batch.last).then(|| timelines.signal(submits, batch.queue)));
    }
    debug_assert!(segments.peek().is_none(), "segments are in the order of their batches");
    for signal in &declaration.signals {
        signal_engine(submits, plan, signal, timelines);
    }
}

/// Adds a batch that signals one of the engine's semaphores, behind all last uses of its resource.
#[cold]
fn signal_engine(
    submits: &mut Submits,
    plan: &Plan,
    signal: &SemaphoreUse,
    timelines: &mut Timelines<'_>,
) {
    let finals = plan.final_states_of(signal.resource);
    let queue = finals.first().map_or(Queue::Graphics, |last| last.state.queue);
    let is_last_used_on = |queue| {
        finals
            .iter()
            .any(|last| last.state.queue == queue || last.state.also_read_on.contains(queue))
    };
    // The last uses on another queue may lie before the frame, so they need a signal of their own.
    let elsewhere = PerQueue::from_fn(|other| {
        (other != queue && is_last_used_on(other)).then(|| timelines.mark(submits, other))
    });
    submits.begin(queue);
    timelines.wait(submits, elsewhere);
    submits.signal(signal.semaphore, signal.value);
    timelines.signal(submits, queue);
}
