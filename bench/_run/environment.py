"""This machine and its libraries, as results describe them."""

import platform
from collections.abc import Sequence
from importlib import metadata

from bench import _machine
from bench._results.labels import hardware_label
from bench._results.model import DeviceInfo, Machine
from bench._version import VERSION

_PACKAGES = ("numpy", "numba", "pyopencl", "pycuda")


def this_machine(label: str | None, devices: Sequence[DeviceInfo]) -> Machine:
    cpu, cores = _machine.cpu_name(), _machine.usable_cores()
    label = storable((label or "").strip() or hardware_label(cpu, cores, devices))
    return Machine(label, cpu, cores, _machine.total_memory(), _machine.system())


def installed_versions() -> dict[str, str]:
    versions = {"bench": VERSION, "python": platform.python_version()}
    for package in _PACKAGES:
        for distribution in metadata.distributions(name=package):
            versions.setdefault(package, distribution.version)
    return versions


def storable(text: str) -> str:
    """Replace what is not valid Unicode, which a file name may hold but JSON may not."""
    return text.encode(errors="replace").decode()
