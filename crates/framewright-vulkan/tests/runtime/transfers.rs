//! Uploads, readbacks, resolves and the ready-made passes.

use crate::rig::*;

/// The simulated device does not watch mapped memory, so it is told of an upload's bytes.
fn announce_upload(rig: &Rig<'_>, frame: &mut Frame<'_>, upload: Buffer) {
    if let Some(sim) = rig.sim.cloned() {
        frame.transfer("announce").copy_from(upload).side_effects().run(move |pass, _| {
            let bytes = pass.buffer(upload)?;
            sim.host_write(bytes.handle, bytes.offset, bytes.size, 1);
            Ok(())
        });
    }
}

#[test]
fn uploads_in_flight_each_reach_their_own_frame() {
    everywhere(|rig| {
        let mut frame = rig.frame();
        let (upload, texture) = (frame.upload("texels", &[0; 64]), frame.image("texture", rgba(4)));
        announce_upload(rig, &mut frame, upload);
        frame.transfer("upload").on(Queue::Transfer).copy_buffer_to_image(upload, texture);
        let readback = read_back(&mut frame, texture, 4);
        let mut pending = Vec::new();
        for number in 1..=5u8 {
            let bytes: Vec<_> =
                (0..64 * usize::from(number)).map(|at| number + at as u8 % 64).collect();
            frame.set_upload(upload, &bytes);
            let ticket = rig.submit(&mut frame).unwrap();
            pending.push((ticket, rig.runtime.take_buffer(&frame, readback).unwrap(), bytes));
        }
        assert!(rig.sim.is_none() || rig.runtime.read(pending[4].1).unwrap().is_none());
        for (ticket, readback, bytes) in pending {
            rig.wait(ticket);
            rig.check_readback(readback, &bytes);
        }
    });
}

#[test]
fn host_memory_is_coherent_even_where_the_cached_kind_is_not() {
    on_sim(Profile::disjoint_memory(), |rig, sim| {
        let mut frame = rig.frame();
        let readback = frame.readback("readback", 100);
        frame.transfer("fill").fill_buffer(readback, 7);
        rig.expect_bytes(&mut frame, readback, &[]);
        // The simulated device reports a read of non-coherent memory that was not invalidated.
        sim.assert_clean();
    });
}

#[test]
fn a_mip_chain_and_a_blit_carry_a_colour_down() {
    everywhere(|rig| {
        let mut frame = rig.frame();
        let chain = frame.image(
            "chain",
            ImageDesc::new_2d(vk::Format::R16G16B16A16_SFLOAT, Extent::new(32, 20))
                .mips(6)
                .layers(2),
        );
        let small = frame.image("small", rgba(2));
        frame.transfer("clear").clear_image(chain.mip(0), GREEN);
        frame.mip_chain("chain", chain, 6);
        frame.transfer("blit").blit(chain.mip(5).layer(1), small, vk::Filter::NEAREST);
        let readback = read_back(&mut frame, small, 2);
        rig.expect_bytes(&mut frame, readback, &[0, 255, 0, 255]);
        assert!(frame.graph().find_pass("chain 5").is_some());
    });
}

#[test]
fn colour_and_depth_are_resolved() {
    everywhere(|rig| {
        let depth = ImageDesc::new_2d(vk::Format::D32_SFLOAT, Extent::new(8, 8));
        for read_depth in [false, true] {
            let mut frame = rig.frame();
            let samples = [
                frame.image("color samples", rgba(8).samples(4)),
                frame.image("depth samples", depth.samples(4)),
            ];
            let resolved = [frame.image("color", rgba(8)), frame.image("depth", depth)];
            let pass =
                frame.raster("draw").color(samples[0].clear(GREEN)).depth(samples[1].clear(0.25));
            pass.resolve(samples[0], resolved[0], ResolveMode::Usual).resolve(
                samples[1],
                resolved[1],
                ResolveMode::Usual,
            );
            let readback = read_back(&mut frame, resolved[usize::from(read_depth)], 8);
            rig.expect_bytes(
                &mut frame,
                readback,
                &if read_depth { 0.25f32.to_le_bytes() } else { [0, 255, 0, 255] },
            );
        }
    });
}

#[test]
fn clear_values_suit_integer_and_stencil_formats() {
    everywhere(|rig| {
        let size = Extent::new(4, 4);
        let mut frame = rig.frame();
        let ids = frame.image("ids", ImageDesc::new_2d(vk::Format::R32_UINT, size));
        let both = frame.image("both", ImageDesc::new_2d(vk::Format::D32_SFLOAT_S8_UINT, size));
        frame
            .raster("draw")
            .color(ids.clear([0xFAFA_FAFAu32, 0, 0, 0]))
            .depth(both.clear((0.5, 0xFA)));
        let readback = frame.readback("readback", 16 * 4 + 16);
        frame.transfer("ids").copy_image_to_buffer(ids, readback.range(0..64));
        frame
            .transfer("stencil")
            .copy_image_to_buffer(both.aspects(Aspects::STENCIL), readback.range(64..80));
        rig.expect_bytes(&mut frame, readback, &[0xFA]);
    });
}

#[test]
fn a_snapshot_holds_an_image_as_one_pass_left_it() {
    everywhere(|rig| {
        for (after, bytes) in [("first", [255, 0, 0, 255]), ("second", [0, 255, 0, 255])] {
            let mut frame = rig.frame();
            frame.snapshot_after(after, "image");
            let image = frame.image("image", rgba(8));
            frame.raster("first").color(image.clear(RED));
            frame.raster("second").color(image.clear(GREEN));
            let ticket = rig.submit(&mut frame).unwrap();
            let snapshot = frame.snapshot().unwrap();
            assert_eq!((snapshot.format, snapshot.extent), (RGBA, Extent::new(8, 8)));
            let readback = rig.runtime.take_buffer(&frame, snapshot.buffer).unwrap();
            rig.wait(ticket);
            rig.check_readback(readback, &bytes);
        }
    });
}

#[test]
fn poison_shows_in_what_a_pass_leaves_unwritten() {
    everywhere(|rig| {
        rig.runtime.settings.options.poison = true;
        let mut frame = rig.frame();
        let image = frame.image("image", rgba(8));
        frame.raster("draws nothing").color(image.discard());
        let readback = read_back(&mut frame, image, 8);
        rig.expect_bytes(&mut frame, readback, &[255, 0, 255, 255]);
    });
}
