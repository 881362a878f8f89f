//! Effects that are written apart: viewports, the blackboard, descriptions, and other threads.

use std::rc::Rc;
use std::sync::Arc;
use std::sync::mpsc::channel;

use crate::rig::*;

#[derive(Clone, Copy)]
struct Depth(Image);

#[derive(Debug, PartialEq)]
struct Exposure(u32);

fn relative(scale: f32) -> ImageDesc {
    ImageDesc::new_2d(RGBA, Size::Relative(scale))
}

fn window_of(rig: &mut Rig<'_>, sim: &Sim, side: u32) -> (vk::SurfaceKHR, Swapchain) {
    let surface = sim.create_surface(side, side);
    let desc = SwapchainDesc::new(Extent::new(side, side));
    // SAFETY: the surface lasts as long as the simulated device.
    (surface, unsafe { rig.runtime.create_swapchain(surface, desc) }.unwrap())
}

#[test]
fn a_viewport_sees_its_own_values_and_those_around_it() {
    on_sim(Profile::single_queue(), |rig, _| {
        let mut frame = rig.frame();
        let [left, right] = ["left", "right"].map(|name| frame.viewport(name, Extent::new(8, 8)));
        frame.publish(Exposure(1));
        frame.in_viewport(left, |frame| frame.group("meter", |frame| frame.publish(Exposure(2))));
        frame.in_viewport(right, |frame| frame.published_mut::<Exposure>().unwrap().0 += 10);
        frame.in_viewport(left, |frame| {
            let mirror = frame.viewport("mirror", Extent::new(4, 4));
            frame.in_viewport(mirror, |frame| {
                assert_eq!(frame.published::<Exposure>().unwrap(), &Exposure(2));
                frame.publish(7u8);
            });
            let missing = frame.published::<u8>().unwrap_err().to_string();
            assert!(missing.contains("no `u8` is on the blackboard"), "{missing}");
        });
        assert_eq!(frame.published::<Exposure>().unwrap(), &Exposure(11));

        let shared = Arc::new(());
        frame.publish(shared.clone());
        drop(frame);
        assert_eq!(Arc::strong_count(&shared), 1);
        let mut next = rig.frame();
        assert!(next.published::<Exposure>().is_err());
        next.viewport("other", Extent::new(8, 8));
        next.in_viewport(left, |_| {});
        let foreign = rig.submit(&mut next).unwrap_err().to_string();
        assert!(foreign.contains("viewport number 1 is from another frame"), "{foreign}");
    });
}

#[test]
fn each_viewport_sizes_its_own_images_and_is_resized_alone() {
    everywhere(|rig| {
        let usage = vk::ImageUsageFlags::STORAGE | vk::ImageUsageFlags::SAMPLED;
        let mut frame: Frame<Vec<(u32, bool)>> = rig.runtime.frame();
        let left = frame.viewport("left", Extent::new(32, 32));
        let right = frame.viewport("right", Extent::new(16, 16));
        for viewport in [left, right] {
            frame.in_viewport(viewport, |frame| {
                let depth = frame.image("depth", relative(1.0));
                frame.raster("prepass").color(depth.clear(RED));
                frame.publish(Depth(depth));
            });
        }
        for viewport in [left, right] {
            let history = rig.runtime.create_history(relative(0.5).usage(usage));
            frame.in_viewport(viewport, |frame| {
                let Depth(depth) = *frame.published().unwrap();
                let ao = frame.history(["old ao", "ao"], history);
                assert_eq!(frame.extent(depth), frame.reference_extent());
                assert_eq!(frame.extent(ao.current), frame.extent(depth) / 2);
                let pass = frame.compute("ssao").sample(depth).sample(ao.previous);
                pass.write(ao.current).run(move |pass, seen| {
                    let width = pass.image(ao.current)?.extent.width;
                    seen.push((width, pass.is_defined(ao.previous)?));
                    Ok(())
                });
            });
        }
        let mut seen = Vec::new();
        rig.runtime.submit(&mut frame, rig.allocator, &mut seen).unwrap();
        frame.in_viewport(right, |frame| frame.set_reference_extent(Extent::new(8, 8)));
        frame.set_reference_extent(Extent::new(100, 100));
        rig.runtime.submit(&mut frame, rig.allocator, &mut seen).unwrap();
        assert_eq!(seen, [(16, false), (8, false), (16, true), (4, false)]);
    });
}

