//! Independent chains of compute passes through Framewright, declared chain by chain.

use anyhow::Result;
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
        let usage = ash::vk::ImageUsageFlags::STORAGE | ash::vk::ImageUsageFlags::SAMPLED;
        for _ in 0..shape.chains {
            let result = engine.runtime.create_image(desc.usage(usage));
            let mut source = None;
            for position in 1..=shape.length {
                let target = if position == shape.length {
                    frame.persistent_image("result", result)
                } else {
                    frame.image("link", desc)
                };
                let mut pass = frame.dispatch(if source.is_some() { &next } else { &first });
                if let Some(source) = source.replace(target) {
                    pass.bind("source", source);
                }
                pass.bind("target", target.discard()).constants(&shape.rounds).over(target);
            }
        }
        Ok(Self { frame, engine, stats: Stats::default() })
    }
}

impl Timed for Chains<'_> {
    fn run(&mut self, stopwatch: &mut Stopwatch) -> Result<f64> {
        let time = stopwatch.time_frame(&mut self.engine, &mut self.frame)?;
        self.stats = self.frame.plan().map(|plan| plan.stats).unwrap_or_default();
        Ok(time)
    }
}
