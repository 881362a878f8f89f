//! What resident textures and their copies cost a frame.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use framewright_vulkan::ash::vk;
use framewright_vulkan::*;

use crate::Bench;
use crate::gpu::{Engine, unlabelled};
use crate::measure::{Contender, finish, in_turns, median, ratio};
use crate::table::{NONE, Table, factor, figure};
use crate::workload::one_queue;

const PASSES: usize = 64;
const SIDE: u32 = 64;
const LARGE_COPY: u64 = 128 << 20;

/// A chain of passes that is declared anew, beside textures that it does not declare.
struct Scene<'g> {
    engine: Engine<'g>,
    textures: VecDeque<ResidentImage>,
    texels: Arc<[u8]>,
    replaced_a_frame: usize,
    /// Where it tells how many plans it has compiled.
    compiled: &'g Cell<u64>,
}

impl<'g> Scene<'g> {
    fn new(bench: &'g Bench, resident: usize, compiled: &'g Cell<u64>) -> Result<Self> {
        let mut scene = Self {
            engine: Engine::new(&bench.gpu, unlabelled(one_queue()))?,
            textures: VecDeque::new(),
            texels: vec![7; (4 * SIDE * SIDE) as usize].into(),
            replaced_a_frame: 0,
            compiled,
        };
        let mut last = None;
        for _ in 0..resident {
            last = Some(scene.add_texture()?);
        }
        if let Some(ticket) = last {
            scene.wait(ticket)?;
        }
        Ok(scene)
    }

    fn add_texture(&mut self) -> Result<StreamTicket> {
        let Engine { runtime, allocator, .. } = &mut self.engine;
        let desc = desc().usage(vk::ImageUsageFlags::SAMPLED);
        let texture = runtime.create_resident_image(allocator, "texture", desc)?;
        runtime.resident_view(texture)?;
        self.textures.push_back(texture);
        Ok(runtime.stream(texture, self.texels.clone())?)
    }

    fn flush(&mut self) -> Result<()> {
        Ok(self.engine.runtime.flush_streams(&mut self.engine.allocator)?)
    }

    fn wait(&mut self, ticket: StreamTicket) -> Result<()> {
        self.engine.runtime.wait_until_ready(&mut self.engine.allocator, ticket, Duration::MAX)?;
        Ok(())
    }
}

fn desc() -> ImageDesc {
    ImageDesc::new_2d(vk::Format::R8G8B8A8_UNORM, Extent::new(SIDE, SIDE))
}

impl Contender for Scene<'_> {
    fn submit(&mut self) -> Result<()> {
        for _ in 0..self.replaced_a_frame {
            if let Some(oldest) = self.textures.pop_front() {
                self.engine.runtime.release_resident(oldest);
            }
            self.add_texture()?;
        }
        self.flush()?;
        let mut frame: Frame = self.engine.runtime.frame();
        let mut source = frame.image("first", desc());
        frame.compute("first").write(source);
        for _ in 1..PASSES {
            let target = frame.image("link", desc());
            frame.compute("link").sample(source).write(target).side_effects();
            source = target;
        }
        self.engine.submit(&mut frame)?;
        self.compiled.set(self.engine.runtime.counters().cache_misses);
        Ok(())
    }

    fn poll(&mut self) -> Result<bool> {
        self.engine.poll()
    }
}

fn cpu_time(bench: &Bench) -> Result<()> {
    // A name, the resident textures, and how many of them are replaced in each frame.
    let cases = [("none", 0, 0), ("10,000", 10_000, 0), ("10,000, with 8 new a frame", 10_000, 8)];
    let compiled = cases.map(|_| Cell::new(0));
    let mut scenes = Vec::<Box<dyn Contender>>::new();
    for (&(_, resident, replaced_a_frame), compiled) in cases.iter().zip(&compiled) {
        scenes.push(Box::new(Scene { replaced_a_frame, ..Scene::new(bench, resident, compiled)? }));
    }
    let costs = in_turns(&mut scenes, bench.args.samples)?;
    let heads = ["Resident textures", "CPU µs", "to none", "Rust allocations", "Plans compiled"];
    let mut table = Table::new("A frame of 64 passes beside resident textures", heads);
    for ((&(name, _, replaced), cost), compiled) in cases.iter().zip(&costs).zip(&compiled) {
        let ratio = ratio(&cost.turns, &costs[0].turns);
        let ratio = if replaced == 0 { factor(ratio) } else { NONE.into() };
        let plans = compiled.get().to_string();
        table.row(name, [figure(cost.micros), ratio, figure(cost.allocations), plans]);
    }
    table.print();
    Ok(())
}

/// What is copied right before a frame is submitted.
#[derive(Clone, Copy, PartialEq)]
enum Before {
    Nothing,
    NewContents,
    UpdateInPlace,
}

fn latency(bench: &Bench) -> Result<()> {
    let compiled = Cell::new(0);
    let mut scene = Scene::new(bench, 0, &compiled)?;
    let Engine { runtime, allocator, .. } = &mut scene.engine;
    runtime.settings.staging_bytes = LARGE_COPY;
    let desc = BufferDesc::new(LARGE_COPY).usage(vk::BufferUsageFlags::STORAGE_BUFFER);
    let pool = runtime.create_resident_buffer(allocator, "pool", desc)?;
    let bytes: Arc<[u8]> = vec![7; LARGE_COPY as usize].into();

    let heads = ["Flushed before it", "µs until it is complete", "Frames done before the copy"];
    let mut table = Table::new("That frame, right after a copy of 128 MiB", heads);
    let samples = bench.args.samples.min(21);
    for (name, before) in [
        ("nothing", Before::Nothing),
        ("new contents", Before::NewContents),
        ("an update in place, which it may read", Before::UpdateInPlace),
    ] {
        let (mut times, mut overtakes) = (Vec::new(), 0);
        for _ in 0..samples {
            if before == Before::NewContents {
                scene.engine.runtime.discard(pool)?;
            }
            let copy = (before != Before::Nothing)
                .then(|| scene.engine.runtime.stream(pool, bytes.clone()))
                .transpose()?;
            scene.flush()?;
            let start = Instant::now();
            scene.submit()?;
            finish(&mut scene)?;
            times.push(start.elapsed().as_secs_f64() * 1e6);
            if let Some(copy) = copy {
                scene.flush()?;
                overtakes += u32::from(!scene.engine.runtime.is_ready(copy)?);
                scene.wait(copy)?;
            }
        }
        let overtaken = match before {
            Before::Nothing => NONE.into(),
            _ => format!("{overtakes} of {samples}"),
        };
        table.row(name, [figure(median(times)), overtaken]);
    }
    table.print();
    Ok(())
}

pub fn run(bench: &Bench) -> Result<()> {
    cpu_time(bench)?;
    if bench.gpu.context.is_some() && bench.gpu.desc.transfer.is_some() {
        return latency(bench);
    }
    println!("\nWhether frames wait for copies is measured only on a GPU with a transfer queue.");
    Ok(())
}
