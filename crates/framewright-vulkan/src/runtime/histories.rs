//! Resetting and initializing persistent resources, and how old the members of histories are.

use framewright_core::tracked::FreshContents;
use framewright_core::{Effect, Graph, Life, PassId, ResourceId};

use super::Runtime;
use crate::HashMap;
use crate::bound::BoundPlan;
use crate::declaration::Declaration;
use crate::history::Ring;
use crate::memory::Entry;

/// What a frame writes to its streamed resources. It is gathered only as far as it is asked for.
#[derive(Default)]
struct EarlierWrites {
    by_resource: HashMap<ResourceId, FreshContents>,
    /// The first use that has not been looked at.
    next: usize,
}

impl EarlierWrites {
    /// Passes must be asked about in their order.
    fn before(&mut self, graph: &Graph, pass: PassId, id: ResourceId) -> Option<&FreshContents> {
        let end = graph.uses_of(pass).start;
        for used in &graph.uses()[self.next..end] {
            let resource = graph.resource(used.resource);
            if used.effect() != Effect::Read && resource.life == Life::Streamed {
                let fresh = self.by_resource.entry(used.resource);
                let fresh = fresh.or_insert_with(|| FreshContents::new(resource));
                fresh.add(resource, &graph.part_of_use(used));
            }
        }
        self.next = end;
        self.by_resource.get(&id)
    }
}

impl Runtime {
    /// Resets what the frame asks to have reset, and those of its histories that have grown too
    /// old. What has been released has nothing to lose.
    #[inline]
    pub(super) fn apply_resets(&mut self, declaration: &mut Declaration) {
        while let Some(key) = declaration.resets.pop() {
            self.resources.persistents.reset(key);
        }
        for ring in declaration.histories.iter().filter(|ring| ring.max_age != u64::MAX) {
            let now = self.display_frame_of(declaration).count;
            let members =
                ring.keys().iter().filter_map(|&key| self.resources.persistents.get(key).ok());
            let last_write = members.filter_map(Entry::last_write).max();
            if last_write.is_some_and(|written_in| now - written_in > ring.max_age) {
                for &key in ring.keys() {
                    self.resources.persistents.reset(key);
                }
            }
        }
    }

    /// To a plan, all of a streamed resource has contents. So a pass that initializes a part which
    /// has none is made an ordinary one, for this execution.
    pub(super) fn decide_streamed_initializers(&self, declaration: &mut Declaration) {
        let mut earlier = EarlierWrites::default();
        for index in 0..declaration.initializers.len() {
            let pass = declaration.initializers[index];
            let is_left_to_plan =
                !self.writes_undefined_streamed_part(declaration, pass, &mut earlier);
            if declaration.graph.passes()[pass].if_undefined != is_left_to_plan {
                declaration.edit().set_if_undefined(pass, is_left_to_plan);
            }
        }
    }

    fn writes_undefined_streamed_part(
        &self,
        declaration: &Declaration,
        pass: PassId,
        earlier: &mut EarlierWrites,
    ) -> bool {
        let (graph, streamed) = (&declaration.graph, &declaration.streamed);
        let uses = &graph.uses()[graph.uses_of(pass)];
        for used in uses.iter().filter(|used| used.effect() != Effect::Read) {
            let id = used.resource;
            let Ok(found) = streamed.binary_search_by_key(&id, |streamed| streamed.0) else {
                continue;
            };
            let Ok(entry) = self.resources.persistents.get(streamed[found].1) else { continue };
            let part = graph.part_of_use(used);
            let is_lacking =
                |fresh| entry.tracked.is_streamed_without(graph.resource(id), &part, fresh);
            if !is_lacking(None) {
                continue;
            }
            // As in the compiler, an update goes by the start of the frame.
            if !graph.overwrites(pass, used) || is_lacking(earlier.before(graph, pass, id)) {
                return true;
            }
        }
        false
    }

    /// Notes for the passes how old each member is that the frame has brought in. Their objects
    /// must be bound.
    #[inline]
    pub(super) fn note_ages(&mut self, declaration: &Declaration) {
        let now = self.display_frame_of(declaration).count;
        let ages = &mut self.plans.cache.current_mut().ages;
        ages.clear();
        for &key in declaration.histories.iter().flat_map(Ring::keys) {
            if let Some(id) = declaration.find_persistent(key)
                && let Ok(member) = self.resources.persistents.get(key)
            {
                let written_in = if member.incoming.is_none() { member.last_write() } else { None };
                ages.push((id, written_in.map(|written_in| now - written_in)));
            }
        }
        ages.sort_unstable_by_key(|age| age.0);
    }
}

/// Whether a pass that has been recorded with `bound` writes a history's current member.
#[inline]
pub(super) fn is_written(ring: &Ring, declaration: &Declaration, bound: &BoundPlan) -> bool {
    let Some(current) = declaration.find_persistent(ring.keys()[0]) else { return false };
    let (graph, plan) = (&declaration.graph, &bound.plan);
    bound.uses(graph).of(current).iter().any(|used| {
        let pass = &plan.passes[graph.pass_of_use(used.index()).index()];
        let was_skipped = pass.depends_on_optional & declaration.outcome.missing != 0;
        plan.uses[used.index()].effect != Effect::Read && !was_skipped
    })
}
