//! One run: fills the imports, submits the frames as an engine would, and reads their results.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::time::Duration;

use anyhow::{Context as _, Result};
use framewright_core::plan::Stats;
use framewright_core::*;
use framewright_vulkan::bootstrap::Context;
use framewright_vulkan::gpu_allocator::MemoryLocation;
use framewright_vulkan::{
    BufferDesc, ExternalBuffer, ExternalImage, ImageDesc, Persistent, PersistentBuffer, Ticket, ToVulkan,
};

use super::contents::{Contents, starts_valid};
use super::generate::{Cue, Generator};
use super::ledger::{Fingerprints, Reading, Subject, add_checksum};
use super::objects::{Object, Objects};
use super::progress::Progress;
use crate::frame::Frame;

/// Four frames, and the graphs that read the results of every second one.
pub const GRAPHS_IN_FLIGHT: usize = 6;
/// After so many frames the run waits for the device and reads the ledger.
const BURST: u32 = 8;

type Declared<'a> = framewright_vulkan::Frame<'a, Generator, anyhow::Error>;

/// The most draws and dispatches between two readings of the ledger.
pub fn draws_between_readings(Frame { graph, .. }: &Frame, contents: &Contents) -> u64 {
    let a_frame = 5 * graph.passes().len() + graph.uses().len() + contents.results.len();
    u64::from(BURST) * a_frame as u64 + graph.resources().len() as u64 + 1
}

/// Faults made on purpose, to show that they are found.
#[derive(Default)]
pub struct Sabotage {
    /// Imports that share their memory.
    pub overlapped: Vec<ResourceId>,
    /// A pass that writes a wrong value.
    pub tampered: Option<PassId>,
}

#[derive(Default)]
pub struct Outcome {
    pub fingerprints: Fingerprints,
    frames: u32,
    live_passes: usize,
    stats: Stats,
    /// The batches that each queue was given, with its family.
    batches: BTreeMap<(Queue, u32), u64>,
}

impl Outcome {
    fn count(&mut self, plan: &Plan) {
        (self.frames, self.live_passes, self.stats) = (self.frames + 1, plan.order().count(), plan.stats);
        for (queue, family) in plan.abilities.families.iter().filter_map(|(queue, family)| Some((queue, (*family)?))) {
            let batches = plan.batches.iter().filter(|batch| batch.queue == queue).count();
            *self.batches.entry((queue, family)).or_default() += batches as u64;
        }
    }
}

impl Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { frames, live_passes, stats: Stats { heap_bytes, unaliased_bytes, .. }, .. } = self;
        writeln!(f, "Frames: {frames}, with {live_passes} live passes")?;
        writeln!(f, "Heap: {heap_bytes} bytes, for {unaliased_bytes} bytes of transients")?;
        let batches =
            self.batches.iter().map(|((queue, family), count)| format!("{count} to {queue} (family {family})"));
        writeln!(f, "Batches: {}", batches.collect::<Vec<_>>().join(", "))
    }
}

#[derive(Clone, Copy)]
enum External {
    Image(ExternalImage),
    Buffer(ExternalBuffer),
}

/// An object, and the states in which the last graph left its parts.
struct Import {
    object: External,
    states: Vec<(Part, State)>,
}

type Imports = BTreeMap<ResourceId, Import>;

impl Import {
    /// Declares it in a graph other than the frame's own.
    fn bring_into(&self, graph: &mut Declared<'_>, name: &str) -> ResourceId {
        let id = match self.object {
            External::Image(image) => graph.import_image(name, &image, State::UNDEFINED).id(),
            External::Buffer(buffer) => graph.import_buffer(name, &buffer, State::UNDEFINED).id(),
        };
        for (part, state) in &self.states {
            let whole_texels = select(graph.graph(), id, part, Aspects::empty());
            graph.arrives_in(whole_texels, *state);
        }
        id
    }

    fn follow(&mut self, graph: &Declared<'_>, id: ResourceId) {
        let states = graph.final_states(graph.graph().handle(id));
        self.states = states.map(|(part, state)| (part.clone(), state)).collect();
    }
}

fn select(graph: &Graph, id: ResourceId, part: &Part, aspects: Aspects) -> Handle {
    let selected = match part.clone() {
        Part::Bytes(bytes) => graph.as_buffer(id).map(|buffer| buffer.range(bytes).into()),
        Part::Texels { mips, layers, .. } => {
            graph.as_image(id).map(|image| image.mips(mips).layers(layers).aspects(aspects).into())
        }
    };
    selected.unwrap_or(graph.handle(id))
}

