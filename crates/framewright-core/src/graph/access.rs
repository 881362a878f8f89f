//! The ways in which a pass can use a resource, and the states in which a frame finds and leaves
//! one.

use bytemuck::NoUninit;

use crate::{Accesses, Layout, Queue, QueueSet, Role, Scope, Stages};

/// What a use does to the contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, NoUninit)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
#[repr(u8)]
pub enum Effect {
    /// Reads them.
    Read,
    /// Defines all of them, and needs nothing that was there.
    Overwrite,
    /// Changes them and keeps the rest: a blend, a load, a partial write.
    Update,
}

/// How a pass uses a resource. Attachments are declared apart from these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub(crate) role: Role,
    pub(crate) effect: Effect,
    pub(crate) stages: Stages,
    pub(crate) unordered: bool,
}

impl Access {
    /// In the default stages of the pass's kind.
    pub const fn new(role: Role, effect: Effect) -> Self {
        Self { role, effect, stages: Stages::empty(), unordered: false }
    }

    /// In these stages, in place of the default ones.
    pub const fn at(self, stages: Stages) -> Self {
        Self { stages, ..self }
    }

    /// The route by which the pass reaches the resource.
    pub const fn role(self) -> Role {
        self.role
    }

    /// What this access to an acceleration structure does to the structures that it refers to.
    pub fn of_held_structure(self) -> Self {
        let stages = if self.effect == Effect::Read {
            self.stages
        } else {
            Stages::ACCELERATION_STRUCTURE_BUILD_KHR
        };
        Self::STRUCTURE_READ.at(stages)
    }

    /// A write that may overlap in time with neighbouring writes that say the same, with no
    /// barrier between them: they touch different elements, or use atomics.
    pub const fn unordered(self) -> Self {
        Self { unordered: true, ..self }
    }
}

/// What the named accesses don't cover, in Vulkan's own terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, NoUninit)]
#[repr(C)]
pub struct RawAccess {
    /// The first accesses of the pass.
    pub enters: Scope,
    /// Its last accesses. They differ from the first only if it records barriers of its own.
    pub leaves: Scope,
    /// The layout in which the pass finds an image.
    pub enters_in: Layout,
    /// The layout in which it leaves the image.
    pub leaves_in: Layout,
}

/// The state of a resource, or of part of it, outside the frame.
///
/// On entry, `scope` holds the last accesses before the frame. If it has no write, the contents
/// are visible to it; if it is empty, all earlier work is known to be complete. On exit, `scope`
/// holds the next accesses. An exit state with a scope is a true entry state for the next frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, NoUninit)]
#[repr(C)]
pub struct State {
    /// The last or the next accesses.
    pub scope: Scope,
    /// An image's layout.
    pub layout: Layout,
    /// The family of a queue outside the frame that owns it, or [`State::NO_FAMILY`].
    pub foreign_family: u32,
    /// The queue of those accesses.
    pub queue: Queue,
    /// Other queues that read the contents too.
    pub also_read_on: QueueSet,
    /// Whether the contents are defined.
    pub valid: bool,
    unused: [u8; 5],
}

impl State {
    /// `VK_QUEUE_FAMILY_IGNORED`.
    pub const NO_FAMILY: u32 = u32::MAX;

    /// Never used, or idle with contents that don't matter.
    pub const UNDEFINED: Self = Self::new(Scope::NONE, Layout::UNDEFINED).discarded();

    /// Ready for presentation.
    pub const PRESENT: Self = Self::new(Scope::NONE, Layout::PRESENT_SRC_KHR);

    /// A buffer that the host reads once the frame is complete.
    pub const HOST_READ: Self =
        Self::new(Scope::new(Stages::HOST, Accesses::HOST_READ), Layout::UNDEFINED);

    /// Valid contents on the graphics queue.
    pub const fn new(scope: Scope, layout: Layout) -> Self {
        Self {
            scope,
            layout,
            foreign_family: Self::NO_FAMILY,
            queue: Queue::Graphics,
            also_read_on: QueueSet::EMPTY,
            valid: true,
            unused: [0; 5],
        }
    }

    /// Valid contents with no work under way. Buffers pass `Layout::UNDEFINED`.
    pub const fn idle(layout: Layout) -> Self {
        Self::new(Scope::NONE, layout)
    }

    /// Sampled in `stages`, in `SHADER_READ_ONLY_OPTIMAL`.
    pub const fn sampled(stages: Stages) -> Self {
        Self::new(
            Scope::new(stages, Accesses::SHADER_SAMPLED_READ),
            Layout::SHADER_READ_ONLY_OPTIMAL,
        )
    }

    /// The same, on another queue.
    pub const fn on(self, queue: Queue) -> Self {
        Self { queue, ..self }
    }

    /// The same, owned by a queue family outside the frame. The frame records its own half of the
    /// ownership transfer, with this layout as both the old and the new one. For a family of the
    /// same device, that half runs on [`State::queue`] and covers just the part that has this
    /// state, with neighbours in an equal state joined. A discarded state takes no transfer.
    pub const fn owned_by(self, foreign_family: u32) -> Self {
        Self { foreign_family, ..self }
    }

    /// The family of the queue outside the frame that owns it.
    #[inline]
    pub(crate) fn outside_family(&self) -> Option<u32> {
        (self.foreign_family != Self::NO_FAMILY).then_some(self.foreign_family)
    }

    /// Whether the two have the same layout, queues and owner.
    pub(crate) fn lies_with(&self, other: &Self) -> bool {
        self.layout == other.layout
            && self.queue == other.queue
            && self.also_read_on == other.also_read_on
            && self.foreign_family == other.foreign_family
    }

    /// The same, with contents that don't matter.
    pub const fn discarded(self) -> Self {
        Self { valid: false, ..self }
    }
}
