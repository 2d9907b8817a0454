"""Did a case get faster or slower from one run to the next?

A run's own intervals say nothing of how far a machine drifts between runs, so that is estimated
from the two runs themselves. docs/method.md has the rule.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import exp, hypot, log, log1p, sqrt
from statistics import NormalDist, median, quantiles
from typing import Literal

from bench._analysis.ceilings import probe_rate
from bench._analysis.run import Run
from bench._results.model import Case, Results

_FALSE_ALARMS = 0.01
"""The chance, for all the cases together, that noise alone is called a change."""
_LEAST_NOISE = 0.02
_SIGMA_PER_MEDIAN_GAP = 1.0483
_SIGMA_PER_IQR = 0.7413


@dataclass(frozen=True)
class Change:
    case: Case
    old_s: float | None
    new_s: float | None
    result: Literal["faster", "slower", "undecided", "broken", "only in old", "only in new"]
    margin: float | None = None
    """The ratio of times that a change had to pass."""


def compare(old: Run, new: Run, threshold: float) -> list[Change]:
    shifts = {
        case: log(timing.total.median / old.timings[case].total.median)
        for case, timing in new.timings.items()
        if case in old.timings and old.timings[case].device.kind == timing.device.kind
    }
    samples = [{m.case: m.samples.total for m in run.measurements} for run in (old, new)]
    controls = list(_control_shifts(old.results, new.results))
    scatter = _scatter(shifts)
    sigmas = NormalDist().inv_cdf(1 - _FALSE_ALARMS / 2 / max(1, len(shifts)))
    faulty = {fault.case for fault in new.faults}

    changes = []
    for case in dict.fromkeys([*old.timings, *new.timings]):
        before, after = old.timings.get(case), new.timings.get(case)
        old_s, new_s = (timing.total.median if timing else None for timing in (before, after))
        if not (before and after):
            gone: Literal["broken", "only in old"] = "broken" if case in faulty else "only in old"
            changes.append(Change(case, old_s, new_s, gone if before else "only in new"))
            continue
        if case not in shifts:  # The id now stands for another kind of device.
            changes += (
                Change(case, old_s, None, "only in old"),
                Change(case, None, new_s, "only in new"),
            )
            continue
        shift, hardware = shifts[case], after.device.hardware
        drifts = [
            control
            for device, size, control in controls
            if new.devices[device].hardware == hardware and size in (0, case.size_bytes)
        ]
        # What the unchanged probes lost or gained in the same direction is the machine's doing.
        drift = max([0.0, *(control if shift > 0 else -control for control in drifts)])
        within = max(_spread(each[case]) for each in samples)
        noise = max(_LEAST_NOISE, hypot(scatter, within))
        margin = max(log1p(threshold), drift + sigmas * noise)
        if shift > margin and before.total.is_below(after.total):
            changes.append(Change(case, old_s, new_s, "slower", exp(margin)))
        elif -shift > margin and after.total.is_below(before.total):
            changes.append(Change(case, old_s, new_s, "faster", exp(margin)))
        else:
            changes.append(Change(case, old_s, new_s, "undecided", exp(margin)))
    return changes


def _control_shifts(old: Results, new: Results) -> Iterator[tuple[str, int, float]]:
    """For each device and size, the median change in the time of the ceilings' probes."""
    before = {(p.device, p.size_bytes, p.ceiling, p.method): probe_rate(p) for p in old.ceilings}
    groups: dict[tuple[str, int], list[float]] = {}
    for probe in new.ceilings:
        old_rate = before.get((probe.device, probe.size_bytes, probe.ceiling, probe.method))
        if old_rate and (new_rate := probe_rate(probe)):
            groups.setdefault((probe.device, probe.size_bytes), []).append(log(old_rate / new_rate))
    return ((device, size, median(shifts)) for (device, size), shifts in groups.items())


def _scatter(shifts: Mapping[Case, float]) -> float:
    """How far cases that share a kernel disagree on its change. A real change moves them alike."""
    groups: dict[tuple[str, str, str], list[float]] = {}
    for case, shift in shifts.items():
        groups.setdefault((case.workload, case.device, case.variant), []).append(shift)
    gaps = [abs(a - b) for group in groups.values() for a, b in combinations(group, 2)]
    if not gaps:
        return 0.0
    # The estimate is itself uncertain, the more so from few cases.
    caution = 1 + 1.5 / sqrt(len(shifts) - len(groups))
    return caution * _SIGMA_PER_MEDIAN_GAP * median(gaps)


def _spread(samples: Sequence[float]) -> float:
    """Of single samples, not of their median: a machine wanders at least this far between runs."""
    if len(samples) < 2:
        return 0.0
    lower, _, upper = quantiles(map(log, samples), method="inclusive")
    return _SIGMA_PER_IQR * (upper - lower)
