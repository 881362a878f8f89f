//! The ways in which a pass can use a resource, and the states in which a frame finds and leaves
//! one.

use bytemuck::NoUninit;

use crate::{Accesses, BufferUsage, ImageUsage, Layout, PassKind, Queue, QueueSet, Scope, Stages};

/// The route by which a pass reaches a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, NoUninit)]
#[repr(u8)]
pub enum Role {
    /// A colour attachment.
    Color,
    /// The depth or stencil attachment.
    Depth,
    /// The target of a multisample resolve at the end of a raster pass.
    Resolve,
    /// Read by the fragment shader at its own pixel only.
    PixelRead,
    /// A sampled image, or a uniform texel buffer.
    Sampled,
    /// A storage image or buffer.
    Storage,
    /// A uniform buffer.
    Uniform,
    /// A vertex buffer.
    Vertex,
    /// An index buffer.
    Index,
    /// Arguments or counts of indirect commands.
    Indirect,
    /// The source or target of a copy, blit, clear or fill.
    Transfer,
    /// Geometry or instances for an acceleration-structure build.
    BuildInput,
    /// The scratch memory of an acceleration-structure build.
    BuildScratch,
    /// The buffer that holds an acceleration structure.
    Structure,
    /// A shader binding table.
    ShaderTable,
    /// Stages, accesses and layout given by hand.
    Raw,
}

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

