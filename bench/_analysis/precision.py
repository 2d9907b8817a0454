"""What double precision costs on each device."""

from collections.abc import Iterator
from dataclasses import dataclass

from bench._analysis.ceilings import probe_rate
from bench._analysis.run import Run, fastest_kernel
from bench._analysis.timings import Timing

_SINGLE, _DOUBLE = "dtype=float32", "dtype=float64"


@dataclass(frozen=True)
class Penalty:
    device: str
    task: str
    """Without its type; empty for the probe of pure multiply-adds."""
    ratio: float
    """Of the time for one operation."""


def penalties(run: Run) -> Iterator[Penalty]:
    for device in run.devices:
        single, double = (_peak(run, device, name) for name in ("fp32", "fp64"))
        if single and double:
            yield Penalty(device, "", single / double)
        for task in (task for task in run.workloads if _DOUBLE in task.split()):
            narrow = _largest_kernel(run, task.replace(_DOUBLE, _SINGLE), device)
            wide = _largest_kernel(run, task, device)
            if narrow and wide:
                name = task.replace(f" {_DOUBLE}", "")
                yield Penalty(device, name, _operation_s(wide) / _operation_s(narrow))


def _peak(run: Run, device: str, ceiling: str) -> float | None:
    probes = (p for p in run.results.ceilings if (p.device, p.ceiling) == (device, ceiling))
    return max(filter(None, map(probe_rate, probes)), default=None)


def _largest_kernel(run: Run, task: str, device: str) -> Timing | None:
    found = (fastest_kernel(run.every(task, size, device=device)) for size in run.sizes(task)[::-1])
    return next(filter(None, found), None)


def _operation_s(timing: Timing) -> float:
    return (timing.kernel_s or 0) / timing.work.operations
