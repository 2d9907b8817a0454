"""A device as found on this machine. It holds no driver's objects, so it can cross processes."""

from dataclasses import dataclass, field, replace
from typing import Literal

from bench._results.model import DeviceInfo, Tuning


@dataclass(frozen=True)
class ZeroCopy:
    """How a device's kernels reach host memory, if its driver offers a way."""

    starts_in: Literal["ordinary", "pinned"] | None
    why_not: str = ""


@dataclass(frozen=True)
class PciAddress:
    domain: int
    bus: int
    slot: int

    def readings(self) -> list["PciAddress"]:
        """NVIDIA's OpenCL gives the slot on some drivers, and that number times 8 on others."""
        return [self, replace(self, slot=self.slot >> 3)]


@dataclass(frozen=True)
class Device:
    info: DeviceInfo
    module: str
    """The module that opens it."""
    largest_buffer: int
    zero_copy: ZeroCopy
    has_buffers: bool = True
    """False for the devices that run the reference on the host's own arrays."""
    language: str = ""
    """Of its kernels."""
    has_fp64: bool = True
    has_watchdog: bool = False
    """The system may reset it during a long kernel."""
    largest_texture: int = 0
    """In bytes; 0 where it has no textures."""
    why_not_managed: str = ""
    """Empty where the driver has managed memory."""
    why_not_narrowed: str = ""
    """Empty where a CPU device can run on some of its cores."""
    pins_by_buffer: bool = False
    """Pinned memory is a buffer of the device, and so no larger than the largest."""
    first_core: int | None = None
    """Of a device that is narrowed to `info.compute_units` cores."""
    namesakes: int = 0
    """How many earlier members of its set are the same device, or parts of it."""
    members: tuple["Device", ...] = ()
    """Of a set of devices that share one input."""
    driver_library: str | None = None
    """The one OpenCL driver to load; None leaves that to the system."""
    platform: str = ""
    """The OpenCL platform's name and version, which find it among those of several drivers."""
    index: tuple[int, ...] = ()
    """Its place in the driver's own lists."""
    pci: PciAddress | None = None
    cure: str = ""
    """What to try if no kernel runs on it."""
    tunings: tuple[tuple[str, Tuning], ...] = field(default=(), compare=False)
    """What `tune` found for it, by task."""

    def tuning(self, task: str, variant: str) -> Tuning | None:
        return dict(self.tunings).get(task) if variant == "tuned" else None
