"""The short way to describe tiled work: a list of arrays that all grow in proportion."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench._inputs.numbers import fill_uniform
from bench._inputs.records import Records
from bench._inputs.rows import generate_row, generated, repeat_into
from bench._workloads.description import Array, Tiling

_MOST_EDGE_OPERATIONS = 150_000
_EDGE_TILES, _EDGE_ELEMENTS = (1, 2, 3, 16), (16, 256, 4096)


@dataclass(frozen=True)
class ArrayList:
    workload: str
    arrays: Sequence[Array]
    generate: Callable[..., object] | None
    parameters: tuple[int, ...]
    flops_per_element: int

    @property
    def reads(self) -> str:
        return "sequences" if self._lead.dtype == "uint8" else ""

    def at(self, size: int, file: Records | None) -> Tiling:
        elements = bisect_right(range(1, size + 1), size, key=self._input_bytes)
        return self._tiling(max(1, elements), file)

    def size_of(self, file: Records) -> int:
        return self._input_bytes(file.length_with(self._separator))

    def edges(self, group_widths: Iterable[int]) -> Iterator[Tiling]:
        widths = {*group_widths, *_EDGE_ELEMENTS}
        widths |= {tiles * int(self._lead.per_tile) for tiles in _EDGE_TILES}
        most = max(3, _MOST_EDGE_OPERATIONS // max(1, self.flops_per_element))
        counts = {1, *(width + step for width in widths for step in (-1, 0, 1))}
        return (self._tiling(count, None) for count in sorted(counts) if 0 < count <= most)

    def notes(self, file: Records | None) -> list[str]:
        if not (file and file.titles[1:] and self._separator):
            return []
        between = f"{len(self._separator):,} N between them"
        return [f"{self.workload} gets the records with {between}, to keep them apart."]

    @property
    def _lead(self) -> Array:
        return next(array for array in self.arrays if array.role == "input")

    @property
    def _separator(self) -> bytes:
        """Give so many letters that no window reaches from one record into the next."""
        return b"N" * int(self._lead.overlap)

    def _input_bytes(self, elements: int) -> int:
        inputs = (a for a in self.arrays if a.role == "input" and not a.for_finish)
        return sum(self._length(a, elements) * np.dtype(a.dtype).itemsize for a in inputs)

    def _length(self, array: Array, elements: int) -> int:
        if array.whole_tiles:
            return -(-elements // int(self._lead.per_tile)) * int(array.per_tile)
        return int(array.length) or -(-elements * int(array.per_tile) // int(self._lead.per_tile))

    def _tiling(self, elements: int, file: Records | None) -> Tiling:
        return Tiling(
            [replace(array, length=self._length(array, elements)) for array in self.arrays],
            partial(self._fill, file),
            numbers=self.parameters,
            flops=self.flops_per_element * elements,
        )

    def _fill(
        self, file: Records | None, rng: np.random.Generator, *inputs: NDArray[Any]
    ) -> object:
        returned = None
        if self.generate:
            returned = self.generate(rng, *inputs, *self.parameters)
        else:
            for array in inputs:
                if array.dtype == np.uint8:
                    repeat_into(array, generated(generate_row)[rng.integers(1000) :])
                else:
                    fill_uniform(array, rng, 0, 1 if array.dtype.kind == "f" else 100)
        if file:
            repeat_into(inputs[0], file.ended_by(self._separator))
        return returned
