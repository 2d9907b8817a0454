"""What double precision costs on each device."""

from collections.abc import Iterator
from dataclasses import dataclass

from bench._analysis.ceilings import probe_rate
from bench._analysis.run import Run, fastest_kernel
from bench._analysis.timings import Timing
from bench._results.model import task_name


@dataclass(frozen=True)
class Penalty:
    device: str
    task: str
    """The task's name without its type; empty for the probe of pure multiply-adds."""
    ratio: float
    """How many times longer one operation takes in float64 than in float32."""
    in_double: str = ""
    """The name of the task that computes in float64."""


def penalties(run: Run) -> Iterator[Penalty]:
    for device in run.devices:
        single, double = (_peak(run, device, name) for name in ("fp32", "fp64"))
        if single and double:
            yield Penalty(device, "", single / double)
        for task, case in run.tasks.items():
            if case.parameters.get("dtype") != "float64":
                continue
            in_single = task_name(case.workload, case.parameters | {"dtype": "float32"})
            narrow, wide = (_largest_kernel(run, each, device) for each in (in_single, task))
            if narrow and wide:
                others = {name: value for name, value in case.parameters.items() if name != "dtype"}
                ratio = _operation_s(wide) / _operation_s(narrow)
                yield Penalty(device, task_name(case.workload, others), ratio, task)


def _peak(run: Run, device: str, ceiling: str) -> float | None:
    probes = (p for p in run.results.ceilings if (p.device, p.ceiling) == (device, ceiling))
    return max(filter(None, map(probe_rate, probes)), default=None)


def _largest_kernel(run: Run, task: str, device: str) -> Timing | None:
    found = (
        fastest_kernel(run.every(task, size, contender=device)) for size in run.sizes(task)[::-1]
    )
    return next(filter(None, found), None)


def _operation_s(timing: Timing) -> float:
    return (timing.kernel_s or 0) / timing.work.operations
