//! Compiles generated shaders into pipelines, once each, and binds their descriptors.

use std::collections::HashMap;

use anyhow::{Context, Result};
use framewright_vulkan::RenderingLayout;
use framewright_vulkan::ash::{self, vk};
use glslang::{
    Compiler, CompilerOptions, ShaderInput, ShaderSource, ShaderStage, SpirvVersion, Target,
    VulkanVersion,
};

use super::ELEMENT_BYTES;
use crate::replay::device::wait_to_destroy;

/// What one binding holds. No binding is an array, since the layer does not follow those.
#[derive(Clone, Copy)]
pub enum Descriptor {
    Image(vk::DescriptorType, vk::DescriptorImageInfo),
    Buffer(vk::DescriptorType, vk::DescriptorBufferInfo),
    Texels(vk::DescriptorBufferInfo),
}

impl Descriptor {
    fn kind(&self) -> vk::DescriptorType {
        match self {
            Self::Image(kind, _) | Self::Buffer(kind, _) => *kind,
            Self::Texels(_) => vk::DescriptorType::UNIFORM_TEXEL_BUFFER,
        }
    }
}

/// The push constants of `common.glsl`.
#[derive(Clone, Copy, Default)]
pub struct Constants {
    pub seed: u32,
    pub threads: u32,
    pub tampered: bool,
    /// Width, height and layers.
    pub area: [u32; 3],
}

impl Constants {
    fn bytes(self) -> Vec<u8> {
        let Self { seed, threads, tampered, area: [width, height, layers] } = self;
        [seed, threads, if tampered { 0 } else { u32::MAX }, 0, width, height, layers]
            .map(u32::to_ne_bytes)
            .concat()
    }
}

/// What a draw does to a colour attachment.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Paint {
    Leave,
    Replace,
    Blend,
}

