"""What the last release stored, and what its manual showed, still works.

Everything under ``stored`` was written by that release, or copied from its manual.
"""

import shlex
import shutil

import pytest

from bench._analysis.run import Run
from bench._backends.device import Device, Driver, Features, ZeroCopy
from bench._cli import main
from bench._plan import tuning_store
from bench._plan.tasks import select_tasks
from bench._report.spreadsheet import results_csv
from bench._results import store
from bench._results.model import DeviceInfo

from support import CHECKOUT, STORED, bench, edit, opencl_cpu, read_csv, script

ADDED = dict.fromkeys(("n", "peer", "allowed_error", "run_off_s"), "")
MOVED = {
    "blas": {"device": "python", "backend": "python", "threads": "1", "variant": "blas"}
    | {"peer": "NumPy with scipy-openblas"},
    "cublas:0": {"device": "cuda:0", "backend": "cuda", "variant": "cublas", "peer": "cuBLAS"},
}


@pytest.mark.parametrize("command", (STORED / "commands.txt").read_text().splitlines())
def test_each_command_of_its_manual_is_understood(command):
    words = shlex.split(command)
    assert main._parser(words).parse_args(words).execute.__module__.endswith(words[0])


@pytest.mark.parametrize("name", ["format-1", "format-2", "format-2-unfinished"])
def test_its_results_give_the_figures_that_they_gave(name, tmp_path):
    results = store.load(STORED / f"{name}.json")
    (tmp_path / "now.csv").write_bytes(results_csv([Run(results)], {}))
    now, then = read_csv(tmp_path / "now.csv"), read_csv(STORED / f"{name}.csv")
    for row in then:
        now.remove(ADDED | row | MOVED.get(row["device"], {}))
    assert now == []
    assert results.is_finished == ("unfinished" not in name)


def test_the_folder_that_its_new_wrote_passes_in_every_mode(tmp_path):
    opencl_cpu()
    shutil.copytree(STORED / "gc", tmp_path / "gc")
    done = bench("check", "--workloads", "gc", "--sizes", "1M", cwd=tmp_path, PYTHONPATH=CHECKOUT)
    assert done.returncode == 0, done.stdout
    assert {"numpy", "threads", "staged", "overlap", "resident"} <= set(done.stdout.split())


def test_the_script_of_its_manual_gives_a_verdict(tmp_path):
    opencl_cpu()
    check = "assert set(frame.query('device != \"python\"').status) == {'ok'}"
    done = script((STORED / "square.py").read_text() + check, tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "square, " in done.stdout


@pytest.mark.parametrize(
    ("kind", "language", "found"),
    [
        ("cpu", "opencl", {"gapmap": (1, 16384), "kmers k=21": (1, 4096), "gc": (32, 256)}),
        ("gpu", "cuda", {"gapmap": (64, 128), "kmers k=21": (64, 16), "gc": (32, 256)}),
    ],
)
def test_its_tunings_are_used_until_the_users_kernel_changes(
    tmp_path, monkeypatch, kind, language, found
):
    monkeypatch.setenv("BENCH_TUNINGS", str(shutil.copytree(STORED / "tunings", tmp_path / "kept")))
    gc = shutil.copytree(STORED / "gc", tmp_path / "gc")
    info = DeviceInfo("x", kind, f"Test {kind}", "Test driver", 1 << 33, 8, 0, "x")
    device = Device(info, Driver("", language), Features(1 << 30, ZeroCopy(None)))

    def tunings():
        tasks = select_tasks([str(gc), "gapmap", "kmers", "revcomp"], [])
        tuned = tuning_store.stored_tunings([device], tasks)
        return {name: (each.group_size, each.per_item) for (_, name), each in tuned.items()}

    assert tunings() == found
    for name in ("kernel.cl", "kernel.cu"):
        edit(gc / name, "count = 0", "count = 0 * 1")
    assert tunings().keys() == {"gapmap", "kmers k=21"}
