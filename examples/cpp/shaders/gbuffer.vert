#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 0) out vec3 surface_normal;
layout(location = 1) flat out vec4 color;

void main() {
    gl_Position = view.to_clip * place(position, gl_InstanceIndex);
    surface_normal = normal;
    color = instances[gl_InstanceIndex].color;
}
