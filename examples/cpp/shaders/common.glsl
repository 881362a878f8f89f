// The one layout of all pipelines. A shader's sampled images follow from binding 3.

layout(binding = 0) uniform View {
    mat4 to_clip, from_clip, to_last_frame, to_shadow;
    vec4 eye, to_sun;
} view;

struct Instance {
    vec4 centre, half_size, color;
};

layout(binding = 1) readonly buffer Instances {
    Instance instances[];
};

layout(push_constant) uniform Constant {
    float constant;
};

vec4 place(vec3 position, int index) {
    return vec4(instances[index].centre.xyz + instances[index].half_size.xyz * position, 1);
}
