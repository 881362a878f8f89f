//! Resident resources: their bytes, the queues that carry those, and what is refused.

use std::time::Duration;

use fastrand::Rng;
use framewright_sim::{Access as Touch, Command, Target};

use crate::rig::*;
use crate::soak::{SPIKE, comes_back, stays_flat};

const READ: vk::ImageUsageFlags = vk::ImageUsageFlags::from_raw(
    vk::ImageUsageFlags::SAMPLED.as_raw() | vk::ImageUsageFlags::TRANSFER_SRC.as_raw(),
);

impl Rig<'_> {
    fn texture(&mut self, desc: ImageDesc) -> ResidentImage {
        self.runtime.create_resident_image(self.allocator, "texture", desc.usage(READ)).unwrap()
    }

    fn pool(&mut self, bytes: u64) -> ResidentBuffer {
        let desc = BufferDesc::new(bytes).usage(vk::BufferUsageFlags::TRANSFER_SRC);
        self.runtime.create_resident_buffer(self.allocator, "pool", desc).unwrap()
    }

    fn flush(&mut self) {
        self.runtime.flush_streams(self.allocator).unwrap();
    }

    fn until_ready(&mut self, ticket: StreamTicket) {
        let timeout = Duration::from_secs(60);
        assert!(self.runtime.wait_until_ready(self.allocator, ticket, timeout).unwrap());
    }

    /// Submits a frame whose one pass fills a readback from something that it does not declare.
    fn fetch(
        &mut self,
        queue: Queue,
        bytes: usize,
        copy: impl Fn(&Pass<'_>, vk::Buffer),
    ) -> (Ticket, PersistentBuffer) {
        let mut frame = self.frame();
        let out = frame.readback("out", bytes as u64);
        frame.transfer("fetch").on(queue).copy_to(out).run(move |pass, _| {
            copy(pass, pass.buffer(out)?.handle);
            Ok(())
        });
        (self.submit(&mut frame).unwrap(), self.runtime.take_buffer(&frame, out).unwrap())
    }

    fn fetch_bytes(&mut self, queue: Queue, part: ResidentBuffer) -> (Ticket, PersistentBuffer) {
        let BufferSlice { handle, offset, size, .. } = self.runtime.resident_buffer(part).unwrap();
        let region = vk::BufferCopy { src_offset: offset, dst_offset: 0, size };
        // SAFETY: the bytes are ready, and the readback is as large.
        self.fetch(queue, size as usize, |pass, out| unsafe {
            pass.device().cmd_copy_buffer(pass.cmd(), handle, out, &[region]);
        })
    }

    fn fetch_mip(&mut self, mip: ResidentImage, bytes: usize) -> (Ticket, PersistentBuffer) {
        let slice = self.runtime.resident_image(mip).unwrap();
        let region = vk::BufferImageCopy::default()
            .image_subresource(slice.first_mip())
            .image_extent(slice.extent.to_vk());
        // SAFETY: the texels are ready, and the readback is as large.
        self.fetch(Queue::Graphics, bytes, |pass, out| unsafe {
            let (device, cmd) = (pass.device(), pass.cmd());
            device.cmd_copy_image_to_buffer(cmd, slice.handle, slice.layout, out, &[region]);
        })
    }

    /// The simulated device moves no bytes, so only the driver's are compared.
    #[track_caller]
    fn check(&mut self, (ticket, readback): (Ticket, PersistentBuffer), expected: &[u8]) {
        self.wait(ticket);
        self.check_host_bytes(readback, expected);
    }
}

fn noise(dice: &mut Rng, len: usize) -> Vec<u8> {
    std::iter::repeat_with(|| dice.u8(..)).take(len).collect()
}

