//! Frames that fork and join: on one queue, as marked by hand, and with automatic queues.

use anyhow::Result;
use ash::vk;
use framewright_pipelines::{Enabled, Pipelines, Program, ProgramDesc, ShaderPasses, VertexBuffer};
use framewright_vulkan::*;

use super::{SIZES, Stopwatch, Timed, in_turns, name};
use crate::Bench;
use crate::gpu::{Engine, unlabelled};
use crate::measure::{self, Contender, ratio};
use crate::raw::Kernel;
use crate::sections::split::SHADERS;
use crate::table::{Table, figure};

/// Frames that are timed pass by pass, for the runtime to choose queues by.
const MEASURED_FRAMES: usize = 20;
/// A triangle that covers its target.
const CORNERS: [[f32; 2]; 3] = [[-1.0, -1.0], [3.0, -1.0], [-1.0, 3.0]];

/// In each stage, independent chains of compute passes lie between one fork and one join.
#[derive(Clone, Copy)]
struct Shape {
    name: &'static str,
    stages: usize,
    /// The length of each chain.
    chains: &'static [usize],
    /// The chains are declared in turns, and not one after the other.
    is_interleaved: bool,
    /// Raster passes in each stage that are independent of the chains.
    draws: usize,
}

const PLAIN: Shape = Shape { name: "", stages: 1, chains: &[], is_interleaved: false, draws: 0 };
const SHAPES: [Shape; 7] = [
    Shape { name: "2 chains of 32", chains: &[32, 32], ..PLAIN },
    Shape { name: "2 chains of 32, in turns", chains: &[32, 32], is_interleaved: true, ..PLAIN },
    Shape { name: "chains of 30, 20 and 10", chains: &[30, 20, 10], ..PLAIN },
    Shape { name: "chains of 60 and 2", chains: &[60, 2], ..PLAIN },
    Shape { name: "3 stages of 2 x 12", stages: 3, chains: &[12, 12], ..PLAIN },
    Shape { name: "12 stages of 2 x 2", stages: 12, chains: &[2, 2], ..PLAIN },
    Shape { name: "a chain of 24 beside 8 draws", chains: &[24], draws: 8, ..PLAIN },
];

struct Forks<'g> {
    /// The one that computes, and the one that draws.
    programs: [Program; 2],
    engine: Engine<'g>,
    shape: Shape,
    extent: Extent,
    rounds: u32,
    /// A bit for each chain that is marked for async compute.
    marks: u32,
    /// Of the last frame that was timed on the GPU.
    plan: Option<framewright_core::Plan>,
}

impl<'g> Forks<'g> {
    fn new(bench: &'g Bench, shape: Shape, extent: Extent, queues: Queues) -> Result<Self> {
        let mut engine =
            Engine::new(&bench.gpu, unlabelled(Options { queues, ..Options::default() }))?;
        let enabled = Enabled { push_descriptor: true, ..Enabled::default() };
        let [_, next] = engine.load_kernel(enabled)?;
        let corners = VertexBuffer::per_vertex(8).attribute(0, vk::Format::R32G32_SFLOAT, 0);
        let desc = ProgramDesc::default().vertex_buffer(corners);
        // SAFETY: the runtime is of this device, and the shaders read only vertices and constants.
        let fill = unsafe {
            Pipelines::with_device(&mut engine.runtime, &bench.gpu.desc, enabled)?
                .load_with("fill", &SHADERS, &desc)?
        };
        let (programs, rounds) = ([next, fill], bench.args.rounds);
        Ok(Self { programs, engine, shape, extent, rounds, marks: 0, plan: None })
    }

