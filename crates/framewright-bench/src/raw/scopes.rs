//! A rendering scope, worked out ahead of time.

use anyhow::Result;
use ash::vk;
use framewright_vulkan::ToVulkan;
use framewright_vulkan::framewright_core::plan::{AttachmentPlan, Load, Rendering, Store};
use framewright_vulkan::framewright_core::{Graph, Plan, UseId};

use super::Views;

type Attachment = vk::RenderingAttachmentInfo<'static>;

pub struct Scope {
    area: vk::Rect2D,
    layers: u32,
    colors: Vec<Attachment>,
    depth: Option<Attachment>,
    stencil: Option<Attachment>,
}

impl Scope {
    /// One of a plan's scopes. `find` gives the image and the layout for each use.
    pub fn new(
        (graph, plan): &(Graph, Plan),
        rendering: &Rendering,
        views: &mut Views,
        find: impl Fn(UseId) -> (vk::Image, vk::ImageLayout),
    ) -> Result<Self> {
        let mut view = |id: UseId| {
            let ((image, layout), object) =
                (find(id), graph.resource(graph.uses()[id.index()].resource));
            views.add(image, object, &plan.uses[id.index()].part).map(|view| (view, layout))
        };
        let mut convert = |planned: &AttachmentPlan| -> Result<Attachment> {
            let (image_view, image_layout) = view(planned.first_use)?;
            let mut attachment = Attachment { image_view, image_layout, ..Default::default() }
                .load_op(match planned.load {
                    Load::Load => vk::AttachmentLoadOp::LOAD,
                    Load::Clear => vk::AttachmentLoadOp::CLEAR,
                    Load::DontCare => vk::AttachmentLoadOp::DONT_CARE,
                })
                .store_op(match planned.store {
                    Store::Store(_) => vk::AttachmentStoreOp::STORE,
                    Store::DontCare => vk::AttachmentStoreOp::DONT_CARE,
                    Store::None => vk::AttachmentStoreOp::NONE,
                });
            if let Some(target) = planned.resolve {
                (attachment.resolve_image_view, attachment.resolve_image_layout) = view(target)?;
                attachment.resolve_mode = vk::ResolveModeFlags::AVERAGE;
            }
            Ok(attachment)
        };
        let colors = rendering.colors.iter().map(&mut convert).collect::<Result<_>>()?;
        let depth = rendering.depth.as_ref().map(&mut convert).transpose()?;
        let mut stencil = rendering.stencil.as_ref().map(&mut convert).transpose()?;
        // Depth and stencil must be one view.
        stencil
            .iter_mut()
            .zip(depth)
            .for_each(|(stencil, depth)| stencil.image_view = depth.image_view);
        let area = framewright_vulkan::Rect::from(rendering.extent).to_vk();
        Ok(Self { area, layers: rendering.layers, colors, depth, stencil })
    }

    /// Begins it, records what is `inside`, and ends it.
    ///
    /// # Safety
    /// `cmd` is recording outside any rendering, and the attachments are ready.
    #[inline]
    pub unsafe fn record(
        &self,
        device: &ash::Device,
        cmd: vk::CommandBuffer,
        inside: impl FnOnce(),
    ) {
        let pointer = |attachment: &Option<Attachment>| {
            attachment.as_ref().map_or(std::ptr::null(), std::ptr::from_ref)
        };
        let info = vk::RenderingInfo {
            p_depth_attachment: pointer(&self.depth),
            p_stencil_attachment: pointer(&self.stencil),
            ..vk::RenderingInfo::default()
                .render_area(self.area)
                .layer_count(self.layers)
                .color_attachments(&self.colors)
        };
        // SAFETY: by the contract.
        unsafe {
            device.cmd_begin_rendering(cmd, &info);
            inside();
            device.cmd_end_rendering(cmd);
        }
    }
}
