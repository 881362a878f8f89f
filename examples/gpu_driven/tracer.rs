//! The ray-tracing pipeline for shadows, and its shader binding table.

use anyhow::Result;
use framewright_samples::{Binding, Harness, Pipelines, Program, Slot, shader};
use framewright_vulkan::ash::{self, khr, vk};
use framewright_vulkan::{Buffer, Extent, Pass, PersistentBuffer};

use crate::geometry::load;

const PROGRAM: &str = "trace shadows";
/// The size of a shader group's handle on every device, and a stride that suits them all.
const HANDLE_BYTES: usize = 32;
const RECORD_BYTES: u64 = 64;

pub struct Tracer {
    api: khr::ray_tracing_pipeline::Device,
    pipeline: vk::Pipeline,
    /// One record each for ray generation, a miss and a hit.
    pub table: PersistentBuffer,
}

impl Tracer {
    pub fn new(Harness { context, pipelines, .. }: &mut Harness) -> Result<Self> {
        let slots = [Slot::Uniform, Slot::Sampled, Slot::Sampled, Slot::StorageImage, Slot::Structure];
        pipelines.define(PROGRAM, Program::new(&[], &slots))?;
        let device = context.device();
        let api = khr::ray_tracing_pipeline::Device::new(&context.desc().instance, device);

        let stage =
            |stage, module| vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module).name(c"main");
        let stages = [
            stage(vk::ShaderStageFlags::RAYGEN_KHR, shader!("gpu_driven/shadows.rgen").create_module(device)?),
            stage(vk::ShaderStageFlags::MISS_KHR, shader!("gpu_driven/shadows.rmiss").create_module(device)?),
        ];
        use vk::{RayTracingShaderGroupTypeKHR as Kind, SHADER_UNUSED_KHR as NONE};
        let groups =
            [(Kind::GENERAL, 0), (Kind::GENERAL, 1), (Kind::TRIANGLES_HIT_GROUP, NONE)].map(|(kind, stage)| {
                let group = vk::RayTracingShaderGroupCreateInfoKHR::default().ty(kind).general_shader(stage);
                group.closest_hit_shader(NONE).any_hit_shader(NONE).intersection_shader(NONE)
            });
        let info = vk::RayTracingPipelineCreateInfoKHR::default()
            .stages(&stages)
            .groups(&groups)
            .max_pipeline_ray_recursion_depth(1)
            .layout(pipelines.layout(PROGRAM)?);
        // SAFETY: all that the info points to is alive, and a pipeline does not need its modules once it is built.
        let (pipeline, handles) = unsafe {
            let built = api.create_ray_tracing_pipelines(Default::default(), Default::default(), &[info], None);
            stages.iter().for_each(|stage| device.destroy_shader_module(stage.module, None));
            let (pipeline, count) = (built.map_err(|failed| failed.1)?[0], groups.len());
            (pipeline, api.get_ray_tracing_shader_group_handles(pipeline, 0, count as u32, count * HANDLE_BYTES)?)
        };

        let padding = [0; RECORD_BYTES as usize - HANDLE_BYTES];
        let records: Vec<u8> = handles.chunks(HANDLE_BYTES).flat_map(|handle| [handle, &padding].concat()).collect();
        let usage = vk::BufferUsageFlags::SHADER_BINDING_TABLE_KHR | vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS;
        Ok(Self { api, pipeline, table: load(context, "shader table", &records, usage)? })
    }

    /// Traces one ray for each pixel.
    pub fn trace(
        &self,
        pass: &Pass<'_>,
        pipelines: &Pipelines,
        bindings: &[Binding],
        table: Buffer,
        size: Extent,
    ) -> Result<()> {
        pipelines.bind_own(pass, PROGRAM, (vk::PipelineBindPoint::RAY_TRACING_KHR, self.pipeline), bindings)?;
        let first = pass.buffer(table)?.address;
        let [generate, miss, hit] = [0, 1, 2].map(|record| vk::StridedDeviceAddressRegionKHR {
            device_address: first + record * RECORD_BYTES,
            stride: RECORD_BYTES,
            size: RECORD_BYTES,
        });
        // SAFETY: the pipeline and its descriptors are bound, and the table holds its groups.
        unsafe {
            self.api.cmd_trace_rays(pass.cmd(), &generate, &miss, &hit, &Default::default(), size.width, size.height, 1)
        };
        Ok(())
    }

    /// # Safety
    /// The GPU is done with it, and it is not used again.
    pub unsafe fn destroy(&self, device: &ash::Device) {
        // SAFETY: as stated.
        unsafe { device.destroy_pipeline(self.pipeline, None) };
    }
}