#[test]
fn a_handle_of_any_origin_is_described_before_the_frame_is_prepared() {
    on_sim(Profile::single_queue(), |rig, sim| {
        let mut exporting = rig.frame();
        let stale = exporting.image("made", rgba(4));
        exporting.raster("make").color(stale.clear(RED));
        exporting.export(stale, State::sampled(Stages::FRAGMENT_SHADER));
        rig.submit(&mut exporting).unwrap();
        let taken = rig.runtime.take_image(&exporting, stale).unwrap();
        let (_, window) = window_of(rig, sim, 48);

        let mut frame = rig.frame();
        let atlas = rig.runtime.create_image(rgba(64).mips(5).layers(6));
        let atlas = frame.persistent_image("atlas", atlas);
        assert_eq!((frame.mips(atlas), frame.layers(atlas), frame.samples(atlas)), (5, 6, 1));
        let part = atlas.mips(2..).layers(1..3).srgb(true);
        assert_eq!((frame.mips(part), frame.layers(part)), (3, 2));
        assert_eq!(frame.extent(part), Extent::new(16, 16));
        assert_eq!((frame.format(atlas), frame.format(part)), (RGBA, vk::Format::R8G8B8A8_SRGB));

        let taken = frame.persistent_image("taken", taken);
        assert_eq!(frame.extent(taken), Extent::new(4, 4));
        let screen = frame.present_to("screen", window);
        assert_eq!(frame.extent(screen), Extent::new(48, 48));
        assert_eq!(frame.format(screen), rig.runtime.swapchain_info(window).unwrap().format.format);
        frame.set_reference_extent(Extent::new(16, 8));
        let pyramid = frame.image("pyramid", relative(0.5).full_mips());
        assert_eq!((frame.extent(pyramid), frame.mips(pyramid)), (Extent::new(8, 4), 4));

        let pool = frame.persistent_buffer("pool", rig.runtime.create_buffer(BufferDesc::new(100)));
        let upload = frame.upload("upload", &[0; 12]);
        let sizes = [pool, pool.range(40..), upload].map(|buffer| frame.size(buffer));
        assert_eq!(sizes, [100, 60, 12]);
        assert_eq!((frame.extent(stale), frame.mips(stale)), (Extent::default(), 0));
    });
}

#[test]
fn a_window_that_is_resized_after_a_frame_took_its_size_is_skipped_once() {
    on_sim(Profile::single_queue(), |rig, sim| {
        let (surface, window) = window_of(rig, sim, 32);
        let declare = |rig: &Rig<'_>| {
            let mut frame = rig.frame();
            let screen = frame.present_to("screen", window);
            let side = frame.image("side", ImageDesc::new_2d(RGBA, frame.extent(screen)));
            frame.raster("draw").color(screen.clear(RED)).color(side.clear(RED));
            (frame.extent(screen).width, frame)
        };
        let (_, mut early) = declare(rig);
        sim.edit_surface(surface, |surface| {
            surface.extent = vk::Extent2D { width: 64, height: 64 }
        });
        rig.runtime.configure_swapchain(window, |desc| desc.extent = Extent::new(64, 64)).unwrap();
        rig.submit(&mut early).unwrap();
        assert_eq!(rig.runtime.swapchain_info(window).unwrap().skipped, 1);
        let (width, mut next) = declare(rig);
        rig.submit(&mut next).unwrap();
        assert_eq!((width, rig.runtime.swapchain_info(window).unwrap().skipped), (64, 1));
    });
}

