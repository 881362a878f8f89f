#version 460
// Halves an image with a soft filter.

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) uniform sampler2D larger;
layout(binding = 1, rgba16f) writeonly uniform image2D smaller;

#include "embed/tent.glsl"

void main() {
    ivec2 texel = ivec2(gl_GlobalInvocationID.xy), size = imageSize(smaller);
    if (any(greaterThanEqual(texel, size))) return;
    imageStore(smaller, texel, vec4(tent(larger, (vec2(texel) + 0.5) / vec2(size)), 1));
}
