//! Writing results.

use std::fmt::Display;
use std::io::{BufWriter, ErrorKind, Write};

use anyhow::{Context, Result};

/// Writes to standard output. A reader that stops early, such as `head`, is no error.
pub fn print(text: impl Display) -> Result<()> {
    let mut out = BufWriter::new(std::io::stdout().lock());
    match write!(out, "{text}").and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("can't write to standard output"),
    }
}
