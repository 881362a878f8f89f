//! One run: fills the imports, submits the frames as an engine would, and reads their results.

use std::time::Duration;

use anyhow::{Context as _, Result};
use framewright_core::*;
use framewright_vulkan::bootstrap::Context;
use framewright_vulkan::{Persistent, PersistentBuffer, Ticket};

use super::contents::{Contents, starts_valid};
use super::generate::{Cue, Generator};
use super::histories::Paired;
use super::imports::{Declared, External, Imports, create_imports, select};
use super::ledger::{Checksums, Reading, Subject, add_checksum};
use super::objects::Objects;
use super::progress::Progress;
use super::verdict::Outcome;
use crate::planned::Planned;

/// Four frames, and the graphs that read the results of every second one.
pub const GRAPHS_IN_FLIGHT: usize = 6;
/// After so many frames the run waits for the device and reads the ledger.
const BURST: u32 = 8;

/// The most draws and dispatches between two readings of the ledger.
pub fn draws_between_readings(Planned { graph, .. }: &Planned, contents: &Contents) -> u64 {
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

/// An export for the host to read, once its frame is complete.
struct Readback<'r> {
    reading: Reading,
    buffer: PersistentBuffer,
    parts: &'r [(ResourceId, Part)],
}

pub struct Run<'r> {
    pub context: &'r mut Context,
    pub generator: &'r mut Generator,
    pub frame: &'r Planned,
    pub contents: &'r Contents,
    /// Those of the present run.
    pub histories: Vec<Paired>,
}

fn fill(graph: &mut Declared<'_>, id: ResourceId) {
    let whole = graph.graph().handle(id);
    let pass = match graph.graph().resource(id).is_image() {
        true => graph.transfer("fill an import").uses(whole, Access::TRANSFER_WRITE),
        false => graph.compute("fill an import").uses(whole, Access::STORAGE_WRITE),
    };
    pass.run(|pass, generator| generator.record(pass, Cue::default()));
}

impl<'r> Run<'r> {
    pub fn frames(
        &mut self,
        title: &str,
        count: u32,
        options: Options,
        sabotage: Sabotage,
    ) -> Result<Outcome> {
        let mut objects = Objects::new(self.context.desc())?;
        let (Planned { graph, plan, .. }, runtime) = (self.frame, &mut self.context.runtime);
        self.histories = Paired::create(runtime, graph, plan);
        let mut imports =
            create_imports(graph, &mut objects, &self.histories, &sabotage.overlapped)?;
        self.fill_imports(&mut imports).context("while filling the imports")?;
        let (mut outcome, mut progress, mut unfinished) =
            (Outcome::default(), Progress::new(), Vec::new());
        let mut readbacks = Vec::new();
        for number in 1..=count {
            let mut declared = self.declare(&imports, number, sabotage.tampered);
            unfinished.push((number, self.submit(&mut declared, options)?));
            outcome.count(declared.plan().context("the frame has no plan")?);
            imports.iter_mut().for_each(|(&id, import)| import.follow(&declared, id));
            // The other frames are followed at once by the next, with no barrier of ours between
            // them.
            if number % 2 == 0 || number == count {
                let read = self.read_results(&declared, &mut imports, number);
                readbacks.extend(read.context("while reading the results")?);
            }
            progress.show(format_args!("{title}: frame {number} of {count} is submitted"));
            if number % BURST == 0 || number == count {
                for (number, ticket) in unfinished.drain(..) {
                    while !self.context.runtime.wait(ticket, Duration::from_secs(1))? {
                        progress
                            .show(format_args!("{title}: frame {number} of {count} is running"));
                    }
                }
                self.generator.read_ledger(&mut outcome.checksums)?;
                readbacks
                    .drain(..)
                    .try_for_each(|readback| self.read_on_host(readback, &mut outcome.checksums))?;
            }
        }
        for history in self.histories.drain(..) {
            self.context.runtime.release(history.handle());
        }
        Ok(outcome)
    }

    fn submit(&mut self, graph: &mut Declared<'_>, options: Options) -> Result<Ticket> {
        let Context { runtime, allocator, .. } = self.context;
        runtime.settings.options = options;
        runtime.submit(graph, allocator, self.generator)
    }