#[test]
fn mips_layers_and_regions_arrive_whole_through_any_ring() {
    // With the bytes and the side of a block.
    let flat = Extent::new(37, 50);
    let images = [
        (ImageDesc::new_2d(RGBA, flat), flat, 3, 4, 1),
        (ImageDesc::new_2d(vk::Format::R8_UNORM, flat), flat, 2, 1, 1),
        (ImageDesc::new_2d(vk::Format::BC1_RGBA_UNORM_BLOCK, flat), flat, 2, 8, 4),
        (
            ImageDesc::new_3d(RGBA, Extent { depth: 19, ..flat }),
            Extent { depth: 19, ..flat },
            1,
            4,
            1,
        ),
    ];
    everywhere(|rig| {
        let mut dice = Rng::with_seed(1);
        for ring in [100, 5000, 70_000, 1 << 20] {
            rig.runtime.settings.staging_bytes = ring;
            for (desc, extent, layers, block_bytes, edge) in images {
                let image = rig.texture(desc.mips(3).layers(layers));
                let blocks = |texels: u32| texels.div_ceil(edge) as usize;
                let grid = |size: Extent| {
                    [
                        blocks(size.width) * block_bytes,
                        blocks(size.height),
                        (size.depth * layers) as usize,
                    ]
                };
                let lens = [0, 1, 2].map(|mip| grid(extent.mip(mip)).iter().product());
                let mut mips = lens.map(|len| noise(&mut dice, len));
                rig.runtime.stream(image.mips(1..), mips[1..].concat()).unwrap();
                let mut last = rig.runtime.stream(image.mip(0), mips[0].clone()).unwrap();

                for mip in [0, 1, 0] {
                    // From any block to the mip's far corner.
                    let size = extent.mip(mip);
                    let [x, y] =
                        [size.width, size.height].map(|side| dice.u32(..side) / edge * edge);
                    let rest = Extent { width: size.width - x, height: size.height - y, ..size };
                    let ([pitch, rows, _], [row_bytes, own_rows, slabs]) = (grid(size), grid(rest));
                    let patch = noise(&mut dice, row_bytes * own_rows * slabs);
                    for (index, row) in patch.chunks(row_bytes).enumerate() {
                        let line = index / own_rows * rows + blocks(y) + index % own_rows;
                        let start = line * pitch + blocks(x) * block_bytes;
                        mips[mip as usize][start..][..row_bytes].copy_from_slice(row);
                    }
                    last =
                        rig.runtime.stream(image.mip(mip).region([x, y, 0], rest), patch).unwrap();
                }
                rig.until_ready(last);
                assert!(rig.runtime.counters().staging_bytes <= ring.max(37 * 4));
                for (mip, expected) in (0..).zip(&mips) {
                    let fetched = rig.fetch_mip(image.mip(mip), expected.len());
                    rig.check(fetched, expected);
                }
                rig.runtime.release_resident(image);
            }
        }
    });
}

#[test]
fn frames_in_flight_keep_their_bytes_through_updates_discards_and_release() {
    everywhere(|rig| {
        rig.runtime.settings.frames_in_flight = 8;
        let (pool, mut fetched) = (rig.pool(3000), Vec::new());
        let mesh = pool.range(1001..).range(..999);
        let first = rig.runtime.stream(mesh, [0; 999]).unwrap();
        rig.until_ready(first);
        for (value, queue) in (1..).zip([Queue::ALL; 2].concat()) {
            fetched.push((rig.fetch_bytes(queue, mesh), value - 1));
            rig.runtime.stream(mesh, [value; 999]).unwrap();
            rig.flush();
        }
        fetched.push((rig.fetch_bytes(Queue::Compute, mesh), 6));
        rig.runtime.discard(mesh).unwrap();
        let reused = rig.runtime.stream(mesh, [7; 999]).unwrap();
        rig.until_ready(reused);
        assert_eq!(rig.runtime.counters().ordered_updates, 6);
        fetched.push((rig.fetch_bytes(Queue::Graphics, mesh), 7));

        rig.runtime.stream(pool.range(..8), [8; 8]).unwrap();
        rig.flush();
        let dropped = rig.runtime.stream(mesh, [9; 999]).unwrap();
        rig.runtime.release_resident(pool);
        rig.until_ready(dropped);
        for (frame, value) in fetched {
            rig.check(frame, &[value; 999]);
        }
    });
}

