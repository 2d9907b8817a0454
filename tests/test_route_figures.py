"""What the report makes of overlap, sets, resident data, scaling and sensors."""

import json
from dataclasses import replace

import pytest

from bench._analysis.changes import compare
from bench._analysis.run import Run
from bench._analysis.speedups import speedups
from bench._report.detail_tables import tables_of
from bench._report.trace import trace_json
from bench._results.model import Conditions, Energy, Selection
from bench._units import GIB, MIB

from made_up import lane, link, machine, memory, plots, results, saved, table, timed, verdict
from support import read_csv

TIMELINE = (
    lane("upload", (0, 10), (10, 20)),
    lane("kernel", (10, 11), (20, 21)),
    lane("download", (11, 21), (21, 30)),
)
OVERLAP = timed(
    "cuda:0",
    30,
    mode="overlap",
    upload=20,
    kernel=2,
    download=19,
    chunk_bytes=MIB,
    timeline=TIMELINE,
)
STAGED = timed("cuda:0", 50, mode="staged", staging=45, upload=20, kernel=2, chunk_bytes=MIB)
SPLIT = timed("cuda:0+threads", 20, mode="split", shares=(0.6, 0.4))
RESIDENT = timed("cuda:0", 2.5, mode="resident", kernel=2)
CPU = timed("threads", 60, kernel=50, host=10)


def timing_of(measurement, *others, **more):
    return Run(results(measurement, *others, **more)).timings[measurement.case]


def test_the_verdict_takes_the_best_route_from_each_place():
    slow = timed("cuda:0", 200), timed("cuda:0", 45, mode="pinned")
    managed = timed("cuda:0", 100, 256 * MIB, "managed")
    made = results(CPU, *slow, managed, OVERLAP, STAGED, SPLIT, RESIDENT)
    found = verdict(made)
    assert found["claim"] == "the Test Card is 1.2× faster than the CPU"
    assert found["gpu"].startswith("The Test Card takes 50 ms with CUDA")
    assert "from pinned memory takes 20 ms, 1.5× faster than any alone" in found["more"]
    assert [(row["case"], row["vs CPU"]) for row in table(made, "By where the data starts")] == [
        ("cuda:0 staged", "1.20×"),
        ("cuda:0 overlap", "2.0×"),
        ("cuda:0 resident", "20×"),
    ]
    (split,) = table(made, "Several devices together")
    assert split["shares"] == "60% on cuda:0 and 40% on threads"


def test_neither_resident_data_nor_a_split_is_the_best_cpu_case():
    faster = timed("opencl:2", 5, mode="resident"), timed("opencl:2+threads", 6, mode="split")
    assert Run(results(CPU, *faster)).best_cpu("gapmap", GIB).case == CPU.case


def test_resident_data_alone_meets_the_cpus_kernel_and_says_where_it_starts():
    for cpu in CPU, timed("opencl:2", 50, mode="resident"):
        found = verdict(results(cpu, RESIDENT))
        assert found["headline"] == "run it on the Test Card, for data in the device's own memory"
        assert "from the device's own memory, 20× faster" in found["gpu"]
    rows = table(results(CPU, RESIDENT), "Every case")
    assert {r["case"]: r["vs best CPU"] for r in rows} == {
        "threads": "1.00×",
        "cuda:0 resident": "",
    }


def test_a_noisy_kernel_behind_a_steady_total_is_flagged():
    kernel = timed("cuda:0", 2, spread=0.2).samples.kernel
    case = replace(STAGED, samples=replace(STAGED.samples, kernel=kernel))
    assert timing_of(case).flags == ("noisy kernel",)


def test_overlap_gives_each_phases_busy_time_and_what_was_hidden():
    assert timing_of(OVERLAP).hidden_share == pytest.approx(1 - 30 / 41, abs=1e-6)
    (found,) = tables_of(Run(results(OVERLAP)))
    assert [row[2:] for row in found.rows] == [
        ("upload", "20.0 ms", "50%"),
        ("kernel", "2.00 ms", "100%"),
        ("download", "19.0 ms", "53%"),
    ]
    assert table(results(STAGED), "Every case")[0]["bound by"] == "staging in host memory"


@pytest.mark.parametrize(("host_ms", "efficiency"), [(5, 1.0), (18, 1.0), (25, 1.25)])
def test_a_splits_limit_is_its_members_rates_summed_or_the_hosts_memory(host_ms, efficiency):
    timing = timing_of(SPLIT, CPU, OVERLAP, STAGED, RESIDENT, probes=memory("threads", host_ms))
    assert (timing.total_efficiency, timing.kernel_efficiency) == (pytest.approx(efficiency), None)
    assert timing_of(SPLIT, CPU).total_efficiency is None


def test_the_link_is_no_limit_to_resident_data_and_the_only_one_to_managed_memory():
    probes = memory("cuda:0", 2) + link("cuda:0", 20)
    assert timing_of(RESIDENT, probes=probes).total_efficiency == pytest.approx(0.8)
    managed = timing_of(timed("cuda:0", 80, mode="managed"), probes=probes)
    assert (managed.total_efficiency, managed.kernel_efficiency) == (pytest.approx(0.25), None)


