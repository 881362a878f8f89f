//! Mistakes that other render graphs have made and reported, each as the smallest frame that shows
//! it.
//!
//! Beside each test's own assertions, the simulator checks every access and the oracle every read.

use framewright_sim::{Content, Region};
use framewright_vulkan::framewright_core::plan::Hazard;
use framewright_vulkan::{Error, Extent, Frame, ImageDesc, Outside, Problem, Size, Stages};
use vk::{
    AccessFlags2 as A, AttachmentLoadOp as Load, AttachmentStoreOp as Store, ImageLayout as L,
    PipelineStageFlags2 as S,
};

use crate::perform::FAILURE;
use crate::rig::Rig;
use crate::stage::*;
use crate::world::WayIn;

/// <https://github.com/gfx-rs/wgpu/issues/8853>
#[test]
fn two_passes_on_one_attachment_get_a_barrier_though_the_layout_stays() {
    let color = (COLOR, [Start::Clear, Start::Keep].map(Way::color), A::COLOR_ATTACHMENT_WRITE);
    let depth =
        (DEPTH, [Start::Clear, Start::Keep].map(Way::depth), A::DEPTH_STENCIL_ATTACHMENT_WRITE);
    for (format, [clear, keep], write) in [color, depth] {
        let mut script = Script::default();
        let t = script.transient("t", format);
        script.kept("a", Raster, &[(t, clear)]);
        script.kept("b", Raster, &[(t, keep)]);
        let sent = play(Profile::single_queue(), &script);
        let between = sent.barriers("t")[1];
        assert!(
            !between.changes_layout()
                && between.src_access == write
                && between.dst_access.contains(write)
        );
    }
}

/// <https://github.com/google/filament/pull/8046>
#[test]
fn barriers_remain_where_no_layout_ever_changes() {
    let mut script = Script::default();
    let t = script.transient("t", COLOR);
    script.kept("a", Raster, &[(t, cleared())]);
    script.kept("b", Raster, &[(t, sampled())]);
    script.kept("c", Raster, &[(t, cleared())]);
    let sent = play(Profile::unified_layouts(), &script);
    let later: Vec<_> = sent.barriers("t")[1..]
        .iter()
        .map(|b| (b.old_layout, b.src_stages, b.dst_stages))
        .collect();
    let (output, fragment) = (S::COLOR_ATTACHMENT_OUTPUT, S::FRAGMENT_SHADER);
    assert_eq!(later, [(L::GENERAL, output, fragment), (L::GENERAL, fragment, output)]);
}

/// <https://github.com/godotengine/godot/pull/87512>
#[test]
fn a_second_reader_in_another_stage_sees_the_write_and_holds_up_the_next() {
    let mut script = Script::default();
    let t = script.transient("t", COLOR);
    script.kept("a", Compute, &[(t, dispatch(Access::STORAGE_WRITE))]);
    script.kept("b", Raster, &[(t, sampled())]);
    script.kept("c", Raster, &[(t, sampled().at(Stages::VERTEX_SHADER))]);
    script.kept("d", Compute, &[(t, dispatch(Access::STORAGE_WRITE))]);
    let sent = play(Profile::single_queue(), &script);
    let (barriers, both) = (sent.barriers("t"), S::VERTEX_SHADER | S::FRAGMENT_SHADER);
    assert_eq!((barriers[1].dst_stages, barriers[2].src_stages), (both, both));
}

/// <https://github.com/godotengine/godot/pull/99073>
#[test]
fn a_write_to_part_of_an_atlas_keeps_the_earlier_writer() {
    let mut script = Script::default();
    let atlas = script.transient("atlas", COLOR);
    for half in ["left", "right"] {
        let step = script.pass(half, Raster, &[(atlas, cleared())]);
        (step.area, step.never_merge) = (Some(Outside::Kept), true);
    }
    script.kept("sample", Raster, &[(atlas, sampled())]);
    let sent = play(Profile::single_queue(), &script);
    assert_eq!(sent.ops(), [(Load::CLEAR, Store::STORE); 2]);
    let between = sent.barriers("atlas")[1];
    assert_eq!(
        (between.old_layout, between.src_access),
        (L::COLOR_ATTACHMENT_OPTIMAL, A::COLOR_ATTACHMENT_WRITE)
    );
}

