"""A run that was killed, and what may and may not continue it."""

import shutil
import signal
import sys
from dataclasses import replace

import pytest

from bench import _machine
from bench._cli.main import main
from bench._plan.plan import next_cases
from bench._plan.probing import lacking_probes
from bench._results import store
from bench._results.model import Selection
from bench._run import lifecycle
from bench._units import GIB, MIB

from support import CHECKOUT, bench, copy_checkout, edit, inventory, script

pytestmark = [
    pytest.mark.usefixtures("one_plot"),
    pytest.mark.skipif(sys.platform == "win32", reason="it sends signals"),
]

OPTIONS = "--quick", "--devices", "serial", "--workloads", "gapmap", "--sizes", "4K,8K,16K"
KILLED_AFTER_TWO_CASES = """
import os, signal, sys
from bench._cli.main import main
from bench._results import store

def save_and_die(results, folder, save=store.save):
    save(results, folder)
    if len(results.measurements) == 2:
        os.kill(os.getpid(), signal.SIGKILL)

store.save = save_and_die
main(sys.argv[1:])
"""


@pytest.fixture(scope="module")
def killed_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("killed")
    done = script(KILLED_AFTER_TWO_CASES, folder, "run", *OPTIONS, "--out", "out")
    assert done.returncode == -signal.SIGKILL
    return folder / "out"


@pytest.fixture
def killed(killed_once, tmp_path, monkeypatch):
    monkeypatch.setattr(lifecycle, "discover", inventory)
    return shutil.copytree(killed_once, tmp_path / "reports" / "local" / "killed")


@pytest.fixture(scope="module")
def resumed(killed_once, tmp_path_factory):
    """By a command that names neither the folder nor the options."""
    home = tmp_path_factory.mktemp("resumed")
    folder = shutil.copytree(killed_once, home / "reports" / "local" / "killed")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        patch.setattr(lifecycle, "discover", inventory)
        patch.setattr("bench._cli.run.present", lambda *arguments, **options: None)
        assert main(["run", "--resume"]) == 0
    return folder


@pytest.fixture
def refusal(refused, killed):
    def resume(*arguments):
        before = (killed / store.FILE_NAME).read_bytes()
        line = refused("run", "--resume", "--out", killed, *arguments)
        assert (killed / store.FILE_NAME).read_bytes() == before
        return line

    return resume


def alter(folder, **fields):
    store.save(replace(store.load(folder), **fields), folder)


def test_a_killed_run_gives_a_report_of_what_it_measured(killed, cli):
    status, output, _ = cli("report", killed, "--out", killed)
    assert status == 0
    assert "it has 2 of its 3 cases" in " ".join(output.split())


def test_resume_finds_the_run_and_measures_only_the_rest(killed, resumed):
    before, after = store.load(killed), store.load(resumed)
    assert (after.run_id, after.measurements[:2]) == (before.run_id, before.measurements)
    assert [(m.case.size_bytes, m.status) for m in after.measurements[2:]] == [(16384, "ok")]
    assert any(note.startswith("Interrupted after 2 of 3 cases") for note in after.notes)
    assert [path.name for path in resumed.iterdir()] == [store.FILE_NAME]


def test_resume_probes_the_ceilings_that_stored_cases_lacked(killed, resumed):
    after = store.load(resumed)
    probed = {
        (probe.ceiling, probe.size_bytes) for probe in after.ceilings if probe.device != "serial"
    }
    assert not store.load(killed).ceilings
    assert {("read", size) for size in after.planned_sizes} <= probed


def test_a_case_whose_ceilings_are_stored_does_not_run_again(killed, resumed):
    finished = store.load(resumed)
    first, _, last = finished.measurements
    store.save(replace(finished, measurements=(first, last), ceilings_pending=True), killed)
    prepared = lifecycle.prepare(lifecycle.Request(Selection(), out=killed, resume=True))
    rest = next_cases(prepared.plan, prepared.results.measurements)
    assert [blank.case.size_bytes for blank in rest] == [8192]
    assert not any(each.after for each in lacking_probes(prepared.plan, prepared.results).values())


