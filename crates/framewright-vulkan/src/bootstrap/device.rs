//! Creating a device with its queues and optional features.

use std::ffi::{CStr, c_void};

use ash::{ext, khr, vk};

use super::choose::{Candidate, choose};
use super::desc::ContextDesc;
use super::instance::{Instance, offers};
use crate::config::{DeviceDesc, DeviceQueue, Features};
use crate::error::{Called, Error, Result};
use crate::support::Support;
use crate::version::Commands;

/// What a [`Context`](super::Context)'s device has enabled beyond its [`Features`]. It also has
/// every feature of its version that it supports, apart from robust access and capture replay.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Capabilities {
    /// The device's name.
    pub name: String,
    /// The version of Vulkan that is in use, from 1.1 to 1.3, with no patch number.
    pub api_version: u32,
    /// `drawIndirectCount`, or its extension.
    pub draw_indirect_count: bool,
    /// `descriptorIndexing`, or its extension.
    pub descriptor_indexing: bool,
    /// Whether shaders may be of SPIR-V 1.4. Vulkan 1.1 has only 1.3 without `VK_KHR_spirv_1_4`.
    pub spirv_1_4: bool,
    /// `VK_KHR_push_descriptor`.
    pub push_descriptor: bool,
    /// `VK_EXT_mesh_shader`, with task shaders.
    pub mesh_shader: bool,
    /// `VK_KHR_ray_tracing_pipeline`.
    pub ray_tracing_pipeline: bool,
    /// `VK_KHR_ray_query`.
    pub ray_query: bool,
    /// `VK_KHR_maintenance5`, with its two formats.
    pub maintenance5: bool,
    /// `VK_EXT_attachment_feedback_loop_layout`.
    pub feedback_loops: bool,
    /// The least texel size of a shading-rate attachment, if there is
    /// `attachmentFragmentShadingRate`.
    pub shading_rate_texel_size: Option<[u32; 2]>,
    /// `fragmentDensityMap` with `fragmentDensityMapDynamic`. Vulkan forbids it beside shading
    /// rates, so a device that has both gets only those.
    pub density_map: bool,
}

const UNIFIED_LAYOUTS: &CStr = c"VK_KHR_unified_image_layouts";

/// `VkPhysicalDeviceUnifiedImageLayoutsFeaturesKHR`, which is newer than ash's bindings.
#[repr(C)]
struct UnifiedLayoutsFeatures {
    s_type: vk::StructureType,
    p_next: *mut c_void,
    unified_image_layouts: vk::Bool32,
    video: vk::Bool32,
}

impl Default for UnifiedLayoutsFeatures {
    fn default() -> Self {
        Self {
            s_type: vk::StructureType::from_raw(1_000_527_000),
            p_next: std::ptr::null_mut(),
            unified_image_layouts: vk::FALSE,
            video: vk::FALSE,
        }
    }
}

/// The device must have `VK_KHR_fragment_shading_rate`.
fn least_shading_rate_texel(api: &ash::Instance, device: vk::PhysicalDevice) -> [u32; 2] {
    let mut rates = vk::PhysicalDeviceFragmentShadingRatePropertiesKHR::default();
    let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut rates);
    // SAFETY: the physical device is of this instance, and knows the structure.
    unsafe { api.get_physical_device_properties2(device, &mut all) };
    let least = rates.min_fragment_shading_rate_attachment_texel_size;
    [least.width, least.height]
}

