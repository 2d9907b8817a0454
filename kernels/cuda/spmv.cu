// A sparse matrix times a vector, in compressed rows. See reference/spmv.py.
// Each array arrives as a pointer, an offset and a length; REAL, GROUP_SIZE and, for the variant
// that reads x through a texture, TEXTURE come from the harness.

typedef unsigned int uint;
typedef unsigned long long u64;
typedef REAL real;

#define SPMV(name, x_type)                                                                       \
    extern "C" __global__ void name(                                                             \
        const uint *__restrict__ pointers, u64 pointers_offset, u64 pointers_length,             \
        const uint *__restrict__ columns, u64 columns_offset, u64 columns_length,                \
        const real *__restrict__ values, u64 values_offset, u64 values_length,                   \
        x_type x, u64 x_offset, u64 x_length, real *__restrict__ y, u64 y_offset, u64 rows)

// One thread per row. A warp waits for its longest row, and its loads do not coalesce.
SPMV(spmv_naive, const real *__restrict__) {
    pointers += pointers_offset;
    u64 row = (u64)blockIdx.x * GROUP_SIZE + threadIdx.x;
    if (row >= rows) return;
    real total = 0;
    for (uint entry = pointers[row] - pointers[0]; entry < pointers[row + 1] - pointers[0]; entry++)
        total += values[values_offset + entry] * x[columns[columns_offset + entry]];
    y[y_offset + row] = total;
}

#define TURNS (32 / REAL_BYTES)
#define CHUNK (GROUP_SIZE * TURNS)
#define RUN 16
// One spare word in 32 puts the runs of a warp in different banks.
#define PRODUCT(i) products[(i) + (i) / 32]

#if !TEXTURE
#define X(column) x[column]
#elif REAL_BYTES == 4
#define X(column) __uint_as_float(tex1Dfetch<uint>(x, column))
#else
#define X(column) \
    __hiloint2double(tex1Dfetch<uint>(x, 2 * (column) + 1), tex1Dfetch<uint>(x, 2 * (column)))
#endif

// A group takes GROUP_SIZE rows. Its threads multiply their entries a chunk at a time, whichever
// row each belongs to, so the loads coalesce and the work is even. Each thread then adds up its own
// row from shared memory, where sums of runs of 16 keep a long row short.
#if TEXTURE
SPMV(spmv_texture, cudaTextureObject_t) {
#else
SPMV(spmv_tuned, const real *__restrict__) {
#endif
    __shared__ real products[CHUNK + CHUNK / 32], runs[CHUNK / RUN];
    pointers += pointers_offset;
    columns += columns_offset;
    values += values_offset;
    u64 first_row = (u64)blockIdx.x * GROUP_SIZE, row = first_row + threadIdx.x;
    if (first_row >= rows) return;
    uint base = pointers[0], end = pointers[min(first_row + GROUP_SIZE, rows)] - base;
    uint start = pointers[min(row, rows)] - base, stop = pointers[min(row + 1, rows)] - base;

    real total = 0;
    for (uint chunk = pointers[first_row] - base; chunk < end; chunk += CHUNK) {
        uint column[TURNS];
        real value[TURNS];
#pragma unroll
        for (uint turn = 0; turn < TURNS; turn++) {
            uint entry = min(chunk + turn * GROUP_SIZE + threadIdx.x, end - 1);
            column[turn] = columns[entry], value[turn] = values[entry];
        }
#pragma unroll
        for (uint turn = 0; turn < TURNS; turn++)
            PRODUCT(turn * GROUP_SIZE + threadIdx.x) = value[turn] * X(column[turn]);
        __syncthreads();

        if (threadIdx.x < CHUNK / RUN) {
            real sum = 0;
#pragma unroll
            for (uint i = 0; i < RUN; i++) sum += PRODUCT(threadIdx.x * RUN + i);
            runs[threadIdx.x] = sum;
        }
        __syncthreads();

        uint i = max(start, chunk) - chunk, last = min(max(stop, chunk) - chunk, (uint)CHUNK);
        for (; i < last && i % RUN; i++) total += PRODUCT(i);
        for (; i + RUN <= last; i += RUN) total += runs[i / RUN];
        for (; i < last; i++) total += PRODUCT(i);
        __syncthreads();
    }
    if (row < rows) y[y_offset + row] = total;
}
