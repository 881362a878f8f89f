//! JSON that diffs well.

use std::io::{Result, Write};

use serde::Serialize;
use serde_json::ser::Formatter;

/// `value` with a line for each of its fields, and for each element of those.
pub(crate) fn to_lines(value: &impl Serialize) -> String {
    let mut bytes = Vec::new();
    let mut serializer = serde_json::Serializer::with_formatter(&mut bytes, Lines::default());
    value
        .serialize(&mut serializer)
        .expect("the value has only string keys, and memory takes any write");
    String::from_utf8(bytes).expect("JSON is UTF-8") + "\n"
}

#[derive(Default)]
struct Lines {
    depth: usize,
    /// Nothing has been written since the last opening bracket.
    empty: bool,
}

impl Lines {
    const BROKEN_DEPTH: usize = 2;

    fn open(&mut self, out: &mut (impl Write + ?Sized), bracket: &[u8]) -> Result<()> {
        self.depth += 1;
        self.empty = true;
        out.write_all(bracket)
    }

    fn separate(&mut self, out: &mut (impl Write + ?Sized), first: bool) -> Result<()> {
        self.empty = false;
        let comma = if first { "" } else { "," };
        match self.depth {
            depth @ ..=Self::BROKEN_DEPTH => write!(out, "{comma}\n{:depth$}", ""),
            _ if first => Ok(()),
            _ => out.write_all(b", "),
        }
    }

    fn close(&mut self, out: &mut (impl Write + ?Sized), bracket: &[u8]) -> Result<()> {
        self.depth -= 1;
        if !std::mem::take(&mut self.empty) && self.depth < Self::BROKEN_DEPTH {
            write!(out, "\n{:1$}", "", self.depth)?;
        }
        out.write_all(bracket)
    }
}

impl Formatter for Lines {
    fn begin_array<W: Write + ?Sized>(&mut self, out: &mut W) -> Result<()> {
        self.open(out, b"[")
    }

    fn begin_array_value<W: Write + ?Sized>(&mut self, out: &mut W, first: bool) -> Result<()> {
        self.separate(out, first)
    }

    fn end_array<W: Write + ?Sized>(&mut self, out: &mut W) -> Result<()> {
        self.close(out, b"]")
    }

    fn begin_object<W: Write + ?Sized>(&mut self, out: &mut W) -> Result<()> {
        self.open(out, b"{")
    }

    fn begin_object_key<W: Write + ?Sized>(&mut self, out: &mut W, first: bool) -> Result<()> {
        self.separate(out, first)
    }

    fn begin_object_value<W: Write + ?Sized>(&mut self, out: &mut W) -> Result<()> {
        out.write_all(b": ")
    }

    fn end_object<W: Write + ?Sized>(&mut self, out: &mut W) -> Result<()> {
        self.close(out, b"}")
    }
}
