//! Choosing a device, and creating it with its queues and optional features.

use std::ffi::{CStr, c_void};

use ash::{ext, khr, vk};

use super::desc::ContextDesc;
use super::instance::Instance;
use crate::config::{DeviceDesc, DeviceQueue, Features};
use crate::error::{Called, Error, Result};
use crate::gpu::has_vulkan_1_3;
use crate::support::Support;

/// What a [`Context`](super::Context)'s device has enabled beyond its [`Features`]. It also has
/// every Vulkan 1.0 to 1.3 feature that it supports, apart from robust access and capture replay.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Capabilities {
    /// The device's name.
    pub name: String,
    /// `VK_KHR_push_descriptor`.
    pub push_descriptor: bool,
    /// `VK_EXT_mesh_shader`, with task shaders.
    pub mesh_shader: bool,
    /// `VK_KHR_ray_tracing_pipeline`.
    pub ray_tracing_pipeline: bool,
    /// `VK_KHR_ray_query`.
    pub ray_query: bool,
    /// `VK_EXT_conditional_rendering`.
    pub conditional_rendering: bool,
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

// SAFETY: it is laid out as Vulkan's structure, which extends that one.
unsafe impl vk::ExtendsPhysicalDeviceFeatures2 for UnifiedLayoutsFeatures {}

fn choose(instance: &ash::Instance) -> Result<(vk::PhysicalDevice, String)> {
    let wanted = std::env::var("FRAMEWRIGHT_DEVICE").unwrap_or_default();
    // SAFETY: the instance is valid.
    let devices =
        unsafe { instance.enumerate_physical_devices() }.called("vkEnumeratePhysicalDevices")?;
    let ranked = devices.into_iter().filter_map(|device| {
        // SAFETY: the device is of this instance.
        let properties = unsafe { instance.get_physical_device_properties(device) };
        let name = properties.device_name_as_c_str().ok()?.to_string_lossy().into_owned();
        let order = [
            vk::PhysicalDeviceType::DISCRETE_GPU,
            vk::PhysicalDeviceType::INTEGRATED_GPU,
            vk::PhysicalDeviceType::VIRTUAL_GPU,
        ];
        let rank =
            order.iter().position(|&kind| kind == properties.device_type).unwrap_or(order.len());
        // SAFETY: as above.
        let is_new_enough = unsafe { has_vulkan_1_3(instance, device, properties.api_version) };
        (is_new_enough && name.contains(&wanted)).then_some((rank, device, name))
    });
    let named =
        if wanted.is_empty() { String::new() } else { format!(" with {wanted:?} in its name") };
    let best = ranked.min_by_key(|device| device.0).map(|(_, device, name)| (device, name));
    best.ok_or_else(|| Error::Unsupported(format!("there is no Vulkan 1.3 device{named}")))
}

