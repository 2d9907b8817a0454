"""What follows from a workload's arithmetic."""

from collections.abc import Iterator

from bench._analysis.intensity import Place, places
from bench._analysis.precision import penalties
from bench._analysis.sentences.question import Question
from bench._results.model import settings
from bench._units import format_number, format_ratio, format_size, listed

_LEAST_SPREAD = 1.5


def work_per_byte(about: Question) -> Iterator[str]:
    """Say from what work per byte a card wins, in the verdict of the task with the most work."""
    for hardware in about.accelerators:
        everywhere = places(about.run, hardware)
        own = next((place for place in everywhere if place.case.task == about.workload), None)
        family = [place for place in everywhere if own and _kin(place) == _kin(own)]
        if not (own and own is family[-1]):
            continue
        if own.work_per_byte < _LEAST_SPREAD * family[0].work_per_byte:
            continue
        noun = about.run.noun(hardware)
        not_won = [n for n, place in enumerate(family) if place.duel.outcome != "wins"]
        if not not_won:
            yield f"The {noun} wins even at {_amount(family[0], family)}."
        elif family[not_won[-1]] is own:
            fate = "does not win" if own.duel.outcome == "loses" else "is undecided"
            yield f"The {noun} {fate} even at {_amount(own, family)}."
        else:
            below, first = family[not_won[-1] : not_won[-1] + 2]
            yield f"The {noun} wins from {_amount(first, family)},"
            fate = "not" if below.duel.outcome == "loses" else "is undecided"
            yield f"and {fate} at {_amount(below, family)}."


def double_precision(about: Question) -> Iterator[str]:
    own = [each for each in penalties(about.run) if each.in_double == about.workload]
    if costs := [f"{format_ratio(each.ratio)} on {each.device}" for each in own]:
        yield f"Against float32, an operation of the kernel takes {listed(costs)}."


def tuned(about: Question) -> Iterator[str]:
    timings = about.run.every(about.workload)
    sizes = {
        timing.device.id: tuning.size_bytes
        for timing in timings
        if timing.device.id in about.run.devices
        for tuning in filter(None, timing.measurement.tunings)
    }
    if uses := [f"{d} (found at {format_size(size)})" if size else d for d, size in sizes.items()]:
        yield f"The settings that `tune` stored were used on {listed(uses)}."


def _kin(place: Place) -> tuple[str, str]:
    return place.case.workload, place.duel.challenger.work.precision


def _amount(place: Place, family: list[Place]) -> str:
    common = set.intersection(*(set(settings(each.case.parameters)) for each in family))
    own = [word for word in settings(place.case.parameters) if word not in common]
    details = [*own, format_size(place.duel.size), format_ratio(place.duel.speedup.median)]
    return (
        f"{format_number(place.work_per_byte, 2)} operations per byte moved ({', '.join(details)})"
    )
