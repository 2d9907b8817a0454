"""One real run, and what it leaves behind."""

import getpass
import json
import re
import signal
import socket
import subprocess
import sys
import time
from dataclasses import replace

import pytest

from bench._analysis.run import Run
from bench._backends.device import ZeroCopy
from bench._measure.modes import MODES
from bench._plan.discovery import Inventory
from bench._report.document import compose
from bench._report.progress import ProgressBar
from bench._results import store
from bench._results.model import Selection
from bench._run.findings import add_finding
from bench._run.recording import start_results
from bench._run.runner import Runner
from bench._units import GIB, MIB

from brief import SIZES
from support import (
    CHECKOUT,
    bench,
    inventory,
    opencl_cpu,
    plan_of,
    read_csv,
    status_with_no_reader,
    with_features,
)

PROMISED_COLUMNS = """
    machine workload parameters size_bytes device device_name kind backend threads mode starts_in
    variant cache status reason flags samples setup_s upload_s kernel_s download_s host_s total_s
    total_low_s total_high_s speedup_python speedup_serial speedup_best_cpu kernel_efficiency
    total_efficiency
""".split()


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("private-folder")
    (folder / "rows.fa").write_text(">a\n" + "ACGT--ac.N" * 700 + "\n>b\nAC\n")
    out = folder / "out"
    selection = "--devices", "all", "--modes", "all", "--input", folder / "rows.fa"
    done = bench("run", *selection, "--quick", "--out", out, "--trace")
    assert done.returncode == 0, done.stdout + done.stderr
    return done, out


def test_the_terminal_gets_the_verdict_and_progress_stays_out_of_it(run):
    done, _ = run
    has_gpu = any(device.info.kind != "cpu" for device in inventory().devices)
    assert done.stdout.startswith("No GPU or APU was found") != has_gpu
    assert re.search(r"^gapmap, \d+ MiB: ", done.stdout, re.M)
    assert len(done.stdout.splitlines()) <= 24
    assert "KiB of data in your file" in done.stdout
    assert re.search(r"\d+%  \d+:\d\d left", done.stderr)
    assert " left  " not in done.stdout


def test_every_device_is_timed_by_the_phases_that_it_has(run):
    opencl_cpu()
    rows = read_csv(run[1] / "results.csv")
    assert list(rows[0])[: len(PROMISED_COLUMNS)] == PROMISED_COLUMNS
    timed = [row for row in rows if row["status"] == "ok"]
    singles = {row["device"] for row in timed if row["mode"] != "split"}
    assert singles == {device.info.id for device in inventory().devices}
    assert {row["mode"] for row in timed} >= set(MODES) - {"split"}
    assert {row["size_bytes"] for row in timed} == set(map(str, (*SIZES, 7002)))
    assert all(row["reason"] and not row["total_s"] for row in rows if row not in timed)
    for row in timed:
        mode = row["mode"]
        if row["kind"] != "gpu" or mode != "managed":
            copies = mode in ("pageable", "staged", "pinned", "overlap", "split")
            assert bool(row["upload_s"]) == bool(row["download_s"]) == copies
        assert bool(row["staging_s"]) == (mode == "staged")
        assert bool(row["host_s"]) == (row["workload"] == "gapmap" and mode != "resident")
        assert (row["cache"], row["clock_fault"]) == ("cold", "")
        assert float(row["kernel_s"]) > 0
        assert float(row["kernel_s"]) <= float(row["total_s"]) or mode == "staged"
        assert float(row["speedup_python"]) > 0
        assert float(row["total_efficiency"]) > 0
        assert "0" not in row.values()


def test_raw_samples_and_ceilings_are_stored(run):
    results = store.load(run[1])
    assert (results.input.name, results.input.records) == ("rows.fa", 2)
    assert {"read", "write", "copy", "launch"} <= {probe.ceiling for probe in results.ceilings}
    assert all(len(m.samples.total) >= 3 for m in results.measurements if m.status == "ok")
    assert "kernels/cuda/gapmap.cu" in results.source_hashes


def test_the_trace_has_a_slice_for_each_stored_command(run):
    opencl_cpu()
    events = json.loads((run[1] / "trace.json").read_bytes())["traceEvents"]
    lanes = [lane for m in store.load(run[1]).measurements for lane in m.timeline]
    slices = [event for event in events if event["ph"] == "X"]
    assert len(slices) == sum(len(lane.starts) for lane in lanes) > len(lanes)
    named = {(e["pid"], e["tid"]) for e in events if e["name"] == "thread_name"}
    assert {(event["pid"], event["tid"]) for event in slices} == named


