"""A case against its baselines, always on the same machine."""

from dataclasses import dataclass, replace

from bench._analysis.run import Run, fastest
from bench._analysis.timings import YOUR_FUNCTION, Timing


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
    workload, size, total = timing.case.task, timing.case.size_bytes, timing.total.median
    serial = fastest(run.select(workload, size, contender="serial"))
    over_serial = serial.total.median / total if serial else None
    units, alone = timing.device.compute_units, one_thread(run, timing)
    on_one_card = timing.device.kind != "cpu" and not timing.is_split
    best_cpu = run.best_cpu(workload, size)

    as_written = "python" if timing.work.is_tiled else YOUR_FUNCTION
    smaller = [t for t in run.select(workload, contender=as_written) if t.case.size_bytes <= size]
    over_python, scaled_from = None, None
    if python := max(smaller, key=lambda t: t.case.size_bytes, default=None):
        over_python = python.total.median * timing.work.operations / python.work.operations / total
        scaled_from = python.case.size_bytes if python.case.size_bytes != size else None

    return Speedups(
        python=over_python,
        python_scaled_from=scaled_from,
        serial=over_serial,
        best_cpu=best_cpu.total.median / total if best_cpu else None,
        parallel_efficiency=alone.total.median / total / units if alone else None,
        per_compute_unit=over_serial / units if over_serial and on_one_card else None,
    )


def one_thread(run: Run, timing: Timing) -> Timing | None:
    """Find the same code's time on one core. Against `serial`, vector code would score too high."""
    whole = timing.device.whole
    ids = ["serial", "threads@1"] if whole == "threads" else [f"{whole}@1"]
    found = (run.timings.get(replace(timing.case, device=device)) for device in ids)
    return next(filter(None, found), None)
