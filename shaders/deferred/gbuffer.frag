#version 460
// Works out each surface's pattern.
#include "deferred/view.glsl"
#include "deferred/noise.glsl"

const uint STONE = 1, PAVING = 2, WATER = 3, PAPER = 4; // `Pattern` in scene.rs.

layout(location = 0) in vec3 world;
layout(location = 1) in vec3 previous_world;
layout(location = 2) in vec3 world_normal;
layout(location = 3) in vec3 local;
layout(location = 4) flat in vec4 color_and_roughness;
layout(location = 5) flat in vec3 metalness_glow_and_pattern;

layout(location = 0) out vec4 albedo_and_metalness;
layout(location = 1) out vec4 normal_and_roughness;
layout(location = 2) out float glow;
layout(location = 3) out vec2 motion;

// Rings of slabs around the object's axis: a slab's shade, and how near the point is to a joint.
vec2 paving() {
    float ring = length(local.xz) / 0.6, slabs = 6.0 * ceil(ring * 0.6);
    float along = (atan(local.z, local.x) / (2.0 * PI) + 0.5) * slabs + 0.5 * floor(ring);
    float to_joint = min(0.6 * abs(fract(ring + 0.25) - 0.5) + 0.012, abs(fract(along) - 0.5) * ring * 3.8 / slabs);
    return vec2(hash(vec2(floor(ring - 0.25), floor(along + 0.5))), 1.0 - smoothstep(0.008, 0.028, to_joint));
}

vec3 ripples() {
    vec2 point = world.xz * vec2(0.7, 2.2), drift = vec2(0.1, 0.35) * view.seconds;
    vec2 slope = vec2(value_noise(point + drift + 31.0), value_noise(point - drift)) - 0.5;
    slope += 0.7 * (vec2(value_noise(point * 4.3 - drift), value_noise(point * 3.1 + 2.0 * drift)) - 0.5);
    slope *= 0.034 / (1.0 + 0.03 * distance(world, view.eye));
    return normalize(vec3(slope.x, 1.0, slope.y));
}

void main() {
    vec3 albedo = color_and_roughness.rgb, normal = normalize(world_normal);
    uint pattern = uint(metalness_glow_and_pattern.z);
    glow = metalness_glow_and_pattern.y;

    if (pattern == STONE || pattern == PAVING) {
        float grain = fractal_noise(abs(normal.y) > 0.7 ? world.xz * 3.0 : vec2(world.x + world.z, 0.6 * world.y) * 3.0);
        albedo *= 0.62 + 0.7 * grain;
        albedo *= mix(vec3(0.25, 0.3, 0.22), vec3(1.0), smoothstep(0.0, 0.2, world.y - 0.15 * grain + 0.03)); // Damp.
        if (pattern == PAVING) {
            vec2 slab = paving();
            albedo *= (0.75 + 0.35 * slab.x) * (1.0 - 0.65 * slab.y);
        }
    } else if (pattern == WATER) {
        normal = ripples();
    } else if (pattern == PAPER) {
        glow *= 0.15 + exp(-5.0 * (local.y - 0.3) * (local.y - 0.3)); // Brightest beside the flame.
    }

    albedo_and_metalness = vec4(albedo, metalness_glow_and_pattern.x);
    normal_and_roughness = vec4(normal, color_and_roughness.a);
    motion = uv_and_depth(view.previous_clip_from_world, vec4(previous_world, 1.0)).xy
        - uv_and_depth(view.steady_clip_from_world, vec4(world, 1.0)).xy;
}
