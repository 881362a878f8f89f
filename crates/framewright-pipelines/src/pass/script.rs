//! All that a pass records, as plain data in its frame.
//!
//! The callback plays these bytes back, and the runtime compares the same bytes with earlier frames
//! to tell whether it has those commands already. So playing must depend on nothing else, apart
//! from the `Pass` and from replaced shaders, which change the device's revision.

use std::ops::Range;

use framewright_vulkan::ash::vk;
use framewright_vulkan::{Buffer, DataReader, Handle, Held, Image};

use super::stored::{Stored, stored};
use crate::program::Lease;
use crate::sampler::Sampler;

stored! {
    /// What one descriptor holds.
    #[derive(Clone, Copy, Debug)]
    pub(super) enum Value {
        /// With a sampler just where the binding is a combined one.
        Image { image: Image, sampler: Option<Sampler> },
        Buffer { buffer: Buffer },
        Sampler { sampler: Sampler },
        Structure { handle: vk::AccelerationStructureKHR },
    }
}

stored! {
    #[derive(Clone, Debug)]
    pub(super) enum Command {
        /// Binds the next of the programs that the pass holds.
        Program { generation: u64 },
        /// Gives a slot so many elements. They follow it, each as a [`Value`].
        Bind { slot: u32, count: u32 },
        /// Writes the sets whose bits are on.
        Descriptors { sets: u32 },
        EngineSet { number: u32, set: vk::DescriptorSet },
        /// Pushes so many bytes, which follow it.
        Constants { bytes: u32 },
        /// Pushes whether a resource is defined, now and after the program's later constants.
        Defined { offset: u32, tested: Handle },
        VertexBuffer { number: u32, buffer: Buffer },
        IndexBuffer { buffer: Buffer, kind: vk::IndexType },
        StencilReference { reference: u32 },
        /// Writes some sets, likewise, and then dispatches or draws.
        Work { sets: u32, work: Work },
    }
}

stored! {
    #[derive(Clone, Debug)]
    pub(super) enum Work {
        Groups { groups: [u32; 3] },
        /// Invocations. A replaced shader may have another size of workgroup.
        Threads { threads: [u32; 3] },
        /// An invocation for each texel.
        Over { image: Image },
        DispatchIndirect { arguments: Buffer },
        Draw { vertices: Range<u32>, instances: Range<u32> },
        DrawIndexed { indices: Range<u32>, vertex_offset: i32, instances: Range<u32> },
        DrawMeshes { groups: [u32; 3] },
        DrawIndirect { draws: IndirectDraws },
    }
}

stored! {
    #[derive(Clone, Copy, Debug)]
    pub(super) struct IndirectDraws {
        pub kind: DrawKind,
        pub commands: Buffer,
        pub count: Option<Buffer>,
        pub draws: u32,
        pub stride: u32,
    }
}

stored! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(super) enum DrawKind {
        Vertices,
        Indexed,
        Meshes,
    }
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

/// A place in a script at which a command starts.
#[derive(Clone, Copy)]
pub(super) struct Commands<'s>(DataReader<'s>);

impl<'s> Commands<'s> {
    /// `script` is all that this crate has written for a pass that has not been rejected.
    #[inline]
    pub fn new(script: DataReader<'s>) -> Self {
        Self(script)
    }

    /// The next command, and a reader that starts with any elements or bytes that follow it.
    #[inline(always)]
    pub fn next(&mut self) -> Option<(Command, DataReader<'s>)> {
        if self.0.is_empty() {
            return None;
        }
        // SAFETY: a command starts here, and all that belongs to it is passed over below.
        let command = unsafe { Command::read(&mut self.0) };
        let behind = self.0;
        match command {
            Command::Bind { count, .. } => {
                for _ in 0..count {
                    // SAFETY: a pass that fails to give all the elements is rejected.
                    unsafe { Value::read(&mut self.0) };
                }
            }
            Command::Constants { bytes } => _ = self.0.bytes(bytes as usize),
            _ => {}
        }
        Some((command, behind))
    }
}

/// One of the programs that a pass holds.
#[inline]
pub(super) fn lease_of(held: &Held) -> &Lease {
    held.downcast_ref().expect("a pass holds nothing but its programs")
}
