#version 460
// Mixes a smaller, blurrier image into a larger one.

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) uniform sampler2D smaller;
layout(binding = 1, rgba16f) uniform image2D larger;
layout(push_constant) uniform Push { float share; };

#include "embed/tent.glsl"

void main() {
    ivec2 texel = ivec2(gl_GlobalInvocationID.xy), size = imageSize(larger);
    if (any(greaterThanEqual(texel, size))) return;
    vec3 blurred = tent(smaller, (vec2(texel) + 0.5) / vec2(size));
    imageStore(larger, texel, vec4(mix(imageLoad(larger, texel).rgb, blurred, share), 1));
}
