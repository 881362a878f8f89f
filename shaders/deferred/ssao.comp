#version 460
// Ambient occlusion for one pixel in four.
#include "deferred/view.glsl"

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 1) uniform sampler2D depths;
layout(binding = 2) uniform sampler2D normals;
layout(binding = 3, r8) writeonly uniform image2D occlusion;

const int SAMPLES = 10;
const float RADIUS = 0.8; // Metres.

void main() {
    ivec2 texel = ivec2(gl_GlobalInvocationID), pixel = 2 * texel;
    if (pixel != within_area(pixel)) return;

    float depth = texelFetch(depths, pixel, 0).r, hidden = 0.0;
    if (depth > 0.0) {
        vec3 position = position_at(pixel, depth), normal = texelFetch(normals, pixel, 0).xyz;
        float reach = RADIUS * view.focal_length * float(view.area.y) / distance_at(depth), noise = noise_at(texel);
        for (int i = 0; i < SAMPLES; i++) {
            vec2 offset = disc_point(i, SAMPLES, noise);
            ivec2 other = within_area(pixel + ivec2(round(offset * length(offset) * reach)));
            vec3 to_other = position_at(other, max(texelFetch(depths, other, 0).r, 1e-6)) - position;
            float apart = length(to_other) + 1e-3;
            hidden += max(dot(normal, to_other) / apart - 0.1, 0.0) * (1.0 - smoothstep(RADIUS, 2.0 * RADIUS, apart));
        }
    }
    imageStore(occlusion, texel, vec4(exp(-3.5 * hidden / float(SAMPLES))));
}
