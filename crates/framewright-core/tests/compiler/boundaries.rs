//! Imports and exports.

use crate::rig::*;

#[test]
fn an_untouched_import_reaches_its_exit_state() {
    let mut graph = Graph::new();
    let copied = Scope::new(Stages::COPY, Accesses::TRANSFER_WRITE);
    let t = import(&mut graph, "t", State::new(copied, Layout::TRANSFER_DST_OPTIMAL));
    graph.exits(t, SAMPLED_LATER);
    expect![[r#"
        barrier
          Exit t: COPY/TRANSFER_WRITE -> FRAGMENT/SAMPLED_READ, TRANSFER_DST -> READ_ONLY
    "#]]
    .assert_eq(&compiled(&graph).script());
}

#[test]
fn an_import_that_is_only_read_as_it_came_needs_no_barrier() {
    let mut graph = Graph::new();
    let state = State::sampled(Stages::COMPUTE_SHADER);
    let t = import(&mut graph, "t", state);
    dispatch(&mut graph, "read", &[t], &[]);
    graph.exits(t, state);
    assert_eq!(compiled(&graph).script(), "run read\n");
}

#[test]
fn an_imported_target_is_cleared_once_and_always_stored() {
    let mut graph = Graph::new();
    let t = import(&mut graph, "t", SAMPLED_LATER);
    graph.pass("scene", Raster).color(t.clear(0.0));
    graph.pass("ui", Raster).color(t).settings().never_merge = true;
    graph.exits(t, SAMPLED_LATER);
    expect![[r#"
        barrier
          WriteAfterRead t: FRAGMENT -> COLOR_OUTPUT/COLOR_READ|COLOR_WRITE, UNDEFINED -> COLOR
        run scene, t Clear/Store
        barrier
          ReadAfterWrite t: COLOR_OUTPUT/COLOR_WRITE -> COLOR_OUTPUT/COLOR_READ|COLOR_WRITE
        run ui, t Load/Store
        barrier
          Exit t: COLOR_OUTPUT/COLOR_WRITE -> FRAGMENT/SAMPLED_READ, COLOR -> READ_ONLY
    "#]]
    .assert_eq(&compiled(&graph).script());
}

#[test]
fn a_readback_ends_in_a_barrier_to_the_host() {
    let mut graph = Graph::new();
    let b = graph.buffer("b", Resource::buffer(256));
    graph.pass("fill", Transfer).uses(b, Access::TRANSFER_WRITE);
    graph.export(b, State::HOST_READ);
    expect![[r#"
        run fill
        barrier
          Exit b: ALL_TRANSFER/TRANSFER_WRITE -> HOST/HOST_READ
    "#]]
    .assert_eq(&compiled(&graph).script());
}

#[test]
fn a_final_state_orders_the_next_frame() {
    let frame_from = |state| {
        let mut graph = Graph::new();
        let history = import(&mut graph, "history", state);
        graph.resource_mut(history.id()).life = Life::Tracked;
        graph.pass("update", Compute).uses(history.maybe_undefined(), Access::STORAGE_READ_WRITE);
        let frame = compiled(&graph);
        (frame.script(), frame.plan.final_states[0].state)
    };
    let (first, state) = frame_from(State::UNDEFINED);
    expect![[r#"
        barrier
          FirstUse history: NONE -> COMPUTE/STORAGE_READ|STORAGE_WRITE, UNDEFINED -> GENERAL
        run update
        barrier
          ReadAfterWrite history: COMPUTE/STORAGE_WRITE -> COMPUTE/STORAGE_READ|STORAGE_WRITE
        run update
    "#]]
    .assert_eq(&(first + &frame_from(state).0));
}

#[test]
fn a_swapchain_image_waits_at_its_first_stage_and_ends_presentable() {
    let mut graph = Graph::new();
    let screen = import(&mut graph, "screen", State::UNDEFINED);
    graph.resource_mut(screen.id()).traits =
        Traits { gated: true, optional: true, ..Traits::default() };
    graph.pass("clear", Raster).color(screen.clear(0.0));
    graph.exits(screen, State::PRESENT);
    let frame = compiled(&graph);
    assert_eq!(frame.plan.batches[0].gates[..], [(screen.id(), Stages::COLOR_ATTACHMENT_OUTPUT)]);
    expect![[r#"
        barrier
          FirstUse screen: COLOR_OUTPUT -> COLOR_OUTPUT/COLOR_READ|COLOR_WRITE, UNDEFINED -> COLOR
        run clear, screen Clear/Store
        barrier
          Exit screen: COLOR_OUTPUT/COLOR_WRITE -> NONE, COLOR -> PRESENT_SRC_KHR
    "#]]
    .assert_eq(&frame.script());
}

#[test]
fn an_outside_family_gets_its_half_of_each_transfer() {
    let mut graph = Graph::new();
    let outside = State::idle(Layout::GENERAL).owned_by(7);
    let t = import(&mut graph, "t", outside);
    dispatch(&mut graph, "read", &[t], &[]);
    graph.exits(t, outside);
    expect![[r#"
        barrier
          Ownership t: ALL_COMMANDS -> ALL_COMMANDS/MEMORY_READ|MEMORY_WRITE, family 7 -> 0
        barrier
          LayoutChange t: ALL_COMMANDS -> COMPUTE/SAMPLED_READ, GENERAL -> READ_ONLY
        run read
        barrier
          Exit t: COMPUTE -> ALL_COMMANDS/MEMORY_READ|MEMORY_WRITE, READ_ONLY -> GENERAL
        barrier
          Ownership t: ALL_COMMANDS/MEMORY_WRITE -> NONE, family 0 -> 7
    "#]]
    .assert_eq(&compiled(&graph).script());
}

#[test]
fn an_optional_resource_with_contents_waits_before_all_its_uses() {
    for queue in [Queue::Graphics, Queue::Compute] {
        let mut graph = Graph::new();
        let traits = Traits { gated: true, optional: true, concurrent: true, ..Traits::default() };
        let buffer_usage = BufferUsage::STORAGE_BUFFER | BufferUsage::INDIRECT_BUFFER;
        let b = graph.buffer(
            "b",
            Resource { life: Life::Tracked, traits, buffer_usage, ..Resource::buffer(32) },
        );
        graph.enters(b, State::idle(Layout::UNDEFINED).on(queue));
        kept(&mut graph, "p", Compute)
            .uses(b.range(16..32), Access::STORAGE_WRITE)
            .uses(b.range(0..16), Access::INDIRECT);
        let first = compiled(&graph).plan.batches.swap_remove(0);
        assert_eq!((first.queue, &first.gates[..]), (queue, &[(b.id(), Stages::ALL_COMMANDS)][..]));
    }
}
