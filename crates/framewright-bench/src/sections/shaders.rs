//! A chain of compute passes from `framewright-pipelines`, beside the same commands in ash. Each
//! pass binds a pipeline, two images and a constant, and dispatches.

use anyhow::Result;
use framewright_pipelines::{Enabled, Program, ShaderPasses};
use framewright_vulkan::*;

use super::reuse::Changing;
use crate::Bench;
use crate::contenders::Content;
use crate::contenders::by_hand::ByHand;
use crate::gpu::{Engine, unlabelled};
use crate::measure::{Contender, Cost, in_turns, ratio};
use crate::raw::{Done, Kernel, Timeline};
use crate::table::{Table, factor, figure};
use crate::workload::Workload;

const EXTENT: Extent = Extent::new(64, 64);
const ROUNDS: u32 = 1;

enum Way<'w> {
    /// The runtime's own passes, with callbacks in ash.
    Callbacks(&'w Kernel<'w>),
    /// Without and with a source.
    Programs([Program; 2], Changing),
}

/// It is declared anew for each frame.
struct Chain<'c> {
    engine: Engine<'c>,
    way: Way<'c>,
    passes: usize,
    frames: u32,
}

impl Contender for Chain<'_> {
    fn submit(&mut self) -> Result<()> {
        self.frames += 1;
        let mut frame: Frame = self.engine.runtime.frame();
        let mut source = None;
        for number in 0..self.passes {
            let target = frame.image("link", ImageDesc::new_2d(Kernel::FORMAT, EXTENT));
            let is_last = number + 1 == self.passes;
            match self.way {
                Way::Callbacks(kernel) => {
                    let mut pass = frame.compute("work").write(target);
                    if let Some(source) = source {
                        pass = pass.sample(source);
                    }
                    if is_last {
                        pass = pass.side_effects();
                    }
                    pass.run(move |pass, _| {
                        let source = source.map(|source| pass.descriptor(source)).transpose()?;
                        let images = (pass.descriptor(target)?, source);
                        // SAFETY: the pass has declared both images.
                        unsafe { kernel.dispatch(pass.cmd(), images, EXTENT, ROUNDS) };
                        Ok(())
                    });
                }
                Way::Programs(ref programs, changing) => {
                    let mut pass = frame.dispatch(&programs[usize::from(source.is_some())]);
                    if let Some(source) = source {
                        pass.bind("source", source);
                    }
                    if is_last {
                        pass.side_effects();
                    }
                    // The shader ignores the upper half of the word.
                    let noise =
                        if changing.includes(number, self.passes) { self.frames } else { 0 };
                    let constant = ROUNDS | noise << 16;
                    pass.bind("target", target.discard()).constants(&constant).over(target);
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

/// Each with its name, whether it pushes its descriptors, and what changes if it reuses commands.
fn cases() -> Vec<(&'static str, bool, Option<Changing>)> {
    let mut cases = vec![("no reuse", true, None), ("no reuse, pooled", false, None)];
    cases.extend(Changing::EACH.map(|(changing, name)| (name, true, Some(changing))));
    cases
}

pub fn run(bench: &Bench) -> Result<()> {
    let (gpu, kernel) = (&bench.gpu, Kernel::new(&bench.gpu)?);
    let heads =
        ["Passes", "ash", "callbacks"].into_iter().chain(cases().into_iter().map(|it| it.0));
    let mut times = Table::new("Passes from shaders, declared anew, CPU µs a frame", heads);
    let mut ratios = Table::new(
        "Their ratios",
        [
            "Passes",
            "No reuse / callbacks",
            "No reuse / ash",
            "ash / nothing changes",
            "ash / a tenth, together",
            "ash / a tenth, spread",
            "All change / no reuse",
            "Allocations",
        ],
    );
    for passes in [64, 256, 1024] {
        let workload = Workload::chain(passes, EXTENT)?;
        if !workload.name.contains(&bench.args.frame) {
            continue;
        }
        let done = Done::Timeline(Timeline::new(gpu)?);
        let by_hand = ByHand::new(gpu, &workload, done, Content::Kernel(&kernel, EXTENT, ROUNDS))?;
        let usual = unlabelled(Options::default());
        let (engine, way) = (Engine::new(gpu, usual)?, Way::Callbacks(&kernel));
        let mut contenders: Vec<Box<dyn Contender>> =
            vec![Box::new(by_hand), Box::new(Chain { engine, way, passes, frames: 0 })];
        for (_, push_descriptor, changing) in cases() {
            let reuse_threshold = changing.and(usual.reuse_threshold);
            let mut engine = Engine::new(gpu, Settings { reuse_threshold, ..usual })?;
            let programs = engine.load_kernel(Enabled { push_descriptor, ..Enabled::default() })?;
            let way = Way::Programs(programs, changing.unwrap_or(Changing::Nothing));
            contenders.push(Box::new(Chain { engine, way, passes, frames: 0 }));
        }
        let costs = in_turns(&mut contenders, bench.args.samples)?;
        times.row(&passes.to_string(), costs.iter().map(|cost| figure(cost.micros)));

        let [ash, callbacks, no_reuse, _, reusing @ ..] = &costs[..] else { unreachable!() };
        let over = |above: &Cost, below: &Cost| ratio(&above.turns, &below.turns);
        let share = over(no_reuse, callbacks);
        let mut cells = vec![factor(share), format!("{:.2}", over(no_reuse, ash))];
        for cost in &reusing[..3] {
            cells.push(factor(over(ash, cost)));
        }
        cells.push(format!("{:.2}", over(&reusing[3], no_reuse)));
        cells.push(figure(costs[2..].iter().map(|cost| cost.allocations).sum()));
        ratios.row(&passes.to_string(), cells);
    }
    times.print();
    ratios.print();
    Ok(())
}
