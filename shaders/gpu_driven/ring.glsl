// A ring's vertices in the world, for either way of drawing it.
#include "gpu_driven/field.glsl"

layout(binding = 1) readonly buffer Vertices { Vertex vertices[]; };
layout(binding = 2) readonly buffer Instances { Instance instances[]; };

struct Placed {
    vec3 position;
    vec3 normal;
    // Texture coordinates and material.
    vec3 surface;
};

Placed place(uint ring, uint index) {
    Vertex vertex = vertices[index];
    mat3x4 rows = instances[ring].rows;
    vec3 surface = vec3(vertex.u, vertex.v, instances[ring].material_and_mask & 0xffu);
    return Placed(vec4(vertex.position, 1) * rows, vec4(vertex.normal, 0) * rows, surface);
}
