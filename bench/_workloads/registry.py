"""The workloads that ship with the suite."""

from functools import cache

from bench._workloads.gapmap import GAPMAP
from bench._workloads.kmers import KMERS
from bench._workloads.revcomp import REVCOMP
from bench._workloads.workload import Workload

WORKLOADS = {workload.name: workload for workload in (GAPMAP, REVCOMP, KMERS)}
USUAL = ("gapmap", "revcomp")


@cache
def workload_of(task: str) -> Workload:
    """From its name and its parameters, as in ``kmers k=21``. Those left out have their default."""
    name, *settings = task.split()
    values = {key: int(value) for key, _, value in (each.partition("=") for each in settings)}
    return WORKLOADS[name].configured(values)
