import subprocess
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings

from bench._cli.main import main
from bench._workloads.scaffold import write_workload

import brief
import warm_start

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def own_tunings(tmp_path_factory):
    """The tests neither use nor change what this machine's user has tuned."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BENCH_TUNINGS", str(tmp_path_factory.mktemp("tunings")))
        yield


@pytest.fixture(autouse=True, scope="session")
def shortcuts(tmp_path_factory):
    """Gives each attribute that was replaced, as it was."""
    originals = []

    def assign(owner, name, value):
        originals.append((owner, name, getattr(owner, name)))
        patch.setattr(owner, name, value)

    with pytest.MonkeyPatch.context() as patch, ExitStack() as stack:
        if brief.IS_ON:
            # An idle thread of these would spin on a core that another test needs.
            patch.setenv("OMP_WAIT_POLICY", "passive")
            patch.setenv("OPENBLAS_THREAD_TIMEOUT", "4")
            patch.setenv("PYOPENCL_NO_CACHE", "1")  # Workers get it, and it is read on import.
            brief.sample_briefly(assign)
            brief.list_each_driver_once(listings := tmp_path_factory.mktemp("listings"), assign)
            assign(subprocess, "_fork_exec", stack.enter_context(warm_start.forker(listings)))
        yield originals


@pytest.fixture
def no_shortcuts(shortcuts, monkeypatch):
    """This test's processes start, find devices and sample as a user's do."""
    for owner, name, value in shortcuts:
        monkeypatch.setattr(owner, name, value)


@pytest.fixture(scope="module")
def one_plot():
    """For tests that write reports, and look at no picture."""
    with pytest.MonkeyPatch.context() as patch:
        brief.draw_one_plot(patch.setattr)
        yield


@pytest.fixture
def cli(capsys):
    """The command line, in this process: gives the status, the output and the errors."""

    def call(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return call


@pytest.fixture
def refused(cli):
    """A call that must end in one line and exit status 2; gives that line."""

    def call(*arguments):
        status, output, errors = cli(*arguments)
        assert (status, output, errors.count("\n")) == (2, "", 1)
        return errors

    return call


@pytest.fixture
def gc(tmp_path):
    """The folder that `new gc` writes."""
    write_workload(tmp_path / "gc")
    return tmp_path / "gc"


@pytest.fixture
def file_with(tmp_path):
    def write(content, name="input"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def pytest_make_parametrize_id(val, argname):
    # A gzip file holds the time of day, and every pytest worker must find the same names.
    return argname if isinstance(val, bytes) and val.startswith(b"\x1f\x8b") else None
