#version 460
// Doubles an image with a tent filter. The pipeline adds it to what is there.

layout(binding = 0) uniform sampler2D smaller;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 larger;

void main() {
    vec2 texel = 1.0 / vec2(textureSize(smaller, 0));
    larger = vec4(0.0);
    for (int i = 0; i < 4; i++) larger += 0.25 * texture(smaller, uv + (vec2(i % 2, i / 2) - 0.5) * 1.4 * texel);
}
