__kernel void step_heat(__global const float *in, __global float *out, int width, int height,
                        __constant float *weights) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height) return;
    int i = y * width + x;
    if (x == 0 || y == 0 || x == width - 1 || y == height - 1)
        out[i] = in[i];
    else
        out[i] = weights[0] * in[i] +
                 weights[1] * (in[i - width] + in[i + width] + in[i - 1] + in[i + 1]);
}
