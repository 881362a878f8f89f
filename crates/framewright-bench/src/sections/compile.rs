//! The compiler alone, from a declared graph to a plan, placement included.

use anyhow::Result;
use framewright_vulkan::core::*;

use crate::Bench;
use crate::contenders::framewright::Declarer;
use crate::gpu::{Engine, unlabelled};
use crate::measure::{Contender, in_turns};
use crate::table::{NONE, Table, figure, judged};
use crate::workload::{Workload, one_queue};

struct Compile<'c>(&'c Graph, Options);

impl Contender for Compile<'_> {
    fn submit(&mut self) -> Result<()> {
        std::hint::black_box(compile(self.0, &self.1, &mut NominalDevice::default())?);
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        Ok(())
    }
}

pub fn run(bench: &Bench) -> Result<()> {
    let modes = [
        one_queue(),
        Options { schedule: Schedule::Overlap(Budget::Default), ..one_queue() },
        Options { queues: Queues::Automatic, ..one_queue() },
    ];
    let heads = ["Frame", "Declared order (≤ 50 at 100)", "Over a tenth of the passes (≤ 15)", "Overlap", "Async"];
    let mut table = Table::new("Compiling alone, µs", heads);
    let mut engine = Engine::new(&bench.gpu, unlabelled(one_queue()))?;
    let sizes = [100, 1_000, 10_000];
    for family in [sizes.map(Workload::synthetic), sizes.map(|passes| Workload::random(bench.seed, passes, 1024))] {
        let mut smaller: Option<f64> = None;
        for workload in bench.chosen(family.into_iter().collect::<Result<_>>()?) {
            // Nothing has written the persistent resources here, and these frames read none.
            let mut declarer = Declarer::new(&mut engine.runtime, workload.clone());
            let mut frame = declarer.frame(&engine.runtime);
            engine.runtime.request_plan(&mut frame)?;
            let mut contenders = modes.map(|options| Box::new(Compile(frame.graph(), options)) as Box<dyn Contender>);
            let costs = in_turns(&mut contenders, bench.args.samples)?;
            let declared = costs[0].micros;
            let missed = if workload.passes.len() == 100 && declared > 50.0 { " miss" } else { "" };
            let growth = smaller.replace(declared).map(|smaller| declared / smaller);
            let cells =
                [figure(declared) + missed, growth.map_or(NONE.into(), |growth| judged(growth, growth <= 15.0))];
            table.row(&workload.name, cells.into_iter().chain(costs[1..].iter().map(|cost| figure(cost.micros))));
        }
    }
    table.print();
    Ok(())
}
