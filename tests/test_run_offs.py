"""Who is declared the winner: clear leads, run-offs on a fake clock, and the bisection."""

import random
import time
from collections import Counter
from dataclasses import replace
from functools import partial
from math import exp

import numpy as np
import pytest

import bench
from bench._analysis import leads
from bench._analysis.fleet import entrants
from bench._analysis.run import Run
from bench._plan.run_offs import next_heats
from bench._results import store
from bench._results.model import Heat, Selection, Work
from bench._run.heats import take_turns
from bench._units import GIB, KIB, MIB

from made_up import SIZES, ceilings, results, saved, table, timed, verdict
from support import inventory, plan_of

CPU, GPU = timed("threads", 1).case, timed("cuda:0", 1).case


class Machine:
    """Its pace jumps by up to 1.7×, each process has its own luck, and some turns stall."""

    def __init__(self, seed, luck, stalls):
        self.rng, self.now, self.pace = random.Random(seed), 0.0, 1.0
        self.luck, self.stalls = luck, stalls

    def heat(self, seconds):
        luck = {case: exp(self.rng.gauss(0, self.luck)) for case in seconds}
        turns = {case: partial(self.turn, own * luck[case]) for case, own in seconds.items()}
        return take_turns(turns, self.rng, lambda: self.now)

    def turn(self, seconds):
        if self.rng.random() < 0.1:
            self.pace = self.rng.uniform(1, 1.7)
        stall = 5 if self.rng.random() < self.stalls else 1
        self.now += 0.03
        return (seconds * self.pace * stall * exp(self.rng.gauss(0, 0.03)),) * 2


def run_off(machine, gap):
    heats = []
    while True:
        heats.append(machine.heat({GPU: 1e-3, CPU: gap * 1e-3}))
        if not (lead := leads.by_run_off(GPU, CPU, heats, by_kernel=False)).is_open:
            return lead.outcome


@pytest.mark.parametrize(("luck", "stalls"), [(0.01, 0), (0.08, 0.1), (0.2, 0.15)])
def test_identical_rivals_are_told_apart_in_at_most_one_run_of_twenty(luck, stalls):
    found = Counter(run_off(Machine(seed, luck, stalls), 1) for seed in range(1000))
    assert found["undecided"] >= 950


@pytest.mark.parametrize(("luck", "stalls"), [(0.01, 0), (0.06, 0.05)])
@pytest.mark.parametrize(("gap", "expected"), [(1.3, "wins"), (1 / 1.3, "loses")])
def test_a_gap_of_three_tenths_is_found_in_eighteen_of_twenty(luck, stalls, gap, expected):
    found = Counter(run_off(Machine(seed, luck, stalls), gap) for seed in range(500))
    assert found[expected] >= 450
    assert found[expected] + found["undecided"] == 500


def test_the_finalists_go_first_equally_often():
    order = []
    turns = {case: lambda case=case: order.append(case) or (1.0, 1.0) for case in (CPU, GPU)}
    for seed in range(100):
        take_turns(turns, random.Random(seed), lambda: 0.0)
    assert 200 < order[::2].count(CPU) < 300
    assert all({*pair} == {CPU, GPU} for pair in zip(order[::2], order[1::2], strict=True))


def with_run_offs(*measurements, **more):
    return results(*measurements, has_run_offs=True, free_memory_bytes=64 * GIB, **more)


def played(made, milliseconds, **changes):
    """Run the heats that the planner asks for, with those times."""
    plan = plan_of(Selection(workloads=("gapmap",)), inventory(), 64 * GIB)
    while fields := next_heats(replace(plan, **changes), made):
        for field in fields.values():
            times = tuple((milliseconds(case) / 1e3,) * 3 for case in field)
            made = replace(made, heats=(*made.heats, Heat(field, times, times, 1.0)))
    return made


@pytest.mark.parametrize("count", [3, 7])
@pytest.mark.parametrize("has_run_offs", [False, True])
def test_one_slow_sample_does_not_hide_a_clear_win(count, has_run_offs):
    gpu = timed("cuda:0", 17, count=count)
    gpu = replace(gpu, samples=replace(gpu.samples, total=(*gpu.samples.total[:-1], 0.08)))
    made = results(timed("threads", 64.6), gpu, has_run_offs=has_run_offs)
    assert verdict(made)["claim"] == "the Test Card is 3.8× faster than the CPU"


def test_a_clear_lead_gets_no_run_off():
    assert not played(with_run_offs(timed("threads", 40), timed("cuda:0", 15)), None).heats


def test_a_close_lead_is_nothing_until_its_run_off_which_may_turn_it_round():
    made = with_run_offs(timed("threads", 30), timed("cuda:0", 20))
    assert verdict(made)["winner"] == "undecided"
    found = verdict(done := played(made, lambda case: 26 if case.device == "cuda:0" else 20))
    assert (found["claim"], len(done.heats)) == ("the CPU is 1.3× faster than the Test Card", 3)
    assert "take 20 ms" in found["cpu"]
    assert "takes 26 ms" in found["gpu"]
    times = [(row["total"], row["run-off"]) for row in table(done, "Every case")]
    assert times == [("20.0 ms", "26.0 ms"), ("30.0 ms", "20.0 ms")]
    level = verdict(played(made, lambda case: 20.4 if case.device == "cuda:0" else 20))
    assert level["winner"] == "undecided"


