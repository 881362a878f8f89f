//! The compiler alone, from a declared graph to a plan, placement included.

use anyhow::Result;
use framewright_vulkan::framewright_core::*;

use crate::Bench;
use crate::contenders::framewright::Declarer;
use crate::gpu::{Engine, unlabelled};
use crate::measure::{Contender, in_turns, median};
use crate::table::{NONE, Table, figure, judged};
use crate::workload::{Workload, one_queue};

struct Compile<'c>(&'c Graph, Options);

impl Contender for Compile<'_> {
    fn submit(&mut self) -> Result<()> {
        std::hint::black_box(compile(self.0, &self.1, &mut NominalDevice::default())?);
        Ok(())
    }

    fn poll(&mut self) -> Result<bool> {
        Ok(true)
    }
}

/// Writes a plan's bytes and does nothing else: what the allocator and the caches alone cost.
struct CopyPlan(Plan);

impl Contender for CopyPlan {
    fn submit(&mut self) -> Result<()> {
        std::hint::black_box(self.0.clone());
        Ok(())
    }

    fn poll(&mut self) -> Result<bool> {
        Ok(true)
    }
}

/// The times of one frame in declared order, overlapped, with async queues, and of copying its
/// plan.
fn times(bench: &Bench, workload: Workload, samples: u32) -> Result<Vec<f64>> {
    let modes = [
        one_queue(),
        Options { schedule: Schedule::Overlap(Budget::Default), ..one_queue() },
        Options { queues: Queues::Automatic, ..one_queue() },
    ];
    let mut engine = Engine::new(&bench.gpu, unlabelled(one_queue()))?;
    let mut frame = Declarer::new(&mut engine.runtime, workload).frame(&engine.runtime);
    // This fills in the descriptions of the persistent resources.
    engine.runtime.request_plan(&mut frame)?;
    let plan = compile(frame.graph(), &one_queue(), &mut NominalDevice::default())?;
    let compiles =
        modes.map(|options| Box::new(Compile(frame.graph(), options)) as Box<dyn Contender>);
    let mut contenders = Vec::from(compiles);
    contenders.push(Box::new(CopyPlan(plan)));
    Ok(in_turns(&mut contenders, samples)?.iter().map(|cost| cost.micros).collect())
}

pub fn run(bench: &Bench) -> Result<()> {
    let heads = [
        "Frame",
        "Declared order (≤ 50 at 100)",
        "Growth (≤ 15)",
        "Slowest seed",
        "Overlap",
        "Async",
        "Copying the plan",
    ];
    let mut table = Table::new("Compiling alone, µs", heads);
    for (family, is_random) in [("synthetic", false), ("random", true)] {
        let mut smaller = None;
        // The packer's work differs much between random frames, so each size takes the median of
        // several.
        for (passes, seeds) in [(100, 31), (1_000, 9), (10_000, 3)] {
            let (name, seeds) = (format!("{family} {passes}"), if is_random { seeds } else { 1 });
            if !name.contains(&bench.args.frame) {
                continue;
            }
            let samples = bench.args.samples.div_ceil(seeds * (1 + passes as u32 / 1_000));
            let of_seed = |number| match is_random {
                true => times(
                    bench,
                    Workload::random(bench.seed.wrapping_add(number), passes, 1024)?,
                    samples,
                ),
                false => times(bench, Workload::synthetic(passes)?, samples),
            };
            let all = (0..seeds.into()).map(of_seed).collect::<Result<Vec<_>>>()?;
            let [declared, overlap, queues, copy] =
                [0, 1, 2, 3].map(|mode| median(all.iter().map(|times| times[mode]).collect()));
            let growth = smaller.replace(declared).map(|smaller| declared / smaller);
            let slowest = all.iter().map(|times| times[0]).reduce(f64::max).filter(|_| is_random);
            let cells = [
                figure(declared) + if passes == 100 && declared > 50.0 { " miss" } else { "" },
                growth.map_or(NONE.into(), |growth| judged(growth, growth <= 15.0)),
                slowest.map_or(NONE.into(), figure),
            ];
            table.row(&name, cells.into_iter().chain([overlap, queues, copy].map(figure)));
        }
    }
    table.print();
    Ok(())
}
