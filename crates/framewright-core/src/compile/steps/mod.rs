//! Groups the live passes into steps, and finds which step must precede which.
//!
//! **Problem.** Barriers lie between steps, not between passes: raster passes that share a
//! rendering scope are one step. Scheduling needs each step's queue, and the freedom that it has to
//! move.
//!
//! **Method.** `queues` picks each pass's queue. `explicit` puts the live passes in declared order,
//! changed as far as explicit orders demand. `skipping` finds those that depend on a swapchain
//! image. `merge` groups neighbours into steps. `touches` sums up what each step does to each run
//! of cells, and `links` turns that into dependencies. Where queues are chosen automatically,
//! `detours` then moves the steps that gain from it.
//!
//! **Invariants.** Every live pass is in exactly one step. Only raster passes share a step, on the
//! graphics queue. No two touches of one step overlap, and those of one resource are neighbours.
//! Every link points forwards, and the links are sorted by their later step.

mod detours;
mod expected;
mod explicit;
mod idling;
mod links;
mod merge;
mod queues;
mod sequence;
mod skipping;
mod strands;
mod touches;

pub(super) use expected::Expected;
pub(super) use links::Link;
pub(super) use merge::Merging;
pub(super) use sequence::{Lifetime, Sequence, Step, topological_order};
pub(super) use skipping::Skipping;
pub(super) use touches::{Action, Earlier, Touch};

use explicit::ExplicitOrders;
use links::Found;
use queues::QueueChoice;
use touches::Toucher;

use super::Input;
use super::cull::Live;
use super::resolve::Uses;
use crate::plan::{Edge, Forecast};
use crate::{GraphError, PassId, PassKind, Queue};

pub(super) struct Steps<'a> {
    /// The steps in the order of `passes`.
    pub sequence: Sequence<'a>,
    /// The live passes in declared order, changed as little as explicit orders allow.
    pub passes: &'a [PassId],
    /// By pass.
    pub queues: &'a [QueueChoice],
    pub forecast: Option<Forecast>,
    pub merging: Merging<'a>,
    pub skipping: Skipping<'a>,
    /// By resource: two queues may read it at once.
    pub is_read_at_once: &'a [bool],
    explicit: ExplicitOrders,
}

/// `expected` is given if queues are chosen automatically.
pub(super) fn form_steps<'a>(
    input: Input<'a>,
    uses: &Uses<'_>,
    live: &Live,
    expected: Option<Expected>,
) -> Result<Steps<'a>, GraphError> {
    let queues = queues::choose(input, uses);
    let explicit = ExplicitOrders::between_live_passes(input.graph, live)?;
    let passes = explicit.sort_passes(input, uses, live, queues)?;
    let skipping = skipping::trace(input, uses, live, passes);
    let (steps, merging) = merge::merge(input, uses, passes, queues, &explicit, &skipping);
    let toucher = Toucher { input, uses, merging: &merging, skipping: &skipping };
    let lifetimes = toucher.gather(steps);

    let Found { links, mut is_read_at_once } = links::find(input, uses, steps, &explicit);
    let mut sequence = Sequence { steps, links, lifetimes };
    let forecast =
        expected.map(|expected| detours::take(input, uses, &mut sequence, queues, expected));
    if forecast.is_some() && sequence.has_async_steps() {
        // Steps that have moved may take turns with resources that they only read.
        Found { links: sequence.links, is_read_at_once } =
            links::find(input, uses, sequence.steps, &explicit);
    }
    let steps =
        Steps { sequence, passes, queues, forecast, merging, skipping, is_read_at_once, explicit };
    if cfg!(debug_assertions) {
        steps.check_invariants(input, live);
    }
    Ok(steps)
}

impl Steps<'_> {
    /// The links that there would be if each pass were a step of its own.
    pub fn edges_between_passes(&self, input: Input<'_>, uses: &Uses<'_>) -> Vec<Edge> {
        let mut steps = Vec::new();
        for step in self.sequence.steps {
            steps.extend(step.poisons.map(Step::poisoning));
            steps.extend(step.passes.chunks(1).map(|pass| Step::of(pass, step.queue)));
        }
        let toucher = Toucher { input, uses, merging: &self.merging, skipping: &self.skipping };
        toucher.gather(&mut steps);
        let links = links::find(input, uses, &steps, &self.explicit).links;
        let edge = |&Link { from, to, hazard, resource }| {
            let (from, to) = (*steps[from].passes.first()?, *steps[to].passes.first()?);
            Some(Edge { from, to, hazard, resource })
        };
        links.iter().filter_map(edge).collect()
    }

    fn check_invariants(&self, input: Input<'_>, live: &Live) {
        let graph = input.graph;
        let mut steps_of_pass = vec![0; graph.passes().len()];
        for step in self.sequence.steps {
            for &pass in step.passes {
                steps_of_pass[pass] += 1;
                let draws = graph.passes()[pass].kind == PassKind::Raster;
                assert!(draws || step.passes.len() == 1, "a pass that does not draw is merged");
                assert!(!draws || step.queue == Queue::Graphics, "a pass draws on an async queue");
                assert_eq!(self.queues[pass].queue, step.queue);
            }
            let touches = step.touches.iter();
            let mut touched: Vec<_> = touches.map(|touch| (touch.resource, touch.cells)).collect();
            let neighbours = touched.chunk_by(|a, b| a.0 == b.0).count();
            touched.sort_unstable();
            let resources = touched.chunk_by(|a, b| a.0 == b.0).count();
            assert_eq!(neighbours, resources, "the touches of one resource lie apart");
            let are_apart = |pair: &[(_, super::cells::CellRun)]| {
                pair[0].0 != pair[1].0 || !pair[0].1.meets(pair[1].1)
            };
            assert!(touched.windows(2).all(are_apart), "two touches of one step overlap");
        }
        let is_right = |pass| steps_of_pass[pass] == u32::from(live.has(pass));
        assert!(graph.pass_ids().all(is_right), "a live pass is not in just one step");
        self.sequence.check_invariants();
    }
}
