#version 460
// For when the pass shares a rendering scope with the G-buffer.

layout(binding = 1, input_attachment_index = 0) uniform subpassInputMS albedo;
layout(binding = 2, input_attachment_index = 1) uniform subpassInputMS normals;
layout(binding = 3, input_attachment_index = 2) uniform subpassInputMS depth;
#define READ(image) subpassLoad(image, gl_SampleID)

#include "async_compute/lighting.glsl"
