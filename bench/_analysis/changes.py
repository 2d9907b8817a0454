"""Did a case get faster or slower from one run to the next?

A run's own intervals say nothing of how far a machine drifts between runs, so that is estimated
from the two runs themselves. docs/reference/projections.md has the rule.
Moves are logarithms of ratios.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import exp, log, log1p, sqrt
from statistics import NormalDist, fmean, median, quantiles
from typing import Literal, TypeVar, get_args

from bench._analysis.run import Run
from bench._analysis.timings import Timing
from bench._results.model import HOST, Case
from bench._statistics import estimate
from bench._units import format_ratio

_LEAST_NOISE = 0.02
# A busy neighbour gives one case's moves far longer tails than a normal distribution has.
_SIGMAS_ALONE = 6
# Samples that jump between two levels would otherwise excuse anything.
_WIDEST_MARGIN = log(10)
# Probes can be steady while the minute in which one piece of code ran was not.
_UNSEEN_NOISE = 0.08
_TAIL = 0.03
"""The share of a normal distribution past the margin for moving alike, for all code together."""
_ENOUGH_PROBES = 12
_CACHE_REACH = 4
_SIGMA_PER_MEDIAN_MOVE = 1.4826
_SIGMA_PER_IQR = 0.7413

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")
_Drifts = dict[tuple[str, int], list[float]]
Result = Literal["broken", "slower", "faster", "undecided", "not judged"]
RESULTS: tuple[Result, ...] = get_args(Result)


@dataclass(frozen=True)
class Change:
    case: Case
    result: Result
    reason: str = ""
    """Why the case is broken or was not judged, or changed without passing its margin."""
    phase: str = "total"
    old_s: float | None = None
    new_s: float | None = None
    margin: float | None = None
    """The ratio that the case's median had to pass alone, in either direction."""


@dataclass(frozen=True)
class _Pair:
    """The samples of one phase of a case in both runs, and what the machine did between them."""

    case: Case
    phase: str
    hardware: str
    old: Sequence[float]
    new: Sequence[float]
    drift: float
    noise: float
    """The standard deviation of the pair's move."""
    codes: tuple[Hashable, ...]
    """The code shared with other cases: this one's on its device, and perhaps the reference."""

    def move(self, statistic: Callable[[Sequence[float]], float]) -> float:
        """Give the log of new over old, less drift, which may excuse a change but makes none."""
        move = log(statistic(self.new) / statistic(self.old))
        return move - median([0, self.drift, move])


def compare(old: Run, new: Run, threshold: float) -> Iterator[Change]:
    """Give every case that has a time or a fault in either run."""
    pairs: list[_Pair] = []
    found, drifts = {each.case: each for each in new.measurements}, _probe_moves(old, new)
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
            pairs += _pairs_of(old.timings[case], new.timings[case], drifts)
    judged = _judge(pairs, log1p(threshold))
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


def _pairs_of(old: Timing, new: Timing, drifts: _Drifts) -> Iterator[_Pair]:
    case, size = new.case, new.measurement.ceiling_bytes
    # Behind a transfer or a launch, a kernel can get ten times slower and hardly move the total.
    has_kernel = case.mode != "host" and not new.overlaps and old.kernel and new.kernel
    for phase in ("total", "kernel") if has_kernel else ("total",):
        before, after = (_measurable(getattr(t.measurement.samples, phase)) for t in (old, new))
        hardware = [new.device.hardware]
        if phase == "total" and (new.is_split or new.starts_in in ("ordinary", "managed")):
            hardware.append(HOST)  # Its cores move the data.
        probes = [drifts.get((each, size), [0]) for each in hardware]
        drift = max(map(median, probes), key=abs)
        if len(probes[0]) < _ENOUGH_PROBES:
            probes += [[m for key, found in drifts.items() if key[0] == hardware[0] for m in found]]
        noise = _LEAST_NOISE + max(fmean(map(_spread, (before, after))), *map(_scatter, probes))
        devices = [case.device] if case.variant else [case.device, ""]
        codes = tuple((case.task, device, case.variant, phase) for device in devices)
        yield _Pair(case, phase, hardware[0], before, after, drift, noise, codes)


