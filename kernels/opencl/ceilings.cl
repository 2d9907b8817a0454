// Probes of what the hardware allows. Each does the least work that still moves every byte, or
// runs every multiply-add. Lengths are whole tiles of 4 KiB.

#define PROBE(name)                                                                              \
    __kernel void name(__global const uchar *restrict source, ulong source_offset,               \
                       ulong source_length, __global uchar *restrict target,                     \
                       ulong target_offset, ulong target_length)
#define SOURCE ((__global const vector_t *)(source + source_offset))
#define TARGET ((__global vector_t *)(target + target_offset))

#if CPU_SHAPE

// A work-item takes a long run of cache lines. Which of STREAMS, PREFETCH_LINES, MIRRORED and
// STREAMING_STORES help depends on the processor, so the harness tries several settings.
typedef uint16 vector_t;
#define FOR_EACH_VECTOR(vector)                                                                  \
    ulong first = (ulong)get_global_id(0) * (PER_ITEM / 64);                               \
    ulong stride = min((ulong)PER_ITEM, target_length - first * 64) / 64 / STREAMS;        \
    for (ulong line = first; line < first + stride; line++)                                      \
        _Pragma("unroll") for (ulong i = 0, vector = line; i < STREAMS; i++, vector += stride)

#else

// Neighbouring work-items take neighbouring 16-byte vectors.
typedef uint4 vector_t;
#define LOADS (PER_ITEM / 16)
#define FOR_EACH_VECTOR(vector)                                                                  \
    ulong vector = (ulong)get_group_id(0) * GROUP_SIZE * LOADS + get_local_id(0);                \
    _Pragma("unroll") for (int i = 0; i < LOADS; i++, vector += GROUP_SIZE)                      \
        if (vector < target_length / 16)

#endif

#include "prefetch.h"

#if PREFETCH_LINES
#define PREFETCH(vector) PREFETCH_L2(vector + PREFETCH_LINES)
#else
#define PREFETCH(vector)
#endif

#if HAS_CPU_BUILTINS && STREAMING_STORES
#define STORE(value, address) __builtin_nontemporal_store(value, address)
#else
#define STORE(value, address) *(address) = value
#endif

// Sets target[0] if a byte is not ASCII. Text has none, but every load is needed to know that.
PROBE(probe_read) {
    vector_t bits = 0;
    FOR_EACH_VECTOR(vector) {
        PREFETCH(SOURCE + vector);
        bits |= SOURCE[vector];
    }
#if CPU_SHAPE
    // PoCL 3 on AMD's Zen 4 links a built-in function of a 64-byte vector wrongly.
    uint4 folded = bits.lo.lo | bits.lo.hi | bits.hi.lo | bits.hi.hi;
#else
    uint4 folded = bits;
#endif
    if (any((folded & 0x80808080u) != 0)) target[target_offset] = 1;
}

// Writes odd bytes that vary, since a card may compress a constant.
PROBE(probe_write) {
    FOR_EACH_VECTOR(vector) {
        vector_t noise = (uint)vector * 2654435761u;
        noise.odd *= 3;
        STORE(noise | 0x01010101u, TARGET + vector);
    }
}

PROBE(probe_copy) {
    FOR_EACH_VECTOR(vector) {
#if MIRRORED
        // A load waits for an earlier store at the same offset of another page. Reading from the
        // far end keeps the two apart.
        ulong from = target_length / sizeof(vector_t) - 1 - vector;
        PREFETCH(SOURCE + from - 2 * PREFETCH_LINES);
#else
        ulong from = vector;
        PREFETCH(SOURCE + from);
#endif
        STORE(SOURCE[from], TARGET + vector);
    }
}

#ifdef REAL_BYTES

#if REAL_BYTES == 8
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double scalar;
#else
typedef float scalar;
#endif

// On a CPU each chain fills one vector register.
#if !CPU_SHAPE
#define LANES 1
#elif defined(__AVX512F__)
#define LANES (64 / REAL_BYTES)
#elif defined(__AVX__)
#define LANES (32 / REAL_BYTES)
#else
#define LANES (16 / REAL_BYTES)
#endif

#if CPU_SHAPE
typedef scalar real __attribute__((ext_vector_type(LANES)));
#else
typedef scalar real;
#endif
#define LANE(value, lane) ((scalar *)&(value))[lane]
#define CHAINS 12
#define STEPS (PER_ITEM * FMAS_PER_BYTE / CHAINS / LANES)

// Independent chains of multiply-adds that count their own steps. Each item writes 1 if all did.
#if CPU_SHAPE && defined(__AVX512F__)
__attribute__((min_vector_width(512)))  // Or newer compilers split each vector in two.
#endif
PROBE(probe_fma) {
    ulong start = (ulong)get_global_id(0) * PER_ITEM;
    if (start >= target_length) return;
    real one = (scalar)(source_length > 0);  // A 1 that the compiler cannot fold.
    real lanes, chains[CHAINS];
    for (int lane = 0; lane < LANES; lane++) LANE(lanes, lane) = lane;
#pragma unroll
    for (int chain = 0; chain < CHAINS; chain++) chains[chain] = lanes + (scalar)chain;
#pragma unroll 16
    for (int step = 0; step < STEPS; step++)
#pragma unroll
        for (int chain = 0; chain < CHAINS; chain++) chains[chain] = chains[chain] * one + one;

    real error = 0;
#pragma unroll
    for (int chain = 0; chain < CHAINS; chain++)
        error += chains[chain] - lanes - (scalar)(chain + STEPS);
    bool counted = true;
    for (int lane = 0; lane < LANES; lane++) counted &= LANE(error, lane) == 0;
    target[target_offset + start] = counted;
}

#endif
