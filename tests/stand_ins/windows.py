"""What is particular to Windows. It runs there, or in the Python that make_windows.sh makes."""

import ctypes
import json
import os
import subprocess
import sys
import time

import psutil
import pytest

from checked import WORKLOADS, passed_on
from support import CHECKOUT, bench, read_csv, status_with_no_reader

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="this is not Windows")

SMALL_RUN = "run", "--quick", "--devices", "serial", "--workloads", "revcomp"
# A process can only send Ctrl-C to its own console, and so joins the other's.
PRESS_CTRL_C = """
import ctypes, sys
windows = ctypes.windll.kernel32
windows.FreeConsole()
assert windows.AttachConsole(int(sys.argv[1]))
windows.SetConsoleCtrlHandler(None, True)
assert windows.GenerateConsoleCtrlEvent(0, 0)
"""


@pytest.fixture(autouse=True)
def desktop():
    """Wine starts its desktop on demand. One that a worker started would keep its log open."""
    ctypes.windll.user32.GetDesktopWindow()


def test_the_main_job_runs_in_folders_with_spaces_and_accents(tmp_path):
    home = tmp_path / "Zoë Dvořák"
    (temporary := home / "fichiers éphémères").mkdir(parents=True)
    (rows := home / "séquences 1.fa").write_bytes(b">a\r\n" + b"ACGT--ac.N" * 700 + b"\r\n")
    out = home / "résultats à voir"
    folders = dict.fromkeys(("TEMP", "TMP", "TMPDIR"), str(temporary))
    selection = "--devices", "all", "--input", rows, "--sizes", "1M"
    done = bench("run", "--quick", *selection, "--out", out, **folders)
    assert done.returncode == 0, done.stdout + done.stderr

    timed = [row for row in read_csv(out / "results.csv") if row["total_s"]]
    for workload in ("gapmap", "revcomp"):
        backends = {row["backend"] for row in timed if row["workload"] == workload}
        assert backends >= {"python", "serial", "threads", "c", "opencl"}
    assert "séquences 1.fa" in (out / "report.html").read_text("utf-8")
    assert (out / "slides.pptx").exists()
    assert "apt install" not in done.stdout + done.stderr
    assert not list(temporary.glob("hetero-bench-*"))


def test_a_run_prints_into_a_file_of_the_systems_code_page(tmp_path):
    command = [sys.executable, "-X", "utf8=0", "-m", "bench", *SMALL_RUN, "--sizes", "4K"]
    done = subprocess.run([*command, "--out", tmp_path / "Dvořák 结果"], capture_output=True)
    assert done.returncode == 0, done.stderr
    assert b"report.html" in done.stdout


def test_a_closed_pipe_costs_no_file(tmp_path):
    assert status_with_no_reader(*SMALL_RUN, "--sizes", "4K", "--out", tmp_path) == 0
    assert (tmp_path / "slides.pptx").exists()


def test_ctrl_c_leaves_no_process_and_the_run_resumes(tmp_path):
    command = [sys.executable, "-m", "bench", *SMALL_RUN, "--sizes", "4K,64K,1M,16M"]
    (temporary := tmp_path / "temporary").mkdir()
    with subprocess.Popen(
        [*command, "--out", out := tmp_path / "out"],
        cwd=CHECKOUT,
        env=os.environ | dict.fromkeys(("TEMP", "TMP", "TMPDIR"), str(temporary)),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        creationflags=subprocess.CREATE_NO_WINDOW,
    ) as process:
        stored = out / "results.json"
        while not (stored.exists() and json.loads(stored.read_bytes())["measurements"]):
            assert process.poll() is None
            time.sleep(0.05)
        children = psutil.Process(process.pid).children(recursive=True)
        subprocess.run([sys.executable, "-c", PRESS_CTRL_C, str(process.pid)], check=True)
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert children
    assert not psutil.wait_procs(children, timeout=60)[1]
    assert not list(temporary.iterdir())

    assert bench("run", "--resume", "--out", out).returncode == 0
    assert [row["status"] for row in read_csv(out / "results.csv")] == ["ok"] * 4


@pytest.mark.slow
def test_every_workload_is_right_in_c_and_opencl():
    cases = "--devices", "c,opencl", "--modes", "host,zero-copy,staged", "--variants", "tuned"
    done = bench("check", *cases, "--workloads", "all", "--sizes", 100003)
    assert passed_on("opencl:0", done) == WORKLOADS
    assert passed_on("c", done) == WORKLOADS - {"matmul"}
