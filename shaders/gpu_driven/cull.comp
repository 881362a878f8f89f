#version 460
#include "gpu_driven/field.glsl"
// Appends a draw for each ring in view.

layout(local_size_x = 64) in;
layout(binding = 1) readonly buffer Spheres { vec4 spheres[]; };
layout(binding = 2) writeonly buffer Draws { Draw draws[]; };
layout(binding = 3) buffer Count { uint count; };

const uint INDICES = MESHLETS * (PATCH_SIDE - 1) * (PATCH_SIDE - 1) * 6;

void main() {
    uint ring = gl_GlobalInvocationID.x;
    if (in_view(spheres[ring].xyz, spheres[ring].w)) {
        draws[atomicAdd(count, 1)] = Draw(INDICES, 1, 0, 0, ring, 1, 1, 1);
    }
}
