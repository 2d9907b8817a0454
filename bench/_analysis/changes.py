"""Did a case get faster or slower from one run to the next?

A run's own intervals say nothing of how far a machine drifts between runs, so that is estimated
from the two runs themselves. docs/reports.md has the rule. Moves are logarithms of ratios.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import exp, log, log1p, sqrt
from statistics import NormalDist, fmean, median, quantiles
from typing import Literal, TypeVar, get_args

from bench._analysis.run import Run
from bench._results.model import HOST, Case
from bench._statistics import estimate

_LEAST_NOISE = 0.02
# A busy neighbour gives one case's moves far longer tails than a normal distribution has.
_SIGMAS_ALONE = 6
# Samples that jump between two levels would otherwise excuse anything.
_WIDEST_MARGIN = log(10)
# Probes can be steady while the minute in which one piece of code ran was not.
_UNSEEN_NOISE = 0.08
_TAIL = 0.03
"""The share of a normal distribution past the margin for moving alike, for all code together."""
_CACHE_REACH = 4
_SIGMA_PER_MEDIAN_MOVE = 1.4826
_SIGMA_PER_IQR = 0.7413

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")
Result = Literal["broken", "slower", "faster", "undecided", "not judged"]
RESULTS: tuple[Result, ...] = get_args(Result)


@dataclass(frozen=True)
class Change:
    case: Case
    result: Result
    reason: str = ""
    """Why it is broken, or was not judged."""
    phase: str = "total"
    old_s: float | None = None
    new_s: float | None = None
    move: float | None = None
    """New over old: the geometric mean of the medians' ratio and the fastest samples'."""
    margin: float | None = None
    """The ratio that the move had to pass, either way."""


@dataclass(frozen=True)
class _Pair:
    """The samples of one phase of a case in both runs."""

    case: Case
    phase: str
    hardware: str
    old: Sequence[float]
    new: Sequence[float]

    @property
    def move(self) -> float:
        return _level(self.new) - _level(self.old)

    @property
    def code(self) -> Hashable:
        return self.case.task, self.case.device, self.case.variant, self.phase

    @property
    def place(self) -> Hashable:
        return self.hardware, self.case.size_bytes, self.phase


def compare(old: Run, new: Run, threshold: float) -> Iterator[Change]:
    """Give every case that has a time or a fault in either run."""
    pairs: list[_Pair] = []
    found = {each.case: each for each in new.measurements}
    faulty = (fault.case for run in (old, new) for fault in run.faults)
    for case in dict.fromkeys((*old.timings, *new.timings, *faulty)):
        old_s, new_s = (
            run.timings[case].total.median if case in run.timings else None for run in (old, new)
        )
        status = found[case].status if case in found else None
        if old_s and status in ("wrong", "failed", "unsupported"):
            yield Change(case, "broken", f"now {status}", old_s=old_s)
        elif reason := _obstacle(case, old, new):
            yield Change(case, "not judged", reason, old_s=old_s, new_s=new_s)
        else:
            pairs += _pairs_of(case, old, new)
    judged = _judge(pairs, _noises(pairs, old, new), log1p(threshold))
    for phases in _grouped((change.case, change) for change in judged).values():
        yield min(phases, key=lambda change: RESULTS.index(change.result))


def _obstacle(case: Case, old: Run, new: Run) -> str:
    for run in (new, old):
        if case not in run.timings:
            status = next((each.status for each in run.measurements if each.case == case), "absent")
            return f"{status} in {run.label}"
    before, after = old.timings[case], new.timings[case]
    if before.device.kind != after.device.kind:
        return "on another kind of device in NEW"
    touched = after.work.bytes_read + after.work.bytes_written
    may_be_cached = not after.cache_bytes or touched <= _CACHE_REACH * after.cache_bytes
    if may_be_cached and before.measurement.cache != after.measurement.cache:
        return f"with other caches (repeat NEW with --cache {before.measurement.cache})"
    return ""


def _pairs_of(case: Case, old: Run, new: Run) -> Iterator[_Pair]:
    before, after = old.timings[case], new.timings[case]
    # Behind a transfer, a kernel can get ten times slower and hardly move the total.
    is_hidden = after.transfer_s and not after.overlaps and before.kernel and after.kernel
    for phase in ("total", "kernel") if is_hidden else ("total",):
        samples = (getattr(timing.measurement.samples, phase) for timing in (before, after))
        yield _Pair(case, phase, after.device.hardware, *map(_measurable, samples))


def _noises(pairs: Sequence[_Pair], old: Run, new: Run) -> list[float]:
    """Give the standard deviation of each move, from medians, which no outlier can widen."""
    before, after = _probe_levels(old), _probe_levels(new)
    # Probes are no workload's code, so all that they moved is the machine's doing.
    drifts = _grouped((key[:2], abs(after[key] - before[key])) for key in after if key in before)
    places = _grouped((pair.place, (pair.code, pair.move)) for pair in pairs)
    noises = []
    for pair in pairs:
        timing = new.timings[pair.case]
        size = timing.measurement.ceiling_bytes
        # Other code may have changed too, so only its disagreement counts.
        others = [move for code, move in places[pair.place] if code != pair.code]
        shared = median(others or [0])
        probes = drifts.get((pair.hardware, size), [])
        pools = [probes, probes + [abs(move - shared) for move in others]]
        needs_cores = timing.is_split or timing.starts_in in ("ordinary", "managed")
        if needs_cores and pair.phase == "total":
            pools.append(drifts.get((HOST, size), []))
        own = fmean(map(_spread, (pair.old, pair.new)))
        noises.append(_LEAST_NOISE + max(own, *map(_typical, pools)))
    return noises


def _typical(moves: Sequence[float]) -> float:
    """A few moves may be small by luck, so they count for more."""
    return _SIGMA_PER_MEDIAN_MOVE * median(moves) * (1 + 1.5 / len(moves)) if moves else 0.0


def _judge(pairs: Sequence[_Pair], noises: Sequence[float], least: float) -> Iterator[Change]:
    families = _grouped((each[0].code, each) for each in zip(pairs, noises, strict=True))
    for family in families.values():
        # The modes of one size run back to back and share their luck, so they count as one.
        sizes = _grouped((p.case.size_bytes, p.move / (n + _UNSEEN_NOISE)) for p, n in family)
        shared = fmean(map(median, sizes.values()))
        enough = NormalDist().inv_cdf(1 - _TAIL / len(families)) / sqrt(len(sizes))
        for pair, noise in family:
            margin = min(_SIGMAS_ALONE * noise, _WIDEST_MARGIN)
            if abs(shared) > enough and shared * pair.move > 0:
                margin = min(margin, enough * (noise + _UNSEEN_NOISE))
            margin = max(margin, least)
            result: Result = "undecided"
            if pair.move > margin and _lies_below(pair.old, pair.new):
                result = "slower"
            elif pair.move < -margin and _lies_below(pair.new, pair.old):
                result = "faster"
            times = median(pair.old), median(pair.new)
            yield Change(pair.case, result, "", pair.phase, *times, exp(pair.move), exp(margin))


def _probe_levels(run: Run) -> dict[tuple[object, ...], float]:
    """Each key starts with the hardware and the size. A probe that was repeated counts once."""
    samples = _grouped(
        (
            (run.devices[p.device].hardware, p.size_bytes, p.device, p.ceiling, p.method),
            seconds / p.amount,
        )
        for p in run.results.ceilings
        if p.cache == run.results.selection.cache and p.amount
        for seconds in _measurable(p.seconds)
    )
    return {key: _level(seconds) for key, seconds in samples.items()}


def _level(samples: Sequence[float]) -> float:
    """Neighbours disturb the fastest sample least, and the median shows what is only often slow."""
    return log(min(samples) * median(samples)) / 2


def _measurable(samples: Sequence[float]) -> list[float]:
    return [seconds for seconds in samples if seconds > 0]


def _lies_below(faster: Sequence[float], slower: Sequence[float]) -> bool:
    return _interval(faster)[1] < _interval(slower)[0]


def _interval(samples: Sequence[float]) -> tuple[float, float]:
    """Too few samples for an interval count by their whole range."""
    found = estimate(samples)
    return (found and found.low) or min(samples), (found and found.high) or max(samples)


def _spread(samples: Sequence[float]) -> float:
    """Of single samples, not of their median: a machine wanders at least this far between runs."""
    if len(samples) < 2:
        return 0.0
    lower, _, upper = quantiles(map(log, samples), method="inclusive")
    return _SIGMA_PER_IQR * (upper - lower)


def _grouped(items: Iterable[tuple[Key, Value]]) -> dict[Key, list[Value]]:
    groups = defaultdict(list)
    for key, value in items:
        groups[key].append(value)
    return dict(groups)
