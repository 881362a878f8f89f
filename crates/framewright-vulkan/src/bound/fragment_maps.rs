//! The shading-rate attachments and density maps of a plan's rendering scopes.

use std::ffi::c_void;

use ash::vk;
use framewright_core::{Graph, PassId, Plan, ResourceId};

use super::views::Views;
use crate::convert::ToVulkan;

#[derive(Clone, Copy)]
enum Info {
    ShadingRate(vk::RenderingFragmentShadingRateAttachmentInfoKHR<'static>),
    Density(vk::RenderingFragmentDensityMapAttachmentInfoEXT<'static>),
}

struct Map {
    resource: ResourceId,
    use_index: usize,
    info: Info,
}

#[derive(Default)]
pub(super) struct FragmentMaps(Vec<Map>);

impl FragmentMaps {
    /// Adds the map of a scope's first pass, which all its passes share, and gives its number.
    pub fn add(&mut self, graph: &Graph, plan: &Plan, pass: PassId) -> Option<u32> {
        let use_index = graph.uses_of(pass).find(|&at| graph.uses()[at].role.is_fragment_map())?;
        let (declared, layout) = (&graph.uses()[use_index], plan.uses[use_index].layout.to_vk());
        let info = match declared.texel_size() {
            Some([width, height]) => Info::ShadingRate(
                vk::RenderingFragmentShadingRateAttachmentInfoKHR::default()
                    .image_layout(layout)
                    .shading_rate_attachment_texel_size(vk::Extent2D { width, height }),
            ),
            None => Info::Density(
                vk::RenderingFragmentDensityMapAttachmentInfoEXT::default().image_layout(layout),
            ),
        };
        self.0.push(Map { resource: declared.resource, use_index, info });
        Some(self.0.len() as u32 - 1)
    }

    /// Takes over one resource's views.
    #[inline]
    pub fn set_views(&mut self, id: ResourceId, views: &Views) {
        for map in self.0.iter_mut().filter(|map| map.resource == id) {
            let view = views.of_use(map.use_index).unwrap_or_default();
            match &mut map.info {
                Info::ShadingRate(info) => info.image_view = view,
                Info::Density(info) => info.image_view = view,
            }
        }
    }

    /// The `pNext` of a scope with this map. It is valid for as long as `self` is borrowed.
    #[inline]
    pub fn chain(&self, number: Option<u32>) -> *const c_void {
        match number.map(|number| &self.0[number as usize].info) {
            None => std::ptr::null(),
            Some(Info::ShadingRate(info)) => std::ptr::from_ref(info).cast(),
            Some(Info::Density(info)) => std::ptr::from_ref(info).cast(),
        }
    }
}
