// An engine on Vulkan 1.1, whose driver also gives the commands of later versions. Vulkan allows
// that, and forbids calling them. The rig's device plays the part.

#include "frames.h"

static int images_created;

static VKAPI_ATTR void VKAPI_CALL ask_without_an_image(VkDevice device,
                                                       const VkDeviceImageMemoryRequirements *image,
                                                       VkMemoryRequirements2 *answer) {
    (void)device, (void)image, (void)answer;
    EXPECT(!"no command of Vulkan 1.3");
}

static VKAPI_ATTR VkResult VKAPI_CALL create_image(VkDevice device, const VkImageCreateInfo *info,
                                                   const VkAllocationCallbacks *callbacks,
                                                   VkImage *image) {
    // A list of formats is of Vulkan 1.2.
    EXPECT(info->pNext == NULL);
    images_created++;
    return vkCreateImage(device, info, callbacks, image);
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL device_command(VkDevice device, const char *name) {
    const char *const by_extension[][2] = {{"vkQueueSubmit2KHR", "vkQueueSubmit2"},
                                           {"vkCmdBeginRenderingKHR", "vkCmdBeginRendering"},
                                           {"vkWaitSemaphoresKHR", "vkWaitSemaphores"}};
    for (size_t i = 0; i < sizeof by_extension / sizeof *by_extension; i++) {
        if (strcmp(name, by_extension[i][0]) == 0) {
            return vkGetDeviceProcAddr(device, by_extension[i][1]);
        }
    }
    if (strcmp(name, "vkGetDeviceImageMemoryRequirements") == 0) {
        return (PFN_vkVoidFunction)ask_without_an_image;
    }
    if (strcmp(name, "vkCreateImage") == 0) {
        return (PFN_vkVoidFunction)create_image;
    }
    return vkGetDeviceProcAddr(device, name);
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL instance_command(VkInstance instance,
                                                                 const char *name) {
    if (strcmp(name, "vkGetDeviceProcAddr") == 0) {
        return (PFN_vkVoidFunction)device_command;
    }
    return vkGetInstanceProcAddr(instance, name);
}

void test_versions(void) {
    FwRuntimeDesc desc = rig;
    desc.get_instance_proc_addr = instance_command;
    OK(fw_destroy_runtime(runtime));
    OK(fw_create_runtime(&desc, &runtime));

    const FwFrame frame = new_frame();
    const FwResource image = small_image(frame, "image");
    const FwClearValue red = {{1, 0, 0, 1}};
    OK(PASS(frame, FW_PASS_RASTER, .name = "clear",
            FW_USES(FW_USE(fw_srgb(image, true), FW_ACCESS_COLOR, .clear = &red))));
    EXPECT(run_for_word(frame, image) == RED && images_created > 0);
}
