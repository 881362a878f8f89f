//! The frame's existing objects, and the states in which each graph leaves them for the next.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use framewright_core::*;
use framewright_vulkan::gpu_allocator::MemoryLocation;
use framewright_vulkan::{BufferDesc, ExternalBuffer, ExternalImage, ImageDesc, ToVulkan};

use super::generate::Generator;
use super::histories::Paired;
use super::objects::{Object, Objects};

pub type Declared<'a> = framewright_vulkan::Frame<'a, Generator, anyhow::Error>;

#[derive(Clone, Copy)]
pub enum External {
    Image(ExternalImage),
    Buffer(ExternalBuffer),
}

/// An object, and the states in which the last graph left its parts.
pub struct Import {
    pub object: External,
    pub states: Vec<(Part, State)>,
}

pub type Imports = BTreeMap<ResourceId, Import>;

impl Import {
    /// Declares it in a graph other than the frame's own.
    pub fn bring_into(&self, graph: &mut Declared<'_>, name: &str) -> ResourceId {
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

    pub fn follow(&mut self, graph: &Declared<'_>, id: ResourceId) {
        let states = graph.final_states(graph.graph().handle(id));
        self.states = states.map(|(part, state)| (part.clone(), state)).collect();
    }
}

pub fn select(graph: &Graph, id: ResourceId, part: &Part, aspects: Aspects) -> Handle {
    let selected = match part.clone() {
        Part::Bytes(bytes) => graph.as_buffer(id).map(|buffer| buffer.range(bytes).into()),
        Part::Texels { mips, layers, .. } => {
            graph.as_image(id).map(|image| image.mips(mips).layers(layers).aspects(aspects).into())
        }
    };
    selected.unwrap_or(graph.handle(id))
}

pub fn describe_image(resource: &Resource) -> ImageDesc {
    let format = resource.format.to_vk();
    let desc = match resource.shape {
        Shape::Image1d => ImageDesc::new_1d(format, resource.extent.width),
        Shape::Image3d => ImageDesc::new_3d(format, resource.extent),
        _ => ImageDesc::new_2d(format, resource.extent),
    };
    let desc = desc.mips(resource.mips).layers(resource.layers).samples(resource.samples);
    let desc = desc.usage(resource.image_usage.to_vk()).flags(resource.image_flags.to_vk());
    if resource.traits.concurrent { desc.concurrent() } else { desc }
}

pub fn describe_buffer(resource: &Resource) -> BufferDesc {
    let desc = BufferDesc::new(resource.size).usage(resource.buffer_usage.to_vk());
    if resource.traits.concurrent { desc.concurrent() } else { desc }
}

/// `object` was created from `resource`, has memory, and outlasts the frames that it is given to.
fn wrap(object: Object, resource: &Resource) -> External {
    match object {
        Object::Image(image) => {
            // SAFETY: as stated.
            External::Image(unsafe { ExternalImage::new(image, describe_image(resource)) })
        }
        Object::Buffer(buffer) => {
            // SAFETY: as stated.
            External::Buffer(unsafe { ExternalBuffer::new(buffer, describe_buffer(resource)) })
        }
    }
}

/// Makes the existing objects of `graph`, apart from the members of `histories`. Those that are
/// `overlapped` share their memory.
pub fn create_imports(
    graph: &Graph,
    objects: &mut Objects,
    histories: &[Paired],
    overlapped: &[ResourceId],
) -> Result<Imports> {
    let (mut imports, mut sharing) = (Imports::new(), Vec::new());
    let members: BTreeSet<_> = histories.iter().flat_map(|paired| &paired.members).collect();
    let is_import = |id: &ResourceId| graph.resource(*id).pre_exists() && !members.contains(id);
    for id in graph.resource_ids().filter(is_import) {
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
