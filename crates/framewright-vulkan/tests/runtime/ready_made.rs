//! What the ready-made passes accept and refuse, and the bytes that they leave.

use vk::Format as F;

use crate::mistakes::refused;
use crate::rig::*;

fn image(format: vk::Format, width: u32, height: u32) -> ImageDesc {
    ImageDesc::new_2d(format, Extent::new(width, height))
}

fn counting(length: usize) -> Vec<u8> {
    (0..length).map(|at| at as u8).collect()
}

fn filled(frame: &mut Frame<'_>, desc: ImageDesc, bytes: &[u8]) -> Image {
    let (upload, image) = (frame.upload("texels", bytes), frame.image("filled", desc));
    frame.transfer("upload").copy_buffer_to_image(upload, image.mip(0));
    image
}

#[track_caller]
fn expect_texels(rig: &mut Rig<'_>, frame: &mut Frame<'_>, image: Image, bytes: &[u8]) {
    let readback = frame.readback("readback", bytes.len() as u64);
    frame.transfer("read back").copy_image_to_buffer(image, readback);
    rig.expect_bytes(frame, readback, bytes);
}

#[test]
fn formats_from_after_vulkan_1_0_go_up_and_come_back() {
    on_driver(|rig| {
        for (format, texel) in [(F::A4R4G4B4_UNORM_PACK16, 2), (F::A4B4G4R4_UNORM_PACK16, 2)] {
            let (mut frame, bytes) = (rig.frame(), counting(5 * 3 * texel));
            let texture = filled(&mut frame, image(format, 5, 3), &bytes);
            expect_texels(rig, &mut frame, texture, &bytes);
        }
    });
}

#[test]
fn a_clear_goes_through_the_view_as_a_raster_pass_does() {
    on_driver(|rig| {
        let cases = [(RGBA, true, [188, 0, 255, 51]), (F::R8G8B8A8_SRGB, false, [128, 0, 255, 51])];
        for (format, encoded, bytes) in cases {
            let mut frame = rig.frame();
            let texel = frame.image("texel", image(format, 1, 1));
            frame.transfer("clear").clear_image(texel.srgb(encoded), [0.502, -1.0, 2.0, 0.2]);
            expect_texels(rig, &mut frame, texel, &bytes);
        }
        let as_words = |frame: &mut Frame<'_>| {
            let texel = frame
                .image("texel", rgba(1))
                .reinterpreted(framewright_core::Format::from_vk(F::R32_UINT));
            frame.transfer("clear").side_effects().clear_image(texel, [7, 0, 0, 0]);
        };
        refused(rig, as_words, "or as an attachment of a raster pass");
    });
}

#[test]
fn a_blit_never_ignores_a_view() {
    const BLACK_AND_WHITE: [u8; 8] = [0, 0, 0, 255, 255, 255, 255, 255];
    on_driver(|rig| {
        let through_a_view = |frame: &mut Frame<'_>| {
            let chain = filled(frame, image(RGBA, 2, 1).mips(2), &BLACK_AND_WHITE);
            frame.mip_chain("mips", chain.srgb(true), 2);
            consume(frame, chain);
        };
        refused(rig, through_a_view, "create the image in the format to blit in");

        // As the error advises. Drivers may round half grey either way.
        let mut frame = rig.frame();
        let chain = filled(&mut frame, image(F::R8G8B8A8_SRGB, 2, 1).mips(2), &BLACK_AND_WHITE);
        frame.mip_chain("mips", chain.srgb(true), 2);
        consume(&mut frame, chain.srgb(false));
        let readback = read_back(&mut frame, chain.mip(1), 1);
        let ticket = rig.submit(&mut frame).unwrap();
        let readback = rig.runtime.take_buffer(&frame, readback).unwrap();
        rig.wait(ticket);
        assert!(rig.runtime.read(readback).unwrap().unwrap()[0].abs_diff(188) <= 1);

        let mut frame = rig.frame();
        let (source, target) =
            (filled(&mut frame, rgba(1), &[9, 90, 200, 7]), frame.image("target", rgba(2)));
        frame.transfer("blit").blit(source.srgb(true), target.srgb(true), vk::Filter::NEAREST);
        expect_texels(rig, &mut frame, target, &[9, 90, 200, 7].repeat(4));
    });
}

#[test]
fn a_snapshot_has_the_format_in_which_its_pass_wrote() {
    everywhere(|rig| {
        let mut frame = rig.frame();
        frame.snapshot_after("draw", "image");
        let image = frame.image("image", rgba(2));
        frame.raster("draw").color(image.srgb(true).clear(RED));
        rig.submit(&mut frame).unwrap();
        assert_eq!(frame.snapshot().unwrap().format, F::R8G8B8A8_SRGB);
    });
}

#[test]
fn a_mip_chain_takes_the_nearest_texel_where_it_cannot_filter() {
    everywhere(|rig| {
        for (format, bytes) in
            [(F::D32_SFLOAT, 1f32.to_le_bytes()), (F::R32_UINT, 1u32.to_le_bytes())]
        {
            let mut frame = rig.frame();
            let chain = frame.image("chain", image(format, 4, 4).mips(3));
            frame.transfer("clear").clear_image(chain.mip(0), 1.0);
            frame.mip_chain("mips", chain, 3);
            expect_texels(rig, &mut frame, chain.mip(2), &bytes);
        }
    });
}

