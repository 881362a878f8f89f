#version 460
// Scales the rendered area up to the whole picture, and blends it with the frames before. Alpha
// holds the weight of all that a pixel has gathered.
#include "deferred/view.glsl"

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 1) uniform sampler2D lit;
layout(binding = 2) uniform sampler2D depths;
layout(binding = 3) uniform sampler2D motions;
layout(binding = 4) uniform sampler2D previous;
layout(binding = 5, rgba16f) writeonly uniform image2D current;
layout(push_constant) uniform Constants { bool blend; };

const float MOST_WEIGHT = 16.0;

// Colours are blended in a compressed range, so that one bright sample can't flicker.
vec3 compress(vec3 color) {
    return color / (1.0 + max(color.r, max(color.g, color.b)));
}

vec3 expand(vec3 color) {
    return color / max(1.0 - max(color.r, max(color.g, color.b)), 1e-2);
}

// Catmull-Rom from five bilinear samples, which keeps a moving picture sharp.
vec4 previous_at(vec2 uv, vec2 size) {
    vec2 centre = floor(uv * size - 0.5) + 0.5, t = uv * size - centre;
    vec2 before = t * (t * (1.0 - 0.5 * t) - 0.5), after = t * t * (0.5 * t - 0.5), inner = 1.0 - before - after;
    vec2 middle = (centre + t * (0.5 + t * (2.0 - 1.5 * t)) / inner) / size, low = (centre - 1.0) / size, high = (centre + 2.0) / size;
    vec4 sum = textureLod(previous, middle, 0.0) * inner.x * inner.y
        + (textureLod(previous, vec2(low.x, middle.y), 0.0) * before.x + textureLod(previous, vec2(high.x, middle.y), 0.0) * after.x) * inner.y
        + (textureLod(previous, vec2(middle.x, low.y), 0.0) * before.y + textureLod(previous, vec2(middle.x, high.y), 0.0) * after.y) * inner.x;
    return max(sum / (inner.x + inner.y - inner.x * inner.y), 0.0);
}

void main() {
    ivec2 texel = ivec2(gl_GlobalInvocationID), size = imageSize(current);
    if (any(greaterThanEqual(texel, size))) return;
    vec2 uv = (vec2(texel) + 0.5) / vec2(size), point = uv * vec2(view.area) + view.jitter;

    vec3 least = vec3(1.0), most = vec3(0.0);
    vec4 sum = vec4(0.0);
    ivec2 nearest = within_area(ivec2(point));
    float nearest_depth = 0.0;
    for (int i = 0; i < 9; i++) {
        ivec2 unclamped = ivec2(point) + ivec2(i % 3 - 1, i / 3 - 1), pixel = within_area(unclamped);
        vec3 color = compress(texelFetch(lit, pixel, 0).rgb);
        vec2 offset = vec2(unclamped) + 0.5 - point;
        sum += vec4(color, 1.0) * exp(-3.0 * dot(offset, offset));
        least = min(least, color);
        most = max(most, color);
        float depth = texelFetch(depths, pixel, 0).r;
        if (depth > nearest_depth) nearest = pixel, nearest_depth = depth;
    }

    if (blend) {
        vec4 sky = unproject(nearest, 0.0);
        vec2 sky_motion = uv_and_depth(view.previous_clip_from_world, sky).xy - uv_and_depth(view.steady_clip_from_world, sky).xy;
        vec2 before = uv + (nearest_depth > 0.0 ? texelFetch(motions, nearest, 0).xy : sky_motion);
        if (before == clamp(before, 0.0, 1.0)) {
            vec4 old = previous_at(before, vec2(size));
            sum += vec4(clamp(compress(old.rgb), least, most), 1.0) * min(old.a, MOST_WEIGHT);
        }
    }
    imageStore(current, texel, vec4(expand(sum.rgb / sum.a), sum.a));
}
