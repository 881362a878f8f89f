//! What the engine must know of a pass to build its pipelines.

use ash::vk;
use framewright_core::plan::{AttachmentPlan, Rendering};
use framewright_core::{Graph, PassId, Plan};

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
    /// The format of each colour attachment.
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
}

pub(crate) fn view_mask(graph: &Graph, pass: PassId, rendering: &Rendering) -> u32 {
    if graph.passes()[pass.index()].multiview { u32::MAX >> (32 - rendering.layers) } else { 0 }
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
                layouts[pass.index()] = Some(Self {
                    color_formats: rendering.colors.iter().map(format).collect(),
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
