"""Plain CuPy expressions. Its sparse product is cuSPARSE's, and its dense one is cuBLAS's."""

import cupy
from cupyx.scipy.sparse import csr_matrix

from benchmarks.peers import Array, Call, expressions


def gapmap(row: Array) -> Call:
    blocks = cupy.asarray(row).reshape(-1, expressions.BLOCK)
    return lambda: expressions.is_residue(blocks).sum(axis=1, dtype=cupy.uint32)


def revcomp(row: Array) -> Call:
    row, table = cupy.asarray(row), cupy.asarray(expressions.COMPLEMENT)
    return lambda: table[row[::-1]]


def kmers(row: Array, k: int) -> Call:
    row, table = cupy.asarray(expressions.padded_for_kmers(row, k)), cupy.asarray(expressions.BASE)
    return lambda: expressions.canonical_kmers(table[row], k, lambda a: a.astype(cupy.int64))


def chisq(*arrays: Array) -> Call:
    models, observed, sigma = expressions.in_segments(*map(cupy.asarray, arrays))
    return lambda: cupy.square((models - observed) / sigma).sum(axis=-1)


def spmv(pointers: Array, columns: Array, values: Array, x: Array) -> Call:
    indices = cupy.asarray(columns, cupy.int32), cupy.asarray(pointers, cupy.int32)
    matrix = csr_matrix((cupy.asarray(values), *indices), (len(pointers) - 1, len(x)))
    x = cupy.asarray(x)
    return lambda: matrix @ x


def matmul(a: Array, b: Array, n: int) -> Call:
    """In plain fp32, unless CUPY_TF32 is set."""
    a, b = cupy.asarray(a).reshape(n, n), cupy.asarray(b).reshape(n, n)
    c = cupy.empty_like(a)
    return lambda: cupy.matmul(a, b, out=c)
