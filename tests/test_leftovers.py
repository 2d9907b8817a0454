"""However a process of ours ends, nothing of it stays."""

import ctypes
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from bench._backends import host
from bench._processes import shared_memory

from support import CHECKOUT, worker_for

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it sends signals")


def hang_in_a_driver(worker, ready):
    """With a temporary file and a linker, and holding the interpreter's lock."""
    tempfile.mkstemp()
    subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
    Path(ready).touch()
    ctypes.PyDLL(None).sleep(600)


def wait_for_a_hanging_worker(ready):
    shared_memory._IN_MEMORY = Path("/nonexistent")  # Datasets go to TMPDIR, as on macOS.
    with worker_for(host.list_devices()[1], size=4096) as (worker, _):
        worker.call(hang_in_a_driver, ready)


def draw_slowly(plot):
    Path(plot.name).touch()
    time.sleep(600)


def wait_for_plots(ready):
    from bench._report import folder

    folder.render, folder.usable_cores = draw_slowly, lambda: 2
    folder._render_all([SimpleNamespace(name=ready)] * 20)


def still_running(processes):
    """A zombie has ended. Containers often have nobody to collect one."""
    running = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            running += [process] * (process.status() != psutil.STATUS_ZOMBIE)
    return running


def wait_until(condition):
    """The limit only keeps a failure from hanging the suite."""
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


@pytest.mark.parametrize(
    ("activity", "kill", "number"),
    [
        ("wait_for_a_hanging_worker", "killpg", "SIGKILL"),
        ("wait_for_a_hanging_worker", "killpg", "SIGINT"),
        ("wait_for_plots", "kill", "SIGKILL"),
    ],
)
def test_a_parent_that_is_ended_leaves_no_process_or_file(tmp_path, activity, kill, number):
    ready, temporary = tmp_path / "ready", tmp_path / "temporary"
    temporary.mkdir()
    script = (
        "import signal, sys, test_leftovers\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"test_leftovers.{activity}(sys.argv[1])"
    )
    paths = os.pathsep.join(map(str, [CHECKOUT, CHECKOUT / "tests"]))
    parent = psutil.Popen(
        [sys.executable, "-c", script, ready],
        env={**os.environ, "TMPDIR": str(temporary), "PYTHONPATH": paths},
        start_new_session=True,
    )
    family = [parent]
    try:
        assert wait_until(lambda: ready.exists() or parent.poll() is not None)
        family += parent.children(recursive=True)
        assert len(family) >= 4
        if psutil.LINUX:
            assert not [each.path for each in parent.memory_maps() if "/shm/sem." in each.path]
        getattr(os, kill)(parent.pid, getattr(signal, number))
        wait_until(lambda: not still_running(family))
        assert (still_running(family), list(temporary.iterdir())) == ([], [])
    finally:
        for process in still_running(family):
            process.kill()
        parent.wait()


def test_shared_memory_is_given_back_with_its_guard():
    process = psutil.Process()
    before = process.num_fds()
    memories = [shared_memory.SharedMemory(1 << 20) for _ in range(300)]
    memories[0].open()[-1] = 7
    assert (memories[0].open()[-1], memories[1].open()[-1]) == (7, 0)
    assert process.num_fds() <= before + 1
    path = memories[0]._path
    del memories
    assert not path.exists()
