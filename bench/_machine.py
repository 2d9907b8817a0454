"""Facts about the host that need no driver."""

import os
import platform
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from bench import _containers
from bench._units import parse_size


def allowed_cores() -> list[int]:
    """The numbers of the cores on which this process may run."""
    if hasattr(os, "sched_getaffinity"):
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


@cache
def usable_cores() -> int:
    """More threads than a container's quota would only be stopped in turn."""
    cores = len(allowed_cores())
    return max(1, min(cores, int(_containers.core_quota() or cores)))


def total_memory() -> int:
    return psutil.virtual_memory().total


def available_memory() -> int:
    """Inside a container, the system still reports the whole machine's."""
    free, allowed = psutil.virtual_memory().available, _containers.memory_left()
    return free if allowed is None else min(free, allowed)


def system() -> str:
    return f"{platform.system()} {platform.machine()}"


@cache
def cpu_name() -> str:
    with suppress(OSError, subprocess.SubprocessError):
        if sys.platform == "darwin":
            command = ["sysctl", "-n", "machdep.cpu.brand_string"]
            return subprocess.check_output(command, text=True).strip()
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or f"{platform.machine()} CPU"


@cache
def cache_bytes() -> int:
    """The largest cache of one core, or 0 where the system does not say."""
    sizes = Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")
    texts = [path.read_text().strip() for path in sizes]
    return max((parse_size(text) for text in texts if text.strip("0K")), default=0)
