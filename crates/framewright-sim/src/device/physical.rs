//! Answers queries about the physical device from the profile.

use std::ffi::CString;

use ash::vk::{self, SampleCountFlags};

use super::{Device, Outcome};
use crate::format;
use crate::pointers::{Out, enumerate, find_out};

pub const VENDOR_ID: u32 = 0x1_5157;
pub const DEVICE_ID: u32 = 1;
pub const MAX_EXTENT: u32 = 16384;
pub const MAX_LAYERS: u32 = 2048;
pub const MAX_COLOR_ATTACHMENTS: u32 = 8;
const MAX_DESCRIPTORS: u32 = 1 << 20;
pub const MAP_ALIGNMENT: usize = 64;
/// One to eight samples.
pub const SAMPLE_COUNTS: SampleCountFlags = SampleCountFlags::from_raw(0b1111);

impl Device {
    fn properties(&self) -> vk::PhysicalDeviceProperties {
        let profile = &self.profile;
        let limits = vk::PhysicalDeviceLimits {
            max_image_dimension1_d: MAX_EXTENT,
            max_image_dimension2_d: MAX_EXTENT,
            max_image_dimension3_d: MAX_EXTENT,
            max_image_dimension_cube: MAX_EXTENT,
            max_image_array_layers: MAX_LAYERS,
            max_uniform_buffer_range: 65536,
            max_storage_buffer_range: u32::MAX,
            max_memory_allocation_count: profile.max_memory_allocation_count,
            buffer_image_granularity: profile.buffer_image_granularity,
            min_memory_map_alignment: MAP_ALIGNMENT,
            min_texel_buffer_offset_alignment: 16,
            min_uniform_buffer_offset_alignment: profile.buffer_alignment,
            min_storage_buffer_offset_alignment: profile.buffer_alignment,
            max_framebuffer_width: MAX_EXTENT,
            max_framebuffer_height: MAX_EXTENT,
            max_framebuffer_layers: MAX_LAYERS,
            framebuffer_color_sample_counts: SAMPLE_COUNTS,
            framebuffer_depth_sample_counts: SAMPLE_COUNTS,
            framebuffer_stencil_sample_counts: SAMPLE_COUNTS,
            max_color_attachments: MAX_COLOR_ATTACHMENTS,
            max_per_stage_descriptor_input_attachments: MAX_COLOR_ATTACHMENTS,
            max_per_stage_descriptor_samplers: MAX_DESCRIPTORS,
            max_per_stage_descriptor_sampled_images: MAX_DESCRIPTORS,
            max_per_stage_descriptor_storage_images: MAX_DESCRIPTORS,
            max_per_stage_descriptor_uniform_buffers: MAX_DESCRIPTORS,
            max_per_stage_descriptor_storage_buffers: MAX_DESCRIPTORS,
            max_descriptor_set_samplers: MAX_DESCRIPTORS,
            max_descriptor_set_sampled_images: MAX_DESCRIPTORS,
            max_descriptor_set_storage_images: MAX_DESCRIPTORS,
            max_descriptor_set_uniform_buffers: MAX_DESCRIPTORS,
            max_descriptor_set_storage_buffers: MAX_DESCRIPTORS,
            max_viewports: 16,
            timestamp_compute_and_graphics: vk::TRUE,
            timestamp_period: 1.0,
            optimal_buffer_copy_offset_alignment: 1,
            optimal_buffer_copy_row_pitch_alignment: 1,
            non_coherent_atom_size: profile.non_coherent_atom_size,
            ..Default::default()
        };
        let properties = vk::PhysicalDeviceProperties {
            api_version: profile.api_version,
            driver_version: 1,
            vendor_id: VENDOR_ID,
            device_id: DEVICE_ID,
            device_type: vk::PhysicalDeviceType::VIRTUAL_GPU,
            pipeline_cache_uuid: profile.pipeline_cache_uuid,
            limits,
            ..Default::default()
        };
        properties
            .device_name(&CString::new(profile.name).unwrap_or_default())
            .unwrap_or(properties)
    }

    pub fn get_properties(&mut self, out: Out<vk::PhysicalDeviceProperties>) -> Outcome {
        out.set(self.properties())
    }

    pub unsafe fn get_properties2(&mut self, out: &mut vk::PhysicalDeviceProperties2) -> Outcome {
        out.properties = self.properties();
        let size = self.profile.max_memory_allocation_size;
        // SAFETY: the chain is valid and writable.
        unsafe {
            if let Some(more) = find_out::<vk::PhysicalDeviceMaintenance3Properties>(out.p_next) {
                more.max_memory_allocation_size = size;
            }
            if let Some(more) = find_out::<vk::PhysicalDeviceVulkan11Properties>(out.p_next) {
                more.max_memory_allocation_size = size;
            }
            if let Some(more) = find_out::<vk::PhysicalDeviceMaintenance4Properties>(out.p_next) {
                more.max_buffer_size = size;
            }
            Self::describe_fragment_maps(out);
            if let Some(more) =
                find_out::<vk::PhysicalDeviceDepthStencilResolveProperties>(out.p_next)
            {
                use vk::ResolveModeFlags as Mode;
                more.supported_depth_resolve_modes = Mode::SAMPLE_ZERO | Mode::MIN | Mode::MAX;
                more.supported_stencil_resolve_modes = Mode::SAMPLE_ZERO;
                more.independent_resolve_none = self.profile.independent_resolve_none.into();
            }
        }
        Ok(())
    }

