"""What this machine lacks, found by building and running a small program with each tool."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

from bench._backends import c_compiler, fetched, opencl_drivers
from bench._backends.device import Device
from bench._backends.fetched import Tool
from bench._errors import CannotRunError, CompileError
from bench._plan.discovery import discover
from bench._processes.worker import Worker, WorkerError

_TIMEOUT_S = 300.0


def why_not(tool: Tool) -> str:
    """Say why the tool is lacking; nothing if it works."""
    if tool == "c":
        return c_compiler.why_not() or _fault_of(c_compiler.try_building, {})
    faults = list(_opencl_faults())
    if "" in faults:
        return ""
    return faults[0] if faults else "no driver lists the CPU"


def other_cure(tool: Tool) -> str:
    """Say what the user must do, where no download could help."""
    if tool == "c":
        return "" if (cure := c_compiler.cure()) == fetched.CURE else cure
    names = "POCL_DEVICES", "POCL_EXTRA_BUILD_FLAGS"
    return next((f"unset {name}" for name in names if os.environ.get(name)), "")


def _opencl_faults() -> Iterator[str]:
    inventory = discover()
    for device in inventory.devices:
        if device.runs_kernels and device.info.kind == "cpu":
            environment = opencl_drivers.environment([device.driver.library])
            fault = _fault_of(partial(_try_kernel, device), environment)
            yield fault and f"{device.info.driver} runs no kernel: {fault}"
            if not fault:
                return
    yield from (each.reason for each in inventory.missing if each.backend == "opencl")


def _try_kernel(device: Device) -> None:
    from bench._backends import opencl  # Only a worker may load a driver.

    os.environ["POCL_KERNEL_CACHE"] = "0"  # A kernel from the cache would need no linker.
    opencl.try_kernel(device)


def _fault_of(trial: Callable[[], object], environment: dict[str, str]) -> str:
    try:
        with closing(Worker(partial, trial, environment=environment)) as worker:
            worker.call(partial.__call__, timeout_s=_TIMEOUT_S)
    except CannotRunError as error:
        return error.reason
    except (WorkerError, CompileError) as error:
        return str(error)
    return ""
