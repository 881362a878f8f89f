//! Frames that keep naming other parts of what outlasts them.

use fastrand::Rng;

use crate::rig::*;
use crate::soak;

const LAYERS: u32 = 256;
const MIPS: u32 = 4;
const MESHES: u64 = 1 << 14;

fn pool_desc() -> BufferDesc {
    use vk::BufferUsageFlags as Usage;
    BufferDesc::new(MESHES * 256)
        .usage(Usage::TRANSFER_DST | Usage::TRANSFER_SRC | Usage::STORAGE_BUFFER)
}

fn array_desc() -> ImageDesc {
    use vk::ImageUsageFlags as Usage;
    rgba(32)
        .mips(MIPS)
        .layers(LAYERS)
        .usage(Usage::TRANSFER_DST | Usage::TRANSFER_SRC | Usage::SAMPLED)
}

/// The `nth` of `count` places, in a scattered order that repeats none until all are taken.
fn scattered(nth: u64, count: u64) -> u64 {
    nth * 7919 % count
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Reads {
    Never,
    Whole,
    WholeNowAndThen,
    WhatWasStreamed,
    /// The engine reads the parts undeclared, in their exit states.
    Outside,
}

#[derive(Clone, Copy, Debug)]
struct Stream {
    cleared: bool,
    reads: Reads,
    queue: Queue,
}

fn all_streams() -> impl Iterator<Item = Stream> {
    let reads = [
        Reads::Never,
        Reads::Whole,
        Reads::WholeNowAndThen,
        Reads::WhatWasStreamed,
        Reads::Outside,
    ];
    let ways = [
        (false, Queue::Graphics),
        (true, Queue::Graphics),
        (false, Queue::Transfer),
        (true, Queue::Transfer),
    ];
    reads
        .into_iter()
        .flat_map(move |reads| ways.map(|(cleared, queue)| Stream { cleared, reads, queue }))
}

impl Stream {
    fn read(
        self,
        frame: &mut Frame<'_>,
        number: u64,
        (whole, access): (Handle, Access),
        parts: &[Handle],
    ) {
        match self.reads {
            Reads::Whole | Reads::WholeNowAndThen
                if self.reads == Reads::Whole || number % 10 == 9 =>
            {
                frame.compute("draw").uses(whole, access).side_effects();
            }
            Reads::WhatWasStreamed => {
                parts
                    .iter()
                    .fold(frame.compute("draw"), |pass, &part| pass.uses(part, access))
                    .side_effects();
            }
            Reads::Outside => {
                parts.iter().for_each(|&part| {
                    frame.leave_in(part, State::sampled(Stages::FRAGMENT_SHADER))
                });
            }
            _ => {}
        }
    }

    /// Four meshes of any size, with gaps between them.
    fn meshes(self, frame: &mut Frame<'_>, pool: Buffer, number: u64) {
        if self.cleared && number == 0 {
            frame.transfer("clear").fill_buffer(pool, 0);
        }
        let parts = [0, 1, 2, 3].map(|mesh| {
            let (start, size) =
                (scattered(4 * number + mesh, MESHES) * 256, 4 + scattered(number + mesh, 48) * 4);
            let bytes = frame.upload("mesh", &[1; 4096][..(size * 20) as usize]);
            frame
                .transfer("stream")
                .on(self.queue)
                .copy_buffer(bytes, pool.range(start..start + size));
            pool.range(start..start + size).into()
        });
        self.read(frame, number, (pool.maybe_undefined().into(), Access::STORAGE_READ), &parts);
    }

    /// Three mips of any size, and a whole layer whose mips are made from its first.
    fn textures(self, frame: &mut Frame<'_>, array: Image, number: u64) {
        if self.cleared && number == 0 {
            frame.transfer("clear").clear_image(array, RED);
        }
        let parts = [0, 1, 2, 3].map(|texture| {
            let layer = array.layer(scattered(4 * number + texture, LAYERS.into()) as u32);
            let mip = if texture == 0 {
                0
            } else {
                scattered(number * number / 3 + texture, MIPS.into()) as u32
            };
            let texels = frame.upload("texels", &[1; 4096][..4096 >> (2 * mip)]);
            frame.transfer("stream").on(self.queue).copy_buffer_to_image(texels, layer.mip(mip));
            if texture > 0 {
                return layer.mip(mip).into();
            }
            frame.mip_chain("mips", layer, MIPS);
            layer.into()
        });
        self.read(frame, number, (array.maybe_undefined().into(), Access::SAMPLED), &parts);
    }
}

/// Runs frames, and requires that after the first few none is compiled, and none has more to
/// record.
#[track_caller]
fn stays_flat(
    rig: &mut Rig<'_>,
    frames: u64,
    what: impl std::fmt::Debug,
    declare: impl Fn(&mut Frame<'_>, u64),
) {
    const WARM: u64 = 40;
    let (before, mut warm, mut most_barriers) = (rig.runtime.counters().cache_misses, 0, 0);
    for number in 0..frames {
        let mut frame = rig.frame();
        declare(&mut frame, number);
        rig.submit(&mut frame).unwrap_or_else(|error| panic!("{what:?}, frame {number}: {error}"));
        let (misses, barriers) =
            (rig.runtime.counters().cache_misses, frame.plan().unwrap().stats.barriers);
        if number < WARM {
            (warm, most_barriers) = (misses, most_barriers.max(barriers));
        }
        assert_eq!(misses, warm, "{what:?} is compiled again in frame {number}");
        assert!(
            barriers <= most_barriers + 8,
            "{what:?} has {barriers} barriers in frame {number}"
        );
    }
    assert!(warm - before <= 12, "{what:?} is compiled {} times", warm - before);
}

#[test]
fn streaming_into_a_buffer_hits_the_cache_whatever_its_past() {
    everywhere(|rig| {
        for (stream, desc) in all_streams()
            .zip([pool_desc(), pool_desc(), pool_desc().concurrent()].into_iter().cycle())
        {
            let pool = rig.runtime.create_buffer(desc);
            stays_flat(rig, 80, stream, |frame, number| {
                let pool = frame.persistent_buffer("pool", pool);
                stream.meshes(frame, pool, number);
            });
            rig.runtime.release(pool);
        }
    });
}

#[test]
fn streaming_into_an_array_hits_the_cache_whatever_its_past() {
    everywhere(|rig| {
        for (stream, desc) in all_streams()
            .zip([array_desc(), array_desc(), array_desc().concurrent()].into_iter().cycle())
        {
            let array = rig.runtime.create_image(desc);
            stays_flat(rig, 80, stream, |frame, number| {
                let array = frame.persistent_image("array", array);
                stream.textures(frame, array, number);
            });
            rig.runtime.release(array);
        }
    });
}

/// Fills one word in each frame, far enough for the pool to be streamed.
fn filled_pool(rig: &mut Rig<'_>) -> PersistentBuffer {
    let pool = rig.runtime.create_buffer(pool_desc());
    for word in 0..20 {
        let mut frame = rig.frame();
        let pool = frame.persistent_buffer("pool", pool);
        frame.transfer("fill").fill_buffer(pool.range(8 * word..8 * word + 4), word as u32);
        rig.submit(&mut frame).unwrap();
    }
    pool
}

/// What a pass is told of some bytes that it may find undefined.
fn is_defined(rig: &mut Rig<'_>, pool: PersistentBuffer, bytes: std::ops::Range<u64>) -> bool {
    let mut frame: Frame<bool> = rig.runtime.frame();
    let part = frame.persistent_buffer("pool", pool).range(bytes).maybe_undefined();
    frame.compute("ask").read(part).side_effects().run(move |pass, answer| {
        *answer = pass.is_defined(part)?;
        Ok(())
    });
    let mut answer = false;
    rig.runtime.submit(&mut frame, rig.allocator, &mut answer).unwrap();
    assert_eq!(frame.graph().resource(part.id()).life, framewright_core::Life::Streamed);
    answer
}

#[test]
fn a_streamed_buffer_knows_just_which_bytes_have_contents() {
    everywhere(|rig| {
        let pool = filled_pool(rig);
        for word in [0, 2, 19] {
            let mut frame = rig.frame();
            let (part, out) =
                (frame.persistent_buffer("pool", pool).range(8 * word..), frame.readback("out", 4));
            frame.transfer("read").copy_buffer(part.range(..4), out);
            rig.expect_bytes(&mut frame, out, &[word as u8, 0, 0, 0]);
            frame.compute("read on").read(part.range(..6)).side_effects();
            let error = rig.submit(&mut frame).unwrap_err().to_string();
            let gap =
                format!("bytes {}..{}: its contents are undefined", 8 * word + 4, 8 * word + 6);
            assert!(error.contains(&gap), "{error}");
        }
        assert_eq!(
            [4..8, 4..9, 80..84, 160..164].map(|bytes| is_defined(rig, pool, bytes)),
            [false, true, true, false]
        );
    });
}

#[test]
fn only_writes_that_reach_the_device_give_a_streamed_buffer_contents() {
    on_sim(Profile::three_families(), |rig, _| {
        let pool = filled_pool(rig);
        let mut frame = rig.frame();
        let handle = frame.persistent_buffer("pool", pool);
        frame.transfer("fill").fill_buffer(handle.range(4..8), 1);
        frame.compute("read").read(handle.range(0..12)).side_effects();
        frame.leave_in(handle.range(16..20), State::UNDEFINED);
        let has_changed =
            |rig: &mut Rig<'_>| [is_defined(rig, pool, 4..8), !is_defined(rig, pool, 16..20)];

        drop(rig.runtime.prepare(&mut frame, rig.allocator).unwrap());
        assert_eq!(has_changed(rig), [false; 2]);
        let recording = rig.record(&mut frame).unwrap();
        rig.runtime.abandon(recording);
        assert_eq!(has_changed(rig), [false; 2]);
        rig.submit(&mut frame).unwrap();
        assert_eq!(has_changed(rig), [true; 2]);
    });
}

#[test]
fn parts_that_take_turns_keep_a_plan_each_and_streaming_evicts_no_other_plan() {
    on_sim(Profile::single_queue(), |rig, _| {
        let pool = rig.runtime.create_buffer(pool_desc());
        let other = |rig: &mut Rig<'_>| {
            let mut frame = rig.frame();
            let image = copy_chain(&mut frame, rgba(4), 1, RED);
            consume(&mut frame, image);
            rig.submit(&mut frame).unwrap();
            rig.runtime.counters().cache_misses
        };
        other(rig);
        let stream = Stream { cleared: true, reads: Reads::Whole, queue: Queue::Graphics };
        stays_flat(rig, 100, "streaming", |frame, number| {
            let pool = frame.persistent_buffer("pool", pool);
            stream.meshes(frame, pool, number);
        });
        let misses = rig.runtime.counters().cache_misses;
        assert_eq!(other(rig), misses);

        // Two kept frames of one family each find their own parts.
        let mut frames = [0, 256].map(|start| {
            let mut frame = rig.frame();
            let part = frame.persistent_buffer("pool", pool).range(start..start + 4);
            frame.compute("read").read(part).side_effects().run(move |pass, _| {
                assert_eq!(pass.plan().uses[0].part, Part::Bytes(start..start + 4));
                Ok(())
            });
            frame
        });
        for number in 0..8 {
            rig.submit(&mut frames[number % 2]).unwrap();
        }
    });
}

#[test]
fn repeating_a_state_or_an_order_on_a_kept_frame_changes_nothing() {
    on_sim(Profile::single_queue(), |rig, _| {
        let array = rig.runtime.create_image(array_desc());
        let mut frame = rig.frame();
        let array = frame.persistent_image("array", array);
        let clear = frame.transfer("clear").clear_image(array, RED);
        let later = frame.compute("later").side_effects().handle();
        let mut misses = (0..50).map(|_| {
            frame.order(clear, later);
            frame.leave_in(array, State::sampled(Stages::FRAGMENT_SHADER));
            frame.leave_in(array.layer(3), State::sampled(Stages::COMPUTE_SHADER));
            rig.submit(&mut frame).unwrap();
            rig.runtime.counters().cache_misses
        });
        assert_eq!(misses.nth(4), misses.last());
    });
}

#[test]
fn streaming_settles_even_if_every_frame_is_abandoned_once() {
    on_sim(Profile::single_queue(), |rig, _| {
        let pool = rig.runtime.create_buffer(pool_desc());
        let stream = Stream { cleared: false, reads: Reads::Never, queue: Queue::Graphics };
        let mut misses = (0..60).map(|number| {
            let mut frame = rig.frame();
            let pool = frame.persistent_buffer("pool", pool);
            stream.meshes(&mut frame, pool, number);
            let recording = rig.record(&mut frame).unwrap();
            rig.runtime.abandon(recording);
            rig.submit(&mut frame).unwrap();
            rig.runtime.counters().cache_misses
        });
        assert_eq!(misses.nth(30), misses.last());
    });
}

#[test]
fn streaming_holds_no_more_memory_as_it_goes_on() {
    soak::stays_flat(|rig, _| {
        let (pool, array) =
            (rig.runtime.create_buffer(pool_desc()), rig.runtime.create_image(array_desc()));
        Box::new(move |rig, number| {
            let mut frame = rig.frame();
            let (pool, array) =
                (frame.persistent_buffer("pool", pool), frame.persistent_image("array", array));
            // The runtime must remember which ranges have contents, so those repeat in the end.
            let place = u64::from(number % 300);
            let stream = Stream { cleared: false, reads: Reads::Whole, queue: Queue::Transfer };
            stream.meshes(&mut frame, pool, place);
            Stream { reads: Reads::Outside, ..stream }.textures(&mut frame, array, place);
            if number % 7 == 0 {
                let recording = rig.record(&mut frame).unwrap();
                rig.runtime.abandon(recording);
            } else {
                rig.submit(&mut frame).unwrap();
            }
        })
    });
}

/// A buffer's words and an array's subresources, each filled with one byte or else undefined.
struct Model {
    pool: PersistentBuffer,
    array: PersistentImage,
    cells: [Option<u8>; Self::CELLS],
}

impl Model {
    const WORDS: usize = 48;
    const CELLS: usize = Self::WORDS + 12 * MIPS as usize;

    fn bytes(cell: usize) -> usize {
        cell.checked_sub(Self::WORDS).map_or(4, |cell| 4096 >> (2 * (cell as u32 % MIPS)))
    }

    fn word(&self, frame: &mut Frame<'_>, cell: usize) -> Buffer {
        frame.persistent_buffer("pool", self.pool).range(4 * cell as u64..).range(..4)
    }

    fn texels(&self, frame: &mut Frame<'_>, cell: usize) -> Image {
        let number = (cell - Self::WORDS) as u32;
        frame.persistent_image("array", self.array).layer(number / MIPS).mip(number % MIPS)
    }

    fn write(&self, frame: &mut Frame<'_>, cell: usize, byte: u8, queue: Queue) {
        // The simulated device would not know of an upload's contents.
        let bytes = frame.buffer("bytes", BufferDesc::new(4096));
        frame.transfer("fill").fill_buffer(bytes, u32::from_ne_bytes([byte; 4]));
        if cell < Self::WORDS {
            let word = self.word(frame, cell);
            frame.transfer("write").on(queue).copy_buffer(bytes, word);
        } else {
            let texels = self.texels(frame, cell);
            frame.transfer("write").on(queue).copy_buffer_to_image(bytes, texels);
        }
    }

    fn read(&self, frame: &mut Frame<'_>, cell: usize, queue: Queue) -> Buffer {
        let out = frame.readback("out", Self::bytes(cell) as u64);
        if cell < Self::WORDS {
            let word = self.word(frame, cell);
            frame.transfer("read").on(queue).copy_buffer(word, out);
        } else {
            let texels = self.texels(frame, cell);
            frame.transfer("read").on(queue).copy_image_to_buffer(texels, out);
        }
        out
    }

    /// Writes some cells and reads one, in a frame that may fail in any way.
    fn run_frame(&mut self, rig: &mut Rig<'_>, rng: &mut Rng) {
        let (mut frame, mut cells) = (rig.frame(), self.cells);
        for _ in 0..rng.usize(..3) {
            let (cell, byte) = (rng.usize(..Self::CELLS), rng.u8(1..));
            self.write(&mut frame, cell, byte, Queue::ALL[rng.usize(..3)]);
            cells[cell] = Some(byte);
        }
        let cell = rng.usize(..Self::CELLS);
        let out = self.read(&mut frame, cell, Queue::ALL[rng.usize(..3)]);
        let Some(byte) = cells[cell] else {
            let error = rig.submit(&mut frame).unwrap_err().to_string();
            assert!(error.contains("undefined"), "{error}");
            return;
        };
        match rng.u32(..8) {
            0 => drop(rig.runtime.prepare(&mut frame, rig.allocator).unwrap()),
            1 => {
                let first = rig.record(&mut frame).unwrap();
                let _void = rig.record(&mut frame).unwrap();
                rig.runtime.abandon(first);
            }
            2 => {
                frame
                    .compute("fails")
                    .side_effects()
                    .run(|_, _| Err(Error::Misuse("the test's own")));
                rig.submit(&mut frame).unwrap_err();
            }
            _ => {
                rig.expect_bytes(&mut frame, out, &[byte]);
                self.cells = cells;
            }
        }
    }
}

#[test]
fn streamed_contents_are_those_of_the_frames_that_ran() {
    everywhere(|rig| {
        for seed in 0..3 {
            let mut model = Model {
                pool: rig.runtime.create_buffer(pool_desc()),
                array: rig.runtime.create_image(array_desc()),
                cells: [None; Model::CELLS],
            };
            let mut frame = rig.frame();
            let (pool, array) = (
                frame.persistent_buffer("pool", model.pool),
                frame.persistent_image("array", model.array),
            );
            if seed == 0 {
                frame.transfer("clear").fill_buffer(pool, 0);
                frame.transfer("clear").clear_image(array, [0.0; 4]);
                model.cells.fill(Some(0));
            }
            // A random frame seldom reads what it writes, so the first ones need something to read.
            for cell in (0..Model::CELLS).step_by(3) {
                model.write(&mut frame, cell, 1, Queue::Transfer);
                model.cells[cell] = Some(1);
            }
            rig.submit(&mut frame).unwrap();
            let mut rng = Rng::with_seed(seed);
            for _ in 0..200 {
                model.run_frame(rig, &mut rng);
            }
            rig.runtime.release(model.pool);
            rig.runtime.release(model.array);
        }
    });
}

#[test]
fn drawing_into_scattered_layers_and_streaming_any_number_of_meshes_hit_the_cache() {
    on_sim(Profile::three_families(), |rig, _| {
        let usage = vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT | vk::ImageUsageFlags::SAMPLED;
        let desc = ImageDesc::new_2d(vk::Format::D24_UNORM_S8_UINT, Extent::new(8, 8));
        let maps = rig.runtime.create_image(desc.layers(LAYERS).usage(usage));
        stays_flat(rig, 120, "shadow maps", |frame, number| {
            let maps = frame.persistent_image("maps", maps);
            for light in 0..number % 4 {
                let map = maps.layer(scattered(4 * number + light, LAYERS.into()) as u32);
                frame.raster("shadows").depth(map.clear(1.0));
            }
            frame.compute("shade").on(Queue::Compute).sample(maps.maybe_undefined()).side_effects();
        });

        let pool = rig.runtime.create_buffer(pool_desc());
        stays_flat(rig, 120, "meshes that come and go", |frame, number| {
            let pool = frame.persistent_buffer("pool", pool);
            let place = |nth| pool.range(scattered(nth, MESHES) * 256..).range(..192);
            for mesh in 0..number % 4 {
                let bytes = frame.upload("mesh", &[1; 192]);
                let pass = frame.transfer("stream").on(Queue::Transfer);
                pass.copy_buffer(bytes, place(4 * number + mesh));
            }
            frame.compute("draw").read(pool.maybe_undefined()).side_effects();
            frame.leave_in(place(4 * number + MESHES - 40), State::UNDEFINED);
        });
    });
}
