//! Recording one raster pass of many draws on one thread and on four. Each draw binds vertices and
//! indices, and pushes constants.

use anyhow::Result;
use ash::vk;
use framewright_pipelines::{Enabled, Pipelines, Program, ProgramDesc, VertexBuffer};
use framewright_vulkan::{Buffer, Error, Extent, Frame, ImageDesc, Options, Pass};
use rayon_core::ThreadPool;

use super::parallel::{helpers, submit};
use crate::Bench;
use crate::gpu::{Engine, unlabelled};
use crate::measure::{Contender, in_turns, ratio};
use crate::table::{Table, factor, figure};

pub const SHADERS: [&[u8]; 2] = [
    include_bytes!(concat!(env!("OUT_DIR"), "/vertex.spv")),
    include_bytes!(concat!(env!("OUT_DIR"), "/fragment.spv")),
];
/// Draws take turns with this many triangles, so that a driver can't skip the bindings.
const MESHES: usize = 16;
const VERTEX_BYTES: usize = 3 * 8;
const INDEX_BYTES: usize = 3 * 4;

struct Scene<'s> {
    program: Program,
    engine: Engine<'s>,
    draws: usize,
    pool: Option<&'s ThreadPool>,
}

impl<'s> Scene<'s> {
    fn new(bench: &'s Bench, draws: usize, pool: Option<&'s ThreadPool>) -> Result<Self> {
        let mut engine = Engine::new(&bench.gpu, unlabelled(Options::default()))?;
        let corners = VertexBuffer::per_vertex(8).attribute(0, vk::Format::R32G32_SFLOAT, 0);
        let desc = ProgramDesc::default().vertex_buffer(corners);
        // SAFETY: the runtime is of this device, and the shaders read only vertices and constants.
        let program = unsafe {
            Pipelines::with_device(&mut engine.runtime, &bench.gpu.desc, Enabled::default())?
                .load_with("draw", &SHADERS, &desc)?
        };
        Ok(Self { program, engine, draws, pool })
    }
}

fn record(pass: &Pass<'_>, program: &Program, meshes: Buffer, draws: usize) -> Result<(), Error> {
    let (device, cmd, meshes) = (pass.device(), pass.cmd(), pass.buffer(meshes)?);
    // SAFETY: it is a raster pass.
    let bound = unsafe { program.bind_in(pass) }?;
    for draw in pass.share().of(draws) {
        let vertices = meshes.offset + (draw % MESHES * (VERTEX_BYTES + INDEX_BYTES)) as u64;
        let indices = vertices + VERTEX_BYTES as u64;
        let place = [draw as f32 / draws as f32, 0.0, 1.0, 1.0].map(f32::to_ne_bytes);
        // SAFETY: the pass has declared the buffer, and all its indices are zero.
        unsafe {
            device.cmd_bind_vertex_buffers(cmd, 0, &[meshes.handle], &[vertices]);
            device.cmd_bind_index_buffer(cmd, meshes.handle, indices, vk::IndexType::UINT32);
            device.cmd_push_constants(
                cmd,
                bound.layout,
                bound.constant_stages,
                0,
                place.as_flattened(),
            );
            device.cmd_draw_indexed(cmd, 3, 1, 0, 0, 0);
        }
    }
    Ok(())
}

impl Contender for Scene<'_> {
    fn submit(&mut self) -> Result<()> {
        let (program, draws) = (&self.program, self.draws);
        let mut frame: Frame = self.engine.runtime.frame();
        let target = ImageDesc::new_2d(vk::Format::R8G8B8A8_UNORM, Extent::new(64, 64));
        let target = frame.image("target", target);
        // The triangles have no area, since only the CPU is timed.
        let meshes = frame.upload("meshes", &[0; MESHES * (VERTEX_BYTES + INDEX_BYTES)]);
        let pass = frame.raster("heavy").vertices(meshes).indices(meshes).color(target.clear(0.0));
        pass.side_effects().run_split(move |pass, _| record(pass, program, meshes, draws));
        submit(&mut self.engine, &mut frame, self.pool)
    }

    fn poll(&mut self) -> Result<bool> {
        self.engine.poll()
    }
}

pub fn run(bench: &Bench) -> Result<()> {
    let pool = helpers()?;
    let heads = ["Draws", "One thread", "Four threads", "Gain"];
    let mut table = Table::new("Recording one raster pass, CPU µs a frame", heads);
    let counts: &[usize] = if bench.args.validate { &[100] } else { &[20_000, 100_000] };
    for &draws in counts {
        let mut contenders: [Box<dyn Contender>; 2] = [
            Box::new(Scene::new(bench, draws, None)?),
            Box::new(Scene::new(bench, draws, Some(&pool))?),
        ];
        let costs = in_turns(&mut contenders, bench.args.samples)?;
        let gain = ratio(&costs[0].turns, &costs[1].turns);
        let cells = [figure(costs[0].micros), figure(costs[1].micros), factor(gain)];
        table.row(&draws.to_string(), cells);
    }
    table.print();
    Ok(())
}
