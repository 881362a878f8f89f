//! The memory of frames that are gone, for the next ones to be declared in.

use std::cell::Cell;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use smallvec::SmallVec;

use super::callbacks::Arena;
use crate::declaration::Declaration;
use crate::idle::{HighWater, Tick};

/// How many frames' worth is kept.
const SPARE_FRAMES: usize = 8;
/// Roughly what a resource, a pass or a use takes in a declaration.
const BYTES_AN_ITEM: usize = 64;

pub(super) type Memory = (Box<Declaration>, Arena);

pub(crate) struct Recycler {
    /// A frame may be dropped after its runtime, or after that has moved to another thread.
    sender: SyncSender<Memory>,
    receiver: Receiver<Memory>,
    /// The bytes of the largest frame that has come back since the last eviction.
    largest: Cell<usize>,
    high_water: HighWater,
}

impl Recycler {
    pub fn new() -> Self {
        let (sender, receiver) = sync_channel(SPARE_FRAMES);
        Self { sender, receiver, largest: Cell::new(0), high_water: HighWater::default() }
    }

    /// Empty memory, and the way to give it back.
    pub(super) fn lend(&self) -> (Memory, SyncSender<Memory>) {
        (self.receive().unwrap_or_default(), self.sender.clone())
    }

    /// Weighs and empties the memory that came back first.
    fn receive(&self) -> Option<Memory> {
        let (mut declaration, mut arena) = self.receiver.try_recv().ok()?;
        let graph = &declaration.graph;
        let items = graph.resources().len() + graph.passes().len() + graph.uses().len();
        let bytes = items * BYTES_AN_ITEM
            + declaration.uploads.len()
            + declaration.names.bytes()
            + declaration.pass_data.bytes()
            + arena.take_used();
        self.largest.set(self.largest.get().max(bytes));
        declaration.clear();
        Some((declaration, arena))
    }

    /// Frees all the memory if frames have been much smaller than it since `cutoff`, and says so.
    pub fn evict_before(&mut self, cutoff: Tick, now: Tick) -> bool {
        let spares: SmallVec<[_; SPARE_FRAMES]> =
            std::iter::from_fn(|| self.receive()).take(SPARE_FRAMES).collect();
        self.high_water.note(self.largest.take(), now);
        if self.high_water.is_idle_since(cutoff) {
            // With the old channel gone, the memory that is lent out is freed too, along with its
            // frame.
            *self = Self::new();
            return true;
        }
        for memory in spares {
            let _ = self.sender.try_send(memory);
        }
        false
    }
}