    fn declare(&self, imports: &Imports, number: u32, tampered: Option<PassId>) -> Declared<'r> {
        let (Planned { file, graph, .. }, treatments) = (self.frame, &self.contents.treatments);
        let mut entered = graph.clone();
        entered.forget_entries(|_| true);
        for (&id, import) in imports {
            let keeps = starts_valid(&file.resources[id.index()]);
            for (part, state) in &import.states {
                entered.enters_span(
                    id,
                    part.span(),
                    if keeps { *state } else { state.discarded() },
                );
            }
        }
        let mut declared: Declared<'r> = self.context.runtime.frame_from(entered);
        for (&id, import) in imports {
            match (import.object, graph.as_image(id), graph.as_buffer(id)) {
                (External::Image(object), Some(image), _) => declared.rebind_image(image, &object),
                (External::Buffer(object), _, Some(buffer)) => {
                    declared.rebind_buffer(buffer, &object)
                }
                _ => {}
            }
        }
        self.histories.iter().for_each(|history| history.rebind(&mut declared));
        for id in graph.pass_ids() {
            let reading = Some(Reading { frame: number, subject: Subject::Pass(id) });
            let cue = Cue { reading, treatments, tampered: tampered == Some(id) };
            declared.set_callback(graph.pass_handle(id), move |pass, generator| {
                generator.record(pass, cue)
            });
        }
        declared
    }

    fn fill_imports(&mut self, imports: &mut Imports) -> Result<()> {
        let Planned { file, graph, .. } = self.frame;
        let mut filling: Declared<'_> = self.context.runtime.frame();
        let mut brought = Vec::new();
        for (&id, import) in
            imports.iter_mut().filter(|(id, _)| starts_valid(&file.resources[id.index()]))
        {
            let own = import.bring_into(&mut filling, graph.resource_name(id));
            fill(&mut filling, own);
            brought.push((own, import));
        }
        for history in &self.histories {
            for (place, &id) in history.members.iter().enumerate() {
                let own = history.bring_into(&mut filling, graph.resource_name(id), place);
                fill(&mut filling, own);
            }
        }
        self.submit(&mut filling, Options::default())?;
        brought.into_iter().for_each(|(own, import)| import.follow(&filling, own));
        Ok(())
    }

    fn read_on_host(&mut self, readback: Readback<'_>, checksums: &mut Checksums) -> Result<()> {
        let bytes =
            self.context.runtime.read(readback.buffer)?.context("a readback is not complete")?;
        for (_, part) in readback.parts {
            if let Part::Bytes(range) = part {
                add_checksum(
                    checksums,
                    readback.reading,
                    &bytes[range.start as usize..range.end as usize],
                );
            }
        }
        self.context.runtime.release(readback.buffer);
        Ok(())
    }

    /// Submits a graph that reads all that `declared` has left, apart from the readbacks, which it
    /// gives.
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
            let member = self.histories.iter().find_map(|history| {
                Some((history, history.members.iter().position(|&member| member == id)?))
            });
            let own = if let Some(import) = imports.get(&id) {
                import.bring_into(&mut reader, name)
            } else if let Some((history, place)) = member {
                let Some(place) = history.place_after_frame(place) else { continue };
                history.bring_into(&mut reader, name, place)
            } else if let Some(image) = graph.as_image(id) {
                let taken = runtime.take_image(declared, image)?;
                exports.push(taken.into());
                reader.persistent_image(name, taken).id()
            } else {
                let taken = runtime
                    .take_buffer(declared, graph.as_buffer(id).context("it is no buffer")?)?;
                if graph.resource(id).traits.host_visible {
                    readbacks.push(Readback { reading, buffer: taken, parts });
                    continue;
                }
                exports.push(taken.into());
                reader.persistent_buffer(name, taken).id()
            };
            let cue = Cue { reading: Some(reading), ..Cue::default() };
            let access =
                if graph.resource(id).is_image() { Access::SAMPLED } else { Access::STORAGE_READ };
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
