//! What an object is created for.
//!
//! Written by `scripts/generate-tables` from the Vulkan registry, header version 341.
//! The registry: Copyright 2015-2026 The Khronos Group Inc. Apache-2.0 OR MIT.

use crate::vocabulary::flags;

flags! {
    /// `VkImageUsageFlags`.
    ImageUsage: u32 {
        TRANSFER_SRC = 0x1,
        TRANSFER_DST = 0x2,
        SAMPLED = 0x4,
        STORAGE = 0x8,
        COLOR_ATTACHMENT = 0x10,
        DEPTH_STENCIL_ATTACHMENT = 0x20,
        TRANSIENT_ATTACHMENT = 0x40,
        INPUT_ATTACHMENT = 0x80,
        FRAGMENT_SHADING_RATE_ATTACHMENT_KHR = 0x100 from ["VK_KHR_fragment_shading_rate", "VK_NV_shading_rate_image"],
        FRAGMENT_DENSITY_MAP_EXT = 0x200 from ["VK_EXT_fragment_density_map"],
        VIDEO_DECODE_DST_KHR = 0x400 from ["VK_KHR_video_decode_queue"],
        VIDEO_DECODE_SRC_KHR = 0x800 from ["VK_KHR_video_decode_queue"],
        VIDEO_DECODE_DPB_KHR = 0x1000 from ["VK_KHR_video_decode_queue"],
        VIDEO_ENCODE_DST_KHR = 0x2000 from ["VK_KHR_video_encode_queue"],
        VIDEO_ENCODE_SRC_KHR = 0x4000 from ["VK_KHR_video_encode_queue"],
        VIDEO_ENCODE_DPB_KHR = 0x8000 from ["VK_KHR_video_encode_queue"],
        INVOCATION_MASK_HUAWEI = 0x4_0000 from ["VK_HUAWEI_invocation_mask"],
        ATTACHMENT_FEEDBACK_LOOP_EXT = 0x8_0000 from ["VK_EXT_attachment_feedback_loop_layout"],
        SAMPLE_WEIGHT_QCOM = 0x10_0000 from ["VK_QCOM_image_processing"],
        SAMPLE_BLOCK_MATCH_QCOM = 0x20_0000 from ["VK_QCOM_image_processing"],
        HOST_TRANSFER = 0x40_0000 from ["VK_EXT_host_image_copy"],
        TENSOR_ALIASING_ARM = 0x80_0000 from ["VK_ARM_tensors"],
        VIDEO_ENCODE_QUANTIZATION_DELTA_MAP_KHR = 0x200_0000 from ["VK_KHR_video_encode_quantization_map"],
        VIDEO_ENCODE_EMPHASIS_MAP_KHR = 0x400_0000 from ["VK_KHR_video_encode_quantization_map"],
        TILE_MEMORY_QCOM = 0x800_0000 from ["VK_QCOM_tile_memory_heap"],
    }
}

flags! {
    /// `VkImageCreateFlags`.
    ImageFlags: u32 {
        SPARSE_BINDING = 0x1,
        SPARSE_RESIDENCY = 0x2,
        SPARSE_ALIASED = 0x4,
        MUTABLE_FORMAT = 0x8,
        CUBE_COMPATIBLE = 0x10,
        TYPE_2D_ARRAY_COMPATIBLE = 0x20,
        SPLIT_INSTANCE_BIND_REGIONS = 0x40,
        BLOCK_TEXEL_VIEW_COMPATIBLE = 0x80,
        EXTENDED_USAGE = 0x100,
        DISJOINT = 0x200,
        ALIAS = 0x400,
        PROTECTED = 0x800,
        SAMPLE_LOCATIONS_COMPATIBLE_DEPTH_EXT = 0x1000 from ["VK_EXT_sample_locations"],
        CORNER_SAMPLED_NV = 0x2000 from ["VK_NV_corner_sampled_image"],
        SUBSAMPLED_EXT = 0x4000 from ["VK_EXT_fragment_density_map"],
        FRAGMENT_DENSITY_MAP_OFFSET_EXT = 0x8000 from ["VK_EXT_fragment_density_map_offset", "VK_QCOM_fragment_density_map_offset"],
        DESCRIPTOR_HEAP_CAPTURE_REPLAY_EXT = 0x1_0000 from ["VK_EXT_descriptor_buffer", "VK_EXT_descriptor_heap"],
        TYPE_2D_VIEW_COMPATIBLE_EXT = 0x2_0000 from ["VK_EXT_image_2d_view_of_3d"],
        MULTISAMPLED_RENDER_TO_SINGLE_SAMPLED_EXT = 0x4_0000 from ["VK_EXT_multisampled_render_to_single_sampled"],
        VIDEO_PROFILE_INDEPENDENT_KHR = 0x10_0000 from ["VK_KHR_video_maintenance1"],
    }
}

