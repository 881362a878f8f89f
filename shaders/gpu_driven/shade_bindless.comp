#version 460
#extension GL_EXT_nonuniform_qualifier : require
#include "gpu_driven/field.glsl"

layout(set = 1, binding = 0) uniform sampler2D table[];
layout(push_constant) uniform Push { uint slots[MATERIALS]; };

vec3 albedo(uint material, vec2 uv) {
    return textureLod(table[nonuniformEXT(slots[material])], uv, 0).rgb;
}

#include "gpu_driven/shade.glsl"
