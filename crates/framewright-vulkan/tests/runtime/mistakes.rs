//! Mistakes that only the runtime can see. Each gets a message, and the next frame is fine.

use crate::embedding::with_engine_image;
use crate::rig::*;

#[track_caller]
pub fn refused(rig: &mut Rig<'_>, declare: impl FnOnce(&mut Frame<'_>), expected: &str) {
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
            (
                |pass, [own, ..], _| pass.image(own).map(drop),
                r#"resource "own": the pass did not declare"#,
            ),
            (|pass, [.., foreign], _| pass.view(foreign).map(drop), "is from another frame"),
            (
                |pass, _, buffer| pass.buffer(buffer.range(8..32)).map(drop),
                r#"resource "buffer", bytes 8..32: the pass did not declare"#,
            ),
        ];
        for (ask, expected) in cases {
            let declare = |frame: &mut Frame<'_>| {
                let (own, other) =
                    (frame.image("own", rgba(8).mips(2)), frame.image("other", rgba(8)));
                let buffer = frame.buffer("buffer", BufferDesc::new(64));
                let pass = frame
                    .raster("draw")
                    .color(own.mip(0).clear(RED))
                    .write(buffer.range(0..16))
                    .side_effects();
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
                _ = ["albedo", "again"]
                    .map(|name| frame.import_image(name, &external, State::UNDEFINED))
            };
            refused(
                rig,
                twice,
                r#"resource "again": the same object is already in the frame as "albedo""#,
            );
            let write = |frame: &mut Frame<'_>| {
                let image = frame.import_image("albedo", &external, State::UNDEFINED);
                frame.compute("paint").write(image);
            };
            refused(
                rig,
                write,
                r#"pass "paint", resource "albedo": the object was created without STORAGE usage"#,
            );
        });
        let stored = rig.runtime.create_image(rgba(8));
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
        refused(
            rig,
            too_wide,
            r#"pass "fill", resource "wide": the device can't create it: it is 1048576x1"#,
        );
    });
    on_sim(
        Profile {
            unsupported_formats: vec![vk::Format::D24_UNORM_S8_UINT],
            ..Profile::single_queue()
        },
        |rig, _| {
            let missing = |frame: &mut Frame<'_>| {
                let depth = frame.image(
                    "depth",
                    ImageDesc::new_2d(vk::Format::D24_UNORM_S8_UINT, Extent::new(8, 8)),
                );
                frame.raster("prepass").depth(depth.clear(0.0)).side_effects();
            };
            refused(
                rig,
                missing,
                "it has no D24_UNORM_S8_UINT images with DEPTH_STENCIL_ATTACHMENT usage",
            );
        },
    );
}

#[test]
fn sizes_that_do_not_fit_are_named() {
    everywhere(|rig| {
        let relative = |frame: &mut Frame<'_>| {
            _ = frame.image("half", ImageDesc::new_2d(RGBA, Size::Relative(0.5)))
        };
        refused(rig, relative, "`set_reference_extent`");
        let short = |frame: &mut Frame<'_>| {
            let image = copy_chain(frame, rgba(8), 0, RED);
            read_back(frame, image, 7);
        };
        refused(rig, short, r#"pass "read back", resource "readback": it is too small"#);
        refused(rig, |frame| frame.snapshot_after("nowhere", "nothing"), r#"no pass "nowhere""#);
    });
}

