#include "scene.hpp"

#include <cstring>
#include <glm/ext/matrix_clip_space.hpp>
#include <glm/ext/matrix_transform.hpp>

using glm::mat4, glm::vec2, glm::vec3, glm::vec4;

namespace {

constexpr float TURN = 6.2831853f;

struct Vertex {
    vec3 position, normal;
};

// Adds a cube whose faces have `cells` squares a side, or the sphere that it is blown up to.
void add_cube(std::vector<Vertex> &vertices, int cells, bool is_sphere) {
    const vec2 corners[] = {{0, 0}, {1, 0}, {1, 1}, {0, 0}, {1, 1}, {0, 1}};
    for (int face = 0; face < 6; face++) {
        vec3 normal(0), across(0), up(0);
        normal[face % 3] = face < 3 ? 1 : -1;
        across[(face + 1) % 3] = up[(face + 2) % 3] = 1;
        for (int cell = 0; cell < cells * cells; cell++) {
            for (vec2 corner : corners) {
                const vec2 at = (vec2(cell % cells, cell / cells) + corner) * (2.0f / cells) - 1.0f;
                const vec3 flat = normal + across * at.x + up * at.y, round = glm::normalize(flat);
                vertices.push_back(is_sphere ? Vertex{round, round} : Vertex{flat, normal});
            }
        }
    }
}

float halton(uint64_t index, int base) {
    float result = 0;
    for (float digit = 1.0f / base; index > 0; index /= base, digit /= base) {
        result += digit * (index % base);
    }
    return result;
}

vec3 eye_at(float frame_number) {
    const float angle = 0.33f + 0.002f * frame_number;
    return {11.5f * std::sin(angle), 4.2f, 11.5f * std::cos(angle)};
}

mat4 camera_at(VkExtent2D size, float frame_number) {
    mat4 projection = glm::perspective(0.7f, float(size.width) / size.height, 0.5f, 200.0f);
    projection[1][1] *= -1;
    return projection * glm::lookAt(eye_at(frame_number), vec3(0, 1.2f, 0), vec3(0, 1, 0));
}

}  // namespace

Scene::Scene(const Device &device) : device_(device) {
    create_meshes();
    const int pillars = 9;
    const auto around = [](int index, float radius, float height) {
        const float angle = TURN * index / pillars;
        return vec4(radius * std::sin(angle), height, radius * std::cos(angle), 0);
    };
    const auto height_of = [](int pillar) { return 0.7f + 0.25f * (pillar * 4 % 5); };

    instances.push_back({{0, -1, 0, 0}, {80, 1, 80, 0}, {0.11f, 0.15f, 0.14f, 0}});
    instances.push_back({{0, 0.15f, 0, 0}, {1.8f, 0.15f, 1.8f, 0}, {0.6f, 0.58f, 0.55f, 0}});
    for (int i = 0; i < pillars; i++) {
        const float half = height_of(i);
        instances.push_back({around(i, 4.5f, half), {0.3f, half, 0.3f, 0}, {0.7f, 0.65f, 0.6f, 0}});
    }
    boxes_ = static_cast<uint32_t>(instances.size());
    instances.push_back({{0, 1.5f, 0, 0}, vec4(1.2f), {0.65f, 0.12f, 0.08f, 0}});
    const vec4 lamps[] = {{1, 0.45f, 0.12f, 14}, {0.15f, 0.55f, 1, 14}, {0.3f, 1, 0.4f, 9}};
    for (int i = 0; i < pillars; i++) {
        instances.push_back({around(i, 4.5f, 2 * height_of(i) + 0.2f), vec4(0.2f), lamps[i % 3]});
    }
}

Scene::~Scene() {
    vkDeviceWaitIdle(device_.handle);
    vmaDestroyBuffer(device_.vma, buffer_, memory_);
}

void Scene::create_meshes() {
    std::vector<Vertex> vertices;
    add_cube(vertices, 1, false);
    box_vertices_ = static_cast<uint32_t>(vertices.size());
    add_cube(vertices, 12, true);
    sphere_vertices_ = static_cast<uint32_t>(vertices.size()) - box_vertices_;

    const VkBufferCreateInfo info{
        VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0, vertices.size() * sizeof(Vertex),
        // The audit copies what it watches.
        VK_BUFFER_USAGE_VERTEX_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT};
    const VmaAllocationCreateInfo wanted{
        VMA_ALLOCATION_CREATE_HOST_ACCESS_SEQUENTIAL_WRITE_BIT | VMA_ALLOCATION_CREATE_MAPPED_BIT,
        VMA_MEMORY_USAGE_AUTO, VK_MEMORY_PROPERTY_HOST_COHERENT_BIT};
    VmaAllocationInfo given;
    check(vmaCreateBuffer(device_.vma, &info, &wanted, &buffer_, &memory_, &given),
          "vmaCreateBuffer");
    std::memcpy(given.pMappedData, vertices.data(), info.size);
    meshes = fw::wrap(buffer_, fw::BufferDesc(info.size, info.usage));
}

View Scene::view(VkExtent2D size, uint64_t frame_number) const {
    // Each frame samples another point of its pixels, for the history to average.
    const uint64_t phase = frame_number % 8 + 1;
    const vec2 jitter = (vec2(halton(phase, 2), halton(phase, 3)) * 2.0f - 1.0f) /
                        vec2(size.width, size.height);
    const float now = static_cast<float>(frame_number);
    const mat4 camera = camera_at(size, now);
    const vec3 to_sun = glm::normalize(vec3(-0.8f, 0.42f, 0.25f));

    View view;
    view.to_clip = glm::translate(mat4(1), vec3(jitter, 0)) * camera;
    view.from_clip = glm::inverse(view.to_clip);
    view.to_last_frame = camera_at(size, now - 1) * glm::inverse(camera);
    view.to_shadow = glm::ortho(-7.0f, 7.0f, -7.0f, 7.0f, 0.0f, 50.0f) *
                     glm::lookAt(to_sun * 20.0f, vec3(0), vec3(0, 1, 0));
    view.eye = vec4(eye_at(now), 1);
    view.to_sun = vec4(to_sun, 0);
    return view;
}

void Scene::draw(const fw::Pass &pass, const fw::Buffer &imported_meshes) const {
    const FwBufferSlice slice = pass.buffer(imported_meshes);
    const auto spheres = static_cast<uint32_t>(instances.size()) - boxes_;
    vkCmdBindVertexBuffers(pass.cmd, 0, 1, &slice.buffer, &slice.offset);
    vkCmdDraw(pass.cmd, box_vertices_, boxes_, 0, 0);
    vkCmdDraw(pass.cmd, sphere_vertices_, spheres, box_vertices_, boxes_);
}
