#version 460

layout(location = 0) in vec3 normal;
layout(location = 1) in vec3 surface;
layout(location = 0) out vec4 out_normal;
layout(location = 1) out vec4 out_surface;

void main() {
    out_normal = vec4(normalize(normal), 0);
    out_surface = vec4(fract(surface.xy), surface.z, 0);
}
