"""Can a device's events be believed? The wall clock is the judge."""

import time
from collections.abc import Callable, Iterable, Sequence
from statistics import median

from bench._backends.base import Backend, EventSpan
from bench._measure.timeline import Sample
from bench._results.intervals import busy_s
from bench._units import KIB, format_ratio

_PAUSE_S = 0.02
_TOLERANCE = 0.05
_RESOLUTION_S = 2e-6


def time_base_fault(
    backend: Backend,
    clock: Callable[[], float] = time.perf_counter,
    sleep: Callable[[float], None] = time.sleep,
) -> str:
    """Two commands with a pause between must be as far apart on both clocks.

    The wall clock brackets each of them, so a busy machine cannot raise a false alarm.
    """
    stream, memory, buffer = backend.stream(), backend.pin(4 * KIB), backend.allocate(4 * KIB)

    def command() -> tuple[float, EventSpan, float]:
        before, span = clock(), stream.upload(buffer, memory)
        stream.wait()
        return before, span, clock()

    command()
    outer_start, first, inner_start = command()
    sleep(_PAUSE_S)
    inner_end, second, outer_end = command()
    apart, inner = second.since(first)[0], inner_end - inner_start
    if (1 - _TOLERANCE) * inner <= apart <= (1 + _TOLERANCE) * (outer_end - outer_start):
        return ""
    if not apart > 0:
        return "the device's clock does not advance"
    return f"the device's clock runs at {format_ratio(apart / inner)} the wall clock's rate"


def sample_fault(samples: Iterable[Sample]) -> str:
    for sample in samples:
        for lane in sample.lanes:
            durations = [end - start for start, end in zip(lane.starts, lane.ends, strict=True)]
            if not all(duration >= 0 for duration in durations):
                return f"an event of the {lane.phase} has no time, or ends before it starts"
            if not any(durations):
                return f"the events give the {lane.phase} no time at all"
            if min(lane.starts) < -_slack(sample) or max(lane.ends) > sample.total + _slack(sample):
                return f"an event of the {lane.phase} lies outside the wall clock around it"
    return ""


def stopped_early(samples: Sequence[Sample], stepwise: Sequence[Sample]) -> bool:
    """Tell whether the events and the wall clock agree that the work outlasts the total."""
    late = [max(max(lane.ends) for lane in s.lanes) > s.total + _slack(s) for s in samples]
    longest_s = median(max(busy_s([lane]) for lane in sample.lanes) for sample in stepwise)
    return 2 * sum(late) > len(late) and longest_s > median(sample.total for sample in samples)


def _slack(sample: Sample) -> float:
    return _TOLERANCE * sample.total + _RESOLUTION_S
