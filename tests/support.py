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

import pytest

from bench._run import datasets
from bench._run.discovery import discover
from bench._run.obstacles import blank_measurement
from bench._run.plan import native_case
from bench._run.remote import RemoteStation
from bench._workloads.registry import workload_of

CHECKOUT = Path(__file__).resolve().parents[1]


@cache
def inventory():
    return discover()


def kernel_devices():
    return [device for device in inventory().devices if device.has_buffers]


def opencl_cpu():
    for device in kernel_devices():
        if device.info.kind == "cpu":
            return device
    pytest.skip("there is no OpenCL CPU device")


@contextmanager
def station_for(device, workload="gapmap", size=1 << 20, mode=None):
    """A worker with one dataset, and the blank measurement of a case on it."""
    shared = datasets.shared_dataset(
        workload_of(workload), size, workload_of(workload).generate(1), seed=1
    )
    case = native_case(workload, size, device)
    with closing(RemoteStation(device, {(workload, size): shared})) as station:
        yield station, blank_measurement(replace(case, mode=mode or case.mode), device)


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
    path = Path(os.environ.get("BENCH_TEST_DATA", CHECKOUT.parent / "shared" / "data"), name)
    if not path.exists():
        pytest.skip(f"{name} is not in the folder of public test data")
    return path
