//! Pipeline stages and accesses with the meta flags expanded ("Pipeline Stages", "Access Types").

use ash::vk::{AccessFlags2 as A, PipelineStageFlags2 as S, QueueFlags};

/// A set of single stages: bit `i` is `SINGLE[i]`.
pub type Stages = u32;

/// The number of stages that run on a queue.
pub const COUNT: usize = 25;
/// Operations without a stage of their own, which only `ALL_COMMANDS` reaches.
pub const UNSTAGED: Stages = single(S::NONE);
pub const HOST: Stages = single(S::HOST);
pub const ALL: Stages = run(S::DRAW_INDIRECT, S::NONE);
pub const FRAMEBUFFER_SPACE: Stages = run(S::EARLY_FRAGMENT_TESTS, S::COLOR_ATTACHMENT_OUTPUT);
pub const GRAPHICS: Stages = run(S::DRAW_INDIRECT, S::COLOR_ATTACHMENT_OUTPUT);
const TRANSFER: Stages = run(S::COPY, S::CLEAR) | ACCELERATION_COPY;
const COMPUTE: Stages = single(S::COMPUTE_SHADER);
const ACCELERATION_BUILD: Stages = single(S::ACCELERATION_STRUCTURE_BUILD_KHR);
const RAY_TRACING: Stages = single(S::RAY_TRACING_SHADER_KHR);
const ACCELERATION_COPY: Stages = single(S::ACCELERATION_STRUCTURE_COPY_KHR);
pub const CONDITIONAL: Stages = single(S::CONDITIONAL_RENDERING_EXT);
const DENSITY: Stages = single(S::FRAGMENT_DENSITY_PROCESS_EXT);
const INDIRECT: Stages = single(S::DRAW_INDIRECT);
const PRE_RASTERIZATION: Stages = run(S::VERTEX_SHADER, S::MESH_SHADER_EXT);
const FRAGMENT_TESTS: Stages = single(S::EARLY_FRAGMENT_TESTS) | single(S::LATE_FRAGMENT_TESTS);
const SHADERS: Stages = PRE_RASTERIZATION | single(S::FRAGMENT_SHADER) | COMPUTE | RAY_TRACING;

const fn single(stage: S) -> Stages {
    let mut index = 0;
    while SINGLE[index].as_raw() != stage.as_raw() {
        index += 1;
    }
    1 << index
}

/// The stages of `SINGLE` from `first` through `last`.
const fn run(first: S, last: S) -> Stages {
    2 * single(last) - single(first)
}

const SINGLE: [S; COUNT + 1] = [
    S::DRAW_INDIRECT,
    S::INDEX_INPUT,
    S::VERTEX_ATTRIBUTE_INPUT,
    S::VERTEX_SHADER,
    S::TESSELLATION_CONTROL_SHADER,
    S::TESSELLATION_EVALUATION_SHADER,
    S::GEOMETRY_SHADER,
    S::TASK_SHADER_EXT,
    S::MESH_SHADER_EXT,
    S::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR,
    S::FRAGMENT_DENSITY_PROCESS_EXT,
    S::EARLY_FRAGMENT_TESTS,
    S::FRAGMENT_SHADER,
    S::LATE_FRAGMENT_TESTS,
    S::COLOR_ATTACHMENT_OUTPUT,
    S::COMPUTE_SHADER,
    S::COPY,
    S::BLIT,
    S::RESOLVE,
    S::CLEAR,
    S::ACCELERATION_STRUCTURE_BUILD_KHR,
    S::RAY_TRACING_SHADER_KHR,
    S::ACCELERATION_STRUCTURE_COPY_KHR,
    S::CONDITIONAL_RENDERING_EXT,
    S::NONE,
    S::HOST,
];

const META: [(S, Stages); 5] = [
    (S::ALL_COMMANDS, ALL),
    (S::ALL_GRAPHICS, GRAPHICS | CONDITIONAL),
    (S::ALL_TRANSFER, TRANSFER),
    (S::VERTEX_INPUT, run(S::INDEX_INPUT, S::VERTEX_ATTRIBUTE_INPUT)),
    (S::PRE_RASTERIZATION_SHADERS, PRE_RASTERIZATION),
];

/// The pipelines with several stages. Within each, a lower bit is logically earlier.
const PIPELINES: [Stages; 5] = [
    GRAPHICS & !DENSITY & !run(S::TASK_SHADER_EXT, S::MESH_SHADER_EXT),
    GRAPHICS & !DENSITY & !run(S::INDEX_INPUT, S::GEOMETRY_SHADER),
    DENSITY | FRAMEBUFFER_SPACE,
    INDIRECT | COMPUTE,
    INDIRECT | RAY_TRACING,
];

