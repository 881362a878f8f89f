#version 450
// Does nothing, in any stage, so that it suits a pass with any descriptors and attachments.

#ifdef COMPUTE
layout(local_size_x = 8, local_size_y = 8) in;
#endif

void main() {
#ifdef VERTEX
    gl_Position = vec4(0.0, 0.0, 0.0, 1.0);
#endif
}
