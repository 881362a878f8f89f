//! A workload through vulkano-taskgraph.
//!
//! Its images and buffers are made once, and its accesses and edges are worked out ahead of time.
//! Raster passes use dynamic rendering, which spares it a render pass and a framebuffer for each.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail};
use ash::vk::{self, Handle as _};
use framewright_vulkan::framewright_core::{Resource, Role, UseId};
use framewright_vulkan::{Effect, Options, Stages};
use vulkano::buffer::{Buffer, BufferCreateInfo};
use vulkano::device::{
    Device, DeviceCreateInfo, DeviceExtensions, DeviceFeatures, Queue, QueueCreateInfo,
};
use vulkano::image::{Image, ImageCreateInfo};
use vulkano::instance::Instance;
use vulkano::memory::allocator::DeviceLayout;
use vulkano::{VulkanError, VulkanLibrary, VulkanObject};
use vulkano_taskgraph::command_buffer::RecordingCommandBuffer;
use vulkano_taskgraph::graph::{CompileInfo, ExecutableTaskGraph, NodeId, ResourceMap, TaskGraph};
use vulkano_taskgraph::resource::{AccessTypes, Flight, ImageLayoutType, Resources};
use vulkano_taskgraph::{Id, QueueFamilyType, Task, TaskContext, TaskResult};

use super::Content;
use super::framewright::first_plans;
use crate::gpu::Gpu;
use crate::measure::Contender;
use crate::raw::{Bodies, Descriptor, Objects, Scope, Views};
use crate::workload::{WorkUse, Workload, one_queue};

#[derive(Clone, Copy)]
enum Object {
    Image(Id<Image>),
    Buffer(Id<Buffer>),
}

/// What the tasks share.
struct World {
    device: ash::Device,
    /// By pass.
    scopes: Vec<Option<Scope>>,
    /// With each pass's descriptors, unless the passes are empty.
    bodies: Option<(Bodies, Vec<Vec<Descriptor>>)>,
}

struct PassTask(usize);

impl Task for PassTask {
    type World = World;

    unsafe fn execute(
        &self,
        cmd: &mut RecordingCommandBuffer<'_>,
        _: &mut TaskContext<'_>,
        world: &World,
    ) -> TaskResult {
        let body = || {
            if let Some((bodies, descriptors)) = &world.bodies {
                // SAFETY: rendering has begun if the pass draws.
                unsafe { bodies.record(cmd.handle(), self.0, &descriptors[self.0], 0) };
            }
        };
        match &world.scopes[self.0] {
            // SAFETY: the task has declared its attachments.
            Some(scope) => unsafe { scope.record(&world.device, cmd.handle(), body) },
            None => body(),
        }
        Ok(())
    }
}

/// One pass's accesses to one resource. The task graph knows no subresources.
struct Touch {
    resource: usize,
    access: AccessTypes,
    layout: ImageLayoutType,
    writes: bool,
}

impl Touch {
    fn layout(&self) -> vk::ImageLayout {
        self.access.image_layout(self.layout).into()
    }
}

pub struct Vulkano {
    declares_anew: bool,
    executable: Option<ExecutableTaskGraph<World>>,
    /// By pass.
    touches: Vec<Vec<Touch>>,
    edges: BTreeSet<(usize, usize)>,
    nodes: Vec<NodeId>,
    objects: Vec<Object>,
    world: World,
    _views: Views,
    flight: Id<Flight>,
    resources: Arc<Resources>,
    queue: Arc<Queue>,
}

impl Vulkano {
    pub fn new(
        gpu: &Gpu,
        workload: &Workload,
        declares_anew: bool,
        content: Content<'_>,
    ) -> Result<Self> {
        let has_bodies = !matches!(content, Content::Nothing);
        let queue = open_queue(gpu, has_bodies)?;
        let resources = Resources::new(queue.device(), &Default::default());
        let [_, _, planned] =
            first_plans(gpu, workload, Options { merge_passes: false, ..one_queue() })?;
        let (graph, plan) = &planned;
        let objects = plan
            .resources
            .iter()
            .map(|resource| create(&resources, &resource.object))
            .collect::<Result<Vec<_>>>()?;
        let touches =
            workload.passes.iter().map(|pass| touches(&pass.uses)).collect::<Result<Vec<_>>>()?;

        // SAFETY: the handles are vulkano's, and these tables go before its device does.
        let (device, instance) = unsafe {
            let instance =
                ash::Instance::load(gpu.desc.entry.static_fn(), queue.device().instance().handle());
            (ash::Device::load(instance.fp_v1_0(), queue.device().handle()), instance)
        };
        let mut views = Views::new(&device);
        let mut scopes = Vec::new();
        for (step, touches) in plan.steps.iter().zip(&touches) {
            let find = |id: UseId| {
                let resource = graph.uses()[id.index()].resource.index();
                let touch = touches.iter().find(|touch| touch.resource == resource);
                let (Object::Image(image), Some(touch)) = (objects[resource], touch) else {
                    unreachable!("an attachment is an image that its pass touches")
                };
                (
                    resources
                        .image(image)
                        .map_or(vk::Image::null(), |state| state.image().handle()),
                    touch.layout(),
                )
            };
            let scope = step
                .rendering
                .as_ref()
                .map(|rendering| Scope::new(&planned, rendering, &mut views, find));
            scopes.push(scope.transpose()?);
        }
        let mut bodies = None;
        if has_bodies {
            let made = Bodies::new(&instance, &device, workload)?;
            let descriptors =
                made.describe_all(workload, &mut views, |pass, slot| {
                    match objects[slot.used.resource] {
                        Object::Image(id) => (
                            resources.image(id).map_or(0, |state| state.image().handle().as_raw()),
                            touches[pass][slot.position].layout(),
                        ),
                        Object::Buffer(id) => (
                            resources
                                .buffer(id)
                                .map_or(0, |state| state.buffer().handle().as_raw()),
                            vk::ImageLayout::UNDEFINED,
                        ),
                    }
                })?;
            bodies = Some((made, descriptors));
        }
        Ok(Self {
            declares_anew,
            executable: None,
            edges: edges(&touches, &objects),
            nodes: Vec::with_capacity(touches.len()),
            touches,
            objects,
            world: World { device, scopes, bodies },
            _views: views,
            flight: resources.create_flight(1)?,
            resources,
            queue,
        })
    }

