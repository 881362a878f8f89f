//! ash's types under their names in C, which is how the header must spell them.

pub(crate) use framewright_vulkan::ash::vk::{
    AccessFlags2 as VkAccessFlags2, Bool32 as VkBool32, Buffer as VkBuffer,
    BufferUsageFlags as VkBufferUsageFlags, CommandBuffer as VkCommandBuffer,
    ComponentMapping as VkComponentMapping, DescriptorImageInfo as VkDescriptorImageInfo,
    Device as VkDevice, DeviceCreateInfo as VkDeviceCreateInfo, DeviceMemory as VkDeviceMemory,
    Extent2D as VkExtent2D, Extent3D as VkExtent3D, Filter as VkFilter, Format as VkFormat,
    Image as VkImage, ImageAspectFlags as VkImageAspectFlags,
    ImageCreateFlags as VkImageCreateFlags, ImageLayout as VkImageLayout,
    ImageSubresourceRange as VkImageSubresourceRange, ImageUsageFlags as VkImageUsageFlags,
    ImageView as VkImageView, Instance as VkInstance, MemoryRequirements as VkMemoryRequirements,
    Offset3D as VkOffset3D, PhysicalDevice as VkPhysicalDevice, PipelineCache as VkPipelineCache,
    PipelineCreateFlags as VkPipelineCreateFlags,
    PipelineRenderingCreateInfo as VkPipelineRenderingCreateInfo,
    PipelineStageFlags2 as VkPipelineStageFlags2, PresentModeKHR as VkPresentModeKHR,
    Queue as VkQueue, Rect2D as VkRect2D, RenderingFlags as VkRenderingFlags, Result as VkResult,
    SampleCountFlags as VkSampleCountFlagBits, Semaphore as VkSemaphore,
    SubmitInfo2 as VkSubmitInfo2, SurfaceFormatKHR as VkSurfaceFormatKHR,
    SurfaceKHR as VkSurfaceKHR, SurfaceTransformFlagsKHR as VkSurfaceTransformFlagsKHR,
};

/// cbindgen:ignore
#[allow(non_camel_case_types)]
pub(crate) type PFN_vkGetInstanceProcAddr =
    Option<framewright_vulkan::ash::vk::PFN_vkGetInstanceProcAddr>;
