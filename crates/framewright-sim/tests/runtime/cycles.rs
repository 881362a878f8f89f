//! Checks a reported cycle of passes against the script, so that a frame can't be refused for one
//! that is not there.

use crate::script::{Script, Use};
use framewright_vulkan::Effect;

/// Panics unless each of the named passes must run before the next, and the last before the first.
pub fn assert_is_real(script: &Script, names: &[String]) {
    let number = |name: &String| script.steps.iter().position(|step| step.name == *name).unwrap();
    let passes: Vec<_> = names.iter().map(number).collect();
    assert!(!passes.is_empty());
    for (position, &first) in passes.iter().enumerate() {
        let then = passes[(position + 1) % passes.len()];
        assert!(
            is_ordered(script, first, then) || (first < then && conflict(script, first, then)),
            "in the cycle {names:?}, nothing puts {:?} before the next",
            names[position]
        );
    }
}

/// Whether explicit orders lead from `first` to `then`, directly or through other passes.
fn is_ordered(script: &Script, first: usize, then: usize) -> bool {
    let mut reached = vec![false; script.steps.len()];
    let mut pending = vec![first];
    while let Some(pass) = pending.pop() {
        for &[from, to] in &script.orders {
            if from == pass && !reached[to] {
                reached[to] = true;
                pending.push(to);
            }
        }
    }
    reached[then]
}

/// Whether two passes keep their declared order: both have side effects, or they share a cell
/// which one of them writes, or reads in another way or on another queue. A read that follows
/// one of another kind may change the layout or the owner, so like reads stay behind it too.
fn conflict(script: &Script, first: usize, then: usize) -> bool {
    let earlier = &script.steps[..first];
    let (first, then) = (&script.steps[first], &script.steps[then]);
    if first.side_effects && then.side_effects {
        return true;
    }
    for a in &first.uses {
        for b in then.uses.iter().filter(|b| a.item == b.item && a.piece.meets(&b.piece)) {
            if a.way.effect != Effect::Read || a.way != b.way || first.queue != then.queue {
                return true;
            }
            for step in earlier {
                let is_other_read = |old: &Use| {
                    let is_alike = old.way == a.way && step.queue == first.queue;
                    old.item == a.item
                        && old.piece.meets(&a.piece)
                        && old.way.effect == Effect::Read
                        && !is_alike
                };
                if step.uses.iter().any(is_other_read) {
                    return true;
                }
            }
        }
    }
    false
}
