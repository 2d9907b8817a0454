"""How often to run something."""

from collections.abc import Callable
from time import perf_counter
from typing import TypeVar

T = TypeVar("T")

_LEAST = 7
_MOST_WARM_UPS = 20
_WARM_UP_SHARE = 0.2
_LEAST_SHARE_SAMPLED = 0.4
# A very slow case stops after this long with only three samples, and so gets no interval.
_PATIENCE_S = 8.0
_LEAST_WHEN_SLOW = 3


def take_samples(
    run: Callable[[], T],
    budget_s: float,
    most: int = 100,
    clock: Callable[[], float] = perf_counter,
) -> list[T]:
    """Warm up, then sample until the budget is spent. No sample is ever thrown away.

    A hundred runs of a short case would all fall into one moment of a drifting machine, and give a
    narrow interval around the wrong value. So samples are spaced out, with warm-up runs between.
    """
    start = clock()
    for _ in range(_MOST_WARM_UPS):
        run()
        if clock() - start >= _WARM_UP_SHARE * budget_s:
            break

    samples: list[T] = []
    first, spacing = clock(), _LEAST_SHARE_SAMPLED * budget_s / most
    while len(samples) < most:
        while clock() - first < spacing * len(samples):
            run()
        samples.append(run())
        elapsed = clock() - start
        if elapsed >= budget_s and len(samples) >= _LEAST:
            break
        if elapsed >= max(budget_s, _PATIENCE_S) and len(samples) >= _LEAST_WHEN_SLOW:
            break
    return samples


def to_nanosecond(seconds: float) -> float:
    """No clock here resolves more, and the stored file halves."""
    return round(seconds, 9)
