//! The compute shader that gives passes real work.

use anyhow::{Result, ensure};
use ash::vk;
use framewright_vulkan::Extent;

use crate::gpu::Gpu;

/// Without and with a source.
pub const CODE: [&[u8]; 2] = [
    include_bytes!(concat!(env!("OUT_DIR"), "/first.spv")),
    include_bytes!(concat!(env!("OUT_DIR"), "/next.spv")),
];
const COMPUTE: vk::ShaderStageFlags = vk::ShaderStageFlags::COMPUTE;
const BINDINGS: [vk::DescriptorType; 2] =
    [vk::DescriptorType::STORAGE_IMAGE, vk::DescriptorType::SAMPLED_IMAGE];
/// Texels along each side of a workgroup.
const GROUP: u32 = 8;

/// No pending work may use it when it is dropped.
pub struct Kernel<'g> {
    device: &'g ash::Device,
    push: ash::khr::push_descriptor::Device,
    set_layout: vk::DescriptorSetLayout,
    layout: vk::PipelineLayout,
    /// Without and with a source.
    pipelines: [vk::Pipeline; 2],
}

impl<'g> Kernel<'g> {
    /// The format of its images.
    pub const FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;

    pub fn new(gpu: &'g Gpu) -> Result<Self> {
        let has_push =
            gpu.context.as_ref().is_some_and(|context| context.capabilities().push_descriptor);
        ensure!(has_push, "passes with real work need a driver with VK_KHR_push_descriptor");
        let device = &gpu.desc.device;
        let bindings = [0, 1].map(|binding| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(binding)
                .descriptor_type(BINDINGS[binding as usize])
                .descriptor_count(1)
                .stage_flags(COMPUTE)
        });
        let set = vk::DescriptorSetLayoutCreateInfo::default()
            .flags(vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR)
            .bindings(&bindings);
        let constants = [vk::PushConstantRange { stage_flags: COMPUTE, offset: 0, size: 4 }];
        // SAFETY: the layout is the shader's, and the extension is enabled.
        unsafe {
            let sets = [device.create_descriptor_set_layout(&set, None)?];
            let info = vk::PipelineLayoutCreateInfo::default()
                .set_layouts(&sets)
                .push_constant_ranges(&constants);
            let layout = device.create_pipeline_layout(&info, None)?;
            let pipeline = |code: &[u8]| -> Result<vk::Pipeline> {
                let words = ash::util::read_spv(&mut std::io::Cursor::new(code))?;
                let module = device.create_shader_module(
                    &vk::ShaderModuleCreateInfo::default().code(&words),
                    None,
                )?;
                let stage = vk::PipelineShaderStageCreateInfo::default()
                    .stage(COMPUTE)
                    .module(module)
                    .name(c"main");
                let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout);
                let made =
                    device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
                device.destroy_shader_module(module, None);
                Ok(made.map_err(|(_, error)| error)?[0])
            };
            let push = ash::khr::push_descriptor::Device::new(&gpu.desc.instance, device);
            Ok(Self {
                device,
                push,
                set_layout: sets[0],
                layout,
                pipelines: [pipeline(CODE[0])?, pipeline(CODE[1])?],
            })
        }
    }

    /// Fills `extent` of the first image, from the second if there is one, with `rounds` of
    /// arithmetic a texel.
    ///
    /// # Safety
    /// `cmd` is recording, and the images are ready for that.
    pub unsafe fn dispatch(
        &self,
        cmd: vk::CommandBuffer,
        (target, source): (vk::DescriptorImageInfo, Option<vk::DescriptorImageInfo>),
        extent: Extent,
        rounds: u32,
    ) {
        let (images, has_source) =
            ([[target], [source.unwrap_or_default()]], usize::from(source.is_some()));
        let writes = [0, 1].map(|binding| {
            let write = vk::WriteDescriptorSet::default().dst_binding(binding as u32);
            write.descriptor_type(BINDINGS[binding]).image_info(&images[binding])
        });
        let point = vk::PipelineBindPoint::COMPUTE;
        // SAFETY: by the contract.
        unsafe {
            self.device.cmd_bind_pipeline(cmd, point, self.pipelines[has_source]);
            self.push.cmd_push_descriptor_set(cmd, point, self.layout, 0, &writes[..=has_source]);
            self.device.cmd_push_constants(cmd, self.layout, COMPUTE, 0, &rounds.to_ne_bytes());
            self.device.cmd_dispatch(
                cmd,
                extent.width.div_ceil(GROUP),
                extent.height.div_ceil(GROUP),
                1,
            );
        }
    }
}

impl Drop for Kernel<'_> {
    fn drop(&mut self) {
        // SAFETY: no pending work uses them.
        unsafe {
            self.pipelines
                .iter()
                .for_each(|&pipeline| self.device.destroy_pipeline(pipeline, None));
            self.device.destroy_pipeline_layout(self.layout, None);
            self.device.destroy_descriptor_set_layout(self.set_layout, None);
        }
    }
}
