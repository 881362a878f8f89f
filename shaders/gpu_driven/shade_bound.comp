#version 460
#include "gpu_driven/field.glsl"
// For devices without descriptor indexing: each material has a binding of its own.

layout(binding = 6) uniform sampler2D material_0;
layout(binding = 7) uniform sampler2D material_1;
layout(binding = 8) uniform sampler2D material_2;
layout(binding = 9) uniform sampler2D material_3;
layout(binding = 10) uniform sampler2D material_4;
layout(binding = 11) uniform sampler2D material_5;

vec3 albedo(uint material, vec2 uv) {
    switch (material) {
        case 0: return textureLod(material_0, uv, 0).rgb;
        case 1: return textureLod(material_1, uv, 0).rgb;
        case 2: return textureLod(material_2, uv, 0).rgb;
        case 3: return textureLod(material_3, uv, 0).rgb;
        case 4: return textureLod(material_4, uv, 0).rgb;
        default: return textureLod(material_5, uv, 0).rgb;
    }
}

#include "gpu_driven/shade.glsl"
