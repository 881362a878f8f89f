//! A value for each number of a range, stored in runs.

use std::ops::Range;

/// Runs in order, each with its end. The first starts at zero.
pub struct RangeMap<T>(Vec<(u64, T)>);

impl<T: Clone + PartialEq> RangeMap<T> {
    pub fn new(len: u64, value: T) -> Self {
        Self(vec![(len, value)])
    }

    pub fn whole(&self) -> Range<u64> {
        0..self.0.last().map_or(0, |run| run.0)
    }

    fn run_at(&self, position: u64) -> usize {
        self.0.partition_point(|run| run.0 <= position)
    }

    /// Makes a run start at `position`, and returns its index.
    fn split(&mut self, position: u64) -> usize {
        let index = self.run_at(position);
        let start = index.checked_sub(1).map_or(0, |previous| self.0[previous].0);
        if index == self.0.len() || start == position {
            return index;
        }
        self.0.insert(index, (position, self.0[index].1.clone()));
        index + 1
    }

    /// The runs within `range`, each with the length of its part inside.
    pub fn runs(&self, range: Range<u64>) -> impl Iterator<Item = (u64, &T)> {
        let mut start = range.start;
        self.0[self.run_at(start)..].iter().map_while(move |(end, value)| {
            let length = (*end).min(range.end).checked_sub(start).filter(|&length| length > 0)?;
            start = *end;
            Some((length, value))
        })
    }

    pub fn values_mut(&mut self, range: Range<u64>) -> impl Iterator<Item = &mut T> {
        let (first, end) = (self.split(range.start), self.split(range.end));
        self.0[first..end].iter_mut().map(|run| &mut run.1)
    }

    pub fn all_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.iter_mut().map(|run| &mut run.1)
    }

    /// Merges equal neighbours inside `range`.
    pub fn coalesce(&mut self, range: Range<u64>) {
        for index in (self.run_at(range.start)..self.run_at(range.end - 1)).rev() {
            if self.0[index].1 == self.0[index + 1].1 {
                self.0.remove(index);
            }
        }
    }
}
