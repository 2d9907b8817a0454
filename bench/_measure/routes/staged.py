"""The route of an ordinary array through pinned slots that all cores fill and drain.

A driver does the same for a pageable copy, but on one thread and for one direction at a time.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import chain, zip_longest
from typing import TYPE_CHECKING

from bench._backends.base import Backend, Buffer, Launch, Memory, Stream, ordinary
from bench._backends.recording import NotRecordableError
from bench._measure.routes.chunks import Chunk, Chunks
from bench._measure.routes.copied import Pageable
from bench._measure.routes.route import Job, Route
from bench._measure.timeline import PhaseTimer
from bench._units import MIB

if TYPE_CHECKING:
    from bench._measure.routes.rings import Rings

Stage = Callable[[PhaseTimer], None]
Copies = Sequence[tuple[Buffer, Memory]]

# Past these, a chunk that fits a slot would leave a card idle, or hold too few tiles.
_MOST_FLOPS_PER_BYTE, _LARGEST_TILE = 200, 2 * MIB
# A stream's first upload and last download overlap with nothing, but each launch takes time.
_CHUNKS, _MOST_SLOTS_IN_CHUNK = 8, 4
_LARGE_CHUNK = 256 * MIB
# Of a device's memory, a large chunk takes at most this. A function makes temporaries too.
_SHARE_FOR_KERNEL, _SHARE_FOR_FUNCTION = 1 / 8, 1 / 32
_POISON = 0xA5


class _ThroughRings(Route):
    hides_phases = True

    _rings: "Rings"
    _stages: list[Stage]

    def _work(self, timer: PhaseTimer) -> None:
        for stage in self._stages:
            stage(timer)

    _work_again = _work

    def place_threads(self) -> None:
        if not self._rings.place_threads():
            super().place_threads()

    def push(self) -> None:
        super().push()
        self._rings.memory.fill(_POISON)


class Staged(_ThroughRings):
    """Each stream sends a chunk, launches the kernel on it and fetches its answer, in turn.

    Work that needs large launches, or Python for each, goes in large chunks, phase by phase.
    """

    def __init__(self, job: Job) -> None:
        from bench._measure.routes import rings  # It imports Numba, which is slow.

        super().__init__(job)
        problem = self.problem
        self._adopt({array.name: ordinary(array.nbytes) for array in problem.kernel_arrays})
        least = problem.growth * problem.tile_bytes * problem.least_chunk_tiles
        try:
            is_heavy = problem.flops > _MOST_FLOPS_PER_BYTE * problem.size
            if least > _LARGEST_TILE or is_heavy or job.fitted:
                raise NotRecordableError
            heaviest = problem.growth * problem.size
            slot_bytes, streams = rings.slot_bytes_for(heaviest), rings.streams_for(heaviest)
            in_chunk = min(
                max(heaviest // streams // _CHUNKS // slot_bytes, 1), _MOST_SLOTS_IN_CHUNK
            )
            self._cut(in_chunk * slot_bytes, streams)
            self._rings, self._stages = self._chunk_by_chunk(slot_bytes)
        except NotRecordableError:
            device = self._backend.device
            share = _SHARE_FOR_FUNCTION if job.fitted else _SHARE_FOR_KERNEL
            room = min(device.features.largest_buffer // 2, int(share * device.info.memory_bytes))
            self._cut(min(_LARGE_CHUNK, room), 1)
            parts = [
                (_copies(c, c.inputs), c.launch, _copies(c, c.outputs)) for c in self._chunks.each
            ]
            self._rings, self._stages = _phase_by_phase(self._backend, parts)

    def _cut(self, heaviest_bytes: int, slots: int) -> None:
        problem, job = self.problem, self._job
        self.chunk_bytes = job.chunk_bytes or max(
            heaviest_bytes // problem.growth, problem.tile_bytes
        )
        self._chunks = Chunks(
            job.engines[0], problem, self.arrays, problem.tiles, self.chunk_bytes, slots
        )

    def _chunk_by_chunk(self, slot_bytes: int) -> "tuple[Rings, list[Stage]]":
        """While a stream sends a chunk, it fetches the answer to its last one."""
        from bench._measure.routes.rings import Command, Rings, copying, in_steps, pieces_of

        shared = self._chunks.shared if self._chunks.each[1:] else {}
        streams, for_all = [], list[tuple[Buffer, Memory]]()
        for slot in sorted({chunk.slot for chunk in self._chunks.each}):
            commands, down = list[Command](), list[Command]()
            for chunk in (chunk for chunk in self._chunks.each if chunk.slot == slot):
                for_all += _copies(chunk, {n: m for n, m in chunk.inputs.items() if n in shared})
                own = _copies(chunk, {n: m for n, m in chunk.inputs.items() if n not in shared})
                in_turns = chain(*zip_longest(pieces_of("upload", own, slot_bytes), down))
                commands += *filter(None, in_turns), chunk.launch
                down = [*pieces_of("download", _copies(chunk, chunk.outputs), slot_bytes)]
            streams.append(in_steps([*commands, *down], slot_bytes))
        passes = copying("upload", for_all), streams
        rings = Rings(self._backend, passes)
        return rings, list(map(rings.record, passes))

    def push(self) -> None:
        self._chunks.push()
        super().push()

    def wipe(self) -> None:
        self._chunks.wipe()


class StagedWhole(_ThroughRings, Pageable):
    """Whole arrays are copied in pieces, and the kernels run once all are there."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        whole = self._inputs, self._launch, self._outputs
        self._rings, self._stages = _phase_by_phase(self._backend, [whole])
        self.chunk_bytes = self._rings.slot_bytes


def _phase_by_phase(
    backend: Backend, parts: Sequence[tuple[Copies, Launch, Copies]]
) -> "tuple[Rings, list[Stage]]":
    from bench._measure.routes.rings import Rings, copying

    passes = [(copying("upload", up), copying("download", down)) for up, _, down in parts]
    rings, stream = Rings(backend, [each for pair in passes for each in pair]), backend.stream()
    stages: list[Stage] = []
    for (up, down), (_, launch, _) in zip(passes, parts, strict=True):
        stages += rings.record(up), partial(_compute, launch, stream), rings.record(down)
    return rings, stages


def _copies(chunk: Chunk, arrays: Mapping[str, Memory]) -> Copies:
    return [(chunk.buffers[name], memory) for name, memory in arrays.items()]


def _compute(launch: Launch, stream: Stream, timer: PhaseTimer) -> None:
    timer.add("kernel", launch(stream))
    stream.wait()
