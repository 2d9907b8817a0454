"""A run's folder beside other runs, and on disks that fail."""

import errno
import os
import subprocess
import sys
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import pytest

from bench._errors import UsageError
from bench._plan.plan import next_cases
from bench._results import folders, store
from bench._results.model import Measurement, Samples, Selection, Work
from bench._results.whole_files import write_whole
from bench._run import concurrent_runs, lifecycle
from bench._units import KIB

from support import inventory

pytestmark = pytest.mark.usefixtures("one_plot")

SMALL = Selection(("serial",), ("gapmap",), sizes=(4 * KIB,), quick=True)
OPTIONS = "--quick", "--devices", "serial", "--workloads", "gapmap", "--sizes", "4K,8K"


@pytest.fixture(autouse=True)
def marks(tmp_path_factory, monkeypatch):
    """A machine of their own for these runs."""
    place = tmp_path_factory.mktemp("marks")
    monkeypatch.setattr(concurrent_runs, "_place", lambda: place)
    return place


@pytest.fixture(autouse=True)
def nothing_measured_or_drawn(monkeypatch):
    def made_up(recorder, progress):
        for case in (
            b.case for b in next_cases(recorder._prepared.plan, recorder.results.measurements)
        ):
            yield Measurement(case, Work(1, 1, 1), "ordinary", "ok", samples=Samples((1.0,)))

    monkeypatch.setattr(lifecycle, "discover", inventory)
    monkeypatch.setattr(lifecycle.Recorder, "_findings", made_up)
    monkeypatch.setattr("bench._cli.run.present", lambda *arguments, **options: None)


def prepared(folder, resume=False):
    return lifecycle.prepare(lifecycle.Request(SMALL, out=folder, resume=resume))


def ended_process():
    with subprocess.Popen([sys.executable, "-c", ""]) as process:
        return process.pid


def test_of_two_runs_that_found_a_folder_empty_only_one_gets_it(tmp_path):
    first, second = prepared(tmp_path), prepared(tmp_path)
    with first.open(), pytest.raises(UsageError, match="another run is writing"), second.open():
        pass
    with pytest.raises(UsageError, match="already holds a run"), second.open():
        pass
    assert store.load(tmp_path).run_id == first.results.run_id


def test_a_run_that_is_still_going_cannot_be_resumed(tmp_path, refused):
    with prepared(tmp_path).open():
        assert "another run is writing" in refused("run", "--resume", "--out", tmp_path)


def test_a_resume_does_not_write_over_what_came_after_it_looked(tmp_path):
    with prepared(tmp_path).open() as recorder:
        late = prepared(tmp_path, resume=True)
        recorder.record("A later note.")
    with pytest.raises(UsageError, match="has just written"), late.open():
        pass
    assert "A later note." in store.load(tmp_path).notes


def test_runs_that_start_in_one_second_get_a_folder_each(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(folders, "datetime", SimpleNamespace(now=lambda: datetime(2030, 1, 2)))
    with folders.claimed(None) as first, folders.claimed(None) as second:
        assert (first.name, second.name) == ("2030-01-02-000000", "2030-01-02-000000-2")


def test_a_disk_without_locks_still_keeps_a_second_run_out(tmp_path, monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.ENOLCK, os.strerror(errno.ENOLCK))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    name = ".hetero-bench.soft-lock"
    killed = f"import filelock, os; (l := filelock.SoftFileLock({name!r})).acquire(); os._exit(0)"
    subprocess.run([sys.executable, "-c", killed], cwd=tmp_path, check=True)
    assert (tmp_path / name).exists()
    with folders.claimed(tmp_path):  # noqa: SIM117
        with pytest.raises(UsageError, match="another run is writing"), folders.claimed(tmp_path):
            pass
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("below", ["", "out"])
def test_a_file_in_the_way_is_found_before_measuring(refused, file_with, below):
    file = file_with("kept")
    assert "cannot write to" in refused("run", *OPTIONS, "--out", file / below)
    assert file.read_text() == "kept"


def test_a_full_disk_keeps_what_was_stored_and_the_run_resumes(tmp_path, cli, monkeypatch):
    def full_after_one_case(descriptor):
        if (tmp_path / store.FILE_NAME).exists() and store.load(tmp_path).measurements:
            os.ftruncate(descriptor, 100)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full_after_one_case)
        status, _, errors = cli("run", *OPTIONS, "--out", tmp_path)
    (kept,) = store.load(tmp_path).measurements
    assert (status, [path.name for path in tmp_path.iterdir()]) == (2, [store.FILE_NAME])
    assert errors.endswith("results.json: No space left on device\n")
    assert f"`run --resume --workloads gapmap --out {tmp_path}` does the rest" in errors

    assert cli("run", *OPTIONS, "--out", tmp_path, "--resume")[0] == 0
    first, second = store.load(tmp_path).measurements
    assert (first, second.status) == (kept, "ok")


def test_the_half_of_a_killed_writer_goes_but_that_of_a_live_one_stays(tmp_path):
    dead, live = (tmp_path / f".a[1].{pid}.partial" for pid in (ended_process(), os.getppid()))
    dead.touch()
    live.touch()
    write_whole(tmp_path / "a[1]", b"whole")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {
        "a[1]": b"whole",
        live.name: b"",
    }


def test_a_file_that_a_reader_holds_for_a_moment_is_still_replaced(tmp_path, monkeypatch):
    refusals, replace = [PermissionError()] * 2, Path.replace

    def as_on_windows(path, target):
        if refusals:
            raise refusals.pop()
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    write_whole(tmp_path / "a", b"whole")
    assert ((tmp_path / "a").read_bytes(), refusals) == (b"whole", [])


def test_a_second_run_is_warned_and_both_results_say_so(tmp_path, cli, marks):
    with prepared(tmp_path / "first").open() as first:
        assert lifecycle.SHARED_MACHINE not in first.results.notes
        with prepared(tmp_path / "second").open() as second:
            assert lifecycle.SHARED_MACHINE in second.results.notes
            first.record("Its next finding.")
        status, _, errors = cli("run", *OPTIONS, "--out", tmp_path / "third")
    assert (status, errors.count(lifecycle.SHARED_MACHINE)) == (0, 1)
    for name in ("first", "second", "third"):
        assert store.load(tmp_path / name).notes.count(lifecycle.SHARED_MACHINE) == 1
    assert list(marks.iterdir()) == []


def test_marks_that_a_power_cut_left_are_no_company(tmp_path, marks):
    (marks / f"hetero-bench-run-{ended_process()}-0").mkdir()
    reused = marks / f"hetero-bench-run-{os.getpid()}-0"
    reused.mkdir()
    os.utime(reused, (0, 0))
    with prepared(tmp_path).open() as recorder:
        assert lifecycle.SHARED_MACHINE not in recorder.results.notes
