#version 450
// Reads one texel of the source, if it has one, works on it, and writes it to the target.

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0, rgba8) writeonly uniform image2D target;
#ifdef HAS_SOURCE
layout(binding = 1) uniform texture2D source;
#endif
// The upper half of the word is ignored, so that it can change without changing the work.
layout(push_constant) uniform Work { uint rounds; } work;

void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
#ifdef HAS_SOURCE
    vec4 value = texelFetch(source, at, 0);
#else
    vec4 value = vec4(at.xyyx % ivec4(61)) / 61.0;
#endif
    for (uint i = 0; i < (work.rounds & 0xffffu); i++) {
        value = 3.9 * value * (1.0 - value);
    }
    imageStore(target, at, value);
}
