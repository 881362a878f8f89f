//! GPU timestamps around each pass, read once the frame is known to be complete.

use ash::vk;
use framewright_core::{PassId, PassTiming, Plan, Queue};

use crate::error::{Called, Result};
use crate::gpu::Gpu;

#[derive(Default)]
pub(crate) struct Timestamps {
    pool: vk::QueryPool,
    capacity: u32,
    /// The live passes; empty if the execution is not timed. Pass `n` has queries `2n` and `2n + 1`.
    passes: Vec<(PassId, Queue)>,
    queries: u32,
    /// Each query's value, and whether it was written.
    results: Vec<[u64; 2]>,
}

impl Timestamps {
    /// Times the next execution, of a plan that has passes.
    pub fn start(&mut self, gpu: &Gpu, plan: &Plan, created: &mut u64) -> Result<()> {
        self.queries = 2 * plan.passes.len() as u32;
        if self.capacity < self.queries {
            self.destroy(gpu);
            let info = vk::QueryPoolCreateInfo::default()
                .query_type(vk::QueryType::TIMESTAMP)
                .query_count(self.queries.next_power_of_two());
            // SAFETY: the device is valid.
            self.pool = unsafe { gpu.device.create_query_pool(&info, None) }.called("vkCreateQueryPool")?;
            gpu.name(self.pool, format_args!("Framewright timestamps"));
            self.capacity = info.query_count;
            *created += 1;
        }
        // SAFETY: the engine enabled `hostQueryReset`, and no pending work uses the pool.
        unsafe { gpu.device.reset_query_pool(self.pool, 0, self.queries) };
        self.passes.extend(plan.order().map(|pass| (pass, plan.passes[pass.index()].queue)));
        Ok(())
    }

    pub fn forget(&mut self) {
        self.passes.clear();
    }

    #[inline]
    pub fn is_on(&self) -> bool {
        !self.passes.is_empty()
    }

    /// The execution is timed, and `cmd` is recording, not inside multiview rendering.
    pub fn write(&self, gpu: &Gpu, cmd: vk::CommandBuffer, queue: Queue, pass: PassId, at_end: bool) {
        if gpu.timestamp_bits[queue] > 0 {
            let query = 2 * pass.0 + u32::from(at_end);
            // SAFETY: the query is reset and written once, and the queue has timestamps.
            unsafe { gpu.device.cmd_write_timestamp2(cmd, vk::PipelineStageFlags2::ALL_COMMANDS, self.pool, query) };
        }
    }

    /// Replaces `timings` with those of this timed execution, counted from its first timestamp. Says whether it had any.
    pub fn read(&mut self, gpu: &Gpu, timings: &mut Vec<PassTiming>) -> bool {
        self.results.clear();
        self.results.resize(self.queries as usize, [0; 2]);
        let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WITH_AVAILABILITY;
        // SAFETY: the queries have been reset, and the results have room for them.
        let outcome = unsafe { gpu.device.get_query_pool_results(self.pool, 0, &mut self.results, flags) };
        // The queries of culled and skipped passes never become ready.
        if !matches!(outcome, Ok(()) | Err(vk::Result::NOT_READY)) {
            return false;
        }
        let written = self.passes.iter().filter_map(|&(pass, queue)| match self.results[2 * pass.index()..] {
            [[start, started], [end, ended], ..] if started != 0 && ended != 0 => Some((pass, queue, start, end)),
            _ => None,
        });
        let Some((_, _, origin, _)) = written.clone().next() else { return false };
        // Counters wrap at their valid bits, and another queue may have started first.
        let since = |tick: u64, queue: Queue| {
            let unused = 64 - gpu.timestamp_bits[queue];
            (tick.wrapping_sub(origin) << unused) as i64 >> unused
        };
        let first = written.clone().map(|(_, queue, start, _)| since(start, queue)).min().unwrap_or(0);
        let nanoseconds = |tick, queue| ((since(tick, queue) - first) as f64 * f64::from(gpu.timestamp_period)) as u64;
        timings.clear();
        timings.extend(written.map(|(pass, queue, start, end)| PassTiming {
            pass,
            queue,
            start_ns: nanoseconds(start, queue),
            end_ns: nanoseconds(end, queue),
        }));
        true
    }

    pub fn destroy(&mut self, gpu: &Gpu) {
        if std::mem::take(&mut self.capacity) > 0 {
            // SAFETY: no pending work uses the pool.
            unsafe { gpu.device.destroy_query_pool(self.pool, None) };
        }
    }
}
