//! Which step keeps which heap bytes alive: what a search for an order needs to know of memory.

use crate::ResourceId;
use crate::compile::lists::Lists;
use crate::compile::objects::Objects;
use crate::compile::steps::Steps;
use crate::plan::StepId;

/// The steps are numbered in declared order.
pub(super) struct Demand {
    /// By resource: what it takes in the heap.
    pub bytes: Vec<i64>,
    transients: Lists<ResourceId>,
    users: Lists<StepId>,
}

impl Demand {
    pub fn new(steps: &Steps, objects: &Objects) -> Self {
        let bytes: Vec<_> =
            objects.iter().map(|object| object.heap_bytes().unwrap_or(0) as i64).collect();
        let mut last_users = vec![None; objects.len()];
        let mut pairs = Vec::new();
        for (number, step) in steps.sequence.iter() {
            for touch in steps.touches(step) {
                let id = touch.resource;
                if bytes[id] > 0 && last_users[id] != Some(number) {
                    last_users[id] = Some(number);
                    pairs.push((number, id));
                }
            }
        }
        let by_step = pairs.iter().map(|&(step, id)| (step.index(), id));
        let by_resource = pairs.iter().map(|&(step, id)| (id.index(), step));
        Self {
            bytes,
            transients: Lists::grouped(steps.sequence.steps.len(), by_step),
            users: Lists::grouped(objects.len(), by_resource),
        }
    }

    /// What a step uses of the heap.
    #[inline]
    pub fn transients(&self, step: StepId) -> &[ResourceId] {
        self.transients.get(step.index())
    }

    /// The steps that use a transient, in declared order. Other resources have none.
    #[inline]
    pub fn users(&self, id: ResourceId) -> &[StepId] {
        self.users.get(id.index())
    }
}
