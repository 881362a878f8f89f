//! Reordering for few barrier points, and for little memory.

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
    for images in [2, 5, 8] {
        let stats = overlapped(&graph, Budget::Bytes(images * 16384)).plan.stats;
        assert!(stats.budget_limited && stats.barrier_points > 9, "{stats:?}");
        assert_eq!(stats.heap_bytes, images * 16384);
    }
}

#[test]
fn the_default_budget_leaves_a_small_frame_room_to_overlap() {
    let graph = chains();
    let stats = overlapped(&graph, Budget::Default).plan.stats;
    assert_eq!(stats.budget_bytes, Some(2 * 16384 + (16 << 20)));
    assert_eq!((stats.barrier_points, stats.budget_limited), (9, false));
}

/// All shadow maps are declared before the passes that read them.
fn shadows_then_lights(lights: usize) -> Graph {
    let mut graph = Graph::new();
    let maps: Vec<_> = (0..lights).map(|_| images(&mut graph, ["map"])[0]).collect();
    for &map in &maps {
        dispatch(&mut graph, "shadow", &[], &[map]);
    }
    for &map in &maps {
        let [lit] = images(&mut graph, ["lit"]);
        dispatch(&mut graph, "light", &[map], &[lit]);
        graph.export(lit, SAMPLED_LATER);
    }
    graph
}

#[test]
fn the_order_for_memory_reads_each_image_straight_after_its_write() {
    for lights in [0, 1, 3, 200] {
        let graph = shadows_then_lights(lights);
        for schedule in [Schedule::Memory, Schedule::Overlap(Budget::Bytes(1))] {
            let frame = compiled_with(&graph, |options, _| options.schedule = schedule);
            assert_eq!(frame.plan.stats.heap_bytes, lights.min(1) as u64 * 16384);
            assert_eq!(frame.order(), ["shadow", "light"].repeat(lights));
        }
    }
}

#[test]
fn the_dump_says_what_the_order_for_memory_gained() {
    let text = |graph: &Graph| {
        let frame = compiled_with(graph, |options, _| options.schedule = Schedule::Memory);
        dump::Dump::new(graph, &frame.plan).to_string()
    };
    let moved = text(&shadows_then_lights(3));
    assert!(moved.contains("at most 16.0 KiB is live in this order, and 48.0 KiB as declared"));
    assert!(moved.contains("earlier than declared, for a smaller heap; it takes 0 B and frees 16"));
    assert!(text(&chains()).contains("as declared, since the search found no order"));
}
