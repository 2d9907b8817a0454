"""The lines under a verdict's answer: why it is so, and what would change it."""

from collections.abc import Iterator
from typing import NamedTuple

from bench._analysis.contest import Crossover, Duel, repeats_to_repay, splits_against_one
from bench._analysis.run import Run
from bench._analysis.standing import Challenger, Standing
from bench._analysis.timings import YOUR_FUNCTION
from bench._analysis.words import (
    capital,
    code_name,
    cores_words,
    faster_words,
    hardware_name,
    language_of,
    ratio_words,
    size_words,
    time_words,
)
from bench._results.model import Measurement
from bench._units import format_share, format_size, listed, plural

_MOST_NAMED, _WORTH_SPLITTING, _LEAST_COPYING = 2, 1.25, 0.1
# Other programs have been seen to cost a case this much more than its rival.
_MOST_DISTURBED = 10


class Point(NamedTuple):
    topic: str
    text: str


def faults(run: Run, workload: str) -> Iterator[Point]:
    def name_of(fault: Measurement) -> str:
        device = run.device(fault.case.device)
        if fault.peer or not fault.work.is_tiled:
            return fault.case.variant or capital(YOUR_FUNCTION)
        where = (
            "several devices" if device.members else f"the {hardware_name(run, device.hardware)}"
        )
        return f"{language_of(device.backend)} on {where}"

    if own := [fault for fault in run.faults if fault.case.task == workload]:
        names = list(dict.fromkeys(map(name_of, own)))
        if others := names[_MOST_NAMED:]:
            names[_MOST_NAMED:] = [plural(len(others), "other")]
        verbs = {"wrong": "gave a wrong answer", "failed": "failed"}
        did = listed(sorted({verbs[fault.status] for fault in own}), "or")
        cases = plural(len(own), "case")
        yield Point("fault", f"{listed(names)} {did} in {cases}, left out of this verdict.")


def on_cpu(standing: Standing) -> Iterator[Point]:
    cpu, base = standing.on_cpu, standing.baseline
    if cpu is None:
        best = standing.best_of_each_device(standing.size)[0]
        yield Point("cpu", f"{code_name(best)} takes {time_words(best.seconds)}.")
        return
    cores = capital(cores_words(cpu.timing))
    text = f"{cores} {'take' if cores.endswith('s') else 'takes'} {time_words(cpu.seconds)} "
    text += f"with {code_name(cpu.timing)}"
    if base and standing.beats_serial:
        about = "about " if base.scaled_from else ""
        text += f", {about}{faster_words(base.seconds / cpu.seconds)} than serial code"
    elif base and cpu.timing.contender != "serial":
        text += ", which is too close to serial code to call"
    yield Point("cpu", f"{text}.")


def of_contest(standing: Standing) -> Iterator[Point]:
    first, *others = standing.challengers
    text = f"The {first.name} takes {time_words(first.seconds)} with {code_name(first.timing)}"
    text += f"{standing.condition}, {_against_cpu(first)}"
    if first.outcome != "undecided":
        text += " than the CPU" if standing.is_tiled else " than the CPU's best"
    if others:
        text += "".join(
            f"; the {each.name} is {_against_cpu(each)}" for each in others[:_MOST_NAMED]
        )
    elif (share := first.copying_s / first.seconds) >= _LEAST_COPYING:
        text += f"; {format_share(share)} of that goes to copying"
    yield Point("gpu", f"{text}.")
    for change in (*_if_split(standing), *_if_not_copied(standing))[:1]:
        yield Point("more" if first.outcome == "wins" else "change", change)
    if found := standing.crossover(first):
        yield Point("sizes", f"{capital(crossover_words(found, first.name))}.")
    yield from _resident_arguments(standing, first)


def level_with_leader(standing: Standing) -> list[Challenger]:
    first, *others = standing.challengers
    winners = (each for each in others if each.outcome == "wins")
    return [e for e in winners if Duel.of(standing.run, first.timing, e.timing).outcome != "wins"]


def crossover_words(found: Crossover, name: str) -> str:
    smallest = size_words(found.sizes[0])
    if found.between:
        return f"the {name} wins from {size_words(found.between[1])} up"
    if found.wins_from or {*found.outcomes} == {"loses"}:
        return f"the {name if found.wins_from else 'CPU'} wins at every size from {smallest} up"
    if won := found.sizes_where("wins"):
        return f"the {name} wins only at {listed(map(size_words, won))}"
    return f"the {name} wins at no size from {smallest} to {size_words(found.sizes[-1])}"


