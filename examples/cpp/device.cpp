#include "device.hpp"

#include <GLFW/glfw3.h>
#include <framewright_vma.h>

#include <cstring>
#include <vector>

namespace {

std::atomic<int> messages{0};

VKAPI_ATTR VkBool32 VKAPI_CALL print_message(VkDebugUtilsMessageSeverityFlagBitsEXT,
                                             VkDebugUtilsMessageTypeFlagsEXT,
                                             const VkDebugUtilsMessengerCallbackDataEXT *data,
                                             void *) {
    std::fprintf(stderr, "%s\n", data->pMessage);
    messages++;
    return VK_FALSE;
}

}  // namespace

void check(VkResult result, const char *call) {
    if (result != VK_SUCCESS) {
        throw std::runtime_error(std::string(call) + " failed with " + std::to_string(result));
    }
}

int validation_messages() { return messages; }

Device::Device(GLFWwindow *window, bool validation) {
    create_instance(window != nullptr, validation);
    if (window != nullptr) {
        check(glfwCreateWindowSurface(instance_, window, nullptr, &surface), "creating a surface");
    }
    choose_physical_device();
    create_device();

    VmaAllocatorCreateInfo info{};
    info.vulkanApiVersion = VK_API_VERSION_1_2;
    info.instance = instance_;
    info.physicalDevice = physical_;
    info.device = handle;
    check(vmaCreateAllocator(&info, &vma), "vmaCreateAllocator");
}

Device::~Device() {
    vmaDestroyAllocator(vma);
    vkDestroyDevice(handle, nullptr);
    if (surface != VK_NULL_HANDLE) vkDestroySurfaceKHR(instance_, surface, nullptr);
    const auto destroy_messenger = reinterpret_cast<PFN_vkDestroyDebugUtilsMessengerEXT>(
        vkGetInstanceProcAddr(instance_, "vkDestroyDebugUtilsMessengerEXT"));
    destroy_messenger(instance_, messenger_, nullptr);
    vkDestroyInstance(instance_, nullptr);
}

fw::Runtime Device::create_runtime(const FwSettings &settings) const {
    const FwAllocator allocator = fw_vma_allocator(vma);
    auto desc = fw::sized<FwRuntimeDesc>();
    desc.get_instance_proc_addr = vkGetInstanceProcAddr;
    desc.instance = instance_;
    desc.physical_device = physical_;
    desc.device = handle;
    desc.graphics = queue_;
    desc.features = FW_FEATURE_DEBUG_UTILS | (surface != VK_NULL_HANDLE ? FW_FEATURE_SWAPCHAIN : 0);
    desc.allocator = &allocator;
    desc.settings = &settings;
    return fw::Runtime(desc);
}

void Device::create_instance(bool has_window, bool validation) {
    std::vector<const char *> extensions{VK_EXT_DEBUG_UTILS_EXTENSION_NAME};
    if (has_window) {
        uint32_t count = 0;
        const char **needed = glfwGetRequiredInstanceExtensions(&count);
        extensions.insert(extensions.end(), needed, needed + count);
    }
    VkApplicationInfo application{VK_STRUCTURE_TYPE_APPLICATION_INFO};
    application.apiVersion = VK_API_VERSION_1_3;
    VkInstanceCreateInfo info{VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO};
    info.pApplicationInfo = &application;

    const char *layer = "VK_LAYER_KHRONOS_validation";
    const auto synchronization = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
    const VkValidationFeaturesEXT checks{VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT, nullptr, 1,
                                         &synchronization};
    if (validation) {
        extensions.push_back(VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME);
        info.pNext = &checks;
        info.enabledLayerCount = 1;
        info.ppEnabledLayerNames = &layer;
    }
    info.enabledExtensionCount = static_cast<uint32_t>(extensions.size());
    info.ppEnabledExtensionNames = extensions.data();
    const VkResult result = vkCreateInstance(&info, nullptr, &instance_);
    if (result == VK_ERROR_LAYER_NOT_PRESENT) {
        throw std::runtime_error("the validation layer is not installed; pass --no-validation");
    }
    check(result, "vkCreateInstance");

    VkDebugUtilsMessengerCreateInfoEXT listener{
        VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT};
    listener.messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                               VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT;
    listener.messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT |
                           VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT;
    listener.pfnUserCallback = print_message;
    const auto create_messenger = reinterpret_cast<PFN_vkCreateDebugUtilsMessengerEXT>(
        vkGetInstanceProcAddr(instance_, "vkCreateDebugUtilsMessengerEXT"));
    check(create_messenger(instance_, &listener, nullptr, &messenger_), "creating a messenger");
}

// The first with a queue that can do everything, and whose name holds FRAMEWRIGHT_DEVICE.
void Device::choose_physical_device() {
    const char *wanted = std::getenv("FRAMEWRIGHT_DEVICE");
    uint32_t count = 0;
    vkEnumeratePhysicalDevices(instance_, &count, nullptr);
    std::vector<VkPhysicalDevice> devices(count);
    vkEnumeratePhysicalDevices(instance_, &count, devices.data());
    for (VkPhysicalDevice device : devices) {
        VkPhysicalDeviceProperties properties;
        vkGetPhysicalDeviceProperties(device, &properties);
        if (wanted != nullptr && std::strstr(properties.deviceName, wanted) == nullptr) continue;
        vkGetPhysicalDeviceQueueFamilyProperties(device, &count, nullptr);
        std::vector<VkQueueFamilyProperties> families(count);
        vkGetPhysicalDeviceQueueFamilyProperties(device, &count, families.data());
        for (uint32_t family = 0; family < count; family++) {
            const VkQueueFlags needed = VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT;
            VkBool32 can_present = VK_TRUE;
            if (surface != VK_NULL_HANDLE) {
                vkGetPhysicalDeviceSurfaceSupportKHR(device, family, surface, &can_present);
            }
            if (can_present && (families[family].queueFlags & needed) == needed) {
                physical_ = device;
                queue_.family = family;
                return;
            }
        }
    }
    throw std::runtime_error("there is no suitable Vulkan device");
}

void Device::create_device() {
    VkPhysicalDeviceVulkan13Features features_13{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
    features_13.synchronization2 = VK_TRUE;
    features_13.dynamicRendering = VK_TRUE;
    VkPhysicalDeviceVulkan12Features features_12{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, &features_13};
    features_12.timelineSemaphore = VK_TRUE;

    std::vector<const char *> extensions{VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME};
    if (surface != VK_NULL_HANDLE) extensions.push_back(VK_KHR_SWAPCHAIN_EXTENSION_NAME);
    const float priority = 1;
    const VkDeviceQueueCreateInfo queue{
        VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, queue_.family, 1, &priority};
    VkDeviceCreateInfo info{VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, &features_12, 0, 1, &queue};
    info.enabledExtensionCount = static_cast<uint32_t>(extensions.size());
    info.ppEnabledExtensionNames = extensions.data();
    check(vkCreateDevice(physical_, &info, nullptr, &handle), "vkCreateDevice");
    vkGetDeviceQueue(handle, queue_.family, 0, &queue_.handle);
}
