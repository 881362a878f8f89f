//! Frames that change: sizes, toggled passes, and a heap that grows and shrinks.

use crate::rig::*;

fn run_chain(rig: &mut Rig<'_>, side: u32, length: usize) -> Result<Ticket> {
    let mut frame = rig.frame();
    let last = copy_chain(&mut frame, rgba(side), length, RED);
    consume(&mut frame, last);
    rig.submit(&mut frame)
}

#[test]
fn the_heap_is_one_allocation_of_exactly_the_plans_size() {
    on_sim(Profile::single_queue(), |rig, sim| {
        run_chain(rig, 256, 5).unwrap();
        assert_eq!(sim.stats().created_objects[&vk::ObjectType::DEVICE_MEMORY], 1);
        assert_eq!(sim.stats().allocated_bytes, 2 * 256 * 256 * 4);
        assert_eq!(rig.runtime.counters().heap_bytes, sim.stats().allocated_bytes);
    });
}

#[test]
fn aliased_images_keep_their_data_while_plans_alternate_and_the_heap_grows_in_flight() {
    everywhere(|rig| {
        let mut pending = Vec::new();
        for (round, side) in [16, 32, 16, 64, 32, 16, 128, 16].into_iter().enumerate() {
            let (color, bytes) =
                if round % 2 == 0 { (RED, [255, 0, 0, 255]) } else { (GREEN, [0, 255, 0, 255]) };
            let mut frame = rig.frame();
            let last = copy_chain(&mut frame, rgba(side), 4, color);
            let readback = read_back(&mut frame, last, side.into());
            let ticket = rig.submit(&mut frame).unwrap();
            let stats = frame.plan().unwrap().stats;
            assert!(stats.heap_bytes < stats.unaliased_bytes);
            pending.push((ticket, rig.runtime.take_buffer(&frame, readback).unwrap(), bytes));
        }
        for (ticket, readback, bytes) in pending {
            rig.wait(ticket);
            rig.check_readback(readback, &bytes);
        }
    });
}

#[test]
fn toggling_a_pass_off_and_on_hits_the_cache_and_makes_nothing() {
    everywhere(|rig| {
        // A second command pool would be made whenever two frames first happen to be in flight.
        rig.runtime.settings.frames_in_flight = 1;
        [3, 2, 3, 2].into_iter().for_each(|length| _ = run_chain(rig, 32, length).unwrap());
        let before = rig.runtime.counters();
        [3, 2, 2, 3].into_iter().for_each(|length| _ = run_chain(rig, 32, length).unwrap());
        let after = rig.runtime.counters();
        assert_eq!((after.cache_misses, after.cache_hits - before.cache_hits), (2, 4));
        assert_eq!(after.objects_created, before.objects_created);
    });
}

#[test]
fn a_kept_frame_follows_its_area_clear_value_and_reference_extent() {
    everywhere(|rig| {
        let mut frame = rig.frame();
        frame.set_reference_extent(Extent::new(32, 32));
        let half = frame.image("half", ImageDesc::new_2d(RGBA, Size::Relative(0.5)));
        let area = frame.area(Extent::new(16, 16), Outside::Dead);
        let pass = frame.raster("draw").color(half.clear(RED)).within(area).handle();
        let corner = frame.readback("corner", 4);
        frame.transfer("read").copy_from(half).copy_to(corner).run(move |pass, _| {
            let (image, buffer) = (pass.image(half)?, pass.buffer(corner)?);
            let region = vk::BufferImageCopy::default()
                .image_subresource(image.first_mip())
                .image_extent(Extent::new(1, 1).to_vk());
            // SAFETY: one texel fits the buffer.
            unsafe {
                pass.device().cmd_copy_image_to_buffer(
                    pass.cmd(),
                    image.handle,
                    image.layout,
                    buffer.handle,
                    &[region],
                )
            };
            Ok(())
        });
        rig.expect_bytes(&mut frame, corner, &[255, 0, 0, 255]);

        // This leaves a readback buffer to spare.
        let ticket = rig.submit(&mut frame).unwrap();
        rig.wait(ticket);
        let before = rig.runtime.counters();
        frame.set_area(area, Extent::new(9, 7));
        frame.set_clear_value(pass, half, GREEN);
        rig.expect_bytes(&mut frame, corner, &[0, 255, 0, 255]);
        assert_eq!(rig.runtime.counters().cache_misses, 1);
        assert_eq!(rig.runtime.counters().objects_created, before.objects_created);

        frame.set_area(area, Extent::new(17, 16));
        assert!(
            rig.submit(&mut frame).unwrap_err().to_string().contains("outside the attachments")
        );
        frame.set_reference_extent(Extent::new(33, 32));
        rig.expect_bytes(&mut frame, corner, &[0, 255, 0, 255]);
        assert_eq!(frame.graph().resource(half.id()).extent, Extent::new(17, 16));
    });
}

