#version 460
#include "deferred/noise.glsl"

layout(binding = 0) uniform sampler2D picture;
layout(binding = 1) uniform sampler2D bloom;
layout(push_constant) uniform Constants { float bloom_mips; }; // How many are summed in it.
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 screen;

const float EXPOSURE = 0.78, BLOOM = 0.13;

void main() {
    vec3 color = mix(texelFetch(picture, ivec2(gl_FragCoord.xy), 0).rgb, texture(bloom, uv).rgb / bloom_mips, BLOOM);
    color *= EXPOSURE * (1.0 - 0.7 * dot(uv - 0.5, uv - 0.5));
    // Narkowicz's fit of the ACES curve.
    color = clamp(color * (2.51 * color + 0.03) / (color * (2.43 * color + 0.59) + 0.14), 0.0, 1.0);
    // Half a step of noise keeps the sky from banding.
    screen = vec4(color + (hash(gl_FragCoord.xy) - 0.5) * sqrt(color) / 128.0, 1.0);
}
