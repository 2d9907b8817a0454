"""Did a case get faster or slower from one run to the next?

A run's own intervals say nothing of how far a machine drifts between runs, so that is estimated
from the two runs themselves. docs/reports.md has the rule.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from math import exp, log, log1p, sqrt
from statistics import NormalDist, median, quantiles
from typing import Literal, TypeVar, get_args

from bench._analysis.ceilings import probe_rate
from bench._analysis.run import Run
from bench._analysis.timings import Timing
from bench._results.model import HOST, Case, Probe
from bench._statistics import Estimate

_FALSE_ALARMS = 0.01
"""The chance, for all the cases together, that normal noise alone is called a change."""
_LEAST_NOISE = 0.02
_ENOUGH_CASES = 16
# Fewer cases run within a few seconds, and may all meet the same busy neighbour.
_LEAST_KIN = 6
_CACHE_REACH = 4
_SIGMA_PER_MEDIAN_GAP = 1.0483
_SIGMA_PER_IQR = 0.7413

Key = TypeVar("Key", bound=Hashable)
Result = Literal["broken", "slower", "faster", "undecided", "only in old", "only in new"]


@dataclass(frozen=True)
class Change:
    case: Case
    old_s: float | None
    new_s: float | None
    result: Result
    margin: float | None = None
    """The ratio of times that this case alone would have to pass."""
    phase: str = "total"


def compare(old: Run, new: Run, threshold: float) -> Iterator[Change]:
    # An id may have passed to another kind of device.
    common = [
        case
        for case, timing in new.timings.items()
        if case in old.timings and old.timings[case].device.kind == timing.device.kind
    ]
    faulty = {fault.case for fault in new.faults}
    for case in (case for case in old.timings if case not in common):
        gone: Result = "broken" if case in faulty else "only in old"
        yield Change(case, old.timings[case].total.median, None, gone)
    for case in (case for case in new.timings if case not in common):
        yield Change(case, None, new.timings[case].total.median, "only in new")

    # Cold against warm says nothing of the code, wherever a cache can hold much of the data.
    unlike = [case for case in common if _caches_differ(old.timings[case], new.timings[case])]
    for case in unlike:
        yield Change(
            case, old.timings[case].total.median, new.timings[case].total.median, "undecided"
        )
    common = [case for case in common if case not in unlike]

    # Behind a transfer, a kernel can get ten times slower and hardly move the total.
    hidden = [
        case
        for case in common
        if new.timings[case].transfer_s
        and not new.timings[case].overlaps
        and all(run.timings[case].kernel for run in (old, new))
    ]
    sigmas = NormalDist().inv_cdf(1 - _FALSE_ALARMS / 2 / max(1, len(common) + len(hidden)))
    judge = partial(_judge, old, new, sigmas, log1p(threshold))
    kernels = {change.case: change for change in judge(hidden, "kernel")}
    for total in judge(common, "total"):
        both = total, kernels.get(total.case, total)
        yield min(both, key=lambda change: get_args(Result).index(change.result))


def _caches_differ(old: Timing, new: Timing) -> bool:
    touched = new.work.bytes_read + new.work.bytes_written
    matters = not new.cache_bytes or touched <= _CACHE_REACH * new.cache_bytes
    return matters and old.measurement.cache != new.measurement.cache


def _judge(
    old: Run, new: Run, sigmas: float, least: float, cases: Sequence[Case], phase: str
) -> Iterator[Change]:
    times: dict[Case, list[Estimate]] = {
        case: [getattr(run.timings[case], phase) for run in (old, new)] for case in cases
    }
    shifts = {case: log(after.median / before.median) for case, (before, after) in times.items()}
    controls = _control_shifts(old, new)
    probed = {case: new.timings[case].measurement.ceiling_bytes for case in cases}
    for hardware in dict.fromkeys(new.timings[case].device.hardware for case in cases):
        own = {c: s for c, s in shifts.items() if new.timings[c].device.hardware == hardware}
        noise = _noise(old, new, own, phase)
        at_any_size = _scatter(
            [[s for key, found in controls.items() if key[0] == hardware for s in found]]
        )
        probes = {c: controls.get((hardware, probed[c]), []) for c in own}
        unexplained = {case: _beyond_drift(shift, probes[case]) for case, shift in own.items()}
        kernels = _grouped((_kernel_of(case), shift) for case, shift in unexplained.items())
        for case, shift in own.items():
            # One case alone is open to any hiccup, the host's too if that stages its array.
            staged = phase == "total" and new.timings[case].starts_in in ("ordinary", "managed")
            staged |= new.timings[case].is_split
            on_host = controls.get((HOST, probed[case]), []) if staged else []
            alone = sigmas * max(
                noise, at_any_size, _probe_noise(probes[case]), _probe_noise(on_host)
            )
            in_company = sigmas * noise if len(own) >= _ENOUGH_CASES else alone
            # Cases that share a kernel vouch for each other, but they share much of their noise.
            kin = kernels[_kernel_of(case)]
            together = median(kin) * len(kin) ** 0.25 if len(kin) >= _LEAST_KIN else 0
            evidence = unexplained[case] / alone, together / in_company
            before, after = times[case]
            result: Result = "undecided"
            if shift > least and max(evidence) > 1 and before.is_below(after):
                result = "slower"
            elif shift < -least and min(evidence) < -1 and after.is_below(before):
                result = "faster"
            margin = exp(max(least, alone + abs(shift - unexplained[case])))
            yield Change(case, before.median, after.median, result, margin, phase)


def _control_shifts(old: Run, new: Run) -> dict[tuple[str, int], list[float]]:
    """By hardware and size. Probes are no workload's code, so their changes are the machine's."""

    def identity(probe: Probe) -> Hashable:
        return probe.device, probe.size_bytes, probe.ceiling, probe.method

    def probes(run: Run) -> Iterator[Probe]:
        state = run.results.selection.cache
        return (p for p in run.results.ceilings if p.cache == state or not p.size_bytes)

    before = _grouped((identity(p), rate) for p in probes(old) if (rate := probe_rate(p)))
    return _grouped(
        # A probe that was repeated meets its own counterpart.
        ((new.devices[p.device].hardware, p.size_bytes), log(before[identity(p)].pop(0) / rate))
        for p in probes(new)
        if (rate := probe_rate(p)) and before.get(identity(p))
    )


def _beyond_drift(shift: float, probes: Sequence[float]) -> float:
    """The machine's drift can excuse a change, but never makes one."""
    return shift - median([0, median(probes or [0]), shift])


