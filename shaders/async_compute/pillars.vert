#version 460
#include "async_compute/court.glsl"
// Each instance is a cylinder with a lid. The last is wide and flat: the floor.

layout(location = 0) out vec3 position;
layout(location = 1) out vec3 normal;

const int SIDES = 24;
// Three triangles a side. x: which edge of the side; y: top or bottom; z: distance from the axis.
const vec3 CORNERS[9] = {
    {0, 0, 1}, {1, 0, 1}, {1, 1, 1}, {0, 0, 1}, {1, 1, 1}, {0, 1, 1}, {0, 1, 1}, {1, 1, 1}, {0, 1, 0}
};

void main() {
    bool is_floor = gl_InstanceIndex == PILLARS;
    vec3 shape = is_floor ? vec3(0) : pillar(gl_InstanceIndex);
    vec3 corner = CORNERS[gl_VertexIndex % 9];
    float angle = TAU * float((gl_VertexIndex / 9 + int(corner.x)) % SIDES) / float(SIDES);
    vec2 outward = vec2(cos(angle), sin(angle));
    vec2 ground = shape.xy + outward * corner.z * (is_floor ? 40.0 : PILLAR_RADIUS);
    position = vec3(ground.x, mix(-0.1, shape.z, corner.y), ground.y);
    normal = gl_VertexIndex % 9 < 6 ? vec3(outward.x, 0, outward.y) : vec3(0, 1, 0);
    gl_Position = court.world_to_clip * vec4(position, 1);
}
