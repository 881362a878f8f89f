//! When commands are kept, when they are not, and that what is kept is bounded and comes back.

use ash::vk;
use framewright_sim::{Command, Profile};
use framewright_vulkan::*;

use crate::rig::{Rig, call};
use crate::script::{COLOR, SIDE, Shape};

const PASSES: usize = 30;
const SIZE: Extent = Extent::new(SIDE, SIDE);

/// The passes whose callbacks were called.
type Called = Vec<usize>;
type TestFrame = Frame<'static, Called>;

fn note(number: usize) -> impl FnMut(&Pass<'_>, &mut Called) -> Result<()> {
    move |_, called| {
        called.push(number);
        Ok(())
    }
}

/// Light passes, each of which samples the one before, with the keys that `key_of` gives.
fn chain(frame: &mut TestFrame, key_of: impl Fn(usize) -> u64) -> Vec<PassHandle> {
    let (mut source, mut passes) = (None, Vec::new());
    for number in 0..PASSES {
        let target = frame.image("link", ImageDesc::new_2d(COLOR, SIZE));
        let mut pass = frame.compute("work").write(target).side_effects();
        if let Some(source) = source.replace(target) {
            pass = pass.sample(source);
        }
        passes.push(call!(pass.keyed(key_of(number))).work(1).run(note(number)));
    }
    passes
}

fn submit(rig: &mut Rig, frame: &mut TestFrame) -> Result<Called> {
    let mut called = Vec::new();
    rig.runtime.submit(frame, &mut rig.allocator, &mut called)?;
    Ok(called)
}

fn run(rig: &mut Rig, key_of: impl Fn(usize) -> u64) -> Called {
    let mut frame = rig.runtime.frame();
    chain(&mut frame, key_of);
    submit(rig, &mut frame).unwrap()
}

/// A rig whose chain, with keys of 0, is no longer recorded.
fn settled() -> Rig {
    let mut rig = Rig::new(Profile::single_queue());
    for _ in 0..8 {
        run(&mut rig, |_| 0);
    }
    assert_eq!(run(&mut rig, |_| 0), Called::new());
    rig
}

fn kept(rig: &Rig) -> usize {
    rig.runtime.counters().kept_command_buffers
}

#[test]
fn a_real_frame_records_only_the_passes_that_change() {
    for frames_in_flight in [1, 2, 3] {
        let mut rig = Rig::new(Profile::three_families());
        rig.runtime.settings.frames_in_flight = frames_in_flight;
        rig.runtime.settings.timestamps = frames_in_flight == 2;
        let surface = rig.sim.create_surface(SIDE, SIDE);
        let window =
            call!(rig.runtime.create_swapchain(surface, SwapchainDesc::new(SIZE))).unwrap();
        let usage = vk::ImageUsageFlags::STORAGE | vk::ImageUsageFlags::SAMPLED;
        let history = rig.runtime.create_history(ImageDesc::new_2d(COLOR, SIZE).usage(usage));
        let mut objects = 0;
        for number in 0..80u64 {
            let mut frame: TestFrame = rig.runtime.frame();
            // Two passes change, and one has a set of descriptors for each of three frames.
            chain(&mut frame, |pass| match pass {
                9 | 19 => number,
                25 => number % 3,
                _ => 0,
            });
            let view = frame.upload("view", &number.to_ne_bytes());
            let images = frame.history(["previous", "current"], history);
            let screen = frame.present_to("screen", window);
            let blend = frame.compute("blend").uniform(view).sample(images.previous);
            call!(blend.write(images.current).keyed(())).run(note(PASSES));
            let show = frame.raster("show").sample(images.current).color(screen.clear(0.0));
            call!(show.keyed(())).run(note(PASSES + 1));
            let called = submit(&mut rig, &mut frame).unwrap();
            if number < 40 {
                objects = rig.runtime.counters().objects_created;
            } else {
                assert_eq!(called, [9, 19]);
                assert_eq!(rig.runtime.counters().objects_created, objects);
            }
        }
        assert_eq!(rig.runtime.timings().is_some(), frames_in_flight == 2);
        rig.finish();
    }
}

#[test]
fn runs_with_little_work_are_not_kept() {
    let mut rig = Rig::new(Profile::single_queue());
    for number in 0..10 {
        let called = run(&mut rig, |pass| if pass % 8 == 0 { number } else { 0 });
        assert_eq!(called.len(), PASSES);
    }
    assert_eq!(kept(&rig), 0);
    rig.runtime.settings.reuse_threshold = Some(7);
    for number in 10..14 {
        run(&mut rig, |pass| if pass % 8 == 0 { number } else { 0 });
    }
    assert_eq!(run(&mut rig, |pass| u64::from(pass % 8 == 0)), [0, 8, 16, 24, 25, 26, 27, 28, 29]);
    rig.finish();
}

