import re
from argparse import ArgumentParser
from dataclasses import replace

import pptx
import pytest

from bench._analysis import published
from bench._analysis.known_devices import Device, find_device
from bench._analysis.projection import fit_model
from bench._analysis.prospects import find_prospects
from bench._analysis.run import Run
from bench._analysis.what_if import WhatIf
from bench._cli.options import add_presentation
from bench._results import store
from bench._results.model import Work
from bench._units import GIB, MIB

from made_up import ceilings, link, machine, memory, results, saved, table, timed, verdict
from support import CHECKOUT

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


def test_a_model_needs_no_pageable_case_at_the_largest_size():
    slow = timed("cuda:0", 26, GIB // 4, upload=25, kernel=1)
    others = (each for each in RUN.measurements if each.case.mode != "pageable")
    model = fit_model(Run(results(*others, slow, probes=RUN.results.ceilings)), "gapmap")
    assert model.total_s(WhatIf(), CPU, "ordinary") == pytest.approx(0.105)


@pytest.mark.parametrize(("follows_memory", "milliseconds"), [(True, 101), (False, 401)])
def test_a_device_with_slow_arithmetic_is_estimated_by_that(follows_memory, milliseconds):
    model = replace(MODEL, kernel_follows_memory=follows_memory, arithmetic=1000 * GIB)
    doubles = replace(CPU, measurement=replace(CPU.measurement, work=Work(GIB, 0, GIB, "fp64")))
    slow = WhatIf.of(Device("Slow", MEMORY, is_apu=True, memory=MEMORY, fp64=10 * GIB))
    assert model.total_s(slow, doubles, "ordinary") == pytest.approx(milliseconds / 1e3)


def test_the_shipped_models_are_those_of_the_published_run():
    made = published.table_of(Run(store.load(CHECKOUT / "reports/h200")))
    hint = "run python -m bench._analysis.published reports/h200"
    assert made.splitlines() == published.TABLE.read_bytes().splitlines(), hint


def own(is_tiled=True, precision="", probes=()):
    """A user's workload that takes 900 ms on 1 GiB."""
    work = Work(GIB, MIB, GIB, precision, is_tiled=is_tiled)
    return results(replace(timed("python", 900, workload="mine"), work=work), probes=probes)


def test_a_cpu_only_verdict_bounds_the_usual_card_and_gives_estimates_with_their_error():
    found = verdict(machine(gpu=False))
    assert found["headline"] == "keep it on the CPU; a GPU would hardly pay"
    # 1 GiB crosses eight lanes of PCIe 5.0 in 34.1 ms, and this CPU takes 40.
    assert found["outlook"] == (
        "There is no GPU here. On the RTX 5060, copying alone takes 34 ms, "
        "so the gain is at most 1.2×."
    )
    guess = r"We estimate it about \d.\d× slower and an APU about as fast, which can be 3× off."
    assert re.fullmatch(guess, found["estimate"])


@pytest.mark.parametrize("is_tiled", [True, False])
@pytest.mark.parametrize(
    ("option", "device", "gain"),
    [
        (None, "RTX 5060", 27),
        ("h100", "H100", 53),
        ("Apple M1", "Apple M1", 60),
        ("link=12", "GPU (link 12 GB/s)", 11),
        ("link=25 GB/s, memory=500, name=lab card", "lab card (link 25 GB/s, memory 500 GB/s)", 21),
        ("memory=500", "GPU (memory 500 GB/s, link up to 63 GB/s)", 53),
        ("shared", "APU (this CPU's memory)", 31),
        ("shared,memory=120", "APU (memory 120 GB/s)", 110),
    ],
)
def test_a_users_workload_gets_a_bound_and_no_estimate(is_tiled, option, device, gain):
    parser = ArgumentParser()
    add_presentation(parser)
    what_ifs = parser.parse_args(["--what-if", option] if option else []).what_if
    found = verdict(own(is_tiled, probes=memory("python", 30)), "mine", what_ifs)
    assert f"On the {device}, " in found["outlook"]
    assert found["outlook"].endswith(f"is at most {gain}×.")
    assert "estimate" not in found


def test_an_apu_like_a_host_of_unknown_rate_asks_for_the_rate():
    (row,) = table(own(), "Projections", [WhatIf(shared=True)])
    assert "as in shared,memory=100" in row["remark"]


def test_a_device_without_double_precision_says_so():
    (row,) = table(own(precision="fp64"), "Projections", [WhatIf.of(find_device("m1"))])
    assert row["remark"] == "it has no double precision"


def test_no_estimate_is_above_its_bound():
    # This card's copies beat its own link's ceiling, as a noisy probe can make them.
    run = Run(results(*RUN.measurements, probes=memory("cuda:0", 2) + link("cuda:0", 40)))
    (prospect,) = find_prospects(run, CPU, [WhatIf(link=LINK / 2)])
    assert prospect.estimates["pinned"] == prospect.bound.gain == pytest.approx(16 / 40)


def test_an_apu_is_not_given_a_cards_arithmetic_in_silence():
    parameters = {"dtype": "float32", "steps": 1000}
    case = timed("threads", 900, workload="neuron", parameters=parameters)
    made = results(case, probes=memory("threads", 30))
    assert [row["device"] for row in table(made, "Projections")] == ["RTX 5060", "Apple M1"]
    (asked,) = table(made, "Projections", [WhatIf(shared=True)])
    assert asked["remark"].startswith("it is taken to compute as fast as the NVIDIA H")


def test_a_projection_is_worded_and_drawn_as_one_and_changes_no_measured_figure(cli, tmp_path):
    run = saved(machine(), tmp_path / "run")
    _, plain, _ = cli("report", run, "--out", tmp_path / "a")
    _, projected, _ = cli("report", run, "--out", tmp_path / "b", "--what-if", "link=500")
    assert "Projections" not in plain
    assert re.search(r"gapmap, 1 GiB +GPU \(link 500 GB/s\) +2.15 ms +at most 19×", projected)
    drawn = (tmp_path / "b/plots/gapmap-projection.svg").read_text()
    assert all(words in drawn for words in ("by projection", ", estimated", ", at best"))
    assert (tmp_path / "a/results.csv").read_bytes() == (tmp_path / "b/results.csv").read_bytes()


def test_a_devices_name_stays_text(cli, tmp_path):
    name = "<b>$x^2$</b> [red]*a*"
    run = saved(own(), tmp_path)
    status, said, _ = cli("report", run, "--out", run, "--what-if", f"link=9,name={name}\x1b[2J")
    assert status == 0
    assert name in said
    assert "\x1b" not in said
    assert "&lt;b&gt;$x^2$&lt;/b&gt;" in (run / "plots/mine-projection.svg").read_text()
    for page in ("report.html", "report.md"):
        assert "<b>$" not in (run / page).read_text()
    titles = [slide.shapes.title.text for slide in pptx.Presentation(run / "slides.pptx").slides]
    assert any(name in title for title in titles)


@pytest.mark.parametrize(
    "text",
    ["link", "link=0", "link=nan", "speed=3", "shared,link=5", "", "name=x", "h100,link=5"],
)
def test_a_bad_what_if_is_refused(refused, text):
    assert "--what-if" in refused("report", "x", "--out", "y", "--what-if", text)


def test_an_unknown_device_is_refused_with_the_names(refused):
    message = refused("report", "x", "--out", "y", "--what-if", "rtx 9090")
    assert "choose GeForce RTX 5060, " in message
