"""An accelerator against the best CPU case: who wins, from what size, after how many repeats."""

from dataclasses import dataclass
from math import floor
from typing import Literal

from bench._analysis.run import Run, fastest, fastest_kernel
from bench._analysis.timings import Timing
from bench._results.model import HOST
from bench._statistics import Estimate

Outcome = Literal["wins", "loses", "undecided"]


def outcome(time: Estimate, rival: Estimate) -> Outcome:
    if time.is_below(rival):
        return "wins"
    return "loses" if rival.is_below(time) else "undecided"


@dataclass(frozen=True)
class Duel:
    challenger: Timing
    rival: Timing

    @property
    def size(self) -> int:
        return self.challenger.case.size_bytes

    @property
    def rival_time(self) -> Estimate:
        """Give the CPU's time, without the finishing step if the resident challenger has none."""
        return (self.challenger.is_resident and self.rival.kernel) or self.rival.total

    @property
    def speedup(self) -> Estimate:
        return self.rival_time.over(self.challenger.total)

    @property
    def outcome(self) -> Outcome:
        return outcome(self.challenger.total, self.rival_time)


def duel(run: Run, workload: str, size: int, hardware: str, starts_in: str) -> Duel | None:
    if starts_in == "device":
        challenger = fastest(
            t for t in run.every(workload, size, hardware=hardware) if t.is_resident
        )
        rival = fastest_kernel(run.every(workload, size, hardware=HOST))
    else:
        challenger = fastest(run.select(workload, size, hardware=hardware, starts_in=starts_in))
        rival = run.best_cpu(workload, size)
    return Duel(challenger, rival) if challenger and rival else None


@dataclass(frozen=True)
class Crossover:
    sizes: tuple[int, ...]
    outcomes: tuple[Outcome, ...]

    @property
    def wins_from(self) -> int | None:
        """Give the smallest size from which the challenger wins at every size."""
        first = None
        for size, result in zip(self.sizes[::-1], self.outcomes[::-1], strict=True):
            if result != "wins":
                break
            first = size
        return first

    @property
    def between(self) -> tuple[int, int] | None:
        first = self.wins_from
        if first is None or first == self.sizes[0]:
            return None
        return self.sizes[self.sizes.index(first) - 1], first

    def sizes_where(self, wanted: Outcome) -> list[int]:
        return [s for s, found in zip(self.sizes, self.outcomes, strict=True) if found == wanted]


def crossover(run: Run, workload: str, hardware: str, starts_in: str) -> Crossover | None:
    found = (duel(run, workload, size, hardware, starts_in) for size in run.sizes(workload))
    duels = [each for each in found if each]
    if not duels:
        return None
    return Crossover(tuple(each.size for each in duels), tuple(each.outcome for each in duels))


def repeats_to_repay(cost_s: float, gain_s: float) -> int:
    """Count the fewest repeats whose gains, which must be positive, exceed the cost."""
    return max(1, floor(cost_s / gain_s) + 1)
