"""The CUDA backend's host code under each of its drivers, on a stand-in for NVIDIA's library."""

import importlib
import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import pytest

from bench._backends.cuda_driver import MODULES
from bench._backends.device import Device, Driver, Features, ZeroCopy
from bench._backends.listing import is_installed
from bench._plan import tuning_store
from bench._processes.worker import Worker
from bench._results import store
from bench._results.model import Tuning
from bench._units import MIB

import made_up
import stand_in_cuda
from support import bench, inventory, require, task_named

MODES = {"pageable", "staged", "pinned", "overlap", "zero-copy", "managed", "resident"}
ARGUMENTS = {"pycuda": "packed", "cuda-bindings": "pointers"}


@pytest.fixture(scope="module", params=MODULES)
def driver(request):
    if request.param == "pycuda":
        require(is_installed("pycuda"), "pycuda", "BENCH_TEST_NEEDS_PYCUDA")
    return request.param


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    can_build = sys.platform == "linux" and shutil.which("g++") and stand_in_cuda.headers()
    require(can_build, "Linux, g++ and the extra `cuda`", "BENCH_TEST_NEEDS_STAND_IN")
    return stand_in_cuda.build(tmp_path_factory.mktemp("stand-in"))


@pytest.fixture
def log(stand_in, monkeypatch, tmp_path):
    """New processes get the stand-in. This gives the lines that it has logged."""
    path = tmp_path / "driver.log"
    path.touch()
    for name, value in {**stand_in, "STAND_IN_LOG": str(path), "BENCH_CUDA_DRIVER": ""}.items():
        monkeypatch.setenv(name, value)
    return lambda: path.read_text().splitlines()


@pytest.fixture(scope="module")
def scene(stand_in, driver, tmp_path_factory):
    """Run a function of `scenes` on two cards. The driver must refuse nothing, unless told."""
    path = tmp_path_factory.mktemp("scenes") / "driver.log"
    settings = {"STAND_IN_LOG": str(path), "STAND_IN_CARDS": "2", "BENCH_CUDA_DRIVER": driver}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (stand_in | settings).items():
            patch.setenv(name, value)
        worker = Worker(importlib.import_module, "stand_in_cuda.scenes")

    def play(name, *arguments, may_be_refused=False):
        path.write_text("")
        result = worker.call(stand_in_cuda.play, name, *arguments, timeout_s=120)
        assert may_be_refused or not starting("refused", path.read_text().splitlines())
        return result

    with closing(worker):
        yield play


def starting(word, lines):
    return [line.removeprefix(f"{word} ") for line in lines if line.startswith(word)]


