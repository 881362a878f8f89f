#version 460
// Halves an image, blurring it a little.

layout(binding = 0) uniform sampler2D larger;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 smaller;

void main() {
    vec2 texel = 1.0 / vec2(textureSize(larger, 0));
    vec2 across = vec2(texel.x, -texel.y);
    smaller = 0.25 * (texture(larger, uv - texel) + texture(larger, uv + texel) + texture(larger, uv - across) + texture(larger, uv + across));
}
