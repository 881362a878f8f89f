#version 460
#include "deferred/view.glsl"
#include "deferred/scene.glsl"
#include "deferred/project.glsl"

layout(location = 0) out vec3 world;
layout(location = 1) out vec3 previous_world;
layout(location = 2) out vec3 world_normal;
layout(location = 3) out vec3 local;
layout(location = 4) flat out vec4 color_and_roughness;
layout(location = 5) flat out vec3 metalness_glow_and_pattern;

void main() {
    Vertex vertex = vertices[gl_VertexIndex];
    Object object = objects[vertex.object];
    world = project(vertex).xyz;
    previous_world = (object.previous_world_from_local * vec4(vertex.position, 1.0)).xyz;
    world_normal = mat3(object.world_from_local) * vertex.normal;
    local = vertex.position;
    color_and_roughness = vec4(object.color, object.roughness);
    metalness_glow_and_pattern = vec3(object.metalness, object.glow, object.pattern);
}
