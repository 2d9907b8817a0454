"""How often to run something."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import TypeVar

from bench._statistics import estimate

T = TypeVar("T")

_LEAST = 7
_MOST_WARM_UPS = 20
_WARM_UP_SHARE = 0.1
_WARM_ENOUGH_S = 0.1
# However narrow the interval, the samples must span this much of the budget.
_LEAST_SHARE_SAMPLED = 0.3
# A very slow case stops after this long with only three samples, and so gets no interval.
_PATIENCE_S = 8.0
_LEAST_WHEN_SLOW = 3


@dataclass(frozen=True)
class StopRule:
    budget_s: float
    width: float = 0.02
    """The width of the median's interval, as a share of the median, that is narrow enough."""
    most: int = 150


def take_samples(
    run: Callable[[], T],
    rule: StopRule,
    figures: Callable[[T], Sequence[float]],
    clock: Callable[[], float] = perf_counter,
    warmed_s: float = 0.0,
) -> list[T]:
    """Warm up, then sample until every figure's interval is narrow or the budget is spent.

    No sample is ever thrown away. A short case's first runs all fall into one moment of a drifting
    machine, and would give a narrow interval around the wrong value. So samples are spaced out,
    with warm-up runs between. `warmed_s` is how long it has already run.
    """
    start = clock()
    for _ in range(_MOST_WARM_UPS if warmed_s < _WARM_ENOUGH_S else 0):
        run()
        if clock() - start >= _WARM_UP_SHARE * rule.budget_s:
            break

    samples: list[T] = []
    found: list[Sequence[float]] = []
    first, spacing = clock(), (1 - _WARM_UP_SHARE) * rule.budget_s / rule.most
    while len(samples) < rule.most:
        while clock() - first < spacing * len(samples):
            run()
        samples.append(run())
        found.append(figures(samples[-1]))
        now = clock()
        if len(samples) >= _LEAST and now - start >= rule.budget_s:
            break
        if len(samples) >= _LEAST_WHEN_SLOW and now - start >= max(rule.budget_s, _PATIENCE_S):
            break
        may_stop = len(samples) >= _LEAST and now - first >= _LEAST_SHARE_SAMPLED * rule.budget_s
        if may_stop and _are_narrow(found, rule.width):
            break
    return samples


def _are_narrow(found: Sequence[Sequence[float]], width: float) -> bool:
    """More samples would not help a figure whose clock gives nothing."""
    estimates = map(estimate, zip(*found, strict=True))
    return all(each is None or each.is_within(width) for each in estimates)


def to_nanosecond(seconds: float) -> float:
    """No clock here resolves more, and the stored file halves."""
    return round(seconds, 9)
