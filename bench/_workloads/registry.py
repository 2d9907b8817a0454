"""The workloads that ship with the suite."""

from bench._workloads.description import Workload
from bench._workloads.shipped import chisq, gapmap, kmers, matmul, neuron, revcomp, spmv

WORKLOADS: dict[str, Workload] = {
    module.workload.name: module.workload
    for module in (gapmap, revcomp, kmers, chisq, neuron, spmv, matmul)
}
USUAL = ("gapmap", "revcomp")
