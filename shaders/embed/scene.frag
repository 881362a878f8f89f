#version 460
// Neon rings over a wet floor, in high dynamic range.

layout(push_constant) uniform Push { float time; float aspect; };
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

const int RINGS = 9;

// What a ray sees of the rings, which stand in a row along z. `blur` widens and dims them.
vec3 rings(vec3 from, vec3 ray, float blur) {
    vec3 seen = vec3(0);
    for (int index = 0; index < RINGS; index++) {
        float place = float(index);
        float range = (2.0 + 1.5 * place - from.z) / ray.z;
        vec2 hit = (from + ray * range).xy - vec2(0, 1.25);
        float width = 0.014 + 0.0012 * range + blur * range;
        float tube = smoothstep(width, 0.4 * width, abs(length(hit) - 1.1)) * 0.02 / width;
        float pulse = 0.5 + 0.5 * sin(2.0 * atan(hit.y, hit.x) + 1.5 * time + place);
        vec3 hue = mix(vec3(1.0, 0.06, 0.35), vec3(0.04, 0.55, 1.0), 0.5 - 0.5 * cos(place * 0.8));
        seen += range > 0.0 ? hue * tube * (1.5 + 14.0 * pulse * pulse * pulse) : vec3(0);
    }
    return seen;
}

void main() {
    vec3 eye = vec3(2.3 + 0.5 * sin(0.4 * time), 1.0, -1.8);
    vec3 ahead = normalize(vec3(0, 0.7, 4.5) - eye), right = normalize(cross(vec3(0, 1, 0), ahead));
    vec2 screen = (uv * 2.0 - 1.0) * vec2(aspect, -1);
    vec3 ray = normalize(2.0 * ahead + screen.x * right + screen.y * cross(ahead, right));

    vec3 seen = vec3(0.012, 0.006, 0.03) * exp(-5.0 * abs(ray.y)) + rings(eye, ray, 0.0);
    if (ray.y < 0.0) {
        float range = -eye.y / ray.y;
        vec3 ground = eye + ray * range;
        vec2 joint = abs(fract(ground.xz * 1.5) - 0.5);
        float tile = smoothstep(0.5, 0.46, max(joint.x, joint.y));
        vec3 ripple = 0.012 * vec3(sin(9.0 * ground.z + 2.0 * time), 0, 0);
        seen += 0.16 * tile * rings(ground, reflect(ray, vec3(0, 1, 0)) + ripple, 0.02);
        seen += vec3(0.01, 0.012, 0.04) * (1.0 - tile) * exp(-0.2 * range);
    }
    color = vec4(seen, 1);
}
