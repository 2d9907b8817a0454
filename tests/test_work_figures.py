"""What reports say of arithmetic: work per byte, the overview, accuracy and the fp64 penalty."""

from dataclasses import replace

import pytest

from bench._results.model import Accuracy, Probe, Work
from bench._units import MIB

from made_up import memory, plots, results, saved, table, timed
from support import read_csv, settings_in


def computing(task, device, total, per_byte, **more):
    """A MiB goes up and a MiB comes down."""
    made = timed(device, total, MIB, **more)
    precision = "fp64" if "float64" in task else "fp32"
    case = replace(made.case, workload=task.split()[0], parameters=settings_in(task))
    return replace(made, case=case, work=Work(MIB, MIB, 2 * MIB * per_byte, precision))


def neurons(*gpu_times):
    """The CPU takes a millisecond a step."""
    return [
        computing(f"neuron dtype=float32 steps={steps}", device, total, steps)
        for steps, gpu_time in zip((1, 30, 1000), gpu_times, strict=True)
        for device, total in (("threads", steps), ("cuda:0", gpu_time))
    ]


@pytest.mark.parametrize(
    ("gpu_times", "finding"),
    [
        ((9, 10, 20), "2 of 3 workloads: those from 30 operations per byte up"),
        ((0.5, 10, 20), "3 of 3 workloads"),
        ((0.5, 10, 2000), "2 of 3 workloads"),
        ((4, 30, 20), "1 of 3 workloads: those from 1,000 operations per byte up"),
        ((4, 40, 2000), "none of 3 workloads"),
    ],
)
def test_the_overview_gives_the_work_per_byte_from_which_the_gpu_wins_for_good(gpu_times, finding):
    assert plots(results(*neurons(*gpu_times)))["overview"].title == f"The Test Card wins {finding}"


def test_the_overview_orders_the_tasks_by_their_work_and_gives_their_speedups_end_to_end():
    resident = computing("neuron dtype=float32 steps=1", "cuda:0", 0.01, 1, mode="resident")
    chart = plots(results(*reversed(neurons(4, 30, 20)), resident))["overview"].chart
    assert dict(zip(chart.rows, (bar.text for bar in chart.bars), strict=True)) == {
        "the CPU": "1×",
        "neuron steps=1 (1.0)": "0.25×, loses",
        "neuron steps=30 (30)": "1.00×, too close",
        "neuron steps=1000 (1,000)": "50×, wins",
    }


def test_the_fp64_penalty_is_for_one_operation_and_errors_are_reported(cli, tmp_path):
    """At one size in bytes, float64 has half of the operations."""
    wide = computing("chisq dtype=float64", "cuda:0", 50, 1, kernel=8)
    made = results(
        computing("chisq dtype=float32", "cuda:0", 50, 2, kernel=1),
        replace(wide, accuracy=Accuracy(3e-15, 2e-16, 7e-14, 0.25)),
        computing("chisq dtype=float32", "threads", 9, 2),
        computing("chisq dtype=float64", "threads", 9, 1),
        probes=[
            Probe(name, "cuda:0", "made up", 0, 10**12, (seconds,))
            for name, seconds in (("fp32", 1.0), ("fp64", 32.0))
        ],
    )
    found = {r["device"]: r["penalty"] for r in table(made, "The fp64") if r["work"] == "chisq"}
    assert found == {"cuda:0": "16×", "threads": "2.0×"}

    folder = saved(made, tmp_path)
    assert cli("report", folder, "--out", folder)[0] == 0
    page = (folder / "report.html").read_text("utf-8")
    assert all(figure in page for figure in ("32×", "3.0e-15", "2.0e-16", "7.0e-14"))
    errors = {(row["rmse"], row["max_error"]) for row in read_csv(folder / "results.csv")}
    assert errors == {("", ""), ("3e-15", "7e-14")}


@pytest.mark.parametrize(
    ("per_byte", "kernel", "cause"),
    [(1, 3, "memory"), (1, 9, "instructions and their latency"), (2000, 9, "arithmetic")],
)
def test_a_kernel_is_bound_by_arithmetic_only_if_it_has_enough(per_byte, kernel, cause):
    """Memory allows 2 ms, and arithmetic 2 µs for each operation a byte."""
    peak = Probe("fp32", "threads", "made up", 0, 10**12, (1.0,))
    case = computing("spmv", "threads", kernel, per_byte)
    made = results(case, probes=[peak, *memory("threads", 1, MIB)])
    assert table(made, "Every case")[0]["bound by"] == cause
