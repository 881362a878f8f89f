#version 460

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 0) out vec4 out_albedo;
layout(location = 1) out vec4 out_normal;

void main() {
    // Rings of flagstones on the floor, and drums on the pillars.
    float ring = length(position.xz) * 1.25;
    float along = atan(position.z, position.x) / 6.2831853 * (6.0 * floor(ring) + 3.0);
    vec2 from_joint = 0.5 - abs(fract(vec2(ring, along)) - 0.5);
    bool on_floor = position.y < 0.001;
    float joint = on_floor ? min(from_joint.x, from_joint.y) : abs(fract(position.y * 2.0) - 0.5);
    float shade = on_floor ? 0.45 + 0.1 * sin(floor(ring) * 7.0 + floor(along) * 3.0) : 0.75;
    out_albedo = vec4(vec3(1.0, 0.95, 0.9) * shade * mix(0.45, 1.0, smoothstep(0.0, 0.04, joint)), 1);
    out_normal = vec4(normalize(normal) * 0.5 + 0.5, 1);
}
