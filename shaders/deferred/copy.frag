#version 460

layout(binding = 0) uniform sampler2D source;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 target;

void main() {
    target = texture(source, uv);
}
