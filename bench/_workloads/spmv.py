"""The description of `spmv`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from bench._errors import UsageError
from bench._inputs.numbers import fill_uniform
from bench._workloads.geometry import Geometry, Variant, tunable
from bench._workloads.parameters import DTYPE, Parameter, Value
from bench._workloads.problem import Array, Arrays, Problem, bytes_of_input
from bench._workloads.sparse import INDEX, Operator, Sizer, from_entries, generate_matrix
from bench._workloads.task import Example, Task

_TILE_ROWS = 256
_MOST_INDEXED = 2**32 - 1 - 2**16  # A kernel may count a little past the last entry.
_LARGEST_VALUE = {"float32": 1e30, "float64": 1e150}
_MATRIX_SEED = 1
_PIECE_ROWS = 1 << 16
_EDGE_ROW_LENGTHS: tuple[list[int], ...] = (
    *([], [0], [1], [0, 0, 3, 0], [*range(70)], [2] * 255, [8] * 256, [0] * 256 + [5]),
    *([2047, 1, 2048, 0, 2049], [3, 9000, 0, 31, 32, 33] * 2, [1, 0, 40] * 171),
    *([2] * 4095, [1, 0, 0, 17] * 1024, [0] * 600 + [3] * 3500),
)


class Spmv(Task):
    workload = "spmv"
    summary = "multiply a sparse matrix, and its transpose, with a vector"
    parameters = (
        DTYPE,
        Parameter("iterations", "the products with one matrix", (1,), range(1, 100_001)),
        Parameter("product", "A·x, Aᵀ·y or both", ("both",), ("both", "forward", "transposed")),
    )
    reads = "a matrix"

    def _configure(self, chosen: Mapping[str, Value], file: Any) -> None:
        super()._configure(chosen, file)
        self._of_file = None
        if file is not None:
            dtype, largest = self.values["dtype"], np.abs(file.data).max(initial=0)
            if largest > _LARGEST_VALUE[dtype]:
                raise UsageError(f"sums of the matrix's {largest:.3g} could overflow {dtype}")
            self._of_file = Sizer(file, self.values["product"], np.dtype(dtype).itemsize)

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_of_file": None}

    @property
    def _sizer(self) -> Sizer:
        return self._of_file or _generated(self.values["product"], self.values["dtype"])

    @property
    def variants(self) -> Mapping[str, Variant]:
        """The unit of work is a row."""
        cpu = tunable(1, 1024, per_items=(256, 512, 2048, 4096))
        gpu = tunable(256, 1, groups=(64, 128, 512))
        flag = (("TEXTURE", 1),)
        return {
            "tuned": Variant(cpu, gpu),
            "naive": Variant(cpu=Geometry(64, 1), gpu=Geometry(128, 1)),
            "texture": Variant(
                replace(cpu, macros=flag), replace(gpu, macros=flag), textures=("x",)
            ),
        }

    @property
    def file_size(self) -> int | None:
        return self._of_file.whole_bytes if self._of_file else None

    def describe(self, size: int) -> Problem:
        operator = self._sizer.at(size)
        if max(operator.copies * operator.block.nnz, *operator.shape) > _MOST_INDEXED:
            raise UsageError("spmv indexes with 32 bits, too few for that; choose smaller --sizes")
        return self._shaped(operator, self.values["iterations"])

    def _shaped(self, operator: Operator, rounds: int) -> Problem:
        dtype, (rows, columns) = self.values["dtype"], operator.shape
        starts = tuple(operator.pointers(np.append(np.arange(0, rows, _TILE_ROWS), rows)).tolist())
        arrays = (
            Array("pointers", "input", INDEX, rows + 1, _TILE_ROWS, overlap=1, kept=True),
            Array("columns", "input", INDEX, starts[-1], starts=starts, kept=True),
            Array("values", "input", dtype, starts[-1], starts=starts, kept=True),
            Array("x", "input", dtype, columns, shared=True),
            Array("y", "output", dtype, rows, _TILE_ROWS, terms=None),
        )
        size = bytes_of_input(arrays)
        return Problem(size, arrays, tile_units=_TILE_ROWS, flops=2 * starts[-1], rounds=rounds)

    def fill(self, problem: Problem, arrays: Arrays, seed: int) -> None:
        _write(self._sizer.at(problem.size), arrays, seed)

    def edges(self, seed: int) -> Iterator[Example]:
        rng = np.random.default_rng(seed)
        for lengths in _EDGE_ROW_LENGTHS:
            width = 2 * max(lengths, default=0) + 1
            rows = np.repeat(np.arange(len(lengths)), lengths)
            drawn = (rng.choice(width, length, replace=False) for length in lengths)
            columns = np.concatenate([np.zeros(0, np.int64), *drawn])
            values = rng.uniform(-1, 1, len(rows))
            operator = Operator(from_entries(values, rows, columns, (len(lengths), width)))
            problem = self._shaped(operator, min(2, self.values["iterations"]))
            inputs = problem.blank_inputs()
            _write(operator, inputs, seed)
            yield problem, inputs

    def error_scales(self, problem: Problem, arrays: Arrays) -> Arrays:
        """x has random signs, so a row's partial sums stay near the 2-norm of its terms."""
        scales = np.abs(arrays["y"])
        for first in range(0, len(scales), _PIECE_ROWS):
            pointers = arrays["pointers"][first : first + _PIECE_ROWS + 1].astype(np.int64)
            entries, lengths = slice(pointers[0], pointers[-1]), np.diff(pointers)
            terms = arrays["x"][arrays["columns"][entries]].astype(np.float64)
            terms *= arrays["values"][entries]
            rows = np.repeat(np.arange(len(lengths)), lengths)
            norms = np.sqrt(np.bincount(rows, terms**2, len(lengths)))
            piece = scales[first : first + _PIECE_ROWS]
            piece[:] = np.sqrt(lengths) * np.maximum(piece, norms)
        return {"y": scales}


def _write(operator: Operator, arrays: Arrays, seed: int) -> None:
    operator.write(arrays["pointers"], arrays["columns"], arrays["values"])
    fill_uniform(arrays["x"], np.random.default_rng(seed), -1, 1)


@cache
def _generated(product: str, dtype: str) -> Sizer:
    return Sizer(generate_matrix(_MATRIX_SEED), product, np.dtype(dtype).itemsize)
