"""All workloads in one plot."""

from collections.abc import Iterator

from bench._analysis.intensity import Place, places
from bench._report.plots.charts import Lines, Plot, Series
from bench._report.plots.colours import GREY
from bench._report.plots.subject import Subject
from bench._results.model import HOST, Case, settings
from bench._units import format_number, format_ratio, plural


def work_and_speedup(subject: Subject) -> Iterator[Plot]:
    run = subject.run
    cards = dict.fromkeys(card for task in run.workloads for card in run.accelerators(task))
    found = {hardware: places(run, hardware) for hardware in cards or [HOST]}
    shown = [(hardware, place) for hardware, own in found.items() for place in own]
    if len({place.case.task for _, place in shown}) < 2:
        return
    series = [
        Series(
            f"{short_name(place.case)}{f', {run.noun(hardware)}' if len(found) > 1 else ''}",
            subject.colour(place.duel.challenger),
            (place.work_per_byte,),
            (place.duel.speedup.median,),
            (place.duel.speedup.low,),
            (place.duel.speedup.high,),
        )
        for hardware, place in shown
    ]
    xs, rival = [each.xs[0] for each in series], "the best CPU case" if cards else "serial"
    level = Series(rival, GREY, (min(xs) / 2, max(xs) * 2), (1, 1), style="limit")
    chart = Lines(
        (*series, level),
        "operations per byte moved (log scale)",
        f"end-to-end speedup over {rival}",
        x_holds="numbers",
        y_suffix="×",
    )
    method = (
        "Each workload at its largest size, from ordinary arrays, by its best route. The bytes "
        "moved are its inputs and outputs. A sequence workload counts one operation for each byte "
        "of input. The colour is that of the device which did best."
    )
    hardware, own = max(found.items(), key=lambda pair: len(pair[1]))
    title = _finding(run.noun(hardware), own) if cards else _without_card(own)
    yield subject.plot("overview", title, chart, method, rank=0)


def short_name(case: Case) -> str:
    """Name a case's task, without the values that nearly every run has."""
    usual = "dtype=float32", "iterations=1", "product=both"
    unusual = (word for word in settings(case.parameters) if word not in usual)
    return " ".join([case.workload, *(word.removeprefix("dtype=") for word in unusual)])


def _finding(noun: str, found: list[Place]) -> str:
    wins = [place for place in found if place.duel.outcome == "wins"]
    if not wins:
        return f"The {noun} wins none of these {len(found)} workloads end to end"
    if wins == found[-len(wins) :] and wins != found:
        least = format_number(wins[0].work_per_byte, 2)
        title, below = (
            f"The {noun} wins from {least} operations per byte moved",
            found[-len(wins) - 1],
        )
        is_open = below.duel.outcome == "undecided"
        if is_open:
            title += f", and is undecided at {format_number(below.work_per_byte, 2)}"
        return title
    return f"The {noun} wins {len(wins)} of {plural(len(found), 'workload')} end to end"


def _without_card(found: list[Place]) -> str:
    ratios = sorted(place.duel.speedup.median for place in found)
    span = " to ".join(dict.fromkeys(map(format_ratio, (ratios[0], ratios[-1]))))
    return f"The best CPU case has {span} the speed of the compiled reference on one core"
