// A field of spinning rings: what its shaders share.
const uint MESHLETS = 8;
// A meshlet is a square patch with this many vertices along a side.
const uint PATCH_SIDE = 8;
const uint MATERIALS = 6;
const vec3 TO_SUN = normalize(vec3(-0.6, 0.62, 0.35));

layout(binding = 0) uniform View {
    mat4 world_to_clip;
    mat4 clip_to_world;
    vec4 planes[6];
    vec3 eye;
    float time;
} view;

struct Vertex {
    vec3 position;
    float u;
    vec3 normal;
    float v;
};

// VkAccelerationStructureInstanceKHR, which the raster passes read too.
struct Instance {
    mat3x4 rows;
    uint material_and_mask;
    uint flags;
    uvec2 structure;
};

// VkDrawIndexedIndirectCommand, then VkDrawMeshTasksIndirectCommandEXT.
struct Draw {
    uint index_count, instance_count, first_index, vertex_offset, ring;
    uint tasks_x, tasks_y, tasks_z;
};

// What a task shader hands to its mesh shaders.
struct Meshlets {
    uint ring;
    uint visible[MESHLETS];
};

bool in_view(vec3 center, float radius) {
    bool inside = true;
    for (int side = 0; side < 6; side++) inside = inside && dot(view.planes[side], vec4(center, 1)) >= -radius;
    return inside;
}

vec3 world_position(ivec2 pixel, ivec2 size, float depth) {
    vec4 world = view.clip_to_world * vec4((vec2(pixel) + 0.5) / vec2(size) * 2.0 - 1.0, depth, 1);
    return world.xyz / world.w;
}
