"""A run or a check for a script or a notebook."""

import tempfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import pandas as pd

from bench._analysis.run import Run
from bench._analysis.verdict import judge
from bench._errors import WrongAnswer
from bench._report.ledger import Ledger
from bench._report.progress import ProgressBar
from bench._report.spreadsheet import results_frame
from bench._report.terminal import warn
from bench._results.model import Measurement
from bench._results.privacy import in_full
from bench._run.lifecycle import Request, check_only, prepare, prepare_check
from bench._units import KIB, MIB, listed
from bench._user_code.exits import no_silent_exit

_CHECKED_SIZES = (4 * KIB, MIB)


def measure(request: Request) -> Run:
    if request.out:
        Ledger(request.out, [request.input]).require_free(with_trace=False)
    with tempfile.TemporaryDirectory(prefix="hetero-bench-") as scratch, no_silent_exit(2):
        prepared = prepare(replace(request, out=request.out or Path(scratch)))
        for warning in prepared.warnings:
            warn(warning)
        with prepared.open() as recorder:
            with ProgressBar() as progress:
                run = Run(recorder.measure(progress))
            if request.out:
                _write_report(run, recorder.folder)
    return run


def _write_report(run: Run, folder: Path) -> None:
    """The drawing libraries take a second to import, which a verdict alone should not pay."""
    from bench._report.document import compose
    from bench._report.folder import write_report
    from bench._report.slides.template import open_template

    write_report(compose([run], {}, ()), Ledger(folder), open_template(None))


def frame_of(run: Run) -> pd.DataFrame:
    frame = results_frame(run)
    frame.attrs["verdicts"] = {task: str(judge(run, task)) for task in run.workloads}
    frame.attrs["notes"] = list(map(in_full, run.results.notes))
    return frame


def fault_in(request: Request) -> WrongAnswer | None:
    with no_silent_exit(2), ProgressBar() as progress:
        plan, _ = prepare_check(replace(request, like_sizes=_CHECKED_SIZES))
        checked = check_only(plan, progress)
    if faults := _first_of_each(each for each in checked if each.is_fault):
        return WrongAnswer("\n".join(faults))
    peers = [each for each in checked if each.peer]
    passed = {each.case.variant for each in peers if each.status == "ok"}
    (task,) = plan.tasks.values()
    wanted = [
        name for name in task.peers if {name, "all"} & {*(request.selection.variants or [name])}
    ]
    if passed and passed >= {*wanted}:
        return None
    idle = [name for name in wanted if name not in passed]
    reasons = _first_of_each(each for each in peers if each.case.variant in idle)
    cause = f"{listed(idle)} ran on no selected device" if idle else "no peer was given"
    return WrongAnswer("\n".join([f"nothing was checked: {cause}", *reasons]))


def _first_of_each(measurements: Iterable[Measurement]) -> list[str]:
    """Give one line for each variant on each device."""
    lines: dict[tuple[str, str], str] = {}
    for each in measurements:
        case, n = each.case, f", n={each.work.n}" if each.work.n else ""
        where = f"{case.variant or 'the reference'} on {case.device} ({case.mode}{n})"
        lines.setdefault((case.variant, case.device), f"{where}: {in_full(each.reason)}")
    return list(lines.values())
