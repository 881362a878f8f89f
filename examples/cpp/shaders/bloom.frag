#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

layout(binding = 3) uniform sampler2D source;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 blurred;

// A tent filter, of what is brighter than the constant.
void main() {
    vec2 texel = 1.0 / textureSize(source, 0);
    vec3 sum = vec3(0);
    for (int i = 0; i < 9; i++) {
        vec2 offset = vec2(i % 3 - 1, i / 3 - 1), weights = 2 - abs(offset);
        sum += max(texture(source, uv + offset * texel).rgb - constant, 0) * weights.x * weights.y;
    }
    blurred = vec4(sum / 16, 1);
}
