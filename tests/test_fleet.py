import re
from dataclasses import replace

import pytest

from bench._analysis import fleet
from bench._analysis.prices import resolve_prices
from bench._analysis.slow_machines import slow_machines
from bench._errors import UsageError
from bench._report.document import compose
from bench._results.model import Conditions, InputFile
from bench._units import MIB

from made_up import broken, machine, memory, results, saved, timed
from support import read_csv


def test_the_same_run_counts_once_and_its_fuller_copy_wins():
    whole = machine()
    part = replace(whole, measurements=whole.measurements[:5])
    assert [run.results for run in fleet.merge([part, whole, part])] == [whole]


def test_two_runs_with_one_label_stay_apart():
    runs = fleet.merge([machine("lab"), machine("lab"), machine("lab (run 1)")])
    assert [run.label for run in runs] == ["lab (run 2)", "lab (run 3)", "lab (run 1)"]


def test_speedups_stay_within_a_machine(cli, tmp_path):
    slow = saved(results(timed("threads", 100), timed("cuda:0", 50), label="A"), tmp_path / "a")
    fast = saved(results(timed("threads", 10), label="B"), tmp_path / "b")
    status, output, errors = cli("report", slow, fast, slow / "results.json", "--out", tmp_path)
    assert status == 0
    assert output.splitlines()[:4] == [
        "gapmap: run it on the Test Card.",
        "  A, 1 GiB: the Test Card is 2.0× faster than the CPU.",
        "  B, 1 GiB: 8 CPU cores take 10 ms.",
        "  At 1 GiB, the CPU of B is fastest, with 110 GB/s.",
    ]
    assert "counts once" in errors
    rows = read_csv(tmp_path / "results.csv")
    assert [(row["machine"], float(row["speedup_best_cpu"])) for row in rows] == [
        ("A", 1),
        ("A", 2),
        ("B", 1),
    ]


def test_many_machines_are_tallied_and_an_unfinished_run_is_named_at_the_top():
    made = [machine(f"lab {n}", gpu=n > 0, apu=n > 3) for n in range(5)]
    made[1] = replace(made[1], planned_cases=99)
    report = compose(fleet.merge(made), {}, ())
    assert report.warnings == ("lab 1: This run stopped early: it has 68 of its 99 cases.",)
    assert str(report.verdicts[0]).splitlines()[:3] == [
        "gapmap: a GPU pays on 1 of the 4 machines that have one.",
        "  An APU wins on lab 4.",
        "  The CPU wins on lab 1, lab 2 and lab 3.",
    ]


def test_a_quick_run_does_not_drag_a_merge_down_to_its_size():
    quick = results(timed("threads", 0.001, MIB), label="quick")
    report = compose(fleet.merge([machine("a"), machine("b", 2), quick]), {}, ())
    assert report.verdicts[0].lines[0].startswith("a, 1 GiB: ")
    assert report.verdicts[0].lines[-1].startswith("At 1 GiB, the CPU of a is fastest")
    assert report.plots[0].caption.endswith("There is no time at that size on quick.")


def test_runs_of_one_machine_from_several_dates_get_a_history():
    dated = {"2026-03-01": 1, "2026-01-01": 2, "2026-02-01": 1.5}
    made = [machine(pace=pace, started=f"{day}T00:00:00+00:00") for day, pace in dated.items()]
    report = compose(fleet.merge(made), {}, ())
    assert [plot.name for plot in report.plots] == ["gapmap-history", "revcomp-history"]
    assert report.plots[0].title == "gapmap: the CPU is 2.0× faster than on 2026-01-01"
    assert report.plots[0].chart.lines[0].ys == pytest.approx((80, 60, 40), rel=0.001)
    assert report.lead.run.results is made[0]
    assert report.verdicts[0].title == "gapmap: keep it on the CPU."


def test_different_kernels_inputs_and_versions_are_pointed_out():
    other = machine(
        "B",
        source_hashes={"kernels/cuda/gapmap.cu": "b" * 64},
        versions={"bench": "0.2.0"},
        input=InputFile("rows.fa", "c" * 64, 100, 1, 0.1),
    )
    assert list(fleet.differences(fleet.merge([machine("A"), other]))) == [
        "Different code in kernels/cuda/gapmap.cu: aaaaaaaa on A; bbbbbbbb on B.",
        "Different inputs: generated rows (seed 1) on A; sequence cccccccc on B.",
        "Different versions of bench: 0.1.0 on A; 0.2.0 on B.",
    ]
    assert not list(fleet.differences(fleet.merge([machine("A"), machine("B")])))


