//! Pipeline stages and memory accesses: the two halves of one side of a barrier.

use std::fmt;
use std::ops::{BitOr, BitOrAssign};

use super::{Queue, flags};

flags! {
    /// `VkPipelineStageFlags2`.
    Stages: u64 {
        TOP_OF_PIPE = 0x1,
        DRAW_INDIRECT = 0x2,
        VERTEX_INPUT = 0x4,
        INDEX_INPUT = 0x10_0000_0000,
        VERTEX_ATTRIBUTE_INPUT = 0x20_0000_0000,
        VERTEX_SHADER = 0x8,
        TESSELLATION_CONTROL_SHADER = 0x10,
        TESSELLATION_EVALUATION_SHADER = 0x20,
        GEOMETRY_SHADER = 0x40,
        TASK_SHADER_EXT = 0x8_0000,
        MESH_SHADER_EXT = 0x10_0000,
        PRE_RASTERIZATION_SHADERS = 0x40_0000_0000,
        FRAGMENT_SHADING_RATE_ATTACHMENT_KHR = 0x40_0000,
        EARLY_FRAGMENT_TESTS = 0x100,
        FRAGMENT_SHADER = 0x80,
        LATE_FRAGMENT_TESTS = 0x200,
        COLOR_ATTACHMENT_OUTPUT = 0x400,
        COMPUTE_SHADER = 0x800,
        ALL_TRANSFER = 0x1000,
        COPY = 0x1_0000_0000,
        RESOLVE = 0x2_0000_0000,
        BLIT = 0x4_0000_0000,
        CLEAR = 0x8_0000_0000,
        RAY_TRACING_SHADER_KHR = 0x20_0000,
        ACCELERATION_STRUCTURE_BUILD_KHR = 0x200_0000,
        BOTTOM_OF_PIPE = 0x2000,
        HOST = 0x4000,
        ALL_GRAPHICS = 0x8000,
        ALL_COMMANDS = 0x1_0000,
    }
}

flags! {
    /// `VkAccessFlags2`.
    Accesses: u64 {
        INDIRECT_COMMAND_READ = 0x1,
        INDEX_READ = 0x2,
        VERTEX_ATTRIBUTE_READ = 0x4,
        UNIFORM_READ = 0x8,
        INPUT_ATTACHMENT_READ = 0x10,
        SHADER_READ = 0x20,
        SHADER_WRITE = 0x40,
        SHADER_SAMPLED_READ = 0x1_0000_0000,
        SHADER_STORAGE_READ = 0x2_0000_0000,
        SHADER_STORAGE_WRITE = 0x4_0000_0000,
        COLOR_ATTACHMENT_READ = 0x80,
        COLOR_ATTACHMENT_WRITE = 0x100,
        DEPTH_STENCIL_ATTACHMENT_READ = 0x200,
        DEPTH_STENCIL_ATTACHMENT_WRITE = 0x400,
        TRANSFER_READ = 0x800,
        TRANSFER_WRITE = 0x1000,
        HOST_READ = 0x2000,
        HOST_WRITE = 0x4000,
        MEMORY_READ = 0x8000,
        MEMORY_WRITE = 0x1_0000,
        CONDITIONAL_RENDERING_READ_EXT = 0x10_0000,
        ACCELERATION_STRUCTURE_READ_KHR = 0x20_0000,
        ACCELERATION_STRUCTURE_WRITE_KHR = 0x40_0000,
        FRAGMENT_SHADING_RATE_ATTACHMENT_READ_KHR = 0x80_0000,
    }
}

impl Stages {
    /// Both depth-test stages.
    pub const FRAGMENT_TESTS: Self = Self::EARLY_FRAGMENT_TESTS.union(Self::LATE_FRAGMENT_TESTS);

    /// The stages to name for a buffer fill. It runs in the first, but older validation layers count it as a copy.
    pub const FILL: Self = Self::CLEAR.union(Self::COPY);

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

