//! Many render areas in one rendering scope, and empty ones.

use framewright_core::dump::Dump;
use framewright_sim::Command;

use crate::rig::*;

pub const SIDE: u32 = 32;

fn square(x: u32, y: u32, side: u32) -> Rect {
    Rect { origin: [x, y], size: [side, side] }
}

/// Stands in for a draw: fills a rectangle of the first attachment with a number.
pub fn paint(device: &ash::Device, cmd: vk::CommandBuffer, rect: Rect, number: u32) {
    let attachment = vk::ClearAttachment {
        aspect_mask: vk::ImageAspectFlags::COLOR,
        color_attachment: 0,
        clear_value: vk::ClearValue { color: vk::ClearColorValue { uint32: [number; 4] } },
    };
    let rect = vk::ClearRect { rect: rect.to_vk(), base_array_layer: 0, layer_count: 1 };
    // SAFETY: callers are inside rendering, and give a rectangle within its area.
    unsafe { device.cmd_clear_attachments(cmd, &[attachment], &[rect]) };
}

pub fn numbers() -> ImageDesc {
    ImageDesc::new_2d(vk::Format::R32_UINT, Extent::new(SIDE, SIDE))
}

/// The bytes of such an image of zeros, after each rectangle in turn is filled with its number.
pub fn picture(rects: impl IntoIterator<Item = (Rect, u32)>) -> Vec<u8> {
    let mut pixels = vec![0; (SIDE * SIDE) as usize];
    for (Rect { origin, size }, number) in rects {
        for y in origin[1]..origin[1] + size[1] {
            for x in origin[0]..origin[0] + size[0] {
                pixels[(y * SIDE + x) as usize] = number;
            }
        }
    }
    pixels.into_iter().flat_map(u32::to_ne_bytes).collect()
}

/// An atlas of zeros, in which the nth tile clears its area to n and draws 100 + n in its corner.
fn atlas_frame(rig: &Rig<'_>, rects: &[Rect]) -> (Frame<'static>, Vec<AreaHandle>, Buffer) {
    let mut frame = rig.frame();
    let atlas = frame.image("atlas", numbers());
    let depth =
        frame.image("depth", ImageDesc::new_2d(vk::Format::D32_SFLOAT, Extent::new(SIDE, SIDE)));
    frame.raster("background").color(atlas.clear(0.0));
    let mut areas = Vec::new();
    for (&rect, number) in rects.iter().zip(1..) {
        let area = frame.area(rect, Outside::Kept);
        let tile = frame.raster("tile").within(area).depth(depth.clear(0.5));
        tile.color(atlas.clear(number as f32)).run(move |pass, _| {
            pass.set_viewport_and_scissor();
            let corner = Rect { size: [1, 1], ..Rect::from_vk(pass.area()) };
            paint(pass.device(), pass.cmd(), corner, 100 + number);
            Ok(())
        });
        areas.push(area);
    }
    let readback = read_back(&mut frame, atlas, SIDE.into());
    (frame, areas, readback)
}

fn atlas_picture(rects: &[Rect]) -> Vec<u8> {
    let drawn = rects.iter().zip(1..).filter(|(rect, _)| !rect.is_empty());
    picture(drawn.flat_map(|(&rect, number)| {
        [(rect, number), (Rect { size: [1, 1], ..rect }, 100 + number)]
    }))
}

#[test]
fn sixty_four_tiles_take_one_scope_and_keep_the_pixels_between_them() {
    everywhere(|rig| {
        let rects: Vec<_> = (0..64).map(|tile| square(tile % 8 * 4, tile / 8 * 4, 3)).collect();
        let (mut frame, _, readback) = atlas_frame(rig, &rects);
        rig.expect_bytes(&mut frame, readback, &atlas_picture(&rects));
        let plan = frame.plan().unwrap();
        assert_eq!(Vec::from_iter(plan.steps.iter().map(|step| step.passes.len())), [1, 64, 1]);
        let text = Dump::new(frame.graph(), plan).to_string();
        assert!(text.contains("is a tile in the rendering scope of"), "{text}");
        if let Some(sim) = rig.sim {
            let commands = sim.submissions().into_iter().flat_map(|batch| batch.commands);
            assert_eq!(commands.filter(|it| matches!(it, Command::BeginRendering(_))).count(), 2);
        }
    });
}

#[test]
fn tiles_may_move_overlap_and_be_empty_under_one_plan() {
    everywhere(|rig| {
        rig.runtime.settings.timestamps = true;
        rig.runtime.settings.labels = Labels::Passes;
        let (nothing, line) = (square(0, 0, 0), Rect { origin: [99, 0], size: [0, 8] });
        let (mut frame, areas, readback) = atlas_frame(rig, &[nothing; 3]);
        for rects in [
            [square(0, 0, 8), square(24, 24, 8), square(8, 16, 2)],
            [square(4, 4, 16), square(0, 0, 8), square(6, 6, 20)],
            [nothing, square(3, 5, 7), line],
            [nothing, line, nothing],
            [square(1, 1, 4), line, square(1, 1, 4)],
        ] {
            for (&area, rect) in areas.iter().zip(rects) {
                frame.set_area(area, rect);
            }
            rig.expect_bytes(&mut frame, readback, &atlas_picture(&rects));
        }
        assert_eq!(rig.runtime.counters().cache_misses, 1);

        frame.set_area(areas[2], square(30, 0, 4));
        let error = rig.submit(&mut frame).unwrap_err().to_string();
        assert!(error.contains("the render area reaches outside the attachments"), "{error}");
    });
}

#[test]
fn tiles_clear_every_layer_and_every_view() {
    everywhere(|rig| {
        for has_views in [false, true] {
            let mut frame = rig.frame();
            let atlas = frame.image("atlas", numbers().layers(2));
            frame.raster("background").color(atlas.clear(0.0));
            let tiles = [(square(0, 0, 4), 1), (square(8, 8, 4), 2)];
            for (rect, number) in tiles {
                let area = frame.area(rect, Outside::Kept);
                let tile = frame.raster("tile").within(area).color(atlas.clear(number as f32));
                if has_views {
                    tile.multiview();
                }
            }
            let readback = read_back(&mut frame, atlas.layer(1), SIDE.into());
            rig.expect_bytes(&mut frame, readback, &picture(tiles));
        }
    });
}

#[test]
fn a_pass_with_an_empty_area_is_not_recorded() {
    everywhere(|rig| {
        let mut frame = rig.frame();
        let (image, other) = (frame.image("image", numbers()), frame.image("other", numbers()));
        let [kept, dead] =
            [Outside::Kept, Outside::Dead].map(|outside| frame.area(Extent::new(8, 0), outside));
        let fails = |_: &Pass<'_>, _: &mut ()| Err(Error::Misuse("it was recorded"));
        frame.raster("background").color(image.clear(0.0));
        frame.raster("scaled").within(dead).sample(image).color(other.clear(1.0)).run(fails);
        frame.raster("tile").within(kept).sample(other).color(image.clear(1.0)).run(fails);
        frame.raster("bare").within(dead).side_effects().run(fails);
        let readback = read_back(&mut frame, image, SIDE.into());
        rig.expect_bytes(&mut frame, readback, &[0]);
    });
}
