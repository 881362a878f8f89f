#version 460
// Follows each glossy pixel's mirror ray through the depths, and takes what it hits from the last
// frame's picture. Alpha says how much of the sky that hides.
#include "deferred/view.glsl"

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 1) uniform sampler2D depths;
layout(binding = 2) uniform sampler2D normals;
layout(binding = 3) uniform sampler2D history;
layout(binding = 4, rgba16f) writeonly uniform image2D reflections;
layout(push_constant) uniform Constants { bool has_history; };

const int STEPS = 40;
const float REACH = 40.0, THICKNESS = 0.9; // Metres.

ivec2 pixel_at(vec2 uv) {
    return within_area(ivec2(uv * vec2(view.area)));
}

// How many metres a point of the screen lies behind the surface that is seen there.
float behind(vec3 point) {
    return distance_at(point.z) - distance_at(texelFetch(depths, pixel_at(point.xy), 0).r);
}

vec4 trace(ivec2 pixel, vec3 position, vec3 normal) {
    vec3 ray = reflect(normalize(position - view.eye), normal);
    vec4 from = vec4(position + 0.03 * normal, 1.0);
    // A ray that comes towards the camera stops halfway there.
    float approach = -(view.clip_from_world * vec4(ray, 0.0)).w / (view.clip_from_world * from).w;
    vec3 start = uv_and_depth(view.clip_from_world, from);
    vec3 span = uv_and_depth(view.clip_from_world, from + vec4(ray * 0.5 / max(approach, 0.5 / REACH), 0.0)) - start;
    vec2 room = mix(start.xy, 1.0 - start.xy, step(0.0, span.xy)) / max(abs(span.xy), 1e-6);
    vec3 stride = span * clamp(min(room.x, room.y), 0.0, 1.0) / float(STEPS);

    vec3 near = start, far = start + stride * (0.2 + noise_at(pixel));
    for (int i = 0; i < STEPS; i++, near = far, far += stride) {
        float gap = behind(far);
        if (gap > 0.0 && gap < THICKNESS + abs(distance_at(far.z) - distance_at(near.z))) {
            for (int halving = 0; halving < 4; halving++) {
                vec3 middle = 0.5 * (near + far);
                if (behind(middle) > 0.0) far = middle; else near = middle;
            }
            ivec2 hit = pixel_at(far.xy);
            vec2 uv = uv_and_depth(view.previous_clip_from_world, unproject(hit, texelFetch(depths, hit, 0).r)).xy;
            return vec4(textureLod(history, uv, 0.0).rgb, 1.0) * smoothstep(0.0, 0.02, far.y);
        }
    }
    return vec4(0.0);
}

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID);
    if (pixel != within_area(pixel)) return;

    float depth = texelFetch(depths, pixel, 0).r;
    vec4 found = vec4(0.0);
    if (has_history && depth > 0.0) {
        vec4 surface = texelFetch(normals, pixel, 0);
        float gloss = 1.0 - smoothstep(0.25, 0.4, surface.a);
        if (gloss > 0.0) found = gloss * trace(pixel, position_at(pixel, depth), surface.xyz);
    }
    imageStore(reflections, pixel, found);
}
