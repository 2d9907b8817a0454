"""A case against its baselines, always on the same machine."""

from dataclasses import dataclass

from bench._analysis.run import Run, fastest
from bench._analysis.timings import Timing


@dataclass(frozen=True)
class Speedups:
    python: float | None
    python_scaled_from: int | None
    """The size that the interpreter really ran, where that is not the case's."""
    serial: float | None
    best_cpu: float | None
    parallel_efficiency: float | None
    per_compute_unit: float | None


def speedups(run: Run, timing: Timing) -> Speedups:
    workload, size, total = timing.case.workload, timing.case.size_bytes, timing.total.median
    serial = fastest(run.select(workload, size, device="serial"))
    over_serial = serial.total.median / total if serial else None
    per_unit = over_serial and over_serial / timing.device.compute_units
    best_cpu = run.best_cpu(workload, size)

    smaller = [t for t in run.select(workload, device="python") if t.case.size_bytes <= size]
    over_python, scaled_from = None, None
    if python := max(smaller, key=lambda t: t.case.size_bytes, default=None):
        over_python = python.total.median * timing.work.operations / python.work.operations / total
        scaled_from = python.case.size_bytes if python.case.size_bytes != size else None

    return Speedups(
        python=over_python,
        python_scaled_from=scaled_from,
        serial=over_serial,
        best_cpu=best_cpu.total.median / total if best_cpu else None,
        # Only `threads` runs the same code as `serial`; a vector kernel would score far above 1.
        parallel_efficiency=per_unit if timing.device.id == "threads" else None,
        per_compute_unit=per_unit if timing.device.kind != "cpu" else None,
    )
