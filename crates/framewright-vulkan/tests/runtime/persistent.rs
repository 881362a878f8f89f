//! Resources that outlive a frame.

use std::cell::Cell;

use crate::rig::*;

const TRANSFERS: vk::ImageUsageFlags = vk::ImageUsageFlags::from_raw(0b11);

#[test]
fn a_history_swaps_without_recompiling_and_is_undefined_at_first_and_after_a_resize() {
    everywhere(|rig| {
        let history = rig
            .runtime
            .create_history(ImageDesc::new_2d(RGBA, Size::Relative(1.0)).usage(TRANSFERS));
        let had_history = Cell::new(false);
        let mut misses = Vec::new();
        for (number, side) in [8, 8, 8, 8, 8, 8, 4, 4].into_iter().enumerate() {
            let expected = ![0, 6].contains(&number);
            let mut frame = rig.frame();
            frame.set_reference_extent(Extent::new(side, side));
            let images = frame.history(["previous", "current"], history);
            frame
                .transfer("write")
                .on(Queue::Compute)
                .clear_image(images.current, [number as f32 / 255.0; 4]);
            let had_history = &had_history;
            frame.transfer("ask").copy_from(images.previous).side_effects().run(move |pass, _| {
                pass.is_defined(images.previous).map(|defined| had_history.set(defined))
            });
            let readback = read_back(&mut frame, images.previous, side.into());
            match expected {
                true => rig.expect_bytes(&mut frame, readback, &[number as u8 - 1]),
                false => drop(rig.submit(&mut frame).unwrap()),
            }
            assert_eq!(had_history.get(), expected, "frame {number}");
            misses.push(rig.runtime.counters().cache_misses);
        }
        assert_eq!(misses[2], misses[5]);
    });
}

#[test]
fn an_export_outlives_its_frame_and_the_heaps_reuse() {
    everywhere(|rig| {
        let mut frame = rig.frame();
        let image = copy_chain(&mut frame, rgba(16), 2, GREEN);
        frame.export(
            image,
            State::new(
                Scope::new(Stages::COPY, Accesses::TRANSFER_READ),
                Layout::TRANSFER_SRC_OPTIMAL,
            ),
        );
        let ticket = rig.submit(&mut frame).unwrap();
        let exported = rig.runtime.take_image(&frame, image).unwrap();
        assert!(rig.runtime.take_image(&frame, image).is_err());
        assert!(rig.sim.is_none() || !rig.runtime.is_complete(ticket).unwrap());

        for _ in 0..4 {
            let mut frame = rig.frame();
            let other = copy_chain(&mut frame, rgba(16), 2, RED);
            frame.export(
                other,
                State::new(
                    Scope::new(Stages::COPY, Accesses::TRANSFER_READ),
                    Layout::TRANSFER_SRC_OPTIMAL,
                ),
            );
            rig.submit(&mut frame).unwrap();
        }
        assert!(rig.runtime.is_complete(ticket).unwrap());
        let mut frame = rig.frame();
        let image = frame.persistent_image("exported", exported);
        let readback = read_back(&mut frame, image, 16);
        rig.expect_bytes(&mut frame, readback, &[0, 255, 0, 255]);
        rig.runtime.release(exported);
        assert!(rig.submit(&mut frame).unwrap_err().to_string().contains("released"));
    });
}

#[test]
fn a_persistent_buffer_crosses_queues_between_frames_and_is_released_in_flight() {
    everywhere(|rig| {
        let stored =
            rig.runtime
                .create_buffer(BufferDesc::new(64).usage(
                    vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST,
                ));
        for (half, queue) in [(0..32, Queue::Transfer), (32..64, Queue::Compute)] {
            let mut frame = rig.frame();
            let buffer = frame.persistent_buffer("stored", stored);
            frame.transfer("fill").on(queue).fill_buffer(buffer.range(half), 0x0403_0201);
            rig.submit(&mut frame).unwrap();
        }
        let mut frame = rig.frame();
        let (buffer, readback) =
            (frame.persistent_buffer("stored", stored), frame.readback("readback", 64));
        frame.transfer("read").copy_buffer(buffer, readback);
        let ticket = rig.submit(&mut frame).unwrap();
        let readback = rig.runtime.take_buffer(&frame, readback).unwrap();
        rig.runtime.release(stored);
        rig.submit(&mut rig.frame()).unwrap();
        rig.wait(ticket);
        rig.check_readback(readback, &[1, 2, 3, 4]);
    });
}

