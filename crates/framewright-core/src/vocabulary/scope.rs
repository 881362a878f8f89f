//! Pipeline stages and memory accesses: the two halves of one side of a barrier.

use std::fmt;
use std::ops::{BitOr, BitOrAssign};

use super::registry::synchronization::{QUEUES_OF_STAGES, STAGES_OF_ACCESSES, WRITES};
use super::{Accesses, Queue, Stages};

/// `VkQueueFlags`.
const COMPUTE_QUEUE: u32 = 2;
const TRANSFER_QUEUE: u32 = 4;

impl Stages {
    /// Both depth-test stages.
    pub const FRAGMENT_TESTS: Self = Self::EARLY_FRAGMENT_TESTS.union(Self::LATE_FRAGMENT_TESTS);

    /// Every stage that runs shaders.
    pub(crate) const SHADERS: Self = Self::VERTEX_SHADER
        .union(Self::TESSELLATION_CONTROL_SHADER)
        .union(Self::TESSELLATION_EVALUATION_SHADER)
        .union(Self::GEOMETRY_SHADER)
        .union(Self::TASK_SHADER_EXT)
        .union(Self::MESH_SHADER_EXT)
        .union(Self::PRE_RASTERIZATION_SHADERS)
        .union(Self::FRAGMENT_SHADER)
        .union(Self::COMPUTE_SHADER)
        .union(Self::RAY_TRACING_SHADER_KHR)
        .union(Self::ALL_GRAPHICS);

    const TRANSFERS: Self = Self::COPY.union(Self::RESOLVE).union(Self::BLIT).union(Self::CLEAR);

    /// The stages that a barrier may name on a queue with these `VkQueueFlags`.
    pub const fn on_queue_with(flags: u32) -> Self {
        let (mut stages, mut row) = (Self::NAMED, 0);
        while row < QUEUES_OF_STAGES.len() {
            if QUEUES_OF_STAGES[row].1 & flags == 0 {
                stages = stages.difference(QUEUES_OF_STAGES[row].0);
            }
            row += 1;
        }
        stages
    }

    /// Whether `queue` is sure to run all of these stages. What no other queue runs is left to the
    /// graphics queue.
    pub fn fit(self, queue: Queue) -> bool {
        // Any queue's barriers may name these two, but only a graphics queue has their commands.
        const DRAWN: Stages = Stages::BLIT.union(Stages::RESOLVE);
        // These copies are commands of compute queues.
        const COMPUTED: Stages = Stages::ACCELERATION_STRUCTURE_COPY_KHR;
        const ON_COMPUTE: Stages =
            Stages::on_queue_with(COMPUTE_QUEUE | TRANSFER_QUEUE).difference(DRAWN);
        const ON_TRANSFER: Stages =
            Stages::on_queue_with(TRANSFER_QUEUE).difference(DRAWN.union(COMPUTED));
        match queue {
            Queue::Graphics => true,
            Queue::Compute => ON_COMPUTE.contains(self),
            Queue::Transfer => ON_TRANSFER.contains(self),
        }
    }

    /// Whether naming these stages names all of `other`.
    pub(crate) fn include(self, other: Self) -> bool {
        let mut named = self;
        if self.contains(Self::ALL_COMMANDS) {
            named |= !Self::HOST;
        }
        if self.contains(Self::ALL_TRANSFER) {
            named |= Self::TRANSFERS;
        }
        named.contains(other)
    }
}

impl Accesses {
    const READS: Self = Self::NAMED.difference(WRITES);

    /// The accesses among these that write.
    pub const fn writes(self) -> Self {
        self.intersection(WRITES)
    }

    /// Whether naming these accesses names all of `other`.
    pub(crate) fn include(self, other: Self) -> bool {
        let mut named = self;
        if self.contains(Self::MEMORY_READ) {
            named |= Self::READS;
        }
        if self.contains(Self::SHADER_READ) {
            named |= Self::SHADER_SAMPLED_READ | Self::SHADER_STORAGE_READ;
        }
        named.contains(other)
    }
}

/// One side of a barrier: each of these accesses in each of these stages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, bytemuck::NoUninit)]
#[repr(C)]
pub struct Scope {
    /// The pipeline stages.
    pub stages: Stages,
    /// The memory accesses.
    pub access: Accesses,
}

impl Scope {
    /// No stage and no access.
    pub const NONE: Self = Self::new(Stages::empty(), Accesses::empty());

    /// Every access of every command.
    pub const ALL: Self =
        Self::new(Stages::ALL_COMMANDS, Accesses::MEMORY_READ.union(Accesses::MEMORY_WRITE));

    /// These accesses in these stages.
    pub const fn new(stages: Stages, access: Accesses) -> Self {
        Self { stages, access }
    }

    /// The stages alone, for a dependency of execution only.
    pub const fn execution(stages: Stages) -> Self {
        Self::new(stages, Accesses::empty())
    }

    /// The same, fit to be the destination of one barrier and the source of the next. The two ends
    /// of the pipeline each mean all stages on one side of a barrier, and none on the other.
    pub(crate) fn chainable(self) -> Self {
        let only_ends = !self.stages.is_empty()
            && (Stages::TOP_OF_PIPE | Stages::BOTTOM_OF_PIPE).contains(self.stages);
        if only_ends { Self::new(Stages::ALL_COMMANDS, self.access) } else { self }
    }

    /// Whether each access has a stage that can make it.
    pub(crate) fn is_possible(self) -> bool {
        let mut stages = self.stages;
        if stages.contains(Stages::ALL_COMMANDS) {
            stages |= !Stages::HOST;
        }
        let mut unmade = self.access - (Accesses::MEMORY_READ | Accesses::MEMORY_WRITE);
        // The common accesses come first, so this seldom goes far.
        for &(access, makers) in STAGES_OF_ACCESSES {
            if unmade.is_empty() {
                break;
            }
            if stages.intersects(makers) {
                unmade -= access;
            }
        }
        unmade.is_empty()
    }

    pub(crate) fn includes(self, other: Self) -> bool {
        self.stages.include(other.stages) && self.access.include(other.access)
    }
}

impl BitOr for Scope {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self::new(self.stages | other.stages, self.access | other.access)
    }
}

impl BitOrAssign for Scope {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} / {}", self.stages, self.access)
    }
}
