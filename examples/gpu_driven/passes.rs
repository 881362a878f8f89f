//! The frame. Every pass can be recorded on any thread.

use framewright_samples::Binding::{Nearest, Sampled, Storage, StorageImage, Structure, Uniform};
use framewright_samples::{Frame, Screen};
use framewright_vulkan::ash::ext;
use framewright_vulkan::ash::vk::{self, Format};
use framewright_vulkan::{Access, Buffer, BufferDesc, Extent, Image, ImageDesc, Stages};

use crate::bindless::SLOTS;
use crate::field::*;
use crate::geometry::{Geometry, borrow};
use crate::materials::Materials;
use crate::structures::Structures;
use crate::tracer::Tracer;

const GROUPS: [u32; 3] = [RINGS / RINGS_A_GROUP, 1, 1];
const HALVES: Format = Format::R16G16B16A16_SFLOAT;

/// Which of the device's optional features a frame uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Toggles {
    pub mesh_shaders: bool,
    pub ray_tracing: bool,
}

/// All that lasts across frames.
pub struct Scene {
    pub geometry: Geometry,
    pub materials: Materials,
    pub mesh_shaders: Option<ext::mesh_shader::Device>,
    pub rays: Option<(Structures, Tracer)>,
}

/// What the passes hand to one another.
#[derive(Clone, Copy)]
struct Shared {
    size: Extent,
    view: Buffer,
    instances: Buffer,
    draws: Buffer,
    count: Buffer,
    depth: Image,
    normals: Image,
    surfaces: Image,
    sunlight: Image,
    picture: Image,
}

impl Scene {
    /// Declares the frame, and gives the readback that will hold the count of visible rings.
    pub fn declare<'a>(&'a self, frame: &mut Frame<'a>, screen: Screen, view: &View, toggles: Toggles) -> Buffer {
        let size = screen.size;
        let shared = Shared {
            size,
            view: frame.upload("view", bytemuck::bytes_of(view)),
            instances: frame.buffer("instances", BufferDesc::new(u64::from(RINGS) * INSTANCE_BYTES)),
            draws: frame.buffer("draws", BufferDesc::new(u64::from(RINGS * DRAW_BYTES))),
            count: frame.buffer("count", BufferDesc::new(4)),
            depth: frame.image("depth", ImageDesc::new_2d(Format::D32_SFLOAT, size)),
            normals: frame.image("normals", ImageDesc::new_2d(HALVES, size)),
            surfaces: frame.image("surfaces", ImageDesc::new_2d(HALVES, size)),
            sunlight: frame.image("sunlight", ImageDesc::new_2d(Format::R32_SFLOAT, size)),
            picture: frame.image("picture", ImageDesc::new_2d(HALVES, size)),
        };
        let (visible, picture) = (frame.readback("visible", 4), shared.picture);

        self.animate_and_cull(frame, shared);
        frame.transfer("read count").copy_buffer(shared.count, visible);
        draw_ground(frame, shared);
        let vertices = borrow(frame, "vertices", self.geometry.vertices);
        match self.mesh_shaders.as_ref().filter(|_| toggles.mesh_shaders) {
            Some(api) => draw_meshlets(frame, shared, vertices, api),
            None => self.draw_indexed(frame, shared, vertices),
        }
        match self.rays.as_ref().filter(|_| toggles.ray_tracing) {
            Some(rays) => trace_shadows(frame, shared, rays),
            None => march_shadows(frame, shared),
        }
        self.shade(frame, shared);
        frame
            .raster("show")
            .sample(picture)
            .color(screen.image.discard())
            .pipeline("show")
            .run_anywhere(move |pass, pipelines| pipelines.bind(pass, "show", &[Nearest(picture)])?.draw_fullscreen());
        visible
    }

    fn animate_and_cull(&self, frame: &mut Frame<'_>, Shared { view, instances, draws, count, .. }: Shared) {
        let spheres = borrow(frame, "spheres", self.geometry.spheres);
        let ring_address = self.rays.as_ref().map_or(0, |rays| rays.0.ring_address);
        frame.transfer("reset count").fill_buffer(count, 0);
        frame.compute("animate").uniform(view).read(spheres).write(instances).pipeline("animate").run_anywhere(
            move |pass, pipelines| {
                let bindings = [Uniform(view), Storage(spheres), Storage(instances)];
                pipelines.bind(pass, "animate", &bindings)?.push(&ring_address).dispatch(GROUPS)
            },
        );
        frame.compute("cull").uniform(view).read(spheres).write(draws).read_write(count).pipeline("cull").run_anywhere(
            move |pass, pipelines| {
                let bindings = [Uniform(view), Storage(spheres), Storage(draws), Storage(count)];
                pipelines.bind(pass, "cull", &bindings)?.dispatch(GROUPS)
            },
        );
    }

    fn draw_indexed(&self, frame: &mut Frame<'_>, shared: Shared, vertices: Buffer) {
        let Shared { view, instances, draws, count, depth, normals, surfaces, .. } = shared;
        let indices = borrow(frame, "indices", self.geometry.indices);
        frame
            .raster("rings")
            .uniform(view)
            .read(vertices)
            .read(instances)
            .indices(indices)
            .indirect(draws)
            .indirect(count)
            .color(normals)
            .color(surfaces)
            .depth(depth)
            .pipeline("rings")
            .run_anywhere(move |pass, pipelines| {
                pipelines.bind(pass, "rings", &[Uniform(view), Storage(vertices), Storage(instances)])?;
                let (draws, count) = (pass.buffer(draws)?.handle, pass.buffer(count)?.handle);
                // SAFETY: a pipeline is bound, and the pass declared all three buffers.
                unsafe {
                    pass.device().cmd_bind_index_buffer(
                        pass.cmd(),
                        pass.buffer(indices)?.handle,
                        0,
                        vk::IndexType::UINT32,
                    );
                    pass.device().cmd_draw_indexed_indirect_count(pass.cmd(), draws, 0, count, 0, RINGS, DRAW_BYTES);
                }
                Ok(())
            });
    }

    fn shade<'a>(&'a self, frame: &mut Frame<'a>, shared: Shared) {
        let Shared { size, view, depth, normals, surfaces, sunlight, picture, .. } = shared;
        let gbuffer = [
            Uniform(view),
            Nearest(depth),
            Nearest(normals),
            Nearest(surfaces),
            Nearest(sunlight),
            StorageImage(picture),
        ];
        let textures = match self.materials.table {
            Some(_) => {
                self.materials.assign_slots(frame);
                Vec::new()
            }
            None => self.materials.bring_in(frame).into(),
        };
        let bindings: Vec<_> = gbuffer.into_iter().chain(textures.iter().copied().map(Sampled)).collect();
        let shade = frame.compute("shade").uniform(view).slots(0..SLOTS, Access::SAMPLED).write(picture);
        let shade = [depth, normals, surfaces, sunlight]
            .into_iter()
            .chain(textures)
            .fold(shade, |shade, image| shade.sample(image));
        shade.pipeline("shade").run_anywhere(move |pass, pipelines| {
            let bound = pipelines.bind(pass, "shade", &bindings)?.push(&self.materials.slots);
            if let Some(table) = &self.materials.table {
                let compute = vk::PipelineBindPoint::COMPUTE;
                // SAFETY: the program has the table's layout as its set 1.
                unsafe {
                    pass.device().cmd_bind_descriptor_sets(pass.cmd(), compute, bound.layout, 1, &[table.set], &[])
                };
            }
            bound.dispatch_over(size)
        });
    }
}

