//! Many strings in one allocation.

use std::fmt::{self, Write};
use std::ops::Range;

/// Strings end to end, found by their number. Clearing it keeps the memory.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Strings {
    text: String,
    ends: Vec<usize>,
}

impl Clone for Strings {
    fn clone(&self) -> Self {
        Self { text: self.text.clone(), ends: self.ends.clone() }
    }

    /// Unlike the derived one, this keeps the memory.
    fn clone_from(&mut self, source: &Self) {
        self.text.clone_from(&source.text);
        self.ends.clone_from(&source.ends);
    }
}

impl Strings {
    /// How many there are.
    #[inline]
    pub fn count(&self) -> usize {
        self.ends.len()
    }

    /// The length of all together.
    pub fn bytes(&self) -> usize {
        self.text.len()
    }

    /// Adds the next.
    #[inline]
    pub fn push(&mut self, string: &str) {
        self.text.push_str(string);
        self.ends.push(self.text.len());
    }

    /// Makes room for so many more of a usual length.
    #[cfg(feature = "serde")]
    pub(crate) fn reserve(&mut self, count: usize) {
        self.text.reserve(24 * count);
        self.ends.reserve(count);
    }

    /// Removes the last.
    pub fn pop(&mut self) {
        self.ends.pop();
        self.text.truncate(self.ends.last().copied().unwrap_or(0));
    }

    /// Starts the string that is pushed next.
    #[inline]
    pub(crate) fn prefix_next(&mut self, prefix: &str) {
        if !prefix.is_empty() {
            self.push_prefix(prefix);
        }
    }

    /// This is not inlined, which keeps each declaration outside a group short.
    #[inline(never)]
    fn push_prefix(&mut self, prefix: &str) {
        self.text.push_str(prefix);
    }

    pub(crate) fn extend_last(&mut self, suffix: fmt::Arguments) {
        let _ = self.text.write_fmt(suffix);
        if let Some(end) = self.ends.last_mut() {
            *end = self.text.len();
        }
    }

    /// Adds a copy of another string to the last, and then `suffix`.
    pub(crate) fn extend_last_with(&mut self, other: usize, suffix: fmt::Arguments) {
        self.text.extend_from_within(self.bytes_of(other));
        self.extend_last(suffix);
    }

    /// The one with this number.
    #[inline]
    pub fn get(&self, index: usize) -> &str {
        &self.text[self.bytes_of(index)]
    }

    #[inline]
    fn bytes_of(&self, index: usize) -> Range<usize> {
        index.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[index]
    }

    /// Removes all.
    pub fn clear(&mut self) {
        self.text.clear();
        self.ends.clear();
    }
}