    fn compile(&mut self) -> Result<ExecutableTaskGraph<World>> {
        let mut graph =
            TaskGraph::new(&self.resources, self.touches.len() as u32, self.objects.len() as u32);
        self.nodes.clear();
        for (pass, touches) in self.touches.iter().enumerate() {
            let mut node =
                graph.create_task_node("pass", QueueFamilyType::Graphics, PassTask(pass));
            for touch in touches {
                match self.objects[touch.resource] {
                    Object::Image(image) => node.image_access(image, touch.access, touch.layout),
                    Object::Buffer(buffer) => node.buffer_access(buffer, touch.access),
                };
            }
            self.nodes.push(node.build());
        }
        self.edges
            .iter()
            .try_for_each(|&(from, to)| graph.add_edge(self.nodes[from], self.nodes[to]))?;
        let info =
            CompileInfo { queues: &[&self.queue], flight_id: self.flight, ..Default::default() };
        // SAFETY: edges order all accesses that conflict, and a graphics queue can do them all.
        unsafe { graph.compile(&info) }.map_err(|error| anyhow!("{error}"))
    }
}

impl Contender for Vulkano {
    fn submit(&mut self) -> Result<()> {
        let executable = match &mut self.executable {
            Some(executable) => executable,
            None => {
                let compiled = self.compile()?;
                self.executable.insert(compiled)
            }
        };
        // SAFETY: one frame is in flight, and no other graph uses these resources.
        Ok(unsafe { executable.execute(ResourceMap::new(executable)?, &self.world, || {}) }?)
    }

    fn poll(&mut self) -> Result<bool> {
        match self.resources.flight(self.flight)?.wait(Some(Duration::ZERO)) {
            Err(VulkanError::Timeout) => return Ok(false),
            waited => waited?,
        }
        self.executable.take_if(|_| self.declares_anew);
        Ok(true)
    }
}

/// A device of vulkano's own, on the same GPU.
fn open_queue(gpu: &Gpu, khr_push_descriptor: bool) -> Result<Arc<Queue>> {
    let instance = Instance::new(VulkanLibrary::new()?, Default::default())?;
    let mut devices = instance.enumerate_physical_devices()?;
    let physical = devices
        .find(|device| device.properties().device_name == gpu.name)
        .context("vulkano lacks the GPU")?;
    let info = DeviceCreateInfo {
        queue_create_infos: vec![QueueCreateInfo {
            queue_family_index: gpu.desc.graphics.family,
            ..Default::default()
        }],
        enabled_extensions: DeviceExtensions { khr_push_descriptor, ..DeviceExtensions::empty() },
        enabled_features: DeviceFeatures {
            synchronization2: true,
            dynamic_rendering: true,
            ..DeviceFeatures::empty()
        },
        ..Default::default()
    };
    Device::new(physical, info)?.1.next().context("vulkano made no queue")
}

fn create(resources: &Resources, object: &Resource) -> Result<Object> {
    if !object.is_image() {
        let usage = vk::BufferUsageFlags::from_raw(object.buffer_usage.bits() as _).into();
        let layout =
            DeviceLayout::from_size_alignment(object.size, 1).context("the buffer is empty")?;
        let info = BufferCreateInfo { usage, ..Default::default() };
        return Ok(Object::Buffer(resources.create_buffer(info, Default::default(), layout)?));
    }
    let (raw, unknown) =
        (Objects::image_info(object), |()| anyhow!("vulkano has no such image as {object:?}"));
    let info = ImageCreateInfo {
        flags: raw.flags.into(),
        image_type: raw.image_type.try_into().map_err(unknown)?,
        format: raw.format.try_into().map_err(unknown)?,
        extent: [raw.extent.width, raw.extent.height, raw.extent.depth],
        array_layers: raw.array_layers,
        mip_levels: raw.mip_levels,
        samples: raw.samples.try_into().map_err(unknown)?,
        usage: raw.usage.into(),
        ..Default::default()
    };
    Ok(Object::Image(resources.create_image(info, Default::default())?))
}

