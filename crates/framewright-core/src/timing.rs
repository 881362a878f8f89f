//! Measured GPU time.

use std::collections::HashMap;
use std::sync::Arc;

use crate::{PassId, Queue};

/// When one pass ran on the GPU. All times of a frame count from one origin, which may be any.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PassTiming {
    /// The pass's name.
    pub name: Arc<str>,
    /// Its number in the frame that was timed. Timings arrive late, and by then the number may be
    /// another pass's.
    pub pass: PassId,
    /// Where it ran.
    pub queue: Queue,
    /// When it began, in nanoseconds.
    pub start_ns: u64,
    /// When it ended, in nanoseconds.
    pub end_ns: u64,
}

impl PassTiming {
    /// How long it took, in nanoseconds.
    pub fn duration_ns(&self) -> u64 {
        self.end_ns.saturating_sub(self.start_ns)
    }
}

/// How long passes usually take on the GPU, for [`Queues::Automatic`](crate::Queues::Automatic).
/// Collect it from names and nanoseconds, with passes of one name in their declared order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PassTimes(HashMap<Box<str>, Vec<u64>>);

impl<'n> FromIterator<(&'n str, u64)> for PassTimes {
    fn from_iter<I: IntoIterator<Item = (&'n str, u64)>>(passes: I) -> Self {
        let mut times = Self::default();
        for (name, ns) in passes {
            times.0.entry(name.into()).or_default().push(ns);
        }
        times
    }
}

impl PassTimes {
    /// The time of each of a frame's live passes, given their names in declared order.
    pub(crate) fn look_up<'n>(&self, names: impl Iterator<Item = &'n str>) -> Vec<Option<u64>> {
        let mut unused = HashMap::new();
        let next_of = |name| {
            let times = self.0.get(name)?;
            unused.entry(name).or_insert_with(|| times.iter()).next().copied()
        };
        names.map(next_of).collect()
    }
}

/// For each pass of a frame with these names, its timing, if that can be told. The timings may be
/// of a frame with other passes.
pub(crate) fn by_pass<'t>(
    timings: &'t [PassTiming],
    names: &[&str],
) -> Vec<Option<&'t PassTiming>> {
    let mut found = vec![None; names.len()];
    if timings.iter().all(|timing| names.get(timing.pass.index()) == Some(&&*timing.name)) {
        for timing in timings {
            found[timing.pass.index()] = Some(timing);
        }
        return found;
    }
    let mut namesakes = HashMap::<&str, (Vec<usize>, Vec<&PassTiming>)>::new();
    for (pass, name) in names.iter().enumerate() {
        namesakes.entry(name).or_default().0.push(pass);
    }
    for timing in timings {
        namesakes.entry(&timing.name).or_default().1.push(timing);
    }
    // Passes of one name pair up in declared order. If one has come or gone, nothing tells which.
    for (passes, mut timed) in namesakes.into_values() {
        if passes.len() == timed.len() {
            timed.sort_by_key(|timing| timing.pass);
            for (pass, timing) in passes.into_iter().zip(timed) {
                found[pass] = Some(timing);
            }
        }
    }
    found
}