#[test]
fn a_full_ring_holds_bytes_back_and_never_splits_an_update_that_fits() {
    on_sim(Profile::three_families(), |rig, sim| {
        rig.runtime.settings.staging_bytes = 1000;
        let pool = rig.pool(2600);
        let load = rig.runtime.stream(pool, [0; 2600]).unwrap();
        let update = rig.runtime.stream(pool.range(..800), [1; 800]).unwrap();
        for (waiting, loaded) in [(2400, false), (1400, false), (800, false), (0, true)] {
            for _ in 0..2 {
                rig.flush();
                assert_eq!(rig.runtime.counters().waiting_bytes, waiting);
                assert_eq!(rig.runtime.is_ready(load).unwrap(), loaded);
            }
            let in_time = rig.runtime.wait_until_ready(rig.allocator, update, Duration::ZERO);
            assert!(!in_time.unwrap());
            sim.finish_work();
        }
        rig.flush();
        assert!(rig.runtime.is_ready(update).unwrap());
    });
}

#[test]
fn an_update_of_several_mips_that_just_fits_the_ring_is_not_split() {
    const BYTES: usize = 7 * 7 + 3 * 3 + 1;
    everywhere(|rig| {
        rig.runtime.settings.staging_bytes = BYTES as u64;
        let image = rig.texture(ImageDesc::new_2d(vk::Format::R8_UNORM, Extent::new(7, 7)).mips(3));
        let load = rig.runtime.stream(image, [0; BYTES]).unwrap();
        rig.until_ready(load);
        rig.runtime.stream(image, Vec::from_iter(0..BYTES as u8)).unwrap();
        rig.flush();
        assert_eq!(rig.runtime.counters().waiting_bytes, 0);
        let fetched = rig.fetch_mip(image.mip(1), 9);
        rig.check(fetched, &Vec::from_iter(49..58));
    });
}

#[test]
fn graphics_never_waits_and_nothing_is_compiled_while_assets_come_and_go() {
    on_sim(Profile::three_families(), |rig, sim| {
        sim.set_lag(Some(2));
        let (pool, mut textures) = (rig.pool(4000), std::collections::VecDeque::new());
        for number in 0..40 {
            for _ in 0..8 {
                let texture = rig.texture(rgba(4));
                textures.push_back((texture, rig.runtime.stream(texture, [0; 64]).unwrap()));
            }
            while textures.len() > 64 {
                rig.runtime.release_resident(textures.pop_front().unwrap().0);
            }
            let mesh = pool.range(number % 4 * 1000..).range(..1000);
            rig.runtime.discard(mesh).unwrap();
            rig.runtime.stream(mesh, [0; 1000]).unwrap();
            rig.flush();

            let mut reads = Vec::new();
            for &(texture, ticket) in &textures {
                if rig.runtime.is_ready(ticket).unwrap() {
                    let view = rig.runtime.resident_view(texture).unwrap().descriptor;
                    reads.push(Touch::new(
                        Target::View(view.image_view, view.image_layout),
                        vk::PipelineStageFlags2::COMPUTE_SHADER,
                        vk::AccessFlags2::SHADER_SAMPLED_READ,
                    ));
                }
            }
            assert!(number < 10 || !reads.is_empty());
            let mut frame = rig.frame();
            frame.compute("shade").side_effects().run(|pass, _| {
                sim.access_all(pass.cmd(), &reads);
                Ok(())
            });
            rig.submit(&mut frame).unwrap();
        }
        assert_eq!(rig.runtime.counters().cache_misses, 1);
        for batch in sim.submissions() {
            let copies = batch.commands.iter().any(|it| matches!(it, Command::Transfer(..)));
            assert!(batch.waits.is_empty());
            assert_eq!(copies, batch.queue == sim.queue(2, 0));
        }
    });
}

#[test]
fn a_view_is_stable_and_of_the_kind_asked_for() {
    everywhere(|rig| {
        let flags = vk::ImageCreateFlags::CUBE_COMPATIBLE;
        let sky = rig.texture(rgba(8).mips(2).layers(6).flags(flags));
        let parts = [sky, sky.viewed_as(ViewKind::Cube), sky.mip(1).layers(2..).layer(1)];
        let views = parts.map(|part| rig.runtime.resident_view(part).unwrap());
        use vk::ImageViewType as Type;
        assert_eq!(views.map(|view| view.kind), [Type::TYPE_2D_ARRAY, Type::CUBE, Type::TYPE_2D]);
        assert_eq!((views[2].range.base_mip_level, views[2].range.base_array_layer), (1, 3));
        rig.runtime.settings.idle_frames = 1;
        for _ in 0..4 {
            rig.submit(&mut rig.frame()).unwrap();
        }
        for (part, view) in parts.into_iter().zip(views) {
            let again = rig.runtime.resident_view(part).unwrap();
            assert_eq!(again.descriptor.image_view, view.descriptor.image_view);
        }
    });
}

