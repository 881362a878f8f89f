#version 460
// Albedo, normals, depth and occlusion, side by side.
#include "deferred/view.glsl"

layout(binding = 1) uniform sampler2D depths;
layout(binding = 2) uniform sampler2D albedos;
layout(binding = 3) uniform sampler2D normals;
layout(binding = 4) uniform sampler2D occlusion;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 strip;

void main() {
    ivec2 pixel = within_area(ivec2(vec2(fract(uv.x * 4.0), uv.y) * vec2(view.area)));
    float depth = texelFetch(depths, pixel, 0).r;
    vec3 tiles[4] = {
        texelFetch(albedos, pixel, 0).rgb,
        pow(clamp(0.5 + 0.5 * texelFetch(normals, pixel, 0).xyz, 0.0, 1.0), vec3(2.2)),
        vec3(exp(-0.1 * distance_at(depth))),
        pow(texelFetch(occlusion, pixel, 0).rrr, vec3(2.2)),
    };
    strip = vec4(depth > 0.0 ? tiles[min(int(uv.x * 4.0), 3)] : vec3(0.0), 1.0);
}
