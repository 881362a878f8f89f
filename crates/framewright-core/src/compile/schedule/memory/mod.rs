//! Finds the order with the smallest heap.
//!
//! `beam` looks for an order that keeps fewer bytes live than the best so far. It takes turns at
//! building that from the frame's end and from its start, since each way has its blind spots, until
//! neither finds one. A lower peak may pack worse, so each order is placed, and the heap decides.

mod beam;

use beam::{Beam, Direction};

use super::demand::Demand;
use super::place::{Aliasing, Placer};
use super::{Placed, lifetimes};

/// The most searches for one frame. Few frames take more than four.
const SEARCHES: usize = 8;

/// `declared` stands unless another order has a smaller heap.
pub(super) fn smallest_heap<'s>(declared: Placed<'s>, placer: &Placer<'s, '_>) -> Placed<'s> {
    let (scratch, objects, sequence) = (placer.scratch, placer.objects, declared.sequence);
    let demand = Demand::new(scratch, &sequence, objects);
    let beams = [Direction::Backward, Direction::Forward]
        .map(|direction| Beam::new(scratch, &sequence, objects, &demand, direction));
    let counted = |id| Beam::counts(objects, &demand, id);
    let mut peak = lifetimes::peak_of_sequence(scratch, &sequence, objects, counted) as i64;
    let mut best = declared;
    let mut last_failed = false;
    for beam in beams.iter().cycle().take(SEARCHES) {
        // Half a percent is the least gain that is worth another search.
        let Some(found) = beam.search(peak - 1 - peak / 200) else {
            if last_failed {
                break;
            }
            last_failed = true;
            continue;
        };
        last_failed = false;
        peak = found.peak;
        let placed = Placed::new(sequence.reordered(scratch, &found.order), placer, Aliasing::On);
        if placed.heap.bytes < best.heap.bytes {
            best = placed;
        }
    }
    best
}
