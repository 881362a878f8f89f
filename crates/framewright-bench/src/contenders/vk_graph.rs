//! A workload through vk-graph, which declares each frame anew.
//!
//! Its images and buffers are made once, and its accesses are worked out ahead of time. It begins
//! rendering only for a pipeline, so its raster passes bind all that they would draw with, and are
//! spared their rendering scopes and their draws.

use std::sync::Arc;

use anyhow::{Context as _, Result, bail};
use ash::vk::{self, Handle as _};
use framewright_vulkan::framewright_core::{Resource, Role};
use framewright_vulkan::{Effect, Part, Stages, ToVulkan};
use vk_graph::Graph;
use vk_graph::driver::buffer::{Buffer, BufferInfo};
use vk_graph::driver::device::Device;
use vk_graph::driver::fence::Fence;
use vk_graph::driver::image::{Image, ImageInfo, SampleCount};
use vk_graph::driver::instance::{Instance, InstanceInfo};
use vk_graph::driver::physical_device::PhysicalDevice;
use vk_graph::driver::sync::AccessType;
use vk_graph::node::{BufferNode, ImageNode};
use vk_graph::pool::hash::HashPool;

use super::Content;
use crate::gpu::Gpu;
use crate::measure::Contender;
use crate::raw::{Bodies, Descriptor, Objects, Views, subresources};
use crate::workload::{WorkUse, Workload};

enum Object {
    Image(Arc<Image>),
    Buffer(Arc<Buffer>),
}

#[derive(Clone, Copy)]
enum Node {
    Image(ImageNode),
    Buffer(BufferNode),
}

struct Touch {
    resource: usize,
    /// `None` for all of the resource.
    range: Option<vk::ImageSubresourceRange>,
    access: AccessType,
}

pub struct VkGraph {
    fence: Option<Fence>,
    /// By pass.
    touches: Vec<Vec<Touch>>,
    /// With each pass's descriptors, unless the passes are empty.
    bodies: Option<Arc<(Bodies, Vec<Vec<Descriptor>>)>>,
    _views: Views,
    objects: Vec<Object>,
    nodes: Vec<Node>,
    pool: HashPool,
    family: u32,
}

impl VkGraph {
    pub fn new(gpu: &Gpu, workload: &Workload, content: Content<'_>) -> Result<Self> {
        let instance = Instance::create(InstanceInfo::default())?;
        let mut devices = Instance::physical_devices(&instance)?.into_iter();
        let physical = devices.find(|device| device.properties_v1_0.device_name == gpu.name);
        let physical = physical.context("vk-graph lacks the GPU")?;
        let has_bodies = !matches!(content, Content::Nothing);
        let device = if has_bodies {
            device_for_bodies(physical)?
        } else {
            Device::try_from_physical_device(physical)?
        };
        let objects = workload.resources.iter().map(|resource| create(&device, &resource.object));
        let objects = objects.collect::<Result<Vec<_>>>()?;
        let (mut views, mut bodies) = (Views::new(&device), None);
        if has_bodies {
            let made = Bodies::new(&instance, &device, workload)?;
            let descriptors = made.describe_all(workload, &mut views, |_, slot| {
                let raw = match &objects[slot.used.resource] {
                    Object::Image(image) => image.handle.as_raw(),
                    Object::Buffer(buffer) => buffer.handle.as_raw(),
                };
                // No shader uses the descriptor, so its layout need not be the image's.
                (raw, vk::ImageLayout::GENERAL)
            })?;
            bodies = Some(Arc::new((made, descriptors)));
        }
        Ok(Self {
            fence: None,
            touches: workload
                .passes
                .iter()
                .map(|pass| touches(&pass.uses))
                .collect::<Result<_>>()?,
            bodies,
            _views: views,
            objects,
            nodes: Vec::with_capacity(workload.resources.len()),
            pool: HashPool::new(&device),
            family: gpu.desc.graphics.family,
        })
    }
}

impl Contender for VkGraph {
    fn submit(&mut self) -> Result<()> {
        let mut graph = Graph::new();
        self.nodes.clear();
        self.nodes.extend(self.objects.iter().map(|object| match object {
            Object::Image(image) => Node::Image(graph.bind_resource(image)),
            Object::Buffer(buffer) => Node::Buffer(graph.bind_resource(buffer)),
        }));
        for (pass, touches) in self.touches.iter().enumerate() {
            let mut command = graph.begin_cmd();
            for &Touch { resource, range, access } in touches {
                match (self.nodes[resource], range) {
                    (Node::Image(image), Some(range)) => {
                        command.set_subresource_access(image, range, access)
                    }
                    (Node::Image(image), None) => command.set_resource_access(image, access),
                    (Node::Buffer(buffer), _) => command.set_resource_access(buffer, access),
                }
            }
            let Some(shared) = self.bodies.clone() else {
                command.record_cmd_mut(|_| {});
                continue;
            };
            command.record_cmd_mut(move |cmd| {
                let (bodies, descriptors) = &*shared;
                // SAFETY: the command buffer is recording outside any rendering, and nothing draws.
                unsafe {
                    if bodies.draws(pass) {
                        bodies.bind(cmd.handle, pass, &descriptors[pass], 0);
                    } else {
                        bodies.record(cmd.handle, pass, &descriptors[pass], 0);
                    }
                }
            });
        }
        self.fence = Some(graph.finalize().queue_submit(&mut self.pool, self.family, 0)?);
        Ok(())
    }

