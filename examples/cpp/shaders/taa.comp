#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 2, rgba16f) writeonly uniform image2D current;
layout(binding = 3) uniform sampler2D scene;
layout(binding = 4) uniform sampler2D depths;
layout(binding = 5) uniform sampler2D previous;

// The constant is the history's weight, which is 0 while that is undefined.
void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy), size = imageSize(current);
    if (any(greaterThanEqual(pixel, size))) {
        return;
    }
    vec3 color = texelFetch(scene, pixel, 0).rgb;
    if (constant > 0) {
        vec3 least = color, most = color;
        for (int i = 0; i < 9; i++) {
            ivec2 neighbour = clamp(pixel + ivec2(i % 3 - 1, i / 3 - 1), ivec2(0), size - 1);
            vec3 near = texelFetch(scene, neighbour, 0).rgb;
            least = min(least, near);
            most = max(most, near);
        }
        vec2 here = (pixel + 0.5) / size * 2 - 1;
        vec4 before = view.to_last_frame * vec4(here, texelFetch(depths, pixel, 0).r, 1);
        vec3 history = textureLod(previous, before.xy / before.w * 0.5 + 0.5, 0).rgb;
        color = mix(color, clamp(history, least, most), constant);
    }
    imageStore(current, pixel, vec4(color, 1));
}
