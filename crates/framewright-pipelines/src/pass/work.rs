//! Checking and recording dispatches and draws.

use std::ops::Range;

use framewright_vulkan::ash::vk;
use framewright_vulkan::{Buffer, BufferSlice, Error, ImageSlice};

use super::record::Player;
use super::script::{DrawKind, IndirectDraws, Work};
use crate::device::{GroupLimits, MeshShading};
use crate::vertices::MOST_VERTEX_BUFFERS;

/// How much the bound vertex and index buffers hold.
#[derive(Default)]
pub(super) struct Geometry {
    vertex_bytes: [u64; MOST_VERTEX_BUFFERS],
    indices: u64,
}

impl Player<'_> {
    /// The range of a buffer that holds `what`, which needs this alignment and so many bytes.
    fn slice(
        &self,
        what: &str,
        buffer: Buffer,
        alignment: u64,
        bytes: u64,
    ) -> Result<BufferSlice, Error> {
        let mut slice = self.pass.buffer(buffer)?;
        if !slice.offset.is_multiple_of(alignment) {
            return Err(self.reject(format!("its {what} must start at a multiple of {alignment}")));
        }
        if slice.size < bytes {
            let size = slice.size;
            return Err(self.reject(format!("its {what} need {bytes} bytes, but have {size}")));
        }
        // An empty range may start at the buffer's end, where nothing can be bound.
        if slice.size == 0 {
            slice.offset = 0;
        }
        Ok(slice)
    }

    pub(super) fn bind_vertices(
        &self,
        number: u32,
        buffer: Buffer,
        geometry: &mut Geometry,
    ) -> Result<(), Error> {
        let BufferSlice { handle, offset, size, .. } = self.slice("vertices", buffer, 4, 0)?;
        geometry.vertex_bytes[number as usize] = size;
        let (device, cmd) = (self.pass.device(), self.pass.cmd());
        // SAFETY: the pass declared the range as vertices, and every device has this many buffers.
        unsafe { device.cmd_bind_vertex_buffers(cmd, number, &[handle], &[offset]) };
        Ok(())
    }

    pub(super) fn bind_indices(
        &self,
        buffer: Buffer,
        kind: vk::IndexType,
        geometry: &mut Geometry,
    ) -> Result<(), Error> {
        let index_bytes = if kind == vk::IndexType::UINT16 { 2 } else { 4 };
        let slice = self.slice("indices", buffer, index_bytes, 0)?;
        geometry.indices = slice.size / index_bytes;
        let (device, cmd) = (self.pass.device(), self.pass.cmd());
        // SAFETY: the pass declared the range as indices, and it is aligned for them.
        unsafe { device.cmd_bind_index_buffer(cmd, slice.handle, slice.offset, kind) };
        Ok(())
    }

    /// Declaring has checked that the work suits the program, and that all it needs is bound.
    #[inline]
    pub(super) fn work(&self, work: &Work, geometry: &Geometry) -> Result<(), Error> {
        let (device, cmd) = (self.pass.device(), self.pass.cmd());
        match *work {
            Work::Groups { groups } => self.dispatch(groups)?,
            Work::Threads { threads } => self.cover(threads)?,
            Work::Over { image } => {
                let ImageSlice { extent, range, .. } = self.pass.image(image)?;
                let resource = self.pass.graph().resource(image.id());
                let extent = framewright_vulkan::Handle::from(image).seen_extent(resource, extent);
                self.cover([extent.width, extent.height, extent.depth * range.layer_count])?;
            }
            Work::DispatchIndirect { arguments } => {
                let bytes = size_of::<vk::DispatchIndirectCommand>() as u64;
                let slice = self.slice("indirect arguments", arguments, 4, bytes)?;
                // SAFETY: the range holds a command, for which the program's loader vouched.
                unsafe { device.cmd_dispatch_indirect(cmd, slice.handle, slice.offset) };
            }
            Work::Draw { ref vertices, ref instances } => {
                if !vertices.is_empty() && !instances.is_empty() {
                    self.check_fetches(vertices.end, instances, geometry)?;
                    let (count, copies) = (vertices.len() as u32, instances.len() as u32);
                    // SAFETY: the vertex buffers hold all that is fetched.
                    unsafe { device.cmd_draw(cmd, count, copies, vertices.start, instances.start) };
                }
            }
            Work::DrawIndexed { ref indices, vertex_offset, ref instances } => {
                if !indices.is_empty() && !instances.is_empty() {
                    self.draw_indexed(indices, vertex_offset, instances, geometry)?;
                }
            }
            Work::DrawMeshes { groups } => {
                let mesh = self.mesh_shading();
                let stages = self.version.interface.stages;
                let has_task = stages.contains(vk::ShaderStageFlags::TASK_EXT);
                self.check_groups(
                    groups,
                    if has_task { mesh.task_groups } else { mesh.mesh_groups },
                )?;
                // SAFETY: the counts are within the device's limits.
                unsafe { mesh.api.cmd_draw_mesh_tasks(cmd, groups[0], groups[1], groups[2]) };
            }
            Work::DrawIndirect { draws } => self.draw_indirect(draws)?,
        }
        Ok(())
    }

    fn mesh_shading(&self) -> &MeshShading {
        self.version.device.mesh.as_ref().expect("a mesh shader loads only with its feature")
    }

    #[inline]
    fn cover(&self, threads: [u32; 3]) -> Result<(), Error> {
        let size = self.version.interface.group_size;
        self.dispatch([0, 1, 2].map(|axis| threads[axis].div_ceil(size[axis])))
    }

    #[inline]
    fn dispatch(&self, groups: [u32; 3]) -> Result<(), Error> {
        let each = self.version.device.limits.max_compute_work_group_count;
        self.check_groups(groups, GroupLimits { each, total: u64::MAX })?;
        // SAFETY: the counts are within the device's limits.
        unsafe {
            self.pass.device().cmd_dispatch(self.pass.cmd(), groups[0], groups[1], groups[2])
        };
        Ok(())
    }

    #[inline]
    fn check_groups(&self, groups: [u32; 3], limits: GroupLimits) -> Result<(), Error> {
        let GroupLimits { each, total } = limits;
        let [x, y, z] = groups.map(u64::from);
        if (0..3).any(|axis| groups[axis] > each[axis]) || (x * y).saturating_mul(z) > total {
            let why =
                format!("{groups:?} workgroups are more than the device allows; split the work");
            return Err(self.reject(why));
        }
        Ok(())
    }

    /// Checks that the vertex buffers reach as far as the first `vertices`, and the instances.
    #[inline]
    fn check_fetches(
        &self,
        vertices: u32,
        instances: &Range<u32>,
        geometry: &Geometry,
    ) -> Result<(), Error> {
        for (number, buffer) in self.version.desc.vertex_buffers.iter().enumerate() {
            let is_per_vertex = buffer.rate == vk::VertexInputRate::VERTEX;
            let needed = buffer.bytes_for(if is_per_vertex { vertices } else { instances.end });
            let size = geometry.vertex_bytes[number];
            if size < needed {
                let why = format!(
                    "a draw needs {needed} bytes of vertex buffer {number}, which has {size}"
                );
                return Err(self.reject(why));
            }
        }
        Ok(())
    }

    #[inline]
    fn draw_indexed(
        &self,
        indices: &Range<u32>,
        vertex_offset: i32,
        instances: &Range<u32>,
        geometry: &Geometry,
    ) -> Result<(), Error> {
        if u64::from(indices.end) > geometry.indices {
            let held = geometry.indices;
            let why = format!("a draw takes indices {indices:?}, but the buffer has {held}");
            return Err(self.reject(why));
        }
        // Whatever the indices are, they fetch at least one vertex.
        self.check_fetches(1, instances, geometry)?;
        // SAFETY: the buffer holds these indices, and the program's loader vouched for their
        // values.
        unsafe {
            self.pass.device().cmd_draw_indexed(
                self.pass.cmd(),
                indices.len() as u32,
                instances.len() as u32,
                indices.start,
                vertex_offset,
                instances.start,
            );
        }
        Ok(())
    }

    fn draw_indirect(&self, indirect: IndirectDraws) -> Result<(), Error> {
        let IndirectDraws { kind, commands, count, draws, stride } = indirect;
        let Some(last) = draws.checked_sub(1) else { return Ok(()) };
        let bytes = u64::from(last) * u64::from(stride) + u64::from(kind.command_bytes());
        let BufferSlice { handle, offset, .. } =
            self.slice("indirect commands", commands, 4, bytes)?;
        let (device, cmd) = (self.pass.device(), self.pass.cmd());
        let Some(count) = count else {
            // SAFETY: the range holds the commands, for which the program's loader vouched.
            unsafe {
                match kind {
                    DrawKind::Vertices => {
                        device.cmd_draw_indirect(cmd, handle, offset, draws, stride)
                    }
                    DrawKind::Indexed => {
                        device.cmd_draw_indexed_indirect(cmd, handle, offset, draws, stride);
                    }
                    DrawKind::Meshes => {
                        let api = &self.mesh_shading().api;
                        api.cmd_draw_mesh_tasks_indirect(cmd, handle, offset, draws, stride);
                    }
                }
            }
            return Ok(());
        };
        let record = match kind {
            DrawKind::Vertices => device.fp_v1_2().cmd_draw_indirect_count,
            DrawKind::Indexed => device.fp_v1_2().cmd_draw_indexed_indirect_count,
            DrawKind::Meshes => self.mesh_shading().api.fp().cmd_draw_mesh_tasks_indirect_count_ext,
        };
        let count = self.slice("counted draws", count, 4, 4)?;
        // SAFETY: as above. The other range holds a count, and the feature for that is enabled.
        unsafe { record(cmd, handle, offset, count.handle, count.offset, draws, stride) };
        Ok(())
    }
}
