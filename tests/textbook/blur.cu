#include "window.h"

__global__ void blur(cudaTextureObject_t in, float *out, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    float sum = 0;
    for (int j = -RADIUS; j <= RADIUS; j++)
        for (int i = -RADIUS; i <= RADIUS; i++) sum += tex2D<float>(in, x + i + 0.5f, y + j + 0.5f);
    out[y * width + x] = sum / (SIDE * SIDE);
}