def modes_that_passed(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return set(re.findall(r"(?m)^ok +\w+ +cuda:\d +(\S+)", done.stdout))


def listing(**environment):
    found = json.loads(bench("devices", "--json", **environment).stdout)
    drivers = [each["driver"] for each in found["devices"] if each["id"].startswith("cuda")]
    return drivers, [each for each in found["missing"] if each["backend"] == "cuda"]


def test_every_mode_is_right_and_the_chosen_driver_makes_the_launches(log, driver):
    selection = "--devices", "cuda", "--workloads", "revcomp", "--variants", "tuned"
    done = bench("check", *selection, "--sizes", 100003, BENCH_CUDA_DRIVER=driver)
    assert modes_that_passed(done) == MODES
    assert not starting("refused", log())
    assert f"revcomp_tuned {ARGUMENTS[driver]}" in starting("launch", log())


def test_a_users_kernels_get_numbers_constants_textures_and_copies(log, driver):
    command = sys.executable, stand_in_cuda.HERE / "question.py"
    environment = os.environ | {"BENCH_CUDA_DRIVER": driver}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert any("weigh" in line for line in starting("launch", log()))
    assert not starting("refused", log())


def test_managed_memory_goes_up_before_the_kernel_and_all_of_it_ends_on_the_host(scene):
    phases, lines = scene("sample", "revcomp", "managed")
    assert phases == {"upload", "kernel", "download"}
    steps = [line.split()[1] for line in lines]
    assert steps == ["card0", "card0", "revcomp_tuned", "host", "host"]


def test_the_finishing_step_does_not_wait_for_all_of_a_managed_input(scene):
    assert scene("prefetches_before_finishing") == ["host 20"]


def test_a_card_without_concurrent_access_gets_no_prefetch(scene):
    phases, lines = scene("managed_without_concurrent_access")
    assert (phases, starting("prefetch", lines)) == ({"kernel", "download"}, [])


def test_an_array_of_one_byte_is_not_taken_for_an_address(scene):
    assert scene("round_trip_of_one_byte") == 165


def test_a_warm_sample_makes_no_event(scene, driver):
    assert scene("sample", "revcomp", "pinned")[1] == [f"launch revcomp_tuned {ARGUMENTS[driver]}"]


def test_the_events_of_a_span_are_not_used_again_while_it_is_held(scene):
    before, after = scene("joined_span_before_and_after_more_commands")
    assert before == after
    assert before[1] > 0


def test_native_threads_can_replay_a_launch_from_the_raw_handles(scene):
    assert scene("replay_on_threads", 4) == [({0}, True)] * 4


def test_a_large_array_is_registered_while_it_lives(scene):
    assert scene("round_trip_through_registered_memory") == [True, True]


def test_a_buffer_is_freed_with_its_last_part_whichever_card_is_current(scene):
    assert scene("free_memory_around_a_buffer") == (MIB, 0)


def test_what_a_card_would_refuse_is_an_error(scene):
    failed, lines = scene("mistakes", may_be_refused=True)
    assert all(failed)
    assert [line.split()[1] for line in dict.fromkeys(starting("refused", lines))] == [
        *("NOT_READY", "INVALID_VALUE", "INVALID_VALUE"),
        *("OUT_OF_MEMORY", "INVALID_HANDLE", "INVALID_CONTEXT"),
    ]


def test_pycuda_is_used_where_it_is_installed(log):
    (found,), _ = listing()
    assert f", through {'pycuda' if is_installed('pycuda') else 'cuda-bindings'} " in found


def test_a_pycuda_that_does_not_load_is_passed_over_unless_it_was_asked_for(log, tmp_path):
    (tmp_path / "pycuda.py").write_text("raise ImportError('libcurand.so.10 is missing')")
    path = f"{tmp_path}{os.pathsep}{os.environ['PYTHONPATH']}"
    assert ", through cuda-bindings " in listing(PYTHONPATH=path)[0][0]
    drivers, (gap,) = listing(PYTHONPATH=path, BENCH_CUDA_DRIVER="pycuda")
    assert not drivers
    assert "libcurand" in gap["reason"]


def test_an_unknown_driver_is_told_the_choices(log):
    drivers, (gap,) = listing(BENCH_CUDA_DRIVER="cupy")
    assert (drivers, gap["reason"]) == ([], "BENCH_CUDA_DRIVER is 'cupy'")
    assert "pycuda or cuda-bindings" in gap["cure"]


def test_a_tuning_holds_under_either_driver_and_from_before_there_was_a_choice(
    monkeypatch, tmp_path
):
    monkeypatch.setenv("BENCH_TUNINGS", str(tmp_path))
    task, tuning = task_named("gapmap"), Tuning(64, 128)

    def card(driver):
        info = replace(made_up.DEVICES[3], driver=driver)
        return Device(info, Driver("", "cuda"), Features(0, ZeroCopy(None)))

    def found(driver):
        return list(tuning_store.stored_tunings([card(driver)], [task]).values())

    tuning_store.store(task, card("CUDA 13.0, NVRTC 12.9"), tuning)
    assert found("CUDA 13.0, NVRTC 12.9, through pycuda 2026.1") == [tuning]
    assert found("CUDA 13.0, NVRTC 12.9, through cuda-bindings 12.9.2") == [tuning]
    assert found("CUDA 13.0, NVRTC 13.0, through pycuda 2026.1") == []


@pytest.mark.slow
def test_a_run_is_timed_by_events_and_its_results_name_the_driver(log, driver, tmp_path):
    selection = "--devices", "cuda", "--workloads", "revcomp", "--sizes", "4K", "--quick"
    done = bench("run", *selection, "--out", tmp_path / "run", BENCH_CUDA_DRIVER=driver)
    assert done.returncode == 0, done.stdout + done.stderr
    results = store.load(tmp_path / "run")
    (card,) = (device for device in results.devices if device.id == "cuda:0")
    assert f", through {driver} " in card.driver
    timed = [each for each in results.measurements if each.case.device == card.id]
    assert {(each.status, each.clock_fault) for each in timed} == {("ok", "")}
    assert not starting("refused", log())


@pytest.mark.slow
def test_rounds_textures_and_a_split_between_two_cards_are_right(log, driver):
    settings = {"BENCH_CUDA_DRIVER": driver, "STAND_IN_CARDS": "2"}
    for mode, devices, selection in (
        ("managed", "cuda:1", "spmv --set dtype=float32 --set iterations=2 --variants tuned"),
        ("pinned", "cuda:1", "spmv --set dtype=float32 --set iterations=2 --variants texture"),
        ("split", "cuda:0+cuda:1", "gapmap --variants tuned"),
    ):
        options = "--devices", devices, "--modes", mode, "--workloads", *selection.split()
        done = bench("check", *options, "--sizes", "20K", **settings)
        assert done.returncode == 0, done.stdout + done.stderr
        assert re.search(rf"(?m)^ok .* {re.escape(devices)} +{mode} ", done.stdout)
    assert not starting("refused", log())


def test_on_a_real_card_every_mode_is_right_under_each_driver(driver):
    if not any(device.info.backend == "cuda" for device in inventory().devices):
        pytest.skip("there is no CUDA device")
    assert all(f", through {driver} " in each for each in listing(BENCH_CUDA_DRIVER=driver)[0])
    # The larger size takes several chunks, and arrays that are registered.
    selection = "--devices", "cuda:0", "--workloads", "gapmap,revcomp,spmv", "--sizes", "100003,20M"
    done = bench("check", *selection, "--modes", ",".join(sorted(MODES)), BENCH_CUDA_DRIVER=driver)
    assert modes_that_passed(done) == MODES
