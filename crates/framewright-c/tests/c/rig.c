#define VOLK_IMPLEMENTATION
#include "rig.h"

FwRuntimeDesc rig;
static VkDebugUtilsMessengerEXT messenger;
static VkCommandPool pool;
static int messages;

void expect_at(bool holds, const char *what, const char *file, int line) {
    if (!holds) {
        fprintf(stderr, "%s:%d: expected %s\n", file, line, what);
        abort();
    }
}

void expect_result_at(FwResult result, FwResult code, const char *text, const char *file,
                      int line) {
    if (result != code || strstr(fw_last_error(), text) == NULL) {
        fprintf(stderr, "%s:%d: expected %d with \"%s\", and got %d with: %s\n", file, line, code,
                text, result, fw_last_error());
        abort();
    }
}

static VKAPI_ATTR VkBool32 VKAPI_CALL count_message(
    VkDebugUtilsMessageSeverityFlagBitsEXT severity, VkDebugUtilsMessageTypeFlagsEXT type,
    const VkDebugUtilsMessengerCallbackDataEXT *data, void *user) {
    (void)severity, (void)type, (void)user;
    fprintf(stderr, "%s\n", data->pMessage);
    messages++;
    return VK_FALSE;
}

static void create_instance(void) {
    const char *layer = "VK_LAYER_KHRONOS_validation";
    const char *extensions[] = {"VK_EXT_debug_utils", "VK_EXT_validation_features"};
    const VkValidationFeatureEnableEXT synchronization =
        VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
    const VkInstanceCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
        .pNext = &(VkValidationFeaturesEXT){.sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
                                            .enabledValidationFeatureCount = 1,
                                            .pEnabledValidationFeatures = &synchronization},
        .pApplicationInfo = &(VkApplicationInfo){.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                                 .apiVersion = VK_API_VERSION_1_3},
        .enabledLayerCount = 1,
        .ppEnabledLayerNames = &layer,
        .enabledExtensionCount = 2,
        .ppEnabledExtensionNames = extensions,
    };
    const VkDebugUtilsMessengerCreateInfoEXT listener = {
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                           VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_GENERAL_BIT_EXT |
                       VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT |
                       VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
        .pfnUserCallback = count_message,
    };
    EXPECT(volkInitialize() == VK_SUCCESS);
    EXPECT(vkCreateInstance(&info, NULL, &rig.instance) == VK_SUCCESS);
    volkLoadInstance(rig.instance);
    EXPECT(vkCreateDebugUtilsMessengerEXT(rig.instance, &listener, NULL, &messenger) == VK_SUCCESS);
}

// The first whose name holds FRAMEWRIGHT_DEVICE, if that is set.
static VkPhysicalDevice choose_device(void) {
    const char *wanted = getenv("FRAMEWRIGHT_DEVICE");
    VkPhysicalDevice devices[16];
    uint32_t count = 16;
    vkEnumeratePhysicalDevices(rig.instance, &count, devices);
    for (uint32_t i = 0; i < count; i++) {
        VkPhysicalDeviceProperties properties;
        vkGetPhysicalDeviceProperties(devices[i], &properties);
        if (wanted == NULL || strstr(properties.deviceName, wanted) != NULL) {
            return devices[i];
        }
    }
    EXPECT(!"a Vulkan device");
    return NULL;
}

void rig_start(void) {
    VkPhysicalDeviceVulkan13Features features_13 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
        .synchronization2 = VK_TRUE,
        .dynamicRendering = VK_TRUE,
    };
    const VkPhysicalDeviceVulkan12Features features_12 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
        .pNext = &features_13,
        .timelineSemaphore = VK_TRUE,
        .hostQueryReset = VK_TRUE,
        .bufferDeviceAddress = VK_TRUE,
    };
    const VkDeviceCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
        .pNext = &features_12,
        .queueCreateInfoCount = 1,
        .pQueueCreateInfos = &(VkDeviceQueueCreateInfo){
            .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
            .queueCount = 1,
            .pQueuePriorities = &(float){1},
        },
    };
    const VkCommandPoolCreateInfo pool_info = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO};
    create_instance();
    rig.struct_size = sizeof rig;
    rig.get_instance_proc_addr = vkGetInstanceProcAddr;
    rig.features =
        FW_FEATURE_DEBUG_UTILS | FW_FEATURE_HOST_QUERY_RESET | FW_FEATURE_BUFFER_DEVICE_ADDRESS;
    rig.physical_device = choose_device();
    EXPECT(vkCreateDevice(rig.physical_device, &info, NULL, &rig.device) == VK_SUCCESS);
    vkGetDeviceQueue(rig.device, 0, 0, &rig.graphics.handle);
    EXPECT(vkCreateCommandPool(rig.device, &pool_info, NULL, &pool) == VK_SUCCESS);
}

void rig_end(void) {
    vkDestroyCommandPool(rig.device, pool, NULL);
    vkDestroyDevice(rig.device, NULL);
    vkDestroyDebugUtilsMessengerEXT(rig.instance, messenger, NULL);
    vkDestroyInstance(rig.instance, NULL);
    EXPECT(messages == 0);
}

VkCommandBuffer rig_begin_commands(void) {
    const VkCommandBufferAllocateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
        .commandPool = pool,
        .commandBufferCount = 1,
    };
    const VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    VkCommandBuffer cmd;
    EXPECT(vkAllocateCommandBuffers(rig.device, &info, &cmd) == VK_SUCCESS);
    EXPECT(vkBeginCommandBuffer(cmd, &begin) == VK_SUCCESS);
    return cmd;
}

void rig_run_commands(VkCommandBuffer cmd) {
    const VkSubmitInfo info = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &cmd};
    EXPECT(vkEndCommandBuffer(cmd) == VK_SUCCESS);
    EXPECT(vkQueueSubmit(rig.graphics.handle, 1, &info, VK_NULL_HANDLE) == VK_SUCCESS);
    EXPECT(vkQueueWaitIdle(rig.graphics.handle) == VK_SUCCESS);
}
