//! Histories: their depth, their age, resets, initial contents and culling.

use crate::rig::*;
use crate::tiles::{numbers, paint, picture};

const TRANSFERS: vk::BufferUsageFlags = vk::BufferUsageFlags::from_raw(
    vk::BufferUsageFlags::TRANSFER_SRC.as_raw() | vk::BufferUsageFlags::TRANSFER_DST.as_raw(),
);

fn word() -> BufferDesc {
    BufferDesc::new(4).usage(TRANSFERS)
}

/// The age of each member that a frame found, the newest first.
type Ages = Vec<Option<u64>>;

/// Reads `frames` members of a history, and writes the current one.
fn effect<'a>(rig: &Rig<'_>, history: History<Buffer>, frames: u32) -> Frame<'a, Ages> {
    let mut frame: Frame<Ages> = rig.runtime.frame();
    let current = frame.history(["previous", "current"], history).current;
    for back in 1..=frames {
        let older = frame.older("older", history, back);
        frame.transfer("look").copy_from(older).side_effects().run(move |pass, ages| {
            assert_eq!(pass.is_defined(older)?, pass.age(older)?.is_some());
            ages.push(pass.age(older)?);
            Ok(())
        });
    }
    frame.transfer("write").fill_buffer(current, 1);
    frame
}

fn ages(rig: &mut Rig<'_>, frame: &mut Frame<'_, Ages>) -> Ages {
    let mut ages = Vec::new();
    rig.runtime.submit(frame, rig.allocator, &mut ages).unwrap();
    ages
}

fn record(rig: &mut Rig<'_>, frame: &mut Frame<'_, Ages>) -> Recording {
    let prepared = rig.runtime.prepare(frame, rig.allocator).unwrap();
    // SAFETY: the tests abandon it.
    unsafe { prepared.record_batches(&mut Vec::new()) }.unwrap()
}

fn idle(rig: &mut Rig<'_>, frames: u32) {
    for _ in 0..frames {
        rig.submit(&mut rig.frame()).unwrap();
    }
}

#[test]
fn a_history_of_buffers_holds_each_of_its_frames_and_settles_on_one_plan() {
    everywhere(|rig| {
        let history = rig.runtime.create_history(HistoryDesc::new(word()).frames(3));
        let mut misses = Vec::new();
        for number in 1..=12u32 {
            let mut frame = rig.frame();
            let current = frame.history(["previous", "current"], history).current;
            frame.transfer("write").fill_buffer(current, number);
            let readback = frame.readback("readback", 12);
            for back in 1..=3 {
                let older = frame.older("older", history, back);
                let place = readback.range(u64::from(back - 1) * 4..).range(..4);
                frame.transfer("read").copy_buffer(older, place);
            }
            if number > 3 {
                let expected = [1, 2, 3].map(|back| (number - back).to_ne_bytes());
                rig.expect_bytes(&mut frame, readback, expected.as_flattened());
            } else {
                rig.submit(&mut frame).unwrap();
            }
            misses.push(rig.runtime.counters().cache_misses);
        }
        assert_eq!(misses[5], misses[11]);
        rig.runtime.release(history);
    });
}

#[test]
fn ages_count_the_display_frames_that_ran() {
    on_sim(Profile::three_families(), |rig, _| {
        let history = rig.runtime.create_history(HistoryDesc::new(word()).frames(2));
        let mut kept = effect(rig, history, 2);
        assert_eq!(ages(rig, &mut kept), [None, None]);
        assert_eq!(ages(rig, &mut kept), [Some(1), None]);
        idle(rig, 1000);
        assert_eq!(ages(rig, &mut kept), [Some(1001), Some(1002)]);

        let abandoned = [record(rig, &mut kept), record(rig, &mut kept)];
        for recording in abandoned {
            rig.runtime.abandon(recording);
        }
        let mut failing = effect(rig, history, 2);
        failing.compute("fail").side_effects().run(|_, _| Err(Error::Misuse("on purpose")));
        rig.runtime.submit(&mut failing, rig.allocator, &mut Vec::new()).unwrap_err();
        drop(rig.runtime.prepare(&mut kept, rig.allocator).unwrap());
        assert_eq!(ages(rig, &mut kept), [Some(1), Some(1002)]);

        for number in 0..3 {
            let mut shadows = rig.frame();
            shadows.set_display_frame(number);
            rig.submit(&mut shadows).unwrap();
            kept.set_display_frame(number);
            assert_eq!(ages(rig, &mut kept), [Some(1), Some(2)]);
        }
    });
}

