"""The host's clock, load, throttling and energy."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from time import perf_counter, process_time

import psutil

from bench import _containers
from bench._machine import allowed_cores, cpu_name
from bench._measure.sensors.energy import Counter

SYSTEM = Path("/sys")
_RAPL_PARTS = {"package": "CPU package", "dram": "host memory"}
_LEAST_MHZ = 100  # On Apple's M4, psutil says 4.


@dataclass(frozen=True)
class Load:
    """Running totals of CPU time in seconds, over the cores that this process may use."""

    wall: float
    own: float
    idle: float
    accounted: float

    @classmethod
    def now(cls) -> "Load":
        times = []
        with suppress(Exception):
            times = psutil.cpu_times(percpu=True)
        cores = [times[core]._asdict() for core in allowed_cores() if core < len(times)]
        idle = sum(core["idle"] + core.get("iowait", 0) for core in cores)
        # A guest's time is part of the user's. What a hypervisor steals counts as others' load.
        parts = (s for core in cores for name, s in core.items() if not name.startswith("guest"))
        return cls(perf_counter(), process_time(), idle, sum(parts))

    def other_cores(self, earlier: "Load") -> float | None:
        if self.accounted <= earlier.accounted:  # Some sandboxes keep no such accounts.
            return None
        busy = 1 - (self.idle - earlier.idle) / (self.accounted - earlier.accounted)
        own = (self.own - earlier.own) / (self.wall - earlier.wall)
        return round(max(0.0, busy * len(allowed_cores()) - own), 2)


def mhz() -> float | None:
    with suppress(Exception):  # On Apple's M5, it is a SystemError.
        if (frequency := psutil.cpu_freq()) and frequency.current >= _LEAST_MHZ:
            return float(round(frequency.current))
    return None


def throttle_counts() -> dict[str, int]:
    heat = 0
    folders = (SYSTEM / f"devices/system/cpu/cpu{n}/thermal_throttle" for n in allowed_cores())
    counts = (_number(path) for folder in folders for path in folder.glob("*_throttle_count"))
    with suppress(OSError):
        heat = sum(filter(None, counts))
    return {
        "the CPU's temperature": heat,
        "the container's CPU quota": _containers.times_throttled(),
    }


def energy_counters() -> Iterator[Counter]:
    """Yield the RAPL counters that this user may read, without the zones inside a package."""
    zones = []
    with suppress(OSError):
        zones = sorted((SYSTEM / "class/powercap").glob("intel-rapl:*"))
    packages = set()
    for zone in zones:
        with suppress(OSError, ValueError):
            name, _, die = (zone / "name").read_text().strip().partition("-die-")
            if die and name in packages and "AMD" in cpu_name():
                continue  # Each of its dies shows the whole package's counter.
            packages.add(name)
            part = _RAPL_PARTS.get(name.partition("-")[0])
            if part and _joules(zone / "energy_uj") is not None:
                wraps_at = _joules(zone / "max_energy_range_uj")
                yield Counter(part, partial(_joules, zone / "energy_uj"), wraps_at)


def _joules(path: Path) -> float | None:
    microjoules = _number(path)
    return None if microjoules is None else microjoules / 1e6


def _number(path: Path) -> int | None:
    with suppress(OSError, ValueError):
        return int(path.read_text())
    return None
