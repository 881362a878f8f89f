//! `framewright report`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use framewright_core::flags::OptionFlags;

use crate::output::print;
use crate::planned::Planned;

#[derive(clap::Args)]
pub struct Arguments {
    /// The frame file
    file: PathBuf,
    /// Where to write the page [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    options: OptionFlags,
}

pub fn run(Arguments { file, output, options }: &Arguments) -> Result<ExitCode> {
    let frame = Planned::load(file, options)?;
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    let title = if frame.file.name.is_empty() { &*stem } else { &frame.file.name };
    let report = frame.dump().report(title);
    match output {
        Some(path) => {
            let is_input = path.canonicalize().is_ok_and(|path| file.canonicalize().is_ok_and(|file| file == path));
            ensure!(!is_input, "{} is the frame file itself; write the page elsewhere", path.display());
            std::fs::write(path, report).with_context(|| format!("can't write {}", path.display()))?;
        }
        None => print(report)?,
    }
    Ok(ExitCode::SUCCESS)
}
