// The depth prepass and the G-buffer must find the very same depths. `precise` sees to that, where
// `invariant` would draw a warning from older Mesa drivers.

vec4 project(Vertex vertex) {
    precise vec4 world = objects[vertex.object].world_from_local * vec4(vertex.position, 1.0);
    precise vec4 clip = view.clip_from_world * world;
    gl_Position = clip;
    return world;
}
