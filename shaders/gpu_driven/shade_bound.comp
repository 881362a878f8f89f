#version 460
#include "gpu_driven/field.glsl"
// For devices without descriptor indexing, where an array of bindings takes only constant indices.

layout(binding = 6) uniform sampler2D materials[MATERIALS];

vec3 albedo(uint material, vec2 uv) {
    switch (material) {
        case 0: return textureLod(materials[0], uv, 0).rgb;
        case 1: return textureLod(materials[1], uv, 0).rgb;
        case 2: return textureLod(materials[2], uv, 0).rgb;
        case 3: return textureLod(materials[3], uv, 0).rgb;
        case 4: return textureLod(materials[4], uv, 0).rgb;
        default: return textureLod(materials[5], uv, 0).rgb;
    }
}

#include "gpu_driven/shade.glsl"
