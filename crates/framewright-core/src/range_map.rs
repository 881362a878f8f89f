//! A value for every number below some length, stored as runs of equal values.

use std::ops::Range;

/// The end of a run, and its value.
type Run<T> = (u64, T);

/// The most runs in a chunk, and so about the most that a change moves.
const CHUNK: usize = if cfg!(test) { 4 } else { 64 };

#[derive(Clone, Debug)]
pub(crate) enum RangeMap<T> {
    /// A resource that is only ever used whole needs no allocation.
    Uniform(Run<T>),
    /// Chunks of runs, in order. No chunk is empty, and neighbouring runs differ.
    Chunked(Vec<Vec<Run<T>>>),
}

impl<T: Copy + PartialEq> RangeMap<T> {
    #[inline]
    pub fn new(length: u64, value: T) -> Self {
        Self::Uniform((length, value))
    }

    /// The runs that meet `range`, cut to it.
    #[inline]
    pub fn within(&self, range: Range<u64>) -> Within<'_, T> {
        match self {
            Self::Uniform(run) => Within { runs: std::slice::from_ref(run), later: &[], range },
            Self::Chunked(chunks) => {
                let chunk = chunk_at(chunks, range.start);
                let first = chunks[chunk].partition_point(|run| run.0 <= range.start);
                Within { runs: &chunks[chunk][first..], later: &chunks[chunk + 1..], range }
            }
        }
    }

    #[inline]
    pub fn iter(&self) -> Within<'_, T> {
        self.within(0..u64::MAX)
    }

    /// Lets `change` alter each run that meets `range`, cut to it.
    #[inline(always)]
    pub fn update(&mut self, range: Range<u64>, mut change: impl FnMut(Range<u64>, &mut T)) {
        let whole = matches!(self, Self::Uniform((length, _)) if range == (0..*length));
        let (chunk, changed) = if whole { (0, 0..1) } else { self.isolate(&range) };
        let runs = match self {
            Self::Uniform(run) => std::slice::from_mut(run),
            Self::Chunked(chunks) => &mut chunks[chunk][changed.clone()],
        };
        let mut start = range.start;
        for (end, value) in runs {
            change(start..*end, value);
            start = *end;
        }
        if let Self::Chunked(chunks) = self {
            mend(chunks, chunk, changed);
        }
    }

    #[inline]
    pub fn set(&mut self, range: Range<u64>, value: T) {
        self.update(range, |_, old| *old = value);
    }

    /// Gives `range` a value that no run has yet, and shows `visit` the values that it had.
    #[inline]
    pub fn replace(&mut self, range: Range<u64>, value: T, mut visit: impl FnMut(T)) {
        let (chunks, chunk) = self.gather(&range);
        let runs = &mut chunks[chunk];
        let first = runs.partition_point(|run| run.0 <= range.start);
        let mut end = first;
        while end < runs.len() && runs[end].0 <= range.end {
            visit(runs[end].1);
            end += 1;
        }
        let start_of = |run: usize| run.checked_sub(1).map_or(0, |before| runs[before].0);
        if end == first || start_of(end) < range.end {
            visit(runs[end].1);
        }
        // The runs from `first` to `end` go, apart from what lies before the range.
        let rest = (start_of(first) < range.start).then(|| (range.start, runs[first].1));
        let mut place = first;
        for run in rest.into_iter().chain([(range.end, value)]) {
            if place < end {
                runs[place] = run;
            } else {
                runs.insert(place, run);
            }
            place += 1;
        }
        if place < end {
            runs.drain(place..end);
        }
        split_if_long(chunks, chunk);
    }

    /// Brings the runs that meet `range`, and their two neighbours, into one chunk, and gives that.
    #[inline]
    fn gather(&mut self, range: &Range<u64>) -> (&mut Vec<Vec<Run<T>>>, usize) {
        if let Self::Uniform(run) = *self {
            let mut runs = Vec::with_capacity(CHUNK / 4);
            runs.push(run);
            *self = Self::Chunked(vec![runs]);
        }
        let Self::Chunked(chunks) = self else { unreachable!("it has just been cut into chunks") };
        if chunks.len() == 1 {
            return (chunks, 0);
        }
        let first = chunk_at(chunks, range.start.saturating_sub(1));
        let last = chunk_at(chunks, range.end);
        if first < last {
            chunks[first] = chunks[first..=last].concat();
            chunks.drain(first + 1..=last);
        }
        (chunks, first)
    }

    /// Splits runs at both ends of `range`, and brings those inside and their two neighbours into
    /// one chunk. Gives that chunk, and the runs inside.
    fn isolate(&mut self, range: &Range<u64>) -> (usize, Range<usize>) {
        let (chunks, first) = self.gather(range);
        let runs = &mut chunks[first];
        let mut start = runs.partition_point(|run| run.0 <= range.start);
        if start.checked_sub(1).map_or(0, |before| runs[before].0) < range.start {
            runs.insert(start, (range.start, runs[start].1));
            start += 1;
        }
        let last = start + runs[start..].iter().take_while(|run| run.0 < range.end).count();
        if runs[last].0 > range.end {
            runs.insert(last, (range.end, runs[last].1));
        }
        (first, start..last + 1)
    }
}