/// The graphics, compute and transfer families, as far as there are separate ones.
fn families(properties: &[vk::QueueFamilyProperties]) -> [Option<u32>; 3] {
    use vk::QueueFlags as Flags;
    // Video and optical-flow families report transfer too, but are slow at it.
    let special = Flags::VIDEO_DECODE_KHR | Flags::VIDEO_ENCODE_KHR | Flags::OPTICAL_FLOW_NV;
    let wishes = [
        (Flags::GRAPHICS | Flags::COMPUTE, Flags::empty()),
        (Flags::COMPUTE, Flags::GRAPHICS),
        (Flags::TRANSFER, Flags::GRAPHICS | Flags::COMPUTE | special),
    ];
    wishes.map(|(with, without)| {
        let suits = |family: &vk::QueueFamilyProperties| {
            family.queue_flags.contains(with) && !family.queue_flags.intersects(without)
        };
        properties.iter().position(suits).map(|family| family as u32)
    })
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
    let (physical_device, name) = choose(api)?;
    // SAFETY: the physical device is of this instance.
    let (offered, families) = unsafe {
        let offered = api
            .enumerate_device_extension_properties(physical_device)
            .called("vkEnumerateDeviceExtensionProperties")?;
        (offered, families(&api.get_physical_device_queue_family_properties(physical_device)))
    };
    let mut extensions = Vec::new();
    let mut enable = |name: &'static CStr, wanted: bool| {
        let on = wanted
            && offered.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name));
        extensions.extend(on.then_some(name.as_ptr()));
        on
    };

    let mut v11 = vk::PhysicalDeviceVulkan11Features::default();
    let mut v12 = vk::PhysicalDeviceVulkan12Features::default();
    let mut v13 = vk::PhysicalDeviceVulkan13Features::default();
    let mut local_read = vk::PhysicalDeviceDynamicRenderingLocalReadFeaturesKHR::default();
    let mut mesh = vk::PhysicalDeviceMeshShaderFeaturesEXT::default();
    let mut structures = vk::PhysicalDeviceAccelerationStructureFeaturesKHR::default();
    let mut tracing = vk::PhysicalDeviceRayTracingPipelineFeaturesKHR::default();
    let mut query = vk::PhysicalDeviceRayQueryFeaturesKHR::default();
    let mut conditional = vk::PhysicalDeviceConditionalRenderingFeaturesEXT::default();
    let mut maintenance5 = vk::PhysicalDeviceMaintenance5FeaturesKHR::default();
    let mut feedback = vk::PhysicalDeviceAttachmentFeedbackLoopLayoutFeaturesEXT::default();
    let mut rates = vk::PhysicalDeviceFragmentShadingRateFeaturesKHR::default();
    let mut density = vk::PhysicalDeviceFragmentDensityMapFeaturesEXT::default();
    let s_type = vk::StructureType::from_raw(1_000_527_000);
    let mut unified = UnifiedLayoutsFeatures {
        s_type,
        p_next: std::ptr::null_mut(),
        unified_image_layouts: 0,
        video: 0,
    };

    let (swapchain, push_descriptor) = (
        enable(khr::swapchain::NAME, wishes.display.is_some()),
        enable(khr::push_descriptor::NAME, true),
    );
    let has_structures = enable(khr::deferred_host_operations::NAME, true)
        && enable(khr::acceleration_structure::NAME, true);
    let calibrated_timestamps = enable(khr::calibrated_timestamps::NAME, true)
        || enable(ext::calibrated_timestamps::NAME, true);
    let has_local_read = enable(khr::dynamic_rendering_local_read::NAME, true);
    let has_mesh = enable(ext::mesh_shader::NAME, true);
    let has_tracing = enable(khr::ray_tracing_pipeline::NAME, has_structures);
    let has_query = enable(khr::ray_query::NAME, has_structures);
    let has_conditional = enable(ext::conditional_rendering::NAME, true);
    let has_maintenance5 = enable(khr::maintenance5::NAME, true);
    let has_feedback = enable(ext::attachment_feedback_loop_layout::NAME, true);
    let has_rates = enable(khr::fragment_shading_rate::NAME, true);
    let has_density = enable(ext::fragment_density_map::NAME, !has_rates);
    let has_unified = enable(UNIFIED_LAYOUTS, wishes.unified_layouts);
    // The same chain asks what the device has, and then enables it.
    macro_rules! chain {
        () => {
            chain!(v11 true, v12 true, v13 true, local_read has_local_read, mesh has_mesh,
                structures has_structures, tracing has_tracing, query has_query, unified has_unified,
                conditional has_conditional, maintenance5 has_maintenance5, feedback has_feedback,
                rates has_rates, density has_density)
        };
        ($($structure:ident $offered:expr),*) => {{
            let mut chain = vk::PhysicalDeviceFeatures2::default();
            $(if $offered {
                $structure.p_next = std::ptr::null_mut();
                chain = chain.push_next(&mut $structure);
            })*
            chain
        }};
    }
    let mut supported = chain!();
    // SAFETY: each structure in the chain belongs to Vulkan 1.3 or to an extension that the device
    // has.
    unsafe { api.get_physical_device_features2(physical_device, &mut supported) };
    let core = supported.features.robust_buffer_access(false);
    // These cost speed, or need further features.
    v11.protected_memory = vk::FALSE;
    v13.robust_image_access = vk::FALSE;
    v12.buffer_device_address_capture_replay = vk::FALSE;
    v12.buffer_device_address_multi_device = vk::FALSE;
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
    let mut enabled = chain!().features(core);
    let info = vk::DeviceCreateInfo::default()
        .queue_create_infos(&queues)
        .enabled_extension_names(&extensions)
        .push_next(&mut enabled);
    // SAFETY: the chain asks for nothing that the device did not offer.
    let device =
        unsafe { api.create_device(physical_device, &info, None) }.called("vkCreateDevice")?;
    // SAFETY: all that the info points to is alive.
    let support = unsafe { Support::enabled_by(&info) };
    let queue = |family| {
        // SAFETY: one queue was made in each of these families.
        let handle = unsafe { device.get_device_queue(family, 0) };
        DeviceQueue { handle, family }
    };

    let features = Features {
        debug_utils: instance.debug_utils,
        swapchain,
        buffer_device_address: v12.buffer_device_address == vk::TRUE,
        host_query_reset: v12.host_query_reset == vk::TRUE,
        calibrated_timestamps,
        acceleration_structure: structures.acceleration_structure == vk::TRUE,
        local_read: local_read.dynamic_rendering_local_read == vk::TRUE,
        unified_image_layouts: unified.unified_image_layouts == vk::TRUE,
    };
    let capabilities = Capabilities {
        name,
        push_descriptor,
        mesh_shader: mesh.mesh_shader & mesh.task_shader == vk::TRUE,
        ray_tracing_pipeline: tracing.ray_tracing_pipeline == vk::TRUE,
        ray_query: query.ray_query == vk::TRUE,
        conditional_rendering: conditional.conditional_rendering == vk::TRUE,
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
    Ok((
        DeviceDesc {
            entry,
            instance,
            physical_device,
            device,
            graphics,
            compute,
            transfer,
            features,
        },
        capabilities,
        support,
    ))
}
