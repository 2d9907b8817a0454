"""The figures behind a verdict. Its sentences and its charts all read them here."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from bench._analysis.contest import Crossover, Duel, crossover, leader_against_each
from bench._analysis.contest import repeats_to_repay as repeats
from bench._analysis.leads import Outcome, outcome
from bench._analysis.question import ALL_PLACES, Question
from bench._analysis.run import fastest, fastest_kernel
from bench._analysis.timings import YOUR_FUNCTION, Timing
from bench._analysis.words import hardware_name, size_words, task_words
from bench._results.model import HOST


@dataclass(frozen=True)
class Entry:
    """Some code on one piece of hardware."""

    timing: Timing
    """Its best case for data that starts where the verdict's does."""
    alone: Timing | None
    """The case that shows its kernel alone."""
    name: str
    """The name of its hardware."""

    @property
    def kind(self) -> str:
        return self.timing.device.kind

    @property
    def seconds(self) -> float:
        return self.timing.seconds

    @property
    def kernel_s(self) -> float | None:
        alone = self.alone
        if alone is None or alone.is_resident:
            return alone.seconds if alone else None
        return min(alone.seconds, (alone.kernel_s or 0) * _drift(alone)) or None

    @property
    def efficiency(self) -> float | None:
        alone = self.alone
        return (
            alone.kernel_efficiency / _drift(alone) if alone and alone.kernel_efficiency else None
        )

    @property
    def copying_s(self) -> float:
        """Give what a card takes beyond its kernel and the finishing step.

        Without a case on resident data, that could be Python between launches too.
        """
        timing = self.timing
        if self.kind != "gpu" or not (self.alone and self.kernel_s):
            return 0
        rest_s = max(0, self.seconds - self.kernel_s - (timing.host_s or 0))
        is_measured = timing.transfer_s and not (timing.overlaps or self.alone.is_resident)
        return min(rest_s, timing.transfer_s * _drift(timing)) if is_measured else rest_s


@dataclass(frozen=True)
class Challenger(Entry):
    """A GPU or an APU against the CPU at its best."""

    speedup: float
    outcome: Outcome


@dataclass(frozen=True)
class Baseline:
    """The compiled reference on one core, or a user's function as it is."""

    name: str
    seconds: float
    kernel_s: float
    scaled_from: int = 0
    """The size that it really ran, where that is not the standing's."""


