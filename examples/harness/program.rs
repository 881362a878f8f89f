//! Shaders with their fixed state, and the pipelines that are built from them.

use std::io::Cursor;

use anyhow::{Context, Result};
use framewright_vulkan::RenderingLayout;
use framewright_vulkan::ash::{self, vk};

/// The compiled [`Shader`] for a path under `shaders/`.
#[macro_export]
macro_rules! shader {
    ($path:literal) => {
        $crate::Shader { path: $path, code: include_bytes!(concat!(env!("OUT_DIR"), "/", $path, ".spv")) }
    };
}

/// A compiled shader, from [`shader!`].
#[derive(Clone, Copy)]
pub struct Shader {
    /// Its source, whose ending gives the stage.
    pub path: &'static str,
    /// SPIR-V.
    pub code: &'static [u8],
}

impl Shader {
    /// Makes a module, which the caller destroys.
    ///
    /// # Errors
    /// If the device is out of memory.
    pub fn create_module(&self, device: &ash::Device) -> Result<vk::ShaderModule> {
        let code = ash::util::read_spv(&mut Cursor::new(self.code))?;
        // SAFETY: the build script compiled the code for Vulkan.
        Ok(unsafe { device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&code), None) }?)
    }

    fn stage(&self) -> Result<vk::ShaderStageFlags> {
        use vk::ShaderStageFlags as Stage;
        let stages = [
            (".vert", Stage::VERTEX),
            (".frag", Stage::FRAGMENT),
            (".comp", Stage::COMPUTE),
            (".task", Stage::TASK_EXT),
            (".mesh", Stage::MESH_EXT),
        ];
        let stage = stages.into_iter().find(|(ending, _)| self.path.ends_with(ending));
        Ok(stage.with_context(|| format!("a program can't hold the stage of {}", self.path))?.1)
    }
}

/// The type of a binding in set 0. A [`Binding`](crate::Binding) of the same name fills it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// `sampler2D` and the like.
    Sampled,
    /// `image2D` and the like.
    StorageImage,
    /// `subpassInput`.
    InputAttachment,
    /// A `uniform` block.
    Uniform,
    /// A `buffer` block.
    Storage,
    /// `accelerationStructureEXT`.
    Structure,
}

impl Slot {
    pub(crate) fn descriptor_type(self) -> vk::DescriptorType {
        match self {
            Self::Sampled => vk::DescriptorType::COMBINED_IMAGE_SAMPLER,
            Self::StorageImage => vk::DescriptorType::STORAGE_IMAGE,
            Self::InputAttachment => vk::DescriptorType::INPUT_ATTACHMENT,
            Self::Uniform => vk::DescriptorType::UNIFORM_BUFFER,
            Self::Storage => vk::DescriptorType::STORAGE_BUFFER,
            Self::Structure => vk::DescriptorType::ACCELERATION_STRUCTURE_KHR,
        }
    }
}

/// How fragments meet the colour attachments.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Blend {
    /// They replace what is there.
    #[default]
    Replace,
    /// They are added to it.
    Add,
}

/// All of a pipeline but its attachments, which the plan supplies. There is no vertex input:
/// shaders fetch their own. Every program may have 128 bytes of push constants.
#[derive(Clone, Default)]
pub struct Program {
    /// One compute shader, or the stages that draw.
    pub shaders: Vec<Shader>,
    /// The bindings of set 0, which is pushed.
    pub slots: Vec<Slot>,
    /// The layouts of sets 1 and up, which stay the sample's.
    pub more_sets: Vec<vk::DescriptorSetLayout>,
    /// The depth test, if any.
    pub depth_test: Option<vk::CompareOp>,
    /// Whether fragments that pass it write their depth.
    pub depth_write: bool,
    /// The faces to leave out. Front faces are counter-clockwise.
    pub cull: vk::CullModeFlags,
    /// How fragments meet the colour attachments.
    pub blend: Blend,
}

impl Program {
    /// With no depth test, culling or blending.
    pub fn new(shaders: &[Shader], slots: &[Slot]) -> Self {
        Self { shaders: shaders.into(), slots: slots.into(), ..Self::default() }
    }

    /// `fragment` over the one triangle of `fullscreen.vert`.
    pub fn fullscreen(fragment: Shader, slots: &[Slot]) -> Self {
        Self::new(&[shader!("fullscreen.vert"), fragment], slots)
    }