pub(super) fn create(
    instance: &Instance,
    wishes: &ContextDesc,
) -> Result<(DeviceDesc, Capabilities, Support)> {
    let api = &instance.handle;
    let Candidate { handle: physical_device, name, version, extensions: offered, families, .. } =
        choose(instance)?;
    let (has_v12, has_v13) = (version >= vk::API_VERSION_1_2, version >= vk::API_VERSION_1_3);
    let mut extensions = Vec::new();
    let mut enable = |name: &'static CStr, wanted: bool| {
        let on = wanted && offers(&offered, name);
        extensions.extend(on.then_some(name.as_ptr()));
        on
    };

    // The extensions that later versions took in, each after those that it needs.
    enable(khr::create_renderpass2::NAME, !has_v12);
    enable(khr::depth_stencil_resolve::NAME, !has_v12);
    enable(khr::dynamic_rendering::NAME, !has_v13);
    enable(khr::synchronization2::NAME, !has_v13);
    enable(khr::timeline_semaphore::NAME, !has_v12);
    enable(khr::format_feature_flags2::NAME, !has_v13);
    enable(khr::image_format_list::NAME, !has_v12);
    enable(ext::shader_viewport_index_layer::NAME, !has_v12);
    let has_maintenance4 = enable(khr::maintenance4::NAME, !has_v13);
    let has_4444 = enable(ext::_4444_formats::NAME, !has_v13);
    let has_astc_hdr = enable(ext::texture_compression_astc_hdr::NAME, !has_v13);
    let has_addresses = enable(khr::buffer_device_address::NAME, !has_v12);
    let has_indexing = enable(ext::descriptor_indexing::NAME, !has_v12);
    let has_reset = enable(ext::host_query_reset::NAME, !has_v12);
    let has_counts = enable(khr::draw_indirect_count::NAME, !has_v12);
    let has_scalars = enable(ext::scalar_block_layout::NAME, !has_v12);
    let has_separate = enable(khr::separate_depth_stencil_layouts::NAME, !has_v12);
    let has_spirv_1_4 = has_v12
        || (enable(khr::shader_float_controls::NAME, true) && enable(khr::spirv_1_4::NAME, true));
    // A device that offers this one must have it enabled (VkDeviceCreateInfo-pProperties-04451).
    let is_subset = enable(khr::portability_subset::NAME, true);

    let swapchain = enable(khr::swapchain::NAME, wishes.display.is_some());
    let push_descriptor = enable(khr::push_descriptor::NAME, true);
    let can_trace = has_v12 || (has_addresses && has_indexing && has_spirv_1_4);
    let has_structures = enable(khr::deferred_host_operations::NAME, can_trace)
        && enable(khr::acceleration_structure::NAME, true);
    let calibrated_timestamps = enable(khr::calibrated_timestamps::NAME, true)
        || enable(ext::calibrated_timestamps::NAME, true);
    let has_local_read = enable(khr::dynamic_rendering_local_read::NAME, true);
    let has_mesh = enable(ext::mesh_shader::NAME, has_spirv_1_4);
    let has_tracing = enable(khr::ray_tracing_pipeline::NAME, has_structures);
    let has_query = enable(khr::ray_query::NAME, has_structures);
    let has_conditional = enable(ext::conditional_rendering::NAME, true);
    let has_maintenance5 = enable(khr::maintenance5::NAME, true);
    let has_feedback = enable(ext::attachment_feedback_loop_layout::NAME, true);
    let has_rates = enable(khr::fragment_shading_rate::NAME, true);
    let has_density = enable(ext::fragment_density_map::NAME, !has_rates);
    let has_unified = enable(UNIFIED_LAYOUTS, wishes.unified_layouts);

    // The same chain asks what the device has, and then enables it.
    let mut all = vk::PhysicalDeviceFeatures2::default();
    macro_rules! structures {
        ($($name:ident: $structure:ty = $is_offered:expr;)*) => {
            $(let mut $name = <$structure>::default();)*
            macro_rules! chain {
                () => {{
                    all.p_next = std::ptr::null_mut();
                    $(if $is_offered {
                        $name.p_next = all.p_next;
                        all.p_next = std::ptr::from_mut(&mut $name).cast();
                    })*
                }};
            }
        };
    }
    structures! {
        v11: vk::PhysicalDeviceVulkan11Features = has_v12;
        v12: vk::PhysicalDeviceVulkan12Features = has_v12;
        v13: vk::PhysicalDeviceVulkan13Features = has_v13;
        synchronization2: vk::PhysicalDeviceSynchronization2Features = !has_v13;
        rendering: vk::PhysicalDeviceDynamicRenderingFeatures = !has_v13;
        maintenance4: vk::PhysicalDeviceMaintenance4Features = has_maintenance4;
        packed: vk::PhysicalDevice4444FormatsFeaturesEXT = has_4444;
        astc_hdr: vk::PhysicalDeviceTextureCompressionASTCHDRFeatures = has_astc_hdr;
        timelines: vk::PhysicalDeviceTimelineSemaphoreFeatures = !has_v12;
        multiview: vk::PhysicalDeviceMultiviewFeatures = !has_v12;
        parameters: vk::PhysicalDeviceShaderDrawParametersFeatures = !has_v12;
        halves: vk::PhysicalDevice16BitStorageFeatures = !has_v12;
        pointers: vk::PhysicalDeviceVariablePointersFeatures = !has_v12;
        ycbcr: vk::PhysicalDeviceSamplerYcbcrConversionFeatures = !has_v12;
        addresses: vk::PhysicalDeviceBufferDeviceAddressFeatures = has_addresses;
        indexing: vk::PhysicalDeviceDescriptorIndexingFeatures = has_indexing;
        reset: vk::PhysicalDeviceHostQueryResetFeatures = has_reset;
        scalars: vk::PhysicalDeviceScalarBlockLayoutFeatures = has_scalars;
        separate: vk::PhysicalDeviceSeparateDepthStencilLayoutsFeatures = has_separate;
        subset: vk::PhysicalDevicePortabilitySubsetFeaturesKHR = is_subset;
        local_read: vk::PhysicalDeviceDynamicRenderingLocalReadFeaturesKHR = has_local_read;
        mesh: vk::PhysicalDeviceMeshShaderFeaturesEXT = has_mesh;
        structures: vk::PhysicalDeviceAccelerationStructureFeaturesKHR = has_structures;
        tracing: vk::PhysicalDeviceRayTracingPipelineFeaturesKHR = has_tracing;
        query: vk::PhysicalDeviceRayQueryFeaturesKHR = has_query;
        conditional: vk::PhysicalDeviceConditionalRenderingFeaturesEXT = has_conditional;
        maintenance5: vk::PhysicalDeviceMaintenance5FeaturesKHR = has_maintenance5;
        feedback: vk::PhysicalDeviceAttachmentFeedbackLoopLayoutFeaturesEXT = has_feedback;
        rates: vk::PhysicalDeviceFragmentShadingRateFeaturesKHR = has_rates;
        density: vk::PhysicalDeviceFragmentDensityMapFeaturesEXT = has_density;
        unified: UnifiedLayoutsFeatures = has_unified;
    }
    chain!();
    // SAFETY: each structure in the chain belongs to the version or to an extension that the device
    // has.
    unsafe { api.get_physical_device_features2(physical_device, &mut all) };
    // These cost speed, or need further features.
    all.features.robust_buffer_access = vk::FALSE;
    v11.protected_memory = vk::FALSE;
    v13.robust_image_access = vk::FALSE;
    v12.buffer_device_address_capture_replay = vk::FALSE;
    v12.buffer_device_address_multi_device = vk::FALSE;
    addresses.buffer_device_address_capture_replay = vk::FALSE;
    addresses.buffer_device_address_multi_device = vk::FALSE;
    mesh.primitive_fragment_shading_rate_mesh_shader = vk::FALSE;
    structures.acceleration_structure_capture_replay = vk::FALSE;
    tracing.ray_tracing_pipeline_shader_group_handle_capture_replay = vk::FALSE;
    tracing.ray_tracing_pipeline_shader_group_handle_capture_replay_mixed = vk::FALSE;

    let queue_info = |&family| {
        vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])
    };
    let queues: Vec<_> = families.iter().flatten().map(queue_info).collect();
    let [Some(graphics), compute, transfer] = families else {
        return Err(Error::Unsupported(format!("{name} has no graphics queue")));
    };
    chain!();
    let info = vk::DeviceCreateInfo::default()
        .queue_create_infos(&queues)
        .enabled_extension_names(&extensions)
        .push_next(&mut all);
    // SAFETY: the chain asks for nothing that the device did not offer.
    let device =
        unsafe { api.create_device(physical_device, &info, None) }.called("vkCreateDevice")?;
    // SAFETY: all that the info points to is alive.
    let support = unsafe { Support::enabled_by(&info, version) };
    let queue = |family| {
        // SAFETY: one queue was made in each of these families.
        let handle = unsafe { device.get_device_queue(family, 0) };
        DeviceQueue { handle, family }
    };

    let features = Features {
        debug_utils: instance.debug_utils,
        swapchain,
        buffer_device_address: v12.buffer_device_address | addresses.buffer_device_address
            == vk::TRUE,
        host_query_reset: v12.host_query_reset | reset.host_query_reset == vk::TRUE,
        calibrated_timestamps,
        acceleration_structure: structures.acceleration_structure == vk::TRUE,
        conditional_rendering: conditional.conditional_rendering == vk::TRUE,
        local_read: local_read.dynamic_rendering_local_read == vk::TRUE,
        unified_image_layouts: unified.unified_image_layouts == vk::TRUE,
    };
    let capabilities = Capabilities {
        name,
        api_version: version,
        draw_indirect_count: has_counts || v12.draw_indirect_count == vk::TRUE,
        descriptor_indexing: has_indexing || v12.descriptor_indexing == vk::TRUE,
        spirv_1_4: has_spirv_1_4,
        push_descriptor,
        mesh_shader: mesh.mesh_shader & mesh.task_shader == vk::TRUE,
        ray_tracing_pipeline: tracing.ray_tracing_pipeline == vk::TRUE,
        ray_query: query.ray_query == vk::TRUE,
        maintenance5: maintenance5.maintenance5 == vk::TRUE,
        feedback_loops: support.scopes.feedback_loops,
        shading_rate_texel_size: support
            .scopes
            .shading_rate
            .then(|| least_shading_rate_texel(api, physical_device)),
        density_map: support.scopes.density_map,
    };
    let (graphics, compute, transfer) = (queue(graphics), compute.map(queue), transfer.map(queue));
    let (entry, instance) = (instance.entry.clone(), api.clone());
    let mut desc = DeviceDesc {
        entry,
        instance,
        physical_device,
        device,
        graphics,
        compute,
        transfer,
        features,
    };
    // SAFETY: the handles have just been made.
    desc.device = unsafe { Commands::of(&desc) }.device();
    Ok((desc, capabilities, support))
}