class Standing(Question):
    @property
    def task(self) -> str:
        return task_words(self.run.tasks[self.workload])

    @property
    def subject(self) -> str:
        return f"{self.task}, {size_words(self.size)}"

    @property
    def condition(self) -> str:
        """Say where the data starts, unless that is an ordinary array."""
        return "" if self.place == "ordinary" else f" from {ALL_PLACES[self.place]}"

    @cached_property
    def on_cpu(self) -> Entry | None:
        """For a function, this is the code to advise, which may be a little behind the fastest."""
        every = self.run.select(self.workload, self.size, hardware=HOST)
        every = every or [each.rival for each in self.duels(self.size, self.place)]
        best = min(every, key=lambda t: t.seconds, default=None) if self.is_tiled else self.advised
        return (
            self.entry(best, self.run.every(self.workload, self.size, hardware=HOST))
            if best
            else None
        )

    @cached_property
    def challengers(self) -> list[Challenger]:
        return [self.challenger(each) for each in self.duels(self.size, self.place)]

    @cached_property
    def own_best(self) -> Timing | None:
        """Give the best code on the CPU that the user has today. A peer must win to replace it."""
        own = [each for each in self.best_of_each_device(self.size, HOST) if not each.is_made]
        if not own[1:]:
            return next(iter(own), None)
        best = leader_against_each(self.run, own)[0].challenger
        written = next((each for each in own if each.contender == YOUR_FUNCTION), best)
        return best if Duel.of(self.run, best, written).outcome == "wins" else written

    @cached_property
    def advised(self) -> Timing | None:
        made = next((t for t in self.best_of_each_device(self.size, HOST) if t.is_made), None)
        if made and self.own_best and Duel.of(self.run, made, self.own_best).outcome != "wins":
            return self.own_best
        return made or self.own_best

    @cached_property
    def baseline(self) -> Baseline | None:
        """One core is spared the largest sizes, and its time there is scaled by the work."""
        run, name = self.run, "serial code" if self.is_tiled else YOUR_FUNCTION
        timings = run.select(self.workload, contender=run.baseline(self.workload))
        usable = (t for t in timings if self.is_tiled or t.case.size_bytes == self.size)
        below = (each for each in usable if each.case.size_bytes <= self.size)
        nearest = max(below, key=lambda each: each.case.size_bytes, default=None)
        if not (nearest and (here := run.every(self.workload, self.size))):
            return None
        scale, size = here[0].work.operations / nearest.work.operations, nearest.case.size_bytes
        kernel_s = Entry(nearest, nearest, "").kernel_s or nearest.seconds
        scaled_from = size if size != self.size else 0
        return Baseline(name, scale * nearest.seconds, scale * kernel_s, scaled_from)

    @cached_property
    def beats_serial(self) -> bool:
        """A scaled baseline is far behind, or it would have been timed."""
        serial = fastest(self.run.select(self.workload, self.size, contender="serial"))
        if not (self.on_cpu and serial):
            return bool(self.on_cpu and self.baseline)
        return Duel.of(self.run, self.on_cpu.timing, serial).outcome == "wins"

    def entry(self, timing: Timing, among: Sequence[Timing]) -> Entry:
        """`among` are the cases in which its kernel may have been timed alone."""
        alone = fastest(each for each in among if each.is_resident and each.device.kind != "cpu")
        name = hardware_name(self.run, timing.device.hardware)
        return Entry(timing, alone or fastest_kernel(among), name)

    def challenger(self, duel: Duel) -> Challenger:
        """The ratio is that of the quoted times, unless those would hide what a run-off found."""
        timing, cpu = duel.challenger, self.on_cpu
        every = self.run.every(self.workload, duel.size, hardware=timing.device.hardware)
        same_code = [each for each in every if each.contender == timing.contender]
        entry = self.entry(timing, same_code)
        rival_s = cpu.seconds if cpu and duel.size == self.size else duel.rival.seconds
        if timing.is_resident:
            rival_s = Entry(duel.rival, duel.rival, "").kernel_s or rival_s
        ratio = rival_s / timing.seconds
        is_at_odds = duel.outcome == ("loses" if ratio > 1 else "wins")
        speedup = duel.speedup.median if is_at_odds else ratio
        return Challenger(timing, entry.alone, entry.name, speedup, duel.outcome)

    def starting_in(self, place: str, of: Entry) -> Challenger | None:
        duels = self.duels(self.size, place)
        own = (d for d in duels if d.challenger.device.hardware == of.timing.device.hardware)
        return next(map(self.challenger, own), None)

    def if_pinned(self, of: Entry) -> Challenger | None:
        """An APU that takes an ordinary array as it is has nothing to gain from pinning."""
        pinned = self.starting_in("pinned", of) if self.place == "ordinary" else None
        if pinned and of.kind == "apu" and not pinned.timing.total.is_below(of.timing.total):
            return None
        return pinned

    def kernel_outcome(self, of: Entry) -> Outcome | None:
        """Set a card's kernel against the CPU's fastest, since neither has the finishing step."""
        rival = self.on_cpu and self.on_cpu.alone
        if not (of.alone and of.alone.kernel and rival and rival.kernel):
            return None
        if of.alone.is_resident:
            return Duel.of(self.run, of.alone, rival).outcome
        return outcome(of.alone.kernel, rival.kernel)

    def uses_to_repay(self, of: Entry) -> int | None:
        """Count the passes over data on a card that repay copying it there and back."""
        rival_s = self.on_cpu and self.on_cpu.kernel_s
        use_s = of.seconds - of.copying_s - (of.timing.host_s or 0)
        is_faster = rival_s and rival_s > use_s and self.kernel_outcome(of) == "wins"
        return repeats(of.copying_s, rival_s - use_s) if rival_s and is_faster else None

    def crossover(self, of: Entry, place: str = "") -> Crossover | None:
        found = crossover(self.run, self.workload, of.timing.device.hardware, place or self.place)
        return found if found and found.sizes[1:] else None


def _drift(timing: Timing) -> float:
    """Give what its phases must be scaled by, to fit the total that is quoted."""
    return timing.seconds / timing.total.median
