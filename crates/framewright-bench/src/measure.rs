//! Timing several things in turn, so that all see the same machine.

use std::time::Instant;

use anyhow::Result;

use crate::allocations;

/// One way to run a frame.
pub trait Contender {
    /// Declares, records and submits a frame. This is what is timed.
    fn submit(&mut self) -> Result<()>;

    /// Says whether that frame is complete, without waiting. If so, it tidies up after it.
    fn poll(&mut self) -> Result<bool>;

    /// The Vulkan objects that it has made so far, if it counts them.
    fn objects_made(&self) -> Option<u64> {
        None
    }
}

/// Spins until the last frame is complete. After a sleep the next would start on a cold processor,
/// and whether a wait sleeps depends on what is waited for.
pub fn finish(contender: &mut dyn Contender) -> Result<()> {
    while !contender.poll()? {
        std::thread::yield_now();
    }
    Ok(())
}

/// What a frame costs.
pub struct Cost {
    /// The median.
    pub micros: f64,
    /// The median of each turn.
    pub turns: Vec<f64>,
    /// The mean of Rust allocations.
    pub allocations: f64,
    /// The mean of Vulkan objects made.
    pub objects: Option<f64>,
}

/// Frames that each contender runs before any is timed: four for each of the structures that take
/// turns in the cache, after which its commands are kept.
pub const WARM_UP: usize = 16;
/// A turn is one frame to warm the processor's caches, and then at most this many timed ones.
const TURN: usize = 10;

/// Times `samples` frames of each contender, in turns, with one frame in flight.
pub fn in_turns(contenders: &mut [Box<dyn Contender + '_>], samples: u32) -> Result<Vec<Cost>> {
    let samples = samples as usize;
    let untimed =
        |contender: &mut dyn Contender| contender.submit().and_then(|()| finish(contender));
    for contender in contenders.iter_mut() {
        (0..WARM_UP).try_for_each(|_| untimed(contender.as_mut()))?;
    }
    let mut tallies: Vec<_> =
        contenders.iter().map(|_| (Vec::with_capacity(samples), 0, Some(0))).collect();
    for done in (0..samples).step_by(TURN) {
        for (contender, (times, allocated, made)) in contenders.iter_mut().zip(&mut tallies) {
            untimed(contender.as_mut())?;
            for _ in done..samples.min(done + TURN) {
                let (objects, allocations, start) =
                    (contender.objects_made(), allocations::so_far(), Instant::now());
                contender.submit()?;
                times.push(start.elapsed().as_secs_f64() * 1e6);
                *allocated += allocations::so_far() - allocations;
                *made = made
                    .zip(objects)
                    .zip(contender.objects_made())
                    .map(|((sum, old), new)| sum + new - old);
                finish(contender.as_mut())?;
            }
        }
    }
    let mean = |sum: u64| sum as f64 / samples as f64;
    let cost = |(times, allocated, made): (Vec<f64>, _, Option<u64>)| Cost {
        turns: times.chunks(TURN).map(|turn| median(turn.to_vec())).collect(),
        micros: median(times),
        allocations: mean(allocated),
        objects: made.map(mean),
    };
    Ok(tallies.into_iter().map(cost).collect())
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The median of the rounds' ratios. A machine's speed drifts, and turns of one round see nearly
/// the same.
pub fn ratio(above: &[f64], below: &[f64]) -> f64 {
    median(
        above
            .iter()
            .zip(below)
            .map(|(above, &below)| if below > 0.0 { above / below } else { f64::INFINITY })
            .collect(),
    )
}