/// The stages that can perform each access (VUID-VkMemoryBarrier2-srcAccessMask-03900 onwards).
const PERFORMED_BY: [(A, Stages); 24] = [
    (A::INDIRECT_COMMAND_READ, INDIRECT | ACCELERATION_BUILD),
    (A::INDEX_READ, single(S::INDEX_INPUT)),
    (A::VERTEX_ATTRIBUTE_READ, single(S::VERTEX_ATTRIBUTE_INPUT)),
    (A::UNIFORM_READ, SHADERS),
    (A::INPUT_ATTACHMENT_READ, single(S::FRAGMENT_SHADER)),
    (A::SHADER_READ, SHADERS | ACCELERATION_BUILD),
    (A::SHADER_WRITE, SHADERS),
    (A::SHADER_SAMPLED_READ, SHADERS),
    (A::SHADER_STORAGE_READ, SHADERS),
    (A::SHADER_STORAGE_WRITE, SHADERS),
    (A::SHADER_BINDING_TABLE_READ_KHR, RAY_TRACING),
    (A::COLOR_ATTACHMENT_READ, single(S::COLOR_ATTACHMENT_OUTPUT)),
    (A::COLOR_ATTACHMENT_WRITE, single(S::COLOR_ATTACHMENT_OUTPUT)),
    (A::DEPTH_STENCIL_ATTACHMENT_READ, FRAGMENT_TESTS),
    (A::DEPTH_STENCIL_ATTACHMENT_WRITE, FRAGMENT_TESTS),
    (A::TRANSFER_READ, TRANSFER | ACCELERATION_BUILD),
    (A::TRANSFER_WRITE, TRANSFER | ACCELERATION_BUILD),
    (A::HOST_READ, HOST),
    (A::HOST_WRITE, HOST),
    (A::ACCELERATION_STRUCTURE_READ_KHR, SHADERS | ACCELERATION_BUILD | ACCELERATION_COPY),
    (A::ACCELERATION_STRUCTURE_WRITE_KHR, ACCELERATION_BUILD | ACCELERATION_COPY),
    (A::FRAGMENT_DENSITY_MAP_READ_EXT, DENSITY),
    (A::CONDITIONAL_RENDERING_READ_EXT, CONDITIONAL),
    (A::FRAGMENT_SHADING_RATE_ATTACHMENT_READ_KHR, single(S::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR)),
];

pub const WRITES: A = A::from_raw(
    A::SHADER_WRITE.as_raw()
        | A::SHADER_STORAGE_WRITE.as_raw()
        | A::COLOR_ATTACHMENT_WRITE.as_raw()
        | A::DEPTH_STENCIL_ATTACHMENT_WRITE.as_raw()
        | A::TRANSFER_WRITE.as_raw()
        | A::HOST_WRITE.as_raw()
        | A::MEMORY_WRITE.as_raw()
        | A::ACCELERATION_STRUCTURE_WRITE_KHR.as_raw(),
);

/// The indices of the stages in a set.
pub fn indices(mut stages: Stages) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = (stages != 0).then(|| stages.trailing_zeros() as usize)?;
        stages &= stages - 1;
        Some(index)
    })
}

pub fn to_flags(stages: Stages) -> S {
    indices(stages).fold(S::NONE, |flags, index| flags | SINGLE[index])
}

/// The stages that a mask names. Access scopes hold only these.
pub fn named(mask: S) -> Stages {
    let mut stages = 0;
    for (index, single) in SINGLE.iter().enumerate() {
        stages |= Stages::from(mask.as_raw() & single.as_raw() != 0) << index;
    }
    META.iter().filter(|(meta, _)| mask.intersects(*meta)).fold(stages, |all, (_, set)| all | set)
}

/// The first synchronization scope of a mask: its stages and the logically earlier ones.
pub fn with_earlier(mask: S) -> Stages {
    let named = if mask.contains(S::BOTTOM_OF_PIPE) { ALL } else { named(mask) & ALL };
    PIPELINES
        .iter()
        .filter(|&pipeline| named & pipeline != 0)
        .fold(named, |all, pipeline| all | pipeline & ((1 << (named & pipeline).ilog2()) - 1))
}

/// The second synchronization scope of a mask: its stages and the logically later ones.
pub fn with_later(mask: S) -> Stages {
    let named = if mask.contains(S::TOP_OF_PIPE) { ALL } else { named(mask) & ALL };
    PIPELINES
        .iter()
        .filter(|&pipeline| named & pipeline != 0)
        .fold(named, |all, pipeline| all | pipeline & (!0 << (named & pipeline).trailing_zeros()))
}

/// Adds the accesses that meta flags stand for.
pub fn expand_access(mut access: A) -> A {
    if access.contains(A::MEMORY_READ) {
        access |= A::from_raw(!WRITES.as_raw());
    }
    if access.contains(A::MEMORY_WRITE) {
        access |= WRITES;
    }
    if access.contains(A::SHADER_READ) {
        access |=
            A::SHADER_SAMPLED_READ | A::SHADER_STORAGE_READ | A::SHADER_BINDING_TABLE_READ_KHR;
    }
    if access.contains(A::SHADER_WRITE) {
        access |= A::SHADER_STORAGE_WRITE;
    }
    access
}

/// The accesses that at least one of the stages can perform.
pub fn performable(stages: Stages) -> A {
    PERFORMED_BY.iter().filter(|(_, by)| by & stages != 0).fold(A::NONE, |all, (one, _)| all | *one)
}

/// The single accesses that a command described by `access` performs in one stage.
pub fn performed(stage: Stages, access: A) -> A {
    let meta = if stage & SHADERS != 0 { A::SHADER_READ | A::SHADER_WRITE } else { A::NONE };
    expand_access(access) & performable(stage) & !meta
}

/// The stages that a queue runs ("Supported Pipeline Stage Flags").
pub fn on_queue(queue: QueueFlags) -> Stages {
    let mut stages = TRANSFER | UNSTAGED | HOST;
    if queue.contains(QueueFlags::GRAPHICS) {
        stages |= GRAPHICS | CONDITIONAL;
    }
    if queue.contains(QueueFlags::COMPUTE) {
        stages |= INDIRECT | COMPUTE | ACCELERATION_BUILD | RAY_TRACING | CONDITIONAL;
    }
    stages
}

/// Whether a queue supports every flag of a mask.
pub fn supported(mask: S, queue: QueueFlags) -> bool {
    named(mask & !S::ALL_COMMANDS) & !on_queue(queue) == 0
}
