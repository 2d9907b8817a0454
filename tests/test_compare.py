import json
import re
from collections import Counter
from dataclasses import replace
from itertools import cycle

import numpy as np
import pytest

from bench._analysis.changes import compare
from bench._analysis.run import Run
from bench._results.model import Samples
from bench._units import GIB, KIB

from made_up import SIZES, broken, machine, results, saved, timed
from support import status_with_no_reader


def scaled(made, case_factor, probe_factor=lambda probe: 1):
    def stretch(measurement):
        factor = case_factor(measurement.case)
        total = tuple(factor * seconds for seconds in measurement.samples.total)
        return replace(measurement, samples=Samples(total))

    probes = [replace(p, seconds=(p.seconds[0] * probe_factor(p),)) for p in made.ceilings]
    return replace(
        made, measurements=tuple(map(stretch, made.measurements)), ceilings=tuple(probes)
    )


def tally(old, new, threshold=0.05):
    return Counter(change.result for change in compare(Run(old), Run(new), threshold))


def test_one_slower_case_among_many_is_found_and_exits_1(cli, tmp_path):
    old = machine()
    victim = old.measurements[-1].case
    new = scaled(old, lambda case: 1.2 if case == victim else 1)
    before, after = saved(old, tmp_path / "old"), saved(new, tmp_path / "new")
    status, output, _ = cli("compare", before, after)
    assert (status, output.splitlines()[0]) == (1, "1 slower, 67 undecided")
    assert cli("compare", after, before)[:1] == (0,)
    assert cli("compare", after, before)[1].startswith("1 faster")
    assert cli("compare", before, after, "--threshold", "25%")[0] == 0
    assert cli("compare", before, after, "--threshold", "0.15")[0] == 1
    assert cli("compare", before, before)[0] == 0


def test_a_slower_kernel_is_found_behind_a_transfer():
    old = results(timed("cuda:0", 100, upload=99, kernel=0.2))
    new = results(timed("cuda:0", 101, upload=99, kernel=1.2))
    (change,) = compare(Run(old), Run(new), 0.05)
    assert (change.result, change.phase) == ("slower", "kernel")


@pytest.mark.parametrize("options", [(), ("--json",)])
@pytest.mark.parametrize(("factor", "status"), [(1, 0), (2, 1)])
def test_a_closed_pipe_does_not_change_the_status(tmp_path, factor, status, options):
    runs = (
        saved(machine(), tmp_path / "a"),
        saved(scaled(machine(), lambda _: factor), tmp_path / "b"),
    )
    assert status_with_no_reader("compare", *runs, *options) == status


def test_a_slowdown_of_everything_but_the_ceilings_is_real():
    assert tally(machine(), scaled(machine(), lambda case: 1.3)) == {"slower": 68}


def test_a_machine_that_slowed_as_a_whole_raises_no_alarm():
    new = scaled(machine(), lambda case: 1.3, lambda probe: 1.3)
    assert tally(machine(), new) == {"undecided": 68}


@pytest.mark.parametrize("noise", [0.02, 0.1, 0.25])
def test_noise_between_runs_raises_few_alarms_though_each_interval_is_narrow(noise):
    rng, base = np.random.default_rng(1), machine()

    def noisy():
        return scaled(base, lambda _: rng.lognormal(0, noise), lambda _: rng.lognormal(0, noise))

    assert sum(bool(tally(noisy(), noisy())["slower"]) for _ in range(50)) <= 1


def test_a_doubling_shows_through_ten_percent_of_noise():
    rng = np.random.default_rng(1)
    new = scaled(machine(), lambda case: rng.lognormal(0, 0.1) * (1 + (case.device == "serial")))
    assert tally(machine(), new)["slower"] == 8


def test_one_wild_probe_does_not_hide_a_doubling():
    old = machine()
    wild = next(probe for probe in old.ceilings if probe.size_bytes == GIB)
    victim = next(m.case for m in old.measurements if m.case.size_bytes == GIB)
    new = scaled(old, lambda case: 1 + (case == victim), lambda p: 1150 if p is wild else 1)
    assert tally(old, new) == {"slower": 1, "undecided": 67}


def test_code_that_moved_alike_at_every_size_passes_a_margin_that_one_size_does_not():
    def slower(is_victim):
        noise = cycle((0.85, 1, 1.15))
        new = scaled(machine(), lambda c: 2 if is_victim(c) else 1, lambda _: next(noise))
        return tally(machine(), new)["slower"]

    assert slower(lambda case: case.device == "serial") == 8
    assert slower(lambda case: case.device == "serial" and case.size_bytes == GIB) == 0


