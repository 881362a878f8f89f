//! GPU timestamps around each pass, read once the frame is known to be complete.

use std::sync::Arc;

use ash::vk;
use framewright_core::plan::{Batch, Command};
use framewright_core::{Graph, PassId, PassTiming, PerQueue, Plan, Queue};

use super::pass::PassEvent;
use crate::HashMap;
use crate::error::{Called, Result};
use crate::gpu::Gpu;
use crate::idle::{Tick, trim_map};
use crate::unique::unique;

/// The names of timed passes, shared so that a steady frame allocates none.
#[derive(Default)]
pub(crate) struct PassNames(HashMap<Arc<str>, (Arc<str>, Tick)>);

impl PassNames {
    fn share(&mut self, name: &str, now: Tick) -> Arc<str> {
        if let Some((shared, last_wanted)) = self.0.get_mut(name) {
            *last_wanted = now;
            return shared.clone();
        }
        let shared = Arc::<str>::from(name);
        self.0.insert(shared.clone(), (shared.clone(), now));
        shared
    }

    pub fn evict_before(&mut self, cutoff: Tick) {
        self.0.retain(|_, (_, last_wanted)| *last_wanted >= cutoff);
        trim_map(&mut self.0);
    }
}

/// One query's result, as `vkGetQueryPoolResults` writes it.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Query {
    ticks: u64,
    /// Zero for culled and skipped passes, and on queues without timestamps.
    available: u64,
}

#[derive(Default)]
pub(crate) struct Timestamps {
    pool: vk::QueryPool,
    /// Tells the pool from all others, which its handle does not.
    pool_id: u64,
    capacity: u32,
    /// `None` if the execution is not timed. Pass `n` has queries `2n` and `2n + 1`.
    plan: Option<Arc<Plan>>,
    /// The live passes, in their order.
    passes: Vec<(PassId, Arc<str>)>,
    results: Vec<Query>,
}

impl Timestamps {
    /// Times the next execution, of a plan that has passes. Gives the number of objects that it
    /// made.
    pub fn start(
        &mut self,
        gpu: &Gpu,
        graph: &Graph,
        plan: &Arc<Plan>,
        names: &mut PassNames,
        now: Tick,
    ) -> Result<u64> {
        let queries = 2 * plan.passes.len() as u32;
        let grows = self.capacity < queries;
        if grows {
            self.destroy(gpu);
            let info = vk::QueryPoolCreateInfo::default()
                .query_type(vk::QueryType::TIMESTAMP)
                .query_count(queries.next_power_of_two());
            // SAFETY: the device is valid.
            self.pool =
                unsafe { gpu.device.create_query_pool(&info, None) }.called("vkCreateQueryPool")?;
            gpu.name(self.pool, format_args!("Framewright timestamps"));
            self.pool_id = unique();
            self.capacity = info.query_count;
        }
        // SAFETY: the engine enabled `hostQueryReset`, and no pending work uses the pool.
        unsafe { gpu.device.reset_query_pool(self.pool, 0, queries) };
        self.passes
            .extend(plan.order().map(|pass| (pass, names.share(graph.pass_name(pass), now))));
        self.plan = Some(plan.clone());
        Ok(u64::from(grows))
    }

    #[inline]
    pub fn forget(&mut self) {
        self.plan = None;
        self.passes.clear();
    }

    #[inline]
    pub fn is_on(&self) -> bool {
        self.plan.is_some()
    }

    /// The number of the pool that this execution writes to, if it is timed.
    pub fn pool_id(&self) -> Option<u64> {
        self.is_on().then_some(self.pool_id)
    }

    /// The execution is timed, and `cmd` is recording, not inside multiview rendering.
    pub fn write(
        &self,
        gpu: &Gpu,
        cmd: vk::CommandBuffer,
        queue: Queue,
        pass: PassId,
        event: PassEvent,
    ) {
        if gpu.timestamp_bits[queue] > 0 {
            let query = 2 * pass.0 + u32::from(event == PassEvent::After);
            // SAFETY: the query is reset and written once, and the queue has timestamps.
            unsafe {
                gpu.device.cmd_write_timestamp2(
                    cmd,
                    vk::PipelineStageFlags2::ALL_COMMANDS,
                    self.pool,
                    query,
                )
            };
        }
    }

    /// Replaces `timings` with those of this execution, if it has any, and says so.
    pub fn read(&mut self, gpu: &Gpu, timings: &mut Vec<PassTiming>) -> bool {
        let Some(plan) = self.plan.take() else { return false };
        self.results.clear();
        self.results.resize(2 * plan.passes.len(), Query::default());
        let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WITH_AVAILABILITY;
        // SAFETY: the queries have been reset, and the results have room for them.
        let outcome =
            unsafe { gpu.device.get_query_pool_results(self.pool, 0, &mut self.results, flags) };
        // The queries of culled and skipped passes never become ready.
        if !matches!(outcome, Ok(()) | Err(vk::Result::NOT_READY)) {
            return false;
        }
        let Some(axis) = TimeAxis::new(gpu, &plan, &self.results) else { return false };
        let nanoseconds = |ticks: i64| (ticks as f64 * f64::from(gpu.timestamp_period)) as u64;
        timings.clear();
        for (pass, name) in self.passes.drain(..) {
            if let Some([start_ns, end_ns]) =
                axis.times_of(pass).map(|ticks| ticks.map(nanoseconds))
            {
                timings.push(PassTiming {
                    name,
                    pass,
                    queue: plan.passes[pass.index()].queue,
                    start_ns,
                    end_ns,
                });
            }
        }
        true
    }

