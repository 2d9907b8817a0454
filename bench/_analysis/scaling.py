"""A CPU device's speed by its number of threads."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from bench._analysis.run import Run
from bench._analysis.speedups import one_thread
from bench._analysis.timings import Timing
from bench._results.model import Case
from bench._statistics import Estimate


@dataclass(frozen=True)
class Scaling:
    device: str
    timings: tuple[Timing, ...]
    """The timings in order of their number of threads, from one up."""

    @property
    def case(self) -> Case:
        return self.timings[-1].case

    def speedup(self, timing: Timing) -> Estimate:
        return self.timings[0].total.over(timing.total)

    def efficiency(self, timing: Timing) -> float:
        return self.speedup(timing).median / timing.device.compute_units


def scalings(run: Run, workload: str) -> Iterator[Scaling]:
    """Yield each device's scaling: its best case at the largest size with most thread counts."""
    families: dict[Case, list[Timing]] = {}
    for timing in run.select(workload):
        if one := one_thread(run, timing):
            family = families.setdefault(_whole_case(timing), [one])
            if timing.device.compute_units > 1:
                family.append(timing)
    for device in run.devices:
        own = [found for case, found in families.items() if case.device == device and found[1:]]
        if own:
            best = max(own, key=lambda f: (len(f), f[0].case.size_bytes, max(t.rate for t in f)))
            yield Scaling(device, tuple(sorted(best, key=lambda t: t.device.compute_units)))


def without_scaling(run: Run, timings: Iterable[Timing]) -> list[Timing]:
    """Drop the cases on fewer cores whose whole device was timed too, except the CPU's best."""
    return [
        timing
        for timing in timings
        if _whole_case(timing) == timing.case
        or _whole_case(timing) not in run.timings
        or timing is run.best_cpu(timing.case.task, timing.case.size_bytes)
    ]


def _whole_case(timing: Timing) -> Case:
    return replace(timing.case, device=timing.device.whole)
