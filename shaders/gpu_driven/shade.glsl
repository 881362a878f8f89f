// Lights the G-buffer. The includer says how to find a material's `albedo`.

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 1) uniform sampler2D depth;
layout(binding = 2) uniform sampler2D normals;
layout(binding = 3) uniform sampler2D surfaces;
layout(binding = 4) uniform sampler2D sunlight;
layout(binding = 5, rgba16f) writeonly uniform image2D picture;

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy), size = imageSize(picture);
    if (any(greaterThanEqual(pixel, size))) return;
    vec3 offset = world_position(pixel, size, texelFetch(depth, pixel, 0).r) - view.eye, ray = normalize(offset);
    vec3 normal = texelFetch(normals, pixel, 0).xyz, surface = texelFetch(surfaces, pixel, 0).xyz;
    vec3 base = albedo(uint(surface.z + 0.5), surface.xy);

    vec3 sun = vec3(2.3, 1.9, 1.4) * max(dot(normal, TO_SUN), 0.0) * texelFetch(sunlight, pixel, 0).r;
    vec3 ambient = mix(vec3(0.4, 0.3, 0.22), vec3(0.26, 0.34, 0.52), 0.5 + 0.5 * normal.y);
    float gloss = pow(max(dot(normal, normalize(TO_SUN - ray)), 0.0), 60.0);
    vec3 sky = mix(vec3(1.7, 1.4, 1.15), vec3(0.35, 0.7, 1.5), smoothstep(-0.05, 0.25, ray.y));
    vec3 color = mix(sky, base * (sun + ambient) + gloss * sun, exp(-pow(length(offset) / 34.0, 3.0)));
    imageStore(picture, pixel, vec4(1.0 - exp(-color), 1));
}
