"""The GPU run that ships with the suite, on which projections rest when a run has no card."""

from functools import cache

from bench._analysis.projection import GpuModel, fit_model
from bench._analysis.run import Run
from bench._results import store
from bench._shipped import ROOT

_FOLDER = ROOT / "reports" / "h100"


def model_for(run: Run, workload: str) -> GpuModel | None:
    return fit_model(run, workload) or _published_model(workload)


@cache
def _published_model(workload: str) -> GpuModel | None:
    return fit_model(Run(store.load(_FOLDER)), workload) if _FOLDER.is_dir() else None
