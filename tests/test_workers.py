from contextlib import closing

import psutil
import pytest

from bench._run.remote import RemoteStation
from bench._run.worker import HangError, WorkerError

import jobs
from support import bench, copy_checkout, edit, inventory, opencl_cpu, read_csv


@pytest.fixture
def station():
    with closing(RemoteStation(inventory().devices[0], {}, timeout_s=5)) as station:
        yield station


def test_a_worker_that_aborts_is_explained_and_replaced(station):
    first = station.call(jobs.process_id)
    with pytest.raises(WorkerError, match=r"the worker died .*: the driver gave up"):
        station.call(jobs.abort)
    assert station.call(jobs.process_id) != first


def test_a_worker_that_hangs_is_ended_and_a_second_hang_gives_the_device_up(station):
    first = station.call(jobs.process_id)
    for _ in range(2):
        with pytest.raises(HangError, match="no answer within 5 s"):
            station.call(jobs.hang)
    assert not psutil.pid_exists(first)
    with pytest.raises(WorkerError, match="given up"):
        station.call(jobs.process_id)


def test_a_kernel_that_crashes_its_driver_costs_only_its_own_rows(tmp_path):
    crash = "*(volatile __global uint *)(ulong)8 = 1; counts[block] = residues;\n}\n\n#if CPU"
    source = copy_checkout(tmp_path) / "kernels/opencl/gapmap.cl"
    edit(source, "counts[block] = residues;\n}\n\n#if CPU", crash)
    selection = "--devices", opencl_cpu().info.id, "--sizes", "64K"
    assert bench("run", "--quick", *selection, "--out", "out", cwd=tmp_path).returncode == 1
    rows = read_csv(tmp_path / "out/results.csv")
    (crashed,) = [row for row in rows if row["status"] != "ok"]
    assert (crashed["workload"], crashed["variant"], len(rows)) == ("gapmap", "naive", 16)
    assert "the worker died" in crashed["reason"]


def test_pocl_without_a_linker_gives_the_cure_and_the_other_devices_run(tmp_path):
    device = opencl_cpu()
    if "pyopencl" not in (device.driver_library or ""):
        pytest.skip("a system's PoCL finds its linker without PATH")
    selection = "--devices", f"serial,{device.info.id}", "--sizes", "4K", "--modes", "host,pinned"
    done = bench("check", *selection, PATH="/nonexistent", POCL_CACHE_DIR=str(tmp_path))
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "4 failed, 2 ok")
    assert "apt install binutils" in done.stdout
