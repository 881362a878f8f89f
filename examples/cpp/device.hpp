// The engine's own instance, device and allocator.

#pragma once

#include <vk_mem_alloc.h>

#include <framewright.hpp>

struct GLFWwindow;

// Throws if a Vulkan call has failed.
void check(VkResult result, const char *call);

// The warnings and errors of the validation layer so far.
int validation_messages();

class Device {
public:
    // `window` may be null.
    Device(GLFWwindow *window, bool validation);
    Device(const Device &) = delete;
    ~Device();

    fw::Runtime create_runtime(const FwSettings &settings) const;

    VkDevice handle = VK_NULL_HANDLE;
    VkSurfaceKHR surface = VK_NULL_HANDLE;
    VmaAllocator vma = VK_NULL_HANDLE;

private:
    void create_instance(bool has_window, bool validation);
    void choose_physical_device();
    void create_device();

    VkInstance instance_ = VK_NULL_HANDLE;
    VkDebugUtilsMessengerEXT messenger_ = VK_NULL_HANDLE;
    VkPhysicalDevice physical_ = VK_NULL_HANDLE;
    FwDeviceQueue queue_{};
};