    fn poll(&mut self) -> Result<bool> {
        let complete = self.fence.as_ref().map_or(Ok(true), Fence::status)?;
        self.fence.take_if(|_| complete);
        Ok(complete)
    }
}

/// vk-graph's usual device, with what [`Bodies`] needs besides.
fn device_for_bodies(physical: PhysicalDevice) -> Result<Device> {
    // SAFETY: the lists are vk-graph's, with one more extension and feature that the GPU has.
    unsafe {
        let device = physical.create_ash_device(|info| {
            let count = info.enabled_extension_count as usize;
            let mut names =
                std::slice::from_raw_parts(info.pp_enabled_extension_names, count).to_vec();
            names.push(ash::khr::push_descriptor::NAME.as_ptr());
            let mut rendering =
                vk::PhysicalDeviceDynamicRenderingFeatures::default().dynamic_rendering(true);
            let info = info.enabled_extension_names(&names).push_next(&mut rendering);
            physical.instance.create_device(physical.handle, &info, None)
        })?;
        Ok(Device::try_from_ash(device, physical)?)
    }
}

fn create(device: &Device, object: &Resource) -> Result<Object> {
    if !object.is_image() {
        let info = BufferInfo::device_mem(object.size, object.buffer_usage.to_vk());
        return Ok(Object::Buffer(Arc::new(Buffer::create(device, info)?)));
    }
    let raw = Objects::image_info(object);
    let mut info = ImageInfo::image_2d(raw.extent.width, raw.extent.height, raw.format, raw.usage);
    (info.image_type, info.depth, info.flags) = (raw.image_type, raw.extent.depth, raw.flags);
    (info.mip_level_count, info.array_layer_count) = (raw.mip_levels, raw.array_layers);
    info.sample_count = match object.samples {
        1 => SampleCount::Type1,
        4 => SampleCount::Type4,
        samples => bail!("no vk-graph sample count is set down for {samples}"),
    };
    Ok(Object::Image(Arc::new(Image::create(device, info)?)))
}

fn touches(uses: &[WorkUse]) -> Result<Vec<Touch>> {
    // It has no access for an image that is sampled and tested against at once; the test stands for
    // both.
    let is_tested = |used: &WorkUse| {
        let tests = |other: &WorkUse| {
            (other.role, other.resource, &other.part) == (Role::Depth, used.resource, &used.part)
        };
        used.role == Role::Sampled && uses.iter().any(tests)
    };
    let touch = |used: &WorkUse| {
        let range = used
            .part
            .as_deref()
            .filter(|part| matches!(part, Part::Texels { .. }))
            .map(subresources);
        Ok(Touch { resource: used.resource, range, access: access(used)? })
    };
    uses.iter().filter(|used| !is_tested(used)).map(touch).collect()
}

fn access(used: &WorkUse) -> Result<AccessType> {
    use AccessType::*;
    let (in_compute, in_vertex) =
        (used.stages == Stages::COMPUTE_SHADER, used.stages == Stages::VERTEX_SHADER);
    Ok(match (used.role, used.effect) {
        (Role::Color, Effect::Update) => ColorAttachmentReadWrite,
        (Role::Color | Role::Resolve, _) => ColorAttachmentWrite,
        (Role::Depth, Effect::Read) => DepthStencilAttachmentRead,
        (Role::Depth, _) => DepthStencilAttachmentWrite,
        (Role::Sampled, _) if in_compute => ComputeShaderReadSampledImageOrUniformTexelBuffer,
        (Role::Sampled, _) if in_vertex => VertexShaderReadSampledImageOrUniformTexelBuffer,
        (Role::Sampled, _) => FragmentShaderReadSampledImageOrUniformTexelBuffer,
        (Role::Storage, Effect::Read) if in_compute => ComputeShaderReadOther,
        (Role::Storage, Effect::Read) if in_vertex => VertexShaderReadOther,
        (Role::Storage, Effect::Read) => FragmentShaderReadOther,
        (Role::Storage, Effect::Update) if in_compute => ComputeShaderReadWrite,
        (Role::Storage, _) if in_compute => ComputeShaderWrite,
        (Role::Storage, _) => FragmentShaderWrite,
        (Role::Uniform, _) if in_compute => ComputeShaderReadUniformBuffer,
        (Role::Uniform, _) if in_vertex => VertexShaderReadUniformBuffer,
        (Role::Uniform, _) => FragmentShaderReadUniformBuffer,
        (Role::Vertex, _) => VertexBuffer,
        (Role::Index, _) => IndexBuffer,
        (Role::Indirect, _) => IndirectBuffer,
        (Role::Transfer, Effect::Read) => TransferRead,
        (Role::Transfer, _) => TransferWrite,
        (role, _) => bail!("no vk-graph access is set down for {role:?}"),
    })
}
