//! Valid frames at the edges: narrowed slices, empty lists, tiny windows, and things said twice.

use crate::rig::*;

const BOTH_WAYS: vk::BufferUsageFlags = vk::BufferUsageFlags::from_raw(
    vk::BufferUsageFlags::TRANSFER_SRC.as_raw() | vk::BufferUsageFlags::TRANSFER_DST.as_raw(),
);

#[test]
fn narrowing_counts_from_the_handle_that_is_narrowed() {
    everywhere(|rig| {
        let mut frame = rig.frame();
        let all = frame.readback("all", 12);
        frame.transfer("fill").fill_buffer(all, 0x0909_0909);
        frame.transfer("zero").fill_buffer(all.range(4..).range(..4), 0);
        rig.expect_bytes(&mut frame, all, &[9, 9, 9, 9, 0, 0, 0, 0, 9, 9, 9, 9]);

        let mut frame = rig.frame();
        let array = frame.image("array", rgba(8).mips(4).layers(6));
        let inner = array.mips(1..3).layers(2..5);
        let part = |image: Image| frame.graph().part_of(&image.into());
        assert_eq!(
            part(inner.mip(1).layers(1..)),
            Part::Texels { aspects: Aspects::COLOR, mips: 2..3, layers: 3..5 }
        );
        assert_eq!(part(array.mips(1..).mips(1..)), part(array.mips(2..4)));
    });
}

