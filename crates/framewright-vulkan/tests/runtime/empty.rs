//! Frames whose lists happen to be empty, and windows without a size.

use crate::presenting::open_window;
use crate::rig::*;

#[test]
fn a_readback_of_an_empty_list_is_read_like_any_other() {
    type Write = fn(&mut Frame<'_>, Buffer);
    let writes: [Write; 5] = [
        |frame, out| _ = frame.transfer("fill").fill_buffer(out.range(..0), 1),
        |frame, out| _ = frame.compute("write").on(Queue::Compute).write(out.range(..0)),
        |frame, out| _ = frame.compute("write").write(out.range(..0)).side_effects(),
        |frame, out| {
            let list = frame.upload("list", &[]);
            frame.transfer("copy").on(Queue::Transfer).copy_buffer(list, out);
        },
        |frame, out| {
            let array = frame.image("array", rgba(2).layers(4));
            frame.transfer("copy").copy_image_to_buffer(array.layers(4..), out);
        },
    ];
    everywhere(|rig| {
        for size in [0, 7] {
            for write in writes {
                let mut frame = rig.frame();
                let out = frame.readback("out", size);
                write(&mut frame, out);
                let ticket = rig.submit(&mut frame).unwrap();
                let taken = rig.runtime.take_buffer(&frame, out).unwrap();
                rig.wait(ticket);
                assert_eq!(rig.runtime.read(taken).unwrap().unwrap(), vec![0; size as usize]);
                rig.runtime.release(taken);

                let recording = rig.record(&mut frame).unwrap();
                let taken = rig.runtime.take_buffer(&frame, out).unwrap();
                rig.runtime.abandon(recording);
                assert!(rig.runtime.read(taken).unwrap_err().to_string().contains("abandoned"));
                rig.runtime.release(taken);
            }
        }
    });
}

#[test]
fn transfers_of_no_layers_and_no_bytes_change_nothing() {
    everywhere(|rig| {
        let mut frame = rig.frame();
        let [array, other] =
            ["array", "other"].map(|name| frame.image(name, rgba(2).mips(2).layers(2)));
        let (list, pool) = (frame.upload("list", &[]), frame.buffer("pool", BufferDesc::new(0)));
        let (none, nothing) = (array.layers(0..0), other.layers(2..));
        frame.transfer("clear").clear_image(array, GREEN);
        frame.transfer("clear").side_effects().clear_image(none, RED);
        frame.transfer("clear").side_effects().clear_image(array.mips(1..1), RED);
        frame.transfer("copy").side_effects().copy_image(nothing, none);
        frame.transfer("blit").side_effects().blit(nothing, none, vk::Filter::LINEAR);
        frame.transfer("stream").side_effects().copy_buffer_to_image(list, none.mip(0));
        frame.transfer("stream").side_effects().copy_buffer(list, pool);
        frame.transfer("fill").side_effects().fill_buffer(pool, 1);
        frame.mip_chain("mips", none, 2);
        frame.mip_chain("mips", array, 0);
        let out = read_back(&mut frame, array.mip(0).layer(0), 2);
        rig.expect_bytes(&mut frame, out, &[0, 255, 0, 255]);

        frame.transfer("too far").clear_image(array.layers(3..3), RED);
        assert!(rig.submit(&mut frame).unwrap_err().to_string().contains("out of bounds"));
    });
}

#[test]
fn an_array_for_an_empty_list_is_read_like_any_other() {
    everywhere(|rig| {
        let cubes = rgba(4).flags(vk::ImageCreateFlags::CUBE_COMPATIBLE);
        for (desc, kind) in [(rgba(4), ViewKind::Array), (cubes, ViewKind::Cube)] {
            let mut frame = rig.frame();
            let shadows = frame.image("shadows", desc.layers(0)).viewed_as(kind);
            assert_eq!(frame.layers(shadows), 0);
            frame.transfer("clear").clear_image(shadows, RED);
            let light = frame.compute("light").sample(shadows).side_effects();
            light.run(move |pass, _| pass.view(shadows).map(drop));
            rig.submit(&mut frame).unwrap();
        }
    });
}

#[test]
fn an_image_of_a_fixed_size_with_no_texels_gets_one() {
    on_driver(|rig| {
        for size in [Extent::default(), Extent::new(0, 0), Extent::new(1, 0)] {
            let mut frame = rig.frame();
            let image = frame.image("image", ImageDesc::new_2d(RGBA, size).full_mips());
            frame.raster("clear").color(image.clear(GREEN));
            let out = read_back(&mut frame, image, 1);
            rig.expect_bytes(&mut frame, out, &[0, 255, 0, 255]);
        }
    });
}

#[test]
fn a_kept_frames_list_comes_and_goes() {
    on_driver(|rig| {
        let mut frame = rig.frame();
        let (list, out) = (frame.upload("list", &[]), frame.readback("out", 4));
        frame.transfer("clear").fill_buffer(out, 0x0707_0707);
        frame.transfer("copy").copy_buffer(list, out);
        for length in [0, 3, 0, 999, 1, 0] {
            frame.set_upload(list, &vec![1; length]);
            let expected = [0, 1, 2, 3].map(|byte| if byte < length { 1 } else { 7 });
            rig.expect_bytes(&mut frame, out, &expected);
        }
    });
}

#[test]
fn a_minimized_window_is_skipped_whatever_is_attached_beside_it() {
    on_sim(Profile::three_families(), |rig, sim| {
        let (surface, window) = open_window(rig, sim);
        let mut frame = rig.frame();
        let screen = frame.present_to("screen", window);
        let full = ImageDesc::new_2d(vk::Format::D32_SFLOAT, Size::Relative(1.0));
        let depth = frame.image("depth", full);
        frame.raster("draw").color(screen.clear(RED)).depth(depth.clear(0.0));
        let mut presented = 0;
        for (width, height) in [(63, 65), (0, 0), (1, 1), (80, 0), (7, 3), (0, 0), (0, 9), (9, 9)] {
            sim.edit_surface(surface, |surface| surface.extent = vk::Extent2D { width, height });
            let size = Extent::new(width, height);
            rig.runtime.configure_swapchain(window, |desc| desc.extent = size).unwrap();
            let told = rig.runtime.swapchain_extent(window).unwrap();
            for reference in [size, told.unwrap_or_default()] {
                frame.set_reference_extent(reference);
                rig.submit(&mut frame).unwrap();
                presented += u64::from(told.is_some());
            }
            assert_eq!(rig.runtime.swapchain_info(window).unwrap().presented, presented);
        }
    });
}

#[test]
fn a_chain_that_is_written_whole_is_walked_upwards_in_any_window() {
    everywhere(|rig| {
        let mut frame = rig.frame();
        let chain = frame.image("chain", ImageDesc::new_2d(RGBA, Size::Relative(1.0)).mips(6));
        frame.transfer("down").clear_image(chain, GREEN);
        for level in (0..5).rev() {
            let (source, target) = (chain.mip(level + 1), chain.mip(level));
            let pass = frame.raster("up").sample(source).color(target).side_effects();
            pass.run(move |pass, _| {
                assert_ne!(pass.view(source)?, pass.view(target)?);
                Ok(())
            });
            frame.transfer("down").clear_image(chain, GREEN);
            frame.transfer("up").blit(source, target, vk::Filter::LINEAR);
        }
        let texel = frame.image("texel", rgba(1));
        frame.transfer("shrink").blit(chain.mip(0), texel, vk::Filter::NEAREST);
        let out = read_back(&mut frame, texel, 1);
        for side in [64, 24, 15, 4, 3, 1, 0, 31, 32] {
            frame.set_reference_extent(Extent::new(side, side / 2));
            rig.expect_bytes(&mut frame, out, &[0, 255, 0, 255]);
        }
    });
}
