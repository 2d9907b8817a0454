"""What one run did, and when."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter

from bench._backends.base import Mark
from bench._results.intervals import busy_s
from bench._results.model import Lane, Phase


@dataclass(frozen=True, slots=True)
class Sample:
    total: float
    """One wall clock around the phases, never their sum."""
    lanes: tuple[Lane, ...]

    def phase(self, name: str) -> float | None:
        """Its busy time; None if the run has no such phase."""
        lanes = [lane for lane in self.lanes if lane.phase == name]
        return busy_s(lanes) if lanes else None


class Log:
    """Its clock starts when it is made. Events are read only after the clock has stopped."""

    def __init__(self) -> None:
        self._commands: list[tuple[int, Phase, Mark, float]] = []
        self._spans: list[tuple[int, Phase, float, float]] = []
        self._start = self._last = perf_counter()

    def add(self, phase: Phase, mark: Mark, member: int = 0) -> Mark:
        """A command that has just been queued."""
        self._commands.append((member, phase, mark, self._last))
        self._last = perf_counter()
        return mark

    def on_host(self, phase: Phase, call: Callable[[], object]) -> None:
        start = perf_counter()
        call()
        self._last = perf_counter()
        self._spans.append((0, phase, start, self._last))

    def stop(self) -> Sample:
        total = perf_counter() - self._start
        spans: dict[tuple[int, Phase], list[tuple[float, float]]] = defaultdict(list)
        origins: dict[int, tuple[Mark, float]] = {}
        for member, phase, mark, queued in self._commands:
            # A device's clock is tied to the host's where its first command was queued.
            origin, offset = origins.setdefault(member, (mark, queued - self._start))
            start, end = mark.since(origin)
            spans[member, phase].append((offset + start, offset + end))
        for member, phase, start, end in self._spans:
            spans[member, phase].append((start - self._start, end - self._start))
        lanes = (Lane(*key, *zip(*found, strict=True)) for key, found in spans.items())
        return Sample(total, tuple(lanes))


class StepwiseLog(Log):
    """Waits for each command and times it by the wall clock, so nothing overlaps."""

    def add(self, phase: Phase, mark: Mark, member: int = 0) -> Mark:
        mark.wait()
        start, self._last = self._last, perf_counter()
        self._spans.append((member, phase, start, self._last))
        return mark
