//! A frame file, read and compiled.

use anyhow::{Context, Result};
use framewright_core::dump::Dump;
use framewright_core::file::FrameFile;
use framewright_core::flags::OptionFlags;
use framewright_core::{Extent, Graph, PassTiming, Plan, check_values, compile};

use crate::input::Input;

/// A frame file with its plan for the device that it describes.
pub struct Planned {
    pub file: FrameFile,
    pub graph: Graph,
    pub plan: Plan,
    /// The saved GPU times, unless flags have made this another plan than the one that was timed.
    pub timings: Vec<PassTiming>,
}

impl Planned {
    /// `flags` take the place of the file's own options.
    pub fn load(input: &Input, flags: &OptionFlags) -> Result<Self> {
        let file = FrameFile::parse(&input.read()?).map_err(anyhow::Error::from);
        file.and_then(|file| Self::compile(file, flags)).with_context(|| input.to_string())
    }

    pub fn compile(file: FrameFile, flags: &OptionFlags) -> Result<Self> {
        let graph = file.graph()?;
        let plan = compile(&graph, &flags.apply(file.options)?, &mut file.device())?;
        check_values(&graph, &plan, Extent::new(i32::MAX as u32, i32::MAX as u32))?;
        let timings = if plan.options == file.options { file.timings() } else { Vec::new() };
        Ok(Self { file, graph, plan, timings })
    }

    pub fn dump(&self) -> Dump<'_> {
        Dump::new(&self.graph, &self.plan).with_timings(&self.timings)
    }
}
