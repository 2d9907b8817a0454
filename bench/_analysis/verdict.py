"""The conclusion for one workload on one machine, in plain sentences."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bench._analysis.bounds import HALF_OF_CEILING, find_bound
from bench._analysis.contest import Crossover, Duel, crossover, duel, outcome, repeats_to_repay
from bench._analysis.outlook import describe_need, describe_what_if
from bench._analysis.projection import WhatIf
from bench._analysis.run import Run, fastest, fastest_kernel
from bench._analysis.speedups import speedups
from bench._analysis.statistics import Estimate
from bench._analysis.timings import Timing
from bench._results.model import HOST
from bench._units import format_ratio, format_share, format_size, format_time, listed, plural

PLACES = {"ordinary": "an ordinary array", "pinned": "pinned memory"}
# Set-up is timed once, so a smaller difference means nothing.
_SETUP_NOISE_S = 0.002


class Point(NamedTuple):
    topic: str
    text: str


@dataclass(frozen=True)
class Verdict:
    workload: str
    headline: str
    """Short enough for a slide's title."""
    points: tuple[Point, ...]
    winner: str | None = None
    """A kind of device, or ``undecided``; None where there was no contest."""


def judge(run: Run, workload: str, what_ifs: Sequence[WhatIf] = ()) -> Verdict:
    size = run.headline_size(workload)
    faults = _points("Failed", _faults(run, workload))
    if size is None:
        return Verdict(workload, "no case has a time", faults)
    judging = _Judging(run, workload, size)
    headline, winner, lead = judging.standing(size)
    points = (
        Point("Winner", lead),
        *faults,
        *_points("Caution", judging.cautions()),
        *_points("Already pinned", judging.if_pinned()),
        *_points("Already on the device", judging.if_resident()),
        *_points("Crossover", judging.crossovers()),
        *_points("Bound", judging.bounds()),
        *_points("Your file", judging.at_file_size()),
        *_points("Run once", judging.run_once()),
        *_points("Projection", judging.projections(what_ifs)),
    )
    return Verdict(workload, headline, points, winner)


def _points(topic: str, sentences: Iterator[str]) -> tuple[Point, ...]:
    text = " ".join(sentences)
    return (Point(topic, text),) if text else ()


def _faults(run: Run, workload: str) -> Iterator[str]:
    faults = [fault for fault in run.faults if fault.case.workload == workload]
    for device in dict.fromkeys(fault.case.device for fault in faults):
        own = [fault for fault in faults if fault.case.device == device]
        verb = "gave a wrong answer" if any(f.status == "wrong" for f in own) else "failed"
        yield f"{device} {verb} in {plural(len(own), 'case')}, left out of this verdict."