#[test]
fn a_history_that_is_older_than_its_limit_starts_afresh() {
    on_sim(Profile::three_families(), |rig, _| {
        let history = rig.runtime.create_history(HistoryDesc::new(word()).frames(2).max_age(2));
        let mut frame = effect(rig, history, 2);
        ages(rig, &mut frame);
        idle(rig, 1);
        assert_eq!(ages(rig, &mut frame), [Some(2), None]);
        idle(rig, 2);
        // This frame does not bring in the oldest member, which expires all the same.
        assert_eq!(ages(rig, &mut effect(rig, history, 1)), [None]);
        assert_eq!(ages(rig, &mut frame), [Some(1), None]);
        assert_eq!(ages(rig, &mut frame), [Some(1), Some(2)]);
    });
}

#[test]
fn a_reset_happens_once_and_outlasts_frames_that_never_ran() {
    everywhere(|rig| {
        let history = rig.runtime.create_history(HistoryDesc::new(word()).frames(2));
        let mut kept = effect(rig, history, 2);
        let starts_afresh = |rig: &mut Rig<'_>, kept: &mut Frame<'_, Ages>| {
            assert_eq!(ages(rig, kept), [None, None]);
            assert_eq!(ages(rig, kept), [Some(1), None]);
            assert_eq!(ages(rig, kept), [Some(1), Some(2)]);
            assert_eq!(ages(rig, kept), [Some(1), Some(2)]);
        };
        starts_afresh(rig, &mut kept);
        kept.reset(history);
        starts_afresh(rig, &mut kept);

        let mut without_the_effect = rig.frame();
        without_the_effect.reset(history);
        rig.submit(&mut without_the_effect).unwrap();
        starts_afresh(rig, &mut kept);

        let before_the_cut = record(rig, &mut kept);
        kept.reset(history);
        let _void = record(rig, &mut kept);
        rig.runtime.abandon(before_the_cut);
        starts_afresh(rig, &mut kept);
    });
}

#[test]
fn a_resize_empties_each_member_unless_its_frame_never_ran() {
    everywhere(|rig| {
        let usage = vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST;
        let image = ImageDesc::new_2d(RGBA, Size::Relative(1.0)).usage(usage);
        let history = rig.runtime.create_history(HistoryDesc::new(image).frames(2));
        let mut frame: Frame<Ages> = rig.runtime.frame();
        let current = frame.history(["previous", "current"], history).current;
        for back in 1..=2 {
            let older = frame.older("older", history, back);
            let look = frame.transfer("look").copy_from(older).side_effects();
            look.run(move |pass, ages| pass.age(older).map(|age| ages.push(age)));
        }
        frame.transfer("write").clear_image(current, RED);
        for side in [8, 16] {
            frame.set_reference_extent(Extent::new(side, side));
            assert_eq!(ages(rig, &mut frame), [None, None]);
            assert_eq!(ages(rig, &mut frame), [Some(1), None]);

            frame.set_reference_extent(Extent::new(4, 4));
            let recording = record(rig, &mut frame);
            rig.runtime.abandon(recording);
            frame.set_reference_extent(Extent::new(2, 2));
            drop(rig.runtime.prepare(&mut frame, rig.allocator).unwrap());
            frame.set_reference_extent(Extent::new(side, side));
            assert_eq!(ages(rig, &mut frame), [Some(1), Some(2)]);
        }
    });
}

