//! Swapchains through resizes, minimizing, failures and dropped frames.

use std::cell::RefCell;

use crate::rig::*;

pub fn open_window(rig: &mut Rig<'_>, sim: &Sim) -> (vk::SurfaceKHR, Swapchain) {
    let surface = sim.create_surface(64, 64);
    // SAFETY: the surface lasts as long as the simulated device.
    (
        surface,
        unsafe { rig.runtime.create_swapchain(surface, SwapchainDesc::new(Extent::new(64, 64))) }
            .unwrap(),
    )
}

pub fn clear_window(rig: &mut Rig<'_>, window: Swapchain) {
    let mut frame = rig.frame();
    let screen = frame.present_to("screen", window);
    frame.raster("clear").color(screen.clear(RED));
    rig.submit(&mut frame).unwrap();
}

pub fn presented(rig: &Rig<'_>, window: Swapchain) -> u64 {
    rig.runtime.swapchain_info(window).unwrap().presented
}

#[test]
fn resizing_and_minimizing_need_no_idle_wait_and_pile_nothing_up() {
    on_sim(Profile::three_families(), |rig, sim| {
        let (surface, window) = open_window(rig, sim);
        for width in (10..60).chain([0, 0, 0, 80]) {
            sim.edit_surface(surface, |surface| surface.extent.width = width);
            clear_window(rig, window);
            let expected = (width > 0).then_some(Extent::new(width, 64));
            assert_eq!(rig.runtime.swapchain_extent(window).unwrap(), expected);
            let before = presented(rig, window);
            clear_window(rig, window);
            assert_eq!(presented(rig, window) - before, u64::from(width > 0));
            assert!(sim.stats().live_objects.get(&vk::ObjectType::SWAPCHAIN_KHR) <= Some(&3));
        }
        assert_eq!(sim.stats().idle_waits, 0);
    });
}

#[test]
fn the_mode_count_and_size_can_be_chosen_and_changed() {
    on_sim(Profile::single_queue(), |rig, sim| {
        let (surface, window) = open_window(rig, sim);
        sim.edit_surface(surface, |surface| {
            surface.present_modes = vec![vk::PresentModeKHR::FIFO, vk::PresentModeKHR::MAILBOX];
            (surface.application_chooses_extent, surface.max_image_count) = (true, 5);
        });
        for (mode, images, expected) in [
            (vk::PresentModeKHR::MAILBOX, 4, (vk::PresentModeKHR::MAILBOX, 4)),
            (vk::PresentModeKHR::IMMEDIATE, 9, (vk::PresentModeKHR::FIFO, 5)),
        ] {
            let size = Extent::new(10 * images, 20);
            rig.runtime
                .configure_swapchain(window, |desc| {
                    (desc.present_mode, desc.images, desc.extent) = (mode, images, size)
                })
                .unwrap();
            assert_eq!(rig.runtime.swapchain_extent(window).unwrap(), Some(size));
            clear_window(rig, window);
            let info = rig.runtime.swapchain_info(window).unwrap();
            assert_eq!((info.present_mode, info.images), expected);
        }
    });
}

#[test]
fn a_dropped_or_failed_frame_leaves_its_image_for_the_next() {
    on_sim(Profile::single_queue(), |rig, sim| {
        let (_, window) = open_window(rig, sim);
        for round in 0..20 {
            let mut frame = rig.frame();
            let screen = frame.present_to("screen", window);
            let outcome =
                move || if round % 2 == 0 { Ok(()) } else { Err(Error::Misuse("the test's own")) };
            frame.raster("draw").color(screen.clear(RED)).run(move |_, _| outcome());
            let recorded = rig.record(&mut frame);
            assert_eq!(
                recorded.map(|recording| rig.runtime.abandon(recording)).is_ok(),
                round % 2 == 0
            );
        }
        let acquires = |sim: &Sim| {
            sim.fallible_calls().iter().filter(|call| call.name == "vkAcquireNextImageKHR").count()
        };
        clear_window(rig, window);
        assert_eq!((acquires(sim), presented(rig, window)), (1, 1));

        // No live pass uses the image, so none is acquired.
        let mut frame = rig.frame();
        frame.present_to("screen", window);
        rig.submit(&mut frame).unwrap();
        assert_eq!((acquires(sim), presented(rig, window)), (1, 1));
    });
}

