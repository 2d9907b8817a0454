"""Ten products with one sparse matrix, which stays on the device from call to call."""

from typing import Any

import numpy as np
import scipy.sparse

import bench

PRODUCTS, ENTRIES_IN_A_ROW = 10, 12


def products(matrix: Any, x: np.ndarray) -> np.ndarray:
    for _ in range(PRODUCTS):
        x = matrix @ x
    return x


def make(rng: np.random.Generator, n: int) -> tuple[Any, ...]:
    count = n * ENTRIES_IN_A_ROW
    values = rng.random(count, "f4") / (ENTRIES_IN_A_ROW / 2)
    starts = np.arange(0, count + 1, ENTRIES_IN_A_ROW, dtype="i4")
    matrix = scipy.sparse.csr_array((values, rng.integers(0, n, count, "i4"), starts), (n, n))
    return matrix, rng.random(n, "f4")


def launch(device: Any, matrix: Any, x: Any) -> Any:
    rows = matrix.shape[0]
    for _ in range(PRODUCTS):
        y = device.empty(rows, "f4")
        device.launch("csr", rows, np.int32(rows), matrix.indptr, matrix.indices, matrix.data, x, y)
        x = y
    return x


peers = {"mine": bench.Kernels(launch, cuda="products.cu", opencl="products.cl")}

if __name__ == "__main__":
    print(bench.ask(products, make, peers, resident=["matrix"]))
