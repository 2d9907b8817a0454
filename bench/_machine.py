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
    if hasattr(os, "sched_getaffinity"):
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


@cache
def usable_cores() -> int:
    """Count the allowed cores, up to a container's quota, past which threads only take turns."""
    cores = len(allowed_cores())
    return max(1, min(cores, int(_containers.core_quota() or cores)))


def total_memory() -> int:
    return psutil.virtual_memory().total


def available_memory() -> int:
    """Give the free bytes, within a container's limit, which the system's own figure ignores."""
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
    """Give the size of one core's largest cache, or 0 where the system does not say."""
    sizes = Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")
    texts = [path.read_text().strip() for path in sizes]
    return max((parse_size(text) for text in texts if text.strip("0K")), default=0)
