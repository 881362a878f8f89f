//! What a device allows beyond what all must have: its version, extensions and optional features.

use std::ffi::{CStr, c_void};

use ash::vk::{self, TaggedStructure};
use ash::{ext, khr, nv};
use framewright_core::{Accesses, BufferUsage, ImageFlags, ImageUsage, Stages};

use crate::config::DeviceDesc;
use crate::error::{Called, Result};
use crate::version::{Commands, REQUIRED};

/// What frames may name. The runtime itself uses only what [`Features`](crate::Features) says.
pub(crate) struct Support {
    /// From 1.1 to 1.3, with no patch number.
    pub version: u32,
    /// With those that the version has taken in.
    extensions: Vec<String>,
    /// A feature that the runtime needs, and that is known to be off.
    pub lacks_required: Option<&'static str>,
    /// Whether `VK_KHR_image_format_list` is known to be enabled.
    pub format_lists: bool,
    pub portability: Portability,
    pub stages: Stages,
    pub accesses: Accesses,
    pub image_usage: ImageUsage,
    pub image_flags: ImageFlags,
    pub buffer_usage: BufferUsage,
    pub multiview: bool,
    pub cube_arrays: bool,
    pub multisampled_storage: bool,
    pub scopes: ScopeFeatures,
    pub ray_query: bool,
}

/// The features that let a rendering scope read more than usual.
pub(crate) struct ScopeFeatures {
    pub feedback_loops: bool,
    pub shading_rate: bool,
    /// With `fragmentDensityMapDynamic`, so that the GPU reads the map when the frame runs.
    pub density_map: bool,
    /// `fragmentDensityMapNonSubsampledImages`.
    pub density_map_on_any_image: bool,
}

/// What only a device with `VK_KHR_portability_subset`, such as MoltenVK, may lack.
pub(crate) struct Portability {
    pub events: bool,
    pub swizzles: bool,
    /// `imageViewFormatReinterpretation`.
    pub reinterpretation: bool,
    /// `imageView2DOn3DImage`.
    pub slices_as_layers: bool,
    pub multisampled_arrays: bool,
}

impl Portability {
    fn new(extensions: &[String], chain: Chain) -> Self {
        let is_whole = !has_any(extensions, &["VK_KHR_portability_subset"]);
        let subset = chain.find::<vk::PhysicalDevicePortabilitySubsetFeaturesKHR>();
        let subset = subset.unwrap_or_default();
        let has = |feature| is_whole || feature == vk::TRUE;
        Self {
            events: has(subset.events),
            swizzles: has(subset.image_view_format_swizzle),
            reinterpretation: has(subset.image_view_format_reinterpretation),
            slices_as_layers: has(subset.image_view2_d_on3_d_image),
            multisampled_arrays: has(subset.multisample_array_image),
        }
    }
}

/// The extensions whose formats, layouts or usages a version has taken in.
const PROMOTED: [(u32, &str); 5] = [
    (vk::API_VERSION_1_2, "VK_KHR_buffer_device_address"),
    (vk::API_VERSION_1_2, "VK_KHR_separate_depth_stencil_layouts"),
    (vk::API_VERSION_1_3, "VK_EXT_4444_formats"),
    (vk::API_VERSION_1_3, "VK_EXT_texture_compression_astc_hdr"),
    (vk::API_VERSION_1_3, "VK_EXT_ycbcr_2plane_444_formats"),
];

/// The named bits of a flag type, less those whose extensions are all missing.
macro_rules! provided {
    ($flags:ty, $extensions:expr) => {{
        let missing = <$flags>::FROM_EXTENSIONS.iter().filter(|row| !has_any($extensions, row.1));
        <$flags>::NAMED - missing.map(|row| row.0).collect()
    }};
}

fn has_any(extensions: &[String], wanted: &[&str]) -> bool {
    extensions.iter().any(|extension| wanted.contains(&extension.as_str()))
}

/// A valid `pNext` chain of feature structures.
#[derive(Clone, Copy)]
struct Chain(*const c_void);

impl Chain {
    fn find<T: TaggedStructure + Copy>(self) -> Option<T> {
        let mut next = self.0.cast::<vk::BaseInStructure>();
        // SAFETY: every link of a valid chain starts like this, and its tag gives its type.
        unsafe {
            while let Some(link) = next.as_ref() {
                if link.s_type == T::STRUCTURE_TYPE {
                    return Some(*next.cast::<T>());
                }
                next = link.p_next;
            }
        }
        None
    }
}

/// Whether the chain has this structure, with this feature on.
macro_rules! is_on {
    ($chain:expr, $structure:ident . $feature:ident) => {
        $chain.find::<vk::$structure>().is_some_and(|features| features.$feature == vk::TRUE)
    };
}

