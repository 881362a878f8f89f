//! Looking into the last frame.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use framewright_vulkan::Runtime;
use framewright_vulkan::framewright_core::Plan;
use framewright_vulkan::framewright_core::dump::Dump;
use framewright_vulkan::framewright_core::file::FrameFile;

use crate::output::write;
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
    pub fn save(
        &self,
        name: &str,
        frame: &Frame<'_>,
        plan: &Plan,
        runtime: &mut Runtime,
    ) -> Result<()> {
        let (graph, timings) =
            (frame.graph(), runtime.timings().map_or(&[][..], |(_, timings)| timings));
        ensure!(!self.needs_timestamps() || !timings.is_empty(), "the device gave no timestamps");
        let dump = Dump::new(graph, plan).with_timings(timings);
        if self.dump {
            println!("\n{dump}");
        }
        for timing in timings.iter().filter(|_| self.timings) {
            let (microseconds, pass) = (timing.duration_ns() as f64 / 1e3, &timing.name);
            println!("gpu time     {microseconds:10.1} µs  {pass} ({})", timing.queue);
        }
        if let Some(path) = &self.trace {
            write(path, dump.trace())?;
        }
        if let Some(path) = &self.save_frame {
            write(path, FrameFile::capture(name, graph, plan).with_timings(timings).to_json())?;
        }
        if let Some(path) = &self.report {
            write(path, dump.report(name))?;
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
    let (pass, image) =
        text.split_once(':').ok_or("expected a pass and an image, as in ssao:occlusion")?;
    Ok((pass.into(), image.into()))
}