def _noise(old: Run, new: Run, cases: Mapping[Case, float], phase: str) -> float:
    """The standard deviation of one case's change."""
    spreads = [
        _spread(getattr(measurement.samples, phase))
        for measurement in (*old.measurements, *new.measurements)
        if measurement.case in cases
    ]
    kernels = _grouped((_kernel_of(case), shift) for case, shift in cases.items())
    return max(_LEAST_NOISE, median(spreads), _scatter(kernels.values()))


def _scatter(groups: Collection[Sequence[float]]) -> float:
    """How far the members of a group disagree. A real change moves them alike."""
    gaps = [abs(a - b) for group in groups for a, b in combinations(group, 2)]
    if not gaps:
        return 0.0
    # The estimate is itself uncertain, the more so from few members.
    caution = 1 + 1.5 / sqrt(sum(len(group) - 1 for group in groups))
    return caution * _SIGMA_PER_MEDIAN_GAP * median(gaps)


def _probe_noise(shifts: Sequence[float]) -> float:
    """A busy neighbour comes rarely and costs much, so the probes' extremes count too."""
    if len(shifts) < 2:
        return 0.0
    usual_range = 2 * NormalDist().inv_cdf(len(shifts) / (len(shifts) + 1))
    return max(_scatter([shifts]), (max(shifts) - min(shifts)) / usual_range)


def _spread(samples: Sequence[float]) -> float:
    """Of single samples, not of their median: a machine wanders at least this far between runs."""
    logs = [log(seconds) for seconds in samples if seconds > 0]
    if len(logs) < 2:
        return 0.0
    lower, _, upper = quantiles(logs, method="inclusive")
    return _SIGMA_PER_IQR * (upper - lower)


def _kernel_of(case: Case) -> Hashable:
    return case.task, case.device, case.variant


def _grouped(pairs: Iterable[tuple[Key, float]]) -> dict[Key, list[float]]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return dict(groups)