    pub unsafe fn get_features2(&mut self, out: &mut vk::PhysicalDeviceFeatures2) -> Outcome {
        // SAFETY: the chain is valid and writable.
        unsafe {
            self.offer_optional_features(out);
            if let Some(more) = find_out::<vk::PhysicalDeviceVulkan12Features>(out.p_next) {
                *more = more
                    .timeline_semaphore(true)
                    .host_query_reset(true)
                    .buffer_device_address(true);
            }
            if let Some(more) = find_out::<vk::PhysicalDeviceVulkan13Features>(out.p_next) {
                *more = more.synchronization2(true).dynamic_rendering(true).maintenance4(true);
            }
            if let Some(more) =
                find_out::<vk::PhysicalDeviceDynamicRenderingLocalReadFeaturesKHR>(out.p_next)
            {
                more.dynamic_rendering_local_read = self.profile.local_read.into();
            }
        }
        Ok(())
    }

    pub fn get_memory_properties(
        &mut self,
        out: Out<vk::PhysicalDeviceMemoryProperties>,
    ) -> Outcome {
        let memory_type = |(&property_flags, index)| vk::MemoryType {
            property_flags,
            heap_index: self.profile.heap_of(index) as u32,
        };
        let types: Vec<_> = self.profile.memory_types.iter().zip(0..).map(memory_type).collect();
        let heaps = self.profile.heaps();
        out.set(
            vk::PhysicalDeviceMemoryProperties::default().memory_types(&types).memory_heaps(&heaps),
        )
    }

    pub unsafe fn get_queue_family_properties(
        &mut self,
        count: &mut u32,
        out: *mut vk::QueueFamilyProperties,
    ) -> Outcome {
        let families = self.profile.families.iter().map(|family| vk::QueueFamilyProperties {
            queue_flags: family.flags,
            queue_count: family.queue_count,
            timestamp_valid_bits: family.timestamp_valid_bits,
            min_image_transfer_granularity: family.transfer_granularity,
        });
        // SAFETY: `out` is null or has room for `count` items.
        unsafe { enumerate(&families.collect::<Vec<_>>(), count, out) }
    }

    pub(super) fn format_features(&self, format: vk::Format) -> vk::FormatFeatureFlags {
        if self.profile.unsupported_formats.contains(&format) {
            vk::FormatFeatureFlags::empty()
        } else {
            format::features(format)
        }
    }

    pub fn get_format_properties(
        &mut self,
        format: vk::Format,
        out: Out<vk::FormatProperties>,
    ) -> Outcome {
        let features = self.format_features(format);
        out.set(
            vk::FormatProperties::default()
                .optimal_tiling_features(features)
                .linear_tiling_features(features),
        )
    }

    pub(super) fn image_limits(
        &self,
        format: vk::Format,
        kind: vk::ImageType,
        usage: vk::ImageUsageFlags,
        flags: vk::ImageCreateFlags,
    ) -> Option<vk::ImageFormatProperties> {
        let usage = if flags.contains(vk::ImageCreateFlags::EXTENDED_USAGE) {
            vk::ImageUsageFlags::empty()
        } else {
            usage
        };
        let (line, volume) = (kind == vk::ImageType::TYPE_1D, kind == vk::ImageType::TYPE_3D);
        let single_sampled =
            line || volume || flags.contains(vk::ImageCreateFlags::CUBE_COMPATIBLE);
        format::supports_usage(self.format_features(format), usage).then_some(
            vk::ImageFormatProperties {
                max_extent: vk::Extent3D {
                    width: MAX_EXTENT,
                    height: if line { 1 } else { MAX_EXTENT },
                    depth: if volume { MAX_EXTENT } else { 1 },
                },
                max_mip_levels: MAX_EXTENT.ilog2() + 1,
                max_array_layers: if volume { 1 } else { MAX_LAYERS },
                sample_counts: if single_sampled {
                    SampleCountFlags::TYPE_1
                } else {
                    SAMPLE_COUNTS
                },
                max_resource_size: 1 << 40,
            },
        )
    }

    pub fn get_image_format_properties(
        &mut self,
        format: vk::Format,
        kind: vk::ImageType,
        _: vk::ImageTiling,
        usage: vk::ImageUsageFlags,
        flags: vk::ImageCreateFlags,
        out: Out<vk::ImageFormatProperties>,
    ) -> Outcome {
        out.set(
            self.image_limits(format, kind, usage, flags)
                .ok_or(vk::Result::ERROR_FORMAT_NOT_SUPPORTED)?,
        )
    }
}
