//! Transient memory with two frames in flight, in the driver's sizes.
//!
//! Neither peer aliases memory. At best its user reuses an image or a buffer whose description is
//! the same, and that is what it is charged for: once for vk-graph, and twice for
//! vulkano-taskgraph, which forbids two frames in flight to share a resource.

use std::collections::HashMap;

use anyhow::{Context as _, Result};
use framewright_vulkan::framewright_core::{Plan, Resource};

use crate::Bench;
use crate::contenders::framewright::{Between, Framewright};
use crate::gpu::unlabelled;
use crate::table::{Table, factor};
use crate::workload::{Workload, one_queue};

/// The fewest bytes in which the transients fit if only equal descriptions share an object.
fn pooled_bytes(plan: &Plan) -> u64 {
    let transients = plan.resources.iter().filter(|resource| resource.placement.is_some());
    let mut lives: Vec<_> = transients
        .filter_map(|resource| {
            Some((resource.steps.clone()?, resource.object, resource.needs?.size))
        })
        .collect();
    lives.sort_by_key(|life| life.0.start);
    let (mut free_from, mut bytes) = (HashMap::<Resource, Vec<u32>>::new(), 0);
    for (steps, object, size) in lives {
        let pool = free_from.entry(object).or_default();
        match pool.iter_mut().find(|free| **free <= steps.start) {
            Some(free) => *free = steps.end,
            None => {
                pool.push(steps.end);
                bytes += size;
            }
        }
    }
    bytes
}

pub fn run(bench: &Bench) -> Result<()> {
    let heads = [
        "Frame",
        "Heap MiB",
        "Heap / peak live",
        "No aliasing / heap",
        "vk-graph / heap",
        "vulkano / heap",
    ];
    let mut table = Table::new("Transient memory, two frames in flight", heads);
    for workload in bench.chosen(Workload::standard(bench.seed)?) {
        let workloads = std::slice::from_ref(&workload);
        let mut ours =
            Framewright::new(&bench.gpu, unlabelled(one_queue()), Between::Declare, workloads)?;
        (0..3).try_for_each(|_| ours.next_frame().map(drop))?;
        let frame = ours.next_frame()?;
        let plan = frame.plan().context("a submitted frame has a plan")?;
        let (heap, pooled) = (ours.engine.runtime.counters().heap_bytes as f64, pooled_bytes(plan));
        let over_peak = heap / plan.stats.peak_live_bytes as f64;
        let others = [plan.stats.unaliased_bytes, pooled, 2 * pooled]
            .map(|bytes| format!("{:.2}", bytes as f64 / heap));
        let cells = [format!("{:.1}", heap / f64::from(1 << 20)), factor(over_peak)];
        table.row(&workload.name, cells.into_iter().chain(others));
    }
    table.print();
    Ok(())
}
