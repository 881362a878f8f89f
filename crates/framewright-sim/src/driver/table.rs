//! The entry points, by name. Each row gives a Vulkan command and the method behind it.

use std::ffi::{CStr, c_char};

use ash::vk::{self, *};

use super::{dispatch, promoted};
use crate::handle::{PHYSICAL_DEVICE, base_of, is_null_mode};
use crate::pointers::{Allocator, In, Out, enumerate};

/// Defines the C function for one row, as `entry`.
///
/// `status`, `void` and `address` are what it returns. These are called on the instance, the
/// physical device or the device, which the method is not told. An `own_status` or a `command` is
/// called on its first argument, and a `command` does nothing in the null mode.
macro_rules! entry {
    (status $name:ident $method:ident ($($arg:ident: $type:ty),*)) => {
        unsafe extern "system" fn entry(owner: Owner, $($arg: $type),*) -> vk::Result {
            entry!(@call owner, $name $method $($arg)*).err().unwrap_or(vk::Result::SUCCESS)
        }
    };
    (void $name:ident $method:ident ($($arg:ident: $type:ty),*)) => {
        unsafe extern "system" fn entry(owner: Owner, $($arg: $type),*) {
            let _ = entry!(@call owner, $name $method $($arg)*);
        }
    };
    (address $name:ident $method:ident ($($arg:ident: $type:ty),*)) => {
        unsafe extern "system" fn entry(owner: Owner, $($arg: $type),*) -> DeviceAddress {
            entry!(@call owner, $name $method $($arg)*).unwrap_or(0)
        }
    };
    (
        own_status $name:ident $method:ident ($own:ident: $own_type:ty $(, $arg:ident: $type:ty)*)
    ) => {
        unsafe extern "system" fn entry($own: $own_type, $($arg: $type),*) -> vk::Result {
            entry!(@call $own, $name $method $own $($arg)*).err().unwrap_or(vk::Result::SUCCESS)
        }
    };
    (command $name:ident $method:ident ($own:ident: $own_type:ty $(, $arg:ident: $type:ty)*)) => {
        unsafe extern "system" fn entry($own: $own_type, $($arg: $type),*) {
            if !is_null_mode($own.as_raw()) {
                let _ = entry!(@call $own, $name $method $own $($arg)*);
            }
        }
    };
    (@call $owner:ident, $name:ident $method:ident $($arg:ident)*) => {
        dispatch($owner.as_raw(), stringify!($name), |device| {
            #[allow(unused_unsafe, reason = "only methods that follow pointers are unsafe")]
            // SAFETY: whoever calls a Vulkan command passes pointers that are valid for it.
            unsafe { device.$method($($arg),*) }
        })
    };
}

macro_rules! table {
    ($($kind:ident { $($name:ident => $method:ident $parameters:tt;)* })*) => {
        fn device_function(name: &str) -> Option<*const ()> {
            match name {
                $($(stringify!($name) => {
                    entry!($kind $name $method $parameters);
                    Some(entry as *const ())
                })*)*
                _ => None,
            }
        }
    };
}

/// Any dispatchable handle. They all have the same representation.
type Owner = vk::Device;