@pytest.mark.parametrize("sizes", [SIZES, SIZES[:1]])
def test_a_sleep_that_leaves_three_samples_and_no_interval_is_slower(cli, tmp_path, sizes):
    old = results(*(timed("serial", 0.2 * size / 4096, size) for size in sizes))
    new = results(*(timed("serial", 2000 + 0.2 * size / 4096, size, count=3) for size in sizes))
    status, output, _ = cli("compare", saved(old, tmp_path / "a"), saved(new, tmp_path / "b"))
    assert status == 1
    assert re.search(r"^slower +gapmap +serial host +total +4 KiB", output, re.MULTILINE)


def test_a_slowdown_of_most_calls_shows_though_the_fastest_is_as_before():
    old = timed("serial", 1, count=30)
    total = (old.samples.total[0], *(9 * seconds for seconds in old.samples.total[1:]))
    assert tally(results(old), results(replace(old, samples=Samples(total)))) == {"slower": 1}


def test_no_noise_excuses_a_twentyfold_slowdown():
    old = results(replace(timed("serial", 1), samples=Samples((1, 9) * 5)))
    assert tally(old, scaled(old, lambda _: 20)) == {"slower": 1}


def test_one_quick_sample_among_few_does_not_hide_a_slowdown():
    new = replace(timed("serial", 1), samples=Samples((1, 1, 0.009, 1)))
    assert tally(results(timed("serial", 10)), results(new)) == {"slower": 1}


@pytest.mark.parametrize("status", ["wrong", "failed", "unsupported"])
def test_a_case_that_no_longer_runs_is_broken_and_exits_1(cli, tmp_path, status):
    old = saved(results(timed("serial", 9), timed("cuda:0", 5)), tmp_path / "old")
    new = saved(results(timed("serial", 9), broken("cuda:0", status)), tmp_path / "new")
    code, output, _ = cli("compare", old, new)
    assert (code, output.splitlines()[0]) == (1, "1 broken, 1 undecided")
    assert f"now {status}" in output


def test_what_cannot_be_judged_is_counted_with_its_reason(cli, tmp_path):
    same = timed("serial", 9)
    old = results(same, timed("cuda:0", 5), timed("threads", 3), timed("serial", 1, KIB))
    new = results(
        same,
        broken("threads", "skipped"),
        timed("serial", 9, KIB, cache="cold"),
        timed("opencl:0", 1),
        broken("opencl:1", "wrong"),
    )
    status, output, _ = cli("compare", saved(old, tmp_path / "a"), saved(new, tmp_path / "b"))
    assert (status, output.splitlines()[:2]) == (
        0,
        [
            "1 undecided, 5 not judged",
            "Not judged: 1 with other caches (repeat NEW with --cache warm), 1 skipped in NEW, "
            "1 absent in NEW, 1 absent in OLD and 1 wrong in NEW.",
        ],
    )


def test_runs_that_differ_in_every_cache_prove_nothing(refused, tmp_path):
    old = saved(results(timed("serial", 1, KIB)), tmp_path / "old")
    new = saved(results(timed("serial", 9, KIB, cache="cold")), tmp_path / "new")
    assert "--cache warm" in refused("compare", old, new)


def test_json_has_the_counts_and_every_case(cli, tmp_path):
    old = saved(results(timed("serial", 10), timed("threads", 1)), tmp_path / "old")
    new = saved(results(timed("serial", 30)), tmp_path / "new")
    status, output, _ = cli("compare", old, new, "--json")
    found = json.loads(output)
    assert status == 1
    assert +Counter(found["counts"]) == {"slower": 1, "not judged": 1}
    slower, absent = found["cases"]
    assert (slower["device"], slower["result"], slower["phase"]) == ("serial", "slower", "total")
    assert [slower[key] for key in ("old_s", "new_s")] == pytest.approx([0.01, 0.03])
    assert 1.05 < slower["margin"] < 1.25
    assert (absent["reason"], absent["new_s"]) == ("absent in NEW", None)


def test_runs_with_nothing_in_common_and_an_ambiguous_threshold_are_refused(refused, tmp_path):
    old = saved(results(timed("serial", 9)), tmp_path / "old")
    new = saved(results(timed("threads", 9)), tmp_path / "new")
    assert "no timed case in common" in refused("compare", old, new)
    assert "add the % sign" in refused("compare", old, old, "--threshold", "5")
