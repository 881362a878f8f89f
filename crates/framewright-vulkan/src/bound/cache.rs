//! The plans of recent frames, found by comparing whole structures.
//!
//! A frame that differs from a cached one only in the parts that it streams gets a moved copy of
//! that plan. The copy is cached too, since parts often take turns, but it never displaces the last
//! plan of another family.

use std::sync::Arc;

use framewright_core::{Graph, Move, Options, Plan, Structure};

use super::{BoundPlan, PlanId};
use crate::idle::Tick;
use crate::memory::Objects;

struct Entry {
    /// Without one, the plan is found only by its id.
    structure: Option<Structure>,
    bound: BoundPlan,
    /// The id of the compiled plan that it is, or that it was moved from.
    family: PlanId,
}

#[derive(Default)]
pub(crate) struct PlanCache {
    /// The most recently used is last.
    #[expect(clippy::vec_box, reason = "entries are large, and move on every hit")]
    entries: Vec<Box<Entry>>,
}

impl PlanCache {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub fn find(&self, structure: &Structure, options: &Options) -> Option<usize> {
        let is_it = |entry: &Entry| {
            entry.bound.plan.options == *options && entry.structure.as_ref() == Some(structure)
        };
        self.entries.iter().rposition(|entry| is_it(entry))
    }

    #[inline]
    pub fn find_by_id(&self, id: PlanId, options: &Options) -> Option<usize> {
        self.entries
            .iter()
            .rposition(|entry| entry.bound.id == id && entry.bound.plan.options == *options)
    }

    pub fn contains(&self, id: PlanId) -> bool {
        self.entries.iter().any(|entry| entry.bound.id == id)
    }

    /// The least recently used plan that can be moved to `graph`.
    pub fn find_movable(&self, graph: &Graph, options: &Options) -> Option<(usize, Move)> {
        for (index, entry) in self.entries.iter().enumerate() {
            let is_first_of_family =
                self.entries[..index].iter().all(|earlier| earlier.family != entry.family);
            if is_first_of_family
                && entry.bound.plan.options == *options
                && let Some(structure) = &entry.structure
                && let Some(found) = entry.bound.plan.find_move(structure, graph)
            {
                return Some((index, found));
            }
        }
        None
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
        while self.entries.len() >= capacity.max(1) {
            let has_kin = |index: usize| {
                self.entries[index + 1..]
                    .iter()
                    .any(|later| later.family == self.entries[index].family)
            };
            let victim = (0..self.entries.len()).find(|&index| has_kin(index)).unwrap_or(0);
            self.entries.remove(victim).bound.mark_objects(objects);
        }
        let structure = if capacity > 0 { graph.structure().ok().cloned() } else { None };
        let bound = BoundPlan::new(graph, plan, objects.tick);
        self.entries.push(Box::new(Entry { structure, family: bound.id, bound }));
    }

    /// Makes the current entry from what [`PlanCache::find_movable`] found: a copy of that entry
    /// while there is room, and otherwise the entry itself.
    pub fn insert_moved(
        &mut self,
        graph: &Graph,
        (index, found): (usize, Move),
        capacity: usize,
        objects: &mut Objects,
    ) {
        if self.entries.len() < capacity {
            let Entry { structure, bound, family } = &*self.entries[index];
            let mut plan = Plan::clone(&bound.plan);
            plan.move_to(graph, found);
            let bound = BoundPlan {
                is_new: false,
                is_compiled: false,
                ..BoundPlan::new(graph, plan, objects.tick)
            };
            self.entries.push(Box::new(Entry {
                structure: structure.clone(),
                bound,
                family: *family,
            }));
        } else {
            self.select(index);
            let bound = self.current_mut();
            Arc::make_mut(&mut bound.plan).move_to(graph, found);
            bound.follow_move(graph);
        }
        let last = self.entries.len() - 1;
        if let (Some(own), Ok(structure)) = (&mut self.entries[last].structure, graph.structure()) {
            own.clone_from(structure);
        }
    }

    #[inline]
    pub fn current(&self) -> &BoundPlan {
        &self.entries[self.entries.len() - 1].bound
    }

    #[inline]
    pub fn current_mut(&mut self) -> &mut BoundPlan {
        let last = self.entries.len() - 1;
        &mut self.entries[last].bound
    }

    /// Drops plans, and leaves their objects for those that will take their place.
    pub fn drop_if(&mut self, is_outdated: impl Fn(&Plan) -> bool, objects: &mut Objects) {
        for entry in self.entries.extract_if(.., |entry| is_outdated(&entry.bound.plan)) {
            entry.bound.mark_objects(objects);
        }
    }

    /// Drops the plans not used since `cutoff`, and brings the others' objects up to date.
    pub fn evict_before(&mut self, cutoff: Tick, objects: &mut Objects) {
        self.entries.retain(|entry| entry.bound.last_used >= cutoff);
        for entry in &self.entries {
            entry.bound.mark_objects(objects);
        }
    }
}
