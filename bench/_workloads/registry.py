"""The workloads that ship with the suite."""

from bench._workloads.chisq import Chisq
from bench._workloads.gapmap import Gapmap
from bench._workloads.kmers import Kmers
from bench._workloads.matmul import Matmul
from bench._workloads.neuron import Neuron
from bench._workloads.revcomp import Revcomp
from bench._workloads.spmv import Spmv
from bench._workloads.task import Task

WORKLOADS: dict[str, Task] = {
    task.workload: task
    for task in (Gapmap(), Revcomp(), Kmers(), Chisq(), Neuron(), Spmv(), Matmul())
}
USUAL = ("gapmap", "revcomp")


def task_named(name: str) -> Task:
    """As in ``kmers k=21``. Parameters that are left out have their first usual value."""
    workload, *settings = name.split()
    texts = dict(setting.split("=") for setting in settings)
    parameters = (each for each in WORKLOADS[workload].parameters if each.name in texts)
    return WORKLOADS[workload].configured({p.name: p.parse(texts[p.name]) for p in parameters})
