//! A field of rings that the GPU culls, draws and shadows by itself, with bindless textures, mesh
//! shaders and ray tracing where the device has them. In a window, M and R toggle the last two.

mod bindless;
mod counts;
mod field;
mod geometry;
mod materials;
mod passes;
mod programs;
mod structures;
mod tracer;

use std::thread::{self, JoinHandle};

use anyhow::{Result, anyhow};
use clap::{Args, value_parser};
use framewright_samples::{Harness, Sample, TextureTable, pressed_key, run};
use framewright_vulkan::{CompiledPlan, Job};
use rayon::prelude::*;
use winit::event::WindowEvent;
use winit::window::Window;

use crate::counts::{Counts, Pending};
use crate::field::{RINGS, View};
use crate::geometry::Geometry;
use crate::materials::Materials;
use crate::passes::{Scene, Toggles};
use crate::programs::Programs;
use crate::structures::Structures;
use crate::tracer::Tracer;

#[derive(Args)]
struct Flags {
    /// Draw with vertex shaders, as on a device without mesh shaders
    #[arg(long)]
    no_mesh_shaders: bool,
    /// March shadows through the depth buffer, as on a device without ray tracing
    #[arg(long)]
    no_ray_tracing: bool,
    /// Bind each texture, as on a device without descriptor indexing
    #[arg(long)]
    no_bindless: bool,
    /// Toggle mesh shaders and ray tracing in this frame, as the keys M and R do
    #[arg(long, value_name = "FRAME")]
    toggle_at: Option<u64>,
    /// Replace a texture once in this many frames
    #[arg(long, value_name = "N", default_value_t = 60)]
    #[arg(value_parser = value_parser!(u64).range(1..))]
    repaint_every: u64,
    /// Print each frame's count of visible rings beside one from the CPU
    #[arg(long)]
    count_on_cpu: bool,
}

fn main() -> Result<()> {
    run("gpu_driven", GpuDriven::new)
}

struct GpuDriven {
    flags: Flags,
    scene: Scene,
    counts: Counts,
    /// Frames keep to the toggles that are shown until there is a plan for those that are wanted.
    shown: Toggles,
    wanted: Toggles,
    compiling: Option<(Toggles, JoinHandle<framewright_vulkan::Result<CompiledPlan>>)>,
}

impl GpuDriven {
    fn new(harness: &mut Harness, flags: Flags) -> Result<Self> {
        let (context, capabilities) = (&harness.context, harness.context.capabilities());
        let shown = Toggles {
            mesh_shaders: capabilities.mesh_shader && !flags.no_mesh_shaders,
            ray_tracing: capabilities.ray_tracing_pipeline && !flags.no_ray_tracing,
        };
        let bindless = TextureTable::is_supported(context) && !flags.no_bindless;
        let [mesh, rays, slots] = [shown.mesh_shaders, shown.ray_tracing, bindless]
            .map(|on| if on { "on" } else { "off" });
        println!("features     mesh shaders {mesh}, ray tracing {rays}, bindless {slots}");

        let table = bindless.then(|| bindless::Table::new(context.device())).transpose()?;
        let programs = Programs::load(&harness.pipelines, table.as_ref(), shown)?;
        let materials = Materials::new(harness, programs.paint.clone(), table)?;
        let geometry = Geometry::new(&mut harness.context, shown.ray_tracing)?;
        let rays = match shown.ray_tracing {
            true => Some((
                Structures::new(&mut harness.context, &geometry)?,
                Tracer::new(&mut harness.context)?,
            )),
            false => None,
        };
        let scene = Scene { programs, geometry, materials, rays };
        Ok(Self { flags, scene, counts: Counts::default(), shown, wanted: shown, compiling: None })
    }

    /// Has another thread compile the frame with the wanted toggles, and changes over when it is
    /// done.
    fn follow_toggles(&mut self, harness: &mut Harness) -> Result<()> {
        // Headless, the change comes in the very next frame, so that pictures repeat.
        let headless = harness.window().is_none();
        if let Some((toggles, thread)) =
            self.compiling.take_if(|(_, thread)| headless || thread.is_finished())
        {
            let plan = thread.join().map_err(|_| anyhow!("the compiling thread panicked"))??;
            harness.context.runtime.adopt_plan(plan)?;
            self.shown = toggles;
            println!(
                "plan         compiled on another thread, and adopted in frame {}",
                harness.frame_number()
            );
        }
        if self.wanted != self.shown && self.compiling.is_none() {
            let (mut frame, screen) = harness.frame();
            self.scene.declare(
                &mut frame,
                screen,
                &View::at(harness.seconds(), screen.size),
                self.wanted,
            );
            match harness.context.runtime.request_plan(&mut frame)? {
                Some(request) => {
                    self.compiling = Some((self.wanted, thread::spawn(|| request.compile())))
                }
                None => self.shown = self.wanted,
            }
        }
        Ok(())
    }
}

impl Sample for GpuDriven {
    fn draw(&mut self, harness: &mut Harness) -> Result<()> {
        let number = harness.frame_number();
        if (number + 1).is_multiple_of(self.flags.repaint_every) {
            self.scene.materials.repaint(harness)?;
        }
        self.scene.materials.follow_notices(harness)?;
        if self.flags.toggle_at == Some(number) {
            self.wanted = Toggles {
                mesh_shaders: !self.wanted.mesh_shaders,
                ray_tracing: !self.wanted.ray_tracing,
            };
        }
        self.follow_toggles(harness)?;

        let (mut frame, screen) = harness.frame();
        let view = View::at(harness.seconds(), screen.size);
        let visible = self.scene.declare(&mut frame, screen, &view, self.shown);
        harness.submit_with(&mut frame, |prepared| {
            let on_rayon = |jobs: &mut [Job<'_>]| jobs.par_iter_mut().for_each(Job::run);
            prepared.in_parallel(rayon::current_num_threads(), &on_rayon).submit(&mut ())
        })?;

        let runtime = &mut harness.context.runtime;
        let (readback, cpu_count) = (
            runtime.take_buffer(&frame, visible)?,
            self.flags.count_on_cpu.then(|| view.count_rings()),
        );
        self.counts.pending.push_back(Pending { frame: number, readback, cpu_count });
        let before = self.counts.latest;
        self.counts.poll(runtime)?;
        if let Some(window) = harness.window().filter(|_| self.counts.latest != before) {
            window.set_title(&format!(
                "Framewright: gpu_driven, {} of {RINGS} rings",
                self.counts.latest
            ));
        }
        Ok(())
    }

    fn window_event(&mut self, _: &Window, event: &WindowEvent) {
        match pressed_key(event) {
            Some("m" | "M") => self.wanted.mesh_shaders ^= true,
            Some("r" | "R") => self.wanted.ray_tracing ^= true,
            _ => {}
        }
    }

    fn destroy(&mut self, harness: &mut Harness) -> Result<()> {
        // A request must not outlive the device.
        drop(self.compiling.take().map(|(_, thread)| thread.join()));
        let (Scene { materials, rays, .. }, device) = (&self.scene, harness.context.device());
        // SAFETY: the device is idle, and the sample is dropped next.
        unsafe {
            materials.table.iter().for_each(|table| table.textures.destroy(device));
            if let Some((structures, tracer)) = rays {
                structures.destroy();
                tracer.destroy(device);
            }
        }
        self.counts.poll(&mut harness.context.runtime)?;
        let recycled = materials.table.as_ref().map_or(0, |table| table.recycled);
        println!("visible      {} of {RINGS} rings", self.counts.latest);
        println!("textures     {} painted, {recycled} slots recycled", materials.painted);
        Ok(())
    }
}
