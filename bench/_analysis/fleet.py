"""Several runs side by side. Speedups stay within a machine; only rates are set next to others."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import harmonic_mean

from bench._analysis.reasons import Point
from bench._analysis.run import Run, common_size, fastest_kernel
from bench._analysis.timings import Timing
from bench._analysis.verdict import MOST_POINTS, Verdict
from bench._analysis.words import (
    capital,
    hardware_name,
    model_name,
    rate_words,
    size_words,
    task_words,
)
from bench._results.labels import hardware_label
from bench._results.model import HOST, Results
from bench._units import listed, plural
from bench._workloads.sources import LANGUAGES

ALL_HARDWARE = "all hardware"
_MOST_NAMED = 3


def merge(all_results: Sequence[Results]) -> list[Run]:
    """Give each run once, under a unique label. Of two copies, the more complete one counts."""
    unique: dict[str, Results] = {}
    for results in all_results:
        kept = unique.setdefault(results.run_id, results)
        if len(results.measurements) > len(kept.measurements):
            unique[results.run_id] = results
    counts = Counter(results.machine.label for results in unique.values())
    runs: list[Run] = []
    for results in unique.values():
        label, number = results.machine.label, 0
        taken = {run.label for run in runs} | {name for name in counts if name != label}
        while label in taken or counts[label] > 1:
            number += 1
            label = f"{results.machine.label} (run {number})"
        runs.append(Run(results, label))
    return runs


def workloads_of(runs: Sequence[Run]) -> list[str]:
    return list(dict.fromkeys(workload for run in runs for workload in run.workloads))


def entrants(runs: Sequence[Run], workload: str, size: int) -> list[tuple[Run, Timing]]:
    """List the best case of each piece of hardware from an ordinary array, fastest first."""
    found = [
        (run, best)
        for run in runs
        for best in run.best_of_each_hardware(workload, size, "ordinary")
    ]
    return sorted(found, key=lambda entrant: entrant[1].seconds)


def names_of(field: Sequence[tuple[Run, Timing]]) -> list[str]:
    """Hardware goes by its own name, unless its machine has a label or another has the same."""

    def own_name(run: Run, hardware: str) -> str:
        machine = run.results.machine
        if run.label != hardware_label(machine.cpu, machine.cores, run.devices.values()):
            return ""
        if hardware == HOST:
            return f"{machine.cores}-core {model_name(machine.cpu)}"
        return hardware_name(run, hardware)

    names = [own_name(run, timing.device.hardware) for run, timing in field]
    return [
        name
        if name and names.count(name) == 1
        else f"{hardware_name(r, t.device.hardware)} of {r.label}"
        for name, (r, t) in zip(names, field, strict=True)
    ]


def name_leader(field: Sequence[tuple[Run, Timing]]) -> str:
    first, size = field[0][1], size_words(field[0][1].case.size_bytes)
    if field[1:] and not first.total.is_below(field[1][1].total):
        return f"at {size}, the lead is too close to call"
    return f"at {size}, the {names_of(field)[0]} is fastest, with {rate_words(first.quoted_rate)}"


def judge_fleet(runs: Sequence[Run], workload: str, verdicts: Mapping[str, Verdict]) -> Verdict:
    """Give the verdict across machines, from each machine's own in `verdicts`, by label."""
    subject = task_words(next(run.tasks[workload] for run in runs if workload in run.tasks))
    runs = latest([run for run in runs if workload in run.tasks])
    verdicts = {run.label: verdicts[run.label] for run in runs}
    contests = {label: each.winner for label, each in verdicts.items() if each.winner}
    won = sum(kind in ("gpu", "apu") for kind in contests.values())
    if len(contests) > 1:
        pays = "clearly pays" if "undecided" in contests.values() else "pays"
        headline = f"a GPU {pays} on {won or 'none'} of the {len(contests)} machines that have one"
        headline = headline.replace("none of the 2 machines that have", "neither machine that has")
    else:
        only = [verdicts[label].headline for label in contests]
        headline = next(iter(only), "no machine has a time from a GPU")

    points = []
    for run in runs:
        at = f", {size_words(size)}" if (size := run.headline_size(workload)) else ""
        points.append(Point("machine", f"{run.label}{at}: {verdicts[run.label].claim}."))
    if len(points) > _MOST_NAMED:
        phrases = {"gpu": "A card wins", "apu": "An APU wins", "cpu": "The CPU wins"}
        points = [
            Point("machine", f"{phrase} on {_some(labels)}.")
            for kind, phrase in (phrases | {"undecided": "It is too close to call"}).items()
            if (labels := [label for label, winner in contests.items() if winner == kind])
        ]
    doubted = [name for name, each in verdicts.items() if "caution" in dict(each.points)]
    for name in doubted[:1]:
        more = f" There is a caution on {_some(doubted[1:])} too." if doubted[1:] else ""
        caution = dict(verdicts[name].points)["caution"]
        points.append(Point("caution", f"{name}: {caution}{more}"))
    size = common_size(runs, workload)
    field = entrants(runs, workload, size) if size else []
    if len({run for run, _ in field}) > 1:
        points.append(Point("fastest", f"{capital(name_leader(field))}."))
    return Verdict(workload, subject, headline, headline, tuple(points[:MOST_POINTS]))


