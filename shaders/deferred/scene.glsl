// The scene's buffers, as mesh.rs and scene.rs lay them out.

struct Vertex {
    vec3 position;
    uint object;
    vec3 normal;
};

struct Object {
    mat4 world_from_local;
    mat4 previous_world_from_local;
    vec3 color;
    float roughness;
    float metalness;
    float glow;
    uint pattern;
};

layout(binding = 1) readonly buffer Vertices { Vertex vertices[]; };
layout(binding = 2) readonly buffer Objects { Object objects[]; };