#[test]
fn what_would_be_an_invalid_call_or_a_wrong_result_is_refused() {
    fn of(frame: &mut Frame<'_>, format: vk::Format) -> Image {
        frame.image("image", ImageDesc::new_2d(format, Extent::new(4, 4)))
    }
    type Declare = fn(&mut Frame<'_>);
    let cases: [(Declare, &str); 10] = [
        (
            |frame| {
                let image = of(frame, RGBA);
                frame.compute("pass").write(image.srgb(true)).side_effects();
            },
            "does not support Storage access through a R8G8B8A8_SRGB view",
        ),
        (
            |frame| {
                let area = frame.area(Extent::new(1 << 20, 1), Outside::Dead);
                frame.raster("pass").within(area).side_effects();
            },
            "the render area reaches outside",
        ),
        (
            |frame| {
                let depth = of(frame, vk::Format::D32_SFLOAT);
                frame.raster("pass").depth(depth.clear(-1.0)).side_effects();
            },
            "from 0 to 1",
        ),
        (
            |frame| {
                let (source, target) =
                    (of(frame, vk::Format::R8_UNORM), of(frame, vk::Format::BC3_UNORM_BLOCK));
                frame.transfer("pass").side_effects().copy_image(source.maybe_undefined(), target);
            },
            "differs from the source",
        ),
        (
            |frame| {
                let image = of(frame, vk::Format::G8_B8R8_2PLANE_420_UNORM);
                consume(frame, image.maybe_undefined());
            },
            "YCbCr",
        ),
        (
            |frame| _ = frame.image("image", rgba(4).flags(vk::ImageCreateFlags::CUBE_COMPATIBLE)),
            "six square layers",
        ),
        (
            |frame| {
                let image = copy_chain(frame, rgba(4), 0, RED);
                frame.export(image, State::PRESENT);
            },
            "only a swapchain's image",
        ),
        (
            |frame| {
                let (image, scope) =
                    (of(frame, RGBA), Scope::new(Stages::COPY, Accesses::COLOR_ATTACHMENT_WRITE));
                frame.foreign("pass").raw(
                    image,
                    Effect::Overwrite,
                    State::new(scope, Layout::GENERAL),
                );
            },
            "none of its stages can make",
        ),
        (
            |frame| {
                let image = copy_chain(frame, rgba(4), 0, RED);
                frame.compute("pass").slots(0..4, Access::SAMPLED).side_effects();
                frame.assign_slot(3, image);
            },
            "a bindless slot after a pass has used that",
        ),
        (
            |frame| {
                let upload = frame.upload("upload", &[0; 16]).range(0..200);
                frame
                    .compute("pass")
                    .read(upload)
                    .side_effects()
                    .run(move |pass, _| pass.buffer(upload).map(drop));
            },
            "the resource has bytes 0..16",
        ),
    ];
    everywhere(|rig| cases.iter().for_each(|(declare, expected)| refused(rig, declare, expected)));
}

#[test]
fn a_readback_shows_nothing_of_earlier_frames_and_joins_no_later_one() {
    everywhere(|rig| {
        let mut taken = [8, 4].into_iter().map(|written| {
            let mut frame = rig.frame();
            let readback = frame.readback("readback", 8);
            frame.transfer("fill").fill_buffer(readback.range(0..written), 0x0101_0101);
            let ticket = rig.submit(&mut frame).unwrap();
            rig.wait(ticket);
            (written == 4).then(|| rig.runtime.take_buffer(&frame, readback).unwrap())
        });
        let readback = taken.find_map(|taken| taken).unwrap();
        refused(
            rig,
            |frame| _ = frame.persistent_buffer("again", readback),
            "a readback can't be brought",
        );
        let bytes = rig.runtime.read(readback).unwrap().unwrap();
        assert!(rig.sim.is_some() || bytes == [1, 1, 1, 1, 0, 0, 0, 0], "{bytes:?}");
    });
}

#[test]
fn a_contexts_runtime_refuses_another_contexts_allocator() {
    on_driver(|rig| {
        on_driver(|other| {
            let refused = |result: Result<()>| match result {
                Err(Error::Misuse(why)) => why.contains("allocator"),
                _ => false,
            };
            let mut frame = rig.frame();
            let image = copy_chain(&mut frame, rgba(4), 1, RED);
            let readback = read_back(&mut frame, image, 4);
            assert!(refused(rig.runtime.submit(&mut frame, other.allocator, &mut ()).map(drop)));
            assert!(refused(rig.runtime.reserve_heap(other.allocator, 1 << 20)));
            rig.expect_bytes(&mut frame, readback, &[255, 0, 0, 255]);
            assert!(refused(rig.runtime.destroy(other.allocator)));
            rig.expect_bytes(&mut frame, readback, &[255, 0, 0, 255]);
        });
    });
}

#[test]
fn a_runtime_that_is_destroyed_leaves_the_device_alone() {
    on_sim(Profile::single_queue(), |rig, _| {
        rig.runtime.destroy(rig.allocator).unwrap();
        let refused = |result: Result<()>| match result {
            Err(Error::Misuse(why)) => why.contains("destroyed"),
            _ => false,
        };
        assert!(refused(rig.submit(&mut rig.frame()).map(drop)));
        assert!(refused(rig.runtime.request_plan(&mut rig.frame()).map(drop)));
        assert!(refused(rig.runtime.reserve_heap(rig.allocator, 1 << 20)));
        assert!(refused(
            PipelineStore::open(rig.runtime, std::env::temp_dir().join("framewright-never-saved"))
                .map(drop)
        ));
    });
}