/// <https://github.com/gfx-rs/wgpu/issues/376>
#[test]
fn sampling_depth_alone_transitions_stencil_with_it() {
    let mut script = Script::default();
    let d = script.transient("d", DEPTH_STENCIL);
    script.kept("a", Raster, &[(d, Way::depth(Start::Clear))]);
    script.kept("b", Raster, &[(d, sampled())]).uses[0].piece.aspects =
        framewright_vulkan::Aspects::DEPTH;
    let sent = play(Profile::single_queue(), &script);
    let [_, between] = sent.barriers("d")[..] else {
        panic!("one barrier should lie between the two")
    };
    let both = vk::ImageAspectFlags::DEPTH | vk::ImageAspectFlags::STENCIL;
    assert!(matches!(between.region, Some(Region::Image { aspects, .. }) if aspects == both));
}

/// <https://github.com/gfx-rs/wgpu/issues/5231>
#[test]
fn depth_that_is_only_tested_is_not_stored_even_by_its_last_user() {
    for read_again in [true, false] {
        let mut script = Script::default();
        let d = script.transient("d", DEPTH);
        script.kept("a", Raster, &[(d, Way::depth(Start::Clear))]);
        script.kept("b", Raster, &[(d, Way::named(Access::DEPTH_TEST, Raster)), (d, sampled())]);
        if read_again {
            script.kept("c", Raster, &[(d, sampled())]);
        }
        assert_eq!(play(Profile::single_queue(), &script).ops()[1], (Load::LOAD, Store::NONE));
    }
}

/// <https://github.com/KhronosGroup/Vulkan-ValidationLayers/issues/9509>
#[test]
fn a_depth_resolve_is_awaited_as_colour_output() {
    let mut script = Script::default();
    let samples =
        script.add("samples", Shape { samples: 4, ..Shape::image(DEPTH) }, Origin::Transient);
    let r = script.transient("r", DEPTH);
    script.kept("a", Raster, &[(samples, Way::depth(Start::Clear)), (r, Way::resolve(samples))]);
    script.kept("b", Raster, &[(r, sampled())]);
    let sent = play(Profile::single_queue(), &script);
    let between = sent.barriers("r")[1];
    assert_eq!(
        (between.src_stages, between.src_access),
        (S::COLOR_ATTACHMENT_OUTPUT, A::COLOR_ATTACHMENT_WRITE)
    );
}

/// <https://github.com/HansKristian-Work/vkd3d-proton/issues/2625>
#[test]
fn the_transition_before_a_load_allows_reads() {
    let shape = Shape::image(COLOR);
    for (states, load) in
        [(vec![], Load::DONT_CARE), (vec![(shape.whole(), COPIED_TO)], Load::LOAD)]
    {
        let mut world =
            World::importing(Profile::single_queue(), shape, states, Handover::UnderWay);
        let mut script = Script::default();
        let t = script.add("t", shape, Origin::Import(0));
        script.pass("a", Raster, &[(t, Way::color(Start::Keep))]);
        let sent = world.play(&script);
        assert_eq!(sent.ops(), [(load, Store::STORE)]);
        let Some(Command::PipelineBarrier(_, first)) = sent.commands().next() else {
            panic!("no transition")
        };
        assert!(
            first[0].changes_layout() && first[0].dst_access.contains(A::COLOR_ATTACHMENT_READ)
        );
        world.finish();
    }
}

/// <https://github.com/google/filament/pull/7421>
#[test]
fn an_imported_target_is_cleared_by_its_first_pass_only() {
    let shape = Shape::image(COLOR);
    let mut world = World::importing(Profile::single_queue(), shape, vec![], Handover::UnderWay);
    let mut script = Script::default();
    let t = script.add("t", shape, Origin::Import(0));
    script.kept("scene", Raster, &[(t, cleared())]);
    script.kept("ui", Raster, &[(t, Way::color(Start::Keep))]);
    assert_eq!(
        world.play(&script).ops(),
        [(Load::CLEAR, Store::STORE), (Load::LOAD, Store::STORE)]
    );
    world.finish();
}