impl Support {
    /// Exactly what a device was created with.
    ///
    /// # Safety
    /// All that `info` points to is valid.
    pub unsafe fn enabled_by(info: &vk::DeviceCreateInfo, version: u32) -> Self {
        let mut extensions = Vec::new();
        for index in 0..info.enabled_extension_count as usize {
            // SAFETY: by the contract, the list has so many C strings.
            let name = unsafe { CStr::from_ptr(*info.pp_enabled_extension_names.add(index)) };
            extensions.push(name.to_string_lossy().into_owned());
        }
        let chain = Chain(info.p_next);
        let chained = chain.find::<vk::PhysicalDeviceFeatures2>().map(|all| all.features);
        // SAFETY: by the contract, the pointer is null or valid.
        let core =
            chained.or(unsafe { info.p_enabled_features.as_ref() }.copied()).unwrap_or_default();
        let mut support = Self::new(version, extensions, &core, chain);
        support.lacks_required = missing_required_feature(chain);
        // The runtime gives lists of its own accord, so an extension that is merely offered
        // won't do.
        support.format_lists = support.provides(&["VK_KHR_image_format_list"]);
        support
    }

    /// All that a device could have been created with. Vulkan can't be asked what it was.
    ///
    /// # Safety
    /// The handles in `desc` are valid.
    pub unsafe fn offered_by(desc: &DeviceDesc) -> Result<Self> {
        let (instance, device) = (&desc.instance, desc.physical_device);
        // SAFETY: by the contract.
        let version = unsafe { Commands::of(desc) }.version()?;
        // SAFETY: by the contract.
        let offered = unsafe { instance.enumerate_device_extension_properties(device) };
        let offered = offered.called("vkEnumerateDeviceExtensionProperties")?;
        let names: Vec<_> = offered
            .iter()
            .filter_map(|extension| extension.extension_name_as_c_str().ok())
            .collect();

        let mut multiview = vk::PhysicalDeviceMultiviewFeatures::default();
        let mut all = vk::PhysicalDeviceFeatures2::default().push_next(&mut multiview);
        macro_rules! ask_if_offered {
            ($($extension:expr => $structure:ident,)*) => {$(
                let mut features = vk::$structure::default();
                if names.contains(&$extension) {
                    all = all.push_next(&mut features);
                }
            )*};
        }
        ask_if_offered! {
            ext::attachment_feedback_loop_layout::NAME =>
                PhysicalDeviceAttachmentFeedbackLoopLayoutFeaturesEXT,
            ext::conditional_rendering::NAME => PhysicalDeviceConditionalRenderingFeaturesEXT,
            ext::fragment_density_map::NAME => PhysicalDeviceFragmentDensityMapFeaturesEXT,
            ext::mesh_shader::NAME => PhysicalDeviceMeshShaderFeaturesEXT,
            ext::opacity_micromap::NAME => PhysicalDeviceOpacityMicromapFeaturesEXT,
            ext::transform_feedback::NAME => PhysicalDeviceTransformFeedbackFeaturesEXT,
            khr::acceleration_structure::NAME => PhysicalDeviceAccelerationStructureFeaturesKHR,
            khr::fragment_shading_rate::NAME => PhysicalDeviceFragmentShadingRateFeaturesKHR,
            khr::portability_subset::NAME => PhysicalDevicePortabilitySubsetFeaturesKHR,
            khr::ray_query::NAME => PhysicalDeviceRayQueryFeaturesKHR,
            khr::ray_tracing_maintenance1::NAME => PhysicalDeviceRayTracingMaintenance1FeaturesKHR,
            khr::ray_tracing_pipeline::NAME => PhysicalDeviceRayTracingPipelineFeaturesKHR,
            nv::mesh_shader::NAME => PhysicalDeviceMeshShaderFeaturesNV,
            nv::shading_rate_image::NAME => PhysicalDeviceShadingRateImageFeaturesNV,
        }
        // SAFETY: each structure in the chain belongs to Vulkan 1.1 or to an extension that the
        // device has.
        unsafe { instance.get_physical_device_features2(device, &mut all) };
        let extensions = names.iter().map(|name| name.to_string_lossy().into_owned()).collect();
        Ok(Self::new(version, extensions, &all.features, Chain(all.p_next)))
    }

