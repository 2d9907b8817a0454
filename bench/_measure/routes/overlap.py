"""The route on which chunks go from pinned memory, with both directions of the link at work."""

from functools import cached_property
from itertools import zip_longest
from time import perf_counter

from bench._backends.base import Buffer, Memory, Stream
from bench._measure.routes.pipeline import Pipeline, usual_chunk_bytes
from bench._measure.routes.route import Job, Route
from bench._measure.timeline import PhaseTimer
from bench._units import MIB

# Copies of this size lose nothing to their start.
_BARE_COPY = 64 * MIB


class Overlap(Route):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        problem = self.problem
        self._adopt({a.name: self._backend.pin(a.nbytes) for a in problem.kernel_arrays})
        self.chunk_bytes = job.chunk_bytes or job.tuned_chunk_bytes or usual_chunk_bytes(problem)
        self._pipeline = Pipeline(
            job.engines[0], problem, self.arrays, problem.tiles, self.chunk_bytes
        )

    def _work(self, timer: PhaseTimer) -> None:
        self._pipeline.start(timer)
        self._pipeline.wait()

    def push(self) -> None:
        self._pipeline.push()

    def wipe(self) -> None:
        self._pipeline.chunks.wipe()

    def time_link(self) -> float | None:
        """Send the inputs and fetch as many bytes as the outputs have, both at once."""
        problem = self.problem
        is_telling = problem.growth * problem.size >= _BARE_COPY and problem.rounds == 1
        if self._backend.device.info.kind != "gpu" or not is_telling:
            return None
        (up, to, sent), (down, out_of, fetched) = self._bare_copies
        start, events = perf_counter(), []
        for source, target in zip_longest(sent, fetched):
            if source is not None:
                events.append(up.upload(to, source))
                up.flush()
            if target is not None:
                events.append(down.download(target, out_of))
                down.flush()
        up.wait()
        down.wait()
        return perf_counter() - start

    @cached_property
    def _bare_copies(self) -> list[tuple[Stream, Buffer, list[Memory]]]:
        found = []
        moved = self.problem.kernel_arrays
        for arrays in ([a for a in moved if a.role == "input"], [a for a in moved if a.comes_back]):
            memories = (self.arrays[array.name].view("uint8") for array in arrays)
            pieces = [m[n : n + _BARE_COPY] for m in memories for n in range(0, len(m), _BARE_COPY)]
            stream, buffer = self._backend.stream(), self._backend.allocate(_BARE_COPY)
            stream.zero(buffer, _BARE_COPY).wait()
            found.append((stream, buffer, pieces))
        return found
