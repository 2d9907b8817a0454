"""Our ceilings beside clpeak's, and beside one-liners, which must not beat them."""

import os
import re
import shutil
import subprocess

import numpy as np
import pytest

from bench._analysis.ceilings import probe_rate
from bench._measure.ceilings import Prober
from bench._measure.probes import Target
from bench._measure.sampling import StopRule

pytestmark = pytest.mark.benchmark(min_rounds=5, max_time=0.5)

CLPEAK_SECTIONS = {
    "read": "Global memory bandwidth",
    "fp32": "Single-precision compute",
    "fp64": "Double-precision compute",
}
OPERATIONS = 1e9


@pytest.fixture(scope="module", params=["cuda gpu", "opencl gpu", "opencl cpu"])
def device(request, opened):
    return opened(request.param)


@pytest.fixture(scope="module")
def enter(device, board, size):
    """Probes the device, and gives the call that enters a peer's rate beside a ceiling."""
    info = device.device.info
    side = "cpu" if info.kind == "cpu" else "gpu"
    probes = Prober(device, [Target(size, "warm")], StopRule(0.2, most=25)).measure(True)

    def enter_rate(name, ceiling, rate):
        ours = max(probe_rate(probe) for probe in probes if probe.ceiling == ceiling)
        work = OPERATIONS if ceiling.startswith("fp") else size
        board.ours[f"{ceiling} ceiling", side][info.backend] = work / ours
        board.peers[f"{ceiling} ceiling", side][name] = work / rate

    return enter_rate


def test_clpeak(device, enter):
    """The best over its vector widths."""
    found = device.device
    if found.info.backend != "opencl" or not shutil.which("clpeak"):
        pytest.skip("it needs clpeak and an OpenCL device")
    command = ["clpeak", "--global-bandwidth", "--compute-sp", "--compute-dp", "--use-event-timer"]
    command += ["--platform", str(found.index[0]), "--device", str(found.index[1])]
    driver = {"OCL_ICD_VENDORS": found.driver_library} if found.driver_library else {}
    environment = {k: v for k, v in (os.environ | driver).items() if k != "OCL_ICD_FILENAMES"}
    try:
        output = subprocess.check_output(command, env=environment, text=True)
    except subprocess.CalledProcessError as failure:
        pytest.skip(f"clpeak ended with status {failure.returncode} on this driver")
    assert found.info.name in output
    for ceiling, title in CLPEAK_SECTIONS.items():
        for section in (each for each in output.split("\n\n") if title in each):
            enter("clpeak", ceiling, 1e9 * max(map(float, re.findall(r": ([\d.]+)", section))))


@pytest.mark.parametrize("ceiling", ["read", "copy", "write"])
def test_a_one_liner(timed, device, enter, size, ceiling):
    if device.device.info.kind == "cpu":
        name, xp, wait = "NumPy", np, lambda: None
    elif device.device.info.backend == "cuda":
        name, xp = "CuPy", pytest.importorskip("cupy")
        wait = xp.cuda.Device().synchronize
    else:
        pytest.skip("the card's one-liners run beside CUDA")
    source = xp.arange(size // 8, dtype=xp.uint64)
    target, last = xp.zeros_like(source), len(source) - 1
    verb, call = {
        "read": ("max", source.max),
        "copy": ("copyto", lambda: xp.copyto(target, source)),
        "write": ("fill", lambda: target.fill(last)),
    }[ceiling]
    result, seconds = timed(f"{ceiling} ceiling", call, wait)
    assert (target[-1] if result is None else result) == last
    enter(f"{name} {verb}", ceiling, size / seconds)