    fn declare<'f>(&self) -> Frame<'f> {
        let Self { programs: [next, fill], shape, .. } = self;
        let mut frame: Frame = self.engine.runtime.frame();
        let desc = ImageDesc::new_2d(Kernel::FORMAT, self.extent);
        // The shader reads the last source; the pass waits for them all.
        let dispatch = |frame: &mut Frame, sources: &[Image], queue| {
            let target = frame.image("link", desc);
            let mut pass = frame.dispatch(next);
            for &source in sources {
                pass.bind("source", source);
            }
            pass.on(queue).bind("target", target.discard()).constants(&self.rounds).over(target);
            target
        };
        let mut links = Vec::new();
        for (chain, &length) in shape.chains.iter().enumerate() {
            links.extend((0..length).map(|position| (position, chain)));
        }
        if shape.is_interleaved {
            links.sort_unstable();
        }
        let corners = CORNERS.map(|corner| corner.map(f32::to_ne_bytes));
        let corners = frame.upload("corners", corners.as_flattened().as_flattened());
        // The stopwatch needs the frame to begin and end on the graphics queue.
        let mut root = frame.image("root", desc);
        frame.raster("start").color(root.clear(0.0));
        for _ in 0..shape.stages {
            let mut ends = vec![root; shape.chains.len()];
            for &(_, chain) in &links {
                let is_marked = self.marks >> chain & 1 == 1;
                let queue = if is_marked { Queue::Compute } else { Queue::Graphics };
                ends[chain] = dispatch(&mut frame, &[ends[chain]], queue);
            }
            for _ in 0..shape.draws {
                let map = frame.image("map", desc);
                let mut pass = frame.draw(fill);
                pass.color(map.discard()).vertices(corners).constants(&[0f32, 0.0, 1.0, 1.0]);
                pass.draw(0..3, 0..1);
                ends.push(map);
            }
            root = dispatch(&mut frame, &ends, Queue::Graphics);
        }
        frame.raster("end").color(root).side_effects();
        frame
    }
}

impl Timed for Forks<'_> {
    fn run(&mut self, stopwatch: &mut Stopwatch) -> Result<f64> {
        let mut frame = self.declare();
        let time = stopwatch.time_frame(&mut self.engine, &mut frame)?;
        self.plan = frame.plan().cloned();
        Ok(time)
    }
}

impl Contender for &mut Forks<'_> {
    fn submit(&mut self) -> Result<()> {
        let mut frame = self.declare();
        self.engine.submit(&mut frame)
    }

    fn poll(&mut self) -> Result<bool> {
        self.engine.poll()
    }
}

pub fn run(bench: &Bench) -> Result<()> {
    let heads = [
        "Shape",
        "Pass size",
        "One queue",
        "Best marking",
        "Guessed",
        "Measured",
        "Predicted (one queue)",
        "Measured / one queue",
        "Measured / best",
        "CPU, measured / one queue",
    ];
    let mut table = Table::new("Automatic queues: GPU µs (batches)", heads);
    for shape in SHAPES.into_iter().filter(|shape| shape.name.contains(&bench.args.case)) {
        for extent in SIZES.into_iter().filter(|size| name(size).contains(&bench.args.frame)) {
            table.row(shape.name, compare(bench, shape, extent)?);
        }
    }
    table.print();
    Ok(())
}

fn compare(bench: &Bench, shape: Shape, extent: Extent) -> Result<Vec<String>> {
    let new = |queues| Forks::new(bench, shape, extent, queues);
    let mut frames = vec![new(Queues::Single)?, new(Queues::Automatic)?, new(Queues::Automatic)?];
    let [single, guessed, measured] = [0, 1, 2];
    for marks in 1..1 << shape.chains.len() {
        frames.push(Forks { marks, ..new(Queues::Marked)? });
    }
    let mut stopwatch = Stopwatch::new(&bench.gpu)?;
    frames[measured].engine.runtime.settings.timestamps = true;
    for _ in 0..MEASURED_FRAMES {
        frames[measured].run(&mut stopwatch)?;
    }
    frames[measured].engine.runtime.settings.timestamps = false;

    let times = in_turns(bench, &mut Vec::from_iter(frames.iter_mut().map(|frame| frame as _)))?;
    let best_marking = times[measured + 1..].iter().copied().fold(f64::INFINITY, f64::min);
    let described = |index: usize| {
        let batches = frames[index].plan.as_ref().map_or(0, |plan| plan.batches.len());
        format!("{} ({batches})", figure(times[index]))
    };
    let forecast = frames[measured].plan.as_ref().and_then(|plan| plan.forecast.as_ref());
    let predicted = forecast.map_or(String::new(), |forecast| {
        format!("{} ({})", forecast.frame_ns / 1000, forecast.one_queue_ns / 1000)
    });
    let mut cells = vec![
        name(&extent),
        figure(times[single]),
        figure(best_marking),
        described(guessed),
        described(measured),
        predicted,
        format!("{:.2}", times[measured] / times[single]),
        format!("{:.2}", times[measured] / best_marking.min(times[single])),
    ];
    let [one, automatic] = frames.get_disjoint_mut([single, measured])?;
    let cpu = measure::in_turns(&mut [Box::new(one), Box::new(automatic)], bench.args.samples)?;
    cells.push(format!("{:.2}", ratio(&cpu[1].turns, &cpu[0].turns)));
    Ok(cells)
}
