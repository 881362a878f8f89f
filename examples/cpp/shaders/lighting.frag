#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

layout(binding = 3) uniform sampler2D albedos;
layout(binding = 4) uniform sampler2D normals;
layout(binding = 5) uniform sampler2D depths;
layout(binding = 6) uniform sampler2D shadows;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 lit;

const vec3 SUNLIGHT = vec3(1.9, 1.25, 0.8);

vec3 sky(vec3 direction) {
    return mix(vec3(0.42, 0.24, 0.2), vec3(0.03, 0.07, 0.2), sqrt(clamp(direction.y * 3, 0, 1)));
}

float sunlit_share(vec3 position) {
    vec3 at = (view.to_shadow * vec4(position, 1)).xyz;
    if (any(greaterThan(abs(at), vec3(1)))) {
        return 1;
    }
    vec2 texel = 1.0 / textureSize(shadows, 0);
    float share = 0;
    for (int i = 0; i < 9; i++) {
        vec2 offset = vec2(i % 3 - 1, i / 3 - 1) * texel;
        share += step(at.z - 0.001, textureLod(shadows, at.xy * 0.5 + 0.5 + offset, 0).r) / 9;
    }
    return share;
}

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    float depth = texelFetch(depths, pixel, 0).r;
    vec4 unprojected = view.from_clip * vec4(uv * 2 - 1, depth, 1);
    vec3 position = unprojected.xyz / unprojected.w;
    vec3 ray = normalize(position - view.eye.xyz);
    if (depth == 1) {
        lit = vec4(sky(ray), 1);
        return;
    }
    vec3 albedo = texelFetch(albedos, pixel, 0).rgb;
    vec4 surface = texelFetch(normals, pixel, 0);
    vec3 normal = surface.xyz;

    float sun = max(dot(normal, view.to_sun.xyz), 0) * sunlit_share(position + 0.04 * normal);
    float gloss = pow(max(dot(normal, normalize(view.to_sun.xyz - ray)), 0), 60);
    vec3 ambient = mix(vec3(0.07, 0.05, 0.04), vec3(0.1, 0.13, 0.24), normal.y * 0.5 + 0.5);
    vec3 color = albedo * (ambient + surface.w) + (albedo + gloss) * SUNLIGHT * sun;
    float haze = smoothstep(12, 65, distance(position, view.eye.xyz));
    lit = vec4(mix(color, sky(ray), haze), 1);
}
