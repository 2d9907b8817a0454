"""An accelerator against the best CPU case: who wins, from what size, after how many repeats."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import floor
from statistics import median

from bench._analysis import leads
from bench._analysis.leads import Lead, Outcome
from bench._analysis.run import Run, fastest, fastest_kernel
from bench._analysis.timings import Timing
from bench._results.model import HOST, Case
from bench._statistics import Estimate


@dataclass(frozen=True)
class Duel:
    challenger: Timing
    rival: Timing
    lead: Lead

    @classmethod
    def of(cls, run: Run, challenger: Timing, rival: Timing) -> "Duel":
        """The rival is spared its finishing step if the challenger, being resident, has none."""
        kernel = rival.kernel if challenger.is_resident and not rival.is_resident else None
        pair, times = (challenger.case, rival.case), (challenger.total, kernel or rival.total)
        if not run.results.has_run_offs:
            return cls(challenger, rival, leads.by_intervals(*pair, *times))
        lead = leads.if_clear(*pair, *times)
        if lead.outcome == "undecided":
            lead = leads.by_run_off(*pair, run.results.heats, bool(kernel)) or lead
        return cls(challenger, rival, lead)

    @property
    def size(self) -> int:
        return self.lead.size

    @property
    def speedup(self) -> Estimate:
        return self.lead.speedup

    @property
    def outcome(self) -> Outcome:
        return self.lead.outcome


def duel(run: Run, workload: str, size: int, hardware: str, starts_in: str) -> Duel | None:
    if starts_in == "device":
        challenger = fastest(
            t for t in run.every(workload, size, hardware=hardware) if t.is_resident
        )
        rival = fastest_kernel(run.every(workload, size, hardware=HOST))
    else:
        challenger = _to_advise(
            run, run.select(workload, size, hardware=hardware, starts_in=starts_in)
        )
        rival = run.best_cpu(workload, size)
    return Duel.of(run, challenger, rival) if challenger and rival else None


def _to_advise(run: Run, timings: list[Timing]) -> Timing | None:
    """What the suite made replaces the user's own code only if it clearly beats that."""
    best, own = fastest(timings), fastest(each for each in timings if not each.is_made)
    return own if best and own and Duel.of(run, best, own).outcome != "wins" else best


def leader_against_each(run: Run, field: list[Timing]) -> list[Duel]:
    """Set the fastest against each of the others, the nearest first. A run-off may replace it."""

    def duels_of(leader: Timing) -> list[Duel]:
        duels = (Duel.of(run, leader, other) for other in field if other is not leader)
        return sorted(duels, key=lambda each: each.speedup.median)

    duels = duels_of(min(field, key=lambda timing: timing.total.median))
    return duels_of(duels[0].rival) if duels and duels[0].speedup.median < 1 else duels


def splits_against_one(run: Run, workload: str) -> Iterator[tuple[Timing, Duel | None]]:
    """Give each set's best case at its largest size, and its duel with the best single device."""
    splits = [timing for timing in run.every(workload) if timing.is_split]
    for device in dict.fromkeys(timing.device.id for timing in splits):
        own = (timing for timing in splits if timing.device.id == device)
        split = min(own, key=lambda timing: (-timing.case.size_bytes, timing.total.median))
        single = fastest(run.select(workload, split.case.size_bytes))
        yield split, Duel.of(run, split, single) if single else None


@dataclass(frozen=True)
class Crossover:
    leads: tuple[Lead, ...]
    """One for each size, the smallest first. Some may be from a bisection."""

    @property
    def sizes(self) -> list[int]:
        return [lead.size for lead in self.leads]

    @property
    def outcomes(self) -> list[Outcome]:
        return [lead.outcome for lead in self.leads]

    @property
    def wins_from(self) -> int | None:
        """Give the smallest size from which the challenger wins at every size."""
        first = None
        for lead in reversed(self.leads):
            if lead.outcome != "wins":
                break
            first = lead.size
        return first

    @property
    def between(self) -> tuple[int, int] | None:
        first = self.wins_from
        if first is None or first == self.sizes[0]:
            return None
        return self.sizes[self.sizes.index(first) - 1], first

    def sizes_where(self, wanted: Outcome) -> list[int]:
        return [lead.size for lead in self.leads if lead.outcome == wanted]


def crossover(run: Run, workload: str, hardware: str, starts_in: str) -> Crossover | None:
    found = (duel(run, workload, size, hardware, starts_in) for size in run.sizes(workload))
    swept = [each.lead for each in found if each]
    between = _bisected(run, workload, hardware, starts_in)
    return Crossover(tuple(sorted([*swept, *between], key=lambda x: x.size))) if swept else None


def _bisected(run: Run, workload: str, hardware: str, starts_in: str) -> Iterator[Lead]:
    """Judge the sizes that only heats have, by each side's fastest case in the first of them."""
    like = {_sizeless(timing.case): timing for timing in run.every(workload)}
    judged, faulty = set(run.sizes(workload)), {fault.case for fault in run.faults}
    heats, by_kernel = run.results.heats, starts_in == "device"
    for heat in heats:
        size = heat.cases[0].size_bytes
        if size in judged or not heat.totals:
            continue
        ranked = sorted(zip(heat.cases, heat.totals, strict=True), key=lambda x: median(x[1]))
        field = [(c, t) for c, _ in ranked if c not in faulty and (t := like.get(_sizeless(c)))]
        own = [c for c, t in field if (t.device.hardware, t.starts_in) == (hardware, starts_in)]
        rivals = [case for case, timing in field if timing.device.hardware == HOST]
        if own and rivals and (lead := leads.by_run_off(own[0], rivals[0], heats, by_kernel)):
            judged.add(size)
            clear = leads.if_clear(lead.case, lead.rival, lead.time, lead.rival_time).outcome
            yield replace(lead, outcome=clear) if lead.outcome == "undecided" else lead


def _sizeless(case: Case) -> Case:
    return replace(case, size_bytes=1)


def repeats_to_repay(cost_s: float, gain_s: float) -> int:
    """Count the fewest repeats whose gains, which must be positive, exceed the cost."""
    return max(1, floor(cost_s / gain_s) + 1)
