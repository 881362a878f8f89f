#version 460
#include "gpu_driven/field.glsl"
// One triangle that reaches into the haze all round.

layout(location = 0) out vec3 normal;
layout(location = 1) out vec3 surface;

const vec2 CORNERS[3] = {{-200, -120}, {0, 240}, {200, -120}};

void main() {
    vec2 corner = CORNERS[gl_VertexIndex];
    gl_Position = view.world_to_clip * vec4(corner.x, 0, corner.y, 1);
    normal = vec3(0, 1, 0);
    surface = vec3(corner / 4.0, 0);
}
