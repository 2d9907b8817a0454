"""The search for a best setting. It knows no device, only how to have a candidate timed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import Generic, TypeVar

from bench._statistics import Estimate, estimate

T = TypeVar("T")

_CONFIRMATIONS = 2
# A smaller gain is within what two runs of the same case differ by.
_LEAST_GAIN = 1.02


@dataclass(frozen=True)
class Outcome(Generic[T]):
    winner: T
    speedup: Estimate | None = None
    """The speedup over the usual setting, on fresh samples; None if the usual one stays."""
    tried: int = 0
    refused: int = 0
    """The number of settings tried that failed or gave a wrong answer."""
    untried: int = 0


def search(
    usual: T,
    others: Sequence[T],
    sample: Callable[[T], Sequence[float]],
    budget_s: float,
    clock: Callable[[], float] = perf_counter,
) -> Outcome[T]:
    """Find the fastest setting. `sample` gives no times for a candidate that fails its check.

    The fastest of many noisy timings is partly luck, so it must win again, in turns with the usual.
    """
    start = clock()
    medians: dict[T, float | None] = {}
    for candidate in (usual, *others):
        each_s = (clock() - start) / max(1, len(medians))
        if len(medians) > 1 and each_s * (len(medians) + 1 + 2 * _CONFIRMATIONS) > budget_s:
            break
        found = estimate(sample(candidate))
        medians[candidate] = found.median if found else None
    timed = {candidate: median for candidate, median in medians.items() if median}
    counts = len(medians), len(medians) - len(timed), 1 + len(others) - len(medians)
    best = min(timed, key=timed.__getitem__, default=usual)
    if best == usual:
        return Outcome(usual, None, *counts)

    turns = [(sample(usual), sample(best)) for _ in range(_CONFIRMATIONS)]
    estimates = [(estimate(before), estimate(after)) for before, after in turns]
    before, after = (
        estimate([t for turn in side for t in turn]) for side in zip(*turns, strict=True)
    )
    won_each = all(old and new and new.is_below(old) for old, new in estimates)
    if won_each and before and after and before.median >= _LEAST_GAIN * after.median:
        return Outcome(best, before.over(after), *counts)
    return Outcome(usual, None, *counts)
