#version 460
// Lights one sample of the G-buffer.
#include "async_compute/court.glsl"

layout(binding = 1, input_attachment_index = 0) uniform subpassInputMS albedo;
layout(binding = 2, input_attachment_index = 1) uniform subpassInputMS normals;
layout(binding = 3, input_attachment_index = 2) uniform subpassInputMS depth;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

// How much of a light at `to` gets past the pillars.
float visibility(vec3 from, vec3 to) {
    float visible = 1.0;
    vec2 path = to.xz - from.xz;
    for (int index = 0; index < PILLARS; index++) {
        vec3 shape = pillar(index);
        float t = dot(shape.xy - from.xz, path) / dot(path, path);
        if (t <= 0.0 || t >= 1.0) continue;
        vec3 nearest = mix(from, to, t);
        float gap = max(distance(nearest.xz, shape.xy) - PILLAR_RADIUS, nearest.y - shape.z);
        visible *= smoothstep(-0.15 * t - 0.01, 0.15 * t, gap);
    }
    return visible;
}

void main() {
    vec4 world = court.clip_to_world * vec4(uv * 2.0 - 1.0, subpassLoad(depth, gl_SampleID).r, 1);
    vec3 position = world.xyz / world.w;
    vec3 normal = normalize(subpassLoad(normals, gl_SampleID).xyz * 2.0 - 1.0);
    vec3 base = subpassLoad(albedo, gl_SampleID).rgb;
    float range = distance(position, court.eye);
    vec3 ray = (position - court.eye) / range;

    vec3 lit = base * vec3(0.02, 0.03, 0.06) * (1.0 + 0.5 * normal.y);
    vec3 halo = vec3(0);
    for (int index = 0; index < WISPS; index++) {
        Wisp wisp = court.wisps[index];
        vec3 to_light = wisp.position.xyz - position;
        vec3 direction = normalize(to_light);
        float gloss = 0.5 * pow(max(dot(normal, normalize(direction - ray)), 0.0), 40.0);
        float arriving = 5.0 * max(dot(normal, direction), 0.0) / (0.5 + dot(to_light, to_light));
        lit += (base + gloss) * wisp.color.rgb * arriving * visibility(position, wisp.position.xyz);

        vec3 offset = wisp.position.xyz - court.eye;
        vec3 miss = offset - ray * min(dot(offset, ray), range);
        halo += wisp.color.rgb * 0.02 / (0.002 + dot(miss, miss));
    }
    color = vec4(mix(vec3(0.006, 0.009, 0.022), lit, exp(-0.003 * range * range)) + halo, 1);
}
