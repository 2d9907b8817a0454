"""The energy of one run, from the mean power over many."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from bench._results.model import Energy

# NVML's counter moves about ten times a second.
WINDOW_S = 0.6
_LEAD_IN_S = 0.1
_POLL_S = 0.002
_LONGEST_STEP_S = 1.0


@dataclass(frozen=True)
class Counter:
    part: str
    joules: Callable[[], float | None]
    wraps_at: float | None = None


def measure_energy(run: Callable[[], float], counters: Sequence[Counter]) -> tuple[Energy, ...]:
    """Repeat `run`, which gives its own time, for as long as the counters need."""
    if not counters:
        return ()
    with ThreadPoolExecutor(len(counters)) as pool:
        readings = [pool.submit(mean_power, counter) for counter in counters]
        seconds = [run()]
        while not all(reading.done() for reading in readings):
            seconds.append(run())
    by_part: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for counter, reading in zip(counters, readings, strict=True):
        if found := reading.result():
            by_part[counter.part].append(found)
    run_s = sum(seconds) / len(seconds)
    return tuple(
        Energy(part, run_s * sum(watts for watts, _ in found), min(window for _, window in found))
        for part, found in by_part.items()
    )


def mean_power(
    counter: Counter,
    clock: Callable[[], float] = time.perf_counter,
    sleep: Callable[[float], None] = time.sleep,
) -> tuple[float, float] | None:
    """Give the mean watts and the window's seconds, from one step of the counter to another."""

    def next_step() -> tuple[float, float] | None:
        before, deadline = counter.joules(), clock() + _LONGEST_STEP_S
        while before is not None and clock() < deadline:
            sleep(_POLL_S)
            if (joules := counter.joules()) != before:
                return None if joules is None else (joules, clock())
        return None

    sleep(_LEAD_IN_S)
    if not (first := next_step()):
        return None
    sleep(WINDOW_S)
    if not (last := next_step()):
        return None
    joules, window_s = last[0] - first[0], last[1] - first[1]
    if joules < 0 and counter.wraps_at:
        joules += counter.wraps_at
    return (joules / window_s, round(window_s, 3)) if joules > 0 else None
