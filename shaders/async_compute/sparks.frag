#version 460

layout(location = 0) centroid in vec3 glow;
layout(location = 0) out vec4 color;

void main() {
    color = vec4(glow, 0);
}
