//! The smallest frames for corners that random frames reach only rarely. The simulator and the
//! oracle make the assertions: [`World::run`] panics on any hazard or wrong contents.

use framewright_vulkan::{Accesses, Aspects, Scope, Stages};

use crate::stage::*;

const BUFFER: Shape = Shape::buffer(2, 256);

fn run_of(index: u32) -> Piece {
    Piece { layers: index..index + 1, ..BUFFER.whole() }
}

fn state(stages: Stages, access: Accesses, layout: Layout) -> State {
    State::new(Scope::new(stages, access), layout)
}

/// A script whose first item is the import.
fn with_import(shape: Shape) -> Script {
    let mut script = Script::default();
    script.add("import", shape, Origin::Import(0));
    script
}

#[track_caller]
fn repeat(mut world: World, script: &Script, run: Run) {
    (0..3).for_each(|_| drop(world.run(script, run).unwrap()));
    world.finish();
}

fn copied_buffer(profile: Profile) -> World {
    World::importing(profile, BUFFER, vec![(BUFFER.whole(), COPIED_TO)], Handover::UnderWay)
}

#[test]
fn an_unused_import_gets_a_barrier_between_its_entry_write_and_its_exit_write() {
    let mut script = with_import(BUFFER);
    script.items[0].exits.push((BUFFER.whole(), COPIED_TO));
    repeat(copied_buffer(Profile::single_queue()), &script, Run::default());
}

#[test]
fn the_final_state_of_an_import_that_was_brought_home_is_a_true_entry_state() {
    let mut script = with_import(BUFFER);
    script.pass("update", Compute, &[(0, dispatch(Access::STORAGE_READ_WRITE))]).queue =
        Queue::Compute;
    repeat(copied_buffer(Profile::three_families()), &script, Run::default());
}

#[test]
fn a_transfer_with_another_family_of_the_device_has_the_engines_range_and_queue() {
    let copied = COPIED_TO.owned_by(3);
    let mut world = World::importing(
        crate::rig::with_outsider(),
        BUFFER,
        vec![(BUFFER.whole(), copied)],
        Handover::Semaphore,
    );
    let mut script = with_import(BUFFER);
    let step = script.pass("update", Compute, &[(0, dispatch(Access::STORAGE_READ_WRITE))]);
    (step.queue, step.uses[0].piece) = (Queue::Compute, run_of(0));
    script.items[0].exits.push((BUFFER.whole(), copied));
    world.play(&script);
    world.finish();
}

#[test]
fn overwriting_what_was_released_waits_for_the_release() {
    let mut script = with_import(BUFFER);
    script.pass("write", Compute, &[(0, dispatch(Access::STORAGE_WRITE))]);
    script.items[0]
        .exits
        .push((BUFFER.whole(), State::idle(Layout::UNDEFINED).owned_by(vk::QUEUE_FAMILY_EXTERNAL)));
    repeat(copied_buffer(Profile::single_queue()), &script, Run::default());
}

#[test]
fn a_transition_stays_behind_an_external_acquire_when_another_queue_reads_too() {
    let shape = Shape { concurrent: true, ..Shape::image(COLOR) };
    let entry = COPIED_TO.owned_by(vk::QUEUE_FAMILY_EXTERNAL);
    let mut world = World::importing(
        Profile::three_families(),
        shape,
        vec![(shape.whole(), entry)],
        Handover::Complete,
    );
    let mut script = with_import(shape);
    script.kept("first", Compute, &[(0, dispatch(Access::SAMPLED))]).queue = Queue::Compute;
    script.kept("second", Raster, &[(0, sampled())]);
    world.play(&script);
    world.finish();
}

fn on_two_queues(handover: Handover) -> World {
    let states = vec![(run_of(0), COPIED_TO), (run_of(1), COPIED_TO.on(Queue::Transfer))];
    World::importing(Profile::three_families(), BUFFER, states, handover)
}

#[test]
fn an_imports_semaphore_holds_back_every_queue_that_it_arrives_on() {
    let mut script = with_import(BUFFER);
    let step = script.kept("read", Transfer, &[(0, Way::named(Access::TRANSFER_READ, Transfer))]);
    (step.queue, step.uses[0].piece) = (Queue::Transfer, run_of(1));
    repeat(on_two_queues(Handover::Semaphore), &script, Run::default());
}

#[test]
fn the_signal_after_an_import_follows_queues_that_the_frame_does_not_use() {
    let run = Run { reclaims_on: Some(Queue::Compute), ..Run::default() };
    repeat(on_two_queues(Handover::UnderWay), &with_import(BUFFER), run);
}

