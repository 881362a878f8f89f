//! Timestamp queries. Each timestamp is a fixed step after the one before it. Unless they are
//! calibrated, the queues' clocks are far apart.

use std::ops::Range;

use ash::vk::{self, Handle, QueryResultFlags as Flags, QueueFlags};

use super::barriers::check_stages;
use super::faults::{EXECUTION, OUT_OF_MEMORY};
use super::{Device, Outcome};
use crate::Command;
use crate::pointers::{Allocator, In, Out};

const TICKS_BETWEEN_CLOCKS: u64 = 1 << 40;

#[derive(Clone, Copy, PartialEq)]
pub enum Query {
    Uninitialized,
    Reset,
    Written { queue: usize, serial: u64, ticks: u64 },
}

#[derive(Clone)]
pub enum QueryOp {
    Reset(vk::QueryPool, Range<usize>),
    Write(vk::QueryPool, usize),
}

impl Device {
    pub fn create_query_pool(
        &mut self,
        info: In<vk::QueryPoolCreateInfo>,
        _: Allocator,
        out: Out<vk::QueryPool>,
    ) -> Outcome {
        self.fallible("vkCreateQueryPool", OUT_OF_MEMORY)?;
        ensure!(
            info.query_type == vk::QueryType::TIMESTAMP && info.query_count > 0,
            Query,
            "only pools of one or more timestamps are simulated"
        );
        let pool = self.objects.create();
        self.query_pools.insert(pool, vec![Query::Uninitialized; info.query_count as usize]);
        out.set(pool)
    }

    pub fn destroy_query_pool(&mut self, pool: vk::QueryPool, _: Allocator) -> Outcome {
        self.destroy(pool)?;
        self.query_pools.take(pool).map(drop)
    }

    fn query_range(&self, pool: vk::QueryPool, first: u32, count: u32) -> Outcome<Range<usize>> {
        let range = first as usize..first as usize + count as usize;
        ensure!(
            range.end <= self.query_pools.get(pool)?.len(),
            Query,
            "queries {range:?} are outside {}",
            self.name(pool)
        );
        Ok(range)
    }

    fn is_pending(&self, query: Query) -> bool {
        matches!(query, Query::Written { queue, serial, .. } if serial > self.completed[queue])
    }

    pub fn reset_query_pool(&mut self, pool: vk::QueryPool, first: u32, count: u32) -> Outcome {
        let range = self.query_range(pool, first, count)?;
        if self.query_pools.get(pool)?[range.clone()].iter().any(|&query| self.is_pending(query)) {
            self.report(violation!(
                InUse,
                "queries {range:?} of {} are reset while submitted work writes them",
                self.name(pool)
            ));
        }
        self.query_pools.get_mut(pool)?[range].fill(Query::Reset);
        Ok(())
    }

    pub fn cmd_reset_query_pool(
        &mut self,
        handle: vk::CommandBuffer,
        pool: vk::QueryPool,
        first: u32,
        count: u32,
    ) -> Outcome {
        self.record(handle, |device, cmd| {
            cmd.require_queue(QueueFlags::GRAPHICS | QueueFlags::COMPUTE)?;
            cmd.require_outside_rendering()?;
            cmd.query_ops.push(QueryOp::Reset(pool, device.query_range(pool, first, count)?));
            cmd.used.push(pool.as_raw());
            cmd.log(|| Command::ResetQueries(pool, first..first + count));
            Ok(())
        })
    }

    pub fn cmd_write_timestamp2(
        &mut self,
        handle: vk::CommandBuffer,
        stage: vk::PipelineStageFlags2,
        pool: vk::QueryPool,
        query: u32,
    ) -> Outcome {
        self.record(handle, |device, cmd| {
            ensure!(
                device.profile.families[cmd.family as usize].timestamp_valid_bits > 0,
                QueueCapability,
                "family {} has no timestamps",
                cmd.family
            );
            ensure!(
                stage.as_raw().count_ones() <= 1,
                Query,
                "a timestamp takes one stage, not {stage:?}"
            );
            check_stages(stage, cmd.capabilities)?;
            cmd.query_ops.push(QueryOp::Write(pool, device.query_range(pool, query, 1)?.start));
            cmd.used.push(pool.as_raw());
            cmd.log(|| Command::Timestamp(pool, query));
            Ok(())
        })
    }

