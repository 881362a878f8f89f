#version 460

layout(location = 0) in vec2 corner;
layout(push_constant) uniform Constants { vec4 place; };

void main() {
    gl_Position = vec4(corner * place.zw + place.xy, 0.0, 1.0);
}