class _Judging:
    def __init__(self, run: Run, workload: str, size: int) -> None:
        self._run = run
        self._workload = workload
        self._size = size
        self._cpu = run.best_cpu(workload, size)
        self._accelerators = run.accelerators(workload)
        has_ordinary = any(self._duels(size, "ordinary"))
        self._place = "ordinary" if has_ordinary or not self._duels(size, "pinned") else "pinned"
        file = run.results.input
        self._file = file if file and file.size_bytes in run.sizes(workload) else None

    def standing(self, size: int) -> tuple[str, str | None, str]:
        """The headline, the winner's kind, and the sentences that give the figures."""
        at, duels = f"at {format_size(size)}", self._duels(size, self._place)
        if not duels:
            return self._without_contest(size)
        first, cpu = duels[0], duels[0].rival
        name, ratio = self._noun(first.challenger), first.speedup.median
        lead = f"For {format_size(size)} in {PLACES[self._place]}"
        times = f"{_takes(first.challenger)}, and the best CPU case, {_takes(cpu, ',')}"
        winner: str = first.challenger.device.kind
        if first.outcome == "undecided":
            headline, winner = f"undecided between the {name} and the CPU {at}", "undecided"
            lead += f" it is undecided: {times}; {_why_undecided(first.speedup)}."
        elif first.outcome == "loses":
            headline, winner = f"the CPU wins by {format_ratio(1 / ratio)} {at}", "cpu"
            lead += f" the CPU wins by {format_ratio(1 / ratio)}: {_takes(cpu)}, "
            lead += f"and the {name}'s best, {_takes(first.challenger, ',')}."
        elif duels[1:] and not first.challenger.total.is_below(duels[1].challenger.total):
            headline = f"the {name} beats the CPU by {format_ratio(ratio)} {at}"
            lead += f" the {name} beats the CPU by {format_ratio(ratio)}: {times}. It is undecided "
            lead += f"between the {name} and the {self._noun(duels[1].challenger)}."
            winner = winner if winner == duels[1].challenger.device.kind else "undecided"
        else:
            headline = f"the {name} wins by {format_ratio(ratio)} {at}"
            lead += f" the {name} wins by {format_ratio(ratio)}: {times}."
        if self._place != "ordinary":
            headline += ", from pinned memory"
        others = [f"{self._against_cpu(each)} ({each.challenger.name})." for each in duels[1:]]
        return headline, winner, " ".join([lead, *map(_capital, others)])

    def _without_contest(self, size: int) -> tuple[str, None, str]:
        best, *others = sorted(self._best_of_each_device(size), key=lambda t: t.total.median)
        at, gains = f"at {format_size(size)}", speedups(self._run, best)
        over = []
        if gains.serial and best.device.id != "serial":
            over.append(f"{format_ratio(gains.serial)} the speed of one compiled thread")
        if gains.python and best.device.id != "python":
            scaled = gains.python_scaled_from
            note = f" (scaled from {format_size(scaled)})" if scaled else ""
            over.append(f"{format_ratio(gains.python)} the speed of interpreted Python{note}")
        place = "ordinary" if best.device.kind == "cpu" else best.starts_in
        lead = f"For {format_size(size)} in {PLACES[place]}, {_takes(best)}"
        lead += f": {listed(over)}." if over else "."
        if not others:
            return f"only {best.device.id} has a time {at}", None, lead
        if not best.total.is_below(others[0].total):
            lead += f" It is undecided against {others[0].name}: "
            lead += f"{_why_undecided(others[0].total.over(best.total))}."
            return f"undecided between {best.device.id} and {others[0].device.id} {at}", None, lead
        ratio = format_ratio(others[0].total.median / best.total.median)
        on = f"{best.device.id} ({best.device.kind.upper()})"
        return f"{on} is fastest {at}, {ratio} ahead of {others[0].device.id}", None, lead

    def cautions(self) -> Iterator[str]:
        if not self._cpu:
            yield "No CPU case has a time at this size, so there is no speedup."
        won = [
            size
            for size in self._run.sizes(self._workload)
            if any(each.outcome == "wins" for place in PLACES for each in self._duels(size, place))
        ]
        weak = [
            f"{format_share(cpu.total_efficiency)} of its own ceiling at {format_size(size)}"
            for size in sorted({self._size, *won})
            if (cpu := self._run.best_cpu(self._workload, size))
            and cpu.total_efficiency
            and cpu.total_efficiency < HALF_OF_CEILING
        ]
        if weak:
            flatters = "flatters the GPU" if self._accelerators else "would flatter a GPU"
            shares = listed(
                [weak[0], *(text.replace(" of its own ceiling", "") for text in weak[1:])]
            )
            yield f"The best CPU case reaches only {shares}, which {flatters}."

    def if_pinned(self) -> Iterator[str]:
        for each in self._duels(self._size, "pinned") if self._place != "pinned" else ():
            ordinary = duel(
                self._run, self._workload, self._size, each.challenger.device.hardware, "ordinary"
            )
            # An APU that takes an ordinary array as it is has nothing to gain from pinning.
            if each.challenger.device.kind == "gpu" or not ordinary or _gains(each, ordinary):
                yield f"{_capital(self._against_cpu(each))}: {_takes(each.challenger)}."

    def if_resident(self) -> Iterator[str]:
        cpu = fastest_kernel(self._run.select(self._workload, self._size, hardware=HOST))
        for hardware in self._accelerators:
            timings = self._run.select(self._workload, self._size, hardware=hardware)
            best = fastest_kernel(timings)
            if not (best and best.kernel and cpu and cpu.kernel):
                continue
            result, name = outcome(best.kernel, cpu.kernel), self._noun(best)
            standing = _against(result, cpu.kernel.over(best.kernel).median, "the CPU's")
            yield f"The {name}'s kernel alone {standing}, at {format_time(best.kernel.median)}."
            copied = [timing for timing in timings if timing.transfer_s]
            if best.device.kind == "gpu" and result == "wins":
                yield from _passes(copied, cpu.kernel.median - best.kernel.median)
            elif best.device.kind == "gpu" and result == "loses":
                yield "No number of passes over resident data repays the transfer."

    def crossovers(self) -> Iterator[str]:
        for hardware in self._accelerators:
            found = {p: crossover(self._run, self._workload, hardware, p) for p in PLACES}
            if self._run.describe(hardware).kind == "apu" and found["ordinary"]:
                del found["pinned"]
            places: dict[str, list[str]] = {}
            for place, result in found.items():
                if result:
                    text = describe_crossover(result, self._run.noun(hardware))
                    places.setdefault(text, []).append(PLACES[place])
            for text, names in places.items():
                yield f"From {' or '.join(names)}, {text}."

    def bounds(self) -> Iterator[str]:
        """Of each loser; of the best case where nothing lost."""
        timings = self._run.select(self._workload, self._size, starts_in=self._place)
        hardware = dict.fromkeys(timing.device.hardware for timing in timings)
        each = (fastest(t for t in timings if t.device.hardware == name) for name in hardware)
        bests = sorted(filter(None, each), key=lambda timing: timing.total.median)
        for timing in bests[1:] or bests:
            bound = find_bound(timing)
            text = f"The {self._noun(timing)} is bound by {bound.cause}: "
            text += f"{format_share(bound.share)} of its time"
            if bound.cause in ("memory", "arithmetic") and timing.kernel_efficiency:
                text += (
                    f" is in a kernel at {format_share(timing.kernel_efficiency)} of the ceiling"
                )
            yield f"{text}."

    def at_file_size(self) -> Iterator[str]:
        if self._file and self._file.size_bytes != self._size:
            yield self.standing(self._file.size_bytes)[2]
        elif self._file:
            yield f"This is the size of {self._file.name}."

    def run_once(self) -> Iterator[str]:
        size = self._file.size_bytes if self._file else self._size
        timings = self._run.select(self._workload, size, starts_in=self._place)
        if not (repeated := fastest(timings)):
            return
        read_s = self._file.read_s if self._file else 0.0
        once = min(timings, key=_once_s)
        if _once_s(repeated) - _once_s(once) < _SETUP_NOISE_S:
            once = repeated
        shown = [once, repeated]
        for hardware in self._run.hardware(self._workload):
            own = [timing for timing in timings if timing.device.hardware == hardware]
            if own and hardware not in [timing.device.hardware for timing in shown]:
                shown.append(min(own, key=_once_s))
        times = [f"{format_time(read_s + _once_s(t))} on {t.name}" for t in shown]
        reading = f" and {format_time(read_s)} to read the file" if self._file else ""
        yield f"With set-up{reading}, {format_size(size)} takes {listed(dict.fromkeys(times))}."
        if (file := self._run.results.input) and not self._file:
            yield f"Reading your {format_size(file.size_bytes)} adds {format_time(file.read_s)}."
        if repeated.total.is_below(once.total):
            gain_s = once.total.median - repeated.total.median
            count = repeats_to_repay(repeated.setup_s - once.setup_s, gain_s)
            yield f"{repeated.name} repays its set-up after {plural(count, 'repeat')}."
        for timing in shown[2:]:
            own = [t for t in timings if t.device.hardware == timing.device.hardware]
            if timing.device.hardware != HOST and all(once.total.is_below(t.total) for t in own):
                yield f"The {self._noun(timing)} never repays its set-up."

    def projections(self, what_ifs: Sequence[WhatIf]) -> Iterator[str]:
        if self._cpu and not self._accelerators:
            yield from describe_need(self._run, self._cpu)
        for what_if in what_ifs:
            yield from describe_what_if(self._run, self._cpu, what_if) if self._cpu else ()

    def _duels(self, size: int, place: str) -> list[Duel]:
        """Fastest first."""
        found = (duel(self._run, self._workload, size, h, place) for h in self._accelerators)
        return sorted(filter(None, found), key=lambda each: each.challenger.total.median)

    def _best_of_each_device(self, size: int) -> Iterator[Timing]:
        for device in self._run.devices:
            if best := fastest(self._run.select(self._workload, size, device=device)):
                yield best

    def _against_cpu(self, each: Duel) -> str:
        standing = _against(each.outcome, each.speedup.median, "the CPU")
        return f"the {self._noun(each.challenger)} {standing}"

    def _noun(self, timing: Timing) -> str:
        return self._run.noun(timing.device.hardware)