/// The rings' pass has the same attachments, and so shares this one's rendering scope.
fn draw_ground(frame: &mut Frame<'_>, Shared { view, depth, normals, surfaces, .. }: Shared) {
    frame
        .raster("ground")
        .uniform(view)
        .color(normals.clear(0.0))
        .color(surfaces.clear(0.0))
        .depth(depth.clear(1.0))
        .pipeline("ground")
        .run_anywhere(move |pass, pipelines| pipelines.bind(pass, "ground", &[Uniform(view)])?.draw(3, 1));
}

fn draw_meshlets<'a>(frame: &mut Frame<'a>, shared: Shared, vertices: Buffer, api: &'a ext::mesh_shader::Device) {
    let Shared { view, instances, draws, count, depth, normals, surfaces, .. } = shared;
    let both = Stages::TASK_SHADER_EXT | Stages::MESH_SHADER_EXT;
    frame
        .raster("meshlets")
        .uses(view, Access::UNIFORM.at(both))
        .uses(vertices, Access::STORAGE_READ.at(both))
        .uses(instances, Access::STORAGE_READ.at(both))
        .uses(draws, Access::STORAGE_READ.at(Stages::TASK_SHADER_EXT))
        .indirect(draws)
        .indirect(count)
        .color(normals)
        .color(surfaces)
        .depth(depth)
        .pipeline("meshlets")
        .run_anywhere(move |pass, pipelines| {
            pipelines.bind(
                pass,
                "meshlets",
                &[Uniform(view), Storage(vertices), Storage(instances), Storage(draws)],
            )?;
            let (draws, count) = (pass.buffer(draws)?.handle, pass.buffer(count)?.handle);
            // SAFETY: a pipeline is bound, and the pass declared both buffers.
            unsafe {
                api.cmd_draw_mesh_tasks_indirect_count(pass.cmd(), draws, TASKS_OFFSET, count, 0, RINGS, DRAW_BYTES)
            };
            Ok(())
        });
}

fn trace_shadows<'a>(frame: &mut Frame<'a>, shared: Shared, (structures, tracer): &'a (Structures, Tracer)) {
    let Shared { size, view, instances, depth, normals, sunlight, .. } = shared;
    let (field, handle) = structures.build_field(frame, instances);
    let table = borrow(frame, "shader table", tracer.table);
    frame
        .ray_tracing("trace shadows")
        .uniform(view)
        .sample(depth)
        .sample(normals)
        .uses(field, Access::STRUCTURE_READ)
        .uses(table, Access::SHADER_TABLE)
        .write(sunlight)
        .run_anywhere(move |pass, pipelines| {
            let bindings = [Uniform(view), Nearest(depth), Nearest(normals), StorageImage(sunlight), Structure(handle)];
            tracer.trace(pass, pipelines, &bindings, table, size)
        });
}

fn march_shadows(frame: &mut Frame<'_>, Shared { size, view, depth, normals, sunlight, .. }: Shared) {
    frame
        .compute("march shadows")
        .uniform(view)
        .sample(depth)
        .sample(normals)
        .write(sunlight)
        .pipeline("march shadows")
        .run_anywhere(move |pass, pipelines| {
            let bindings = [Uniform(view), Nearest(depth), Nearest(normals), StorageImage(sunlight)];
            pipelines.bind(pass, "march shadows", &bindings)?.dispatch_over(size)
        });
}
