"""Our kernels beside what a user would write instead. The result is a table of ratios."""

from functools import cache

import pytest

from bench._analysis.ceilings import probe_rate
from bench._inputs.rows import generate_row
from bench._measure.probes import Target
from bench._measure.sampling import StopRule
from bench._measure.station import Station
from bench._run import datasets
from bench._run.discovery import discover
from bench._units import GIB, MIB, format_rate, parse_size
from bench._workloads.registry import WORKLOADS

# Each row is a rate, the rate that it is divided by, and the aim.
RATIOS = [
    ("gapmap cuda", "gapmap cupy", "at least 20"),
    ("revcomp cuda", "revcomp cupy", "at least 8"),
    ("gapmap opencl cpu", "gapmap numpy", ""),
    ("revcomp opencl cpu", "revcomp numpy", ""),
    ("revcomp opencl cpu", "revcomp biopython", "at least 20"),
    ("cupy max", "cuda read ceiling", "at most 1"),
    ("cupy copyto", "cuda copy ceiling", "at most 1"),
    ("cupy fill", "cuda write ceiling", "at most 1"),
    ("numpy max", "opencl cpu read ceiling", "at most 1"),
    ("numpy copyto", "opencl cpu copy ceiling", "at most 1"),
    ("numpy fill", "opencl cpu write ceiling", "at most 1"),
]
RATES = {}


def pytest_addoption(parser):
    parser.addoption("--size", type=parse_size, help="default: 1G with a CUDA device, else 256M")


@cache
def devices():
    found = {}
    for device in discover().devices:
        if device.info.backend == "cuda":
            found.setdefault("cuda", device)
        elif (device.info.backend, device.info.kind) == ("opencl", "cpu"):
            found.setdefault("opencl cpu", device)
    return found


@pytest.fixture(scope="session")
def size(request):
    return request.config.getoption("--size") or (GIB if "cuda" in devices() else 256 * MIB)


@pytest.fixture(scope="session")
def dataset_of(size):
    return cache(
        lambda name: datasets.shared_dataset(WORKLOADS[name], size, generate_row(1), 1).open()
    )


@pytest.fixture(scope="session")
def station_of(size):
    @cache
    def open_station(name):
        if name not in devices():
            pytest.skip(f"there is no {name} device")
        station = Station(devices()[name], {})
        for probe in station.probe([Target(size, "warm")], StopRule(0.2, most=25), False):
            key = f"{name} {probe.ceiling} ceiling"
            RATES[key] = max(probe_rate(probe), RATES.get(key, 0))
        return station

    return open_station


@pytest.fixture
def race(benchmark, size):
    """Times a call by the wall clock, keeps its rate under a name, and gives its result."""

    def timed(name, call):
        benchmark.group = name.split()[0]
        call()  # It may compile.
        result = benchmark(call)
        RATES[name] = size / benchmark.stats["median"]
        return result

    return timed


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("ratios within this run")
    for name, other, aim in RATIOS:
        if name in RATES and other in RATES:
            rates = f"{format_rate(RATES[name])} / {format_rate(RATES[other])}"
            ratio = RATES[name] / RATES[other]
            terminalreporter.line(f"{name:19} / {other:25} {ratio:7.2f}  {rates:27} {aim}")
