//! The bloom's two compute pipelines, in plain ash.

use anyhow::{Result, ensure};
use framewright_samples::{create_module, shader};
use framewright_vulkan::ash::{self, khr, vk};
use framewright_vulkan::bootstrap::Context;
use framewright_vulkan::{Image, Pass};

const STAGE: vk::ShaderStageFlags = vk::ShaderStageFlags::COMPUTE;
/// The source and the target.
const BINDINGS: [vk::DescriptorType; 2] =
    [vk::DescriptorType::COMBINED_IMAGE_SAMPLER, vk::DescriptorType::STORAGE_IMAGE];
/// The side of a workgroup.
const TILE: u32 = 8;

/// Drop this only when the device is idle.
pub struct Filters {
    pub shrink: vk::Pipeline,
    pub grow: vk::Pipeline,
    device: ash::Device,
    push: khr::push_descriptor::Device,
    sampler: vk::Sampler,
    set_layout: vk::DescriptorSetLayout,
    layout: vk::PipelineLayout,
}

impl Filters {
    pub fn new(context: &Context) -> Result<Self> {
        ensure!(context.capabilities().push_descriptor, "the bloom needs VK_KHR_push_descriptor");
        let device = context.device();
        let sampler = vk::SamplerCreateInfo::default()
            .mag_filter(vk::Filter::LINEAR)
            .min_filter(vk::Filter::LINEAR)
            .address_mode_u(vk::SamplerAddressMode::CLAMP_TO_EDGE)
            .address_mode_v(vk::SamplerAddressMode::CLAMP_TO_EDGE);
        let bindings = [0, 1].map(|number| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(number)
                .descriptor_type(BINDINGS[number as usize])
                .descriptor_count(1)
                .stage_flags(STAGE)
        });
        let set = vk::DescriptorSetLayoutCreateInfo::default()
            .flags(vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR)
            .bindings(&bindings);
        let share = [vk::PushConstantRange { stage_flags: STAGE, offset: 0, size: 4 }];
        // SAFETY: the device has push descriptors, and the layout is that of both shaders.
        unsafe {
            let sets = [device.create_descriptor_set_layout(&set, None)?];
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets);
            let layout = device.create_pipeline_layout(&info.push_constant_ranges(&share), None)?;
            let build = |code| -> Result<vk::Pipeline> {
                let module = create_module(device, code)?;
                let stage = vk::PipelineShaderStageCreateInfo::default().stage(STAGE).name(c"main");
                let info = vk::ComputePipelineCreateInfo::default().stage(stage.module(module));
                let built = device.create_compute_pipelines(
                    Default::default(),
                    &[info.layout(layout)],
                    None,
                );
                device.destroy_shader_module(module, None);
                Ok(built.map_err(|failed| failed.1)?[0])
            };
            Ok(Self {
                shrink: build(shader!("embed/shrink.comp"))?,
                grow: build(shader!("embed/grow.comp"))?,
                device: device.clone(),
                push: khr::push_descriptor::Device::new(&context.desc().instance, device),
                sampler: device.create_sampler(&sampler, None)?,
                set_layout: sets[0],
                layout,
            })
        }
    }

    /// Runs one of the two over all of `target`. `share` is how much of that comes from the source.
    pub fn run(
        &self,
        pass: &Pass<'_>,
        pipeline: vk::Pipeline,
        [source, target]: [Image; 2],
        share: f32,
    ) -> Result<()> {
        let images = [[pass.descriptor(source)?.sampler(self.sampler)], [pass.descriptor(target)?]];
        let writes = [0, 1].map(|number| {
            let write = vk::WriteDescriptorSet::default().dst_binding(number as u32);
            write.descriptor_type(BINDINGS[number]).image_info(&images[number])
        });
        let size = pass.image(target)?.extent;
        let (cmd, point) = (pass.cmd(), vk::PipelineBindPoint::COMPUTE);
        // SAFETY: the pass declared both images as the shaders use them, and the writes fit the
        // layout.
        unsafe {
            self.device.cmd_bind_pipeline(cmd, point, pipeline);
            self.push.cmd_push_descriptor_set(cmd, point, self.layout, 0, &writes);
            self.device.cmd_push_constants(cmd, self.layout, STAGE, 0, &share.to_ne_bytes());
            self.device.cmd_dispatch(cmd, size.width.div_ceil(TILE), size.height.div_ceil(TILE), 1);
        }
        Ok(())
    }
}

impl Drop for Filters {
    fn drop(&mut self) {
        // SAFETY: the device is idle.
        unsafe {
            self.device.destroy_pipeline(self.shrink, None);
            self.device.destroy_pipeline(self.grow, None);
            self.device.destroy_pipeline_layout(self.layout, None);
            self.device.destroy_descriptor_set_layout(self.set_layout, None);
            self.device.destroy_sampler(self.sampler, None);
        }
    }
}