#[test]
fn a_history_refuses_frames_that_it_does_not_keep() {
    on_sim(Profile::single_queue(), |rig, _| {
        let cases = [(2, 3, "enough `frames`"), (2, 0, "count from 1"), (9, 1, "from 1 to 8")];
        for (frames, back, advice) in cases {
            let history = rig.runtime.create_history(HistoryDesc::new(word()).frames(frames));
            let mut frame = rig.frame();
            frame.older("older", history, back);
            let error = rig.submit(&mut frame).unwrap_err().to_string();
            assert!(error.starts_with(r#"resource "older""#) && error.contains(advice), "{error}");
        }
        let mut frame = rig.frame();
        let plain = frame.persistent_buffer("plain", rig.runtime.create_buffer(word()));
        frame.transfer("ask").copy_to(plain).run(move |pass, _| pass.age(plain).map(drop));
        assert!(rig.submit(&mut frame).unwrap_err().to_string().contains("members of a history"));
    });
}

#[test]
fn initial_contents_return_after_a_resize_a_reset_and_a_frame_that_never_ran() {
    everywhere(|rig| {
        let usage = vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST;
        let desc = ImageDesc::new_2d(RGBA, Size::Relative(1.0)).usage(usage);
        let history = rig.runtime.create_history(desc);
        let (initial, written) = ([255, 0, 0, 255], [0, 255, 0, 255]);
        let declare = |rig: &Rig<'_>, side: u32| {
            let mut frame = rig.frame();
            frame.set_reference_extent(Extent::new(side, side));
            let images = frame.history(["previous", "current"], history);
            frame.transfer("seed").if_undefined().clear_image(images.previous, RED);
            frame.transfer("write").clear_image(images.current, GREEN);
            (read_back(&mut frame, images.previous, side.into()), frame)
        };
        let (readback, mut frame) = declare(rig, 4);
        let recording = rig.record(&mut frame).unwrap();
        rig.runtime.abandon(recording);
        for pixel in [initial, written, written] {
            rig.expect_bytes(&mut frame, readback, &pixel);
        }
        frame.reset(history);
        for pixel in [initial, written] {
            rig.expect_bytes(&mut frame, readback, &pixel);
        }
        for pixel in [initial, written] {
            let (readback, mut resized) = declare(rig, 8);
            rig.expect_bytes(&mut resized, readback, &pixel);
        }
    });
}

#[test]
fn each_part_of_a_streamed_pool_is_initialized_once() {
    everywhere(|rig| {
        let pool = rig.runtime.create_buffer(BufferDesc::new(256).usage(TRANSFERS));
        let visit =
            |rig: &mut Rig<'_>, slot: u64, byte: u8, expected: u8, resets: &[PersistentBuffer]| {
                let mut frame = rig.frame();
                for &pool in resets {
                    frame.reset(pool);
                }
                let part = frame.persistent_buffer("pool", pool).range(slot * 8..slot * 8 + 4);
                for byte in [byte, 0xFF] {
                    frame
                        .transfer("seed")
                        .if_undefined()
                        .fill_buffer(part, u32::from_ne_bytes([byte; 4]));
                }
                let readback = frame.readback("readback", 4);
                frame.transfer("read").copy_buffer(part, readback);
                rig.expect_bytes(&mut frame, readback, &[expected]);
                frame.graph().resource(part.id()).life
            };
        for slot in 0..16 {
            visit(rig, slot, 1, 1, &[]);
            visit(rig, slot / 2, 2, 1, &[]);
        }
        assert_eq!(visit(rig, 20, 3, 3, &[]), framewright_core::Life::Streamed);
        visit(rig, 0, 4, 4, &[pool]);
        visit(rig, 20, 5, 5, &[]);
    });
}

#[test]
fn initial_contents_do_not_replace_what_was_written_in_pieces() {
    everywhere(|rig| {
        let pool = rig.runtime.create_buffer(BufferDesc::new(256).usage(TRANSFERS));
        let mut life = None;
        for slot in 0..16 {
            let part_of = |frame: &mut Frame<'_>| {
                frame.persistent_buffer("pool", pool).range(slot * 16..slot * 16 + 12)
            };
            let mut earlier = rig.frame();
            let part = part_of(&mut earlier);
            earlier.transfer("first").fill_buffer(part.range(..4), 0x0101_0101);
            rig.submit(&mut earlier).unwrap();

            let mut frame = rig.frame();
            let part = part_of(&mut frame);
            frame.transfer("second").fill_buffer(part.range(4..8), 0x0101_0101);
            frame.transfer("third").fill_buffer(part.range(8..), 0x0101_0101);
            frame.transfer("seed").if_undefined().fill_buffer(part, 0);
            let readback = frame.readback("readback", 12);
            frame.transfer("read").copy_buffer(part, readback);
            rig.expect_bytes(&mut frame, readback, &[1]);
            life = Some(frame.graph().resource(part.id()).life);
        }
        assert_eq!(life, Some(framewright_core::Life::Streamed));
    });
}

