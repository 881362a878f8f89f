//! Ready-made copies of rectangles and of several mips.

use crate::rig::*;

const BYTES: vk::Format = vk::Format::R8_UINT;

fn rect(x: u32, y: u32, width: u32, height: u32) -> Rect {
    Rect { origin: [x, y], size: [width, height] }
}

/// The indices of a rectangle's texels in an image that is 16 wide.
fn texels_of(Rect { origin: [x, y], size: [width, height] }: Rect) -> Vec<usize> {
    (y..y + height).flat_map(|y| (x..x + width).map(move |x| (y * 16 + x) as usize)).collect()
}

/// The simulated device does not see the host write an upload, so there a fill takes its place.
fn source_of(rig: &Rig<'_>, frame: &mut Frame<'_>, bytes: &[u8]) -> Buffer {
    if rig.sim.is_none() {
        return frame.upload("source", bytes);
    }
    let source = frame.buffer("source", BufferDesc::new(bytes.len() as u64));
    frame.transfer("fill source").fill_buffer(source, 1);
    source
}

#[test]
fn random_rectangles_move_the_right_texels_under_one_plan() {
    everywhere(|rig| {
        rig.runtime.settings.options.queues = Queues::Marked;
        let desc = ImageDesc::new_2d(BYTES, Extent::new(16, 16));
        let (first, second): (Vec<u8>, Vec<u8>) = ((0..=255).collect(), (0..=255).rev().collect());
        let mut frame = rig.frame();
        let (atlas, other) = (frame.image("atlas", desc), frame.image("other", desc));
        let (whole, patch) =
            (source_of(rig, &mut frame, &first), source_of(rig, &mut frame, &second));
        let [into, left, right, out] =
            [(); 4].map(|()| frame.area(Rect::from(Extent::new(0, 0)), Outside::Kept));
        let dead = frame.area(Extent::new(0, 0), Outside::Dead);
        let readback = frame.readback("readback", 256);
        let queue = Queue::Transfer;
        frame.transfer("zero").fill_buffer(readback, 0);
        frame.transfer("fill").on(queue).copy_buffer_to_image(whole, atlas);
        frame.transfer("patch").on(queue).copy_buffer_to_image_rect(patch, atlas, into);
        frame.transfer("within").on(queue).copy_image_rect(atlas, left, atlas, right);
        frame.transfer("across").on(queue).copy_image_rect(atlas, out, other, dead);
        frame.transfer("read").on(queue).copy_image_rect_to_buffer(other, dead, readback);

        let mut dice = fastrand::Rng::with_seed(1);
        for round in 0..30 {
            // The simulated device has one tag for a whole mip, which an empty copy would not set.
            let mut random = |least: u32, side: u32| {
                let (width, height) = (dice.u32(least..=side), dice.u32(1..=16));
                rect(dice.u32(..=side - width), dice.u32(..=16 - height), width, height)
            };
            let (patched, from, taken) = (random(0, 16), random(0, 8), random(1, 16));
            let to = Rect { origin: [8, 0], ..from };
            let rects = [patched, from, to, taken, Rect { origin: [0, 0], ..taken }];
            for (area, rect) in [into, left, right, out, dead].into_iter().zip(rects) {
                frame.set_area(area, rect);
            }
            assert_eq!(frame.plan().is_some(), round > 0);

            let mut model = first.clone();
            for (at, &byte) in texels_of(patched).into_iter().zip(&second) {
                model[at] = byte;
            }
            for (from, to) in texels_of(from).into_iter().zip(texels_of(to)) {
                model[to] = model[from];
            }
            let mut expected: Vec<_> = texels_of(taken).into_iter().map(|at| model[at]).collect();
            expected.resize(256, 0);
            rig.expect_bytes(&mut frame, readback, &expected);
        }
        assert_eq!(rig.runtime.counters().cache_misses, 1);
    });
}

#[test]
fn a_chain_of_mips_goes_in_and_out_in_one_copy_each() {
    everywhere(|rig| {
        rig.runtime.settings.options.queues = Queues::Marked;
        let mut frame = rig.frame();
        let desc = ImageDesc::new_2d(BYTES, Extent::new(5, 3)).mips(3).layers(3);
        let image = frame.image("chain", desc);
        // The mips have 45, 6 and 3 bytes, and so start at 0, 48 and 56.
        let mut bytes: Vec<u8> = (1..=59).collect();
        let source = source_of(rig, &mut frame, &bytes);
        frame.transfer("in").on(Queue::Transfer).copy_buffer_to_image(source, image);
        let readback = frame.readback("readback", 64);
        frame.transfer("zero").fill_buffer(readback, 0);
        frame.transfer("out").on(Queue::Transfer).copy_image_to_buffer(image, readback);
        frame.transfer("last").copy_image_to_buffer(image.mip(2), readback.range(60..));
        bytes[45..48].fill(0);
        bytes[54..56].fill(0);
        bytes.extend([0, 57, 58, 59, 0]);
        rig.expect_bytes(&mut frame, readback, &bytes);
    });
}

#[test]
fn a_rectangle_that_cannot_be_copied_is_an_error() {
    let blocks = ImageDesc::new_2d(vk::Format::BC1_RGBA_UNORM_BLOCK, Extent::new(16, 16));
    let cases = [
        (rgba(16), rect(0, 0, 4, 4), rect(13, 0, 4, 4), "reaches outside the mip"),
        (rgba(16), rect(u32::MAX, 0, 4, 4), rect(0, 0, 4, 4), "reaches outside the mip"),
        (rgba(16), rect(0, 0, 4, 4), rect(8, 0, 4, 5), "differ from the source's in size"),
        (rgba(16), rect(0, 0, 4, 4), rect(3, 3, 4, 4), "overlaps the source"),
        (rgba(16).mips(2), rect(0, 0, 4, 4), rect(4, 4, 4, 4), "a rectangle is of one mip"),
        (blocks, rect(0, 0, 4, 4), rect(6, 0, 4, 4), "cuts through compressed blocks"),
    ];
    on_sim(Profile::single_queue(), |rig, _| {
        for (desc, from, to, expected) in cases {
            let mut frame = rig.frame();
            let atlas = frame.image("atlas", desc).maybe_undefined();
            let [from, to] = [from, to].map(|rect| frame.area(rect, Outside::Kept));
            frame.transfer("copy").side_effects().copy_image_rect(atlas, from, atlas, to);
            let error = rig.submit(&mut frame).unwrap_err().to_string();
            assert!(error.contains(expected) && error.contains("\"atlas\""), "{error}");
        }
    });
}
