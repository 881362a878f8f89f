#version 460
#include "deferred/view.glsl"
#include "deferred/scene.glsl"
#include "deferred/project.glsl"

void main() {
    project(vertices[gl_VertexIndex]);
}