#[test]
fn mistakes_name_the_resource_and_a_mend() {
    #[track_caller]
    fn refused<T>(outcome: Result<T>, words: &str) {
        let error = outcome.err().expect("it is refused").to_string();
        assert!(error.contains(words), "{error}");
    }
    everywhere(|rig| {
        let side = Extent::new(8, 8);
        for (desc, words) in [
            (rgba(8), "\"bad\": its description must give its usage"),
            (rgba(8).layers(0).usage(READ), "layers"),
            (rgba(8).mips(9).usage(READ), "more mips"),
            (rgba(1 << 17).usage(READ), "the most is"),
            (rgba(8).samples(4).usage(READ), "one sample"),
            (ImageDesc::new_2d(vk::Format::D32_SFLOAT, side).usage(READ), "only colour"),
            (ImageDesc::new_2d(RGBA, Size::Relative(1.0)).usage(READ), "give an extent"),
        ] {
            refused(rig.runtime.create_resident_image(rig.allocator, "bad", desc), words);
        }
        let blocks = ImageDesc::new_2d(vk::Format::BC1_RGBA_UNORM_BLOCK, side);
        let (image, pool) = (rig.texture(blocks.mips(2)), rig.pool(16));
        let block = Extent::new(4, 4);
        let targets: [(Resident, &str); 8] = [
            (image.into(), "\"texture\": it was given 8 bytes for"),
            (image.mip(2).into(), "out of bounds"),
            (image.layer(u32::MAX).into(), "out of bounds"),
            (pool.range(..4).range(..8).into(), "out of bounds"),
            (image.region([0; 3], block).into(), "pick that with `mip`"),
            (image.mip(0).region([2, 0, 0], block).into(), "cuts through blocks of 4x4"),
            (image.mip(0).region([u32::MAX, 0, 0], block).into(), "the mip is 8x8"),
            (image.mip(0).region([0, 0, 1], block).into(), "the mip is 8x8"),
        ];
        for (target, words) in targets {
            refused(rig.runtime.stream(target, [0; 8]), words);
        }
        refused(rig.runtime.discard(image.mip(0).region([0; 3], block)), "whole mips");
        refused(rig.runtime.resident_view(image.viewed_as(ViewKind::Cube)), "CUBE_COMPATIBLE");
        refused(rig.runtime.resident_view(image.mips(1..1)), "at least one mip");
        let nothing = rig.runtime.stream(pool.range(16..), []).unwrap();
        assert!(rig.runtime.is_ready(nothing).unwrap());

        rig.runtime.settings.staging_bytes = u64::MAX;
        let ticket = rig.runtime.stream(pool, [0; 16]).unwrap();
        refused(rig.runtime.flush_streams(rig.allocator), "staging_bytes");
        rig.runtime.settings.staging_bytes = 0;
        rig.until_ready(ticket);
        on_sim(Profile::single_queue(), |other, _| {
            refused(other.runtime.is_ready(ticket), "another runtime");
            refused(other.runtime.stream(pool, [0; 16]), "another runtime");
        });
        rig.runtime.release_resident(pool);
        refused(rig.runtime.resident_buffer(pool), "released");
    });
}

