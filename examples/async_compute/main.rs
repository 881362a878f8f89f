//! Sparks are simulated on the compute queue while the graphics queue draws and lights a court,
//! from data that the transfer queue brings in. The same frame runs on a device with one queue.

mod court;

use anyhow::Result;
use court::*;
use framewright_pipelines::{Blend, Pipelines, Program, ProgramDesc, ShaderPasses};
use framewright_samples::{Harness, NoFlags, Sample, run, shader};
use framewright_vulkan::ash::vk::{self, Format};
use framewright_vulkan::{BufferDesc, ImageDesc, PersistentBuffer, Queue, ResolveMode};

const SAMPLES: u32 = 4;
const HDR: Format = Format::R16G16B16A16_SFLOAT;
const LONGEST_STEP: f32 = 0.05;

fn main() -> Result<()> {
    run("async_compute", |harness, NoFlags {}| {
        let programs = Programs::load(&harness.pipelines)?;
        let sparks = BufferDesc::new(u64::from(SPARKS) * SPARK_BYTES)
            .usage(vk::BufferUsageFlags::STORAGE_BUFFER);
        Ok(AsyncCompute {
            programs,
            sparks: harness.context.runtime.create_buffer(sparks),
            last_seconds: 0.0,
        })
    })
}

struct AsyncCompute {
    programs: Programs,
    /// It passes from the compute queue to the graphics queue in each frame, and back for the next.
    sparks: PersistentBuffer,
    last_seconds: f32,
}

impl Sample for AsyncCompute {
    fn draw(&mut self, harness: &mut Harness) -> Result<()> {
        let (seconds, frame_number) = (harness.seconds(), harness.frame_number() as u32);
        let time_step =
            (seconds - std::mem::replace(&mut self.last_seconds, seconds)).min(LONGEST_STEP);
        let (mut frame, screen) = harness.frame();

        let staged = frame.upload(
            "staged court",
            bytemuck::bytes_of(&Court::at(seconds, time_step, screen.size)),
        );
        let court = frame.buffer("court", BufferDesc::new(size_of::<Court>() as u64));
        let sparks = frame.persistent_buffer("sparks", self.sparks);
        let multisampled = |format| ImageDesc::new_2d(format, screen.size).samples(SAMPLES);
        let albedo = frame.image("albedo", multisampled(Format::R8G8B8A8_UNORM));
        let normals = frame.image("normals", multisampled(Format::A2B10G10R10_UNORM_PACK32));
        let depth = frame.image("depth", multisampled(Format::D32_SFLOAT));
        let lit = frame.image("lit", multisampled(HDR));
        let resolved = frame.image("resolved", ImageDesc::new_2d(HDR, screen.size));

        frame.transfer("upload").on(Queue::Transfer).copy_buffer(staged, court);

        let programs = &self.programs;
        frame
            .dispatch(&programs.simulate)
            .on(Queue::Compute)
            .bind("court", court)
            .bind("sparks", sparks.maybe_undefined())
            .constants(&[frame_number, 0])
            .defined("has_state", sparks)
            .over(SPARKS);

        // These two share a rendering scope where the device has local read. Albedo and normals
        // then never leave it. Elsewhere the same shader samples them.
        frame
            .draw(&programs.gbuffer)
            .adaptable()
            .bind("court", court)
            .color(albedo.clear(0.0))
            .color(normals.clear(0.0))
            .depth(depth.clear(1.0))
            .draw(0..CYLINDER_VERTICES, 0..CYLINDERS);
        frame
            .draw(&programs.lighting)
            .bind("court", court)
            .bind("albedo", albedo)
            .bind("normals", normals)
            .bind("depth", depth)
            .color(lit.discard())
            .draw(0..3, 0..1);

        // Only this pass waits for the compute queue. Merged with the two above, it would hold them
        // up too.
        frame
            .draw(&programs.sparks)
            .declare(|pass| pass.never_merge())
            .bind("court", court)
            .bind("sparks", sparks)
            .depth_test(depth)
            .color(lit)
            .resolve(lit, resolved, ResolveMode::Usual)
            .draw(0..3 * SPARKS, 0..1);

        frame
            .draw(&programs.tonemap)
            .bind("hdr", resolved)
            .color(screen.image.discard())
            .draw(0..3, 0..1);

        harness.submit(&mut frame)?;
        Ok(())
    }
}

struct Programs {
    simulate: Program,
    gbuffer: Program,
    lighting: Program,
    sparks: Program,
    tonemap: Program,
}

impl Programs {
    fn load(pipelines: &Pipelines) -> Result<Self> {
        // SAFETY: the shaders need only sample-rate shading, and stay within the court and the
        // sparks.
        let load =
            |name, shaders: &[&[u8]], desc| unsafe { pipelines.load_with(name, shaders, &desc) };
        let plain = ProgramDesc::default;
        let cover = |name, shader| load(name, &[shader!("fullscreen.vert"), shader], plain());
        let pillars =
            [shader!("async_compute/pillars.vert"), shader!("async_compute/pillars.frag")];
        let sparks = [shader!("async_compute/sparks.vert"), shader!("async_compute/sparks.frag")];
        let glowing = plain().depth_test(vk::CompareOp::LESS).blend(Blend::Add);
        Ok(Self {
            simulate: load("simulate", &[shader!("async_compute/simulate.comp")], plain())?,
            gbuffer: load("gbuffer", &pillars, plain().depth(vk::CompareOp::LESS))?,
            lighting: cover("lighting", shader!("async_compute/lighting.frag"))?,
            sparks: load("sparks", &sparks, glowing)?,
            tonemap: cover("tonemap", shader!("async_compute/tonemap.frag"))?,
        })
    }
}
