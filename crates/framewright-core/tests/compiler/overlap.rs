//! Reordering for few barrier points.

use crate::rig::*;

/// Eight independent chains of eight compute passes, declared chain by chain.
fn chains() -> Graph {
    let mut graph = Graph::new();
    for _ in 0..8 {
        let links = images(&mut graph, ["link"; 8]);
        for (depth, &link) in links.iter().enumerate() {
            dispatch(
                &mut graph,
                &depth.to_string(),
                &links[depth.saturating_sub(1)..depth],
                &[link],
            );
        }
        graph.export(links[7], SAMPLED_LATER);
    }
    graph
}

fn overlapped(graph: &Graph, budget: Budget) -> Compiled<'_> {
    compiled_with(graph, |options, _| options.schedule = Schedule::Overlap(budget))
}

#[test]
fn independent_chains_run_level_by_level() {
    let graph = chains();
    let frame = overlapped(&graph, Budget::Unlimited);
    assert!(frame.order().is_sorted());
    // One point before each level, and one for the exit states.
    let stats = frame.plan.stats;
    assert_eq!((stats.longest_chain, stats.barrier_points, stats.budget_limited), (8, 9, false));
    assert_eq!(stats.heap_bytes, 16 * 16384);
}

#[test]
fn turning_aliasing_off_keeps_the_order() {
    let graph = chains();
    let budget = Budget::Bytes(8 * 16384);
    let unaliased = compiled_with(&graph, |options, _| {
        (options.schedule, options.alias) = (Schedule::Overlap(budget), false)
    });
    assert!(unaliased.plan.order().eq(overlapped(&graph, budget).plan.order()));
    assert_eq!(unaliased.plan.stats.heap_bytes, unaliased.plan.stats.unaliased_bytes);
}

#[test]
fn the_budget_wins_and_the_plan_says_so() {
    let graph = chains();
    for (budget, most_bytes) in
        [(Budget::Default, 2 * 16384), (Budget::Bytes(8 * 16384), 8 * 16384)]
    {
        let stats = overlapped(&graph, budget).plan.stats;
        assert!(
            stats.budget_limited && stats.heap_bytes <= most_bytes && stats.barrier_points > 9,
            "{stats:?}"
        );
    }
}
