import re

import pytest

from bench._analysis.projection import WhatIf, fit_model
from bench._analysis.run import Run
from bench._analysis.verdict import judge
from bench._units import GIB

from made_up import ceilings, link, machine, memory, results, saved, timed

# A link of 1 GiB in 20 ms and a memory of 1 GiB in 2 ms.
LINK, MEMORY = GIB / 0.02, GIB / 0.002
RUN = Run(
    results(
        timed("threads", 16, kernel=15, host=1),
        timed("cuda:0", 27, mode="pinned", upload=22, kernel=4, host=1),
        timed("cuda:0", 105, upload=100, kernel=4, host=1),
        probes=memory("cuda:0", 2) + link("cuda:0", 20) + ceilings("threads", read=10),
    )
)
MODEL, CPU = fit_model(RUN, "gapmap"), RUN.best_cpu("gapmap", GIB)


@pytest.mark.parametrize(
    ("what_if", "starts_in", "milliseconds"),
    [
        (WhatIf(), "pinned", 27),
        (WhatIf(link=2 * LINK), "pinned", 16),
        (WhatIf(link=2 * LINK), "ordinary", 105),
        (WhatIf(link=LINK / 10), "ordinary", 225),
        (WhatIf(memory=MEMORY / 2), "pinned", 31),
        (WhatIf(shared=True), "ordinary", 21),
        (WhatIf(shared=True, memory=MEMORY), "ordinary", 5),
    ],
)
def test_each_phase_scales_with_its_own_ceiling(what_if, starts_in, milliseconds):
    assert MODEL.total_s(what_if, CPU, starts_in) == pytest.approx(milliseconds / 1e3)


def test_the_fixed_cost_comes_from_the_smallest_size_and_pinned_data_may_go_by_zero_copy():
    more = (
        timed("cuda:0", 0.05, 4096, "pinned", upload=0.001, kernel=0.001),
        timed("cuda:0", 21, mode="zero-copy", kernel=20, host=1),
    )
    model = fit_model(Run(results(*RUN.measurements, *more, probes=RUN.results.ceilings)), "gapmap")
    assert model.total_s(WhatIf(), CPU, "pinned") == pytest.approx(0.021048)
    assert model.link_to_win(CPU) == pytest.approx(LINK * 20 / 14.952)


def test_what_a_gpu_would_need_is_where_its_projection_meets_the_cpu():
    assert MODEL.link_to_win(CPU) == pytest.approx(2 * LINK)
    shared = WhatIf(shared=True, memory=MODEL.shared_memory_to_win(CPU))
    assert MODEL.total_s(shared, CPU, "ordinary") == pytest.approx(CPU.total.median)


def test_a_cpu_only_verdict_says_what_a_gpu_would_need_from_the_published_run():
    text = dict(judge(Run(machine(gpu=False)), "gapmap").points)["Projection"]
    assert text.startswith("Not measured here, but projected from the published NVIDIA H200")
    # This CPU gets through 26.8 GB/s.
    assert 26 < float(re.search(r"would need a link above ([\d.]+) GB/s", text)[1]) < 29


def test_a_projection_is_worded_and_drawn_as_one_and_changes_no_measured_figure(cli, tmp_path):
    run = saved(machine(), tmp_path / "run")
    _, plain, _ = cli("report", run, "--out", tmp_path / "a")
    _, projected, _ = cli("report", run, "--out", tmp_path / "b", "--what-if", "link=500")
    assert "Projection" not in plain
    assert "Projection: With link 500 GB/s" in projected
    assert "projected, not measured" in (tmp_path / "b/plots/gapmap-projection.svg").read_text()
    assert (tmp_path / "a/results.csv").read_bytes() == (tmp_path / "b/results.csv").read_bytes()


@pytest.mark.parametrize("text", ["link", "link=0", "link=nan", "speed=3", "shared,link=5", ""])
def test_a_bad_what_if_is_refused(refused, text):
    assert "--what-if" in refused("report", "x", "--out", "y", "--what-if", text)
