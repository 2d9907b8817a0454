"""Code that takes whole arrays, as a kernel for any range of a function's row tiles."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial

from bench._backends.base import Allocate, Backend, Buffer, EventSpan, Launch, Stream
from bench._backends.host import HostLaunch
from bench._errors import CannotRunError
from bench._measure.launcher import FittedLaunch, Launcher
from bench._workloads.arguments import Slot
from bench._workloads.problem import Array, Arrays, Problem
from bench._workloads.row_tiles import first_tiles
from bench._workloads.rows import InBlocks


@dataclass(frozen=True)
class RowsOnDevice:
    """Each number of rows gets a fit of its own, since a build's options may depend on it."""

    backend: Backend
    launcher: Launcher
    allocate: Allocate
    tiled: Problem
    inputs: Arrays

    @cached_property
    def first(self) -> FittedLaunch:
        return self._fitted(1)

    @property
    def problem(self) -> Problem:
        """Give what a route must move: no resident array, and outputs of this variant's types."""
        moved, arrays = {array.name: array for array in self.first.problem.arrays}, []
        for array in (array for array in self.tiled.arrays if not array.resident):
            if array.name not in moved:
                raise CannotRunError("unsupported", f"it reads {array.name} back by itself")
            arrays.append(replace(array, dtype=moved[array.name].dtype))
        return replace(self.tiled, arrays=tuple(arrays))

    def bind(self, problem: Problem, buffers: Mapping[str, Buffer], tiles: range) -> Launch:
        part = problem.part(tiles)
        own = _parts(self.backend, problem, buffers, tiles)
        launch = self._fitted(len(tiles)).bind(part, own, part.tiles)

        def as_one_span(stream: Stream) -> EventSpan:
            return (commands := launch(stream)).through(commands[-1][1])

        return as_one_span

    def _fitted(self, count: int) -> FittedLaunch:
        part = first_tiles(self.tiled, count)
        inputs = {array.name: self.inputs[array.name][: array.length] for array in part.inputs}
        return self.launcher.fitted(part, inputs, self.allocate)


@dataclass(frozen=True)
class RowsOnThreads:
    """The CPU's share of a split. Resident arguments are in no route, so it has its own."""

    backend: Backend
    in_blocks: InBlocks
    tiled: Problem
    inputs: Arrays

    def bind(self, problem: Problem, buffers: Mapping[str, Buffer], tiles: range) -> Launch:
        own = _parts(self.backend, problem, buffers, tiles)
        arrays = {
            **self.inputs,
            **{a.name: a.view(own[a.name]) for a in problem.part(tiles).arrays},
        }

        def shaped(slot: Slot) -> object:
            return arrays[slot.name].reshape(slot.shape or ())

        call = first_tiles(self.tiled, len(tiles)).as_call()
        answers = list(map(shaped, call.returned_slots))
        return HostLaunch(partial(self.in_blocks.into, answers, *call.with_arrays(shaped)))


def _parts(
    backend: Backend, problem: Problem, buffers: Mapping[str, Buffer], tiles: range
) -> dict[str, Buffer]:
    def part_of(array: Array) -> Buffer:
        start, buffer = array.span(tiles).start * array.itemsize, buffers[array.name]
        return backend.part(buffer, start, array.part(tiles).nbytes) if start else buffer

    return {array.name: part_of(array) for array in problem.kernel_arrays}
