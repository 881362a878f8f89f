//! Independent chains of compute passes through Framewright, declared chain by chain.

use anyhow::{Result, ensure};
use framewright_pipelines::{Enabled, ShaderPasses};
use framewright_vulkan::framewright_core::plan::Stats;
use framewright_vulkan::*;

use super::{Stopwatch, Timed};
use crate::gpu::{Engine, Gpu, unlabelled};
use crate::raw::Kernel;

/// Each pass samples the image of the one before it in its chain, and writes its own.
#[derive(Clone, Copy)]
pub struct Shape {
    pub chains: usize,
    pub length: usize,
    pub extent: Extent,
    pub rounds: u32,
    /// One pass feeds all chains and one follows them, and every second chain is marked for async
    /// compute.
    pub forked: bool,
}

pub struct Chains<'c> {
    frame: Frame<'c>,
    engine: Engine<'c>,
    /// Those of the last frame's plan.
    pub stats: Stats,
}

impl<'c> Chains<'c> {
    pub fn new(gpu: &'c Gpu, shape: Shape, options: Options) -> Result<Self> {
        let mut engine = Engine::new(gpu, unlabelled(options))?;
        let [first, next] =
            engine.load_kernel(Enabled { push_descriptor: true, ..Enabled::default() })?;
        let mut frame: Frame = engine.runtime.frame();
        let desc = ImageDesc::new_2d(Kernel::FORMAT, shape.extent);
        let results = if shape.forked { 1 } else { shape.chains };
        let result_desc =
            desc.usage(ash::vk::ImageUsageFlags::STORAGE | ash::vk::ImageUsageFlags::SAMPLED);
        let results: Vec<_> = (0..results)
            .map(|_| frame.persistent_image("result", engine.runtime.create_image(result_desc)))
            .collect();
        // The shader reads the first source; the pass waits for them all.
        let mut add = |sources: &[Image], target: Option<Image>, queue| {
            let target = target.unwrap_or_else(|| frame.image("link", desc));
            let mut pass = frame.dispatch(if sources.is_empty() { &first } else { &next });
            // Each takes the place of the one before, and stays declared.
            for &source in sources.iter().rev() {
                pass.bind("source", source);
            }
            pass.on(queue).bind("target", target.discard()).constants(&shape.rounds).over(target);
            target
        };
        let root = shape.forked.then(|| add(&[], None, Queue::Graphics));
        let mut ends = Vec::new();
        for chain in 0..shape.chains {
            let queue =
                if shape.forked && chain % 2 == 1 { Queue::Compute } else { Queue::Graphics };
            ends.extend((1..=shape.length).fold(root, |source, position| {
                let result = results
                    .get(chain)
                    .copied()
                    .filter(|_| !shape.forked && position == shape.length);
                Some(add(source.as_slice(), result, queue))
            }));
        }
        if shape.forked {
            add(&ends, Some(results[0]), Queue::Graphics);
        }
        Ok(Self { frame, engine, stats: Stats::default() })
    }
}

impl Timed for Chains<'_> {
    fn run(&mut self, stopwatch: &mut Stopwatch) -> Result<f64> {
        let Engine { runtime, allocator, .. } = &mut self.engine;
        let prepared = runtime.prepare(&mut self.frame, allocator)?;
        self.stats = prepared.plan().stats;
        // SAFETY: its batches are submitted below, and then it is committed.
        let recording = unsafe { prepared.record_batches(&mut ()) }?;
        let batches: Vec<_> = runtime.batches(&recording).collect();
        let ends = [batches.first(), batches.last()].map(|batch| batch.map(|batch| batch.queue));
        ensure!(
            ends == [Some(Queue::Graphics); 2],
            "the frame must begin and end on the graphics queue"
        );
        // SAFETY: they are the recording's, and the frame forks from the first and joins in the
        // last.
        let time = unsafe { stopwatch.time(&batches) }?;
        runtime.commit(recording)?;
        Ok(time)
    }
}