/// What a draw does with depth or stencil.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Test {
    pub compare: vk::CompareOp,
    pub writes: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Graphics {
    pub vertex: String,
    pub fragment: String,
    pub topology: vk::PrimitiveTopology,
    pub has_vertex_buffer: bool,
    pub rendering: RenderingLayout,
    /// For each colour attachment of the rendering scope.
    pub paints: Vec<Paint>,
    pub depth: Option<Test>,
    pub stencil: Option<Test>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Program {
    Compute(String),
    Graphics(Box<Graphics>),
}

#[derive(Clone, Copy, Default)]
struct Pipeline {
    set_layout: vk::DescriptorSetLayout,
    layout: vk::PipelineLayout,
    handle: vk::Pipeline,
}

pub struct Pipelines {
    device: ash::Device,
    modules: HashMap<String, vk::ShaderModule>,
    pipelines: HashMap<Program, Pipeline>,
    /// These two last until [`Pipelines::release_descriptors`].
    pools: Vec<vk::DescriptorPool>,
    texel_views: Vec<vk::BufferView>,
}

impl Pipelines {
    pub fn new(device: &ash::Device) -> Self {
        let (modules, pipelines, pools, texel_views) = Default::default();
        Self { device: device.clone(), modules, pipelines, pools, texel_views }
    }

    /// Readies `cmd` for a draw or a dispatch. `descriptors` are the program's, by binding, with
    /// their stages.
    pub fn bind(
        &mut self,
        cmd: vk::CommandBuffer,
        program: Program,
        descriptors: &[(Descriptor, vk::ShaderStageFlags)],
        constants: Constants,
    ) -> Result<()> {
        let (point, constants) = (program.point(), constants.bytes());
        let pipeline = match self.pipelines.get(&program) {
            Some(&known) => known,
            None => {
                let mut pipeline = Pipeline::default();
                let built =
                    self.build(&mut pipeline, &program, descriptors, constants.len() as u32);
                // What was made of a failed one is destroyed with the rest.
                self.pipelines.insert(program, pipeline);
                built.map(|()| pipeline)?
            }
        };
        let set = self.descriptor_set(pipeline.set_layout, descriptors)?;
        // SAFETY: `cmd` is recording on a queue that can run the program, and the layout is the
        // pipeline's.
        unsafe {
            self.device.cmd_bind_pipeline(cmd, point, pipeline.handle);
            self.device.cmd_bind_descriptor_sets(cmd, point, pipeline.layout, 0, &[set], &[]);
            self.device.cmd_push_constants(cmd, pipeline.layout, stages_at(point), 0, &constants);
        }
        Ok(())
    }

    fn descriptor_set(
        &mut self,
        layout: vk::DescriptorSetLayout,
        descriptors: &[(Descriptor, vk::ShaderStageFlags)],
    ) -> Result<vk::DescriptorSet> {
        let size = |(descriptor, _): &(Descriptor, _)| vk::DescriptorPoolSize {
            ty: descriptor.kind(),
            descriptor_count: 1,
        };
        let (sizes, layouts): (Vec<_>, _) = (descriptors.iter().map(size).collect(), [layout]);
        let info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
        // SAFETY: the pool has room for this one set, and each descriptor is of its binding's type.
        unsafe {
            let pool = self.device.create_descriptor_pool(&info, None)?;
            self.pools.push(pool);
            let info = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(pool)
                .set_layouts(&layouts);
            let set = self.device.allocate_descriptor_sets(&info)?[0];
            for ((descriptor, _), binding) in descriptors.iter().zip(0..) {
                let write = vk::WriteDescriptorSet::default().dst_set(set).dst_binding(binding);
                let write = write.descriptor_type(descriptor.kind());
                let write = match descriptor {
                    Descriptor::Image(_, info) => write.image_info(std::slice::from_ref(info)),
                    Descriptor::Buffer(_, info) => write.buffer_info(std::slice::from_ref(info)),
                    &Descriptor::Texels(vk::DescriptorBufferInfo { buffer, offset, range }) => {
                        let format = vk::Format::R32G32B32A32_UINT;
                        let info = vk::BufferViewCreateInfo {
                            buffer,
                            offset,
                            range,
                            format,
                            ..Default::default()
                        };
                        self.texel_views.push(self.device.create_buffer_view(&info, None)?);
                        write.texel_buffer_view(&self.texel_views[self.texel_views.len() - 1..])
                    }
                };
                self.device.update_descriptor_sets(&[write], &[]);
            }
            Ok(set)
        }
    }

    fn stage(
        &mut self,
        source: &str,
        stage: ShaderStage,
    ) -> Result<vk::PipelineShaderStageCreateInfo<'static>> {
        if !self.modules.contains_key(source) {
            let code = compile(source, stage)
                .with_context(|| format!("can't compile this shader:\n{source}"))?;
            // SAFETY: the code is valid SPIR-V.
            let module = unsafe {
                self.device
                    .create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&code), None)
            }?;
            self.modules.insert(source.into(), module);
        }
        let flag = match stage {
            ShaderStage::Vertex => vk::ShaderStageFlags::VERTEX,
            ShaderStage::Fragment => vk::ShaderStageFlags::FRAGMENT,
            _ => vk::ShaderStageFlags::COMPUTE,
        };
        Ok(vk::PipelineShaderStageCreateInfo::default()
            .stage(flag)
            .module(self.modules[source])
            .name(c"main"))
    }

    fn build(
        &mut self,
        pipeline: &mut Pipeline,
        program: &Program,
        descriptors: &[(Descriptor, vk::ShaderStageFlags)],
        constant_bytes: u32,
    ) -> Result<()> {
        let bindings: Vec<_> = (descriptors.iter().zip(0..))
            .map(|((descriptor, stages), number)| {
                let binding =
                    vk::DescriptorSetLayoutBinding::default().binding(number).descriptor_count(1);
                binding.descriptor_type(descriptor.kind()).stage_flags(*stages)
            })
            .collect();
        let constants = [vk::PushConstantRange::default()
            .stage_flags(stages_at(program.point()))
            .size(constant_bytes)];
        // SAFETY: all that the infos point to is alive.
        unsafe {
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            pipeline.set_layout = self.device.create_descriptor_set_layout(&info, None)?;
            let info = vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&constants);
            pipeline.layout = self
                .device
                .create_pipeline_layout(&info.set_layouts(&[pipeline.set_layout]), None)?;
        }
        pipeline.handle = match program {
            Program::Graphics(graphics) => self.build_graphics(graphics, pipeline.layout)?,
            Program::Compute(source) => {
                let stage = self.stage(source, ShaderStage::Compute)?;
                let info =
                    vk::ComputePipelineCreateInfo::default().stage(stage).layout(pipeline.layout);
                // SAFETY: the layout has the shader's bindings.
                let made = unsafe {
                    self.device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None)
                };
                made.map_err(|(_, error)| error)?[0]
            }
        };
        Ok(())
    }

    fn build_graphics(
        &mut self,
        graphics: &Graphics,
        layout: vk::PipelineLayout,
    ) -> Result<vk::Pipeline> {
        let stages = [
            self.stage(&graphics.vertex, ShaderStage::Vertex)?,
            self.stage(&graphics.fragment, ShaderStage::Fragment)?,
        ];
        let buffers = usize::from(graphics.has_vertex_buffer);
        let bindings = [vk::VertexInputBindingDescription::default().stride(ELEMENT_BYTES as u32)];
        let attributes =
            [vk::VertexInputAttributeDescription::default().format(vk::Format::R32G32B32A32_UINT)];
        let input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&bindings[..buffers])
            .vertex_attribute_descriptions(&attributes[..buffers]);
        let assembly =
            vk::PipelineInputAssemblyStateCreateInfo::default().topology(graphics.topology);
        let viewport =
            vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
        let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let samples = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(graphics.rendering.samples);
        let (tests, blends) =
            (tests_of(graphics), graphics.paints.iter().map(blend_of).collect::<Vec<_>>());
        let blend = vk::PipelineColorBlendStateCreateInfo::default()
            .attachments(&blends)
            .blend_constants([0.5; 4]);
        let dynamic = [
            vk::DynamicState::VIEWPORT,
            vk::DynamicState::SCISSOR,
            vk::DynamicState::STENCIL_REFERENCE,
        ];
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&dynamic);
        let (mut rendering, mut remapping) =
            (graphics.rendering.pipeline_info(), graphics.rendering.remapping_info());
        let mut info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .vertex_input_state(&input)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&raster)
            .multisample_state(&samples)
            .depth_stencil_state(&tests)
            .color_blend_state(&blend)
            .dynamic_state(&dynamic)
            .layout(layout)
            .push_next(&mut rendering);
        if let Some((locations, inputs)) = &mut remapping {
            info = info.push_next(locations).push_next(inputs);
        }
        // SAFETY: the layout has the shaders' bindings, and all that the info points to is alive.
        let made = unsafe {
            self.device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None)
        };
        Ok(made.map_err(|(_, error)| error)?[0])
    }

    /// Waits for the device, and frees the descriptors of all that has been recorded.
    pub fn release_descriptors(&mut self) {
        wait_to_destroy(&self.device);
        // SAFETY: the device is done with them.
        unsafe {
            self.pools.drain(..).for_each(|pool| self.device.destroy_descriptor_pool(pool, None));
            self.texel_views.drain(..).for_each(|view| self.device.destroy_buffer_view(view, None));
        }
    }
}

