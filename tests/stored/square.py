import bench


def square(x, y):
    for i in range(len(y)):
        y[i] = x[i] * x[i]


workload = bench.Workload(
    name="square",
    arrays=[
        bench.Array("x", "input", "float32", per_tile=1),
        bench.Array("y", "output", "float32", per_tile=1),
    ],
    reference=square,
    opencl="""
        __kernel void square(__global const float *x, ulong x_offset, ulong x_length,
                             __global float *y, ulong y_offset, ulong y_length) {
            ulong i = get_global_id(0);
            if (i < y_length) y[y_offset + i] = x[x_offset + i] * x[x_offset + i];
        }""",
    peers={"numpy": lambda x: x * x},
    flops=1,
)
frame = bench.run(workload, sizes="1M", effort="quick")
print(frame[["device", "mode", "total_s", "speedup_best_cpu"]])
print(frame.attrs["verdicts"]["square"])
