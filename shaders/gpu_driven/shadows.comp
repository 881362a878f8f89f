#version 460
#include "gpu_driven/field.glsl"
// Shadows without ray tracing: marches through the depth buffer towards the sun.

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 1) uniform sampler2D depth;
layout(binding = 2) uniform sampler2D normals;
layout(binding = 3, r32f) writeonly uniform image2D sunlight;

const int STEPS = 40;
const float STRIDE = 0.06;
// How deep a surface is taken to be.
const float THICKNESS = 0.45;

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy), size = imageSize(sunlight);
    if (any(greaterThanEqual(pixel, size))) return;
    vec3 at = world_position(pixel, size, texelFetch(depth, pixel, 0).r) + 0.06 * texelFetch(normals, pixel, 0).xyz;
    float lit = 1.0;
    for (int count = 0; count < STEPS; count++) {
        at += STRIDE * TO_SUN;
        vec4 clip = view.world_to_clip * vec4(at, 1);
        if (any(greaterThanEqual(abs(clip.xy), clip.ww))) break;
        ivec2 there = min(ivec2((clip.xy / clip.w * 0.5 + 0.5) * vec2(size)), size - 1);
        vec3 seen = world_position(there, size, texelFetch(depth, there, 0).r);
        float behind = distance(at, view.eye) - distance(seen, view.eye);
        lit *= 1.0 - 0.4 * smoothstep(0.02, 0.2, behind) * (1.0 - smoothstep(0.2, THICKNESS, behind));
    }
    imageStore(sunlight, pixel, vec4(lit));
}
