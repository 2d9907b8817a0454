"""`staged` for whole arrays: they are copied in pieces, and the kernels run once all are there."""

from collections.abc import Callable
from dataclasses import dataclass

from bench._backends.base import Buffer, EventSpan, Memory
from bench._measure.routes.copied import Pageable
from bench._measure.routes.pipeline import SLOTS, usual_chunk_bytes
from bench._measure.routes.route import Job
from bench._measure.timeline import PhaseTimer


@dataclass(frozen=True)
class _Piece:
    buffer: Buffer
    offset: int
    pinned: Memory
    copy: Callable[[], None]
    """It copies between the ordinary array and the pinned slot, on every core."""


class StagedWhole(Pageable):
    """While one pinned slot crosses the link, the cores fill or drain the next."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        largest = max(len(memory) for _, memory in (*self._inputs, *self._outputs))
        self.chunk_bytes = min(largest, usual_chunk_bytes(self.problem))
        self._ring = [self._backend.pin(self.chunk_bytes) for _ in range(SLOTS)]
        self._up = self._pieces(self._inputs, inward=True)
        self._down = self._pieces(self._outputs, inward=False)

    def _pieces(self, arrays: list[tuple[Buffer, Memory]], inward: bool) -> list[_Piece]:
        from bench._measure.routes import parallel_copy  # It imports Numba, which is slow.

        pieces: list[_Piece] = []
        for buffer, memory in arrays:
            for offset in range(0, len(memory), self.chunk_bytes):
                own = memory[offset : offset + self.chunk_bytes]
                pinned = self._ring[len(pieces) % SLOTS][: len(own)]
                target, source = (pinned, own) if inward else (own, pinned)
                copy = parallel_copy.bind({"": target}, {"": source})
                pieces.append(_Piece(buffer, offset, pinned, copy))
        return pieces

    def _round(self, timer: PhaseTimer, inputs: list[tuple[Buffer, Memory]]) -> None:
        stream, events = self._stream, list[EventSpan]()
        for number, piece in enumerate(self._up):
            if number >= SLOTS:
                events[number - SLOTS].wait()
            timer.on_host("staging", piece.copy)
            events.append(
                timer.add("upload", stream.upload(piece.buffer, piece.pinned, piece.offset))
            )
            stream.flush()
        timer.add("kernel", self._launch(stream))
        events.clear()
        for number, piece in enumerate(self._down):
            for ahead in self._down[len(events) : number + SLOTS]:
                event = stream.download(ahead.pinned, ahead.buffer, ahead.offset)
                events.append(timer.add("download", event))
            stream.flush()
            events[number].wait()
            timer.on_host("staging", piece.copy)
        stream.wait()
