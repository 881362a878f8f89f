//! Turns noisy timestamps into pass times that are steady enough to compile by.

use std::sync::Arc;

use framewright_core::{PassTimes, PassTiming};

use crate::HashMap;
use crate::idle::{trim_list, trim_map};

/// The timed frames from one look at the times to the next.
const ROUND: u32 = 8;
/// A pass is forgotten once it has not run for so many rounds.
const IDLE_ROUNDS: u32 = 32;
/// A time has changed once it is off by more than half of the lesser value, and by this.
const NOISE_NS: u64 = 2_000;
/// Plans are compiled again once the changes amount to this much of all times.
const CHANGE_PERCENT: u64 = 10;

#[derive(Default)]
struct PassTime {
    /// What plans have been compiled by.
    settled: Option<u64>,
    /// The least time of this round. Whatever disturbs a pass makes it longer.
    least: Option<u64>,
    idle_rounds: u32,
}

#[derive(Default)]
struct Namesakes {
    /// In declared order.
    passes: Vec<PassTime>,
    /// How many of them the frame that is being noted has had so far.
    seen: usize,
}

#[derive(Default)]
pub(crate) struct TimeKeeper {
    by_name: HashMap<Arc<str>, Namesakes>,
    frames: u32,
    /// Scratch space: a frame's timings in declared order, as indices.
    order: Vec<usize>,
}

impl TimeKeeper {
    /// Takes in one frame's timings, and gives all times if plans should be compiled again.
    pub fn note(&mut self, timings: &[PassTiming]) -> Option<PassTimes> {
        self.order.clear();
        self.order.extend(0..timings.len());
        self.order.sort_unstable_by_key(|&index| timings[index].pass);
        for &index in &self.order {
            let timing = &timings[index];
            let Namesakes { passes, seen } = self.by_name.entry(timing.name.clone()).or_default();
            if *seen == passes.len() {
                passes.push(PassTime::default());
            }
            let least = &mut passes[*seen].least;
            *least = Some(least.unwrap_or(u64::MAX).min(timing.duration_ns()));
            *seen += 1;
        }
        for timing in timings {
            if let Some(namesakes) = self.by_name.get_mut(&timing.name) {
                namesakes.seen = 0;
            }
        }
        self.frames = (self.frames + 1) % ROUND;
        if self.frames == 0 { self.end_round() } else { None }
    }

    fn end_round(&mut self) -> Option<PassTimes> {
        let has_changed = self.has_changed();
        self.by_name.retain(|_, Namesakes { passes, .. }| {
            for pass in &mut *passes {
                let least = pass.least.take();
                pass.idle_rounds = if least.is_some() { 0 } else { pass.idle_rounds + 1 };
                if has_changed {
                    pass.settled = least.or(pass.settled);
                }
            }
            // The later of namesakes never run without the earlier, so they go idle first.
            passes.retain(|pass| pass.idle_rounds < IDLE_ROUNDS);
            !passes.is_empty()
        });
        trim_map(&mut self.by_name);
        trim_list(&mut self.order);
        let settled = self.by_name.iter().flat_map(|(name, namesakes)| {
            namesakes.passes.iter().map_while(|pass| Some((&**name, pass.settled?)))
        });
        has_changed.then(|| settled.collect())
    }

    fn has_changed(&self) -> bool {
        let (mut total, mut change) = (0u64, 0u64);
        for pass in self.by_name.values().flat_map(|namesakes| &namesakes.passes) {
            let Some(now) = pass.least else { continue };
            let before = pass.settled.unwrap_or(0);
            total = total.saturating_add(now);
            if pass.settled.is_none() || now.abs_diff(before) > NOISE_NS.max(now.min(before) / 2) {
                change = change.saturating_add(now.abs_diff(before));
            }
        }
        change > total / 100 * CHANGE_PERCENT
    }
}
