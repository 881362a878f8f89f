#version 460
#include "deferred/view.glsl"
#include "deferred/scene.glsl"

void main() {
    Vertex vertex = vertices[gl_VertexIndex];
    gl_Position = view.shadow_from_world * (objects[vertex.object].world_from_local * vec4(vertex.position, 1.0));
}
