// Probes of what the hardware allows. Each does the least work that still moves every byte, or
// runs every multiply-add. Lengths are whole tiles of 4 KiB.

typedef unsigned char uchar;
typedef unsigned int uint;
typedef unsigned long long u64;

#define PROBE(name)                                                                              \
    extern "C" __global__ void name(const uchar *__restrict__ source, u64 source_offset,         \
                                    u64 source_length, uchar *__restrict__ target,               \
                                    u64 target_offset, u64 target_length)

// The 16-byte vectors of one thread; neighbouring threads take neighbouring ones.
#define LOADS (PER_ITEM / 16)
#define FOR_EACH_VECTOR(vector)                                                                  \
    u64 vector = (u64)blockIdx.x * GROUP_SIZE * LOADS + threadIdx.x;                             \
    _Pragma("unroll") for (int i = 0; i < LOADS; i++, vector += GROUP_SIZE)
#define SOURCE ((const uint4 *)(source + source_offset))
#define TARGET ((uint4 *)(target + target_offset))

// Sets target[0] if a byte is not ASCII. Text has none, but every load is needed to know that.
PROBE(probe_read) {
    if (source_length == 0) return;
    uint bits = 0;
    FOR_EACH_VECTOR(vector) {
        uint4 loaded = SOURCE[min(vector, source_length / 16 - 1)];
        bits |= loaded.x | loaded.y | loaded.z | loaded.w;
    }
    if (bits & 0x80808080u) target[target_offset] = 1;
}

// Writes odd bytes that vary, since a card may compress a constant.
PROBE(probe_write) {
    FOR_EACH_VECTOR(vector) {
        uint noise = (uint)vector * 2654435761u, odd = 0x01010101u;
        if (vector < target_length / 16)
            TARGET[vector] = make_uint4(noise | odd, 3 * noise | odd, 5 * noise | odd, ~noise | odd);
    }
}

PROBE(probe_copy) {
    FOR_EACH_VECTOR(vector) {
        if (vector < target_length / 16) TARGET[vector] = SOURCE[vector];
    }
}

#ifdef REAL_BYTES

#if REAL_BYTES == 8
typedef double real;
#else
typedef float real;
#endif
#define CHAINS 12
#define STEPS (PER_ITEM * FMAS_PER_BYTE / CHAINS)

// Independent chains of multiply-adds that count their own steps. Each thread writes 1 if all did.
PROBE(probe_fma) {
    u64 start = ((u64)blockIdx.x * GROUP_SIZE + threadIdx.x) * PER_ITEM;
    if (start >= target_length) return;
    real one = source_length > 0, chains[CHAINS];  // A 1 that the compiler cannot fold.
    for (int chain = 0; chain < CHAINS; chain++) chains[chain] = chain;
#pragma unroll 32
    for (int step = 0; step < STEPS; step++)
        for (int chain = 0; chain < CHAINS; chain++) chains[chain] = fma(chains[chain], one, one);
    bool counted = true;
    for (int chain = 0; chain < CHAINS; chain++) counted &= chains[chain] == chain + STEPS;
    target[target_offset + start] = counted;
}

#endif
