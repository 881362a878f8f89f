#version 460
// The sun, the lanterns, the sky and haze.
#include "deferred/view.glsl"
#include "deferred/sky.glsl"

struct Light {
    vec3 position;
    float range;
    vec3 color;
};

layout(binding = 1) readonly buffer Lights { Light lights[]; };
layout(binding = 2) uniform sampler2D depths;
layout(binding = 3) uniform sampler2D albedos;
layout(binding = 4) uniform sampler2D normals;
layout(binding = 5) uniform sampler2D glows;
layout(binding = 6) uniform sampler2D occlusion;
layout(binding = 7) uniform sampler2D reflections;
layout(binding = 8) uniform sampler2D shadows;

layout(location = 0) out vec4 lit;

struct Surface {
    vec3 position, normal, to_eye, diffuse, specular;
    float roughness;
};

// An effect that is off is an image of one texel.
vec4 effect_at(sampler2D image, ivec2 pixel) {
    return texelFetch(image, min(pixel, textureSize(image, 0) - 1), 0);
}

// Lambert and GGX, for light of unit strength.
vec3 reflected(Surface surface, vec3 to_light) {
    vec3 halfway = normalize(to_light + surface.to_eye);
    float lit_side = max(dot(surface.normal, to_light), 0.0), seen_side = max(dot(surface.normal, surface.to_eye), 1e-3);
    float aligned = dot(surface.normal, halfway), width = max(surface.roughness * surface.roughness, 0.005);
    float lobe = width / (aligned * aligned * (width * width - 1.0) + 1.0);
    float masking = 0.5 / mix(2.0 * lit_side * seen_side, lit_side + seen_side, width);
    float highlight = lobe * lobe * masking; // Softly limited below, or it would sparkle.
    vec3 fresnel = mix(surface.specular, vec3(1.0), pow(clamp(1.0 - dot(halfway, to_light), 0.0, 1.0), 5.0));
    return (surface.diffuse + fresnel * highlight / (1.0 + 0.07 * highlight)) * lit_side / PI;
}

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    float depth = texelFetch(depths, pixel, 0).r;
    vec3 ray = normalize(unproject(pixel, 0.0).xyz);

    // What the pixel shows is `color`, and `mirrored` times the sky along `ray`.
    vec3 color = vec3(0.0), mirrored = vec3(1.0);
    if (depth > 0.0) {
        vec4 albedo = texelFetch(albedos, pixel, 0), normal = texelFetch(normals, pixel, 0);
        Surface surface = Surface(position_at(pixel, depth), normalize(normal.xyz), -ray,
            albedo.rgb * (1.0 - albedo.a), mix(vec3(0.04), albedo.rgb, albedo.a), normal.a);
        float open = effect_at(occlusion, pixel).r, glow = texelFetch(glows, pixel, 0).r;

        color = albedo.rgb * glow + surface.diffuse * sky_light(surface.normal) * open;
        color += SUNLIGHT * reflected(surface, view.to_sun) * effect_at(shadows, pixel).r;
        // Lanterns show in the water as reflections, and need no highlight there.
        for (uint i = 0; i < view.light_count && surface.roughness > 0.1; i++) {
            vec3 to_light = lights[i].position - surface.position;
            float squared = dot(to_light, to_light), fade = max(1.0 - squared / (lights[i].range * lights[i].range), 0.0);
            color += lights[i].color * reflected(surface, normalize(to_light)) * fade * fade * (0.4 + 0.6 * open) / (squared + 0.2);
        }

        float grazing = pow(clamp(1.0 + dot(surface.normal, ray), 0.0, 1.0), 4.0), blur = smoothstep(0.1, 0.5, surface.roughness);
        vec3 fresnel = mix(surface.specular, max(vec3(1.0 - surface.roughness), surface.specular), grazing) * mix(1.0, open, blur);
        vec4 nearby = effect_at(reflections, pixel);
        ray = reflect(ray, surface.normal);
        color += fresnel * (nearby.rgb + (1.0 - nearby.a) * blur * sky_light(ray));
        mirrored = fresnel * (1.0 - nearby.a) * (1.0 - blur);

        float clarity = exp(-0.0015 * min(distance_at(depth), 60.0));
        color = mix(sky_light(-surface.to_eye), color, clarity);
        mirrored *= clarity;
    }
    if (mirrored.r > 0.0) color += mirrored * sky(vec3(ray.x, abs(ray.y), ray.z));
    lit = vec4(color, 1.0);
}
