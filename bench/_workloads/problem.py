"""A workload at one size: a row of tiles, and the elements that each tile touches.

The slices that a range of tiles touches are themselves a whole, smaller instance of the kernel's
job. That is all the harness needs in order to run any range of tiles anywhere.
"""

import pickle
from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import log2
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bench._workloads.arguments import Call, Slot

TILE_BYTES = 4096
"""The length of a sequence's tiles."""

Arrays = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Array:
    """An array at one size. If it is neither cut nor shared, only the finishing step has it."""

    name: str
    role: Literal["input", "output"]
    dtype: str | np.dtype[Any]
    length: int
    per_tile: int = 0
    """Elements in each tile."""
    backwards: bool = False
    """The first tile takes the last elements."""
    overlap: int = 0
    """Further elements that a tile reads, past its own."""
    starts: tuple[int, ...] = ()
    """Where each tile starts and the last one ends, if the data decides that."""
    shared: bool = False
    """Every tile reads all of it. Where there are no tiles, this holds for every array."""
    kept: bool = False
    """It is the same in every round, and so may stay on the device."""
    tolerance: tuple[float, float] | None = None
    """The relative and the absolute error that are allowed, where the user has said."""
    updated: bool = False
    """The reference changes this input in place, so it is a part of the answer."""
    scratch: bool = False
    """Any variant may overwrite this input."""
    resident: bool = False
    """This input is on the device before the clock starts."""
    spare_bytes: int = 0
    """Room on the device past this output's end, which a kernel may fill with anything."""

    @property
    def comes_back(self) -> bool:
        return self.role == "output" or self.updated

    @property
    def expected_name(self) -> str:
        """Name its right content after a call, among a dataset's arrays."""
        return f"{self.name} afterwards" if self.updated else self.name

    @property
    def itemsize(self) -> int:
        return np.dtype(self.dtype).itemsize

    @property
    def nbytes(self) -> int:
        return self.length * self.itemsize

    @property
    def is_cut(self) -> bool:
        return bool(self.per_tile or self.starts)

    @property
    def is_real(self) -> bool:
        return np.dtype(self.dtype).kind == "f"

    @property
    def tile_bytes(self) -> int:
        """Give the bytes of an average tile."""
        return self.per_tile * self.itemsize or self.nbytes // max(1, len(self.starts) - 1)

    def span(self, tiles: range) -> slice:
        if self.shared:
            return slice(0, self.length)
        if self.starts:
            return slice(self.starts[tiles.start], self.starts[tiles.stop])
        start = min(tiles.start * self.per_tile, self.length)
        stop = min(tiles.stop * self.per_tile + self.overlap, self.length)
        if self.backwards:
            return slice(self.length - stop, self.length - start)
        return slice(start, stop)

    def part(self, tiles: range) -> "Array":
        span = self.span(tiles)
        starts = tuple(start - span.start for start in self.starts[tiles.start : tiles.stop + 1])
        return replace(self, length=span.stop - span.start, starts=starts)

    def uncut(self) -> "Array":
        return replace(self, per_tile=0, starts=(), overlap=0, backwards=False, shared=True)

    def view(self, memory: NDArray[np.uint8]) -> NDArray[Any]:
        """This array, laid over the start of raw memory."""
        return memory[: self.nbytes].view(self.dtype)


