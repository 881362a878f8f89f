//! Puts the steps in their final order, and has them placed.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::smallvec;

use super::cells::Grids;
use super::order::{self, Link, Order};
use super::place::Stretch;
use super::touches::{self, Touches};
use super::{lifetimes, overlap, place};
use crate::plan::{Plan, Step};
use crate::{Budget, Graph, GraphError, PassId, Problem, ResourceId, Schedule};

/// How many caps on live bytes an overlapped schedule tries before it keeps the declared order.
const ATTEMPTS: u32 = 4;

/// The live passes in declared order, changed as little as explicit orders allow.
pub(super) fn honour_explicit_orders(
    graph: &Graph,
    plan: &mut Plan,
    grids: &Grids,
    explicit: &[[PassId; 2]],
) -> Result<Vec<PassId>, GraphError> {
    let mut live = Vec::with_capacity(plan.passes.len());
    live.extend(plan.live());
    if explicit.iter().all(|[first, then]| first < then) {
        return Ok(live);
    }
    let alone = |&pass: &PassId| Step {
        passes: smallvec![pass],
        queue: plan.passes[pass.index()].queue,
        ..Step::default()
    };
    plan.steps = live.iter().map(alone).collect();
    let links =
        order::find(graph, plan, grids, &touches::gather(graph, plan, grids), explicit).links;
    plan.steps.clear();

    let sorted = topological(live.len(), &links, u64::from);
    if sorted.len() == live.len() {
        return Ok(sorted.iter().map(|&step| live[step as usize]).collect());
    }
    let passes: Vec<_> =
        find_cycle(live.len(), &links, &sorted).iter().map(|&step| live[step]).collect();
    let names = passes.iter().map(|&pass| graph.pass_name(pass).to_owned()).collect();
    Err(graph.error(passes.first().copied(), None, None, Problem::Cycle { passes: names }))
}

/// Takes the ready step of the least rank until none is left. Steps in or behind a cycle are
/// missing.
fn topological(steps: usize, links: &[Link], mut rank: impl FnMut(u32) -> u64) -> Vec<u32> {
    let mut waiting = vec![0u32; steps];
    links.iter().for_each(|link| waiting[link.to as usize] += 1);
    let mut forward: Vec<_> = links.iter().map(|link| (link.from, link.to)).collect();
    forward.sort_unstable();
    let free = (0..steps as u32).filter(|&step| waiting[step as usize] == 0);
    let mut ready: BinaryHeap<_> = free.map(|step| Reverse((rank(step), step))).collect();
    let mut sorted = Vec::with_capacity(steps);
    while let Some(Reverse((_, step))) = ready.pop() {
        sorted.push(step);
        let after = &forward[forward.partition_point(|pair| pair.0 < step)..];
        for &(_, next) in after.iter().take_while(|pair| pair.0 == step) {
            waiting[next as usize] -= 1;
            if waiting[next as usize] == 0 {
                ready.push(Reverse((rank(next), next)));
            }
        }
    }
    sorted
}

fn find_cycle(steps: usize, links: &[Link], sorted: &[u32]) -> Vec<usize> {
    let mut stuck = vec![true; steps];
    sorted.iter().for_each(|&step| stuck[step as usize] = false);
    // Every stuck step has a stuck predecessor, so walking back long enough ends up in a cycle.
    let mut before = vec![0; steps];
    links
        .iter()
        .filter(|link| stuck[link.from as usize])
        .for_each(|link| before[link.to as usize] = link.from as usize);
    let start =
        (0..steps).fold(stuck.iter().position(|&stuck| stuck).unwrap_or(0), |step, _| before[step]);
    let mut cycle: Vec<_> = std::iter::successors(Some(start), |&step| {
        Some(before[step]).filter(|&next| next != start)
    })
    .collect();
    cycle.reverse();
    let first = (0..cycle.len()).min_by_key(|&position| cycle[position]).unwrap_or(0);
    cycle.rotate_left(first);
    cycle
}