    fn new(
        version: u32,
        mut extensions: Vec<String>,
        core: &vk::PhysicalDeviceFeatures,
        chain: Chain,
    ) -> Self {
        for (core_in, extension) in PROMOTED {
            if version >= core_in {
                extensions.push(extension.into());
            }
        }
        let mut stages = provided!(Stages, &extensions);
        for (gated, is_on) in stage_features(&extensions, core, chain) {
            if !is_on {
                stages -= gated;
            }
        }
        let density = chain.find::<vk::PhysicalDeviceFragmentDensityMapFeaturesEXT>();
        let density = density.unwrap_or_default();
        let scopes = ScopeFeatures {
            feedback_loops: is_on!(
                chain,
                PhysicalDeviceAttachmentFeedbackLoopLayoutFeaturesEXT
                    .attachment_feedback_loop_layout
            ),
            shading_rate: is_on!(
                chain,
                PhysicalDeviceFragmentShadingRateFeaturesKHR.attachment_fragment_shading_rate
            ),
            density_map: density.fragment_density_map & density.fragment_density_map_dynamic
                == vk::TRUE,
            density_map_on_any_image: density.fragment_density_map_non_subsampled_images
                == vk::TRUE,
        };
        let portability = Portability::new(&extensions, chain);
        Self {
            version,
            lacks_required: None,
            format_lists: false,
            portability,
            stages,
            scopes,
            accesses: provided!(Accesses, &extensions),
            image_usage: provided!(ImageUsage, &extensions),
            image_flags: provided!(ImageFlags, &extensions),
            buffer_usage: provided!(BufferUsage, &extensions),
            multiview: is_on!(chain, PhysicalDeviceMultiviewFeatures.multiview)
                || is_on!(chain, PhysicalDeviceVulkan11Features.multiview),
            cube_arrays: core.image_cube_array == vk::TRUE,
            multisampled_storage: core.shader_storage_image_multisample == vk::TRUE,
            ray_query: is_on!(chain, PhysicalDeviceRayQueryFeaturesKHR.ray_query),
            extensions,
        }
    }

    /// Whether the device has something that each of `extensions` brings. None means that every
    /// device has it.
    pub fn provides(&self, extensions: &[&str]) -> bool {
        extensions.is_empty() || has_any(&self.extensions, extensions)
    }
}

fn missing_required_feature(chain: Chain) -> Option<&'static str> {
    // In the order of `REQUIRED`.
    let are_on = [
        is_on!(chain, PhysicalDeviceVulkan13Features.synchronization2)
            || is_on!(chain, PhysicalDeviceSynchronization2Features.synchronization2),
        is_on!(chain, PhysicalDeviceVulkan13Features.dynamic_rendering)
            || is_on!(chain, PhysicalDeviceDynamicRenderingFeatures.dynamic_rendering),
        is_on!(chain, PhysicalDeviceVulkan12Features.timeline_semaphore)
            || is_on!(chain, PhysicalDeviceTimelineSemaphoreFeatures.timeline_semaphore),
    ];
    are_on.iter().position(|is_on| !is_on).map(|index| REQUIRED[index].feature)
}

/// The stages that a barrier may name only with a feature, and whether that is on.
fn stage_features(
    extensions: &[String],
    core: &vk::PhysicalDeviceFeatures,
    chain: Chain,
) -> [(Stages, bool); 12] {
    use Stages as S;
    // This extension has no feature.
    let nv_rays = has_any(extensions, &["VK_NV_ray_tracing"]);
    [
        (S::GEOMETRY_SHADER, core.geometry_shader == vk::TRUE),
        (
            S::TESSELLATION_CONTROL_SHADER | S::TESSELLATION_EVALUATION_SHADER,
            core.tessellation_shader == vk::TRUE,
        ),
        (
            S::MESH_SHADER_EXT,
            is_on!(chain, PhysicalDeviceMeshShaderFeaturesEXT.mesh_shader)
                || is_on!(chain, PhysicalDeviceMeshShaderFeaturesNV.mesh_shader),
        ),
        (
            S::TASK_SHADER_EXT,
            is_on!(chain, PhysicalDeviceMeshShaderFeaturesEXT.task_shader)
                || is_on!(chain, PhysicalDeviceMeshShaderFeaturesNV.task_shader),
        ),
        (
            S::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR,
            is_on!(
                chain,
                PhysicalDeviceFragmentShadingRateFeaturesKHR.attachment_fragment_shading_rate
            ) || is_on!(chain, PhysicalDeviceShadingRateImageFeaturesNV.shading_rate_image),
        ),
        (
            S::CONDITIONAL_RENDERING_EXT,
            is_on!(chain, PhysicalDeviceConditionalRenderingFeaturesEXT.conditional_rendering),
        ),
        (
            S::FRAGMENT_DENSITY_PROCESS_EXT,
            is_on!(chain, PhysicalDeviceFragmentDensityMapFeaturesEXT.fragment_density_map),
        ),
        (
            S::TRANSFORM_FEEDBACK_EXT,
            is_on!(chain, PhysicalDeviceTransformFeedbackFeaturesEXT.transform_feedback),
        ),
        (
            S::RAY_TRACING_SHADER_KHR,
            nv_rays
                || is_on!(chain, PhysicalDeviceRayTracingPipelineFeaturesKHR.ray_tracing_pipeline),
        ),
        (
            S::ACCELERATION_STRUCTURE_BUILD_KHR,
            nv_rays
                || is_on!(
                    chain,
                    PhysicalDeviceAccelerationStructureFeaturesKHR.acceleration_structure
                ),
        ),
        (
            S::ACCELERATION_STRUCTURE_COPY_KHR,
            is_on!(chain, PhysicalDeviceRayTracingMaintenance1FeaturesKHR.ray_tracing_maintenance1),
        ),
        (S::MICROMAP_BUILD_EXT, is_on!(chain, PhysicalDeviceOpacityMicromapFeaturesEXT.micromap)),
    ]
}
