"""SciPy's compressed rows, on one core."""

import numpy as np
from scipy.sparse import csr_array

from benchmarks.peers import Array, Call


def spmv(pointers: Array, columns: Array, values: Array, x: Array) -> Call:
    indices = columns.astype(np.int32), pointers.astype(np.int32)
    matrix = csr_array((values, *indices), (len(pointers) - 1, len(x)))
    return lambda: matrix @ x
