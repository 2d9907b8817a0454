"""What a verdict says of a GPU that has no time: a bound, and estimates that are called so."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from bench._analysis.known_devices import USUAL, find_device
from bench._analysis.prospects import MEASURED_ERROR, Prospect, find_prospects
from bench._analysis.reasons import Point
from bench._analysis.standing import Standing
from bench._analysis.what_if import WhatIf
from bench._analysis.words import at_most, hardware_name, roughly_faster, time_words
from bench._errors import UsageError
from bench._results.model import Measurement
from bench._units import listed

_CAUSES = {"link": "copying alone", "memory": "moving the data alone", "launch": "one launch alone"}
# A few launches from Python, with their copies, take a good part of this.
_LEAST_WORTH_PORTING_S = 200e-6


def headline(standing: Standing, what_ifs: Sequence[WhatIf], action: str) -> str:
    """`action` is what to change on the CPU, if anything."""
    cpu, tried = standing.on_cpu, _tried_on_cards(standing)
    if failed := next((each for each in tried if each.is_fault), None):
        return f"the {_card_of(standing, failed)} has no time, since its code did not pass"
    first = next(iter(prospects(standing, what_ifs)), None)
    if not (cpu and first and first.bound):
        return action or "keep it as it is"
    # At the estimate's greatest error, that would still be only a small gain.
    is_hopeless = first.estimates and first.estimates["ordinary"] < 1
    if is_hopeless or not first.bound.is_worth_trying:
        outcome = "gain little" if first.estimates and not is_hopeless else "hardly pay"
        return f"{action or 'keep it on the CPU'}; a GPU would {outcome}"
    if cpu.seconds < _LEAST_WORTH_PORTING_S or any(each.status == "skipped" for each in tried):
        return action or "keep it as it is"
    return f"{action}; a GPU may gain more" if action else "worth trying on a GPU"


def points(standing: Standing, what_ifs: Sequence[WhatIf]) -> Iterator[Point]:
    run, found, tried = standing.run, prospects(standing, what_ifs), _tried_on_cards(standing)
    has_card = any(device.kind != "cpu" for device in run.devices.values())
    opening = "No GPU was timed. " if has_card else "There is no GPU here. "
    untimed = [each for each in tried if each.reason and each.status != "ok"]
    if untimed and not any(each.is_fault for each in untimed):
        # Where the user's kernel is for another driver, that is not the reason to give.
        first = min(untimed, key=lambda each: "has no kernel" in each.reason)
        cause = first.reason.partition(": ")[0]
        yield Point("gpu", f"Nothing was timed on the {_card_of(standing, first)}: {cause}.")
    for prospect in found[:1]:
        yield Point("outlook", f"{'' if untimed else opening}{bound_words(prospect)}")
    estimated = [each for each in found if each.estimates][:2]
    gains = [f"{_short(e, found[0])} {roughly_faster(e.estimates['ordinary'])}" for e in estimated]
    if gains:
        yield Point("estimate", f"We estimate {listed(gains)}, which can be {MEASURED_ERROR}× off.")


def prospects(standing: Standing, what_ifs: Sequence[WhatIf]) -> Sequence[Prospect]:
    """Unasked, speak of the card that is here if the table has it, and else of the usual one."""
    run, card = standing.run, USUAL
    for device in (device for device in run.devices.values() if device.kind != "cpu"):
        with suppress(UsageError):
            card = find_device(device.name)
    return find_prospects(run, standing.on_cpu.timing, what_ifs, card) if standing.on_cpu else ()


def bound_words(prospect: Prospect) -> str:
    bound, on = prospect.bound, f"On the {prospect.name}"
    if not (bound and bound.is_telling):
        reason = "the data may stay in the cache" if prospect.device.is_apu else "little is copied"
        return f"{on}, {reason}, so there is no useful limit to the gain."
    takes = f"{on}, {_CAUSES[bound.limited_by]} takes {time_words(bound.least_s)}"
    if bound.gain <= 1:
        return f"{takes}, so it cannot win."
    whole = " on whole arrays" if bound.assumes_whole_arrays else ""
    return f"{takes}, so the gain{whole} is {at_most(bound.gain)}."


def _short(prospect: Prospect, first: Prospect) -> str:
    if prospect is first:
        return "it"
    return f"the {prospect.name}" if prospect.bound else "an APU"


def _tried_on_cards(standing: Standing) -> list[Measurement]:
    run = standing.run
    own = (each for each in run.measurements if each.case.task == standing.workload)
    devices = ((each, run.device(each.case.device)) for each in own)
    return [each for each, device in devices if device.kind != "cpu" and not device.members]


def _card_of(standing: Standing, measurement: Measurement) -> str:
    return hardware_name(standing.run, standing.run.device(measurement.case.device).hardware)
