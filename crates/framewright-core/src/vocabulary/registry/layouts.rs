//! Image layouts.
//!
//! Written by `scripts/generate-tables` from the Vulkan registry, header version 341.
//! The registry: Copyright 2015-2026 The Khronos Group Inc. Apache-2.0 OR MIT.

use crate::vocabulary::layout::{Layout, layouts};

layouts! {
    UNDEFINED = 0,
    GENERAL = 1,
    COLOR_ATTACHMENT_OPTIMAL = 2,
    DEPTH_STENCIL_ATTACHMENT_OPTIMAL = 3,
    DEPTH_STENCIL_READ_ONLY_OPTIMAL = 4,
    SHADER_READ_ONLY_OPTIMAL = 5,
    TRANSFER_SRC_OPTIMAL = 6,
    TRANSFER_DST_OPTIMAL = 7,
    PREINITIALIZED = 8,
    PRESENT_SRC_KHR = 1_000_001_002 from ["VK_KHR_swapchain"],
    VIDEO_DECODE_DST_KHR = 1_000_024_000 from ["VK_KHR_video_decode_queue"],
    VIDEO_DECODE_SRC_KHR = 1_000_024_001 from ["VK_KHR_video_decode_queue"],
    VIDEO_DECODE_DPB_KHR = 1_000_024_002 from ["VK_KHR_video_decode_queue"],
    SHARED_PRESENT_KHR = 1_000_111_000 from ["VK_KHR_shared_presentable_image"],
    DEPTH_READ_ONLY_STENCIL_ATTACHMENT_OPTIMAL = 1_000_117_000,
    DEPTH_ATTACHMENT_STENCIL_READ_ONLY_OPTIMAL = 1_000_117_001,
    FRAGMENT_SHADING_RATE_ATTACHMENT_OPTIMAL_KHR = 1_000_164_003 from ["VK_KHR_fragment_shading_rate", "VK_NV_shading_rate_image"],
    FRAGMENT_DENSITY_MAP_OPTIMAL_EXT = 1_000_218_000 from ["VK_EXT_fragment_density_map"],
    RENDERING_LOCAL_READ = 1_000_232_000 from ["VK_KHR_dynamic_rendering_local_read"],
    DEPTH_ATTACHMENT_OPTIMAL = 1_000_241_000 from ["VK_KHR_separate_depth_stencil_layouts"],
    DEPTH_READ_ONLY_OPTIMAL = 1_000_241_001 from ["VK_KHR_separate_depth_stencil_layouts"],
    STENCIL_ATTACHMENT_OPTIMAL = 1_000_241_002 from ["VK_KHR_separate_depth_stencil_layouts"],
    STENCIL_READ_ONLY_OPTIMAL = 1_000_241_003 from ["VK_KHR_separate_depth_stencil_layouts"],
    VIDEO_ENCODE_DST_KHR = 1_000_299_000 from ["VK_KHR_video_encode_queue"],
    VIDEO_ENCODE_SRC_KHR = 1_000_299_001 from ["VK_KHR_video_encode_queue"],
    VIDEO_ENCODE_DPB_KHR = 1_000_299_002 from ["VK_KHR_video_encode_queue"],
    READ_ONLY_OPTIMAL = 1_000_314_000,
    ATTACHMENT_OPTIMAL = 1_000_314_001,
    ATTACHMENT_FEEDBACK_LOOP_OPTIMAL_EXT = 1_000_339_000 from ["VK_EXT_attachment_feedback_loop_layout"],
    TENSOR_ALIASING_ARM = 1_000_460_000 from ["VK_ARM_tensors"],
    VIDEO_ENCODE_QUANTIZATION_MAP_KHR = 1_000_553_000 from ["VK_KHR_video_encode_quantization_map"],
    ZERO_INITIALIZED_EXT = 1_000_620_000 from ["VK_EXT_zero_initialize_device_memory"],
}