fn touches(uses: &[WorkUse]) -> Result<Vec<Touch>> {
    let mut touches: Vec<Touch> = Vec::new();
    for used in uses {
        let (access, writes) = (access(used)?, used.effect != Effect::Read);
        let mut touch =
            Touch { resource: used.resource, access, layout: ImageLayoutType::Optimal, writes };
        // Two uses of one image must agree on its layout.
        if touches
            .iter()
            .any(|other| other.resource == touch.resource && other.layout() != touch.layout())
        {
            let same = touches.iter_mut().filter(|other| other.resource == used.resource);
            same.chain([&mut touch]).for_each(|touch| touch.layout = ImageLayoutType::General);
        }
        touches.push(touch);
    }
    Ok(touches)
}

fn access(used: &WorkUse) -> Result<AccessTypes> {
    use AccessTypes as A;
    let by_stage = |compute, vertex, fragment| match used.stages {
        Stages::COMPUTE_SHADER => compute,
        Stages::VERTEX_SHADER => vertex,
        _ => fragment,
    };
    let by_effect = |read, write| match used.effect {
        Effect::Read => read,
        Effect::Overwrite => write,
        Effect::Update => read | write,
    };
    Ok(match used.role {
        Role::Color | Role::Resolve => {
            by_effect(A::COLOR_ATTACHMENT_READ, A::COLOR_ATTACHMENT_WRITE)
        }
        Role::Depth if used.effect == Effect::Read => A::DEPTH_STENCIL_ATTACHMENT_READ,
        Role::Depth => A::DEPTH_STENCIL_ATTACHMENT_WRITE,
        Role::Sampled => by_stage(
            A::COMPUTE_SHADER_SAMPLED_READ,
            A::VERTEX_SHADER_SAMPLED_READ,
            A::FRAGMENT_SHADER_SAMPLED_READ,
        ),
        Role::Storage => by_effect(
            by_stage(
                A::COMPUTE_SHADER_STORAGE_READ,
                A::VERTEX_SHADER_STORAGE_READ,
                A::FRAGMENT_SHADER_STORAGE_READ,
            ),
            by_stage(
                A::COMPUTE_SHADER_STORAGE_WRITE,
                A::VERTEX_SHADER_STORAGE_WRITE,
                A::FRAGMENT_SHADER_STORAGE_WRITE,
            ),
        ),
        Role::Uniform => by_stage(
            A::COMPUTE_SHADER_UNIFORM_READ,
            A::VERTEX_SHADER_UNIFORM_READ,
            A::FRAGMENT_SHADER_UNIFORM_READ,
        ),
        Role::Vertex => A::VERTEX_ATTRIBUTE_READ,
        Role::Index => A::INDEX_READ,
        Role::Indirect => A::INDIRECT_COMMAND_READ,
        Role::Transfer => by_effect(A::COPY_TRANSFER_READ, A::COPY_TRANSFER_WRITE),
        role => bail!("no vulkano access is set down for {role:?}"),
    })
}

/// An edge for each conflict, and one from each dead end to the last pass, since the graph must be
/// connected.
fn edges(touches: &[Vec<Touch>], objects: &[Object]) -> BTreeSet<(usize, usize)> {
    #[derive(Clone, Default)]
    struct History {
        writer: Option<usize>,
        readers: Vec<usize>,
        layout: vk::ImageLayout,
    }

    let (mut edges, mut histories) = (BTreeSet::new(), vec![History::default(); objects.len()]);
    for (pass, touch) in touches
        .iter()
        .enumerate()
        .flat_map(|(pass, list)| list.iter().map(move |touch| (pass, touch)))
    {
        let history = &mut histories[touch.resource];
        let transitions =
            matches!(objects[touch.resource], Object::Image(_)) && history.layout != touch.layout();
        let mut earlier = Vec::from_iter(history.writer);
        if touch.writes || transitions {
            earlier = if history.readers.is_empty() {
                earlier
            } else {
                std::mem::take(&mut history.readers)
            };
            (history.writer, history.layout) = (Some(pass), touch.layout());
        } else {
            history.readers.push(pass);
        }
        edges.extend(earlier.into_iter().filter(|&from| from != pass).map(|from| (from, pass)));
    }
    let last = touches.len() - 1;
    let dead_ends: Vec<_> =
        (0..last).filter(|&pass| edges.range((pass, 0)..(pass + 1, 0)).next().is_none()).collect();
    edges.extend(dead_ends.into_iter().map(|pass| (pass, last)));
    edges
}