def latest(runs: Sequence[Run]) -> list[Run]:
    """Leave out the earlier runs of each machine that has a history."""
    earlier = [run for own in histories(runs) for run in own[:-1]]
    return [run for run in runs if run not in earlier]


def histories(runs: Sequence[Run]) -> list[list[Run]]:
    """Group the runs of one machine from several dates, the oldest first."""
    by_machine: dict[object, list[Run]] = {}
    for run in sorted(runs, key=lambda run: run.results.started):
        machine = run.results.machine
        by_machine.setdefault((machine.label, machine.cpu, machine.cores), []).append(run)
    return [own for own in by_machine.values() if len({r.results.started[:10] for r in own}) > 1]


def differences(runs: Sequence[Run]) -> Iterator[str]:
    """Yield a sentence for each difference that makes the runs less comparable."""
    traits = {run.label: _traits(run.results) for run in runs}
    for what in sorted({what for found in traits.values() for what in found}):
        groups: dict[str, list[str]] = {}
        for label, found in traits.items():
            if what in found:
                groups.setdefault(found[what], []).append(label)
        if len(groups) > 1:
            parts = (f"{value} on {_some(labels)}" for value, labels in groups.items())
            yield f"Different {what}: {'; '.join(parts)}."


def _traits(results: Results) -> dict[str, str]:
    file = results.input
    return {
        "inputs": f"sequence {file.sha256[:8]}"
        if file
        else f"generated rows (seed {results.seed})",
        **{f"code in {path}": digest[:8] for path, digest in results.source_hashes.items()},
        "caches": results.selection.cache,
        **{f"versions of {name}": version for name, version in results.versions.items()},
    }


@dataclass(frozen=True)
class Portability:
    workload: str
    backend: str
    over: str
    devices: tuple[str, ...]
    score: float | None
    """The score, or None if the backend could run on a device but was not measured there."""


def portability(runs: Sequence[Run]) -> Iterator[Portability]:
    """Yield Pennycook's scores: the harmonic mean of kernel efficiency, 0 if a device can't run."""
    for workload in workloads_of(runs):
        everything = [(run, hardware) for run in runs for hardware in _tried(run, workload)]
        cards = [(run, hardware) for run, hardware in everything if hardware != HOST]
        sets = {ALL_HARDWARE: everything}
        if 0 < len(cards) < len(everything):
            sets["GPUs and APUs"] = cards
        for over, members in sets.items():
            names = tuple(f"{run.noun(hardware)} of {run.label}" for run, hardware in members)
            if members:
                for backend in LANGUAGES:
                    found = [
                        _efficiency(run, workload, hardware, backend) for run, hardware in members
                    ]
                    known = [efficiency for efficiency in found if efficiency is not None]
                    score = harmonic_mean(known) if 0 in known or len(known) == len(found) else None
                    yield Portability(workload, backend, over, names, score)


def _tried(run: Run, workload: str) -> list[str]:
    devices = (run.device(m.case.device) for m in run.measurements if m.case.task == workload)
    return list(dict.fromkeys(device.hardware for device in devices if not device.members))


def _efficiency(run: Run, workload: str, hardware: str, backend: str) -> float | None:
    ids = [d.id for d in run.devices.values() if (d.hardware, d.backend) == (hardware, backend)]
    timings = [timing for timing in run.every(workload) if timing.device.id in ids]
    timings = [timing for timing in timings if not timing.is_peer] or timings
    if not timings:
        failed = any(f.case.device in ids and f.case.task == workload for f in run.faults)
        return 0.0 if failed or not ids else None
    largest = max(timing.case.size_bytes for timing in timings)
    best = fastest_kernel(timing for timing in timings if timing.case.size_bytes == largest)
    return best.kernel_efficiency if best else None


def _some(labels: Sequence[str]) -> str:
    if len(labels) <= _MOST_NAMED:
        return listed(labels)
    return f"{', '.join(labels[:2])} and {plural(len(labels) - 2, 'other')}"
