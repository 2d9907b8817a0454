// The number of residues in each 4 KiB block of a row. See reference/gapmap.py.
// Each array arrives as a pointer, an offset and a length; GROUP_SIZE comes from the harness.

typedef unsigned char uchar;
typedef unsigned int uint;
typedef unsigned long long u64;

#define BLOCK 4096

__device__ uint is_residue(uchar byte) { return byte != '-' && byte != '.' && byte != '~'; }

// One thread per block. Neighbouring threads read 4 KiB apart, so no load is coalesced.
extern "C" __global__ void gapmap_naive(const uchar *row, u64 row_offset, u64 row_length,
                                        uint *counts, u64 counts_offset, u64 counts_length) {
    row += row_offset;
    counts += counts_offset;
    u64 block = (u64)blockIdx.x * GROUP_SIZE + threadIdx.x;
    if (block >= counts_length) return;

    u64 stop = min((block + 1) * BLOCK, row_length);
    uint residues = 0;
    for (u64 column = block * BLOCK; column < stop; column++) residues += is_residue(row[column]);
    counts[block] = residues;
}

#define LANES 32
#define LOADS (BLOCK / 16 / LANES)

// Four bytes at once. Adding 128 - limit to a byte's low seven bits sets its top bit exactly when
// it reaches the limit. '-' and '.' are neighbours, so two limits find both. '~' is 126: with its
// lowest bit flipped, it alone reaches 127.
__device__ uint count_gaps(uint word) {
    uint low_bits = word & 0x7f7f7f7fu;
    uint from_dash = low_bits + 0x01010101u * (128 - '-');
    uint past_dot = low_bits + 0x01010101u * (128 - '.' - 1);
    uint tilde = (low_bits ^ 0x01010101u) + 0x01010101u;
    return __popc(((from_dash & ~past_dot) | tilde) & ~word & 0x80808080u);
}

// One warp per block. Each lane issues all its 16-byte loads before it uses one, neighbouring
// lanes read neighbouring addresses, and shuffles sum the lanes without shared memory.
extern "C" __global__ void gapmap_tuned(const uchar *__restrict__ row, u64 row_offset,
                                        u64 row_length, uint *__restrict__ counts,
                                        u64 counts_offset, u64 counts_length) {
    row += row_offset;
    counts += counts_offset;
    u64 block = ((u64)blockIdx.x * GROUP_SIZE + threadIdx.x) / LANES;
    uint lane = threadIdx.x % LANES;
    if (block >= counts_length) return;

    uint residues = 0;
    if ((block + 1) * BLOCK <= row_length) {
        const uint4 *vectors = (const uint4 *)(row + block * BLOCK) + lane;
        uint4 loaded[LOADS];
#pragma unroll
        for (int i = 0; i < LOADS; i++) loaded[i] = vectors[i * LANES];
#pragma unroll
        for (int i = 0; i < LOADS; i++)
            residues += 16 - count_gaps(loaded[i].x) - count_gaps(loaded[i].y) -
                        count_gaps(loaded[i].z) - count_gaps(loaded[i].w);
    } else {
        for (u64 column = block * BLOCK + lane; column < row_length; column += LANES)
            residues += is_residue(row[column]);
    }

    for (int step = LANES / 2; step > 0; step /= 2)
        residues += __shfl_down_sync(0xffffffffu, residues, step);
    if (lane == 0) counts[block] = residues;
}
