"""Running the product as a user does."""

import csv
import os
import shutil
import subprocess
import sys
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from bench._inputs.records import Records
from bench._measure.comparing import compare
from bench._measure.feasibility import blank_measurement
from bench._plan.cases import native_case
from bench._plan.discovery import discover
from bench._plan.plan import make_plan
from bench._plan.tasks import select_tasks
from bench._results import store
from bench._run import datasets
from bench._run.remote_worker import RemoteWorker
from bench._workloads.loading import shipped_task

import jobs

CHECKOUT = Path(__file__).resolve().parents[1]
STORED = CHECKOUT / "tests" / "stored"
FLOAT_TASKS = [
    f"{workload} dtype={dtype}"
    for workload in (
        "chisq points=64",
        "chisq points=4096",
        "neuron",
        "spmv iterations=2",
        "matmul",
    )
    for dtype in ("float32", "float64")
]


@cache
def inventory():
    return discover()


def task_named(name):
    """As in `kmers k=9`. A parameter that is left out has its first usual value."""
    return shipped_task(name.split()[0], **settings_in(name))


def settings_in(name):
    pairs = (setting.split("=") for setting in name.split()[1:])
    return {key: int(text) if text.isdecimal() else text for key, text in pairs}


def with_features(device, **changes):
    return replace(device, features=replace(device.features, **changes))


def kernel_devices():
    return [device for device in inventory().devices if device.runs_kernels]


def require(is_there, what, variable):
    """Skip the test, unless the variable says that this machine is meant to have it."""
    if not is_there:
        (pytest.fail if os.environ.get(variable) else pytest.skip)(f"it needs {what}")


def opencl_cpu():
    found = [device for device in kernel_devices() if device.info.kind == "cpu"]
    require(found, "an OpenCL CPU device, which `setup` fetches", "BENCH_TEST_NEEDS_OPENCL")
    return found[0]


@contextmanager
def worker_for(device, workload="gapmap", size=1 << 20, mode=None):
    """A worker with one dataset, and the blank measurement of a case on it."""
    task = task_named(workload)
    shared = datasets.shared_dataset(task, size, seed=1)
    case = native_case(task, shared.problem.size, device)
    with closing(RemoteWorker(device, {(task.name, case.size_bytes): shared})) as worker:
        yield worker, blank_measurement(replace(case, mode=mode or case.mode), task, device)


def plan_of(selection, found, free_memory, usual=(), file=None):
    tasks = select_tasks(selection.workloads, selection.settings, file)
    return make_plan(selection, found, tasks, free_memory, True, usual)


@cache
def edges_of(name):
    return datasets.edge_datasets(task_named(name), seed=1)


def interpreted_on(name, row, seed=1):
    task = task_named(name)
    tiling = task.description.arrays(len(row), *task.values.values(), file=Records.of(row))
    return datasets.interpreted_dataset(task, task.example_of(tiling, seed))


def repeated_to(name, size, pattern):
    task = task_named(name)
    task = task.configured(task.values, Records.join([("pattern", pattern.tobytes())]))
    return datasets.shared_dataset(task, size, seed=1).open()


def assert_only_own_tiles_written(worker, case, edges, tiles=None):
    """By default, on the inner tiles of the edge that has the most."""
    dataset = max(edges, key=lambda each: len(each.problem.tiles))
    tiles = tiles or dataset.problem.tiles[1:-1]
    assert tiles
    before, after = worker.call(jobs.run_tiles, case, dataset, tiles)
    output = dataset.problem.kernel_arrays[-1]
    span, scale = output.span(tiles), dataset.allowed(output)
    scale = scale if isinstance(scale, tuple) else scale[span]
    compare(output.name, dataset.arrays[output.name][span], after[span], "inside", scale)
    after[span] = before[span]
    assert np.array_equal(before, after, equal_nan=True)


def script(text, folder, *arguments):
    (folder / "script.py").write_text(text)
    environment = {**os.environ, "PYTHONUTF8": "1", "PYTHONPATH": str(CHECKOUT)}
    command = [sys.executable, "script.py", *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def bench(*arguments, cwd=CHECKOUT, python=sys.executable, **environment):
    done = subprocess.run(
        [python, "-m", "bench", *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, "PYTHONUTF8": "1", **environment},
        capture_output=True,
        encoding="utf-8",
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def status_with_no_reader(*arguments):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as pipe:
        command = [sys.executable, "-m", "bench", *map(str, arguments)]
        return subprocess.run(command, cwd=CHECKOUT, stdout=pipe, stderr=pipe).returncode


def copy_checkout(folder):
    for name in ("bench", "kernels", "reference"):
        shutil.copytree(CHECKOUT / name, folder / name)
    return folder


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def public_data(name):
    """Public files are not part of the project. BENCH_TEST_DATA names the folder that has them."""
    folder = os.environ.get("BENCH_TEST_DATA")
    if not (folder and (path := Path(folder, name)).exists()):
        pytest.skip(f"{name} is in no folder that BENCH_TEST_DATA names")
    return path


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def drop_last_case(folder):
    """Leave a run as a kill before its last case would have."""
    results = store.load(folder)
    cut = replace(results, measurements=results.measurements[:-1], ceilings_pending=True)
    store.save(cut, folder)