#[test]
fn a_pass_that_changes_every_few_frames_stops_disturbing_its_neighbours() {
    let mut rig = Rig::new(Profile::single_queue());
    for number in 0..120 {
        let called = run(&mut rig, |pass| if pass == 15 { number / 5 } else { 0 });
        assert!(number < 60 || called == [15], "frame {number} recorded {called:?}");
    }
    rig.finish();
}

#[test]
fn a_frame_that_has_long_been_changing_is_kept_once_it_rests() {
    let mut rig = Rig::new(Profile::single_queue());
    for number in 1..90 {
        assert_eq!(run(&mut rig, |_| number).len(), PASSES);
    }
    assert_eq!(kept(&rig), 0);
    assert!((0..64).any(|_| run(&mut rig, |_| 0).is_empty()));
    rig.finish();
}

#[test]
fn a_key_holds_only_for_its_callback_and_its_place_in_the_source() {
    let mut rig = settled();
    let mut frame = rig.runtime.frame();
    let passes = chain(&mut frame, |_| 0);
    frame.set_callback(passes[15], note(99));
    for _ in 0..6 {
        assert!(submit(&mut rig, &mut frame).unwrap().contains(&99));
    }

    for number in 0..20 {
        let mut frame: TestFrame = rig.runtime.frame();
        let pass = frame.compute("effect").side_effects();
        if number < 19 {
            call!(pass.keyed(())).run(note(0));
        } else {
            call!(pass.keyed(())).run(note(1));
        }
        let called = submit(&mut rig, &mut frame).unwrap();
        assert!(number < 10 || called == if number < 19 { vec![] } else { vec![1] });
    }

    // The ready-made pass vouches for its own callback, and not for one that replaces it.
    rig.runtime.settings.reuse_threshold = Some(1);
    for _ in 0..6 {
        let mut frame: TestFrame = rig.runtime.frame();
        let buffer = frame.buffer("buffer", BufferDesc::new(4));
        let mut pass = frame.transfer("fill").side_effects();
        pass.reborrow().fill_buffer(buffer, 0);
        pass.run(note(0));
        assert_eq!(submit(&mut rig, &mut frame).unwrap(), [0]);
    }
    rig.finish();
}

/// The commands of the last frame, in words.
fn last_commands(rig: &Rig) -> String {
    let submissions = rig.sim.take_submissions();
    format!("{:?}", submissions.last().unwrap().commands)
}

#[test]
fn ready_made_passes_follow_their_values_rectangles_and_names() {
    let mut rig = Rig::new(Profile::single_queue());
    rig.runtime.settings.reuse_threshold = Some(1);
    let mut settle = |name: &str, word: u32, width: u32| {
        let mut results = Vec::new();
        for _ in 0..12 {
            let reused = rig.runtime.counters().passes_reused;
            let mut frame: TestFrame = rig.runtime.frame();
            let buffer = frame.buffer("buffer", BufferDesc::new(4096));
            let image = frame.image("image", ImageDesc::new_2d(COLOR, SIZE));
            let area = frame.area(Extent::new(width, 1), Outside::Dead);
            frame.transfer(name).fill_buffer(buffer, word);
            frame.transfer("copy").side_effects().copy_buffer_to_image_rect(buffer, image, area);
            submit(&mut rig, &mut frame).unwrap();
            results.push((rig.runtime.counters().passes_reused - reused, last_commands(&rig)));
        }
        assert_eq!(results[11].0, 2);
        assert!(results.iter().all(|result| result.1.contains(name)));
        results[0].0
    };
    settle("first name", 0, 4);
    assert_eq!(settle("first name", 0, 4), 2);
    assert_eq!(settle("first name", 1, 4), 0);
    assert_eq!(settle("first name", 1, 5), 0);
    assert_eq!(settle("second name", 1, 5), 0);
    rig.finish();
}

#[test]
fn an_import_is_new_even_if_its_handle_is_not() {
    let mut rig = Rig::new(Profile::single_queue());
    let shape = Shape::buffer(1, 256);
    let buffer = rig.create(&shape).buffer();
    for _ in 0..2 {
        let external = call!(ExternalBuffer::new(buffer, shape.buffer_desc(true)));
        let mut calls = Vec::new();
        for _ in 0..12 {
            let mut frame: TestFrame = rig.runtime.frame();
            let imported = frame.import_buffer("import", &external, State::idle(Layout::UNDEFINED));
            call!(frame.compute("read").read(imported).side_effects().keyed(())).run(note(0));
            calls.push(submit(&mut rig, &mut frame).unwrap().len());
        }
        assert_eq!((calls[0], calls[11]), (1, 0));
    }
    rig.finish();
}

