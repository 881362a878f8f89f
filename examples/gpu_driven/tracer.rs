//! The ray-tracing pipeline for shadows and its shader binding table, in plain ash.

use anyhow::{Result, ensure};
use framewright_samples::{create_module, shader};
use framewright_vulkan::ash::{self, khr, vk};
use framewright_vulkan::bootstrap::Context;
use framewright_vulkan::{Buffer, Image, Pass, PersistentBuffer};

use crate::geometry::load;

/// The bindings of `shadows.rgen`, in the order of [`Inputs`].
const BINDINGS: [vk::DescriptorType; 5] = [
    vk::DescriptorType::UNIFORM_BUFFER,
    vk::DescriptorType::COMBINED_IMAGE_SAMPLER,
    vk::DescriptorType::COMBINED_IMAGE_SAMPLER,
    vk::DescriptorType::STORAGE_IMAGE,
    vk::DescriptorType::ACCELERATION_STRUCTURE_KHR,
];
/// The size of a shader group's handle on every device, and a stride that suits them all.
const HANDLE_BYTES: usize = 32;
const RECORD_BYTES: u64 = 64;

#[derive(Clone, Copy)]
pub struct Inputs {
    pub view: Buffer,
    pub depth: Image,
    pub normals: Image,
    pub sunlight: Image,
    pub rings: vk::AccelerationStructureKHR,
    pub table: Buffer,
}

pub struct Tracer {
    api: khr::ray_tracing_pipeline::Device,
    push: khr::push_descriptor::Device,
    sampler: vk::Sampler,
    set_layout: vk::DescriptorSetLayout,
    layout: vk::PipelineLayout,
    pipeline: vk::Pipeline,
    /// One record each for ray generation, a miss and a hit.
    pub table: PersistentBuffer,
}

impl Tracer {
    pub fn new(context: &mut Context) -> Result<Self> {
        ensure!(context.capabilities().push_descriptor, "tracing needs VK_KHR_push_descriptor");
        let device = context.device();
        let api = khr::ray_tracing_pipeline::Device::new(&context.desc().instance, device);
        let push = khr::push_descriptor::Device::new(&context.desc().instance, device);

        let bindings = [0, 1, 2, 3, 4].map(|number| vk::DescriptorSetLayoutBinding {
            binding: number,
            descriptor_type: BINDINGS[number as usize],
            descriptor_count: 1,
            stage_flags: vk::ShaderStageFlags::RAYGEN_KHR,
            ..Default::default()
        });
        let flags = vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR;
        let info = vk::DescriptorSetLayoutCreateInfo::default().flags(flags).bindings(&bindings);
        // SAFETY: the device has push descriptors and ray tracing.
        let (set_layout, layout, sampler) = unsafe {
            let sets = [device.create_descriptor_set_layout(&info, None)?];
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets);
            let layout = device.create_pipeline_layout(&info, None)?;
            (sets[0], layout, device.create_sampler(&Default::default(), None)?)
        };

