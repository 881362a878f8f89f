//! The audit together with histories, streamed parts, tiles, split passes and special views.

use framewright_vulkan::framewright_core::Format as CoreFormat;
use vk::ImageUsageFlags as Usage;

use crate::audit::*;
use crate::rig::*;

const AFTER_FRAME: Fault = Fault::Unwritten { reader: None };

/// Workgroups that cover [`SIZE`], and those that miss the texels of [`right_edge`].
const ALL: [u32; 3] = [3, 2, 1];
const TOO_FEW: [u32; 3] = [2, 2, 1];

fn right_edge(layer: u32) -> Place {
    texels(0, layer, [16..21, 0..13], 65)
}

/// A program that draws a 1 wherever `condition` holds.
fn drawer(rig: &Rig, condition: &str) -> Program {
    let code = frag(&format!(
        "layout(location = 0) out uint color;
        void main() {{ if (!({condition})) discard; color = 1; }}"
    ));
    load(rig, "draw", &[&cover(), &code], &ProgramDesc::default())
}

#[test]
fn every_member_of_a_history_is_watched() {
    audited(|rig| {
        rig.context.runtime.settings.options.lend_history = true;
        let paint = painter(rig, "r32ui", PAINT);
        let desc = ImageDesc::new_2d(Format::R32_UINT, SIZE).usage(Usage::STORAGE | Usage::SAMPLED);
        let history: History = rig.context.runtime.create_history(HistoryDesc::new(desc).frames(3));
        for number in 0..10 {
            let mut frame = rig.frame();
            let taa = frame.history(["previous", "taa"], history);
            let oldest = frame.older("oldest", history, 3);
            frame.dispatch(&paint).if_undefined().bind("image", oldest.discard()).over(oldest);
            let is_faulty = number % 3 == 2;
            let mut pass = frame.dispatch(&paint);
            pass.declare(|pass| pass.sample(oldest)).bind("image", taa.current.discard());
            pass.groups(if is_faulty { TOO_FEW } else { ALL });
            drop(pass);
            let found = report(rig, &mut frame, 1);
            if is_faulty {
                assert_finds(&found, ["paint", "taa"], AFTER_FRAME, right_edge(0));
            } else {
                assert_clean(found);
            }
        }
    });
}

#[test]
fn layers_that_are_streamed_are_checked_in_each_frame() {
    audited(|rig| {
        let paint = painter(rig, "r32ui", PAINT);
        let desc = ImageDesc::new_2d(Format::R32_UINT, SIZE).layers(40);
        let array = rig.context.runtime.create_image(desc.usage(Usage::STORAGE | Usage::SAMPLED));
        let mut life = None;
        for number in 0..16 {
            let (layer, is_faulty) = (number * 7 % 40, number % 2 == 1);
            let mut frame = rig.frame();
            let array = frame.persistent_image("array", array);
            let groups = if is_faulty { TOO_FEW } else { ALL };
            frame.dispatch(&paint).bind("image", array.layer(layer).discard()).groups(groups);
            frame.compute("reader").sample(array.layer(layer)).side_effects();
            let found = report(rig, &mut frame, 1);
            if is_faulty {
                assert_finds(&found, ["paint", "array"], read_by("reader"), right_edge(layer));
            } else {
                assert_clean(found);
            }
            life = Some(frame.graph().resource(array.id()).life);
        }
        assert_eq!(life, Some(framewright_core::Life::Streamed));
    });
}

#[test]
fn a_tile_is_checked_wherever_it_moves_and_even_if_it_is_empty() {
    audited(|rig| {
        let draw = drawer(rig, "gl_FragCoord.x < 18");
        let mut frame = rig.frame();
        let atlas = frame.image("atlas", ImageDesc::new_2d(Format::R32_UINT, SIZE));
        frame.raster("clear").color(atlas.clear(0.0));
        let tiles =
            [0, 5, 10].map(|x| frame.area(Rect { origin: [x, 1], size: [5, 4] }, Outside::Kept));
        frame.raster("wipe").within(tiles[0]).color(atlas.clear(3.0));
        frame.draw_as("middle", &draw).within(tiles[1]).color(atlas.discard()).draw(0..3, 0..1);
        frame.draw_as("last", &draw).within(tiles[2]).color(atlas.discard()).draw(0..3, 0..1);
        read_later(&mut frame, atlas);
        assert_clean(report(rig, &mut frame, 2));
        frame.set_area(tiles[1], Rect { origin: [19, 1], size: [0, 4] });
        assert_clean(report(rig, &mut frame, 2));
        frame.set_area(tiles[2], Rect { origin: [15, 6], size: [5, 4] });
        let (found, hole) = (report(rig, &mut frame, 1), texels(0, 0, [18..20, 6..10], 8));
        assert_finds(&found, ["last", "atlas"], read_by("reader"), hole);
    });
}

