#version 460

layout(location = 0) out vec3 color;

const vec2 CORNERS[3] = {vec2(0.0, -0.6), vec2(-0.6, 0.6), vec2(0.6, 0.6)};

void main() {
    color = mat3(1.0)[gl_VertexIndex];
    gl_Position = vec4(CORNERS[gl_VertexIndex], 0.0, 1.0);
}
