"""Whether a stored run can go on as it began."""

from collections.abc import Sequence
from dataclasses import fields, replace

from bench._errors import UsageError
from bench._plan.plan import Plan
from bench._results.model import Cache, Measurement, Results, Selection
from bench._run import differences
from bench._run.recording import as_stored, plan_digest, source_hashes_of
from bench._run.repeating import shipped_only


def selection_for(stored: Selection, given: Selection, cache_state: Cache | None) -> Selection:
    """Give the stored selection, overridden by whatever was given."""
    if not given.workloads:
        shipped_only(stored.workloads)
    values = {field.name: getattr(given, field.name) for field in fields(given)}
    merged = replace(stored, **{name: value for name, value in values.items() if value})
    effort = given if given.quick or given.full else stored
    return replace(merged, quick=effort.quick, full=effort.full, cache=cache_state or stored.cache)


def changes_in(plan: Plan, selection: Selection, stored: Results) -> list[str]:
    """List what changed since the run began. Other options that give the same plan are fine."""
    if plan_digest(plan) == stored.plan_sha256:
        return list(differences.in_sources(stored.source_hashes, source_hashes_of(plan)))
    selection = as_stored(selection, plan.tasks.values())
    return list(differences.in_options(stored.selection, selection)) or [
        "the plan changed (it now has other cases, samples or tunings)"
    ]


def require_room(rest: Sequence[Measurement], fitting: Plan) -> None:
    """Refuse to resume if `fitting`, the plan for the memory now free, lacks a remaining size."""
    sizes = {(case.task, case.size_bytes) for case in fitting.cases}
    if fitting.notes and any((m.case.task, m.case.size_bytes) not in sizes for m in rest):
        raise UsageError(f"too little memory is free now. {' '.join(fitting.notes)}")
