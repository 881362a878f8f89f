#version 460

layout(binding = 0) uniform sampler2D hdr;
layout(location = 0) out vec4 color;

void main() {
    color = vec4(1.0 - exp(-texelFetch(hdr, ivec2(gl_FragCoord.xy), 0).rgb), 1);
}
