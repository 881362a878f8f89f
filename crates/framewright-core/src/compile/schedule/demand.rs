//! Which step keeps which heap bytes alive: what a search for an order needs to know of memory.

use crate::ResourceId;
use crate::compile::lists::Lists;
use crate::compile::objects::Objects;
use crate::compile::scratch::Scratch;
use crate::compile::steps::Sequence;
use crate::plan::StepId;

/// The steps are numbered in declared order.
pub(super) struct Demand<'a> {
    /// By resource: what it takes in the heap, and how many steps use it there.
    pub bytes: &'a [i64],
    pub user_counts: &'a [u32],
    /// Each step with each of its transients, and where each step's start.
    pairs: &'a [(StepId, ResourceId)],
    starts: &'a [u32],
}

impl<'a> Demand<'a> {
    pub fn new(scratch: Scratch<'a>, sequence: &Sequence, objects: &Objects) -> Self {
        let bytes = scratch.map(objects, |object| object.heap_bytes().unwrap_or(0) as i64);
        let user_counts = scratch.filled(objects.len(), 0);
        let starts = scratch.filled(sequence.steps.len() + 1, 0);
        let mut pairs = scratch.list(sequence.steps.iter().map(|step| step.touches.len()).sum());
        for (number, step) in sequence.iter() {
            for touch in step.touches {
                // A step's touches of one resource are neighbours.
                let id = touch.resource;
                if bytes[id] > 0 && pairs.last() != Some(&(number, id)) {
                    pairs.push((number, id));
                    user_counts[id] += 1;
                }
            }
            starts[number.index() + 1] = pairs.len() as u32;
        }
        Self { bytes, user_counts, pairs: pairs.into_bump_slice(), starts }
    }

    /// What a step uses of the heap.
    #[inline]
    pub fn transients(&self, step: StepId) -> impl Iterator<Item = ResourceId> {
        let own = self.starts[step] as usize..self.starts[step.index() + 1] as usize;
        self.pairs[own].iter().map(|&(_, id)| id)
    }

    /// By resource: the steps that use it, in declared order, if it lies in the heap.
    pub fn users(&self, scratch: Scratch<'a>) -> Lists<'a, StepId> {
        let by_resource = self.pairs.iter().map(|&(step, id)| (id.index(), step));
        Lists::grouped(scratch, self.bytes.len(), by_resource)
    }
}
