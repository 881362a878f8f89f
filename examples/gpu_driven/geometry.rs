//! Buffers that are filled once, by a graph of their own.

use anyhow::Result;
use framewright_vulkan::ash::vk::BufferUsageFlags as Usage;
use framewright_vulkan::bootstrap::Context;
use framewright_vulkan::{
    Accesses, Buffer, BufferDesc, Frame, Layout, PersistentBuffer, Scope, Stages, State,
};

use crate::field;

/// The state in which persistent buffers lie between frames. With one state for all frames, a plan
/// does not depend on which passes the frame before it had.
const AT_REST: State =
    State::new(Scope::new(Stages::ALL_COMMANDS, Accesses::MEMORY_READ), Layout::UNDEFINED);

/// Brings a persistent buffer into a frame, and has the frame leave it at rest.
pub fn borrow<C, E>(frame: &mut Frame<'_, C, E>, name: &str, buffer: PersistentBuffer) -> Buffer {
    let buffer = frame.persistent_buffer(name, buffer);
    frame.leave_in(buffer, AT_REST);
    buffer
}

/// Makes a persistent buffer that holds `bytes`.
pub fn load(
    context: &mut Context,
    name: &str,
    bytes: &[u8],
    usage: Usage,
) -> Result<PersistentBuffer> {
    let loaded = context
        .runtime
        .create_buffer(BufferDesc::new(bytes.len() as u64).usage(usage | Usage::TRANSFER_DST));
    let mut frame: Frame = context.runtime.frame();
    let (staged, target) = (frame.upload("staged", bytes), borrow(&mut frame, name, loaded));
    frame.transfer("load").copy_buffer(staged, target);
    context.runtime.submit(&mut frame, &mut context.allocator, &mut ())?;
    Ok(loaded)
}

pub struct Geometry {
    pub spheres: PersistentBuffer,
    pub vertices: PersistentBuffer,
    pub indices: PersistentBuffer,
}

impl Geometry {
    pub fn new(context: &mut Context, for_rays: bool) -> Result<Self> {
        let build_input =
            Usage::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR | Usage::SHADER_DEVICE_ADDRESS;
        let also = if for_rays { build_input } else { Usage::empty() };
        Ok(Self {
            spheres: load(
                context,
                "spheres",
                bytemuck::cast_slice(&field::spheres()),
                Usage::STORAGE_BUFFER,
            )?,
            vertices: load(
                context,
                "vertices",
                bytemuck::cast_slice(&field::vertices()),
                Usage::STORAGE_BUFFER | also,
            )?,
            indices: load(
                context,
                "indices",
                bytemuck::cast_slice(&field::indices()),
                Usage::INDEX_BUFFER | also,
            )?,
        })
    }
}
