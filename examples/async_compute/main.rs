//! Sparks are simulated on the compute queue while the graphics queue draws and lights a court, from
//! data that the transfer queue brings in. The same frame runs on a device with one queue.

mod court;

use anyhow::Result;
use court::*;
use framewright_samples::Binding::{InputAttachment, Nearest, Storage, Uniform};
use framewright_samples::{Blend, Harness, NoFlags, Pipelines, Program, Sample, Slot, run, shader};
use framewright_vulkan::ash::vk::{self, Format};
use framewright_vulkan::{
    Buffer, BufferDesc, Image, ImageDesc, Pass, PersistentBuffer, PipelineRequest, Queue, ResolveMode,
};

const SAMPLES: u32 = 4;
const HDR: Format = Format::R16G16B16A16_SFLOAT;
const LONGEST_STEP: f32 = 0.05;

fn main() -> Result<()> {
    run("async_compute", |harness, NoFlags {}| {
        define_programs(&mut harness.pipelines)?;
        let sparks = BufferDesc::new(u64::from(SPARKS) * SPARK_BYTES).usage(vk::BufferUsageFlags::STORAGE_BUFFER);
        Ok(AsyncCompute { sparks: harness.context.runtime.create_buffer(sparks), last_seconds: 0.0 })
    })
}

struct AsyncCompute {
    /// It passes from the compute queue to the graphics queue in each frame, and back for the next.
    sparks: PersistentBuffer,
    last_seconds: f32,
}

impl Sample for AsyncCompute {
    fn draw(&mut self, harness: &mut Harness) -> Result<()> {
        let (seconds, frame_number) = (harness.seconds(), harness.frame_number() as u32);
        let time_step = (seconds - std::mem::replace(&mut self.last_seconds, seconds)).min(LONGEST_STEP);
        let (mut frame, screen) = harness.frame();

        let staged = frame.upload("staged court", bytemuck::bytes_of(&Court::at(seconds, time_step, screen.size)));
        let court = frame.buffer("court", BufferDesc::new(size_of::<Court>() as u64));
        let sparks = frame.persistent_buffer("sparks", self.sparks);
        let multisampled = |format| ImageDesc::new_2d(format, screen.size).samples(SAMPLES);
        let albedo = frame.image("albedo", multisampled(Format::R8G8B8A8_UNORM));
        let normals = frame.image("normals", multisampled(Format::A2B10G10R10_UNORM_PACK32));
        let depth = frame.image("depth", multisampled(Format::D32_SFLOAT));
        let lit = frame.image("lit", multisampled(HDR));
        let resolved = frame.image("resolved", ImageDesc::new_2d(HDR, screen.size));

        frame.transfer("upload").on(Queue::Transfer).copy_buffer(staged, court);

        frame
            .compute("simulate")
            .on(Queue::Compute)
            .uniform(court)
            .read_write(sparks.maybe_undefined())
            .pipeline("simulate")
            .run(move |pass, pipelines| {
                let constants = [frame_number, pass.is_defined(sparks)?.into()];
                let bound = pipelines.bind(pass, "simulate", &[Uniform(court), Storage(sparks)])?;
                bound.push(&constants).dispatch([SPARKS / SPARKS_A_GROUP, 1, 1])
            });

        // These two share a rendering scope where the device has local read. Albedo and normals then never leave it.
        frame
            .raster("gbuffer")
            .adaptable()
            .uniform(court)
            .color(albedo.clear(0.0))
            .color(normals.clear(0.0))
            .depth(depth.clear(1.0))
            .pipeline("pillars")
            .run(move |pass, pipelines| {
                pipelines.bind(pass, "pillars", &[Uniform(court)])?.draw(CYLINDER_VERTICES, CYLINDERS)
            });
        frame
            .raster("lighting")
            .adaptable()
            .uniform(court)
            .read_pixel(albedo)
            .read_pixel(normals)
            .read_pixel(depth)
            .color(lit.discard())
            .run(move |pass, pipelines| light(pass, pipelines, court, [albedo, normals, depth]));

        // Only this pass waits for the compute queue. Merged with the two above, it would hold them up too.
        frame
            .raster("sparks")
            .never_merge()
            .uniform(court)
            .read(sparks)
            .depth_test(depth)
            .color(lit)
            .resolve(lit, resolved, ResolveMode::Usual)
            .pipeline("sparks")
            .run(move |pass, pipelines| {
                pipelines.bind(pass, "sparks", &[Uniform(court), Storage(sparks)])?.draw(3 * SPARKS, 1)
            });

        frame
            .raster("tonemap")
            .sample(resolved)
            .color(screen.image.discard())
            .pipeline("tonemap")
            .run(move |pass, pipelines| pipelines.bind(pass, "tonemap", &[Nearest(resolved)])?.draw_fullscreen());

        harness.submit(&mut frame)?;
        Ok(())
    }
}

/// The plan decides how the G-buffer is read, and so which of two programs is built.
fn light(pass: &Pass<'_>, pipelines: &mut Pipelines, court: Buffer, gbuffer: [Image; 3]) -> Result<()> {
    let (name, [albedo, normals, depth]) = match pass.is_input_attachment(gbuffer[0])? {
        true => ("local lighting", gbuffer.map(InputAttachment)),
        false => ("sampled lighting", gbuffer.map(Nearest)),
    };
    pipelines.build([PipelineRequest { name: name.into(), rendering: Some(pass.rendering()?.clone()) }])?;
    pipelines.bind(pass, name, &[Uniform(court), albedo, normals, depth])?.draw_fullscreen()
}

fn define_programs(pipelines: &mut Pipelines) -> Result<()> {
    let (court_and_sparks, depth_test) = ([Slot::Uniform, Slot::Storage], Some(vk::CompareOp::LESS));
    let lighting = |fragment, read| Program::fullscreen(fragment, &[Slot::Uniform, read, read, read]);
    let pillars = [shader!("async_compute/pillars.vert"), shader!("async_compute/pillars.frag")];
    let sparks = [shader!("async_compute/sparks.vert"), shader!("async_compute/sparks.frag")];
    let programs = [
        ("simulate", Program::new(&[shader!("async_compute/simulate.comp")], &court_and_sparks)),
        ("pillars", Program { depth_test, depth_write: true, ..Program::new(&pillars, &[Slot::Uniform]) }),
        ("local lighting", lighting(shader!("async_compute/lighting_local.frag"), Slot::InputAttachment)),
        ("sampled lighting", lighting(shader!("async_compute/lighting_sampled.frag"), Slot::Sampled)),
        ("sparks", Program { depth_test, blend: Blend::Add, ..Program::new(&sparks, &court_and_sparks) }),
        ("tonemap", Program::fullscreen(shader!("async_compute/tonemap.frag"), &[Slot::Sampled])),
    ];
    programs.into_iter().try_for_each(|(name, program)| pipelines.define(name, program))
}