macro_rules! accesses {
    ($($(#[$doc:meta])* $name:ident = $role:ident $effect:ident,)*) => {
        impl Access {$(
            $(#[$doc])*
            pub const $name: Self = Self::new(Role::$role, Effect::$effect);
        )*}
    };
}

accesses! {
    /// Tests against depth or stencil without writing.
    DEPTH_TEST = Depth Read,
    /// Reads the fragment's own pixel: as an input attachment where passes merge, else by sampling.
    PIXEL_READ = PixelRead Read,
    /// Samples an image, or fetches from a uniform texel buffer.
    SAMPLED = Sampled Read,
    /// Reads storage.
    STORAGE_READ = Storage Read,
    /// Writes all of the range as storage, without reading what was there.
    STORAGE_WRITE = Storage Overwrite,
    /// Reads and writes storage, or writes only part of the range.
    STORAGE_READ_WRITE = Storage Update,
    /// Reads a uniform buffer.
    UNIFORM = Uniform Read,
    /// Reads vertices.
    VERTEX = Vertex Read,
    /// Reads indices.
    INDEX = Index Read,
    /// Reads arguments or counts of indirect commands.
    INDIRECT = Indirect Read,
    /// Copies or blits from it.
    TRANSFER_READ = Transfer Read,
    /// Copies, blits, clears or fills all of the range.
    TRANSFER_WRITE = Transfer Overwrite,
    /// Copies or blits into part of the range, and keeps the rest.
    TRANSFER_UPDATE = Transfer Update,
    /// Builds an acceleration structure from it.
    BUILD_INPUT = BuildInput Read,
    /// Uses it as scratch memory for a build.
    BUILD_SCRATCH = BuildScratch Overwrite,
    /// Builds the acceleration structure that it holds.
    STRUCTURE_BUILD = Structure Overwrite,
    /// Refits the acceleration structure that it holds.
    STRUCTURE_UPDATE = Structure Update,
    /// Traces rays through the acceleration structure that it holds.
    STRUCTURE_READ = Structure Read,
    /// Reads a shader binding table.
    SHADER_TABLE = ShaderTable Read,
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

impl Role {
    /// Whether this is part of a rendering scope.
    pub fn is_attachment(self) -> bool {
        matches!(self, Self::Color | Self::Depth | Self::Resolve)
    }

    /// The stages when the use names none. Empty if that kind of pass has no such stage.
    pub(crate) fn default_stages(self, effect: Effect, pass: PassKind) -> Stages {
        let shader = |raster| match pass {
            PassKind::Raster => raster,
            PassKind::Compute => Stages::COMPUTE_SHADER,
            PassKind::RayTracing => Stages::RAY_TRACING_SHADER_KHR,
            PassKind::Transfer | PassKind::Foreign => Stages::empty(),
        };
        let both = Stages::VERTEX_SHADER | Stages::FRAGMENT_SHADER;
        match (self, effect) {
            (Self::Color | Self::Resolve, _) => Stages::COLOR_ATTACHMENT_OUTPUT,
            (Self::Depth, _) => Stages::FRAGMENT_TESTS,
            (Self::PixelRead, _) => Stages::FRAGMENT_SHADER,
            (Self::Uniform, _) | (Self::Storage, Effect::Read) => shader(both),
            (Self::Sampled | Self::Storage, _) | (Self::Structure, Effect::Read) => {
                shader(Stages::FRAGMENT_SHADER)
            }
            (Self::Vertex, _) => Stages::VERTEX_ATTRIBUTE_INPUT,
            (Self::Index, _) => Stages::INDEX_INPUT,
            (Self::Indirect, _) => Stages::DRAW_INDIRECT,
            (Self::Transfer, _) => Stages::ALL_TRANSFER,
            (Self::BuildInput | Self::BuildScratch | Self::Structure, _) => {
                Stages::ACCELERATION_STRUCTURE_BUILD_KHR
            }
            (Self::ShaderTable, _) => Stages::RAY_TRACING_SHADER_KHR,
            (Self::Raw, _) => Stages::empty(),
        }
    }

    /// The stages that a use may name.
    pub(crate) fn possible_stages(self, effect: Effect) -> Stages {
        let shaders = Stages::SHADERS;
        let build = Stages::ACCELERATION_STRUCTURE_BUILD_KHR;
        let transfers = Stages::ALL_TRANSFER | Stages::COPY | Stages::BLIT | Stages::RESOLVE;
        match (self, effect) {
            (Self::Sampled | Self::Storage | Self::Uniform, _) => shaders | Stages::ALL_COMMANDS,
            (Self::Structure, Effect::Read) => shaders | build,
            (Self::Indirect, _) => Stages::DRAW_INDIRECT | build,
            (Self::Transfer, Effect::Read) => transfers,
            (Self::Transfer, _) => transfers | Stages::CLEAR,
            _ => self.default_stages(effect, PassKind::Foreign),
        }
    }

    pub(crate) fn accesses(self, effect: Effect) -> Accesses {
        use Accesses as A;
        let either = |read, write| if effect == Effect::Read { read } else { write };
        let both = |read: A, write: A| either(read, read | write);
        let structure =
            both(A::ACCELERATION_STRUCTURE_READ_KHR, A::ACCELERATION_STRUCTURE_WRITE_KHR);
        match (self, effect) {
            // Blending, depth tests and resolves read, whatever the load op.
            (Self::Color | Self::Resolve, _) => {
                both(A::COLOR_ATTACHMENT_READ, A::COLOR_ATTACHMENT_WRITE)
            }
            (Self::Depth, _) => {
                both(A::DEPTH_STENCIL_ATTACHMENT_READ, A::DEPTH_STENCIL_ATTACHMENT_WRITE)
            }
            (Self::PixelRead | Self::Sampled, _) => A::SHADER_SAMPLED_READ,
            (Self::Storage, Effect::Overwrite) => A::SHADER_STORAGE_WRITE,
            (Self::Storage, _) => both(A::SHADER_STORAGE_READ, A::SHADER_STORAGE_WRITE),
            (Self::Uniform, _) => A::UNIFORM_READ,
            (Self::Vertex, _) => A::VERTEX_ATTRIBUTE_READ,
            (Self::Index, _) => A::INDEX_READ,
            (Self::Indirect, _) => A::INDIRECT_COMMAND_READ,
            (Self::Transfer, _) => either(A::TRANSFER_READ, A::TRANSFER_WRITE),
            (Self::BuildInput | Self::ShaderTable, _) => A::SHADER_READ,
            (Self::Structure, Effect::Overwrite) => A::ACCELERATION_STRUCTURE_WRITE_KHR,
            (Self::Structure | Self::BuildScratch, _) => structure,
            (Self::Raw, _) => A::empty(),
        }
    }

    /// The usage that an image needs, or `None` if only a buffer can serve.
    pub(crate) fn image_usage(self, effect: Effect) -> Option<ImageUsage> {
        Some(match (self, effect) {
            (Self::Color | Self::Resolve, _) => ImageUsage::COLOR_ATTACHMENT,
            (Self::Depth, _) => ImageUsage::DEPTH_STENCIL_ATTACHMENT,
            (Self::PixelRead | Self::Sampled, _) => ImageUsage::SAMPLED,
            (Self::Storage, _) => ImageUsage::STORAGE,
            (Self::Transfer, Effect::Read) => ImageUsage::TRANSFER_SRC,
            (Self::Transfer, _) => ImageUsage::TRANSFER_DST,
            (Self::Raw, _) => ImageUsage::empty(),
            _ => return None,
        })
    }

    /// The usage that a buffer needs, or `None` if only an image can serve.
    pub(crate) fn buffer_usage(self, effect: Effect) -> Option<BufferUsage> {
        use BufferUsage as U;
        let addressed = |usage| usage | U::SHADER_DEVICE_ADDRESS;
        Some(match (self, effect) {
            (Self::Sampled, _) => U::UNIFORM_TEXEL_BUFFER,
            (Self::Storage, _) => U::STORAGE_BUFFER,
            (Self::Uniform, _) => U::UNIFORM_BUFFER,
            (Self::Vertex, _) => U::VERTEX_BUFFER,
            (Self::Index, _) => U::INDEX_BUFFER,
            (Self::Indirect, _) => U::INDIRECT_BUFFER,
            (Self::Transfer, Effect::Read) => U::TRANSFER_SRC,
            (Self::Transfer, _) => U::TRANSFER_DST,
            (Self::BuildInput, _) => addressed(U::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR),
            (Self::BuildScratch, _) => addressed(U::STORAGE_BUFFER),
            (Self::Structure, _) => addressed(U::ACCELERATION_STRUCTURE_STORAGE_KHR),
            (Self::ShaderTable, _) => addressed(U::SHADER_BINDING_TABLE_KHR),
            (Self::Raw, _) => U::empty(),
            _ => return None,
        })
    }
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
