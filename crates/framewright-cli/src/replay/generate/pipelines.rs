//! Loads generated shaders, once each, and binds their descriptors. The sets are our own, since
//! they hold texel buffers and the ledger, and since the uses come from the file.

use std::collections::HashMap;

use anyhow::{Context, Result};
use framewright_pipelines::{Blend, ProgramDesc, VertexBuffer};
use framewright_vulkan::Pass;
use framewright_vulkan::ash::{self, vk};
use framewright_vulkan::bootstrap::Context as DeviceContext;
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

/// What a draw does to the colour attachments of its pass.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Paint {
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
    pub paint: Paint,
    pub depth: Option<Test>,
    pub stencil: Option<Test>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Program {
    Compute(String),
    Graphics(Box<Graphics>),
}

pub struct Pipelines {
    device: ash::Device,
    loader: framewright_pipelines::Pipelines,
    /// SPIR-V, by its source.
    compiled: HashMap<String, Vec<u32>>,
    loaded: HashMap<Program, (framewright_pipelines::Program, vk::DescriptorSetLayout)>,
    set_layouts: Vec<vk::DescriptorSetLayout>,
    /// These two last until [`Pipelines::release_descriptors`].
    pools: Vec<vk::DescriptorPool>,
    texel_views: Vec<vk::BufferView>,
}

impl Pipelines {
    pub fn new(context: &mut DeviceContext) -> Result<Self> {
        Ok(Self {
            device: context.device().clone(),
            loader: framewright_pipelines::Pipelines::new(context)?,
            compiled: HashMap::new(),
            loaded: HashMap::new(),
            set_layouts: Vec::new(),
            pools: Vec::new(),
            texel_views: Vec::new(),
        })
    }

    /// Readies a pass for a draw or a dispatch. `descriptors` are the program's, by binding, with
    /// their stages.
    pub fn bind(
        &mut self,
        pass: &Pass<'_>,
        program: Program,
        descriptors: &[(Descriptor, vk::ShaderStageFlags)],
        constants: Constants,
    ) -> Result<()> {
        if !self.loaded.contains_key(&program) {
            let loaded = self.load(&program, descriptors)?;
            self.loaded.insert(program.clone(), loaded);
        }
        let (loaded, set_layout) = self.loaded[&program].clone();
        let set = self.descriptor_set(set_layout, descriptors)?;
        let (cmd, constants) = (pass.cmd(), constants.bytes());
        // SAFETY: the pass's queue can run the program, whose only set this is. Every shader reads
        // the constants of `common.glsl`.
        unsafe {
            let bound = loaded.bind_in(pass)?;
            self.device.cmd_bind_descriptor_sets(
                cmd,
                program.point(),
                bound.layout,
                0,
                &[set],
                &[],
            );
            self.device.cmd_push_constants(cmd, bound.layout, bound.constant_stages, 0, &constants);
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

    fn load(
        &mut self,
        program: &Program,
        descriptors: &[(Descriptor, vk::ShaderStageFlags)],
    ) -> Result<(framewright_pipelines::Program, vk::DescriptorSetLayout)> {
        let mut bindings = Vec::new();
        for (number, (descriptor, stages)) in (0..).zip(descriptors) {
            let binding =
                vk::DescriptorSetLayoutBinding::default().binding(number).descriptor_count(1);
            bindings.push(binding.descriptor_type(descriptor.kind()).stage_flags(*stages));
        }
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        // SAFETY: all that the info points to is alive.
        let set_layout = unsafe { self.device.create_descriptor_set_layout(&info, None) }?;
        self.set_layouts.push(set_layout);

        let (desc, sources) = match program {
            Program::Compute(source) => {
                (ProgramDesc::default(), vec![(source, ShaderStage::Compute)])
            }
            Program::Graphics(graphics) => {
                let stages = [
                    (&graphics.vertex, ShaderStage::Vertex),
                    (&graphics.fragment, ShaderStage::Fragment),
                ];
                (graphics.desc(), stages.into())
            }
        };
        for &(source, stage) in &sources {
            if !self.compiled.contains_key(source) {
                let code = compile(source, stage)
                    .with_context(|| format!("can't compile this shader:\n{source}"))?;
                self.compiled.insert(source.clone(), code);
            }
        }
        let shaders: Vec<&[u8]> = sources
            .iter()
            .map(|(source, _)| bytemuck::cast_slice(&self.compiled[*source]))
            .collect();
        // SAFETY: the shaders were generated for these descriptors, and take their sizes from them.
        let loaded =
            unsafe { self.loader.load_with("replay", &shaders, &desc.engine_set(0, set_layout)) }?;
        Ok((loaded, set_layout))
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
        self.loaded.clear();
        for &layout in &self.set_layouts {
            // SAFETY: its sets and its program are gone.
            unsafe { self.device.destroy_descriptor_set_layout(layout, None) };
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

fn compile(source: &str, stage: ShaderStage) -> Result<Vec<u32>> {
    let compiler = Compiler::acquire().context("glslang did not start")?;
    let target =
        Target::Vulkan { version: VulkanVersion::Vulkan1_1, spirv_version: SpirvVersion::SPIRV1_3 };
    let (source, options) =
        (ShaderSource::from(source), CompilerOptions { target, ..CompilerOptions::default() });
    let input = ShaderInput::new::<(&str, Option<&str>)>(&source, stage, &options, None, None)?;
    Ok(compiler.create_shader(input)?.compile()?)
}

impl Graphics {
    fn desc(&self) -> ProgramDesc {
        let mut desc = ProgramDesc::default().topology(self.topology);
        if self.has_vertex_buffer {
            let elements = VertexBuffer::per_vertex(ELEMENT_BYTES as u32);
            desc = desc.vertex_buffer(elements.attribute(0, vk::Format::R32G32B32A32_UINT, 0));
        }
        if self.paint == Paint::Blend {
            let half = vk::BlendFactor::CONSTANT_COLOR;
            let halves = vk::PipelineColorBlendAttachmentState::default()
                .color_write_mask(vk::ColorComponentFlags::RGBA)
                .blend_enable(true)
                .src_color_blend_factor(half)
                .dst_color_blend_factor(half)
                .src_alpha_blend_factor(half)
                .dst_alpha_blend_factor(half);
            desc = desc.blend(Blend::Custom(halves)).blend_constants([0.5; 4]);
        }
        if let Some(Test { compare, writes }) = self.depth {
            desc = if writes { desc.depth(compare) } else { desc.depth_test(compare) };
        }
        if let Some(Test { compare, writes }) = self.stencil {
            let mut face = vk::StencilOpState::default().compare_op(compare).compare_mask(0xff);
            if writes {
                let passed = if compare == vk::CompareOp::ALWAYS {
                    vk::StencilOp::REPLACE
                } else {
                    vk::StencilOp::INVERT
                };
                face = face
                    .write_mask(0xff)
                    .pass_op(passed)
                    .fail_op(vk::StencilOp::INCREMENT_AND_WRAP);
            }
            desc = desc.stencil(face, face);
        }
        desc
    }
}
