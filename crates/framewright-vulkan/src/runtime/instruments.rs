//! What the runtime can tell of its work: counters, notices, timings and the pass hook.

use std::collections::HashSet;

use framewright_core::PassTiming;

use super::Runtime;
use crate::memory::Notice;
use crate::pipeline::PipelineRequest;
use crate::record::PassHook;
use crate::ticket::Ticket;

/// Running totals, and the present size of things.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Frames recorded.
    pub frames: u64,
    /// Frames whose plan was in the cache.
    pub cache_hits: u64,
    /// Frames that had to be compiled.
    pub cache_misses: u64,
    /// Barriers in those frames.
    pub barriers: u64,
    /// Passes that were not recorded, because their commands had been
    /// [kept](crate::Settings::reuse_threshold).
    pub passes_reused: u64,
    /// Images, buffers, views, heap blocks, swapchains, command buffers, pools and events made.
    pub objects_created: u64,
    /// Pipelines that newly compiled plans named, and that were not [marked
    /// warm](Runtime::mark_warm).
    pub pipelines_not_warmed: u64,
    /// Images and buffers known now, with those that wait for the GPU before they are destroyed.
    pub live_objects: usize,
    /// Plans in the cache now.
    pub cached_plans: usize,
    /// Command buffers that are kept now, with those that wait for the GPU before they are freed.
    pub kept_command_buffers: usize,
    /// The heap's bytes now, as passed to `vkAllocateMemory`, without lazily allocated memory.
    pub heap_bytes: u64,
    /// The bytes now of the slots in which histories [lend](crate::Options::lend_history) theirs.
    /// They come on top of the heap.
    pub slot_bytes: u64,
    /// The staging ring's bytes now; 0 while there is none.
    pub staging_bytes: u64,
    /// Bytes that have been [handed over](Runtime::stream), and wait for room in that ring.
    pub waiting_bytes: u64,
    /// Calls of [`Runtime::stream`] whose copies take the graphics queue, between frames.
    pub ordered_updates: u64,
}

/// What the engine watches the runtime through. It changes no frame's result.
#[derive(Default)]
pub(super) struct Instruments {
    /// The running totals. The sizes are filled in when they are asked for.
    pub counters: Counters,
    pub hook: Option<PassHook>,
    warm: HashSet<PipelineRequest>,
}

impl Instruments {
    /// Counts those of a new plan's pipelines that were not marked warm.
    pub fn count_cold(&mut self, pipelines: impl Iterator<Item = PipelineRequest>) {
        for pipeline in pipelines {
            if !self.warm.contains(&pipeline) {
                self.counters.pipelines_not_warmed += 1;
            }
        }
    }
}

impl Runtime {
    /// Says that the engine has built a pipeline, for [`Counters::pipelines_not_warmed`].
    pub fn mark_warm(&mut self, pipeline: PipelineRequest) {
        self.instruments.warm.insert(pipeline);
    }

    /// Takes the notices since the last call, oldest first. They are kept only with
    /// [`Settings::notices`](crate::Settings::notices). After
    /// [`idle_frames`](crate::Settings::idle_frames) without a call, those of what has both come
    /// and gone are dropped.
    pub fn notices(&mut self) -> impl Iterator<Item = Notice> {
        self.resources.objects.apply(&self.settings);
        self.resources.objects.take_notices()
    }

    /// Has `hook` called before and after each pass is recorded, for profilers and crash markers.
    pub fn set_pass_hook(&mut self, hook: Option<PassHook>) {
        self.instruments.hook = hook;
    }

    /// The GPU times of the latest timed frame that is known to be complete, with its ticket. They
    /// need [`Settings::timestamps`](crate::Settings::timestamps). Reading them never blocks.
    ///
    /// That frame may have had other passes than the latest, so go by [`PassTiming::name`]. Without
    /// [`Features::calibrated_timestamps`](crate::Features::calibrated_timestamps), the start of
    /// one queue's work beside another's is not measured, but is the earliest that dependencies
    /// allow.
    pub fn timings(&self) -> Option<(Ticket, &[PassTiming])> {
        let timings = &self.executions.timings;
        Some((self.ticket(timings.serial?), &timings.passes))
    }

    /// Running totals, and the present size of things.
    pub fn counters(&self) -> Counters {
        Counters {
            objects_created: self.resources.objects.created
                + self.executions.created
                + self.reuse.created(),
            passes_reused: self.reuse.passes_reused,
            kept_command_buffers: self.reuse.command_buffers(),
            live_objects: self.resources.objects.len(),
            cached_plans: self.plans.cache.len(),
            heap_bytes: self.resources.heap.bytes(),
            slot_bytes: self.resources.persistents.slots.bytes(),
            staging_bytes: self.streams.staging_bytes(),
            waiting_bytes: self.streams.waiting_bytes,
            ordered_updates: self.streams.ordered_updates,
            ..self.instruments.counters
        }
    }
}
