//! Pipeline stages and memory accesses.
//!
//! Written by `scripts/generate-tables` from the Vulkan registry, header version 341.
//! The registry: Copyright 2015-2026 The Khronos Group Inc. Apache-2.0 OR MIT.

use crate::vocabulary::flags;

flags! {
    /// `VkPipelineStageFlags2`.
    Stages: u64 {
        TOP_OF_PIPE = 0x1,
        DRAW_INDIRECT = 0x2,
        VERTEX_INPUT = 0x4,
        INDEX_INPUT = 0x10_0000_0000,
        VERTEX_ATTRIBUTE_INPUT = 0x20_0000_0000,
        VERTEX_SHADER = 0x8,
        TESSELLATION_CONTROL_SHADER = 0x10,
        TESSELLATION_EVALUATION_SHADER = 0x20,
        GEOMETRY_SHADER = 0x40,
        TASK_SHADER_EXT = 0x8_0000 from ["VK_EXT_mesh_shader", "VK_NV_mesh_shader"],
        MESH_SHADER_EXT = 0x10_0000 from ["VK_EXT_mesh_shader", "VK_NV_mesh_shader"],
        PRE_RASTERIZATION_SHADERS = 0x40_0000_0000,
        FRAGMENT_SHADING_RATE_ATTACHMENT_KHR = 0x40_0000 from ["VK_KHR_fragment_shading_rate", "VK_NV_shading_rate_image"],
        EARLY_FRAGMENT_TESTS = 0x100,
        FRAGMENT_SHADER = 0x80,
        LATE_FRAGMENT_TESTS = 0x200,
        COLOR_ATTACHMENT_OUTPUT = 0x400,
        COMPUTE_SHADER = 0x800,
        ALL_TRANSFER = 0x1000,
        COPY = 0x1_0000_0000,
        RESOLVE = 0x2_0000_0000,
        BLIT = 0x4_0000_0000,
        CLEAR = 0x8_0000_0000,
        RAY_TRACING_SHADER_KHR = 0x20_0000 from ["VK_KHR_ray_tracing_pipeline", "VK_NV_ray_tracing"],
        ACCELERATION_STRUCTURE_BUILD_KHR = 0x200_0000 from ["VK_KHR_acceleration_structure", "VK_NV_ray_tracing"],
        BOTTOM_OF_PIPE = 0x2000,
        HOST = 0x4000,
        ALL_GRAPHICS = 0x8000,
        ALL_COMMANDS = 0x1_0000,
        COMMAND_PREPROCESS_EXT = 0x2_0000 from ["VK_EXT_device_generated_commands", "VK_NV_device_generated_commands"],
        CONDITIONAL_RENDERING_EXT = 0x4_0000 from ["VK_EXT_conditional_rendering"],
        FRAGMENT_DENSITY_PROCESS_EXT = 0x80_0000 from ["VK_EXT_fragment_density_map"],
        TRANSFORM_FEEDBACK_EXT = 0x100_0000 from ["VK_EXT_transform_feedback"],
        VIDEO_DECODE_KHR = 0x400_0000 from ["VK_KHR_video_decode_queue"],
        VIDEO_ENCODE_KHR = 0x800_0000 from ["VK_KHR_video_encode_queue"],
        ACCELERATION_STRUCTURE_COPY_KHR = 0x1000_0000 from ["VK_KHR_ray_tracing_maintenance1"],
        OPTICAL_FLOW_NV = 0x2000_0000 from ["VK_NV_optical_flow"],
        MICROMAP_BUILD_EXT = 0x4000_0000 from ["VK_EXT_opacity_micromap"],
        SUBPASS_SHADER_HUAWEI = 0x80_0000_0000 from ["VK_HUAWEI_subpass_shading"],
        INVOCATION_MASK_HUAWEI = 0x100_0000_0000 from ["VK_HUAWEI_invocation_mask"],
        CLUSTER_CULLING_SHADER_HUAWEI = 0x200_0000_0000 from ["VK_HUAWEI_cluster_culling_shader"],
        DATA_GRAPH_ARM = 0x400_0000_0000 from ["VK_ARM_data_graph"],
        CONVERT_COOPERATIVE_VECTOR_MATRIX_NV = 0x1000_0000_0000 from ["VK_NV_cooperative_vector"],
        MEMORY_DECOMPRESSION_EXT = 0x2000_0000_0000 from ["VK_EXT_memory_decompression"],
        COPY_INDIRECT_KHR = 0x4000_0000_0000 from ["VK_KHR_copy_memory_indirect"],
    }
}

