"""A workload at one size: a row of tiles, and the elements that each tile touches.

The slices that a range of tiles touches are themselves a whole, smaller instance of the kernel's
job. That is all the harness needs in order to run any range of tiles anywhere.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

TILE_BYTES = 4096

Arrays = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Array:
    name: str
    role: Literal["input", "output"]
    dtype: str
    length: int
    per_tile: int = 0
    """Elements in each tile; 0 for an array that only the finishing step touches."""
    backwards: bool = False
    """The first tile takes the last elements."""
    overlap: int = 0
    """Further elements that a tile reads, past its own."""

    @property
    def nbytes(self) -> int:
        return self.length * np.dtype(self.dtype).itemsize

    def span(self, tiles: range) -> slice:
        start = min(tiles.start * self.per_tile, self.length)
        stop = min(tiles.stop * self.per_tile + self.overlap, self.length)
        if self.backwards:
            return slice(self.length - stop, self.length - start)
        return slice(start, stop)

    def view(self, memory: NDArray[np.uint8]) -> NDArray[Any]:
        """This array, laid over the start of raw memory."""
        return memory[: self.nbytes].view(self.dtype)


@dataclass(frozen=True)
class Problem:
    size: int
    """Bytes of input."""
    arrays: tuple[Array, ...]
    """In the order of the arguments. The kernel takes the tiled ones, the finishing step all."""
    scalars: tuple[int, ...] = ()
    """What the reference's kernel takes after its arrays."""

    @property
    def tiles(self) -> range:
        return range(count_tiles(self.size))

    @property
    def tiled(self) -> tuple[Array, ...]:
        return tuple(array for array in self.arrays if array.per_tile)

    @property
    def outputs(self) -> tuple[Array, ...]:
        return tuple(array for array in self.arrays if array.role == "output")

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.arrays)

    @property
    def growth(self) -> int:
        """How many times the input's bytes the heaviest array takes for a tile; at least 1."""
        per_tile = (array.per_tile * np.dtype(array.dtype).itemsize for array in self.tiled)
        return max(1, max(per_tile, default=0) // TILE_BYTES)

    def part(self, tiles: range) -> "Problem":
        """The kernel's job on a range of tiles, as a problem of its own."""
        spans = ((array, array.span(tiles)) for array in self.tiled)
        arrays = tuple(replace(array, length=span.stop - span.start) for array, span in spans)
        size = min(self.size, tiles.stop * TILE_BYTES) - tiles.start * TILE_BYTES
        return Problem(size, arrays, self.scalars)

    def slices(self, arrays: Arrays, tiles: range) -> list[NDArray[Any]]:
        """The kernel's arguments for a range of tiles."""
        return [arrays[array.name][array.span(tiles)] for array in self.tiled]


def count_tiles(size: int) -> int:
    return -(-size // TILE_BYTES)