#[test]
fn nothing_is_replayed_for_a_hook_or_into_a_plain_command_buffer() {
    let mut rig = settled();
    rig.runtime.set_pass_hook(Some(Box::new(|_, _| {})));
    assert_eq!(run(&mut rig, |_| 0).len(), PASSES);
    rig.runtime.set_pass_hook(None);
    assert_eq!(run(&mut rig, |_| 0), Called::new());

    let graphics = rig.queue(Queue::Graphics);
    let (cmd, done) = (rig.begin(graphics), rig.moment());
    let (mut frame, mut called) = (rig.runtime.frame(), Vec::new());
    chain(&mut frame, |_| 0);
    let prepared = rig.runtime.prepare(&mut frame, &mut rig.allocator).unwrap();
    let recording = call!(prepared.record_into(cmd, &mut called)).unwrap();
    rig.sim.take_submissions();
    rig.send(graphics, cmd, &[], &[done]);
    let ticket = rig.runtime.commit(recording).unwrap();
    rig.wait(done);
    call!(rig.runtime.finished(ticket));
    assert_eq!(called.len(), PASSES);
    let commands = &rig.sim.take_submissions()[0].commands;
    assert!(!commands.iter().any(|command| matches!(command, Command::Execute(_))));
    rig.finish();
}

#[test]
fn a_pass_with_a_key_may_not_fill_an_upload() {
    let mut rig = Rig::new(Profile::single_queue());
    let mut frame: TestFrame = rig.runtime.frame();
    let upload = frame.blank_upload("lights", 4);
    let pass = frame.compute("shade").uniform(upload).side_effects();
    call!(pass.keyed(())).run(move |pass, _| pass.fill(upload).map(drop));
    let error = submit(&mut rig, &mut frame).unwrap_err().to_string();
    assert!(["shade", "lights", "Prepared::fill"].iter().all(|part| error.contains(part)));
    rig.finish();
}

#[test]
fn what_is_kept_is_bounded_and_comes_back() {
    let mut rig = settled();
    rig.sim.stop_logging();
    let mut dice = fastrand::Rng::with_seed(1);
    let mut most = 0;
    // Each key keeps to two values, but their combinations are ever new.
    for _ in 0..300 {
        let bits = dice.u64(..);
        run(&mut rig, |pass| bits >> pass & 1);
        most = most.max(kept(&rig));
    }
    assert!((24..=3 * 24).contains(&most), "{most}");

    // The last pass fails, so that no serial ever completes.
    for _ in 0..200 {
        let mut frame = rig.runtime.frame();
        chain(&mut frame, |_| 0);
        let last = call!(frame.compute("last").side_effects().keyed(()));
        last.run(|_, _| Err(Error::Misuse("it failed")));
        submit(&mut rig, &mut frame).unwrap_err();
        assert!(kept(&rig) <= most + 1);
    }

    rig.runtime.settings.idle_frames = 4;
    let pools = |rig: &Rig| rig.sim.stats().live(vk::ObjectType::COMMAND_POOL);
    let pools_before = pools(&rig);
    for _ in 0..80 {
        let mut frame = rig.runtime.frame();
        frame.compute("other").side_effects().run(note(0));
        submit(&mut rig, &mut frame).unwrap();
    }
    assert_eq!(kept(&rig), 0);
    assert!(pools(&rig) < pools_before);
    rig.finish();
}

#[test]
fn plans_that_leave_the_cache_take_their_commands_along() {
    let mut rig = Rig::new(Profile::single_queue());
    rig.runtime.settings.cached_plans = 2;
    for number in 0..100 {
        let mut frame: TestFrame = rig.runtime.frame();
        let image = frame.image("image", ImageDesc::new_2d(COLOR, Extent::new(1 + number / 5, 1)));
        call!(frame.compute("work").write(image).side_effects().keyed(())).run(note(0));
        submit(&mut rig, &mut frame).unwrap();
        assert!(kept(&rig) <= 3 * 2, "{}", kept(&rig));
    }
    assert!(rig.runtime.counters().passes_reused > 0);
    rig.finish();
}

#[test]
fn a_call_that_fails_while_commands_are_being_kept_leaves_none_half_recorded() {
    let warmed = || {
        let mut rig = Rig::new(Profile::single_queue());
        run(&mut rig, |_| 0);
        run(&mut rig, |_| 0);
        let calls = rig.sim.fallible_call_count();
        (rig, calls)
    };
    let (mut rig, first) = warmed();
    run(&mut rig, |_| 0);
    assert_eq!(kept(&rig), 1);
    let calls = first..rig.sim.fallible_call_count();
    rig.finish();
    for index in calls {
        let (mut rig, _) = warmed();
        rig.sim.fail_call(index, vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
        let mut frame = rig.runtime.frame();
        chain(&mut frame, |_| 0);
        let _ = submit(&mut rig, &mut frame);
        let last = (0..8).map(|_| submit(&mut rig, &mut frame).unwrap()).last();
        assert_eq!(last, Some(vec![]), "after call {index} failed");
        rig.finish();
    }
}
