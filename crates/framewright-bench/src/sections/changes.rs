//! What a frame that is declared anew costs with other settings, and when it keeps changing.

use anyhow::Result;
use framewright_vulkan::*;

use crate::Bench;
use crate::contenders::framewright::{Between, Framewright};
use crate::gpu::unlabelled;
use crate::measure::{Contender, in_turns};
use crate::table::{NONE, Table, figure};
use crate::workload::{WorkPass, Workload, one_queue};

/// More structures than the plan cache holds, so that each frame misses it.
const NEVER_CACHED: usize = 24;

/// `count` versions of a workload, each with one more pass than it, in another place.
fn with_extra_pass(workload: &Workload, count: usize) -> Vec<Workload> {
    let version = |number: usize| {
        let mut version = workload.clone();
        let extra = WorkPass {
            kind: framewright_core::PassKind::Compute,
            side_effects: true,
            uses: Vec::new(),
        };
        version.passes.insert(number * workload.passes.len() / count, extra);
        version
    };
    (0..count).map(version).collect()
}

pub fn run(bench: &Bench) -> Result<()> {
    let usual = unlabelled(one_queue());
    let anew = |options| Settings { cached_plans: 0, ..unlabelled(options) };
    let overlap = Options { schedule: Schedule::Overlap(Budget::Default), ..one_queue() };
    let automatic = Options { queues: Queues::Automatic, ..one_queue() };
    // A name, the settings, what happens between frames, and how many structures take turns.
    let cases = [
        ("unchanged", usual, Between::Declare, 1),
        ("labels", Settings { labels: Labels::Passes, ..usual }, Between::Declare, 1),
        ("barrier labels", Settings { labels: Labels::Barriers, ..usual }, Between::Declare, 1),
        ("timestamps", Settings { timestamps: true, ..usual }, Between::Declare, 1),
        ("async queues", unlabelled(automatic), Between::Declare, 1),
        ("toggling passes", usual, Between::Declare, 4),
        ("a new structure each frame", usual, Between::Declare, NEVER_CACHED),
        ("a new size each frame", usual, Between::Resize, 1),
        ("overlap, compiled anew", anew(overlap), Between::Declare, 1),
        ("async, compiled anew", anew(automatic), Between::Declare, 1),
    ];
    let cases: Vec<_> =
        cases.into_iter().filter(|case| case.0.contains(&bench.args.case)).collect();
    let mut workloads = Workload::shipped()?.split_off(2);
    workloads.extend([
        Workload::random(bench.seed, 100, 256)?,
        Workload::random(bench.seed, 1000, 256)?,
    ]);
    workloads.push(Workload::mips_and_layers()?);
    let workloads = bench.chosen(workloads);

    let mut columns = Vec::new();
    for workload in &workloads {
        let contender =
            |&(_, settings, between, count): &(_, _, _, usize)| -> Result<Box<dyn Contender>> {
                let versions = if count == 1 {
                    vec![workload.clone()]
                } else {
                    with_extra_pass(workload, count)
                };
                Ok(Box::new(Framewright::new(&bench.gpu, settings, between, &versions)?))
            };
        columns.push(in_turns(
            &mut cases.iter().map(contender).collect::<Result<Vec<_>>>()?,
            bench.args.samples,
        )?);
    }
    let heads = ["Case"].into_iter().chain(workloads.iter().map(|workload| workload.name.as_str()));
    let mut table =
        Table::new("Declared anew: CPU µs a frame (Rust allocations / Vulkan objects made)", heads);
    for (index, case) in cases.iter().enumerate() {
        let cells = columns.iter().map(|costs| &costs[index]).map(|cost| {
            let objects = cost.objects.map_or(NONE.into(), figure);
            format!("{} ({} / {objects})", figure(cost.micros), figure(cost.allocations))
        });
        table.row(case.0, cells);
    }
    table.print();
    Ok(())
}