def test_nothing_names_the_user_the_host_or_a_folder(run):
    for name in ("results.json", "results.csv", "report.md", "trace.json"):
        text = (run[1] / name).read_text(encoding="utf-8")
        assert "private-folder" not in text
        assert str(CHECKOUT) not in text
        assert not {getpass.getuser(), socket.gethostname()} & set(re.split(r"[^\w.-]+", text))


def test_report_rebuilds_the_same_files_without_loading_a_driver(run, tmp_path):
    script = (
        "import sys; sys.modules.update(pyopencl=None, pycuda=None, numba=None)\n"
        "from bench._cli.main import main; sys.exit(main(sys.argv[1:]))"
    )
    command = [sys.executable, "-c", script, "report", run[1], "--out", tmp_path]
    subprocess.run(command, cwd=CHECKOUT, check=True, capture_output=True)
    for name in ("results.csv", "report.md", "report.html"):
        assert (tmp_path / name).read_bytes() == (run[1] / name).read_bytes()
    plots = {path.stem for path in (tmp_path / "plots").glob("*.png")}
    assert {"gapmap-phases", "gapmap-speedup", "gapmap-efficiency"} <= plots


def test_an_existing_run_is_never_overwritten(run, refused):
    before = (run[1] / "results.json").read_bytes()
    assert "already holds a run" in refused("run", "--out", run[1])
    assert (run[1] / "results.json").read_bytes() == before


def test_a_folder_that_cannot_be_written_is_found_before_measuring(refused, file_with):
    assert "cannot write" in refused("run", "--out", file_with("a file") / "out")


def test_a_closed_pipe_costs_no_file(tmp_path):
    selection = "--devices", "serial", "--sizes", "4K"
    assert status_with_no_reader("run", "--quick", *selection, "--out", tmp_path) == 0
    assert (tmp_path / "slides.pptx").exists()


def test_like_repeats_the_plan_and_names_the_file_to_send_back(run, tmp_path):
    done = bench("run", "--like", run[1], "--devices", "serial", "--label", "B", "--out", tmp_path)
    assert done.stdout.splitlines()[-1] == f"Send back this one file: {tmp_path / 'results.json'}"
    assert "That run read rows.fa" in done.stderr
    theirs, ours = store.load(run[1]), store.load(tmp_path)
    assert ours.machine.label == "B"
    assert {m.case for m in ours.measurements} == {
        m.case for m in theirs.measurements if m.case.device == "serial"
    }


@pytest.mark.skipif(sys.platform == "win32", reason="Ctrl-C is no signal there")
def test_an_interrupted_run_keeps_what_it_measured(tmp_path, cli):
    command = [sys.executable, "-m", "bench", "run", "--devices", "serial", "--out", tmp_path]
    command += ["--sizes", "4K,64K,1M"]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}

    def allow_interrupts():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(command, cwd=CHECKOUT, preexec_fn=allow_interrupts, **pipes) as process:
        stored = tmp_path / "results.json"
        while not (stored.exists() and json.loads(stored.read_bytes())["measurements"]):
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130
    status, output, _ = cli("report", tmp_path, "--out", tmp_path)
    assert status == 0
    assert "This run stopped early" in output


@pytest.mark.parametrize("starts_in", ["ordinary", "pinned"])
def test_the_apu_path_runs_on_the_opencl_cpu_device_with_either_flag(starts_in):
    cpu = opencl_cpu()
    info = replace(cpu.info, kind="apu", hardware=cpu.info.id)
    apu = with_features(replace(cpu, info=info), zero_copy=ZeroCopy(starts_in))
    found = Inventory((*inventory().devices[:3], apu), ())
    selection = Selection(("apu",), ("gapmap",), ("zero-copy",), sizes=(MIB + 1,), quick=True)
    plan = plan_of(selection, found, 4 * GIB)
    results = start_results(selection, None, None, found, plan)
    with ProgressBar() as progress:
        for finding in Runner(plan, progress).run():
            results = add_finding(results, finding)

    analysed = Run(results)
    assert not analysed.faults
    for timing in analysed.select("gapmap", contender=info.id):
        assert (timing.starts_in, timing.upload_s, timing.download_s) == (starts_in, None, None)
        assert timing.kernel_efficiency > 0
    subject = "gapmap from pinned memory" if starts_in == "pinned" else "gapmap"
    plot = compose([analysed], {}, ()).lead.findings[0].plots["apu"]
    assert plot.title.startswith(f"{subject}: the APU takes")
