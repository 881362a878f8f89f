//! What an object is created for.

use super::flags;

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
    }
}

flags! {
    /// `VkImageCreateFlags`.
    ImageFlags: u32 {
        MUTABLE_FORMAT = 0x8,
        CUBE_COMPATIBLE = 0x10,
        EXTENDED_USAGE = 0x100,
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
        SHADER_BINDING_TABLE_KHR = 0x400,
        SHADER_DEVICE_ADDRESS = 0x2_0000,
        ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR = 0x8_0000,
        ACCELERATION_STRUCTURE_STORAGE_KHR = 0x10_0000,
    }
}
