//! Beginning a rendering scope, and what pipelines must know of it.

use ash::vk;
use framewright_core::plan::{AttachmentPlan, Load, PassMapping, Rendering, Store};
use framewright_core::*;
use smallvec::SmallVec;

use super::barriers::global;
use crate::ToVulkan;
use crate::convert::clear_value;
use crate::execute::BoundPlan;
use crate::gpu::Gpu;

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

fn view_mask(graph: &Graph, pass: PassId, rendering: &Rendering) -> u32 {
    if graph.passes()[pass.index()].multiview { u32::MAX >> (32 - rendering.layers) } else { 0 }
}

impl RenderingLayout {
    /// By pass. It ends with the last raster pass.
    pub(crate) fn of_passes(graph: &Graph, plan: &Plan) -> Vec<Option<Box<Self>>> {
        let mut layouts = Vec::new();
        for (step, rendering) in plan.steps.iter().filter_map(|step| Some((step, step.rendering.as_deref()?))) {
            let format = |attachment: &AttachmentPlan| plan.uses[attachment.first_use.index()].view_format.to_vk();
            let number = |index: &Option<u32>| index.unwrap_or(vk::ATTACHMENT_UNUSED);
            for (position, pass) in step.passes.iter().enumerate() {
                let mapping = rendering.mappings.get(position);
                layouts.resize(layouts.len().max(pass.index() + 1), None);
                layouts[pass.index()] = Some(Box::new(Self {
                    color_formats: rendering.colors.iter().map(format).collect(),
                    depth_format: rendering.depth.as_ref().map(format).unwrap_or_default(),
                    stencil_format: rendering.stencil.as_ref().map(format).unwrap_or_default(),
                    samples: vk::SampleCountFlags::from_raw(rendering.samples),
                    view_mask: view_mask(graph, *pass, rendering),
                    locations: mapping.iter().flat_map(|mapping| &mapping.locations).map(number).collect(),
                    color_inputs: mapping.iter().flat_map(|mapping| &mapping.color_inputs).map(number).collect(),
                    depth_input: number(&mapping.and_then(|mapping| mapping.depth_input)),
                    stencil_input: number(&mapping.and_then(|mapping| mapping.stencil_input)),
                    remapped: mapping.is_some(),
                }));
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

    /// The two further structures to chain in, if the pass is remapped.
    pub fn remapping_info(
        &self,
    ) -> Option<(vk::RenderingAttachmentLocationInfoKHR<'_>, vk::RenderingInputAttachmentIndexInfoKHR<'_>)> {
        self.remapped.then(|| {
            let inputs = vk::RenderingInputAttachmentIndexInfoKHR::default()
                .color_attachment_input_indices(&self.color_inputs)
                .depth_input_attachment_index(&self.depth_input)
                .stencil_input_attachment_index(&self.stencil_input);
            (vk::RenderingAttachmentLocationInfoKHR::default().color_attachment_locations(&self.locations), inputs)
        })
    }
}

#[inline(always)]
fn attachment_info(
    graph: &Graph,
    bound: &BoundPlan,
    attachment: &AttachmentPlan,
) -> vk::RenderingAttachmentInfo<'static> {
    let filled = &bound.plan.uses[attachment.first_use.index()];
    let mut info = vk::RenderingAttachmentInfo::default()
        .image_view(bound.views[attachment.first_use.index()])
        .image_layout(filled.layout.to_vk())
        .load_op(match attachment.load {
            Load::Load => vk::AttachmentLoadOp::LOAD,
            Load::Clear => vk::AttachmentLoadOp::CLEAR,
            Load::DontCare => vk::AttachmentLoadOp::DONT_CARE,
        })
        .store_op(match attachment.store {
            Store::Store(_) => vk::AttachmentStoreOp::STORE,
            Store::DontCare => vk::AttachmentStoreOp::DONT_CARE,
            Store::None => vk::AttachmentStoreOp::NONE,
        });
    if let Some(value) = graph.clear_value(attachment.first_use) {
        info.clear_value = clear_value(value, filled.view_format);
    }
    if let Some(target) = attachment.resolve {
        info.resolve_image_view = bound.views[target.index()];
        info.resolve_image_layout = bound.plan.uses[target.index()].layout.to_vk();
        info.resolve_mode = match graph.uses()[target.index()].resolve_mode {
            ResolveMode::Usual if filled.view_format.class() == FormatClass::Float => vk::ResolveModeFlags::AVERAGE,
            ResolveMode::Usual => vk::ResolveModeFlags::SAMPLE_ZERO,
            ResolveMode::Min => vk::ResolveModeFlags::MIN,
            ResolveMode::Max => vk::ResolveModeFlags::MAX,
        };
    }
    info
}

/// `cmd` is recording, with the scope's barriers in place.
pub(super) fn begin(
    gpu: &Gpu,
    cmd: vk::CommandBuffer,
    graph: &Graph,
    bound: &BoundPlan,
    first: PassId,
    rendering: &Rendering,
    area: Rect,
) {
    let info_of = |attachment| attachment_info(graph, bound, attachment);
    // Collecting would copy the whole inline array.
    let mut colors = SmallVec::<[_; limits::COLOR_ATTACHMENTS]>::new();
    rendering.colors.iter().for_each(|color| colors.push(info_of(color)));
    let (depth, stencil) = (rendering.depth.as_ref().map(info_of), rendering.stencil.as_ref().map(info_of));
    let mut info = vk::RenderingInfo::default()
        .render_area(area.to_vk())
        .layer_count(rendering.layers)
        .view_mask(view_mask(graph, first, rendering))
        .color_attachments(&colors);
    info = depth.iter().fold(info, vk::RenderingInfo::depth_attachment);
    info = stencil.iter().fold(info, vk::RenderingInfo::stencil_attachment);
    // SAFETY: as stated, and the compiler has checked the attachments against each other and the area.
    unsafe { gpu.device.cmd_begin_rendering(cmd, &info) };
}

/// Readies a merged scope for its next pass. `cmd` is inside that scope.
pub(super) fn remap(gpu: &Gpu, cmd: vk::CommandBuffer, mapping: &PassMapping, layout: &RenderingLayout) {
    if let Some((source, destination)) = mapping.barrier {
        let barrier = [global(source, destination)];
        let info =
            vk::DependencyInfo::default().dependency_flags(vk::DependencyFlags::BY_REGION).memory_barriers(&barrier);
        // SAFETY: a plan has such a barrier only with local read, and only between framebuffer stages.
        unsafe { gpu.device.cmd_pipeline_barrier2(cmd, &info) };
    }
    if let (Some(api), Some((locations, inputs))) = (&gpu.local_read, layout.remapping_info()) {
        // SAFETY: both lists have an entry for each colour attachment of the scope.
        unsafe {
            api.cmd_set_rendering_attachment_locations(cmd, &locations);
            api.cmd_set_rendering_input_attachment_indices(cmd, &inputs);
        }
    }
}