def describe_crossover(found: Crossover, name: str) -> str:
    smallest, largest = format_size(found.sizes[0]), format_size(found.sizes[-1])
    if len(found.sizes) == 1:
        return f"only {largest} was measured on the {name}, which shows no crossover"
    if found.between:
        low, high = map(format_size, found.between)
        return f"the {name} starts to win between {low} and {high}"
    if found.wins_from:
        return f"the {name} wins at every size from {smallest} to {largest}"
    won = listed(map(format_size, found.sizes_where("wins")))
    if found.outcomes[-1] == "undecided":
        earlier = f", though it wins at {won}" if won else ""
        return f"the {name}'s crossover is undecided up to {largest}{earlier}"
    if won:
        return f"the {name} wins at {won} but loses again at {largest}"
    return f"the {name} does not win up to {largest}"


def _passes(copied: Sequence[Timing], gain_s: float) -> Iterator[str]:
    counts = []
    for place, words in PLACES.items():
        if route := fastest(timing for timing in copied if timing.starts_in == place):
            cost_s = route.total.median - (route.kernel_s or 0) - (route.host_s or 0)
            counts.append(
                f"{plural(repeats_to_repay(cost_s, gain_s), 'pass', 'passes')} from {words}"
            )
    if counts:
        yield f"The transfer is repaid after {', or '.join(counts)}."


def _against(result: str, speedup: float, rival: str) -> str:
    if result == "wins":
        return f"beats {rival} by {format_ratio(speedup)}"
    if result == "loses":
        return f"loses to {rival} by {format_ratio(1 / speedup)}"
    return f"is undecided against {rival}"


def _why_undecided(ratio: Estimate) -> str:
    return "their intervals overlap" if ratio.low else "there are too few samples to tell"


def _gains(pinned: Duel, ordinary: Duel) -> bool:
    return pinned.challenger.total.is_below(ordinary.challenger.total)


def _takes(timing: Timing, comma: str = "") -> str:
    return f"{timing.name}{comma} takes {format_time(timing.total.median)}"


def _once_s(timing: Timing) -> float:
    return timing.setup_s + timing.total.median


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]
