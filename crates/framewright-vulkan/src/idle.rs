//! Telling what has been idle for long, so that its memory can be given up.

use crate::HashMap;

/// A time, counted in attempts to prepare a frame. Frames that fail or are dropped count too, or
/// nothing would age while an engine's frames keep failing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Tick(u64);

impl Tick {
    pub fn plus(self, frames: u64) -> Self {
        Self(self.0.saturating_add(frames))
    }

    pub fn minus(self, frames: u64) -> Self {
        Self(self.0.saturating_sub(frames))
    }
}

/// Where sizes keep changing, as in a window drag, no idle object ever fits again. So once idle
/// objects hold more than this many bytes, only those of the last [`PILE_FRAMES`] frames stay.
pub(crate) const PILE_BYTES: u64 = 64 << 20;
pub(crate) const PILE_FRAMES: u64 = 8;

/// Host memory below this size is not worth giving up.
const SMALL_BYTES: usize = 32 << 10;

/// Follows memory that is emptied and refilled, and so stays as large as its largest use.
#[derive(Clone, Copy, Default)]
pub(crate) struct HighWater {
    bytes: usize,
    /// When a use last needed half of those.
    last_filled: Tick,
}

impl HighWater {
    #[inline]
    pub fn note(&mut self, bytes: usize, now: Tick) {
        self.bytes = self.bytes.max(bytes);
        if bytes.max(SMALL_BYTES) >= self.bytes / 2 {
            self.last_filled = now;
        }
    }

    pub fn is_idle_since(&self, cutoff: Tick) -> bool {
        self.last_filled < cutoff
    }
}

/// Whether a collection of `T` is mostly empty, and large enough for that to matter.
pub(crate) fn is_oversized<T>(len: usize, capacity: usize) -> bool {
    capacity / 4 > len && capacity * size_of::<T>() > SMALL_BYTES
}

pub(crate) fn trim_list<T>(list: &mut Vec<T>) {
    if is_oversized::<T>(list.len(), list.capacity()) {
        list.shrink_to_fit();
    }
}

pub(crate) fn trim_map<K: Eq + std::hash::Hash, V>(map: &mut HashMap<K, V>) {
    if is_oversized::<(K, V)>(map.len(), map.capacity()) {
        map.shrink_to_fit();
    }
}
