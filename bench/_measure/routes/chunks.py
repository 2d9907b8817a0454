"""Tiles cut into chunks, which take turns in a few slots on the device.

So the input may be larger than the device's memory.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from bench._backends.base import Buffer, Launch, Memory
from bench._measure.routes.route import Engine, zero
from bench._workloads.problem import Arrays, Problem


@dataclass(frozen=True)
class Chunk:
    slot: int
    buffers: Mapping[str, Buffer]
    launch: Launch
    inputs: dict[str, Memory]
    outputs: dict[str, Memory]
    """These and `inputs` are the host's side of each array."""


class Chunks:
    def __init__(
        self,
        engine: Engine,
        problem: Problem,
        arrays: Arrays,
        tiles: range,
        chunk_bytes: int,
        slots: int,
    ) -> None:
        step = max(1, chunk_bytes // problem.tile_bytes)
        cuts = [tiles[start : start + step] for start in range(0, len(tiles), step)]
        parts = [problem.part(cut) for cut in cuts]
        slot_bytes = {
            array.name: max((part.arrays[n].nbytes for part in parts), default=0)
            for n, array in enumerate(problem.kernel_arrays)
            if array.is_cut
        }
        backend = self._backend = engine.backend
        self.shared = {a.name: backend.allocate(a.nbytes) for a in problem.inputs if a.shared}
        """The arrays that every chunk reads. They are among the inputs of the first."""
        buffers = [
            self.shared | {name: backend.allocate(n) for name, n in slot_bytes.items()}
            for _ in cuts[:slots]
        ]
        self.stream = backend.stream()

        launches: dict[tuple[int, Problem], Launch] = {}
        self.each: list[Chunk] = []
        for number, (cut, part) in enumerate(zip(cuts, parts, strict=True)):
            slot = number % slots
            if (slot, part) not in launches:
                launches[slot, part] = engine.kernel.bind(part, buffers[slot], part.tiles)
            sides: dict[str, dict[str, Memory]] = {"input": {}, "output": {}}
            for array, piece in zip(part.arrays, problem.slices(arrays, cut), strict=True):
                if len(piece) and (array.is_cut or number == 0):  # An empty copy is an error.
                    for side in {array.role, *(["output"] if array.updated else [])}:
                        sides[side][array.name] = piece.view("uint8")
            self.each.append(Chunk(slot, buffers[slot], launches[slot, part], *sides.values()))
        self._firsts = self.each[:slots]

    def wipe(self) -> None:
        for chunk in self._firsts:
            for name, memory in chunk.outputs.items():
                zero(self._backend, self.stream, chunk.buffers[name], len(memory))

    def push(self) -> None:
        """Each slot gets the host's outputs of the first chunk that uses it."""
        for chunk in self._firsts:
            for name, memory in chunk.outputs.items():
                self.stream.upload(chunk.buffers[name], memory)
        self.stream.wait()
