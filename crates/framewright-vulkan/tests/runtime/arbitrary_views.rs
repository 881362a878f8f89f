//! As [`crate::arbitrary`], for slices, tiles, rectangles, special views and resident images.

use std::time::Duration;

use fastrand::Rng;
use framewright_vulkan::framewright_core::Format;

use crate::arbitrary::*;
use crate::rig::*;

impl Dice {
    /// Mostly a corner of such a mip.
    fn rect(&mut self, mip: Extent) -> Rect {
        let sides = [mip.width, mip.height];
        // The layer misplaces the blocks of a low image, as a test in `layer` shows.
        let has_room = sides.iter().all(|&side| side >= 8);
        let origin = sides.map(|_| if has_room { self.pick(&[0, 4]) } else { 0 });
        let mut rect = Rect { origin, size: sides.map(|side| side.min(4)) };
        if self.odd() || self.odd() {
            let numbers = if self.rng.bool() { &mut rect.origin } else { &mut rect.size };
            numbers[self.rng.usize(..2)] = self.pick(&[0, 0, 1, 3, 9, 1 << 31, u32::MAX]);
        }
        rect
    }

    fn outside(&mut self) -> Outside {
        if self.percent(80) { Outside::Kept } else { Outside::Dead }
    }

    fn attachment(&mut self, image: Image, frame: &Frame<'_>) -> Image {
        if frame.extent(image).depth == 1 && !self.odd() {
            return image;
        }
        let first = self.rng.u32(..2);
        image.slices(first..first + if self.odd() { self.pick(&[0, 7]) } else { 1 })
    }

    fn special_view(&mut self, image: Image, own: Format) -> (Image, Access) {
        use Channel::*;
        let blocks = Vec::from_iter(Format::named().filter(|view| view.holds_blocks_of(own)));
        let access = self.pick(&[Access::SAMPLED, Access::STORAGE_WRITE]);
        if !own.planes().is_empty() || self.odd() {
            (image.plane(self.rng.u32(..4)), access)
        } else if !blocks.is_empty() && self.percent(80) {
            (image.reinterpreted(self.pick(&blocks)), access)
        } else {
            let image = image.swizzled([0; 4].map(|_| self.pick(&[R, G, B, A, Zero, One])));
            (image, if self.odd() { access } else { Access::SAMPLED })
        }
    }
}

/// Adds a few passes that draw to one image, and may become tiles of one scope.
fn add_tiles(dice: &mut Dice, frame: &mut Frame<'_>, image: Image, other: Image) {
    let attached = dice.attachment(image, frame);
    let is_color = frame.graph().resource(image.id()).aspects() == Aspects::COLOR;
    let (has_gap, is_multiview, feature) = (dice.percent(20), dice.percent(20), dice.rng.u32(..20));
    for _ in 0..dice.rng.u32(1..4) {
        let area = frame.area(dice.rect(frame.extent(image)), dice.outside());
        let mut pass = frame.raster("tile").side_effects();
        pass = if dice.percent(80) { pass.within(area) } else { pass };
        pass = if has_gap { pass.skip_color() } else { pass };
        pass = if is_multiview { pass.multiview() } else { pass };
        let clears = dice.percent(if feature == 0 { 10 } else { 70 });
        let attachment = if clears { attached.clear(dice.clear_value()) } else { attached.into() };
        pass = if is_color { pass.color(attachment) } else { pass.depth(attachment) };
        _ = match feature {
            0 => pass.feedback(image),
            1 => pass.shading_rate(other, [dice.pick(&[16, 8, 3, 0]), 16]),
            2 => pass.density_map(other),
            3 => pass.resolve(attached, other, ResolveMode::Usual),
            _ => pass,
        };
    }
}

