__constant__ float weights[2];

__global__ void step_heat(const float *in, float *out, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    int i = y * width + x;
    if (x == 0 || y == 0 || x == width - 1 || y == height - 1)
        out[i] = in[i];
    else
        out[i] = weights[0] * in[i] +
                 weights[1] * (in[i - width] + in[i + width] + in[i - 1] + in[i + 1]);
}
