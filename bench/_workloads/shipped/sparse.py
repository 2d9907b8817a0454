"""The operator of `spmv` at any size: a matrix, cut to its first rows or repeated."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Matrix: TypeAlias = "csr_array[np.float64]"

INDEX = "uint32"
_INDEX_BYTES = 4
# A prime, so that repeats never line up with a tile.
_SIDE = 65_521
_BAND = 2048


def generate_matrix(seed: int) -> Matrix:
    """Half of its rows have under ten entries, and a few have thousands, as in a web graph."""
    rng = np.random.default_rng(seed)
    lengths = np.minimum(np.floor(rng.pareto(1.5, _SIDE) * 10), _SIDE // 8).astype(np.int64)
    rows = np.repeat(np.arange(_SIDE), lengths)
    # Most entries lie near the diagonal. The rest crowd into few columns, which makes Aᵀ uneven.
    near = rows + rng.laplace(0, np.repeat(np.maximum(_BAND / 16, lengths), lengths))
    popular = rng.permutation(_SIDE)[(_SIDE * rng.random(len(rows)) ** 4).astype(np.int64)]
    columns = np.where(rng.random(len(rows)) < 0.8, near.astype(np.int64) % _SIDE, popular)
    return from_entries(rng.uniform(-1, 1, len(rows)), rows, columns, (_SIDE, _SIDE))


def from_entries(
    values: NDArray[np.float64], rows: NDArray[Any], columns: NDArray[Any], shape: tuple[int, int]
) -> Matrix:
    from scipy.sparse import csr_array  # Slow to import, and few commands need it.

    return csr_array((values, (rows, columns)), shape)


@dataclass(frozen=True)
class Operator:
    """So many copies of a block along the diagonal."""

    block: Matrix
    copies: int = 1

    @property
    def shape(self) -> tuple[int, int]:
        return self.copies * self.block.shape[0], self.copies * self.block.shape[1]

    def pointers(self, rows: NDArray[np.int64]) -> NDArray[np.int64]:
        """Give where those rows start among the entries."""
        copy, row = np.divmod(rows, max(1, self.block.shape[0]))
        starts: NDArray[np.int64] = copy * self.block.nnz + self.block.indptr[row]
        return starts

    def write(self, pointers: NDArray[Any], columns: NDArray[Any], values: NDArray[Any]) -> None:
        block = self.block
        pointers[:] = self.pointers(np.arange(len(pointers)))
        for copy in range(self.copies):
            entries = slice(copy * block.nnz, (copy + 1) * block.nnz)
            columns[entries] = block.indices.astype(np.int64) + copy * block.shape[1]
            values[entries] = block.data


class Sizer:
    """It gives the operator of a product with the matrix at a size, which counts the vector."""

    def __init__(self, matrix: Matrix, product: str, real_bytes: int) -> None:
        self._matrix, self._product, self._real_bytes = matrix, product, real_bytes
        self._cuts: dict[int, Matrix] = {}

    @property
    def whole_bytes(self) -> int:
        return int(self._bytes_by_rows[-1])

    def at(self, size: int) -> Operator:
        rows = max(1, int(np.searchsorted(self._bytes_by_rows, size, "right")) - 1)
        if rows not in self._cuts:
            self._cuts[rows] = self._for_product(self._first(rows))
        return Operator(self._cuts[rows], max(1, round(size / self.whole_bytes)))

    @cached_property
    def _bytes_by_rows(self) -> NDArray[np.int64]:
        """Give the bytes for each number of first rows, without the columns that they leave out."""
        matrix, real = self._matrix, self._real_bytes
        entries = matrix.indptr.astype(np.int64)
        first_uses = np.sort(np.unique(matrix.indices, return_index=True)[1])
        rows, columns = np.arange(len(entries)), np.searchsorted(first_uses, entries)
        columns[-1] = matrix.shape[1]
        forward = _INDEX_BYTES * (rows + entries) + real * (entries + columns)
        transposed = _INDEX_BYTES * (columns + entries) + real * (entries + rows)
        sizes = {"forward": forward, "transposed": transposed, "both": forward + transposed}
        chosen: NDArray[np.int64] = sizes[self._product]
        return chosen + _INDEX_BYTES  # There is one more pointer than rows.

    def _first(self, rows: int) -> Matrix:
        if rows == self._matrix.shape[0]:
            return self._matrix
        cut = self._matrix[:rows]
        return cut[:, np.unique(cut.indices)]

    def _for_product(self, matrix: Matrix) -> Matrix:
        """A fitting loop stores Aᵀ by rows too, since scattered sums would need atomics."""
        from scipy.sparse import block_diag, csr_array

        parts: dict[str, list[Any]]
        parts = {"forward": [matrix], "transposed": [matrix.T], "both": [matrix, matrix.T]}
        return csr_array(block_diag(parts[self._product], "csr"))
