template <typename T, int BLOCK>
__global__ void reduce(const T *x, int n, T *sums) {
    __shared__ T partial[BLOCK];
    int i = blockIdx.x * BLOCK + threadIdx.x;
    partial[threadIdx.x] = i < n ? x[i] : 0;
    for (int half = BLOCK / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
    }
    if (threadIdx.x == 0) sums[blockIdx.x] = partial[0];
}

__global__ void scan_blocks(const int *x, int n, int *out, int *totals) {
    extern __shared__ int running[];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    running[t] = i < n ? x[i] : 0;
    for (int step = 1; step < blockDim.x; step *= 2) {
        __syncthreads();
        int before = t >= step ? running[t - step] : 0;
        __syncthreads();
        running[t] += before;
    }
    if (i < n) out[i] = running[t];
    if (t == blockDim.x - 1) totals[blockIdx.x] = running[t];
}

__global__ void add_totals(int *out, int n, const int *totals) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n && blockIdx.x > 0) out[i] += totals[blockIdx.x - 1];
}
