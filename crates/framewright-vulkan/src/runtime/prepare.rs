//! From a declaration to a plan with an object for every resource.

use super::{Prepared, Runtime};
use crate::allocator::{AsMemorySource, MemorySource};
use crate::config::Labels;
use crate::declaration::Declaration;
use crate::error::{Error, Result};
use crate::execute::DisplayFrame;
use crate::frame::Frame;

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
        self.objects.tick = self.objects.tick.plus(1);
        self.apply_resets(&mut frame.declaration);
        if let Err(error) =
            self.complete(frame).and_then(|()| self.select_plan(&mut frame.declaration))
        {
            self.tidy_after_mistake(source);
            return Err(error);
        }
        self.ready(&mut frame.declaration, source)?;
        Ok(Prepared::new(self, frame))
    }

    /// The display frame that a graph is part of, if it is the next to be recorded.
    #[inline]
    pub(super) fn display_frame_of(&self, declaration: &Declaration) -> DisplayFrame {
        self.executions.frontier.display.followed_by(declaration.display_frame)
    }

    /// Memory ages and is freed even while frames fail to compile. Nothing is waited for.
    #[cold]
    fn tidy_after_mistake(&mut self, source: &mut dyn MemorySource) {
        if self.destroyed {
            return;
        }
        // The mistake is the error to report, and the next frame runs into this one again.
        let _ = self.executions.poll(&mut self.swapchains);
        self.evict_if_due();
        self.objects.collect(source, self.executions.completed);
    }

    fn ready(
        &mut self,
        declaration: &mut Declaration,
        source: &mut dyn MemorySource,
    ) -> Result<()> {
        self.executions.send_committed(&mut self.swapchains)?;
        let display = self.display_frame_of(declaration);
        self.executions.throttle(display, self.settings.frames_in_flight, &mut self.swapchains)?;
        self.evict_if_due();
        self.persistents.release_unclaimed(&mut self.objects, &mut self.spares);
        self.spares.start_frame(&mut self.objects);
        self.objects.collect(source, self.executions.completed);

        self.bind_transients(&declaration.graph, source)?;
        self.bind_existing(declaration, source)?;
        self.note_ages(declaration);
        self.bind_exports(declaration, source)?;
        if self.labels() != Labels::Off {
            self.name_objects(declaration);
        }
        Ok(())
    }

    /// Makes the frame's plan the current one.
    fn select_plan(&mut self, declaration: &mut Declaration) -> Result<()> {
        let (graph, options, capacity) =
            (&declaration.graph, &self.settings.options, self.settings.cached_plans);
        let structure = graph.structure()?;
        let known = declaration.planned.and_then(|id| self.plans.find_by_id(id, options));
        if let Some(index) =
            known.or_else(|| self.plans.find(structure, options).filter(|_| capacity > 0))
        {
            self.plans.select(index);
            self.counters.cache_hits += 1;
        } else if let Some(movable) =
            self.plans.find_movable(graph, options).filter(|_| capacity > 0)
        {
            self.plans.insert_moved(graph, movable, capacity, &mut self.objects);
            self.counters.cache_hits += 1;
        } else {
            self.plans.insert(
                graph,
                self.planner.compile(graph, options)?,
                capacity,
                &mut self.objects,
            );
            self.counters.cache_misses += 1;
        }
        let current = self.plans.current_mut();
        current.last_used = self.objects.tick;
        if std::mem::take(&mut current.is_new) {
            let cold =
                declaration.pipelines(current).filter(|request| !self.warm.contains(request));
            self.counters.pipelines_not_warmed += cold.count() as u64;
        }
        if known.is_none() {
            (declaration.planned, declaration.outcome.plan) =
                (Some(current.id), Some(current.plan.clone()));
        }
        current.scopes.set_values(
            &declaration.graph,
            &current.plan,
            self.gpu.limits.render_area,
        )?;
        self.check_streamed(declaration)
    }

    #[inline]
    fn evict_if_due(&mut self) {
        if self.objects.tick >= self.next_eviction {
            self.evict_idle();
        }
    }

    #[cold]
    fn evict_idle(&mut self) {
        let (now, idle) = (self.objects.tick, self.settings.idle_frames.max(1));
        self.next_eviction = now.plus(idle.div_ceil(4).min(64));
        // Each graph takes a tick, and what each display frame uses must not look idle.
        let graphs = self.executions.frontier.display.most_graphs();
        let cutoff = now.minus(idle.saturating_mul(graphs.into()));
        // The plans go first, since those that stay keep their objects in the heap.
        self.plans.evict_before(cutoff, &mut self.objects);
        self.heap.evict_before(&mut self.objects, cutoff);
        self.spares.evict_before(&mut self.objects, cutoff);
        self.objects.evict_before(cutoff);
        self.executions.evict_before(cutoff);
        self.persistents.trim();
        self.planner.trim();
        if self.recycler.evict_before(cutoff, now) {
            self.identities = Default::default();
        }
    }
}
