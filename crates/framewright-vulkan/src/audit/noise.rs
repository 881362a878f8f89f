//! The noise that a full write must replace, and telling what is left of it from chance.
//!
//! Any one poison is a value that a shader may write. Noise is drawn anew for each unit, pass and
//! frame, so a unit that is written equals it with a chance of one in two to the power of its
//! random bits, whatever the shader computes. That is common for small texels, so a match is only
//! evidence. It adds up over neighbours that match too, and over the frames in a row in which they
//! do.

use framewright_core::{BufferUsage, FormatClass, Resource};

use super::cells::{Cell, Region};

/// A check raises a false alarm with a chance of about one in two to the power of this.
const CERTAINTY_BITS: u32 = 32;
/// A group of neighbours can grow by one more texel in fewer than eight ways, which makes some
/// group so much more likely to match by chance.
const SHAPE_BITS: u32 = 3;

/// Which bits of each word of noise are random, and which are always set.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pattern {
    random: u32,
    set: u32,
}

impl Pattern {
    /// Later passes read the noise that a faulty pass leaves, so it holds no NaN, and no count that
    /// would keep the device busy for long.
    pub fn of(cell: &Cell, object: &Resource) -> Self {
        let random = |random| Self { random, set: 0 };
        if object.buffer_usage.intersects(BufferUsage::INDIRECT_BUFFER | BufferUsage::INDEX_BUFFER)
        {
            return random(0xF);
        }
        match (cell.format.class(), cell.format.component_bits()) {
            _ if !cell.is_image() => random(0x3FFF_FFFF),
            // From a half to one: Vulkan takes no depth outside 0 to 1.
            (FormatClass::Depth, 32) => Self { random: 0x007F_FFFF, set: 0x3F00_0000 },
            (FormatClass::Float, 16) => random(0x3FFF_3FFF),
            (FormatClass::Float, 32 | 64) => random(0x3FFF_FFFF),
            // Two floats of 11 bits, and one of 10.
            (FormatClass::Float, 11) => random(0x7FDF_FBFF),
            _ => random(u32::MAX),
        }
    }

    /// The random bits of a unit that a write replaces. `is_changed` says for each byte of a unit
    /// whether it was changed anywhere. One that never is lies under a write mask, where even a
    /// written unit keeps its noise. If none is, nothing was written and all of them count.
    pub fn bits_in(self, is_changed: &[bool]) -> u32 {
        let is_untouched = !is_changed.contains(&true);
        let mut bits = 0;
        for (random, &is_changed) in self.random.to_le_bytes().iter().cycle().zip(is_changed) {
            if is_changed || is_untouched {
                bits += random.count_ones();
            }
        }
        bits
    }
}

/// The SplitMix64 generator. It never repeats in a program's life, and is the same in every run.
#[derive(Default)]
pub(super) struct Noise {
    state: u64,
}

impl Noise {
    fn next(&mut self) -> u32 {
        self.state = self.state.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.state ^ self.state >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        (mixed >> 32) as u32
    }

    pub fn fill(&mut self, bytes: &mut [u8], pattern: Pattern) {
        for word in bytes.chunks_mut(4) {
            let value = self.next() & pattern.random | pattern.set;
            for (byte, noise) in word.iter_mut().zip(value.to_le_bytes()) {
                *byte = noise;
            }
        }
    }
}

/// The units of a region that can't have matched their noise by chance. `streaks` has for each the
/// frames in a row, up to this one, in which it did.
pub(super) fn beyond_chance(region: &Region, streaks: &[u8], bits: u32) -> Vec<usize> {
    // The more units there are, the more places there are for chance to strike.
    let needed = u64::from(CERTAINTY_BITS + region.units().next_power_of_two().ilog2());
    let shape_bits = if region.rows.len() > 1 { SHAPE_BITS } else { 0 };
    let mut is_grouped = vec![false; streaks.len()];
    let mut proven = Vec::new();
    for first in 0..streaks.len() {
        if streaks[first] == 0 || is_grouped[first] {
            continue;
        }
        // The group grows at the end of `proven`, and is taken off again if it proves nothing.
        let start = proven.len();
        is_grouped[first] = true;
        proven.push(first);
        let (mut visited, mut evidence) = (start, 0);
        while let Some(&unit) = proven.get(visited) {
            visited += 1;
            evidence += u64::from((u32::from(streaks[unit]) * bits).saturating_sub(shape_bits));
            for neighbour in neighbours(region, unit).into_iter().flatten() {
                if streaks[neighbour] > 0 && !is_grouped[neighbour] {
                    is_grouped[neighbour] = true;
                    proven.push(neighbour);
                }
            }
        }
        if evidence < needed {
            proven.truncate(start);
        }
    }
    proven
}

/// The units to the left and right, above and below.
fn neighbours(region: &Region, unit: usize) -> [Option<usize>; 4] {
    let [width, height, _] = region.size();
    let (column, row) = (unit % width, unit / width % height);
    [
        (column > 0).then(|| unit - 1),
        (column + 1 < width).then(|| unit + 1),
        (row > 0).then(|| unit - width),
        (row + 1 < height).then(|| unit + width),
    ]
}