/// <https://github.com/godotengine/godot/pull/118396>
#[test]
fn what_outlasts_the_frame_is_stored_and_discarded_contents_cannot_be_read() {
    let shape = Shape::image(COLOR);
    let mut world = World::new(
        Profile::single_queue(),
        Roster { imports: vec![shape], persistents: vec![shape], ..Roster::default() },
    );
    world.renew(0, vec![], Handover::UnderWay);
    let mut script = Script::default();
    for origin in [Origin::Import(0), Origin::Export(0), Origin::Current] {
        let t = script.add("t", shape, origin);
        script.pass("draw", Raster, &[(t, cleared())]);
    }
    script.items[1].exits.push((shape.whole(), State::sampled(Stages::FRAGMENT_SHADER)));
    assert_eq!(world.play(&script).ops(), [(Load::CLEAR, Store::STORE); 3]);

    let Rig { runtime, allocator, .. } = &mut world.rig;
    let kept = runtime.create_image(shape.image_desc(true));
    let mut frame: Frame = runtime.frame();
    let t = frame.persistent_image("t", kept);
    frame.raster("draw").color(t.clear(0.0));
    frame.leave_in(t, State::sampled(Stages::COMPUTE_SHADER).discarded());
    runtime.submit(&mut frame, allocator, &mut ()).unwrap();
    let mut frame: Frame = runtime.frame();
    let t = frame.persistent_image("t", kept);
    frame.compute("read").sample(t).side_effects();
    let refusal = runtime.submit(&mut frame, allocator, &mut ()).unwrap_err();
    assert!(
        matches!(refusal, Error::Graph(error) if *error.problem() == Problem::UndefinedContents)
    );
    world.finish();
}

/// <https://github.com/google/filament/pull/2029>
#[test]
fn a_culled_pass_leaves_no_usage_no_store_and_no_object() {
    let mut script = Script::default();
    let [t, u] = ["t", "u"].map(|name| script.transient(name, COLOR));
    let output = script.screen();
    script.pass("a", Raster, &[(t, cleared()), (output, cleared())]);
    script.pass("debug", Raster, &[(t, sampled()), (u, cleared())]);
    let mut world = World::plain(Profile::single_queue());
    let objects_before = world.rig.runtime.counters().live_objects;
    let sent = world.play(&script);
    let Region::Image { image, .. } = sent.attachments()[0].region else { unreachable!() };
    assert_eq!(world.rig.sim.image_usage(image), vk::ImageUsageFlags::COLOR_ATTACHMENT);
    assert_eq!(sent.ops(), [(Load::CLEAR, Store::DONT_CARE)]);
    assert_eq!(sent.outcome.plan.resources[u].placement, None);
    assert!(
        world.rig.runtime.counters().live_objects <= objects_before + 2,
        "only `t` and the heap are new"
    );
    world.finish();
}

/// Two chains of a write and a read, through `x` and through `y`, with the first on `queue`.
fn two_chains(queue: Queue) -> (Script, [usize; 2]) {
    let mut script = Script::default();
    let items = ["x", "y"].map(|name| script.transient(name, COLOR));
    for (item, [write, read], queue) in
        [(items[0], ["a", "b"], queue), (items[1], ["c", "d"], Queue::Graphics)]
    {
        script.pass(write, Compute, &[(item, dispatch(Access::STORAGE_WRITE))]).queue = queue;
        script.kept(read, Compute, &[(item, dispatch(Access::SAMPLED))]).queue = queue;
    }
    (script, items)
}

/// <https://github.com/Ipotrick/Daxa/commit/e9c2236c287b616425b9c2957f2718f0388581d7>
#[test]
fn an_image_leaves_undefined_only_after_the_last_user_of_its_bytes() {
    for split_barriers in [false, true] {
        let (script, items) = two_chains(Queue::Graphics);
        let mut world = World::plain(Profile::single_queue());
        world.rig.runtime.settings.options.split_barriers = split_barriers;
        let sent = world.play(&script);
        let first = sent.barriers("y")[0];
        let b = sent
            .commands()
            .position(|command| matches!(command, Command::BeginLabel(name) if name == "b"));
        let transition = sent.commands().position(|command| match command {
            Command::PipelineBarrier(_, all) | Command::SetEvent(_, all) => all.contains(first),
            _ => false,
        });
        assert!(
            sent.share_bytes(items)
                && first.old_layout == L::UNDEFINED
                && b.unwrap() < transition.unwrap()
        );
        world.finish();
    }
}

