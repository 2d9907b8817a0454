"""A run for a script or a notebook."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from types import ModuleType

import pandas as pd

from bench._analysis.run import Run
from bench._analysis.verdict import judge
from bench._cli.progress import ProgressBar
from bench._report.document import compose
from bench._report.folder import write_report
from bench._report.spreadsheet import results_frame
from bench._report.template import open_template
from bench._run.flow import Request, prepare


def measure(request: Request) -> pd.DataFrame:
    with _main_hidden(), tempfile.TemporaryDirectory(prefix="hetero-bench-") as scratch:
        prepared = prepare(replace(request, out=request.out or Path(scratch)))
        with prepared.open() as recorder:
            with ProgressBar() as progress:
                run = Run(recorder.measure(progress))
            if request.out:
                write_report(compose([run], {}, ()), recorder.folder, open_template(None))
    frame = results_frame(run)
    frame.attrs["verdicts"] = {task: str(judge(run, task)) for task in run.workloads}
    frame.attrs["notes"] = list(run.results.notes)
    return frame


@contextmanager
def _main_hidden() -> Iterator[None]:
    """A new process would run the user's script again, unless that guards itself."""
    main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main
