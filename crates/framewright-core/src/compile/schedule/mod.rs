//! Puts the steps in their final order, and the transients in the heap.
//!
//! **Problem.** Two transients may share bytes only if every use of one happens before every use of
//! the other, so the order decides the heap. An order with few barrier points keeps more alive at
//! once, so the heap's budget decides the order.
//!
//! **Method.** The declared and the random order are placed once. For `Schedule::Overlap`,
//! `overlap` sorts the steps into levels under a cap on live bytes, and `place` packs the result.
//! If that does not fit the budget, the cap is lowered and both run again; in the end the declared
//! order stands.
//!
//! **Invariants.** Every link still points forwards. Every transient that a step touches lies in a
//! block, at a multiple of its alignment. Two that share a byte have lifetimes that don't overlap.

mod lifetimes;
mod overlap;
mod pack;
mod place;

use std::borrow::Cow;

pub(super) use lifetimes::{AcrossQueues, across_queues};
pub(super) use place::Heap;
use place::{Aliasing, Placer, Stretch};

use super::Input;
use super::objects::Objects;
use super::steps::{Sequence, Steps, topological_order};
use crate::range_map::RangeMap;
use crate::{Budget, Life, Schedule};

/// How many caps on live bytes an overlapped schedule tries before it keeps the declared order.
const ATTEMPTS: u32 = 4;

pub(super) struct Order<'s> {
    /// The steps in the order in which they run.
    pub sequence: Cow<'s, Sequence>,
    /// The rest is as in [`Stats`](crate::plan::Stats).
    pub peak_live_bytes: u64,
    pub longest_chain: u32,
    pub budget_bytes: Option<u64>,
    pub budget_limited: bool,
}

pub(super) fn schedule<'s>(
    input: Input<'_>,
    steps: &'s Steps,
    objects: &Objects,
) -> (Order<'s>, Heap) {
    let declared = &steps.sequence;
    let mut order = Order {
        sequence: Cow::Borrowed(declared),
        peak_live_bytes: lifetimes::peak_live_bytes(input.graph, steps, objects),
        longest_chain: longest_chain(declared),
        budget_bytes: None,
        budget_limited: false,
    };
    let placer = Placer::new(input.abilities, steps, objects, order.peak_live_bytes);
    let aliasing = if input.options.alias { Aliasing::On } else { Aliasing::Off };
    let heap = match input.options.schedule {
        Schedule::Declared => placer.place(declared, aliasing, Stretch::IfFree),
        Schedule::Random(seed) => {
            let mut random = fastrand::Rng::with_seed(seed);
            let shuffled =
                topological_order(declared.steps.len(), &declared.links, |_| random.u64(..));
            order.sequence = Cow::Owned(steps.reordered(&shuffled));
            placer.place(&order.sequence, aliasing, Stretch::IfFree)
        }
        Schedule::Overlap(budget) => {
            order.budget_bytes = match budget {
                Budget::Default => Some(order.peak_live_bytes + order.peak_live_bytes / 100 * 35),
                Budget::Bytes(bytes) => Some(bytes),
                Budget::Unlimited => None,
            };
            // Turning aliasing off to bisect a glitch must not change the order too.
            let aliased = overlap_within_budget(&mut order, steps, objects, &placer);
            match aliasing {
                Aliasing::On => aliased,
                Aliasing::Off => placer.place(&order.sequence, aliasing, Stretch::IfFree),
            }
        }
    };
    if cfg!(debug_assertions) {
        check_invariants(&order.sequence, objects, &heap);
    }
    (order, heap)
}

/// Places the transients among `objects` that have memory needs, in an order that is settled.
pub(super) fn place_again(
    input: Input<'_>,
    steps: &Steps,
    objects: &Objects,
    order: &Order<'_>,
) -> Heap {
    let placer = Placer::new(input.abilities, steps, objects, order.peak_live_bytes);
    placer.place(&order.sequence, Aliasing::On, Stretch::IfFree)
}

/// The steps in the longest chain of hazards.
fn longest_chain(sequence: &Sequence) -> u32 {
    let mut depths = vec![1; sequence.steps.len()];
    for link in &sequence.links {
        depths[link.to] = depths[link.to].max(depths[link.from] + u32::from(link.separates()));
    }
    depths.into_iter().max().unwrap_or(0)
}

/// Gives `order` the sequence with the fewest levels whose heap fits its budget.
fn overlap_within_budget(
    order: &mut Order<'_>,
    steps: &Steps,
    objects: &Objects,
    placer: &Placer<'_>,
) -> Heap {
    let budget = order.budget_bytes.unwrap_or(u64::MAX);
    let problem = overlap::Problem::new(steps, objects);
    let mut declared_heap = None;
    let mut cap = budget;
    let mut allowed = budget;
    for attempt in 0..ATTEMPTS {
        let levels = problem.solve(cap);
        let sequence = steps.reordered(&levels.order);
        let stretch = Stretch::Within { bytes: allowed, levels: &levels.levels };
        let heap = placer.place(&sequence, Aliasing::On, stretch);
        if heap.bytes <= allowed {
            order.budget_limited = levels.count() > order.longest_chain || heap.bytes > budget;
            order.sequence = Cow::Owned(sequence);
            return heap;
        }
        // Where not even the declared order fits the budget, any order that is no worse will do.
        let declared = declared_heap
            .get_or_insert_with(|| placer.place(&steps.sequence, Aliasing::On, Stretch::IfFree));
        allowed = allowed.max(declared.bytes);
        // Live bytes within the cap did not pack into the budget, so leave more room.
        cap = cap.saturating_sub(heap.bytes.saturating_sub(allowed).max(cap / 32) << attempt);
    }
    order.budget_limited = true;
    declared_heap.expect("it is placed after the first attempt")
}

fn check_invariants(sequence: &Sequence, objects: &Objects, heap: &Heap) {
    sequence.check_invariants();
    let mut placed = Vec::new();
    for ((object, lifetime), placement) in
        objects.iter().zip(&sequence.lifetimes).zip(&heap.placements)
    {
        let is_wanted = object.description.life == Life::Transient && lifetime.is_some();
        assert_eq!(placement.is_some(), is_wanted, "just the transients in use lie in the heap");
        if let (Some(placement), Some(lifetime), Some(needs)) = (placement, lifetime, object.needs)
        {
            assert!(placement.size >= needs.size && placement.offset % needs.alignment.max(1) == 0);
            assert!(
                placement.offset + placement.size <= heap.blocks[placement.block as usize].size
            );
            placed.push((lifetime, placement));
        }
    }
    placed.sort_by_key(|(lifetime, _)| lifetime.first);
    let mut last_uses: Vec<_> =
        heap.blocks.iter().map(|block| RangeMap::new(block.size, None)).collect();
    for (lifetime, placement) in placed {
        let bytes = placement.offset..placement.offset + placement.size;
        last_uses[placement.block as usize].update(bytes, |_, last_use| {
            assert!(*last_use < Some(lifetime.first), "two transients are in some bytes at once");
            *last_use = Some(lifetime.last);
        });
    }
}
