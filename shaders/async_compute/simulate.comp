#version 460
#include "async_compute/court.glsl"
// Moves each spark on by a frame. A dead one starts again at its wisp.

layout(local_size_x = 64) in;
layout(binding = 1) buffer Sparks { Spark sparks[]; };
layout(push_constant) uniform Push { uint frame; uint has_state; };

uint seed;

float random() {
    seed = seed * 747796405u + 2891336453u;
    uint word = ((seed >> ((seed >> 28) + 4u)) ^ seed) * 277803737u;
    return float((word ^ (word >> 22)) >> 8) / 16777216.0;
}

Spark born(uint wisp) {
    float height = random() * 2.0 - 1.0, angle = random() * TAU;
    vec3 direction = vec3(sqrt(1.0 - height * height) * vec2(cos(angle), sin(angle)), height);
    return Spark(court.wisps[wisp].position.xyz, 1.5 + 2.5 * random(), direction * (0.3 + random()), wisp);
}

void advance(inout Spark spark, float seconds) {
    vec3 at = spark.position;
    vec3 whirl = vec3(-at.z, 0, at.x) * 2.2 / (0.6 + length(at.xz)) - vec3(at.x, -1.6, at.z) * 0.22;
    vec3 eddies = 0.5 * sin(2.3 * at.yzx + 1.7 * cos(1.9 * at.zxy));
    spark.velocity += (whirl + eddies - spark.velocity) * 1.4 * seconds;
    spark.position += spark.velocity * seconds;
    spark.life -= seconds;
}

void main() {
    uint index = gl_GlobalInvocationID.x;
    seed = index * 9781u + frame * 6271u * 65537u;
    Spark spark;
    if (has_state != 0) {
        spark = sparks[index];
    } else {
        // Start in full flight.
        spark = born(index % WISPS);
        float age = spark.life * random();
        for (int part = 0; part < 32; part++) advance(spark, age / 32.0);
    }
    advance(spark, court.time_step);
    sparks[index] = spark.life > 0.0 ? spark : born(spark.wisp);
}
