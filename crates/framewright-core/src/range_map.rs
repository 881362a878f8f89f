//! A value for every number below some length, stored as runs of equal values.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

/// A resource that is only ever used whole stays one inline run.
#[derive(Clone, Debug)]
pub(crate) struct RangeMap<T> {
    /// Each run's end and value, in order. Neighbours differ.
    runs: SmallVec<[(u64, T); 1]>,
}

impl<T: Copy + PartialEq> RangeMap<T> {
    pub fn new(length: u64, value: T) -> Self {
        Self { runs: smallvec![(length, value)] }
    }

    fn start_of(&self, run: usize) -> u64 {
        run.checked_sub(1).map_or(0, |before| self.runs[before].0)
    }

    /// The runs that meet `range`, cut to it.
    #[inline]
    pub fn within(&self, range: Range<u64>) -> impl Iterator<Item = (Range<u64>, &T)> {
        let first = self.runs.partition_point(|run| run.0 <= range.start);
        let mut start = range.start;
        self.runs[first..].iter().map_while(move |(end, value)| {
            let piece = start..range.end.min(*end);
            start = piece.end;
            (!piece.is_empty()).then_some((piece, value))
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = (Range<u64>, &T)> {
        self.within(0..u64::MAX)
    }

    /// Lets `change` alter each run that meets `range`, cut to it.
    #[inline]
    pub fn update(&mut self, range: Range<u64>, mut change: impl FnMut(Range<u64>, &mut T)) {
        let changed = match &self.runs[..] {
            [(length, _)] if range == (0..*length) => 0..1,
            _ => self.isolate(&range),
        };
        let mut start = range.start;
        for (end, value) in &mut self.runs[changed.clone()] {
            change(start..*end, value);
            start = *end;
        }
        if self.runs.len() > 1 {
            self.coalesce(changed.start.saturating_sub(1)..self.runs.len().min(changed.end + 1));
        }
    }

    #[inline]
    pub fn set(&mut self, range: Range<u64>, value: T) {
        self.update(range, |_, old| *old = value);
    }

    /// Splits runs at both ends of `range`, and gives the indices of those inside.
    fn isolate(&mut self, range: &Range<u64>) -> Range<usize> {
        let first = self.split_at(range.start);
        first..self.split_at(range.end)
    }

    /// The index of the run that starts at `point`, after making one.
    fn split_at(&mut self, point: u64) -> usize {
        let run = self.runs.partition_point(|run| run.0 <= point);
        if self.start_of(run) == point {
            return run;
        }
        self.runs.insert(run, (point, self.runs[run].1));
        run + 1
    }

    fn coalesce(&mut self, runs: Range<usize>) {
        let mut kept = runs.start;
        for run in runs.start + 1..runs.end {
            if self.runs[run].1 != self.runs[kept].1 {
                kept += 1;
            }
            self.runs[kept] = self.runs[run];
        }
        if kept + 1 < runs.end {
            self.runs.drain(kept + 1..runs.end);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::RangeMap;

    #[test]
    fn agrees_with_an_array_and_stays_coalesced() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut map, mut array) = (RangeMap::new(24, 0u8), [0u8; 24]);
        for _ in 0..5000 {
            let start = random.usize(0..24);
            let end = random.usize(start + 1..=24);
            let step = random.u8(0..3);
            map.update(start as u64..end as u64, |_, value| *value = (*value + step) % 3 * step % 3);
            array[start..end].iter_mut().for_each(|value| *value = (*value + step) % 3 * step % 3);

            let flat: Vec<_> = map.iter().flat_map(|(run, &value)| run.map(move |_| value)).collect();
            assert_eq!(flat, array);
            assert_eq!(map.iter().count(), array.chunk_by(|a, b| a == b).count());
            let covered: u64 = map.within(start as u64..end as u64).map(|(run, _)| run.end - run.start).sum();
            assert_eq!(covered as usize, end - start);
        }
    }
}
