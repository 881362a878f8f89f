//! How tight the heap is and how few the barrier points are, on the frames in `frames/` and on
//! random ones. To see the figures:
//!
//! `cargo test -p framewright-core --features serde --test targets -- --nocapture`
//!
//! `RANDOM_FRAMES=FOLDER` takes the frame files in that folder in place of the generated ones.

mod long_search;

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use framewright_core::file::FrameFile;
use framewright_core::plan::{Command, Hazard, Stats};
use framewright_core::*;

const ENGINE_FRAMES: [&str; 4] = ["textbook", "deferred_async", "forward_post", "streaming_msaa"];

static RANDOM: LazyLock<Vec<Graph>> = LazyLock::new(|| match std::env::var_os("RANDOM_FRAMES") {
    Some(folder) => {
        std::fs::read_dir(folder).unwrap().map(|entry| read(entry.unwrap().path())).collect()
    }
    None => (0..200).map(|seed| FrameFile::random(seed, 150, 1024).graph().unwrap()).collect(),
});

fn read(path: PathBuf) -> Graph {
    FrameFile::parse(&std::fs::read_to_string(path).unwrap()).unwrap().graph().unwrap()
}

fn engine_frame(name: &str) -> Graph {
    read(Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../frames/{name}.json")))
}

/// Sizes like a desktop driver's: images take whole 64 KiB pages, and the granularity is 1 KiB.
struct PagedDevice;

impl Device for PagedDevice {
    fn abilities(&self) -> Abilities {
        Abilities { buffer_image_granularity: 1024, ..NominalDevice::default().abilities }
    }

    fn memory_needs(&mut self, _: ResourceId, object: &Resource) -> Result<MemoryNeeds, String> {
        let alignment = if object.is_image() { 65_536 } else { 256 };
        let size = object.nominal_bytes().next_multiple_of(alignment);
        Ok(MemoryNeeds { size, alignment, memory_types: 1, dedicated: false })
    }
}

fn one_queue(schedule: Schedule) -> Options {
    Options { schedule, queues: Queues::Single, ..Options::default() }
}

/// Compiles, and checks that edges point forwards and that nothing shares bytes while in use.
fn checked(graph: &Graph, options: &Options, device: &mut impl Device) -> Plan {
    let plan = compile(graph, options, device).unwrap();
    let mut position = vec![0; graph.passes().len()];
    plan.order().enumerate().for_each(|(at, pass)| position[pass.index()] = at);
    assert!(
        plan.edges(graph)
            .iter()
            .all(|edge| position[edge.from.index()] < position[edge.to.index()])
    );
    if options.queues == Queues::Single {
        assert_barriers_separate_hazards(graph, &plan);
    }
    let placed: Vec<_> = plan
        .resources
        .iter()
        .filter_map(|r| Some((r.placement?, r.steps.clone()?, r.needs?)))
        .collect();
    for (index, (a, a_steps, needs)) in placed.iter().enumerate() {
        assert!(
            a.offset % needs.alignment == 0
                && a.offset + needs.size <= plan.blocks[a.block as usize].size
        );
        for (b, b_steps, _) in &placed[..index] {
            let share =
                a.block == b.block && a.offset < b.offset + b.size && b.offset < a.offset + a.size;
            assert!(!share || a_steps.end <= b_steps.start || b_steps.end <= a_steps.start);
        }
    }
    plan
}

fn assert_barriers_separate_hazards(graph: &Graph, plan: &Plan) {
    let mut calls = 0;
    let mut calls_before = vec![0; graph.passes().len()];
    let mut step_of = vec![None; graph.passes().len()];
    for command in &plan.commands {
        match *command {
            Command::Step(step) => {
                for &pass in &plan.steps[step].passes {
                    calls_before[pass] = calls;
                    step_of[pass] = Some(step);
                }
            }
            Command::Barriers(_) => calls += 1,
            _ => {}
        }
    }
    for edge in plan.edges(graph) {
        // Within a rendering scope, attachments are accessed in the order of the draws.
        let needs_barrier =
            edge.hazard != Hazard::Sequence && step_of[edge.from] != step_of[edge.to];
        assert!(!needs_barrier || calls_before[edge.from] < calls_before[edge.to], "{edge:?}");
    }
}

fn heap_ratio(stats: &Stats) -> f64 {
    stats.heap_bytes as f64 / stats.peak_live_bytes as f64
}

fn keeps_its_budget(stats: &Stats) -> bool {
    Some(stats.heap_bytes) <= stats.budget_bytes
}

fn has_few_points(stats: &Stats) -> bool {
    stats.barrier_points * 10 <= stats.longest_chain * 11 + 10
}

struct Figures {
    engine: Vec<Stats>,
    random: Vec<Stats>,
}

impl Figures {
    fn measure(title: &str, options: Options, device: &mut impl Device) -> Self {
        let mut stats = |graph: &Graph| checked(graph, &options, device).stats;
        let engine = ENGINE_FRAMES.iter().map(|name| stats(&engine_frame(name))).collect();
        let figures = Self { engine, random: RANDOM.iter().map(stats).collect() };
        println!("\n{title}\n{}", figures.table());
        figures
    }

    fn table(&self) -> String {
        let mut text = String::new();
        for (name, stats) in ENGINE_FRAMES.iter().zip(&self.engine) {
            let Stats { barrier_points, longest_chain, budget_limited, .. } = stats;
            let (heap, limited) =
                (heap_ratio(stats), if *budget_limited { ", limited by the budget" } else { "" });
            writeln!(
                text,
                "  {name:<15} heap/peak {heap:.3}, {barrier_points} points, chain \
                 {longest_chain}{limited}"
            )
            .unwrap();
        }
        let spread = |figure: fn(&Stats) -> f64| {
            let mut all: Vec<_> = self.random.iter().map(figure).collect();
            all.sort_by(f64::total_cmp);
            let [median, high, most] =
                [50, 95, 100].map(|percent| all[(all.len() * percent).div_ceil(100) - 1]);
            format!("median {median:.3}, 95th percentile {high:.3}, most {most:.3}")
        };
        text + &format!(
            "  {} random frames\n    heap/peak    {}\n    points/chain {}\n    {:.1}% within 1.1 \
             x chain + 1 points, \
             {:.1}% limited by the budget",
            self.random.len(),
            spread(heap_ratio),
            spread(|stats| f64::from(stats.barrier_points) / f64::from(stats.longest_chain)),
            self.percent(has_few_points),
            self.percent(|stats| stats.budget_limited),
        )
    }

    /// How many of the random frames in a hundred pass `test`.
    fn percent(&self, test: impl Fn(&Stats) -> bool) -> f64 {
        100.0 * self.random.iter().filter(|stats| test(stats)).count() as f64
            / self.random.len() as f64
    }
}

#[test]
fn the_heap_is_near_the_peak_of_live_bytes() {
    let figures = Figures::measure(
        "Declared order",
        one_queue(Schedule::Declared),
        &mut NominalDevice::default(),
    );
    assert!(figures.engine.iter().all(|stats| heap_ratio(stats) <= 1.01));
    assert!(figures.percent(|stats| heap_ratio(stats) <= 1.05) >= 95.0);
}

#[test]
fn the_heap_is_near_the_peak_with_paged_sizes() {
    let figures = Figures::measure(
        "Declared order, 64 KiB pages",
        one_queue(Schedule::Declared),
        &mut PagedDevice,
    );
    assert!(figures.engine.iter().all(|stats| heap_ratio(stats) <= 1.02));
    assert!(figures.percent(|stats| heap_ratio(stats) <= 1.02) >= 95.0);
}

#[test]
fn most_long_frames_are_near_the_peak_too() {
    let of_seed = |seed| {
        let graph = FrameFile::random(seed, 1300, 1024).graph().unwrap();
        heap_ratio(
            &compile(&graph, &one_queue(Schedule::Declared), &mut NominalDevice::default())
                .unwrap()
                .stats,
        )
    };
    let mut ratios: Vec<_> = (0..100).map(of_seed).collect();
    ratios.sort_by(f64::total_cmp);
    let (near, median, most) =
        (ratios.partition_point(|&ratio| ratio <= 1.02), ratios[49], ratios[99]);
    println!(
        "\n100 random frames of 1,300 passes\n  heap/peak median {median:.3}, most {most:.3}; \
         {near} within 2%"
    );
    assert!(near >= 75 && most <= 1.08);
}

#[test]
fn several_queues_still_alias() {
    let figures = Figures::measure(
        "Declared order, marked queues",
        Options::default(),
        &mut NominalDevice::default(),
    );
    assert!(figures.percent(|stats| heap_ratio(stats) <= 1.35) >= 50.0);
}

#[test]
fn one_late_pass_on_another_queue_leaves_the_heap_near_the_peak() {
    let is_near = |&seed: &u64| {
        let mut file = FrameFile::random(seed, 150, 1024);
        file.passes.iter_mut().for_each(|pass| pass.queue = Queue::Graphics);
        let mut graph = file.graph().unwrap();
        let mut late = graph.pass("late", PassKind::Compute);
        (late.settings().queue, late.settings().side_effects) = (Queue::Compute, true);
        heap_ratio(&checked(&graph, &Options::default(), &mut NominalDevice::default()).stats)
            <= 1.02
    };
    assert!((0..100).filter(is_near).count() >= 85);
}

#[test]
fn overlap_on_several_queues_keeps_its_budget_or_says_so() {
    let options = Options { schedule: Schedule::Overlap(Budget::Default), ..Options::default() };
    let figures = Figures::measure(
        "Overlap, default budget, marked queues",
        options,
        &mut NominalDevice::default(),
    );
    assert!(
        figures
            .engine
            .iter()
            .chain(&figures.random)
            .all(|stats| keeps_its_budget(stats) || stats.budget_limited)
    );
}

#[test]
fn overlap_has_few_points_within_its_budget_or_says_so() {
    let options = one_queue(Schedule::Overlap(Budget::Default));
    let figures =
        Figures::measure("Overlap, default budget", options, &mut NominalDevice::default());
    for stats in figures.engine.iter().chain(&figures.random) {
        assert!(
            keeps_its_budget(stats) && (has_few_points(stats) || stats.budget_limited),
            "{stats:?}"
        );
    }
    assert!(figures.engine.iter().all(has_few_points));
    assert!(figures.percent(has_few_points) >= 95.0);
}

#[test]
fn overlap_with_no_budget_reaches_the_longest_chain() {
    let options = one_queue(Schedule::Overlap(Budget::Unlimited));
    let figures = Figures::measure("Overlap, no budget", options, &mut NominalDevice::default());
    for stats in figures.engine.iter().chain(&figures.random) {
        assert!(
            stats.barrier_points <= stats.longest_chain + 1 && !stats.budget_limited,
            "{stats:?}"
        );
    }
}

#[test]
fn the_order_for_memory_is_below_the_declared_peak() {
    let options = one_queue(Schedule::Memory);
    let figures = Figures::measure("Order for memory", options, &mut NominalDevice::default());
    assert!(figures.engine.iter().all(|stats| heap_ratio(stats) <= 1.01));
    assert!(figures.percent(|stats| heap_ratio(stats) <= 0.9) >= 50.0);
}

#[test]
fn a_smaller_budget_never_gives_a_larger_heap() {
    let mut random = fastrand::Rng::with_seed(1);
    for seed in 0..60 {
        let passes = if seed % 10 == 0 { 150 } else { 10 + seed as usize };
        let graph = FrameFile::random(seed, passes, 1024).graph().unwrap();
        let queues = [Queues::Single, Queues::Single, Queues::Marked][seed as usize % 3];
        let heap = |schedule| {
            let options = Options { schedule, queues, ..Options::default() };
            compile(&graph, &options, &mut PagedDevice).unwrap().stats.heap_bytes
        };
        let least = heap(Schedule::Memory);
        assert!(least <= heap(Schedule::Declared), "seed {seed}");
        // From the top down. One byte below a heap is where the next order takes over.
        let mut larger = heap(Schedule::Overlap(Budget::Unlimited));
        let mut budget = larger;
        while budget > 1 {
            let is_reachable = budget > least;
            budget = if is_reachable { budget - 1 - random.u64(..2) * (budget / 25) } else { 1 };
            let smaller = heap(Schedule::Overlap(Budget::Bytes(budget)));
            assert!(smaller <= larger && smaller <= budget.max(least), "seed {seed}, {budget}");
            larger = smaller;
            budget = budget.min(smaller + random.u64(..2) * (budget / 50));
        }
    }
}

#[test]
fn a_compiler_that_is_kept_gives_the_plans_of_a_new_one() {
    fn shared<T: Send + Sync>(value: T) -> T {
        value
    }
    let mut compiler = shared(Compiler::default());
    let mut misdeclared = engine_frame("textbook");
    misdeclared.pass("no attachment", PassKind::Raster);
    let schedules = [Schedule::Declared, Schedule::Overlap(Budget::Default), Schedule::Memory];
    let engine_frames = ENGINE_FRAMES.map(engine_frame);
    for (graph, &schedule) in RANDOM[..8].iter().chain(&engine_frames).zip(schedules.iter().cycle())
    {
        let options = Options { schedule, ..Options::default() };
        let plan = compiler.compile(graph, &options, &mut PagedDevice).unwrap();
        assert!(plan == checked(graph, &options, &mut PagedDevice));
        assert!(compiler.compile(&misdeclared, &options, &mut PagedDevice).is_err());
    }
}

#[test]
fn chains_and_peaks_agree_with_the_reference() {
    let options = Options { merge_passes: false, ..one_queue(Schedule::Declared) };
    let figures = ENGINE_FRAMES.map(|name| {
        let stats = checked(&engine_frame(name), &options, &mut NominalDevice::default()).stats;
        (stats.longest_chain, format!("{:.1}", stats.peak_live_bytes as f64 / f64::from(1 << 20)))
    });
    assert_eq!(
        figures,
        [(5, "39.6"), (21, "88.8"), (58, "73.6"), (8, "152.5")]
            .map(|(chain, mib)| (chain, mib.into()))
    );
}

#[test]
fn every_schedule_is_legal_and_repeatable_and_keeps_merged_passes_together() {
    let scopes = |plan: &Plan| plan.steps.iter().filter(|step| step.rendering.is_some()).count();
    for graph in ENGINE_FRAMES.map(engine_frame).iter().chain(&RANDOM[..10]) {
        let declared = checked(graph, &Options::default(), &mut PagedDevice);
        for schedule in [
            Schedule::Overlap(Budget::Default),
            Schedule::Overlap(Budget::Bytes(1)),
            Schedule::Memory,
            Schedule::Random(7),
        ] {
            for queues in [Queues::Single, Queues::Marked, Queues::Automatic] {
                let options = Options { schedule, queues, ..Options::default() };
                let plan = checked(graph, &options, &mut PagedDevice);
                assert!(plan == checked(graph, &options, &mut PagedDevice));
                assert!(scopes(&plan) <= scopes(&declared));
            }
        }
    }
}
