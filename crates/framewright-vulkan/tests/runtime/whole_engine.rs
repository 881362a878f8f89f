//! Streaming, modules, histories and open scopes in one frame, as the manual shows them.

use std::time::Duration;

use vk::ImageUsageFlags as Usage;

use crate::rig::*;
use crate::threads::on_threads;
use crate::tiles::{numbers, paint, picture};

const fn square(x: u32, y: u32) -> Rect {
    Rect { origin: [x, y], size: [4, 4] }
}

const COPIES: Usage = Usage::from_raw(Usage::TRANSFER_SRC.as_raw() | Usage::TRANSFER_DST.as_raw());
const SPRITE: Rect = square(0, 8);
const TEXTURE: Rect = square(0, 16);
const GLYPHS: [Rect; 2] = [square(0, 0), square(8, 0)];
const DRAWS: usize = 8;

#[derive(Clone, Copy)]
struct Atlas(Image);
#[derive(Clone, Copy)]
struct Scene(Image);

fn draw(index: usize, number: u32) -> (Rect, u32) {
    (square(4 * index as u32, 0), number + index as u32)
}

fn bake_atlas(frame: &mut Frame<'_>, atlas: PersistentImage) {
    let atlas = frame.persistent_image("atlas", atlas);
    for (glyph, number) in GLYPHS.into_iter().zip([7.0, 8.0]) {
        let tile = frame.area(glyph, Outside::Kept);
        frame.raster("glyph").if_undefined().within(tile).color(atlas.clear(number));
    }
    frame.publish(Atlas(atlas));
}

/// Draws on several threads, and adds a glyph and a resident texture.
fn draw_scene(frame: &mut Frame<'_>, number: u32, texture: ImageSlice) -> Result<()> {
    let Atlas(atlas) = *frame.published()?;
    let scene = frame.image("scene", ImageDesc::new_2d(frame.format(atlas), Size::Relative(0.5)));
    let instances = frame.blank_upload("instances", DRAWS as u64);
    frame.raster("opaque").color(scene.clear(0.0)).read(instances).run_split(move |pass, _| {
        for index in pass.share().of(DRAWS) {
            pass.fill(instances.range(index as u64..=index as u64))?.fill(1);
            let (rect, number) = draw(index, number);
            paint(pass.device(), pass.cmd(), rect, number);
        }
        Ok(())
    });
    let [from, to] = [GLYPHS[1], SPRITE].map(|rect| frame.area(rect, Outside::Kept));
    frame.transfer("sprite").on(Queue::Transfer).copy_image_rect(atlas, from, scene, to);
    let pass = frame.transfer("texture").on(Queue::Compute).uses(scene, Access::TRANSFER_UPDATE);
    pass.run_once(move |pass, _| {
        let to = pass.image(scene)?;
        let regions = [vk::ImageCopy::default()
            .src_subresource(texture.first_mip())
            .dst_subresource(to.first_mip())
            .dst_offset(vk::Offset3D { x: 0, y: TEXTURE.origin[1] as i32, z: 0 })
            .extent(texture.extent.to_vk())];
        let (device, cmd) = (pass.device(), pass.cmd());
        // SAFETY: the texture is ready, and fits into the scene.
        unsafe {
            device.cmd_copy_image(
                cmd,
                texture.handle,
                texture.layout,
                to.handle,
                to.layout,
                &regions,
            )
        };
        Ok(())
    });
    frame.publish(Scene(scene));
    Ok(())
}

/// Reads back the scene of the frame before, or this one's if there is none.
fn delay(frame: &mut Frame<'_>, history: History) -> Result<Buffer> {
    let Scene(scene) = *frame.published()?;
    frame.cullable(history);
    let images = frame.history(["previous", "current"], history);
    frame.transfer("seed").if_undefined().copy_image(scene, images.previous);
    frame.transfer("keep").copy_image(scene, images.current);
    Ok(read_back(frame, images.previous, 32))
}

fn expected(number: u32) -> Vec<u8> {
    let draws = (0..DRAWS).map(|index| draw(index, number));
    picture(draws.chain([(SPRITE, 8), (TEXTURE, number)]))
}

#[test]
fn two_cameras_stream_draw_and_remember_with_frames_in_flight() {
    everywhere(|rig| {
        rig.runtime.settings.staging_bytes = 100;
        let atlas = rig.runtime.create_image(numbers().usage(COPIES | Usage::COLOR_ATTACHMENT));
        let remembered = ImageDesc::new_2d(vk::Format::R32_UINT, Size::Relative(0.5)).usage(COPIES);
        let cameras = ["left", "right"].map(|name| {
            (name, rig.runtime.create_history(HistoryDesc::new(remembered).max_age(1)))
        });
        let desc = ImageDesc::new_2d(vk::Format::R32_UINT, Extent::new(4, 4)).usage(COPIES);
        let texture = rig.runtime.create_resident_image(rig.allocator, "texture", desc).unwrap();
        let slice = rig.runtime.resident_image(texture).unwrap();

        let mut results = Vec::new();
        for number in 1..=10u32 {
            let streamed = rig.runtime.stream(texture, number.to_ne_bytes().repeat(16)).unwrap();
            let timeout = Duration::from_secs(60);
            assert!(rig.runtime.wait_until_ready(rig.allocator, streamed, timeout).unwrap());
            for (name, history) in cameras {
                // The left camera cuts in frame 4, and the right one is off in frames 6 and 7.
                if name == "right" && [6, 7].contains(&number) {
                    continue;
                }
                let is_cut = (name, number) == ("left", 4);
                let empty = rig.frame().into_send().unwrap();
                let declare = move || -> Result<_> {
                    let mut frame = empty.into_frame();
                    frame.set_display_frame(number.into());
                    if is_cut {
                        frame.reset(history);
                    }
                    bake_atlas(&mut frame, atlas);
                    let viewport = frame.viewport(name, Extent::new(64, 64));
                    let readback = frame.in_viewport(viewport, |frame| {
                        draw_scene(frame, number, slice)?;
                        delay(frame, history)
                    })?;
                    Ok((frame.into_send()?, readback))
                };
                let (frame, readback) = std::thread::spawn(declare).join().unwrap().unwrap();
                let mut frame = frame.into_frame();
                let prepared = rig.runtime.prepare(&mut frame, rig.allocator).unwrap();
                let ticket = prepared.in_parallel(3, &on_threads).submit(&mut ()).unwrap();
                let starts_afresh = number == 1 || is_cut || (name, number) == ("right", 8);
                let shown = if starts_afresh { number } else { number - 1 };
                results.push((ticket, rig.runtime.take_buffer(&frame, readback).unwrap(), shown));
            }
        }
        rig.runtime.release_resident(texture);
        for (ticket, readback, shown) in results {
            rig.wait(ticket);
            rig.check_host_bytes(readback, &expected(shown));
        }
    });
}