#[test]
fn the_tiles_of_a_large_atlas_take_turns_and_bounded_memory() {
    audited(|rig| {
        const ATLAS_BYTES: u64 = 8 << 20;
        let paint = painter(rig, "r32ui", "imageStore(image, at, uvec4(1));");
        let draw = drawer(rig, "true");
        let mut frame = rig.frame();
        let size = Extent::new(2048, 1024);
        let atlas = frame.image("atlas", ImageDesc::new_2d(Format::R32_UINT, size));
        let texel = frame.upload("texel", &[1; 4]);
        frame.transfer("clear").clear_image(atlas, 0.0);
        for x in 0..20 {
            let tile = frame.area(Rect { origin: [x, 20], size: [1, 1] }, Outside::Kept);
            frame.transfer("glyph").copy_buffer_to_image_rect(texel, atlas, tile);
            frame.draw(&draw).within(tile).color(atlas.discard()).draw(0..3, 0..1);
            if x == 4 {
                let tile = frame.area(Extent::new(8, 6), Outside::Kept);
                frame.dispatch(&paint).within(tile).bind("image", atlas).over(1);
            }
        }
        read_later(&mut frame, atlas);
        let first = report(rig, &mut frame, 1);
        assert_eq!(first.findings, []);
        assert_says(&first.unwatched[0], &["atlas", "only four of its areas"]);
        let (second, overhang) = (report(rig, &mut frame, 1), texels(0, 0, [0..8, 6..8], 16));
        assert_finds(&second, ["paint", "atlas"], Fault::OutsideArea, overhang);
        // Its 43 passes would take as many copies.
        rig.submit(&mut frame).unwrap();
        let taken = rig.context.allocator.generate_report().total_allocated_bytes;
        assert!(taken < 14 * ATLAS_BYTES, "{} MiB", taken >> 20);
    });
}

