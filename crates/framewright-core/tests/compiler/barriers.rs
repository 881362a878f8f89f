//! Edges, culling and barriers on one queue.

use Hazard::{ReadAfterWrite, WriteAfterRead, WriteAfterWrite};

use crate::rig::*;

#[test]
fn write_read_overwrite_gives_all_three_edges() {
    let mut graph = Graph::new();
    let [t] = images(&mut graph, ["t"]);
    dispatch(&mut graph, "write", &[], &[t]);
    dispatch(&mut graph, "read", &[t], &[]);
    dispatch(&mut graph, "overwrite", &[], &[t]);
    graph.export(t, SAMPLED_LATER);
    let frame = compiled(&graph);
    assert_eq!(
        frame.edges(),
        [
            ("write", "read", ReadAfterWrite),
            ("write", "overwrite", WriteAfterWrite),
            ("read", "overwrite", WriteAfterRead)
        ]
    );
    expect![[r#"
        barrier
          FirstUse t: NONE -> COMPUTE/STORAGE_WRITE, UNDEFINED -> GENERAL
        run write
        barrier
          ReadAfterWrite t: COMPUTE/STORAGE_WRITE -> COMPUTE/SAMPLED_READ, GENERAL -> READ_ONLY
        run read
        barrier
          WriteAfterRead t: COMPUTE -> COMPUTE/STORAGE_WRITE, UNDEFINED -> GENERAL
        run overwrite
        barrier
          Exit t: COMPUTE/STORAGE_WRITE -> FRAGMENT/SAMPLED_READ, GENERAL -> READ_ONLY
    "#]]
    .assert_eq(&frame.script());
}

#[test]
fn unread_writes_are_culled_and_the_reader_precedes_the_next_live_one() {
    let mut graph = Graph::new();
    let [t] = images(&mut graph, ["t"]);
    dispatch(&mut graph, "unread", &[], &[t]);
    dispatch(&mut graph, "write", &[], &[t]);
    dispatch(&mut graph, "read", &[t], &[]);
    dispatch(&mut graph, "dead", &[], &[t]);
    dispatch(&mut graph, "live", &[], &[t]);
    graph.export(t, SAMPLED_LATER);
    let frame = compiled(&graph);
    assert_eq!(frame.order(), ["write", "read", "live"]);
    assert!(frame.edges().contains(&("read", "live", WriteAfterRead)));
}

#[test]
fn a_culled_reader_shapes_neither_usage_nor_store() {
    let mut graph = Graph::new();
    let [t, out, view] = images(&mut graph, ["t", "out", "view"]);
    graph.pass("draw", Raster).color(t.clear(0.0)).color(out.clear(0.0));
    dispatch(&mut graph, "debug", &[t], &[view]);
    graph.export(out, SAMPLED_LATER);
    let frame = compiled(&graph);
    assert_eq!(frame.resource("t").object.image_usage, ImageUsage::COLOR_ATTACHMENT);
    assert!(frame.script().contains("run draw, t Clear/DontCare, out Clear/Store"));
}

#[test]
fn one_barrier_serves_every_reader_and_the_next_writer_waits_for_all() {
    let mut graph = Graph::new();
    let b = graph.buffer("b", Resource::buffer(256));
    graph.pass("write", Compute).uses(b, Access::STORAGE_WRITE);
    kept(&mut graph, "indirect", Compute).uses(b, Access::INDIRECT);
    kept(&mut graph, "uniform", Compute).uses(b, Access::UNIFORM);
    kept(&mut graph, "fill", Transfer).uses(b, Access::TRANSFER_WRITE);
    expect![[r#"
        barrier
          HeapEntry b (global): NONE -> COMPUTE/STORAGE_WRITE
        run write
        barrier
          ReadAfterWrite b: COMPUTE/STORAGE_WRITE -> DRAW_INDIRECT|COMPUTE/INDIRECT_COMMAND_READ|UNIFORM_READ
        run indirect
        run uniform
        barrier
          WriteAfterRead b: DRAW_INDIRECT|COMPUTE -> ALL_TRANSFER/TRANSFER_WRITE
        run fill
    "#]]
    .assert_eq(&compiled(&graph).script());
}

#[test]
fn hazards_need_barriers_even_where_the_layout_stays() {
    let mut graph = Graph::new();
    let [t] = images(&mut graph, ["t"]);
    graph.pass("first", Raster).color(t.clear(0.0)).settings().never_merge = true;
    graph.pass("blend", Raster).color(t);
    dispatch(&mut graph, "read", &[t], &[]);
    kept(&mut graph, "again", Raster).color(t);
    expect![[r#"
        barrier
          HeapEntry t: NONE -> COLOR_OUTPUT/COLOR_READ|COLOR_WRITE, UNDEFINED -> GENERAL
        run first, t Clear/Store
        barrier
          ReadAfterWrite t: COLOR_OUTPUT/COLOR_WRITE -> COLOR_OUTPUT/COLOR_READ|COLOR_WRITE
        run blend, t Load/Store
        barrier
          ReadAfterWrite t: COLOR_OUTPUT/COLOR_WRITE -> COMPUTE/SAMPLED_READ
        run read
        barrier
          WriteAfterRead t: COMPUTE -> COLOR_OUTPUT/COLOR_READ|COLOR_WRITE
        run again, t Load/DontCare
    "#]]
    .assert_eq(&compiled_with(&graph, |_, device| device.unified_layouts = true).script());
}

#[test]
fn mips_are_tracked_apart() {
    let mut graph = Graph::new();
    let chain = graph.image("chain", Resource { mips: 3, ..rgba() });
    dispatch(&mut graph, "top", &[], &[chain.mip(0)]);
    dispatch(&mut graph, "half", &[chain.mip(0)], &[chain.mip(1)]);
    dispatch(&mut graph, "quarter", &[chain.mip(1)], &[chain.mip(2)]);
    dispatch(&mut graph, "all", &[chain], &[]);
    expect![[r#"
        barrier
          HeapEntry chain: NONE -> COMPUTE/STORAGE_WRITE, UNDEFINED -> GENERAL
        run top
        barrier
          ReadAfterWrite chain (mip 0, layer 0): COMPUTE/STORAGE_WRITE -> COMPUTE/SAMPLED_READ, GENERAL -> READ_ONLY
        run half
        barrier
          ReadAfterWrite chain (mip 1, layer 0): COMPUTE/STORAGE_WRITE -> COMPUTE/SAMPLED_READ, GENERAL -> READ_ONLY
        run quarter
        barrier
          ReadAfterWrite chain (mip 2, layer 0): COMPUTE/STORAGE_WRITE -> COMPUTE/SAMPLED_READ, GENERAL -> READ_ONLY
        run all
    "#]]
    .assert_eq(&compiled(&graph).script());
}

#[test]
fn layers_written_one_by_one_share_their_barriers() {
    let mut graph = Graph::new();
    let array = graph.image("array", Resource { layers: 2048, ..rgba() });
    (0..2048).for_each(|layer| _ = dispatch(&mut graph, "write", &[], &[array.layer(layer)]));
    dispatch(&mut graph, "read", &[array], &[]);
    let stats = compiled(&graph).plan.stats;
    assert_eq!((stats.barriers, stats.barrier_points, stats.longest_chain), (2, 2, 2));
}

#[test]
fn many_runs_that_were_joined_still_reach_a_reader_in_another_stage() {
    let mut graph = Graph::new();
    let b = graph.buffer("b", Resource::buffer(40 * 256));
    for range in (0..40).map(|start| b.range(start * 256..start * 256 + 256)) {
        graph.pass("write", Compute).uses(range, Access::STORAGE_WRITE);
        kept(&mut graph, "read", Compute).uses(range, Access::STORAGE_READ);
    }
    kept(&mut graph, "read all", Compute).uses(b, Access::STORAGE_READ);
    kept(&mut graph, "copy all", Transfer).uses(b, Access::TRANSFER_READ);
    let script = compiled(&graph).script();
    expect![[r#"
        run read all
        barrier
          ReadAfterWrite b: COMPUTE -> COMPUTE|ALL_TRANSFER/STORAGE_READ|TRANSFER_READ
        run copy all
    "#]]
    .assert_eq(&script[script.find("run read all").unwrap()..]);
}

#[test]
fn disjoint_buffer_ranges_do_not_wait_for_each_other() {
    let mut graph = Graph::new();
    let b = graph.buffer("b", Resource::buffer(512));
    graph.pass("low", Transfer).uses(b.range(0..256), Access::TRANSFER_WRITE);
    graph.pass("high", Compute).uses(b.range(256..512), Access::STORAGE_WRITE);
    kept(&mut graph, "middle", Compute).uses(b.range(128..384), Access::STORAGE_READ);
    expect![[r#"
        barrier
          HeapEntry b (global): NONE -> COMPUTE/STORAGE_WRITE
          HeapEntry b (global): NONE -> ALL_TRANSFER/TRANSFER_WRITE
        run low
        run high
        barrier
          ReadAfterWrite b (bytes 256..384): COMPUTE/STORAGE_WRITE -> COMPUTE/STORAGE_READ
          ReadAfterWrite b (bytes 128..256): ALL_TRANSFER/TRANSFER_WRITE -> COMPUTE/STORAGE_READ
        run middle
    "#]]
    .assert_eq(&compiled(&graph).script());
}

#[test]
fn depth_and_stencil_move_together_and_read_only_depth_is_not_stored() {
    let mut graph = Graph::new();
    let depth = graph.image("depth", image_of("D24_UNORM_S8_UINT"));
    graph.pass("write", Raster).depth(depth.clear((0.0, 0)));
    kept(&mut graph, "test", Raster)
        .uses(depth.aspects(Aspects::DEPTH), Access::DEPTH_TEST)
        .uses(depth, Access::SAMPLED);
    dispatch(&mut graph, "sample", &[depth], &[]);
    expect![[r#"
        barrier
          HeapEntry depth: NONE -> TESTS/DEPTH_READ|DEPTH_WRITE, UNDEFINED -> DEPTH
        run write, depth Clear/Store, depth Clear/DontCare
        barrier
          ReadAfterWrite depth: TESTS/DEPTH_WRITE -> EARLY_FRAGMENT_TESTS|FRAGMENT|LATE_FRAGMENT_TESTS|COMPUTE/SAMPLED_READ|DEPTH_READ, DEPTH -> DEPTH_READ_ONLY
        run test, depth Load/None
        run sample
    "#]].assert_eq(&compiled(&graph).script());
}

#[test]
fn a_depth_resolve_is_colour_output() {
    let mut graph = Graph::new();
    let samples = graph.image("samples", Resource { samples: 4, ..image_of("D32_SFLOAT") });
    let resolved = graph.image("resolved", image_of("D32_SFLOAT"));
    graph.pass("draw", Raster).depth(samples.clear(0.0)).resolve(
        samples,
        resolved,
        ResolveMode::Usual,
    );
    dispatch(&mut graph, "read", &[resolved], &[]);
    expect![[r#"
        barrier
          HeapEntry samples: NONE -> TESTS|COLOR_OUTPUT/COLOR_READ|DEPTH_READ|DEPTH_WRITE, UNDEFINED -> DEPTH
          HeapEntry resolved: NONE -> COLOR_OUTPUT/COLOR_READ|COLOR_WRITE, UNDEFINED -> DEPTH
        run draw, samples Clear/DontCare into resolved
        barrier
          ReadAfterWrite resolved: COLOR_OUTPUT/COLOR_WRITE -> COMPUTE/SAMPLED_READ, DEPTH -> DEPTH_READ_ONLY
        run read
    "#]]
    .assert_eq(&compiled(&graph).script());
}

#[test]
fn a_partial_write_keeps_the_earlier_one() {
    let mut graph = Graph::new();
    let [atlas] = images(&mut graph, ["atlas"]);
    for (name, x) in [("left", 0), ("right", 32)] {
        let half = graph.area(Rect { origin: [x, 0], size: [32, 64] }, Outside::Kept);
        graph.pass(name, Raster).within(half).color(atlas.clear(0.0));
    }
    dispatch(&mut graph, "read", &[atlas], &[]);
    expect![[r#"
        barrier
          HeapEntry atlas: NONE -> COLOR_OUTPUT/COLOR_READ|COLOR_WRITE, UNDEFINED -> COLOR
        run left + right, atlas DontCare/Store
        barrier
          ReadAfterWrite atlas: COLOR_OUTPUT/COLOR_WRITE -> COMPUTE/SAMPLED_READ, COLOR -> READ_ONLY
        run read
    "#]]
    .assert_eq(&compiled(&graph).script());
}

#[test]
fn a_hand_off_flushes_unread_writes_first() {
    let mut graph = Graph::new();
    let [old, new] = images(&mut graph, ["old", "new"]);
    let buffer = graph.buffer("buffer", Resource::buffer(16384));
    kept(&mut graph, "draw", Raster).color(old.clear(0.0));
    kept(&mut graph, "write", Compute).uses(new, Access::STORAGE_WRITE);
    kept(&mut graph, "fill", Transfer).uses(buffer, Access::TRANSFER_WRITE);
    expect![[r#"
        barrier
          HeapEntry old: NONE -> COLOR_OUTPUT/COLOR_READ|COLOR_WRITE, UNDEFINED -> COLOR
        run draw, old Clear/DontCare
        barrier
          HandOffFlush new (global): COLOR_OUTPUT/COLOR_WRITE -> COLOR_OUTPUT
        barrier
          HandOff new: COLOR_OUTPUT -> COMPUTE/STORAGE_WRITE, UNDEFINED -> GENERAL
        run write
        barrier
          HandOff buffer (global): COMPUTE/STORAGE_WRITE -> ALL_TRANSFER/TRANSFER_WRITE
        run fill
    "#]]
    .assert_eq(&compiled(&graph).script());
}

#[test]
fn unordered_writes_all_run_with_no_barrier_between_them() {
    for access in [Access::STORAGE_WRITE, Access::STORAGE_READ_WRITE] {
        let mut graph = Graph::new();
        let b = graph.buffer("b", Resource::buffer(256));
        graph.pass("zero", Transfer).uses(b, Access::TRANSFER_WRITE);
        graph.pass("even", Compute).uses(b, access.unordered());
        graph.pass("odd", Compute).uses(b, access.unordered());
        kept(&mut graph, "read", Compute).uses(b, Access::STORAGE_READ);
        let frame = compiled(&graph);
        assert!(
            frame
                .script()
                .contains("run even\nrun odd\nbarrier\n  ReadAfterWrite b: COMPUTE/STORAGE_WRITE")
        );
        assert_eq!((frame.order().len(), frame.plan.stats.longest_chain), (4, 3));
    }
}

#[test]
fn attachment_writes_are_never_unordered() {
    let mut graph = Graph::new();
    let t = import(&mut graph, "t", State::idle(Layout::COLOR_ATTACHMENT_OPTIMAL));
    for name in ["first", "second"] {
        graph.pass(name, Raster).uses(t, Access::new(Role::Color, Effect::Update).unordered());
    }
    let frame = compiled_with(&graph, |options, _| options.merge_passes = false);
    assert_eq!(
        frame.plan.barriers.iter().map(|barrier| barrier.hazard).collect::<Vec<_>>(),
        [ReadAfterWrite]
    );
}

#[test]
fn explicit_orders_reorder_passes_and_lead_through_culled_ones() {
    let mut graph = Graph::new();
    let late = dispatch(&mut graph, "late", &[], &[]);
    let culled = graph.pass("culled", Compute).handle();
    let early = dispatch(&mut graph, "early", &[], &[]);
    graph.order(early, culled);
    graph.order(culled, late);
    expect![[r#"
        run early
        barrier
          Explicit all (global): ALL_COMMANDS/MEMORY_WRITE -> ALL_COMMANDS/MEMORY_READ|MEMORY_WRITE
        run late
    "#]]
    .assert_eq(&compiled(&graph).script());
}

#[test]
fn a_foreign_pass_leaves_its_own_state() {
    let mut graph = Graph::new();
    let [t] = images(&mut graph, ["t"]);
    let raw = RawAccess {
        enters: Scope::new(Stages::COPY, Accesses::TRANSFER_READ),
        enters_in: Layout::TRANSFER_SRC_OPTIMAL,
        leaves: Scope::new(Stages::COLOR_ATTACHMENT_OUTPUT, Accesses::COLOR_ATTACHMENT_WRITE),
        leaves_in: Layout::COLOR_ATTACHMENT_OPTIMAL,
    };
    dispatch(&mut graph, "write", &[], &[t]);
    graph.pass("library", Foreign).uses_raw(t, Effect::Update, raw);
    dispatch(&mut graph, "read", &[t], &[]);
    expect![[r#"
        barrier
          HeapEntry t: NONE -> COMPUTE/STORAGE_WRITE, UNDEFINED -> GENERAL
        run write
        barrier
          ReadAfterWrite t: COMPUTE/STORAGE_WRITE -> COPY/TRANSFER_READ, GENERAL -> TRANSFER_SRC
        run library
        barrier
          ReadAfterWrite t: COLOR_OUTPUT/COLOR_WRITE -> COMPUTE/SAMPLED_READ, COLOR -> READ_ONLY
        run read
    "#]]
    .assert_eq(&compiled(&graph).script());
}

#[test]
fn a_barrier_is_split_only_where_work_lies_between() {
    let mut graph = Graph::new();
    let [a, b] = images(&mut graph, ["a", "b"]);
    dispatch(&mut graph, "write a", &[], &[a]);
    dispatch(&mut graph, "write b", &[], &[b]);
    dispatch(&mut graph, "read", &[a, b], &[]);
    assert_eq!(compiled(&graph).plan.events, 0);
    expect![[r#"
        barrier
          HeapEntry a: NONE -> COMPUTE/STORAGE_WRITE, UNDEFINED -> GENERAL
          HeapEntry b: NONE -> COMPUTE/STORAGE_WRITE, UNDEFINED -> GENERAL
        run write a
        set event 0
          ReadAfterWrite a: COMPUTE/STORAGE_WRITE -> COMPUTE/SAMPLED_READ, GENERAL -> READ_ONLY
        run write b
        barrier
          ReadAfterWrite b: COMPUTE/STORAGE_WRITE -> COMPUTE/SAMPLED_READ, GENERAL -> READ_ONLY
        wait for event 0
        run read
    "#]]
    .assert_eq(&compiled_with(&graph, |options, _| options.split_barriers = true).script());
}

#[test]
fn a_joined_barrier_names_the_last_pass_that_it_waits_for() {
    let mut graph = Graph::new();
    let t = graph.image("t", Resource { mips: 2, ..rgba() });
    dispatch(&mut graph, "first", &[], &[t.mip(0)]);
    dispatch(&mut graph, "second", &[], &[t.mip(1)]);
    dispatch(&mut graph, "read", &[t.mip(0), t.mip(1)], &[]);
    let plan = compiled(&graph).plan;
    let before_read =
        plan.barriers.iter().filter(|barrier| barrier.before == graph.find_pass("read"));
    assert_eq!(
        before_read.map(|barrier| barrier.after).collect::<Vec<_>>(),
        [graph.find_pass("second")]
    );
}
