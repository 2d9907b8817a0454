"""A sparse matrix times a vector, in compressed rows.

Row r has the entries from ``pointers[r]`` up to ``pointers[r + 1]``, counted from ``pointers[0]``.
Aᵀ·y is the same product with the transpose's rows, and both at once are those of [[A, 0], [0, Aᵀ]].
"""

from typing import TypeAlias

Reals: TypeAlias = "memoryview[float]"

# Compiled, a signed index would be tested for being negative.
LOCAL_TYPES = dict.fromkeys(("start", "stop"), "uint64")


def spmv(pointers: memoryview, columns: memoryview, values: Reals, x: Reals, y: Reals) -> None:
    for row in range(len(y)):
        start, stop = pointers[row] - pointers[0], pointers[row + 1] - pointers[0]
        y[row] = 0
        total = y[row]  # Compiled, a plain 0.0 would make the sum float64.
        for entry in range(start, stop):
            total += values[entry] * x[columns[entry]]
        y[row] = total
