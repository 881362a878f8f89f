//! `framewright plan`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, anyhow, ensure};
use framewright_core::dump::{ChromeTrace, Dot, Explanation, Json, Text};
use framewright_core::file::suggestion;

use crate::frame::Frame;
use crate::options::OptionFlags;
use crate::output::print;

#[derive(clap::Args)]
pub struct Arguments {
    /// The frame file
    file: PathBuf,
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
    let frame = Frame::load(&arguments.file, &arguments.options)?;
    let (Frame { file, graph, plan }, timings) = (&frame, frame.timings());
    if let Some(name) = &arguments.explain {
        print(Explanation::new(graph, plan, name).ok_or_else(|| {
            let known = file.passes.iter().map(|pass| &pass.name).chain(file.resources.iter().map(|r| &r.name));
            anyhow!("no pass or resource is named {name:?}{}", suggestion(name, known))
        })?)?;
    } else if arguments.json {
        print(Json::new(graph, plan, &timings))?;
    } else if arguments.dot {
        print(Dot::new(graph, plan))?;
    } else if arguments.trace {
        ensure!(!timings.is_empty(), "{} holds no GPU times for this plan", arguments.file.display());
        print(ChromeTrace::new(graph, &timings))?;
    } else {
        print(Text::new(graph, plan).with_timings(&timings))?;
    }
    Ok(ExitCode::SUCCESS)
}
