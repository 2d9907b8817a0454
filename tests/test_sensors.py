"""Limits, load and energy. Files that stand for the system's are made up."""

import json
import os
import subprocess
import sys
import time
from types import SimpleNamespace

import numba
import numpy as np
import psutil
import pynvml
import pytest

from bench import _containers, _machine
from bench._backends import parallel_loop
from bench._backends.device import PciAddress
from bench._measure.device_worker import DeviceWorker
from bench._measure.intrinsics import load_word, swap_word
from bench._measure.sampling import StopRule
from bench._measure.sensors import energy, processor
from bench._measure.sensors.card import Card, find_card
from bench._measure.sensors.energy import Counter, mean_power, measure_energy
from bench._measure.sensors.processor import Load
from bench._measure.sensors.watch import Watch
from bench._measure.stopwatch import Method
from bench._results.model import Conditions
from bench._units import MIB

from support import CHECKOUT, kernel_devices, worker_for


def lay_out(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")


@pytest.mark.parametrize(
    ("group", "files", "cores"),
    [
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/", {"cpu.max": "250000 100000"}, 2),
        ("0::/", {"cpu.max": "10000 100000"}, 1),
        ("0::/a/b", {"a/cpu.max": "400000 100000", "a/b/cpu.max": "800000 100000"}, 4),
        ("2:cpu:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, 64),
        (
            "3:cpu,cpuacct:/not/mounted/here",
            {"cpu,cpuacct/cpu.cfs_quota_us": 300000, "cpu,cpuacct/cpu.cfs_period_us": 100000},
            3,
        ),
    ],
)
def test_a_containers_quota_limits_the_cores(tmp_path, monkeypatch, group, files, cores):
    lay_out(tmp_path, {"proc/self/cgroup": group})
    lay_out(tmp_path / "sys/fs/cgroup", files)
    monkeypatch.setattr(_containers, "ROOT", tmp_path)
    monkeypatch.setattr(_machine, "allowed_cores", lambda: list(range(64)))
    assert _machine.usable_cores.__wrapped__() == cores


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="there is no affinity here")
def test_every_cpu_device_keeps_to_the_affinity():
    listing = subprocess.check_output(
        [sys.executable, "-m", "bench", "devices", "--json"],
        cwd=CHECKOUT,
        preexec_fn=lambda: os.sched_setaffinity(0, _machine.allowed_cores()[-1:]),
    )
    devices = json.loads(listing)["devices"]
    assert {device["compute_units"] for device in devices if device["kind"] == "cpu"} == {1}


def test_a_quota_that_stops_a_case_and_a_hot_core_are_named(tmp_path, monkeypatch):
    hot = f"devices/system/cpu/cpu{_machine.allowed_cores()[0]}/thermal_throttle"

    def count(times):
        stat = f"nr_periods 90\nnr_throttled {times}"
        lay_out(tmp_path, {"proc/self/cgroup": "0::/", "sys/fs/cgroup/cpu.stat": stat})
        lay_out(tmp_path, {f"{hot}/core_throttle_count": times})

    monkeypatch.setattr(_containers, "ROOT", tmp_path)
    monkeypatch.setattr(processor, "SYSTEM", tmp_path)
    count(5)
    watch = Watch([])
    assert watch.end().throttling == ()
    count(6)
    assert watch.end().throttling == ("the CPU's temperature", "the container's CPU quota")


def test_other_load_is_what_is_busy_and_not_ours(monkeypatch):
    monkeypatch.setattr(processor, "allowed_cores", lambda: list(range(8)))
    assert Load(wall=2, own=4, idle=6, accounted=16).other_cores(Load(0, 0, 0, 0)) == 3
    assert Load(wall=2, own=4, idle=0, accounted=0).other_cores(Load(0, 0, 0, 0)) is None


def test_a_busy_neighbour_is_seen():
    command = [sys.executable, "-c", "print(flush=True)\nwhile True: pass"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as neighbour:
        try:
            neighbour.stdout.readline()
            watch = Watch([])
            time.sleep(0.5)
            assert watch.end().other_cores >= 0.5
        finally:
            neighbour.kill()


@pytest.mark.parametrize(
    ("step_s", "wraps_at", "watts"),
    [
        (0.001, None, 200),
        (0.13, None, 200),
        (0.001, 150, None),
        (0.001, 150, 200),
        (99, None, None),
    ],
)
def test_power_is_exact_though_the_counter_moves_in_steps(step_s, wraps_at, watts):
    now = 0.2

    def sleep(seconds):
        nonlocal now
        now += seconds

    def joules():
        total = 200 * step_s * (now // step_s)
        return total % wraps_at if wraps_at else total

    known_wrap = wraps_at if watts else None
    found = mean_power(Counter("card", joules, known_wrap), lambda: now, sleep)
    if watts and found:
        assert found[0] == pytest.approx(watts, rel=0.005)
        assert found[1] >= energy.WINDOW_S
    assert bool(found) == bool(watts)


def test_a_runs_energy_is_its_time_at_the_power_of_each_part():
    def drawing(part, watts):
        return Counter(part, lambda: watts * time.perf_counter())

    counters = [drawing("CPU package", 40), drawing("CPU package", 60), drawing("card", 300)]
    found = measure_energy(lambda: time.sleep(0.01) or 0.5, [*counters, Counter("x", lambda: None)])
    assert {each.part: each.joules for each in found} == pytest.approx(
        {"CPU package": 50, "card": 150}, rel=0.1
    )


def test_rapl_gives_each_package_and_its_memory_once(tmp_path, monkeypatch):
    zones = {"0": "package-0", "0:0": "core", "0:1": "dram", "1": "package-1", "2": "psys"}
    for zone, name in zones.items():
        files = {"name": name, "energy_uj": 2_500_000, "max_energy_range_uj": 9_000_000}
        lay_out(tmp_path / f"class/powercap/intel-rapl:{zone}", files)
    (tmp_path / "class/powercap/intel-rapl:1/energy_uj").unlink()  # As if only root could read it.
    monkeypatch.setattr(processor, "SYSTEM", tmp_path)
    found = [(each.part, each.joules(), each.wraps_at) for each in processor.energy_counters()]
    assert found == [("CPU package", 2.5, 9), ("host memory", 2.5, 9)]


@pytest.mark.parametrize(("cpu", "counters"), [("AMD EPYC 7601", 2), ("Intel Xeon 9282", 4)])
def test_dies_that_mirror_their_packages_counter_count_once(tmp_path, monkeypatch, cpu, counters):
    for zone in range(4):
        files = {"name": f"package-{zone // 2}-die-{zone % 2}", "energy_uj": 1}
        lay_out(tmp_path / f"class/powercap/intel-rapl:{zone}", files)
    monkeypatch.setattr(processor, "SYSTEM", tmp_path)
    monkeypatch.setattr(processor, "cpu_name", lambda: cpu)
    assert len(list(processor.energy_counters())) == counters


def raising(error):
    def call(*arguments, **options):
        raise error

    return call


@pytest.mark.parametrize(("said", "mhz"), [(4, None), (0, None), (3504.4, 3504)])
def test_a_clock_that_cannot_be_true_is_left_out(monkeypatch, said, mhz):
    monkeypatch.setattr(psutil, "cpu_freq", lambda: SimpleNamespace(current=said), raising=False)
    assert processor.mhz() == mhz


def test_sensors_that_fail_cost_only_their_own_readings(tmp_path, monkeypatch):
    lay_out(tmp_path, {"proc/self/cgroup": "odd\n0::/", "sys/fs/cgroup/cpu.stat": "nr_throttled"})
    monkeypatch.setattr(_containers, "ROOT", tmp_path)
    monkeypatch.setattr(psutil, "cpu_freq", raising(SystemError()), raising=False)
    monkeypatch.setattr(psutil, "cpu_times", raising(RuntimeError()))
    monkeypatch.setattr(pynvml, "nvmlDeviceGetComputeRunningProcesses", raising(TypeError()))
    monkeypatch.setattr(pynvml, "nvmlDeviceGetClockInfo", lambda handle, clock: 1980)
    watch = Watch([Card(None)])
    watch.look()
    assert watch.end() == Conditions(gpu_mhz=1980, gpu_memory_mhz=1980)


@pytest.mark.parametrize(
    "error", [PermissionError(), UnicodeError(), subprocess.CalledProcessError(1, "sysctl")]
)
def test_a_cpu_that_cannot_be_described_still_has_a_name(monkeypatch, error):
    monkeypatch.setattr(_machine, "_sysctl", raising(error))
    monkeypatch.setattr(_machine, "Path", raising(error))
    assert _machine.cpu_name.__wrapped__()
    assert _machine.cache_bytes.__wrapped__() == 0


def test_a_card_that_is_forbidden_to_us_hides_no_other(monkeypatch):
    def handle(index):
        if index == 0:
            raise pynvml.NVMLError(pynvml.NVML_ERROR_NO_PERMISSION)
        return index

    monkeypatch.setattr(pynvml, "nvmlInit", lambda: None)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetCount", lambda: 3)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetHandleByIndex", handle)
    monkeypatch.setattr(
        pynvml, "nvmlDeviceGetPciInfo", lambda bus: SimpleNamespace(domain=0, bus=bus, device=0)
    )
    assert find_card(PciAddress(0, 2, 0)) == Card(2)


@pytest.mark.parametrize(
    ("model", "others"), [(pynvml.NVML_DRIVER_WDDM, None), (pynvml.NVML_DRIVER_WDM, 2)]
)
def test_the_desktop_of_windows_is_no_other_user_of_the_card(monkeypatch, model, others):
    processes = [SimpleNamespace(pid=pid) for pid in (4, 5, 6)]
    monkeypatch.setattr(pynvml, "nvmlDeviceGetComputeRunningProcesses", lambda handle: processes)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetCurrentDriverModel", lambda handle: model)
    assert Card(None).other_programs() == others


@pytest.mark.skipif(numba.config.NUMBA_NUM_THREADS < 2, reason="it takes two threads")
def test_a_free_thread_takes_the_pieces_that_a_busy_one_has_not_reached():
    @numba.njit(nogil=True)
    def piece(marks, all_marks):
        """The first piece lasts until the second is done, which a fixed share leaves behind it."""
        if marks.ctypes.data == all_marks.ctypes.data:
            for _ in range(1 << 32):
                if load_word(all_marks.ctypes.data + 8):
                    break
            else:
                return
        swap_word(marks.ctypes.data, marks[0] + 1)

    marks = np.zeros(8, np.int64)
    pieces = [[slice(n, n + 1), slice(0, 8)] for n in range(8)]
    parallel_loop.bind(piece, [marks, marks], (), pieces, 2)()
    assert list(marks) == [1] * 8


@pytest.mark.parametrize(
    "device",
    [d for d in kernel_devices() if "CUDA" in d.info.driver],
    ids=lambda device: device.info.id,
)
def test_an_nvidia_card_gives_its_clocks_and_its_energy(device):
    with worker_for(device, "revcomp", 64 * MIB, "resident") as (worker, blank):
        found = worker.call(DeviceWorker.measure, blank, Method(StopRule(0.1), "cold", True))
    assert min(found.conditions.gpu_mhz, found.conditions.gpu_memory_mhz) > 100
    (card,) = (each for each in found.energy if each.part == "card")
    assert 5 < card.joules / min(found.samples.total) < 5000