flags! {
    /// `VkAccessFlags2`.
    Accesses: u64 {
        INDIRECT_COMMAND_READ = 0x1,
        INDEX_READ = 0x2,
        VERTEX_ATTRIBUTE_READ = 0x4,
        UNIFORM_READ = 0x8,
        INPUT_ATTACHMENT_READ = 0x10,
        SHADER_READ = 0x20,
        SHADER_WRITE = 0x40,
        SHADER_SAMPLED_READ = 0x1_0000_0000,
        SHADER_STORAGE_READ = 0x2_0000_0000,
        SHADER_STORAGE_WRITE = 0x4_0000_0000,
        COLOR_ATTACHMENT_READ = 0x80,
        COLOR_ATTACHMENT_WRITE = 0x100,
        DEPTH_STENCIL_ATTACHMENT_READ = 0x200,
        DEPTH_STENCIL_ATTACHMENT_WRITE = 0x400,
        TRANSFER_READ = 0x800,
        TRANSFER_WRITE = 0x1000,
        HOST_READ = 0x2000,
        HOST_WRITE = 0x4000,
        MEMORY_READ = 0x8000,
        MEMORY_WRITE = 0x1_0000,
        COMMAND_PREPROCESS_READ_EXT = 0x2_0000 from ["VK_EXT_device_generated_commands", "VK_NV_device_generated_commands"],
        COMMAND_PREPROCESS_WRITE_EXT = 0x4_0000 from ["VK_EXT_device_generated_commands", "VK_NV_device_generated_commands"],
        COLOR_ATTACHMENT_READ_NONCOHERENT_EXT = 0x8_0000 from ["VK_EXT_blend_operation_advanced"],
        CONDITIONAL_RENDERING_READ_EXT = 0x10_0000 from ["VK_EXT_conditional_rendering"],
        ACCELERATION_STRUCTURE_READ_KHR = 0x20_0000 from ["VK_KHR_acceleration_structure", "VK_NV_ray_tracing"],
        ACCELERATION_STRUCTURE_WRITE_KHR = 0x40_0000 from ["VK_KHR_acceleration_structure", "VK_NV_ray_tracing"],
        FRAGMENT_SHADING_RATE_ATTACHMENT_READ_KHR = 0x80_0000 from ["VK_KHR_fragment_shading_rate", "VK_NV_shading_rate_image"],
        FRAGMENT_DENSITY_MAP_READ_EXT = 0x100_0000 from ["VK_EXT_fragment_density_map"],
        TRANSFORM_FEEDBACK_WRITE_EXT = 0x200_0000 from ["VK_EXT_transform_feedback"],
        TRANSFORM_FEEDBACK_COUNTER_READ_EXT = 0x400_0000 from ["VK_EXT_transform_feedback"],
        TRANSFORM_FEEDBACK_COUNTER_WRITE_EXT = 0x800_0000 from ["VK_EXT_transform_feedback"],
        VIDEO_DECODE_READ_KHR = 0x8_0000_0000 from ["VK_KHR_video_decode_queue"],
        VIDEO_DECODE_WRITE_KHR = 0x10_0000_0000 from ["VK_KHR_video_decode_queue"],
        VIDEO_ENCODE_READ_KHR = 0x20_0000_0000 from ["VK_KHR_video_encode_queue"],
        VIDEO_ENCODE_WRITE_KHR = 0x40_0000_0000 from ["VK_KHR_video_encode_queue"],
        INVOCATION_MASK_READ_HUAWEI = 0x80_0000_0000 from ["VK_HUAWEI_invocation_mask"],
        SHADER_BINDING_TABLE_READ_KHR = 0x100_0000_0000 from ["VK_KHR_ray_tracing_maintenance1"],
        DESCRIPTOR_BUFFER_READ_EXT = 0x200_0000_0000 from ["VK_EXT_descriptor_buffer"],
        OPTICAL_FLOW_READ_NV = 0x400_0000_0000 from ["VK_NV_optical_flow"],
        OPTICAL_FLOW_WRITE_NV = 0x800_0000_0000 from ["VK_NV_optical_flow"],
        MICROMAP_READ_EXT = 0x1000_0000_0000 from ["VK_EXT_opacity_micromap"],
        MICROMAP_WRITE_EXT = 0x2000_0000_0000 from ["VK_EXT_opacity_micromap"],
        DATA_GRAPH_READ_ARM = 0x8000_0000_0000 from ["VK_ARM_data_graph"],
        DATA_GRAPH_WRITE_ARM = 0x1_0000_0000_0000 from ["VK_ARM_data_graph"],
        SHADER_TILE_ATTACHMENT_READ_QCOM = 0x8_0000_0000_0000 from ["VK_QCOM_tile_shading"],
        SHADER_TILE_ATTACHMENT_WRITE_QCOM = 0x10_0000_0000_0000 from ["VK_QCOM_tile_shading"],
        MEMORY_DECOMPRESSION_READ_EXT = 0x80_0000_0000_0000 from ["VK_EXT_memory_decompression"],
        MEMORY_DECOMPRESSION_WRITE_EXT = 0x100_0000_0000_0000 from ["VK_EXT_memory_decompression"],
        SAMPLER_HEAP_READ_EXT = 0x200_0000_0000_0000 from ["VK_EXT_descriptor_heap"],
        RESOURCE_HEAP_READ_EXT = 0x400_0000_0000_0000 from ["VK_EXT_descriptor_heap"],
    }
}

