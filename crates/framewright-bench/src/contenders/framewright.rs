//! A workload through Framewright.

use anyhow::Result;
use framewright_vulkan::framewright_core::{Graph, PassKind, Resource, ResourceId, Role, Shape};
use framewright_vulkan::*;

use crate::gpu::{Engine, Gpu, unlabelled};
use crate::measure::Contender;
use crate::workload::{WorkPass, WorkResource, WorkUse, Workload};

type Builder<'f, 'a> = PassBuilder<'f, 'a, (), Error>;

enum Source {
    Image(ImageDesc),
    Buffer(BufferDesc),
    PersistentImage(PersistentImage),
    PersistentBuffer(PersistentBuffer),
}

#[derive(Clone, Copy)]
pub enum Declared {
    Image(Image),
    Buffer(Buffer),
}

impl Declared {
    /// The handle of a use, in a graph that a [`Declarer`] has declared.
    #[inline]
    pub fn of(graph: &Graph, used: &WorkUse) -> Self {
        let id = ResourceId(used.resource as u32);
        let whole = graph.as_image(id).map(Self::Image).or(graph.as_buffer(id).map(Self::Buffer));
        whole.expect("it is an image or a buffer").part(used.part.as_deref())
    }

    fn part(self, part: Option<&Part>) -> Self {
        match (self, part) {
            (Self::Image(image), Some(Part::Texels { aspects, mips, layers })) => {
                Self::Image(image.aspects(*aspects).mips(mips.clone()).layers(layers.clone()))
            }
            (Self::Buffer(buffer), Some(Part::Bytes(bytes))) => {
                Self::Buffer(buffer.range(bytes.clone()))
            }
            _ => self,
        }
    }

    #[inline]
    fn handle(self) -> Handle {
        match self {
            Self::Image(image) => image.into(),
            Self::Buffer(buffer) => buffer.into(),
        }
    }
}

fn image_desc(object: &Resource) -> ImageDesc {
    let desc = match object.shape {
        Shape::Image1d => ImageDesc::new_1d(object.format.to_vk(), object.extent.width),
        Shape::Image3d => ImageDesc::new_3d(object.format.to_vk(), object.extent),
        _ => ImageDesc::new_2d(object.format.to_vk(), object.extent),
    };
    desc.mips(object.mips)
        .layers(object.layers)
        .samples(object.samples)
        .flags(object.image_flags.to_vk())
}

impl Source {
    fn new(runtime: &mut Runtime, object: Resource, persistent: bool) -> Self {
        match (object.is_image(), persistent) {
            (true, false) => Self::Image(image_desc(&object)),
            (false, false) => Self::Buffer(BufferDesc::new(object.size)),
            (true, true) => {
                let usage = object.image_usage.to_vk() | ash::vk::ImageUsageFlags::TRANSFER_DST;
                Self::PersistentImage(runtime.create_image(image_desc(&object).usage(usage)))
            }
            (false, true) => {
                let usage = object.buffer_usage.to_vk() | ash::vk::BufferUsageFlags::TRANSFER_DST;
                Self::PersistentBuffer(
                    runtime.create_buffer(BufferDesc::new(object.size).usage(usage)),
                )
            }
        }
    }
}

/// Declares a workload on one runtime, as often as is wanted.
pub struct Declarer {
    workload: Workload,
    sources: Vec<Source>,
    handles: Vec<Declared>,
}

impl Declarer {
    pub fn new(runtime: &mut Runtime, workload: Workload) -> Self {
        let source =
            |resource: &WorkResource| Source::new(runtime, resource.object, resource.persistent);
        let sources: Vec<_> = workload.resources.iter().map(source).collect();
        Self { handles: Vec::with_capacity(sources.len()), sources, workload }
    }

    /// Gives each two-dimensional image one more column. Persistent ones are made anew.
    fn widen(&mut self, runtime: &mut Runtime) {
        let resources = self.sources.iter_mut().zip(&mut self.workload.resources);
        for (source, resource) in resources.filter(|pair| pair.1.object.shape == Shape::Image2d) {
            if let Source::PersistentImage(old) = *source {
                runtime.release(old);
            }
            resource.object.extent.width += 1;
            *source = Source::new(runtime, resource.object, resource.persistent);
        }
    }

    fn resources<'a>(&mut self, runtime: &Runtime) -> Frame<'a> {
        let mut frame = runtime.frame();
        self.handles.clear();
        for source in &self.sources {
            match source {
                Source::Image(desc) => {
                    self.handles.push(Declared::Image(frame.image("image", *desc)))
                }
                Source::Buffer(desc) => {
                    self.handles.push(Declared::Buffer(frame.buffer("buffer", *desc)))
                }
                Source::PersistentImage(image) => {
                    self.handles.push(Declared::Image(
                        frame.persistent_image("image", *image).maybe_undefined(),
                    ));
                }
                Source::PersistentBuffer(buffer) => {
                    self.handles.push(Declared::Buffer(frame.persistent_buffer("buffer", *buffer)));
                }
            }
        }
        frame
    }

