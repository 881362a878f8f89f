//! All that a pass records, as plain data.

use std::ops::Range;
use std::sync::Arc;

use framewright_vulkan::ash::vk;
use framewright_vulkan::{Buffer, Handle, Image};

use crate::cache::lock;
use crate::program::{Program, Shared, Version};
use crate::sampler::Sampler;

/// A position in [`Script::images`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct ImageRef(usize);

/// A position in [`Script::buffers`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct BufferRef(usize);

/// What one descriptor holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Value {
    /// With a sampler just where the binding is a combined one.
    Image(ImageRef, Option<Sampler>),
    Buffer(BufferRef),
    Sampler(Sampler),
    Structure(vk::AccelerationStructureKHR),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Command {
    /// Binds the next of [`Script::programs`].
    Program {
        generation: u64,
    },
    /// Writes the sets whose bits are on. From `table` on, [`Commands::tables`] has an entry for
    /// each slot of the program.
    Descriptors {
        table: usize,
        sets: u32,
    },
    EngineSet {
        number: u32,
        set: vk::DescriptorSet,
    },
    /// Pushes some of [`Commands::bytes`].
    Constants(Range<usize>),
    /// Pushes whether one of [`Script::tested`] is defined.
    Defined {
        offset: u32,
        tested: usize,
    },
    VertexBuffer {
        number: u32,
        buffer: BufferRef,
    },
    IndexBuffer {
        buffer: BufferRef,
        kind: vk::IndexType,
    },
    StencilReference(u32),
    Work(Work),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Work {
    Groups([u32; 3]),
    /// Invocations. A replaced shader may have another size of workgroup.
    Threads([u32; 3]),
    /// An invocation for each texel.
    Over(ImageRef),
    DispatchIndirect(BufferRef),
    Draw {
        vertices: Range<u32>,
        instances: Range<u32>,
    },
    DrawIndexed {
        indices: Range<u32>,
        vertex_offset: i32,
        instances: Range<u32>,
    },
    DrawMeshes([u32; 3]),
    DrawIndirect(IndirectDraws),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct IndirectDraws {
    pub kind: DrawKind,
    pub commands: BufferRef,
    pub count: Option<BufferRef>,
    pub draws: u32,
    pub stride: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum DrawKind {
    Vertices,
    Indexed,
    Meshes,
}

impl DrawKind {
    /// The size of one indirect command.
    pub fn command_bytes(self) -> u32 {
        match self {
            Self::Vertices => size_of::<vk::DrawIndirectCommand>() as u32,
            Self::Indexed => size_of::<vk::DrawIndexedIndirectCommand>() as u32,
            Self::Meshes => size_of::<vk::DrawMeshTasksIndirectCommandEXT>() as u32,
        }
    }
}

/// It holds no handle, since those differ from frame to frame. So two passes record the same if
/// these are equal, their programs have not been replaced, and their handles lead to the same
/// views and ranges.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Commands {
    pub list: Vec<Command>,
    /// The elements of an array lie side by side.
    pub values: Vec<Value>,
    /// The position of a slot's first value, if it is bound.
    pub tables: Vec<Option<u32>>,
    pub bytes: Vec<u8>,
}

/// A pass's commands, and what they refer to. It is recycled, so that declaring allocates nothing.
#[derive(Default)]
pub(crate) struct Script {
    pub(super) commands: Commands,
    /// Each with the version for which its uses were declared.
    pub(super) programs: Vec<(Arc<Shared>, Arc<Version>)>,
    pub(super) tested: Vec<Handle>,
    images: Vec<Image>,
    buffers: Vec<Buffer>,
    /// While declaring: the table for the next work.
    pub(super) bound: Vec<Option<u32>>,
    /// While declaring: the [`Command::Defined`] to repeat after each [`Command::Constants`].
    pub(super) flags: Vec<Command>,
    /// While declaring: the slots with discarded contents that no work has run with yet.
    pub(super) discarded: Vec<usize>,
}

impl Script {
    #[inline]
    pub(super) fn add_image(&mut self, image: Image) -> ImageRef {
        self.images.push(image);
        ImageRef(self.images.len() - 1)
    }

    #[inline]
    pub(super) fn add_buffer(&mut self, buffer: Buffer) -> BufferRef {
        self.buffers.push(buffer);
        BufferRef(self.buffers.len() - 1)
    }

    #[inline]
    pub(super) fn image(&self, image: ImageRef) -> Image {
        self.images[image.0]
    }

    #[inline]
    pub(super) fn buffer(&self, buffer: BufferRef) -> Buffer {
        self.buffers[buffer.0]
    }

    /// Makes `version` the one that the commands which follow are for.
    #[inline]
    pub(super) fn begin_program(&mut self, program: &Program, version: Arc<Version>) {
        self.commands.list.push(Command::Program { generation: version.generation });
        self.bound.clear();
        self.bound.resize(version.interface.slots.len(), None);
        self.flags.clear();
        self.discarded.clear();
        self.programs.push((program.0.clone(), version));
    }

    fn clear(&mut self) {
        let Commands { list, values, tables, bytes } = &mut self.commands;
        list.clear();
        values.clear();
        tables.clear();
        bytes.clear();
        self.programs.clear();
        self.tested.clear();
        self.images.clear();
        self.buffers.clear();
    }
}

/// A script that goes back to its first program when it is dropped.
pub(super) struct Lent(Option<Box<Script>>);

impl Lent {
    #[inline]
    pub fn new(program: &Program) -> Self {
        let mut state = lock(&program.0.state);
        let mut script = state.spare_scripts.pop().unwrap_or_default();
        let version = state.current.clone();
        drop(state);
        script.begin_program(program, version);
        Self(Some(script))
    }

    /// Moves the script out, unless that has been done.
    #[inline]
    pub fn take(&mut self) -> Option<Self> {
        self.0.take().map(|script| Self(Some(script)))
    }

    #[inline]
    pub fn get(&self) -> Option<&Script> {
        self.0.as_deref()
    }

    #[inline]
    pub fn get_mut(&mut self) -> Option<&mut Script> {
        self.0.as_deref_mut()
    }
}

impl Drop for Lent {
    #[inline]
    fn drop(&mut self) {
        if let Some(mut script) = self.0.take() {
            let (program, _) = script.programs.swap_remove(0);
            script.clear();
            lock(&program.state).spare_scripts.push(script);
        }
    }
}
