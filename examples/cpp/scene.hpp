// What is drawn: a mesh buffer of the engine's own, instances, and a camera that circles them.

#pragma once

#include <glm/mat4x4.hpp>
#include <vector>

#include "device.hpp"

// These two are laid out as in shaders/common.glsl.
struct View {
    glm::mat4 to_clip, from_clip, to_last_frame, to_shadow;
    glm::vec4 eye, to_sun;
};

struct Instance {
    glm::vec4 centre, half_size;
    // Its fourth channel is how brightly it glows.
    glm::vec4 color;
};

class Scene {
public:
    explicit Scene(const Device &device);
    Scene(const Scene &) = delete;
    ~Scene();

    View view(VkExtent2D size, uint64_t frame_number) const;
    void draw(const fw::Pass &pass, const fw::Buffer &imported_meshes) const;

    FwExternal meshes;
    // Boxes, and then spheres.
    std::vector<Instance> instances;

private:
    void create_meshes();

    const Device &device_;
    VkBuffer buffer_;
    VmaAllocation memory_;
    uint32_t box_vertices_, sphere_vertices_, boxes_;
};
