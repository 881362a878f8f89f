//! Finding a frame's plan in the cache, or compiling it here or on another thread.

use std::sync::Arc;

use framewright_core::Queues;

use super::Runtime;
use super::identities::Identities;
use crate::bound::{PlanCache, PlanId};
use crate::declaration::Declaration;
use crate::error::{Error, Result};
use crate::frame::Frame;
use crate::gpu::Gpu;
use crate::idle::Tick;
use crate::memory::Objects;
use crate::planner::{CompiledPlan, PlanRequest, Planner, TimeKeeper};
use crate::ticket::Serial;

/// What the runtime remembers of earlier frames' declarations. None of it is needed for a right
/// result.
pub(super) struct Plans {
    pub planner: Planner,
    pub cache: PlanCache,
    /// The plan after whose resources the transients are named.
    pub named_for: Option<PlanId>,
    pub identities: Identities,
    time_keeper: TimeKeeper,
    /// The last execution whose timings it has had.
    last_timed: Option<Serial>,
}

impl Plans {
    pub fn new(gpu: &Arc<Gpu>) -> Self {
        Self {
            planner: Planner::new(gpu.clone()),
            cache: PlanCache::default(),
            named_for: None,
            identities: Identities::default(),
            time_keeper: TimeKeeper::default(),
            last_timed: None,
        }
    }

    /// Drops the plans not used since `cutoff`, and marks the others' objects as wanted.
    pub fn evict_before(&mut self, cutoff: Tick, objects: &mut Objects) {
        self.cache.evict_before(cutoff, objects);
        self.planner.trim();
    }
}

impl Runtime {
    /// Makes the frame's plan the current one, and gives it the frame's clear values and areas.
    pub(super) fn select_plan(&mut self, declaration: &mut Declaration) -> Result<()> {
        if self.settings.options.queues == Queues::Automatic
            && self.executions.timings.serial != self.plans.last_timed
        {
            self.learn_pass_times();
        }
        let (graph, options, cache) =
            (&declaration.graph, &self.settings.options, &mut self.plans.cache);
        // A mistake that is no part of the structure is reported even if the plan is known.
        graph.structure()?;
        if let Some(index) = graph.plan_id().and_then(|id| cache.find_by_id(id, options)) {
            cache.select(index);
            self.instruments.counters.cache_hits += 1;
        } else {
            self.find_or_compile(declaration)?;
            declaration.graph.set_plan(self.plans.cache.current());
        }
        let current = self.plans.cache.current_mut();
        debug_assert_eq!(current.plan.passes.len(), declaration.graph.passes().len());
        current.last_used = self.resources.objects.tick;
        if std::mem::take(&mut current.is_new) {
            self.instruments.count_cold(declaration.pipelines(current));
        }
        current.scopes.set_values(
            &declaration.graph,
            &current.plan,
            self.device.gpu.limits.render_area,
        )
    }

    /// Drops the plans that chose their queues by times that no longer hold.
    #[cold]
    fn learn_pass_times(&mut self) {
        let Plans { planner, cache, time_keeper, last_timed, .. } = &mut self.plans;
        *last_timed = self.executions.timings.serial;
        if let Some(times) = time_keeper.note(&self.executions.timings.passes) {
            planner.pass_times = Some(Arc::new(times));
            cache.drop_if(|plan| plan.forecast.is_some(), &mut self.resources.objects);
        }
    }

    #[inline]
    fn find_or_compile(&mut self, Declaration { graph, .. }: &Declaration) -> Result<()> {
        let (options, capacity) = (&self.settings.options, self.settings.cached_plans);
        let (cache, objects) = (&mut self.plans.cache, &mut self.resources.objects);
        let counters = &mut self.instruments.counters;
        if capacity > 0 {
            if let Some(index) = cache.find(graph.structure()?, options) {
                cache.select(index);
                counters.cache_hits += 1;
                return Ok(());
            }
            if let Some(movable) = cache.find_movable(graph, options) {
                cache.insert_moved(graph, movable, capacity, objects);
                counters.cache_hits += 1;
                return Ok(());
            }
        }
        cache.insert(graph, self.plans.planner.compile(graph, options)?, capacity, objects);
        counters.cache_misses += 1;
        Ok(())
    }

    /// Packs a frame up for compiling on another thread, unless its plan is cached already.
    ///
    /// # Errors
    /// If it names a resource that is gone.
    pub fn request_plan<C, E: From<Error>>(
        &mut self,
        frame: &mut Frame<'_, C, E>,
    ) -> Result<Option<PlanRequest>> {
        self.complete(frame)?;
        let (graph, options) = (frame.graph(), self.settings.options);
        let missing = self.plans.cache.find(graph.structure()?, &options).is_none()
            && self.plans.cache.find_movable(graph, &options).is_none();
        Ok(missing.then(|| PlanRequest {
            graph: graph.clone(),
            options,
            planner: self.plans.planner.clone(),
            _loan: self.device.loan.clone(),
        }))
    }

    /// Puts a plan that was compiled elsewhere into the cache.
    ///
    /// # Errors
    /// If another runtime requested it.
    pub fn adopt_plan(&mut self, compiled: CompiledPlan) -> Result<()> {
        if !Arc::ptr_eq(&compiled.gpu, &self.device.gpu) {
            return Err(Error::Misuse("the plan was requested from another runtime"));
        }
        self.plans.cache.insert(
            &compiled.graph,
            compiled.plan,
            self.settings.cached_plans,
            &mut self.resources.objects,
        );
        Ok(())
    }
}
