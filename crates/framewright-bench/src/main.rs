//! Times Framewright beside hand-written ash and other frame graphs, and prints Markdown tables.

mod allocations;
mod contenders;
mod gpu;
mod measure;
mod raw;
mod sections;
mod table;
mod workload;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};

use gpu::Gpu;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Section {
    /// CPU time a frame, beside hand-written ash and the peers.
    Frames,
    /// CPU time of passes from shaders, beside the same commands in ash.
    Shaders,
    /// CPU and GPU time of frames with real commands, of which few or none change.
    Reuse,
    /// CPU time through the C interface, beside the same frame from Rust.
    C,
    /// The compiler alone.
    Compile,
    /// Transient memory, with the driver's sizes.
    Memory,
    /// Recording heavy passes on four threads.
    Parallel,
    /// Recording one raster pass of many draws on four threads.
    Split,
    /// Labels, timestamps, resizing, toggling passes and other changes.
    Changes,
    /// Resident textures, and copies beside frames.
    Streaming,
    /// GPU time under each schedule.
    Gpu,
    /// GPU and CPU time with automatic queues, beside one queue and marks.
    Queues,
}

/// Times Framewright beside hand-written ash and other frame graphs.
#[derive(Parser)]
struct Args {
    /// What to measure; everything by default.
    sections: Vec<Section>,
    /// How many times each thing is timed.
    #[arg(long, default_value_t = 101, value_parser = clap::value_parser!(u32).range(1..))]
    samples: u32,
    /// The seed of the random frames; a new one by default.
    #[arg(long)]
    seed: Option<u64>,
    /// A frame file to run besides the usual frames. It may be given several times.
    #[arg(long = "file", value_name = "FILE.json")]
    files: Vec<PathBuf>,
    /// Only the frames whose names hold this text.
    #[arg(long, default_value = "")]
    frame: String,
    /// Only the contenders and cases whose names hold this text.
    #[arg(long, default_value = "")]
    case: String,
    /// Rounds of arithmetic a texel, in the passes that are timed on the GPU.
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(..65_536))]
    rounds: u32,
    /// Use a simulated device that ignores commands, so that a profile shows no driver.
    #[arg(long, conflicts_with = "validate")]
    no_driver: bool,
    /// Run under the validation layer, and fail on any message. The times then mean nothing.
    #[arg(long)]
    validate: bool,
}

/// What all sections share.
struct Bench {
    gpu: Gpu,
    args: Args,
    seed: u64,
    /// Those of `--file`.
    extra: Vec<workload::Workload>,
}

impl Bench {
    /// Those of `workloads` and of the extra ones that were asked for.
    fn chosen(&self, mut workloads: Vec<workload::Workload>) -> Vec<workload::Workload> {
        workloads.extend_from_slice(&self.extra);
        workloads.retain(|workload| workload.name.contains(&self.args.frame));
        workloads
    }
}

fn main() -> Result<()> {
    let args = Args::parse();
    let extra = args.files.iter().map(|path| workload::Workload::read(path));
    let extra = extra.collect::<Result<_>>()?;
    let gpu = if args.no_driver { Gpu::simulated() } else { Gpu::real(args.validate)? };
    let bench =
        Bench { gpu, extra, seed: args.seed.unwrap_or_else(|| fastrand::u64(..1_000_000)), args };
    println!("{}; seed {}; medians of {} samples", bench.gpu.name, bench.seed, bench.args.samples);
    let sections = if bench.args.sections.is_empty() {
        Section::value_variants()
    } else {
        &bench.args.sections
    };
    for section in sections {
        match section {
            Section::Frames => sections::frames::run(&bench),
            Section::Shaders => sections::shaders::run(&bench),
            Section::Reuse => sections::reuse::run(&bench),
            Section::C => sections::from_c::run(&bench),
            Section::Compile => sections::compile::run(&bench),
            Section::Memory => sections::memory::run(&bench),
            Section::Parallel => sections::parallel::run(&bench),
            Section::Split => sections::split::run(&bench),
            Section::Changes => sections::changes::run(&bench),
            Section::Streaming => sections::streaming::run(&bench),
            Section::Gpu => sections::gpu_time::run(&bench),
            Section::Queues => sections::gpu_time::queues::run(&bench),
        }?;
    }
    let messages = bench.gpu.finish();
    ensure!(
        messages.is_empty(),
        "the validation layer gave {} messages:\n{}",
        messages.len(),
        messages.join("\n")
    );
    Ok(())
}
