"""The description of `matmul`."""

from collections.abc import Iterator, Mapping
from math import sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench._inputs.numbers import fill_uniform
from bench._workloads import cublas
from bench._workloads.geometry import Geometry, Variant, tunable
from bench._workloads.parameters import DTYPE, Parameter
from bench._workloads.problem import Array, Arrays, Problem, bytes_of_input
from bench._workloads.task import Example, Oracle, Peer, Task

# A work-group of a tuned kernel computes a square of this side.
_BLOCK = 128
_BLOCKS_TO_FILL_A_CARD = 512
_EDGES = (
    *((0, 1), (1, 1), (2, 2), (5, 3), (4, 4), (7, 7), (8, 8), (9, 9), (17, 16), (13, 17)),
    *((127, 31), (128, 32), (129, 33), (6, 128), (5, 129), (3, 260), (2100, 5), (129, 132)),
)


def _with_numpy(a: NDArray[Any], b: NDArray[Any], c: NDArray[Any], n: int) -> None:
    np.matmul(a.reshape(-1, n), b.reshape(n, n), out=c.reshape(-1, n))


class Matmul(Task):
    workload = "matmul"
    summary = "multiply two dense matrices"
    parameters = (DTYPE, Parameter("n", "the side, in place of --sizes", (), range(1, 1 << 17)))
    reference_rate = 5e9
    oracle = Oracle("NumPy", _with_numpy)

    @property
    def variants(self) -> Mapping[str, Variant]:
        """The unit of work is an element of the product, whose rows are padded to whole blocks."""
        return {
            "tuned": Variant(
                cpu=Geometry(1, _BLOCK**2), gpu=tunable(256, _BLOCK**2 // 256, per_items=(16,))
            ),
            "naive": Variant(cpu=Geometry(_BLOCK, 1), gpu=Geometry(_BLOCK, 1)),
        }

    @property
    def peers(self) -> Mapping[str, Peer]:
        blas = np.show_config("dicts").get("Build Dependencies", {}).get("blas", {})
        return {
            "blas": Peer(_with_numpy, f"NumPy with {blas.get('name', 'its own BLAS')}"),
            "cublas": Peer(cublas.multiply, "cuBLAS", "cuda"),
        }

    @property
    def fixed_size(self) -> int | None:
        return self._shaped(n, n).size if (n := self.values.get("n")) else None

    def describe(self, size: int) -> Problem:
        n = max(1, round(sqrt(size / (2 * np.dtype(self.values["dtype"]).itemsize))))
        return self._shaped(n, n)

    def _shaped(self, rows: int, n: int) -> Problem:
        dtype, blocks = self.values["dtype"], -(-n // _BLOCK)
        arrays = (
            Array("a", "input", dtype, rows * n, per_tile=_BLOCK * n),
            Array("b", "input", dtype, n * n, shared=True),
            Array("c", "output", dtype, rows * n, per_tile=_BLOCK * n, terms=n),
        )
        return Problem(
            bytes_of_input(arrays),
            arrays,
            tile_units=blocks * _BLOCK**2,
            scalars=(n,),
            flops=2 * rows * n * n,
            least_chunk_tiles=-(-_BLOCKS_TO_FILL_A_CARD // blocks),
        )

    def fill(self, problem: Problem, arrays: Arrays, seed: int) -> None:
        rng = np.random.default_rng(seed)
        fill_uniform(arrays["a"], rng, -1, 1)
        fill_uniform(arrays["b"], rng, -1, 1)

    def edges(self, seed: int) -> Iterator[Example]:
        return (self.example(self._shaped(*shape), seed) for shape in _EDGES)