/// <https://github.com/Themaister/Granite/commit/217fe547e81dd64cc2476da0ba002c6fa0cc2251>
#[test]
fn chains_that_can_overlap_on_two_queues_share_no_bytes() {
    let (script, items) = two_chains(Queue::Compute);
    assert!(play(Profile::single_queue(), &script).share_bytes(items));
    let sent = play(Profile::three_families(), &script);
    assert!(!sent.share_bytes(items) && sent.batches.iter().all(|batch| batch.waits.is_empty()));
}

/// <https://github.com/o3de/o3de/pull/18199>
#[test]
fn the_first_user_of_heap_bytes_waits_for_the_last_frames_last() {
    let (mut script, items) = two_chains(Queue::Graphics);
    script.steps.pop();
    script.kept("d", Raster, &[(items[1], sampled())]);
    let mut world = World::plain(Profile::single_queue());
    let [_, second] = [(); 2].map(|()| world.play(&script));
    assert!(second.share_bytes(items));
    assert_eq!(second.barriers("x")[0].src_stages, S::FRAGMENT_SHADER);
    world.finish();
}

/// <https://github.com/Themaister/Granite/commit/54549f2f72b38a5205bf9c13b736f81d1cac89f2>
#[test]
fn history_follows_its_images_and_is_undefined_at_first_and_after_a_resize() {
    let mut rig = Rig::new(Profile::single_queue());
    let desc =
        ImageDesc::new_2d(COLOR, Size::Relative(1.0)).usage(Shape::image(COLOR).image_usage());
    let (history, sim) = (rig.runtime.create_history(desc), rig.sim.clone());
    let mut defined = Vec::new();
    for (number, side) in (1..).zip([32, 32, 32, 64, 64]) {
        let mut frame: Frame<Vec<bool>> = rig.runtime.frame();
        frame.set_reference_extent(Extent::new(side, side));
        let (images, sim) = (frame.history(["previous", "current"], history), &sim);
        frame.compute("taa").sample(images.previous).write(images.current).run(
            move |pass, defined| {
                defined.push(pass.is_defined(images.previous)?);
                let last =
                    crate::oracle::expect(pass.is_defined(images.previous)?.then_some(number - 1));
                for (image, access, finds) in [
                    (images.previous, Access::SAMPLED, last),
                    (images.current, Access::STORAGE_WRITE, Default::default()),
                ] {
                    let descriptor = pass.descriptor(image)?;
                    let target = framewright_sim::Target::View(
                        descriptor.image_view,
                        descriptor.image_layout,
                    );
                    sim.access(
                        pass.cmd(),
                        crate::perform::touch(target, dispatch(access).scope, finds, number),
                    );
                }
                Ok(())
            },
        );
        rig.runtime.submit(&mut frame, &mut rig.allocator, &mut defined).unwrap();
    }
    assert_eq!(defined, [false, true, true, false, true]);
    rig.finish();
}

/// <https://github.com/KhronosGroup/Vulkan-Samples/issues/1331>
#[test]
fn an_image_that_changes_family_is_released_and_acquired_alike() {
    let mut script = Script::default();
    let t = script.transient("t", COLOR);
    script.pass("a", Compute, &[(t, dispatch(Access::STORAGE_WRITE))]).queue = Queue::Compute;
    script.kept("b", Raster, &[(t, sampled())]);
    let sent = play(Profile::three_families(), &script);
    let halves = sent.barriers("t")[1..]
        .iter()
        .map(|b| (b.src_family, b.dst_family, b.old_layout, b.new_layout))
        .collect::<Vec<_>>();
    assert_eq!(halves, [(1, 0, L::GENERAL, L::SHADER_READ_ONLY_OPTIMAL); 2]);
}