#[test]
fn a_split_pass_is_checked_after_all_its_shares() {
    audited(|rig| {
        let draw = drawer(rig, "true");
        for (shares, is_faulty) in [(3, false), (2, true)] {
            let mut frame: Frame<'_> = rig.context.runtime.frame();
            let image = frame.image("scene", ImageDesc::new_2d(Format::R32_UINT, SIZE));
            frame.raster("split").color(image.discard()).run_split(|pass, _| {
                for third in pass.share().of(3).filter(|&third| third < shares) {
                    let scissor = Rect { origin: [7 * third as u32, 0], size: [7, 13] }.to_vk();
                    // SAFETY: it is a raster pass, and the scissor lies within its area.
                    unsafe {
                        draw.bind_in(pass)?;
                        pass.device().cmd_set_scissor(pass.cmd(), 0, &[scissor]);
                        pass.device().cmd_draw(pass.cmd(), 3, 1, 0, 0);
                    }
                }
                Ok(())
            });
            read_later(&mut frame, image);
            let Context { runtime, allocator, .. } = &mut rig.context;
            let run_all = |jobs: &mut [Job<'_>]| jobs.iter_mut().for_each(|job| job.run());
            let prepared = runtime.prepare(&mut frame, allocator).unwrap();
            let ticket = prepared.in_parallel(3, &run_all).submit(&mut ()).unwrap();
            runtime.wait(ticket, std::time::Duration::MAX).unwrap();
            let found = runtime.audit_report().unwrap();
            if is_faulty {
                let hole = texels(0, 0, [14..21, 0..13], 91);
                assert_finds(&found, ["split", "scene"], read_by("reader"), hole);
            } else {
                assert_clean(found);
            }
        }
    });
}

#[test]
fn a_volume_is_checked_through_its_depth_and_by_the_slice() {
    audited(|rig| {
        let source = "layout(binding = 0, r32ui) writeonly uniform uimage3D fog;
            void main() { imageStore(fog, ivec3(gl_GlobalInvocationID), uvec4(0)); }";
        let paint = load(rig, "paint", &[&comp(source)], &ProgramDesc::default());
        let draw = drawer(rig, "gl_FragCoord.x < 3");
        let extent = Extent { width: 5, height: 3, depth: 4 };
        let mut run = |depth, then: &dyn Fn(&mut Frame<'_>, Image)| {
            let mut frame = rig.frame();
            let fog = frame.image("fog", ImageDesc::new_3d(Format::R32_UINT, extent));
            frame.dispatch(&paint).bind("fog", fog.discard()).groups([5, 3, depth]);
            then(&mut frame, fog);
            read_later(&mut frame, fog);
            report(rig, &mut frame, 1)
        };
        let hole = |within, count| Place::Texels {
            aspect: Aspects::COLOR,
            mip: 0,
            layer: 0,
            within,
            count,
        };
        let last_slice = hole([0..5, 0..3, 3..4], 15);
        assert_finds(&run(3, &|_, _| {}), ["paint", "fog"], read_by("reader"), last_slice);
        assert_clean(run(4, &|frame, fog| {
            frame.raster("clear").color(fog.slice(0).clear(9.0));
            frame.draw(&draw).color(fog.slice(2)).draw(0..3, 0..1);
        }));
        let found = run(4, &|frame, fog| {
            frame.draw(&draw).color(fog.slice(2).discard()).draw(0..3, 0..1);
        });
        assert_finds(&found, ["draw", "fog"], read_by("reader"), hole([3..5, 0..3, 2..3], 6));
    });
}

#[test]
fn blocks_are_checked_through_their_view() {
    audited(|rig| {
        let paint = painter(rig, "rg32ui", &format!("if (at.y < 3) {PAINT}"));
        let mut frame = rig.frame();
        let image = frame.image("bc", ImageDesc::new_2d(Format::BC1_RGBA_UNORM_BLOCK, SIZE));
        let blocks = image.reinterpreted(CoreFormat::from_vk(Format::R32G32_UINT));
        frame.dispatch(&paint).bind("image", blocks.discard()).over(blocks);
        read_later(&mut frame, image);
        let (found, last_row) = (report(rig, &mut frame, 1), texels(0, 0, [0..21, 12..13], 21));
        assert_finds(&found, ["paint", "bc"], read_by("reader"), last_row);
    });
}

#[test]
fn ready_made_and_unordered_passes_raise_no_alarm() {
    audited(|rig| {
        let halves = ["at.x < 9", "at.x >= 9"];
        let halves = halves.map(|half| painter(rig, "r8ui", &format!("if ({half}) {PAINT}")));
        let mut frame = rig.frame();
        let desc = ImageDesc::new_2d(Format::R8_UINT, SIZE).full_mips();
        let [image, other] = ["image", "other"].map(|name| frame.image(name, desc));
        for half in &halves {
            let target = Binding::from(image.mip(0).discard()).unordered();
            frame.dispatch(half).bind("image", target).over(image.mip(0));
        }
        frame.mip_chain("mips", image, 5);
        frame.transfer("copy").copy_image(image, other);
        let [from, to] =
            [0, 9].map(|x| frame.area(Rect { origin: [x, 1], size: [3, 3] }, Outside::Kept));
        frame.transfer("move").copy_image_rect(other.mip(0), from, other.mip(0), to);
        let dead = frame.area(Rect { origin: [1, 1], size: [3, 3] }, Outside::Dead);
        frame.transfer("crop").copy_image_rect(image.mip(0), from, other.mip(1), dead);
        let [mips, rect] = ["mips", "rect"].map(|name| frame.readback(name, 401));
        frame.transfer("read").copy_image_to_buffer(other, mips);
        frame.transfer("read").copy_image_rect_to_buffer(other.mip(0), to, rect);
        assert_clean(report(rig, &mut frame, 10));
    });
}
