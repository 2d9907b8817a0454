"""The conclusion for one workload on one machine: the answer, then why, then what would change it.

The terminal, the pages and the slides all take it from `judge`.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from bench._analysis import advice, outlook, reasons
from bench._analysis.reasons import Point
from bench._analysis.run import Run
from bench._analysis.standing import Standing
from bench._analysis.what_if import WhatIf
from bench._analysis.words import cores_words, faster_words, ratio_words, task_words, time_words

MOST_POINTS = 4
_READING_ORDER = "fault cpu gpu outlook estimate change more sizes resident file caution how"
_BY_IMPORTANCE = "fault cpu gpu outlook caution how resident file change estimate sizes more"


@dataclass(frozen=True)
class Verdict:
    workload: str
    subject: str
    """The workload in words, with the size that it was judged at."""
    headline: str
    """What to do."""
    claim: str
    """The finding with its figure, short enough for a slide's title."""
    points: tuple[Point, ...]
    winner: str | None = None
    """The winning kind of device, or ``undecided``; None where there was no contest."""

    @property
    def title(self) -> str:
        return f"{self.subject}: {self.headline}."

    @property
    def lines(self) -> list[str]:
        return [point.text for point in self.points]

    def __str__(self) -> str:
        return "\n  ".join([self.title, *self.lines])


def judge(run: Run, workload: str, what_ifs: Sequence[WhatIf] = ()) -> Verdict:
    faults = tuple(reasons.faults(run, workload))
    if (size := run.headline_size(workload)) is None:
        nothing = "nothing has a time"
        return Verdict(workload, task_words(run.tasks[workload]), nothing, nothing, faults)
    standing = Standing(run, workload, size)
    found = sorted([*faults, *_points(standing, what_ifs)], key=_by(_BY_IMPORTANCE))
    points = tuple(sorted(found[:MOST_POINTS], key=_by(_READING_ORDER)))
    headline = _headline(standing, what_ifs)
    if standing.condition:
        headline += f", for data{standing.condition.replace('from', 'in', 1)}"
    return Verdict(workload, standing.subject, headline, claim(standing), points, _winner(standing))


def claim(standing: Standing) -> str:
    return _finding(standing) + standing.condition


def _finding(standing: Standing) -> str:
    cpu, base = standing.on_cpu, standing.baseline
    for first in standing.challengers[:1]:
        if first.outcome == "undecided":
            return f"the {first.name} and the CPU are too close to call"
        if first.outcome == "wins":
            return f"the {first.name} is {ratio_words(first.speedup)} faster than the CPU"
        return f"the CPU is {ratio_words(1 / first.speedup)} faster than the {first.name}"
    if not cpu:
        return "nothing on the CPU has a time"
    cores = cores_words(cpu.timing)
    if not base:
        return f"{cores} {'take' if cores.endswith('s') else 'takes'} {time_words(cpu.seconds)}"
    if not standing.is_tiled:
        return advice.claim(standing)
    if not standing.beats_serial:
        return "nothing clearly beats serial code"
    gain = faster_words(base.seconds / cpu.seconds)
    return f"{cores} {'are' if cores.endswith('s') else 'is'} {gain} than serial code"


def _points(standing: Standing, what_ifs: Sequence[WhatIf]) -> Iterator[Point]:
    yield from reasons.on_cpu(standing) if standing.is_tiled else advice.points(standing)
    yield from reasons.cautions(standing)
    if standing.challengers:
        yield from reasons.of_contest(standing)
    elif standing.on_cpu:
        yield from outlook.points(standing, what_ifs)
    yield from reasons.at_file_size(standing)


def _headline(standing: Standing, what_ifs: Sequence[WhatIf]) -> str:
    action = "" if standing.is_tiled else advice.action_on_cpu(standing)
    if not standing.on_cpu:
        return "nothing on the CPU did the whole job, so there is no contest"
    if not standing.challengers:
        return outlook.headline(standing, what_ifs, action)
    first = standing.challengers[0]
    if first.outcome == "undecided":
        return _finding(standing)
    if first.outcome == "loses":
        return f"{action}, on the CPU" if action else "keep it on the CPU"
    winners = [first.name, *(each.name for each in reasons.level_with_leader(standing))]
    where = f"on the {' or the '.join(winners)}"
    return f"run it {where}" if standing.is_tiled else f"{advice.action(first.timing)} {where}"


def _winner(standing: Standing) -> str | None:
    if not standing.challengers:
        return None
    first = standing.challengers[0]
    if first.outcome != "wins":
        return "cpu" if first.outcome == "loses" else "undecided"
    is_clear = all(each.kind == first.kind for each in reasons.level_with_leader(standing))
    return first.kind if is_clear else "undecided"


def _by(topics: str) -> Callable[[Point], int]:
    return lambda point: topics.split().index(point.topic)