/// <https://github.com/vsg-dev/VulkanSceneGraph/pull/968>
#[test]
fn the_wait_for_an_upload_holds_back_its_consumers_stages() {
    let mut script = Script::default();
    let v = script.add("v", Shape { concurrent: true, ..Shape::buffer(1, 256) }, Origin::Transient);
    script.pass("a", Transfer, &[(v, Way::named(Access::TRANSFER_WRITE, Transfer))]).queue =
        Queue::Transfer;
    script.kept("b", Raster, &[(v, Way::named(Access::VERTEX, Raster))]);
    let sent = play(Profile::three_families(), &script);
    let waits = sent
        .batches
        .iter()
        .flat_map(|batch| batch.waits.iter().map(|wait| (batch.family, wait.stages)));
    assert_eq!(waits.collect::<Vec<_>>(), [(0, S::ALL_COMMANDS)]);
}

fn clear_the_screen() -> Script {
    let mut script = Script::default();
    let screen = script.screen();
    script.pass("clear", Raster, &[(screen, cleared())]);
    script
}

/// <https://github.com/DiligentGraphics/DiligentCore/issues/682>
#[test]
fn the_present_semaphore_goes_with_the_image_not_with_the_frame() {
    let mut world = World::plain(Profile::single_queue());
    world
        .rig
        .sim
        .edit_surface(world.surfaces[0], |surface| surface.acquire_order = [0, 1, 0, 0].into());
    let signals = [(); 4].map(|()| world.play(&clear_the_screen()).batches[0].signals[0].semaphore);
    assert!(signals[0] != signals[1] && signals[2..] == [signals[0]; 2]);
    world.finish();
}

/// <https://github.com/gfx-rs/wgpu/issues/5723>
#[test]
fn frames_that_are_dropped_or_draw_nothing_never_run_the_swapchain_dry() {
    let (mut world, mut empty) = (World::plain(Profile::single_queue()), Script::default());
    empty.screen();
    for _ in 0..10 {
        world.run(&clear_the_screen(), Run { way_in: WayIn::Abandon, ..Run::default() }).unwrap();
        world.play(&empty);
    }
    world.play(&clear_the_screen());
    let info = world.rig.runtime.swapchain_info(world.swapchains[0]).unwrap();
    assert_eq!((info.presented, info.skipped), (1, 0));
    world.finish();
}

/// <https://github.com/aclysma/rafx/issues/239>
#[test]
fn a_pass_with_no_callback_still_clears_and_presents() {
    let mut world = World::plain(Profile::single_queue());
    let Rig { sim, runtime, allocator, .. } = &mut world.rig;
    let mut frame: Frame = runtime.frame();
    let screen = frame.present_to("screen", world.swapchains[0]);
    frame.raster("clear").color(screen.clear(1.0));
    runtime.submit(&mut frame, allocator, &mut ()).unwrap();
    let last = sim.sync_points().pop().unwrap();
    let Some(Region::Image { image, aspects, .. }) = last.barrier().unwrap().region else {
        unreachable!()
    };
    let state = sim.image_state(image, aspects, 0, 0);
    assert_eq!(
        (state.layout, state.content),
        (L::PRESENT_SRC_KHR, Content::Cleared([1f32.to_bits(), 0, 0, 0]))
    );
    assert_eq!(runtime.swapchain_info(world.swapchains[0]).unwrap().presented, 1);
    world.finish();
}

/// <https://github.com/vulkano-rs/vulkano/commit/6226762709fbe415afb045ae7187a073e4b45abf>
#[test]
fn a_failed_callback_commits_nothing_and_later_frames_run() {
    let shape = Shape::image(COLOR);
    let mut world = World::new(
        Profile::three_families(),
        Roster { persistents: vec![shape], ..Roster::default() },
    );
    let mut script = Script::default();
    let (t, screen) = (script.add("t", shape, Origin::Persistent(0)), script.screen());
    script.pass("a", Compute, &[(t, dispatch(Access::STORAGE_READ_WRITE))]).queue = Queue::Compute;
    script.pass("b", Raster, &[(t, sampled()), (screen, cleared())]);
    world.play(&script);
    let failed = world.run(&script, Run { fails: Some(1), ..Run::default() });
    assert!(
        matches!(failed, Err(Error::Misuse(FAILURE))) && world.rig.sim.submissions().is_empty()
    );
    for _ in 0..4 {
        let plan = world.play(&script).outcome.plan;
        assert!(plan.barriers.iter().any(|barrier| barrier.hazard == Hazard::Ownership));
    }
    world.finish();
}