    pub(super) fn run_query_op(&mut self, queue: usize, serial: u64, op: &QueryOp) -> Outcome {
        match *op {
            QueryOp::Reset(pool, ref range) => {
                self.query_pools.get_mut(pool)?[range.clone()].fill(Query::Reset)
            }
            QueryOp::Write(pool, index) => {
                self.ticks += self.timestamp_step;
                let bits =
                    self.profile.families[self.queues[queue].family as usize].timestamp_valid_bits;
                let clock = if self.profile.calibrated_timestamps { 0 } else { queue as u64 };
                let ticks = self.ticks + clock * TICKS_BETWEEN_CLOCKS;
                let written =
                    Query::Written { queue, serial, ticks: ticks & u64::MAX >> (64 - bits) };
                let before =
                    std::mem::replace(&mut self.query_pools.get_mut(pool)?[index], written);
                ensure!(
                    before == Query::Reset,
                    Query,
                    "query {index} of {} is written without a reset",
                    self.name(pool)
                );
            }
        }
        Ok(())
    }

    /// The value of a query, if it is available or `wait` makes it so.
    fn query_result(
        &mut self,
        pool: vk::QueryPool,
        index: usize,
        wait: bool,
    ) -> Outcome<Option<u64>> {
        match self.query_pools.get(pool)?[index] {
            _ if self.null => Ok(Some(0)),
            Query::Uninitialized => {
                Err(violation!(Query, "query {index} of {} was never reset", self.name(pool))
                    .into())
            }
            Query::Reset if wait => Err(violation!(
                Deadlock,
                "nothing submitted writes query {index} of {}",
                self.name(pool)
            )
            .into()),
            Query::Reset => Ok(None),
            query @ Query::Written { serial, ticks, .. } => {
                Ok((wait || !self.is_pending(query) || self.lag_has_passed(serial))
                    .then_some(ticks))
            }
        }
    }

    #[expect(clippy::too_many_arguments, reason = "the parameters of the Vulkan command")]
    pub unsafe fn get_query_pool_results(
        &mut self,
        pool: vk::QueryPool,
        first: u32,
        count: u32,
        size: usize,
        data: *mut u8,
        stride: u64,
        flags: Flags,
    ) -> Outcome {
        self.fallible("vkGetQueryPoolResults", EXECUTION)?;
        let (width, stride) = (if flags.contains(Flags::TYPE_64) { 8 } else { 4 }, stride as usize);
        let words = 1 + usize::from(flags.contains(Flags::WITH_AVAILABILITY));
        let needed = (count as usize)
            .checked_sub(1)
            .map_or(0, |last| last.saturating_mul(stride).saturating_add(words * width));
        ensure!(
            needed <= size && stride % width == 0 && (count <= 1 || stride >= words * width),
            Query,
            "{count} results do not fit {size} bytes with stride {stride}"
        );
        let mut code = vk::Result::SUCCESS;
        for (slot, index) in self.query_range(pool, first, count)?.enumerate() {
            let result = self.query_result(pool, index, flags.contains(Flags::WAIT))?;
            if result.is_none() {
                code = vk::Result::NOT_READY;
            }
            for (word, value) in
                [result, Some(result.is_some().into())].into_iter().enumerate().take(words)
            {
                let (Some(value), at) = (value, data.wrapping_add(slot * stride + word * width))
                else {
                    continue;
                };
                // SAFETY: `data` has `size` bytes, and every word was checked to lie inside.
                unsafe {
                    if width == 8 {
                        at.cast::<u64>().write_unaligned(value)
                    } else {
                        at.cast::<u32>().write_unaligned(value as u32)
                    }
                }
            }
        }
        Err(code.into())
    }
}
