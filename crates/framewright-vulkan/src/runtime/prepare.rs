//! From a declaration to a plan with an object for every resource.

use super::identities::Identities;
use super::{Prepared, Runtime};
use crate::allocator::{AsMemorySource, MemorySource};
use crate::config::Labels;
use crate::declaration::Declaration;
use crate::error::{Error, Result};
use crate::execute::DisplayFrame;
use crate::frame::Frame;
use crate::ticket::Serial;

impl Runtime {
    /// Finds or compiles the frame's plan, and gives each resource its object and views. If
    /// [`frames_in_flight`](crate::Settings::frames_in_flight) frames are on the GPU, it first
    /// waits for the oldest.
    ///
    /// # Errors
    /// If the frame is misdeclared, the heap is over its budget, or a Vulkan call fails.
    pub fn prepare<'p, 'a, C, E: From<Error>, Via>(
        &'p mut self,
        frame: &'p mut Frame<'a, C, E>,
        allocator: &mut (impl AsMemorySource<Via> + ?Sized),
    ) -> Result<Prepared<'p, 'a, C, E>> {
        let _span = tracing::debug_span!("framewright::prepare").entered();
        let source = self.source(allocator)?;
        self.resources.objects.tick = self.resources.objects.tick.plus(1);
        self.apply_resets(&mut frame.declaration);
        if let Err(error) = self.plan(frame) {
            self.tidy_after_mistake(source);
            return Err(error);
        }
        self.ready(&mut frame.declaration, source)?;
        if self.settings.audit || self.auditor.is_busy() {
            self.advance_audit(&frame.declaration, source)?;
        }
        Ok(Prepared::new(self, frame))
    }

    /// The display frame that a graph is part of, if it is the next to be recorded.
    #[inline]
    pub(super) fn display_frame_of(&self, declaration: &Declaration) -> DisplayFrame {
        self.executions.frontier.display.followed_by(declaration.display_frame)
    }

    /// All that can find a mistake in the declaration without waiting or allocating memory.
    #[inline]
    fn plan<C, E: From<Error>>(&mut self, frame: &mut Frame<'_, C, E>) -> Result<()> {
        if self.settings.audit {
            self.select_audited_plan(frame)?;
        } else {
            self.complete(frame)?;
            self.select_plan(&mut frame.declaration)?;
        }
        self.check_streamed(&frame.declaration)
    }

    /// A plan does not know which cells of a streamed resource have contents, so each execution is
    /// checked.
    fn check_streamed(&mut self, declaration: &Declaration) -> Result<()> {
        let (graph, current) = (&declaration.graph, self.plans.cache.current_mut());
        let mut finding_nothing = std::mem::take(&mut current.finding_nothing);
        finding_nothing.clear();
        for &(id, key) in &declaration.streamed {
            let (tracked, uses) =
                (&mut self.resources.persistents.get_mut(key)?.tracked, current.uses(graph).of(id));
            tracked.check((graph, &current.plan), uses, &mut finding_nothing)?;
        }
        finding_nothing.sort_unstable();
        current.finding_nothing = finding_nothing;
        Ok(())
    }

    /// Memory ages and is freed even while frames fail to compile. Nothing is waited for.
    #[cold]
    fn tidy_after_mistake(&mut self, source: &mut dyn MemorySource) {
        if self.device.destroyed {
            return;
        }
        // The mistake is the error to report, and the next frame runs into this one again.
        let _ = self.executions.poll();
        self.evict_if_due();
        self.resources.objects.collect(source, self.executions.completed);
    }

    fn ready(
        &mut self,
        declaration: &mut Declaration,
        source: &mut dyn MemorySource,
    ) -> Result<()> {
        self.streams.send_rest()?;
        self.executions.send_committed()?;
        let display = self.display_frame_of(declaration);
        self.executions.throttle(display, self.settings.frames_in_flight)?;
        self.evict_if_due();
        self.resources.start_frame(source, self.executions.completed, self.first_open_serial());

        self.bind_transients(&declaration.graph, source)?;
        let lends = !self.plans.cache.current().plan.slots.is_empty();
        if lends {
            self.mark_lenders(declaration)?;
        }
        self.bind_existing(declaration, source)?;
        if lends {
            self.bind_slots(declaration, source)?;
        }
        self.note_ages(declaration);
        self.bind_exports(declaration, source)?;
        if self.labels() != Labels::Off {
            self.name_objects(declaration);
        }
        Ok(())
    }

    /// That of the first recording that may yet be abandoned, or else that of the next.
    #[inline]
    fn first_open_serial(&self) -> Serial {
        let first = self.executions.active.get(self.executions.first_open());
        first.map_or(self.resources.objects.now, |execution| execution.serial)
    }

    #[inline]
    fn evict_if_due(&mut self) {
        if self.resources.objects.tick >= self.next_eviction {
            self.evict_idle();
        }
    }

    #[cold]
    fn evict_idle(&mut self) {
        let (now, idle) = (self.resources.objects.tick, self.settings.idle_frames.max(1));
        self.next_eviction = now.plus(idle.div_ceil(4).min(64));
        // Each graph takes a tick, and what each display frame uses must not look idle.
        let graphs = self.executions.frontier.display.most_graphs();
        let cutoff = now.minus(idle.saturating_mul(graphs.into()));
        // The plans go first, since those that stay keep their objects in the heap.
        self.plans.evict_before(cutoff, &mut self.resources.objects);
        self.streams.evict_before(&mut self.resources.objects, cutoff);
        self.resources.evict_before(cutoff, self.first_open_serial());
        self.executions.evict_before(cutoff);
        self.reuse.evict_before(&self.device.gpu, cutoff, self.serials());
        if self.recycler.evict_before(cutoff, now) {
            self.plans.identities = Identities::default();
        }
    }
}