def cautions(standing: Standing) -> Iterator[Point]:
    """Say only what could change the answer. The tables flag the rest."""
    for text in (*_faster_than_memory(standing), *_unfair(standing))[:1]:
        yield Point("caution", text)


def at_file_size(standing: Standing) -> Iterator[Point]:
    file = standing.file
    if not file or not (at := Standing(standing.run, standing.workload, file.size_bytes)).on_cpu:
        return
    winners = [each for each in at.challengers if each.outcome == "wins"]
    best, reading = (*winners, at.on_cpu)[0], time_words(file.read_s)
    # The workload's size counts more than the file's, such as the positions to look up.
    size = format_size((standing.run.results.input or file).size_bytes)
    text = f"For the {size} of data in your file, the {best.name} takes "
    yield Point("file", f"{text}{time_words(best.seconds)}, after {reading} to read it.")


def _against_cpu(each: Challenger) -> str:
    return "too close to call" if each.outcome == "undecided" else faster_words(each.speedup)


def _if_split(standing: Standing) -> Iterator[str]:
    for split, single in splits_against_one(standing.run, standing.workload):
        is_won = single and single.outcome == "wins" and single.size == standing.size
        if single and is_won and single.speedup.median >= _WORTH_SPLITTING:
            gain = ratio_words(single.speedup.median)
            time = time_words(split.seconds)
            yield f"Sharing the work from pinned memory takes {time}, {gain} faster than any alone."


def _if_not_copied(standing: Standing) -> Iterator[str]:
    card = next((each for each in standing.challengers if each.kind == "gpu"), None)
    if not card and (in_place := standing.if_pinned(standing.challengers[0])):
        time = time_words(in_place.seconds)
        yield f"In memory from its own driver it takes {time}, {_against_cpu(in_place)}."
    if not (card and card.kernel_s) or standing.place == "device":
        return
    its = "Its" if len(standing.challengers) == 1 else f"The {card.name}'s"
    alone = f"{its} {'kernel' if standing.is_tiled else 'work'} alone takes "
    alone += time_words(card.kernel_s)
    pinned, uses = standing.if_pinned(card), standing.uses_to_repay(card)
    if card.outcome == "wins":
        cpu_s = standing.on_cpu.kernel_s if standing.on_cpu else None
        if cpu_s and card.copying_s >= _LEAST_COPYING * card.seconds:
            gain = faster_words(cpu_s / card.kernel_s)
            yield f"{alone}, so on data that is there already it is {gain}."
    elif pinned and pinned.outcome == "wins":
        yield f"{alone}, and it wins in {time_words(pinned.seconds)} if the data is pinned already."
    elif uses:
        often = f"{uses:,} times" if uses > 2 else "twice"
        yield f"{alone}, so it wins if the data is there already, or is used {often}."
    elif standing.kernel_outcome(card) in ("loses", "undecided"):
        yield f"{alone}, which does not beat the CPU either."


def _resident_arguments(standing: Standing, first: Challenger) -> Iterator[Point]:
    """No total has the time to send these."""
    setup, cpu = first.timing.measurement.setup, standing.on_cpu
    if setup and setup.resident_s and cpu:
        amount = size_words(first.timing.work.bytes_resident)
        text = f"Sending the {amount} that stay there takes {time_words(setup.resident_s)} once, "
        if first.outcome == "wins" and cpu.seconds > first.seconds:
            calls = repeats_to_repay(setup.resident_s, cpu.seconds - first.seconds)
            yield Point("resident", f"{text}which is repaid after {plural(calls, 'call')}.")
        else:
            yield Point("resident", f"{text}which is never repaid.")


def _faster_than_memory(standing: Standing) -> Iterator[str]:
    for timing in standing.best_of_each_device(standing.size):
        if ratio := timing.beats_memory_by:
            outruns = f"is {ratio_words(ratio)} faster than memory allows"
            name = code_name(timing) if timing.is_peer else capital(code_name(timing))
            yield f"{name} {outruns}, so it skips some data, or else the machine was busy."


def _unfair(standing: Standing) -> Iterator[str]:
    cpu, first = standing.on_cpu, next(iter(standing.challengers), None)
    if not (cpu and first) or first.outcome == "undecided":
        return
    loser = cpu if first.outcome == "wins" else first
    if "other load" in loser.timing.flags and 1 / _MOST_DISTURBED < first.speedup < _MOST_DISTURBED:
        yield f"Other programs were running while the {loser.name} was timed, so measure again."
    share = cpu.timing.total_efficiency
    if share and first.outcome == "wins" and share * first.speedup < 1:
        reach = f"reaches only {format_share(share)} of its hardware's limit"
        yield f"The CPU's code {reach}, so better code could turn this round."
