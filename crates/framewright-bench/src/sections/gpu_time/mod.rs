//! GPU time of chains of compute passes, under each schedule and on two queues.

mod by_hand;
mod chains;
pub mod queues;
mod stopwatch;

use anyhow::Result;
use framewright_vulkan::*;

use crate::Bench;
use crate::measure::{WARM_UP, median};
use crate::raw::Kernel;
use crate::table::{Table, figure};
use by_hand::Levelled;
use chains::{Chains, Shape};
pub use stopwatch::Stopwatch;

const SIZES: [Extent; 3] = [Extent::new(240, 136), Extent::new(480, 272), Extent::new(1920, 1080)];

/// A frame whose GPU time can be taken.
pub trait Timed {
    /// Runs it, and gives its microseconds.
    fn run(&mut self, stopwatch: &mut Stopwatch) -> Result<f64>;
}

/// The median times of frames that run in turn.
pub fn in_turns(bench: &Bench, frames: &mut [&mut dyn Timed]) -> Result<Vec<f64>> {
    let (mut stopwatch, samples) = (Stopwatch::new(&bench.gpu)?, bench.args.samples as usize);
    let (warm_up, mut times) = (samples / 10 + WARM_UP, vec![Vec::new(); frames.len()]);
    for _ in 0..warm_up + samples {
        for (frame, times) in frames.iter_mut().zip(&mut times) {
            times.push(frame.run(&mut stopwatch)?);
        }
    }
    Ok(times.into_iter().map(|mut times| median(times.split_off(warm_up))).collect())
}

pub fn run(bench: &Bench) -> Result<()> {
    let kernel = Kernel::new(&bench.gpu)?;
    let sizes: Vec<_> =
        SIZES.into_iter().filter(|size| name(size).contains(&bench.args.frame)).collect();
    schedules(bench, &kernel, &sizes)
}

fn name(size: &Extent) -> String {
    format!("{}x{}", size.width, size.height)
}

fn schedules(bench: &Bench, kernel: &Kernel, sizes: &[Extent]) -> Result<()> {
    let declared = Options::default();
    let unlimited = Options { schedule: Schedule::Overlap(Budget::Unlimited), ..declared };
    let cases = [
        ("declared chain by chain", declared),
        ("overlap, unlimited", unlimited),
        (
            "overlap, default budget",
            Options { schedule: Schedule::Overlap(Budget::Default), ..declared },
        ),
        ("declared, no aliasing", Options { alias: false, ..declared }),
        ("overlap, unlimited, no aliasing", Options { alias: false, ..unlimited }),
        ("overlap, unlimited, split barriers", Options { split_barriers: true, ..unlimited }),
    ];
    let heads = || ["Schedule".into()].into_iter().chain(sizes.iter().map(name));
    let mut rows = vec![Vec::new(); cases.len() + 3];
    for &extent in sizes {
        let shape = Shape { chains: 8, length: 8, extent, rounds: bench.args.rounds };
        let mut ours = cases
            .iter()
            .map(|case| Chains::new(&bench.gpu, shape, case.1))
            .collect::<Result<Vec<_>>>()?;
        let mut by_hand = Levelled::new(&bench.gpu, kernel, shape)?;
        let mut frames: Vec<&mut dyn Timed> = ours.iter_mut().map(|chains| chains as _).collect();
        frames.push(&mut by_hand);
        let times = in_turns(bench, &mut frames)?;
        let described = ours.iter().zip(&times).map(|(chains, &time)| {
            let mebibytes = chains.stats.heap_bytes as f64 / f64::from(1 << 20);
            format!("{} ({}, {mebibytes:.1})", figure(time), chains.stats.barrier_points)
        });
        let (gain, over_hand) = (times[0] / times[1], times[1] / times[cases.len()]);
        let rest = [figure(times[cases.len()]), format!("{gain:.2}"), format!("{over_hand:.2}")];
        rows.iter_mut().zip(described.chain(rest)).for_each(|(row, cell)| row.push(cell));
    }
    let mut table =
        Table::new("8 chains of 8 compute passes: GPU µs (barrier points, heap MiB)", heads());
    let rest = ["ash, levelled by hand", "declared / overlap", "overlap / by hand"];
    cases
        .iter()
        .map(|case| case.0)
        .chain(rest)
        .zip(rows)
        .for_each(|(name, cells)| table.row(name, cells));
    table.print();
    Ok(())
}
