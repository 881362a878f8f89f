//! Mistakes that only the runtime can see. Each gets a message, and the next frame is fine.

use crate::embedding::with_engine_image;
use crate::rig::*;

#[track_caller]
fn refused(rig: &mut Rig<'_>, declare: impl FnOnce(&mut Frame<'_>), expected: &str) {
    let mut frame = rig.frame();
    declare(&mut frame);
    let message = rig.submit(&mut frame).unwrap_err().to_string();
    assert!(message.contains(expected), "{message}");

    let mut frame = rig.frame();
    let image = copy_chain(&mut frame, rgba(4), 1, GREEN);
    let readback = read_back(&mut frame, image, 4);
    rig.expect_bytes(&mut frame, readback, &[0, 255, 0, 255]);
}

#[test]
fn a_callback_may_resolve_only_what_its_pass_declared() {
    everywhere(|rig| {
        let foreign = rig.frame().image("foreign", rgba(8));
        type Ask = fn(&Pass<'_>, [Image; 3], Buffer) -> Result<()>;
        let cases: [(Ask, &str); 5] = [
            (
                |pass, [_, other, _], _| pass.view(other).map(drop),
                r#"pass "draw", resource "other": the pass did not declare this"#,
            ),
            (
                |pass, [own, ..], _| pass.view(own.mip(1)).map(drop),
                r#"resource "own", mip 1, layer 0: the pass did not declare"#,
            ),
            (|pass, [own, ..], _| pass.image(own).map(drop), r#"resource "own": the pass did not declare"#),
            (|pass, [.., foreign], _| pass.view(foreign).map(drop), "is from another frame"),
            (
                |pass, _, buffer| pass.buffer(buffer.range(8..32)).map(drop),
                r#"resource "buffer", bytes 8..32: the pass did not declare"#,
            ),
        ];
        for (ask, expected) in cases {
            let declare = |frame: &mut Frame<'_>| {
                let (own, other) = (frame.image("own", rgba(8).mips(2)), frame.image("other", rgba(8)));
                let buffer = frame.buffer("buffer", BufferDesc::new(64));
                let pass = frame.raster("draw").color(own.mip(0).clear(RED)).write(buffer.range(0..16)).side_effects();
                pass.run(move |pass, _| ask(pass, [own, other, foreign], buffer));
            };
            refused(rig, declare, expected);
        }
    });
}

#[test]
fn an_object_may_be_imported_once_and_used_as_it_was_created() {
    everywhere(|rig| {
        with_engine_image(rig, vk::ImageUsageFlags::SAMPLED, |rig, external| {
            let twice = |frame: &mut Frame<'_>| {
                _ = ["albedo", "again"].map(|name| frame.import_image(name, &external, State::UNDEFINED))
            };
            refused(rig, twice, r#"resource "again": the same object is already in the frame as "albedo""#);
            let write = |frame: &mut Frame<'_>| {
                let image = frame.import_image("albedo", &external, State::UNDEFINED);
                frame.compute("paint").write(image);
            };
            refused(rig, write, r#"pass "paint", resource "albedo": the object was created without STORAGE usage"#);
        });
        let stored = rig.runtime.create_image(rgba(8));
        refused(
            rig,
            |frame| _ = ["one", "two"].map(|name| frame.persistent_image(name, stored)),
            "already in the frame",
        );
        refused(rig, |frame| _ = frame.persistent_image("stored", stored), "must give its usage");
    });
}

#[test]
fn what_the_device_cannot_create_is_named() {
    everywhere(|rig| {
        let too_wide = |frame: &mut Frame<'_>| {
            let image = frame.image("wide", ImageDesc::new_2d(RGBA, Extent::new(1 << 20, 1)));
            frame.compute("fill").write(image).side_effects();
        };
        refused(rig, too_wide, r#"pass "fill", resource "wide": the device can't create it: it is 1048576x1"#);
    });
    on_sim(
        Profile { unsupported_formats: vec![vk::Format::D24_UNORM_S8_UINT], ..Profile::single_queue() },
        |rig, _| {
            let missing = |frame: &mut Frame<'_>| {
                let depth = frame.image("depth", ImageDesc::new_2d(vk::Format::D24_UNORM_S8_UINT, Extent::new(8, 8)));
                frame.raster("prepass").depth(depth.clear(0.0)).side_effects();
            };
            refused(rig, missing, "it has no D24_UNORM_S8_UINT images with DEPTH_STENCIL_ATTACHMENT usage");
        },
    );
}

#[test]
fn sizes_that_do_not_fit_are_named() {
    everywhere(|rig| {
        let relative = |frame: &mut Frame<'_>| _ = frame.image("half", ImageDesc::new_2d(RGBA, Size::Relative(0.5)));
        refused(rig, relative, "`set_reference_extent`");
        let short = |frame: &mut Frame<'_>| {
            let image = copy_chain(frame, rgba(8), 0, RED);
            read_back(frame, image, 7);
        };
        refused(rig, short, r#"pass "read back", resource "readback": it is too small"#);
        refused(rig, |frame| frame.snapshot_after("nowhere", "nothing"), r#"no pass "nowhere""#);
    });
}
