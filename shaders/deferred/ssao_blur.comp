#version 460
// Smooths the occlusion and brings it to full size, without crossing edges.
#include "deferred/view.glsl"

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 1) uniform sampler2D depths;
layout(binding = 2) uniform sampler2D noisy;
layout(binding = 3, r8) writeonly uniform image2D occlusion;

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID);
    if (pixel != within_area(pixel)) return;

    float own = distance_at(texelFetch(depths, pixel, 0).r);
    vec2 sum = vec2(0.0);
    for (int i = 0; i < 9; i++) {
        ivec2 texel = within_area(pixel + 2 * ivec2(i % 3 - 1, i / 3 - 1)) / 2;
        float apart = abs(distance_at(texelFetch(depths, 2 * texel, 0).r) - own) / own;
        sum += vec2(texelFetch(noisy, texel, 0).r, 1.0) / (0.004 + apart);
    }
    imageStore(occlusion, pixel, vec4(sum.x / sum.y));
}