/// Each stage that not every queue has, with the `VkQueueFlags` of which its queue needs one.
pub(in crate::vocabulary) const QUEUES_OF_STAGES: &[(Stages, u32)] = &[
    (Stages::DRAW_INDIRECT, 0x3),                        // GRAPHICS, COMPUTE
    (Stages::COPY_INDIRECT_KHR, 0x7),                    // GRAPHICS, COMPUTE, TRANSFER
    (Stages::VERTEX_INPUT, 0x1),                         // GRAPHICS
    (Stages::VERTEX_SHADER, 0x1),                        // GRAPHICS
    (Stages::TESSELLATION_CONTROL_SHADER, 0x1),          // GRAPHICS
    (Stages::TESSELLATION_EVALUATION_SHADER, 0x1),       // GRAPHICS
    (Stages::GEOMETRY_SHADER, 0x1),                      // GRAPHICS
    (Stages::FRAGMENT_SHADER, 0x1),                      // GRAPHICS
    (Stages::EARLY_FRAGMENT_TESTS, 0x1),                 // GRAPHICS
    (Stages::LATE_FRAGMENT_TESTS, 0x1),                  // GRAPHICS
    (Stages::COLOR_ATTACHMENT_OUTPUT, 0x1),              // GRAPHICS
    (Stages::COMPUTE_SHADER, 0x2),                       // COMPUTE
    (Stages::ALL_TRANSFER, 0x7),                         // GRAPHICS, COMPUTE, TRANSFER
    (Stages::ALL_GRAPHICS, 0x1),                         // GRAPHICS
    (Stages::COPY, 0x7),                                 // GRAPHICS, COMPUTE, TRANSFER
    (Stages::RESOLVE, 0x7),                              // GRAPHICS, COMPUTE, TRANSFER
    (Stages::BLIT, 0x7),                                 // GRAPHICS, COMPUTE, TRANSFER
    (Stages::CLEAR, 0x7),                                // GRAPHICS, COMPUTE, TRANSFER
    (Stages::INDEX_INPUT, 0x1),                          // GRAPHICS
    (Stages::VERTEX_ATTRIBUTE_INPUT, 0x1),               // GRAPHICS
    (Stages::PRE_RASTERIZATION_SHADERS, 0x1),            // GRAPHICS
    (Stages::VIDEO_DECODE_KHR, 0x20),                    // VIDEO_DECODE_KHR
    (Stages::VIDEO_ENCODE_KHR, 0x40),                    // VIDEO_ENCODE_KHR
    (Stages::TRANSFORM_FEEDBACK_EXT, 0x1),               // GRAPHICS
    (Stages::CONDITIONAL_RENDERING_EXT, 0x3),            // GRAPHICS, COMPUTE
    (Stages::COMMAND_PREPROCESS_EXT, 0x3),               // GRAPHICS, COMPUTE
    (Stages::MEMORY_DECOMPRESSION_EXT, 0x3),             // GRAPHICS, COMPUTE
    (Stages::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR, 0x1), // GRAPHICS
    (Stages::ACCELERATION_STRUCTURE_BUILD_KHR, 0x2),     // COMPUTE
    (Stages::RAY_TRACING_SHADER_KHR, 0x2),               // COMPUTE
    (Stages::FRAGMENT_DENSITY_PROCESS_EXT, 0x1),         // GRAPHICS
    (Stages::TASK_SHADER_EXT, 0x1),                      // GRAPHICS
    (Stages::MESH_SHADER_EXT, 0x1),                      // GRAPHICS
    (Stages::SUBPASS_SHADER_HUAWEI, 0x1),                // GRAPHICS
    (Stages::INVOCATION_MASK_HUAWEI, 0x1),               // GRAPHICS
    (Stages::ACCELERATION_STRUCTURE_COPY_KHR, 0x7),      // GRAPHICS, COMPUTE, TRANSFER
    (Stages::MICROMAP_BUILD_EXT, 0x2),                   // COMPUTE
    (Stages::CLUSTER_CULLING_SHADER_HUAWEI, 0x1),        // GRAPHICS
    (Stages::OPTICAL_FLOW_NV, 0x100),                    // OPTICAL_FLOW_NV
    (Stages::CONVERT_COOPERATIVE_VECTOR_MATRIX_NV, 0x7), // GRAPHICS, COMPUTE, TRANSFER
    (Stages::DATA_GRAPH_ARM, 0x400),                     // DATA_GRAPH_ARM
];

