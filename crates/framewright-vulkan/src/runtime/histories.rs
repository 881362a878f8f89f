//! Resetting persistent resources, and how old the members of histories are.

use framewright_core::Effect;

use super::Runtime;
use crate::bound::BoundPlan;
use crate::declaration::Declaration;
use crate::history::Ring;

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
            let last_write = members.filter_map(|member| member.written_in).max();
            if last_write.is_some_and(|written_in| now - written_in > ring.max_age) {
                for &key in ring.keys() {
                    self.resources.persistents.reset(key);
                }
            }
        }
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
                let is_kept = !member.is_reset && member.incoming.is_none();
                let written_in = member.written_in.filter(|_| is_kept);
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