/// `object` was created from `resource`, has memory, and outlasts the frames that it is given to.
fn wrap(object: Object, resource: &Resource) -> External {
    let (format, concurrent) = (resource.format.to_vk(), resource.traits.concurrent);
    match object {
        Object::Image(image) => {
            let desc = match resource.shape {
                Shape::Image1d => ImageDesc::new_1d(format, resource.extent.width),
                Shape::Image3d => ImageDesc::new_3d(format, resource.extent),
                _ => ImageDesc::new_2d(format, resource.extent),
            };
            let desc = desc.mips(resource.mips).layers(resource.layers).samples(resource.samples);
            let desc = desc.usage(resource.image_usage.to_vk()).flags(resource.image_flags.to_vk());
            // SAFETY: as stated.
            External::Image(unsafe { ExternalImage::new(image, if concurrent { desc.concurrent() } else { desc }) })
        }
        Object::Buffer(buffer) => {
            let desc = BufferDesc::new(resource.size).usage(resource.buffer_usage.to_vk());
            // SAFETY: as stated.
            External::Buffer(unsafe { ExternalBuffer::new(buffer, if concurrent { desc.concurrent() } else { desc }) })
        }
    }
}

/// An export for the host to read, once its frame is complete.
struct Readback<'r> {
    reading: Reading,
    buffer: PersistentBuffer,
    parts: &'r [(ResourceId, Part)],
}

pub struct Run<'r> {
    pub context: &'r mut Context,
    pub generator: &'r mut Generator,
    pub frame: &'r Frame,
    pub contents: &'r Contents,
}

impl<'r> Run<'r> {
    pub fn frames(&mut self, title: &str, count: u32, options: Options, sabotage: Sabotage) -> Result<Outcome> {
        let mut objects = Objects::new(self.context.desc())?;
        let mut imports = self.create_imports(&mut objects, &sabotage.overlapped)?;
        self.fill_imports(&mut imports).context("while filling the imports")?;
        let (mut outcome, mut progress, mut unfinished) = (Outcome::default(), Progress::new(), Vec::new());
        let mut readbacks = Vec::new();
        for number in 1..=count {
            let mut declared = self.declare(&imports, number, sabotage.tampered);
            unfinished.push((number, self.submit(&mut declared, options)?));
            outcome.count(declared.plan().context("the frame has no plan")?);
            imports.iter_mut().for_each(|(&id, import)| import.follow(&declared, id));
            // The other frames are followed at once by the next, with no barrier of ours between them.
            if number % 2 == 0 || number == count {
                let read = self.read_results(&declared, &mut imports, number);
                readbacks.extend(read.context("while reading the results")?);
            }
            progress.show(format_args!("{title}: frame {number} of {count} is submitted"));
            if number % BURST == 0 || number == count {
                for (number, ticket) in unfinished.drain(..) {
                    while !self.context.runtime.wait(ticket, Duration::from_secs(1))? {
                        progress.show(format_args!("{title}: frame {number} of {count} is running"));
                    }
                }
                self.generator.read_ledger(&mut outcome.fingerprints)?;
                readbacks.drain(..).try_for_each(|readback| self.read_on_host(readback, &mut outcome.fingerprints))?;
            }
        }
        Ok(outcome)
    }

    fn create_imports(&self, objects: &mut Objects, overlapped: &[ResourceId]) -> Result<Imports> {
        let (graph, mut imports, mut sharing) = (&self.frame.graph, Imports::new(), Vec::new());
        for id in graph.resource_ids().filter(|&id| graph.resource(id).pre_exists()) {
            let creating = || format!("can't create {:?}", graph.resource_name(id));
            let object = objects.create(graph.resource(id)).with_context(creating)?;
            if overlapped.contains(&id) {
                sharing.push(object);
            } else {
                objects.bind(&[object], MemoryLocation::GpuOnly).with_context(creating)?;
            }
            imports.insert(id, Import { object: wrap(object, graph.resource(id)), states: Vec::new() });
        }
        if !sharing.is_empty() {
            objects.bind(&sharing, MemoryLocation::GpuOnly)?;
        }
        Ok(imports)
    }

    fn submit(&mut self, graph: &mut Declared<'_>, options: Options) -> Result<Ticket> {
        let Context { runtime, allocator, .. } = self.context;
        runtime.settings.options = options;
        runtime.submit(graph, allocator, self.generator)
    }

