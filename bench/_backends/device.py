"""Devices as found on this machine. They hold no driver's objects, so they can cross processes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from bench._results.derived_devices import narrowed_info, set_info
from bench._results.model import DeviceInfo

THROUGH = ", through "
"""In `DeviceInfo.driver`, it comes before the Python package, where a backend has a choice."""


@dataclass(frozen=True)
class Driver:
    """How a worker reaches a device."""

    module: str
    """The backend's module, which opens it."""
    language: str = ""
    """The language of its kernels; empty where it runs functions on the host's own arrays."""
    index: tuple[int, ...] = ()
    """The device's place in the driver's own lists."""
    library: str | None = None
    """The one driver to load, where a backend has several; None leaves that to the system."""
    platform: str = ""
    """The OpenCL platform's name and version, which find it among those of several drivers."""
    cure: str = ""
    """What to try if no kernel runs."""


@dataclass(frozen=True)
class ZeroCopy:
    """How a device's kernels reach host memory, if its driver offers a way."""

    starts_in: Literal["ordinary", "pinned"] | None
    why_not: str = ""


@dataclass(frozen=True)
class Features:
    """What a device allows under its driver."""

    largest_buffer: int
    zero_copy: ZeroCopy
    largest_texture: int = 0
    """The bytes that a texture may have; 0 where there are none."""
    has_fp64: bool = True
    has_watchdog: bool = False
    """The system may reset the device during a long kernel."""
    pins_by_buffer: bool = False
    """Pinned memory is a buffer of the device, and so no larger than the largest."""
    why_not_managed: str = ""
    """It is empty where the driver has managed memory."""
    why_not_narrowed: str = ""
    """It is empty where a CPU device can run on some of its cores."""
    why_not_at_all: str = ""
    """It says what the machine lacks for this device, with the cure."""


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
    """One piece of hardware, or some cores of a CPU, under one driver."""

    info: DeviceInfo
    driver: Driver
    features: Features
    pci: PciAddress | None = None
    board: str = ""
    """The card's name as the system knows it, which some drivers replace with their chip's."""
    first_core: int = 0
    """Where the cores of a narrowed device start."""
    namesakes: int = 0
    """How many earlier members of its set are the same device, or parts of it."""

    @property
    def runs_kernels(self) -> bool:
        return bool(self.driver.language)

    @property
    def backend(self) -> str:
        """Name what runs code on it: its kernels' language, or one of the host's ways."""
        return self.driver.language or self.info.backend

    @property
    def members(self) -> tuple["Device"]:
        return (self,)

    def narrowed(self, cores: int, first_core: int = 0) -> "Device":
        return replace(self, info=narrowed_info(self.info, cores), first_core=first_core)


@dataclass(frozen=True)
class DeviceSet:
    """Several devices that share one input."""

    members: tuple[Device, ...]

    @classmethod
    def of(cls, devices: Sequence[Device]) -> "DeviceSet":
        wholes = [device.info.whole for device in devices]
        counted = (replace(d, namesakes=wholes[:n].count(wholes[n])) for n, d in enumerate(devices))
        return cls(tuple(counted))

    @cached_property
    def info(self) -> DeviceInfo:
        return set_info([member.info for member in self.members])


AnyDevice = Device | DeviceSet


def cure_for(device: AnyDevice) -> str:
    return next((member.driver.cure for member in device.members if member.driver.cure), "")
