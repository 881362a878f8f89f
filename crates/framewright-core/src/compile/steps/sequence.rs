//! The steps in one order, with all that depends on their numbers.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use super::{Link, Touch};
use crate::compile::lists::Lists;
use crate::compile::scratch::Scratch;
use crate::plan::StepId;
use crate::{PassId, Queue, ResourceId};

/// Work with no barrier inside: one pass, several raster passes in one scope, or a poisoning.
#[derive(Clone, Copy, Debug)]
pub struct Step<'a> {
    pub passes: &'a [PassId],
    pub queue: Queue,
    /// The transient to poison, for a step with no passes.
    pub poisons: Option<ResourceId>,
    /// What it does, once that has been gathered.
    pub touches: &'a [Touch],
}

impl<'a> Step<'a> {
    #[inline]
    pub(super) fn of(passes: &'a [PassId], queue: Queue) -> Self {
        Self { passes, queue, poisons: None, touches: &[] }
    }

    pub(super) fn poisoning(id: ResourceId) -> Self {
        Self { poisons: Some(id), ..Self::of(&[], Queue::Graphics) }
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

#[derive(Clone, Copy)]
pub struct Sequence<'a> {
    pub steps: &'a [Step<'a>],
    /// Sorted by the later step.
    pub links: &'a [Link],
    /// By resource; `None` if no step touches it.
    pub lifetimes: &'a [Option<Lifetime>],
}

impl<'a> Sequence<'a> {
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = (StepId, &'a Step<'a>)> + use<'a> {
        self.steps.iter().enumerate().map(|(number, step)| (StepId(number as u32), step))
    }

    pub fn has_async_steps(&self) -> bool {
        self.steps.iter().any(|step| step.queue != Queue::Graphics)
    }

    pub fn check_invariants(&self) {
        assert!(self.links.is_sorted_by_key(|link| link.to), "the links are not sorted");
        assert!(self.links.iter().all(|link| link.from < link.to), "a link points backwards");
    }

    /// The same steps in another order.
    pub fn reordered(&self, scratch: Scratch<'a>, order: &[StepId]) -> Self {
        let steps = scratch.map(order, |&old| self.steps[old]);
        let lifetimes = scratch.filled(self.lifetimes.len(), None);
        let new_ids = scratch.filled(order.len(), StepId(0));
        for (new, &old) in StepId::all().zip(order) {
            new_ids[old] = new;
            for touch in steps[new].touches {
                Lifetime::extend(&mut lifetimes[touch.resource], new);
            }
        }
        let links = self.links.iter().map(|link| {
            let (from, to) = (new_ids[link.from], new_ids[link.to]);
            (to.index(), Link { from, to, ..*link })
        });
        let links = Lists::grouped(scratch, order.len(), links).items;
        Self { steps, links, lifetimes }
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
