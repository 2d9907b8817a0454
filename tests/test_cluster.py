"""A real scheduler and real workers on loopback. `BENCH_MACHINE` makes them several machines."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

import bench
from bench._cluster import job
from bench._results import store

from support import CHECKOUT, copy_checkout, edit, read_csv

distributed = pytest.importorskip("distributed")
pytestmark = [
    pytest.mark.usefixtures("one_plot"),
    pytest.mark.skipif(sys.platform == "win32", reason="it sends signals"),
]

SELECTION = "--devices", "python", "--sizes", "4K,6K", "--quick", "--cache", "warm"
WORKLOAD = """
import bench
from neighbour import pass_gate

def copy(row, out):
    pass_gate(len(row))
    out[:] = row

workload = bench.Workload(
    name="copy",
    arrays=[
        bench.Array("row", "input", "uint8", per_tile=64),
        bench.Array("out", "output", "uint8", per_tile=64),
    ],
    reference=copy,
)
"""
# In the larger case, a machine leaves word and then waits for as long as its gate is shut.
NEIGHBOUR = """
import json, os, pathlib, time

if "GATES" in os.environ:
    print("a user's code may print", flush=True)

def pass_gate(size):
    if size == 6144 and "hetero-bench-worker-" in os.environ["TMPDIR"]:
        place = pathlib.Path(os.environ["GATES"], os.environ["BENCH_MACHINE"])
        visit = os.getppid(), __file__, os.environ.get("OMP_NUM_THREADS")
        with place.with_suffix(".visits").open("a") as visits:
            print(json.dumps(visit), file=visits)
        while place.with_suffix(".shut").exists():
            time.sleep(0.05)
"""


def wait_until(condition):
    """The limit only keeps a failure from hanging the suite."""
    deadline = time.monotonic() + 90
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


class Cluster:
    def __init__(self, folder):
        self.folder, self.processes = folder, []
        self.scratch = folder / "scratch"
        self.scratch.mkdir()

    def start_scheduler(self):
        """It has no copy of the suite."""
        file = self.folder / "scheduler.json"
        self._start("scheduler", "--port", "0", "--scheduler-file", file, cwd=self.folder)
        wait_until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def start_worker(self, machine, *options, cwd=CHECKOUT, **environment):
        options = "--nthreads", "1", *(options or ["--no-nanny"])
        return self._start(
            "worker", self.address, *options, cwd=cwd, BENCH_MACHINE=machine, **environment
        )

    def wait_for(self, workers):
        with distributed.Client(self.address, set_as_default=False) as client:
            wait_until(lambda: len(client.nthreads()) == workers)

    def visits(self, machine):
        path = self.folder / f"{machine}.visits"
        lines = path.read_text().splitlines() if path.exists() else []
        return [json.loads(line) for line in dict.fromkeys(lines)]

    def gate(self, machine):
        return self.folder / f"{machine}.shut"

    def leftovers(self):
        return list(self.scratch.glob("hetero-bench-*"))

    def kill(self, process):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        self.processes.remove(process)

    def _start(self, *arguments, cwd, **environment):
        local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        inherited = {k: v for k, v in os.environ.items() if k != "OMP_NUM_THREADS"}
        process = subprocess.Popen(
            [sys.executable, "-m", "dask", *map(str, arguments), *local],
            cwd=cwd,
            env={
                **inherited,
                "TMPDIR": str(self.scratch),
                "GATES": str(self.folder),
                **environment,
            },
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self.processes.append(process)
        return process


@pytest.fixture
def cluster(tmp_path_factory):
    made = Cluster(tmp_path_factory.mktemp("cluster"))
    try:
        made.start_scheduler()
        yield made
    finally:
        for process in list(made.processes):
            made.kill(process)


@pytest.fixture
def own(tmp_path):
    """The options for a user's own workload and input."""
    folder = tmp_path / "copy"
    folder.mkdir()
    (folder / "workload.py").write_text(WORKLOAD)
    (folder / "neighbour.py").write_text(NEIGHBOUR)
    (tmp_path / "rows.fa").write_text(">one\nACGT-ACGT\n")
    return "--workloads", folder, "--input", tmp_path / "rows.fa"


