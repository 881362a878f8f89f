//! Puts the steps in their final order, and the transients in the heap.
//!
//! **Problem.** Two transients may share bytes only if every use of one happens before every use of
//! the other, so the order decides the heap. An order with few barrier points keeps more alive at
//! once, so the heap's budget decides the order.
//!
//! **Method.** `place` packs the transients for a given order. The declared and the random order
//! are placed once. For `Schedule::Overlap`, `overlap` sorts the steps into levels under a cap on
//! live bytes, and `budget` looks for the cap whose heap fits. For `Schedule::Memory`, `memory`
//! searches for the order that keeps the fewest bytes live.
//!
//! **Invariants.** Every link still points forwards. Every transient that a step touches lies in a
//! block, at a multiple of its alignment. Two that share a byte have lifetimes that don't overlap.

mod budget;
mod demand;
mod lifetimes;
mod memory;
mod overlap;
mod pack;
mod place;

pub(super) use lifetimes::{AcrossQueues, across_queues};
pub(super) use place::Heap;
use place::{Aliasing, Placer, Stretch};

use super::Input;
use super::objects::Objects;
use super::scratch::Scratch;
use super::steps::{Sequence, Steps, topological_order};
use crate::range_map::RangeMap;
use crate::{Budget, Life, Schedule};

/// What the default budget adds to the declared order's peak: a share of it, and no less than some
/// bytes. Barrier points cost the most where passes are small, and there a share is tiny.
const DEFAULT_ROOM_PERCENT: u64 = 35;
const DEFAULT_ROOM_BYTES: u64 = 16 << 20;

pub(super) struct Order<'s> {
    /// The steps in the order in which they run.
    pub sequence: Sequence<'s>,
    /// The rest is as in [`Stats`](crate::plan::Stats).
    pub peak_live_bytes: u64,
    pub longest_chain: u32,
    pub budget_bytes: Option<u64>,
    pub budget_limited: bool,
}

/// An order with its heap.
struct Placed<'s> {
    sequence: Sequence<'s>,
    heap: Heap<'s>,
}

impl<'s> Placed<'s> {
    fn new(sequence: Sequence<'s>, placer: &Placer<'s, '_>, aliasing: Aliasing) -> Self {
        Self { sequence, heap: placer.place(&sequence, aliasing, Stretch::IfFree) }
    }
}

pub(super) fn schedule<'s>(
    input: Input<'s>,
    steps: &Steps<'s>,
    objects: &Objects,
) -> (Order<'s>, Heap<'s>) {
    let (scratch, declared) = (input.scratch, steps.sequence);
    let peak_live_bytes = lifetimes::peak_live_bytes(input, steps, objects);
    let longest_chain = longest_chain(scratch, &declared);
    let placer = Placer::new(input, objects, peak_live_bytes);
    let aliasing = if input.options.alias { Aliasing::On } else { Aliasing::Off };
    // Turning aliasing off to bisect a glitch must not change the order too. So the searches always
    // alias, and their result is placed again.
    let with_aliasing_as_asked = |placed: Placed<'s>| match aliasing {
        Aliasing::On => placed,
        Aliasing::Off => Placed::new(placed.sequence, &placer, aliasing),
    };
    let mut budget_bytes = None;
    let mut budget_limited = false;
    let Placed { sequence, heap } = match input.options.schedule {
        Schedule::Declared => Placed::new(declared, &placer, aliasing),
        Schedule::Random(seed) => {
            let mut random = fastrand::Rng::with_seed(seed);
            let shuffled =
                topological_order(declared.steps.len(), declared.links, |_| random.u64(..));
            Placed::new(declared.reordered(scratch, &shuffled), &placer, aliasing)
        }
        Schedule::Memory => {
            let declared = Placed::new(declared, &placer, Aliasing::On);
            with_aliasing_as_asked(memory::smallest_heap(declared, &placer))
        }
        Schedule::Overlap(budget) => {
            budget_bytes = bytes_of(budget, peak_live_bytes);
            let budget = budget_bytes.unwrap_or(u64::MAX);
            let found = budget::overlap_within(budget, declared, &placer);
            budget_limited = found.levels.is_none_or(|levels| levels > longest_chain)
                || found.placed.heap.bytes > budget;
            with_aliasing_as_asked(found.placed)
        }
    };
    if cfg!(debug_assertions) {
        check_invariants(&sequence, objects, &heap);
    }
    (Order { sequence, peak_live_bytes, longest_chain, budget_bytes, budget_limited }, heap)
}

fn bytes_of(budget: Budget, peak_live_bytes: u64) -> Option<u64> {
    let room = (peak_live_bytes / 100 * DEFAULT_ROOM_PERCENT).max(DEFAULT_ROOM_BYTES);
    match budget {
        Budget::Default => Some(peak_live_bytes + room),
        Budget::Bytes(bytes) => Some(bytes),
        Budget::Unlimited => None,
    }
}

/// Places the transients among `objects` that have memory needs, in an order that is settled.
pub(super) fn place_again<'s>(input: Input<'s>, objects: &Objects, order: &Order<'_>) -> Heap<'s> {
    let placer = Placer::new(input, objects, order.peak_live_bytes);
    placer.place(&order.sequence, Aliasing::On, Stretch::IfFree)
}

/// The steps in the longest chain of hazards.
fn longest_chain(scratch: Scratch<'_>, sequence: &Sequence) -> u32 {
    let depths = scratch.filled(sequence.steps.len(), 1);
    for link in sequence.links {
        depths[link.to] = depths[link.to].max(depths[link.from] + u32::from(link.separates()));
    }
    depths.iter().copied().max().unwrap_or(0)
}

fn check_invariants(sequence: &Sequence, objects: &Objects, heap: &Heap) {
    sequence.check_invariants();
    let mut placed = Vec::new();
    for ((object, lifetime), placement) in
        objects.iter().zip(sequence.lifetimes).zip(&*heap.placements)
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
