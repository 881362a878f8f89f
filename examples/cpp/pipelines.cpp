#include "pipelines.hpp"

#include <iterator>

#include "bloom.frag.h"
#include "fullscreen.vert.h"
#include "gbuffer.frag.h"
#include "gbuffer.vert.h"
#include "lighting.frag.h"
#include "shadow.vert.h"
#include "taa.comp.h"
#include "tone_map.frag.h"

namespace {

enum Binding : uint32_t { VIEW, INSTANCES, STORAGE, FIRST_SAMPLED, BINDINGS = FIRST_SAMPLED + 4 };

VkDescriptorType type_of(uint32_t binding) {
    switch (binding) {
        case VIEW: return VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER;
        case INSTANCES: return VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
        case STORAGE: return VK_DESCRIPTOR_TYPE_STORAGE_IMAGE;
        default: return VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
    }
}

VkSampler create_sampler(VkDevice device, VkFilter filter) {
    VkSamplerCreateInfo info{VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO, nullptr, 0, filter, filter};
    info.addressModeU = info.addressModeV = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE;
    VkSampler sampler;
    check(vkCreateSampler(device, &info, nullptr, &sampler), "vkCreateSampler");
    return sampler;
}

}  // namespace

struct Pipelines::Shader {
    Shader() = default;
    template <size_t N>
    Shader(const uint32_t (&words)[N]) : code(words), bytes(sizeof words) {}

    const uint32_t *code = nullptr;
    size_t bytes = 0;
};

struct Pipelines::Graphics {
    Shader vertex, fragment;
    std::vector<VkFormat> colors;
    // A pipeline with any draws meshes, with depth. The first is the position, then the normal.
    uint32_t attributes = 0;
    bool is_additive = false;
};

Pipelines::Pipelines(VkDevice device, VkFormat screen_format)
    : device_(device),
      push_descriptors_(reinterpret_cast<PFN_vkCmdPushDescriptorSetKHR>(
          vkGetDeviceProcAddr(device, "vkCmdPushDescriptorSetKHR"))),
      linear_(create_sampler(device, VK_FILTER_LINEAR)),
      nearest_(create_sampler(device, VK_FILTER_NEAREST)) {
    create_layout();
    shadow = create_graphics({shadow_vert, {}, {}, 1});
    gbuffer = create_graphics({gbuffer_vert, gbuffer_frag, {ALBEDO_FORMAT, HDR_FORMAT}, 2});
    lighting = create_graphics({fullscreen_vert, lighting_frag, {HDR_FORMAT}});
    taa = create_compute(taa_comp);
    bloom_down = create_graphics({fullscreen_vert, bloom_frag, {HDR_FORMAT}});
    bloom_up = create_graphics({fullscreen_vert, bloom_frag, {HDR_FORMAT}, 0, true});
    tone_map = create_graphics({fullscreen_vert, tone_map_frag, {screen_format}});
    for (VkShaderModule module : modules_) vkDestroyShaderModule(device_, module, nullptr);
}

Pipelines::~Pipelines() {
    vkDeviceWaitIdle(device_);
    for (VkPipeline pipeline : {shadow, gbuffer, lighting, taa, bloom_down, bloom_up, tone_map}) {
        vkDestroyPipeline(device_, pipeline, nullptr);
    }
    vkDestroyPipelineLayout(device_, layout_, nullptr);
    vkDestroyDescriptorSetLayout(device_, set_layout_, nullptr);
    vkDestroySampler(device_, linear_, nullptr);
    vkDestroySampler(device_, nearest_, nullptr);
}

void Pipelines::bind(const fw::Pass &pass, VkPipeline pipeline, const fw::Buffer &view,
                     std::initializer_list<fw::Image> sampled, float constant) const {
    const auto point =
        pipeline == taa ? VK_PIPELINE_BIND_POINT_COMPUTE : VK_PIPELINE_BIND_POINT_GRAPHICS;
    vkCmdBindPipeline(pass.cmd, point, pipeline);
    if (point == VK_PIPELINE_BIND_POINT_GRAPHICS) pass.set_viewport_and_scissor();
    vkCmdPushConstants(pass.cmd, layout_, VK_SHADER_STAGE_ALL, 0, sizeof constant, &constant);
    const VkDescriptorBufferInfo uniforms = pass.descriptor(view);
    push(pass.cmd, point, VIEW, nullptr, &uniforms);
    uint32_t binding = FIRST_SAMPLED;
    for (const fw::Image &image : sampled) {
        const bool is_depth = pass.image(image).format == DEPTH_FORMAT;
        const VkDescriptorImageInfo info = pass.descriptor(image, is_depth ? nearest_ : linear_);
        push(pass.cmd, point, binding++, &info, nullptr);
    }
}

void Pipelines::bind_instances(const fw::Pass &pass, const fw::Buffer &instances) const {
    const VkDescriptorBufferInfo info = pass.descriptor(instances);
    push(pass.cmd, VK_PIPELINE_BIND_POINT_GRAPHICS, INSTANCES, nullptr, &info);
}

void Pipelines::bind_storage(const fw::Pass &pass, const fw::Image &target) const {
    const VkDescriptorImageInfo info = pass.descriptor(target);
    push(pass.cmd, VK_PIPELINE_BIND_POINT_COMPUTE, STORAGE, &info, nullptr);
}

