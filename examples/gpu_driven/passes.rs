//! The frame. Every pass can be recorded on any thread.

use framewright_pipelines::{DiscardBuffer, Indirect, Sampler, ShaderPasses};
use framewright_samples::{Frame, Screen};
use framewright_vulkan::ash::vk::{self, Format};
use framewright_vulkan::{Access, Buffer, BufferDesc, Image, ImageDesc};

use crate::bindless::{SET, SLOTS};
use crate::field::*;
use crate::geometry::{Geometry, borrow};
use crate::materials::Materials;
use crate::programs::Programs;
use crate::structures::Structures;
use crate::tracer::{Inputs, Tracer};

const HALVES: Format = Format::R16G16B16A16_SFLOAT;

/// Which of the device's optional features a frame uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Toggles {
    pub mesh_shaders: bool,
    pub ray_tracing: bool,
}

/// All that lasts across frames.
pub struct Scene {
    pub programs: Programs,
    pub geometry: Geometry,
    pub materials: Materials,
    pub rays: Option<(Structures, Tracer)>,
}

/// What the passes hand to one another.
#[derive(Clone, Copy)]
struct Shared {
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
    pub fn declare<'a>(
        &'a self,
        frame: &mut Frame<'a>,
        screen: Screen,
        view: &View,
        toggles: Toggles,
    ) -> Buffer {
        let size = screen.size;
        let shared = Shared {
            view: frame.upload("view", bytemuck::bytes_of(view)),
            instances: frame
                .buffer("instances", BufferDesc::new(u64::from(RINGS) * INSTANCE_BYTES)),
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
        self.draw_field(frame, shared, toggles);
        match self.rays.as_ref().filter(|_| toggles.ray_tracing) {
            Some(rays) => trace_shadows(frame, shared, rays),
            None => self.march_shadows(frame, shared),
        }
        self.shade(frame, shared);
        frame
            .draw(&self.programs.show)
            .bind("picture", picture)
            .color(screen.image.discard())
            .draw(0..3, 0..1);
        visible
    }

    fn animate_and_cull(&self, frame: &mut Frame<'_>, shared: Shared) {
        let Shared { view, instances, draws, count, .. } = shared;
        let spheres = borrow(frame, "spheres", self.geometry.spheres);
        let ring_address = self.rays.as_ref().map_or(0, |rays| rays.0.ring_address);
        frame.transfer("reset count").fill_buffer(count, 0);
        frame
            .dispatch(&self.programs.animate)
            .bind("view", view)
            .bind("spheres", spheres)
            .bind("instances", instances.discard())
            .constants(&ring_address)
            .over(RINGS);
        frame
            .dispatch(&self.programs.cull)
            .bind("view", view)
            .bind("spheres", spheres)
            // It fills the list only as far as the count.
            .bind("draws", draws.maybe_undefined())
            .bind("count", count)
            .over(RINGS);
    }

    /// The ground and the rings have the same attachments, and so share a rendering scope.
    fn draw_field(&self, frame: &mut Frame<'_>, shared: Shared, toggles: Toggles) {
        let Shared { view, instances, draws, count, depth, normals, surfaces, .. } = shared;
        frame
            .draw(&self.programs.ground)
            .bind("view", view)
            .color(normals.clear(0.0))
            .color(surfaces.clear(0.0))
            .depth(depth.clear(1.0))
            .draw(0..3, 0..1);

        let vertices = borrow(frame, "vertices", self.geometry.vertices);
        let meshlets = self.programs.meshlets.as_ref().filter(|_| toggles.mesh_shaders);
        let indices = meshlets.is_none().then(|| borrow(frame, "indices", self.geometry.indices));
        let visible = |commands| Indirect::new(commands, RINGS).stride(DRAW_BYTES).count(count);
        let mut rings = frame.draw(meshlets.unwrap_or(&self.programs.rings));
        rings.color(normals).color(surfaces).depth(depth);
        rings.bind("view", view).bind("vertices", vertices).bind("instances", instances);
        if let Some(indices) = indices {
            rings.indices(indices, vk::IndexType::UINT32).draw_indexed_indirect(visible(draws));
        } else {
            rings.bind("draws", draws).draw_meshes_indirect(visible(draws.range(TASKS_OFFSET..)));
        }
    }

    fn march_shadows(&self, frame: &mut Frame<'_>, shared: Shared) {
        frame
            .dispatch(&self.programs.march_shadows)
            .bind("view", shared.view)
            .bind("depth", shared.depth)
            .bind("normals", shared.normals)
            .bind("sunlight", shared.sunlight.discard())
            .over(shared.sunlight);
    }

    fn shade(&self, frame: &mut Frame<'_>, shared: Shared) {
        let materials = &self.materials;
        let mut shade;
        if let Some(table) = &materials.table {
            materials.assign_slots(frame);
            shade = frame.dispatch(&self.programs.shade);
            shade.declare(|pass| pass.slots(0..SLOTS, Access::SAMPLED));
            shade.set(SET, table.textures.external).constants(&materials.slots);
        } else {
            let textures = materials.bring_in(frame);
            shade = frame.dispatch(&self.programs.shade);
            shade.bind_array("materials", textures.map(|texture| (texture, Sampler::LINEAR)));
        }
        shade
            .bind("view", shared.view)
            .bind("depth", shared.depth)
            .bind("normals", shared.normals)
            .bind("surfaces", shared.surfaces)
            .bind("sunlight", shared.sunlight)
            .bind("picture", shared.picture.discard())
            .over(shared.picture);
    }
}

fn trace_shadows<'a>(
    frame: &mut Frame<'a>,
    shared: Shared,
    (structures, tracer): &'a (Structures, Tracer),
) {
    let Shared { view, instances, depth, normals, sunlight, .. } = shared;
    let (field, rings) = structures.build_field(frame, instances);
    let table = borrow(frame, "shader table", tracer.table);
    let inputs = Inputs { view, depth, normals, sunlight, rings, table };
    frame
        .ray_tracing("trace shadows")
        .uniform(view)
        .sample(depth)
        .sample(normals)
        .uses(field, Access::STRUCTURE_READ)
        .uses(table, Access::SHADER_TABLE)
        .write(sunlight)
        .run_anywhere(move |pass, _| tracer.trace(pass, inputs));
}
