"""Several devices share one input, each in proportion to the rate that it reaches."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from math import gcd
from statistics import median

from bench._backends.base import Shared, padded
from bench._backends.device import Device
from bench._measure.routes.pipeline import Pipeline, usual_chunk_bytes
from bench._measure.routes.route import Engine, Job, Route
from bench._measure.timeline import PhaseTimer, Sample
from bench._results.intervals import busy_s
from bench._workloads.problem import Problem

_ROUNDS, _RUNS_PER_ROUND, _NUDGES = 3, 5, (1, 0.85, 1.15)
_LEAST_S = 1e-9
# So many tiles keep two devices from writing to the same cache line.
_GRAIN = 64
_ALIGNMENT = 512


def works_in_place(device: Device) -> bool:
    """A device that does not has its share copied to it in chunks."""
    return device.features.zero_copy.starts_in == "ordinary"


class _InPlace:
    """The share of a device that works on the host's arrays as they are."""

    def __init__(
        self,
        engine: Engine,
        problem: Problem,
        shared: Mapping[str, Shared],
        tiles: range,
        member: int,
    ) -> None:
        self._shared, self._member = list(shared.values()), member
        self._stream = engine.backend.stream()
        buffers = {name: each.buffer for name, each in shared.items()}
        self._launch = engine.kernel.bind(problem, buffers, tiles)

    def start(self, timer: PhaseTimer) -> None:
        for shared in self._shared:
            self._stream.unmap(shared)
        timer.add("kernel", self._launch(self._stream), self._member)
        for shared in self._shared:
            self._stream.map(shared)
        self._stream.flush()

    def wait(self) -> None:
        self._stream.wait()

    def push(self) -> None:
        pass


class Split(Route):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        backends = [engine.backend for engine in job.engines]
        in_place = [works_in_place(backend.device) for backend in backends]
        # Cards start first and work by themselves. The reference blocks, so it starts last.
        self._order = sorted(
            range(len(backends)), key=lambda n: (in_place[n], not backends[n].device.runs_kernels)
        )
        pinner = backends[self._order[0]]
        pinner.activate()
        memories = {a.name: pinner.pin(padded(a.nbytes)) for a in self.problem.kernel_arrays}
        self._adopt(memories)
        self._borrowed = {
            member: {name: backend.borrow(memory) for name, memory in memories.items()}
            for member, backend in enumerate(backends)
            if in_place[member]
        }
        self._divide([1.0] * len(backends))

    def _divide(self, rates: Sequence[float]) -> None:
        problem, count = self.problem, len(self.problem.tiles)
        # A function's share is a sub-buffer, which has to start at a device's alignment.
        cut = (array.tile_bytes for array in problem.arrays if problem.call and array.is_cut)
        step = _ALIGNMENT // gcd(_ALIGNMENT, *cut)
        starts = [step * part.start for part in divide(-(-count // step), rates)]
        self._tiles = [range(count)[a:b] for a, b in pairwise([*starts, count])]
        self.shares = tuple(len(tiles) / max(1, count) for tiles in self._tiles)
        self._legs: list[tuple[Engine, Pipeline | _InPlace]] = []
        for member in self._order:
            engine, tiles = self._job.engines[member], self._tiles[member]
            if not tiles:
                continue
            engine.backend.activate()
            leg: Pipeline | _InPlace
            if member in self._borrowed:
                leg = _InPlace(engine, problem, self._borrowed[member], tiles, member)
            else:
                chunk_bytes = self._job.chunk_bytes or _chunk_bytes(problem, tiles)
                leg = Pipeline(engine, problem, self.arrays, tiles, chunk_bytes, member)
            self._legs.append((engine, leg))

    def _work(self, timer: PhaseTimer) -> None:
        for engine, leg in self._legs:
            engine.backend.activate()
            leg.start(timer)
        # A card's driver may spin while it waits, on a core that the CPU's share needs.
        for engine, leg in reversed(self._legs):
            engine.backend.activate()
            leg.wait()

    def push(self) -> None:
        for engine, leg in self._legs:
            engine.backend.activate()
            leg.push()

    def wipe(self) -> None:
        super().wipe()
        self.push()

    def balance(self, new_timer: type[PhaseTimer]) -> None:
        """Rates are measured with all members at work, since they compete for host memory.

        Events miss what a driver adds before and after them, so the total has the last word.
        """
        if not all(self._tiles):
            return
        totals: dict[tuple[float, ...], float] = {}

        together = new_timer is PhaseTimer

        def attempt(rates: Sequence[float]) -> list[float]:
            self._divide(rates)
            samples = [self.run(new_timer) for _ in range(_RUNS_PER_ROUND)]
            totals[self.shares] = median(sample.total for sample in samples)
            return [
                share / max(_LEAST_S, median(_needed_s(s, member, together) for s in samples))
                for member, share in enumerate(self.shares)
            ]

        rates = list(self.shares)
        for _ in range(_ROUNDS):
            rates = attempt(rates)
        # Step by step, the members take turns, and the total says nothing.
        if together:
            last = self._order[-1]
            for factor in _NUDGES:
                attempt([rate * (factor if n == last else 1) for n, rate in enumerate(rates)])
            rates = list(min(totals, key=totals.__getitem__))
        self._divide(rates)


def divide(count: int, rates: Sequence[float]) -> list[range]:
    """Give consecutive ranges of tiles in proportion to the rates, and none empty if possible."""
    grain = _GRAIN if count >= 16 * _GRAIN * len(rates) else 1
    least = min(grain, count // len(rates))
    spare = (count - least * len(rates)) // grain
    inner = [
        least * members + grain * round(spare * rate / sum(rates))
        for members, rate in enumerate(accumulate(rates[:-1]), 1)
    ]
    return [range(start, stop) for start, stop in pairwise([0, *inner, count])]


def _chunk_bytes(problem: Problem, tiles: range) -> int:
    """The CPU starts only when a card's chunks are queued, so they are few if little comes back."""
    usual = usual_chunk_bytes(problem.part(tiles))
    returned = sum(array.nbytes for array in problem.kernel_arrays if array.comes_back)
    return 8 * usual if 8 * returned < problem.size else 2 * usual


def _needed_s(sample: Sample, member: int, together: bool) -> float:
    lanes = [lane for lane in sample.lanes if lane.member == member and lane.phase != "host"]
    return max(lane.ends[-1] for lane in lanes) if together else busy_s(lanes)