    pub(crate) fn is_compute(&self) -> bool {
        self.shaders.iter().any(|shader| shader.stage().is_ok_and(|stage| stage == vk::ShaderStageFlags::COMPUTE))
    }

    /// A graphics pipeline for `rendering`, or without that a compute pipeline.
    pub(crate) fn build(
        &self,
        device: &ash::Device,
        cache: vk::PipelineCache,
        layout: vk::PipelineLayout,
        rendering: Option<&RenderingLayout>,
    ) -> Result<vk::Pipeline> {
        let mut stages = Vec::new();
        let loaded = self.shaders.iter().try_for_each(|shader| {
            let stage = vk::PipelineShaderStageCreateInfo::default().name(c"main").stage(shader.stage()?);
            stages.push(stage.module(shader.create_module(device)?));
            anyhow::Ok(())
        });
        let built = loaded.and_then(|()| {
            match (rendering, self.is_compute()) {
                (Some(rendering), false) => self.build_graphics(device, cache, layout, &stages, rendering),
                (None, true) => {
                    let info = vk::ComputePipelineCreateInfo::default().stage(stages[0]).layout(layout);
                    // SAFETY: the module, the layout and the cache are of this device.
                    Ok(unsafe { device.create_compute_pipelines(cache, &[info], None) }.map_err(|failed| failed.1)?[0])
                }
                _ => anyhow::bail!("a raster pass needs a program that draws, and any other a compute shader"),
            }
        });
        // SAFETY: a pipeline does not need its modules once it is built.
        stages.iter().for_each(|stage| unsafe { device.destroy_shader_module(stage.module, None) });
        built
    }

    fn build_graphics(
        &self,
        device: &ash::Device,
        cache: vk::PipelineCache,
        layout: vk::PipelineLayout,
        stages: &[vk::PipelineShaderStageCreateInfo<'_>],
        rendering: &RenderingLayout,
    ) -> Result<vk::Pipeline> {
        let vertex_input = vk::PipelineVertexInputStateCreateInfo::default();
        let assembly =
            vk::PipelineInputAssemblyStateCreateInfo::default().topology(vk::PrimitiveTopology::TRIANGLE_LIST);
        let viewport = vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
        let rasterization = vk::PipelineRasterizationStateCreateInfo::default().cull_mode(self.cull).line_width(1.0);
        let multisample = vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(rendering.samples);
        let depth = vk::PipelineDepthStencilStateCreateInfo::default()
            .depth_test_enable(self.depth_test.is_some())
            .depth_compare_op(self.depth_test.unwrap_or_default())
            .depth_write_enable(self.depth_write);
        let blend_of = |attachment| {
            // In a shared rendering scope, some attachments are other passes'.
            let is_own = rendering.locations.get(attachment) != Some(&vk::ATTACHMENT_UNUSED);
            vk::PipelineColorBlendAttachmentState::default()
                .color_write_mask(if is_own { vk::ColorComponentFlags::RGBA } else { Default::default() })
                .blend_enable(is_own && self.blend == Blend::Add)
                .src_color_blend_factor(vk::BlendFactor::ONE)
                .dst_color_blend_factor(vk::BlendFactor::ONE)
                .src_alpha_blend_factor(vk::BlendFactor::ONE)
                .dst_alpha_blend_factor(vk::BlendFactor::ONE)
        };
        let blends: Vec<_> = (0..rendering.color_formats.len()).map(blend_of).collect();
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&blends);
        let dynamic = vk::PipelineDynamicStateCreateInfo::default()
            .dynamic_states(&[vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR]);

        let (mut attachments, mut remapping) = (rendering.pipeline_info(), rendering.remapping_info());
        let mut info = vk::GraphicsPipelineCreateInfo::default()
            .stages(stages)
            .vertex_input_state(&vertex_input)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&rasterization)
            .multisample_state(&multisample)
            .depth_stencil_state(&depth)
            .color_blend_state(&blend)
            .dynamic_state(&dynamic)
            .layout(layout)
            .push_next(&mut attachments);
        if let Some((locations, inputs)) = &mut remapping {
            info = info.push_next(locations).push_next(inputs);
        }
        // SAFETY: all that the info points to is alive, and of this device.
        Ok(unsafe { device.create_graphics_pipelines(cache, &[info], None) }.map_err(|failed| failed.1)?[0])
    }
}
