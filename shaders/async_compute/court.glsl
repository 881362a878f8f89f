// A round court with pillars, and the wisps that wander through it.
const int WISPS = 3;
const int PILLARS = 9;
const float PILLAR_RADIUS = 0.32;
const float TAU = 6.2831853;

struct Wisp {
    vec4 position;
    vec4 color;
};

struct Spark {
    vec3 position;
    float life;
    vec3 velocity;
    uint wisp;
};

layout(binding = 0) uniform Court {
    mat4 world_to_clip;
    mat4 clip_to_world;
    vec3 eye;
    float time_step;
    Wisp wisps[WISPS];
} court;

// Its centre on the floor, and its height.
vec3 pillar(int index) {
    float angle = TAU * float(index) / float(PILLARS);
    return vec3(3.4 * cos(angle), 3.4 * sin(angle), 1.7 + 0.7 * sin(float(index) * 2.4));
}
