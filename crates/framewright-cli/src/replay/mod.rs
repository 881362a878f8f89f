//! `framewright replay`: runs a frame file twice on the real driver, and compares what was read.

mod adapt;
mod contents;
mod device;
mod generate;
mod histories;
mod imports;
mod ledger;
mod notes;
mod objects;
mod progress;
mod run;
mod verdict;

use std::process::ExitCode;

use adapt::Scale;
use anyhow::{Context as _, Result, anyhow, ensure};
use contents::Contents;
use framewright_core::flags::OptionFlags;
use framewright_core::{Options, Queues, Schedule};
use framewright_vulkan::Settings;
use framewright_vulkan::bootstrap::{Context, ContextDesc};
use generate::Generator;
use run::{Run, Sabotage};
use verdict::{Comparison, LayerReport, UnsteadyReference};

use crate::input::Input;
use crate::output::print;
use crate::planned::Planned;

/// How often the reference is run again before a difference is put down to the plan.
const REFERENCE_REPEATS: u32 = 2;

#[derive(clap::Args)]
pub struct Arguments {
    /// The frame file, or - for standard input
    file: Input,
    /// How many frames to run
    #[arg(long, value_name = "N", default_value_t = 4)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    frames: u32,
    /// Shrink each side of the images, and the buffers to match: 1/2, 1/4, 1/8 and so on
    #[arg(long, value_name = "FRACTION", default_value = "1")]
    scale: Scale,
    /// Enable VK_KHR_unified_image_layouts. The layer can then no longer find a wrong layout
    #[arg(long)]
    unified_layouts: bool,
    /// To see the check fail: bind these two imports to the same memory in the run under test
    #[arg(long, hide = true, num_args = 2, value_name = "IMPORT")]
    overlap: Vec<String>,
    /// To see the check fail: have this pass write one wrong value in the run under test
    #[arg(long, hide = true, value_name = "PASS")]
    tamper: Option<String>,
    /// To see the reference disagree with itself: have this pass write one wrong value in its first
    /// run
    #[arg(long, hide = true, value_name = "PASS")]
    tamper_reference: Option<String>,
    #[command(flatten)]
    options: OptionFlags,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let frame = Planned::load(&arguments.file, &arguments.options)?;
    let desc = ContextDesc {
        validation: true,
        unified_layouts: arguments.unified_layouts,
        ..ContextDesc::default()
    };
    let mut context = Context::new(desc, Settings::default())?;
    let messages = context.messages();
    let replayed = replay(&mut context, frame, arguments);
    // The layer also has its say on what is left when the device goes.
    drop(context);
    let layer = LayerReport(messages.take());
    if replayed.is_ok() || !layer.is_silent() {
        print(&layer)?;
    }
    let data_is_right = replayed.with_context(|| arguments.file.to_string())?;
    Ok(if data_is_right && layer.is_silent() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Says whether the data was right.
fn replay(context: &mut Context, frame: Planned, arguments: &Arguments) -> Result<bool> {
    let device = &context.capabilities().name;
    let unified = context.desc().features.unified_image_layouts;
    ensure!(unified || !arguments.unified_layouts, "{device} has no VK_KHR_unified_image_layouts");
    print(format_args!(
        "Device: {device}{}\n",
        if unified { ", with unified layouts" } else { "" }
    ))?;
    let [major, minor, patch] = context.layer_version().unwrap_or_default();
    print(format_args!("Layer: {major}.{minor}.{patch}\n"))?;

    let (frame, mut notes) = adapt::to_device(frame, context.desc(), arguments.scale)?;
    let contents = Contents::of(&frame, &mut notes);
    print(&notes)?;

    let (of_reference, of_tested) = sabotage(&frame, arguments)?;
    let tested = frame.plan.options;
    // The layer checks an event's layout transition against the reads of an earlier frame that is
    // still in flight, as if nothing had been written since, and may crash on the difference.
    context.runtime.settings.frames_in_flight =
        if tested.split_barriers { 1 } else { run::GRAPHS_IN_FLIGHT };
    if tested.split_barriers {
        print(
            "Note: one frame is in flight at a time, since the layer can't follow split \
             barriers across frames\n",
        )?;
    }
    let serial = Options {
        schedule: Schedule::Declared,
        queues: Queues::Single,
        merge_passes: false,
        split_barriers: false,
        lend_history: false,
        alias: false,
        cull: tested.cull,
        full_barriers: true,
        poison: false,
    };
    let mut generator = Generator::new(context, run::draws_between_readings(&frame, &contents))?;
    let mut run = Run {
        context,
        generator: &mut generator,
        frame: &frame,
        contents: &contents,
        histories: Vec::new(),
    };
    let reference = run.frames("reference run", arguments.frames, serial, of_reference)?;
    let outcome = run.frames("run under test", arguments.frames, tested, of_tested)?;
    print(&outcome)?;

    let comparison = Comparison::new(&frame, &reference.checksums, &outcome.checksums);
    if !comparison.agrees() {
        for _ in 0..REFERENCE_REPEATS {
            let repeat = run.frames(
                "reference run, repeated",
                arguments.frames,
                serial,
                Sabotage::default(),
            )?;
            let with_itself = Comparison::new(&frame, &reference.checksums, &repeat.checksums);
            if !with_itself.agrees() {
                print(UnsteadyReference(with_itself))?;
                return Ok(false);
            }
        }
    }
    print(&comparison)?;
    Ok(comparison.agrees())
}

/// That of the reference run, and that of the run under test.
fn sabotage(frame: &Planned, arguments: &Arguments) -> Result<(Sabotage, Sabotage)> {
    let graph = &frame.graph;
    let import = |name: &String| {
        let found = graph.find_resource(name).filter(|&id| graph.resource(id).pre_exists());
        found.ok_or_else(|| anyhow!("no import is named {name:?}"))
    };
    let pass =
        |name: &String| graph.find_pass(name).ok_or_else(|| anyhow!("no pass is named {name:?}"));
    let of_reference = Sabotage {
        overlapped: Vec::new(),
        tampered: arguments.tamper_reference.as_ref().map(pass).transpose()?,
    };
    let of_tested = Sabotage {
        overlapped: arguments.overlap.iter().map(import).collect::<Result<_>>()?,
        tampered: arguments.tamper.as_ref().map(pass).transpose()?,
    };
    Ok((of_reference, of_tested))
}