#[test]
fn a_resize_that_is_dropped_or_abandoned_loses_nothing() {
    everywhere(|rig| {
        let stored =
            rig.runtime.create_image(ImageDesc::new_2d(RGBA, Size::Relative(1.0)).usage(TRANSFERS));
        let declare = |rig: &Rig<'_>, side| {
            let mut frame = rig.frame();
            frame.set_reference_extent(Extent::new(side, side));
            (frame.persistent_image("stored", stored), frame)
        };
        for (side, color) in [(8, GREEN), (16, RED), (32, RED)] {
            let (image, mut frame) = declare(rig, side);
            frame.transfer("clear").clear_image(image, color);
            match side {
                8 => drop(rig.submit(&mut frame).unwrap()),
                16 => drop(rig.runtime.prepare(&mut frame, rig.allocator).unwrap()),
                _ => {
                    let recording = rig.record(&mut frame).unwrap();
                    rig.runtime.abandon(recording);
                }
            }
        }
        let (image, mut frame) = declare(rig, 8);
        let readback = read_back(&mut frame, image, 8);
        rig.expect_bytes(&mut frame, readback, &[0, 255, 0, 255]);
    });
}

#[test]
fn the_next_frame_follows_a_write_that_was_left_for_the_host() {
    everywhere(|rig| {
        let usage = vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST;
        let stored = rig.runtime.create_buffer(BufferDesc::new(64).usage(usage));
        let mut frame = rig.frame();
        let buffer = frame.persistent_buffer("stored", stored);
        frame.transfer("fill").fill_buffer(buffer, 0x0101_0101);
        frame.leave_in(buffer, State::HOST_READ);
        rig.submit(&mut frame).unwrap();
        let mut frame = rig.frame();
        let (buffer, readback) =
            (frame.persistent_buffer("stored", stored), frame.readback("readback", 64));
        frame.transfer("read").copy_buffer(buffer, readback);
        rig.expect_bytes(&mut frame, readback, &[1]);
    });
}

#[test]
fn an_export_whose_handle_the_engine_took_is_not_reused_or_destroyed_under_it() {
    on_sim(Profile::single_queue(), |rig, sim| {
        let export = |rig: &mut Rig<'_>| {
            let mut frame = rig.frame();
            let buffer = frame.readback("buffer", 64);
            frame.transfer("fill").fill_buffer(buffer, 1);
            let ticket = rig.submit(&mut frame).unwrap();
            rig.wait(ticket);
            rig.runtime.take_buffer(&frame, buffer).unwrap()
        };
        let first = export(rig);
        let handle = rig.runtime.buffer_handle(first).unwrap();
        rig.runtime.release(first);
        let second = export(rig);
        assert_ne!(rig.runtime.buffer_handle(second), Some(handle));
        assert_eq!(sim.stats().live_objects[&vk::ObjectType::BUFFER], 2);
    });
}

#[test]
fn a_frame_that_is_dropped_behind_an_abandoned_resize_loses_nothing() {
    everywhere(|rig| {
        let stored =
            rig.runtime.create_image(ImageDesc::new_2d(RGBA, Size::Relative(1.0)).usage(TRANSFERS));
        let declare = |rig: &Rig<'_>, side, color: Option<[f32; 4]>| {
            let mut frame = rig.frame();
            frame.set_reference_extent(Extent::new(side, side));
            let image = frame.persistent_image("stored", stored);
            color
                .into_iter()
                .for_each(|color| _ = frame.transfer("clear").clear_image(image, color));
            (read_back(&mut frame, image, side.into()), frame)
        };
        rig.submit(&mut declare(rig, 8, Some(GREEN)).1).unwrap();
        let resize = rig.record(&mut declare(rig, 16, Some(RED)).1).unwrap();
        let (_, mut dropped) = declare(rig, 8, Some(RED));
        drop(rig.runtime.prepare(&mut dropped, rig.allocator).unwrap());
        rig.runtime.abandon(resize);
        for _ in 0..2 {
            let (readback, mut frame) = declare(rig, 8, None);
            rig.expect_bytes(&mut frame, readback, &[0, 255, 0, 255]);
        }
    });
}

#[test]
fn an_export_that_is_released_after_a_dropped_frame_is_not_reused_while_in_flight() {
    everywhere(|rig| {
        rig.runtime.settings.frames_in_flight = 4;
        let export = |rig: &mut Rig<'_>, color| {
            let mut frame = rig.frame();
            let image = frame.image("export", rgba(8).usage(TRANSFERS));
            frame.transfer("clear").clear_image(image, color);
            frame.export(image, State::idle(Layout::TRANSFER_SRC_OPTIMAL));
            rig.submit(&mut frame).unwrap();
            rig.runtime.take_image(&frame, image).unwrap()
        };
        let (taken, mut frame) = (export(rig, GREEN), rig.frame());
        let image = frame.persistent_image("taken", taken);
        let readback = read_back(&mut frame, image, 8);
        let ticket = rig.submit(&mut frame).unwrap();
        let readback = rig.runtime.take_buffer(&frame, readback).unwrap();
        drop(rig.runtime.prepare(&mut frame, rig.allocator).unwrap());
        rig.runtime.release(taken);
        export(rig, RED);
        rig.wait(ticket);
        rig.check_readback(readback, &[0, 255, 0, 255]);
    });
}
