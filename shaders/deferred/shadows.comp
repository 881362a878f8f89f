#version 460
// How much of the sun each pixel sees.
#include "deferred/view.glsl"

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 1) uniform sampler2D depths;
layout(binding = 2) uniform sampler2D normals;
layout(binding = 3) uniform sampler2D shadow_depths;
layout(binding = 4) uniform sampler2DShadow shadow_map;
layout(binding = 5, r8) writeonly uniform image2D shadows;

// The shadow's edge widens with the distance to what casts it.
float sun_visibility(vec3 position, vec3 normal, float noise) {
    const float SEARCH = 0.005, SPREAD = 0.0006; // Of the map, and of the map for each metre.
    vec3 point = uv_and_depth(view.shadow_from_world, vec4(position + 0.03 * normal, 1.0));
    if (point != clamp(point, 0.0, 1.0)) return 1.0;
    // Samples are compared with the surface's own plane, so that it does not shade itself.
    vec3 facing = mat3(view.shadow_from_world) * normal;
    float depth_scale = 1.0 / (view.shadow_depth * length(transpose(view.shadow_from_world)[0].xyz));
    vec2 slope = -2.0 * depth_scale * depth_scale * facing.xy / min(facing.z, -0.08 / view.shadow_depth);

    vec2 blockers = vec2(0.0);
    for (int i = 0; i < 6; i++) {
        vec2 offset = disc_point(i, 6, noise) * SEARCH * float(i) / 5.0;
        float gap = point.z + dot(slope, offset) - textureLod(shadow_depths, point.xy + offset, 0.0).r;
        blockers += gap > 0.0 ? vec2(gap, 1.0) : vec2(0.0);
    }
    if (blockers.y == 0.0) return 1.0;

    float radius = clamp(SPREAD * view.shadow_depth * blockers.x / blockers.y, 0.0006, SEARCH), visible = 0.0;
    for (int i = 0; i < 8; i++) {
        vec2 offset = disc_point(i, 8, noise) * radius;
        visible += textureLod(shadow_map, vec3(point.xy + offset, point.z + dot(slope, offset)), 0.0);
    }
    return visible / 8.0;
}

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID);
    if (pixel != within_area(pixel)) return;

    float depth = texelFetch(depths, pixel, 0).r, visible = 1.0;
    if (depth > 0.0) {
        visible = sun_visibility(position_at(pixel, depth), texelFetch(normals, pixel, 0).xyz, noise_at(pixel));
    }
    imageStore(shadows, pixel, vec4(visible));
}
