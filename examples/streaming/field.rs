//! The columns that are resident: streaming them in, updating them and releasing them.

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::Result;
use framewright_samples::TextureTable;
use framewright_vulkan::ash::vk;
use framewright_vulkan::bootstrap::Context;
use framewright_vulkan::*;

use crate::column::{self, ACROSS, MESH_BYTES, TEXTURE_SIDE};

pub const COLUMNS_A_FRAME: u64 = 8;
/// Slots are taken in turn, and these many rest for more frames than are ever in flight.
const RESTING_SLOTS: u64 = 16 * COLUMNS_A_FRAME;

/// As in the vertex shader.
#[derive(Clone, Copy, bytemuck::NoUninit)]
#[repr(C)]
struct Instance {
    mesh: vk::DeviceAddress,
    position: [f32; 2],
    vertices: u32,
    slot: u32,
}

struct Column {
    texture: ResidentImage,
    instance: Instance,
    /// That of its mesh, which is handed over after its texture.
    ticket: StreamTicket,
}

pub struct Field {
    pub table: TextureTable,
    pool: ResidentBuffer,
    /// The nearest first.
    columns: VecDeque<Column>,
    capacity: u64,
    /// The number of the next column.
    next: u64,
}

impl Field {
    /// Streams the first columns in, and waits for them as a loading screen would.
    pub fn load(context: &mut Context, capacity: u64) -> Result<Self> {
        let slots = (capacity + RESTING_SLOTS) as u32;
        let table = TextureTable::new(context.device(), slots, vk::ShaderStageFlags::FRAGMENT)?;
        let Context { runtime, allocator, .. } = context;
        let desc = BufferDesc::new(capacity * MESH_BYTES)
            .usage(vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS);
        let pool = runtime.create_resident_buffer(allocator, "meshes", desc)?;
        let mut field = Self { table, pool, columns: VecDeque::new(), capacity, next: 0 };
        for _ in 0..capacity {
            field.add(context)?;
        }
        field.wait_for_all(context)?;
        Ok(field)
    }

    /// The number of the nearest column.
    pub fn first(&self) -> u64 {
        self.next - self.columns.len() as u64
    }

    fn range_of(&self, number: u64) -> ResidentBuffer {
        self.pool.range(number % self.capacity * MESH_BYTES..).range(..MESH_BYTES)
    }

    fn add(&mut self, context: &mut Context) -> Result<()> {
        let Context { runtime, allocator, .. } = context;
        let size = Extent::new(TEXTURE_SIDE, TEXTURE_SIDE);
        let desc = ImageDesc::new_2d(vk::Format::R8G8B8A8_SRGB, size).full_mips();
        let desc = desc.usage(vk::ImageUsageFlags::SAMPLED);
        let texture = runtime.create_resident_image(allocator, "column", desc)?;
        runtime.stream(texture, column::texels(self.next))?;

        let vertices = column::vertices(self.next);
        let bytes = bytemuck::cast_slice(&vertices).to_vec();
        let mesh = self.range_of(self.next).range(..bytes.len() as u64);
        let ticket = runtime.stream(mesh, bytes)?;

        let instance = Instance {
            mesh: runtime.resident_buffer(mesh)?.address,
            position: [(self.next % ACROSS) as f32 - 0.5 * ACROSS as f32, 0.0],
            vertices: vertices.len() as u32,
            slot: (self.next % (self.capacity + RESTING_SLOTS)) as u32,
        };
        let view = runtime.resident_view(texture)?.descriptor;
        // SAFETY: the slot has been resting.
        unsafe { self.table.write(context.device(), instance.slot, view) };
        self.columns.push_back(Column { texture, instance, ticket });
        self.next += 1;
        Ok(())
    }

    /// Replaces the nearest column with a new one at the far end. Frames in flight still draw the
    /// old texture and mesh, and the runtime keeps both for them.
    pub fn advance(&mut self, context: &mut Context) -> Result<()> {
        context.runtime.discard(self.range_of(self.first()))?;
        if let Some(nearest) = self.columns.pop_front() {
            context.runtime.release_resident(nearest.texture);
        }
        self.add(context)
    }

    /// Paints a white square on a column ahead of the camera, while frames in flight sample it.
    pub fn paint(&self, runtime: &mut Runtime) -> Result<()> {
        let row = (self.capacity / ACROSS / 2).min(10);
        let ahead = row * ACROSS + ACROSS / 2 - self.first() % ACROSS;
        let texture = self.columns[ahead as usize].texture;
        for mip in 0..3 {
            let (corner, side) = ((TEXTURE_SIDE / 4) >> mip, (TEXTURE_SIDE / 2) >> mip);
            let square = texture.mip(mip).region([corner, corner, 0], Extent::new(side, side));
            runtime.stream(square, vec![255; (4 * side * side) as usize])?;
        }
        Ok(())
    }

    pub fn wait_for_all(&self, Context { runtime, allocator, .. }: &mut Context) -> Result<()> {
        if let Some(farthest) = self.columns.back() {
            runtime.wait_until_ready(allocator, farthest.ticket, Duration::MAX)?;
        }
        Ok(())
    }

    /// How many of the nearest columns may be drawn. Tickets become ready in their order.
    pub fn count_ready(&self, runtime: &Runtime) -> Result<usize> {
        let mut count = self.columns.len();
        while count > 0 && !runtime.is_ready(self.columns[count - 1].ticket)? {
            count -= 1;
        }
        Ok(count)
    }

    pub fn instance_bytes(&self) -> u64 {
        self.capacity * size_of::<Instance>() as u64
    }

    pub fn write_instances(&self, bytes: &mut [u8]) {
        let places = bytes.chunks_exact_mut(size_of::<Instance>());
        for (index, (column, place)) in (0..).zip(self.columns.iter().zip(places)) {
            let mut instance = column.instance;
            instance.position[1] = ((self.first() % ACROSS + index) / ACROSS) as f32;
            place.copy_from_slice(bytemuck::bytes_of(&instance));
        }
    }
}