def test_the_fastest_on_a_cpu_must_beat_every_close_rival():
    made = with_run_offs(timed("threads", 10), timed("opencl:2", 13), timed("serial", 16))
    times = {"threads": 10, "opencl:2": 13, "serial": 8}
    assert (
        verdict(played(made, lambda case: times[case.device]))["claim"]
        == "nothing clearly beats serial code"
    )
    done = Run(played(made, lambda case: times[case.device]))
    assert [timing.case.device for _, timing in entrants([done], "gapmap", GIB)] == ["serial"]
    times["serial"] = 10.1
    found = verdict(played(made, lambda case: times[case.device]))
    assert found["claim"] == "nothing clearly beats serial code"


@pytest.mark.parametrize(
    ("made_ms", "is_quick", "has_heats"),
    [(14, True, False), (9, True, False), (8, True, True), (14, False, True), (9, False, True)],
)
def test_a_quick_answer_waits_only_for_advice_that_is_worth_having(made_ms, is_quick, has_heats):
    work = {"work": Work(GIB, 0, GIB, is_tiled=False)}
    own = replace(timed("python", 10), **work)
    rows = replace(timed("threads", made_ms, variant="rows"), peer="threads", advice="Do.", **work)
    times = {own.case: 10, rows.case: made_ms}
    assert bool(played(with_run_offs(own, rows), times.get, is_quick=is_quick).heats) == has_heats


def crossing_at(size):
    return lambda case: (
        (case.size_bytes / 2 + size / 2 if "cuda" in case.device else case.size_bytes) / MIB
    )


@pytest.mark.parametrize(
    ("size", "first"),
    [
        (10 * KIB, "16 KiB"),
        (3 * MIB, "4 MiB"),
        (12 * MIB, "16 MiB"),
        (200 * MIB, "256 MiB"),
    ],
)
def test_a_crossover_is_found_to_within_a_factor_of_two(size, first, tmp_path):
    milliseconds = crossing_at(size)
    cases = (replace(case, size_bytes=each) for each in SIZES for case in (CPU, GPU))
    made = with_run_offs(*(timed(c.device, milliseconds(c), c.size_bytes) for c in cases))
    done = store.load(saved(played(made, milliseconds), tmp_path))
    assert f"wins from {first} up" in verdict(done)["sizes"]
    assert len({heat.cases[0].size_bytes for heat in done.heats} - {*SIZES}) <= 3
    named = played(made, milliseconds, bisected=frozenset())
    assert {heat.cases[0].size_bytes for heat in named.heats} <= {*SIZES}


def test_a_run_off_ends_with_its_time_or_when_a_heat_cannot_run():
    made, noise = with_run_offs(timed("threads", 30), timed("cuda:0", 20)), random.Random(3)

    def wild(case):
        return noise.uniform(10, 20) * (1.2 if case.device == "threads" else 1)

    assert len(played(made, wild, run_off_s=0).heats) == leads.LEAST_HEATS
    assert len(played(replace(made, heats=(Heat((GPU, CPU)),)), None).heats) == 1


@pytest.mark.parametrize(
    "heat",
    [
        Heat(()),
        Heat((GPU, CPU), ((1.0,), ()), ((1.0,), (1.0,))),
        Heat((GPU, CPU), ((0,),) * 2, ((1.0,),) * 2),
    ],
)
def test_a_damaged_heat_is_named(heat, tmp_path):
    made = with_run_offs(timed("threads", 30), timed("cuda:0", 20), heats=(heat,))
    with pytest.raises(bench.UsageError, match="a heat has impossible times"):
        store.load(saved(made, tmp_path))


@pytest.mark.parametrize(("pinned_ms", "calls"), [(10, "5 calls"), (70, "")])
def test_a_table_says_how_many_calls_repay_pinning(pinned_ms, calls):
    routes = timed("cuda:0", 20, mode="staged"), timed("cuda:0", pinned_ms, mode="pinned")
    made = results(timed("threads", 30), *routes, probes=ceilings("cuda:0", pin=43))
    assert table(made, "By where the data starts")[1].get("repaid after", "") == calls


def test_real_heats_use_new_processes_and_a_wrong_answer_in_one_takes_the_time_away(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("CC", "no-such-compiler")  # Then the plan has a single worker.
    log = tmp_path / "processes"

    def double(x):
        time.sleep(0.002)
        return x * 2

    def tires(x):
        import os

        with log.open("a") as file:
            file.write(f"{os.getpid()}\n")
        return double(x) + (len({*log.read_text().split()}) > 3)

    options = {"devices": "python", "effort": "quick", "out": tmp_path / "out", "auto": False}
    frame = bench.ask(double, (np.arange(1000.0),), {"tires": tires}, **options).frame
    assert dict(zip(frame.variant, frame.status, strict=True)) == {"": "ok", "tires": "wrong"}
    *whole, cut = store.load(tmp_path / "out").heats
    assert [len(heat.totals) for heat in whole] == [2, 2]
    assert not cut.totals
