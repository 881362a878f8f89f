// What every generated shader starts with.

layout(push_constant) uniform Constants {
    uint seed;
    // How many invocations share the elements of each resource.
    uint threads;
    // The invocation that writes a wrong value, if any.
    uint tampered;
    // Zero, which the driver's compiler can't know.
    uint never;
    uint width;
    uint height;
    uint layers;
};

// For a given hash no two values give the same result, so one wrong value always shows.
uint stir(uint hash, uint value) {
    hash = (hash ^ value) * 0x9E3779B1u;
    return hash ^ (hash >> 15);
}

uint stir(uint hash, uvec4 v) { return stir(stir(stir(stir(hash, v.x), v.y), v.z), v.w); }
uint stir(uint hash, ivec4 v) { return stir(hash, uvec4(v)); }
uint stir(uint hash, vec4 v) { return stir(hash, floatBitsToUint(v)); }

// Values that every format of their kind can hold.
vec4 texel(uint hash) { return unpackUnorm4x8(hash); }
uvec4 utexel(uint hash) { return uvec4(hash) >> uvec4(0, 8, 16, 24) & uvec4(127, 127, 127, 1); }
ivec4 itexel(uint hash) { return ivec4(utexel(hash)); }

uvec4 words(uint hash) { return uvec4(stir(hash, 1u), stir(hash, 2u), stir(hash, 3u), stir(hash, 4u)); }
// Copied into an image, these are finite as 16-bit and as 32-bit floats.
uvec4 finite_words(uint hash) { return words(hash) & 0xBFFFBFFFu; }
// These are safe as arguments of indirect commands.
uvec4 small_words(uint hash) { return 1u + (words(hash) & 3u); }

uvec3 padded(int size) { return uvec3(size, 1, 1); }
uvec3 padded(ivec2 size) { return uvec3(size, 1); }
uvec3 padded(ivec3 size) { return uvec3(size); }

ivec3 place(uint element, uvec3 size) {
    uint row = element / size.x, slice = row / size.y;
    return ivec3(element - row * size.x, row - slice * size.y, slice);
}

// Visits this invocation's share of some elements.
#define EACH(count) for (uint e = id, end = uint(count); e < end; e += threads)
