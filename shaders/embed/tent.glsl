// The mean of four bilinear taps around `uv`.
vec3 tent(sampler2D image, vec2 uv) {
    vec2 reach = 0.85 / vec2(textureSize(image, 0)), across = vec2(reach.x, -reach.y);
    return 0.25 * (textureLod(image, uv + reach, 0).rgb + textureLod(image, uv - reach, 0).rgb
        + textureLod(image, uv + across, 0).rgb + textureLod(image, uv - across, 0).rgb);
}
