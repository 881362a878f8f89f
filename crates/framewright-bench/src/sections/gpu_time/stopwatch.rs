//! One timestamp before a frame and one after it. Any between would keep its passes apart.

use anyhow::{Result, ensure};
use ash::vk;
use framewright_vulkan::{Batch, Frame, Queue};

use crate::gpu::{Engine, Gpu};
use crate::raw::{Commands, Timeline};

pub struct Stopwatch<'g> {
    gpu: &'g Gpu,
    queries: vk::QueryPool,
    /// For the first and the last timestamp.
    commands: [Commands<'g>; 2],
    /// Holds the GPU back until all is submitted, so that it never waits for the host.
    gate: Timeline<'g>,
    nanoseconds_a_tick: f32,
}

impl<'g> Stopwatch<'g> {
    pub fn new(gpu: &'g Gpu) -> Result<Self> {
        let (commands, gate) = ([Commands::new(gpu)?, Commands::new(gpu)?], Timeline::new(gpu)?);
        let info =
            vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(2);
        // SAFETY: the handles are valid.
        let (queries, properties) = unsafe {
            let properties =
                gpu.desc.instance.get_physical_device_properties(gpu.desc.physical_device);
            (gpu.desc.device.create_query_pool(&info, None)?, properties)
        };
        Ok(Self {
            gpu,
            queries,
            commands,
            gate,
            nanoseconds_a_tick: properties.limits.timestamp_period,
        })
    }

    /// Runs a frame that forks from its first batch and joins in its last, and gives its
    /// microseconds.
    pub fn time_frame(&mut self, engine: &mut Engine, frame: &mut Frame) -> Result<f64> {
        let Engine { runtime, allocator, .. } = engine;
        // SAFETY: its batches are submitted below, and then it is committed.
        let recording = unsafe { runtime.prepare(frame, allocator)?.record_batches(&mut ()) }?;
        let batches: Vec<_> = runtime.batches(&recording).collect();
        let ends = [batches.first(), batches.last()].map(|batch| batch.map(|batch| batch.queue));
        ensure!(
            ends == [Some(Queue::Graphics); 2],
            "the frame must begin and end on the graphics queue"
        );
        // SAFETY: they are the recording's.
        let time = unsafe { self.time(&batches) }?;
        runtime.commit(recording)?;
        Ok(time)
    }

    /// Submits `batches`, waits for them, and gives their microseconds.
    ///
    /// # Safety
    /// They are ready to submit in this order. The first and the last are on the graphics queue,
    /// and all other work lies between those two.
    pub unsafe fn time(&mut self, batches: &[Batch]) -> Result<f64> {
        let (desc, device) = (&self.gpu.desc, &self.gpu.desc.device);
        let stamp = |query: u32| {
            // SAFETY: the buffer is recording, and the last frame is complete.
            self.commands[query as usize].record(|cmd| unsafe {
                device.cmd_reset_query_pool(cmd, self.queries, query, 1);
                device.cmd_write_timestamp2(
                    cmd,
                    vk::PipelineStageFlags2::ALL_COMMANDS,
                    self.queries,
                    query,
                );
            })
        };
        let (start, end) = (stamp(0)?, stamp(1)?);
        for (index, batch) in batches.iter().enumerate() {
            let (mut waits, mut commands) = (batch.waits.to_vec(), batch.commands.to_vec());
            if index == 0 {
                waits.push(self.gate.advance());
                commands.insert(0, start);
            }
            commands.extend((index + 1 == batches.len()).then_some(end));
            let queue =
                desc.compute.filter(|_| batch.queue == Queue::Compute).unwrap_or(desc.graphics);
            let info = Batch { waits: &waits, commands: &commands, ..*batch }.submit_info();
            // SAFETY: by the contract.
            unsafe { device.queue_submit2(queue.handle, &[info], vk::Fence::null()) }?;
        }
        self.gate.signal()?;
        let mut ticks = [0u64; 2];
        // SAFETY: only this thread uses the queues, and both queries are written by then.
        unsafe {
            device.device_wait_idle()?;
            device.get_query_pool_results(
                self.queries,
                0,
                &mut ticks,
                vk::QueryResultFlags::TYPE_64,
            )?;
        }
        Ok(ticks[1].wrapping_sub(ticks[0]) as f64 * f64::from(self.nanoseconds_a_tick) / 1e3)
    }
}

impl Drop for Stopwatch<'_> {
    fn drop(&mut self) {
        // SAFETY: each frame was waited for.
        unsafe { self.gpu.desc.device.destroy_query_pool(self.queries, None) };
    }
}
