#version 460
#include "async_compute/court.glsl"
// Each spark is one thin triangle that trails behind it.

layout(binding = 1) readonly buffer Sparks { Spark sparks[]; };
layout(location = 0) out vec3 glow;

void main() {
    Spark spark = sparks[gl_VertexIndex / 3];
    int corner = gl_VertexIndex % 3;
    vec3 side = 0.007 * normalize(cross(spark.velocity, spark.position - court.eye));
    vec3 offset = corner == 0 ? -0.09 * spark.velocity : corner == 1 ? side : -side;
    glow = court.wisps[spark.wisp].color.rgb * min(spark.life, 1.5) * (corner == 0 ? 0.1 : 1.2);
    gl_Position = court.world_to_clip * vec4(spark.position + offset, 1);
}
