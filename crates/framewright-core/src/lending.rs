//! What a plan says of [lent history](crate::Options::lend_history).

use crate::ResourceId;
use crate::plan::{Block, Plan};

/// The fate of one history.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HistoryPlan {
    /// The member that a frame writes.
    pub current: ResourceId,
    /// The member that nothing needs after such a frame. In a pair, that is the previous one.
    pub oldest: ResourceId,
    /// Which of their bytes are lent, and why.
    pub lending: Lending,
}

/// Which bytes a history lends, and why it lends no more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Lending {
    /// The current member's until its first write, and the oldest one's after its last use.
    Both,
    /// The current member's alone. Its writers may be skipped, and the oldest is then needed again.
    WriterMayBeSkipped,
    /// The current member's alone. The oldest has an exit state.
    OldestHasExit,
    /// None. The options don't ask for it.
    Off,
    /// None. The options, or a member's description, forbid sharing bytes.
    NeverAliased,
    /// None. No live pass writes the current member, so all stay as they are.
    Unwritten,
    /// None. The frame reads or keeps some of what the current member held before it.
    KeepsContents,
    /// None. A member needs a particular allocation: a dedicated or a mapped one, one for the
    /// engine's structures, or another than the rest.
    SpecialMemory,
    /// None. A member waits for a semaphore, or comes from or goes to another queue family.
    SharedOutside,
    /// None. The [most histories](crate::limits::LENDING_HISTORIES) that can lend are larger.
    TooMany,
}

impl Lending {
    /// Whether the current and the oldest member lie in [slots](Slot).
    pub fn has_slots(self) -> bool {
        matches!(self, Self::Both | Self::WriterMayBeSkipped | Self::OldestHasExit)
    }
}

/// A block of the size of a history's member, in which members and transients take turns.
///
/// The memory behind it differs from frame to frame. If it starts with a member, it is the memory
/// in which an earlier frame left that. Otherwise it is any of that size that holds no member.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Slot {
    /// The index in [`Plan::blocks`].
    pub block: u32,
    /// The oldest member of a history, which is in it when the frame starts.
    pub oldest: Option<ResourceId>,
    /// The transients that lie in it while no member does.
    pub tenants: Vec<ResourceId>,
    /// The current member of a history, which is in it when the frame ends.
    pub current: Option<ResourceId>,
    /// If the frame repeats, the slots with this number pass their memory round among themselves.
    pub cycle: u32,
}

impl Plan {
    /// The blocks that are not [slots](Plan::slots). They come first.
    #[inline]
    pub fn heap_blocks(&self) -> &[Block] {
        &self.blocks[..self.blocks.len() - self.slots.len()]
    }

    /// The slot that a resource lies in, if any.
    #[inline]
    pub fn slot_of(&self, resource: ResourceId) -> Option<&Slot> {
        let block = self.resources[resource].placement?.block as usize;
        self.slots.get(block.checked_sub(self.heap_blocks().len())?)
    }
}
