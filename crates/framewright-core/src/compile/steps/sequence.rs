//! The steps in one order, with all that depends on their numbers.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::{Link, Touch};
use crate::plan::StepId;
use crate::{PassId, Queue, ResourceId};

/// Work with no barrier inside: one pass, several raster passes in one scope, or a poisoning.
#[derive(Clone, Debug)]
pub struct Step {
    pub passes: SmallVec<[PassId; 4]>,
    pub queue: Queue,
    /// The transient to poison, for a step with no passes.
    pub poisons: Option<ResourceId>,
    /// Its place among all steps' touches, once those have been gathered.
    pub(super) touches: Range<u32>,
}

impl Step {
    #[inline]
    pub(super) fn of(pass: PassId, queue: Queue) -> Self {
        Self { passes: smallvec![pass], queue, poisons: None, touches: 0..0 }
    }

    pub(super) fn poisoning(id: ResourceId) -> Self {
        Self { passes: SmallVec::new(), queue: Queue::Graphics, poisons: Some(id), touches: 0..0 }
    }

    #[inline]
    pub(super) fn touches_among<'t>(&self, all: &'t [Touch]) -> &'t [Touch] {
        &all[self.touches.start as usize..self.touches.end as usize]
    }
}

/// The first and the last step that touch a resource.
#[derive(Clone, Copy, Debug)]
pub struct Lifetime {
    pub first: StepId,
    pub last: StepId,
}

impl Lifetime {
    /// Extends a lifetime, or starts one, with a step that is no earlier than those in it.
    #[inline]
    pub fn extend(lifetime: &mut Option<Self>, step: StepId) {
        lifetime.get_or_insert(Self { first: step, last: step }).last = step;
    }

    /// The numbers of its steps.
    #[inline]
    pub fn numbers(self) -> Range<u32> {
        self.first.0..self.last.0 + 1
    }
}

#[derive(Clone)]
pub struct Sequence {
    pub steps: Vec<Step>,
    /// Sorted by the later step.
    pub links: Vec<Link>,
    /// By resource; `None` if no step touches it.
    pub lifetimes: Vec<Option<Lifetime>>,
}

impl Sequence {
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = (StepId, &Step)> {
        StepId::all().zip(&self.steps)
    }

    pub fn has_async_steps(&self) -> bool {
        self.steps.iter().any(|step| step.queue != Queue::Graphics)
    }

    pub fn check_invariants(&self) {
        assert!(self.links.is_sorted_by_key(|link| link.to), "the links are not sorted");
        assert!(self.links.iter().all(|link| link.from < link.to), "a link points backwards");
    }
}

impl super::Steps {
    /// The same steps, taken from [`Steps::sequence`](Self::sequence) in another order.
    pub fn reordered(&self, order: &[StepId]) -> Sequence {
        let mut sequence = Sequence {
            steps: order.iter().map(|&old| self.sequence.steps[old].clone()).collect(),
            links: self.sequence.links.clone(),
            lifetimes: vec![None; self.sequence.lifetimes.len()],
        };
        let mut new_ids = vec![StepId(0); order.len()];
        for (new, &old) in StepId::all().zip(order) {
            new_ids[old] = new;
            for touch in self.touches(&sequence.steps[new]) {
                Lifetime::extend(&mut sequence.lifetimes[touch.resource], new);
            }
        }
        for link in &mut sequence.links {
            link.from = new_ids[link.from];
            link.to = new_ids[link.to];
        }
        sequence.links.sort_by_key(|link| link.to);
        sequence
    }
}

/// Takes the ready step of the least rank until none is left. Steps in or behind a cycle are
/// missing.
pub fn topological_order(
    steps: usize,
    links: &[Link],
    mut rank: impl FnMut(StepId) -> u64,
) -> Vec<StepId> {
    let mut waits_for = vec![0u32; steps];
    for link in links {
        waits_for[link.to] += 1;
    }
    let mut forward: Vec<_> = links.iter().map(|link| (link.from, link.to)).collect();
    forward.sort_unstable();
    let free = StepId::all().take(steps).filter(|&step| waits_for[step] == 0);
    let mut ready: BinaryHeap<_> = free.map(|step| Reverse((rank(step), step))).collect();
    let mut order = Vec::with_capacity(steps);
    while let Some(Reverse((_, step))) = ready.pop() {
        order.push(step);
        let from_step = &forward[forward.partition_point(|&(from, _)| from < step)..];
        for &(_, next) in from_step.iter().take_while(|&&(from, _)| from == step) {
            waits_for[next] -= 1;
            if waits_for[next] == 0 {
                ready.push(Reverse((rank(next), next)));
            }
        }
    }
    order
}