    /// A frame after which the persistent resources count as written.
    pub fn first_frame(&mut self, runtime: &Runtime) -> Frame<'static> {
        let mut frame = self.resources(runtime);
        let persistent =
            self.handles.iter().zip(&self.workload.resources).filter(|pair| pair.1.persistent);
        persistent.fold(frame.transfer("fill").side_effects(), |pass, (handle, _)| {
            pass.copy_to(handle.handle())
        });
        frame
    }

    /// The workload's frame, with its resources and passes under the same numbers.
    pub fn frame(&mut self, runtime: &Runtime) -> Frame<'static> {
        self.frame_with(runtime, |_, pass| _ = pass.run(|_, _| Ok(())))
    }

    /// The same, where `finish` gives each pass its callback.
    pub fn frame_with<'a>(
        &mut self,
        runtime: &Runtime,
        finish: impl Fn(usize, Builder<'_, 'a>),
    ) -> Frame<'a> {
        let mut frame = self.resources(runtime);
        for (number, work) in self.workload.passes.iter().enumerate() {
            let mut pass = match work.kind {
                PassKind::Raster => frame.raster("pass"),
                PassKind::Transfer => frame.transfer("pass"),
                _ => frame.compute("pass"),
            };
            for used in &work.uses {
                pass = match used.role.is_attachment() || used.part.is_some() {
                    false => pass.uses(self.handles[used.resource].handle(), access(used)),
                    true => self.add_part_or_attachment(pass, work, used),
                };
            }
            if work.side_effects {
                pass = pass.side_effects();
            }
            finish(number, pass);
        }
        frame
    }

    fn add_part_or_attachment<'f, 'a>(
        &self,
        pass: Builder<'f, 'a>,
        work: &WorkPass,
        used: &WorkUse,
    ) -> Builder<'f, 'a> {
        let declared = |used: &WorkUse| self.handles[used.resource].part(used.part.as_deref());
        let attachment = |image: Image| match used.effect {
            _ if used.clears => image.clear(0.0),
            Effect::Overwrite => image.discard(),
            _ => image.into(),
        };
        match (declared(used), used.role) {
            (Declared::Image(image), Role::Color) => pass.color(attachment(image)),
            (Declared::Image(image), Role::Depth) if used.effect != Effect::Read => {
                pass.depth(attachment(image))
            }
            (Declared::Image(image), Role::Resolve) => {
                let source =
                    work.uses.iter().find(|source| source.role == Role::Color).map(declared);
                let Some(Declared::Image(source)) = source else {
                    unreachable!("only colour is resolved")
                };
                pass.resolve(source, image, ResolveMode::Usual)
            }
            (other, _) => pass.uses(other.handle(), access(used)),
        }
    }
}

#[inline]
fn access(used: &WorkUse) -> Access {
    Access::new(used.role, used.effect).at(used.stages)
}

/// What happens between one frame and the next.
#[derive(Clone, Copy)]
pub enum Between {
    /// The frame is kept, and submitted again.
    Keep,
    /// The next of the workloads is declared.
    Declare,
    /// The same, with its images a texel wider than the last time.
    Resize,
}

pub struct Framewright<'g> {
    pub engine: Engine<'g>,
    between: Between,
    declarers: Vec<Declarer>,
    kept: Option<Frame<'static>>,
    frames: usize,
}

impl<'g> Framewright<'g> {
    /// Runs `workloads` in rotation.
    pub fn new(
        gpu: &'g Gpu,
        settings: Settings,
        between: Between,
        workloads: &[Workload],
    ) -> Result<Self> {
        let mut engine = Engine::new(gpu, settings)?;
        let mut declarers = Vec::new();
        for workload in workloads {
            let mut declarer = Declarer::new(&mut engine.runtime, workload.clone());
            engine.submit(&mut declarer.first_frame(&engine.runtime))?;
            declarers.push(declarer);
        }
        Ok(Self { engine, between, declarers, kept: None, frames: 0 })
    }

    /// Runs one more frame, and gives it back with its plan.
    pub fn next_frame(&mut self) -> Result<Frame<'static>> {
        let turn = self.frames % self.declarers.len();
        self.frames += 1;
        if let Between::Resize = self.between {
            self.declarers[turn].widen(&mut self.engine.runtime);
        }
        let mut frame =
            self.kept.take().unwrap_or_else(|| self.declarers[turn].frame(&self.engine.runtime));
        self.engine.submit(&mut frame)?;
        Ok(frame)
    }
}

impl Contender for Framewright<'_> {
    fn submit(&mut self) -> Result<()> {
        let frame = self.next_frame()?;
        self.kept = matches!(self.between, Between::Keep).then_some(frame);
        Ok(())
    }

    fn poll(&mut self) -> Result<bool> {
        self.engine.poll()
    }

    fn objects_made(&self) -> Option<u64> {
        Some(self.engine.runtime.counters().objects_created)
    }
}

/// The graphs and plans of a workload's first three frames. The last is the same ever after.
pub fn first_plans(gpu: &Gpu, workload: &Workload, options: Options) -> Result<[(Graph, Plan); 3]> {
    let mut engine = Engine::new(gpu, unlabelled(options))?;
    let mut declarer = Declarer::new(&mut engine.runtime, workload.clone());
    let mut run = |declare: fn(&mut Declarer, &Runtime) -> Frame<'static>| {
        let mut frame = declare(&mut declarer, &engine.runtime);
        let prepared = engine.runtime.prepare(&mut frame, &mut engine.allocator)?;
        let planned = (prepared.graph().clone(), prepared.plan().clone());
        prepared.submit(&mut ()).map(|_| planned)
    };
    Ok([run(Declarer::first_frame)?, run(Declarer::frame)?, run(Declarer::frame)?])
}
