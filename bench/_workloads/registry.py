"""The workloads that ship with the suite."""

from bench._workloads.gapmap import GAPMAP
from bench._workloads.revcomp import REVCOMP

WORKLOADS = {workload.name: workload for workload in (GAPMAP, REVCOMP)}