def test_a_finished_run_stays_as_it_is(killed, resumed, refused, tmp_path, monkeypatch):
    shutil.copy(resumed / store.FILE_NAME, killed)
    with lifecycle.prepare(
        lifecycle.Request(Selection(), out=killed, resume=True)
    ).open() as recorder:
        recorder.measure(progress=None)
    assert store.load(killed) == store.load(resumed)
    monkeypatch.chdir(tmp_path)
    assert "there is no unfinished run" in refused("run", "--resume")


def test_the_same_plan_may_be_asked_for_in_other_words(killed):
    stored = store.load(killed).selection
    other_words = replace(stored, sizes=stored.sizes[::-1], modes=("host",), quick=False)
    assert lifecycle.prepare(lifecycle.Request(other_words, out=killed, resume=True)).is_resumed


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--sizes", "4K,8K,16385"), "the plan changed (--sizes was 4K,8K,16K, now 4K,8K,16385)"),
        (("--devices", "threads"), "the plan changed (--devices was serial, now threads)"),
        (("--workloads", "revcomp"), "the plan changed (--workloads was gapmap, now revcomp)"),
        (("--cache", "warm"), "the plan changed (--cache was cold, now warm)"),
        (("--full",), "the plan changed (the effort was --quick, now --full)"),
        (("--label", "other"), "the machine changed (--label was "),
    ],
)
def test_other_options_are_refused_by_name(refusal, arguments, cause):
    assert cause in refusal(*arguments)


def test_a_changed_kernel_is_refused_by_name(killed, tmp_path):
    checkout = copy_checkout(tmp_path / "checkout")
    edit(checkout / "kernels/opencl/gapmap.cl", "\n", "\n\n")
    done = bench("run", "--resume", "--out", killed, cwd=checkout)
    assert done.returncode == 2
    assert done.stderr.endswith("the code changed (kernels/opencl/gapmap.cl)\n")


def test_another_machine_is_refused_with_all_that_differs(killed, refusal):
    stored = store.load(killed)
    card = replace(stored.devices[0], id="cuda:7", name="Old Card", driver="1.0")
    machine = replace(stored.machine, cpu="Old CPU", memory_bytes=1 << 20)
    versions = stored.versions | {"numba": "0.1"}
    alter(killed, machine=machine, devices=(*stored.devices, card), versions=versions)
    line = refusal()
    assert "the machine changed (the CPU was Old CPU with " in line
    assert "the memory was 1 MiB, now " in line
    assert "cuda:7 was Old Card (1.0, 1 unit), now absent" in line
    assert "a version changed (numba was 0.1, now " in line


def test_the_input_must_be_given_again_with_the_same_content(killed, refusal, file_with):
    original = file_with(">a\nAC-GT\n", "rows.fa")
    assert "the input changed (it was generated rows, now rows.fa)" in refusal("--input", original)

    shutil.rmtree(killed)
    request = lifecycle.Request(Selection(("serial",), quick=True), input=original, out=killed)
    with lifecycle.prepare(request).open():
        pass
    assert "the input is missing (give rows.fa again with --input)" in refusal()
    assert "the input changed (b.fa " in refusal("--input", file_with(">a\nAC-GA\n", "b.fa"))
    rewrapped = replace(request, input=file_with(">a\r\nAC-\r\nGT", "c.fa"), resume=True)
    assert lifecycle.prepare(rewrapped).is_resumed


def test_less_free_memory_never_shortens_the_plan(killed, refusal, monkeypatch):
    shutil.rmtree(killed)
    request = lifecycle.Request(Selection(("serial",), ("gapmap",)), out=killed)
    monkeypatch.setattr(_machine, "available_memory", lambda: 64 * GIB)
    with lifecycle.prepare(request).open():
        pass
    monkeypatch.setattr(_machine, "available_memory", lambda: GIB + 200 * MIB)
    assert "too little memory is free now. Left out: 256 MiB" in refusal()


def test_a_run_of_format_1_and_a_folder_without_a_run_cannot_be_resumed(killed, refusal, refused):
    shutil.copy(CHECKOUT / "tests/stored/format-1.json", killed / store.FILE_NAME)
    assert "a version changed" in refusal()
    assert "holds no run to resume" in refused("run", "--resume", "--out", killed / "other")
