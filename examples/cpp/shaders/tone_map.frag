#version 450

layout(binding = 3) uniform sampler2D scene;
layout(binding = 4) uniform sampler2D bloom;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 screen;

void main() {
    vec3 light = texture(scene, uv).rgb + 0.12 * texture(bloom, uv).rgb;
    screen = vec4(1 - exp(-1.3 * light), 1);
}
