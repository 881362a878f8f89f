//! The compiler alone, from a declared graph to a plan, placement included.

use anyhow::Result;
use framewright_vulkan::framewright_core::*;

use crate::Bench;
use crate::contenders::framewright::Declarer;
use crate::gpu::{Engine, unlabelled};
use crate::measure::{Contender, in_turns, median};
use crate::table::{NONE, Table, figure};
use crate::workload::{Workload, one_queue};

/// Keeps its compiler, as a runtime does.
struct Compile<'c> {
    graph: &'c Graph,
    options: Options,
    compiler: Compiler,
}

impl Contender for Compile<'_> {
    fn submit(&mut self) -> Result<()> {
        let device = &mut NominalDevice::default();
        std::hint::black_box(self.compiler.compile(self.graph, &self.options, device)?);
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

/// The times of one frame in declared order, overlapped, with async queues and ordered for memory,
/// and of copying its plan.
fn times(bench: &Bench, workload: Workload, samples: u32) -> Result<Vec<f64>> {
    let modes = [
        one_queue(),
        Options { schedule: Schedule::Overlap(Budget::Default), ..one_queue() },
        Options { queues: Queues::Automatic, ..one_queue() },
        Options { schedule: Schedule::Memory, ..one_queue() },
    ];
    let mut engine = Engine::new(&bench.gpu, unlabelled(one_queue()))?;
    let mut frame = Declarer::new(&mut engine.runtime, workload).frame(&engine.runtime);
    // This fills in the descriptions of the persistent resources.
    engine.runtime.request_plan(&mut frame)?;
    let plan = compile(frame.graph(), &one_queue(), &mut NominalDevice::default())?;
    let compiles = modes.map(|options| -> Box<dyn Contender> {
        Box::new(Compile { graph: frame.graph(), options, compiler: Compiler::default() })
    });
    let mut contenders = Vec::from(compiles);
    contenders.push(Box::new(CopyPlan(plan)));
    Ok(in_turns(&mut contenders, samples)?.iter().map(|cost| cost.micros).collect())
}

fn cells(times: &[f64], growth: Option<f64>, slowest: Option<f64>) -> Vec<String> {
    let or_none = |value: Option<f64>| value.map_or(NONE.into(), figure);
    let mut cells = vec![figure(times[0]), or_none(growth), or_none(slowest)];
    cells.extend(times[1..].iter().copied().map(figure));
    cells
}

pub fn run(bench: &Bench) -> Result<()> {
    let heads = [
        "Frame",
        "Declared order",
        "Growth",
        "Slowest seed",
        "Overlap",
        "Async",
        "For memory",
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
            let of_mode = |mode: usize| median(all.iter().map(|times| times[mode]).collect());
            let medians: Vec<_> = (0..all[0].len()).map(of_mode).collect();
            let growth = smaller.replace(medians[0]).map(|smaller| medians[0] / smaller);
            let slowest = all.iter().map(|times| times[0]).reduce(f64::max).filter(|_| is_random);
            table.row(&name, cells(&medians, growth, slowest));
        }
    }
    table.print();
    Ok(())
}
