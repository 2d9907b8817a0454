"""Faults that people have met in real drivers. Each costs only that driver's rows."""

import importlib.util
import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from bench import _machine
from bench._backends import opencl_drivers
from bench._plan.discovery import discover
from bench._processes.worker import Worker
from bench._units import format_size

import jobs
from support import opencl_cpu

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it registers drivers in files")

ONE_CASE_EACH = "--workloads gapmap --modes host,pinned --variants tuned --sizes 4K".split()
STUB = """
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
__attribute__((constructor)) static void load(void) { fputs("%s\\n", stderr); %s; }
"""


@pytest.fixture
def pocl():
    device = opencl_cpu()
    if "Portable Computing Language" not in device.info.driver:
        pytest.skip("the fault is made through PoCL's settings")
    return device


@pytest.fixture
def register(tmp_path, monkeypatch):
    """Replaces the system's drivers. Each keyword is a file, with the library that it names."""

    def write(**libraries):
        for name, library in libraries.items():
            (tmp_path / f"{name}.icd").write_text(f"{library}\n")
        monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path))
        monkeypatch.delenv("OCL_ICD_FILENAMES", raising=False)

    return write


def stub_driver(path, words, action):
    if not shutil.which("cc"):
        pytest.skip("a stub driver needs a C compiler")
    command = ["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", path]
    subprocess.run(command, input=STUB % (words, action), text=True, check=True)
    return path


def opencl_of(inventory):
    drivers = [
        device.info.driver for device in inventory.devices if device.info.backend == "opencl"
    ]
    return drivers, [str(gap) for gap in inventory.missing if gap.backend == "opencl"]


def row_of_the_faulty(cli, device):
    status, output, _ = cli("check", *ONE_CASE_EACH, "--devices", f"serial,{device.info.id}")
    assert (status, output.splitlines()[-1]) == (1, "1 failed, 1 ok")
    (row,) = (line for line in output.splitlines() if line.startswith("failed"))
    assert device.info.id in row
    return row


def test_no_platform_at_all_leaves_the_host_and_says_what_to_install(
    register, tmp_path, monkeypatch
):
    installed, without_pocl = Path(importlib.util.find_spec("pyopencl").origin).parent, tmp_path
    for folder in installed.parent.glob("pyopencl*"):
        ignore = shutil.ignore_patterns("*.icd", "__pycache__")
        shutil.copytree(folder, without_pocl / folder.name, copy_function=os.symlink, ignore=ignore)
    monkeypatch.syspath_prepend(without_pocl)
    monkeypatch.delitem(sys.modules, "pyopencl", raising=False)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))  # Where `setup` has fetched nothing.
    register()
    found = discover()
    drivers, (gap,) = opencl_of(found)
    assert (drivers, [each.info.id for each in found.devices][1:3]) == ([], ["serial", "threads"])
    assert "no driver is installed" in gap
    assert opencl_drivers.INSTALL_CURE in gap


@pytest.mark.parametrize(
    ("variable", "value", "cure"),
    [
        ("POCL_DEVICES", "none", "unset POCL_DEVICES"),
        ("POCL_CACHE_DIR", f"{os.devnull}/cache", "set POCL_CACHE_DIR to a folder that can be"),
    ],
)
def test_an_empty_platform_is_named_with_its_cure(pocl, monkeypatch, variable, value, cure):
    monkeypatch.setenv(variable, value)
    drivers, gaps = opencl_of(discover())
    (gap,) = (gap for gap in gaps if Path(pocl.driver.library).name in gap)
    assert pocl.info.driver not in drivers
    assert f"(it loads, but lists none). To get it, {cure}" in gap


def test_a_driver_under_three_names_is_listed_once(register, tmp_path):
    healthy = opencl_cpu()
    roundabout = Path(healthy.driver.library)
    if roundabout.is_absolute():
        roundabout = roundabout.parent / ".." / roundabout.parent.name / roundabout.name
    register(a=healthy.driver.library, b=healthy.driver.library, c=roundabout)
    drivers, gaps = opencl_of(discover())
    assert (drivers.count(healthy.info.driver), gaps) == (1, [])


