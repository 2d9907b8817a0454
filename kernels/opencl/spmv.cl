// A sparse matrix times a vector, in compressed rows. See reference/spmv.py.
// Each array arrives as a pointer, an offset and a length; REAL, GROUP_SIZE, PER_ITEM, CPU_SHAPE
// and, for the variant that reads x through an image, TEXTURE come from the harness.

#if REAL_BYTES == 8
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
typedef REAL real;

#define SPMV(name, x_type)                                                                       \
    __kernel void name(                                                                          \
        __global const uint *restrict pointers, ulong pointers_offset, ulong pointers_length,    \
        __global const uint *restrict columns, ulong columns_offset, ulong columns_length,       \
        __global const real *restrict values, ulong values_offset, ulong values_length,          \
        x_type x, ulong x_offset, ulong x_length,                                                \
        __global real *restrict y, ulong y_offset, ulong rows)

// One work-item per row. On a GPU, a wave waits for its longest row, and no load coalesces.
SPMV(spmv_naive, __global const real *restrict) {
    pointers += pointers_offset;
    ulong row = get_global_id(0);
    if (row >= rows) return;
    real total = 0;
    for (uint entry = pointers[row] - pointers[0]; entry < pointers[row + 1] - pointers[0]; entry++)
        total += values[values_offset + entry] * x[columns[columns_offset + entry]];
    y[y_offset + row] = total;
}

#if TEXTURE
#define TUNED SPMV(spmv_texture, __read_only image1d_buffer_t)
#define WORD(index) read_imageui(x, (int)(index)).x
#else
#define TUNED SPMV(spmv_tuned, __global const real *restrict)
#endif

#if !TEXTURE
#define X(column) x[column]
#elif REAL_BYTES == 4
#define X(column) as_float(WORD(column))
#else
#define X(column) as_double((uint2)(WORD(2 * (column)), WORD(2 * (column) + 1)))
#endif

#if CPU_SHAPE

#define CHUNK 1024
#define LANES 16
#if REAL_BYTES == 8
typedef double16 real16;
typedef long16 mask16;
#else
typedef float16 real16;
typedef int16 mask16;
#endif
typedef real16 unaligned16 __attribute__((aligned(REAL_BYTES)));

#include "prefetch.h"

// The next chunk is fetched while this one is summed.
#define FETCH_NEXT(entry) PREFETCH_L1(values + (entry) + CHUNK), PREFETCH_L1(columns + (entry) + CHUNK)

// A loop over one short row ends where the processor does not expect it, which costs more than the
// row. So a work-item multiplies a chunk of entries in one loop, and then sums each row under a mask.
TUNED {
    pointers += pointers_offset;
    columns += columns_offset;
    values += values_offset;
    ulong row = get_global_id(0) * PER_ITEM, last_row = min(row + PER_ITEM, rows);
    if (row >= rows) return;
    const mask16 lanes = (mask16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    ulong base = pointers[0], end = pointers[last_row] - base;
    real products[CHUNK + LANES];
    real16 sum = 0;
    for (ulong chunk = pointers[row] - base; row < last_row; chunk += CHUNK) {
        long count = min((ulong)CHUNK, end - chunk), at = 0;
        // Plain loads of x beat the gather instruction, which microcode makes slow on many CPUs.
#pragma clang loop vectorize(disable) unroll_count(8)
        for (long i = 0; i < count; i++) products[i] = values[chunk + i] * X(columns[chunk + i]);
        for (; row < last_row; row++) {
            long stop = pointers[row + 1] - base - chunk, here = min(stop, count);
            FETCH_NEXT(chunk + at);
            for (; at + LANES < here; at += LANES) {
                FETCH_NEXT(chunk + at + LANES);
                sum += *(unaligned16 *)(products + at);
            }
            sum += lanes < (mask16)(here - at) ? *(unaligned16 *)(products + at) : (real16)0;
            if (stop > count) break;  // The row goes on in the next chunk.
            sum.lo += sum.hi, sum.lo.lo += sum.lo.hi, sum.s01 += sum.s23;
            y[y_offset + row] = sum.s0 + sum.s1;
            sum = 0, at = stop;
        }
    }
}

#else

#define TURNS (32 / REAL_BYTES)
#define CHUNK (GROUP_SIZE * TURNS)
#define RUN 16
// One spare word in 32 puts the runs of a wave in different banks.
#define PRODUCT(i) products[(i) + (i) / 32]

// A group takes GROUP_SIZE rows. Its work-items multiply their entries a chunk at a time, whichever
// row each belongs to, so the loads coalesce and the work is even. Each then adds up its own row
// from local memory, where sums of runs of 16 keep a long row short.
TUNED {
    __local real products[CHUNK + CHUNK / 32], runs[CHUNK / RUN];
    pointers += pointers_offset;
    columns += columns_offset;
    values += values_offset;
    uint item = get_local_id(0);
    ulong first_row = min((ulong)get_group_id(0) * GROUP_SIZE, rows), row = first_row + item;
    uint base = pointers[0], end = pointers[min(first_row + GROUP_SIZE, rows)] - base;
    uint start = pointers[min(row, rows)] - base, stop = pointers[min(row + 1, rows)] - base;

    real total = 0;
    for (uint chunk = pointers[first_row] - base; chunk < end; chunk += CHUNK) {
        uint column[TURNS];
        real value[TURNS];
#pragma unroll
        for (uint turn = 0; turn < TURNS; turn++) {
            uint entry = min(chunk + turn * GROUP_SIZE + item, end - 1);
            column[turn] = columns[entry], value[turn] = values[entry];
        }
#pragma unroll
        for (uint turn = 0; turn < TURNS; turn++)
            PRODUCT(turn * GROUP_SIZE + item) = value[turn] * X(column[turn]);
        barrier(CLK_LOCAL_MEM_FENCE);

        if (item < CHUNK / RUN) {
            real sum = 0;
#pragma unroll
            for (uint i = 0; i < RUN; i++) sum += PRODUCT(item * RUN + i);
            runs[item] = sum;
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        uint i = max(start, chunk) - chunk, last = min(max(stop, chunk) - chunk, (uint)CHUNK);
        for (; i < last && i % RUN; i++) total += PRODUCT(i);
        for (; i + RUN <= last; i += RUN) total += runs[i / RUN];
        for (; i < last; i++) total += PRODUCT(i);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (row < rows) y[y_offset + row] = total;
}

#endif
