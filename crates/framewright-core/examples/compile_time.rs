//! Times the compiler on frames of several shapes and sizes, and prints the least time of each.
//!
//! `cargo run --release -p framewright-core --features serde --example compile_time`
//!
//! Arguments pick a shape, a number of passes and a mode; `all` picks every one.

use std::hint::black_box;
use std::time::{Duration, Instant};

use framewright_core::file::FrameFile;
use framewright_core::*;

type Declare = fn(&mut Graph, u32);

const SHAPES: [(&str, Declare); 8] = [
    ("synthetic", synthetic),
    ("random", |graph, passes| {
        *graph = FrameFile::random(1, passes as usize - 1, 1024).graph().expect("valid")
    }),
    ("mixed", mixed),
    ("wide", wide),
    ("layers", |graph, passes| layers(graph, passes, 2048)),
    ("layers-reread", |graph, passes| layers(graph, passes, 1)),
    ("ranges", ranges),
    ("merged", merged),
];

fn image(side: u32) -> Resource {
    Resource::image(
        Format::from_name("R8G8B8A8_UNORM").expect("a known format"),
        Extent::new(side, side),
    )
}

/// Pass i writes image i, and samples images i-1, i/2 and i-7.
fn synthetic(graph: &mut Graph, passes: u32) {
    let images: Vec<_> = (0..passes).map(|_| graph.image("image", image(64))).collect();
    for (i, &target) in images.iter().enumerate() {
        let mut sources: Vec<_> =
            [i.wrapping_sub(1), i / 2, i.wrapping_sub(7)].into_iter().filter(|&s| s < i).collect();
        sources.sort_unstable();
        sources.dedup();
        let mut pass = graph.pass("pass", PassKind::Compute);
        pass.uses(target, Access::STORAGE_WRITE).settings().side_effects = i + 1 == images.len();
        for source in sources {
            pass.uses(images[source], Access::SAMPLED);
        }
    }
}

/// Images of three sizes, each made from a recent one and any older one, on either of two queues.
fn mixed(graph: &mut Graph, passes: u32) {
    let mut random = fastrand::Rng::with_seed(1);
    let images: Vec<_> =
        (0..passes).map(|_| graph.image("image", image(256 << random.u32(0..3)))).collect();
    for (i, &target) in images.iter().enumerate() {
        let mut pass = graph.pass("pass", PassKind::Compute);
        pass.uses(target, Access::STORAGE_WRITE).settings().side_effects = i % 8 == 7;
        pass.settings().queue = if random.bool() { Queue::Compute } else { Queue::Graphics };
        for oldest in [i.saturating_sub(6), 0].into_iter().filter(|_| i > 0) {
            pass.uses(images[random.usize(oldest..i)], Access::SAMPLED);
        }
    }
}

/// Independent pairs of a writer and a reader.
fn wide(graph: &mut Graph, passes: u32) {
    for pair in 0..passes / 2 {
        let scratch = graph.image("scratch", image(64 + pair % 61));
        let result = graph.buffer("result", Resource::buffer(256));
        graph.pass("write", PassKind::Compute).uses(scratch, Access::STORAGE_WRITE);
        graph
            .pass("read", PassKind::Compute)
            .uses(scratch, Access::SAMPLED)
            .uses(result, Access::STORAGE_WRITE);
        graph.export(result, State::HOST_READ);
    }
}

/// An array of 2,048 layers, written layer by layer, and read whole after each `stride` of them.
fn layers(graph: &mut Graph, passes: u32, stride: u32) {
    let array = graph.image("array", Resource { layers: 2048, ..image(16) });
    let writes = passes - passes.div_ceil(stride + 1);
    for i in 0..writes {
        graph.pass("write", PassKind::Raster).color(array.layer(i % 2048).clear(0.0));
        if (i + 1) % stride == 0 || i + 1 == writes {
            let mut read = graph.pass("read", PassKind::Compute);
            read.uses(array.maybe_undefined(), Access::SAMPLED).settings().side_effects = true;
        }
    }
}

/// One buffer, written range by range in no order, and then read whole.
fn ranges(graph: &mut Graph, passes: u32) {
    let mut starts: Vec<_> = (0..u64::from(passes) - 1).map(|range| range * 256).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut starts);
    let buffer = graph.buffer("buffer", Resource::buffer(starts.len() as u64 * 256));
    for start in starts {
        graph
            .pass("write", PassKind::Compute)
            .uses(buffer.range(start..start + 256), Access::STORAGE_WRITE);
    }
    graph
        .pass("read", PassKind::Compute)
        .uses(buffer, Access::STORAGE_READ)
        .settings()
        .side_effects = true;
}

/// Raster passes that all share one rendering scope, each with its own range of one buffer.
fn merged(graph: &mut Graph, passes: u32) {
    let target = graph.image("target", image(64));
    let uniforms = graph.buffer("uniforms", Resource::buffer(u64::from(passes) * 256));
    graph.pass("upload", PassKind::Transfer).uses(uniforms, Access::TRANSFER_WRITE);
    for start in (1..u64::from(passes)).rev().map(|range| range * 256) {
        let mut draw = graph.pass("draw", PassKind::Raster);
        draw.color(target.maybe_undefined())
            .uses(uniforms.range(start..start + 64), Access::UNIFORM);
    }
    graph.export(target, State::sampled(Stages::FRAGMENT_SHADER));
}

fn least_time(graph: &Graph, options: &Options) -> Result<Duration, GraphError> {
    let (mut least, mut spent, mut runs) = (Duration::MAX, Duration::ZERO, 0);
    let mut compiler = Compiler::default();
    while spent < Duration::from_millis(300) && runs < 1000 {
        let start = Instant::now();
        black_box(compiler.compile(graph, options, &mut NominalDevice::default())?);
        let time = start.elapsed();
        (least, spent, runs) = (least.min(time), spent + time, runs + 1);
    }
    Ok(least)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let single = Options { queues: Queues::Single, ..Options::default() };
    let modes = [
        ("declared", single),
        ("overlap", Options { schedule: Schedule::Overlap(Budget::Default), ..single }),
        ("memory", Options { schedule: Schedule::Memory, ..single }),
        ("shuffled", Options { schedule: Schedule::Random(1), ..single }),
        ("async", Options { queues: Queues::Automatic, ..single }),
    ];
    let chosen = |position, name: &str| {
        std::env::args().nth(position).is_none_or(|word| word == name || word == "all")
    };
    let print_row = |name: &str, graph: &Graph| {
        print!("{name:<14}{:>7}", graph.passes().len());
        for (mode, options) in modes.iter().filter(|mode| chosen(3, mode.0)) {
            print!("  {mode} {:>8}", least_time(graph, options)?.as_micros());
        }
        println!();
        Ok::<(), GraphError>(())
    };
    println!("{:<14}{:>7}  microseconds", "shape", "passes");
    for name in ["textbook", "deferred_async", "forward_post", "streaming_msaa"]
        .into_iter()
        .filter(|name| chosen(1, name))
    {
        let text = std::fs::read_to_string(format!(
            "{}/../../frames/{name}.json",
            env!("CARGO_MANIFEST_DIR")
        ))?;
        print_row(name, &FrameFile::parse(&text)?.graph()?)?;
    }
    for (shape, declare) in SHAPES.into_iter().filter(|shape| chosen(1, shape.0)) {
        for passes in
            [100, 1_000, 10_000, 65_536].into_iter().filter(|passes| chosen(2, &passes.to_string()))
        {
            let mut graph = Graph::new();
            declare(&mut graph, passes);
            print_row(shape, &graph)?;
        }
    }
    Ok(())
}
