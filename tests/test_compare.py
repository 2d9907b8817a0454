from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from bench._analysis.changes import compare
from bench._analysis.run import Run
from bench._results.model import Samples

from made_up import broken, machine, results, saved, timed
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


@pytest.mark.parametrize(("factor", "status"), [(1, 0), (2, 1)])
def test_a_closed_pipe_does_not_change_the_status(tmp_path, factor, status):
    runs = (
        saved(machine(), tmp_path / "a"),
        saved(scaled(machine(), lambda _: factor), tmp_path / "b"),
    )
    assert status_with_no_reader("compare", *runs) == status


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


def test_a_case_that_broke_exits_1_and_one_that_is_absent_does_not(cli, tmp_path):
    old = saved(results(timed("serial", 9), timed("cuda:0", 5)), tmp_path / "old")
    absent = saved(results(timed("serial", 9)), tmp_path / "absent")
    wrong = saved(results(timed("serial", 9), broken("cuda:0", "wrong")), tmp_path / "wrong")
    assert cli("compare", old, absent)[0] == 0
    assert cli("compare", old, wrong)[0] == 1


def test_runs_with_nothing_in_common_and_an_ambiguous_threshold_are_refused(refused, tmp_path):
    old = saved(results(timed("serial", 9)), tmp_path / "old")
    new = saved(results(timed("threads", 9)), tmp_path / "new")
    assert "no timed case in common" in refused("compare", old, new)
    assert "add the % sign" in refused("compare", old, old, "--threshold", "5")
