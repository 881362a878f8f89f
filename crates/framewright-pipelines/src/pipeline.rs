//! Building one pipeline of a program.

use std::borrow::Cow;
use std::ffi::CString;

use framewright_vulkan::ash::vk;
use framewright_vulkan::{Error, RenderingLayout};

use crate::error::{Checked, ProgramError, called, require};
use crate::interface::Numeric;
use crate::layout::Layout;
use crate::objects::Object;
use crate::program::Version;
use crate::spirv::{PixelRead, Stage, adapt_pixel_reads};

pub(crate) struct Pipeline {
    /// The scope that it is for, unless it is a compute pipeline.
    pub rendering: Option<RenderingLayout>,
    pub handle: vk::Pipeline,
    pub layout: Layout,
}

/// Shader modules, which are needed only until their pipeline is built.
struct Modules<'v>(&'v Version, Vec<vk::ShaderModule>);

impl Drop for Modules<'_> {
    fn drop(&mut self) {
        for &module in &self.1 {
            // SAFETY: they were made on this device, and nothing else has them.
            unsafe { self.0.device.api.destroy_shader_module(module, None) };
        }
    }
}

/// The specialization of one stage, as Vulkan takes it.
struct Specialization {
    entries: Vec<vk::SpecializationMapEntry>,
    words: Vec<u32>,
}

impl Specialization {
    fn of(stage: &Stage) -> Self {
        let mut all = Self { entries: Vec::new(), words: Vec::new() };
        for &(constant_id, value) in &stage.specialization {
            let offset = size_of_val(&all.words[..]) as u32;
            all.entries.push(vk::SpecializationMapEntry { constant_id, offset, size: 4 });
            all.words.push(value.bits());
        }
        all
    }

    fn info(&self) -> vk::SpecializationInfo<'_> {
        let data = bytemuck::cast_slice(&self.words);
        vk::SpecializationInfo::default().map_entries(&self.entries).data(data)
    }
}

impl Pipeline {
    /// The device must be alive, and `rendering` must be `None` just for a compute shader.
    pub fn build(
        version: &Version,
        rendering: Option<&RenderingLayout>,
        cache: vk::PipelineCache,
        made: &mut Vec<Object>,
    ) -> Result<Self, ProgramError> {
        let invalid = |why| ProgramError::invalid(&version.name, why);
        let api = &version.device.api;

        // A pass's nth pixel read has input attachment index n, if the scope holds it.
        let mut reads = Vec::new();
        let mut attached = Vec::new();
        for (index, &position) in (0..).zip(&version.pixel_reads) {
            let is_attached = rendering.is_some_and(|scope| has_input(scope, index));
            let place = version.interface.slots[position].place;
            reads.push(PixelRead { place, index: is_attached.then_some(index) });
            attached.extend(is_attached.then_some(position));
        }
        let layout = Layout::new(version, &attached, made)?;

        let mut modules = Modules(version, Vec::new());
        let specializations: Vec<_> = version.stages.iter().map(Specialization::of).collect();
        let specializations: Vec<_> = specializations.iter().map(Specialization::info).collect();
        let mut stages = Vec::new();
        for (stage, specialization) in version.stages.iter().zip(&specializations) {
            let mut code = Cow::from(&stage.code);
            if stage.stage == vk::ShaderStageFlags::FRAGMENT && !reads.is_empty() {
                code = adapt_pixel_reads(&stage.code, &reads).map_err(invalid)?.into();
            }
            let info = vk::ShaderModuleCreateInfo::default().code(&code);
            // SAFETY: whoever loaded the program vouched for the code.
            let module = unsafe { api.create_shader_module(&info, None) };
            let module = called("vkCreateShaderModule", module)?;
            modules.1.push(module);
            stages.push(
                vk::PipelineShaderStageCreateInfo::default()
                    .stage(stage.stage)
                    .module(module)
                    .name(&stage.entry)
                    .specialization_info(specialization),
            );
        }

        let handle = if let Some(rendering) = rendering {
            let blends = blend_states(version, rendering).map_err(invalid)?;
            build_graphics(version, rendering, &stages, &blends, layout.handle, cache)?
        } else {
            let info =
                vk::ComputePipelineCreateInfo::default().stage(stages[0]).layout(layout.handle);
            // SAFETY: the layout has all that the shader uses, and the cache is null or alive.
            let built = unsafe { api.create_compute_pipelines(cache, &[info], None) };
            called("vkCreateComputePipelines", built.map_err(|failed| failed.1))?[0]
        };
        made.push(Object::Pipeline(handle));

        if let (Some(debug), Ok(name)) = (&version.device.debug, CString::new(&*version.name)) {
            let info = vk::DebugUtilsObjectNameInfoEXT::default().object_handle(handle);
            // SAFETY: no other thread has the pipeline yet. It works as well without a name.
            let _ = unsafe { debug.set_debug_utils_object_name(&info.object_name(&name)) };
        }
        Ok(Self { rendering: rendering.cloned(), handle, layout })
    }
}

fn has_input(scope: &RenderingLayout, index: u32) -> bool {
    scope.remapped
        && (scope.color_inputs.contains(&index)
            || scope.depth_input == index
            || scope.stencil_input == index)
}