#[test]
fn depth_and_stencil_of_a_streamed_array_each_get_their_initial_contents() {
    on_sim(Profile::single_queue(), |rig, _| {
        let desc = ImageDesc::new_2d(vk::Format::D32_SFLOAT_S8_UINT, Extent::new(4, 4));
        let array =
            rig.runtime.create_image(desc.layers(16).usage(vk::ImageUsageFlags::TRANSFER_DST));
        let mut life = None;
        for layer in 0..8 {
            let mut frame = rig.frame();
            let image = frame.persistent_image("array", array).layer(2 * layer);
            for aspect in [Aspects::DEPTH, Aspects::STENCIL, Aspects::DEPTH] {
                frame.transfer("seed").if_undefined().clear_image(image.aspects(aspect), 0.0);
            }
            rig.submit(&mut frame).unwrap();
            assert!(frame.plan().unwrap().live().map(|pass| pass.index()).eq([0, 1]));
            life = Some(frame.graph().resource(image.id()).life);
        }
        assert_eq!(life, Some(framewright_core::Life::Streamed));
    });
}

#[test]
fn each_tile_rectangle_and_update_of_one_mip_gives_its_initial_contents() {
    everywhere(|rig| {
        use vk::ImageUsageFlags as Usage;
        let usage = Usage::COLOR_ATTACHMENT | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        let atlases = rig.runtime.create_image(numbers().layers(32).usage(usage));
        let tiles = [0, 8, 16].map(|x| Rect { origin: [x, 0], size: [2, 2] });
        let visit = |rig: &mut Rig<'_>, layer: u32, first: u32, expected: u32| {
            let mut frame = rig.frame();
            let atlas = frame.persistent_image("atlases", atlases).layer(2 * layer);
            let areas = tiles.map(|tile| frame.area(tile, Outside::Kept));
            frame.raster("zero").if_undefined().color(atlas.clear(0.0));
            frame.raster("tile").if_undefined().within(areas[0]).color(atlas.clear(first as f32));
            let texels = frame.upload("texels", &(first + 1).to_ne_bytes().repeat(4));
            frame
                .transfer("glyph")
                .if_undefined()
                .copy_buffer_to_image_rect(texels, atlas, areas[1]);
            frame.raster("draw").if_undefined().color(atlas).run(move |pass, _| {
                paint(pass.device(), pass.cmd(), tiles[2], first + 2);
                Ok(())
            });
            let readback = read_back(&mut frame, atlas, 32);
            let ticket = rig.submit(&mut frame).unwrap();
            let readback = rig.runtime.take_buffer(&frame, readback).unwrap();
            rig.wait(ticket);
            rig.check_host_bytes(readback, &picture(tiles.into_iter().zip(expected..)));
            frame.graph().resource(atlas.id()).life
        };
        for layer in 0..15 {
            visit(rig, layer, 1, 1);
            visit(rig, layer / 2, 5, 1);
        }
        assert_eq!(visit(rig, 15, 9, 9), framewright_core::Life::Streamed);
    });
}

#[test]
fn a_cullable_effect_runs_only_while_it_is_read_and_ages_meanwhile() {
    on_sim(Profile::three_families(), |rig, _| {
        let history = rig.runtime.create_history(word());
        let mut found = Vec::new();
        for is_read in [true, true, false, false, true, true] {
            let mut frame: Frame<Ages> = rig.runtime.frame();
            frame.cullable(history);
            let HistoryHandles { previous, current } = frame.history(["previous", "now"], history);
            if is_read {
                frame.transfer("show").copy_from(previous).side_effects();
            }
            let pass = frame.transfer("accumulate").copy_from(previous).copy_to(current);
            pass.run(move |pass, ages| pass.age(previous).map(|age| ages.push(age)));
            found.extend(ages(rig, &mut frame));
        }
        assert_eq!(found, [None, Some(1), Some(3), Some(1)]);
    });
}

#[test]
fn a_kept_frame_may_say_again_and_again_that_a_history_is_cullable() {
    on_sim(Profile::single_queue(), |rig, _| {
        let history = rig.runtime.create_history(rgba(4).usage(vk::ImageUsageFlags::STORAGE));
        let mut frame = rig.frame();
        let images = frame.history(["previous", "current"], history);
        frame.compute("effect").read(images.previous).write(images.current);
        for _ in 0..5 {
            frame.cullable(history);
            rig.submit(&mut frame).unwrap();
        }
        // The first frame finds the members in no state.
        assert_eq!(rig.runtime.counters().cache_misses, 2);
    });
}