table! {
    status {
        vkAcquireNextImageKHR => acquire_next_image(
            swapchain: SwapchainKHR, timeout: u64, semaphore: Semaphore, fence: Fence,
            out: Out<u32>
        );
        vkAllocateCommandBuffers => allocate_command_buffers(
            info: In<CommandBufferAllocateInfo>, out: *mut CommandBuffer
        );
        vkAllocateMemory => allocate_memory(
            info: In<MemoryAllocateInfo>, allocator: Allocator, out: Out<DeviceMemory>
        );
        vkBindBufferMemory => bind_buffer_memory(buffer: Buffer, memory: DeviceMemory, offset: u64);
        vkBindImageMemory => bind_image_memory(image: Image, memory: DeviceMemory, offset: u64);
        vkCreateBuffer => create_buffer(
            info: In<BufferCreateInfo>, allocator: Allocator, out: Out<Buffer>
        );
        vkCreateCommandPool => create_command_pool(
            info: In<CommandPoolCreateInfo>, allocator: Allocator, out: Out<CommandPool>
        );
        vkCreateEvent => create_event(
            info: In<EventCreateInfo>, allocator: Allocator, out: Out<Event>
        );
        vkCreateFence => create_fence(
            info: In<FenceCreateInfo>, allocator: Allocator, out: Out<Fence>
        );
        vkCreateImage => create_image(
            info: In<ImageCreateInfo>, allocator: Allocator, out: Out<Image>
        );
        vkCreateImageView => create_image_view(
            info: In<ImageViewCreateInfo>, allocator: Allocator, out: Out<ImageView>
        );
        vkCreatePipelineCache => create_pipeline_cache(
            info: In<PipelineCacheCreateInfo>, allocator: Allocator, out: Out<PipelineCache>
        );
        vkCreateQueryPool => create_query_pool(
            info: In<QueryPoolCreateInfo>, allocator: Allocator, out: Out<QueryPool>
        );
        vkCreateSemaphore => create_semaphore(
            info: In<SemaphoreCreateInfo>, allocator: Allocator, out: Out<Semaphore>
        );
        vkCreateSwapchainKHR => create_swapchain(
            info: In<SwapchainCreateInfoKHR>, allocator: Allocator, out: Out<SwapchainKHR>
        );
        vkDeviceWaitIdle => device_wait_idle();
        vkEnumerateDeviceExtensionProperties => enumerate_extensions(
            layer: *const c_char, count: &mut u32, out: *mut ExtensionProperties
        );
        vkFlushMappedMemoryRanges => flush_mapped_memory_ranges(
            count: u32, ranges: *const MappedMemoryRange
        );
        vkGetFenceStatus => get_fence_status(fence: Fence);
        vkGetPhysicalDeviceImageFormatProperties => get_image_format_properties(
            format: Format, kind: ImageType, tiling: ImageTiling, usage: ImageUsageFlags,
            flags: ImageCreateFlags, out: Out<ImageFormatProperties>
        );
        vkGetPhysicalDeviceToolProperties => get_tool_properties(
            count: &mut u32, out: *mut PhysicalDeviceToolProperties
        );
        vkGetPhysicalDeviceToolPropertiesEXT => get_tool_properties_by_extension(
            count: &mut u32, out: *mut PhysicalDeviceToolProperties
        );
        vkGetPipelineCacheData => get_pipeline_cache_data(
            cache: PipelineCache, size: &mut usize, out: *mut u8
        );
        vkGetQueryPoolResults => get_query_pool_results(
            pool: QueryPool, first: u32, count: u32, size: usize, data: *mut u8, stride: u64,
            flags: QueryResultFlags
        );
        vkGetSemaphoreCounterValue => get_semaphore_counter_value(
            semaphore: Semaphore, out: Out<u64>
        );
        vkGetPhysicalDeviceSurfaceCapabilitiesKHR => get_surface_capabilities(
            surface: SurfaceKHR, out: Out<SurfaceCapabilitiesKHR>
        );
        vkGetPhysicalDeviceSurfaceFormatsKHR => get_surface_formats(
            surface: SurfaceKHR, count: &mut u32, out: *mut SurfaceFormatKHR
        );
        vkGetPhysicalDeviceSurfacePresentModesKHR => get_surface_present_modes(
            surface: SurfaceKHR, count: &mut u32, out: *mut PresentModeKHR
        );
        vkGetPhysicalDeviceSurfaceSupportKHR => get_surface_support(
            family: u32, surface: SurfaceKHR, out: Out<Bool32>
        );
        vkGetSwapchainImagesKHR => get_swapchain_images(
            swapchain: SwapchainKHR, count: &mut u32, out: *mut Image
        );
        vkInvalidateMappedMemoryRanges => invalidate_mapped_memory_ranges(
            count: u32, ranges: *const MappedMemoryRange
        );
        vkMapMemory => map_memory(
            memory: DeviceMemory, offset: u64, size: u64, flags: MemoryMapFlags,
            out: Out<*mut u8>
        );
        vkResetCommandPool => reset_command_pool(pool: CommandPool, flags: CommandPoolResetFlags);
        vkResetEvent => reset_event(event: Event);
        vkResetFences => reset_fences(count: u32, fences: *const Fence);
        vkSetDebugUtilsObjectNameEXT => set_debug_utils_object_name(
            info: In<DebugUtilsObjectNameInfoEXT>
        );
        vkSignalSemaphore => signal_semaphore(info: In<SemaphoreSignalInfo>);
        vkWaitForFences => wait_for_fences(
            count: u32, fences: *const Fence, all: Bool32, timeout: u64
        );
        vkWaitSemaphores => wait_semaphores(info: In<SemaphoreWaitInfo>, timeout: u64);
    }
    void {
        vkDestroyBuffer => destroy_buffer(buffer: Buffer, allocator: Allocator);
        vkDestroyCommandPool => destroy_command_pool(pool: CommandPool, allocator: Allocator);
        vkDestroyDevice => destroy_device(allocator: Allocator);
        vkDestroyEvent => destroy_event(event: Event, allocator: Allocator);
        vkDestroyFence => destroy_fence(fence: Fence, allocator: Allocator);
        vkDestroyImage => destroy_image(image: Image, allocator: Allocator);
        vkDestroyImageView => destroy_image_view(view: ImageView, allocator: Allocator);
        vkDestroyPipelineCache => destroy_pipeline_cache(
            cache: PipelineCache, allocator: Allocator
        );
        vkDestroyQueryPool => destroy_query_pool(pool: QueryPool, allocator: Allocator);
        vkFreeCommandBuffers => free_command_buffers(
            pool: CommandPool, count: u32, buffers: *const CommandBuffer
        );
        vkTrimCommandPool => trim_command_pool(pool: CommandPool, flags: CommandPoolTrimFlags);
        vkDestroySemaphore => destroy_semaphore(semaphore: Semaphore, allocator: Allocator);
        vkDestroySwapchainKHR => destroy_swapchain(swapchain: SwapchainKHR, allocator: Allocator);
        vkFreeMemory => free_memory(memory: DeviceMemory, allocator: Allocator);
        vkGetBufferMemoryRequirements => get_buffer_memory_requirements(
            buffer: Buffer, out: Out<MemoryRequirements>
        );
        vkGetBufferMemoryRequirements2 => get_buffer_memory_requirements2(
            info: In<BufferMemoryRequirementsInfo2>, out: &mut MemoryRequirements2
        );
        vkGetDeviceBufferMemoryRequirements => get_device_buffer_memory_requirements(
            info: In<DeviceBufferMemoryRequirements>, out: &mut MemoryRequirements2
        );
        vkGetDeviceImageMemoryRequirements => get_device_image_memory_requirements(
            info: In<DeviceImageMemoryRequirements>, out: &mut MemoryRequirements2
        );
        vkGetPhysicalDeviceFeatures2 => get_features2(out: &mut PhysicalDeviceFeatures2);
        vkGetPhysicalDeviceFormatProperties => get_format_properties(
            format: Format, out: Out<FormatProperties>
        );
        vkGetImageMemoryRequirements => get_image_memory_requirements(
            image: Image, out: Out<MemoryRequirements>
        );
        vkGetImageMemoryRequirements2 => get_image_memory_requirements2(
            info: In<ImageMemoryRequirementsInfo2>, out: &mut MemoryRequirements2
        );
        vkGetPhysicalDeviceMemoryProperties => get_memory_properties(
            out: Out<PhysicalDeviceMemoryProperties>
        );
        vkGetPhysicalDeviceProperties => get_properties(out: Out<PhysicalDeviceProperties>);
        vkGetPhysicalDeviceProperties2 => get_properties2(out: &mut PhysicalDeviceProperties2);
        vkGetPhysicalDeviceQueueFamilyProperties => get_queue_family_properties(
            count: &mut u32, out: *mut QueueFamilyProperties
        );
        vkResetQueryPool => reset_query_pool(pool: QueryPool, first: u32, count: u32);
        vkUnmapMemory => unmap_memory(memory: DeviceMemory);
    }
    own_status {
        vkBeginCommandBuffer => begin_command_buffer(
            cmd: CommandBuffer, info: In<CommandBufferBeginInfo>
        );
        vkEndCommandBuffer => end_command_buffer(cmd: CommandBuffer);
        vkQueuePresentKHR => queue_present(queue: Queue, info: In<PresentInfoKHR>);
        vkQueueSubmit2 => queue_submit2(
            queue: Queue, count: u32, infos: *const SubmitInfo2, fence: Fence
        );
        vkQueueWaitIdle => queue_wait_idle(queue: Queue);
    }
    command {
        vkCmdBeginDebugUtilsLabelEXT => cmd_begin_label(
            cmd: CommandBuffer, label: In<DebugUtilsLabelEXT>
        );
        vkCmdBeginRendering => cmd_begin_rendering(cmd: CommandBuffer, info: In<RenderingInfo>);
        vkCmdBlitImage => cmd_blit_image(
            cmd: CommandBuffer, src: Image, src_layout: ImageLayout, dst: Image,
            dst_layout: ImageLayout, count: u32, blits: *const ImageBlit, filter: Filter
        );
        vkCmdClearAttachments => cmd_clear_attachments(
            cmd: CommandBuffer, count: u32, attachments: *const ClearAttachment, rect_count: u32,
            rects: *const ClearRect
        );
        vkCmdClearColorImage => cmd_clear_color_image(
            cmd: CommandBuffer, image: Image, layout: ImageLayout, color: In<ClearColorValue>,
            count: u32, ranges: *const ImageSubresourceRange
        );
        vkCmdClearDepthStencilImage => cmd_clear_depth_stencil_image(
            cmd: CommandBuffer, image: Image, layout: ImageLayout,
            value: In<ClearDepthStencilValue>, count: u32, ranges: *const ImageSubresourceRange
        );
        vkCmdCopyBuffer => cmd_copy_buffer(
            cmd: CommandBuffer, src: Buffer, dst: Buffer, count: u32, copies: *const BufferCopy
        );
        vkCmdCopyBufferToImage => cmd_copy_buffer_to_image(
            cmd: CommandBuffer, buffer: Buffer, image: Image, layout: ImageLayout, count: u32,
            copies: *const BufferImageCopy
        );
        vkCmdCopyImage => cmd_copy_image(
            cmd: CommandBuffer, src: Image, src_layout: ImageLayout, dst: Image,
            dst_layout: ImageLayout, count: u32, copies: *const ImageCopy
        );
        vkCmdCopyImageToBuffer => cmd_copy_image_to_buffer(
            cmd: CommandBuffer, image: Image, layout: ImageLayout, buffer: Buffer, count: u32,
            copies: *const BufferImageCopy
        );
        vkCmdEndDebugUtilsLabelEXT => cmd_end_label(cmd: CommandBuffer);
        vkCmdEndRendering => cmd_end_rendering(cmd: CommandBuffer);
        vkCmdExecuteCommands => cmd_execute_commands(
            cmd: CommandBuffer, count: u32, secondaries: *const CommandBuffer
        );
        vkCmdFillBuffer => cmd_fill_buffer(
            cmd: CommandBuffer, buffer: Buffer, offset: u64, size: u64, word: u32
        );
        vkCmdInsertDebugUtilsLabelEXT => cmd_insert_label(
            cmd: CommandBuffer, label: In<DebugUtilsLabelEXT>
        );
        vkCmdPipelineBarrier2 => cmd_pipeline_barrier2(
            cmd: CommandBuffer, info: In<DependencyInfo>
        );
        vkCmdResetEvent2 => cmd_reset_event2(
            cmd: CommandBuffer, event: Event, mask: PipelineStageFlags2
        );
        vkCmdResetQueryPool => cmd_reset_query_pool(
            cmd: CommandBuffer, pool: QueryPool, first: u32, count: u32
        );
        vkCmdSetRenderingAttachmentLocationsKHR => cmd_set_attachment_locations(
            cmd: CommandBuffer, info: In<RenderingAttachmentLocationInfoKHR>
        );
        vkCmdSetEvent2 => cmd_set_event2(
            cmd: CommandBuffer, event: Event, info: In<DependencyInfo>
        );
        vkCmdSetRenderingInputAttachmentIndicesKHR => cmd_set_input_attachment_indices(
            cmd: CommandBuffer, info: In<RenderingInputAttachmentIndexInfoKHR>
        );
        vkCmdSetScissor => cmd_set_scissor(
            cmd: CommandBuffer, first: u32, count: u32, scissors: *const Rect2D
        );
        vkCmdSetViewport => cmd_set_viewport(
            cmd: CommandBuffer, first: u32, count: u32, viewports: *const Viewport
        );
        vkCmdUpdateBuffer => cmd_update_buffer(
            cmd: CommandBuffer, buffer: Buffer, offset: u64, size: u64, data: *const u8
        );
        vkCmdWaitEvents2 => cmd_wait_events2(
            cmd: CommandBuffer, count: u32, events: *const Event, infos: *const DependencyInfo
        );
        vkCmdWriteTimestamp2 => cmd_write_timestamp2(
            cmd: CommandBuffer, stage: PipelineStageFlags2, pool: QueryPool, query: u32
        );
    }
    address {
        vkGetBufferDeviceAddress => get_buffer_device_address(info: In<BufferDeviceAddressInfo>);
    }
}