@contextmanager
def client_process(*arguments):
    process = subprocess.Popen(
        [sys.executable, "-m", "bench", "run", *map(str, arguments)],
        cwd=CHECKOUT,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with process:
        try:
            yield process
        finally:
            process.kill()


def cases_in(folder):
    return store.load(folder).measurements if (folder / store.FILE_NAME).exists() else ()


def all_text_in(folder):
    for path in filter(Path.is_file, folder.rglob("*")):
        yield path.relative_to(folder).as_posix().encode() + path.read_bytes()
    with zipfile.ZipFile(folder / "slides.pptx") as deck:
        yield from map(deck.read, deck.namelist())


def test_each_machine_is_measured_once_and_a_killed_one_is_resumed(cluster, own, cli, tmp_path):
    out, remote = tmp_path / "out", ("run", "--cluster", cluster.address)
    cluster.start_worker("host-alpha", "--nanny", "--nworkers", "2")
    beta = cluster.start_worker("host-beta")
    cluster.wait_for(3)
    cluster.gate("host-beta").touch()

    beta_out, returned = out / "machine-2", []

    def kill_beta_halfway():
        try:
            wait_until(lambda: returned or (cluster.visits("host-beta") and cases_in(beta_out)))
        finally:
            beta.kill()  # The worker alone: its run has to notice.

    with ThreadPoolExecutor() as pool:
        killing = pool.submit(kill_beta_halfway)
        returned += cli(*remote, *own, *SELECTION, "--out", out)
        killing.result()
    status, _, errors = returned
    assert status == 1, errors
    assert "Unfinished on machine 2 (host-beta): its worker died" in errors
    assert "machine 2: This run stopped early: it has 1 of its 2" in (out / "report.md").read_text()
    (first,) = cases_in(out / "machine-2")
    alpha = (out / "machine-1/results.json").read_bytes()
    wait_until(lambda: not cluster.leftovers())

    # The workload was a copy, and ran without the nanny's limit on threads.
    ((_, source, threads),) = cluster.visits("host-alpha")
    assert Path(source).is_relative_to(cluster.scratch)
    assert threads is None

    for changed, cause in (
        (own[:2], "give rows.fa again with --input"),
        ((*own, "--sizes", "1M"), "--sizes was 4K,6K, now 1M"),
    ):
        status, _, errors = cli(*remote, *changed, "--resume", "--out", out)
        assert (status, cause in errors) == (2, True)

    cluster.gate("host-beta").unlink()
    cluster.start_worker("host-beta")
    cluster.start_worker("host-able")
    cluster.wait_for(4)
    status, output, errors = cli(*remote, *own, "--resume", "--out", out)
    assert status == 0, errors
    assert "host-able is left out: it was not in the cluster when this run began" in errors
    assert [len(cluster.visits(f"host-{name}")) for name in ("alpha", "beta", "able")] == [1, 2, 0]
    assert (out / "machine-1/results.json").read_bytes() == alpha
    assert cases_in(out / "machine-2")[0] == first
    assert store.load(out / "machine-2").input.records == 1
    rows = read_csv(out / "results.csv")
    assert [(row["machine"], row["size_bytes"], row["status"]) for row in rows] == [
        (f"machine {number}", size, "ok") for number in (1, 2) for size in ("4096", "6144")
    ]
    assert all(f"  machine {number}, 6 KiB: " in output for number in (1, 2))
    private = "host-alpha", "host-beta", "127.0.0.1", str(tmp_path), str(cluster.folder)
    assert not [word for text in all_text_in(out) for word in private if word.encode() in text]


def test_ctrl_c_stops_the_machines_while_another_run_waits_its_turn(cluster, own, tmp_path):
    cluster.start_worker("host-alpha")
    cluster.wait_for(1)
    cluster.gate("host-alpha").touch()
    options = "--cluster", cluster.address, *own, *SELECTION, "--out"
    with client_process(*options, tmp_path / "first") as first:
        ((agent, *_),) = wait_until(lambda: cluster.visits("host-alpha"))
        started = [psutil.Process(agent), *psutil.Process(agent).children(recursive=True)]
        assert cluster.leftovers()
        with client_process(*options, tmp_path / "second") as second:
            assert any("is held by another run" in line for line in second.stderr)
        first.send_signal(signal.SIGINT)
        errors = first.communicate()[1]
    assert first.returncode == 130
    assert errors.endswith("does the rest.\nerror: interrupted\n")
    assert "Traceback" not in errors
    wait_until(lambda: all(map(has_ended, started)) and not cluster.leftovers())
    assert len(cases_in(tmp_path / "first/machine-1")) == 1
    assert len(cluster.visits("host-alpha")) == 1


def test_machines_without_this_very_code_are_reported_and_not_measured(cluster, refused, tmp_path):
    out = tmp_path / "out"
    command = "run", "--cluster", cluster.address, "--out", out
    assert "it has no workers yet" in refused(*command)

    old, edited = (copy_checkout(tmp_path / name) for name in ("old", "edited"))
    edit(old / "bench/_version.py", f'"{bench.__version__}"', '"0.0.1"')
    edit(edited / "kernels/opencl/gapmap.cl", "\n", " \n")
    # This hides a copy that is installed where the tests run.
    (tmp_path / "bench.py").write_text("raise ModuleNotFoundError(\"No module named 'bench'\")")
    for name, folder in (("old", old), ("edited", edited), ("bare", tmp_path)):
        cluster.start_worker(name, cwd=folder)
    cluster.wait_for(3)
    error = refused(*command)
    assert "bare: it lacks hetero-bench (ModuleNotFoundError" in error
    assert "edited: it has other code under the version number" in error
    assert "old: it has version 0.0.1" in error
    assert not out.exists()


def test_workers_are_one_machine_if_they_share_a_kernel_or_a_given_name():
    from bench._cluster.machines import machines_of
    from bench._cluster.on_worker import survey

    ours = survey()
    workers = {
        "w1": {**ours, "name": "pod-b", "boot": "1", "version": "0.0.1"},
        "w2": {**ours, "name": "pod-a", "boot": "1"},
        "w3": {**ours, "name": "given", "boot": ""},
        "w4": {**ours, "name": "given", "boot": ""},
        "w5": {**ours, "name": "clone", "boot": "2"},
        "w6": {**ours, "name": "clone", "boot": "3"},
        "w7": "it hangs",
    }
    (clone, *usable), useless = machines_of(workers)
    assert [(m.name, m.worker, m.obstacle) for m in usable] == [
        ("given", "w3", ""),
        ("pod-a", "w2", ""),
    ]
    assert "2 machines have this name" in clone.obstacle
    assert sorted(useless) == ["w1", "w7"]


@pytest.mark.parametrize("listens", [False, True], ids=["refuses", "is silent"])
def test_an_address_that_does_not_answer_is_an_error(refused, monkeypatch, tmp_path, listens):
    monkeypatch.setattr("bench._cluster.connection._CONNECT_S", 0.5)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        if listens:
            reserved.listen()
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        error = refused("run", "--cluster", address, "--out", tmp_path / "out")
    assert f"no Dask scheduler answers at {address}" in error
    assert not (tmp_path / "out").exists()


def test_bad_calls_are_refused_before_the_cluster_is_asked(refused, own, monkeypatch, tmp_path):
    remote = "run", "--cluster", "nothing://127.0.0.1"
    assert "cannot use 'nothing://127.0.0.1' as a scheduler's address" in refused(*remote)
    assert "the address is empty" in refused("run", "--cluster", "")
    assert "standard input is none" in refused(*remote, "--input", "-")
    assert "cannot read" in refused(*remote, "--input", tmp_path / "absent.fa")
    assert "holds no run of a cluster" in refused(*remote, "--resume", "--out", tmp_path)
    (tmp_path / "cluster.json").write_text("{")
    assert "is damaged" in refused(*remote, "--resume", "--out", tmp_path)
    assert "already holds a cluster's run" in refused(*remote, "--out", tmp_path)
    assert "with --resume and --cluster" in refused("run", "--resume", "--out", tmp_path)
    monkeypatch.setattr(job, "_MOST_WORKLOAD_BYTES", 100)
    assert "give it a folder of its own" in refused(*remote, *own)
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert 'pip install ".[cluster]"' in refused(*remote)
