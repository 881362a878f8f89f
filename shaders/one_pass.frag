#version 460

layout(location = 0) in vec3 color;
layout(location = 0) out vec4 screen;

void main() {
    screen = vec4(color, 1.0);
}