void Pipelines::push(VkCommandBuffer cmd, VkPipelineBindPoint point, uint32_t binding,
                     const VkDescriptorImageInfo *image,
                     const VkDescriptorBufferInfo *buffer) const {
    VkWriteDescriptorSet write{VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET};
    write.dstBinding = binding;
    write.descriptorCount = 1;
    write.descriptorType = type_of(binding);
    write.pImageInfo = image;
    write.pBufferInfo = buffer;
    push_descriptors_(cmd, point, layout_, 0, 1, &write);
}

void Pipelines::create_layout() {
    VkDescriptorSetLayoutBinding bindings[BINDINGS];
    for (uint32_t i = 0; i < BINDINGS; i++) bindings[i] = {i, type_of(i), 1, VK_SHADER_STAGE_ALL};
    const VkDescriptorSetLayoutCreateInfo set{
        VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, nullptr,
        VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR, BINDINGS, bindings};
    check(vkCreateDescriptorSetLayout(device_, &set, nullptr, &set_layout_), "creating a layout");
    const VkPushConstantRange constant{VK_SHADER_STAGE_ALL, 0, sizeof(float)};
    const VkPipelineLayoutCreateInfo info{
        VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, 1, &set_layout_, 1, &constant};
    check(vkCreatePipelineLayout(device_, &info, nullptr, &layout_), "vkCreatePipelineLayout");
}

VkPipelineShaderStageCreateInfo Pipelines::stage(VkShaderStageFlagBits kind, const Shader &shader) {
    const VkShaderModuleCreateInfo info{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0,
                                        shader.bytes, shader.code};
    VkShaderModule &module = modules_.emplace_back();
    check(vkCreateShaderModule(device_, &info, nullptr, &module), "vkCreateShaderModule");
    return {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr, 0, kind, module, "main"};
}

VkPipeline Pipelines::create_compute(const Shader &shader) {
    const VkComputePipelineCreateInfo info{VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, nullptr,
                                           0, stage(VK_SHADER_STAGE_COMPUTE_BIT, shader), layout_};
    VkPipeline pipeline;
    check(vkCreateComputePipelines(device_, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline),
          "vkCreateComputePipelines");
    return pipeline;
}

VkPipeline Pipelines::create_graphics(const Graphics &desc) {
    const bool draws_meshes = desc.attributes != 0;
    const auto color_count = static_cast<uint32_t>(desc.colors.size());
    std::vector stages{stage(VK_SHADER_STAGE_VERTEX_BIT, desc.vertex)};
    if (desc.fragment.code) stages.push_back(stage(VK_SHADER_STAGE_FRAGMENT_BIT, desc.fragment));

    const VkVertexInputBindingDescription vertex{0, 6 * sizeof(float)};
    const VkVertexInputAttributeDescription attributes[] = {
        {0, 0, VK_FORMAT_R32G32B32_SFLOAT, 0},
        {1, 0, VK_FORMAT_R32G32B32_SFLOAT, 3 * sizeof(float)}};
    const VkPipelineVertexInputStateCreateInfo input{
        VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO, nullptr, 0,
        draws_meshes ? 1u : 0u, &vertex, desc.attributes, attributes};
    const VkPipelineInputAssemblyStateCreateInfo assembly{
        VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO, nullptr, 0,
        VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST};
    const VkPipelineViewportStateCreateInfo viewport{
        VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO, nullptr, 0, 1, nullptr, 1, nullptr};
    VkPipelineRasterizationStateCreateInfo raster{
        VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO};
    raster.lineWidth = 1;
    const VkPipelineMultisampleStateCreateInfo samples{
        VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO, nullptr, 0,
        VK_SAMPLE_COUNT_1_BIT};
    const VkPipelineDepthStencilStateCreateInfo depth{
        VK_STRUCTURE_TYPE_PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO, nullptr, 0,
        draws_meshes, draws_meshes, VK_COMPARE_OP_LESS};
    const std::vector<VkPipelineColorBlendAttachmentState> blends(
        color_count, {desc.is_additive, VK_BLEND_FACTOR_ONE, VK_BLEND_FACTOR_ONE, VK_BLEND_OP_ADD,
                      VK_BLEND_FACTOR_ONE, VK_BLEND_FACTOR_ZERO, VK_BLEND_OP_ADD, 0xf});
    const VkPipelineColorBlendStateCreateInfo blend{
        VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO, nullptr, 0,
        VK_FALSE, VK_LOGIC_OP_CLEAR, color_count, blends.data()};
    const VkDynamicState states[] = {VK_DYNAMIC_STATE_VIEWPORT, VK_DYNAMIC_STATE_SCISSOR};
    const VkPipelineDynamicStateCreateInfo dynamic{
        VK_STRUCTURE_TYPE_PIPELINE_DYNAMIC_STATE_CREATE_INFO, nullptr, 0,
        std::size(states), states};
    const VkPipelineRenderingCreateInfo rendering{
        VK_STRUCTURE_TYPE_PIPELINE_RENDERING_CREATE_INFO, nullptr, 0,
        color_count, desc.colors.data(), draws_meshes ? DEPTH_FORMAT : VK_FORMAT_UNDEFINED};

    const VkGraphicsPipelineCreateInfo info{
        VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO, &rendering, 0,
        static_cast<uint32_t>(stages.size()), stages.data(), &input, &assembly, nullptr, &viewport,
        &raster, &samples, &depth, &blend, &dynamic, layout_};
    VkPipeline pipeline;
    check(vkCreateGraphicsPipelines(device_, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline),
          "vkCreateGraphicsPipelines");
    return pipeline;
}
