//! The plans of recent frames, found by comparing whole structures.

use framewright_core::{Graph, Options, Plan, Structure};

use super::BoundPlan;
use crate::memory::Objects;

#[derive(Default)]
pub(crate) struct PlanCache {
    /// The most recently used is last. One with no structure is found only by its id.
    #[expect(clippy::vec_box, reason = "entries are large, and move on every hit")]
    entries: Vec<Box<(Option<Structure>, BoundPlan)>>,
}

impl PlanCache {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub fn find(&self, structure: &Structure, options: &Options) -> Option<usize> {
        self.entries.iter().rposition(|entry| entry.1.plan.options == *options && entry.0.as_ref() == Some(structure))
    }

    #[inline]
    pub fn find_by_id(&self, id: u64, options: &Options) -> Option<usize> {
        self.entries.iter().rposition(|entry| entry.1.id == id && entry.1.plan.options == *options)
    }

    /// Makes an entry the current one.
    #[inline]
    pub fn select(&mut self, index: usize) {
        if index + 1 < self.entries.len() {
            self.entries[index..].rotate_left(1);
        }
    }

    /// Adds the new current entry. The cache holds at least that one.
    pub fn insert(&mut self, graph: &Graph, plan: Plan, capacity: usize, objects: &mut Objects) {
        let surplus = (self.entries.len() + 1).saturating_sub(capacity.max(1));
        self.entries.drain(..surplus).for_each(|entry| entry.1.mark_objects(objects));
        let structure = graph.structure().ok().filter(|_| capacity > 0).cloned();
        self.entries.push(Box::new((structure, BoundPlan::new(graph, plan, objects.now))));
    }

    #[inline]
    pub fn current(&self) -> &BoundPlan {
        &self.entries[self.entries.len() - 1].1
    }

    #[inline]
    pub fn current_mut(&mut self) -> &mut BoundPlan {
        let last = self.entries.len() - 1;
        &mut self.entries[last].1
    }

    /// Drops the plans not used since `cutoff`, and brings the others' objects up to date.
    pub fn evict_before(&mut self, cutoff: u64, objects: &mut Objects) {
        self.entries.retain(|entry| entry.1.last_used >= cutoff);
        self.entries.iter().for_each(|entry| entry.1.mark_objects(objects));
    }
}
