"""The search on a fake clock, and `tune` on a real device."""

import itertools
import re
import shutil
from dataclasses import replace

import pytest

from bench._analysis.run import Run
from bench._plan import tuning_store
from bench._plan.discovery import Inventory
from bench._plan.tasks import select_tasks
from bench._report.facts import facts_of
from bench._results import store
from bench._results.model import Tuning
from bench._tune import tuning
from bench._tune.search import search
from bench._units import MIB
from bench._workloads.scaffold import write_workload

from made_up import results, timed
from support import CHECKOUT, bench, contents, edit, opencl_cpu, read_csv, task_named


def searched(times, budget_s=100):
    """Each candidate takes a second, and its times in turn; 0 fails its check."""
    turns, calls = {name: itertools.cycle(own) for name, own in times.items()}, []

    def sample(name):
        calls.append(name)
        time = next(turns[name])
        return [time * (1 + step / 1000) for step in range(9)] if time else []

    usual, *others = times
    return search(usual, others, sample, budget_s, clock=lambda: len(calls)), calls


def test_the_winner_is_confirmed_on_fresh_samples_and_its_gain_is_theirs():
    outcome, calls = searched({"usual": [4], "fast": [1, 2, 2], "wrong": [0], "slow": [9]})
    assert (outcome.winner, outcome.speedup.median, outcome.refused) == ("fast", 2, 1)
    assert calls[4:] == ["usual", "fast", "usual", "fast"]


@pytest.mark.parametrize("times", [[1, 4, 4], [1, 1, 4], [1, 1, 0], [3.95]])
def test_a_lucky_unsteady_or_slight_winner_changes_nothing(times):
    outcome, _ = searched({"usual": [4], "other": times})
    assert (outcome.winner, outcome.speedup) == ("usual", None)


def test_the_budget_covers_the_confirmation_too():
    outcome, calls = searched({number: [100 - 5 * number] for number in range(15)}, budget_s=10)
    assert (len(calls), outcome.winner, outcome.tried, outcome.untried) == (10, 5, 6, 9)


def test_a_tuning_belongs_to_its_device_driver_task_and_kernel(tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH_TUNINGS", str(tmp_path))
    task, device = task_named("kmers k=9"), opencl_cpu()
    tuning_store.store(task, device, Tuning(1, 4096))

    def found(task, **changes):
        other = replace(device, info=replace(device.info, **changes))
        return tuning_store.stored_tunings([other], [task])

    assert found(task, id="opencl:7") == {("opencl:7", "kmers k=9"): Tuning(1, 4096)}
    assert found(task, driver="newer") == found(task, name="another") == {}
    assert found(task_named("kmers k=10")) == {}


def test_a_card_has_its_chunk_sizes_tried_too(tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH_TUNINGS", str(tmp_path))
    card = replace(opencl_cpu(), info=replace(opencl_cpu().info, kind="gpu"))
    chunks = tuning.tune(task_named("gapmap"), card, 6 * MIB, budget_s=0.1).chunks
    assert (chunks.tried, chunks.refused, chunks.untried) == (2, 0, 1)


@pytest.mark.slow
def test_tune_refuses_a_fast_wrong_candidate_and_run_records_the_winner(tmp_path):
    write_workload(tmp_path / "gc")
    launch = "on_cpu=bench.Launch(group_size=[4, 8, 16]), peers="
    edit(tmp_path / "gc/workload.py", "peers=", launch)
    settings = """
        if (GROUP_SIZE == 8 && tile > 2000) return;
        for (volatile int delay = 0; delay < (GROUP_SIZE == 4) * 3000; delay++);
        row += tile * TILE;"""
    edit(tmp_path / "gc/kernel.cl", "row += tile * TILE;", settings)
    selection = "--workloads", "gc", "--devices", opencl_cpu().info.id, "--sizes", "1M"

    def command(*words):
        return bench(
            *words,
            *selection,
            cwd=tmp_path,
            PYTHONPATH=str(CHECKOUT),
            BENCH_TUNINGS=str(tmp_path / "kept"),
        )

    def run(folder):
        assert command("run", "--quick", "--modes", "zero-copy", "--out", folder).returncode == 0
        (measurement,) = store.load(tmp_path / folder).measurements
        page = (tmp_path / folder / "report.html").read_text("utf-8")
        assert ("that `tune` stored" in page) == bool(measurement.tunings)
        return read_csv(tmp_path / folder / "results.csv")[0]["tuning"]

    output = command("tune", "--budget", 60).stdout
    assert re.search(r"group size 16, 256 per item: stored, .* \(3 tried, 1 failed\)", output)
    assert run("tuned") == "group_size=16 per_item=256 size_bytes=1048576"
    edit(tmp_path / "gc/kernel.cl", "3000", "3001")
    assert run("edited") == ""
    edit(tmp_path / "gc/kernel.cl", "3001", "3000")
    assert command("tune", "--forget").returncode == 0
    assert not list((tmp_path / "kept").iterdir())


@pytest.fixture
def kept(tmp_path, monkeypatch, gc):
    """A folder with a tuning for each of three tasks. Gives the call that lists those."""
    monkeypatch.setenv("BENCH_TUNINGS", str(tmp_path / "kept"))
    tasks = select_tasks([str(gc), "kmers"], ["k=5,9"])
    for task in tasks:
        tuning_store.store(task, opencl_cpu(), Tuning(1, 4096, size_bytes=MIB))
    inventory = Inventory((opencl_cpu(),), ())
    return lambda: [name for _, name in tuning_store.stored_tunings(inventory.devices, tasks)]


def test_forgetting_covers_all_that_the_selection_leaves_open(cli, kept, tmp_path):
    copy = shutil.copy(min((tmp_path / "kept").iterdir()), tmp_path / "kept" / "mine.json")
    assert cli("tune", "--forget", "--workloads", "kmers", "--set", "k=9")[0] == 0
    assert kept() == ["kmers k=5", "gc"]
    assert "Deleted 1 tuning " in cli("tune", "--forget", "--workloads", "kmers")[1]
    assert kept() == ["gc"]
    assert "Deleted 1 tuning " in cli("tune", "--forget")[1]
    assert (kept(), list((tmp_path / "kept").iterdir())) == ([], [copy])


def test_an_edited_tuning_is_used_and_never_replaced(refused, kept, tmp_path, gc):
    for path in (tmp_path / "kept").iterdir():
        edit(path, "4096", "2048")
    before = contents(tmp_path / "kept")
    for words in (["--forget"], ["--workloads", gc]):
        assert "was edited" in refused("tune", *words)
    assert (contents(tmp_path / "kept"), len(kept())) == (before, 3)


def test_the_report_says_at_what_size_a_tuning_was_found():
    tuned = replace(timed("cuda:0", 1), tunings=(Tuning(64, 16, size_bytes=16 * MIB),))
    assert "cuda:0 (found at 16 MiB)" in dict(facts_of(Run(results(tuned))))["Tuned"]
