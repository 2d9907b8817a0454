// The reverse complement of a row. See reference/revcomp.py.
// Each array arrives as a pointer, an offset and a length; GROUP_SIZE and PER_ITEM come
// from the harness.

typedef unsigned char uchar;
typedef unsigned int uint;
typedef unsigned long long u64;

// XOR with the difference between a pair swaps its letters and keeps their case.
#define SWAP(a, b) (letter == a || letter == b ? a ^ b : 0)

__device__ uchar complement(uchar byte) {
    uchar letter = byte & ~0x20;
    return byte ^ (SWAP('A', 'T') | SWAP('C', 'G') | SWAP('R', 'Y') | SWAP('K', 'M') |
                   SWAP('B', 'V') | SWAP('D', 'H') | (letter == 'U' ? 'U' ^ 'A' : 0));
}

// One thread per byte. The loads coalesce, but a warp moves only 32 bytes at a time.
extern "C" __global__ void revcomp_naive(const uchar *row, u64 row_offset, u64 row_length,
                                         uchar *out, u64 out_offset, u64 out_length) {
    row += row_offset;
    out += out_offset;
    u64 column = (u64)blockIdx.x * GROUP_SIZE + threadIdx.x;
    if (column < out_length) out[column] = complement(row[row_length - 1 - column]);
}

#define LOADS ((PER_ITEM + 15) / 16)
#define GROUP_BYTES (GROUP_SIZE * PER_ITEM)

__device__ uint revcomp_word(uint word, const uchar *table) {
    return table[word >> 24] | table[word >> 16 & 0xff] << 8 | table[word >> 8 & 0xff] << 16 |
           (uint)table[word & 0xff] << 24;
}

// The 16 bytes that begin `skew` bytes into an aligned vector.
__device__ uint4 load_skewed(const uint4 *vector, uint skew) {
    uint4 a = vector[0], b = vector[1];
    if (skew & 8) a = make_uint4(a.z, a.w, b.x, b.y), b = make_uint4(b.z, b.w, 0, 0);
    if (skew & 4) a = make_uint4(a.y, a.z, a.w, b.x), b.x = b.y;
    uint bits = 8 * (skew & 3);
    return make_uint4(__funnelshift_r(a.x, a.y, bits), __funnelshift_r(a.y, a.z, bits),
                      __funnelshift_r(a.z, a.w, bits), __funnelshift_r(a.w, b.x, bits));
}

// Each thread writes aligned 16-byte vectors, neighbouring threads neighbouring ones, and looks
// bytes up in a shared table, where the letters fall in different banks. A row whose length is no
// multiple of 16 is skewed against its output: two aligned loads then make each vector. The
// groups at the ends, where a vector would reach outside the row, go byte by byte.
extern "C" __global__ void revcomp_tuned(const uchar *__restrict__ row, u64 row_offset,
                                         u64 row_length, uchar *__restrict__ out, u64 out_offset,
                                         u64 out_length) {
    __shared__ uchar table[256];
    row += row_offset;
    out += out_offset;
    u64 start = (u64)blockIdx.x * GROUP_BYTES;
    uint skew = (row_offset + row_length) % 16;

    if (start + GROUP_BYTES + skew > out_length || (skew && start == 0)) {
        u64 stop = min(start + GROUP_BYTES, out_length);
        for (u64 column = start + threadIdx.x; column < stop; column += GROUP_SIZE)
            out[column] = complement(row[row_length - 1 - column]);
        return;
    }

    const uint4 *source = (const uint4 *)(row + row_length - start - skew) - 1 - threadIdx.x;
    uint4 *target = (uint4 *)(out + start) + threadIdx.x;
    uint4 loaded[LOADS];
#pragma unroll
    for (int i = 0; i < LOADS; i++)
        loaded[i] = skew ? load_skewed(source - i * GROUP_SIZE, skew) : source[-i * GROUP_SIZE];

    // The table is built while the loads are in flight.
    for (uint byte = threadIdx.x; byte < 256; byte += GROUP_SIZE) table[byte] = complement(byte);
    __syncthreads();

#pragma unroll
    for (int i = 0; i < LOADS; i++)
        target[i * GROUP_SIZE] =
            make_uint4(revcomp_word(loaded[i].w, table), revcomp_word(loaded[i].z, table),
                       revcomp_word(loaded[i].y, table), revcomp_word(loaded[i].x, table));
}