flags! {
    /// `VkBufferUsageFlags`.
    BufferUsage: u32 {
        TRANSFER_SRC = 0x1,
        TRANSFER_DST = 0x2,
        UNIFORM_TEXEL_BUFFER = 0x4,
        STORAGE_TEXEL_BUFFER = 0x8,
        UNIFORM_BUFFER = 0x10,
        STORAGE_BUFFER = 0x20,
        INDEX_BUFFER = 0x40,
        VERTEX_BUFFER = 0x80,
        INDIRECT_BUFFER = 0x100,
        CONDITIONAL_RENDERING_EXT = 0x200 from ["VK_EXT_conditional_rendering"],
        SHADER_BINDING_TABLE_KHR = 0x400 from ["VK_KHR_ray_tracing_pipeline", "VK_NV_ray_tracing"],
        TRANSFORM_FEEDBACK_BUFFER_EXT = 0x800 from ["VK_EXT_transform_feedback"],
        TRANSFORM_FEEDBACK_COUNTER_BUFFER_EXT = 0x1000 from ["VK_EXT_transform_feedback"],
        VIDEO_DECODE_SRC_KHR = 0x2000 from ["VK_KHR_video_decode_queue"],
        VIDEO_DECODE_DST_KHR = 0x4000 from ["VK_KHR_video_decode_queue"],
        VIDEO_ENCODE_DST_KHR = 0x8000 from ["VK_KHR_video_encode_queue"],
        VIDEO_ENCODE_SRC_KHR = 0x1_0000 from ["VK_KHR_video_encode_queue"],
        SHADER_DEVICE_ADDRESS = 0x2_0000 from ["VK_EXT_buffer_device_address", "VK_KHR_buffer_device_address"],
        ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR = 0x8_0000 from ["VK_KHR_acceleration_structure"],
        ACCELERATION_STRUCTURE_STORAGE_KHR = 0x10_0000 from ["VK_KHR_acceleration_structure"],
        SAMPLER_DESCRIPTOR_BUFFER_EXT = 0x20_0000 from ["VK_EXT_descriptor_buffer"],
        RESOURCE_DESCRIPTOR_BUFFER_EXT = 0x40_0000 from ["VK_EXT_descriptor_buffer"],
        MICROMAP_BUILD_INPUT_READ_ONLY_EXT = 0x80_0000 from ["VK_EXT_opacity_micromap"],
        MICROMAP_STORAGE_EXT = 0x100_0000 from ["VK_EXT_opacity_micromap"],
        EXECUTION_GRAPH_SCRATCH_AMDX = 0x200_0000 from ["VK_AMDX_shader_enqueue"],
        PUSH_DESCRIPTORS_DESCRIPTOR_BUFFER_EXT = 0x400_0000 from ["VK_EXT_descriptor_buffer"],
        TILE_MEMORY_QCOM = 0x800_0000 from ["VK_QCOM_tile_memory_heap"],
        DESCRIPTOR_HEAP_EXT = 0x1000_0000 from ["VK_EXT_descriptor_heap"],
    }
}