unsafe extern "system" fn enumerate_instance_version(out: Out<u32>) -> vk::Result {
    out.set(API_VERSION_1_3).map_or(vk::Result::ERROR_UNKNOWN, |()| vk::Result::SUCCESS)
}

unsafe extern "system" fn enumerate_physical_devices(
    instance: Instance,
    count: &mut u32,
    out: *mut PhysicalDevice,
) -> vk::Result {
    let devices = [PhysicalDevice::from_raw(base_of(instance.as_raw()) + PHYSICAL_DEVICE)];
    // SAFETY: `out` is null or has room for `count` items.
    unsafe { enumerate(&devices, count, out) }
        .map_or(vk::Result::INCOMPLETE, |()| vk::Result::SUCCESS)
}

/// The instance lives as long as its simulation, so there is nothing to free.
unsafe extern "system" fn destroy_instance(_: Instance, _: Allocator) {}

/// Gives only the commands of the device's version and extensions.
unsafe extern "system" fn get_device_proc_addr(
    device: Owner,
    name: *const c_char,
) -> PFN_vkVoidFunction {
    // SAFETY: the caller of a Vulkan command passes a C string.
    let name = unsafe { CStr::from_ptr(name) }.to_str().ok()?;
    let resolved = dispatch(device.as_raw(), "vkGetDeviceProcAddr", |device| {
        Ok(promoted::resolve(&device.profile, name))
    });
    function(resolved.ok()??)
}

/// Serves as `vkGetInstanceProcAddr`.
///
/// # Safety
/// `name` must be a C string.
pub unsafe extern "system" fn get_instance_proc_addr(
    _: Instance,
    name: *const c_char,
) -> PFN_vkVoidFunction {
    // SAFETY: promised by the caller.
    function(unsafe { CStr::from_ptr(name) }.to_str().ok()?)
}

fn function(name: &str) -> PFN_vkVoidFunction {
    let function = match name {
        "vkGetInstanceProcAddr" => get_instance_proc_addr as *const (),
        "vkGetDeviceProcAddr" => get_device_proc_addr as *const (),
        "vkEnumerateInstanceVersion" => enumerate_instance_version as *const (),
        "vkEnumeratePhysicalDevices" => enumerate_physical_devices as *const (),
        "vkDestroyInstance" => destroy_instance as *const (),
        name => device_function(name)?,
    };
    // SAFETY: this is a function, and the caller casts it back to the type that its name implies.
    Some(unsafe { std::mem::transmute::<*const (), unsafe extern "system" fn()>(function) })
}
