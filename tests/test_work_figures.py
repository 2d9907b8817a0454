"""What reports say of arithmetic: work per byte, the overview, accuracy and the fp64 penalty."""

from dataclasses import replace

import pytest

from bench._analysis.run import Run
from bench._analysis.verdict import judge
from bench._results.model import Accuracy, Case, Probe, Work
from bench._units import MIB

from made_up import results, saved, timed
from support import read_csv


def computing(task, device, total, per_byte, **more):
    """A MiB goes up and a MiB comes down."""
    made = timed(device, total, MIB, **more)
    precision = "fp64" if "float64" in task else "fp32"
    case = Case.of(task, MIB, device, made.case.mode, made.case.variant)
    return replace(made, case=case, work=Work(MIB, MIB, 2 * MIB * per_byte, precision))


def neurons(*gpu_times):
    """The CPU takes a millisecond a step."""
    return [
        computing(f"neuron dtype=float32 steps={steps}", device, total, steps)
        for steps, gpu_time in zip((1, 30, 1000), gpu_times, strict=True)
        for device, total in (("threads", steps), ("cuda:0", gpu_time))
    ]


def points(made, task):
    return dict(judge(Run(made), task).points)


@pytest.mark.parametrize(
    ("gpu_times", "sentence"),
    [
        ((9, 10, 20), "wins from 30 operations per byte moved (steps=30, 1 MiB, 3.0×), and not"),
        ((0.5, 10, 20), "wins even at 1.0 operations per byte moved (steps=1,"),
        ((0.5, 10, 2000), "does not win even at 1,000 operations"),
        ((0.5, 30, 20), "wins from 1,000 operations"),
    ],
)
def test_the_verdict_gives_the_work_per_byte_from_which_the_gpu_wins_for_good(gpu_times, sentence):
    made = results(*neurons(*gpu_times))
    assert sentence in points(made, "neuron dtype=float32 steps=1000")["Work per byte"]
    assert "Work per byte" not in points(made, "neuron dtype=float32 steps=30")


def test_the_overview_places_each_task_by_its_work_and_its_speedup_end_to_end(cli, tmp_path):
    resident = computing("neuron dtype=float32 steps=1", "cuda:0", 0.01, 1, mode="resident")
    folder = saved(results(*neurons(4, 10, 20), resident), tmp_path)
    assert cli("report", folder, "--out", folder)[0] == 0
    rows = [list(row.values()) for row in read_csv(folder / "plots/overview.csv")]
    placed = {row[0]: tuple(map(float, row[1:3])) for row in rows if "neuron" in row[0]}
    assert placed == {
        "neuron steps=1": (1, 0.25),
        "neuron steps=30": (30, 3),
        "neuron steps=1000": (1000, 50),
    }
    assert "wins from 30 operations per byte moved" in (folder / "report.md").read_text("utf-8")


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
    sentence = points(made, "chisq dtype=float64")["Double precision"]
    assert "16× on cuda:0" in sentence
    assert "2.0× on threads" in sentence

    folder = saved(made, tmp_path)
    assert cli("report", folder, "--out", folder)[0] == 0
    page = (folder / "report.md").read_text("utf-8")
    assert all(figure in page for figure in ("32×", "3.0e-15", "2.0e-16", "7.0e-14"))
    errors = {(row["rmse"], row["max_error"]) for row in read_csv(folder / "results.csv")}
    assert errors == {("", ""), ("3e-15", "7e-14")}
