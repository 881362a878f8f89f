//! The smallest deferred frame, which docs/compiler.md works by hand.

use crate::rig::*;

fn textbook() -> (Graph, Image) {
    let mut graph = Graph::new();
    let mut image = |name, format| {
        graph.image(name, Resource { extent: Extent::new(1920, 1080), ..image_of(format) })
    };
    let depth = image("depth", "D32_SFLOAT");
    let [gbuffer, hdr, bloom] =
        ["gbuffer", "hdr", "bloom"].map(|name| image(name, "R16G16B16A16_SFLOAT"));
    let (debug_view, backbuffer) =
        (image("debug_view", "R8G8B8A8_UNORM"), image("backbuffer", "B8G8R8A8_UNORM"));
    graph.pass("depth", Raster).depth(depth.clear(0.0));
    graph.pass("gbuffer", Raster).uses(depth, Access::DEPTH_TEST).color(gbuffer.clear(0.0));
    dispatch(&mut graph, "lighting", &[depth, gbuffer], &[hdr]);
    dispatch(&mut graph, "bloom", &[hdr], &[bloom]);
    graph
        .pass("present", Raster)
        .uses(hdr, Access::SAMPLED)
        .uses(bloom, Access::SAMPLED)
        .color(backbuffer.discard());
    graph.pass("debug", Raster).uses(gbuffer, Access::SAMPLED).color(debug_view.discard());
    graph.export(backbuffer, State::PRESENT);
    (graph, gbuffer)
}

#[test]
fn debug_is_culled_and_takes_no_memory() {
    let (graph, _) = textbook();
    let frame = compiled(&graph);
    assert_eq!(frame.order(), ["depth", "gbuffer", "lighting", "bloom", "present"]);
    let view = frame.resource("debug_view");
    assert_eq!((view.needs, view.placement, &view.steps), (None, None, &None));
    let edges = frame.plan.edges(frame.graph);
    assert!(edges.iter().all(|edge| edge.from < edge.to));
    assert_eq!((edges.len(), frame.plan.stats.longest_chain), (6, 5));
}

#[test]
fn gbuffer_and_bloom_share_bytes_and_hdr_shares_with_neither() {
    let (graph, gbuffer) = textbook();
    let frame = compiled(&graph);
    assert!(!frame.share_bytes("gbuffer", "hdr") && !frame.share_bytes("hdr", "bloom"));
    assert!(frame.share_bytes("gbuffer", "bloom"));
    let hand_off =
        frame.plan.barriers.iter().find(|barrier| barrier.hazard == Hazard::HandOff).unwrap();
    assert_eq!(hand_off.before, graph.find_pass("bloom"));
    assert_eq!(hand_off.takes_over_from, Some(gbuffer.id()));
    let stats = frame.plan.stats;
    assert_eq!(
        (stats.heap_bytes, stats.peak_live_bytes, stats.unaliased_bytes),
        (41_472_000, 41_472_000, 58_060_800)
    );
}

#[test]
fn an_exported_gbuffer_leaves_the_heap_and_survives() {
    let (mut graph, gbuffer) = textbook();
    graph.export(gbuffer, SAMPLED_LATER);
    let frame = compiled(&graph);
    assert!(
        frame.resource("gbuffer").placement.is_none() && frame.resource("gbuffer").needs.is_some()
    );
    assert_eq!(frame.plan.final_states_of(gbuffer.id())[0].state, SAMPLED_LATER);
}

#[test]
fn barriers_and_attachment_ops_are_exact() {
    expect![[r#"
        barrier
          HeapEntry depth: NONE -> TESTS/DEPTH_READ|DEPTH_WRITE, UNDEFINED -> DEPTH
          HeapEntry gbuffer: NONE -> COLOR_OUTPUT/COLOR_READ|COLOR_WRITE, UNDEFINED -> COLOR
          HeapEntry hdr: NONE -> COMPUTE/STORAGE_WRITE, UNDEFINED -> GENERAL
        run depth, depth Clear/Store
        barrier
          ReadAfterWrite depth: TESTS/DEPTH_WRITE -> TESTS|COMPUTE/SAMPLED_READ|DEPTH_READ, DEPTH -> DEPTH_READ_ONLY
        run gbuffer, gbuffer Clear/Store, depth Load/None
        barrier
          ReadAfterWrite gbuffer: COLOR_OUTPUT/COLOR_WRITE -> COMPUTE/SAMPLED_READ, COLOR -> READ_ONLY
        run lighting
        barrier
          ReadAfterWrite hdr: COMPUTE/STORAGE_WRITE -> FRAGMENT|COMPUTE/SAMPLED_READ, GENERAL -> READ_ONLY
          HandOff bloom: TESTS|COMPUTE -> COMPUTE/STORAGE_WRITE, UNDEFINED -> GENERAL
        run bloom
        barrier
          ReadAfterWrite bloom: COMPUTE/STORAGE_WRITE -> FRAGMENT/SAMPLED_READ, GENERAL -> READ_ONLY
          FirstUse backbuffer: NONE -> COLOR_OUTPUT/COLOR_READ|COLOR_WRITE, UNDEFINED -> COLOR
        run present, backbuffer DontCare/Store
        barrier
          Exit backbuffer: COLOR_OUTPUT/COLOR_WRITE -> ALL_COMMANDS/MEMORY_READ|MEMORY_WRITE, COLOR -> PRESENT_SRC_KHR
    "#]]
    .assert_eq(&compiled(&textbook().0).script());
}