#[test]
fn narrowing_past_a_handles_end_is_an_error_wherever_the_handle_goes() {
    on_sim(Profile::single_queue(), |rig, _| {
        type Declare = fn(&mut Frame<'_>, Buffer, Image);
        let cases: [Declare; 8] = [
            |frame, buffer, _| _ = frame.compute("pass").write(buffer.range(4..8).range(2..6)),
            |frame, buffer, _| {
                _ = frame.compute("pass").write(buffer.range(4..8).range(5..).range(..0))
            },
            |frame, _, image| _ = frame.compute("pass").sample(image.mip(0).mip(1)),
            |frame, _, image| _ = frame.compute("pass").sample(image.layers(0..2).layer(2).mip(0)),
            |frame, _, image| {
                _ = frame
                    .compute("pass")
                    .sample(image.aspects(Aspects::DEPTH).aspects(Aspects::STENCIL))
            },
            |frame, buffer, _| frame.leave_in(buffer.range(0..4).range(4..8), State::HOST_READ),
            |frame, _, image| frame.assign_slot(0, image.mip(1).mip(1)),
            |frame, buffer, _| {
                let pass = frame.compute("pass").write(buffer).side_effects();
                pass.run(move |pass, _| pass.buffer(buffer.range(0..4).range(4..8)).map(drop));
            },
        ];
        for declare in cases {
            let mut frame = rig.frame();
            let desc = ImageDesc::new_2d(vk::Format::D24_UNORM_S8_UINT, Extent::new(8, 8))
                .mips(3)
                .layers(4);
            let (buffer, image) =
                (frame.buffer("buffer", BufferDesc::new(64)), frame.image("image", desc));
            declare(&mut frame, buffer, image);
            let error = rig.submit(&mut frame).unwrap_err().to_string();
            assert!(error.contains("narrowed past its end"), "{error}");
        }
    });
}

#[test]
fn a_resolve_never_takes_another_attachment_than_the_one_that_it_names() {
    on_sim(Profile::single_queue(), |rig, _| {
        let mut frame = rig.frame();
        let (samples, target) =
            (frame.image("samples", rgba(8).samples(4).layers(2)), frame.image("target", rgba(8)));
        let pass = frame
            .raster("draw")
            .color(samples.layer(0).clear(RED))
            .color(samples.layer(1).clear(GREEN));
        pass.resolve(samples.layer(1), target, ResolveMode::Usual).side_effects();
        assert!(
            rig.submit(&mut frame)
                .unwrap_err()
                .to_string()
                .contains("in the order of their resolves")
        );
    });
}

#[test]
fn empty_lists_run() {
    everywhere(|rig| {
        let kept = rig
            .runtime
            .create_buffer(BufferDesc::new(0).usage(vk::BufferUsageFlags::STORAGE_BUFFER));
        let mut frame = rig.frame();
        let (lights, kept) = (frame.upload("lights", &[]), frame.persistent_buffer("kept", kept));
        let (visible, pool) = (
            frame.buffer("visible", BufferDesc::new(0)),
            frame.buffer("pool", BufferDesc::new(64)),
        );
        let shadows = frame.image("shadows", rgba(8).layers(4)).layers(0..0);
        let empty = [lights, kept, visible, pool.range(64..), pool.range(8..8)];
        frame
            .compute("cull")
            .read(lights)
            .read_write(kept)
            .write(visible)
            .write(empty[3])
            .side_effects();
        let shade = empty.iter().fold(frame.compute("shade"), |pass, &buffer| pass.read(buffer));
        shade.sample(shadows).slots(0..0, Access::SAMPLED).side_effects().run(move |pass, _| {
            for buffer in empty {
                let slice = pass.buffer(buffer)?;
                assert_eq!(
                    (slice.size, slice.descriptor().offset, slice.descriptor().range),
                    (0, 0, 1)
                );
            }
            pass.view(shadows).map(drop)
        });
        frame.leave_in(pool.range(4..4), State::HOST_READ);
        frame.transfer("keep").fill_buffer(pool.range(4..8), 1);
        for _ in 0..3 {
            rig.submit(&mut frame).unwrap();
        }
    });
}

#[test]
fn an_empty_write_defines_nothing() {
    on_sim(Profile::single_queue(), |rig, _| {
        let pool = rig
            .runtime
            .create_buffer(BufferDesc::new(8).usage(vk::BufferUsageFlags::STORAGE_BUFFER));
        let mut frame = rig.frame();
        let handle = frame.persistent_buffer("pool", pool);
        frame.compute("write").write(handle.range(0..0)).side_effects();
        rig.submit(&mut frame).unwrap();
        let mut frame = rig.frame();
        let handle = frame.persistent_buffer("pool", pool);
        frame.compute("read").read(handle.range(0..1)).side_effects();
        assert!(rig.submit(&mut frame).unwrap_err().to_string().contains("undefined"));
    });
}

#[test]
fn a_chain_of_mips_survives_every_window() {
    everywhere(|rig| {
        let usage = vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST;
        let six = ImageDesc::new_2d(RGBA, Size::Relative(1.0)).mips(6);
        let kept = rig.runtime.create_image(six.usage(usage));
        let mut frame = rig.frame();
        let (chain, kept) = (frame.image("chain", six), frame.persistent_image("kept", kept));
        let clear = frame.raster("top").color(chain.mip(0).clear(RED)).handle();
        frame.mip_chain("down", chain, 6);
        frame.transfer("keep").blit(chain.mip(5), kept.mip(5), vk::Filter::NEAREST);
        let texel = frame.image("texel", rgba(1));
        frame.transfer("shrink").blit(kept.mip(5), texel, vk::Filter::NEAREST);
        frame
            .compute("views")
            .sample(chain.mips(1..6))
            .sample(chain.mip(4))
            .side_effects()
            .run(move |pass, _| pass.view(chain.mips(1..6)).and(pass.view(chain.mip(4))).map(drop));
        let out = read_back(&mut frame, texel, 1);
        for (round, (width, height)) in
            [(128, 72), (24, 20), (3, 1), (1, 1), (0, 0), (64, 64)].into_iter().enumerate()
        {
            let (color, bytes) =
                if round % 2 == 0 { (RED, [255, 0, 0, 255]) } else { (GREEN, [0, 255, 0, 255]) };
            frame.set_reference_extent(Extent::new(width, height));
            frame.set_clear_value(clear, chain.mip(0), color);
            rig.expect_bytes(&mut frame, out, &bytes);
        }
        frame.compute("too far").sample(chain.mip(6));
        assert!(rig.submit(&mut frame).unwrap_err().to_string().contains("out of bounds"));
    });
}

#[test]
fn a_size_that_follows_a_mip_attaches_beside_it_at_any_size() {
    everywhere(|rig| {
        let mut frame = rig.frame();
        let chain = frame.image("chain", ImageDesc::new_2d(RGBA, Size::Relative(1.0)).full_mips());
        let depth = frame.image("depth", ImageDesc::new_2d(vk::Format::D32_SFLOAT, Size::Mip(1)));
        frame.raster("half").color(chain.mip(1).clear(RED)).depth(depth.clear(0.0)).side_effects();
        for (width, height, mips) in [(128, 72, 8), (127, 71, 7), (1, 1, 1)] {
            frame.set_reference_extent(Extent::new(width, height));
            rig.submit(&mut frame).unwrap();
            assert_eq!(frame.graph().resource(chain.id()).mips, mips);
        }
    });
}

#[test]
fn what_is_brought_in_twice_is_one_resource() {
    everywhere(|rig| {
        let exposure = rig.runtime.create_buffer(BufferDesc::new(4).usage(BOTH_WAYS));
        let usage = vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST;
        let history = rig.runtime.create_history(rgba(1).usage(usage));
        for round in 0..3u8 {
            let mut frame = rig.frame();
            let written = frame.persistent_buffer("exposure", exposure);
            frame.transfer("write").fill_buffer(written, round.into());
            let (read, out) =
                (frame.persistent_buffer("again", exposure), frame.readback("out", 4));
            assert_eq!(read, written);
            frame.transfer("read").copy_buffer(read, out);
            rig.expect_bytes(&mut frame, out, &[round, 0, 0, 0]);

            // The two images swap once, however often they are brought in.
            let mut frame = rig.frame();
            let [first, second] = [(); 2].map(|()| frame.history(["previous", "current"], history));
            frame
                .transfer("write")
                .clear_image(first.current, [f32::from(round) / 255.0, 0.0, 0.0, 0.0]);
            let out =
                read_back(&mut frame, if round == 0 { second.current } else { second.previous }, 1);
            rig.expect_bytes(&mut frame, out, &[round.saturating_sub(1), 0, 0, 0]);
        }
    });
    on_sim(Profile::single_queue(), |rig, sim| {
        let desc = SwapchainDesc::new(Extent::new(8, 8));
        // SAFETY: the surface lasts as long as the simulated device.
        let window =
            unsafe { rig.runtime.create_swapchain(sim.create_surface(8, 8), desc) }.unwrap();
        let mut frame = rig.frame();
        let [scene, overlay] = ["scene", "overlay"].map(|name| frame.present_to(name, window));
        frame.raster("scene").color(scene.clear(RED));
        frame.raster("overlay").color(overlay);
        rig.submit(&mut frame).unwrap();
        assert_eq!(rig.runtime.swapchain_info(window).unwrap().presented, 1);
    });
}

#[test]
fn a_tile_is_copied_within_its_atlas() {
    everywhere(|rig| {
        let mut frame = rig.frame();
        let atlas = frame.image("atlas", ImageDesc::new_2d(RGBA, Extent::new(2, 1)));
        let texels = frame.buffer("texels", BufferDesc::new(8));
        frame.transfer("left").fill_buffer(texels.range(..4), u32::from_ne_bytes([1, 2, 3, 4]));
        frame.transfer("right").fill_buffer(texels.range(4..), 0);
        frame.transfer("fill").copy_buffer_to_image(texels, atlas);
        frame.transfer("move").copy_from(atlas).uses(atlas, Access::TRANSFER_UPDATE).run(
            move |pass, _| {
                let image = pass.image(atlas)?;
                assert_eq!(image.layout, vk::ImageLayout::GENERAL);
                let region = vk::ImageCopy::default()
                    .src_subresource(image.first_mip())
                    .dst_subresource(image.first_mip())
                    .dst_offset(vk::Offset3D { x: 1, y: 0, z: 0 })
                    .extent(Extent::new(1, 1).to_vk());
                // SAFETY: the two texels lie in the image, and apart.
                unsafe {
                    pass.device().cmd_copy_image(
                        pass.cmd(),
                        image.handle,
                        image.layout,
                        image.handle,
                        image.layout,
                        &[region],
                    )
                };
                Ok(())
            },
        );
        let out = frame.readback("out", 8);
        frame.transfer("read").copy_image_to_buffer(atlas, out);
        rig.expect_bytes(&mut frame, out, &[1, 2, 3, 4]);
    });
}

#[test]
fn slots_are_found_in_whatever_order_they_are_assigned() {
    on_sim(Profile::single_queue(), |rig, _| {
        let mut frame = rig.frame();
        let images = [(); 200].map(|()| frame.image("image", rgba(1)).maybe_undefined());
        for (number, tens) in (0..20u32).rev().enumerate() {
            for slot in (10 * tens..10 * tens + 10).rev() {
                frame.assign_slot(slot, images[slot as usize]);
            }
            frame.compute("shade").slots(10 * tens..200, Access::SAMPLED).side_effects().run(
                move |pass, _| {
                    let found = images.iter().filter(|&&image| pass.view(image).is_ok());
                    assert_eq!(found.count(), 10 * (number + 1));
                    assert!(pass.view(images[10 * tens as usize]).is_ok());
                    Ok(())
                },
            );
        }
        rig.submit(&mut frame).unwrap();
        frame.assign_slot(7, images[7]);
        rig.submit(&mut frame).unwrap();
        frame.assign_slot(7, images[8]);
        assert!(rig.submit(&mut frame).unwrap_err().to_string().contains("slot 7 already holds"));
    });
}
