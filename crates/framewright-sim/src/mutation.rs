//! Numbered barriers and waits, and the ways to weaken them.

use ash::vk::{self, AccessFlags2, PipelineStageFlags2};

use crate::{Barrier, Region, SemaphoreUse};

/// What a [`SyncPoint`] is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SyncKind {
    /// A barrier of `vkCmdPipelineBarrier2`.
    Barrier(Barrier),
    /// A barrier of an event. Its set and its wait count as one, at the place of the wait.
    EventBarrier(Barrier),
    /// A semaphore wait of a submission.
    Wait(SemaphoreUse),
}

/// A barrier or a semaphore wait.
///
/// They are numbered as they reach a queue, so threads that record do not affect the numbers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyncPoint {
    /// Its number, from zero.
    pub index: usize,
    /// The barrier or wait, before any mutation.
    pub kind: SyncKind,
    /// The family of its queue.
    pub family: u32,
    /// The name of its resource or semaphore; empty for a global barrier.
    pub name: String,
    /// The debug labels around it, joined by slashes.
    pub label: String,
}

impl SyncPoint {
    /// The barrier, unless this is a wait.
    pub fn barrier(&self) -> Option<&Barrier> {
        match &self.kind {
            SyncKind::Barrier(barrier) | SyncKind::EventBarrier(barrier) => Some(barrier),
            SyncKind::Wait(_) => None,
        }
    }
}

/// A way to weaken a [`SyncPoint`].
///
/// Parameters are validated before it applies, so a mutant is caught only by its effects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mutation {
    /// Removes the barrier or wait.
    Drop,
    /// Clears all four masks, and keeps the layout transition or ownership transfer.
    DropDependency,
    /// Clears the source stages.
    ClearSrcStages,
    /// Clears the source accesses.
    ClearSrcAccess,
    /// Clears the destination stages.
    ClearDstStages,
    /// Clears the destination accesses.
    ClearDstAccess,
    /// Takes away the last mip, or else the last layer, or the second half of the bytes.
    ShrinkRange,
    /// Makes `oldLayout` `UNDEFINED`.
    DiscardContents,
    /// Replaces the stage mask of a wait.
    NarrowWait(PipelineStageFlags2),
}

impl Mutation {
    /// Every mutation. Waits are narrowed to the last graphics stage.
    pub const ALL: [Self; 9] = [
        Self::Drop,
        Self::DropDependency,
        Self::ClearSrcStages,
        Self::ClearSrcAccess,
        Self::ClearDstStages,
        Self::ClearDstAccess,
        Self::ShrinkRange,
        Self::DiscardContents,
        Self::NarrowWait(PipelineStageFlags2::COLOR_ATTACHMENT_OUTPUT),
    ];

    /// Whether this changes the barrier or wait at all.
    pub fn applies_to(self, point: &SyncPoint) -> bool {
        match &point.kind {
            SyncKind::Wait(wait) => self.wait_stages(wait.stages) != wait.stages,
            SyncKind::Barrier(barrier) | SyncKind::EventBarrier(barrier) => {
                self.barrier(barrier).as_ref() != Some(barrier)
            }
        }
    }

    pub(crate) fn wait_stages(self, stages: PipelineStageFlags2) -> PipelineStageFlags2 {
        match self {
            Self::Drop => PipelineStageFlags2::NONE,
            Self::NarrowWait(narrow) => narrow,
            _ => stages,
        }
    }

    pub(crate) fn barrier(self, original: &Barrier) -> Option<Barrier> {
        let mut barrier = original.clone();
        match self {
            Self::Drop => return None,
            Self::DropDependency if barrier.changes_layout() || barrier.changes_family() => {
                (barrier.src_stages, barrier.src_access) = Default::default();
                (barrier.dst_stages, barrier.dst_access) = Default::default();
            }
            Self::ClearSrcStages => barrier.src_stages = PipelineStageFlags2::NONE,
            Self::ClearSrcAccess => barrier.src_access = AccessFlags2::NONE,
            Self::ClearDstStages => barrier.dst_stages = PipelineStageFlags2::NONE,
            Self::ClearDstAccess => barrier.dst_access = AccessFlags2::NONE,
            Self::ShrinkRange => match &mut barrier.region {
                Some(Region::Buffer { bytes, .. }) => bytes.end -= (bytes.end - bytes.start) / 2,
                Some(Region::Image { mips, .. }) if mips.len() > 1 => mips.end -= 1,
                Some(Region::Image { layers, .. }) if layers.len() > 1 => layers.end -= 1,
                _ => {}
            },
            Self::DiscardContents => barrier.old_layout = vk::ImageLayout::UNDEFINED,
            Self::DropDependency | Self::NarrowWait(_) => {}
        }
        Some(barrier)
    }
}
