//! Acceleration structures: one for the ring, built once, and one for the field, built in each
//! frame.

use anyhow::{Context as _, Result};
use framewright_samples::Frame;
use framewright_vulkan::ash::{khr, vk};
use framewright_vulkan::bootstrap::Context;
use framewright_vulkan::{Access, Buffer, BufferDesc, Pass, PersistentBuffer};

use crate::field::{RINGS, TRIANGLES, VERTICES, Vertex};
use crate::geometry::{Geometry, borrow};

type Api = khr::acceleration_structure::Device;

/// What a structure is built from, by address.
#[derive(Clone, Copy)]
enum Input {
    Triangles { vertices: vk::DeviceAddress, indices: vk::DeviceAddress },
    Instances(vk::DeviceAddress),
}

impl Input {
    /// Calls `with` with the description of a build, and its count of primitives.
    fn describe<R>(
        self,
        with: impl FnOnce(vk::AccelerationStructureBuildGeometryInfoKHR<'_>, u32) -> R,
    ) -> R {
        use {vk::AccelerationStructureTypeKHR as Level, vk::GeometryTypeKHR as Kind};
        let at = |device_address| vk::DeviceOrHostAddressConstKHR { device_address };
        let (level, kind, data, count) = match self {
            Self::Triangles { vertices, indices } => {
                let triangles = vk::AccelerationStructureGeometryTrianglesDataKHR::default()
                    .vertex_format(vk::Format::R32G32B32_SFLOAT)
                    .vertex_data(at(vertices))
                    .vertex_stride(size_of::<Vertex>() as u64)
                    .max_vertex(VERTICES - 1)
                    .index_type(vk::IndexType::UINT32)
                    .index_data(at(indices));
                (
                    Level::BOTTOM_LEVEL,
                    Kind::TRIANGLES,
                    vk::AccelerationStructureGeometryDataKHR { triangles },
                    TRIANGLES,
                )
            }
            Self::Instances(address) => {
                let instances =
                    vk::AccelerationStructureGeometryInstancesDataKHR::default().data(at(address));
                (
                    Level::TOP_LEVEL,
                    Kind::INSTANCES,
                    vk::AccelerationStructureGeometryDataKHR { instances },
                    RINGS,
                )
            }
        };
        let geometries =
            [vk::AccelerationStructureGeometryKHR::default().geometry_type(kind).geometry(data)];
        with(
            vk::AccelerationStructureBuildGeometryInfoKHR::default()
                .ty(level)
                .geometries(&geometries),
            count,
        )
    }
}

struct Structure {
    handle: vk::AccelerationStructureKHR,
    buffer: PersistentBuffer,
    scratch: BufferDesc,
}

impl Structure {
    /// With room for a build from such an input, whose addresses don't matter yet.
    fn new(context: &mut Context, api: &Api, name: &str, input: Input) -> Result<Self> {
        let mut sizes = vk::AccelerationStructureBuildSizesInfoKHR::default();
        let level = input.describe(|info, count| {
            let on_device = vk::AccelerationStructureBuildTypeKHR::DEVICE;
            // SAFETY: there is one count for the one geometry.
            unsafe {
                api.get_acceleration_structure_build_sizes(on_device, &info, &[count], &mut sizes)
            };
            info.ty
        });
        let usage = vk::BufferUsageFlags::ACCELERATION_STRUCTURE_STORAGE_KHR
            | vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS;
        let buffer = context
            .runtime
            .create_buffer(BufferDesc::new(sizes.acceleration_structure_size).usage(usage));

        // A persistent buffer gets its memory when a frame first has it.
        let mut frame: framewright_vulkan::Frame = context.runtime.frame();
        borrow(&mut frame, name, buffer);
        context.runtime.submit(&mut frame, &mut context.allocator, &mut ())?;
        let info = vk::AccelerationStructureCreateInfoKHR::default()
            .ty(level)
            .buffer(
                context
                    .runtime
                    .buffer_handle(buffer)
                    .context("the structure's buffer has no memory")?,
            )
            .size(sizes.acceleration_structure_size);
        // SAFETY: the buffer has that size and usage, and is never released.
        let handle = unsafe { api.create_acceleration_structure(&info, None) }?;
        Ok(Self { handle, buffer, scratch: BufferDesc::new(sizes.build_scratch_size) })
    }