@dataclass(frozen=True)
class Problem:
    size: int
    """The bytes of input."""
    arrays: tuple[Array, ...]
    """The arrays in the order of the arguments. The finishing step takes them all."""
    tile_units: int = TILE_BYTES
    """How much work a tile is, in the unit of `LaunchConfig.per_item`."""
    scalars: tuple[int, ...] = ()
    """What the kernels and the reference take after their arrays."""
    constants: tuple[int, ...] = ()
    """What the reference takes last. The kernels have these as macros."""
    flops: int = 0
    """The arithmetic of one round; 0 for work that arithmetic does not bound."""
    rounds: int = 1
    """How often the host sends the inputs that are not kept, and waits for the outputs."""
    least_chunk_tiles: int = 1
    """A chunk of fewer tiles would leave much of a card idle."""
    call: Call | None = None
    """Where the arrays lie in a function's arguments and answer, if the work has no tiles."""
    n: int = 0
    """The value that made those arguments; 0 if they were given."""
    is_view: bool = False
    """The reference only returns views of its arguments."""

    @property
    def tiles(self) -> range:
        counts = (-(-a.length // a.per_tile) for a in self.arrays if a.comes_back and a.per_tile)
        return range(max(counts, default=0))

    @property
    def kernel_arrays(self) -> tuple[Array, ...]:
        return tuple(array for array in self.arrays if array.is_cut or array.shared)

    @property
    def inputs(self) -> tuple[Array, ...]:
        return tuple(array for array in self.arrays if array.role == "input")

    @property
    def outputs(self) -> tuple[Array, ...]:
        return tuple(array for array in self.arrays if array.role == "output")

    @property
    def answers(self) -> tuple[Array, ...]:
        """Give what a peer must produce: the finishing step's outputs, or else the kernel's."""
        if self.call:
            return tuple(array for array in self.arrays if array.comes_back)
        finished = tuple(array for array in self.outputs if array.length and not array.is_cut)
        return finished or tuple(array for array in self.outputs if array.is_cut)

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.arrays)

    @property
    def has_work(self) -> bool:
        """Shared arrays, and the end of a list of starts, are there even without any."""
        inputs = (array for array in self.inputs if array.is_cut)
        return any(array.length > array.overlap for array in inputs)

    @property
    def operations(self) -> int:
        """Count the arithmetic of all rounds, or else one operation for each byte of input."""
        return self.rounds * (self.flops or self.size)

    @property
    def real_bytes(self) -> int:
        """Give the width of the kernel's widest floating-point type; 0 if it has none."""
        return max((array.itemsize for array in self.kernel_arrays if array.is_real), default=0)

    @property
    def tile_bytes(self) -> int:
        """Give the bytes of input in one tile."""
        return max(1, sum(array.tile_bytes for array in self.inputs if array.is_cut))

    @property
    def growth(self) -> int:
        """How many times the input's bytes the heaviest array takes for a tile; at least 1."""
        heaviest = max((array.tile_bytes for array in self.arrays if array.is_cut), default=0)
        return max(1, heaviest // self.tile_bytes)

    @property
    def ceiling_bytes(self) -> int:
        """The size to probe its ceilings at. Shapes of about one size share their probes."""
        if any(array.nbytes == self.size for array in self.inputs):
            return self.growth * self.size
        return 1 << round(log2(self.growth * self.size))

    def has_shapes_of(self, other: "Problem") -> bool:
        return self.arrays == other.arrays

    def as_call(self, fills_answers: bool = False) -> Call:
        """A peer of tiled work takes the inputs, perhaps the answers to fill, and the scalars."""
        if self.call:
            return self.call
        inputs, answers = (
            tuple(Slot(array.name, (array.length,)) for array in arrays)
            for arrays in (self.inputs, self.answers)
        )
        if fills_answers:
            return Call(pickle.dumps(((*inputs, *answers, *self.scalars), {})), pickle.dumps(None))
        returned = answers if answers[1:] else answers[0]
        return Call(pickle.dumps(((*inputs, *self.scalars), {})), pickle.dumps(returned))

    def part(self, tiles: range) -> "Problem":
        """The kernel's job on a range of tiles, as a problem of its own."""
        arrays = tuple(array.part(tiles) for array in self.kernel_arrays)
        size = sum(array.nbytes for array in arrays if array.role == "input")
        flops = self.flops * len(tiles) // max(1, len(self.tiles))
        return replace(self, size=size, arrays=arrays, flops=flops)

    def slices(self, arrays: Arrays, tiles: range) -> list[NDArray[Any]]:
        """The kernel's arrays for a range of tiles."""
        return [arrays[array.name][array.span(tiles)] for array in self.kernel_arrays]

    def blank_inputs(self) -> dict[str, NDArray[Any]]:
        return {array.name: np.zeros(array.length, array.dtype) for array in self.inputs}


def count_tiles(size: int) -> int:
    return -(-size // TILE_BYTES)
