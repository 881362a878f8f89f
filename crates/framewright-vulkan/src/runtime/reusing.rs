//! Deciding whether a frame may use [kept commands](crate::reuse).

use super::Runtime;
use crate::declaration::Declaration;
use crate::reuse::Serials;

impl Runtime {
    #[inline]
    pub(super) fn serials(&self) -> Serials {
        Serials { next: self.resources.objects.now, completed: self.executions.completed.all }
    }

    /// The least work in a run, if the frame that has just been prepared may have any runs.
    #[inline]
    pub(super) fn reuse_threshold(&mut self, declaration: &Declaration) -> Option<u32> {
        let threshold = self.settings.reuse_threshold?;
        // Both are told of every pass as it is recorded.
        let is_watched = self.instruments.hook.is_some() || self.settings.audit;
        if is_watched || declaration.pass_data.total_work() < threshold.max(1).into() {
            return None;
        }
        // Frames that never have the same plan twice pay nothing.
        let has_run = std::mem::replace(&mut self.plans.cache.current_mut().has_run, true);
        has_run.then_some(threshold)
    }
}