    fn build(&self, api: &Api, pass: &Pass<'_>, input: Input, scratch: Buffer) -> Result<()> {
        let scratch = vk::DeviceOrHostAddressKHR { device_address: pass.buffer(scratch)?.address };
        input.describe(|info, count| {
            let info = info.dst_acceleration_structure(self.handle).scratch_data(scratch);
            let range =
                vk::AccelerationStructureBuildRangeInfoKHR::default().primitive_count(count);
            // SAFETY: the pass declared the input, the scratch and the structure, all sized for
            // this build.
            unsafe { api.cmd_build_acceleration_structures(pass.cmd(), &[info], &[&[range]]) };
        });
        Ok(())
    }
}

pub struct Structures {
    api: Api,
    ring: Structure,
    field: Structure,
    /// For the field's instances to refer to.
    pub ring_address: vk::DeviceAddress,
}

impl Structures {
    pub fn new(context: &mut Context, geometry: &Geometry) -> Result<Self> {
        let api = Api::new(&context.desc().instance, context.device());
        let ring = Structure::new(
            context,
            &api,
            "ring structure",
            Input::Triangles { vertices: 0, indices: 0 },
        )?;
        let field = Structure::new(context, &api, "field structure", Input::Instances(0))?;
        let info = vk::AccelerationStructureDeviceAddressInfoKHR::default()
            .acceleration_structure(ring.handle);
        // SAFETY: its buffer has an address.
        let ring_address = unsafe { api.get_acceleration_structure_device_address(&info) };
        let structures = Self { api, ring, field, ring_address };
        structures.build_ring(context, geometry)?;
        Ok(structures)
    }

    fn build_ring(&self, context: &mut Context, geometry: &Geometry) -> Result<()> {
        let mut frame = context.runtime.frame();
        let vertices = borrow(&mut frame, "vertices", geometry.vertices);
        let indices = borrow(&mut frame, "indices", geometry.indices);
        let ring = borrow(&mut frame, "ring structure", self.ring.buffer);
        let scratch = frame.buffer("scratch", self.ring.scratch);
        frame
            .compute("build ring")
            .uses(vertices, Access::BUILD_INPUT)
            .uses(indices, Access::BUILD_INPUT)
            .uses(scratch, Access::BUILD_SCRATCH)
            .uses(ring, Access::STRUCTURE_BUILD)
            .run(move |pass, ()| {
                let (vertices, indices) =
                    (pass.buffer(vertices)?.address, pass.buffer(indices)?.address);
                self.ring.build(&self.api, pass, Input::Triangles { vertices, indices }, scratch)
            });
        context.runtime.submit(&mut frame, &mut context.allocator, &mut ()).map(drop)
    }

    /// Adds the pass that builds the field's structure. Gives its buffer, and its handle.
    pub fn build_field<'a>(
        &'a self,
        frame: &mut Frame<'a>,
        instances: Buffer,
    ) -> (Buffer, vk::AccelerationStructureKHR) {
        let ring = borrow(frame, "ring structure", self.ring.buffer);
        let field = borrow(frame, "field structure", self.field.buffer);
        let scratch = frame.buffer("scratch", self.field.scratch);
        frame.structure_holds(field, ring);
        frame
            .compute("build field")
            .uses(instances, Access::BUILD_INPUT)
            .uses(scratch, Access::BUILD_SCRATCH)
            .uses(field, Access::STRUCTURE_BUILD)
            .run_anywhere(move |pass, _| {
                self.field.build(
                    &self.api,
                    pass,
                    Input::Instances(pass.buffer(instances)?.address),
                    scratch,
                )
            });
        (field, self.field.handle)
    }

    /// # Safety
    /// The GPU is done with them, and they are not used again.
    pub unsafe fn destroy(&self) {
        for structure in [&self.field, &self.ring] {
            // SAFETY: as stated.
            unsafe { self.api.destroy_acceleration_structure(structure.handle, None) };
        }
    }
}
