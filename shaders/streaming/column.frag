#version 460
#extension GL_EXT_nonuniform_qualifier : require

const vec3 HAZE = vec3(0.55, 0.66, 0.8);

layout(set = 1, binding = 0) uniform sampler2D table[];

layout(location = 0) in vec2 uv;
layout(location = 1) in float brightness;
layout(location = 2) in float haze;
layout(location = 3) flat in uint slot;
layout(location = 0) out vec4 color;

void main() {
    vec3 albedo = texture(table[nonuniformEXT(slot)], uv).rgb;
    color = vec4(mix(albedo * brightness * brightness, HAZE, haze), 1);
}