#[test]
fn a_kept_frame_that_asks_for_its_windows_size_follows_a_resize() {
    on_sim(Profile::single_queue(), |rig, sim| {
        let (surface, window) = window_of(rig, sim, 32);
        let mut frame = rig.frame();
        let (screen, side) =
            (frame.present_to("screen", window), frame.image("side", relative(1.0)));
        frame.raster("draw").color(screen.clear(RED)).color(side.clear(RED));
        for (width, skipped) in [(32, 0), (64, 1), (16, 2)] {
            let size = Extent::new(width, width);
            sim.edit_surface(surface, |surface| {
                surface.extent = vk::Extent2D { width, height: width }
            });
            rig.runtime.configure_swapchain(window, |desc| desc.extent = size).unwrap();
            for _ in 0..3 {
                frame.set_reference_extent(frame.extent(screen));
                rig.submit(&mut frame).unwrap();
            }
            assert_eq!(frame.extent(screen), size);
            assert_eq!(rig.runtime.swapchain_info(window).unwrap().skipped, skipped);
        }
    });
}

#[test]
fn a_callback_consumes_its_draw_list_once() {
    on_sim(Profile::single_queue(), |rig, _| {
        let mut frame: Frame<Vec<String>> = rig.runtime.frame();
        let (list, unused) = (vec!["teapot".to_owned()], Arc::new(()));
        let draw = frame.compute("draw").side_effects().run_once(move |_, drawn| {
            drawn.extend(list);
            Ok(())
        });
        let held = unused.clone();
        frame.compute("culled").run_once(move |_, _| panic!("{held:?}"));
        let mut drawn = Vec::new();
        rig.runtime.submit(&mut frame, rig.allocator, &mut drawn).unwrap();
        let again = rig.runtime.submit(&mut frame, rig.allocator, &mut drawn).unwrap_err();
        assert!(
            again.to_string().starts_with(r#"pass "draw": its `run_once` callback"#),
            "{again}"
        );
        frame.set_callback(draw, |_, _| Ok(()));
        rig.runtime.submit(&mut frame, rig.allocator, &mut drawn).unwrap();
        drop(frame);
        assert_eq!((drawn, Arc::strong_count(&unused)), (vec!["teapot".to_owned()], 1));
    });
}

#[test]
fn frames_are_declared_on_one_thread_while_another_submits() {
    everywhere(|rig| {
        let (to_game, empty) = channel::<SendFrame>();
        let (to_renderer, declared) = channel();
        let game = std::thread::spawn(move || {
            for (frame, color) in empty.iter().zip([RED, GREEN, RED]) {
                let mut frame = frame.into_frame();
                let image = copy_chain(&mut frame, rgba(4), 2, color);
                frame.compute("list").side_effects().run_once(|_, _| Ok(()));
                let readback = read_back(&mut frame, image, 4);
                to_renderer.send((frame.into_send().unwrap(), readback)).unwrap();
            }
        });
        to_game.send(rig.frame().into_send().unwrap()).unwrap();
        for pixel in [[255, 0, 0, 255], [0, 255, 0, 255], [255, 0, 0, 255]] {
            let (frame, readback) = declared.recv().unwrap();
            to_game.send(rig.frame().into_send().unwrap()).unwrap();
            rig.expect_bytes(&mut frame.into_frame(), readback, &pixel);
        }
        game.join().unwrap();
    });
}

#[test]
fn a_frame_stays_on_its_thread_if_a_callback_may_have_to() {
    on_sim(Profile::single_queue(), |rig, _| {
        let local = Rc::new(());
        let callback = move |_: &Pass<'_>, _: &mut ()| {
            assert!(Rc::strong_count(&local) > 0);
            Ok(())
        };
        let (mut given, mut replaced) = (rig.frame(), rig.frame());
        given.compute("tied").run(callback.clone());
        let pass = replaced.compute("tied").run_once(|_, _| Ok(()));
        replaced.set_callback(pass, callback);
        for frame in [given, replaced] {
            let error = frame.into_send().err().unwrap().to_string();
            assert!(error.starts_with(r#"pass "tied": "#) && error.contains("run_once"), "{error}");
        }
    });
}

/// Submits graphs with these numbers to a device that finishes only what is waited for. Gives how
/// many are on it after each.
fn graphs_on_the_gpu(numbers: impl IntoIterator<Item = Option<u64>>) -> Vec<usize> {
    let mut counts = Vec::new();
    on_sim(Profile::three_families(), |rig, sim| {
        sim.set_lag(None);
        let mut running = Vec::new();
        let mut frame = rig.frame();
        let image = copy_chain(&mut frame, rgba(4), 1, RED);
        consume(&mut frame, image);
        for number in numbers {
            if let Some(number) = number {
                frame.set_display_frame(number);
            }
            running.push(rig.submit(&mut frame).unwrap());
            running.retain(|&ticket| !rig.runtime.is_complete(ticket).unwrap());
            counts.push(running.len());
        }
    });
    counts
}

#[test]
fn the_graphs_of_a_display_frame_are_one_frame_in_flight() {
    assert_eq!(graphs_on_the_gpu([None; 4]), [1, 2, 2, 2]);
    let numbers = [1, 1, 1, 2, 2, 2, 3, 3].map(Some).into_iter().chain([None; 2]);
    assert_eq!(graphs_on_the_gpu(numbers), [1, 2, 3, 4, 5, 6, 4, 5, 3, 2]);
    assert_eq!(graphs_on_the_gpu([Some(0); 600]).into_iter().max(), Some(512));
}

#[test]
fn what_each_display_frame_uses_is_not_idle() {
    on_sim(Profile::single_queue(), |rig, _| {
        rig.runtime.settings.idle_frames = 2;
        for number in 0..10 {
            for side in 1..=8 {
                let mut frame = rig.frame();
                frame.set_display_frame(number);
                let image = copy_chain(&mut frame, rgba(side), 1, RED);
                consume(&mut frame, image);
                rig.submit(&mut frame).unwrap();
            }
        }
        assert_eq!(rig.runtime.counters().cache_misses, 8);
    });
}

/// The same effect in two viewports, of which the right one is smaller and green.
fn two_viewports(frame: &mut Frame<'_>) {
    for (name, side, color) in [("left", 8, RED), ("right", 4, GREEN)] {
        let viewport = frame.viewport(name, Extent::new(side, side));
        frame.in_viewport(viewport, |frame| {
            let ao = frame.image("ao", relative(1.0));
            frame.raster("ssao").color(ao.clear(color));
            frame.group("post", |frame| {
                frame.compute("unrelated").side_effects();
                consume(frame, ao);
            });
        });
    }
}

#[test]
fn errors_and_timings_name_their_groups() {
    on_sim(Profile::single_queue(), |rig, _| {
        rig.runtime.settings.timestamps = true;
        let mut frame = rig.frame();
        two_viewports(&mut frame);
        let ticket = rig.submit(&mut frame).unwrap();
        rig.wait(ticket);
        let timed: Vec<_> =
            rig.runtime.timings().unwrap().1.iter().map(|timing| &*timing.name).collect();
        assert_eq!(timed[3..], ["right/ssao", "right/post/unrelated", "right/post/consume"]);

        frame.group("debug", |frame| {
            let unwritten = frame.image("lines", rgba(4));
            consume(frame, unwritten);
        });
        let error = rig.submit(&mut frame).unwrap_err().to_string();
        assert!(error.starts_with(r#"pass "debug/consume", resource "debug/lines""#), "{error}");
    });
}

#[test]
fn a_snapshot_finds_its_pass_and_image_with_or_without_their_groups() {
    on_driver(|rig| {
        let (left, right) = ([255, 0, 0, 255], [0, 255, 0, 255]);
        let cases = [
            ("ssao", "ao", left),
            ("right/ssao", "right/ao", right),
            ("right/ssao", "ao", right),
            ("/right/post/unrelated", "ao", right),
            ("right/ssao", "left/ao", left),
        ];
        for (pass, image, pixel) in cases {
            let mut frame = rig.frame();
            frame.snapshot_after(pass, image);
            two_viewports(&mut frame);
            let readback = frame.snapshot().unwrap().buffer;
            rig.expect_bytes(&mut frame, readback, &pixel);
        }
        let mut frame = rig.frame();
        frame.snapshot_after("/ssao", "ao");
        two_viewports(&mut frame);
        assert!(rig.submit(&mut frame).unwrap_err().to_string().contains(r#"no pass "/ssao""#));
    });
}
