// The frame's constants, as `View` in view.rs lays them out, and what follows from them.

const float PI = 3.14159265;

layout(binding = 0) uniform View {
    mat4 clip_from_world; // Jittered. Depth is reversed, and 0 at infinity.
    mat4 world_from_clip;
    mat4 steady_clip_from_world;
    mat4 previous_clip_from_world;
    mat4 shadow_from_world;
    vec3 eye;
    float seconds;
    vec3 to_sun;
    float near;
    ivec2 area;  // The pixels that are rendered, from the top left corner of each image.
    vec2 jitter; // In those pixels.
    uint noise_seed;
    uint light_count;
    float focal_length; // In heights of the picture.
    float shadow_depth; // The metres that the shadow map's depths span.
} view;

ivec2 within_area(ivec2 pixel) {
    return clamp(pixel, ivec2(0), view.area - 1);
}

vec3 uv_and_depth(mat4 clip_from_world, vec4 world) {
    vec4 clip = clip_from_world * world;
    return vec3(clip.xy / clip.w * 0.5 + 0.5, clip.z / clip.w);
}

vec4 unproject(ivec2 pixel, float depth) {
    return view.world_from_clip * vec4((vec2(pixel) + 0.5) / vec2(view.area) * 2.0 - 1.0, depth, 1.0);
}

vec3 position_at(ivec2 pixel, float depth) {
    vec4 world = unproject(pixel, depth);
    return world.xyz / world.w;
}

// Metres in front of the camera.
float distance_at(float depth) {
    return view.near / max(depth, 1e-6);
}

// Interleaved gradient noise, which changes each frame for the temporal filter to average.
float noise_at(ivec2 pixel) {
    vec2 moved = vec2(pixel) + 5.588238 * float(view.noise_seed);
    return fract(52.9829189 * fract(dot(moved, vec2(0.06711056, 0.00583715))));
}

// Points that fill the unit disc evenly, turned by `noise`.
vec2 disc_point(int index, int count, float noise) {
    float angle = 2.39996323 * float(index) + 2.0 * PI * noise;
    return sqrt((float(index) + 0.5) / float(count)) * vec2(cos(angle), sin(angle));
}
