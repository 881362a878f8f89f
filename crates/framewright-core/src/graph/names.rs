//! The names of a frame's passes and resources.

use std::fmt::{self, Write};
use std::ops::Range;

/// Strings end to end.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Strings {
    text: String,
    ends: Vec<usize>,
}

impl Strings {
    #[inline]
    pub fn push(&mut self, name: &str) {
        self.text.push_str(name);
        self.ends.push(self.text.len());
    }

    /// Starts the string that is pushed next.
    #[inline]
    pub fn prefix_next(&mut self, prefix: &str) {
        if !prefix.is_empty() {
            self.text.push_str(prefix);
        }
    }

    pub fn extend_last(&mut self, suffix: fmt::Arguments) {
        let _ = self.text.write_fmt(suffix);
        self.ends.last_mut().into_iter().for_each(|end| *end = self.text.len());
    }

    /// Adds a copy of another string to the last, and then `suffix`.
    pub fn extend_last_with(&mut self, other: usize, suffix: fmt::Arguments) {
        self.text.extend_from_within(self.bytes_of(other));
        self.extend_last(suffix);
    }

    pub fn get(&self, index: usize) -> &str {
        &self.text[self.bytes_of(index)]
    }

    fn bytes_of(&self, index: usize) -> Range<usize> {
        index.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[index]
    }

    pub fn clear(&mut self) {
        self.text.clear();
        self.ends.clear();
    }
}

/// All of a frame's names, in a form that is quick to compare and to copy.
#[derive(Debug, Default, PartialEq, Eq)]
#[doc(hidden)]
pub struct Names {
    pub(super) resources: Strings,
    pub(super) passes: Strings,
}

impl Clone for Names {
    fn clone(&self) -> Self {
        Self { resources: self.resources.clone(), passes: self.passes.clone() }
    }

    /// Unlike the derived one, this keeps the memory.
    fn clone_from(&mut self, source: &Self) {
        for (own, other) in
            [(&mut self.resources, &source.resources), (&mut self.passes, &source.passes)]
        {
            own.text.clone_from(&other.text);
            own.ends.clone_from(&other.ends);
        }
    }
}
