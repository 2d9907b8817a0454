"""Which cases meet in another heat: close contests, and the steps of a crossover's bisection.

Like `next_cases`, this is a pure function of the plan and the results so far.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import log2

from bench._analysis.contest import Crossover, crossover, leader_against_each, splits_against_one
from bench._analysis.leads import LEAST_HEATS, Lead
from bench._analysis.question import ALL_PLACES, Question
from bench._analysis.run import Run
from bench._measure.device_worker import DatasetKey
from bench._plan.plan import Plan
from bench._plan.sizes import routes_at_once
from bench._results.model import HOST, Case, Results

Field = tuple[Case, ...]
"""The cases of one heat. They are of one task and one size."""

# A task's nearest shapes are not exactly twice apart.
_NEAR_ENOUGH = 2.05
_WORTH_PROVING = 1.2


def next_heats(plan: Plan, results: Results) -> dict[DatasetKey, Field]:
    run, fields = Run(results), dict[DatasetKey, Field]()
    for task in run.workloads:
        for wanted in _wanted(plan, run, task):
            key = task, wanted[0].size_bytes
            field = tuple(dict.fromkeys((*fields.get(key, ()), *wanted)))
            # Those that find no room wait for a later heat.
            if key not in fields or len(field) <= routes_at_once(
                plan.tasks[task], key[1], results.free_memory_bytes
            ):
                fields[key] = field
    return fields


def _wanted(plan: Plan, run: Run, task: str) -> Iterator[Field]:
    if (size := run.headline_size(task)) is None:
        return
    about = Question(run, task, size)
    for lead in _stated(about):
        if _goes_on(plan, run, lead) and not (plan.is_quick and _is_slight_advice(run, lead)):
            yield lead.case, lead.rival
    for hardware in about.accelerators:
        for place in ALL_PLACES:
            if found := crossover(run, task, hardware, place):
                yield from _for_crossover(plan, run, found)


def _stated(about: Question) -> Iterator[Lead]:
    """Give the leads that the verdict states, the headline's first."""
    for size in (about.size, *([about.file.size_bytes] if about.file else [])):
        duels = about.duels(size, about.place)
        yield from (each.lead for each in duels)
        field = [each.challenger for each in duels] or about.best_of_each_device(size)
        yield from (each.lead for each in leader_against_each(about.run, field))
    if not about.is_tiled:
        on_cpu = about.best_of_each_device(about.size, HOST)
        own = [timing for timing in on_cpu if not timing.is_made]
        for field in filter(None, (on_cpu, own)):
            yield from (each.lead for each in leader_against_each(about.run, field))
    for place in ("pinned", "device"):
        yield from (each.lead for each in about.duels(about.size, place))
    yield from (each.lead for _, each in splits_against_one(about.run, about.workload) if each)


def _is_slight_advice(run: Run, lead: Lead) -> bool:
    """Tell whether a variant that the suite made for the CPU gains little on the user's code."""
    own, rival = run.timings[lead.case], run.timings[lead.rival]
    if own.is_made == rival.is_made or {own.device.hardware, rival.device.hardware} != {HOST}:
        return False
    return (lead.speedup.median if own.is_made else 1 / lead.speedup.median) < _WORTH_PROVING


def _for_crossover(plan: Plan, run: Run, found: Crossover) -> Iterator[Field]:
    """Only a win needs proof. The bisection goes ahead while that is still being gathered."""
    in_doubt = [x for x in found.leads if x.speedup.median > 1 and _goes_on(plan, run, x)]
    yield from ((lead.case, lead.rival) for lead in in_doubt)
    behind = [n for n, x in enumerate(found.leads) if x.outcome != "wins" and x not in in_doubt]
    if behind and found.leads[behind[-1] + 1 :]:
        yield from _halfway(plan, run, found.leads[behind[-1] : behind[-1] + 2])


def _halfway(plan: Plan, run: Run, ends: Sequence[Lead]) -> Iterator[Field]:
    """Either end's best cases may be the best in between."""
    (low, high), name = (lead.size for lead in ends), ends[0].case.task
    if name not in plan.bisected or high <= _NEAR_ENOUGH * low:
        return
    halfway = (low * high) ** 0.5
    round_size = 1 << round(log2(halfway))
    size = plan.tasks[name].size_near(round_size if low < round_size < high else round(halfway))
    field = tuple(
        dict.fromkeys(
            replace(case, size_bytes=size, device=run.device(case.device).whole)
            for lead in ends
            for case in (lead.case, lead.rival)
        )
    )
    has_run = any({*field} <= {*heat.cases} for heat in run.results.heats)
    if low < size < high and not has_run:
        yield field


def _goes_on(plan: Plan, run: Run, lead: Lead) -> bool:
    """A heat that could not be run is not tried again."""
    task, pair = plan.tasks[lead.case.task], {lead.case, lead.rival}
    heats = [heat for heat in run.results.heats if pair <= {*heat.cases}]
    has_time = lead.heats < LEAST_HEATS or sum(heat.wall_s for heat in heats) < plan.run_off_s
    can_run = all(heat.totals for heat in heats) and task.size_near(lead.size) == lead.size
    return lead.is_open and has_time and can_run
