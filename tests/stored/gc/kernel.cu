// One thread per tile. Each array arrives as a pointer, an offset and a length, in elements.

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned long long u64;

#define TILE 256

extern "C" __global__ void count_gc(const uchar *row, u64 row_offset, u64 row_length,
                                    ushort *counts, u64 counts_offset, u64 counts_length) {
    row += row_offset;
    counts += counts_offset;
    u64 tile = (u64)blockIdx.x * blockDim.x + threadIdx.x;
    if (tile >= counts_length) return;  // The launch is rounded up to whole groups.

    row += tile * TILE;
    int length = min((u64)TILE, row_length - tile * TILE), count = 0;
    for (int i = 0; i < length; i++) {
        uchar upper = row[i] & 0xdf;
        count += (upper == 'G') | (upper == 'C');
    }
    counts[tile] = count;
}
