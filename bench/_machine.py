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
from bench._errors import UsageError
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
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        if sys.platform == "darwin":
            return _sysctl("machdep.cpu.brand_string")
        if sys.platform == "win32":  # `platform` gives only a family and a model number.
            import winreg

            path = r"HARDWARE\DESCRIPTION\System\CentralProcessor\0"
            with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, path) as key:
                return str(winreg.QueryValueEx(key, "ProcessorNameString")[0]).strip()
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return f"{platform.machine()} CPU"


@cache
def cache_bytes() -> int:
    """Give the size of one core's largest cache, or 0 where the system does not say."""
    with suppress(OSError, ValueError, UsageError, subprocess.SubprocessError):
        if sys.platform == "darwin":  # Apple's own chips have no third level.
            sizes = _sysctl("-i", "hw.l3cachesize", "hw.perflevel0.l2cachesize", "hw.l2cachesize")
            return max(map(int, sizes.split()))
        files = Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")
        texts = [path.read_text().strip() for path in files]
        return max(parse_size(text) for text in texts if text.strip("0K"))
    return 0


def _sysctl(*words: str) -> str:
    return subprocess.check_output(["/usr/sbin/sysctl", "-n", *words], text=True).strip()