    fn declare(&self, imports: &Imports, number: u32, tampered: Option<PassId>) -> Declared<'r> {
        let (Frame { file, graph, .. }, treatments) = (self.frame, &self.contents.treatments);
        let mut entered = graph.clone();
        entered.forget_entries(|_| true);
        for (&id, import) in imports {
            let keeps = starts_valid(&file.resources[id.index()]);
            for (part, state) in &import.states {
                entered.enters_span(id, part.span(), if keeps { *state } else { state.discarded() });
            }
        }
        let mut declared: Declared<'r> = self.context.runtime.frame_from(entered);
        for (&id, import) in imports {
            match (import.object, graph.as_image(id), graph.as_buffer(id)) {
                (External::Image(object), Some(image), _) => declared.rebind_image(image, &object),
                (External::Buffer(object), _, Some(buffer)) => declared.rebind_buffer(buffer, &object),
                _ => {}
            }
        }
        for id in graph.pass_ids() {
            let reading = Some(Reading { frame: number, subject: Subject::Pass(id) });
            let cue = Cue { reading, treatments, tampered: tampered == Some(id) };
            declared.set_callback(graph.pass_handle(id), move |pass, generator| generator.record(pass, cue));
        }
        declared
    }

    fn fill_imports(&mut self, imports: &mut Imports) -> Result<()> {
        let Frame { file, graph, .. } = self.frame;
        let mut filling: Declared<'_> = self.context.runtime.frame();
        let mut brought = Vec::new();
        for (&id, import) in imports.iter_mut().filter(|(id, _)| starts_valid(&file.resources[id.index()])) {
            let (name, resource) = (graph.resource_name(id), graph.resource(id));
            let own = import.bring_into(&mut filling, name);
            let whole = filling.graph().handle(own);
            let pass = match resource.is_image() {
                true => filling.transfer("fill an import").uses(whole, Access::TRANSFER_WRITE),
                false => filling.compute("fill an import").uses(whole, Access::STORAGE_WRITE),
            };
            pass.run(|pass, generator| generator.record(pass, Cue::default()));
            brought.push((own, import));
        }
        self.submit(&mut filling, Options::default())?;
        brought.into_iter().for_each(|(own, import)| import.follow(&filling, own));
        Ok(())
    }

    fn read_on_host(&mut self, readback: Readback<'_>, fingerprints: &mut Fingerprints) -> Result<()> {
        let bytes = self.context.runtime.read(readback.buffer)?.context("a readback is not complete")?;
        for (_, part) in readback.parts {
            if let Part::Bytes(range) = part {
                add_checksum(fingerprints, readback.reading, &bytes[range.start as usize..range.end as usize]);
            }
        }
        self.context.runtime.release(readback.buffer);
        Ok(())
    }

    /// Submits a graph that reads all that `declared` has left, apart from the readbacks, which it gives.
    fn read_results(
        &mut self,
        declared: &Declared<'_>,
        imports: &mut Imports,
        number: u32,
    ) -> Result<Vec<Readback<'r>>> {
        let (graph, runtime) = (&self.frame.graph, &mut self.context.runtime);
        let mut reader: Declared<'_> = runtime.frame();
        let (mut brought, mut exports) = (Vec::new(), Vec::<Persistent>::new());
        let mut readbacks = Vec::new();
        for parts in self.contents.results.chunk_by(|a, b| a.0 == b.0) {
            let (id, name) = (parts[0].0, graph.resource_name(parts[0].0));
            let reading = Reading { frame: number, subject: Subject::Result(id) };
            let own = if let Some(import) = imports.get(&id) {
                import.bring_into(&mut reader, name)
            } else if let Some(image) = graph.as_image(id) {
                let taken = runtime.take_image(declared, image)?;
                exports.push(taken.into());
                reader.persistent_image(name, taken).id()
            } else {
                let taken = runtime.take_buffer(declared, graph.as_buffer(id).context("it is no buffer")?)?;
                if graph.resource(id).traits.host_visible {
                    readbacks.push(Readback { reading, buffer: taken, parts });
                    continue;
                }
                exports.push(taken.into());
                reader.persistent_buffer(name, taken).id()
            };
            let cue = Cue { reading: Some(reading), ..Cue::default() };
            let access = if graph.resource(id).is_image() { Access::SAMPLED } else { Access::STORAGE_READ };
            for (_, part) in parts {
                let handle = select(reader.graph(), own, part, part.aspects());
                let pass = reader.compute("read a result").uses(handle, access).side_effects();
                pass.run(move |pass, generator| generator.record(pass, cue));
            }
            brought.push((id, own));
        }
        self.submit(&mut reader, Options::default())?;
        for (id, own) in brought {
            imports.get_mut(&id).into_iter().for_each(|import| import.follow(&reader, own));
        }
        exports.into_iter().for_each(|export| self.context.runtime.release(export));
        Ok(readbacks)
    }
}