impl Drop for Pipelines {
    fn drop(&mut self) {
        self.release_descriptors();
        // SAFETY: that has waited for the device. Destroying a null handle does nothing.
        unsafe {
            for pipeline in self.pipelines.values() {
                self.device.destroy_pipeline(pipeline.handle, None);
                self.device.destroy_pipeline_layout(pipeline.layout, None);
                self.device.destroy_descriptor_set_layout(pipeline.set_layout, None);
            }
            self.modules
                .values()
                .for_each(|&module| self.device.destroy_shader_module(module, None));
        }
    }
}

impl Program {
    fn point(&self) -> vk::PipelineBindPoint {
        match self {
            Self::Compute(_) => vk::PipelineBindPoint::COMPUTE,
            Self::Graphics(_) => vk::PipelineBindPoint::GRAPHICS,
        }
    }
}

fn stages_at(point: vk::PipelineBindPoint) -> vk::ShaderStageFlags {
    match point {
        vk::PipelineBindPoint::COMPUTE => vk::ShaderStageFlags::COMPUTE,
        _ => vk::ShaderStageFlags::VERTEX | vk::ShaderStageFlags::FRAGMENT,
    }
}

fn compile(source: &str, stage: ShaderStage) -> Result<Vec<u32>> {
    let compiler = Compiler::acquire().context("glslang did not start")?;
    let target =
        Target::Vulkan { version: VulkanVersion::Vulkan1_2, spirv_version: SpirvVersion::SPIRV1_5 };
    let (source, options) =
        (ShaderSource::from(source), CompilerOptions { target, ..CompilerOptions::default() });
    let input = ShaderInput::new::<(&str, Option<&str>)>(&source, stage, &options, None, None)?;
    Ok(compiler.create_shader(input)?.compile()?)
}

fn blend_of(paint: &Paint) -> vk::PipelineColorBlendAttachmentState {
    let half = vk::BlendFactor::CONSTANT_COLOR;
    vk::PipelineColorBlendAttachmentState::default()
        .color_write_mask(if *paint == Paint::Leave {
            Default::default()
        } else {
            vk::ColorComponentFlags::RGBA
        })
        .blend_enable(*paint == Paint::Blend)
        .src_color_blend_factor(half)
        .dst_color_blend_factor(half)
        .src_alpha_blend_factor(half)
        .dst_alpha_blend_factor(half)
}

fn tests_of(graphics: &Graphics) -> vk::PipelineDepthStencilStateCreateInfo<'static> {
    let mut tests = vk::PipelineDepthStencilStateCreateInfo::default();
    if let Some(Test { compare, writes }) = graphics.depth {
        tests = tests.depth_test_enable(true).depth_write_enable(writes).depth_compare_op(compare);
    }
    if let Some(Test { compare, writes }) = graphics.stencil {
        let mut face = vk::StencilOpState::default().compare_op(compare).compare_mask(0xff);
        if writes {
            let passed = if compare == vk::CompareOp::ALWAYS {
                vk::StencilOp::REPLACE
            } else {
                vk::StencilOp::INVERT
            };
            face = face.write_mask(0xff).pass_op(passed).fail_op(vk::StencilOp::INCREMENT_AND_WRAP);
        }
        tests = tests.stencil_test_enable(true).front(face).back(face);
    }
    tests
}
