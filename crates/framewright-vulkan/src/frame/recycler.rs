//! The memory of frames that are gone, for the next ones to be declared in.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use super::callbacks::Arena;
use crate::declaration::Declaration;

/// How many frames' worth is kept.
const SPARE_FRAMES: usize = 8;

pub(super) type Memory = (Box<Declaration>, Arena);

pub(crate) struct Recycler {
    /// A frame may be dropped after its runtime, or after that has moved to another thread.
    sender: SyncSender<Memory>,
    receiver: Receiver<Memory>,
}

impl Recycler {
    pub fn new() -> Self {
        let (sender, receiver) = sync_channel(SPARE_FRAMES);
        Self { sender, receiver }
    }

    /// Empty memory, and the way to give it back.
    pub(super) fn lend(&self) -> (Memory, SyncSender<Memory>) {
        let mut memory = self.receiver.try_recv().unwrap_or_default();
        memory.0.clear();
        (memory, self.sender.clone())
    }
}
