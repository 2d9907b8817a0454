__kernel void reduce(__global const float *x, int n, __global float *sums, __local float *partial) {
    int t = get_local_id(0), i = get_global_id(0);
    partial[t] = i < n ? x[i] : 0;
    for (int width = get_local_size(0) / 2; width > 0; width /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (t < width) partial[t] += partial[t + width];
    }
    if (t == 0) sums[get_group_id(0)] = partial[0];
}

__kernel void scan_blocks(__global const int *x, int n, __global int *out, __global int *totals,
                          __local int *running) {
    int t = get_local_id(0), i = get_global_id(0);
    running[t] = i < n ? x[i] : 0;
    for (int step = 1; step < get_local_size(0); step *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int before = t >= step ? running[t - step] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        running[t] += before;
    }
    if (i < n) out[i] = running[t];
    if (t == get_local_size(0) - 1) totals[get_group_id(0)] = running[t];
}

__kernel void add_totals(__global int *out, int n, __global const int *totals) {
    int i = get_global_id(0);
    if (i < n && get_group_id(0) > 0) out[i] += totals[get_group_id(0) - 1];
}
