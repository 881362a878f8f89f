//! Which bytes of the staging buffer are free.

use std::ops::Range;

/// Bytes are taken at the head and freed at the tail. Both are positions that only grow, and a
/// position's offset is its remainder by the size.
pub(super) struct Ring {
    size: u64,
    head: u64,
    tail: u64,
}

impl Ring {
    /// An empty ring whose positions follow `start`.
    pub fn new(size: u64, start: u64) -> Self {
        let start = start.next_multiple_of(size);
        Self { size, head: start, tail: start }
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn head(&self) -> u64 {
        self.head
    }

    pub fn is_empty(&self) -> bool {
        self.head == self.tail
    }

    /// The offsets of the next free stretch that is aligned and has at least `least` bytes.
    pub fn room(&self, alignment: u64, least: u64) -> Option<Range<u64>> {
        let offset = self.head % self.size;
        let free_end = offset + self.size - (self.head - self.tail);
        let ahead = offset.next_multiple_of(alignment)..free_end.min(self.size);
        let wrapped = 0..free_end.saturating_sub(self.size);
        [ahead, wrapped].into_iter().find(|stretch| stretch.start + least <= stretch.end)
    }

    /// Takes the start of what [`Ring::room`] gave, and all that was passed over for it.
    pub fn take(&mut self, offsets: Range<u64>) {
        let offset = self.head % self.size;
        let lap = if offsets.start < offset { self.size } else { 0 };
        self.head += lap + offsets.end - offset;
    }

    /// Frees what was taken before the head was at `position`.
    pub fn free_up_to(&mut self, position: u64) {
        self.tail = self.tail.max(position);
        if self.is_empty() {
            // From the start, all of it is one stretch.
            *self = Self::new(self.size, self.head);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use super::*;

    #[test]
    fn no_byte_is_taken_twice_and_an_empty_ring_has_room_for_all() {
        let mut dice = fastrand::Rng::with_seed(1);
        let (mut ring, mut taken) = (Ring::new(1000, 0), VecDeque::<(Range<u64>, u64)>::new());
        for _ in 0..20_000 {
            let (alignment, least) = (dice.u64(1..50), dice.u64(1..=1000) / dice.u64(1..9) + 1);
            let Some(room) = ring.room(alignment, least.min(1000)) else {
                ring.free_up_to(taken.pop_front().expect("an empty ring has room").1);
                continue;
            };
            let bytes = room.start..dice.u64(room.start + 1..=room.end);
            assert!(bytes.start % alignment == 0 && bytes.end <= 1000);
            assert!(
                taken.iter().all(|(held, _)| held.end <= bytes.start || bytes.end <= held.start)
            );
            ring.take(bytes.clone());
            taken.push_back((bytes, ring.head()));
        }
    }
}