pub(super) fn arrange_and_place(plan: &mut Plan, touches: &mut Touches, order: &mut Order) {
    let mut depth = vec![1; plan.steps.len()];
    for link in &order.links {
        depth[link.to as usize] =
            depth[link.to as usize].max(depth[link.from as usize] + u32::from(link.separates()));
    }
    plan.stats.longest_chain = depth.into_iter().max().unwrap_or(0);

    match plan.options.schedule {
        Schedule::Declared => {}
        Schedule::Random(seed) => {
            let mut random = fastrand::Rng::with_seed(seed);
            let sequence = topological(plan.steps.len(), &order.links, |_| random.u64(..));
            permute(plan, touches, order, &sequence);
        }
        Schedule::Overlap(budget) if plan.options.alias => {
            return overlap_and_place(plan, touches, order, budget);
        }
        Schedule::Overlap(budget) => {
            // Turning aliasing off to bisect a glitch must not change the order too.
            plan.options.alias = true;
            overlap_and_place(plan, touches, order, budget);
            plan.options.alias = false;
        }
    }
    place_as_ordered(plan, touches, order);
}

fn place_as_ordered(plan: &mut Plan, touches: &Touches, order: &Order) {
    let lifetimes = lifetimes::find(plan, touches, order, None);
    place::in_heap(plan, &lifetimes, Stretch::IfFree);
}

fn overlap_and_place(plan: &mut Plan, touches: &mut Touches, order: &mut Order, budget: Budget) {
    let peak = plan.stats.peak_live_bytes;
    plan.stats.budget_bytes = match budget {
        Budget::Default => Some(peak + peak / 100 * 35),
        Budget::Bytes(bytes) => Some(bytes),
        Budget::Unlimited => None,
    };
    let budget = plan.stats.budget_bytes.unwrap_or(u64::MAX);
    let problem = overlap::Problem::new(plan, touches, order);
    let (mut cap, mut allowed) = (budget, budget);
    for attempt in 0..ATTEMPTS {
        let solution = problem.solve(cap);
        let back = permute(plan, touches, order, &solution.sequence);
        let limited = solution.count() > plan.stats.longest_chain;
        let lifetimes = lifetimes::find(plan, touches, order, Some(solution.levels));
        place::in_heap(plan, &lifetimes, Stretch::Within(allowed));
        let heap = plan.stats.heap_bytes;
        if heap <= allowed {
            return plan.stats.budget_limited = limited || plan.stats.heap_bytes > budget;
        }
        permute(plan, touches, order, &back);
        if attempt == 0 {
            // Where not even the declared order fits the budget, any order that is no worse will
            // do.
            place_as_ordered(plan, touches, order);
            allowed = allowed.max(plan.stats.heap_bytes);
        }
        // Live bytes within the cap did not pack into the budget, so leave more room.
        cap = cap.saturating_sub(heap.saturating_sub(allowed).max(cap / 32) << attempt);
    }
    place_as_ordered(plan, touches, order);
    plan.stats.budget_limited = true;
}

/// Reorders the steps, and gives the sequence that would undo it.
fn permute(
    plan: &mut Plan,
    touches: &mut Touches,
    order: &mut Order,
    sequence: &[u32],
) -> Vec<u32> {
    let mut position = vec![0; sequence.len()];
    sequence.iter().zip(0..).for_each(|(&step, to)| position[step as usize] = to);
    plan.steps =
        sequence.iter().map(|&step| std::mem::take(&mut plan.steps[step as usize])).collect();
    touches.permute(sequence);
    for (resource, id) in plan.resources.iter_mut().zip((0..).map(ResourceId)) {
        resource.steps = touches.steps_of(id);
    }
    for link in &mut order.links {
        (link.from, link.to) = (position[link.from as usize], position[link.to as usize]);
    }
    order.links.sort_by_key(|link| link.to);
    position
}
