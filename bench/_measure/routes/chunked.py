"""Routes on which transfers and kernels overlap."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from bench._backends.base import EventSpan, Memory, ordinary
from bench._measure.routes.pipeline import SLOTS, Chunk, Pipeline, usual_chunk_bytes
from bench._measure.routes.route import Job, Route
from bench._measure.timeline import PhaseTimer


class _Chunked(Route):
    def __init__(self, job: Job, allocate_host: Callable[[int], Memory]) -> None:
        super().__init__(job)
        problem = self.problem
        self._adopt({array.name: allocate_host(array.nbytes) for array in problem.kernel_arrays})
        self.chunk_bytes = job.chunk_bytes or usual_chunk_bytes(problem)
        self._pipeline = Pipeline(
            job.engines[0], problem, self.arrays, problem.tiles, self.chunk_bytes
        )

    def push(self) -> None:
        self._pipeline.push()

    def wipe(self) -> None:
        self._pipeline.wipe()


class Overlap(_Chunked):
    """Chunks go from pinned memory, with both directions of the link at work at once."""

    def __init__(self, job: Job) -> None:
        super().__init__(job, job.engines[0].backend.pin)

    def _work(self, timer: PhaseTimer) -> None:
        self._pipeline.start(timer)
        self._pipeline.wait()


@dataclass(frozen=True)
class _Stage:
    pinned: Chunk
    fill: Callable[[], None]
    drain: Callable[[], None]


class Staged(_Chunked):
    """An ordinary array goes through a ring of pinned chunks that all cores fill and drain.

    A driver does the same for a pageable copy, but on one thread and for one direction at a time.
    """

    def __init__(self, job: Job) -> None:
        from bench._measure.routes import parallel_copy  # It imports Numba, which is slow.

        super().__init__(job, ordinary)
        chunks, slot_bytes = self._pipeline.chunks, self._pipeline.slot_bytes
        ring = [
            {name: self._backend.pin(nbytes) for name, nbytes in slot_bytes.items()}
            for _ in chunks[:SLOTS]
        ]
        if ring:
            for name, nbytes in self._pipeline.shared_bytes.items():
                ring[0][name] = self._backend.pin(nbytes)
        self._stages = []
        for chunk in chunks:
            inputs = _fitted(ring[chunk.slot], chunk.inputs)
            outputs = _fitted(ring[chunk.slot], chunk.outputs)
            fill = parallel_copy.bind(inputs, chunk.inputs)
            drain = parallel_copy.bind(chunk.outputs, outputs)
            self._stages.append(_Stage(replace(chunk, inputs=inputs, outputs=outputs), fill, drain))

    def _work(self, timer: PhaseTimer) -> None:
        in_flight: deque[tuple[EventSpan, _Stage]] = deque()

        def drain_oldest() -> None:
            event, stage = in_flight.popleft()
            event.wait()
            timer.on_host("staging", stage.drain)

        for stage in self._stages:
            if len(in_flight) == SLOTS:
                drain_oldest()
            timer.on_host("staging", stage.fill)
            in_flight.append((self._pipeline.send(timer, stage.pinned), stage))
        while in_flight:
            drain_oldest()
        self._pipeline.wait()

    def push(self) -> None:
        super().push()
        for chunk, stage in zip(self._pipeline.chunks[:SLOTS], self._stages, strict=False):
            for name, memory in stage.pinned.outputs.items():
                memory[:] = chunk.outputs[name]


def _fitted(slot: Mapping[str, Memory], pieces: Mapping[str, Memory]) -> dict[str, Memory]:
    return {name: slot[name][: len(piece)] for name, piece in pieces.items()}
