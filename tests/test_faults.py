"""A fault of the user's machine gives no traceback, names its cause, and loses nothing."""

import errno
import io
import os
import runpy
import signal
import subprocess
import sys
from contextlib import redirect_stdout

import numba
import platformdirs
import pytest
from numba.core.caching import IndexDataCacheFile

from bench._errors import UsageError
from bench._plan import tuning_store
from bench._results import store
from bench._workloads.reference import compile_function

from support import CHECKOUT, STORED, opencl_cpu, task_named

needs_shell = pytest.mark.skipif(sys.platform == "win32", reason="it needs a POSIX shell")


def in_shell(script, *arguments, cwd=CHECKOUT, **environment):
    """In the script, "$@" is the command line."""
    command = ["sh", "-c", script, "sh", sys.executable, "-m", "bench", *map(str, arguments)]
    environment = {**os.environ, "PYTHONPATH": str(CHECKOUT), **environment}
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)


class Failing(io.BytesIO):
    def __init__(self, number):
        super().__init__()
        self.error = OSError(number, os.strerror(number))

    def write(self, data):
        raise self.error


@pytest.mark.parametrize(
    ("number", "status", "message"),
    [
        (errno.ENOSPC, 2, "error: cannot write the output: No space left on device\n"),
        (errno.EPIPE, 0, ""),
        (errno.EINVAL, 0, ""),  # A closed pipe on Windows.
    ],
)
def test_output_that_fails_gets_at_most_one_line(cli, file_with, number, status, message):
    results = STORED / "format-3.json"
    for call in (("apply", "revcomp", file_with(">a\nAC\n")), ("compare", results, results)):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(sys, "stdout", io.TextIOWrapper(Failing(number)))
            assert cli(*call) == (status, "", message)


def test_errors_that_cannot_be_shown_keep_their_status(cli):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "stderr", io.TextIOWrapper(Failing(errno.ENOSPC)))
        assert cli("apply", "revcomp", "absent.fa")[0] == 2


@needs_shell
def test_many_datasets_need_few_open_files_and_numba_compiles_though_it_is_turned_off():
    sizes = ",".join(map(str, range(1000, 1048)))
    selection = "--workloads", "revcomp", "--devices", "serial", "--sizes", sizes
    done = in_shell('ulimit -n 40; "$@"', "check", *selection, NUMBA_DISABLE_JIT="1")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "48 ok"), done.stderr


@needs_shell
def test_closed_output_gets_one_line():
    done = in_shell('"$@" >&-', "compare", *[STORED / "format-3.json"] * 2)
    assert (done.returncode, done.stderr) == (2, "error: cannot write the output: it is closed\n")


def test_a_run_whose_output_is_full_is_measured_and_saved(cli, tmp_path, one_plot):
    selection = "--workloads", "revcomp", "--devices", "serial", "--sizes", "4K", "--quick"
    with redirect_stdout(io.TextIOWrapper(Failing(errno.ENOSPC))):
        status, _, errors = cli("run", *selection, "--out", tmp_path)
    assert status == 2
    assert errors.splitlines()[-1] == "error: cannot write the output: No space left on device"
    assert {each.status for each in store.load(tmp_path).measurements} == {"ok"}
    assert (tmp_path / "slides.pptx").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere drivers have other cache folders")
def test_a_driver_runs_where_no_cache_can_be_written(cli, file_with, monkeypatch):
    device, file = opencl_cpu().info.id, file_with(">a\nAAC\n")
    monkeypatch.setenv("XDG_CACHE_HOME", str(file))
    monkeypatch.delenv("POCL_CACHE_DIR", raising=False)
    assert cli("apply", "revcomp", file, "--device", device) == (0, ">a\nGTT\n", "")


@needs_shell
def test_ctrl_c_in_an_import_that_would_swallow_it_ends_the_command(tmp_path):
    (tmp_path / "psutil.py").write_text(
        "import signal\ntry: signal.raise_signal(signal.SIGINT)\nexcept BaseException: 1 / 0"
    )
    done = subprocess.run(
        [sys.executable, "-m", "bench", "devices"],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, (tmp_path, CHECKOUT)))},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        capture_output=True,
    )
    assert (done.returncode, done.stderr) == (130, b"")


def test_importing_the_package_loads_nothing_that_ctrl_c_could_interrupt():
    code = "import sys; had = {*sys.modules}; import bench; print(*sorted({*sys.modules} - had))"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=CHECKOUT, text=True)
    assert loaded.split() == ["bench", "bench._version"]


@pytest.fixture
def twice(file_with, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    path = file_with(f"__name__ = {__name__!r}\ndef twice(x): return 2 * x", "twice.py")
    return runpy.run_path(str(path))["twice"]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_file_of_numbas_cache_is_written_again(twice, tmp_path, suffix):
    compile_function(twice)(1)
    (damaged,) = tmp_path.glob(f"__pycache__/*.{suffix}")
    damaged.write_bytes(b"")
    for hits in (0, 1):
        function = compile_function(twice)
        assert (function(21), len(function.stats.cache_hits)) == (42, hits)


def test_a_full_disk_under_numbas_cache_costs_only_time(twice, monkeypatch):
    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", Failing(errno.ENOSPC).write)
    assert compile_function(twice)(21) == 42


def test_a_script_that_has_turned_numba_off_is_told(twice, monkeypatch):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", 1)
    with pytest.raises(UsageError, match="NUMBA_DISABLE_JIT is set"):
        compile_function(twice)


def test_without_a_home_folder_only_tuning_is_refused(monkeypatch):
    def homeless(*arguments):
        raise RuntimeError

    monkeypatch.delenv("BENCH_TUNINGS")
    monkeypatch.setattr(platformdirs, "user_data_path", homeless)
    device, task = opencl_cpu(), task_named("gapmap")
    assert tuning_store.stored_tunings([device], [task]) == {}
    with pytest.raises(UsageError, match="no home folder"):
        tuning_store.require_replaceable(task, device)
