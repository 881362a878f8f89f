// The depth prepass and the G-buffer must find the very same depths.

invariant gl_Position;

vec4 project(Vertex vertex) {
    vec4 world = objects[vertex.object].world_from_local * vec4(vertex.position, 1.0);
    gl_Position = view.clip_from_world * world;
    return world;
}