#[test]
fn images_are_copied_wherever_their_blocks_match() {
    let volume = ImageDesc::new_3d(RGBA, Extent { width: 2, height: 2, depth: 3 });
    let pairs = [
        (image(F::BC1_RGB_UNORM_BLOCK, 8, 6), image(F::R32G32_UINT, 2, 2), 32),
        (image(F::R32G32_UINT, 2, 2), image(F::BC1_RGB_UNORM_BLOCK, 8, 8), 32),
        (image(F::BC3_UNORM_BLOCK, 4, 4), image(F::BC7_UNORM_BLOCK, 4, 4), 16),
        (rgba(2).layers(3), volume, 48),
        (volume, rgba(2).layers(3), 48),
        (rgba(2).mips(2), image(F::R32_UINT, 2, 2).mips(2), 16),
    ];
    on_driver(|rig| {
        for (source, target, length) in pairs {
            let (mut frame, bytes) = (rig.frame(), counting(length));
            let (source, target) =
                (filled(&mut frame, source, &bytes), frame.image("target", target));
            frame.transfer("copy").copy_image(source.maybe_undefined(), target);
            expect_texels(rig, &mut frame, target.mip(0), &bytes);
        }
    });
}

#[test]
fn texels_are_copied_at_any_offset_that_suits_them() {
    everywhere(|rig| {
        let mut frame = rig.frame();
        let (texture, readback) =
            (frame.image("texture", image(F::R8_UNORM, 3, 1)), frame.readback("readback", 7));
        frame.transfer("clear").clear_image(texture, 1.0);
        frame.transfer("fill").fill_buffer(readback, 0x0403_0201);
        frame
            .transfer("odd")
            .on(Queue::Transfer)
            .copy_image_to_buffer(texture, readback.range(1..4));
        rig.expect_bytes(&mut frame, readback, &[1, 255, 255, 255, 1, 2, 3]);
    });
}

#[test]
fn a_short_source_keeps_the_rest_of_its_target() {
    on_driver(|rig| {
        let mut frame = rig.frame();
        let (list, readback) = (frame.upload("list", &[1; 8]), frame.readback("readback", 8));
        frame.transfer("fill").fill_buffer(readback, 0x0707_0707);
        frame.transfer("copy").copy_buffer(list, readback);
        for length in [8, 3, 0, 12] {
            frame.set_upload(list, &vec![1; length]);
            let bytes: Vec<_> = (0..8).map(|at| if at < length { 1 } else { 7 }).collect();
            rig.expect_bytes(&mut frame, readback, &bytes);
            let fill_is_needed = frame.plan().unwrap().passes[0].kept.is_some();
            assert_eq!(fill_is_needed, length < 8);
        }

        let mut frame = rig.frame();
        let (texel, readback) =
            (filled(&mut frame, rgba(1), &[1, 2, 3, 4]), frame.readback("readback", 8));
        frame.transfer("fill").fill_buffer(readback, 0x0707_0707);
        frame.transfer("copy").copy_image_to_buffer(texel, readback);
        rig.expect_bytes(&mut frame, readback, &[1, 2, 3, 4, 7, 7, 7, 7]);
    });
}

#[test]
fn empty_buffers_are_nothing_to_do() {
    everywhere(|rig| {
        let mut frame = rig.frame();
        let (none, empty) = (frame.upload("none", &[]), frame.buffer("empty", BufferDesc::new(0)));
        let (texel, readback) =
            (copy_chain(&mut frame, rgba(1), 0, RED), frame.readback("readback", 8));
        frame.transfer("fill").fill_buffer(readback, 0x0505_0505);
        frame.transfer("fill nothing").side_effects().fill_buffer(empty, 1);
        frame.transfer("fill no range").side_effects().fill_buffer(readback.range(3..3), 1);
        frame.transfer("copy nothing").side_effects().copy_buffer(none, readback);
        frame
            .transfer("copy to nothing")
            .side_effects()
            .copy_image_to_buffer(texel, readback.range(4..4));
        rig.expect_bytes(&mut frame, readback, &[5]);
    });
}

#[test]
fn what_vulkan_does_not_accept_is_refused() {
    type Declare = fn(&mut Frame<'_>);
    let cases: [(Declare, &str); 5] = [
        (
            |frame| {
                let [source, target] =
                    ["a", "b"].map(|name| frame.image(name, image(F::D32_SFLOAT_S8_UINT, 2, 2)));
                let pass = frame.transfer("blit").side_effects();
                pass.blit(
                    source.maybe_undefined(),
                    target.aspects(Aspects::DEPTH),
                    vk::Filter::NEAREST,
                );
            },
            "the same aspects",
        ),
        (
            |frame| {
                let (source, target) =
                    (copy_chain(frame, rgba(2), 0, RED), frame.image("target", rgba(4)));
                frame.transfer("blit").side_effects().blit(
                    source,
                    target,
                    vk::Filter::from_raw(-1),
                );
            },
            "use NEAREST",
        ),
        (
            |frame| {
                let buffer = frame.buffer("buffer", BufferDesc::new(16)).maybe_undefined();
                frame.transfer("copy").side_effects().copy_buffer(buffer.range(4..12), buffer);
            },
            "overlaps the source",
        ),
        (
            |frame| {
                let buffer = frame.buffer("buffer", BufferDesc::new(16));
                frame.transfer("fill").side_effects().fill_buffer(buffer.range(0..6), 0);
            },
            "multiples of 4",
        ),
        (
            |frame| {
                let image = copy_chain(frame, rgba(2), 0, RED);
                frame.transfer("copy").side_effects().copy_image(image, image);
            },
            "conflict",
        ),
    ];
    everywhere(|rig| {
        for (declare, expected) in cases {
            refused(rig, declare, expected);
        }
    });
}
