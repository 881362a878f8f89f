#version 450

layout(location = 0) in vec3 normal;
layout(location = 1) flat in vec4 color;
layout(location = 0) out vec4 albedo;
layout(location = 1) out vec4 normal_and_glow;

void main() {
    albedo = vec4(color.rgb, 1);
    normal_and_glow = vec4(normalize(normal), color.a);
}
