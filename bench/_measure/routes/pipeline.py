"""Tiles through a device in chunks: while one is computed, others go up and come down.

The device holds only a small ring of slots, so the input may be larger than its memory.
"""

from dataclasses import dataclass

from bench._backends.base import Buffer, EventSpan, Launch, Memory
from bench._measure.routes.route import Engine, zero
from bench._measure.timeline import PhaseTimer
from bench._units import MIB
from bench._workloads.problem import Arrays, Problem

SLOTS = 4
# The first upload and the last download overlap with nothing, which asks for many chunks. Each
# costs tens of microseconds to queue, which asks for large ones.
_CHUNKS, _LEAST_CHUNK, _MOST_CHUNK = 16, 4 * MIB, 16 * MIB


def usual_chunk_bytes(problem: Problem) -> int:
    """Give the bytes of input in a chunk. The limits apply to the heaviest array."""
    heaviest = problem.growth * problem.size
    wanted = min(max(heaviest // _CHUNKS, _LEAST_CHUNK), _MOST_CHUNK) // problem.growth
    return max(1 << max(1, wanted).bit_length() - 1, problem.least_chunk_tiles * problem.tile_bytes)


@dataclass(frozen=True)
class Chunk:
    slot: int
    launch: Launch
    inputs: dict[str, Memory]
    outputs: dict[str, Memory]
    """These and `inputs` are the host's side of each array."""


class Pipeline:
    def __init__(
        self,
        engine: Engine,
        problem: Problem,
        arrays: Arrays,
        tiles: range,
        chunk_bytes: int,
        member: int = 0,
    ) -> None:
        self._member = member
        step = max(1, chunk_bytes // problem.tile_bytes)
        cuts = [tiles[start : start + step] for start in range(0, len(tiles), step)]
        parts = [problem.part(cut) for cut in cuts]
        self.slot_bytes = {
            array.name: max((part.arrays[n].nbytes for part in parts), default=0)
            for n, array in enumerate(problem.kernel_arrays)
            if array.is_cut
        }
        self.shared_bytes = {array.name: array.nbytes for array in problem.inputs if array.shared}
        """The bytes of the arrays that every chunk reads. They go up with the first."""
        backend = self._backend = engine.backend
        for_all = {name: backend.allocate(nbytes) for name, nbytes in self.shared_bytes.items()}
        self._slots: list[dict[str, Buffer]] = [
            for_all | {name: backend.allocate(n) for name, n in self.slot_bytes.items()}
            for _ in cuts[:SLOTS]
        ]
        self._up = backend.stream()
        # A single chunk overlaps with nothing, and passing it between streams takes time.
        self._compute = backend.stream() if cuts[1:] else self._up
        self._down = backend.stream() if cuts[1:] else self._up
        self._emptied: dict[int, EventSpan] = {}

        launches: dict[tuple[int, Problem], Launch] = {}
        self.chunks: list[Chunk] = []
        for number, (cut, part) in enumerate(zip(cuts, parts, strict=True)):
            slot = number % SLOTS
            if (slot, part) not in launches:
                launches[slot, part] = engine.kernel.bind(part, self._slots[slot], part.tiles)
            sides: dict[str, dict[str, Memory]] = {"input": {}, "output": {}}
            for array, piece in zip(part.arrays, problem.slices(arrays, cut), strict=True):
                if len(piece) and (array.is_cut or number == 0):  # An empty copy is an error.
                    sides[array.role][array.name] = piece.view("uint8")
            self.chunks.append(Chunk(slot, launches[slot, part], sides["input"], sides["output"]))

    def start(self, timer: PhaseTimer) -> None:
        for chunk in self.chunks:
            self.send(timer, chunk)

    def send(self, timer: PhaseTimer, chunk: Chunk) -> EventSpan:
        """Queue a chunk's commands, and give the event of the last."""
        up, compute, down, buffers = self._up, self._compute, self._down, self._slots[chunk.slot]
        if event := self._emptied.get(chunk.slot):
            up.after(event)
        for name, memory in chunk.inputs.items():
            event = timer.add("upload", up.upload(buffers[name], memory), self._member)
        if event and compute is not up:
            up.flush()
            compute.after(event)
        event = timer.add("kernel", chunk.launch(compute), self._member)
        if down is not compute:
            compute.flush()
            down.after(event)
        for name, memory in chunk.outputs.items():
            event = timer.add("download", down.download(memory, buffers[name]), self._member)
        down.flush()
        self._emptied[chunk.slot] = event
        return event

    def wait(self) -> None:
        for event in self._emptied.values():
            event.wait()
        self._emptied.clear()

    def wipe(self) -> None:
        for chunk in self.chunks[:SLOTS]:
            for name, memory in chunk.outputs.items():
                zero(self._backend, self._up, self._slots[chunk.slot][name], len(memory))

    def push(self) -> None:
        """Each slot gets the host's outputs of the first chunk that uses it."""
        for chunk in self.chunks[:SLOTS]:
            for name, memory in chunk.outputs.items():
                self._up.upload(self._slots[chunk.slot][name], memory)
        self._up.wait()