def test_each_cpu_device_scales_against_its_own_code_on_one_thread():
    times = {"opencl:2@1": 40, "opencl:2@2": 25, "opencl:2": 10}
    vector = [timed(device, ms, mode="zero-copy") for device, ms in times.items()]
    plain = timed("serial", 400), timed("threads@4", 125), timed("threads", 80)
    run = Run(results(*vector, *plain))
    assert {c.device: speedups(run, t).parallel_efficiency for c, t in run.timings.items()} == (
        pytest.approx(
            {"opencl:2@1": 1, "opencl:2@2": 0.8, "opencl:2": 0.5}
            | {"serial": None, "threads@4": 0.8, "threads": 0.625}
        )
    )
    last = table(run.results, "Scaling")[-1]
    assert (last["device"], last["vs one thread"], last["parallel eff."]) == (
        "opencl:2",
        "4.0×",
        "50%",
    )


@pytest.mark.parametrize(
    ("conditions", "flags", "words"),
    [
        (Conditions(other_cores=0.7, other_gpu_programs=0), (), None),
        (Conditions(other_cores=2.5), ("other load",), "other programs kept 2.5 cores busy"),
        (Conditions(other_gpu_programs=1), ("other load",), "other programs used the card"),
        (Conditions(throttling=("the heat",)), ("throttled",), "it was throttled by the heat"),
    ],
)
def test_bad_conditions_are_flagged_and_explained(conditions, flags, words):
    case = replace(STAGED, conditions=conditions)
    assert timing_of(case).flags == flags
    causes = [row["cause"] for row in table(results(CPU, case), "What disturbed")]
    assert causes == ([words] if words else [])


def test_energy_says_what_it_covers():
    case = replace(STAGED, energy=(Energy("card", 5.0, 0.7),))
    (found,) = tables_of(Run(results(case)))
    assert found.rows[0][2:] == ("4.66 nJ", "100 W", "700 ms", "the card")


def test_the_trace_is_in_microseconds_and_no_slice_starts_inside_another():
    rounded = replace(OVERLAP, timeline=(lane("upload", (0, 10.000002), (10, 20)),))
    events = json.loads(trace_json([Run(results(rounded))]))["traceEvents"]
    assert events[0]["args"] == {"name": "gapmap 1 GiB cuda:0 overlap"}
    slices = [(event["ts"], event["dur"]) for event in events if event["ph"] == "X"]
    assert slices == [(0, 10_000.002), (10_000.002, 9_999.998)]


@pytest.mark.parametrize("measurements", [[SPLIT], [RESIDENT], [OVERLAP], [CPU, SPLIT, RESIDENT]])
def test_any_one_route_alone_gives_a_report(cli, tmp_path, measurements):
    saved(results(*measurements), tmp_path)
    status, output, _ = cli("report", tmp_path, "--out", tmp_path, "--trace")
    assert status == 0
    assert "nothing has a time" not in output
    assert all(row["total_s"] for row in read_csv(tmp_path / "results.csv"))


@pytest.mark.parametrize(
    ("measurement", "part"),
    [
        (replace(OVERLAP, timeline=(lane("upload", (0, 1e308)),)), "times in its timeline"),
        (replace(OVERLAP, timeline=(lane("upload", (0, 1), member=1),)), "times in its timeline"),
        (replace(OVERLAP, energy=(Energy("card", -1.0, 0.7),)), "energy"),
        (replace(SPLIT, shares=()), "shares"),
    ],
)
def test_a_damaged_measurement_is_refused(refused, tmp_path, measurement, part):
    saved(results(measurement), tmp_path)
    assert f"has impossible {part}" in refused("report", tmp_path, "--out", tmp_path)


def test_cold_against_warm_is_no_slowdown_where_a_cache_can_hold_the_data():
    def cooled(measurement):
        factor = 5 if measurement.case.size_bytes <= 16 * MIB else 1
        total = tuple(factor * seconds for seconds in measurement.samples.total)
        return replace(measurement, cache="cold", samples=replace(measurement.samples, total=total))

    old = machine(gpu=False)
    new = replace(
        old, selection=Selection(cache="cold"), measurements=tuple(map(cooled, old.measurements))
    )
    assert {change.result for change in compare(Run(old), Run(new), 0.05)} == {
        "undecided",
        "not judged",
    }
    warm = tuple(replace(each, cache="warm") for each in new.measurements)
    changes = compare(Run(old), Run(replace(old, measurements=warm)), 0.05)
    assert "slower" in {change.result for change in changes}


def test_routes_are_compared_at_the_size_that_most_of_them_reached():
    small = (timed("cuda:0", ms, MIB, mode) for ms, mode in ((1, "pinned"), (2, "staged")))
    made = results(CPU, timed("cuda:0", 10), timed("cuda:0", 4, MIB), *small)
    routes = plots(made)["gapmap-routes"]
    assert routes.title.endswith("the Test Card is 4.0× faster than the worst")
    assert [bar.text for bar in routes.chart.bars] == ["4.0 ms", "2.0 ms", "1.0 ms"]
    assert "at 1 MiB" in routes.chart.axis
