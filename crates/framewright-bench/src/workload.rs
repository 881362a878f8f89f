//! Frames as plain lists, which every contender declares in its own way.

use std::path::Path;

use anyhow::{Context as _, Result};
use framewright_vulkan::framewright_core::file::FrameFile;
use framewright_vulkan::framewright_core::*;

/// A frame with no pass to cull, since only Framewright would cull it.
#[derive(Clone)]
pub struct Workload {
    pub name: String,
    pub resources: Vec<WorkResource>,
    pub passes: Vec<WorkPass>,
}

#[derive(Clone)]
pub struct WorkResource {
    /// With all the usage that the frame needs.
    pub object: Resource,
    /// Its contents last from frame to frame.
    pub persistent: bool,
}

#[derive(Clone)]
pub struct WorkPass {
    pub kind: PassKind,
    pub side_effects: bool,
    pub uses: Vec<WorkUse>,
}

#[derive(Clone)]
pub struct WorkUse {
    pub resource: usize,
    /// `None` for all of the resource.
    pub part: Option<Box<Part>>,
    pub role: Role,
    pub effect: Effect,
    pub stages: Stages,
    pub clears: bool,
}

/// The declared order on the graphics queue, which is all that the peers are asked for.
pub fn one_queue() -> Options {
    Options { queues: Queues::Single, ..Options::default() }
}

fn rgba(side: u32) -> Resource {
    let format = framewright_vulkan::ToVulkan::from_vk(ash::vk::Format::R8G8B8A8_UNORM);
    Resource::image(format, Extent::new(side, side))
}

impl Workload {
    /// The live passes of `graph`, and the resources that they use.
    fn of(name: String, graph: &Graph) -> Result<Self> {
        let plan = compile(
            graph,
            &Options { alias: false, ..one_queue() },
            &mut NominalDevice::default(),
        )?;
        let used: Vec<_> =
            graph.resource_ids().filter(|id| plan.resources[id.index()].steps.is_some()).collect();
        let resource = |&id: &ResourceId| WorkResource {
            object: plan.resources[id.index()].object,
            persistent: graph.resource(id).life != Life::Transient,
        };
        let use_at = |index: usize| {
            let (declared, filled) = (&graph.uses()[index], &plan.uses[index]);
            WorkUse {
                resource: used.partition_point(|&id| id < declared.resource),
                part: Some(filled.part.clone())
                    .filter(|part| *part != Part::whole(graph.resource(declared.resource)))
                    .map(Box::new),
                role: declared.role,
                effect: filled.effect,
                stages: filled.scope.stages,
                clears: declared.clears,
            }
        };
        let pass = |id: PassId| WorkPass {
            kind: graph.passes()[id.index()].kind,
            side_effects: graph.passes()[id.index()].side_effects,
            uses: graph.uses_of(id).map(use_at).collect(),
        };
        Ok(Self {
            name,
            resources: used.iter().map(resource).collect(),
            passes: plan.order().map(pass).collect(),
        })
    }

    /// Pass i writes the 64x64 image i as storage, and samples images i-1, i/2 and i-7.
    pub fn synthetic(passes: usize) -> Result<Self> {
        let mut graph = Graph::new();
        let images: Vec<_> = (0..passes).map(|_| graph.image("image", rgba(64))).collect();
        for (i, &target) in images.iter().enumerate() {
            let mut pass = graph.pass("pass", PassKind::Compute);
            pass.uses(target, Access::STORAGE_WRITE).settings().side_effects = i + 1 == passes;
            for &source in
                std::collections::BTreeSet::from([i.wrapping_sub(1), i / 2, i.wrapping_sub(7)])
                    .range(..i)
            {
                pass.uses(images[source], Access::SAMPLED);
            }
        }
        Self::of(format!("synthetic {passes}"), &graph)
    }

    /// Each pass writes an image as storage, and samples that of the pass before.
    pub fn chain(passes: usize, extent: Extent) -> Result<Self> {
        let (mut graph, mut source) = (Graph::new(), None);
        for number in 1..=passes {
            let target = graph.image("link", Resource { extent, ..rgba(1) });
            let mut pass = graph.pass("work", PassKind::Compute);
            pass.uses(target, Access::STORAGE_WRITE).settings().side_effects = number == passes;
            if let Some(source) = source.replace(target) {
                pass.uses(source, Access::SAMPLED);
            }
        }
        Self::of(format!("chain {passes}"), &graph)
    }

    /// A random frame of about `passes` live passes, with images of up to `side` texels across.
    pub fn random(seed: u64, passes: usize, side: u32) -> Result<Self> {
        let of_length = |length| {
            Self::of(format!("random {passes}"), &FrameFile::random(seed, length, side).graph()?)
        };
        // Many of a random frame's passes are culled, so look for the length that leaves enough.
        let (mut short, mut long) = (passes - 2, 6 * passes);
        while long - short > passes.div_ceil(64) {
            let middle = (short + long) / 2;
            *(if of_length(middle)?.passes.len() < passes { &mut short } else { &mut long }) =
                middle;
        }
        of_length(long)
    }

    /// An array of 64 layers and 8 mips, each drawn from the mip above it, and then sampled whole.
    pub fn mips_and_layers() -> Result<Self> {
        let (mut graph, mips, layers) = (Graph::new(), 8, 64);
        let array = graph.image("array", Resource { mips, layers, ..rgba(128) });
        for (layer, mip) in (0..layers).flat_map(|layer| (0..mips).map(move |mip| (layer, mip))) {
            let mut pass = graph.pass("reduce", PassKind::Raster);
            pass.color(array.layer(layer).mip(mip).discard());
            if mip > 0 {
                pass.uses(array.layer(layer).mip(mip - 1), Access::SAMPLED);
            }
        }
        graph
            .pass("read", PassKind::Compute)
            .uses(array, Access::SAMPLED)
            .settings()
            .side_effects = true;
        Self::of("8 mips x 64 layers".into(), &graph)
    }

    /// The frames in the repository's `frames` folder.
    pub fn shipped() -> Result<Vec<Self>> {
        let texts = [
            include_str!("../../../frames/textbook.json"),
            include_str!("../../../frames/streaming_msaa.json"),
            include_str!("../../../frames/deferred_async.json"),
            include_str!("../../../frames/forward_post.json"),
        ];
        texts.into_iter().map(Self::parse).collect()
    }

    fn parse(text: &str) -> Result<Self> {
        let file = FrameFile::parse(text)?;
        Self::of(file.name.clone(), &file.graph()?)
    }

    /// The frame in a file.
    pub fn read(path: &Path) -> Result<Self> {
        let read = || Self::parse(&std::fs::read_to_string(path)?);
        read().with_context(|| format!("reading {}", path.display()))
    }

    /// The synthetic frames, the shipped ones, and random ones.
    pub fn standard(seed: u64) -> Result<Vec<Self>> {
        let synthetic = [16, 64, 256, 1024].map(Self::synthetic);
        let random = [64, 256, 1024].map(|passes| Self::random(seed, passes, 256));
        synthetic.into_iter().chain(Self::shipped()?.into_iter().map(Ok)).chain(random).collect()
    }
}
