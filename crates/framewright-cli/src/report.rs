//! `framewright report`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use framewright_core::flags::OptionFlags;

use crate::input::Input;
use crate::output::print;
use crate::planned::Planned;

#[derive(clap::Args)]
pub struct Arguments {
    /// The frame file, or - for standard input
    file: Input,
    /// Where to write the page, or - for standard output
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    options: OptionFlags,
}

pub fn run(Arguments { file, output, options }: &Arguments) -> Result<ExitCode> {
    let frame = Planned::load(file, options)?;
    let title = match file {
        _ if !frame.file.name.is_empty() => frame.file.name.clone(),
        Input::File(path) => path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
        Input::Stdin => file.to_string(),
    };
    let report = frame.dump().report(&title);
    if output.as_os_str() == "-" {
        print(report)?;
    } else {
        ensure!(
            !file.is_at(output),
            "{} is the frame file itself; write the page elsewhere",
            output.display()
        );
        std::fs::write(output, report)
            .with_context(|| format!("can't write {}", output.display()))?;
    }
    Ok(ExitCode::SUCCESS)
}
