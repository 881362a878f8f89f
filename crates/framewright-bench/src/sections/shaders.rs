//! A chain of compute passes from `framewright-pipelines`, beside the same commands in ash. Each
//! pass binds a pipeline, two images and a constant, and dispatches.

use anyhow::Result;
use framewright_pipelines::{Enabled, Program, ShaderPasses};
use framewright_vulkan::*;

use super::frames::ratio;
use crate::Bench;
use crate::gpu::{Engine, unlabelled};
use crate::measure::{Contender, in_turns};
use crate::raw::Kernel;
use crate::table::{Table, figure, judged};

const EXTENT: Extent = Extent::new(64, 64);
const ROUNDS: u32 = 1;

enum Way<'w> {
    /// The runtime's own passes, with callbacks in ash.
    Ash(&'w Kernel<'w>),
    /// Without and with a source.
    Programs([Program; 2]),
}

/// It is declared anew for each frame.
struct Chain<'c> {
    engine: Engine<'c>,
    way: Way<'c>,
    passes: usize,
}

impl Contender for Chain<'_> {
    fn submit(&mut self) -> Result<()> {
        let mut frame: Frame = self.engine.runtime.frame();
        let mut source = None;
        for number in 1..=self.passes {
            let target = frame.image("link", ImageDesc::new_2d(Kernel::FORMAT, EXTENT));
            let is_last = number == self.passes;
            match self.way {
                Way::Ash(kernel) => {
                    let mut pass = frame.compute("work").write(target);
                    if let Some(source) = source {
                        pass = pass.sample(source);
                    }
                    if is_last {
                        pass = pass.side_effects();
                    }
                    pass.run(move |pass, _| {
                        let source = source.map(|source| pass.descriptor(source)).transpose()?;
                        // SAFETY: the pass has declared both images.
                        unsafe {
                            kernel.dispatch(
                                pass.cmd(),
                                (pass.descriptor(target)?, source),
                                EXTENT,
                                ROUNDS,
                            )
                        };
                        Ok(())
                    });
                }
                Way::Programs(ref programs) => {
                    let mut pass = frame.dispatch(&programs[usize::from(source.is_some())]);
                    if let Some(source) = source {
                        pass.bind("source", source);
                    }
                    if is_last {
                        pass.side_effects();
                    }
                    pass.bind("target", target.discard()).constants(&ROUNDS).over(target);
                }
            }
            source = Some(target);
        }
        self.engine.submit(&mut frame)
    }

    fn poll(&mut self) -> Result<bool> {
        self.engine.poll()
    }
}

pub fn run(bench: &Bench) -> Result<()> {
    let kernel = Kernel::new(&bench.gpu)?;
    let heads = ["Passes", "ash", "Pushed", "Pooled", "Pushed / ash (≤ 1.1)", "Allocations"];
    let mut table = Table::new("Passes from shaders, declared anew, CPU µs a frame", heads);
    for passes in [64, 256, 1024] {
        let mut contenders: Vec<Box<dyn Contender>> = Vec::new();
        for push_descriptor in [None, Some(true), Some(false)] {
            let mut engine = Engine::new(&bench.gpu, unlabelled(Options::default()))?;
            let way = match push_descriptor {
                None => Way::Ash(&kernel),
                Some(push_descriptor) => Way::Programs(
                    engine.load_kernel(Enabled { push_descriptor, ..Enabled::default() })?,
                ),
            };
            contenders.push(Box::new(Chain { engine, way, passes }));
        }
        let costs = in_turns(&mut contenders, bench.args.samples)?;
        let share = ratio(&costs[1].turns, &costs[0].turns);
        let times = costs.iter().map(|cost| figure(cost.micros));
        let allocations = figure(costs[1].allocations + costs[2].allocations);
        table.row(&passes.to_string(), times.chain([judged(share, share <= 1.1), allocations]));
    }
    table.print();
    Ok(())
}
