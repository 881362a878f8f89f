//! `framewright plan`.

use std::process::ExitCode;

use anyhow::{Result, anyhow, ensure};
use framewright_core::file::suggestion;
use framewright_core::flags::OptionFlags;

use crate::input::Input;
use crate::output::print;
use crate::planned::Planned;

#[derive(clap::Args)]
pub struct Arguments {
    /// The frame file, or - for standard input
    file: Input,
    /// Print JSON
    #[arg(long, group = "form")]
    json: bool,
    /// Print the pass graph for Graphviz
    #[arg(long, group = "form")]
    dot: bool,
    /// Print the saved GPU times as a Chrome trace, which Perfetto opens
    #[arg(long, group = "form")]
    trace: bool,
    /// Tell the story of one pass or resource
    #[arg(long, group = "form", value_name = "NAME")]
    explain: Option<String>,
    #[command(flatten)]
    options: OptionFlags,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let frame = Planned::load(&arguments.file, &arguments.options)?;
    let (file, dump) = (&frame.file, frame.dump());
    if let Some(name) = &arguments.explain {
        print(dump.explain(name).ok_or_else(|| {
            let known = file
                .passes
                .iter()
                .map(|pass| &pass.name)
                .chain(file.resources.iter().map(|r| &r.name));
            anyhow!("no pass or resource is named {name:?}{}", suggestion(name, known))
        })?)?;
    } else if arguments.json {
        print(dump.json())?;
    } else if arguments.dot {
        print(dump.dot())?;
    } else if arguments.trace {
        ensure!(!frame.timings.is_empty(), "{} holds no GPU times for this plan", arguments.file);
        print(dump.trace())?;
    } else {
        print(dump)?;
    }
    Ok(ExitCode::SUCCESS)
}
