"""What reports say of arithmetic: work per byte, the overview, accuracy and the fp64 penalty."""

from dataclasses import replace

import pytest

from bench._analysis.run import Run
from bench._analysis.verdict import judge
from bench._report.document import compose
from bench._report.plots.at_one_size import kernel_and_total
from bench._report.plots.by_size import throughput_by_size
from bench._report.plots.charts import Plot
from bench._report.plots.overview import work_and_speedup
from bench._report.plots.subject import Subject
from bench._report.plots.threads import scaling
from bench._report.storyboard import storyboard
from bench._results.model import Accuracy, Probe, Work
from bench._units import GIB, MIB

from made_up import memory, results, saved, timed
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


def points(made, task):
    return dict(judge(Run(made), task).points)


@pytest.mark.parametrize(
    ("gpu_times", "sentence"),
    [
        ((9, 10, 20), "wins from 30 operations per byte moved (steps=30, 1 MiB, 3.0×), and not"),
        ((0.5, 10, 20), "wins even at 1.0 operations per byte moved (steps=1,"),
        ((0.5, 10, 2000), "does not win even at 1,000 operations"),
        ((0.5, 30, 20), "(steps=1000, 1 MiB, 50×), and is undecided at 30 operations"),
        ((0.5, 10, 1000), "is undecided even at 1,000 operations"),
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


def test_plots_call_an_undecided_contest_so():
    subject = Subject(Run(results(*neurons(4, 30, 20))))
    (overview,) = work_and_speedup(subject)
    assert overview.title.endswith("from 1,000 operations per byte moved, and is undecided at 30")
    for steps, is_open in ((30, True), (1000, False)):
        (plot,) = kernel_and_total(subject, f"neuron dtype=float32 steps={steps}", MIB)
        assert plot.title.endswith("(undecided)") == is_open


def test_a_merged_deck_of_many_workloads_keeps_the_overview_and_starts_with_gapmap():
    tasks = ["chisq", "gapmap", *(f"neuron dtype=float32 steps={steps}" for steps in range(1, 9))]
    times = {"threads": 10, "cuda:0": 5}
    many = [computing(task, device, ms, 1) for task in tasks for device, ms in times.items()]
    slides = storyboard(compose([Run(results(*many), label) for label in "ab"], {}, ()))
    plots = [slide.body.name for slide in slides if isinstance(slide.body, Plot)]
    assert plots[0] == "gapmap-machines"
    assert "machine1-overview" in plots


@pytest.mark.parametrize(("per_byte", "limit"), [(1, "memory"), (2000, "arithmetic")])
def test_the_ceiling_in_a_plot_is_named_after_what_sets_it(per_byte, limit):
    peak = Probe("fp32", "threads", "made up", 0, 10**12, (1.0,))
    large = computing("spmv", "threads", 9, per_byte)
    small = replace(large, case=replace(large.case, size_bytes=MIB // 2))
    run = Run(results(small, large, probes=[peak, *memory("threads", 1, MIB)]))
    (plot,) = throughput_by_size(Subject(run), "spmv")
    assert f"CPU {limit} ceiling" in [series.label for series in plot.chart.series]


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


@pytest.mark.parametrize(
    ("per_byte", "kernel", "cause"),
    [(1, 3, "memory"), (1, 9, "instructions and their latency"), (2000, 9, "arithmetic")],
)
def test_a_kernel_is_bound_by_arithmetic_only_if_it_has_enough(per_byte, kernel, cause):
    """Memory allows 2 ms, and arithmetic 2 µs for each operation a byte."""
    peak = Probe("fp32", "threads", "made up", 0, 10**12, (1.0,))
    case = computing("spmv", "threads", kernel, per_byte)
    made = results(case, probes=[peak, *memory("threads", 1, MIB)])
    assert f"bound by {cause}: 100% of its time is in a kernel" in points(made, "spmv")["Bound"]


def test_plots_tell_variants_apart_and_stay_readable_with_many_workloads():
    tasks = [f"neuron dtype=float32 steps={steps}" for steps in range(1, 8)]
    times = {"serial": 40, "threads": 10}
    many = [computing(task, device, ms, 1) for task in tasks for device, ms in times.items()]
    (plot,) = scaling(Subject(Run(results(*many))))
    assert [(bar.group, bar.text) for bar in plot.chart.bars] == [
        (f"neuron steps={steps}, 1 MiB", "4.0× (50%)") for steps in range(1, 8)
    ]

    both = [timed("opencl:2", 2, variant=variant, count=3) for variant in ("tuned", "texture")]
    (plot,) = kernel_and_total(Subject(Run(results(timed("serial", 40), *both))), "gapmap", GIB)
    labels = {bar.label for bar in plot.chart.bars}
    assert labels == {"kernel alone", "end to end, pageable", "end to end, pageable texture"}
    assert plot.title.endswith("in the kernel, and 20× end to end")
