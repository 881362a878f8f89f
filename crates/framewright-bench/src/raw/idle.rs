//! Pipelines whose shaders do nothing, for any descriptors and attachments.

use anyhow::Result;
use ash::vk;

const COMPUTE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/idle_compute.spv"));
const VERTEX: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/idle_vertex.spv"));
const FRAGMENT: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/idle_fragment.spv"));

#[derive(Default, PartialEq, Eq, Hash)]
pub struct Targets {
    pub colors: Vec<vk::Format>,
    pub depth: vk::Format,
    pub stencil: vk::Format,
    pub samples: vk::SampleCountFlags,
}

#[derive(PartialEq, Eq, Hash)]
pub struct Signature {
    /// By binding.
    pub kinds: Vec<vk::DescriptorType>,
    /// `None` for a compute pipeline.
    pub targets: Option<Targets>,
}

/// It has one pushed set, and one word of push constants.
pub struct Idle {
    set_layout: vk::DescriptorSetLayout,
    pub layout: vk::PipelineLayout,
    pub pipeline: vk::Pipeline,
}

impl Idle {
    /// Where a pipeline is bound, and the stage that has its descriptors and constants.
    #[inline]
    pub fn point_and_stage(draws: bool) -> (vk::PipelineBindPoint, vk::ShaderStageFlags) {
        if draws {
            (vk::PipelineBindPoint::GRAPHICS, vk::ShaderStageFlags::FRAGMENT)
        } else {
            (vk::PipelineBindPoint::COMPUTE, vk::ShaderStageFlags::COMPUTE)
        }
    }

    pub fn new(device: &ash::Device, Signature { kinds, targets }: &Signature) -> Result<Self> {
        let (_, stage) = Self::point_and_stage(targets.is_some());
        let (set_layout, layout) = create_layouts(device, kinds, stage)?;
        let pipeline = match targets {
            Some(targets) => create_graphics(device, layout, targets)?,
            None => create_compute(device, layout, COMPUTE)?,
        };
        Ok(Self { set_layout, layout, pipeline })
    }

    /// # Safety
    /// Nothing uses it any more.
    pub unsafe fn destroy(&self, device: &ash::Device) {
        // SAFETY: by the contract.
        unsafe {
            device.destroy_pipeline(self.pipeline, None);
            device.destroy_pipeline_layout(self.layout, None);
            device.destroy_descriptor_set_layout(self.set_layout, None);
        }
    }
}

/// A pushed set with these bindings, and a layout with that and one word of push constants.
pub fn create_layouts(
    device: &ash::Device,
    kinds: &[vk::DescriptorType],
    stage: vk::ShaderStageFlags,
) -> Result<(vk::DescriptorSetLayout, vk::PipelineLayout)> {
    let binding = |(&kind, number)| {
        vk::DescriptorSetLayoutBinding::default()
            .binding(number)
            .descriptor_type(kind)
            .descriptor_count(1)
            .stage_flags(stage)
    };
    let bindings: Vec<_> = kinds.iter().zip(0..).map(binding).collect();
    let set = vk::DescriptorSetLayoutCreateInfo::default()
        .flags(vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR)
        .bindings(&bindings);
    let constants = [vk::PushConstantRange { stage_flags: stage, offset: 0, size: 4 }];
    // SAFETY: callers have checked that the device has push descriptors.
    unsafe {
        let sets = [device.create_descriptor_set_layout(&set, None)?];
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&sets)
            .push_constant_ranges(&constants);
        Ok((sets[0], device.create_pipeline_layout(&info, None)?))
    }
}

fn create_stage(
    device: &ash::Device,
    stage: vk::ShaderStageFlags,
    code: &[u8],
) -> Result<vk::PipelineShaderStageCreateInfo<'static>> {
    let words = ash::util::read_spv(&mut std::io::Cursor::new(code))?;
    let info = vk::ShaderModuleCreateInfo::default().code(&words);
    // SAFETY: the build script has validated the code.
    let module = unsafe { device.create_shader_module(&info, None) }?;
    Ok(vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module).name(c"main"))
}

pub fn create_compute(
    device: &ash::Device,
    layout: vk::PipelineLayout,
    code: &[u8],
) -> Result<vk::Pipeline> {
    let stage = create_stage(device, vk::ShaderStageFlags::COMPUTE, code)?;
    let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout);
    // SAFETY: the layout has all that the shader uses.
    unsafe {
        let made = device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
        device.destroy_shader_module(stage.module, None);
        Ok(made.map_err(|(_, error)| error)?[0])
    }
}

fn create_graphics(
    device: &ash::Device,
    layout: vk::PipelineLayout,
    targets: &Targets,
) -> Result<vk::Pipeline> {
    let stages = [
        create_stage(device, vk::ShaderStageFlags::VERTEX, VERTEX)?,
        create_stage(device, vk::ShaderStageFlags::FRAGMENT, FRAGMENT)?,
    ];
    let mut rendering = vk::PipelineRenderingCreateInfo::default()
        .color_attachment_formats(&targets.colors)
        .depth_attachment_format(targets.depth)
        .stencil_attachment_format(targets.stencil);
    let (vertices, depth) = Default::default();
    let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
        .topology(vk::PrimitiveTopology::TRIANGLE_LIST);
    let viewport =
        vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
    let rasterization = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
    let samples =
        vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(targets.samples);
    let unwritten = vec![vk::PipelineColorBlendAttachmentState::default(); targets.colors.len()];
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&unwritten);
    let dynamic = [vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR];
    let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&dynamic);
    let info = vk::GraphicsPipelineCreateInfo::default()
        .stages(&stages)
        .vertex_input_state(&vertices)
        .input_assembly_state(&assembly)
        .viewport_state(&viewport)
        .rasterization_state(&rasterization)
        .multisample_state(&samples)
        .depth_stencil_state(&depth)
        .color_blend_state(&blend)
        .dynamic_state(&dynamic)
        .layout(layout)
        .push_next(&mut rendering);
    // SAFETY: the device has dynamic rendering, and the formats are those of a pass that it runs.
    unsafe {
        let made = device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None);
        for stage in stages {
            device.destroy_shader_module(stage.module, None);
        }
        Ok(made.map_err(|(_, error)| error)?[0])
    }
}
