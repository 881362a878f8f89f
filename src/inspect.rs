//! Looking into the last frame.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use framewright_vulkan::core::dump::{ChromeTrace, Text};
use framewright_vulkan::core::file::FrameFile;
use framewright_vulkan::core::report::Report;
use framewright_vulkan::core::{Graph, Plan};
use framewright_vulkan::{Counters, Runtime};

use crate::{Frame, save_png};

#[derive(Args)]
#[command(next_help_heading = "Looking into the last frame")]
pub(crate) struct InspectFlags {
    /// Print the whole plan: barriers, memory, and the reasons for them
    #[arg(long)]
    pub dump: bool,
    /// Time each pass on the GPU, and print the times
    #[arg(long)]
    timings: bool,
    /// Save those times as a trace for Perfetto
    #[arg(long, value_name = "FILE.json")]
    trace: Option<PathBuf>,
    /// Save a frame file for the `framewright` command
    #[arg(long, value_name = "FILE.json")]
    save_frame: Option<PathBuf>,
    /// Save the report
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Save a RenderDoc capture, with barrier labels and the dump; turns validation off
    #[arg(long, value_name = "FILE.rdc")]
    pub capture: Option<PathBuf>,
    /// Save an image as a pass leaves it
    #[arg(long, value_name = "PASS:IMAGE", value_parser = parse_snapshot)]
    pub snapshot: Option<(String, String)>,
    /// Where to save that image
    #[arg(long, value_name = "FILE.png", default_value = "snapshot.png", requires = "snapshot")]
    snapshot_output: PathBuf,
}

impl InspectFlags {
    pub fn needs_timestamps(&self) -> bool {
        self.timings || self.trace.is_some()
    }

    pub fn saves_anything(&self) -> bool {
        let files = [&self.trace, &self.save_frame, &self.report, &self.capture];
        self.snapshot.is_some() || files.iter().any(|path| path.is_some())
    }

    /// Prints and saves what was asked for. The frame is complete on the GPU.
    pub fn save(&self, name: &str, frame: &Frame<'_>, plan: &Plan, runtime: &mut Runtime) -> Result<()> {
        let (graph, timings) = (frame.graph(), runtime.timings().map_or(&[][..], |(_, timings)| timings));
        ensure!(!self.needs_timestamps() || !timings.is_empty(), "the device gave no timestamps");
        if self.dump {
            println!("\n{}", Text::new(graph, plan).with_timings(timings));
        }
        for timing in timings.iter().filter(|_| self.timings) {
            let (microseconds, pass) = (timing.duration_ns() as f64 / 1e3, graph.pass_name(timing.pass));
            println!("gpu time     {microseconds:10.1} µs  {pass} ({})", timing.queue);
        }
        if let Some(path) = &self.trace {
            write(path, ChromeTrace::new(graph, timings).to_string())?;
        }
        if let Some(path) = &self.save_frame {
            write(path, FrameFile::capture(name, graph, plan).with_timings(timings).to_json())?;
        }
        if let Some(path) = &self.report {
            write(path, Report::new(name, graph, plan, timings).to_string())?;
        }
        if let Some(snapshot) = frame.snapshot() {
            let readback = runtime.take_buffer(frame, snapshot.buffer)?;
            let texels = runtime.read(readback)?.context("the snapshot is not ready")?;
            save_png(&self.snapshot_output, snapshot.format, snapshot.extent, texels)?;
        }
        Ok(())
    }
}

fn parse_snapshot(text: &str) -> Result<(String, String), &'static str> {
    let (pass, image) = text.split_once(':').ok_or("expected a pass and an image, as in ssao:occlusion")?;
    Ok((pass.into(), image.into()))
}

pub(crate) fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    std::fs::write(path, contents).with_context(|| format!("can't write {}", path.display()))?;
    println!("wrote        {}", path.display());
    Ok(())
}

/// Prints a frame's passes, barriers and memory, and the runtime's totals.
pub fn print_summary(graph: &Graph, plan: &Plan, runtime: &Runtime) {
    let (stats, culled) = (&plan.stats, plan.culled().map(|pass| graph.pass_name(pass)).collect::<Vec<_>>());
    let names = if culled.is_empty() { String::new() } else { format!(": {}", culled.join(", ")) };
    println!("passes       {} live, {} culled{names}", plan.order().count(), culled.len());
    println!("barriers     {}, calls {}, submissions {}", stats.barriers, stats.barrier_calls, plan.batches.len());

    let Counters { frames, cache_misses, objects_created, heap_bytes, .. } = runtime.counters();
    let saved = stats.unaliased_bytes.saturating_sub(stats.heap_bytes);
    let percent = 100.0 * saved as f64 / stats.unaliased_bytes.max(1) as f64;
    let [heap, peak, unaliased, saved, allocated] =
        [stats.heap_bytes, stats.peak_live_bytes, stats.unaliased_bytes, saved, heap_bytes]
            .map(|bytes| format!("{:.2} MiB", bytes as f64 / f64::from(1 << 20)));
    println!("memory       {heap} heap, {peak} peak live, {unaliased} unaliased: {saved} saved ({percent:.0}%)");
    println!(
        "runtime      graphs run {frames}, plans compiled {cache_misses}, objects made {objects_created}, {allocated} allocated"
    );
}
