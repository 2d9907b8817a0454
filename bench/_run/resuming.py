"""The plan of a stored run, and what is left of it."""

from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from functools import cache

from bench._errors import UsageError
from bench._results.model import Cache, Case, Results, Selection
from bench._run import differences
from bench._run.plan import Plan
from bench._run.probing import probe_schedule
from bench._run.recording import as_stored, plan_digest, source_hashes_of
from bench._run.repeating import shipped_only


def selection_for(stored: Selection, given: Selection, cache_state: Cache | None) -> Selection:
    """What was not given is as stored."""
    if not given.workloads:
        shipped_only(stored.workloads)
    values = {field.name: getattr(given, field.name) for field in fields(given)}
    merged = replace(stored, **{name: value for name, value in values.items() if value})
    effort = given if given.quick or given.full else stored
    return replace(merged, quick=effort.quick, full=effort.full, cache=cache_state or stored.cache)


def changes_in(plan: Plan, selection: Selection, stored: Results) -> list[str]:
    """Options may be in other words, as long as they give the same plan."""
    if plan_digest(plan) == stored.plan_sha256:
        return list(differences.in_sources(stored.source_hashes, source_hashes_of(plan)))
    selection = as_stored(selection, plan.tasks.values())
    return list(differences.in_options(stored.selection, selection)) or [
        "the plan changed (it now has other cases, samples or tunings)"
    ]


def rest_of(plan: Plan, stored: Results) -> Plan:
    done = {measurement.case for measurement in stored.measurements}
    rest = [case for case in plan.cases if case not in done]
    repeated = list(_for_lacking_ceilings(plan, stored, rest)) if stored.ceilings_pending else []
    return replace(plan, cases=(*rest, *repeated))


def require_room(rest: Plan, fitting: Plan) -> None:
    """`fitting` is the plan for the memory that is free now. A resumed run leaves no size out."""
    sizes = {(case.task, case.size_bytes) for case in fitting.cases}
    if fitting.notes and any((case.task, case.size_bytes) not in sizes for case in rest.cases):
        raise UsageError(f"too little memory is free now. {' '.join(fitting.notes)}")


def _for_lacking_ceilings(plan: Plan, stored: Results, rest: Sequence[Case]) -> Iterator[Case]:
    """A size is probed only along with a case, so the quickest stored one of it runs again."""

    @cache
    def probes_of(task: str, size: int) -> set[tuple[str, int, str]]:
        (schedule,) = probe_schedule(plan, [[(task, size)]])
        return {(name, t.size, t.cache) for name, each in schedule.items() for t in each.after}

    covered = {(probe.device, probe.size_bytes, probe.cache) for probe in stored.ceilings}
    covered.update(*(probes_of(case.task, case.size_bytes) for case in rest))
    timed = (measurement for measurement in stored.measurements if measurement.status == "ok")
    for case in (each.case for each in sorted(timed, key=lambda each: min(each.samples.total))):
        if lacking := probes_of(case.task, case.size_bytes) - covered:
            covered |= lacking
            yield case