def test_drivers_that_abort_hang_or_are_half_removed_leave_the_healthy_one_its_results(
    cli, register, tmp_path, monkeypatch
):
    hanging = stub_driver(tmp_path / "libhangs.so", "waiting for the card", "for (;;) pause()")
    register(
        aborts=stub_driver(tmp_path / "libaborts.so", "no kernel module", "abort()"),
        blank="",
        dangling="libnonesuch.so",
        hangs=hanging,
        healthy=opencl_cpu().driver.library,
    )
    call = Worker.call

    def impatient_once_started(worker, method, *arguments, timeout_s):
        if arguments == (str(hanging),):
            call(worker, jobs.process_id, timeout_s=timeout_s)
            timeout_s = 2
        return call(worker, method, *arguments, timeout_s=timeout_s)

    monkeypatch.setattr(Worker, "call", impatient_once_started)
    status, output, errors = cli("check", *ONE_CASE_EACH, "--devices", "opencl:0")
    assert (status, output.splitlines()[-1]) == (0, "1 ok")
    for file, cause in {
        "aborts.icd": "libaborts.so gave no device (the worker died (Aborted): no kernel module)",
        "blank.icd": "is empty or cannot be read",
        "dangling.icd": "libnonesuch.so gave no device (it cannot be loaded",
        "hangs.icd": "no answer within 2 s, so the worker was ended: waiting for the card",
    }.items():
        (line,) = (line for line in errors.splitlines() if cause in line)
        assert "To get it, reinstall that driver, or" in line
        assert line.endswith(f" {tmp_path / file}.")


def test_a_device_that_cannot_compile_gets_the_compilers_words_and_the_cure(cli, pocl, monkeypatch):
    monkeypatch.setenv("POCL_EXTRA_BUILD_FLAGS", "-D__kernel=bad")
    row = row_of_the_faulty(cli, pocl)
    assert "does not compile: " in row
    assert "unknown type name 'bad'" in row
    assert "unset POCL_EXTRA_BUILD_FLAGS" in row


def forget_the_memory(backend, library):
    """As PoCL 7 answers in a sandbox without /sys."""
    backend.cl.Device.global_mem_size = 0
    return backend.list_devices(library)[0].info.memory_bytes


def test_a_cpu_whose_driver_cannot_tell_its_memory_has_the_hosts(pocl):
    library = pocl.driver.library
    environment = opencl_drivers.environment([library])
    with closing(Worker(importlib.import_module, pocl.driver.module, environment=environment)) as w:
        assert w.call(forget_the_memory, library, timeout_s=60) == _machine.total_memory()


def predate_the_cpu(backend):
    """As PoCL 3.0 answers on AMD's Zen 5."""
    cl = backend.cl

    def build(program):
        raise cl.Error("error: unknown target CPU 'generic'")

    cl.Platform.version, cl.Program.build = "OpenCL 3.0 PoCL 3.0-rc2 Linux", build


def test_a_pocl_that_is_older_than_the_cpu_lists_no_device_and_names_the_cure(
    pocl, monkeypatch, no_shortcuts
):
    call = Worker.call

    def call_an_old_pocl(worker, method, *arguments, timeout_s):
        if "pocl" in str(arguments).lower():
            call(worker, predate_the_cpu, timeout_s=timeout_s)
        return call(worker, method, *arguments, timeout_s=timeout_s)

    monkeypatch.setattr(Worker, "call", call_an_old_pocl)
    drivers, gaps = opencl_of(discover())
    assert pocl.info.driver not in drivers
    assert "older than this CPU. To get it, run `python -m bench setup`" in " ".join(gaps)


def test_a_link_failure_at_launch_is_a_failure_with_the_cure_and_no_wrong_answer(
    cli, pocl, tmp_path, monkeypatch
):
    # A system's PoCL finds its linker without PATH, but its Clang looks in COMPILER_PATH first.
    (tmp_path / "ld").write_text("#!/bin/sh\necho 'ld: cannot find -lgcc' >&2\nexit 1\n")
    (tmp_path / "ld").chmod(0o755)
    monkeypatch.setenv("COMPILER_PATH", str(tmp_path))
    monkeypatch.setenv("PATH", "/nonexistent")
    monkeypatch.setenv("POCL_CACHE_DIR", str(tmp_path / "cache"))
    row = row_of_the_faulty(cli, pocl)
    assert "does not compile" not in row
    assert "run `python -m bench setup`" in row


def test_a_buffer_that_is_too_large_is_skipped_with_the_limit_and_the_way_out(
    cli, pocl, monkeypatch
):
    monkeypatch.setenv("POCL_MEMORY_LIMIT", "1")
    (limit,) = (d.features.largest_buffer for d in discover().devices if d.info.id == pocl.info.id)
    selection = *ONE_CASE_EACH, "--devices", pocl.info.id, "--sizes", limit + 1
    status, output, _ = cli("check", *selection)
    assert (status, output.splitlines()[-1]) == (0, "1 ok, 1 skipped")
    assert f"largest buffer is {format_size(limit)}; staged" in output
