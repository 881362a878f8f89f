//! Finds the overlapped order with the fewest levels whose heap fits a budget.
//!
//! Neither `overlap` nor the packer is sure to need less when it is asked for less. So they are
//! never told the budget. They make the same candidates whatever it is, and it only picks among
//! those, in such a way that a smaller budget never gives a larger heap:
//!
//! - The first candidate has no cap on live bytes, and stands if it fits.
//! - The others come from bisecting the cap. Two budgets see the same candidates until one fits the
//!   larger budget alone. That budget takes it, and from then on gives it up only for a heap that
//!   is no smaller.
//! - If none fits, the declared order stands, or else the order with the smallest heap. A budget
//!   below even that is raised to it.

use super::overlap::{Cap, Levels, Problem};
use super::place::{Aliasing, Packing, Placer, Stretch};
use super::{Placed, lifetimes, memory};
use crate::compile::steps::Sequence;

/// The bisection ends once the caps differ by less than one part in so many.
const PRECISION: u64 = 32;

pub(super) struct Overlapped<'s> {
    pub placed: Placed<'s>,
    /// `None` if the order is not one of levels.
    pub levels: Option<u32>,
}

pub(super) fn overlap_within<'s>(
    mut budget: u64,
    declared: Sequence<'s>,
    placer: &Placer<'s, '_>,
) -> Overlapped<'s> {
    let (scratch, objects) = (placer.scratch, placer.objects);
    let problem = Problem::new(scratch, &declared, objects);
    let place = |levels: &Levels, packing| {
        let sequence = declared.reordered(scratch, &levels.order);
        let stretch = Stretch::ToLevels { levels: &levels.levels, packing };
        let heap = placer.place(&sequence, Aliasing::On, stretch);
        Overlapped { placed: Placed { sequence, heap }, levels: Some(levels.count()) }
    };
    let uncapped = problem.solve(None);
    let widest = place(&uncapped, Packing::Quick);
    if widest.placed.heap.bytes <= budget {
        return widest;
    }

    let mut plain = Placed::new(declared, placer, Aliasing::On);
    if plain.heap.bytes > budget {
        plain = memory::smallest_heap(plain, placer);
        budget = budget.max(plain.heap.bytes);
        if widest.placed.heap.bytes <= budget {
            return widest;
        }
    }

    // No cap has an effect below the declared order's peak, or above the uncapped order's.
    let mut low = lifetimes::peak_of_sequence(scratch, &declared, objects, |_| true).max(1);
    let mut high = uncapped.peak.max(low);
    let users = problem.demand.users(scratch);
    let mut best: Option<Overlapped<'_>> = None;
    loop {
        let cap = (u128::from(low) * u128::from(high)).isqrt() as u64;
        let levels = problem.solve(Some(Cap { bytes: cap, users: &users }));
        if best.as_ref().is_some_and(|best| best.levels <= Some(levels.count())) {
            low = cap + 1;
        } else {
            let candidate = place(&levels, Packing::Tight);
            let bytes = candidate.placed.heap.bytes;
            if bytes > budget {
                high = cap;
            } else {
                low = cap + 1;
                if best.as_ref().is_none_or(|best| best.placed.heap.bytes <= bytes) {
                    best = Some(candidate);
                }
            }
        }
        if high <= low + low / PRECISION {
            return best.unwrap_or(Overlapped { placed: plain, levels: None });
        }
    }
}
