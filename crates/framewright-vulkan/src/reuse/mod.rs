//! Keeping the commands of passes that do not change, so that later frames need not record them.
//!
//! Within one plan, each command depends on a few *inputs*: the keys, data and values of its
//! passes, the objects of its resources, and the surroundings. An input is *steady* while it keeps
//! to a few values that it has had before. A *run* is a stretch of commands whose inputs are all
//! steady, and it has a *version*, a secondary command buffer, for each combination of their values
//! that has come up. The frame's own command buffer executes those, and holds all other commands.
//!
//! They are secondaries because on NVIDIA each further primary costs three times as much GPU time.
//!
//! - A version is executed only if each of its inputs has the value with which it was recorded.
//!   Values are compared in full.
//! - A version is in at most one execution that is not complete.
//! - The runs of a plan do not overlap, and each has a bounded number of versions.

mod inputs;
mod pools;
mod runs;
mod trend;

use inputs::Inputs;
pub(crate) use inputs::{Present, Surroundings};
use pools::Pools;
pub(crate) use pools::Serials;
use runs::Runs;

use crate::bound::{PlanCache, PlanId};
use crate::error::Result;
use crate::gpu::Gpu;
use crate::idle::Tick;
use crate::record::Scratch;

/// What is kept for one cached plan.
struct KeptPlan {
    id: PlanId,
    last_wanted: Tick,
    /// By batch, once it has been looked at.
    batches: Vec<Option<Runs>>,
}

#[derive(Default)]
pub(crate) struct Reuse {
    plans: Vec<KeptPlan>,
    pools: Pools,
    /// Some versions belong to a recording that has not reached its end.
    has_unfinished: bool,
    pub passes_reused: u64,
}

/// What choosing the runs of one execution works with.
pub(crate) struct Reuser<'r> {
    gpu: &'r Gpu,
    pools: &'r mut Pools,
    has_unfinished: &'r mut bool,
    serials: Serials,
    tick: Tick,
    threshold: u32,
    passes_reused: u64,
}

/// Chooses the runs of one execution, batch by batch.
pub(crate) struct Chooser<'c> {
    reuser: Reuser<'c>,
    batches: &'c mut [Option<Runs>],
    total_reused: &'c mut u64,
}

impl Reuse {
    pub fn command_buffers(&self) -> usize {
        self.pools.buffers()
    }

    pub fn created(&self) -> u64 {
        self.pools.created
    }

    /// Frees what has been given up. No recording may be under way.
    #[inline]
    pub fn tidy(&mut self, gpu: &Gpu, serials: Serials) {
        if std::mem::take(&mut self.has_unfinished) {
            self.evict_versions_before(Tick::default());
        }
        self.pools.collect(gpu, serials);
    }

    /// Starts an execution of the cache's current plan, right after [`Reuse::tidy`].
    pub fn begin<'c>(
        &'c mut self,
        gpu: &'c Gpu,
        cache: &PlanCache,
        (serials, tick): (Serials, Tick),
        threshold: u32,
    ) -> Chooser<'c> {
        let current = cache.current();
        let place = self.plans.iter().position(|plan| plan.id == current.id);
        let place = place.unwrap_or_else(|| {
            self.retire_plans(|plan| !cache.contains(plan.id));
            let batches = current.plan.batches.iter().map(|_| None).collect();
            self.plans.push(KeptPlan { id: current.id, last_wanted: tick, batches });
            self.plans.len() - 1
        });
        let Self { plans, pools, has_unfinished, passes_reused } = self;
        plans[place].last_wanted = tick;
        Chooser {
            reuser: Reuser {
                gpu,
                pools,
                has_unfinished,
                serials,
                tick,
                threshold,
                passes_reused: 0,
            },
            batches: &mut plans[place].batches,
            total_reused: passes_reused,
        }
    }

    fn retire_plans(&mut self, goes: impl Fn(&KeptPlan) -> bool) {
        for plan in self.plans.extract_if(.., |plan| goes(plan)) {
            for runs in plan.batches.into_iter().flatten() {
                runs.retire(&mut self.pools);
            }
        }
    }

    fn evict_versions_before(&mut self, cutoff: Tick) {
        for runs in self.plans.iter_mut().flat_map(|plan| &mut plan.batches).flatten() {
            runs.evict_before(cutoff, &mut self.pools);
        }
    }

    /// Gives up what no frame has wanted since `cutoff`.
    pub fn evict_before(&mut self, gpu: &Gpu, cutoff: Tick, serials: Serials) {
        self.retire_plans(|plan| plan.last_wanted < cutoff);
        self.evict_versions_before(cutoff);
        self.pools.collect(gpu, serials);
        self.pools.trim(gpu);
    }

    /// The queues must be idle, or the device lost.
    pub fn destroy(&mut self, gpu: &Gpu) {
        self.pools.destroy(gpu);
        self.plans.clear();
    }
}

impl Chooser<'_> {
    /// Adds the replays of the next batch, whose segments are cut and whose objects are all bound.
    pub fn choose(
        &mut self,
        batch: usize,
        present: &Present<'_>,
        scratch: &mut Scratch,
    ) -> Result<()> {
        let segments = &scratch.segments[scratch.segments_of(batch)];
        // Without a swapchain's image, passes are skipped and barriers rewritten.
        if segments.is_empty() || present.declaration.outcome.missing != 0 {
            return Ok(());
        }
        let commands = &present.bound.plan.batches[batch].commands;
        let replays = &mut scratch.replays;
        let earlier = replays.len();
        self.batches[batch]
            .get_or_insert_with(|| Runs::new(Inputs::new(present, commands.clone())))
            .choose(&mut self.reuser, present, segments, replays)?;
        // Batches on different queues do not come in the order of their commands.
        let place = replays[..earlier].partition_point(|it| it.commands.start < commands.start);
        replays[place..].rotate_left(earlier - place);
        Ok(())
    }

    /// Says that the execution has been recorded to its end.
    pub fn finish(self) {
        *self.total_reused += self.reuser.passes_reused;
        if std::mem::take(self.reuser.has_unfinished) {
            for runs in self.batches.iter_mut().flatten() {
                runs.confirm();
            }
        }
    }
}