    /// Whether `queue` is sure to support all of these stages.
    pub fn fit(self, queue: Queue) -> bool {
        let anywhere = Self::TOP_OF_PIPE | Self::BOTTOM_OF_PIPE | Self::HOST | Self::ALL_COMMANDS;
        let transfer = anywhere | Self::ALL_TRANSFER | Self::COPY | Self::CLEAR;
        let compute = Self::DRAW_INDIRECT
            | Self::COMPUTE_SHADER
            | Self::RAY_TRACING_SHADER_KHR
            | Self::ACCELERATION_STRUCTURE_BUILD_KHR;
        match queue {
            Queue::Graphics => true,
            Queue::Compute => (transfer | compute).contains(self),
            Queue::Transfer => transfer.contains(self),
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
    const READS: Self = Self::INDIRECT_COMMAND_READ
        .union(Self::INDEX_READ)
        .union(Self::VERTEX_ATTRIBUTE_READ)
        .union(Self::UNIFORM_READ)
        .union(Self::INPUT_ATTACHMENT_READ)
        .union(Self::SHADER_READ)
        .union(Self::SHADER_SAMPLED_READ)
        .union(Self::SHADER_STORAGE_READ)
        .union(Self::COLOR_ATTACHMENT_READ)
        .union(Self::DEPTH_STENCIL_ATTACHMENT_READ)
        .union(Self::TRANSFER_READ)
        .union(Self::HOST_READ)
        .union(Self::MEMORY_READ)
        .union(Self::CONDITIONAL_RENDERING_READ_EXT)
        .union(Self::ACCELERATION_STRUCTURE_READ_KHR)
        .union(Self::FRAGMENT_SHADING_RATE_ATTACHMENT_READ_KHR);

    /// The accesses among these that may write. A bit with no name here may.
    pub const fn writes(self) -> Self {
        self.difference(Self::READS)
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
    pub const ALL: Self = Self::new(Stages::ALL_COMMANDS, Accesses::MEMORY_READ.union(Accesses::MEMORY_WRITE));

    /// These accesses in these stages.
    pub const fn new(stages: Stages, access: Accesses) -> Self {
        Self { stages, access }
    }

    /// The stages alone, for a dependency of execution only.
    pub const fn execution(stages: Stages) -> Self {
        Self::new(stages, Accesses::empty())
    }

    /// Whether each access has a stage that can make it, as far as both have names here.
    pub(crate) fn is_possible(self) -> bool {
        use {Accesses as A, Stages as S};
        let build = S::ACCELERATION_STRUCTURE_BUILD_KHR;
        let shaders = S::SHADERS;
        let storage = A::SHADER_WRITE | A::SHADER_SAMPLED_READ | A::SHADER_STORAGE_READ | A::SHADER_STORAGE_WRITE;
        let draw = |stages| stages | S::ALL_GRAPHICS;
        let makers = [
            (A::INDIRECT_COMMAND_READ, draw(S::DRAW_INDIRECT) | build),
            (A::INDEX_READ, draw(S::INDEX_INPUT | S::VERTEX_INPUT)),
            (A::VERTEX_ATTRIBUTE_READ, draw(S::VERTEX_ATTRIBUTE_INPUT | S::VERTEX_INPUT)),
            (A::UNIFORM_READ | storage, shaders),
            (A::SHADER_READ | A::ACCELERATION_STRUCTURE_READ_KHR, shaders | build),
            (A::ACCELERATION_STRUCTURE_WRITE_KHR, build),
            (A::INPUT_ATTACHMENT_READ, draw(S::FRAGMENT_SHADER)),
            (
                A::COLOR_ATTACHMENT_READ | A::COLOR_ATTACHMENT_WRITE,
                draw(S::COLOR_ATTACHMENT_OUTPUT | S::FRAGMENT_SHADER),
            ),
            (
                A::DEPTH_STENCIL_ATTACHMENT_READ | A::DEPTH_STENCIL_ATTACHMENT_WRITE,
                draw(S::FRAGMENT_TESTS | S::FRAGMENT_SHADER),
            ),
            (A::TRANSFER_READ | A::TRANSFER_WRITE, S::ALL_TRANSFER | S::TRANSFERS | build),
        ];
        let mut named = self.stages.iter_names();
        named.by_ref().for_each(drop);
        let any = self.stages.contains(S::ALL_COMMANDS) || !named.remaining().is_empty();
        let on_host = !self.access.intersects(A::HOST_READ | A::HOST_WRITE) || self.stages.contains(S::HOST);
        on_host
            && (any
                || makers
                    .iter()
                    .all(|&(access, stages)| !self.access.intersects(access) || self.stages.intersects(stages)))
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
