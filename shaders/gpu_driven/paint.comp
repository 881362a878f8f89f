#version 460
// Paints a material's texture: faint tiles for the ground, and stripes for the rings.

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0, rgba8) writeonly uniform image2D target;
layout(push_constant) uniform Push { uint material; uint edition; };

const vec3 COLORS[7] = {
    {0.9, 0.12, 0.08}, {0.95, 0.55, 0.04}, {0.02, 0.45, 0.45}, {0.05, 0.16, 0.6},
    {0.85, 0.2, 0.4}, {0.25, 0.55, 0.08}, {0.35, 0.12, 0.6}
};

void main() {
    ivec2 texel = ivec2(gl_GlobalInvocationID.xy);
    vec2 turn = 6.2831853 * (vec2(texel) + 0.5) / vec2(imageSize(target));
    float tile = smoothstep(-0.05, 0.05, sin(turn.x) * sin(turn.y));
    float stripe = smoothstep(0.3, 0.7, sin(float(3u + edition % 4u) * turn.x + float(edition % 3u) * turn.y));
    vec3 ground = mix(vec3(0.62, 0.54, 0.44), vec3(0.7, 0.63, 0.53), tile);
    imageStore(target, texel, vec4(material == 0 ? ground : mix(COLORS[edition % 7u], vec3(0.9), stripe), 1));
}
