#include <stdint.h>
#include <stdio.h>

#include "cuda_runtime.h"

__global__ void histogram(const uint8_t *bytes, uint32_t n, uint32_t *bins) {
    __shared__ uint32_t own[256];
    own[threadIdx.x] = 0;
    __syncthreads();
    for (uint32_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&own[bytes[i]], 1);
    __syncthreads();
    atomicAdd(&bins[threadIdx.x], own[threadIdx.x]);
}