        // SAFETY: the device has ray tracing.
        let module = |code| unsafe { create_module(device, code) };
        let stage = |stage, module| {
            vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module).name(c"main")
        };
        let stages = [
            stage(vk::ShaderStageFlags::RAYGEN_KHR, module(shader!("gpu_driven/shadows.rgen"))?),
            stage(vk::ShaderStageFlags::MISS_KHR, module(shader!("gpu_driven/shadows.rmiss"))?),
        ];
        use vk::{RayTracingShaderGroupTypeKHR as Kind, SHADER_UNUSED_KHR as NONE};
        let groups = [(Kind::GENERAL, 0), (Kind::GENERAL, 1), (Kind::TRIANGLES_HIT_GROUP, NONE)]
            .map(|(kind, stage)| {
                let group = vk::RayTracingShaderGroupCreateInfoKHR::default()
                    .ty(kind)
                    .general_shader(stage);
                group.closest_hit_shader(NONE).any_hit_shader(NONE).intersection_shader(NONE)
            });
        let info = vk::RayTracingPipelineCreateInfoKHR::default()
            .stages(&stages)
            .groups(&groups)
            .max_pipeline_ray_recursion_depth(1)
            .layout(layout);
        // SAFETY: all that the info points to is alive, and a pipeline does not need its modules
        // once it is built.
        let (pipeline, handles) = unsafe {
            let built = api.create_ray_tracing_pipelines(
                Default::default(),
                Default::default(),
                &[info],
                None,
            );
            stages.iter().for_each(|stage| device.destroy_shader_module(stage.module, None));
            let (pipeline, count) = (built.map_err(|failed| failed.1)?[0], groups.len());
            (
                pipeline,
                api.get_ray_tracing_shader_group_handles(
                    pipeline,
                    0,
                    count as u32,
                    count * HANDLE_BYTES,
                )?,
            )
        };

        let padding = [0; RECORD_BYTES as usize - HANDLE_BYTES];
        let records: Vec<u8> =
            handles.chunks(HANDLE_BYTES).flat_map(|handle| [handle, &padding].concat()).collect();
        let usage = vk::BufferUsageFlags::SHADER_BINDING_TABLE_KHR
            | vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS;
        Ok(Self {
            api,
            push,
            sampler,
            set_layout,
            layout,
            pipeline,
            table: load(context, "shader table", &records, usage)?,
        })
    }

    /// Traces one ray for each pixel.
    pub fn trace(&self, pass: &Pass<'_>, inputs: Inputs) -> Result<()> {
        let view = [pass.buffer(inputs.view)?.descriptor()];
        let depth = [pass.descriptor(inputs.depth)?.sampler(self.sampler)];
        let normals = [pass.descriptor(inputs.normals)?.sampler(self.sampler)];
        let sunlight = [pass.descriptor(inputs.sunlight)?];
        let mut rings = vk::WriteDescriptorSetAccelerationStructureKHR::default()
            .acceleration_structures(std::slice::from_ref(&inputs.rings));
        let write = |number: usize| {
            let write = vk::WriteDescriptorSet::default().dst_binding(number as u32);
            write.descriptor_type(BINDINGS[number])
        };
        let writes = [
            write(0).buffer_info(&view),
            write(1).image_info(&depth),
            write(2).image_info(&normals),
            write(3).image_info(&sunlight),
            write(4).descriptor_count(1).push_next(&mut rings),
        ];

        let size = pass.image(inputs.sunlight)?.extent;
        let first = pass.buffer(inputs.table)?.address;
        let [generate, miss, hit] = [0, 1, 2].map(|record| vk::StridedDeviceAddressRegionKHR {
            device_address: first + record * RECORD_BYTES,
            stride: RECORD_BYTES,
            size: RECORD_BYTES,
        });
        let point = vk::PipelineBindPoint::RAY_TRACING_KHR;
        // SAFETY: the writes fit the layout, and the table holds the pipeline's groups.
        unsafe {
            pass.device().cmd_bind_pipeline(pass.cmd(), point, self.pipeline);
            self.push.cmd_push_descriptor_set(pass.cmd(), point, self.layout, 0, &writes);
            self.api.cmd_trace_rays(
                pass.cmd(),
                &generate,
                &miss,
                &hit,
                &Default::default(),
                size.width,
                size.height,
                1,
            )
        };
        Ok(())
    }

    /// # Safety
    /// The GPU is done with it, and it is not used again.
    pub unsafe fn destroy(&self, device: &ash::Device) {
        // SAFETY: as stated.
        unsafe {
            device.destroy_pipeline(self.pipeline, None);
            device.destroy_pipeline_layout(self.layout, None);
            device.destroy_descriptor_set_layout(self.set_layout, None);
            device.destroy_sampler(self.sampler, None);
        }
    }
}
