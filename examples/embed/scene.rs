//! The renderer's own scene pass, in plain ash.

use anyhow::Result;
use framewright_samples::{create_module, shader};
use framewright_vulkan::ash::{self, vk};

pub const FORMAT: vk::Format = vk::Format::R16G16B16A16_SFLOAT;

pub struct Scene {
    layout: vk::PipelineLayout,
    pipeline: vk::Pipeline,
}

impl Scene {
    pub fn new(device: &ash::Device) -> Result<Self> {
        let constants = [vk::PushConstantRange {
            stage_flags: vk::ShaderStageFlags::FRAGMENT,
            offset: 0,
            size: 8,
        }];
        let info = vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&constants);
        // SAFETY: the range is within every device's limit.
        let layout = unsafe { device.create_pipeline_layout(&info, None) }?;

        let stage = |stage, module| {
            vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module).name(c"main")
        };
        // SAFETY: the shaders need no feature.
        let module = |code| unsafe { create_module(device, code) };
        let stages = [
            stage(vk::ShaderStageFlags::VERTEX, module(shader!("fullscreen.vert"))?),
            stage(vk::ShaderStageFlags::FRAGMENT, module(shader!("embed/scene.frag"))?),
        ];
        let no_vertices = Default::default();
        let triangles = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(vk::PrimitiveTopology::TRIANGLE_LIST);
        let one_viewport =
            vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
        let filled = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let one_sample = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let opaque = [vk::PipelineColorBlendAttachmentState::default()
            .color_write_mask(vk::ColorComponentFlags::RGBA)];
        let opaque = vk::PipelineColorBlendStateCreateInfo::default().attachments(&opaque);
        let any_size = vk::PipelineDynamicStateCreateInfo::default()
            .dynamic_states(&[vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR]);
        let mut attachments =
            vk::PipelineRenderingCreateInfo::default().color_attachment_formats(&[FORMAT]);
        let info = vk::GraphicsPipelineCreateInfo::default()
            .push_next(&mut attachments)
            .layout(layout)
            .stages(&stages)
            .vertex_input_state(&no_vertices)
            .input_assembly_state(&triangles)
            .viewport_state(&one_viewport)
            .rasterization_state(&filled)
            .multisample_state(&one_sample)
            .color_blend_state(&opaque)
            .dynamic_state(&any_size);
        // SAFETY: all that the info points to is alive, and a pipeline does not need its modules
        // once it is built.
        unsafe {
            let built = device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None);
            stages.iter().for_each(|stage| device.destroy_shader_module(stage.module, None));
            Ok(Self { layout, pipeline: built.map_err(|failed| failed.1)?[0] })
        }
    }

    /// # Safety
    /// `cmd` is recording outside a render pass, and `view` is a colour attachment of [`FORMAT`]
    /// and `size`.
    pub unsafe fn draw(
        &self,
        device: &ash::Device,
        cmd: vk::CommandBuffer,
        view: vk::ImageView,
        size: vk::Extent2D,
        seconds: f32,
    ) {
        let (width, height) = (size.width as f32, size.height as f32);
        let color = [vk::RenderingAttachmentInfo::default()
            .image_view(view)
            .image_layout(vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL)
            .load_op(vk::AttachmentLoadOp::DONT_CARE)
            .store_op(vk::AttachmentStoreOp::STORE)];
        let rendering = vk::RenderingInfo::default()
            .render_area(size.into())
            .layer_count(1)
            .color_attachments(&color);
        let constants = [seconds, width / height];
        // SAFETY: as stated.
        unsafe {
            device.cmd_begin_rendering(cmd, &rendering);
            device.cmd_bind_pipeline(cmd, vk::PipelineBindPoint::GRAPHICS, self.pipeline);
            device.cmd_set_viewport(
                cmd,
                0,
                &[vk::Viewport { width, height, ..Default::default() }],
            );
            device.cmd_set_scissor(cmd, 0, &[size.into()]);
            device.cmd_push_constants(
                cmd,
                self.layout,
                vk::ShaderStageFlags::FRAGMENT,
                0,
                bytemuck::bytes_of(&constants),
            );
            device.cmd_draw(cmd, 3, 1, 0, 0);
            device.cmd_end_rendering(cmd);
        }
    }

    /// # Safety
    /// The GPU is done with it.
    pub unsafe fn destroy(self, device: &ash::Device) {
        // SAFETY: as stated.
        unsafe {
            device.destroy_pipeline(self.pipeline, None);
            device.destroy_pipeline_layout(self.layout, None);
        }
    }
}
