"""The GPU run that ships with the suite, on which projections rest when a run has no card."""

from functools import cache

from bench._analysis.projection import GpuModel, fit_model
from bench._analysis.run import Run
from bench._results import store
from bench._shipped import ROOT

_FOLDER = ROOT / "reports" / "h200"


def model_for(run: Run, workload: str) -> GpuModel | None:
    own = fit_model(run, workload)
    return own if own or not _FOLDER.is_dir() else fit_model(_published_run(), workload)


@cache
def _published_run() -> Run:
    return Run(store.load(_FOLDER))
