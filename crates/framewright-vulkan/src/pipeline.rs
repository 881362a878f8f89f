//! What the engine must know of a pass to build its pipelines.

use ash::vk;
use framewright_core::plan::{AttachmentPlan, Rendering};
use framewright_core::{Aspects, Graph, PassId, Plan, Role};

use crate::convert::ToVulkan;

/// A pipeline that a live pass named, and the rendering scope that it must be built for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PipelineRequest {
    /// The name that the pass gave.
    pub name: String,
    /// The attachments, for a raster pass.
    pub rendering: Option<RenderingLayout>,
}

/// The attachments under which a raster pass runs. Unless the pass is
/// [adaptable](crate::PassBuilder::adaptable), they are just the ones that it declared.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct RenderingLayout {
    /// The format of each colour attachment, or `UNDEFINED` for a gap.
    pub color_formats: Vec<vk::Format>,
    /// The depth attachment's format, or `UNDEFINED`.
    pub depth_format: vk::Format,
    /// The stencil attachment's format, or `UNDEFINED`.
    pub stencil_format: vk::Format,
    /// Samples a pixel.
    pub samples: vk::SampleCountFlags,
    /// The multiview mask, or 0.
    pub view_mask: u32,
    /// For `VkRenderingAttachmentLocationInfo`: each colour attachment's fragment output, or
    /// `ATTACHMENT_UNUSED`. Empty unless [`remapped`](Self::remapped).
    pub locations: Vec<u32>,
    /// For `VkRenderingInputAttachmentIndexInfo`: each colour attachment's input index, likewise.
    pub color_inputs: Vec<u32>,
    /// The depth attachment's input index, likewise.
    pub depth_input: u32,
    /// The stencil attachment's input index, likewise.
    pub stencil_input: u32,
    /// Whether pipelines need those two structures.
    pub remapped: bool,
    /// The create flags that pipelines need for a feedback loop, a shading rate or a density map.
    pub flags: vk::PipelineCreateFlags,
}

pub(crate) fn view_mask(graph: &Graph, pass: PassId, rendering: &Rendering) -> u32 {
    if graph.passes()[pass.index()].multiview { u32::MAX >> (32 - rendering.layers) } else { 0 }
}

fn create_flags(graph: &Graph, pass: PassId) -> vk::PipelineCreateFlags {
    use vk::PipelineCreateFlags as Flags;
    let mut flags = Flags::empty();
    for used in &graph.uses()[graph.uses_of(pass)] {
        flags |= match used.role {
            Role::Feedback if graph.resource(used.resource).aspects() == Aspects::COLOR => {
                Flags::COLOR_ATTACHMENT_FEEDBACK_LOOP_EXT
            }
            Role::Feedback => Flags::DEPTH_STENCIL_ATTACHMENT_FEEDBACK_LOOP_EXT,
            Role::ShadingRate => Flags::RENDERING_FRAGMENT_SHADING_RATE_ATTACHMENT_KHR,
            Role::DensityMap => Flags::RENDERING_FRAGMENT_DENSITY_MAP_ATTACHMENT_EXT,
            _ => Flags::empty(),
        };
    }
    flags
}

impl RenderingLayout {
    /// By pass. It ends with the last raster pass.
    pub(crate) fn of_passes(graph: &Graph, plan: &Plan) -> Vec<Option<Self>> {
        let mut layouts = Vec::new();
        for (step, rendering) in
            plan.steps.iter().filter_map(|step| Some((step, step.rendering.as_deref()?)))
        {
            let format = |attachment: &AttachmentPlan| {
                plan.uses[attachment.first_use.index()].view_format.to_vk()
            };
            let number = |index: &Option<u32>| index.unwrap_or(vk::ATTACHMENT_UNUSED);
            for (position, pass) in step.passes.iter().enumerate() {
                let mapping = rendering.mappings.get(position);
                layouts.resize(layouts.len().max(pass.index() + 1), None);
                let colors = graph.passes()[pass.index()].with_color_gaps(&rendering.colors);
                layouts[pass.index()] = Some(Self {
                    color_formats: colors
                        .map(|color| color.map(format).unwrap_or_default())
                        .collect(),
                    depth_format: rendering.depth.as_ref().map(format).unwrap_or_default(),
                    stencil_format: rendering.stencil.as_ref().map(format).unwrap_or_default(),
                    samples: vk::SampleCountFlags::from_raw(rendering.samples),
                    view_mask: view_mask(graph, *pass, rendering),
                    locations: mapping
                        .iter()
                        .flat_map(|mapping| &mapping.locations)
                        .map(number)
                        .collect(),
                    color_inputs: mapping
                        .iter()
                        .flat_map(|mapping| &mapping.color_inputs)
                        .map(number)
                        .collect(),
                    depth_input: number(&mapping.and_then(|mapping| mapping.depth_input)),
                    stencil_input: number(&mapping.and_then(|mapping| mapping.stencil_input)),
                    remapped: mapping.is_some(),
                    flags: create_flags(graph, *pass),
                });
            }
        }
        layouts
    }

    /// The structure to chain into a graphics pipeline's create info.
    pub fn pipeline_info(&self) -> vk::PipelineRenderingCreateInfo<'_> {
        vk::PipelineRenderingCreateInfo::default()
            .color_attachment_formats(&self.color_formats)
            .depth_attachment_format(self.depth_format)
            .stencil_attachment_format(self.stencil_format)
            .view_mask(self.view_mask)
    }

    /// The structure to chain into the inheritance info of
    /// [secondary command buffers](crate::PassBuilder::secondaries).
    pub fn inheritance_info(&self) -> vk::CommandBufferInheritanceRenderingInfo<'_> {
        vk::CommandBufferInheritanceRenderingInfo::default()
            .color_attachment_formats(&self.color_formats)
            .depth_attachment_format(self.depth_format)
            .stencil_attachment_format(self.stencil_format)
            .rasterization_samples(self.samples)
            .view_mask(self.view_mask)
    }

    /// The structure to chain in if the pass has a shading-rate attachment, without which that has
    /// no effect. It lets the attachment alone set the rate.
    pub fn shading_rate_info(
        &self,
    ) -> Option<vk::PipelineFragmentShadingRateStateCreateInfoKHR<'static>> {
        use vk::FragmentShadingRateCombinerOpKHR as Combiner;
        let flag = vk::PipelineCreateFlags::RENDERING_FRAGMENT_SHADING_RATE_ATTACHMENT_KHR;
        self.flags.contains(flag).then(|| {
            vk::PipelineFragmentShadingRateStateCreateInfoKHR::default()
                .fragment_size(vk::Extent2D { width: 1, height: 1 })
                .combiner_ops([Combiner::KEEP, Combiner::REPLACE])
        })
    }

    /// The two further structures to chain in, if the pass is remapped.
    pub fn remapping_info(
        &self,
    ) -> Option<(
        vk::RenderingAttachmentLocationInfoKHR<'_>,
        vk::RenderingInputAttachmentIndexInfoKHR<'_>,
    )> {
        self.remapped.then(|| {
            let inputs = vk::RenderingInputAttachmentIndexInfoKHR::default()
                .color_attachment_input_indices(&self.color_inputs)
                .depth_input_attachment_index(&self.depth_input)
                .stencil_input_attachment_index(&self.stencil_input);
            (
                vk::RenderingAttachmentLocationInfoKHR::default()
                    .color_attachment_locations(&self.locations),
                inputs,
            )
        })
    }
}
