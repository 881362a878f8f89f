// An evening sky with clouds and far hills.
#include "deferred/noise.glsl"

const vec3 SUNLIGHT = vec3(1.0, 0.52, 0.24) * 6.5;

vec3 clear_sky(vec3 ray) {
    float height = max(ray.y, 0.0), sunward = 0.5 + 0.5 * dot(ray, view.to_sun);
    float warmth = pow(sunward, 9.0);
    vec3 horizon = mix(vec3(0.42, 0.22, 0.27), vec3(1.5, 0.52, 0.12), warmth);
    vec3 middle = mix(vec3(0.09, 0.13, 0.3), vec3(0.33, 0.27, 0.36), warmth);
    vec3 sky = mix(mix(vec3(0.015, 0.05, 0.17), middle, exp(-3.5 * height)), horizon, exp(-8.0 * height));
    return sky + SUNLIGHT * (0.05 * pow(sunward, 90.0) + 0.2 * pow(sunward, 1200.0));
}

// The sky's light on a surface that faces this way, with some from the lake below.
vec3 sky_light(vec3 normal) {
    vec3 around = mix(vec3(0.12, 0.13, 0.24), vec3(0.5, 0.28, 0.2), pow(0.5 + 0.5 * dot(normal, view.to_sun), 3.0));
    return mix(around * (1.0 + 0.6 * min(normal.y, 0.0)), vec3(0.13, 0.17, 0.32), 0.8 * max(normal.y, 0.0));
}

vec3 sky(vec3 ray) {
    vec3 color = clear_sky(ray);
    float sunward = max(dot(ray, view.to_sun), 0.0);
    color += 6.0 * SUNLIGHT * smoothstep(0.9999, 0.99995, sunward);

    vec2 overhead = ray.xz / (max(ray.y, 0.0) + 0.09) * vec2(0.55, 1.3) + 0.01 * view.seconds;
    float density = fractal_noise(overhead + vec2(3.0, 11.0));
    vec3 lit = mix(vec3(0.5, 0.24, 0.27), vec3(2.0, 0.8, 0.3), pow(sunward, 10.0)) * (0.45 + exp(-5.0 * abs(ray.y)));
    vec3 cloud = mix(lit, vec3(0.13, 0.1, 0.18) + 0.12 * lit, smoothstep(0.56, 0.76, density));
    color = mix(color, cloud, 0.85 * smoothstep(0.48, 0.68, density) * smoothstep(0.02, 0.14, ray.y));

    if (ray.y < 0.12) {
        float bearing = atan(ray.x, -ray.z);
        vec3 haze = clear_sky(normalize(vec3(ray.x, 0.03, ray.z)));
        for (int range = 0; range < 3; range++) {
            float nearness = float(range), shape = fractal_noise(vec2(bearing * (5.0 + 1.5 * nearness) + 9.0, 4.0 + 7.0 * nearness));
            float top = (0.17 - 0.045 * nearness) * shape * shape;
            float mist = (0.42 - 0.16 * nearness) + 0.2 * exp(-70.0 * max(ray.y, 0.0));
            color = mix(color, mix(vec3(0.02, 0.03, 0.075), haze, mist), smoothstep(0.0, 0.0008, top - ray.y));
        }
    }
    return color;
}
