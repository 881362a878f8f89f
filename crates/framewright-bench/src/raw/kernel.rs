//! The compute shader that gives passes real work.

use anyhow::Result;
use ash::vk;
use framewright_vulkan::Extent;

use super::idle::{create_compute, create_layouts};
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
        gpu.require_push_descriptors()?;
        let device = &gpu.desc.device;
        let (set_layout, layout) = create_layouts(device, &BINDINGS, COMPUTE)?;
        let [first, next] = CODE.map(|code| create_compute(device, layout, code));
        let push = ash::khr::push_descriptor::Device::new(&gpu.desc.instance, device);
        Ok(Self { device, push, set_layout, layout, pipelines: [first?, next?] })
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