/// Each access with the stages that can make it, apart from `ALL_COMMANDS`.
pub(in crate::vocabulary) const STAGES_OF_ACCESSES: &[(Accesses, Stages)] = &[
    (Accesses::INDIRECT_COMMAND_READ, Stages(0x4000_0200_8002)),
    (Accesses::INDEX_READ, Stages(0x10_0000_8004)),
    (Accesses::VERTEX_ATTRIBUTE_READ, Stages(0x20_0000_8004)),
    (Accesses::UNIFORM_READ, Stages(0x2c0_0038_88f8)),
    (Accesses::INPUT_ATTACHMENT_READ, Stages(0x80_0000_8080)),
    (Accesses::SHADER_READ, Stages(0x2c0_4238_88f8)),
    (Accesses::SHADER_WRITE, Stages(0x2c0_0038_88f8)),
    (Accesses::COLOR_ATTACHMENT_READ, Stages(0x8400)),
    (Accesses::COLOR_ATTACHMENT_WRITE, Stages(0x8400)),
    (Accesses::DEPTH_STENCIL_ATTACHMENT_READ, Stages(0x8300)),
    (Accesses::DEPTH_STENCIL_ATTACHMENT_WRITE, Stages(0x8300)),
    (Accesses::TRANSFER_READ, Stages(0x1007_5200_1000)),
    (Accesses::TRANSFER_WRITE, Stages(0x100f_5200_1000)),
    (Accesses::HOST_READ, Stages(0x4000)),
    (Accesses::HOST_WRITE, Stages(0x4000)),
    (Accesses::SHADER_SAMPLED_READ, Stages(0x2c0_0038_88f8)),
    (Accesses::SHADER_STORAGE_READ, Stages(0x2c0_0038_88f8)),
    (Accesses::SHADER_STORAGE_WRITE, Stages(0x2c0_0038_88f8)),
    (Accesses::VIDEO_DECODE_READ_KHR, Stages(0x400_0000)),
    (Accesses::VIDEO_DECODE_WRITE_KHR, Stages(0x400_0000)),
    (Accesses::VIDEO_ENCODE_READ_KHR, Stages(0x800_0000)),
    (Accesses::VIDEO_ENCODE_WRITE_KHR, Stages(0x800_0000)),
    (Accesses::TRANSFORM_FEEDBACK_WRITE_EXT, Stages(0x100_8000)),
    (Accesses::TRANSFORM_FEEDBACK_COUNTER_READ_EXT, Stages(0x100_8002)),
    (Accesses::TRANSFORM_FEEDBACK_COUNTER_WRITE_EXT, Stages(0x100_8000)),
    (Accesses::CONDITIONAL_RENDERING_READ_EXT, Stages(0x4_8000)),
    (Accesses::COMMAND_PREPROCESS_READ_EXT, Stages(0x2_0000)),
    (Accesses::COMMAND_PREPROCESS_WRITE_EXT, Stages(0x2_0000)),
    (Accesses::MEMORY_DECOMPRESSION_READ_EXT, Stages(0x2000_0000_0000)),
    (Accesses::MEMORY_DECOMPRESSION_WRITE_EXT, Stages(0x2000_0000_0000)),
    (Accesses::FRAGMENT_SHADING_RATE_ATTACHMENT_READ_KHR, Stages(0x40_8000)),
    (Accesses::ACCELERATION_STRUCTURE_READ_KHR, Stages(0x2c0_1238_88f8)),
    (Accesses::ACCELERATION_STRUCTURE_WRITE_KHR, Stages(0x1200_0000)),
    (Accesses::FRAGMENT_DENSITY_MAP_READ_EXT, Stages(0x80_8000)),
    (Accesses::COLOR_ATTACHMENT_READ_NONCOHERENT_EXT, Stages(0x8400)),
    (Accesses::DESCRIPTOR_BUFFER_READ_EXT, Stages(0x2c0_0038_88f8)),
    (Accesses::INVOCATION_MASK_READ_HUAWEI, Stages(0x100_0000_8000)),
    (Accesses::SHADER_BINDING_TABLE_READ_KHR, Stages(0x20_0000)),
    (Accesses::MICROMAP_READ_EXT, Stages(0x4200_0000)),
    (Accesses::MICROMAP_WRITE_EXT, Stages(0x4000_0000)),
    (Accesses::OPTICAL_FLOW_READ_NV, Stages(0x2000_0000)),
    (Accesses::OPTICAL_FLOW_WRITE_NV, Stages(0x2000_0000)),
    (Accesses::SHADER_TILE_ATTACHMENT_READ_QCOM, Stages(0x8880)),
    (Accesses::SHADER_TILE_ATTACHMENT_WRITE_QCOM, Stages(0x8880)),
    (Accesses::DATA_GRAPH_READ_ARM, Stages(0x400_0000_0000)),
    (Accesses::DATA_GRAPH_WRITE_ARM, Stages(0x400_0000_0000)),
    (Accesses::SAMPLER_HEAP_READ_EXT, Stages(0x2c0_0038_88f8)),
    (Accesses::RESOURCE_HEAP_READ_EXT, Stages(0x2c0_0038_88f8)),
];