#[test]
fn a_swapchain_can_be_destroyed_with_an_image_held_while_another_goes_on() {
    on_sim(Profile::single_queue(), |rig, sim| {
        let windows = [open_window(rig, sim).1, open_window(rig, sim).1];
        let mut frame = rig.frame();
        for window in windows {
            let screen = frame.present_to("screen", window);
            frame.raster("draw").color(screen.clear(RED));
        }
        let recording = rig.record(&mut frame).unwrap();
        rig.runtime.abandon(recording);
        rig.runtime.destroy_swapchain(windows[0], rig.allocator).unwrap();
        assert!(rig.submit(&mut frame).unwrap_err().to_string().contains("was destroyed"));
        (0..5).for_each(|_| clear_window(rig, windows[1]));
        assert_eq!(presented(rig, windows[1]), 5);
        assert_eq!(sim.stats().live_objects[&vk::ObjectType::SWAPCHAIN_KHR], 1);
    });
}

#[test]
fn the_image_is_acquired_after_the_earlier_passes_are_recorded() {
    on_sim(Profile::single_queue(), |rig, sim| {
        let (_, window) = open_window(rig, sim);
        let acquired =
            || sim.fallible_calls().iter().any(|call| call.name == "vkAcquireNextImageKHR");
        let seen = RefCell::new(Vec::new());
        let note = |_: &Pass<'_>, _: &mut ()| {
            seen.borrow_mut().push(acquired());
            Ok(())
        };
        let mut frame = rig.frame();
        let (scene, screen) = (frame.image("scene", rgba(64)), frame.present_to("screen", window));
        frame.raster("scene").color(scene.clear(RED)).run(note);
        frame.raster("present").sample(scene).color(screen.discard()).run(note);
        rig.submit(&mut frame).unwrap();
        assert_eq!(*seen.borrow(), [false, true]);
        let waits: Vec<Vec<_>> = sim
            .submissions()
            .iter()
            .map(|batch| batch.waits.iter().map(|wait| wait.stages).collect())
            .collect();
        assert_eq!(waits, [vec![], vec![vk::PipelineStageFlags2::COLOR_ATTACHMENT_OUTPUT]]);
        assert_eq!(sim.stats().submit_calls, 1);
    });
}

#[test]
fn a_failing_swapchain_skips_only_the_passes_that_depend_on_it() {
    for lost in [false, true] {
        on_sim(Profile::three_families(), |rig, sim| {
            let ((surface, left), (_, right)) = (open_window(rig, sim), open_window(rig, sim));
            let ran = RefCell::new(Vec::new());
            let note = |pass: &Pass<'_>, _: &mut ()| {
                ran.borrow_mut().push(pass.name().to_owned());
                Ok(())
            };
            let mut frame = rig.frame();
            let (scene, picked) = (frame.image("scene", rgba(64)), frame.readback("picked", 4));
            let (left_screen, right_screen) =
                (frame.present_to("left", left), frame.present_to("right", right));
            frame.raster("scene").color(scene.clear(RED)).run(note);
            frame.raster("left").sample(scene).color(left_screen.discard()).write(picked).run(note);
            frame.raster("left overlay").color(left_screen).run(note);
            frame.raster("right").sample(scene).color(right_screen.discard()).run(note);
            rig.submit(&mut frame).unwrap();
            assert_eq!(ran.take().len(), 4);

            sim.edit_surface(surface, |surface| {
                (surface.lost, surface.out_of_date) = (lost, !lost)
            });
            rig.submit(&mut frame).unwrap();
            assert_eq!(ran.take(), ["scene", "right"]);
            assert_eq!((presented(rig, left), presented(rig, right)), (1, 2));
            let picked = rig.runtime.take_buffer(&frame, picked).unwrap();
            assert!(rig.runtime.read(picked).unwrap_err().to_string().contains("skipped"));

            rig.submit(&mut frame).unwrap();
            assert_eq!(ran.take().len(), if lost { 2 } else { 4 });
            let state = rig.runtime.swapchain_extent(left).map_err(|error| error.vulkan_result());
            assert_eq!(
                state,
                if lost {
                    Err(Some(vk::Result::ERROR_SURFACE_LOST_KHR))
                } else {
                    Ok(Some(Extent::new(64, 64)))
                }
            );
        });
    }
}

