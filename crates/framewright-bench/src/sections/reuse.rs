//! Frames whose passes have real commands, with more or fewer of them changing in each frame.

use anyhow::Result;
use framewright_vulkan::*;
use smallvec::SmallVec;

use super::gpu_time::{self, Stopwatch, Timed};
use crate::Bench;
use crate::contenders::Content;
use crate::contenders::by_hand::ByHand;
use crate::contenders::framewright::{Declared, Declarer};
#[cfg(feature = "peers")]
use crate::contenders::{vk_graph::VkGraph, vulkano::Vulkano};
use crate::gpu::{Engine, Gpu, unlabelled};
use crate::measure::{Contender, in_turns, ratio};
use crate::raw::{Bodies, Descriptor, Done, Fence, Timeline};
use crate::table::{NONE, Table, factor, figure};
use crate::workload::{Workload, one_queue};

/// Which passes have a push constant that is new in each frame.
#[derive(Clone, Copy, PartialEq)]
pub enum Changing {
    Nothing,
    /// A tenth of the passes, one after another in the middle of the frame.
    TenthTogether,
    /// Every tenth pass, which makes the most runs.
    TenthSpread,
    All,
}

impl Changing {
    pub const EACH: [(Self, &str); 4] = [
        (Self::Nothing, "nothing changes"),
        (Self::TenthTogether, "a tenth, together"),
        (Self::TenthSpread, "a tenth, spread"),
        (Self::All, "all change"),
    ];

    #[inline]
    pub fn includes(self, pass: usize, passes: usize) -> bool {
        match self {
            Self::Nothing => false,
            Self::TenthTogether => (passes / 2..passes / 2 + passes.div_ceil(10)).contains(&pass),
            Self::TenthSpread => pass.is_multiple_of(10),
            Self::All => true,
        }
    }
}

/// A workload that is declared anew for each frame, with callbacks in ash.
struct Ours<'o> {
    engine: Engine<'o>,
    declarer: Declarer,
    bodies: &'o Bodies,
    passes: usize,
    /// `None` for passes without keys.
    changing: Option<Changing>,
    frames: u32,
}

impl<'o> Ours<'o> {
    fn new(
        gpu: &'o Gpu,
        workload: &Workload,
        bodies: &'o Bodies,
        changing: Option<Changing>,
    ) -> Result<Self> {
        let mut engine = Engine::new(gpu, unlabelled(one_queue()))?;
        let mut declarer = Declarer::new(&mut engine.runtime, workload.clone());
        engine.submit(&mut declarer.first_frame(&engine.runtime))?;
        Ok(Self { engine, declarer, bodies, passes: workload.passes.len(), changing, frames: 0 })
    }

    fn declare(&mut self) -> Frame<'o> {
        self.frames += 1;
        let Self { bodies, passes, changing, frames, .. } = *self;
        self.declarer.frame_with(&self.engine.runtime, |number, mut pass| {
            let changes = changing.is_some_and(|changing| changing.includes(number, passes));
            let constant = if changes { frames } else { 0 };
            if changing.is_some() {
                // SAFETY: the pass's place in the plan fixes all else that it records.
                pass = unsafe { pass.keyed(constant) }.work(1);
            }
            pass.run(move |pass, _| record(pass, bodies, constant));
        })
    }
}

fn record(pass: &Pass<'_>, bodies: &Bodies, constant: u32) -> Result<(), Error> {
    let mut descriptors = SmallVec::<[_; 32]>::new();
    for slot in bodies.slots(pass.id().index()) {
        descriptors.push(match Declared::of(pass.graph(), &slot.used) {
            Declared::Image(image) => Descriptor::Image(pass.descriptor(image)?),
            Declared::Buffer(buffer) => {
                let BufferSlice { handle, offset, size, .. } = pass.buffer(buffer)?;
                Descriptor::of_buffer(handle, offset, size)
            }
        });
    }
    // SAFETY: the runtime has begun rendering for a pass that draws.
    unsafe { bodies.record(pass.cmd(), pass.id().index(), &descriptors, constant) };
    Ok(())
}

impl Contender for Ours<'_> {
    fn submit(&mut self) -> Result<()> {
        let mut frame = self.declare();
        self.engine.submit(&mut frame)
    }

    fn poll(&mut self) -> Result<bool> {
        self.engine.poll()
    }
}

