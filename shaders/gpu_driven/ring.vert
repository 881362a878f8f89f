#version 460
#include "gpu_driven/ring.glsl"

layout(location = 0) out vec3 normal;
layout(location = 1) out vec3 surface;

void main() {
    Placed vertex = place(gl_InstanceIndex, gl_VertexIndex);
    gl_Position = view.world_to_clip * vec4(vertex.position, 1);
    normal = vertex.normal;
    surface = vertex.surface;
}