def _judge(pairs: Sequence[_Pair], least: float) -> Iterator[Change]:
    families = _grouped((code, pair) for pair in pairs for code in pair.codes)
    sigmas = NormalDist().inv_cdf(1 - _TAIL / max(1, len(families)))
    moves = _grouped((pair.hardware, log(median(pair.new) / median(pair.old))) for pair in pairs)
    scatters = {hardware: _scatter(found) for hardware, found in moves.items()}
    shared = {code: _shared_move(family, sigmas) for code, family in families.items()}
    for pair in pairs:
        noise = max(pair.noise, _LEAST_NOISE + scatters[pair.hardware])
        margin = max(least, min(_SIGMAS_ALONE * noise, _WIDEST_MARGIN))
        move, alike = pair.move(median), max((shared[code] for code in pair.codes), key=abs)
        in_company = alike * move > 0 and min(abs(alike), abs(move)) > least
        is_apart = _lies_below(*((pair.old, pair.new) if move > 0 else (pair.new, pair.old)))
        result: Result = "undecided"
        reason = ""
        if abs(move) > margin or (in_company and is_apart):
            result = "slower" if move > 0 else "faster"
            if abs(move) <= margin:
                reason = f"the cases of this code took {format_ratio(exp(alike))} as long"
        times = median(pair.old), median(pair.new)
        yield Change(pair.case, result, reason, pair.phase, *times, exp(margin))


def _shared_move(family: Sequence[_Pair], sigmas: float) -> float:
    """Give the move that is common to the fastest samples, which neighbours disturb least, or 0."""
    # The modes of one size run back to back and share their luck, so they count as one.
    turns = _grouped(((pair.case.device, pair.case.size_bytes), pair) for pair in family)
    score = sum(
        median(pair.move(min) / (pair.noise + _UNSEEN_NOISE) for pair in turn)
        for turn in turns.values()
    )
    devices = _grouped((pair.case.device, pair.move(min)) for pair in family).values()
    moves = sorted(map(fmean, devices), key=abs)
    is_alike = abs(moves[0]) >= abs(moves[-1]) / 4 and moves[0] * score > 0
    return fmean(moves) if is_alike and abs(score) > sigmas * sqrt(len(turns)) else 0.0


def _probe_moves(old: Run, new: Run) -> _Drifts:
    """Give the probes' log ratios by hardware and size, which show the machine's own drift."""
    before, after = (
        _grouped(
            ((probe.device, probe.size_bytes, probe.ceiling, probe.method), seconds / probe.amount)
            for probe in run.results.ceilings
            if probe.cache == run.results.selection.cache and probe.amount
            for seconds in _measurable(probe.seconds)
        )
        for run in (old, new)
    )
    return _grouped(
        ((new.devices[key[0]].hardware, key[1]), log(min(after[key]) / min(before[key])))
        for key in after
        if key in before
    )


def _scatter(moves: Sequence[float]) -> float:
    """Estimate the moves' deviation despite outliers, widened where a few may agree by luck."""
    if not moves:
        return 0.0
    middle = median(moves)
    typical = median(abs(move - middle) for move in moves)
    return _SIGMA_PER_MEDIAN_MOVE * typical * (1 + 1.5 / len(moves))


def _measurable(samples: Sequence[float]) -> list[float]:
    return [seconds for seconds in samples if seconds > 0]


def _lies_below(faster: Sequence[float], slower: Sequence[float]) -> bool:
    return _interval(faster)[1] < _interval(slower)[0]


def _interval(samples: Sequence[float]) -> tuple[float, float]:
    """Give the median's interval, or the whole range if the samples are too few for one."""
    found = estimate(samples)
    return (found and found.low) or min(samples), (found and found.high) or max(samples)


def _spread(samples: Sequence[float]) -> float:
    """Estimate the deviation of single log samples: a machine wanders that far between runs."""
    if len(samples) < 2:
        return 0.0
    lower, _, upper = quantiles(map(log, samples), method="inclusive")
    return _SIGMA_PER_IQR * (upper - lower)


def _grouped(items: Iterable[tuple[Key, Value]]) -> dict[Key, list[Value]]:
    groups = defaultdict(list)
    for key, value in items:
        groups[key].append(value)
    return dict(groups)