#[test]
fn streaming_goes_on_after_any_call_fails() {
    /// Gives the number of fallible calls.
    fn stream_and_read(failing: Option<usize>) -> usize {
        let mut calls = 0;
        on_sim(Profile::three_families(), |rig, sim| {
            rig.runtime.settings.staging_bytes = 200;
            let (texture, pool) = (rig.texture(rgba(8)), rig.pool(64));
            let slice = rig.runtime.resident_buffer(pool).unwrap();
            let read = Touch::new(
                Target::Buffer(slice.handle, 0, 64),
                vk::PipelineStageFlags2::COPY,
                vk::AccessFlags2::TRANSFER_READ,
            );
            let mut frame = rig.frame();
            frame.compute("read").on(Queue::Compute).side_effects().run(move |pass, _| {
                sim.access(pass.cmd(), read);
                Ok(())
            });
            let first = sim.fallible_call_count();
            if let Some(call) = failing {
                sim.fail_call(first + call, vk::Result::ERROR_OUT_OF_HOST_MEMORY);
            }
            for _ in 0..3 {
                rig.runtime.stream(pool, [0; 64]).unwrap();
                let ticket = rig.runtime.stream(texture, [0; 256]).unwrap();
                if rig.runtime.wait_until_ready(rig.allocator, ticket, Duration::MAX).is_err() {
                    rig.until_ready(ticket);
                }
                // Each of these may fail, and the frames must not meet half a flush.
                let _ = rig.submit(&mut frame);
                rig.runtime.stream(pool, [0; 64]).unwrap();
                let _ = rig.runtime.flush_streams(rig.allocator);
                let _ = rig.submit(&mut frame);
            }
            calls = sim.fallible_call_count() - first;
            assert_eq!(sim.injected_faults().len(), usize::from(failing.is_some()));
        });
        calls
    }
    for call in 0..stream_and_read(None) {
        stream_and_read(Some(call));
    }
}

#[test]
fn memory_stays_flat_while_textures_come_and_go() {
    stays_flat(|rig, sim| {
        sim.set_lag(Some(2));
        rig.runtime.settings.staging_bytes = 1000;
        let mut textures = [(); 8].map(|()| rig.texture(rgba(4)));
        Box::new(move |rig, number| {
            let replaced = &mut textures[number as usize % 8];
            rig.runtime.release_resident(*replaced);
            *replaced = rig.texture(rgba(4));
            rig.runtime.stream(*replaced, [0; 64]).unwrap();
            rig.flush();
            rig.submit(&mut rig.frame()).unwrap();
        })
    });
}

#[test]
fn the_ring_comes_back_once_nothing_is_streamed() {
    comes_back(|_, _| {
        Box::new(|rig, number| {
            // The first flush makes a few semaphores, which stay.
            if number == 0 || number == SPIKE {
                rig.runtime.settings.staging_bytes = if number == 0 { 1 << 16 } else { 8 << 20 };
                let pool = rig.pool(1 << 20);
                let ticket = rig.runtime.stream(pool, vec![0; 1 << 20]).unwrap();
                rig.until_ready(ticket);
                rig.runtime.release_resident(pool);
            }
            rig.submit(&mut rig.frame()).unwrap();
        })
    });
}

#[test]
fn a_level_that_is_unloaded_is_freed_without_a_frame() {
    const LEVEL: u64 = 4 << 20;
    type Call = fn(&mut Rig<'_>);
    let next_calls: [(Call, u64); 3] = [
        (|rig| rig.flush(), 0),
        (|rig| _ = rig.pool(LEVEL), LEVEL),
        (|rig| rig.runtime.reserve_heap(rig.allocator, LEVEL).unwrap(), LEVEL),
    ];
    for (next_call, added) in next_calls {
        for is_loaded in [false, true] {
            on_sim(Profile::three_families(), |rig, sim| {
                rig.runtime.settings.staging_bytes = 1000;
                let held = |rig: &Rig<'_>| rig.allocator.generate_report().total_allocated_bytes;
                let level = rig.pool(LEVEL);
                let ticket = rig.runtime.stream(level.range(..8), [0; 8]).unwrap();
                rig.flush();
                if is_loaded {
                    rig.until_ready(ticket);
                    rig.fetch_bytes(Queue::Compute, level.range(..8));
                }
                rig.runtime.release_resident(level);
                rig.flush();
                assert!(held(rig) >= LEVEL, "the GPU is still using it");

                sim.finish_work();
                next_call(rig);
                assert!(held(rig) < added + LEVEL / 2);
            });
        }
    }
}

#[test]
fn the_ticket_for_no_bytes_keeps_its_turn() {
    on_sim(Profile::three_families(), |rig, _| {
        let pool = rig.pool(64);
        let vertices = rig.runtime.stream(pool, [0; 64]).unwrap();
        let no_indices = rig.runtime.stream(pool.range(64..), []).unwrap();
        assert!(!rig.runtime.is_ready(no_indices).unwrap());
        rig.until_ready(no_indices);
        assert!(rig.runtime.is_ready(vertices).unwrap());
    });
}
