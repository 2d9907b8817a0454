"""Among machines with the same hardware, which one is slow?

docs/reference/projections.md has the rule.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from statistics import median

from bench._analysis.run import Run
from bench._analysis.timings import Timing
from bench._units import format_ratio, listed, plural

# Healthy machines of one model differ by some percent, which no run's own intervals show.
_LEAST_RATIO = 1.2
_LEAST_SHARE_DECIDED = 0.75
_CAUSES = {"throttled": "was throttled", "other load": "met other load"}

_Pair = tuple[Timing, Timing]
"""A machine's case, and the same case on the median one of its twins."""


def slow_machines(runs: Sequence[Run]) -> dict[str, list[str]]:
    """Give a sentence for each CPU or card that is clearly behind its twins, by run label."""
    slow: dict[str, list[str]] = defaultdict(list)
    alike: dict[Hashable, list[Run]] = defaultdict(list)
    for run in runs:
        alike[_hardware_of(run)].append(run)
    for group in alike.values():
        cases = {run: _comparable_cases(run) for run in group}
        for run in group:
            twins = [twin for twin in group if twin is not run]
            by_hardware = _pairs(cases[run], [cases[twin] for twin in twins])
            for hardware, pairs in by_hardware.items():
                for sentence in _if_slow(run, hardware, pairs, twins):
                    slow[run.label].append(sentence)
    return slow


def _hardware_of(run: Run) -> Hashable:
    machine = run.results.machine
    cards = {device.hardware for device in run.devices.values() if device.kind != "cpu"}
    return machine.cpu, machine.cores, *sorted(run.describe(card).name for card in cards)


def _comparable_cases(run: Run) -> dict[Hashable, Timing]:
    """Key the run's timings by all that decides a time, other than the machine."""

    def conditions(timing: Timing) -> Hashable:
        case, file = timing.case, run.input_of(timing.case.task)
        sources = frozenset(
            digest
            for path, digest in run.results.source_hashes.items()
            if case.workload in (PurePosixPath(path).stem, path.partition("/")[0])
        )
        settings = timing.measurement.cache, timing.measurement.tunings
        return case, timing.device.name, settings, sources, file and file.sha256

    return {conditions(timing): timing for timing in run.timings.values() if not timing.is_split}


def _pairs(
    own: Mapping[Hashable, Timing], twins: Sequence[Mapping[Hashable, Timing]]
) -> dict[str, list[_Pair]]:
    """Pair cases by hardware at each task's largest shared size; small ones show only latency."""
    by_task: dict[tuple[str, str], list[_Pair]] = defaultdict(list)
    for key, timing in own.items():
        if others := sorted((t[key] for t in twins if key in t), key=lambda t: t.total.median):
            middle = others[(len(others) - 1) // 2]
            by_task[timing.device.hardware, timing.case.task].append((timing, middle))
    by_hardware: dict[str, list[_Pair]] = defaultdict(list)
    for (hardware, _), pairs in by_task.items():
        largest = max(timing.case.size_bytes for timing, _ in pairs)
        by_hardware[hardware] += (pair for pair in pairs if pair[0].case.size_bytes == largest)
    return by_hardware


def _if_slow(
    run: Run, hardware: str, pairs: Sequence[_Pair], twins: Sequence[Run]
) -> Iterator[str]:
    ratio = median(own.total.median / usual.total.median for own, usual in pairs)
    behind = [own for own, usual in pairs if usual.total.is_below(own.total)]
    if ratio >= _LEAST_RATIO and len(behind) >= _LEAST_SHARE_DECIDED * len(pairs):
        others = f"the {len(twins)} others" if twins[1:] else twins[0].label
        causes = [
            cause
            for flag, cause in _CAUSES.items()
            if 2 * sum(flag in timing.flags for timing in behind) > len(behind)
        ]
        yield (
            f"{run.label} is slow: its {run.noun(hardware)} takes {format_ratio(ratio)} as long as "
            f"on {others} with the same hardware, over {plural(len(pairs), 'case')}."
            + (f" It {listed(causes)}." if causes else "")
        )
