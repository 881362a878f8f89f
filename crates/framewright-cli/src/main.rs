//! The `framewright` command.

mod diff;
mod input;
mod output;
mod plan;
mod planned;
mod replay;
mod report;

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;

/// Tools for Framewright's frame files.
#[derive(Parser)]
#[command(name = "framewright", version)]
enum Command {
    /// Compile a frame with no GPU, and print its passes, barriers and memory, with reasons
    Plan(plan::Arguments),
    /// Run a frame on Vulkan with generated passes. Exits 0 only if the data is right and
    /// validation is silent
    Replay(replay::Arguments),
    /// Write one HTML page that shows a plan, and the reason for whatever is clicked
    Report(report::Arguments),
    /// Show what changed between two frames. Exits 0 if nothing did, 2 if something did, 1 on an
    /// error
    Diff(diff::Arguments),
}

fn main() -> ExitCode {
    let result = match Command::try_parse() {
        Ok(Command::Plan(arguments)) => plan::run(&arguments),
        Ok(Command::Replay(arguments)) => replay::run(&arguments),
        Ok(Command::Report(arguments)) => report::run(&arguments),
        Ok(Command::Diff(arguments)) => diff::run(&arguments),
        // Left to itself, clap exits with 2, which means that two frames differ.
        Err(usage) => {
            let _ = usage.print();
            Ok(ExitCode::from(u8::from(usage.use_stderr())))
        }
    };
    result.unwrap_or_else(|error| {
        let _ = writeln!(std::io::stderr(), "error: {error:#}");
        ExitCode::FAILURE
    })
}