    pub fn destroy(&mut self, gpu: &Gpu) {
        if std::mem::take(&mut self.capacity) > 0 {
            // SAFETY: no pending work uses the pool.
            unsafe { gpu.device.destroy_query_pool(self.pool, None) };
        }
    }
}

/// Puts the timestamps of all queues on one axis that starts at zero.
///
/// They can be compared across queues only with `VK_KHR_calibrated_timestamps` ("Timestamp
/// Queries"). Without it each queue has a clock of its own, which is placed as early as the
/// dependencies between the passes allow.
struct TimeAxis<'t> {
    plan: &'t Plan,
    results: &'t [Query],
    /// For each queue, the one that stands for its clock.
    clocks: PerQueue<Queue>,
    /// By clock: how many of its bits are valid.
    bits: PerQueue<u32>,
    /// By clock: one of its timestamps, to count from.
    origins: PerQueue<u64>,
    /// By clock: where that timestamp lies on the axis.
    offsets: PerQueue<i64>,
}

impl<'t> TimeAxis<'t> {
    /// Gives nothing if no pass was timed.
    fn new(gpu: &Gpu, plan: &'t Plan, results: &'t [Query]) -> Option<Self> {
        let calibrated = gpu.features.calibrated_timestamps;
        let mut axis = Self {
            plan,
            results,
            clocks: PerQueue::from_fn(|queue| if calibrated { Queue::Graphics } else { queue }),
            bits: PerQueue([u64::BITS; 3]),
            origins: PerQueue::default(),
            offsets: PerQueue::default(),
        };
        let mut any_timed = false;
        for pass in plan.order() {
            let Some([start, _]) = axis.timestamps_of(pass) else { continue };
            let clock = axis.clock_of(pass);
            axis.bits[clock] =
                axis.bits[clock].min(gpu.timestamp_bits[plan.passes[pass.index()].queue]);
            axis.origins[clock] = start;
            any_timed = true;
        }
        for pass in plan.order() {
            if let Some([start, _]) = axis.times_of(pass) {
                axis.delay(pass, -start);
            }
        }
        if !calibrated {
            // Each round carries a delay one clock further.
            for _ in 1..Queue::ALL.len() {
                axis.delay_until_waits_are_over();
            }
        }
        any_timed.then_some(axis)
    }

    /// Moves the clocks so that no pass starts before the batches that it waits for have ended.
    fn delay_until_waits_are_over(&mut self) {
        let plan = self.plan;
        // By queue: when its latest wait was over.
        let mut released = PerQueue::<i64>::default();
        for batch in &plan.batches {
            for &awaited in batch.waits.0.iter().flatten() {
                released[batch.queue] = released[batch.queue].max(self.end_of(awaited as usize));
            }
            for pass in passes_of(plan, batch) {
                if let Some([start, _]) = self.times_of(pass) {
                    self.delay(pass, released[batch.queue] - start);
                }
            }
        }
    }

    /// When the last timed pass of a batch ended, or of the batches before it on its queue.
    fn end_of(&self, number: usize) -> i64 {
        let batches = &self.plan.batches[..=number];
        for batch in batches.iter().rev().filter(|batch| batch.queue == batches[number].queue) {
            let times = passes_of(self.plan, batch).filter_map(|pass| self.times_of(pass));
            if let Some(end) = times.map(|[_, end]| end).max() {
                return end;
            }
        }
        0
    }

    fn clock_of(&self, pass: PassId) -> Queue {
        self.clocks[self.plan.passes[pass.index()].queue]
    }

    fn timestamps_of(&self, pass: PassId) -> Option<[u64; 2]> {
        let (start, end) = (self.results[2 * pass.index()], self.results[2 * pass.index() + 1]);
        (start.available != 0 && end.available != 0).then_some([start.ticks, end.ticks])
    }

    /// When a pass started and ended, in ticks.
    fn times_of(&self, pass: PassId) -> Option<[i64; 2]> {
        let clock = self.clock_of(pass);
        // A counter wraps at its valid bits, so the difference is sign-extended from those.
        let unused = u64::BITS - self.bits[clock];
        let since_origin =
            |ticks: u64| (ticks.wrapping_sub(self.origins[clock]) << unused) as i64 >> unused;
        Some(self.timestamps_of(pass)?.map(|ticks| since_origin(ticks) + self.offsets[clock]))
    }

    /// Moves all that shares the pass's clock later, if `ticks` is positive.
    fn delay(&mut self, pass: PassId, ticks: i64) {
        let clock = self.clock_of(pass);
        self.offsets[clock] += ticks.max(0);
    }
}

fn passes_of<'p>(plan: &'p Plan, batch: &Batch) -> impl Iterator<Item = PassId> + use<'p> {
    let commands = &plan.commands[batch.commands.start as usize..batch.commands.end as usize];
    commands.iter().flat_map(|command| match command {
        Command::Step(step) => plan.steps[*step].passes.iter().copied(),
        _ => [].iter().copied(),
    })
}