#[test]
fn a_swapchain_that_is_drawn_only_together_with_a_failing_one_is_not_presented() {
    on_sim(Profile::single_queue(), |rig, sim| {
        let ((_, left), (surface, right)) = (open_window(rig, sim), open_window(rig, sim));
        let mut frame = rig.frame();
        let screens = [frame.present_to("left", left), frame.present_to("right", right)];
        frame.raster("left").color(screens[0].clear(RED));
        frame.raster("both").color(screens[0]).color(screens[1].clear(RED));
        sim.edit_surface(surface, |surface| surface.out_of_date = true);
        rig.submit(&mut frame).unwrap();
        assert_eq!((presented(rig, left), presented(rig, right)), (0, 0));
        rig.submit(&mut frame).unwrap();
        assert_eq!((presented(rig, left), presented(rig, right)), (1, 1));
    });
}

#[test]
fn each_images_view_is_announced_when_the_swapchain_is_made() {
    on_sim(Profile::single_queue(), |rig, sim| {
        rig.runtime.settings.notices = true;
        let (_, window) = open_window(rig, sim);
        assert_eq!(
            rig.runtime
                .notices()
                .filter(|notice| matches!(notice, Notice::ViewCreated { .. }))
                .count(),
            3
        );
        (0..6).for_each(|_| clear_window(rig, window));
        assert_eq!(rig.runtime.notices().count(), 0);
    });
}

#[test]
fn a_skipped_pass_leaves_a_persistent_image_as_it_was() {
    on_sim(Profile::three_families(), |rig, sim| {
        let (surface, window) = open_window(rig, sim);
        let stored = rig.runtime.create_image(
            rgba(64)
                .layers(3)
                .usage(vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::SAMPLED),
        );
        let mut frame = rig.frame();
        let image = frame.persistent_image("stored", stored);
        frame.raster("fill").color(image.layers(0..2).clear(RED));
        rig.submit(&mut frame).unwrap();

        let mut frame = rig.frame();
        let (image, screen) =
            (frame.persistent_image("stored", stored), frame.present_to("screen", window));
        consume(&mut frame, image.layers(0..2));
        frame
            .raster("draw")
            .color(screen.discard())
            .color(image.layer(1).clear(GREEN))
            .color(image.layer(2).clear(GREEN));
        sim.edit_surface(surface, |surface| surface.out_of_date = true);
        rig.submit(&mut frame).unwrap();
        let valid =
            |(part, state): (&Part, State)| part.mips_and_layers().1.map(move |_| state.valid);
        assert_eq!(
            frame.final_states(image).flat_map(valid).collect::<Vec<_>>(),
            [true, true, false]
        );
        let kept = sim
            .image_state(
                rig.runtime.image_handle(stored).unwrap(),
                vk::ImageAspectFlags::COLOR,
                0,
                1,
            )
            .content;
        assert_eq!(kept, framewright_sim::Content::Cleared(RED.map(f32::to_bits)));
        rig.submit(&mut frame).unwrap();
        assert!(frame.final_states(image).all(|(_, state)| state.valid));
    });
}