#[test]
fn an_overwrite_that_reads_sees_the_last_write() {
    let mut script = with_import(BUFFER);
    script.kept("read", Compute, &[(0, dispatch(Access::UNIFORM))]);
    script.pass("build", Compute, &[(0, dispatch(Access::BUILD_SCRATCH))]);
    repeat(copied_buffer(Profile::single_queue()), &script, Run::default());
}

#[test]
fn clearing_stencil_that_was_never_read_sees_the_last_write() {
    let mut script = Script::default();
    let d = script.transient("d", DEPTH_STENCIL);
    script.kept("draw", Raster, &[(d, Way::depth(Start::Clear))]);
    script.kept("sample", Compute, &[(d, dispatch(Access::SAMPLED))]).uses[0].piece.aspects =
        Aspects::DEPTH;
    script.kept("draw again", Raster, &[(d, Way::depth(Start::Clear))]);
    repeat(World::plain(Profile::unified_layouts()), &script, Run::default());
}

const NO_IMAGE: Run = Run {
    continues: false,
    resets: None,
    is_sent: false,
    repeat: None,
    way_in: crate::world::WayIn::Submit,
    jobs: 0,
    fails: None,
    out_of_date: Some(0),
    reclaims_on: None,
};

#[test]
fn a_skipped_foreign_pass_still_leaves_the_layout_that_it_declared() {
    let mut script = Script::default();
    let (t, screen) = (script.transient("t", COLOR), script.screen());
    let stored = state(Stages::COMPUTE_SHADER, Accesses::SHADER_STORAGE_WRITE, Layout::GENERAL);
    let uses = [(t, [COPIED_TO, stored]), (screen, [COPIED_TO; 2])];
    script.pass(
        "foreign",
        Foreign,
        &uses.map(|(item, states)| (item, Way::raw(Effect::Overwrite, states))),
    );
    script.kept("sample", Raster, &[(t, sampled())]);
    repeat(World::plain(Profile::single_queue()), &script, NO_IMAGE);
}

#[test]
fn a_write_after_a_skipped_read_sees_the_write_before() {
    let mut script = Script::default();
    let (b, screen) = (script.add("b", BUFFER, Origin::Transient), script.screen());
    script.kept("write", Compute, &[(b, dispatch(Access::STORAGE_WRITE))]);
    script.pass("draw", Raster, &[(b, Way::named(Access::UNIFORM, Raster)), (screen, cleared())]);
    script.kept("fill", Transfer, &[(b, Way::named(Access::TRANSFER_WRITE, Transfer))]);
    repeat(World::plain(Profile::single_queue()), &script, NO_IMAGE);
}

#[test]
fn a_pass_that_depends_on_the_screen_is_skipped_even_if_it_is_submitted_first() {
    let mut world = World::new(
        Profile::three_families(),
        Roster { persistents: vec![BUFFER], ..Roster::default() },
    );
    let mut script = Script::default();
    let kept = script.add("kept", BUFFER, Origin::Persistent(0));
    let (b, screen) =
        (script.add("b", Shape { concurrent: true, ..BUFFER }, Origin::Transient), script.screen());
    let (write, read) = (dispatch(Access::STORAGE_WRITE), dispatch(Access::STORAGE_READ));
    script.pass("early", Compute, &[(b, write)]).queue = Queue::Compute;
    script.kept(
        "draw",
        Raster,
        &[(b, Way::named(Access::STORAGE_WRITE, Raster)), (screen, cleared())],
    );
    script.pass("late", Compute, &[(b, read), (kept, write)]).queue = Queue::Compute;
    for (step, run) in script.steps.iter_mut().zip([0, 1, 0]) {
        step.uses[0].piece = run_of(run);
    }
    let mut reader = Script { items: script.items[..1].to_vec(), ..Script::default() };
    reader.kept("read", Compute, &[(kept, read)]);
    assert!(world.run(&script, NO_IMAGE).unwrap().skipped);
    repeat(world, &reader, Run::default());
}

#[test]
fn a_foreign_pass_that_only_reads_defines_nothing() {
    let mut world = World::importing(Profile::single_queue(), BUFFER, vec![], Handover::UnderWay);
    let mut script = with_import(BUFFER);
    let reads = [Stages::VERTEX_SHADER, Stages::COMPUTE_SHADER].map(State::sampled);
    script.kept("foreign", Foreign, &[(0, Way::raw(Effect::Read, reads))]);
    assert!(!world.play(&script).outcome.plan.final_states[0].state.valid);
    world.finish();
}
