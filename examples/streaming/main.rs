//! A flight over an endless field of columns. Each has a bindless texture of its own and a mesh in
//! a pool. In every frame eight are released behind the camera, and eight are streamed in ahead.

mod column;
mod field;

use anyhow::{Result, ensure};
use clap::{Args, value_parser};
use framewright_pipelines::*;
use framewright_samples::{Harness, Sample, TextureTable, run, shader};
use framewright_vulkan::ash::vk;
use framewright_vulkan::{Extent, ImageDesc};
use glam::{Mat4, Vec3, vec3};

use crate::column::{ACROSS, MOST_VERTICES};
use crate::field::{COLUMNS_A_FRAME, Field};

const TABLE_SET: u32 = 1;
/// As in the fragment shader.
const HAZE: [f32; 4] = [0.55, 0.66, 0.8, 1.0];

#[derive(Args)]
struct Flags {
    /// Keep this many rows of 64 columns resident
    #[arg(long, value_name = "N", default_value_t = 64)]
    #[arg(value_parser = value_parser!(u64).range(4..=1024))]
    rows: u64,
    /// The size of the staging ring
    #[arg(long, value_name = "BYTES", default_value_t = 4 << 20)]
    ring: u64,
    /// Paint on a texture that is being drawn, once in this many frames
    #[arg(long, value_name = "N", default_value_t = 10)]
    #[arg(value_parser = value_parser!(u64).range(1..))]
    paint_every: u64,
}

fn main() -> Result<()> {
    run("streaming", Streaming::new)
}

struct Streaming {
    flags: Flags,
    field: Field,
    program: Program,
}

#[derive(Clone, Copy, bytemuck::NoUninit)]
#[repr(C)]
struct Camera {
    world_to_clip: Mat4,
    eye: Vec3,
    /// The distance at which the haze hides all, so that columns come in unseen.
    sight: f32,
}

impl Streaming {
    fn new(harness: &mut Harness, flags: Flags) -> Result<Self> {
        let context = &mut harness.context;
        ensure!(
            TextureTable::is_supported(context) && context.desc().features.buffer_device_address,
            "this sample needs descriptor indexing and buffer addresses"
        );
        context.runtime.settings.staging_bytes = flags.ring;
        let field = Field::load(context, flags.rows * ACROSS)?;
        let desc = ProgramDesc::default()
            .depth(vk::CompareOp::LESS)
            .engine_set(TABLE_SET, field.table.layout);
        let shaders = [shader!("streaming/column.vert"), shader!("streaming/column.frag")];
        // SAFETY: the shaders reach only the meshes and textures of the instances, which are ready.
        let program = unsafe { harness.pipelines.load_with("columns", &shaders, &desc) }?;
        Ok(Self { flags, field, program })
    }

    /// Positions count from the field's first row, so that they stay small.
    fn camera(&self, size: Extent) -> Camera {
        let eye = vec3(0.0, 5.5, (self.field.first() % ACROSS) as f32 / ACROSS as f32);
        let view = Mat4::look_to_rh(eye, vec3(0.0, -0.42, 1.0), Vec3::Y);
        let lens = Mat4::perspective_rh(0.9, size.width as f32 / size.height as f32, 0.5, 2000.0);
        let world_to_clip = Mat4::from_scale(vec3(1.0, -1.0, 1.0)) * lens * view;
        Camera { world_to_clip, eye, sight: self.flags.rows as f32 - 2.0 }
    }
}

impl Sample for Streaming {
    fn draw(&mut self, harness: &mut Harness) -> Result<()> {
        let (number, is_headless) = (harness.frame_number(), harness.window().is_none());
        let context = &mut harness.context;
        for _ in 0..COLUMNS_A_FRAME {
            self.field.advance(context)?;
        }
        if number.is_multiple_of(self.flags.paint_every) {
            self.field.paint(&mut context.runtime)?;
        }
        context.runtime.flush_streams(&mut context.allocator)?;
        if is_headless {
            // So that pictures repeat.
            self.field.wait_for_all(context)?;
        }

        // The frame declares no texture and no mesh, so it has one plan however those change.
        let (mut frame, screen) = harness.frame();
        let depth = frame.image("depth", ImageDesc::new_2d(vk::Format::D32_SFLOAT, screen.size));
        let instances = frame.blank_upload("instances", self.field.instance_bytes());
        let ready = self.field.count_ready(&harness.context.runtime)?;
        frame
            .draw(&self.program)
            .color(screen.image.clear(HAZE))
            .depth(depth.clear(1.0))
            .set(TABLE_SET, self.field.table.external)
            .bind("instances", instances)
            .constants(&self.camera(screen.size))
            .draw(0..MOST_VERTICES, 0..ready as u32);
        harness.submit_with(&mut frame, |prepared| {
            self.field.write_instances(&mut prepared.fill(instances)?);
            prepared.submit(&mut ())
        })?;
        Ok(())
    }

    fn destroy(&mut self, harness: &mut Harness) -> Result<()> {
        let counters = harness.context.runtime.counters();
        let (gone, resident) = (self.field.first(), self.flags.rows * ACROSS);
        println!(
            "columns      {resident} resident, {gone} replaced, {} updated in place",
            counters.ordered_updates
        );
        // SAFETY: the device is idle, and no frame follows.
        unsafe { self.field.table.destroy(harness.context.device()) };
        Ok(())
    }
}
