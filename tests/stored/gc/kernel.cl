// One work-item per tile. Each array arrives as a pointer, an offset and a length, in elements.

#define TILE 256

__kernel void count_gc(__global const uchar *row, ulong row_offset, ulong row_length,
                       __global ushort *counts, ulong counts_offset, ulong counts_length) {
    row += row_offset;
    counts += counts_offset;
    ulong tile = get_global_id(0);
    if (tile >= counts_length) return;  // The launch is rounded up to whole groups.

    row += tile * TILE;
    int length = min((ulong)TILE, row_length - tile * TILE), count = 0;
    for (int i = 0; i < length; i++) {
        uchar upper = row[i] & 0xdf;
        count += (upper == 'G') | (upper == 'C');
    }
    counts[tile] = count;
}