#[test]
fn another_graph_does_not_change_the_extent_that_was_promised() {
    on_sim(Profile::single_queue(), |rig, sim| {
        let (surface, window) = open_window(rig, sim);
        sim.edit_surface(surface, |surface| surface.application_chooses_extent = true);
        let size = rig.runtime.swapchain_extent(window).unwrap().unwrap();
        rig.runtime.configure_swapchain(window, |desc| desc.extent = size / 2).unwrap();
        rig.submit(&mut rig.frame()).unwrap();
        let mut frame = rig.frame();
        let screen = frame.present_to("screen", window);
        frame.raster("draw").color(screen.discard());
        rig.submit(&mut frame).unwrap();
        assert_eq!((frame.graph().resource(screen.id()).extent, presented(rig, window)), (size, 1));
        assert_eq!(rig.runtime.swapchain_extent(window).unwrap(), Some(size / 2));
    });
}

#[test]
fn an_old_swapchain_stays_until_graphics_work_behind_its_presents_is_complete() {
    on_sim(Profile::single_queue(), |rig, sim| {
        let (_, window) = open_window(rig, sim);
        let swapchains = || sim.stats().live_objects[&vk::ObjectType::SWAPCHAIN_KHR];
        clear_window(rig, window);
        rig.runtime.configure_swapchain(window, |desc| desc.images = 4).unwrap();
        rig.runtime.swapchain_extent(window).unwrap();
        (0..6).for_each(|_| _ = rig.submit(&mut rig.frame()).unwrap());
        assert_eq!(swapchains(), 2);
        (0..3).for_each(|_| clear_window(rig, window));
        assert_eq!(swapchains(), 1);
    });
}

#[test]
fn a_swapchain_gets_a_format_that_can_have_its_usage_or_an_error_that_names_one() {
    on_sim(Profile::single_queue(), |rig, sim| {
        let surface = sim.create_surface(64, 64);
        let mut desc = SwapchainDesc {
            usage: vk::ImageUsageFlags::STORAGE,
            ..SwapchainDesc::new(Extent::new(64, 64))
        };
        // SAFETY: the surface lasts as long as the simulated device, and a failure leaves it free.
        let mut create =
            |desc: &SwapchainDesc| unsafe { rig.runtime.create_swapchain(surface, desc.clone()) };
        let error = create(&desc).unwrap_err().to_string();
        assert!(error.contains("STORAGE") && error.contains("R8G8B8A8_UNORM"), "{error}");
        desc.formats.push(vk::SurfaceFormatKHR { format: RGBA, ..desc.formats[0] });
        let window = create(&desc).unwrap();
        assert_eq!(rig.runtime.swapchain_info(window).unwrap().format.format, RGBA);

        rig.runtime.configure_swapchain(window, |desc| desc.formats.clear()).unwrap();
        rig.runtime.swapchain_extent(window).unwrap();
        assert_eq!(
            rig.runtime.swapchain_info(window).unwrap().format.format,
            vk::Format::B8G8R8A8_UNORM
        );
    });
}

#[test]
fn a_suboptimal_swapchain_is_recreated_once() {
    for application_chooses_extent in [false, true] {
        on_sim(Profile::single_queue(), |rig, sim| {
            let (surface, window) = open_window(rig, sim);
            sim.edit_surface(surface, |surface| {
                surface.application_chooses_extent = application_chooses_extent
            });
            let mut recreations = |edit: fn(&mut framewright_sim::Surface)| {
                let before = sim.stats().created(vk::ObjectType::SWAPCHAIN_KHR);
                sim.edit_surface(surface, edit);
                for _ in 0..10 {
                    clear_window(rig, window);
                }
                sim.stats().created(vk::ObjectType::SWAPCHAIN_KHR) - before
            };
            assert_eq!(recreations(|surface| surface.suboptimal = true), 1);
            assert_eq!(recreations(|surface| surface.suboptimal = true), 1);
            assert_eq!(recreations(|surface| surface.always_suboptimal = true), 1);
            assert_eq!(recreations(|_| {}), 0);
            assert_eq!(presented(rig, window), 40);
        });
    }
}