/// Checks the attachments against the program, and gives the state of each colour attachment.
fn blend_states(
    version: &Version,
    scope: &RenderingLayout,
) -> Checked<Vec<vk::PipelineColorBlendAttachmentState>> {
    let Version { device, desc, interface, .. } = version;
    require!(
        desc.depth_test.is_none() || scope.depth_format != vk::Format::UNDEFINED,
        "it tests depth, but the pass's attachment has none"
    );
    require!(
        desc.stencil.is_none() || scope.stencil_format != vk::Format::UNDEFINED,
        "it tests stencil, but the pass's attachment has none"
    );
    let mut states = Vec::new();
    for (position, &format) in scope.color_formats.iter().enumerate() {
        let location = scope.locations.get(position).copied().unwrap_or(position as u32);
        let output = interface.colors.iter().find(|color| color.location == location);
        let Some(output) = output.filter(|_| format != vk::Format::UNDEFINED) else {
            // It is a gap, or another pass's, or has no output. Unmasked, it would get undefined
            // values.
            states.push(vk::PipelineColorBlendAttachmentState::default());
            continue;
        };
        require!(
            output.numeric == Numeric::of(format),
            "output {location} gives {}, but its attachment is {format:?}",
            output.numeric
        );
        let mut state = desc.blend_of(location).state();
        // The channels that the shader leaves out would get undefined values too.
        state.color_write_mask &= interface.channels_of(location);
        let features = device.format_properties(format).optimal_tiling_features;
        require!(
            state.blend_enable == vk::FALSE
                || features.contains(vk::FormatFeatureFlags::COLOR_ATTACHMENT_BLEND),
            "output {location} blends, which the device can't do in {format:?}"
        );
        states.push(state);
    }
    Ok(states)
}

fn build_graphics(
    version: &Version,
    scope: &RenderingLayout,
    stages: &[vk::PipelineShaderStageCreateInfo<'_>],
    blends: &[vk::PipelineColorBlendAttachmentState],
    layout: vk::PipelineLayout,
    cache: vk::PipelineCache,
) -> Result<vk::Pipeline, Error> {
    let Version { device, desc, interface, .. } = version;
    let mut buffers = Vec::new();
    let mut attributes = Vec::new();
    for (binding, buffer) in (0..).zip(&desc.vertex_buffers) {
        let (stride, input_rate) = (buffer.stride, buffer.rate);
        buffers.push(vk::VertexInputBindingDescription { binding, stride, input_rate });
        for attribute in &buffer.attributes {
            if interface.attributes.iter().any(|input| input.location == attribute.location) {
                attributes.push(attribute.binding(binding));
            }
        }
    }
    let vertices = vk::PipelineVertexInputStateCreateInfo::default()
        .vertex_binding_descriptions(&buffers)
        .vertex_attribute_descriptions(&attributes);
    let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
        .topology(desc.topology.unwrap_or(vk::PrimitiveTopology::TRIANGLE_LIST))
        .primitive_restart_enable(desc.primitive_restart);
    let viewport =
        vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
    let [constant_bias, slope_bias] = desc.depth_bias.unwrap_or_default();
    let rasterization = vk::PipelineRasterizationStateCreateInfo::default()
        .polygon_mode(desc.polygon_mode)
        .cull_mode(desc.cull)
        .front_face(desc.front_face)
        .depth_clamp_enable(desc.depth_clamp)
        .depth_bias_enable(desc.depth_bias.is_some())
        .depth_bias_constant_factor(constant_bias)
        .depth_bias_slope_factor(slope_bias)
        .line_width(1.0);
    let samples = vk::PipelineMultisampleStateCreateInfo::default()
        .rasterization_samples(scope.samples)
        .alpha_to_coverage_enable(desc.alpha_to_coverage);
    let [front, back] = desc.stencil.unwrap_or_default();
    let tests = vk::PipelineDepthStencilStateCreateInfo::default()
        .depth_test_enable(desc.depth_test.is_some())
        .depth_compare_op(desc.depth_test.unwrap_or_default())
        .depth_write_enable(desc.depth_write)
        .stencil_test_enable(desc.stencil.is_some())
        .front(front)
        .back(back);
    let blend = vk::PipelineColorBlendStateCreateInfo::default()
        .attachments(blends)
        .blend_constants(desc.blend_constants);
    let dynamic = [
        vk::DynamicState::VIEWPORT,
        vk::DynamicState::SCISSOR,
        vk::DynamicState::STENCIL_REFERENCE,
    ];
    let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&dynamic);

    let mut attachments = scope.pipeline_info();
    let mut remapping = scope.remapping_info();
    let mut shading_rate = scope.shading_rate_info();
    let mut info = vk::GraphicsPipelineCreateInfo::default()
        .flags(scope.flags)
        .stages(stages)
        .viewport_state(&viewport)
        .rasterization_state(&rasterization)
        .multisample_state(&samples)
        .depth_stencil_state(&tests)
        .color_blend_state(&blend)
        .dynamic_state(&dynamic)
        .layout(layout)
        .push_next(&mut attachments);
    if interface.stages.contains(vk::ShaderStageFlags::VERTEX) {
        info = info.vertex_input_state(&vertices).input_assembly_state(&assembly);
    }
    if let Some(shading_rate) = &mut shading_rate {
        info = info.push_next(shading_rate);
    }
    if let Some((locations, inputs)) = &mut remapping {
        info = info.push_next(locations).push_next(inputs);
    }
    // SAFETY: the layout has all that the shaders use, the attachments have been checked against
    // them, and whoever loaded the program vouched for the features that its state needs.
    let built = unsafe { device.api.create_graphics_pipelines(cache, &[info], None) };
    Ok(called("vkCreateGraphicsPipelines", built.map_err(|failed| failed.1))?[0])
}
