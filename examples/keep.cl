__kernel void keep(__global const float *x, int n, float threshold, __global float *kept,
                   __global uint *count) {
    int i = get_global_id(0);
    if (i < n && x[i] > threshold) kept[atomic_inc(count)] = x[i];
}