/// Joins equal neighbours among the `changed` runs and those next to them, and splits a long chunk.
fn mend<T: Copy + PartialEq>(chunks: &mut Vec<Vec<Run<T>>>, chunk: usize, changed: Range<usize>) {
    let runs = &mut chunks[chunk];
    let (mut kept, end) = (changed.start.saturating_sub(1), runs.len().min(changed.end + 1));
    if runs[kept..end].windows(2).any(|pair| pair[0].1 == pair[1].1) {
        for run in kept + 1..end {
            kept += usize::from(runs[run].1 != runs[kept].1);
            runs[kept] = runs[run];
        }
        runs.drain(kept + 1..end);
    }
    split_if_long(chunks, chunk);
}

#[inline]
fn split_if_long<T: Copy>(chunks: &mut Vec<Vec<Run<T>>>, chunk: usize) {
    if chunks[chunk].len() > CHUNK {
        let runs = std::mem::take(&mut chunks[chunk]);
        chunks.splice(chunk..=chunk, runs.chunks(CHUNK / 2 + 1).map(<[_]>::to_vec));
    }
}

/// The index of the chunk that holds `point`, or of the last.
#[inline]
fn chunk_at<T>(chunks: &[Vec<Run<T>>], point: u64) -> usize {
    chunks[..chunks.len() - 1].partition_point(|chunk| chunk[chunk.len() - 1].0 <= point)
}

/// See [`RangeMap::within`].
pub(crate) struct Within<'a, T> {
    runs: &'a [Run<T>],
    later: &'a [Vec<Run<T>>],
    range: Range<u64>,
}

impl<'a, T> Iterator for Within<'a, T> {
    type Item = (Range<u64>, &'a T);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        if self.range.is_empty() {
            return None;
        }
        if self.runs.is_empty() {
            self.runs = self.later.split_off_first()?;
        }
        let (end, value) = self.runs.split_off_first()?;
        let start = std::mem::replace(&mut self.range.start, *end);
        Some((start..self.range.end.min(*end), value))
    }
}

#[cfg(test)]
mod tests {
    use super::RangeMap;

    #[test]
    fn replacing_shows_each_old_run_once() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut map, mut array) = (RangeMap::new(40, 0u32), [0u32; 40]);
        for value in 1..5000 {
            let start = random.usize(0..40);
            let longest = if random.u8(..8) == 0 { 40 } else { 40.min(start + 3) };
            let end = random.usize(start + 1..=longest);
            let mut seen = Vec::new();
            map.replace(start as u64..end as u64, value, |old| seen.push(old));
            assert!(array[start..end].chunk_by(u32::eq).map(|run| run[0]).eq(seen));
            array[start..end].fill(value);
            let runs = map.iter().map(|(run, &value)| ((run.end - run.start) as usize, value));
            assert!(array.chunk_by(u32::eq).map(|run| (run.len(), run[0])).eq(runs));
        }
    }

    #[test]
    fn agrees_with_an_array_and_stays_coalesced() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut map, mut array) = (RangeMap::new(24, 0u8), [0u8; 24]);
        for _ in 0..5000 {
            let start = random.usize(0..24);
            let longest = if random.bool() { 24 } else { 24.min(start + 2) };
            let end = random.usize(start + 1..=longest);
            let step = random.u8(0..3);
            if random.bool() {
                map.update(start as u64..end as u64, |_, value| {
                    *value = (*value + step) % 3 * step % 3
                });
                for value in &mut array[start..end] {
                    *value = (*value + step) % 3 * step % 3;
                }
            } else {
                map.set(start as u64..end as u64, step);
                array[start..end].fill(step);
            }

            let flat: Vec<_> =
                map.iter().flat_map(|(run, &value)| run.map(move |_| value)).collect();
            assert_eq!(flat, array);
            assert_eq!(map.iter().count(), array.chunk_by(|a, b| a == b).count());
            let covered: u64 =
                map.within(start as u64..end as u64).map(|(run, _)| run.end - run.start).sum();
            assert_eq!(covered as usize, end - start);
        }
    }
}
