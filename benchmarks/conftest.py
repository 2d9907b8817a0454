"""The devices, the clock and the table that the benchmarks share."""

from functools import cache

import pytest

from bench._measure.device_context import DeviceContext, prepare_drivers
from bench._plan.discovery import discover
from bench._units import GIB, MIB, parse_size
from benchmarks.scoreboard import Scoreboard

BOARD = Scoreboard()


def pytest_addoption(parser):
    parser.addoption("--size", type=parse_size, help="default: 1G with a CUDA device, else 256M")


@cache
def devices():
    """The first of each sort, as in `cuda gpu`, `opencl cpu` and `threads cpu`."""
    found = {}
    for device in discover().devices:
        side = "cpu" if device.info.kind == "cpu" else "gpu"
        found.setdefault(f"{device.info.backend} {side}", device)
    prepare_drivers(list(found.values()))
    return found


@pytest.fixture(scope="session")
def board():
    return BOARD


@pytest.fixture(scope="session")
def size(request):
    size = request.config.getoption("--size") or (GIB if "cuda gpu" in devices() else 256 * MIB)
    return max(MIB, size // MIB * MIB)  # The peers are spared the ragged ends.


@pytest.fixture(scope="session")
def opened():
    @cache
    def open_device(name):
        if name not in devices():
            pytest.skip(f"there is no {name} device")
        return DeviceContext(devices()[name])

    return open_device


@pytest.fixture
def timed(benchmark):
    """Gives a call's result and its median time by the wall clock."""

    def time(group, call, wait=lambda: None):
        def waited():
            result = call()
            wait()
            return result

        benchmark.group = group
        waited()  # It may compile.
        return benchmark(waited), benchmark.stats["median"]

    return time


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("scoreboard: our rate over the other's, within this run")
    for line in BOARD.lines():
        terminalreporter.line(line)
