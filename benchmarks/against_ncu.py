"""A run's CUDA kernel times against Nsight Compute's: ``python -m benchmarks.against_ncu RESULTS``.

It profiles the run's largest `resident` cases again, so run it on the same machine.
"""

import csv
import subprocess
import sys
import tempfile
from pathlib import Path

from bench._analysis.run import Run
from bench._results import store
from bench._units import format_size, format_time


def profiled_s(case):
    """The check launches the kernel on the edge rows first, and on the whole size last."""
    selection = "--devices", case.device, "--workloads", case.workload, "--modes", "resident"
    selection += "--variants", "tuned", "--sizes", str(case.size_bytes)
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "ncu.csv")
        ncu = "ncu", "--clock-control", "none", "--target-processes", "all", "--csv"
        ncu += "--metrics", "gpu__time_duration.sum", "--print-units", "base", "--log-file", log
        ncu += "--kernel-name", f"{case.workload}_tuned"
        command = [*ncu, sys.executable, "-m", "bench", "check", *selection]
        subprocess.run(command, check=True, capture_output=True)
        lines = [line for line in log.read_text().splitlines() if line.startswith('"')]
    nanoseconds = [float(row["Metric Value"].replace(",", "")) for row in csv.DictReader(lines)]
    return nanoseconds[-1] / 1e9


def main(path):
    run = Run(store.load(Path(path)))
    for workload in run.workloads:
        for timing in run.every(workload, run.sizes(workload)[-1]):
            if timing.is_resident and timing.device.backend == "cuda":
                theirs, size = profiled_s(timing.case), format_size(timing.case.size_bytes)
                times = f"ours {format_time(timing.kernel_s)}, ncu {format_time(theirs)}"
                print(f"{workload} {size} {timing.name}: {times}, {timing.kernel_s / theirs:.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
