//! Preparing audited frames, and reporting on them.

use super::Runtime;
use crate::allocator::MemorySource;
use crate::audit::{self, AuditReport, allow_copies};
use crate::declaration::{Binding, Declaration};
use crate::error::{Error, Result};
use crate::frame::Frame;

impl Runtime {
    /// Takes what [the audit](crate::Settings::audit) has found since the last call, in the frames
    /// that are known to be complete. It never waits for the GPU.
    ///
    /// # Errors
    /// If the runtime has been destroyed, or the device is lost.
    pub fn audit_report(&mut self) -> Result<AuditReport> {
        self.device.live()?;
        self.executions.catch_up()?;
        self.auditor.judge_up_to(self.executions.completed.all, &mut self.resources.objects)?;
        Ok(self.auditor.take_report())
    }

    /// Completes the frame and selects its plan, with the options and the usage that the audit
    /// needs. The settings and the frame's own descriptions stay as they are.
    #[cold]
    pub(super) fn select_audited_plan<C, E: From<Error>>(
        &mut self,
        frame: &mut Frame<'_, C, E>,
    ) -> Result<()> {
        self.allow_copies_of_new_persistents(&frame.declaration)?;
        frame.declaration.graph.forget_plan();
        self.complete(frame)?;

        let graph = frame.declaration.graph.edit();
        let (declared, options) = (graph.resources().to_vec(), self.settings.options);
        for id in graph.resource_ids() {
            if !graph.resource(id).pre_exists() {
                allow_copies(&self.device.gpu, graph.resource_mut(id));
            }
        }
        self.settings.options = audit::options(options);
        let selected = self.select_plan(&mut frame.declaration);
        self.settings.options = options;
        let graph = frame.declaration.graph.edit();
        for (id, resource) in graph.resource_ids().zip(declared) {
            *graph.resource_mut(id) = resource;
        }
        selected?;
        // The plan's objects have more usage than the graph asks for, which does it no harm.
        frame.declaration.graph.set_plan(self.plans.cache.current());
        Ok(())
    }

    fn allow_copies_of_new_persistents(&mut self, declaration: &Declaration) -> Result<()> {
        let gpu = self.device.live()?.clone();
        for (_, binding) in &declaration.bindings {
            if let Binding::Persistent(key) = *binding {
                let entry = self.resources.persistents.get_mut(key)?;
                // The members of a history that lends must stay alike.
                if entry.object.is_none() && entry.incoming.is_none() && !entry.is_lender {
                    allow_copies(&gpu, &mut entry.desc.resource);
                }
            }
        }
        Ok(())
    }

    /// Judges the earlier frames, and readies the audit of the one that has just been prepared, if
    /// that is still wanted.
    #[cold]
    pub(super) fn advance_audit(
        &mut self,
        declaration: &Declaration,
        source: &mut dyn MemorySource,
    ) -> Result<()> {
        self.auditor.drop_unrecorded(&mut self.resources.objects);
        // The audit's copies come later than the last uses that the next frame would wait for, so
        // each graph waits as if it began a display frame.
        let apart = self.executions.frontier.display.followed_by(None);
        self.executions.throttle(apart, 1)?;
        self.auditor.judge_up_to(self.executions.completed.all, &mut self.resources.objects)?;
        self.resources.objects.collect(source, self.executions.completed);
        if !self.settings.audit {
            return Ok(());
        }
        let current = self.plans.cache.current_mut();
        current.scopes.load_discarded();
        self.auditor.begin(
            declaration,
            current,
            &mut self.resources.objects,
            &mut self.plans.planner,
            source,
        )
    }
}
