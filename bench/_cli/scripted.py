"""A run for a script or a notebook."""

import tempfile
from dataclasses import replace
from pathlib import Path

import pandas as pd

from bench._analysis.run import Run
from bench._analysis.verdict import judge
from bench._cli.progress import ProgressBar
from bench._report.document import compose
from bench._report.folder import write_report
from bench._report.ledger import Ledger
from bench._report.spreadsheet import results_frame
from bench._report.template import open_template
from bench._results.privacy import in_full
from bench._run.flow import Request, prepare


def measure(request: Request) -> pd.DataFrame:
    if request.out:
        Ledger(request.out, [request.input]).require_free(with_trace=False)
    with tempfile.TemporaryDirectory(prefix="hetero-bench-") as scratch:
        prepared = prepare(replace(request, out=request.out or Path(scratch)))
        with prepared.open() as recorder:
            with ProgressBar() as progress:
                run = Run(recorder.measure(progress))
            if request.out:
                write_report(compose([run], {}, ()), Ledger(recorder.folder), open_template(None))
    frame = results_frame(run)
    frame.attrs["verdicts"] = {task: str(judge(run, task)) for task in run.workloads}
    frame.attrs["notes"] = list(map(in_full, run.results.notes))
    return frame
