"""Counts G and C. Edit this, the reference and the kernels until they do your own work."""

import numpy as np

import bench


def with_numpy(row):
    """The code that you run today. It is checked, and competes as a CPU case."""
    return np.count_nonzero(row & 0xDB == ord("C"))  # The mask makes G, g and c into C.


workload = bench.Workload(
    name="gc",
    arrays=[
        bench.Array("row", "input", "uint8", per_tile=256),
        bench.Array("counts", "output", "uint16", per_tile=1),  # One for each tile of the row.
        bench.Array("total", "output", "uint64", length=1),  # The answer, which `finish` writes.
    ],
    function="count_gc",
    reference="reference.py",
    cuda="kernel.cu",
    opencl="kernel.cl",
    peers={"numpy": with_numpy},
)
