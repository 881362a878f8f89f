//! `framewright diff`.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use framewright_core::flags::OptionFlags;

use crate::input::Input;
use crate::output::print;
use crate::planned::Planned;

const DIFFERENT: u8 = 2;

#[derive(clap::Args)]
pub struct Arguments {
    /// The frame file before the change, or - for standard input
    old: Input,
    /// The frame file after it, or - for standard input
    new: Input,
    /// By how much a GPU time may change and still count as the same; `inf` ignores times
    #[arg(long, value_name = "PERCENT", default_value_t = 10.0)]
    time_tolerance: f64,
    #[command(flatten)]
    options: OptionFlags,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    ensure!(arguments.time_tolerance >= 0.0, "--time-tolerance must be zero or more");
    ensure!(
        arguments.old != Input::Stdin || arguments.new != Input::Stdin,
        "only one of the two frames can be read from standard input"
    );
    let old = Planned::load(&arguments.old, &arguments.options)?;
    let new = Planned::load(&arguments.new, &arguments.options)?;
    let diff = old.dump().diff(new.dump(), arguments.time_tolerance / 100.0);
    print(&diff)?;
    Ok(if diff.is_empty() { ExitCode::SUCCESS } else { ExitCode::from(DIFFERENT) })
}