/// Every other access reads.
pub(in crate::vocabulary) const WRITES: Accesses = Accesses::SHADER_WRITE
    .union(Accesses::COLOR_ATTACHMENT_WRITE)
    .union(Accesses::DEPTH_STENCIL_ATTACHMENT_WRITE)
    .union(Accesses::TRANSFER_WRITE)
    .union(Accesses::HOST_WRITE)
    .union(Accesses::MEMORY_WRITE)
    .union(Accesses::SHADER_STORAGE_WRITE)
    .union(Accesses::VIDEO_DECODE_WRITE_KHR)
    .union(Accesses::VIDEO_ENCODE_WRITE_KHR)
    .union(Accesses::SHADER_TILE_ATTACHMENT_WRITE_QCOM)
    .union(Accesses::TRANSFORM_FEEDBACK_WRITE_EXT)
    .union(Accesses::TRANSFORM_FEEDBACK_COUNTER_WRITE_EXT)
    .union(Accesses::COMMAND_PREPROCESS_WRITE_EXT)
    .union(Accesses::ACCELERATION_STRUCTURE_WRITE_KHR)
    .union(Accesses::MICROMAP_WRITE_EXT)
    .union(Accesses::OPTICAL_FLOW_WRITE_NV)
    .union(Accesses::DATA_GRAPH_WRITE_ARM)
    .union(Accesses::MEMORY_DECOMPRESSION_WRITE_EXT);