fn add_pass(dice: &mut Dice, frame: &mut Frame<'_>, images: &[Image], buffers: &[Buffer]) {
    let [a, b] = dice.pair(images).map(|image| dice.part(image, frame.graph()));
    let [a, b] = if dice.odd() { [a, b] } else { [a.mip(0), b.mip(0)] };
    let buffer = dice.pick(buffers);
    let (bytes, queue, rect) =
        (dice.range(buffer), dice.pick(&Queue::ALL), dice.rect(frame.extent(a)));
    let from = frame.area(rect, dice.outside());
    let to = frame.area(Rect { size: rect.size, ..dice.rect(frame.extent(a)) }, dice.outside());
    match dice.rng.u32(..9) {
        0 => _ = frame.transfer("copy").on(queue).copy_image_rect(a, from, b, to),
        1 => _ = frame.transfer("copy").on(queue).copy_image_rect(a, from, a, to),
        2 => _ = frame.transfer("upload").on(queue).copy_buffer_to_image_rect(bytes, a, to),
        3 => _ = frame.transfer("download").on(queue).copy_image_rect_to_buffer(a, from, bytes),
        4 | 5 => {
            let (view, access) = dice.special_view(a, frame.graph().resource(a.id()).format);
            frame.compute("dispatch").on(queue).side_effects().uses(view, access);
        }
        _ => add_tiles(dice, frame, a, b),
    }
}

/// Streams to some parts of an image, and says how many of them were accepted.
fn stream_to_image(rig: &mut Rig<'_>, dice: &mut Dice) -> u64 {
    let desc = dice.image().usage(vk::ImageUsageFlags::SAMPLED);
    let Ok(image) = rig.runtime.create_resident_image(rig.allocator, "image", desc) else {
        return 0;
    };
    rig.runtime.settings.staging_bytes = dice.pick(&[0, 100, 4096]);
    let (mut accepted, mut last) = (0, None);
    for _ in 0..4 {
        let mut part = image.mip(dice.pick(&[0, 0, 1]));
        if dice.percent(30) {
            part = part.layers(dice.rng.u32(..2)..dice.pick(&[1, 2, 6]));
        }
        let kind = dice.pick(&[ViewKind::Plain, ViewKind::Array, ViewKind::Cube, ViewKind::Slices]);
        _ = rig.runtime.resident_view(part.viewed_as(kind));
        let Ok(mut slice) = rig.runtime.resident_image(part) else { continue };
        if dice.percent(20) {
            rig.runtime.discard(part).unwrap();
        }
        if dice.percent(50) {
            let Rect { origin: [x, y], size: [width, height] } = dice.rect(slice.extent);
            slice.extent = Extent::new(width, height);
            part = part.region([x, y, dice.pick(&[0, 0, 0, 1])], slice.extent);
        }
        let [width, height, depth] =
            [slice.extent.width, slice.extent.height, slice.extent.depth].map(|side| side.min(64));
        let layer_bytes = Format::from_vk(slice.format).volume_bytes(width, height, depth);
        let bytes = vec![0; layer_bytes as usize * slice.range.layer_count as usize];
        if let Ok(ticket) = rig.runtime.stream(part, bytes) {
            accepted += 1;
            last = Some(ticket);
        }
    }
    if let Some(ticket) = last {
        let timeout = Duration::from_secs(60);
        assert!(rig.runtime.wait_until_ready(rig.allocator, ticket, timeout).unwrap());
    }
    rig.runtime.release_resident(image);
    accepted
}

fn run_all(rig: &mut Rig<'_>, take_messages: &dyn Fn() -> Vec<String>) {
    run_seeds(rig, add_pass, 1500, take_messages);
    let mut accepted = 0;
    for seed in seeds(500) {
        accepted += stream_to_image(rig, &mut Dice { rng: Rng::with_seed(seed), oddness: 5 });
        assert_eq!(take_messages(), Vec::<String>::new(), "FRAMEWRIGHT_SEED={seed}");
    }
    let count = seeds(500).count() as u64;
    println!("{accepted} of {} streams were accepted", 4 * count);
    assert!(count < 100 || accepted > count / 2, "too few bytes got as far as the device");
}

#[test]
fn arbitrary_views_and_streams_are_refused_or_valid_on_the_driver() {
    with_messages(run_all);
}

#[test]
fn arbitrary_views_and_streams_are_refused_or_valid_on_three_queues() {
    with_violations(run_all);
}
