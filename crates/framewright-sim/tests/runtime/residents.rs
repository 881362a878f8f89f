//! Resident resources that change between random frames, whose passes read all that they may.

use std::ops::Range;
use std::time::Duration;

use ash::vk;
use framewright_sim::Target;
use framewright_vulkan::*;

use crate::dice::Dice;
use crate::properties::Tally;
use crate::rig::Rig;
use crate::script::{COLOR, SIDE};

/// An image has this many layers, and a buffer this many runs.
const CELLS: usize = 4;
const RUN_BYTES: u64 = 1000;

#[derive(Clone, Copy, PartialEq)]
enum Cell {
    Empty,
    Coming(StreamTicket),
    Readable,
}

#[derive(Clone, Copy)]
enum Kind {
    Image(ResidentImage),
    Buffer(ResidentBuffer),
}

struct Asset {
    kind: Kind,
    cells: [Cell; CELLS],
}

impl Asset {
    fn new(kind: Kind) -> Self {
        Self { kind, cells: [Cell::Empty; CELLS] }
    }

    fn image(Rig { runtime, allocator, .. }: &mut Rig) -> Self {
        let usage = vk::ImageUsageFlags::SAMPLED | vk::ImageUsageFlags::TRANSFER_SRC;
        let desc = ImageDesc::new_2d(COLOR, Extent::new(SIDE, SIDE)).layers(CELLS as u32);
        let image = runtime.create_resident_image(allocator, "texture", desc.usage(usage));
        Self::new(Kind::Image(image.unwrap()))
    }

    fn buffer(Rig { runtime, allocator, .. }: &mut Rig) -> Self {
        let usage = vk::BufferUsageFlags::STORAGE_BUFFER | vk::BufferUsageFlags::TRANSFER_SRC;
        let desc = BufferDesc::new(CELLS as u64 * RUN_BYTES).usage(usage);
        Self::new(Kind::Buffer(runtime.create_resident_buffer(allocator, "pool", desc).unwrap()))
    }

    fn part(&self, cells: &Range<usize>) -> Kind {
        let (first, end) = (cells.start as u32, cells.end as u32);
        match self.kind {
            Kind::Image(image) => Kind::Image(image.layers(first..end)),
            Kind::Buffer(buffer) => {
                Kind::Buffer(buffer.range(u64::from(first) * RUN_BYTES..u64::from(end) * RUN_BYTES))
            }
        }
    }

    fn stream(&mut self, dice: &mut Dice, runtime: &mut Runtime, cells: Range<usize>) {
        let ticket = match self.part(&cells) {
            Kind::Image(image) => {
                let (corner, side) = dice.pick(&[(0, SIDE), (0, SIDE), (16, 16), (3, 5)]);
                let region = image.region([corner, corner, 0], Extent::new(side, side));
                runtime.stream(region, vec![0; cells.len() * (side * side * 4) as usize])
            }
            Kind::Buffer(buffer) => {
                runtime.stream(buffer, vec![0; cells.len() * RUN_BYTES as usize])
            }
        };
        let ticket = ticket.unwrap();
        for cell in &mut self.cells[cells] {
            if *cell == Cell::Empty {
                *cell = Cell::Coming(ticket);
            }
        }
    }
}

impl From<Kind> for Resident {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Image(image) => image.into(),
            Kind::Buffer(buffer) => buffer.into(),
        }
    }
}

pub struct Assets([Asset; 2]);

impl Assets {
    pub fn new(rig: &mut Rig) -> Self {
        Self([Asset::image(rig), Asset::buffer(rig)])
    }

    /// Streams, discards, releases, flushes and waits at random, while frames are in flight.
    pub fn change(&mut self, dice: &mut Dice, rig: &mut Rig, tally: &mut Tally) {
        if dice.percent(25) {
            rig.runtime.settings.staging_bytes = dice.pick(&[3000, 10_000, 100_000]);
        }
        let ordered_before = rig.runtime.counters().ordered_updates;
        for _ in 0..dice.0.usize(..4) {
            let asset = &mut self.0[dice.0.usize(..2)];
            let first = dice.0.usize(..CELLS);
            let cells = first..CELLS.min(first + dice.pick(&[1, 1, 2, 4]));
            if dice.percent(5) {
                rig.runtime.release_resident(asset.kind);
                *asset = if dice.percent(50) { Asset::image(rig) } else { Asset::buffer(rig) };
                tally.add("resident resources released", 1);
            } else if dice.percent(30) {
                rig.runtime.discard(asset.part(&cells)).unwrap();
                asset.cells[cells].fill(Cell::Empty);
                tally.add("parts of resident resources discarded", 1);
            } else {
                asset.stream(dice, &mut rig.runtime, cells);
                tally.add("parts of resident resources streamed", 1);
            }
        }
        let ordered = rig.runtime.counters().ordered_updates - ordered_before;
        tally.add("parts of resident resources updated between frames", ordered);
        for _ in 0..dice.pick(&[0, 1, 1, 1, 3]) {
            rig.runtime.flush_streams(&mut rig.allocator).unwrap();
        }
        for cell in self.0.iter_mut().flat_map(|asset| &mut asset.cells) {
            let Cell::Coming(ticket) = *cell else { continue };
            if dice.percent(10) {
                match rig.runtime.wait_until_ready(&mut rig.allocator, ticket, Duration::MAX) {
                    Ok(is_ready) => assert!(is_ready),
                    Err(error) => assert!(error.to_string().contains("call `finished`"), "{error}"),
                }
            }
            if rig.runtime.is_ready(ticket).unwrap() {
                *cell = Cell::Readable;
            }
        }
    }

    pub fn readable(&self, runtime: &Runtime) -> Vec<Target> {
        let mut targets = Vec::new();
        for asset in &self.0 {
            for cell in (0..CELLS).filter(|&cell| asset.cells[cell] == Cell::Readable) {
                targets.push(match asset.part(&(cell..cell + 1)) {
                    Kind::Image(image) => {
                        let slice = runtime.resident_image(image).unwrap();
                        Target::Image(slice.handle, slice.range, slice.layout)
                    }
                    Kind::Buffer(buffer) => {
                        let slice = runtime.resident_buffer(buffer).unwrap();
                        Target::Buffer(slice.handle, slice.offset, slice.size)
                    }
                });
            }
        }
        targets
    }
}
