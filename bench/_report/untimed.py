"""The cases without a time that a user would miss."""

from collections.abc import Iterator

from bench._analysis.advice import uncompiled_loops
from bench._analysis.run import Run
from bench._backends.registry import BACKENDS
from bench._results.model import Measurement
from bench._results.privacy import in_full

_OF_DRIVERS = ("c:", *(f"{backend.name}:" for backend in BACKENDS))


def missed(run: Run) -> Iterator[Measurement]:
    """Give the faults, and the cases of code that has no time at all.

    Of the variants that the suite made, only one on a card that nothing else ran on is missed.
    """
    timed = {(case.task, case.variant) for case in run.timings}
    for each in (each for each in run.measurements if each.status != "ok"):
        case = each.case
        if each.advice:
            is_missed = run.device(case.device).kind != "cpu" and not run.accelerators(case.task)
        else:
            is_missed = each.is_fault or (case.task, case.variant) not in timed
        if is_missed or (each.status == "skipped" and each.peer and not each.advice):
            yield each


def reasons_and_notes(run: Run) -> Iterator[str]:
    """Give what follows a function's verdict: one reason for each variant on each device."""
    reasons: dict[tuple[str, str], str] = {}
    for each in missed(run):
        reasons.setdefault((each.case.variant, each.case.device), each.reason)
    for (variant, device), reason in reasons.items():
        yield f"{variant or 'The reference'} on {device}: {in_full(reason)}"
    for refusal in filter(None, (uncompiled_loops(run, each) for each in run.workloads)):
        yield in_full(refusal.reason)
    yield from (in_full(note) for note in run.results.notes if not note.startswith(_OF_DRIVERS))
