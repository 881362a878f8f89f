// Smooth noise in 0..1.

float hash(vec2 cell) {
    vec3 mixed = fract(cell.xyx * 0.1031);
    mixed += dot(mixed, mixed.yzx + 33.33);
    return fract((mixed.x + mixed.y) * mixed.z);
}

float value_noise(vec2 point) {
    vec2 cell = floor(point), t = smoothstep(0.0, 1.0, point - cell);
    return mix(mix(hash(cell), hash(cell + vec2(1, 0)), t.x), mix(hash(cell + vec2(0, 1)), hash(cell + 1.0), t.x), t.y);
}

float fractal_noise(vec2 point) {
    return 0.52 * value_noise(point) + 0.27 * value_noise(point * 2.13 + 7.0) + 0.14 * value_noise(point * 4.41 + 3.0)
        + 0.07 * value_noise(point * 9.7);
}
