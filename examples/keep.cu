__global__ void keep(const float *x, int n, float threshold, float *kept, unsigned *count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n && x[i] > threshold) kept[atomicAdd(count, 1)] = x[i];
}
