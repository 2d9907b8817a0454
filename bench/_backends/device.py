"""A device as found on this machine. It holds no driver's objects, so it can cross processes."""

from dataclasses import dataclass
from typing import Literal

from bench._results.model import DeviceInfo


@dataclass(frozen=True)
class ZeroCopy:
    """How a device's kernels reach host memory, if they do."""

    starts_in: Literal["ordinary", "pinned"] | None
    why_not: str = ""


@dataclass(frozen=True)
class PciAddress:
    domain: int
    bus: int
    slot: int


@dataclass(frozen=True)
class Device:
    info: DeviceInfo
    module: str
    """The module that opens it."""
    largest_buffer: int
    zero_copy: ZeroCopy
    has_buffers: bool = True
    """False for the devices that run the reference on the host's own arrays."""
    has_fp64: bool = True
    driver_library: str | None = None
    """The one OpenCL driver to load; None leaves that to the system."""
    index: tuple[int, ...] = ()
    """Its place in the driver's own lists."""
    pci: PciAddress | None = None
    cure: str = ""
    """What to try if no kernel runs on it."""