#[test]
fn the_heap_grows_with_headroom_and_shrinks_when_idle() {
    on_sim(Profile::single_queue(), |rig, sim| {
        let need = |side: u64| 2 * side * side * 4;
        rig.runtime.settings.idle_frames = 8;
        run_chain(rig, 128, 2).unwrap();
        run_chain(rig, 512, 2).unwrap();
        assert_eq!(rig.runtime.counters().heap_bytes, need(512) + need(512) / 8);
        run_chain(rig, 528, 2).unwrap();
        assert_eq!(sim.stats().created_objects[&vk::ObjectType::DEVICE_MEMORY], 2);

        (0..20).for_each(|_| _ = run_chain(rig, 128, 2).unwrap());
        let counters = rig.runtime.counters();
        assert_eq!(
            (counters.heap_bytes, counters.cached_plans, counters.live_objects),
            (need(128), 1, 3)
        );
        assert_eq!(sim.stats().live_bytes, need(128));
    });
}

#[test]
fn a_reserved_heap_is_used_and_kept() {
    everywhere(|rig| {
        rig.runtime.settings.idle_frames = 2;
        rig.runtime.reserve_heap(rig.allocator, 8 << 20).unwrap();
        [256, 2048, 512, 16, 16, 16, 16, 16, 16]
            .into_iter()
            .for_each(|side| _ = run_chain(rig, side, 2).unwrap());
        assert_eq!(rig.runtime.counters().heap_bytes, 8 << 20);
        rig.runtime.reserve_heap(rig.allocator, 0).unwrap();
        (0..4).for_each(|_| _ = run_chain(rig, 16, 2).unwrap());
        assert!(rig.runtime.counters().heap_bytes < 1 << 20);
    });
}

#[test]
fn the_budget_is_obeyed_with_a_clear_error() {
    everywhere(|rig| {
        run_chain(rig, 1024, 2).unwrap();
        rig.runtime.settings.heap_budget = Some(1 << 20);
        let error = run_chain(rig, 1024, 2).unwrap_err();
        assert!(
            matches!(error, Error::OverBudget { needed, budget: 0x10_0000 } if needed >= 8 << 20),
            "{error}"
        );
        run_chain(rig, 256, 2).unwrap();
        assert!(rig.runtime.counters().heap_bytes <= 1 << 20);
    });
}

#[test]
fn exports_of_ever_new_sizes_do_not_pile_up() {
    on_this_sim(&Sim::null(Profile::single_queue()), |rig, _| {
        for side in 2048..2148 {
            let mut frame = rig.frame();
            let image = copy_chain(&mut frame, rgba(side), 0, RED);
            frame.export(image, State::sampled(Stages::FRAGMENT_SHADER));
            rig.submit(&mut frame).unwrap();
            assert!(rig.allocator.generate_report().allocations.len() <= 12, "at {side}");
        }
    });
}

#[test]
fn a_cached_plan_clears_to_each_frames_own_value_and_checks_it() {
    everywhere(|rig| {
        let clearing = |rig: &Rig<'_>, format, value: f32| {
            let mut frame = rig.frame();
            let image = frame.image("image", ImageDesc::new_2d(format, Extent::new(4, 4)));
            match format {
                vk::Format::D32_SFLOAT => frame.raster("clear").depth(image.clear(value)),
                _ => frame.raster("clear").color(image.clear(value)),
            };
            let readback = read_back(&mut frame, image, 4);
            (frame, readback)
        };
        for value in [0.0, -0.0, 0.5, 0.5, 0.0] {
            let (mut frame, readback) = clearing(rig, vk::Format::R32_SFLOAT, value);
            rig.expect_bytes(&mut frame, readback, &f32::to_ne_bytes(value));
        }
        for depth in [1.0, 2.0, 2.0, 1.0] {
            assert_eq!(
                rig.submit(&mut clearing(rig, vk::Format::D32_SFLOAT, depth).0).is_ok(),
                depth == 1.0
            );
        }
        assert_eq!(rig.runtime.counters().cache_misses, 2);
    });
}

#[test]
fn a_kept_frames_uploads_suit_the_runtime_that_it_is_submitted_to() {
    on_sim(Profile::single_queue(), |rig, _| {
        let features = Features {
            buffer_device_address: false,
            acceleration_structure: false,
            ..rig.desc.features
        };
        // SAFETY: the simulated device outlives the runtime.
        let mut plain = unsafe {
            Runtime::new(&DeviceDesc { features, ..rig.desc.clone() }, Settings::default())
        }
        .unwrap();
        let mut frame = rig.frame();
        let upload = frame.upload("upload", &[1; 4]);
        frame.compute("read").read(upload).side_effects();
        let mut has_address = |runtime: &mut Runtime| {
            runtime.prepare(&mut frame, rig.allocator).unwrap().buffer(upload).unwrap().address != 0
        };
        assert_eq!(
            [has_address(&mut plain), has_address(rig.runtime), has_address(&mut plain)],
            [false, true, false]
        );
        plain.destroy(rig.allocator).unwrap();
    });
}
