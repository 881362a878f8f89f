#version 460
#include "gpu_driven/field.glsl"
// Turns each ring's bounding sphere into its transform for this frame.

layout(local_size_x = 64) in;
layout(binding = 1) readonly buffer Spheres { vec4 spheres[]; };
layout(binding = 2) writeonly buffer Instances { Instance instances[]; };
layout(push_constant) uniform Push { uvec2 structure; };

void main() {
    uint ring = gl_GlobalInvocationID.x;
    vec4 sphere = spheres[ring];
    float angle = 0.7 * view.time + 0.45 * sphere.x + 0.3 * sphere.z;
    float c = sphere.w * cos(angle), s = sphere.w * sin(angle);
    mat3x4 rows = mat3x4(c, 0, s, sphere.x, 0, sphere.w, 0, sphere.y, -s, 0, c, sphere.z);
    uint material = 1u + (ring * 2654435761u >> 16) % (MATERIALS - 1u);
    instances[ring] = Instance(rows, material | 0xff000000u, 0, structure);
}
