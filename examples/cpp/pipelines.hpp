// The engine's own pipelines. All share one layout, which shaders/common.glsl declares.

#pragma once

#include <initializer_list>
#include <vector>

#include "device.hpp"

constexpr VkFormat DEPTH_FORMAT = VK_FORMAT_D32_SFLOAT;
constexpr VkFormat ALBEDO_FORMAT = VK_FORMAT_R8G8B8A8_SRGB;
constexpr VkFormat HDR_FORMAT = VK_FORMAT_R16G16B16A16_SFLOAT;

class Pipelines {
public:
    Pipelines(VkDevice device, VkFormat screen_format);
    Pipelines(const Pipelines &) = delete;
    ~Pipelines();

    // Binds a pipeline with the view's uniforms, the images that it samples, and its constant.
    void bind(const fw::Pass &pass, VkPipeline pipeline, const fw::Buffer &view,
              std::initializer_list<fw::Image> sampled = {}, float constant = 0) const;
    void bind_instances(const fw::Pass &pass, const fw::Buffer &instances) const;
    void bind_storage(const fw::Pass &pass, const fw::Image &target) const;

    VkPipeline shadow, gbuffer, lighting, taa, bloom_down, bloom_up, tone_map;

private:
    struct Shader;
    struct Graphics;

    void create_layout();
    VkPipelineShaderStageCreateInfo stage(VkShaderStageFlagBits kind, const Shader &shader);
    VkPipeline create_graphics(const Graphics &desc);
    VkPipeline create_compute(const Shader &shader);
    void push(VkCommandBuffer cmd, VkPipelineBindPoint point, uint32_t binding,
              const VkDescriptorImageInfo *image, const VkDescriptorBufferInfo *buffer) const;

    VkDevice device_;
    PFN_vkCmdPushDescriptorSetKHR push_descriptors_;
    VkSampler linear_, nearest_;
    VkDescriptorSetLayout set_layout_;
    VkPipelineLayout layout_;
    std::vector<VkShaderModule> modules_;
};
