//! Labels, the engine's hook, timestamps and the audit, around the commands of a plan.

use ash::vk;

use super::labels::Labeller;
use super::pass::{Pass, PassEvent, PassHook};
use super::recorder::{Recorder, Target};
use super::timestamps::Timestamps;
use crate::audit::Script;
use crate::bound::Op;
use crate::config::Labels;

/// Those that are on for one execution.
#[derive(Clone, Copy)]
pub(crate) struct Observers<'o> {
    /// `Off` unless the device can show them.
    pub labels: Labels,
    hook: Option<&'o PassHook>,
    audit: Option<&'o Script>,
    /// There is one of these, or timestamps. Most frames then test one flag in place of four.
    any: bool,
}

impl<'o> Observers<'o> {
    pub fn new(
        labels: Labels,
        hook: Option<&'o PassHook>,
        audit: Option<&'o Script>,
        timestamps: &Timestamps,
    ) -> Self {
        let any = labels != Labels::Off || hook.is_some() || audit.is_some() || timestamps.is_on();
        Self { labels, hook, audit, any }
    }
}

/// Whether a timestamp may be written at some point.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Timing {
    Allowed,
    Forbidden,
}

impl Recorder<'_> {
    #[inline(always)]
    pub(super) fn begin_op(
        &self,
        target: Target<'_>,
        op: &Op,
        labeller: &mut Option<Labeller<'_>>,
    ) {
        if !self.observers.any {
            return;
        }
        if let Some(labeller) = labeller {
            labeller.explain(target.queue, *op);
        }
        if let Some(audit) = self.observers.audit {
            audit.record_before(self, target.cmd, *op);
        }
    }

    #[inline(always)]
    pub(super) fn end_op(&self, cmd: vk::CommandBuffer, op: &Op) {
        if let Some(audit) = self.observers.audit {
            audit.record_after(self, cmd, *op);
        }
    }

    /// The timestamp comes last, so that it measures neither the label nor the hook.
    #[inline(always)]
    pub(super) fn begin_pass(
        &self,
        pass: &Pass<'_>,
        labeller: &mut Option<Labeller<'_>>,
        timing: Timing,
    ) {
        if !self.observers.any {
            return;
        }
        if let Some(labeller) = labeller {
            labeller.begin_pass(pass.id);
        }
        if let Some(hook) = self.observers.hook {
            hook(PassEvent::Before, pass);
        }
        self.write_timestamp(pass, PassEvent::Before, timing);
    }

    #[inline(always)]
    pub(super) fn end_pass(
        &self,
        pass: &Pass<'_>,
        labeller: &mut Option<Labeller<'_>>,
        timing: Timing,
    ) {
        if !self.observers.any {
            return;
        }
        self.write_timestamp(pass, PassEvent::After, timing);
        if let Some(hook) = self.observers.hook {
            hook(PassEvent::After, pass);
        }
        if let Some(labeller) = labeller {
            labeller.end();
        }
    }

    #[inline]
    fn write_timestamp(&self, pass: &Pass<'_>, event: PassEvent, timing: Timing) {
        if timing == Timing::Allowed && self.scratch.timestamps.is_on() {
            self.scratch.timestamps.write(self.gpu, pass.cmd, pass.queue(), pass.id, event);
        }
    }
}
