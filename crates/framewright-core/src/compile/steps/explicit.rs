//! The orders that were declared between passes.

use super::queues::QueueChoice;
use super::touches::Toucher;
use super::{Link, Merging, Skipping, Step, links, topological_order};
use crate::compile::Input;
use crate::compile::cull::Live;
use crate::compile::resolve::{Uses, at_most};
use crate::plan::StepId;
use crate::{Graph, GraphError, PassId, Problem, limits};

pub(super) struct ExplicitOrders {
    /// Each earlier pass with its later one, sorted by the later.
    pairs: Vec<[PassId; 2]>,
}

impl ExplicitOrders {
    /// The orders between live passes, with those that lead through culled ones.
    pub fn between_live_passes(graph: &Graph, live: &Live) -> Result<Self, GraphError> {
        let mut declared = Self { pairs: graph.structure.orders.clone() };
        if declared.is_empty() {
            return Ok(declared);
        }
        declared.pairs.sort_by_key(|&[_, then]| then);
        let mut later_passes: Vec<_> = declared.pairs.iter().map(|&[_, then]| then).collect();
        later_passes.dedup();

        // By pass: the last live pass whose search has reached it.
        let mut reached_from = vec![None; graph.passes().len()];
        let mut pairs = Vec::new();
        let mut followed = 0;
        for then in later_passes.into_iter().filter(|&then| live.has(then)) {
            let mut pending = vec![then];
            while let Some(pass) = pending.pop() {
                for first in declared.directly_before(pass) {
                    followed += 1;
                    if reached_from[first].replace(then) == Some(then) {
                        continue;
                    }
                    if live.has(first) { pairs.push([first, then]) } else { pending.push(first) }
                }
            }
            let what = "explicit orders, with those through culled passes";
            at_most(what, followed, limits::ORDERS as u64)
                .map_err(|problem| graph.error(Some(then), None, None, problem))?;
        }
        Ok(Self { pairs })
    }

    pub fn is_empty(&self) -> bool {
        self.pairs.is_empty()
    }

    /// Whether all orders point forwards, where `position` gives each pass's place.
    pub fn agree_with<P: Ord>(&self, position: impl Fn(PassId) -> P) -> bool {
        self.pairs.iter().all(|&[first, then]| position(first) <= position(then))
    }

    #[inline]
    pub fn directly_before(&self, pass: PassId) -> impl Iterator<Item = PassId> {
        let from_pass = &self.pairs[self.pairs.partition_point(|&[_, then]| then < pass)..];
        from_pass.iter().take_while(move |&&[_, then]| then == pass).map(|&[first, _]| first)
    }

    /// The live passes in declared order, changed as little as these orders allow.
    pub fn sort_passes<'a>(
        &self,
        input: Input<'a>,
        uses: &Uses<'_>,
        live: &Live,
        queues: &[QueueChoice],
    ) -> Result<&'a [PassId], GraphError> {
        let graph = input.graph;
        let mut passes = input.scratch.list(graph.passes().len());
        for pass in graph.pass_ids().filter(|&pass| live.has(pass)) {
            passes.push(pass);
        }
        let passes = passes.into_bump_slice();
        if self.pairs.iter().all(|[first, then]| first < then) {
            return Ok(passes);
        }
        // A pass may move only as far as its resources allow, so link each as a step of its own.
        let mut steps: Vec<_> =
            passes.chunks(1).map(|pass| Step::of(pass, queues[pass[0]].queue)).collect();
        let toucher =
            Toucher { input, uses, merging: &Merging::default(), skipping: &Skipping::default() };
        toucher.gather(&mut steps);
        let links = links::find(input, uses, &steps, self).links;
        let sorted = topological_order(steps.len(), links, |step| step.0.into());
        if sorted.len() == steps.len() {
            return Ok(input.scratch.map(&sorted, |&step| passes[step]));
        }
        let cycle = find_cycle(steps.len(), links, &sorted);
        let names = cycle.iter().map(|&step| graph.pass_name(passes[step]).to_owned()).collect();
        Err(graph.error(Some(passes[cycle[0]]), None, None, Problem::Cycle { passes: names }))
    }
}

/// A cycle among the steps that could not be sorted, from its earliest step on.
fn find_cycle(steps: usize, links: &[Link], sorted: &[StepId]) -> Vec<StepId> {
    let mut is_stuck = vec![true; steps];
    for &step in sorted {
        is_stuck[step] = false;
    }
    let mut predecessors = vec![StepId(0); steps];
    for link in links.iter().filter(|link| is_stuck[link.from]) {
        predecessors[link.to] = link.from;
    }
    // Every stuck step has a stuck predecessor, so walking back long enough ends up in a cycle.
    let mut start = StepId::all().find(|&step| is_stuck[step]).expect("some step was not sorted");
    for _ in 0..steps {
        start = predecessors[start];
    }
    let mut cycle = vec![start];
    let mut step = predecessors[start];
    while step != start {
        cycle.push(step);
        step = predecessors[step];
    }
    cycle.reverse();
    let earliest = (0..cycle.len()).min_by_key(|&position| cycle[position]).unwrap_or(0);
    cycle.rotate_left(earliest);
    cycle
}