impl Timed for Ours<'_> {
    fn run(&mut self, stopwatch: &mut Stopwatch) -> Result<f64> {
        let mut frame = self.declare();
        stopwatch.time_frame(&mut self.engine, &mut frame)
    }
}

const PEERS: [&str; 3] = ["vulkano once", "vulkano anew", "vk-graph"];

/// All of [`PEERS`], or none if they are not built in or can't run the workload.
fn peers(gpu: &Gpu, workload: &Workload) -> Vec<Box<dyn Contender>> {
    #[cfg(feature = "peers")]
    let make = || -> Result<Vec<Box<dyn Contender>>> {
        Ok(vec![
            Box::new(Vulkano::new(gpu, workload, false, Content::Commands)?),
            Box::new(Vulkano::new(gpu, workload, true, Content::Commands)?),
            Box::new(VkGraph::new(gpu, workload, Content::Commands)?),
        ])
    };
    #[cfg(not(feature = "peers"))]
    let make = || anyhow::Ok(Vec::new());
    make().unwrap_or_else(|error| {
        println!("The peers can't run {} on {}: {error}", workload.name, gpu.name);
        Vec::new()
    })
}

pub fn run(bench: &Bench) -> Result<()> {
    let gpu = &bench.gpu;
    gpu.require_push_descriptors()?;
    let cases = Changing::EACH.map(|case| case.1);
    let heads = ["Frame", "ash"].into_iter().chain(PEERS).chain(["no keys"]).chain(cases);
    let mut times = Table::new("Passes with real commands, CPU µs a frame", heads);
    let mut gains = Table::new(
        "Times faster than hand-written ash; than the fastest peer",
        [
            "Frame",
            "nothing changes",
            "a tenth, together",
            "a tenth, spread",
            "All change / no keys",
            "Allocations",
        ],
    );
    let heads = ["Frame", "no keys"].into_iter().chain(cases.into_iter().take(3));
    let mut on_gpu = Table::new("The same frames, GPU µs", heads);
    for workload in bench.chosen(Workload::standard(bench.seed)?) {
        let bodies = Bodies::new(&gpu.desc.instance, &gpu.desc.device, &workload)?;
        let ways = [None].into_iter().chain(Changing::EACH.map(|case| Some(case.0)));
        let ours = |changing| Ours::new(gpu, &workload, &bodies, changing);
        let mut contenders: Vec<Box<dyn Contender>> = Vec::new();
        for changing in ways.clone() {
            contenders.push(Box::new(ours(changing)?));
        }
        for done in [Done::Fence(Fence::new(gpu)?), Done::Timeline(Timeline::new(gpu)?)] {
            contenders.push(Box::new(ByHand::new(gpu, &workload, done, Content::Commands)?));
        }
        for peer in peers(gpu, &workload) {
            contenders.push(peer);
        }
        let costs = in_turns(&mut contenders, bench.args.samples)?;
        drop(contenders);

        let [no_keys, keyed @ ..] = &costs[..5] else { unreachable!("there are five") };
        let [by_hand, fastest_peer] = [&costs[5..7], &costs[7..]]
            .map(|costs| costs.iter().min_by(|a, b| a.micros.total_cmp(&b.micros)));
        let others = [by_hand].into_iter().chain((7..7 + PEERS.len()).map(|at| costs.get(at)));
        let row = others.chain(costs[..5].iter().map(Some));
        times.row(&workload.name, row.map(|cost| cost.map_or(NONE.into(), |it| figure(it.micros))));

        let mut cells = Vec::new();
        for cost in &keyed[..3] {
            let gains = [by_hand, fastest_peer].map(|other| {
                other.map_or(NONE.into(), |other| factor(ratio(&other.turns, &cost.turns)))
            });
            cells.push(gains.join("; "));
        }
        cells.push(format!("{:.2}", ratio(&keyed[3].turns, &no_keys.turns)));
        cells.push(figure(keyed.iter().map(|cost| cost.allocations).sum()));
        gains.row(&workload.name, cells);

        let mut frames = ways.take(4).map(ours).collect::<Result<Vec<_>>>()?;
        let mut frames: Vec<_> = frames.iter_mut().map(|it| it as &mut dyn Timed).collect();
        on_gpu.row(&workload.name, gpu_time::in_turns(bench, &mut frames)?.into_iter().map(figure));
    }
    for table in [times, gains, on_gpu] {
        table.print();
    }
    Ok(())
}
