//! Windows that are hidden, turned, lost and replaced.

use vk::SurfaceTransformFlagsKHR as Transform;

use crate::presenting::{clear_window, open_window, presented};
use crate::rig::*;

fn clearing<'a>(rig: &Rig<'_>, windows: &[Swapchain]) -> Frame<'a> {
    let mut frame = rig.frame();
    for &window in windows {
        let screen = frame.present_to("screen", window);
        frame.raster("clear").color(screen.clear(RED));
    }
    frame
}

#[test]
fn a_paused_window_is_left_alone_while_the_others_go_on() {
    on_sim(Profile::three_families(), |rig, sim| {
        let ((surface, hidden), (_, shown)) = (open_window(rig, sim), open_window(rig, sim));
        let mut frame = clearing(rig, &[hidden, shown]);
        rig.submit(&mut frame).unwrap();
        // It holds an image of an abandoned frame, and has promised its size to the next.
        let recording = rig.record(&mut frame).unwrap();
        rig.runtime.abandon(recording);
        assert!(rig.runtime.swapchain_extent(hidden).unwrap().is_some());

        sim.edit_surface(surface, |surface| surface.hidden = true);
        rig.runtime.pause_swapchain(hidden, true).unwrap();
        for _ in 0..5 {
            rig.submit(&mut frame).unwrap();
            assert_eq!(rig.runtime.swapchain_extent(hidden).unwrap(), None);
        }
        assert_eq!((presented(rig, hidden), presented(rig, shown)), (1, 6));
        assert_eq!(rig.runtime.swapchain_info(hidden).unwrap().skipped, 5);

        sim.edit_surface(surface, |surface| surface.hidden = false);
        rig.runtime.pause_swapchain(hidden, false).unwrap();
        rig.submit(&mut frame).unwrap();
        assert_eq!(presented(rig, hidden), 2);
    });
}

#[test]
fn the_areas_of_a_window_that_is_away_need_not_fit_the_size_that_it_had() {
    on_sim(Profile::single_queue(), |rig, sim| {
        let (_, window) = open_window(rig, sim);
        let split_screen = |rig: &mut Rig<'_>| {
            let mut frame = rig.frame();
            let screen = frame.present_to("screen", window);
            for x in [0, 100] {
                let half = frame.area(Rect { origin: [x, 0], size: [100, 80] }, Outside::Kept);
                frame.raster("camera").within(half).color(screen.clear(RED));
            }
            rig.submit(&mut frame)
        };
        assert!(split_screen(rig).unwrap_err().to_string().contains("reaches outside"));
        rig.runtime.pause_swapchain(window, true).unwrap();
        split_screen(rig).unwrap();
        rig.runtime.pause_swapchain(window, false).unwrap();
        rig.runtime.release_surface(window, rig.allocator).unwrap();
        split_screen(rig).unwrap();
        assert_eq!(presented(rig, window), 0);
    });
}

#[test]
fn pre_rotation_follows_the_display_and_keeps_its_natural_extent() {
    on_sim(Profile::tiler(), |rig, sim| {
        let (surface, window) = open_window(rig, sim);
        let (upright, sideways) = (Extent::new(40, 90), Extent::new(90, 40));
        // Where the top right corner of clip space must be drawn.
        let turns = [
            (Transform::ROTATE_90, sideways, [1.0, 1.0]),
            (Transform::ROTATE_270, sideways, [-1.0, -1.0]),
            (Transform::IDENTITY, upright, [1.0, -1.0]),
            (Transform::ROTATE_180, upright, [-1.0, 1.0]),
        ];
        for pre_rotate in [true, false] {
            rig.runtime.configure_swapchain(window, |desc| desc.pre_rotate = pre_rotate).unwrap();
            for (transform, seen, corner) in turns {
                sim.edit_surface(surface, |surface| {
                    surface.transform = Some(transform);
                    surface.extent = vk::Extent2D { width: seen.width, height: seen.height };
                });
                if !pre_rotate {
                    rig.runtime.configure_swapchain(window, |desc| desc.extent = seen).unwrap();
                }
                // The first present is suboptimal, which is how Android tells of a turn.
                clear_window(rig, window);
                let extent = rig.runtime.swapchain_extent(window).unwrap().unwrap();
                let info = rig.runtime.swapchain_info(window).unwrap();
                let [x, y] = info.rotation();
                let found = (info.transform, extent, [x[0] - y[0], x[1] - y[1]]);
                if pre_rotate {
                    assert_eq!(found, (transform, upright, corner));
                } else {
                    assert_eq!(found, (Transform::IDENTITY, seen, [1.0, -1.0]));
                }
            }
        }
    });
}

#[test]
fn a_lost_surface_is_replaced_under_a_kept_frame() {
    on_sim(Profile::tiler(), |rig, sim| {
        let (mut surface, window) = open_window(rig, sim);
        let mut frame = clearing(rig, &[window]);
        for round in 1..=20 {
            rig.submit(&mut frame).unwrap();
            assert_eq!(presented(rig, window), round);
            if round % 2 == 0 {
                let recording = rig.record(&mut frame).unwrap();
                assert!(rig.runtime.release_surface(window, rig.allocator).is_err());
                rig.runtime.abandon(recording);
            }
            if round % 3 == 0 {
                sim.edit_surface(surface, |surface| surface.lost = true);
                rig.submit(&mut frame).unwrap();
                let error = rig.runtime.swapchain_extent(window).unwrap_err();
                assert_eq!(error.vulkan_result(), Some(vk::Result::ERROR_SURFACE_LOST_KHR));
            }
            let next = sim.create_surface(30 + round as u32, 50);
            // SAFETY: a surface lives until it has been released.
            let attach = |rig: &mut Rig<'_>| unsafe { rig.runtime.attach_surface(window, next) };
            assert!(attach(rig).unwrap_err().to_string().contains("`release_surface`"));

            rig.runtime.release_surface(window, rig.allocator).unwrap();
            sim.destroy_surface(std::mem::replace(&mut surface, next));
            sim.edit_surface(next, |next| next.lost = true);
            assert!(attach(rig).is_err());
            assert_eq!(rig.runtime.swapchain_extent(window).unwrap(), None);
            rig.submit(&mut frame).unwrap();

            sim.edit_surface(next, |next| {
                next.lost = false;
                next.formats.drain(..round as usize % 4);
            });
            attach(rig).unwrap();
            let extent = rig.runtime.swapchain_extent(window).unwrap();
            assert_eq!(extent, Some(Extent::new(30 + round as u32, 50)));
            assert_eq!(sim.stats().live_objects[&vk::ObjectType::SWAPCHAIN_KHR], 1);
        }
    });
}
