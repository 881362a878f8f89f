#version 460
// For when the pass has a rendering scope of its own.

layout(binding = 1) uniform sampler2DMS albedo;
layout(binding = 2) uniform sampler2DMS normals;
layout(binding = 3) uniform sampler2DMS depth;
#define READ(image) texelFetch(image, ivec2(gl_FragCoord.xy), gl_SampleID)

#include "async_compute/lighting.glsl"
