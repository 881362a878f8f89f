//! The extensions and optional features that the device offers, all of which count as enabled.

use ash::{ext, khr, vk};

use super::{Device, Outcome};
use crate::PortabilitySubset;
use crate::driver::promoted;
use crate::pointers::{enumerate, find_out};

impl Device {
    pub unsafe fn enumerate_extensions(
        &mut self,
        _layer: *const std::ffi::c_char,
        count: &mut u32,
        out: *mut vk::ExtensionProperties,
    ) -> Outcome {
        let mut names = vec![
            ext::attachment_feedback_loop_layout::NAME,
            ext::conditional_rendering::NAME,
            ext::fragment_density_map::NAME,
            ext::mesh_shader::NAME,
            ext::queue_family_foreign::NAME,
            khr::acceleration_structure::NAME,
            khr::fragment_shading_rate::NAME,
            khr::maintenance5::NAME,
            khr::ray_query::NAME,
            khr::ray_tracing_maintenance1::NAME,
            khr::ray_tracing_pipeline::NAME,
            khr::swapchain::NAME,
        ];
        if self.profile.local_read {
            names.push(khr::dynamic_rendering_local_read::NAME);
        }
        if self.profile.portability_subset.is_some() {
            names.push(khr::portability_subset::NAME);
        }
        names.extend(promoted::extensions(&self.profile));
        let named = names
            .iter()
            .filter_map(|name| vk::ExtensionProperties::default().extension_name(name).ok());
        // SAFETY: `out` is null or has room for `count` items.
        unsafe { enumerate(&named.collect::<Vec<_>>(), count, out) }
    }

    pub fn get_tool_properties(
        &mut self,
        count: &mut u32,
        _out: *mut vk::PhysicalDeviceToolProperties,
    ) -> Outcome {
        ensure!(
            self.profile.api_version >= vk::API_VERSION_1_3,
            InvalidParameter,
            "it needs Vulkan 1.3"
        );
        *count = 0;
        Ok(())
    }

    /// A loader gives this command whether or not the device has its extension.
    pub fn get_tool_properties_by_extension(
        &mut self,
        _count: &mut u32,
        _out: *mut vk::PhysicalDeviceToolProperties,
    ) -> Outcome {
        Err(violation!(InvalidParameter, "the device does not offer VK_EXT_tooling_info").into())
    }

    /// # Safety
    /// The chain is valid and writable.
    pub(super) unsafe fn offer_optional_features(&self, out: &mut vk::PhysicalDeviceFeatures2) {
        out.features = vk::PhysicalDeviceFeatures::default()
            .image_cube_array(true)
            .geometry_shader(true)
            .tessellation_shader(true)
            .shader_storage_image_multisample(true);
        macro_rules! offer {
            ($($structure:ident: $($feature:ident),*;)*) => {$(
                // SAFETY: by the contract.
                if let Some(features) = unsafe { find_out::<vk::$structure>(out.p_next) } {
                    $(features.$feature = vk::TRUE;)*
                }
            )*};
        }
        if self.profile.portability_subset == Some(PortabilitySubset::Most) {
            offer! {
                PhysicalDevicePortabilitySubsetFeaturesKHR: events, image_view2_d_on3_d_image,
                    image_view_format_reinterpretation, image_view_format_swizzle,
                    multisample_array_image;
            }
        }
        if self.profile.scope_reads {
            offer! {
                PhysicalDeviceAttachmentFeedbackLoopLayoutFeaturesEXT:
                    attachment_feedback_loop_layout;
                PhysicalDeviceFragmentDensityMapFeaturesEXT: fragment_density_map,
                    fragment_density_map_dynamic, fragment_density_map_non_subsampled_images;
                PhysicalDeviceFragmentShadingRateFeaturesKHR: attachment_fragment_shading_rate;
            }
        }
        offer! {
            PhysicalDeviceAccelerationStructureFeaturesKHR: acceleration_structure;
            PhysicalDeviceConditionalRenderingFeaturesEXT: conditional_rendering;
            PhysicalDeviceMeshShaderFeaturesEXT: mesh_shader, task_shader;
            PhysicalDeviceMultiviewFeatures: multiview;
            PhysicalDeviceRayQueryFeaturesKHR: ray_query;
            PhysicalDeviceRayTracingMaintenance1FeaturesKHR: ray_tracing_maintenance1;
            PhysicalDeviceRayTracingPipelineFeaturesKHR: ray_tracing_pipeline;
        }
    }
}