def scores(*runs):
    return {(each.backend, each.over): each.score for each in fleet.portability(fleet.merge(runs))}


def test_portability_is_a_harmonic_mean_and_zero_where_a_backend_cannot_run():
    card = results(timed("cuda:0", 2), timed("opencl:0", 2), probes=memory("cuda:0", 2))
    cpu = results(timed("opencl:2", 40), probes=memory("opencl:2", 20))
    assert scores(card, cpu) == {
        ("cuda", "all hardware"): 0,
        ("opencl", "all hardware"): pytest.approx(2 / 3),
        ("cuda", "GPUs and APUs"): 1,
        ("opencl", "GPUs and APUs"): 1,
    }
    assert scores(card, results(broken("opencl:2")))["opencl", "all hardware"] == 0
    unselected = results(timed("threads", 40), probes=memory("opencl:2", 20))
    assert scores(card, unselected)["opencl", "all hardware"] is None


def test_a_price_gives_throughput_for_each_unit_of_it(cli, tmp_path):
    run = saved(
        results(timed("threads", 100), timed("opencl:0", 50), timed("cuda:0", 1e3)), tmp_path
    )
    status, output, _ = cli(
        "report", run, "--out", run, "--price", "cuda:0=1000", "--price", "cpu=200"
    )
    assert status == 0
    assert re.search(r"CPU threads +10.7 GB/s +200 +53.7\n", output)
    found = [float(row["bytes_per_s_per_price"]) for row in read_csv(run / "results.csv")]
    assert found == pytest.approx([2**30 / 0.1 / 200, 2**30 / 1000, 2**30 / 0.05 / 1000])
    assert (run / "plots/gapmap-price.png").exists()


def test_a_price_that_could_mean_two_models_is_refused():
    runs = fleet.merge([machine(apu=True)])
    with pytest.raises(UsageError, match="matches Test Card and Test APU"):
        resolve_prices(runs, [("opencl", 100)])
    assert resolve_prices(runs, [("test apu", 100)]) == {("test", "opencl:1"): 100}


def slow_ones(*made):
    return [line for lines in slow_machines(fleet.merge(made)).values() for line in lines]


def test_the_slow_one_among_equal_machines_is_named_in_the_merged_report():
    made = [
        results(timed("threads", cpu), timed("cuda:0", card), label=label)
        for label, cpu, card in (("A", 100, 50), ("B", 104, 75), ("C", 97, 52), ("D", 101, 49))
    ]
    report = compose(fleet.merge(made), {}, ())
    assert report.warnings == ("Slower than machines with the same hardware: B.",)
    assert report.slow == (
        "B is slow: its GPU takes 1.50× as long as on the 3 others with the same hardware, "
        "over 1 case.",
    )


def test_a_slow_machine_is_judged_at_its_largest_size_and_given_its_cause():
    def lab(label, large_ms, **more):
        small = (timed("threads", 1, size) for size in (4096, 8192))
        return results(*small, timed("threads", large_ms, **more), label=label)

    hot = Conditions(throttling=("heat",))
    assert slow_ones(lab("A", 100), lab("B", 200, conditions=hot)) == [
        "B is slow: its CPU takes 2.0× as long as on A with the same hardware, over 1 case. "
        "It was throttled."
    ]


def test_one_fast_machine_does_not_make_the_others_slow():
    assert not slow_ones(*(results(timed("threads", ms)) for ms in (50, 100, 101, 102)))


@pytest.mark.parametrize(
    "change",
    [
        lambda slow: replace(slow, machine=replace(slow.machine, cpu="Other CPU")),
        lambda slow: replace(slow, machine=replace(slow.machine, cores=4)),
        lambda slow: replace(slow, devices=machine().devices),
        lambda slow: replace(slow, source_hashes={"kernels/cuda/gapmap.cu": "b" * 64}),
        lambda slow: replace(
            slow, input=InputFile("rows.fa", "c" * 64, 100, 1, 0.1, {"gapmap": 100})
        ),
        lambda _: results(timed("threads", 200, cache="cold")),
        lambda _: results(timed("threads", 190, spread=0.9)),
        lambda _: results(timed("threads", 115)),
    ],
    ids=["cpu", "cores", "cards", "kernel", "input", "cache", "noise", "small gap"],
)
def test_no_machine_is_called_slow_where_something_else_explains_the_gap(change):
    usual, slow = results(timed("threads", 100)), results(timed("threads", 200))
    assert slow_ones(usual, slow)
    assert not slow_ones(usual, change(slow))
