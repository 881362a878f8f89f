#version 460
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require

// A position, and a brightness.
layout(buffer_reference, std430) readonly buffer Mesh { vec4 vertices[]; };

struct Instance {
    uvec2 mesh;
    vec2 position;
    uint vertices;
    uint slot;
};

layout(set = 0, binding = 0, std430) readonly buffer Instances { Instance instances[]; };
layout(push_constant) uniform Camera { mat4 world_to_clip; vec3 eye; float sight; };

layout(location = 0) out vec2 uv;
layout(location = 1) out float brightness;
layout(location = 2) out float haze;
layout(location = 3) flat out uint slot;

void main() {
    Instance instance = instances[gl_InstanceIndex];
    // Past the mesh's end, triangles shrink to its last vertex.
    vec4 vertex = Mesh(instance.mesh).vertices[min(gl_VertexIndex, instance.vertices - 1)];
    vec3 position = vertex.xyz + vec3(instance.position.x, 0, instance.position.y);
    gl_Position = world_to_clip * vec4(position, 1);
    uv = vertex.xz + 0.5;
    brightness = vertex.w;
    haze = smoothstep(0.15, 1.0, length((position - eye).xz * vec2(1.9, 1)) / sight);
    slot = instance.slot;
}
